// The rules of loops, branches and pullbacks, for their descriptors.
#ifndef TENSOR_CONTROL_RULES_H
#define TENSOR_CONTROL_RULES_H

#include "tensor/control/nodes.h"

// For a loop or a branch.
Tensor *ts_control_forward(Tensor *y, Tensor *const *tangents);
bool ts_control_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx);
Tensor *ts_control_batch(const Call *call, const bool *batched, const Tensor *y);

// For a pullback, which ts_control_batch hands on to this where the examples can run together.
Tensor *ts_pullback_batch(const Call *call, const bool *batched);

// Declines a call through which no derivative can be taken.
bool ts_check_differentiable(const Call *call);

// ---- What the rules share

// The sweeps of transforms/gradient.h over the graph from `x` to `y`, in which NULL is skipped or stands for zeros.
// The first gives a tangent for each y, and the second a gradient for each x, added to its total if that is given.
Tensor **ts_tmp_tangents(Tensor *const *x, Tensor *const *dx, size_t x_count, Tensor *const *y, size_t y_count);
Tensor **ts_tmp_gradients(Tensor *const *x, Tensor *const *totals, size_t x_count, Tensor *const *y, Tensor *const *dy,
                          size_t y_count);

// For a rule that accumulates: replaces a total, which may be NULL, by its sum with a term.
bool ts_add_to_total(Tensor *term, Tensor **total);

// A derivative in a given type, with zeros for NULL.
Tensor *ts_tmp_derivative(Tensor *derivative, ElementType type, const Shape *shape);

static inline Tensor *tmp_derivative_of(Tensor *derivative, const Tensor *like) {
    return ts_tmp_derivative(derivative, ts_type(like), &like->shape);
}

// The outputs of a body for `batch` examples, where the flagged inputs have a first axis that runs over them. So has
// an output just if it depends on one of those.
Tensor **ts_tmp_batched_outputs(const Body *body, Tensor *const *inputs, const bool *batched, int64_t batch);

// Which inputs and outputs of a body are batched.
typedef struct {
    const bool *inputs, *outputs;
    int64_t batch;
} Batching;

// Lends the body for that many examples together.
Body *ts_batched_body(Body *body, const Batching *batching);

// x with a first axis of examples, unless it has more axes than one example, and so has that already.
Tensor *ts_tmp_for_each_example(Tensor *x, const Tensor *example, int64_t batch);

#endif
