// What elementwise/formula.h is for arithmetic, for the operations that make and rearrange tensors.
#ifndef TENSOR_OPS_SHAPE_FORMULA_H
#define TENSOR_OPS_SHAPE_FORMULA_H

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

// The set that has only the last axis of x.
static inline Axes ts_last_axis(const Tensor *x) {
    return ts_only_axis(ts_rank(x) - 1);
}

static inline Tensor *tmp_zeros(ElementType type, const Shape *shape) {
    return ts_tmp(ts_zeros(type, shape));
}

static inline Tensor *tmp_full(ElementType type, const Shape *shape, double value) {
    return ts_tmp(ts_full(type, shape, value));
}

static inline Tensor *tmp_range(int64_t start, int64_t limit, int64_t delta) {
    return ts_tmp(ts_range(start, limit, delta));
}

static inline Tensor *tmp_reshape(Tensor *x, const Shape *shape) {
    return ts_tmp(ts_reshape(x, shape));
}

static inline Tensor *tmp_expand_dims(Tensor *x, int64_t axis) {
    return ts_tmp(ts_expand_dims(x, axis));
}

static inline Tensor *tmp_move_axis(Tensor *x, int64_t from, int64_t to) {
    return ts_tmp(ts_move_axis(x, from, to));
}

static inline Tensor *tmp_slice(Tensor *x, int64_t axis, int64_t start, int64_t length, int64_t step) {
    return ts_tmp(ts_slice(x, axis, start, length, step));
}

static inline Tensor *tmp_batched_input(const Call *call, const bool *batched, int i, int rank) {
    return ts_tmp(ts_batched_input(call, batched, i, rank));
}

// Two tensors, joined along an axis.
static inline Tensor *tmp_concat_pair(Tensor *first, Tensor *second, int64_t axis) {
    return ts_tmp(ts_concat((Tensor *[]){first, second}, 2, axis));
}

#endif
