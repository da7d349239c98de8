#include "tensor/backend/cpu/drivers/linalg/guarded.h"

#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/drivers/linalg/blocked.h"

typedef void Getrf(IntRef m, IntRef n, void *a, IntRef lda, int *pivots, int *info);

double ts_least_normal(const DenseProblem *problem) {
    return ts_real_dtype(problem->dtype) == TS_F32 ? FLT_MIN : DBL_MIN;
}

// The larger of the real and the imaginary part, or infinity if one is not finite.
static double size_of(double complex x) {
    double real = fabs(creal(x));
    double imaginary = fabs(cimag(x));
    if (isnan(real + imaginary))
        return INFINITY;
    return real > imaginary ? real : imaginary;
}

static double size_at(const DenseProblem *p, Matrix a, int64_t i, int64_t j) {
    return size_of(ts_dense_at(p, a, i, j));
}

double complex ts_factor_at(const DenseProblem *problem, const DenseWorkspace *space, int64_t i, int64_t j) {
    int64_t position = problem->by_columns ? j * problem->n + i : ts_blocked_position(problem, i, j);
    return ts_dense_get(problem, space->a, position);
}

double ts_least_pivot(const DenseProblem *problem, const DenseWorkspace *space) {
    double least = INFINITY;
    for (int64_t i = 0; i < problem->n; i++) {
        double pivot = size_of(ts_factor_at(problem, space, i, i));
        if (pivot < least)
            least = pivot;
    }
    return least;
}

double ts_least_on_diagonal(const DenseProblem *problem, Matrix a) {
    double least = INFINITY;
    for (int64_t i = 0; i < problem->n; i++)
        least = fmin(least, size_at(problem, a, i, i));
    return least;
}

static bool is_moderate_or_zero(double size, double least) {
    return size == 0 || (size >= least && size <= 1 / least);
}

// Whether the product and the quotient of any two elements that are not 0, of the matrix or its factors, are normal.
static bool all_are_moderate(const DenseProblem *p, const DenseWorkspace *space) {
    double least = sqrt(ts_least_normal(p));
    for (int64_t i = 0; i < p->n && !ts_interrupt_requested(); i++) {
        for (int64_t j = 0; j < p->n; j++) {
            if (!is_moderate_or_zero(size_at(p, space->given, i, j), least))
                return false;
            if (!is_moderate_or_zero(size_of(ts_factor_at(p, space, i, j)), least))
                return false;
        }
    }
    return true;
}

// The pivots' reciprocals must be normal. A multiplier that underflows is off by a rounding of the least normal number,
// and that times any element must be within a rounding of each pivot. A pivot of 0 must not have come from underflow.
static bool factors_hold(const DenseProblem *p, const DenseWorkspace *space) {
    double least_pivot = ts_least_pivot(p, space);
    if (least_pivot == 0)
        return all_are_moderate(p, space);
    // The multipliers are at most 1, and one that is NaN spoils the rest of its row, so they need no look.
    double largest = p->by_columns ? ts_largest_part(p, space->a, p->a_length) : ts_blocked_largest(p, space);
    double least = ts_least_normal(p);
    return largest * least <= 1 && least_pivot >= least && least_pivot >= least * largest;
}

void ts_size_for_lu(DenseProblem *problem) {
    if (!problem->by_columns)
        problem->a_length = ts_blocked_length(problem);
    problem->ints_length = 2 * problem->n;
}

bool ts_guarded_lu(const DenseProblem *problem, const DenseWorkspace *space) {
    if (problem->by_columns) {
        int info;
        Getrf *getrf = (Getrf *)problem->routines[0];
        getrf(&problem->n, &problem->n, space->a, &problem->n, space->ints, &info);
    } else {
        ts_blocked_lu(problem, space);
    }
    if (ts_interrupt_requested())
        return false;
    return factors_hold(problem, space) || !ts_is_finite_where_read(problem, space->given, FORM_FULL);
}

int ts_permutation_sign(const DenseProblem *problem, const DenseWorkspace *space) {
    int first_row = problem->by_columns; // LAPACK counts from 1
    int sign = 1;
    for (int i = 0; i < problem->n; i++)
        if (space->ints[i] != first_row + i)
            sign = -sign;
    return sign;
}

bool ts_diagonal_holds(const DenseProblem *problem, Matrix a) {
    double least = ts_least_normal(problem);
    for (int64_t i = 0; i < problem->n; i++) {
        double pivot = size_at(problem, a, i, i);
        if (pivot < least || pivot * least > 1)
            return false;
    }
    return true;
}

bool ts_is_finite_where_read(const DenseProblem *problem, Matrix a, MatrixForm form) {
    for (int64_t i = 0; i < problem->n && !ts_interrupt_requested(); i++) {
        int64_t first = form == FORM_UPPER ? i : 0;
        int64_t end = form == FORM_LOWER ? i + 1 : problem->n;
        for (int64_t j = first; j < end; j++)
            if (isinf(size_at(problem, a, i, j)))
                return false;
    }
    return true;
}
