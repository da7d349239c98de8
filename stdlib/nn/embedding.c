// Embeddings, and the sparse gradients of their tables.
#include "tensor/ops/nn/embedding.h"

#include <assert.h>
#include <math.h>

#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/index/sparse.h"

static Value builtin_embedding_lookup(Invocation *call) {
    if (call->args[0].kind != VALUE_TUPLE)
        return value_fail("`shards` must be a tuple of tables, got %s" HINT
                          "for one table, write `(table,)` or `table[ids]`",
                          VALUE_DESCRIBE(call->args[0]));
    const Tuple *given = call->args[0].as.tuple;
    // Reading a variable is an effect, so with one among the shards the call gives an action.
    for (size_t i = 0; i < given->count; i++)
        if (given->items[i].kind == VALUE_REF && !call->running)
            return library_defer(call);
    Tensor *const *shards;
    int count;
    value_replace(&call->args[0], ref_read_tree(call->args[0]));
    if (value_failed(call->args[0]) || !arg_tensors(call, 0, &shards, &count))
        return FAILED;
    return value_tensor(ts_embedding_lookup(shards, count, arg_tensor(call, 1)));
}

// The parameters of `embedding_bag`.
enum { INPUT, WEIGHT, OFFSETS, MAX_NORM, NORM_TYPE, BY_FREQUENCY, MODE, SPARSE, SAMPLE_WEIGHTS, LAST_OFFSET, PADDING };

static bool bag_options(Invocation *call, BagOptions *options) {
    static const char *const modes[] = {[BAG_SUM] = "sum", [BAG_MEAN] = "mean", [BAG_MAX] = "max", NULL};
    *options = (BagOptions){.limit.max_norm = INFINITY, .has_padding = !arg_is_none(call, PADDING)};
    if (!arg_optional_tensor(call, OFFSETS, &options->offsets))
        return false;
    if (!arg_is_none(call, MAX_NORM) && !arg_float(call, MAX_NORM, &options->limit.max_norm))
        return false;
    if (!arg_float(call, NORM_TYPE, &options->limit.order) ||
        !arg_bool(call, BY_FREQUENCY, &options->scale_grad_by_freq))
        return false;
    int mode;
    if (!arg_choice(call, MODE, modes, &mode) || !arg_bool(call, SPARSE, &options->sparse))
        return false;
    options->mode = (BagMode)mode;
    if (!arg_optional_tensor(call, SAMPLE_WEIGHTS, &options->per_sample_weights) ||
        !arg_bool(call, LAST_OFFSET, &options->include_last_offset))
        return false;
    if (options->has_padding)
        return arg_int(call, PADDING, &options->padding);
    return true;
}

// The rows are rewritten last, so a call that fails leaves the variable as it was.
static Value bag_of_variable(Ref *variable, Tensor *ids, const BagOptions *options) {
    // These two references are given up before the rows are rewritten, so that the table can be unique then.
    Value now = ref_read(variable);
    Tensor *table = value_to_tensor(now);
    Value result = value_tensor(ts_embedding_bag(ids, table, options));
    ts_release(table);
    value_release(now);
    if (value_failed(result) || options->limit.max_norm == INFINITY)
        return result;
    assert(variable->value.kind == VALUE_TENSOR); // The lookup took it as a matrix.
    Tensor *known_ids = ts_tmp(ts_detach(ids));
    Value limited = value_tensor(ts_embedding_renorm(variable->value.as.tensor, known_ids, options->limit, true));
    if (value_failed(limited))
        return value_abandon(result);
    value_replace(&variable->value, limited);
    return result;
}

static Value builtin_embedding_bag(Invocation *call) {
    Value table = call->args[WEIGHT];
    if (table.kind == VALUE_REF && !call->running)
        return library_defer(call);
    BagOptions options;
    Tensor *ids = arg_tensor(call, INPUT);
    if (!ids || !bag_options(call, &options))
        return FAILED;
    if (table.kind == VALUE_REF)
        return bag_of_variable(table.as.ref, ids, &options);
    return value_tensor(ts_embedding_bag(ids, arg_tensor(call, WEIGHT), &options));
}

static Value builtin_embedding_renorm(Invocation *call) {
    NormLimit limit;
    bool moved = value_is_unique(call->args[0]);
    Tensor *table, *ids;
    if (!arg_required_tensor(call, 0, &table) || !arg_required_tensor(call, 1, &ids) ||
        !arg_float(call, 2, &limit.max_norm) || !arg_float(call, 3, &limit.order))
        return FAILED;
    return value_tensor(ts_embedding_renorm(table, ids, limit, moved));
}

static Value builtin_is_sparse(Invocation *call) {
    return value_bool(call->args[0].kind == VALUE_TENSOR && ts_is_sparse(call->args[0].as.tensor));
}

static Value dense_leaf(void *context, Value leaf) {
    (void)context;
    if (leaf.kind == VALUE_NONE)
        return NONE;
    return value_tensor(ts_to_dense(ts_tmp(value_to_tensor(leaf))));
}

static Value builtin_to_dense(Invocation *call) {
    return tree_map(call->args[0], dense_leaf, NULL);
}

static Value builtin_sparse_rows(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    if (!ts_is_sparse(x))
        return arg_reject(call, 0, "a sparse gradient, as embedding_bag(…, sparse=true) has");
    Tensor *ids, *rows;
    if (!ts_sparse_rows(x, &ids, &rows))
        return FAILED;
    return TUPLE_OF(value_tensor(ids), value_tensor(rows));
}

#define SPARSE_EXAMPLE "g = grad(w => sum(embedding_bag([[2, 0, 2]], w, mode=\"sum\", sparse=true)))(ones([4, 1])); "

static const LibraryRow rows[] = {
    {.signature = "embedding_lookup(shards, ids)",
     .effect = EFFECT_DEPENDS,
     .function = builtin_embedding_lookup,
     .doc = "The rows for `ids` of a table that is split into a tuple of `n` shards: id `i` is row `i // n` of shard "
            "`i % n`. If a shard is a variable, the result is an action.",
     .example = "embedding_lookup(([[0], [2], [4]], [[1], [3]]), [3, 4, 0])",
     .result = "[[3], [4], [0]]"},
    {.signature = "embedding_bag(input, weight, offsets=none, max_norm=none, norm_type=2, scale_grad_by_freq=false, "
                  "mode=\"mean\", "
                  "sparse=false, per_sample_weights=none, include_last_offset=false, padding_idx=none)",
     .effect = EFFECT_DEPENDS,
     .function = builtin_embedding_bag,
     .doc = "The `\"sum\"`, `\"mean\"` or `\"max\"` of each bag of rows of the table `weight`. A bag is a row of a "
            "matrix of ids, or the stretch of a vector of ids from one of `offsets` to the next; with "
            "`include_last_offset` the last offset is the vector's length. `padding_idx` is an id that is left out, "
            "and an empty bag is zeros. Rows with a `norm_type`-norm above `max_norm` are scaled down to it, outside "
            "the gradient. `per_sample_weights`, shaped as `input`, weights a sum. `scale_grad_by_freq` divides a "
            "row's gradient by its count in the whole input, and `sparse` makes the gradient hold only the rows that "
            "were used. If `weight` is a variable, the result is an action, and `max_norm` rewrites its rows.",
     .example = "embedding_bag([0, 2, 1], [[1.0, 2], [3, 4], [5, 6]], offsets=[0, 2])",
     .result = "[[3.0, 4.0], [3.0, 4.0]]"},
    {.signature = "embedding_renorm(weight, ids, max_norm, norm_type=2)",
     .function = builtin_embedding_renorm,
     .doc = "The table with those rows of `ids` whose norm is above `max_norm` scaled down to it, in place if nothing "
            "else holds the table.",
     .example = "embedding_renorm([[3.0, 4], [6, 8]], [0], 1)",
     .result = "[[0.6, 0.8], [6.0, 8.0]]"},
    {.signature = "is_sparse(g)",
     .function = builtin_is_sparse,
     .doc = "Whether a gradient holds only some rows. It stays so when it is added to another such, scaled by a "
            "number, clipped by `optim.clip_by_norm` or given by `jit`; any other operation sees it as dense.",
     .example = SPARSE_EXAMPLE "(is_sparse(g * 2), is_sparse(g + 1))",
     .result = "(true, false)"},
    {.signature = "to_dense(g)",
     .function = builtin_to_dense,
     .doc = "A sparse gradient, or each one in a tree, as an ordinary tensor.",
     .example = SPARSE_EXAMPLE "to_dense(g)",
     .result = "[[1.0], [0.0], [2.0], [0.0]]"},
    {.signature = "sparse_rows(g)",
     .function = builtin_sparse_rows,
     .doc = "`(ids, rows)`: the sorted, distinct ids of a sparse gradient's rows, and those rows.",
     .example = SPARSE_EXAMPLE "sparse_rows(g)",
     .result = "([0, 2], [[1.0], [2.0]])"},
};

const LibraryTopic embedding_topic = LIBRARY_TOPIC("Networks", rows);
