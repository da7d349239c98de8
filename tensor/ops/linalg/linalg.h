// Linear algebra. The last two axes of an operand are a matrix, and the others broadcast.
//
// Integers become floats, and 16-bit floats are computed in f32. A right-hand side of rank 1 is one column. A matrix
// that is not finite gives results that are not, rather than an error.
#ifndef TENSOR_OPS_LINALG_LINALG_H
#define TENSOR_OPS_LINALG_LINALG_H

#include "tensor/graph/op.h"

// The x of a x = b. A singular matrix is an error. ts_solve_triangular reads only one triangle.
Tensor *ts_solve(Tensor *a, Tensor *b);
Tensor *ts_solve_triangular(Tensor *a, Tensor *b, bool lower);
Tensor *ts_inverse(Tensor *a);

// The shortest x that minimises |a x - b|.
Tensor *ts_least_squares(Tensor *a, Tensor *b);

Tensor *ts_det(Tensor *a);

// The lower triangular l of a = l lᴴ, from the lower triangle of a.
Tensor *ts_cholesky(Tensor *a);

// These set all of their results, or on failure none.

// The sign of the determinant, and the logarithm of its magnitude.
bool ts_slogdet(Tensor *a, Tensor *results[2]);

// The reduced q and r.
bool ts_qr(Tensor *a, Tensor *results[2]);

// From the lower triangle of a Hermitian matrix: the eigenvalues, rising, and the eigenvectors, as columns.
bool ts_eigh(Tensor *a, Tensor *results[2]);

// The reduced u, the singular values, falling, and vᴴ.
bool ts_svd(Tensor *a, Tensor *results[3]);

#endif
