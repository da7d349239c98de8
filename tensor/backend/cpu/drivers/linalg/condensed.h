// Reflects a real matrix from both sides until only two or three diagonals are left, whose spectrum is the same.
//
// After an interrupt these return early, and leave results that mean nothing.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_CONDENSED_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_CONDENSED_H

#include "tensor/backend/cpu/drivers/linalg/reflections.h"

typedef struct {
    RowBlock columns;        // of the matrix, which is no wider than tall. They become the left reflections.
    Reflections left, right; // A symmetric matrix has the left ones on both sides.
    void *diagonal, *beside;

    // Changes to the columns are put off, and then made together: each loses the `terms` times its `factors`.
    RowBlock terms, factors;
    RowBlock overlaps; // of a vector with those
    RowBlock shares;   // of a symmetric product, one for each task
} Condensed;

Condensed ts_reserve_bidiagonal(RowsLayout *layout, RowBlock columns);
Condensed ts_reserve_tridiagonal(RowsLayout *layout, RowBlock columns);

// The matrix is left b rightᵀ, where b has `beside` above its diagonal.
void ts_bidiagonalise(const DenseProblem *problem, const Condensed *c);

// Fills the columns from the lower triangle of a symmetric matrix.
void ts_load_symmetric(const DenseProblem *problem, const Condensed *c, Matrix a);

// The matrix is left t leftᵀ, where t has `beside` on both sides of its diagonal.
void ts_tridiagonalise(const DenseProblem *problem, const Condensed *c);

#endif
