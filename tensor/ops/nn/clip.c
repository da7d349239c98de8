// Clipping gradients by their joint norm.
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/nn/optim.h"
#include "tensor/ops/reduce/reduce.h"

// In double precision, so that large gradients, which are the ones to be clipped, cannot overflow.
static Tensor *sum_of_squares(Tensor *gradient) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = gradient;
    if (ts_is_sparse(x)) {
        // Rows with the same id must be added before they are squared.
        Tensor *merged = ts_tmp(ts_sparse_merge(x));
        if (!merged)
            return ts_tmp_end(mark, NULL);
        x = ts_sparse_values(merged);
    }
    if (ts_is_complex(x->dtype))
        x = tmp_abs(x);
    x = tmp_convert(x, ts_weak(TS_F64));
    return ts_tmp_end(mark, ts_sum(tmp_square(x), TS_EVERY_AXIS, false));
}

bool ts_clip_by_norm(Tensor **gradients, size_t count, Tensor *limit) {
    const double guard = 1e-6; // PyTorch's
    TmpMark mark = ts_tmp_mark();
    Tensor *total = tmp_float(0);
    for (size_t i = 0; i < count; i++)
        if (gradients[i])
            total = tmp_add(total, ts_tmp(sum_of_squares(gradients[i])));
    Tensor *norm = tmp_sqrt(total);
    Tensor *ratio = tmp_div(limit, tmp_plus(guard, norm));
    ratio = tmp_convert(ratio, ts_weak(TS_F64));
    Tensor *factor = ts_tmp(ts_minimum(ratio, tmp_number(ratio, 1)));
    bool ok = factor != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        if (!gradients[i])
            continue;
        Tensor *scaled = ts_mul(gradients[i], factor);
        ts_release(gradients[i]);
        gradients[i] = scaled;
        ok = scaled != NULL;
    }
    ts_tmp_end(mark, NULL);
    return ok;
}
