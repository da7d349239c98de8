// Runs a method that is built on LAPACK over each matrix of a stack.
//
// LAPACK overwrites its operands and wants them by columns, so each thread has a workspace that it copies them into.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_LAPACK_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_LAPACK_H

#include <complex.h>

#include "tensor/backend/cpu/blas.h"
#include "tensor/backend/cpu/kernels/gemm.h"
#include "tensor/backend/primitives/primitives.h"

enum { MAX_ROUTINES = 4, MAX_RESULTS = 3 };

// Fortran takes every argument by address, and after them the length of each string. The routines for the four dtypes
// differ only in what the arrays hold, unless the complex ones take one more array of reals.
typedef const int *IntRef;
typedef const char *FlagRef;
typedef void Getrf(IntRef m, IntRef n, void *a, IntRef lda, int *pivots, int *info);
typedef void Trsm(FlagRef side, FlagRef uplo, FlagRef trans, FlagRef diag, IntRef m, IntRef n, const void *alpha,
                  const void *a, IntRef lda, void *b, IntRef ldb, size_t, size_t, size_t, size_t);

// What is the same for every matrix of a stack.
typedef struct {
    DType dtype;
    size_t bytes; // of an element
    int m, n, k;  // the rows and columns of the first operand, and the lesser of those
    int sides;    // the columns of the second
    const void *attrs;
    BlasFunction routines[MAX_ROUTINES];

    // The lengths of the workspace's arrays. A method's `size_workspace` sets those that it needs.
    int64_t b_length, u_length, v_length;
    int work_length, reals_length, ints_length;
} LapackProblem;

typedef struct {
    char *a; // the first operand, by columns
    char *b, *u, *v, *work;
    char *values; // room for k elements
    void *reals;
    int *ints;
} LapackWorkspace;

typedef enum { SOLVED, SINGULAR, NOT_POSITIVE_DEFINITE, NOT_CONVERGED } LapackOutcome;

typedef struct {
    // The names without their first letter: for real numbers, and for complex ones if that is another.
    const char *routines[MAX_ROUTINES][2];
    bool iterates; // so its workspace may be several times k², which LAPACK counts in an int
    void (*size_workspace)(LapackProblem *problem);
    // Writes each result for one matrix, by rows. It is never given an empty one. `b` is the second operand, if any.
    LapackOutcome (*solve)(const LapackProblem *problem, const LapackWorkspace *space, Matrix b, char *const *results);
} LapackMethod;

// The last `result_rank` axes of the first result are for one matrix. If the first operand is empty, all are zero.
bool ts_lapack_run(const LapackMethod *method, const Call *call, Tensor *out, int result_rank);

// The length that a routine has written into `answer` when asked how much work space it wants.
int ts_lapack_wanted(const LapackProblem *problem, const void *answer);

static inline Matrix by_columns(const void *data, int64_t rows) {
    return (Matrix){data, 1, rows};
}

// Copies a matrix to consecutive rows. To get consecutive columns, copy its transpose.
void ts_lapack_copy(const LapackProblem *problem, char *to, Matrix from, int64_t rows, int64_t columns);

// Elements of the problem's dtype, for work that is small beside LAPACK's.
double complex ts_lapack_get(const LapackProblem *problem, const char *data, int64_t position);
void ts_lapack_set(const LapackProblem *problem, char *data, int64_t position, double complex value);

// Clears what is above the diagonal of a matrix whose rows are consecutive.
void ts_lapack_keep_lower(const LapackProblem *problem, char *data, int64_t rows, int64_t columns);

// The routines that iterate may loop for ever or print a complaint unless their input is finite, which for a
// complex number includes its magnitude.
bool ts_lapack_finite(const LapackProblem *problem, const char *data, int64_t count);
LapackOutcome ts_lapack_give_nan(const LapackProblem *problem, char *out, int64_t count);

#endif
