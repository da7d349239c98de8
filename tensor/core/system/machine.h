// What the machine, and the control group that the process runs in, have to offer.
#ifndef TENSOR_CORE_SYSTEM_MACHINE_H
#define TENSOR_CORE_SYSTEM_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

int ts_machine_cpus(void);
size_t ts_machine_memory(void);

// The CPUs for each of several processes that a launcher started on this machine, and at least one. `bound` says that
// the launcher gave each its own affinity mask, which then is already a part of the whole.
int ts_machine_cpu_share(int processes, bool bound);

// Seconds on a clock that never goes back.
double ts_now(void);

// Writes the path of what has that name in the running program's folder, and says whether it exists. That is where
// tsl's own files lie until it is installed.
bool ts_find_beside_program(const char *name, char *path, size_t capacity);

#endif
