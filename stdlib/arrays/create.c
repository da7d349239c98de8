// The library's functions that make tensors.
#include <inttypes.h>
#include <math.h>

#include "interpreter/trace/window.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/scalar.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/arrays/operands.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"

// x as a strong tensor of the dtype in argument i, or of its own if that is none. It passes NULL on.
static Tensor *with_dtype(Invocation *call, Tensor *x, int i) {
    if (arg_is_none(call, i))
        return ts_strengthen(x);
    DType dtype;
    if (!x || !arg_dtype(call, i, &dtype))
        return NULL;
    // Numbers convert only into numbers, but with no elements there is nothing to convert.
    if (x->size == 0 && !(ts_is_number(dtype) && ts_is_number(x->dtype)))
        return ts_zeros(ts_strong(dtype), &x->shape);
    // Only an integer can fail to fit. A float was asked for, so narrowing to it is not warned of.
    if (!ts_is_integer(dtype))
        return ts_cast(x, dtype);
    return ts_cast(ts_tmp(ts_coerce(x, ts_strong(dtype))), dtype);
}

static Value builtin_tensor(Invocation *call) {
    return value_tensor(with_dtype(call, arg_tensor(call, 0), 1));
}

static Value builtin_scalar(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    if (ts_rank(x) != 0)
        return arg_reject(call, 0, "a single value");
    return value_tensor(with_dtype(call, x, 1));
}

// A tensor, or a tuple's items stacked.
static Tensor *arg_elements(Invocation *call, int i) {
    Value given = call->args[i];
    if (given.kind != VALUE_TUPLE)
        return arg_tensor(call, i);
    return tmp_tensor_of(sequence_stack(given.as.tuple->items, given.as.tuple->count));
}

static Value builtin_vector(Invocation *call) {
    Tensor *x = arg_elements(call, 0);
    if (!x)
        return FAILED;
    if (ts_rank(x) != 1)
        return arg_reject(call, 0, "a vector");
    return value_tensor(with_dtype(call, x, 1));
}

static Value builtin_constant(Invocation *call) {
    Shape shape;
    if (!arg_shape(call, 0, &shape))
        return FAILED;
    Tensor *values = arg_elements(call, 1);
    if (!values)
        return FAILED;
    int64_t size = ts_shape_product(&shape, 0, shape.rank);
    if (values->size != size)
        return value_fail("shape %s needs %" PRId64 " value%s, got %" PRId64, TS_SHOW(&shape), size, plural(size),
                          values->size);
    return value_tensor(with_dtype(call, ts_tmp(ts_reshape(values, &shape)), 2));
}

static Value builtin_cast(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    DType dtype;
    if (!x || !arg_dtype(call, 1, &dtype))
        return FAILED;
    return value_tensor(ts_cast(x, dtype));
}

static Value builtin_fill(Invocation *call) {
    Shape shape;
    Tensor *value;
    if (!arg_shape(call, 0, &shape) || !arg_required_tensor(call, 1, &value))
        return FAILED;
    if (!arg_is_none(call, 2))
        value = ts_tmp(with_dtype(call, value, 2));
    return value_tensor(ts_fill(&shape, value));
}

typedef struct {
    Tensor *(*make)(ElementType type, const Shape *shape);
} FillFunction;

static const FillFunction with_zeros = {ts_zeros};
static const FillFunction with_ones = {ts_ones};

static Value builtin_filled(Invocation *call) {
    const FillFunction *filler = call->data;
    Shape shape;
    DType dtype;
    if (!arg_shape(call, 0, &shape) || !arg_dtype(call, 1, &dtype))
        return FAILED;
    return value_tensor(filler->make(ts_strong(dtype), &shape));
}

static Value builtin_filled_like(Invocation *call) {
    const FillFunction *filler = call->data;
    const Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    return value_tensor(filler->make(ts_type(x), &x->shape));
}

static Value builtin_eye(Invocation *call) {
    int64_t n;
    DType dtype;
    if (!arg_int_from(call, 0, 0, &n) || !arg_dtype(call, 1, &dtype))
        return FAILED;
    return value_tensor(ts_eye(ts_strong(dtype), n));
}

// The most that rounding to the argument's dtype changes a number by, as a share of it. For doubles it counts as 0.
static double roundoff_of(Value argument) {
    if (argument.kind != VALUE_TENSOR)
        return 0;
    switch (argument.as.tensor->dtype) {
    case TS_BF16: return 0x1p-8;
    case TS_F16: return 0x1p-11;
    case TS_F32: return 0x1p-24;
    default: return 0;
    }
}

// The elements are doubles. One that is the limit in the precision of an argument is left out too.
static double nearer_limit(Invocation *call, double start, double limit, double delta) {
    double roundoff = fmax(roundoff_of(call->args[0]), fmax(roundoff_of(call->args[1]), roundoff_of(call->args[2])));
    double room = fmin(fabs(delta), fabs(limit - start)) / 2;
    if (roundoff == 0 || !isfinite(room))
        return limit;
    return limit - copysign(fmin(roundoff * fabs(limit), room), delta);
}

static Value float_range(Invocation *call) {
    double start, limit, delta;
    bool from_zero = arg_is_none(call, 1);
    if (!arg_float(call, 0, &start) || (!from_zero && !arg_float(call, 1, &limit)) || !arg_float(call, 2, &delta))
        return FAILED;
    if (from_zero) {
        limit = start;
        start = 0;
    }
    return value_tensor(ts_float_range(start, nearer_limit(call, start, limit, delta), delta));
}

// `range(i, i + n)` in compiled code.
static Value window_range(Invocation *call, int64_t span) {
    int64_t delta;
    if (!arg_int(call, 2, &delta))
        return FAILED;
    Tensor *start = ts_tmp(ts_convert(arg_tensor(call, 0), ts_weak(TS_I64)));
    return value_tensor(ts_add(start, ts_tmp(ts_range(0, span, delta))));
}

static Value integer_range(Invocation *call) {
    int64_t span;
    if (!window_span(vm_tracer(call->vm), call->args[0], call->args[1], &span))
        return FAILED;
    if (span > 0)
        return window_range(call, span);
    int64_t start, limit, delta;
    bool from_zero = arg_is_none(call, 1);
    if (!arg_int(call, 0, &start) || (!from_zero && !arg_int(call, 1, &limit)) || !arg_int(call, 2, &delta))
        return FAILED;
    if (from_zero)
        return value_tensor(ts_range(0, start, delta));
    return value_tensor(ts_range(start, limit, delta));
}

// With no second argument, the first is the limit.
static Value builtin_range(Invocation *call) {
    if (value_has_floats(call->args[0]) || value_has_floats(call->args[1]) || value_has_floats(call->args[2]))
        return float_range(call);
    return integer_range(call);
}

static Value builtin_linspace(Invocation *call) {
    Tensor *start, *stop;
    int64_t count;
    if (!arg_required_tensor(call, 0, &start) || !arg_required_tensor(call, 1, &stop) || !arg_int(call, 2, &count))
        return FAILED;
    return value_tensor(ts_linspace(start, stop, count));
}

static Value builtin_one_hot(Invocation *call) {
    Tensor *ids = arg_tensor(call, 0);
    int64_t depth;
    DType dtype;
    if (!ids || !arg_int(call, 1, &depth) || !arg_dtype(call, 2, &dtype))
        return FAILED;
    return value_tensor(ts_one_hot(ids, depth, dtype));
}

static Value builtin_sparse_to_dense(Invocation *call) {
    Tensor *indices, *values;
    Shape shape;
    if (!arg_required_tensor(call, 0, &indices) || !arg_shape(call, 1, &shape) ||
        !arg_required_tensor(call, 2, &values))
        return FAILED;
    return value_tensor(ts_sparse_to_dense(indices, &shape, values, arg_blank_like(call, 3, values)));
}

static const LibraryRow rows[] = {
    {.signature = "tensor(x, dtype=none)",
     .function = builtin_tensor,
     .doc = "Makes `x` strong, so that it keeps its dtype in arithmetic. Without `dtype`, weak floats become `f32` and "
            "weak complex numbers `c64`, unless the file says `default f64`. A weak integer that does not fit `dtype` "
            "is an error; `cast` wraps it "
            "instead.",
     .example = "dtype(tensor([0.5, 2]))",
     .result = "f32"},
    {.signature = "scalar(x, dtype=none)",
     .function = builtin_scalar,
     .doc = "As `tensor`, for a single value.",
     .example = "scalar(3, f64)",
     .result = "3.0"},
    {.signature = "vector(xs, dtype=none)",
     .function = builtin_vector,
     .doc = "As `tensor`, for a vector or a tuple of single values.",
     .example = "vector([1, 2], f32)",
     .result = "[1.0, 2.0]"},
    {.signature = "constant(shape, values, dtype=none)",
     .function = builtin_constant,
     .doc = "A strong tensor of that shape, filled row by row. There must be exactly as many values as it has places.",
     .example = "constant([2, 2], [1, 2, 3, 4])",
     .result = "[[1, 2], [3, 4]]"},
    {.signature = "cast(x, dtype)",
     .function = builtin_cast,
     .on_scalars = scalar_cast,
     .doc = "Converts to a dtype. A float becomes an integer by truncating and saturating, and NaN gives 0. Integers "
            "wrap, a complex number loses its imaginary part, and whatever is not 0 is `true`. For strings, see "
            "`text.number` and f-strings.",
     .example = "cast([1.9, -1.9, 1000, nan], i8)",
     .result = "[1, -1, 127, 0]"},
    {.signature = "fill(shape, value, dtype=none)",
     .function = builtin_fill,
     .doc = "A tensor with `value` in every place. Without `dtype` it has the value's, and is weak if that is.",
     .example = "fill([2, 2], 7)",
     .result = "[[7, 7], [7, 7]]"},
    {.signature = "zeros(shape, dtype=f32)",
     .function = builtin_filled,
     .data = &with_zeros,
     .doc = "A tensor of zeros: `false` for `bool`, and empty strings for `str`.",
     .example = "zeros([3])",
     .result = "[0.0, 0.0, 0.0]"},
    {.signature = "ones(shape, dtype=f32)",
     .function = builtin_filled,
     .data = &with_ones,
     .doc = "A tensor of ones.",
     .example = "ones([1, 2], i32)",
     .result = "[[1, 1]]"},
    {.signature = "zeros_like(x)",
     .function = builtin_filled_like,
     .data = &with_zeros,
     .doc = "Zeros with the shape and dtype of `x`, and weak if it is.",
     .example = "zeros_like([[1, 2]])",
     .result = "[[0, 0]]"},
    {.signature = "ones_like(x)",
     .function = builtin_filled_like,
     .data = &with_ones,
     .doc = "Ones with the shape and dtype of `x`, and weak if it is.",
     .example = "ones_like([0.5, 2])",
     .result = "[1.0, 1.0]"},
    {.signature = "eye(n, dtype=f32)",
     .function = builtin_eye,
     .doc = "The identity matrix with `n` rows.",
     .example = "eye(2)",
     .result = "[[1.0, 0.0], [0.0, 1.0]]"},
    {.signature = "range(start, limit=none, delta=1)",
     .function = builtin_range,
     .doc = "The weak numbers from `start` up to but not including `limit`, in steps of `delta`, which may be "
            "negative. `range(n)` counts from 0 to `n - 1`. They are floats if any argument is; one that misses the "
            "limit only by rounding is left out.",
     .example = "(range(3), range(10, 0, -4))",
     .result = "([0, 1, 2], [10, 6, 2])"},
    {.signature = "linspace(start, stop, count)",
     .function = builtin_linspace,
     .doc = "`count` evenly spaced floats from `start` to `stop`, both included. If the ends are tensors, the new axis "
            "comes first.",
     .example = "linspace(0, 1, 5)",
     .result = "[0.0, 0.25, 0.5, 0.75, 1.0]"},
    {.signature = "one_hot(ids, depth, dtype=f32)",
     .function = builtin_one_hot,
     .doc = "Gives `ids` a last axis of length `depth`, which is 1 at the id and 0 elsewhere. An id that is negative, "
            "or not below `depth`, is an error.",
     .example = "one_hot([2, 0], 3)",
     .result = "[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]"},
    {.signature = "sparse_to_dense(indices, shape, values, default=0)",
     .function = builtin_sparse_to_dense,
     .doc = "A tensor that has `values` at `indices` and `default` elsewhere. `indices` is one position or a vector of "
            "them, or a matrix with a place in each row; unsorted or repeated ones are an error. There is one value "
            "for all, or one for each.",
     .example = "sparse_to_dense([0, 3], [4], [5, 6], default=-1)",
     .result = "[5, -1, -1, 6]"},
};

const LibraryTopic create_topic = LIBRARY_TOPIC("Making tensors", rows);
