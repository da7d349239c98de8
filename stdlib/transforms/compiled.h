// A function that is compiled for one kind of call.
//
// The tensors among the arguments and captures are the plan's inputs. If tracing needs the value of a small weak one,
// as it does for a shape or a loop's count, that one is pinned: its value joins the key, and tracing starts again.
#ifndef STDLIB_TRANSFORMS_COMPILED_H
#define STDLIB_TRANSFORMS_COMPILED_H

#include "stdlib/transforms/inputs.h"
#include "stdlib/transforms/setback.h"
#include "stdlib/transforms/transformed.h"
#include "tensor/compile/plan.h"

typedef struct Compiled {
    // The key.
    uint64_t *words;
    size_t word_count;
    Value opaque; // a tuple that keeps the addresses among the words from being reused
    size_t input_count;
    Tensor **pinned; // for each input, its value or NULL

    Plan *plan;      // NULL if this kind of call runs plainly
    Value result;    // the result's tree, with its constant leaves
    int64_t *leaves; // how each leaf comes about
    size_t output_count;
    Tensor **scratch; // room for the inputs and the outputs of a run

    // For the cache.
    size_t bytes;
    struct Compiled *next;
} Compiled;

// One that has its key, but no plan yet.
Compiled *compiled_new(const Inputs *inputs);
void compiled_free(Compiled *compiled);

// Traces the call and makes the plan. On failure it sets `setback`.
bool compiled_build(Compiled *compiled, const TransformedCall *call, const Inputs *inputs, Setback *setback);

bool compiled_matches(const Compiled *compiled, const Inputs *inputs);

// Whether the plan saves more than it costs to copy the inputs that are strided views.
bool compiled_repays(const Compiled *compiled, const Inputs *inputs);

Value compiled_run(const Compiled *compiled, const Inputs *inputs);

#endif
