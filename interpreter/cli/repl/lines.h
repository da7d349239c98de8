// The REPL's input: edited with readline on a terminal, and read plainly from anything else.
#ifndef INTERPRETER_CLI_REPL_LINES_H
#define INTERPRETER_CLI_REPL_LINES_H

#include "interpreter/values/value.h"
#include "tensor/formats/io/sink.h"

typedef enum { LINE_READ, LINE_DROPPED, LINE_END } LineOutcome;

// On a terminal this loads the editor and its history, and names complete from the VM's. It fails without readline.
bool lines_begin(Vm *vm);
void lines_end(void);

bool lines_are_edited(void);

// Appends a line and a newline to `text`. A paste may be several lines. Ctrl-C gives LINE_DROPPED.
LineOutcome lines_read(const char *prompt, Sink *text);

// What has arrived after that line, as when a terminal pastes without saying so. It ends in a NUL.
const char *lines_waiting(void);

// Forgets what is waiting.
void lines_discard(void);

// Adds an entry to the history, here and for later runs.
void lines_remember(const char *entry);

#endif
