// Ticks are strong integers, so their arithmetic wraps and is never checked.
#include "tensor/ops/elementwise/times.h"

#include <math.h>

#include "tensor/core/time/datetime.h"
#include "tensor/ops/elementwise/formula.h"

// Fewer microseconds than this surely fit an int64_t, also if they were estimated in floats.
static const double max_ticks = 9.2e18;

static Tensor *tmp_ticks(Tensor *times) {
    return ts_tmp(ts_ticks(times));
}

static Tensor *tmp_either_is_gap(Tensor *a, Tensor *b) {
    return ts_tmp(ts_or(ts_tmp(ts_is_nan(a)), ts_tmp(ts_is_nan(b))));
}

static Tensor *tmp_weak_f64(Tensor *x) {
    return tmp_convert(x, ts_weak(TS_F64));
}

// The whole seconds are scaled as integers, since their microseconds may be more than a double holds.
static Tensor *tmp_ticks_of_seconds(Tensor *seconds) {
    Tensor *whole = ts_tmp(ts_floor(seconds));
    Tensor *microseconds = ts_tmp(ts_round(tmp_times(TS_SECOND, tmp_sub(seconds, whole))));
    return tmp_add(tmp_mul(tmp_cast(whole, TS_I64), tmp_int(TS_SECOND)), tmp_cast(microseconds, TS_I64));
}

// `sign` is 1 or -1.
static Tensor *shift(Tensor *times, Tensor *seconds, double sign) {
    if (!times || !seconds)
        return NULL;
    if (seconds->dtype == TS_STR)
        return ts_fail_null("a datetime and a string cannot be added\nhint: `cast(t, str)` makes strings of datetimes");
    if (!ts_is_real(seconds->dtype))
        return ts_fail_null("only seconds can be added to a datetime or taken from it, not %s",
                            ts_dtype_name(seconds->dtype));
    TmpMark mark = ts_tmp_mark();
    seconds = tmp_times(sign, tmp_cast(seconds, TS_F64));
    Tensor *ticks = tmp_ticks(times);
    Tensor *is_gap = tmp_either_is_gap(times, seconds);
    Tensor *sum = tmp_where(is_gap, tmp_int(TS_MISSING_TIME), tmp_add(ticks, tmp_ticks_of_seconds(seconds)));
    Tensor *estimate = tmp_add(tmp_cast(ticks, TS_F64), tmp_times(TS_SECOND, seconds));
    Tensor *is_far = tmp_less(tmp_float(max_ticks), tmp_abs(estimate));
    Tensor *overflows = ts_tmp(ts_and(is_far, ts_tmp(ts_not(is_gap))));
    Tensor *shifted = ts_tmp(ts_from_ticks(sum));
    return ts_tmp_end(mark, ts_unless(shifted, overflows, "the datetime would be more than 290,000 years from 1970"));
}

// Either may be text.
static Tensor *difference(Tensor *a, Tensor *b) {
    TmpMark mark = ts_tmp_mark();
    a = tmp_cast(a, TS_DATETIME);
    b = tmp_cast(b, TS_DATETIME);
    Tensor *later = tmp_ticks(a);
    Tensor *earlier = tmp_ticks(b);
    Tensor *exact = tmp_weak_f64(tmp_sub(later, earlier));
    Tensor *estimate = tmp_sub(tmp_weak_f64(later), tmp_weak_f64(earlier));
    Tensor *ticks = tmp_where(tmp_less(tmp_abs(estimate), tmp_float(max_ticks)), exact, estimate);
    Tensor *seconds = tmp_div(ticks, tmp_float(TS_SECOND));
    return ts_tmp_end(mark, ts_where(tmp_either_is_gap(a, b), tmp_float(NAN), seconds));
}

Tensor *ts_time_add(Tensor *a, Tensor *b) {
    if (ts_is_time(a))
        return shift(a, b, 1);
    return shift(b, a, 1);
}

Tensor *ts_time_sub(Tensor *a, Tensor *b) {
    if (!a || !b)
        return NULL;
    if (ts_is_number(a->dtype))
        return ts_fail_null("a datetime cannot be taken from a number");
    if (ts_is_number(b->dtype))
        return shift(a, b, -1);
    return difference(a, b);
}

Tensor *ts_time_seconds(Tensor *times) {
    TmpMark mark = ts_tmp_mark();
    Tensor *seconds = tmp_div(tmp_weak_f64(tmp_ticks(times)), tmp_float(TS_SECOND));
    return ts_tmp_end(mark, ts_where(ts_tmp(ts_is_nan(times)), tmp_float(NAN), seconds));
}

Tensor *ts_time_from_seconds(Tensor *seconds) {
    TmpMark mark = ts_tmp_mark();
    Tensor *epoch = ts_tmp(ts_new_zeroed(ts_strong(TS_DATETIME), &ts_scalar_shape));
    return ts_tmp_end(mark, shift(epoch, seconds, 1));
}

// One less than the least integer is the greatest.
Tensor *ts_tmp_time_keys(Tensor *x) {
    if (!ts_is_time(x))
        return x;
    return tmp_sub(tmp_ticks(x), tmp_int(1));
}

Tensor *ts_tmp_times_of_keys(Tensor *keys) {
    return ts_tmp(ts_from_ticks(tmp_add(keys, tmp_int(1))));
}
