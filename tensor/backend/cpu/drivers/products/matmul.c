// Matrix products.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/products/stacks.h"
#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"

static Matrix matrix_at(const Tensor *x, bool transposed, const Shape *batch, int64_t position) {
    Matrix matrix = ts_batch_matrix(x, batch, position);
    if (transposed)
        return ts_matrix_transposed(matrix);
    return matrix;
}

bool ts_cpu_matmul(const Call *call, Tensor *out) {
    const Tensor *a = call->in[0];
    const Tensor *b = call->in[1];
    Transposes t = *(const Transposes *)call->attrs;
    int64_t m = ts_dim(out, -2);
    int64_t n = ts_dim(out, -1);
    int64_t k = ts_columns_of(a, t.a);
    assert(a->dtype == out->dtype && b->dtype == out->dtype && ts_rows_of(b, t.b) == k);
    if (k == 0) {
        memset(out->data, 0, ts_bytes(out));
        return true;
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
                         .c_row = n};
    for (int axis = 0; axis < shape->rank; axis++) {
        batch.a_strides[axis] = ts_batch_stride(a, shape, axis);
        batch.b_strides[axis] = ts_batch_stride(b, shape, axis);
    }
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
