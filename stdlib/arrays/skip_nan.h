// `skip_nan=true`, which is the last parameter of each reduction. The formulas are in skip_nan.tsl.
#ifndef STDLIB_ARRAYS_SKIP_NAN_H
#define STDLIB_ARRAYS_SKIP_NAN_H

#include "interpreter/library/arguments.h"

// Sets whether gaps are to be skipped, and x is such that it may have some.
bool arg_skip_nan(const Invocation *call, const Tensor *x, bool *skip);

// The reduction of x, which stands for the first argument, with its gaps skipped.
Value reduce_skipping_nan(Invocation *call, Tensor *x);

#endif
