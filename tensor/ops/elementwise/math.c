// Element-wise roots, exponentials, logarithms, and trigonometric and special functions.
#include <math.h>

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/view.h"

static Tensor *sqrt_chain(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_unscale(d, tmp_add(y, y));
}

TS_OP(sqrt_op) = {
    .name = "sqrt", .promotion = PROMOTE_INEXACT, .opcode = IR_SQRT, .keeps = KEEP_OUTPUT, .chain = sqrt_chain};

Tensor *ts_sqrt(Tensor *x) {
    return TS_APPLY(&sqrt_op, NULL, x);
}

// The derivative is -y³ / 2, which may be out of range where its product with d is not.
static Tensor *rsqrt_chain(Tensor *y, Tensor *d, int i) {
    (void)i;
    Tensor *root = tmp_half_to_f32(y);
    Tensor *first = tmp_scale(d, tmp_times(-0.5, root));
    return ts_scale(tmp_scale(first, root), root);
}

TS_OP(rsqrt_op) = {
    .name = "rsqrt", .promotion = PROMOTE_INEXACT, .opcode = IR_RSQRT, .keeps = KEEP_OUTPUT, .chain = rsqrt_chain};

Tensor *ts_rsqrt(Tensor *x) {
    return TS_APPLY(&rsqrt_op, NULL, x);
}

static Tensor *exp_chain(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_scale(d, y);
}

TS_OP(exp_op) = {
    .name = "exp", .promotion = PROMOTE_INEXACT, .opcode = IR_EXP, .keeps = KEEP_OUTPUT, .chain = exp_chain};

Tensor *ts_exp(Tensor *x) {
    return TS_APPLY(&exp_op, NULL, x);
}

static Tensor *expm1_chain(Tensor *y, Tensor *d, int i) {
    return ts_scale(d, tmp_exp(ts_input(y, i)));
}

TS_OP(expm1_op) = {
    .name = "expm1", .promotion = PROMOTE_INEXACT, .opcode = IR_EXPM1, .keeps = KEEP_INPUTS, .chain = expm1_chain};

Tensor *ts_expm1(Tensor *x) {
    return TS_APPLY(&expm1_op, NULL, x);
}

static Tensor *log_chain(Tensor *y, Tensor *d, int i) {
    return ts_unscale(d, ts_input(y, i));
}

TS_OP(log_op) = {
    .name = "log", .promotion = PROMOTE_INEXACT, .opcode = IR_LOG, .keeps = KEEP_INPUTS, .chain = log_chain};

Tensor *ts_log(Tensor *x) {
    return TS_APPLY(&log_op, NULL, x);
}

static Tensor *log1p_chain(Tensor *y, Tensor *d, int i) {
    return ts_unscale(d, tmp_plus(1, ts_input(y, i)));
}

TS_OP(log1p_op) = {
    .name = "log1p", .promotion = PROMOTE_INEXACT, .opcode = IR_LOG1P, .keeps = KEEP_INPUTS, .chain = log1p_chain};

Tensor *ts_log1p(Tensor *x) {
    return TS_APPLY(&log1p_op, NULL, x);
}

static Tensor *log2_chain(Tensor *y, Tensor *d, int i) {
    return ts_unscale(tmp_times(M_LOG2E, d), ts_input(y, i));
}

TS_OP(log2_op) = {
    .name = "log2", .promotion = PROMOTE_INEXACT, .opcode = IR_LOG2, .keeps = KEEP_INPUTS, .chain = log2_chain};

Tensor *ts_log2(Tensor *x) {
    return TS_APPLY(&log2_op, NULL, x);
}

static Tensor *log10_chain(Tensor *y, Tensor *d, int i) {
    return ts_unscale(tmp_times(M_LOG10E, d), ts_input(y, i));
}

TS_OP(log10_op) = {
    .name = "log10", .promotion = PROMOTE_INEXACT, .opcode = IR_LOG10, .keeps = KEEP_INPUTS, .chain = log10_chain};

Tensor *ts_log10(Tensor *x) {
    return TS_APPLY(&log10_op, NULL, x);
}

static Tensor *sin_chain(Tensor *y, Tensor *d, int i) {
    return ts_scale(d, ts_tmp(ts_cos(ts_input(y, i))));
}

TS_OP(sin_op) = {
    .name = "sin", .promotion = PROMOTE_INEXACT, .opcode = IR_SIN, .keeps = KEEP_INPUTS, .chain = sin_chain};

Tensor *ts_sin(Tensor *x) {
    return TS_APPLY(&sin_op, NULL, x);
}

static Tensor *cos_chain(Tensor *y, Tensor *d, int i) {
    Tensor *sine = ts_tmp(ts_sin(ts_input(y, i)));
    return ts_scale(d, tmp_neg(sine));
}

TS_OP(cos_op) = {
    .name = "cos", .promotion = PROMOTE_INEXACT, .opcode = IR_COS, .keeps = KEEP_INPUTS, .chain = cos_chain};

Tensor *ts_cos(Tensor *x) {
    return TS_APPLY(&cos_op, NULL, x);
}

static Tensor *tan_chain(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_scale(d, tmp_plus(1, tmp_square(y)));
}

TS_OP(tan_op) = {
    .name = "tan", .promotion = PROMOTE_INEXACT, .opcode = IR_TAN, .keeps = KEEP_OUTPUT, .chain = tan_chain};

Tensor *ts_tan(Tensor *x) {
    return TS_APPLY(&tan_op, NULL, x);
}

// sqrt(1 - x²), by its factors, which do not cancel near 1 and -1. Only a complex x can make their product overflow.
static Tensor *tmp_other_side(Tensor *x) {
    bool is_complex = ts_is_complex(x->dtype);
    x = tmp_half_to_f32(x);
    Tensor *below = tmp_minus(1, x);
    Tensor *above = tmp_plus(1, x);
    if (is_complex)
        return tmp_mul(tmp_sqrt(below), tmp_sqrt(above));
    return tmp_sqrt(tmp_mul(below, above));
}

static Tensor *asin_chain(Tensor *y, Tensor *d, int i) {
    return ts_unscale(d, tmp_other_side(ts_input(y, i)));
}

TS_OP(asin_op) = {
    .name = "asin", .promotion = PROMOTE_INEXACT, .opcode = IR_ASIN, .keeps = KEEP_INPUTS, .chain = asin_chain};

Tensor *ts_asin(Tensor *x) {
    return TS_APPLY(&asin_op, NULL, x);
}

static Tensor *acos_chain(Tensor *y, Tensor *d, int i) {
    return ts_unscale(d, tmp_neg(tmp_other_side(ts_input(y, i))));
}

TS_OP(acos_op) = {
    .name = "acos", .promotion = PROMOTE_INEXACT, .opcode = IR_ACOS, .keeps = KEEP_INPUTS, .chain = acos_chain};

Tensor *ts_acos(Tensor *x) {
    return TS_APPLY(&acos_op, NULL, x);
}

// The derivative is 1 / (1 + x²), where x² may overflow. A complex 1 + x² is (1 + ix)(1 - ix), and a real one is
// (s + x s x) / s for any s, such as the reciprocal of a large x.
static Tensor *atan_chain(Tensor *y, Tensor *d, int i) {
    Tensor *x = tmp_half_to_f32(ts_input(y, i));
    if (ts_is_complex(y->dtype)) {
        Tensor *turned = tmp_complex(tmp_neg(tmp_imag(x)), tmp_real(x));
        return ts_unscale(tmp_unscale(d, tmp_plus(1, turned)), tmp_minus(1, turned));
    }
    Tensor *size = ts_tmp(ts_maximum(tmp_abs(x), tmp_number(x, 1)));
    Tensor *s = tmp_over(1, ts_tmp(ts_stop_gradient(size)));
    return ts_unscale(tmp_scale(d, s), tmp_add(s, tmp_mul(tmp_mul(x, s), x)));
}

TS_OP(atan_op) = {
    .name = "atan", .promotion = PROMOTE_INEXACT, .opcode = IR_ATAN, .keeps = KEEP_INPUTS, .chain = atan_chain};

Tensor *ts_atan(Tensor *x) {
    return TS_APPLY(&atan_op, NULL, x);
}

// The derivatives are run / r² and -rise / r². The sides are measured in units of the longer, so that their squares
// stay in range. At the origin and at infinity both derivatives are taken to be 0.
static Tensor *atan2_chain(Tensor *y, Tensor *d, int i) {
    Tensor *rise = tmp_half_to_f32(ts_input(y, 0));
    Tensor *run = tmp_half_to_f32(ts_input(y, 1));
    Tensor *longer = ts_tmp(ts_maximum(tmp_abs(rise), tmp_abs(run)));
    Tensor *unit = ts_tmp(ts_stop_gradient(longer));
    rise = tmp_div(rise, unit);
    run = tmp_div(run, unit);
    Tensor *r_squared = tmp_add(tmp_square(rise), tmp_square(run));
    Tensor *slope = tmp_div(i == 0 ? run : tmp_neg(rise), r_squared);
    Tensor *flat = ts_tmp(ts_or(tmp_equal(unit, tmp_number(unit, 0)), ts_tmp(ts_is_inf(unit))));
    return ts_unscale(tmp_scale(d, tmp_where(flat, tmp_number(slope, 0), slope)), unit);
}

TS_OP(atan2_op) = {
    .name = "atan2", .promotion = PROMOTE_INEXACT, .opcode = IR_ATAN2, .keeps = KEEP_INPUTS, .chain = atan2_chain};

Tensor *ts_atan2(Tensor *y, Tensor *x) {
    return TS_APPLY(&atan2_op, NULL, y, x);
}

static Tensor *sinh_chain(Tensor *y, Tensor *d, int i) {
    return ts_scale(d, ts_tmp(ts_cosh(ts_input(y, i))));
}

TS_OP(sinh_op) = {
    .name = "sinh", .promotion = PROMOTE_INEXACT, .opcode = IR_SINH, .keeps = KEEP_INPUTS, .chain = sinh_chain};

Tensor *ts_sinh(Tensor *x) {
    return TS_APPLY(&sinh_op, NULL, x);
}

static Tensor *cosh_chain(Tensor *y, Tensor *d, int i) {
    return ts_scale(d, ts_tmp(ts_sinh(ts_input(y, i))));
}

TS_OP(cosh_op) = {
    .name = "cosh", .promotion = PROMOTE_INEXACT, .opcode = IR_COSH, .keeps = KEEP_INPUTS, .chain = cosh_chain};

Tensor *ts_cosh(Tensor *x) {
    return TS_APPLY(&cosh_op, NULL, x);
}

static Tensor *tanh_chain(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_scale(d, tmp_minus(1, tmp_square(y)));
}

TS_OP(tanh_op) = {
    .name = "tanh", .promotion = PROMOTE_INEXACT, .opcode = IR_TANH, .keeps = KEEP_OUTPUT, .chain = tanh_chain};

Tensor *ts_tanh(Tensor *x) {
    return TS_APPLY(&tanh_op, NULL, x);
}

static Tensor *erf_chain(Tensor *y, Tensor *d, int i) {
    Tensor *x = tmp_half_to_f32(ts_input(y, i));
    Tensor *bell = tmp_exp(tmp_neg(tmp_square(x)));
    return ts_scale(d, tmp_times(M_2_SQRTPI, bell));
}

TS_OP(erf_op) = {
    .name = "erf", .promotion = PROMOTE_INEXACT, .opcode = IR_ERF, .keeps = KEEP_INPUTS, .chain = erf_chain};

Tensor *ts_erf(Tensor *x) {
    return TS_APPLY(&erf_op, NULL, x);
}

static Tensor *erfinv_chain(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_scale(d, tmp_times(1 / M_2_SQRTPI, tmp_exp(tmp_square(y))));
}

TS_OP(erfinv_op) = {
    .name = "erfinv", .promotion = PROMOTE_INEXACT, .opcode = IR_ERFINV, .keeps = KEEP_OUTPUT, .chain = erfinv_chain};

Tensor *ts_erfinv(Tensor *x) {
    return TS_APPLY(&erfinv_op, NULL, x);
}

static Tensor *lgamma_chain(Tensor *y, Tensor *d, int i) {
    return ts_scale(d, ts_tmp(ts_digamma(ts_input(y, i))));
}

TS_OP(lgamma_op) = {
    .name = "lgamma", .promotion = PROMOTE_INEXACT, .opcode = IR_LGAMMA, .keeps = KEEP_INPUTS, .chain = lgamma_chain};

Tensor *ts_lgamma(Tensor *x) {
    return TS_APPLY(&lgamma_op, NULL, x);
}

// The second input is the order, a constant.
static Tensor *polygamma_chain(Tensor *y, Tensor *d, int i) {
    Tensor *next_order = tmp_plus(1, ts_input(y, 1));
    Tensor *slope = ts_tmp(TS_APPLY(ts_call(y)->op, NULL, ts_input(y, i), next_order));
    return ts_scale(d, slope);
}

TS_OP(polygamma_op) = {.name = "polygamma",
                       .promotion = PROMOTE_INEXACT,
                       .opcode = IR_POLYGAMMA,
                       .keeps = KEEP_INPUTS,
                       .chain = polygamma_chain};

static Tensor *digamma_chain(Tensor *y, Tensor *d, int i) {
    Tensor *trigamma = ts_tmp(TS_APPLY(&polygamma_op, NULL, ts_input(y, i), tmp_number(y, 1)));
    return ts_scale(d, trigamma);
}

TS_OP(digamma_op) = {.name = "digamma",
                     .promotion = PROMOTE_INEXACT,
                     .opcode = IR_DIGAMMA,
                     .keeps = KEEP_INPUTS,
                     .chain = digamma_chain};

Tensor *ts_digamma(Tensor *x) {
    return TS_APPLY(&digamma_op, NULL, x);
}
