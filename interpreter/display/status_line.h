// A line on standard error that is redrawn in place, such as a progress bar. It is only for a terminal.
#ifndef INTERPRETER_DISPLAY_STATUS_LINE_H
#define INTERPRETER_DISPLAY_STATUS_LINE_H

#include <stdbool.h>
#include <stddef.h>

// The text must fit the terminal's width. With `keep` it stays as an ordinary line.
void status_line_show(const char *text, size_t length, bool keep);

// Erases the line if there is one. Whatever else writes to the terminal while a program runs does this first.
void status_line_hide(void);

// Notes that the program's output has stopped within a line of a terminal. The next status_line_hide forgets that.
void status_line_note_unfinished(int descriptor);

// Ends such a line, so that a status line, a message or a prompt does not run into it.
void status_line_finish(void);

#endif
