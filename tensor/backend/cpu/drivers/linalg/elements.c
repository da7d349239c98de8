// Copying, reading and testing the elements of a problem's dtype.
#include <float.h>
#include <limits.h>
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/dense.h"
#include "tensor/backend/cpu/kernels/kernels.h"

enum {
    TILE = 64,              // the side of the squares in which a matrix is copied
    WIDE_TILE = 8,          // and the columns of c128 that are copied together
    SLICE_LENGTH = 1 << 20, // of a scan, between two looks at the request to stop
};

// The kernels only move bits, so an element of c64 passes for a double.
void ts_copy_block(RowBlock to, Matrix from, int64_t bytes) {
    if (bytes != sizeof(double complex)) {
        ts_kernels->linalg->of[bytes == sizeof(double)].copy(to, from);
        return;
    }
    const double complex *elements = from.data;
    for (int64_t left = 0; left < to.columns; left += WIDE_TILE)
        for (int64_t i = 0; i < to.rows; i++)
            for (int64_t j = left; j < ts_min(left + WIDE_TILE, to.columns); j++)
                ((double complex *)to.data)[i * to.pitch + j] = elements[i * from.row + j * from.column];
}

void ts_copy_tiles(const DenseProblem *problem, RowBlock to, Matrix from) {
    int64_t bytes = (int64_t)problem->bytes;
    for (int64_t i = 0; i < to.rows; i += TILE) {
        for (int64_t j = 0; j < to.columns && !ts_interrupt_requested(); j += TILE) {
            RowBlock tile = ts_block_part(to, i, j, ts_min(TILE, to.rows - i), ts_min(TILE, to.columns - j), bytes);
            ts_copy_block(tile, ts_matrix_from(from, i, j, bytes), bytes);
        }
    }
}

void ts_dense_copy(const DenseProblem *problem, char *to, Matrix from, int64_t rows, int64_t columns) {
    ts_copy_tiles(problem, (RowBlock){to, columns, rows, columns}, from);
}

void ts_dense_set(const DenseProblem *problem, char *data, int64_t position, double complex value) {
    void *element = data + (size_t)position * problem->bytes;
    switch (problem->dtype) {
    case TS_F32: *(float *)element = (float)creal(value); break;
    case TS_F64: *(double *)element = creal(value); break;
    case TS_C64: *(float complex *)element = (float complex)value; break;
    default: *(double complex *)element = value; break;
    }
}

double ts_largest_part(const DenseProblem *problem, const char *data, int64_t count) {
    int64_t parts = ts_is_complex(problem->dtype) ? 2 : 1;
    double largest = 0;
    for (int64_t i = 0; i < count; i += SLICE_LENGTH) {
        RowBlock slice = {(char *)data + (size_t)i * problem->bytes, 0, 1, parts * ts_min(SLICE_LENGTH, count - i)};
        double in_slice = problem->loops->largest(slice);
        if (in_slice > largest)
            largest = in_slice;
        if (ts_interrupt_requested())
            break;
    }
    return largest;
}

bool ts_dense_finite(const DenseProblem *problem, const char *data, int64_t count) {
    double largest = ts_real_dtype(problem->dtype) == TS_F32 ? FLT_MAX : DBL_MAX;
    if (ts_largest_part(problem, data, count) <= largest / 2)
        return !ts_interrupt_requested();
    for (int64_t i = 0; i < count; i++) {
        double complex x = ts_dense_get(problem, data, i);
        if (!(fabs(creal(x)) + fabs(cimag(x)) <= largest) || ts_interrupt_requested())
            return false;
    }
    return true;
}

DenseOutcome ts_dense_give_nan(const DenseProblem *problem, char *out, int64_t count) {
    for (int64_t i = 0; i < count && !ts_interrupt_requested(); i++)
        ts_dense_set(problem, out, i, NAN * (1 + I));
    return SOLVED;
}

// The answer is a float, which may have been rounded down.
int ts_lapack_wanted(const DenseProblem *problem, const void *answer) {
    double length = creal(ts_dense_get(problem, answer, 0));
    return (int)fmin(fmax(length * (1 + 0x1p-22) + 1, 1), INT_MAX);
}
