#include "interpreter/cli/signals.h"

#include <signal.h>
#include <unistd.h>

#include "interpreter/cli/run.h"
#include "tensor/core/machine.h"

// A signal is sent to the process, so what its handler uses belongs to no session.
static volatile sig_atomic_t may_force_exit;

// Work stops at its next safe point. If that has not come within a second, a second Ctrl-C ends the process.
static void on_interrupt(int signal_number) {
    static volatile double first_asked;
    (void)signal_number;
    if (!ts_interrupt_requested())
        first_asked = ts_now();
    else if (may_force_exit && ts_now() - first_asked > 1)
        _exit(STATUS_INTERRUPTED);
    ts_interrupt(true);
}

void signals_prepare(void) {
    // Without SA_RESTART, an interrupt also ends a wait for a pipe or a terminal.
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    // A closed pipe and a file size limit become errors of the write that meets them.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void signals_allow_forced_exit(bool allowed) {
    may_force_exit = allowed;
}

int signals_finish(int status) {
    return status;
}
