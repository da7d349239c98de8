// The element-wise activations of networks.
#include "interpreter/library/arguments.h"
#include "tensor/ops/elementwise/elementwise.h"

static Value builtin_gelu(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    bool approximate;
    if (!x || !arg_bool(call, 1, &approximate))
        return FAILED;
    return value_tensor(ts_gelu(x, approximate));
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
};

const LibraryTopic activations_topic = LIBRARY_TOPIC("Networks", rows);
