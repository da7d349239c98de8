// Factorisations of one real matrix, in blocks of columns that are the tasks of all threads.
//
// Each block has memory of its own, by rows, so that a task streams through it. The blocks depend on the order alone.
// After an interrupt these return early, and leave results that mean nothing.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_BLOCKED_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_BLOCKED_H

#include "tensor/backend/cpu/drivers/linalg/dense.h"

// The length of `a` that the factors need.
int64_t ts_blocked_length(const DenseProblem *problem);

// Puts the LU factors of the given matrix into `a`. Row i was exchanged with row ints[i].
void ts_blocked_lu(const DenseProblem *problem, const DenseWorkspace *space);

// Where an element of those factors lies in `a`.
int64_t ts_blocked_position(const DenseProblem *problem, int64_t i, int64_t j);

// The largest magnitude in the upper factor, or in multipliers near it. It is infinite if one of them is not finite.
double ts_blocked_largest(const DenseProblem *problem, const DenseWorkspace *space);

// Writes the lower factor of the given matrix. Fails if that is not positive definite.
bool ts_blocked_cholesky(const DenseProblem *problem, const DenseWorkspace *space, char *out);

// The length of `b` that the following need, for that many right-hand sides.
int64_t ts_substitution_length(const DenseProblem *problem, int64_t sides);

// Writes the solutions: with the LU factors for FORM_FULL, and otherwise with a triangle of the given matrix.
void ts_blocked_solve(const DenseProblem *problem, const DenseWorkspace *space, MatrixForm form, Matrix b, char *out);

// Writes the inverse from the LU factors. It needs n more `ints`.
void ts_blocked_inverse(const DenseProblem *problem, const DenseWorkspace *space, char *out);

#endif
