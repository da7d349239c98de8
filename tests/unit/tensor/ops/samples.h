// Random operands for the tests of products, windows and attention.
#ifndef TESTS_UNIT_TENSOR_OPS_SAMPLES_H
#define TESTS_UNIT_TENSOR_OPS_SAMPLES_H

#include "tensor/core/tensor.h"
#include "tests/unit/test.h"

static inline double sample_at(const Tensor *x, int64_t position) {
    return ts_load_f64(x->dtype, ts_element(x, position));
}

// Fills a buffer with whole numbers from -3 to 3, whose sums of products are exact, or else with fractions.
static inline Tensor *sample_tensor(DType dtype, const Shape *shape, bool whole) {
    Tensor *x = ts_new(ts_strong(dtype), shape);
    ASSERT_OK(x);
    DType part = ts_real_dtype(dtype);
    for (size_t at = 0; at < ts_bytes(x); at += (size_t)ts_dtype_size(part)) {
        if (whole)
            ts_store_i64(part, x->data + at, dtype == TS_BOOL ? test_below(4) == 0 : test_below(7) - 3);
        else
            ts_store_f64(part, x->data + at, test_uniform(-1, 1));
    }
    return x;
}

typedef enum { ROW_MAJOR, COLUMN_MAJOR, PADDED_ROWS, REVERSED_WITH_GAPS, ONE_ROW_REPEATED, LAYOUT_COUNT } MatrixLayout;

// A stack of matrices that lie in memory in the given way.
static inline Tensor *sample_matrices(DType dtype, int64_t count, int64_t rows, int64_t columns, MatrixLayout layout,
                                      bool whole) {
    const struct {
        int64_t row, column, size, offset;
    } layouts[] = {
        [ROW_MAJOR] = {columns, 1, rows * columns, 0},
        [COLUMN_MAJOR] = {1, rows, rows * columns, 0},
        [PADDED_ROWS] = {columns + 3, 1, rows * (columns + 3), 3},
        [REVERSED_WITH_GAPS] = {-2 * columns, -2, 2 * rows * columns, 2 * rows * columns - 1},
        [ONE_ROW_REPEATED] = {0, 1, columns, 0},
    };
    Tensor *base = sample_tensor(dtype, TS_SHAPE(count, layouts[layout].size), whole);
    Tensor *view = ts_header(ts_strong(dtype), TS_SHAPE(count, rows, columns));
    ASSERT_OK(view);
    view->strides[0] = layouts[layout].size;
    view->strides[1] = layouts[layout].row;
    view->strides[2] = layouts[layout].column;
    ts_share(view, base, layouts[layout].offset);
    ts_release(base);
    return view;
}

#endif
