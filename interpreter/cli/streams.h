// The process's standard streams, in the form that a session takes them.
#ifndef INTERPRETER_CLI_STREAMS_H
#define INTERPRETER_CLI_STREAMS_H

#include "interpreter/display/console.h"
#include "tensor/formats/io/input.h"

// The console of standard output and standard error is open between these two.
bool streams_open(void);
void streams_close(void);
Console *streams_console(void);

// The sink of its output.
Sink *streams_output(void);

// Standard input, for SessionHost.open_input.
Input *streams_open_input(void *context);

#endif
