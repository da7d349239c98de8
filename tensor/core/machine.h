// What the machine, and the control group that the process runs in, have to offer.
#ifndef TENSOR_CORE_MACHINE_H
#define TENSOR_CORE_MACHINE_H

#include <stddef.h>

int ts_machine_cpus(void);
size_t ts_machine_memory(void);

// Seconds on a clock that never goes back.
double ts_now(void);

#endif
