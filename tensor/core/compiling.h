// Whether work that has become hot may be compiled: loops to plans, and kernels and plans to native code.
#ifndef TENSOR_CORE_COMPILING_H
#define TENSOR_CORE_COMPILING_H

#include <stdbool.h>

// It is, unless it was turned off.
bool ts_compiling_enabled(void);
void ts_set_compiling(bool enabled);

#endif
