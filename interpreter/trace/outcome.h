// The outcome of traced code, as a pattern from which each run makes its own: the result, and the world afterwards.
#ifndef INTERPRETER_TRACE_OUTCOME_H
#define INTERPRETER_TRACE_OUTCOME_H

#include "interpreter/trace/inputs.h"

typedef struct {
    // With a mark for each leaf that is an output of the graph, an input or a variable. The world is none if the code
    // runs no actions.
    Value result, world;
    size_t output_count;
} Outcome;

// What the trace has had in place of the inputs.
typedef struct {
    const Inputs *inputs;
    Tensor *const *placeholders;
    Value variables;
} StandIns;

// Lists the outputs that the graph must have. It declines a leaf that a run could not make.
bool outcome_init(Outcome *outcome, const StandIns *stand_ins, Value result, Value world, TensorList *outputs);
void outcome_free(Outcome *outcome);

// Gives the result of a run, and changes the variables and the random stream. A failure changes nothing.
Value outcome_apply(const Outcome *outcome, const Inputs *inputs, Tensor *const *outputs);

#endif
