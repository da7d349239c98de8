// Whether work that has become hot may be compiled: loops to plans, and kernels and plans to native code.
#ifndef TENSOR_CORE_COMPILING_H
#define TENSOR_CORE_COMPILING_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// It is, unless it was turned off.
bool ts_compiling_enabled(void);
void ts_set_compiling(bool enabled);

// For tests: the saved work after which a loop gets native code, whatever that costs. With 0 a large kernel gets it at
// once too. It starts as `TSL_NATIVE_AFTER` says, or else as NATIVE_WHEN_REPAID.
enum { NATIVE_WHEN_REPAID = -1 };
int64_t ts_native_after(void);
void ts_set_native_after(int64_t work);

// Where the calling thread tells of the loops that go native, or NULL.
extern _Thread_local FILE *ts_native_listing;

#endif
