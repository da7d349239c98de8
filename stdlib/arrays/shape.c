// The library's functions that tell a tensor's shape or change it, leaving the elements where they are.
#include "interpreter/library/arguments.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/view.h"

static Value builtin_shape(Invocation *call) {
    const Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    return value_shape(&x->shape);
}

static Value builtin_size(Invocation *call) {
    const Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    return value_int(x->size);
}

static Value builtin_rank(Invocation *call) {
    const Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    return value_int(ts_rank(x));
}

static Value builtin_dtype(Invocation *call) {
    const Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    return value_dtype(x->dtype);
}

static Value builtin_reshape(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Shape shape;
    if (!x || !arg_ints(call, 1, &shape))
        return FAILED;
    return value_tensor(ts_reshape(x, &shape));
}

static Value builtin_flatten(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    int start;
    if (!x || !arg_axis(call, 1, (int)ts_max(ts_rank(x), 1), &start))
        return FAILED;
    return value_tensor(ts_flatten(x, start));
}

static Value builtin_expand_dims(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Shape listed;
    if (!x || !arg_ints(call, 1, &listed))
        return FAILED;
    int rank = ts_rank(x) + listed.rank;
    if (rank > TS_MAX_RANK)
        return value_fail("the result would have more than %d axes", TS_MAX_RANK);
    Axes axes;
    if (!arg_axes(call, 1, rank, &axes))
        return FAILED;
    Shape shape = {.rank = rank};
    int old_axis = 0;
    for (int i = 0; i < rank; i++) {
        if (axes >> i & 1)
            shape.dim[i] = 1;
        else
            shape.dim[i] = ts_dim(x, old_axis++);
    }
    return value_tensor(ts_reshape(x, &shape));
}

static Value builtin_squeeze(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Axes axes;
    if (!x || !arg_axes(call, 1, ts_rank(x), &axes))
        return FAILED;
    // With no axes given, it drops just those of length 1.
    if (arg_is_none(call, 1))
        for (int i = 0; i < ts_rank(x); i++)
            if (ts_dim(x, i) != 1)
                axes &= ~(1U << i);
    return value_tensor(ts_squeeze(x, axes));
}

static Value builtin_transpose(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    Shape order = {.rank = ts_rank(x)};
    for (int i = 0; i < order.rank; i++)
        order.dim[i] = order.rank - 1 - i;
    if (!arg_is_none(call, 1) && !arg_ints(call, 1, &order))
        return FAILED;
    return value_tensor(ts_permute(x, &order));
}

static Value builtin_broadcast_to(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Shape shape;
    if (!x || !arg_shape(call, 1, &shape))
        return FAILED;
    return value_tensor(ts_broadcast_to(x, &shape));
}

static Value builtin_reduced_shape(Invocation *call) {
    Shape shape;
    Axes axes;
    if (!arg_shape(call, 0, &shape) || !arg_axes(call, 1, shape.rank, &axes))
        return FAILED;
    shape = ts_reduced_shape(&shape, axes, true);
    return value_shape(&shape);
}

// The axes of the broadcast result on which a shape has length 1, or which it lacks.
static Value stretched_axes(const Shape *shape, int rank) {
    Shape axes = {0};
    for (int i = 0; i < rank; i++) {
        int own = i + shape->rank - rank; // Broadcasting aligns the last axes.
        if (own < 0 || shape->dim[own] == 1)
            axes.dim[axes.rank++] = i;
    }
    return value_shape(&axes);
}

static Value builtin_broadcast_gradient_args(Invocation *call) {
    Shape a, b, both;
    if (!arg_shape(call, 0, &a) || !arg_shape(call, 1, &b) || !ts_shape_broadcast(&a, &b, &both))
        return FAILED;
    int rank = ts_shape_equal(&a, &b) ? 0 : both.rank;
    return TUPLE_OF(stretched_axes(&a, rank), stretched_axes(&b, rank));
}

static const LibraryRow rows[] = {
    {.signature = "shape(x)",
     .function = builtin_shape,
     .doc = "The length of each axis, as a weak vector.",
     .example = "shape([[1, 2, 3], [4, 5, 6]])",
     .result = "[2, 3]"},
    {.signature = "size(x)",
     .function = builtin_size,
     .doc = "The number of elements.",
     .example = "size(zeros([2, 3]))",
     .result = "6"},
    {.signature = "rank(x)",
     .function = builtin_rank,
     .doc = "The number of axes: 0 for a single value, 1 for a vector and 2 for a matrix.",
     .example = "rank([[1, 2]])",
     .result = "2"},
    {.signature = "dtype(x)",
     .function = builtin_dtype,
     .doc = "The type of the elements. Weak numbers are `i64`, `f64` or `c128`.",
     .example = "dtype(zeros([2]))",
     .result = "f32"},
    {.signature = "reshape(x, shape)",
     .function = builtin_reshape,
     .doc = "The same elements, row by row, in another shape. One length may be -1, and is then worked out.",
     .example = "reshape(range(6), [-1, 3])",
     .result = "[[0, 1, 2], [3, 4, 5]]"},
    {.signature = "flatten(x, start=0)",
     .function = builtin_flatten,
     .doc = "Merges the axes from `start` on into one. With `start=1`, each example of a batch becomes a row.",
     .example = "shape(flatten(zeros([2, 3, 4]), start=1))",
     .result = "[2, 12]"},
    {.signature = "expand_dims(x, axis)",
     .function = builtin_expand_dims,
     .doc = "Adds an axis of length 1, or several. `axis` says where they are in the result.",
     .example = "expand_dims([1, 2], -1)",
     .result = "[[1], [2]]"},
    {.signature = "squeeze(x, axis=none)",
     .function = builtin_squeeze,
     .doc = "Drops the given axes, which must have length 1, or else every axis that has.",
     .example = "squeeze([[1], [2]])",
     .result = "[1, 2]"},
    {.signature = "transpose(x, perm=none)",
     .function = builtin_transpose,
     .doc = "Reorders the axes: axis `i` of the result is axis `perm[i]` of `x`. By default they are reversed.",
     .example = "transpose([[1, 2], [3, 4]])",
     .result = "[[1, 3], [2, 4]]"},
    {.signature = "mat_transpose(x)",
     .function = builtin_unary,
     .data = UNARY(ts_mat_transpose),
     .doc = "Swaps the last two axes, which transposes each matrix of a batch.",
     .example = "shape(mat_transpose(zeros([5, 2, 3])))",
     .result = "[5, 3, 2]"},
    {.signature = "broadcast_to(x, shape)",
     .function = builtin_broadcast_to,
     .doc = "Repeats `x` along new first axes and along those of length 1. The repeats take no memory.",
     .example = "broadcast_to([1, 2], [2, 2])",
     .result = "[[1, 2], [1, 2]]"},
    {.signature = "reduced_shape(shape, axes)",
     .function = builtin_reduced_shape,
     .doc = "The shape that reducing over `axes` leaves with `keepdims=true`: those lengths become 1.",
     .example = "reduced_shape([2, 3, 5, 7], [1, 2])",
     .result = "[2, 1, 1, 7]"},
    {.signature = "broadcast_gradient_args(s0, s1)",
     .function = builtin_broadcast_gradient_args,
     .doc = "For two shapes that broadcast, the axes over which a gradient must be summed to get back to each. As in "
            "TensorFlow, these are the axes where the shape has length 1 or none, and there are none for equal shapes.",
     .example = "broadcast_gradient_args([2, 1, 5], [3, 1])",
     .result = "([1], [0, 2])"},
};

const LibraryTopic shape_topic = LIBRARY_TOPIC("Shape", rows);
