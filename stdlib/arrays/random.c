// The library's random numbers.
#include "tensor/ops/random/random.h"

#include "interpreter/library/arguments.h"
#include "interpreter/trace/parts.h"
#include "interpreter/values/convert.h"
#include "interpreter/vm/vm.h"

static Value builtin_seed(Invocation *call) {
    int64_t seed;
    if (!arg_int(call, 0, &seed))
        return FAILED;
    ts_stream_seed(vm_random_stream(call->vm), (uint64_t)seed);
    return NONE;
}

typedef struct {
    Tensor *(*draw)(RandomStream *stream, DType dtype, const Shape *shape);
} FloatSampler;

static Value builtin_floats(Invocation *call) {
    const FloatSampler *sampler = call->data;
    Shape shape;
    DType dtype;
    if (!arg_shape(call, 0, &shape) || !arg_dtype(call, 1, &dtype))
        return FAILED;
    return value_tensor(sampler->draw(vm_random_stream(call->vm), dtype, &shape));
}

static bool has_symbolic_bounds(const Invocation *call) {
    const Value *bounds = call->args;
    if (!vm_random_stream(call->vm)->traced || !value_is_integer(bounds[0]) || !value_is_integer(bounds[1]))
        return false;
    return value_is_symbolic(bounds[0]) || value_is_symbolic(bounds[1]);
}

static Value randint_traced(Invocation *call) {
    Shape shape;
    if (!arg_shape(call, 2, &shape))
        return FAILED;
    return value_tensor(
        ts_random_integers_traced(vm_random_stream(call->vm), arg_tensor(call, 0), arg_tensor(call, 1), &shape));
}

static Value builtin_randint(Invocation *call) {
    if (has_symbolic_bounds(call))
        return randint_traced(call);
    int64_t low, high;
    Shape shape;
    if (!arg_int(call, 0, &low) || !arg_int(call, 1, &high) || !arg_shape(call, 2, &shape))
        return FAILED;
    return value_tensor(ts_random_integers(vm_random_stream(call->vm), low, high, &shape));
}

static Value builtin_permutation(Invocation *call) {
    int64_t n;
    if (!arg_int_from(call, 0, 0, &n))
        return FAILED;
    return value_tensor(ts_random_permutation(vm_random_stream(call->vm), n));
}

static Value builtin_dropout(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    double rate;
    if (!x || !arg_float(call, 1, &rate))
        return FAILED;
    return value_tensor(ts_dropout(vm_random_stream(call->vm), x, rate));
}

static const LibraryRow rows[] = {
    {.signature = "seed(n)",
     .effect = EFFECT_ACTION,
     .function = builtin_seed,
     .doc = "Restarts the random stream, so that what follows is the same on every run and for every thread count. "
            "Each MPI rank still has its own numbers. Without this or `--seed`, the system seeds the stream.",
     .example = "seed(1); a <- rand([3]); seed(1); equal(a, rand([3])!)",
     .result = "true"},
    {.signature = "rand(shape, dtype=f32)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_floats,
     .data = &(const FloatSampler){ts_random_uniform},
     .doc = "Uniform random numbers that are at least 0 and below 1. In a complex dtype, both parts are. In `f32` they "
            "are multiples of 2^-24, so draw a rarer event from `dist.bernoulli`.",
     .example = "x <- rand([100]); all(x >= 0 & x < 1)",
     .result = "true"},
    {.signature = "randn(shape, dtype=f32)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_floats,
     .data = &(const FloatSampler){ts_random_normal},
     .doc = "Normal random numbers with mean 0 and variance 1. In a complex dtype, each part has half that variance.",
     .example = "round(std(randn([10000])!))",
     .result = "1.0"},
    {.signature = "truncated_normal(shape, dtype=f32)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_floats,
     .data = &(const FloatSampler){ts_random_truncated_normal},
     .doc = "Standard normal random numbers, of which any below -2 or above 2 are drawn again.",
     .example = "max(abs(truncated_normal([1000])!)) <= 2",
     .result = "true"},
    {.signature = "randint(low, high, shape=[])",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_randint,
     .doc = "Uniform random `i64` integers from `low` up to but not including `high`.",
     .example = "dice <- randint(1, 7, [1000]); (min(dice), max(dice))",
     .result = "(1, 6)"},
    {.signature = "permutation(n)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_permutation,
     .doc = "The integers from 0 to `n - 1` in a random order.",
     .example = "sort(permutation(4)!)",
     .result = "[0, 1, 2, 3]"},
    {.signature = "dropout(x, rate)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_dropout,
     .doc = "Zeroes each element with probability `rate`, and divides the others by `1 - rate`, which keeps the mean. "
            "The gradient flows through the elements that were kept.",
     .example = "y <- dropout(ones([1000]), 0.5); (min(y), max(y))",
     .result = "(0.0, 2.0)"},
};

const LibraryTopic random_topic = LIBRARY_TOPIC("Random numbers", rows);
