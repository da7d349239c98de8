// Making tensors from a shape, a range or a few values. Each result has memory of its own, so it can be updated in
// place.
#ifndef TENSOR_OPS_SHAPE_CREATE_H
#define TENSOR_OPS_SHAPE_CREATE_H

#include "tensor/graph/op.h"

// For str, the zero is the empty string.
Tensor *ts_zeros(ElementType type, const Shape *shape);
Tensor *ts_ones(ElementType type, const Shape *shape);

// The value, broadcast to the shape.
Tensor *ts_fill(const Shape *shape, Tensor *value);

// Zeros that an update is about to write all over.
Tensor *ts_zeros_to_update(ElementType type, const Shape *shape);

Tensor *ts_eye(ElementType type, int64_t n);

// Weak vectors from `start` up to but not including `limit`.
Tensor *ts_range(int64_t start, int64_t limit, int64_t delta);
Tensor *ts_float_range(double start, double limit, double delta);

// `count` evenly spaced values along a new first axis, with both ends exact.
Tensor *ts_linspace(Tensor *start, Tensor *stop, int64_t count);

// A new last axis of length `depth`, which is 1 at each id and 0 elsewhere. No id is negative.
Tensor *ts_one_hot(Tensor *ids, int64_t depth, DType dtype);

// TensorFlow's: `values` at `indices`, of rank 0, 1 or 2 and in strictly rising order, and `otherwise` elsewhere.
Tensor *ts_sparse_to_dense(Tensor *indices, const Shape *shape, Tensor *values, Tensor *otherwise);

// The same values as a strong tensor: weak floats and complex numbers take the default precision.
Tensor *ts_strengthen(Tensor *x);

// The shape rule of an operation whose attributes start with the TensorType of its result. That has unset bytes, so
// it suits only calls that are never symbolic, and so never compared.
bool ts_infer_from_attrs(const Call *call, TensorType *out);

#endif
