// What the program that started this process has told it, through the environment, of the job that it is part of.
#ifndef STDLIB_MPI_LAUNCH_H
#define STDLIB_MPI_LAUNCH_H

#include <stdbool.h>

enum { LAUNCH_SIZE_UNKNOWN = 0 };

typedef struct {
    const char *launcher; // for messages
    const char *variable; // the one that shows the job, likewise
    int rank;
    int size;             // 1 for a process on its own, or LAUNCH_SIZE_UNKNOWN
    int local_size;       // how many ranks are on this machine
    bool bound;           // the launcher gave each rank its own affinity mask
    bool joinable;        // Open MPI can reach the other ranks
    bool programs_differ; // the ranks may have been given other command lines
} JobLaunch;

JobLaunch launch_detect(void);

#endif
