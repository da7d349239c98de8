#include "tensor/ops/linalg/fft.h"

#include "tensor/backend/primitives/linalg.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static const Op fft_op;

static Tensor *apply_fft(Tensor *x, FftKind kind, int64_t n, int64_t divisor) {
    FftAttrs attrs = {kind, n, divisor};
    return TS_APPLY(&fft_op, &attrs, x);
}

static bool fft_infer(const Call *call, TensorType *out) {
    const FftAttrs *attrs = call->attrs;
    if (attrs->kind == FFT_TO_REAL)
        out->type.dtype = ts_real_dtype(out->type.dtype);
    else
        out->type.dtype = ts_complex_dtype(out->type.dtype);
    int64_t length = attrs->n;
    if (attrs->kind == FFT_FROM_REAL)
        length = attrs->n / 2 + 1;
    out->shape.dim[out->shape.rank - 1] = length;
    return true;
}

// How many frequencies of the whole spectrum each of the first half stands for.
static Tensor *tmp_multiplicities(int64_t n) {
    Tensor *doubled = tmp_range(0, n + 1, 2);
    Tensor *remainder = ts_tmp(ts_mod(doubled, tmp_int(n)));
    Tensor *is_own_mirror = tmp_equal(remainder, tmp_int(0));
    return tmp_where(is_own_mirror, tmp_float(1), tmp_float(2));
}

// The adjoint of a transform is the one in the other direction.
static Tensor *fft_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    const FftAttrs *attrs = ts_attrs(y);
    int64_t n = attrs->n;
    int64_t divisor = attrs->divisor;
    switch (attrs->kind) {
    case FFT_FORWARD: return apply_fft(dy, FFT_BACKWARD, n, divisor);
    case FFT_BACKWARD: return apply_fft(dy, FFT_FORWARD, n, divisor);
    case FFT_FROM_REAL: return apply_fft(tmp_div(dy, tmp_multiplicities(n)), FFT_TO_REAL, n, divisor);
    default: return ts_mul(ts_tmp(apply_fft(dy, FFT_FROM_REAL, n, divisor)), tmp_multiplicities(n));
    }
}

TS_OP(fft_op) = {
    .name = "fft",
    .attrs_size = sizeof(FftAttrs),
    .infer = fft_infer,
    .primitive = PRIM_FFT,
    .reverse = fft_reverse,
    .linear = true,
    .batch = ts_batch_unchanged,
};

static Tensor *as_operand(Tensor *x, FftKind kind) {
    if (!ts_is_number(x->dtype)) {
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

static Tensor *transform_along_axis(Tensor *x, int64_t axis, FftKind kind) {
    int at;
    if (!x || !ts_axis(axis, ts_rank(x), &at))
        return NULL;
    int64_t n = ts_dim(x, at);
    int min_length = 1;
    if (kind == FFT_TO_REAL) {
        n = 2 * (n - 1);
        min_length = 2;
    }
    if (n < 1)
        return ts_fail_null("axis %d of the shape %s must have a length of at least %d", at, TS_SHOW(&x->shape),
                            min_length);
    TmpMark mark = ts_tmp_mark();
    Tensor *rows = tmp_move_axis(ts_tmp(as_operand(x, kind)), at, -1);
    bool is_inverse = kind == FFT_BACKWARD || kind == FFT_TO_REAL;
    Tensor *y = ts_tmp(apply_fft(rows, kind, n, is_inverse ? n : 1));
    return ts_tmp_end(mark, ts_move_axis(y, -1, at));
}

Tensor *ts_fft(Tensor *x, int64_t axis) {
    return transform_along_axis(x, axis, FFT_FORWARD);
}

Tensor *ts_ifft(Tensor *x, int64_t axis) {
    return transform_along_axis(x, axis, FFT_BACKWARD);
}

Tensor *ts_rfft(Tensor *x, int64_t axis) {
    return transform_along_axis(x, axis, FFT_FROM_REAL);
}

Tensor *ts_irfft(Tensor *x, int64_t axis) {
    return transform_along_axis(x, axis, FFT_TO_REAL);
}
