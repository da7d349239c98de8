#include "tensor/ops/linalg/fft.h"

#include "tensor/backend/cpu/drivers/linalg/fft.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/view.h"

// The operation works on the last axis, and does not scale.
typedef struct {
    int64_t kind;
    int64_t n; // the length of the signal
} Transform;

static const Op fft_op;

static Tensor *transform(Tensor *x, FftKind kind, int64_t n) {
    return TS_APPLY(&fft_op, (&(Transform){kind, n}), x);
}

static bool infer_fft(const Call *call, TensorType *out) {
    const Transform *t = call->attrs;
    out->type.dtype = t->kind == FFT_TO_REAL ? ts_real_dtype(out->type.dtype) : ts_complex_dtype(out->type.dtype);
    out->shape.dim[out->shape.rank - 1] = t->kind == FFT_FROM_REAL ? t->n / 2 + 1 : t->n;
    return true;
}

static bool run_fft(const Call *call, Tensor *out) {
    const Transform *t = call->attrs;
    return ts_fftw_rows((FftKind)t->kind, t->n, call->in[0], out);
}

// How many frequencies of the whole spectrum each of the first half stands for.
static Tensor *tmp_multiplicities(int64_t n) {
    Tensor *counts = ts_tmp(ts_new((ElementType){TS_F64, true}, TS_SHAPE(n / 2 + 1)));
    for (int64_t i = 0; counts && i < counts->size; i++)
        ((double *)counts->data)[i] = i == 0 || 2 * i == n ? 1 : 2;
    return counts;
}

static Tensor *reverse_fft(Tensor *y, Tensor *dy, int i) {
    (void)i;
    const Transform *t = ts_attrs(y);
    if (t->kind == FFT_FROM_REAL)
        return transform(tmp_div(dy, tmp_multiplicities(t->n)), FFT_TO_REAL, t->n);
    if (t->kind == FFT_TO_REAL)
        return ts_mul(ts_tmp(transform(dy, FFT_FROM_REAL, t->n)), tmp_multiplicities(t->n));
    return transform(dy, t->kind == FFT_FORWARD ? FFT_BACKWARD : FFT_FORWARD, t->n);
}

static Tensor *batch_fft(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    return TS_APPLY(call->op, call->attrs, call->in[0]);
}

TS_OP(fft_op) = {
    .name = "fft",
    .attrs_size = sizeof(Transform),
    .infer = infer_fft,
    .run = run_fft,
    .reverse = reverse_fft,
    .linear = true,
    .batch = batch_fft,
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
