// Matrix products.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/products/stacks.h"
#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"
#include "tensor/backend/cpu/kernels/clear.h"

// The rows that are mirrored together are few, since they may all compete for one set of the cache.
enum { MIN_MIRRORED_SIDE = 24, MIN_MIRRORED_DEPTH = 128, MIRRORED_ROWS = 8 };

static Matrix matrix_at(const Tensor *x, bool transposed, const Shape *batch, int64_t position) {
    Matrix matrix = ts_batch_matrix(x, batch, position);
    if (transposed)
        return ts_matrix_transposed(matrix);
    return matrix;
}

// Whether b is the transpose of a, and computing half of the result repays copying it to the other half.
static bool is_worth_mirroring(const GemmBatch *batch) {
    const Gemm *g = &batch->first;
    if (g->m != g->n || g->m < MIN_MIRRORED_SIDE || g->k < MIN_MIRRORED_DEPTH)
        return false;
    for (int axis = 0; axis < batch->shape.rank; axis++)
        if (batch->a_strides[axis] != batch->b_strides[axis])
            return false;
    return g->a.data == g->b.data && g->a.row == g->b.column && g->a.column == g->b.row;
}

static inline void mirror_band(char *matrix, int64_t side, int64_t first, size_t bytes) {
    int64_t end = ts_min(side, first + MIRRORED_ROWS);
    for (int64_t j = first + 1; j < side; j++)
        for (int64_t i = first; i < ts_min(end, j); i++)
            memcpy(matrix + (size_t)(i * side + j) * bytes, matrix + (size_t)(j * side + i) * bytes, bytes);
}

// Fills what some rows have above the diagonal.
static void mirror_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Tensor *out = context;
    int64_t side = ts_dim(out, -1);
    int64_t bands = ts_pieces(side, MIRRORED_ROWS);
    char *matrix = out->data + index / bands * side * side * ts_dtype_size(out->dtype);
    if (out->dtype == TS_F32)
        mirror_band(matrix, side, index % bands * MIRRORED_ROWS, sizeof(float));
    else
        mirror_band(matrix, side, index % bands * MIRRORED_ROWS, sizeof(double));
}

static bool multiply_symmetric(GemmBatch *batch, Tensor *out) {
    int64_t side = ts_dim(out, -1);
    batch->first.lower = true;
    if (!ts_tiled_gemm(out->dtype, batch))
        return false;
    return ts_parallel(out->size / (side * side) * ts_pieces(side, MIRRORED_ROWS), mirror_task, out);
}

bool ts_cpu_matmul(const Call *call, Tensor *out) {
    const Tensor *a = call->in[0];
    const Tensor *b = call->in[1];
    Transposes t = *(const Transposes *)call->attrs;
    int64_t m = ts_dim(out, -2);
    int64_t n = ts_dim(out, -1);
    int64_t k = ts_columns_of(a, t.a);
    assert(ts_is_factor_for(a, out->dtype) && ts_is_factor_for(b, out->dtype) && ts_rows_of(b, t.b) == k);
    if (k == 0) {
        ts_clear_until_interrupt(out->data, (int64_t)ts_bytes(out));
        return ts_keep_going();
    }
    GemmBatch batch;
    const Shape *shape = &batch.shape;
    ts_batch_shape(&out->shape, &batch.shape);
    batch.first = (Gemm){.m = m,
                         .n = n,
                         .k = k,
                         .a = matrix_at(a, t.a, shape, 0),
                         .b = matrix_at(b, t.b, shape, 0),
                         .c = out->data,
                         .c_row = n,
                         .a_storage = ts_storage_of(a->dtype),
                         .b_storage = ts_storage_of(b->dtype)};
    for (int axis = 0; axis < shape->rank; axis++) {
        batch.a_strides[axis] = ts_batch_stride(a, shape, axis);
        batch.b_strides[axis] = ts_batch_stride(b, shape, axis);
    }
    if (ts_is_float(out->dtype) && a->dtype == b->dtype && is_worth_mirroring(&batch))
        return multiply_symmetric(&batch, out);
    return ts_tiled_gemm(out->dtype, &batch);
}

static int64_t integer_at(Matrix x, int64_t i, int64_t j) {
    return ((const int64_t *)x.data)[i * x.row + j * x.column];
}

static double largest_magnitude(Matrix x, int64_t rows, int64_t columns) {
    double largest = 0;
    for (int64_t i = 0; i < rows && !ts_interrupt_requested(); i++)
        for (int64_t j = 0; j < columns && !ts_interrupt_requested(); j++)
            largest = fmax(largest, fabs((double)integer_at(x, i, j)));
    return largest;
}

// Whether a product or a partial sum for element (i, j) of the result wraps.
static bool element_overflows(const Gemm *g, int64_t i, int64_t j) {
    int64_t sum = 0;
    for (int64_t p = 0; p < g->k && !ts_interrupt_requested(); p++) {
        int64_t term;
        if (__builtin_mul_overflow(integer_at(g->a, i, p), integer_at(g->b, p, j), &term))
            return true;
        if (__builtin_add_overflow(sum, term, &sum))
            return true;
    }
    return false;
}

// A bound nearly always settles it. Otherwise the whole product is done a first time, with checks.
static bool check_sums_fit(const Gemm *g) {
    double bound = largest_magnitude(g->a, g->m, g->k) * largest_magnitude(g->b, g->k, g->n) * (double)g->k;
    if (bound < 0x1p62)
        return ts_keep_going();
    for (int64_t at = 0; at < g->m * g->n; at++) {
        if (element_overflows(g, at / g->n, at % g->n))
            return ts_fail("integer overflow in a matrix product: use floats, or a strong dtype to wrap around");
        if (!ts_keep_going())
            return false;
    }
    return true;
}

bool ts_cpu_checked_matmul(const Call *call, Tensor *out) {
    const Tensor *a = call->in[0];
    const Tensor *b = call->in[1];
    Transposes t = *(const Transposes *)call->attrs;
    assert(a->dtype == TS_I64 && b->dtype == TS_I64);
    Shape batch;
    ts_batch_shape(&out->shape, &batch);
    Gemm g = {.m = ts_dim(out, -2), .n = ts_dim(out, -1), .k = ts_columns_of(a, t.a)};
    for (int64_t at = 0; at < out->size / (g.m * g.n); at++) {
        g.a = matrix_at(a, t.a, &batch, at);
        g.b = matrix_at(b, t.b, &batch, at);
        if (!check_sums_fit(&g))
            return false;
    }
    return ts_cpu_matmul(call, out);
}
