// The native helpers of the families' formulas.
#include "interpreter/values/convert.h"
#include "stdlib/distributions/distribution.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/random/random.h"

extern const LibraryScript common_script;

// The library's scripts cannot import one another.
static Value builtin_common(Invocation *call) {
    return library_script_get(call->vm, &common_script, "common");
}

// Whether a condition holds anywhere. One that is being traced has no value yet, and may.
static Value builtin_possibly(Invocation *call) {
    if (call->args[0].kind == VALUE_BOOL)
        return call->args[0];
    Tensor *condition = arg_tensor(call, 0);
    if (!condition)
        return FAILED;
    bool holds = true;
    if (!condition->symbolic && !ts_holds_anywhere(condition, &holds))
        return FAILED;
    return value_bool(holds);
}

static Value builtin_fine_rand(Invocation *call) {
    Shape shape;
    DType dtype;
    if (!arg_shape(call, 0, &shape) || !arg_dtype(call, 1, &dtype))
        return FAILED;
    return value_tensor(ts_random_fine_uniform(vm_random_stream(call->vm), dtype, &shape));
}

static Value builtin_require(Invocation *call) {
    const char *subject = arg_text(call, 2);
    const char *requirement = arg_text(call, 3);
    if (!subject || !requirement)
        return FAILED;
    return value_tensor(distribution_require(arg_tensor(call, 0), arg_tensor(call, 1), subject, requirement));
}

static Value builtin_categorical(Invocation *call) {
    bool logarithms;
    if (!arg_bool(call, 1, &logarithms))
        return FAILED;
    return value_tensor(ts_categorical(arg_tensor(call, 0), logarithms, arg_tensor(call, 2)));
}

static Value builtin_log_gamma(Invocation *call) {
    return value_tensor(ts_random_log_gamma(vm_random_stream(call->vm), arg_tensor(call, 0)));
}

static Value builtin_poisson(Invocation *call) {
    return value_tensor(ts_random_poisson(vm_random_stream(call->vm), arg_tensor(call, 0)));
}

static const LibraryRow rows[] = {
    {.signature = "_common()", .function = builtin_common},
    {.signature = "_possibly(condition)", .function = builtin_possibly},
    {.signature = "_fine_rand(shape, dtype)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_fine_rand},
    {.signature = "_require(x, ok, subject, requirement)", .function = builtin_require},
    {.signature = "_categorical(weights, logarithms, uniforms)", .function = builtin_categorical},
    {.signature = "_log_gamma(concentration)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_log_gamma},
    {.signature = "_poisson(rate)", .effect = EFFECT_ACTION, .tracing = TRACING_RUNS, .function = builtin_poisson},
};

const LibraryTopic distribution_helpers_topic = LIBRARY_TOPIC(DISTRIBUTIONS_TITLE, rows);
