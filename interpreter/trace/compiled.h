// A function that is compiled for one kind of call.
//
// The tensors among the arguments and captures are the plan's inputs. If tracing needs the value of a small weak one,
// as it does for a shape or a loop's count, that one is pinned: its value joins the key, and tracing starts again.
#ifndef INTERPRETER_TRACE_COMPILED_H
#define INTERPRETER_TRACE_COMPILED_H

#include "interpreter/trace/outcome.h"
#include "interpreter/trace/setback.h"
#include "tensor/compile/plan.h"

// Where a gradient is being taken through a call, its graph is replayed, so that the operations are recorded.
typedef struct {
    Tensor **placeholders; // NULL for an input that is pinned
    size_t placeholder_count;
    TensorList outputs;
    Trace trace;
} KeptGraph;

typedef enum {
    COMPILED_NOTHING, // this kind of call runs plainly
    COMPILED_PLAN,
    COMPILED_GRAPH,
    COMPILED_ACTION, // the function gives an action, which is compiled when it is run
} CompiledForm;

typedef struct Compiled {
    // The key.
    uint64_t *words;
    size_t word_count;
    Value opaque; // a tuple that keeps the addresses among the words from being reused
    size_t input_count;
    Tensor **pinned; // for each input, its value or NULL

    CompiledForm form;
    Plan *plan;
    KeptGraph graph; // After the inputs, it has the state of the random stream if it runs actions.
    Outcome outcome;
    Tensor **scratch; // room for the inputs and the outputs of a run

    // For the cache.
    size_t bytes;
    struct Compiled *next;
} Compiled;

// One that has its key, but no plan yet.
Compiled *compiled_new(const Inputs *inputs);
void compiled_free(Compiled *compiled);

// Traces the call and makes the plan. On failure it sets `setback`.
bool compiled_build(Compiled *compiled, const Inputs *inputs, Setback *setback);

bool compiled_matches(const Compiled *compiled, const Inputs *inputs);

// Whether the plan saves more than it costs to copy the inputs that are strided views.
bool compiled_repays(const Compiled *compiled, const Inputs *inputs);

// With `--dump plan`: lists it, as that of "the call" or whatever `what` is.
void compiled_list(const Compiled *compiled, Vm *vm, const char *what);

// A failure changes no variable, but may come after prints. So the VM is left to skip as many, when it does the work
// again.
Value compiled_run(const Compiled *compiled, const Inputs *inputs);

#endif
