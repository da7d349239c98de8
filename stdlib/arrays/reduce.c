// The library's reductions and running sums.
#include "tensor/ops/reduce/reduce.h"

#include "stdlib/arrays/skip_nan.h"
#include "tensor/ops/reduce/scan.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/reduce/statistics.h"

// One of the three is set.
typedef struct {
    Tensor *(*plain)(Tensor *x, Axes axes, bool keepdims);
    Tensor *(*spread)(Tensor *x, Axes axes, bool keepdims, double ddof);
    Tensor *(*along)(Tensor *x, int64_t axis);
} ReduceFunction;

#define REDUCTION(kind, function) (&(const ReduceFunction){.kind = (function)})

static Value builtin_reduce(Invocation *call) {
    const ReduceFunction *reduction = call->data;
    Tensor *x = arg_tensor(call, 0);
    Axes axes;
    bool keepdims, skip;
    if (!x || !arg_axes(call, 1, ts_rank(x), &axes) || !arg_bool(call, 2, &keepdims) || !arg_skip_nan(call, x, &skip))
        return FAILED;
    double ddof = 0;
    if (!reduction->plain && !arg_float(call, 3, &ddof))
        return FAILED;
    if (skip)
        return reduce_skipping_nan(call, x);
    if (reduction->plain)
        return value_tensor(reduction->plain(x, axes, keepdims));
    return value_tensor(reduction->spread(x, axes, keepdims, ddof));
}

static Value builtin_norm(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    double p;
    Axes axes;
    bool keepdims;
    if (!x || !arg_float(call, 1, &p) || !arg_axes(call, 2, ts_rank(x), &axes) || !arg_bool(call, 3, &keepdims))
        return FAILED;
    bool skip;
    if (!arg_skip_nan(call, x, &skip))
        return FAILED;
    if (skip)
        return reduce_skipping_nan(call, x);
    return value_tensor(ts_norm(x, p, axes, keepdims));
}

static Value builtin_quantile(Invocation *call) {
    Tensor *x, *q;
    Axes axes;
    if (!arg_required_tensor(call, 0, &x) || !arg_required_tensor(call, 1, &q) || !arg_axes(call, 2, ts_rank(x), &axes))
        return FAILED;
    bool skip;
    if (!arg_skip_nan(call, x, &skip))
        return FAILED;
    if (skip)
        return reduce_skipping_nan(call, x);
    return value_tensor(ts_quantile(x, q, axes));
}

static Value builtin_position(Invocation *call) {
    const ReduceFunction *reduction = call->data;
    Tensor *x = arg_tensor(call, 0);
    bool is_flat = arg_is_none(call, 1);
    int axis = 0;
    bool skip;
    if (!x || (!is_flat && !arg_axis(call, 1, ts_rank(x), &axis)) || !arg_skip_nan(call, x, &skip))
        return FAILED;
    if (skip)
        return reduce_skipping_nan(call, x);
    return value_tensor(reduction->along(x, is_flat ? TS_FLAT : axis));
}

static Value builtin_running(Invocation *call) {
    const ReduceFunction *reduction = call->data;
    Tensor *x = arg_tensor(call, 0);
    int64_t axis;
    bool skip;
    if (!x || !arg_int(call, 1, &axis) || !arg_skip_nan(call, x, &skip))
        return FAILED;
    if (skip)
        return reduce_skipping_nan(call, x);
    return value_tensor(reduction->along(x, axis));
}

static const LibraryRow rows[] = {
    {.signature = "sum(x, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(plain, ts_sum),
     .doc = "Adds up the elements along one axis, several, or by default all. `keepdims` leaves those axes in with "
            "length 1. Integers and booleans give `i64`, and long sums of floats stay accurate. Here and in every "
            "other reduction, "
            "`skip_nan=true` leaves out NaN and missing datetimes, which then have a gradient of 0.",
     .example = "sum([[1, 2], [3, 4]], axis=0)",
     .result = "[4, 6]"},
    {.signature = "prod(x, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(plain, ts_prod),
     .doc = "Multiplies the elements along the axes. Integers and booleans give `i64`, and no elements give 1.",
     .example = "prod([2, 3, 4])",
     .result = "24"},
    {.signature = "mean(x, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(plain, ts_mean),
     .doc = "The average along the axes, as a float. That of booleans is the share that are true, and that of no "
            "elements is NaN, as is that of nothing but gaps with `skip_nan`.",
     .example = "mean([1, 2, 6])",
     .result = "3.0"},
    {.signature = "max(x, *, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(plain, ts_amax),
     .doc = "The greatest element along the axes, or NaN if there is one; with `skip_nan`, if there is nothing else. "
            "Text goes by its bytes. Ties share the gradient equally. For the "
            "greater of two tensors, use `maximum(a, b)`.",
     .example = "max([[1, 5], [7, 2]], axis=1)",
     .result = "[5, 7]"},
    {.signature = "min(x, *, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(plain, ts_amin),
     .doc =
         "The least element along the axes, or NaN if there is one; with `skip_nan`, if there is nothing else. Text "
         "goes by its bytes, so `\"\"` is the least unless `skip_nan` leaves it out. Ties share the gradient equally. "
         "For the lesser of two tensors, use `minimum(a, b)`.",
     .example = "min([3, 1, 2])",
     .result = "1"},
    {.signature = "any(x, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(plain, ts_any),
     .doc = "Whether some element along the axes is true, or not 0.",
     .example = "any([1, 2, 3] > 2)",
     .result = "true"},
    {.signature = "all(x, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(plain, ts_all),
     .doc = "Whether every element along the axes is true, or not 0. It is `true` if there are none.",
     .example = "all([1, 2, 3] > 2)",
     .result = "false"},
    {.signature = "logsumexp(x, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(plain, ts_logsumexp),
     .doc = "`log(sum(exp(x)))` along the axes, without overflow. Where every element is `-inf`, so is the result, and "
            "the gradient is 0.",
     .example = "logsumexp([1000, 1000])",
     .result = "1000.6931"},
    {.signature = "median(x, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(plain, ts_median),
     .doc = "The middle element along the axes, or the mean of the middle two, as a float. It is NaN if there is one "
            "among the elements, or there are none.",
     .example = "median([5, 1, 2, 9])",
     .result = "3.5"},
    {.signature = "var(x, axis=none, keepdims=false, ddof=0, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(spread, ts_variance),
     .doc = "The variance along the axes: the sum of the squared distances from the mean, divided by their number less "
            "`ddof`. For the unbiased estimate from a sample, give `ddof=1`. With `skip_nan` it is NaN where no more "
            "than `ddof` are left.",
     .example = "var([1, 2, 3, 4])",
     .result = "1.25"},
    {.signature = "std(x, axis=none, keepdims=false, ddof=0, skip_nan=false)",
     .function = builtin_reduce,
     .data = REDUCTION(spread, ts_deviation),
     .doc = "The standard deviation, which is the square root of `var`, even where that overflows. It is exactly 0 for "
            "equal elements, and so is its gradient.",
     .example = "std([1, 2, 3], ddof=1)",
     .result = "1.0"},
    {.signature = "norm(x, p=2, axis=none, keepdims=false, skip_nan=false)",
     .function = builtin_norm,
     .doc = "`sum(abs(x) ** p) ** (1 / p)` along the axes: even a matrix counts as a vector of its elements. `p=inf` "
            "gives the greatest magnitude, `p=-inf` the least, and `p=0` how many are not 0. The gradient at 0 is 0.",
     .example = "norm([3, 4])",
     .result = "5.0"},
    {.signature = "quantile(x, q, axis=none, skip_nan=false)",
     .function = builtin_quantile,
     .doc = "The value below which the share `q` of the elements lie, interpolated linearly between neighbours. `q` is "
            "from 0 to 1; the axes of a tensor of them come first in the result. NaN is treated as by `median`.",
     .example = "quantile([1, 2, 3, 4], [0.25, 1])",
     .result = "[1.75, 4.0]"},
    {.signature = "argmax(x, axis=none, skip_nan=false)",
     .function = builtin_position,
     .data = REDUCTION(along, ts_argmax),
     .doc = "The position of the greatest element along an axis, or in the flattened tensor. The first of equal ones "
            "wins, and a NaN wins over any number. With `skip_nan` it never does, and nothing but NaN gives 0.",
     .example = "argmax([[1, 5, 5], [7, 7, 0]], axis=1)",
     .result = "[1, 0]"},
    {.signature = "argmin(x, axis=none, skip_nan=false)",
     .function = builtin_position,
     .data = REDUCTION(along, ts_argmin),
     .doc = "The position of the least element along an axis, or in the flattened tensor. The first of equal ones "
            "wins, and a NaN wins over any number. With `skip_nan` it never does, and nothing but NaN gives 0.",
     .example = "argmin([2, 0, 0])",
     .result = "1"},
    {.signature = "cumsum(x, axis=0, skip_nan=false)",
     .function = builtin_running,
     .data = REDUCTION(along, ts_cumsum),
     .doc = "The running sum along an axis: by default the first, where NumPy would flatten the tensor. Integers and "
            "booleans give `i64`, and long sums of floats stay accurate. With `skip_nan`, NaN counts as 0.",
     .example = "cumsum([1, 2, 3])",
     .result = "[1, 3, 6]"},
    {.signature = "cumprod(x, axis=0, skip_nan=false)",
     .function = builtin_running,
     .data = REDUCTION(along, ts_cumprod),
     .doc = "The running product along an axis, by default the first. Integers and booleans give `i64`. With "
            "`skip_nan`, NaN counts as 1.",
     .example = "cumprod([1, 2, 3, 4])",
     .result = "[1, 2, 6, 24]"},
};

const LibraryTopic reduce_topic = LIBRARY_TOPIC("Reducing, searching, gathering", rows);
