// Running a function on the examples of a batch one by one, as the rounds of a loop.
#ifndef TENSOR_CONTROL_EXAMPLES_H
#define TENSOR_CONTROL_EXAMPLES_H

#include "tensor/control/body.h"

// The flagged inputs have a first axis of `batch` examples, and so have all the results. Unless the function calls the
// host, the rounds are independent. `function` may be NULL after a failure.
Tensor **ts_tmp_map_examples(Body *function, Tensor *const *inputs, const bool *batched, int64_t batch);

// Whether a call is such a loop, and its gradient had best be another. If so, the second is its reverse rule.
bool ts_reverses_by_examples(const Call *call, const bool *wanted);
bool ts_reverse_by_examples(const Call *call, Tensor *const *dy, const bool *wanted, Tensor **dx);

#endif
