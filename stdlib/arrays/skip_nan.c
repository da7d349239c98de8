#include "stdlib/arrays/skip_nan.h"

#include <stdio.h>

#include "interpreter/vm/vm.h"
#include "stdlib/topics.h"
#include "tensor/graph/times.h"
#include "tensor/ops/reduce/sort.h"

extern const LibraryScript skip_nan_script;

// The gap in text is "". It is the least string, so the greatest is the same with it and without.
static bool has_gaps_to_skip(const char *reduction, const Tensor *x) {
    if (x->dtype == TS_STR)
        return strcmp(reduction, "min") == 0 || strcmp(reduction, "argmin") == 0;
    return ts_is_inexact(x->dtype) || ts_is_time(x);
}

bool arg_skip_nan(const Invocation *call, const Tensor *x, bool *skip) {
    if (!arg_bool(call, call->builtin->info.signature.count - 1, skip))
        return false;
    if (*skip)
        *skip = x->size > 0 && has_gaps_to_skip(call->builtin->info.name, x);
    return true;
}

Value reduce_skipping_nan(Invocation *call, Tensor *x) {
    const LibraryName *info = &call->builtin->info;
    char name[32];
    snprintf(name, sizeof name, "%s_skipping", info->name);
    value_replace(&call->args[0], value_tensor(ts_retain(x)));
    return library_script_call(call->vm, &skip_nan_script, name, call->args, (size_t)info->signature.count - 1);
}

static Value builtin_median_of_present(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Axes axes;
    bool keepdims;
    if (!x || !arg_axes(call, 1, ts_rank(x), &axes) || !arg_bool(call, 2, &keepdims))
        return FAILED;
    return value_tensor(ts_median_of_present(x, axes, keepdims));
}

static Value builtin_quantile_of_present(Invocation *call) {
    Tensor *x, *q;
    Axes axes;
    if (!arg_required_tensor(call, 0, &x) || !arg_required_tensor(call, 1, &q) || !arg_axes(call, 2, ts_rank(x), &axes))
        return FAILED;
    return value_tensor(ts_quantile_of_present(x, q, axes));
}

// Unlike `cast`, it can give weak numbers.
static Value builtin_with_type_of(Invocation *call) {
    Tensor *x, *like;
    if (!arg_required_tensor(call, 0, &x) || !arg_required_tensor(call, 1, &like))
        return FAILED;
    return value_tensor(ts_convert(x, ts_type(like)));
}

static const LibraryRow rows[] = {
    {.signature = "_median_of_present(x, axis, keepdims=false)", .function = builtin_median_of_present},
    {.signature = "_quantile_of_present(x, q, axis)", .function = builtin_quantile_of_present},
    {.signature = "_with_type_of(x, like)", .function = builtin_with_type_of},
    {.signature = "_ticks(times)", .function = builtin_unary, .data = UNARY(ts_ticks)},
    {.signature = "_from_ticks(ticks)", .function = builtin_unary, .data = UNARY(ts_from_ticks)},
};

const LibraryTopic skip_nan_topic = LIBRARY_TOPIC("Reducing, searching, gathering", rows);
