// Everything that a call depends on: its arguments, and what its function has captured, through functions in functions.
#ifndef INTERPRETER_TRACE_INPUTS_H
#define INTERPRETER_TRACE_INPUTS_H

#include "interpreter/trace/tracer.h"
#include "interpreter/values/native.h"

// What is compiled: a call, or something that is given its values as a call is.
typedef struct Subject {
    Vm *vm;
    Value function;
    Arguments arguments;
    TraceMode mode;
    bool running;        // it may run actions, so the variables that it can reach are inputs too
    bool avoids_windows; // since one has not fitted; this is no part of the key

    // What to trace, on a copy of the subject that has other values. If this is NULL, the function is called, and if
    // `running` is set its action is run.
    Value (*trace)(const struct Subject *copy);
    const void *context;
} Subject;

enum { INPUTS_INLINE_WORDS = 128 };

// It borrows from the subject, allocates nothing while it is small, and must not be copied.
typedef struct {
    const Subject *subject;
    Leaves tensors;                 // the numeric ones, boxed or not
    Leaves opaque;                  // what is known only by its address, such as a dataset
    Leaves variables;               // each once; what they hold is among the other inputs
    bool symbolic, tracked, sparse; // whether any of the tensors is
    // All else: structure, code, strings, shapes and dtypes.
    // Calls with equal words differ only in the values of their tensors.
    uint64_t *words;
    size_t word_count, word_capacity;
    uint64_t first_words[INPUTS_INLINE_WORDS];
} Inputs;

// Declines if the inputs are too deep or too many. They must be freed even then.
bool inputs_gather(Inputs *inputs, const Subject *subject);
void inputs_free(Inputs *inputs);

// The subject's values with other tensors, one for each of inputs.tensors, where NULL leaves one as it is. They are a
// tuple of these and then the positional arguments. The variables are new, and are listed in the order of the inputs'.
enum { COPY_VARIABLES, COPY_FUNCTION, COPY_NAMED, COPY_POSITIONAL };
Value inputs_substitute(const Inputs *inputs, Tensor *const *tensors);

// Makes the call with those values.
Value inputs_call(const Subject *subject, Tensor *const *tensors);

#endif
