// Element-wise activations of networks.
#include <math.h>

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/view.h"

// The features decide only where the gradients pass, so the result is constant in them.
static Tensor *relu_grad_chain(Tensor *y, Tensor *d, int i) {
    if (i == 1)
        return ts_zeros_like(y);
    return ts_relu_grad(d, ts_input(y, 1));
}

TS_OP(relu_grad_op) = {.name = "relu_grad",
                       .promotion = PROMOTE_COMMON,
                       .opcode = IR_RELU_GRAD,
                       .keeps = KEEP_INPUT(1),
                       .chain = relu_grad_chain};

Tensor *ts_relu_grad(Tensor *gradients, Tensor *features) {
    return TS_APPLY(&relu_grad_op, NULL, gradients, features);
}

static Tensor *relu_chain(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_relu_grad(d, y);
}

TS_OP(relu_op) = {.name = "relu", .opcode = IR_RELU, .keeps = KEEP_OUTPUT, .chain = relu_chain};

Tensor *ts_relu(Tensor *x) {
    if (x && x->dtype == TS_BOOL)
        return ts_retain(x);
    return TS_APPLY(&relu_op, NULL, x);
}

Tensor *ts_leaky_relu(Tensor *x, Tensor *slope) {
    TmpMark mark = ts_tmp_mark();
    Tensor *leak = tmp_mul(x, slope);
    Tensor *positive = ts_tmp(ts_greater(x, tmp_number(x, 0)));
    return ts_tmp_end(mark, ts_where(positive, x, leak));
}

static Tensor *sigmoid_chain(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_scale(d, tmp_mul(y, tmp_minus(1, y)));
}

TS_OP(sigmoid_op) = {.name = "sigmoid",
                     .promotion = PROMOTE_INEXACT,
                     .opcode = IR_SIGMOID,
                     .keeps = KEEP_OUTPUT,
                     .chain = sigmoid_chain};

Tensor *ts_sigmoid(Tensor *x) {
    return TS_APPLY(&sigmoid_op, NULL, x);
}

static Tensor *softplus_chain(Tensor *y, Tensor *d, int i) {
    return ts_scale(d, ts_tmp(ts_sigmoid(ts_input(y, i))));
}

TS_OP(softplus_op) = {.name = "softplus",
                      .promotion = PROMOTE_INEXACT,
                      .opcode = IR_SOFTPLUS,
                      .keeps = KEEP_INPUTS,
                      .chain = softplus_chain};

Tensor *ts_softplus(Tensor *x) {
    return TS_APPLY(&softplus_op, NULL, x);
}

// With s = sigmoid(x), the derivative of x s is s (1 + x (1 - s)). A factor of 0 outweighs an infinite x.
static Tensor *silu_chain(Tensor *y, Tensor *d, int i) {
    Tensor *x = tmp_half_to_f32(ts_input(y, i));
    Tensor *s = ts_tmp(ts_sigmoid(x));
    Tensor *factor = tmp_plus(1, tmp_scale(tmp_minus(1, s), x));
    return ts_scale(d, tmp_scale(s, factor));
}

TS_OP(silu_op) = {
    .name = "silu", .promotion = PROMOTE_INEXACT, .opcode = IR_SILU, .keeps = KEEP_INPUTS, .chain = silu_chain};

Tensor *ts_silu(Tensor *x) {
    return TS_APPLY(&silu_op, NULL, x);
}

static Tensor *tmp_normal_density(Tensor *x) {
    const double peak = M_2_SQRTPI * M_SQRT1_2 / 2; // 1 / sqrt(2 pi)
    return tmp_times(peak, tmp_exp(tmp_times(-0.5, tmp_square(x))));
}

static Tensor *normal_cdf_chain(Tensor *y, Tensor *d, int i) {
    return ts_scale(d, tmp_normal_density(ts_input(y, i)));
}

// It keeps the negative tail, which (1 + erf) / 2 would lose.
TS_OP(normal_cdf_op) = {.name = "normal_cdf", .opcode = IR_NORMAL_CDF, .keeps = KEEP_INPUTS, .chain = normal_cdf_chain};

// The normal distribution function plus x times its density.
static Tensor *gelu_chain(Tensor *y, Tensor *d, int i) {
    Tensor *x = tmp_half_to_f32(ts_input(y, i));
    Tensor *cdf = ts_tmp(TS_APPLY(&normal_cdf_op, NULL, x));
    return ts_scale(d, tmp_add(cdf, tmp_scale(tmp_normal_density(x), x)));
}

TS_OP(gelu_op) = {
    .name = "gelu", .promotion = PROMOTE_INEXACT, .opcode = IR_GELU, .keeps = KEEP_INPUTS, .chain = gelu_chain};

// The approximation is x s, where s = sigmoid(u) and u = 2 sqrt(2 / pi) (x + 0.044715 x^3). Its derivative is
// s + s (1 - s) x u'.
static Tensor *gelu_tanh_chain(Tensor *y, Tensor *d, int i) {
    const double linear = 2 * M_2_SQRTPI * M_SQRT1_2;
    const double cubic = linear * 0.044715;
    Tensor *x = tmp_half_to_f32(ts_input(y, i));
    Tensor *square = tmp_square(x);
    Tensor *u = tmp_mul(x, tmp_plus(linear, tmp_times(cubic, square)));
    Tensor *s = ts_tmp(ts_sigmoid(u));
    Tensor *x_du = tmp_mul(x, tmp_plus(linear, tmp_times(3 * cubic, square)));
    Tensor *ds = tmp_mul(s, tmp_minus(1, s));
    return ts_scale(d, tmp_add(s, tmp_scale(ds, x_du)));
}

TS_OP(gelu_tanh_op) = {.name = "gelu_tanh",
                       .label = "gelu",
                       .promotion = PROMOTE_INEXACT,
                       .opcode = IR_GELU_TANH,
                       .keeps = KEEP_INPUTS,
                       .chain = gelu_tanh_chain};

Tensor *ts_gelu(Tensor *x, bool approximate) {
    if (approximate)
        return TS_APPLY(&gelu_tanh_op, NULL, x);
    return TS_APPLY(&gelu_op, NULL, x);
}
