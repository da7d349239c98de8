// This process's part in a job that a launcher, such as mpirun, started.
//
// MPI hangs when ranks make different calls. So before each exchange, and once more at their end, the ranks tell each
// other what they are about to do. A rank that fails says nothing: its exit status makes mpirun end the others.
#ifndef STDLIB_MPI_JOB_H
#define STDLIB_MPI_JOB_H

#include "interpreter/values/value.h"
#include "stdlib/mpi/plugin.h"

// Learns the rank from the environment, without loading anything, and gives the process its own random stream and its
// share of the machine's threads. Call it before any other work. Without it, or without a launcher, there is one rank.
void job_prepare(void);

int job_rank(void);
int job_size(void);

// Fails in a job that Open MPI cannot join. The two above make that look like a job of one rank, so every function of
// `mpi` must pass this, or job_join, before it uses them.
bool job_check_joinable(void);

// Loads the plug-in and waits for the other ranks, the first time. With one rank it does nothing.
bool job_join(void);

// Joins, and fails on every rank unless all give the same text: one line, such as "calls mpi.barrier()".
bool job_agree(Vm *vm, const char *intent, size_t length);

// For a job of several ranks that has been joined.
const MpiPlugin *job_plugin(void);

// Every rank's bytes. Those of rank r are from bounds[r] up to bounds[r + 1].
typedef struct {
    char *bytes;
    int64_t *bounds;
} Gathered;
bool job_gather(const void *own, size_t length, Gathered *all);
void gathered_free(Gathered *all);

// Notes that an exchange failed here. The others may be waiting in it, so every later one fails too.
void job_abandon(void);

// Fails for an empty program from standard input in a job of several ranks: the one that got the text would run alone.
bool job_check_piped_program(size_t length);

// Ends the part of a program that succeeded. Fails if another rank expects more of this one. `interactive` says that
// there was a REPL, in which the other ranks may have been given other programs.
bool job_leave(Vm *vm, bool interactive);

#endif
