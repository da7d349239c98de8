// The library's functions that sort, search, count, gather and scatter.
#include "tensor/ops/reduce/search.h"

#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "stdlib/arrays/operands.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/sort.h"

typedef struct {
    Tensor *(*sort)(Tensor *x, int64_t axis, bool descending);
} SortFunction;

static Value builtin_sort(Invocation *call) {
    const SortFunction *sorter = call->data;
    Tensor *x = arg_tensor(call, 0);
    int64_t axis;
    bool descending;
    if (!x || !arg_int(call, 1, &axis) || !arg_bool(call, 2, &descending))
        return FAILED;
    return value_tensor(sorter->sort(x, axis, descending));
}

static Value builtin_top_k(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    int64_t k;
    if (!x || !arg_int(call, 1, &k))
        return FAILED;
    Tensor *positions = ts_top_positions(x, k);
    Value values = value_tensor(ts_take_along(x, positions, -1));
    return TUPLE_OF(values, value_tensor(positions));
}

static Value builtin_unique(Invocation *call) {
    Tensor *values, *inverse, *counts;
    if (!ts_unique(arg_tensor(call, 0), &values, &inverse, &counts))
        return FAILED;
    return RECORD_OF({"values", value_tensor(values)}, {"inverse", value_tensor(inverse)},
                     {"counts", value_tensor(counts)});
}

static Value builtin_bincount(Invocation *call) {
    Tensor *ids = arg_tensor(call, 0);
    int64_t length = -1;
    if (!ids || (!arg_is_none(call, 1) && !arg_int_from(call, 1, 0, &length)))
        return FAILED;
    return value_tensor(ts_bincount(ids, length));
}

// `bins` is the edges, or else their count, which divides `range` or what x covers.
static Tensor *histogram_edges(Invocation *call, Tensor *x) {
    Tensor *bins = arg_numbers(call, 1);
    if (!bins)
        return NULL;
    Tensor *range = NULL;
    if (!arg_is_none(call, 2)) {
        range = arg_numbers(call, 2);
        if (!range)
            return NULL;
    }
    if (ts_rank(bins) > 0) {
        if (range)
            return ts_fail_null("`range` has no use when `bins` gives the edges");
        return ts_retain(bins);
    }
    int64_t count;
    if (!arg_int_from(call, 1, 1, &count))
        return NULL;
    return ts_histogram_edges(x, count, range);
}

static Value builtin_histogram(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    Tensor *edges = histogram_edges(call, x);
    Value counts = value_tensor(ts_histogram(x, edges));
    return RECORD_OF({"counts", counts}, {"edges", value_tensor(edges)});
}

typedef struct {
    Tensor *(*apply)(Tensor *a, Tensor *b, int64_t n);
} PairWithInt;

static Value builtin_pair_with_int(Invocation *call) {
    const PairWithInt *function = call->data;
    Tensor *a, *b;
    int64_t n;
    if (!arg_required_tensor(call, 0, &a) || !arg_required_tensor(call, 1, &b) || !arg_int(call, 2, &n))
        return FAILED;
    return value_tensor(function->apply(a, b, n));
}

static Value builtin_scatter_add(Invocation *call) {
    Tensor *x, *indices, *updates;
    if (!arg_required_tensor(call, 0, &x) || !arg_required_tensor(call, 1, &indices) ||
        !arg_required_tensor(call, 2, &updates))
        return FAILED;
    bool moved = call->args[0].kind == VALUE_TENSOR; // The call owns its argument, and is done with it.
    return value_tensor(ts_scatter_add(x, indices, updates, moved));
}

static const LibraryRow rows[] = {
    {.signature = "sort(x, axis=-1, descending=false)",
     .function = builtin_sort,
     .data = &(const SortFunction){ts_sort},
     .doc = "Sorts along an axis. NaN counts as the greatest number, strings go by their bytes, and complex numbers by "
            "their real parts first.",
     .example = "sort([3, 1, 2])",
     .result = "[1, 2, 3]"},
    {.signature = "argsort(x, axis=-1, descending=false)",
     .function = builtin_sort,
     .data = &(const SortFunction){ts_argsort},
     .doc = "The positions that sort `x` along an axis. Equal elements keep their order, in both directions. "
            "`t[argsort(t.x)]` sorts a table by a column.",
     .example = "argsort([2, 1, 2], descending=true)",
     .result = "[0, 2, 1]"},
    {.signature = "top_k(x, k)",
     .function = builtin_top_k,
     .doc = "`(values, indices)` of the `k` greatest elements along the last axis, the greatest first. Of equal ones, "
            "the lower index comes first. NaN counts as the greatest number.",
     .example = "top_k([10, 40, 20, 30], 2)",
     .result = "([40, 30], [1, 3])"},
    {.signature = "unique(x)",
     .function = builtin_unique,
     .doc = "The distinct elements in rising order as `values`, how often each occurs as `counts`, and as `inverse` "
            "the position in `values` of each element of `x`. All NaNs count as one value.",
     .example = "unique([\"b\", \"a\", \"b\"])",
     .result = "{values: [\"a\", \"b\"], inverse: [1, 0, 1], counts: [1, 2]}"},
    {.signature = "index_of(values, x, default=-1)",
     .function = builtin_pair_with_int,
     .data = &(const PairWithInt){ts_index_of},
     .doc = "For each element of `x`, its first position in the vector `values`, or `default` if it is not there. "
            "`values` need not be sorted, and the time is linear.",
     .example = "index_of([\"cat\", \"dog\"], [\"dog\", \"eel\"])",
     .result = "[1, -1]"},
    {.signature = "bincount(ids, length=none)",
     .function = builtin_bincount,
     .doc = "How often each number from 0 up occurs among `ids`. The result has `length` counts, or by default enough "
            "for the greatest id. An id that is negative, or not below `length`, is an error.",
     .example = "bincount([0, 2, 2])",
     .result = "[1, 0, 2]"},
    {.signature = "histogram(x, bins=10, range=none)",
     .function = builtin_histogram,
     .doc = "Counts the elements in `bins` equal bins over `range`, which is `[low, high]` and by default reaches from "
            "the least to the greatest. `bins` may instead be a vector of edges. A bin includes its lower edge, and "
            "the last its upper one too. Elements outside, and NaN, are not counted. Floats that are too close "
            "together for the edges to differ get a wider range; for integers, or a given `range`, that is an error.",
     .example = "histogram([0, 1, 2, 4], bins=2)",
     .result = "{counts: [2, 2], edges: [0.0, 2.0, 4.0]}"},
    {.signature = "searchsorted(sorted, x)",
     .function = builtin_binary,
     .data = BINARY(ts_searchsorted),
     .doc = "For each element of `x`, the first position where it could go into the rising vector `sorted` and leave "
            "it in order.",
     .example = "searchsorted([10, 20, 30], [20, 25])",
     .result = "[1, 2]"},
    {.signature = "nonzero(x)",
     .function = builtin_unary,
     .data = UNARY(ts_nonzero),
     .doc = "The places of the elements that are true or not 0, as a matrix with a row for each and a column for each "
            "axis of `x`.",
     .example = "nonzero([[0, 7], [8, 0]])",
     .result = "[[0, 1], [1, 0]]"},
    {.signature = "gather(x, ids, axis=0)",
     .function = builtin_pair_with_int,
     .data = &(const PairWithInt){ts_gather},
     .doc = "The slices of `x` at `ids` along an axis, which the shape of `ids` replaces. Negative ids count from the "
            "end.",
     .example = "gather([[1, 2, 3], [4, 5, 6]], [2, 0], axis=1)",
     .result = "[[3, 1], [6, 4]]"},
    {.signature = "take_along(x, ids, axis)",
     .function = builtin_pair_with_int,
     .data = &(const PairWithInt){ts_take_along},
     .doc = "Picks other positions along `axis` for each place on the remaining axes, as with the result of `argsort`. "
            "`ids` has the rank of `x`, and the remaining axes broadcast.",
     .example = "take_along([[1, 2], [3, 4]], [[1], [0]], 1)",
     .result = "[[2], [3]]"},
    {.signature = "scatter_add(x, indices, updates)",
     .function = builtin_scatter_add,
     .doc = "`x` with each of `updates` added to the element or slice that the matching row of `indices` names. Rows "
            "may repeat. Like `with`, it keeps the dtype of a strong `x`, and works in place when nothing else holds "
            "it.",
     .example = "scatter_add([0, 0, 0], [[2], [0], [2]], [1, 2, 3])",
     .result = "[2, 0, 4]"},
    {.signature = "segment_sum(x, ids, count)",
     .function = builtin_pair_with_int,
     .data = &(const PairWithInt){ts_segment_sum},
     .doc = "Sums by group: row `i` of the `count` rows is the sum of the rows of `x` whose id is `i`. The ids need "
            "not be sorted, and one that is negative or not below `count` is an error.",
     .example = "segment_sum([1, 2, 3], [1, 0, 1], 3)",
     .result = "[2, 4, 0]"},
};

const LibraryTopic search_topic = LIBRARY_TOPIC("Reducing, searching, gathering", rows);
