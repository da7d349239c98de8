#include "tensor/ops/reduce/scaling.h"

#include <float.h>

#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/formula.h"

Tensor *ts_unit_scale(Tensor *magnitudes, int limit) {
    if (!magnitudes)
        return NULL;
    assert(magnitudes->dtype == TS_F32 || magnitudes->dtype == TS_F64);
    if (magnitudes->dtype == TS_F32)
        limit = (int)ts_min(limit, 1 - FLT_MIN_EXP);
    TmpMark mark = ts_tmp_mark();
    Tensor *logarithm = ts_tmp(ts_log2(tmp_if_zero(magnitudes, 1, magnitudes)));
    Tensor *exponent = ts_tmp(ts_floor(logarithm));
    exponent = ts_tmp(ts_clip(exponent, tmp_number(exponent, -limit), tmp_number(exponent, limit)));
    return ts_tmp_end(mark, ts_pow(tmp_number(exponent, 0.5), exponent));
}

Tensor *ts_centred(Tensor *x, Axes axes) {
    TmpMark mark = ts_tmp_mark();
    Tensor *roughly = tmp_sub(x, ts_tmp(ts_mean(x, axes, true)));
    // What rounding left out of the first mean is the mean of these.
    return ts_tmp_end(mark, ts_sub(roughly, ts_tmp(ts_mean(roughly, axes, true))));
}

Tensor *ts_without_offset(Tensor *x, Axes axes) {
    if (!x || !ts_is_wide_integer(x->dtype) || x->size == 0)
        return ts_retain(x);
    TmpMark mark = ts_tmp_mark();
    Tensor *least = ts_tmp(ts_amin(x, axes, true));
    // Every distance fits u64, where the subtraction wraps to it.
    Tensor *distances = tmp_sub(tmp_cast(x, TS_U64), tmp_cast(least, TS_U64));
    return ts_tmp_end(mark, ts_convert(distances, ts_inexact_type(ts_type(x))));
}
