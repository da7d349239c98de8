// Elimination in long doubles, whose range no pivot, multiplier or product of doubles leaves. It is plain and slow.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_WIDE_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_WIDE_H

#include "tensor/backend/cpu/drivers/linalg/dense.h"

typedef long double complex Wide;

// An n by n matrix by columns, and room for what is made from it.
typedef struct {
    int64_t n;
    bool is_complex;
    Wide *a;
    Wide *column; // n elements
    int *pivots;  // Row j was exchanged with row pivots[j].
} WideMatrix;

static inline Wide *ts_wide_at(const WideMatrix *m, int64_t row, int64_t column) {
    return &m->a[column * m->n + row];
}

// Makes room in a workspace for ts_widened.
void ts_size_for_wide(DenseProblem *problem);

// A copy of the given matrix. After an interrupt this and the rest return early, with results that mean nothing.
WideMatrix ts_widened(const DenseProblem *problem, const DenseWorkspace *space);

// Replaces the matrix by its LU factors, and gives the sign of the rows' permutation. A pivot may be 0.
int ts_wide_factor(WideMatrix *m);

bool ts_wide_has_zero_pivot(const WideMatrix *m);

// These replace `column` by the solution for it: with the LU factors, or with one triangle of the matrix as it is.
void ts_wide_solve_factored(WideMatrix *m);
void ts_wide_solve_triangle(WideMatrix *m, bool lower);

// Replaces `column` by its product with the adjugate of the factors, which the sign turns into that of the matrix.
void ts_wide_times_adjugate(WideMatrix *m);

#endif
