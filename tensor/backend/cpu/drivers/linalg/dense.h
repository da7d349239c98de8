// Runs a method of dense linear algebra over each matrix of a stack.
//
// Methods overwrite their operands, so each thread has a workspace that they are copied into: by columns for LAPACK,
// and in blocks for tsl's own kernels.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_DENSE_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_DENSE_H

#include <complex.h>

#include "tensor/backend/cpu/blas.h"
#include "tensor/backend/cpu/kernels/linalg.h"
#include "tensor/backend/primitives/primitives.h"

enum { MAX_ROUTINES = 4, MAX_RESULTS = 3 };

// Fortran takes every argument by address, and after them the length of each string. The routines for the four dtypes
// differ only in what the arrays hold, unless the complex ones take one more array of reals.
typedef const int *IntRef;
typedef const char *FlagRef;
typedef void Trsm(FlagRef side, FlagRef uplo, FlagRef trans, FlagRef diag, IntRef m, IntRef n, const void *alpha,
                  const void *a, IntRef lda, void *b, IntRef ldb, size_t, size_t, size_t, size_t);

// What is the same for every matrix of a stack.
typedef struct {
    DType dtype;
    size_t bytes; // of an element
    int m, n, k;  // the rows and columns of the first operand, and the lesser of those
    int sides;    // the columns of the second
    const void *attrs;
    const LinalgLoops *loops; // for the real dtype of the same precision
    BlasFunction routines[MAX_ROUTINES];
    bool by_columns; // whether LAPACK does it all, for which `a` starts as a copy of the first operand

    // The lengths of the workspace's arrays. A method's `size_workspace` sets those that it needs, apart from that
    // copy.
    int64_t a_length, b_length, u_length, v_length;
    int work_length, reals_length, ints_length;
} DenseProblem;

typedef struct {
    Matrix given; // the first operand, where it lies
    char *a, *b, *u, *v, *work;
    char *values; // room for k elements
    void *reals;
    int *ints;
} DenseWorkspace;

typedef enum { BY_BLOCKS, BY_REFLECTIONS, BY_LONG_DOUBLES, BY_LAPACK, BY_LANES, BY_STRIPS } DenseWay;

// How this thread's last call dealt with the last of the matrices that it solved. It is for tests.
extern _Thread_local DenseWay ts_last_dense_way;

typedef struct DenseMethod {
    // Where it has routines, a method is BY_LAPACK instead. But one BY_REFLECTIONS calls them for just one step.
    DenseWay way;
    bool (*suits)(const DenseProblem *problem); // If it is given and does not hold, the fallback takes everything.
    LaneWork in_lanes;                          // what is tried first, if the matrices are small and real
    // LAPACK's names without their first letter: for real numbers, or NULL if they need none; and for complex ones if
    // that is another.
    const char *routines[MAX_ROUTINES][2];
    bool iterates; // so its workspace may be several times k², which LAPACK counts in an int
    void (*size_workspace)(DenseProblem *problem);
    // Writes each result for one matrix, by rows. It is never given an empty one. `b` is the second operand, if any.
    DenseOutcome (*solve)(const DenseProblem *problem, const DenseWorkspace *space, Matrix b, char *const *results);
    // For the matrices that `solve` leaves UNSOLVED. Its library and workspace cost nothing unless there are some.
    const struct DenseMethod *fallback;
} DenseMethod;

// The last `result_rank` axes of the first result are for one matrix. If the first operand is empty, all are zero.
bool ts_dense_run(const DenseMethod *method, const Call *call, Tensor *out, int result_rank);

// ---- For methods, from elements.c

// The length that a routine has written into `answer` when asked how much work space it wants.
int ts_lapack_wanted(const DenseProblem *problem, const void *answer);

static inline Matrix by_columns(const void *data, int64_t rows) {
    return (Matrix){data, 1, rows};
}

// Copies a matrix whose elements have 4, 8 or 16 bytes.
void ts_copy_block(RowBlock to, Matrix from, int64_t bytes);

// The same for a large one, of the problem's dtype. It stops at an interrupt.
void ts_copy_tiles(const DenseProblem *problem, RowBlock to, Matrix from);

// Copies a matrix to consecutive rows. To get consecutive columns, copy its transpose.
void ts_dense_copy(const DenseProblem *problem, char *to, Matrix from, int64_t rows, int64_t columns);

// Elements of the problem's dtype, for work that is small beside a factorisation.
static inline double complex ts_dense_get(const DenseProblem *problem, const char *data, int64_t position) {
    const void *element = data + position * (int64_t)problem->bytes;
    switch (problem->dtype) {
    case TS_F32: return *(const float *)element;
    case TS_F64: return *(const double *)element;
    case TS_C64: return *(const float complex *)element;
    default: return *(const double complex *)element;
    }
}

static inline double complex ts_dense_at(const DenseProblem *problem, Matrix matrix, int64_t i, int64_t j) {
    return ts_dense_get(problem, matrix.data, i * matrix.row + j * matrix.column);
}

void ts_dense_set(const DenseProblem *problem, char *data, int64_t position, double complex value);

// The largest real or imaginary part of some elements, or infinity if one is not finite.
double ts_largest_part(const DenseProblem *problem, const char *data, int64_t count);

// The routines that iterate may loop for ever or print a complaint unless their input is finite, which for a
// complex number includes its magnitude.
bool ts_dense_finite(const DenseProblem *problem, const char *data, int64_t count);
DenseOutcome ts_dense_give_nan(const DenseProblem *problem, char *out, int64_t count);

#endif
