// Plans: graphs compiled to a flat list of kernel calls over memory that is laid out in advance.
#ifndef TENSOR_COMPILE_PLAN_H
#define TENSOR_COMPILE_PLAN_H

#include "tensor/compile/replay.h"

typedef struct Plan Plan;

// Removes common and dead work, fuses, and plans memory. Every output must depend on a placeholder. It fails with
// TS_NO_VALUE for a graph that cannot be planned: one that computes strings, uses a tensor that is being traced, or
// would spend more on copying an input than it saves.
Plan *ts_plan_new(const Graph *graph);
void ts_plan_free(Plan *plan);

// The inputs have their data, are contiguous, and have the placeholders' shapes and dtypes. Only the results and a
// large arena are allocated, and nothing is left in them on failure.
bool ts_plan_run(Plan *plan, Tensor *const *inputs, Tensor **results);

// The number of kernel calls in a run.
size_t ts_plan_length(const Plan *plan);

// Whether the plan saves more time than it takes to copy so much of its inputs.
bool ts_plan_repays(const Plan *plan, size_t copied_bytes);

#endif
