// How the process answers signals.
#ifndef INTERPRETER_CLI_SIGNALS_H
#define INTERPRETER_CLI_SIGNALS_H

#include <stdbool.h>

void signals_prepare(void);

// Whether a second Ctrl-C may end the process. The REPL has bindings to lose, so it is never ended by force.
void signals_allow_forced_exit(bool allowed);

// The last step of the process. After an interrupt it dies of SIGINT, and otherwise gives the status to exit with.
int signals_finish(int status);

#endif
