// Plans: graphs compiled to a flat list of calls to a backend, over memory that is laid out in advance.
#ifndef TENSOR_COMPILE_PLAN_H
#define TENSOR_COMPILE_PLAN_H

#include "tensor/compile/replay.h"

typedef struct Plan Plan;

// Removes common and dead work, fuses, and plans memory, for the current backend. The nodes of control.h must
// have been lowered. It declines a graph that computes strings, uses a tensor that is being traced, or would spend more
// on copying an input than it saves.
Plan *ts_plan_new(const Graph *graph);

// Likewise, for a graph that has no other way to run, whatever it must copy.
Plan *ts_plan_required(const Graph *graph);

void ts_plan_free(Plan *plan);

// The inputs are computed and contiguous, and have the placeholders' shapes and dtypes. Only the results and a
// large arena are allocated, and nothing is left in them on failure.
bool ts_plan_run(Plan *plan, Tensor *const *inputs, Tensor **results);

// The number of kernels, primitives and checks in a run.
size_t ts_plan_length(const Plan *plan);

// Whether the plan saves more time than it takes to copy so much of its inputs, and what its loops copy.
bool ts_plan_repays(const Plan *plan, size_t copied_bytes);

// Lists the steps, with the IR of each kernel.
void ts_plan_print(const Plan *plan, FILE *out);

#endif
