// What the rules of the linear-algebra operations share.
#ifndef TENSOR_OPS_LINALG_RULES_H
#define TENSOR_OPS_LINALG_RULES_H

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/linalg/linalg.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/batch_axes.h"
#include "tensor/ops/shape/formula.h"

bool ts_check_matrices(const Tensor *a);
bool ts_check_square(const Tensor *a);

// Shape rules: for a square matrix whose result is like it, and for the x of a x = b.
bool ts_infer_square(const Call *call, TensorType *out);
bool ts_infer_solution(const Call *call, TensorType *out);

// Applies an operation that gives the x of a x = b, where b may be a vector.
Tensor *ts_apply_solver(const Op *op, const void *attrs, Tensor *a, Tensor *b);

// For gradients, which are infinite or NaN at a singular matrix instead of failing.
Tensor *ts_tmp_inverse(Tensor *a);
Tensor *ts_tmp_solve_upper(Tensor *a, Tensor *b);

static inline Tensor *tmp_matmul(Tensor *a, Tensor *b) {
    return ts_tmp(ts_matmul(a, b));
}

static inline Tensor *tmp_transpose(Tensor *x) {
    return ts_tmp(ts_mat_transpose(x));
}

static inline Tensor *tmp_adjoint(Tensor *x) {
    return tmp_transpose(tmp_conj(x));
}

// A stack of vectors as matrices of one row or of one column, and a stack of numbers as matrices of one element.
static inline Tensor *tmp_as_row(Tensor *x) {
    return ts_tmp(ts_expand_dims(x, -2));
}

static inline Tensor *tmp_as_column(Tensor *x) {
    return ts_tmp(ts_expand_dims(x, -1));
}

static inline Tensor *tmp_as_matrix(Tensor *x) {
    return tmp_as_column(tmp_as_column(x));
}

#endif
