// Element-wise activations of networks.
#include <math.h>

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/view.h"

// The features decide only where the gradients pass, so the result is constant in them.
static Tensor *relu_grad_chain(Tensor *y, Tensor *d, int i) {
    return i == 0 ? ts_relu_grad(d, ts_input(y, 1)) : ts_zeros_like(y);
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
    return x && x->dtype == TS_BOOL ? ts_retain(x) : TS_APPLY(&relu_op, NULL, x);
}

Tensor *ts_leaky_relu(Tensor *x, Tensor *slope) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_where(ts_tmp(ts_greater(x, tmp_number(x, 0))), x, tmp_mul(x, slope)));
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

static Tensor *silu_chain(Tensor *y, Tensor *d, int i) {
    Tensor *x = ts_input(y, i), *gate = ts_tmp(ts_sigmoid(x));
    return ts_scale(d, tmp_mul(gate, tmp_plus(1, tmp_mul(x, tmp_minus(1, gate)))));
}

TS_OP(silu_op) = {
    .name = "silu", .promotion = PROMOTE_INEXACT, .opcode = IR_SILU, .keeps = KEEP_INPUTS, .chain = silu_chain};

Tensor *ts_silu(Tensor *x) {
    return TS_APPLY(&silu_op, NULL, x);
}

// The normal distribution function plus x times its density.
static Tensor *gelu_chain(Tensor *y, Tensor *d, int i) {
    Tensor *x = ts_input(y, i);
    Tensor *below = tmp_plus(0.5, tmp_times(0.5, ts_tmp(ts_erf(tmp_times(M_SQRT1_2, x)))));
    Tensor *density = tmp_times(M_2_SQRTPI * M_SQRT1_2 / 2, ts_tmp(ts_exp(tmp_times(-0.5, tmp_square(x)))));
    return ts_scale(d, tmp_add(below, tmp_mul(x, density)));
}

TS_OP(gelu_op) = {
    .name = "gelu", .promotion = PROMOTE_INEXACT, .opcode = IR_GELU, .keeps = KEEP_INPUTS, .chain = gelu_chain};

// The approximation is x * sigmoid(u), where u = 2 sqrt(2 / pi) (x + 0.044715 x^3).
static Tensor *gelu_tanh_chain(Tensor *y, Tensor *d, int i) {
    const double linear = 2 * M_2_SQRTPI * M_SQRT1_2, cubic = linear * 0.044715;
    Tensor *x = ts_input(y, i), *square = tmp_square(x);
    Tensor *gate = ts_tmp(ts_sigmoid(tmp_mul(x, tmp_plus(linear, tmp_times(cubic, square)))));
    Tensor *x_du = tmp_mul(x, tmp_plus(linear, tmp_times(3 * cubic, square)));
    return ts_scale(d, tmp_add(gate, ts_tmp(ts_scale(tmp_mul(gate, tmp_minus(1, gate)), x_du))));
}

TS_OP(gelu_tanh_op) = {.name = "gelu_tanh",
                       .label = "gelu",
                       .promotion = PROMOTE_INEXACT,
                       .opcode = IR_GELU_TANH,
                       .keeps = KEEP_INPUTS,
                       .chain = gelu_tanh_chain};

Tensor *ts_gelu(Tensor *x, bool approximate) {
    return TS_APPLY(approximate ? &gelu_tanh_op : &gelu_op, NULL, x);
}
