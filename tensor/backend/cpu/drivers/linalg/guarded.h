// Guards for methods that divide by pivots, against leaving the range of their dtype on the way to an answer that fits.
//
// Elimination multiplies by a pivot's reciprocal, which is infinite for a subnormal one, and its multipliers can
// underflow. So each result is checked afterwards, and a finite matrix that fails the check is left UNSOLVED, for a
// method that works in long doubles.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_GUARDED_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_GUARDED_H

#include "tensor/backend/cpu/drivers/linalg/dense.h"

// Makes room in a workspace for the factors, and for twice as many `ints` as pivots.
void ts_size_for_lu(DenseProblem *problem);

// Puts the LU factors into `a`, by the method's first routine if it has any, and their n pivots into `ints`. Fails if
// they cannot be trusted, or after an interrupt.
bool ts_guarded_lu(const DenseProblem *problem, const DenseWorkspace *space);

// Of those factors: an element, the least magnitude on the diagonal, and the sign of the rows' permutation.
double complex ts_factor_at(const DenseProblem *problem, const DenseWorkspace *space, int64_t i, int64_t j);
double ts_least_pivot(const DenseProblem *problem, const DenseWorkspace *space);
int ts_permutation_sign(const DenseProblem *problem, const DenseWorkspace *space);

// Whether the elements on the diagonal and their reciprocals are normal.
bool ts_diagonal_holds(const DenseProblem *problem, Matrix a);

// Whether the part of an n by n matrix that the form names is finite.
bool ts_is_finite_where_read(const DenseProblem *problem, Matrix a, MatrixForm form);

// The least normal number of the problem's dtype.
double ts_least_normal(const DenseProblem *problem);

// The least magnitude on the diagonal of an n by n matrix.
double ts_least_on_diagonal(const DenseProblem *problem, Matrix a);

#endif
