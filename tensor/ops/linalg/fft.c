#include "tensor/ops/linalg/fft.h"

#include "tensor/backend/primitives/linalg.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"

static const Op fft_op;

static Tensor *transform(Tensor *x, FftKind kind, int64_t n) {
    return TS_APPLY(&fft_op, (&(FftAttrs){kind, n}), x);
}

static bool infer_fft(const Call *call, TensorType *out) {
    const FftAttrs *t = call->attrs;
    out->type.dtype = t->kind == FFT_TO_REAL ? ts_real_dtype(out->type.dtype) : ts_complex_dtype(out->type.dtype);
    out->shape.dim[out->shape.rank - 1] = t->kind == FFT_FROM_REAL ? t->n / 2 + 1 : t->n;
    return true;
}

// How many frequencies of the whole spectrum each of the first half stands for.
static Tensor *tmp_multiplicities(int64_t n) {
    Tensor *doubled = ts_tmp(ts_range(0, n + 1, 2));
    Tensor *is_own_mirror = ts_tmp(ts_equal(ts_tmp(ts_mod(doubled, ts_tmp(ts_int(n)))), ts_tmp(ts_int(0))));
    return ts_tmp(ts_where(is_own_mirror, ts_tmp(ts_float(1)), ts_tmp(ts_float(2))));
}

static Tensor *reverse_fft(Tensor *y, Tensor *dy, int i) {
    (void)i;
    const FftAttrs *t = ts_attrs(y);
    if (t->kind == FFT_FROM_REAL)
        return transform(tmp_div(dy, tmp_multiplicities(t->n)), FFT_TO_REAL, t->n);
    if (t->kind == FFT_TO_REAL)
        return ts_mul(ts_tmp(transform(dy, FFT_FROM_REAL, t->n)), tmp_multiplicities(t->n));
    return transform(dy, t->kind == FFT_FORWARD ? FFT_BACKWARD : FFT_FORWARD, t->n);
}

TS_OP(fft_op) = {
    .name = "fft",
    .attrs_size = sizeof(FftAttrs),
    .infer = infer_fft,
    .primitive = PRIM_FFT,
    .reverse = reverse_fft,
    .linear = true,
    .batch = ts_batch_unchanged,
};

static Tensor *as_operand(Tensor *x, FftKind kind) {
    if (x->dtype == TS_STR) {
        ts_fail_not_numeric(x);
        return NULL;
    }
    ElementType type = ts_inexact_type(ts_type(x));
    if (kind == FFT_FROM_REAL && ts_is_complex(type.dtype))
        return ts_fail_null("the signal must be real, but it is %s", ts_dtype_name(type.dtype));
    type.dtype = ts_complex_dtype(type.dtype);
    if (kind == FFT_FROM_REAL)
        type.dtype = ts_real_dtype(type.dtype);
    return ts_convert(x, type);
}

static Tensor *along_axis(Tensor *x, int64_t axis, FftKind kind) {
    int at;
    if (!x || !ts_axis(axis, ts_rank(x), &at))
        return NULL;
    int64_t n = kind == FFT_TO_REAL ? 2 * (ts_dim(x, at) - 1) : ts_dim(x, at);
    if (n < 1)
        return ts_fail_null("axis %d of the shape %s must have a length of at least %d", at, TS_SHOW(&x->shape),
                            kind == FFT_TO_REAL ? 2 : 1);
    TmpMark mark = ts_tmp_mark();
    Tensor *y = ts_tmp(transform(ts_tmp(ts_move_axis(ts_tmp(as_operand(x, kind)), at, -1)), kind, n));
    if (kind == FFT_BACKWARD || kind == FFT_TO_REAL)
        y = ts_tmp(ts_div_number(y, (double)n));
    return ts_tmp_end(mark, ts_move_axis(y, -1, at));
}

Tensor *ts_fft(Tensor *x, int64_t axis) {
    return along_axis(x, axis, FFT_FORWARD);
}

Tensor *ts_ifft(Tensor *x, int64_t axis) {
    return along_axis(x, axis, FFT_BACKWARD);
}

Tensor *ts_rfft(Tensor *x, int64_t axis) {
    return along_axis(x, axis, FFT_FROM_REAL);
}

Tensor *ts_irfft(Tensor *x, int64_t axis) {
    return along_axis(x, axis, FFT_TO_REAL);
}
