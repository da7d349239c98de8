#include "interpreter/cli/signals.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "interpreter/cli/run.h"
#include "tensor/core/system/machine.h"

// A signal is sent to the process, so what its handler uses belongs to no session.
static volatile sig_atomic_t may_force_exit;

// A shell goes on with its loop or its script after a command that exits, even with status 130: it takes that to mean
// that the command has dealt with the Ctrl-C. It stops only if the command dies of the signal.
static _Noreturn void die_of_interrupt(void) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
    raise(SIGINT);
    _exit(STATUS_INTERRUPTED); // The first process of a container cannot die of its own signal.
}

// Work stops at its next safe point. If that has not come within a second, a second Ctrl-C ends the process.
static void on_interrupt(int signal_number) {
    static volatile double first_asked;
    (void)signal_number;
    if (!ts_interrupt_requested())
        first_asked = ts_now();
    else if (may_force_exit && ts_now() - first_asked > 1)
        die_of_interrupt();
    ts_interrupt(true);
}

// As for a command that a script starts with `&`, which a Ctrl-C is not meant to reach.
static bool interrupts_are_ignored(void) {
    struct sigaction current;
    return sigaction(SIGINT, NULL, &current) == 0 && current.sa_handler == SIG_IGN;
}

void signals_prepare(void) {
    // Without SA_RESTART, an interrupt also ends a wait for a pipe or a terminal.
    if (!interrupts_are_ignored())
        sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    // A closed pipe and a file size limit become errors of the write that meets them.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void signals_allow_forced_exit(bool allowed) {
    may_force_exit = allowed;
}

// The status does not tell: a program may exit with 130, or may come to its end before it notices an interrupt. The
// REPL withdraws the requests that it has dealt with.
int signals_finish(int status) {
    if (ts_interrupt_requested()) {
        fflush(NULL);
        die_of_interrupt();
    }
    return status;
}
