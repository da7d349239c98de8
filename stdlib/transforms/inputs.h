// Everything that a call depends on: its arguments, and what its function has captured, through functions in functions.
#ifndef STDLIB_TRANSFORMS_INPUTS_H
#define STDLIB_TRANSFORMS_INPUTS_H

#include "interpreter/values/native.h"
#include "interpreter/values/tree.h"

enum { INPUTS_INLINE_WORDS = 128 };

// It borrows from the call, allocates nothing while it is small, and must not be copied.
typedef struct {
    Leaves tensors; // the numeric ones, boxed or not
    Leaves opaque;  // what is known only by its address, such as a dataset
    // All else: structure, code, strings, shapes and dtypes.
    // Calls with equal words differ only in the values of their tensors.
    uint64_t *words;
    size_t word_count, word_capacity;
    uint64_t first_words[INPUTS_INLINE_WORDS];
} Inputs;

// Declines if the inputs are too deep or too many. They must be freed even then.
bool inputs_gather(Inputs *inputs, Value function, const Arguments *arguments);
void inputs_free(Inputs *inputs);

// Makes the same call with other tensors, one for each of inputs.tensors. NULL leaves one as it is.
Value inputs_call(Vm *vm, Value function, const Arguments *arguments, Tensor *const *tensors);

#endif
