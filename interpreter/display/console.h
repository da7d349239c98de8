// Where a session writes: its output, its messages, and the status line that is redrawn among the messages.
//
// The host owns a console and its two sinks. It may write there itself, before and after any session, and in that way
// keeps the order of all that is written. Output stays in its sink's buffer until it is flushed. Messages never wait.
#ifndef INTERPRETER_DISPLAY_CONSOLE_H
#define INTERPRETER_DISPLAY_CONSOLE_H

#include <pthread.h>
#include <stdio.h>

#include "interpreter/display/terminal.h"
#include "lang/diagnostic.h"
#include "tensor/formats/io/sink.h"

// A sink, and what it can show.
typedef struct {
    Sink *sink;
    // NULL unless it is a terminal. It is asked each time, since a window can be resized.
    Terminal (*terminal)(const Sink *sink);
} Outlet;

static inline bool outlet_is_terminal(const Outlet *outlet) {
    return outlet->terminal != NULL;
}

Terminal outlet_terminal(const Outlet *outlet);

enum { CONSOLE_REMEMBERED_WARNINGS = 256 };

// It must not move while it is open.
typedef struct {
    Outlet output;
    Outlet messages;

    // The messages again, for code that formats with stdio. Each line reaches the sink whole, as soon as it ends, and a
    // failure is ignored. This is all that a thread other than the session's may use.
    FILE *message_stream;

    pthread_mutex_t lock; // for the sink of the messages, and `warned`
    char line_buffer[BUFSIZ];
    uint64_t warned[CONSOLE_REMEMBERED_WARNINGS]; // hashes, each in the slot that it selects
    bool status_shown;
    const Outlet *unfinished; // the terminal on which a line has been left without its end, or NULL
} Console;

// The sinks are borrowed, and must be two different ones. It fails only for lack of memory, and is then not open.
bool console_open(Console *console, Outlet output, Outlet messages);

// It leaves the sinks as they are: the last flush of the output is the host's, which can report a failure.
void console_close(Console *console);

// Writes what a sink in memory holds to one of the console's two outlets, at once.
bool console_write(Console *console, const Outlet *outlet, Sink *text);

// Writes an error or a warning to the messages, in colour if they can show that.
void console_report(Console *console, const Diagnostic *diagnostic);

// Whether a warning with this hash is still to be given, which the next call will deny. Any thread may ask. With very
// many warnings, one may be forgotten and so given again.
bool console_claim_warning(Console *console, uint64_t hash);
void console_forget_warnings(Console *console);

// Draws the status line, which is only for a terminal, and must fit its width. `line` is a sink in memory, to which
// this appends. With `keep` it stays as an ordinary line.
void console_show_status(Console *console, Sink *line, bool keep);

// Erases the status line if there is one. Whatever else writes to a terminal while a program runs does this first.
void console_hide_status(Console *console);

// Notes that writing has stopped within a line of a terminal. The next console_hide_status forgets that.
void console_note_unfinished(Console *console, const Outlet *outlet);

// Ends such a line, so that a status line, a message or a prompt does not run into it.
void console_finish_line(Console *console);

#endif
