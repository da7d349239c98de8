// Reverse mode. The gradient of a loop or a branch is one node, a pullback, which is taken apart only when it is about
// to be planned. Until then it can be differentiated and batched, and what that gives is made of pullbacks again.
#ifndef TENSOR_CONTROL_PULLBACK_H
#define TENSOR_CONTROL_PULLBACK_H

#include "tensor/control/nodes.h"

// The inputs of a pullback, sorted out. The arrays are temporaries, and have NULL for what is not given.
typedef struct {
    Body *function;      // it makes one call of a loop or a branch, on its own inputs
    Tensor **inputs;     // of the function
    Tensor **cotangents; // for each of its outputs
    Tensor **totals;     // for each input, what its gradient is added to; the sum has its dtype, which may be wider
    bool *wanted;        // for each input; the node's results are the gradients of those
} Pullback;

// `in` has an entry for each input of the pullback's call: the input itself, or something that goes with it.
bool ts_tmp_pullback(Pullback *pullback, const Call *call, Tensor *const *in);

// The call of a loop or a branch that a pullback's function makes.
static inline const Call *ts_only_call(const Body *function) {
    return ts_call(ts_input(function->outputs[0], 0));
}

// The type of the gradient for input i.
static inline ElementType ts_gradient_type(const Pullback *pullback, size_t i) {
    return ts_type(pullback->totals[i] ? pullback->totals[i] : pullback->function->inputs[i]);
}

#endif
