// Methods that divide by pivots, guarded against leaving the range of their dtype on the way to an answer that fits.
//
// OpenBLAS multiplies by a pivot's reciprocal, which is infinite for a subnormal one, and its multipliers can
// underflow. So each result is checked afterwards, and a finite matrix that fails the check is done again in long
// doubles.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_GUARDED_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_GUARDED_H

#include "tensor/backend/cpu/drivers/linalg/lapack.h"
#include "tensor/backend/cpu/drivers/linalg/wide.h"

typedef struct {
    // It leaves the LU factors in `a`, has room for their pivots in `ints`, and does not use `v`.
    LapackMethod lapack;
    bool is_triangular; // so it leaves `a` as it is, and reads only the triangle that its SystemAttrs name
    // Whether the results can be trusted, if the factors can. NULL if they always can.
    bool (*results_hold)(const LapackProblem *problem, const LapackWorkspace *space, Matrix b, char *const *results);
    // As `lapack.solve`, given the first operand.
    LapackOutcome (*solve_wide)(const LapackProblem *problem, WideMatrix *a, Matrix b, char *const *results);
} GuardedMethod;

// As ts_lapack_run.
bool ts_guarded_run(const GuardedMethod *method, const Call *call, Tensor *out, int result_rank);

// The least normal number of the problem's dtype.
double ts_least_normal(const LapackProblem *problem);

// The largest real or imaginary part of some elements, or infinity if one is not finite.
double ts_largest_part(const LapackProblem *problem, const char *data, int64_t count);

// The least magnitude on the diagonal of an n by n matrix.
double ts_least_pivot(const LapackProblem *problem, const char *a);

#endif
