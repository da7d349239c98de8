// Applying the operations that own bodies.
#ifndef TENSOR_CONTROL_NODES_H
#define TENSOR_CONTROL_NODES_H

#include "tensor/control/body.h"

// CONTROL_PULLBACK: see pullback.h. The call's inputs are those of the function, the cotangents and the totals.
typedef struct {
    Body *function;
    Tensor *flags; // bytes that tell what is wanted and what is given
} PullbackAttrs;

// The attributes of a loop, a branch and a pullback start with their bodies.
static inline int ts_body_count(const Op *op) {
    if (op->control == CONTROL_BRANCH)
        return 2;
    return op->control == CONTROL_LOOP || op->control == CONTROL_PULLBACK;
}

static inline Body *const *ts_bodies(const Call *call) {
    return call->attrs;
}

// How often a call can run one of its bodies, which may be infinitely, and is said to be at least once.
double ts_most_rounds(const Call *call);

// These give a tuple, or NULL if a body, the array or an input is NULL.
Tensor *ts_apply_loop(LoopAttrs loop, Tensor *const *in);
Tensor *ts_apply_branch(Body *if_true, Body *if_false, Tensor *const *in);

// The call again, with each of its bodies replaced by one of the same signature, which `change` lends.
Tensor *ts_apply_changed(const Call *call, Body *(*change)(Body *));

// Takes all the results out of a tuple, which may be NULL and is taken over.
Tensor **ts_tmp_results(Tensor *tuple);

// Lends a body that does nothing but make the call, on inputs of its own.
Body *ts_call_as_body(const Call *call);

// For descriptors.
bool ts_evaluate_by_plan(const Call *call, Tensor *out);

static inline TensorType ts_tensor_type(const Tensor *tensor) {
    return (TensorType){ts_type(tensor), tensor->shape};
}

#endif
