// Tuples: what an operation with several results gives, in the place of one tensor.
//
// A tuple is a tensor header that has parts and no elements. It never reaches a program, which gets the parts from
// ts_result (graph/op.h). So a node still has one tensor, and every walk of a graph treats it like any other.
#ifndef TENSOR_CORE_TUPLE_H
#define TENSOR_CORE_TUPLE_H

#include "tensor/core/tensor.h"

// A tuple whose parts are all NULL, for its maker to fill with references. In a tuple of gradients NULL stands for
// zeros.
Tensor *ts_tuple_new(int count);

// A tuple of the tensors, or NULL if one of them is.
Tensor *ts_tuple(Tensor *const *parts, int count);

static inline Tensor **ts_parts(const Tensor *tuple) {
    assert(tuple->is_tuple);
    return (Tensor **)(tuple + 1);
}

// A part as it is stored, borrowed. It has none of the tuple's history.
static inline Tensor *ts_part(const Tensor *tuple, int index) {
    assert(index >= 0 && index < tuple->size);
    return ts_parts(tuple)[index];
}

// These see any other tensor as a tuple of one.

static inline int ts_result_count(const Tensor *y) {
    return y->is_tuple ? (int)y->size : 1;
}

static inline Tensor *ts_stored_result(const Tensor *y, int index) {
    return y->is_tuple ? ts_part(y, index) : (Tensor *)y;
}

#endif
