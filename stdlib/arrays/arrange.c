// The library's functions that move elements about, join tensors and cut them apart.
#include <inttypes.h>

#include "interpreter/trace/tracer.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/arrays/operands.h"
#include "stdlib/tables/verbs.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

static Value builtin_tile(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Shape counts;
    if (!x || !arg_ints(call, 1, &counts))
        return FAILED;
    return value_tensor(ts_tile(x, &counts));
}

static Value builtin_flip(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Axes axes;
    if (!x || !arg_axes(call, 1, ts_rank(x), &axes))
        return FAILED;
    return value_tensor(ts_flip(x, axes));
}

// In compiled code, by a shift that is not known yet.
static Value roll_by_symbolic(Invocation *call, Tensor *x) {
    bool flat = arg_is_none(call, 2);
    Tensor *whole = flat ? ts_tmp(ts_flatten(x, 0)) : x;
    int axis = 0;
    if (!whole || (!flat && !arg_axis(call, 2, ts_rank(x), &axis)))
        return FAILED;
    int64_t length = ts_dim(whole, axis);
    Tensor *shift = ts_tmp(ts_mod(ts_tmp(ts_cast(call->args[1].as.tensor, TS_I64)), ts_tmp(ts_int(length))));
    Tensor *sources = ts_tmp(ts_sub(ts_tmp(ts_range(0, length, 1)), shift)); // Negative ones count from the end.
    return value_tensor(ts_reshape(ts_tmp(ts_gather(whole, sources, axis)), &x->shape));
}

// A shift that can join the key of a compiled call does, since fixed ones are fused.
static bool has_symbolic_shift(const Invocation *call, const Tensor *x) {
    const Tracer *tracer = vm_tracer(call->vm);
    Value shift = call->args[1];
    if (!tracer || !value_is_symbolic(shift) || !value_is_integer(shift) || x->size == 0)
        return false;
    return (arg_is_none(call, 2) || value_is_integer(call->args[2])) && !tracer_can_pin(tracer, shift.as.tensor);
}

static Value builtin_roll(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    if (x && has_symbolic_shift(call, x))
        return roll_by_symbolic(call, x);
    Shape shifts;
    Shape axes = {.rank = 1};
    bool flat = arg_is_none(call, 2);
    if (!x || !arg_ints(call, 1, &shifts) || (!flat && !arg_ints(call, 2, &axes)))
        return FAILED;
    if (shifts.rank != axes.rank && shifts.rank != 1 && axes.rank != 1)
        return value_fail("the shifts %s do not pair up with the axes %s", TS_SHOW(&shifts), TS_SHOW(&axes));
    Tensor *rolled = x;
    if (flat)
        rolled = ts_tmp(ts_flatten(x, 0));
    // A single shift goes with every axis, and a single axis with every shift.
    int count = shifts.rank == 1 ? axes.rank : shifts.rank;
    for (int i = 0; i < count; i++)
        rolled = ts_tmp(ts_roll(rolled, shifts.dim[i % shifts.rank], axes.dim[i % axes.rank]));
    return value_tensor(ts_reshape(rolled, &x->shape));
}

// Integers that are known, as contiguous i64. NULL on failure.
static Tensor *arg_integers(Invocation *call, int i, const char *wanted) {
    Tensor *tensor = arg_numbers(call, i);
    if (!tensor)
        return NULL;
    if (!ts_is_integer(tensor->dtype)) {
        arg_fail(call, i, wanted);
        return NULL;
    }
    return ts_tmp(ts_values_as(tensor, TS_I64));
}

static Value builtin_pad(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    Tensor *given = arg_integers(call, 1, "integers");
    if (!given)
        return FAILED;
    Shape wanted = *TS_SHAPE(ts_rank(x), 2);
    Shape both;
    if (!ts_shape_broadcast(&given->shape, &wanted, &both) || !ts_shape_equal(&both, &wanted))
        return value_fail("`widths` must have shape %s for a tensor of shape %s, got shape %s", TS_SHOW(&wanted),
                          TS_SHOW(&x->shape), TS_SHOW(&given->shape));
    const Tensor *widths = ts_tmp(ts_values(ts_tmp(ts_broadcast_to(given, &wanted))));
    if (!widths)
        return FAILED;
    Shape before = {.rank = ts_rank(x)};
    Shape after = before;
    const int64_t *width = (const int64_t *)widths->data;
    for (int i = 0; i < ts_rank(x); i++) {
        before.dim[i] = *width++;
        after.dim[i] = *width++;
    }
    return value_tensor(ts_pad(x, &before, &after, arg_blank_like(call, 2, x)));
}

static Value builtin_diag(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    if (ts_rank(x) == 1)
        return value_tensor(ts_diagonal_matrix(x));
    if (ts_rank(x) == 2)
        return value_tensor(ts_diagonal(x));
    return arg_reject(call, 0, "a vector or a matrix");
}

typedef struct {
    Tensor *(*join)(Tensor *const *parts, int count, int64_t axis);
} JoinFunction;

static const JoinFunction concatenating = {ts_concat};
static const JoinFunction stacking = {ts_stack};

static bool is_tuple_of_numbers(Value value) {
    if (value.kind != VALUE_TUPLE)
        return false;
    const Tuple *tuple = value.as.tuple;
    for (size_t i = 0; i < tuple->count; i++)
        if (tuple->items[i].kind != VALUE_INT && tuple->items[i].kind != VALUE_FLOAT)
            return false;
    return tuple->count > 0;
}

static bool has_table(Value parts) {
    for (size_t i = 0; parts.kind == VALUE_TUPLE && i < parts.as.tuple->count; i++)
        if (parts.as.tuple->items[i].kind == VALUE_RECORD)
            return true;
    return false;
}

static Value builtin_join(Invocation *call) {
    const JoinFunction *joiner = call->data;
    Tensor *const *parts;
    int count;
    int64_t axis;
    if (joiner == &concatenating && has_table(call->args[0]))
        return table_concat(call);
    // A tensor for each number would take some sixty times the memory of the result.
    if (joiner == &stacking && is_tuple_of_numbers(call->args[0])) {
        if (!arg_int(call, 1, &axis))
            return FAILED;
        if (axis == 0)
            return sequence_stack(call->args[0].as.tuple->items, call->args[0].as.tuple->count);
    }
    if (!arg_tensors(call, 0, &parts, &count) || !arg_int(call, 1, &axis))
        return FAILED;
    return value_tensor(joiner->join(parts, count, axis));
}

// Cuts x into a tuple of `count` pieces. Without `sizes` they are equal, and with `drops_axis` single positions.
static Value cut(Tensor *x, int axis, int64_t count, const int64_t *sizes, bool drops_axis) {
    Value pieces = tuple_new((size_t)count);
    if (value_failed(pieces))
        return FAILED;
    int64_t start = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t size = sizes ? sizes[i] : ts_dim(x, axis) / count;
        Tensor *piece = drops_axis ? ts_select(x, axis, i) : ts_slice(x, axis, start, size, 1);
        if (!tuple_fill(pieces, (size_t)i, value_tensor(piece)))
            return FAILED;
        if (!ts_keep_going())
            return value_abandon(pieces);
        start += size;
    }
    return pieces;
}

static Value builtin_unpack(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    int axis;
    if (!x || !arg_axis(call, 1, ts_rank(x), &axis))
        return FAILED;
    return cut(x, axis, ts_dim(x, axis), NULL, true);
}

static bool check_sizes(const int64_t *sizes, int64_t count, int64_t length) {
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++)
        if (sizes[i] < 0 || __builtin_add_overflow(total, sizes[i], &total))
            return ts_fail("a part of an axis of length %" PRId64 " cannot have size %" PRId64, length, sizes[i]);
    if (total != length)
        return ts_fail("the sizes add up to %" PRId64 ", but the axis has length %" PRId64, total, length);
    return true;
}

static Value builtin_split(Invocation *call) {
    static const char wanted[] = "a count or a vector of sizes";
    if (value_is_string(call->args[0]))
        return value_fail("this cuts a tensor along an axis; `text.split` cuts a string");
    Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    Tensor *parts = arg_integers(call, 1, wanted);
    if (!parts)
        return FAILED;
    if (ts_rank(parts) > 1)
        return arg_reject(call, 1, wanted);
    int axis;
    if (!arg_axis(call, 2, ts_rank(x), &axis))
        return FAILED;
    const int64_t *numbers = (const int64_t *)parts->data;
    int64_t length = ts_dim(x, axis);
    if (ts_rank(parts) == 1) {
        if (!check_sizes(numbers, parts->size, length))
            return FAILED;
        return cut(x, axis, parts->size, numbers, false);
    }
    if (numbers[0] < 1 || length % numbers[0] != 0)
        return value_fail("axis %d of shape %s cannot be cut into %" PRId64 " equal parts", axis, TS_SHOW(&x->shape),
                          numbers[0]);
    return cut(x, axis, numbers[0], NULL, false);
}

static const LibraryRow rows[] = {
    {.signature = "tile(x, reps)",
     .function = builtin_tile,
     .doc = "Repeats the whole of `x`, `reps[i]` times along each axis. The counts line up with the last axes, and "
            "with more counts than axes, `x` gains axes at the front.",
     .example = "tile([1, 2], [2, 2])",
     .result = "[[1, 2, 1, 2], [1, 2, 1, 2]]"},
    {.signature = "flip(x, axis=none)",
     .function = builtin_flip,
     .doc = "Reverses the order of the elements along one axis, several, or by default all.",
     .example = "flip([[1, 2], [3, 4]], axis=1)",
     .result = "[[2, 1], [4, 3]]"},
    {.signature = "roll(x, shift, axis=none)",
     .function = builtin_roll,
     .doc = "Moves the elements `shift` places along an axis; what leaves at the end comes back at the start. Without "
            "`axis` they move as one flat list. Several shifts pair up with several axes.",
     .example = "roll([1, 2, 3, 4], 1)",
     .result = "[4, 1, 2, 3]"},
    {.signature = "pad(x, widths, value=0)",
     .function = builtin_pad,
     .doc = "Surrounds `x` with `value`. `widths` has a row `[before, after]` for each axis; a single row or number "
            "serves for all. A strong `x` keeps its dtype.",
     .example = "pad([1, 2], [[1, 2]])",
     .result = "[0, 1, 2, 0, 0]"},
    {.signature = "tril(x, k=0)",
     .function = builtin_with_int,
     .data = WITH_INT(ts_tril),
     .doc = "Keeps the lower triangle of the last two axes, and makes the rest 0. `k` moves the last diagonal that is "
            "kept up, or down if it is negative.",
     .example = "tril([[1, 2], [3, 4]])",
     .result = "[[1, 0], [3, 4]]"},
    {.signature = "triu(x, k=0)",
     .function = builtin_with_int,
     .data = WITH_INT(ts_triu),
     .doc = "Keeps the upper triangle of the last two axes, and makes the rest 0. `k` moves the first diagonal that is "
            "kept up, or down if it is negative.",
     .example = "triu([[1, 2], [3, 4]], k=1)",
     .result = "[[0, 2], [0, 0]]"},
    {.signature = "diag(x)",
     .function = builtin_diag,
     .doc = "The square matrix that has a vector on its diagonal, or the diagonal of a matrix.",
     .example = "(diag([1, 2]), diag([[1, 2], [3, 4]]))",
     .result = "([[1, 0], [0, 2]], [1, 4])"},
    {.signature = "concat(xs, axis=0)",
     .function = builtin_join,
     .data = &concatenating,
     .doc = "Joins tensors along an axis that they have. Their other lengths must match, and they are promoted to one "
            "dtype. A first or last `[]` is left out, whatever the others are. The rows of tables are joined by "
            "the names of their columns, with gaps where one is absent.",
     .example = "concat(([1, 2], [3]))",
     .result = "[1, 2, 3]"},
    {.signature = "pack(xs, axis=0)",
     .function = builtin_join,
     .data = &stacking,
     .doc = "Joins tensors of one shape along a new axis. They are promoted to one dtype.",
     .example = "pack(([1, 2], [3, 4]), axis=1)",
     .result = "[[1, 3], [2, 4]]"},
    {.signature = "stack(xs, axis=0)",
     .function = builtin_join,
     .data = &stacking,
     .doc = "NumPy's name for `pack`.",
     .example = "stack(([1, 2], [3, 4]))",
     .result = "[[1, 2], [3, 4]]"},
    {.signature = "unpack(x, axis=0)",
     .function = builtin_unpack,
     .doc = "A tuple of the slices along an axis, which they do not have. It undoes `pack`.",
     .example = "unpack([[1, 2], [3, 4]], axis=1)",
     .result = "([1, 3], [2, 4])"},
    {.signature = "split(x, parts, axis=0)",
     .function = builtin_split,
     .doc = "Cuts `x` along an axis into a tuple. `parts` is a number of equal parts, or a vector of sizes that add up "
            "to the length of the axis. It undoes `concat`.",
     .example = "split(range(5), [2, 3])",
     .result = "([0, 1], [2, 3, 4])"},
};

const LibraryTopic arrange_topic = LIBRARY_TOPIC("Shape", rows);
