// Element-wise powers.
#include <float.h>
#include <math.h>

#include "tensor/ops/elementwise/formula.h"

// Up to this size a float of the dtype holds every whole number. Beyond it, it holds only even ones.
static double whole_limit(DType dtype) {
    return ldexp(1, ts_real_dtype(dtype) == TS_F64 ? DBL_MANT_DIG : FLT_MANT_DIG);
}

static bool may_exceed(const Tensor *exponent, double limit) {
    double value;
    return !ts_is_constant(exponent, &value) || fabs(value) >= limit;
}

// base ** (exponent - 1). A huge exponent is even, and stays so when 1 is taken from it, so the sign is put in apart.
static Tensor *tmp_lower_power(Tensor *base, Tensor *exponent) {
    Tensor *lower = tmp_plus(-1, exponent);
    Tensor *power = tmp_pow(base, lower);
    if (!power || ts_is_complex(power->dtype) || !may_exceed(exponent, whole_limit(power->dtype)))
        return power;
    Tensor *size = tmp_abs(lower);
    Tensor *huge = ts_tmp(ts_greater_equal(size, tmp_number(size, whole_limit(power->dtype))));
    Tensor *negative = tmp_less(base, tmp_number(base, 0));
    return tmp_where(ts_tmp(ts_and(huge, negative)), tmp_neg(power), power);
}

// x ** 0 is constant in x, and 0 ** b in b, although the formulas have a pole there.
static Tensor *pow_chain(Tensor *y, Tensor *d, int i) {
    Tensor *base = ts_input(y, 0);
    Tensor *exponent = ts_input(y, 1);
    if (i == 0)
        return ts_scale(d, tmp_scale(exponent, tmp_lower_power(base, exponent)));
    Tensor *log_base = tmp_log(tmp_if_zero(base, 1, base));
    return ts_scale(d, tmp_mul(y, log_base));
}

TS_OP(pow_op) = {.name = "pow",
                 .promotion = PROMOTE_COMMON,
                 .opcode = IR_POW,
                 .keeps = KEEP_INPUTS | KEEP_OUTPUT,
                 .chain = pow_chain};

static Tensor *half_power_chain(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_unscale(d, tmp_add(y, y));
}

TS_OP(half_power_op) = {
    .name = "half_power", .label = "pow", .opcode = IR_HALF_POWER, .keeps = KEEP_OUTPUT, .chain = half_power_chain};

// ---- Floats and complex numbers

static bool is_usual(double exponent) {
    return fabs(exponent) == 0.5 || fabs(exponent) == 1 || fabs(exponent) == 2 || exponent == 3 || exponent == 4;
}

// The usual exponents need no logarithm. Under `jit` an exponent may not be known, so these agree with pow_op on zeros
// and infinities, and no step overflows before the last.
static Tensor *tmp_usual_power(Tensor *x, double exponent) {
    assert(is_usual(exponent));
    if (!x || exponent == 1)
        return x;
    if (exponent == 2 || exponent == 4)
        return tmp_square(tmp_usual_power(x, exponent / 2));
    if (exponent == 3)
        return tmp_mul(tmp_square(x), x);
    if (exponent == -2)
        return tmp_div(tmp_over(1, x), x);
    if (exponent < 0)
        return tmp_over(1, tmp_usual_power(x, -exponent));
    if (ts_is_complex(x->dtype))
        return tmp_sqrt(x);
    return ts_tmp(TS_APPLY(&half_power_op, NULL, x));
}

// Whether converting an exponent to the dtype may turn an odd number into an even one.
static bool may_lose_parity(const Tensor *exponent, DType dtype) {
    int digits = 8 * ts_dtype_size(exponent->dtype);
    if (ts_is_inexact(exponent->dtype))
        digits = exponent->dtype == TS_F64 ? DBL_MANT_DIG : 0;
    double limit = whole_limit(dtype);
    return ldexp(1, digits) > limit && may_exceed(exponent, limit);
}

// Gives a power the sign that its exponent had lost in the conversion.
static Tensor *tmp_with_parity(Tensor *power, Tensor *base, Tensor *exponent, Tensor *converted) {
    Tensor *two = tmp_int(2);
    Tensor *was_odd = tmp_equal(ts_tmp(ts_mod(exponent, two)), tmp_int(1));
    Tensor *is_even = tmp_equal(ts_tmp(ts_mod(converted, two)), tmp_int(0));
    Tensor *lost = ts_tmp(ts_and(was_odd, is_even));
    // The reciprocal tells -0 from 0.
    Tensor *negative = tmp_less(tmp_add(base, tmp_over(1, base)), tmp_number(base, 0));
    return tmp_where(ts_tmp(ts_and(lost, negative)), tmp_neg(power), power);
}

static Tensor *tmp_general_power(Tensor *base, Tensor *exponent) {
    if (!base)
        return NULL;
    if (base->dtype == TS_C64 && may_lose_parity(exponent, TS_C64))
        base = tmp_cast(base, TS_C128);
    if (!base)
        return NULL;
    Tensor *converted = tmp_convert(exponent, ts_type(base));
    Tensor *power = ts_tmp(TS_APPLY(&pow_op, NULL, base, converted));
    if (!power || ts_is_complex(base->dtype) || !may_lose_parity(exponent, base->dtype))
        return power;
    return tmp_with_parity(power, base, exponent, converted);
}

// 16-bit powers are computed in f32, so that neither the exponent nor a step on the way is rounded.
static Tensor *inexact_power(Tensor *a, Tensor *b, ElementType type) {
    double exponent;
    bool usual = ts_is_constant(b, &exponent) && is_usual(exponent);
    bool one_step = usual && (exponent == 1 || exponent == 2);
    Tensor *base = tmp_convert(a, ts_is_half(type.dtype) && !one_step ? ts_strong(TS_F32) : type);
    if (usual)
        return ts_convert(tmp_usual_power(base, exponent), type);
    return ts_convert(tmp_general_power(base, b), type);
}

// ---- Integers

TS_OP(pow_overflows) = {.name = "pow_overflows",
                        .label = "overflows",
                        .promotion = PROMOTE_COMMON,
                        .infer = ts_infer_bool,
                        .opcode = IR_POW_OVERFLOWS};

// A weak integer to a negative power is a float, so the type of the result depends on the exponent's value.
static Tensor *integer_power(Tensor *a, Tensor *b) {
    Tensor *negative = tmp_less(b, tmp_int(0));
    if (!a->weak)
        return ts_unless(ts_tmp(TS_APPLY(&pow_op, NULL, a, b)), negative,
                         "a strong integer cannot be raised to a negative power; make it a float first");
    bool any_negative;
    if (!ts_holds_anywhere(negative, &any_negative))
        return NULL;
    if (any_negative)
        return ts_pow(tmp_convert(a, ts_inexact_type(ts_type(a))), b);
    Tensor *power = ts_tmp(TS_APPLY(&pow_op, NULL, a, b));
    if (!ts_is_weak_integer(power))
        return ts_retain(power);
    return ts_unless(power, ts_tmp(TS_APPLY(&pow_overflows, NULL, a, b)), TS_OVERFLOW_MESSAGE);
}

Tensor *ts_pow(Tensor *a, Tensor *b) {
    ElementType type;
    if (!ts_common_type((Tensor *[]){a, b}, 2, &type))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (ts_is_integer(type.dtype))
        return ts_tmp_end(mark, integer_power(a, b));
    if (ts_is_inexact(type.dtype))
        return ts_tmp_end(mark, inexact_power(a, b, type));
    return ts_tmp_end(mark, TS_APPLY(&pow_op, NULL, a, b));
}
