// Activations and normalisation.
#include "interpreter/arguments.h"
#include "tensor/ops/elementwise.h"
#include "tensor/ops/normalize.h"

static Value builtin_gelu(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    bool approximate;
    return x && arg_bool(call, 1, &approximate) ? value_tensor(ts_gelu(x, approximate)) : FAILED;
}

static Value builtin_layer_norm(Invocation *call) {
    Tensor *x = arg_tensor(call, 0), *gain, *bias;
    double eps;
    bool ok =
        x && arg_optional_tensor(call, 1, &gain) && arg_optional_tensor(call, 2, &bias) && arg_float(call, 3, &eps);
    return ok ? value_tensor(ts_layer_norm(x, gain, bias, eps)) : FAILED;
}

static Value builtin_rms_norm(Invocation *call) {
    Tensor *x = arg_tensor(call, 0), *gain;
    double eps;
    bool ok = x && arg_optional_tensor(call, 1, &gain) && arg_float(call, 2, &eps);
    return ok ? value_tensor(ts_rms_norm(x, gain, eps)) : FAILED;
}

static const LibraryRow rows[] = {
    {.signature = "relu(x)",
     .function = builtin_unary,
     .data = UNARY(ts_relu),
     .doc = "`x` where it is positive, and 0 elsewhere. Its gradient at 0 is 0.",
     .example = "relu([-1.0, 2.0])",
     .result = "[0.0, 2.0]"},
    {.signature = "relu_grad(gradients, features)",
     .function = builtin_binary,
     .data = BINARY(ts_relu_grad),
     .doc = "The backward pass of `relu`: `gradients` where `features` is positive, and 0 elsewhere.",
     .example = "relu_grad([5.0, 6.0], [-1.0, 2.0])",
     .result = "[0.0, 6.0]"},
    {.signature = "leaky_relu(x, slope=0.01)",
     .function = builtin_binary,
     .data = BINARY(ts_leaky_relu),
     .doc = "`x` where it is positive, and `slope * x` elsewhere.",
     .example = "leaky_relu([-10.0, 2.0])",
     .result = "[-0.1, 2.0]"},
    {.signature = "sigmoid(x)",
     .function = builtin_unary,
     .data = UNARY(ts_sigmoid),
     .doc = "The logistic function, `1 / (1 + exp(-x))`, which rises from 0 to 1.",
     .example = "sigmoid([0, 2])",
     .result = "[0.5, 0.880797]"},
    {.signature = "silu(x)",
     .function = builtin_unary,
     .data = UNARY(ts_silu),
     .doc = "`x * sigmoid(x)`, also known as swish.",
     .example = "silu([0, 2])",
     .result = "[0.0, 1.76159]"},
    {.signature = "softplus(x)",
     .function = builtin_unary,
     .data = UNARY(ts_softplus),
     .doc = "`log(1 + exp(x))`, a smooth `relu`, computed so that it cannot overflow.",
     .example = "softplus([0, 1000])",
     .result = "[0.693147, 1000.0]"},
    {.signature = "gelu(x, approximate=false)",
     .function = builtin_gelu,
     .doc = "`x` times the chance that a standard normal variable is below `x`. With `approximate`, that chance comes "
            "from the usual formula with `tanh`.",
     .example = "gelu([-1, 1])",
     .result = "[-0.158655, 0.841345]"},
    {.signature = "layer_norm(x, gain=none, bias=none, eps=1e-5)",
     .function = builtin_layer_norm,
     .doc = "Gives each row, along the last axis, mean 0 and variance 1, then multiplies by `gain` and adds `bias`: "
            "`(x - mean(x)) / sqrt(var(x) + eps) * gain + bias`.",
     .example = "layer_norm([1.0, 3.0], bias=[10.0, 10.0], eps=0)",
     .result = "[9.0, 11.0]"},
    {.signature = "rms_norm(x, gain=none, eps=1e-6)",
     .function = builtin_rms_norm,
     .doc = "Divides each row, along the last axis, by its root mean square, then multiplies by `gain`: `x / "
            "sqrt(mean(x ** 2) + eps) * gain`.",
     .example = "rms_norm([1.0, 7.0])",
     .result = "[0.2, 1.4]"},
};

const LibraryTopic activations_topic = LIBRARY_TOPIC("Networks", rows);
