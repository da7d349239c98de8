// The layers of networks: attention, convolution, pooling and normalisation.
#include "interpreter/library/arguments.h"
#include "tensor/ops/nn/attention.h"
#include "tensor/ops/nn/conv.h"
#include "tensor/ops/nn/normalize.h"

static Value builtin_attention(Invocation *call) {
    Tensor *q, *k, *v;
    if (!arg_required_tensor(call, 0, &q) || !arg_required_tensor(call, 1, &k) || !arg_required_tensor(call, 2, &v))
        return FAILED;
    bool causal;
    Tensor *mask;
    if (!arg_bool(call, 3, &causal) || !arg_optional_tensor(call, 4, &mask))
        return FAILED;
    return value_tensor(ts_attention(q, k, v, causal, mask));
}

// One integer for both the height and the width, or one for each.
static bool arg_pair(const Invocation *call, int i, int64_t pair[2]) {
    Shape numbers;
    if (!arg_ints(call, i, &numbers))
        return false;
    if (numbers.rank != 1 && numbers.rank != 2)
        return arg_fail(call, i, "one integer, or one each for the height and the width");
    pair[0] = numbers.dim[0];
    pair[1] = numbers.dim[numbers.rank - 1];
    return true;
}

static bool arg_padding(Invocation *call, int i, ConvOptions *options) {
    enum { VALID, SAME };
    static const char *const names[] = {[VALID] = "valid", [SAME] = "same", NULL};
    if (!value_is_string(call->args[i]))
        return arg_pair(call, i, options->padding);
    int choice;
    if (!arg_choice(call, i, names, &choice))
        return false;
    options->same_size = choice == SAME;
    return true;
}

static Value builtin_conv2d(Invocation *call) {
    Tensor *x, *kernel, *bias;
    if (!arg_required_tensor(call, 0, &x) || !arg_required_tensor(call, 1, &kernel) ||
        !arg_optional_tensor(call, 2, &bias))
        return FAILED;
    ConvOptions options = {0};
    if (!arg_pair(call, 3, options.stride) || !arg_padding(call, 4, &options) || !arg_pair(call, 5, options.dilation) ||
        !arg_int(call, 6, &options.groups))
        return FAILED;
    Tensor *y = ts_conv2d(x, kernel, &options);
    if (bias)
        y = ts_add_channel_bias(ts_tmp(y), bias);
    return value_tensor(y);
}

static Value pool_with(Invocation *call, Tensor *(*pool)(Tensor *x, const int64_t size[2], const int64_t stride[2])) {
    Tensor *x = arg_tensor(call, 0);
    int64_t size[2], stride[2];
    if (!x || !arg_pair(call, 1, size) || !arg_pair(call, 2, stride))
        return FAILED;
    return value_tensor(pool(x, size, stride));
}

static Value builtin_max_pool2d(Invocation *call) {
    return pool_with(call, ts_max_pool2d);
}

static Value builtin_avg_pool2d(Invocation *call) {
    return pool_with(call, ts_avg_pool2d);
}

static Value builtin_layer_norm(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Tensor *gain, *bias;
    double eps;
    if (!x || !arg_optional_tensor(call, 1, &gain) || !arg_optional_tensor(call, 2, &bias) || !arg_float(call, 3, &eps))
        return FAILED;
    return value_tensor(ts_layer_norm(x, gain, bias, eps));
}

static Value builtin_rms_norm(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Tensor *gain;
    double eps;
    if (!x || !arg_optional_tensor(call, 1, &gain) || !arg_float(call, 2, &eps))
        return FAILED;
    return value_tensor(ts_rms_norm(x, gain, eps));
}

static const LibraryRow rows[] = {
    {.signature = "attention(q, k, v, causal=false, mask=none)",
     .function = builtin_attention,
     .doc = "Scaled dot-product attention, `softmax(q @ mat_transpose(k) / sqrt(width)) @ v`, on tensors `[..., time, "
            "width]` whose leading axes broadcast. `mask` broadcasts to `[..., queries, keys]` and is `true` where a "
            "query attends. A causal mask aligns the last query with the last key, as a key-value cache needs. A query "
            "with nothing to attend to gives zeros, and a NaN that is masked reaches no result or gradient. The "
            "weights are never held whole, and slices are not copied.",
     .example = "attention(zeros([2, 1]), zeros([2, 1]), [[1.0], [3.0]], causal=true)",
     .result = "[[1.0], [2.0]]"},
    {.signature = "conv2d(x, kernel, bias=none, stride=1, padding=0, dilation=1, groups=1)",
     .function = builtin_conv2d,
     .doc = "Slides `kernel`, which is `[filters, channels / groups, height, "
            "width]`, over the images `x`, which are `[batch, channels, height, width]` or just one without the first "
            "axis. The kernel is not flipped. `bias` has one number for each filter. `stride`, `padding` (with zeros) "
            "and `dilation` are each one integer, or a pair for the height and the width; `padding` may also be "
            "`\"valid\"` or `\"same\"`. With `groups`, each share of the filters sees only its own share of the "
            "channels.",
     .example = "conv2d([[[[1.0, 2, 3], [4, 5, 6]]]], ones([1, 1, 2, 2]))",
     .result = "[[[[12.0, 16.0]]]]"},
    {.signature = "max_pool2d(x, size, stride=size)",
     .function = builtin_max_pool2d,
     .doc = "The greatest element of each window over the last two axes. `size` and `stride` are each one integer, or "
            "a pair for the height and the width. Windows that would reach past the edge are left out. The gradient "
            "goes to the first of equal elements.",
     .example = "max_pool2d([[1.0, 2, 3, 4], [8, 7, 6, 5]], 2)",
     .result = "[[8.0, 6.0]]"},
    {.signature = "avg_pool2d(x, size, stride=size)",
     .function = builtin_avg_pool2d,
     .doc = "The mean of each window over the last two axes. `size` and `stride` are each one integer, or a pair for "
            "the height and the width. Windows that would reach past the edge are left out.",
     .example = "avg_pool2d([[1.0, 2, 3], [5, 4, 9]], 2, stride=1)",
     .result = "[[3.0, 4.5]]"},
    {.signature = "layer_norm(x, gain=none, bias=none, eps=1e-5)",
     .function = builtin_layer_norm,
     .doc = "Gives each row, along the last axis, mean 0 and variance 1, then multiplies by `gain` and adds `bias`: "
            "`(x - mean(x)) / sqrt(var(x) + eps) * gain + bias`.",
     .example = "layer_norm([1.0, 3.0], bias=[10.0, 10.0], eps=0)",
     .result = "[9.0, 11.0]"},
    {.signature = "rms_norm(x, gain=none, eps=1e-6)",
     .function = builtin_rms_norm,
     .doc = "Divides each row, along the last axis, by its root mean square, then multiplies by `gain`: "
            "`x / sqrt(mean(x ** 2) + eps) * gain`.",
     .example = "rms_norm([1.0, 7.0])",
     .result = "[0.2, 1.4]"},
};

const LibraryTopic layers_topic = LIBRARY_TOPIC("Networks", rows);
