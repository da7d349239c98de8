// Which results of a loop or a branch depend on which of its inputs, however many rounds it makes or side it takes.
//
// There is a flag for each input of the call, and one for each result. Flags are only ever added. Those of a loop's
// results end up equal to those of its carried inputs.
#ifndef TENSOR_CONTROL_DEPENDENCE_H
#define TENSOR_CONTROL_DEPENDENCE_H

#include "tensor/control/nodes.h"

// Flags the results that depend on a flagged input. A condition is not counted.
bool ts_flag_results(const Call *call, TapeKind kind, bool *inputs, bool *results);

// Leaves only the flags of inputs and results that lie on the path of a gradient from one flagged to another, after
// adding the carried values that it passes through.
bool ts_flag_active(const Call *call, bool *inputs, bool *results);

// A flag for each position of a body's listing, which says whether it depends on a flagged input.
bool *ts_tmp_dependents(const Listing *listing, const Body *body, TapeKind kind, const bool *inputs);

#endif
