// Each product is computed on constants, and then passed through an operation that is there for its rules.
#include "tensor/ops/nn/masked_products.h"

#include <math.h>

#include "tensor/ops/products/matmul.h"
#include "tensor/ops/shape/batch_axes.h"
#include "tensor/ops/shape/formula.h"

enum { PRODUCT, LEFT, RIGHT, MASK };

static Tensor *dots_reverse(Tensor *y, Tensor *dy, int i) {
    assert(i == LEFT || i == RIGHT);
    if (i == LEFT)
        return ts_masked_sums(dy, ts_input(y, RIGHT), ts_input(y, MASK));
    return ts_masked_sums_transposed(dy, ts_input(y, LEFT), ts_input(y, MASK));
}

static Tensor *dots_forward(Tensor *y, Tensor *d, int i) {
    if (i == LEFT)
        return ts_masked_dots(d, ts_input(y, RIGHT), ts_input(y, MASK));
    return ts_masked_dots(ts_input(y, LEFT), d, ts_input(y, MASK));
}

static Tensor *sums_reverse(Tensor *y, Tensor *dy, int i) {
    assert(i == LEFT || i == RIGHT);
    if (i == LEFT)
        return ts_masked_dots(dy, ts_input(y, RIGHT), ts_input(y, MASK));
    return ts_masked_sums_transposed(ts_input(y, LEFT), dy, ts_input(y, MASK));
}

static Tensor *sums_forward(Tensor *y, Tensor *d, int i) {
    if (i == LEFT)
        return ts_masked_sums(d, ts_input(y, RIGHT), ts_input(y, MASK));
    return ts_masked_sums(ts_input(y, LEFT), d, ts_input(y, MASK));
}

#define MASKED_PRODUCT \
    .identity = true, .keeps = KEEP_INPUT(LEFT) | KEEP_INPUT(RIGHT) | KEEP_INPUT(MASK), .batch = ts_batch_stacks
TS_OP(dots_op) = {.name = "masked_dots", MASKED_PRODUCT, .reverse = dots_reverse, .forward = dots_forward};
TS_OP(sums_op) = {.name = "masked_sums", MASKED_PRODUCT, .reverse = sums_reverse, .forward = sums_forward};

static Tensor *tmp_constant(Tensor *x) {
    return ts_tmp(ts_stop_gradient(x));
}

Tensor *ts_masked_dots(Tensor *a, Tensor *b, Tensor *mask) {
    if (!mask)
        return ts_matmul_transposed(a, b, false, true);
    TmpMark mark = ts_tmp_mark();
    Tensor *dots = ts_tmp(ts_matmul_transposed(tmp_constant(a), tmp_constant(b), false, true));
    dots = tmp_where(mask, dots, tmp_float(0));
    return ts_tmp_end(mark, TS_APPLY(&dots_op, NULL, dots, a, b, mask));
}

static Tensor *tmp_sums(Tensor *w, Tensor *x, Tensor *mask) {
    Tensor *zero = tmp_float(0);
    w = tmp_where(mask, w, zero);
    Tensor *not_finite = ts_tmp(ts_not(ts_tmp(ts_is_finite(x))));
    bool may_leak = true;
    if (!not_finite || (!not_finite->symbolic && !ts_holds_anywhere(not_finite, &may_leak)))
        return NULL;
    if (!may_leak)
        return ts_tmp(ts_matmul(w, x));
    Tensor *sums = ts_tmp(ts_matmul(w, tmp_where(not_finite, zero, x)));
    Tensor *taken_in = ts_tmp(ts_matmul(tmp_cast(mask, TS_F32), tmp_cast(not_finite, TS_F32)));
    return tmp_where(tmp_equal(taken_in, zero), sums, tmp_float(NAN));
}

Tensor *ts_masked_sums(Tensor *w, Tensor *x, Tensor *mask) {
    if (!mask)
        return ts_matmul(w, x);
    TmpMark mark = ts_tmp_mark();
    Tensor *sums = tmp_sums(tmp_constant(w), tmp_constant(x), mask);
    return ts_tmp_end(mark, TS_APPLY(&sums_op, NULL, sums, w, x, mask));
}

Tensor *ts_masked_sums_transposed(Tensor *w, Tensor *x, Tensor *mask) {
    if (!mask)
        return ts_matmul_transposed(w, x, true, false);
    TmpMark mark = ts_tmp_mark();
    Tensor *by_columns = ts_tmp(ts_mat_transpose(mask));
    Tensor *sums = by_columns ? ts_masked_sums(ts_tmp(ts_mat_transpose(w)), x, by_columns) : NULL;
    return ts_tmp_end(mark, sums);
}
