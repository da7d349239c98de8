// Householder's reflections of real vectors, and the QR factorisation that is made of them.
//
// The vectors are rows in the sense of rows.h, so the columns of a matrix are stored as rows. The signs are LAPACK's.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_REFLECTIONS_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_REFLECTIONS_H

#include "tensor/backend/cpu/drivers/linalg/rows.h"

// Reflection j takes x to x - (v·x / d) v, where d is half of v·v. Its v is 0 before position j + offset, and 1 there.
// One that has nothing to do has a v of 0 and a d of 1.
typedef struct {
    RowBlock vectors;
    RowBlock products; // For each: its v times those before it in its panel, and then its d.
    int64_t offset;
} Reflections;

// Whether a matrix is real, and large enough for these to be faster than LAPACK.
bool ts_gains_by_reflections(const DenseProblem *problem);

// For the first `count` rows of a block, which become the vectors.
Reflections ts_reserve_reflections(RowsLayout *layout, RowBlock rows, int64_t count, int64_t offset);

// Turns row j into the reflection that would leave it one element from its position on, and gives that element. The
// reflections before it have been made.
double ts_append_reflection(const DenseProblem *problem, const Reflections *q, int64_t j);

double ts_reflection_divisor(const DenseProblem *problem, const Reflections *q, int64_t j);

// Factors the matrix whose columns are given, and are q's rows. The first columns of r, as many as there are
// reflections, go to `triangle`. Any others take the place of their columns.
void ts_factor_qr(const DenseProblem *problem, const Reflections *q, RowBlock columns, RowBlock triangle);

// With q as the product of the reflections, these replace each row x by q x, or by qᵀ x.
void ts_multiply_by_q(const DenseProblem *problem, const Reflections *q, RowBlock x);
void ts_multiply_by_q_transposed(const DenseProblem *problem, const Reflections *q, RowBlock x);

// Writes the first columns of q.
void ts_form_q(const DenseProblem *problem, const Reflections *q, RowBlock columns);

#endif
