#include "tensor/backend/cpu/drivers/linalg/guarded.h"

#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/drivers/linalg/blocked.h"

typedef void Getrf(IntRef m, IntRef n, void *a, IntRef lda, int *pivots, int *info);

double ts_least_normal(const DenseProblem *problem) {
    return ts_real_dtype(problem->dtype) == TS_F32 ? FLT_MIN : DBL_MIN;
}

// The larger of the real and the imaginary part, or infinity if one is not finite.
static double size_at(const DenseProblem *p, Matrix a, int64_t i, int64_t j) {
    double complex x = ts_dense_at(p, a, i, j);
    double real = fabs(creal(x));
    double imaginary = fabs(cimag(x));
    if (isnan(real + imaginary))
        return INFINITY;
    return real > imaginary ? real : imaginary;
}

double ts_least_pivot(const DenseProblem *problem, Matrix a) {
    double least = INFINITY;
    for (int64_t i = 0; i < problem->n; i++) {
        double pivot = size_at(problem, a, i, i);
        if (pivot < least)
            least = pivot;
    }
    return least;
}

// Whether the product and the quotient of any two elements that are not 0 are normal.
static bool is_moderate(const DenseProblem *p, Matrix a) {
    double least = sqrt(ts_least_normal(p));
    for (int64_t i = 0; i < p->n && !ts_interrupt_requested(); i++) {
        for (int64_t j = 0; j < p->n; j++) {
            double x = size_at(p, a, i, j);
            if (x != 0 && (x < least || x > 1 / least))
                return false;
        }
    }
    return true;
}

// The multipliers are at most 1, and one that is NaN spoils the rest of its row.
static double largest_of_upper_factor(const DenseProblem *p, const DenseWorkspace *space) {
    if (p->by_columns)
        return ts_largest_part(p, space->a, (int64_t)p->n * p->n);
    double largest = 0;
    for (int64_t i = 0; i < p->n && !ts_interrupt_requested(); i++) {
        double in_row = p->loops->largest(space->a + (size_t)(i * p->pitch + i) * p->bytes, p->n - i);
        if (in_row > largest)
            largest = in_row;
    }
    return largest;
}

// The pivots' reciprocals must be normal. A multiplier that underflows is off by a rounding of the least normal number,
// and that times any element must be within a rounding of each pivot. A pivot of 0 must not have come from underflow.
static bool factors_hold(const DenseProblem *p, const DenseWorkspace *space) {
    Matrix factors = ts_dense_working(p, space);
    double least_pivot = ts_least_pivot(p, factors);
    if (least_pivot == 0)
        return is_moderate(p, space->given) && is_moderate(p, factors);
    double largest = largest_of_upper_factor(p, space);
    double least = ts_least_normal(p);
    return largest * least <= 1 && least_pivot >= least && least_pivot >= least * largest;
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
