// Ways to take tensor arguments that several of the array functions share. As in interpreter/library/arguments.h, the
// tensors are borrowed, and NULL on failure.
#ifndef STDLIB_ARRAYS_OPERANDS_H
#define STDLIB_ARRAYS_OPERANDS_H

#include "interpreter/library/arguments.h"

// A tensor, or tuples whose items are stacked, so that `(0, 1)` serves as `[0, 1]` does.
Tensor *arg_numbers(Invocation *call, int i);

// The value that fills the gaps around the elements of `like`. A weak 0, the usual default, is the zero of its dtype,
// so it also suits booleans and strings.
Tensor *arg_blank_like(Invocation *call, int i, const Tensor *like);

// For rows that apply a tensor function to a tensor and an integer: `.function = builtin_with_int, .data =
// WITH_INT(f)`.
typedef struct {
    Tensor *(*apply)(Tensor *x, int64_t n);
} IntFunction;

#define WITH_INT(function) (&(const IntFunction){function})

Value builtin_with_int(Invocation *call);

#endif
