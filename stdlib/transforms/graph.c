// Graphs in TensorFlow's style: rendered tensors and placeholders, their gradients, and running them.
#include <assert.h>

#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tuple.h"
#include "stdlib/transforms/recording.h"
#include "tensor/compile/replay.h"
#include "tensor/graph/scope.h"
#include "tensor/ops/shape/view.h"

static Value render_leaf(void *context, Value leaf) {
    (void)context;
    if (leaf.kind == VALUE_NONE)
        return NONE;
    Tensor *x = value_to_tensor(leaf);
    Tensor *rendered = ts_render(x);
    ts_release(x);
    return value_tensor(rendered);
}

static Value builtin_render(Invocation *call) {
    return tree_map(call->args[0], render_leaf, NULL);
}

static bool is_placeholder(Value value) {
    return value.kind == VALUE_TENSOR && ts_placeholder_info(value.as.tensor);
}

static bool is_rendered(Value value) {
    return value.kind == VALUE_TENSOR && ts_is_rendered(value.as.tensor);
}

static Value check_source(void *context, Value leaf) {
    (void)context;
    if (leaf.kind == VALUE_NONE)
        return NONE;
    if (!is_rendered(leaf) && !is_placeholder(leaf))
        return value_fail("`xs` must hold rendered tensors or placeholders, but has %s" HINT
                          "write `x <- render(…)` before computing from x, or use `grad` on a function",
                          VALUE_DESCRIBE(leaf));
    if (ts_is_weak_integer(leaf.as.tensor))
        return value_fail("`xs` has a rendered integer, which has no gradient" HINT
                          "render a float, as in `render(3.0)`");
    return NONE;
}

static bool check_sources(Value tree) {
    Value checked = tree_map(tree, check_source, NULL);
    value_release(checked);
    return !value_failed(checked);
}

// No function is called: the tape comes from the history that `y` already has.
static bool record_history(Recording *recording, Value y, Value xs) {
    if (!flat_init(&recording->input, xs, FLAT_INEXACT))
        return false;
    return recording_trace(recording, y);
}

// The seeds that give the gradient of the sum of the outputs.
static bool make_ones(Flat *ones, const Flat *outputs) {
    if (!flat_init_empty(ones, outputs))
        return false;
    for (size_t i = 0; i < outputs->count; i++) {
        const Tensor *y = outputs->tensors[i];
        if (!y)
            continue;
        ones->tensors[i] = ts_full(ts_type(y), &y->shape, 1);
        if (!ones->tensors[i])
            return false;
    }
    return true;
}

static Value gradients_of_sum(const Recording *recording) {
    Flat ones;
    Value gradients = FAILED;
    if (make_ones(&ones, &recording->output))
        gradients = recording_backward(recording, ones.tensors);
    flat_free(&ones);
    return gradients;
}

static Value builtin_gradients(Invocation *call) {
    if (!arg_tensor_tree(call, 0) || !check_sources(call->args[1]))
        return FAILED;
    Recording recording = {0};
    Value gradients = FAILED;
    if (record_history(&recording, call->args[0], call->args[1]))
        gradients = gradients_of_sum(&recording);
    recording_free(&recording);
    return gradients;
}

// What feeds a placeholder that was made from a variable.
typedef struct {
    Attachment attachment;
    Value variable;
    size_t leaf; // its position among the leaves of the variable's value
} VariableLeaf;

static void variable_leaf_destroy(Attachment *attachment) {
    value_release(((VariableLeaf *)attachment)->variable);
    ts_free(attachment);
}

static Tensor *placeholder_for_leaf(Value variable, size_t leaf, ElementType type, const Shape *shape) {
    String *name = NULL;
    if (variable.as.ref->name.kind != VALUE_NONE && !value_to_string(variable.as.ref->name, &name))
        return NULL;
    VariableLeaf *source = ts_alloc(sizeof *source);
    if (!source)
        return NULL;
    *source = (VariableLeaf){{1, variable_leaf_destroy}, value_retain(variable), leaf};
    Tensor *placeholder = ts_placeholder(type, shape, &(PlaceholderInfo){name, .attachment = &source->attachment});
    ts_attachment_hold(&source->attachment, false); // The placeholder has its own count.
    return placeholder;
}

// One for each tensor of `now`, the variable's value.
static bool make_placeholders(Flat *placeholders, Value variable, const Flat *now) {
    if (!flat_init_empty(placeholders, now))
        return false;
    for (size_t i = 0; i < now->count; i++) {
        const Tensor *x = now->tensors[i];
        if (!x)
            continue;
        placeholders->tensors[i] = placeholder_for_leaf(variable, i, ts_type(x), &x->shape);
        if (!placeholders->tensors[i])
            return false;
    }
    return true;
}

static Value placeholders_for_variable(void *context, Value variable) {
    (void)context;
    if (variable.kind != VALUE_REF)
        return value_fail("expected a shape, a variable or a tree of variables, but it has %s",
                          VALUE_DESCRIBE(variable));
    const Ref *ref = variable.as.ref;
    // A variable that has not been written yet knows the type and the shape that it will have.
    if (ref->value.kind == VALUE_ABSENT)
        return value_tensor(placeholder_for_leaf(variable, 0, ts_strong(ref->dtype), &ref->shape));
    Flat now;
    Flat placeholders = {0};
    bool ok = flat_init(&now, ref->value, FLAT_ALL);
    if (ok)
        ok = make_placeholders(&placeholders, variable, &now);
    Value tree = ok ? flat_tree(&placeholders) : FAILED;
    flat_free(&placeholders);
    flat_free(&now);
    return tree;
}

static Value builtin_placeholder(Invocation *call) {
    if (!value_is_tensor(call->args[0]) && !value_is_integer_list(call->args[0]))
        return tree_map(call->args[0], placeholders_for_variable, NULL);
    Shape shape;
    DType dtype;
    PlaceholderInfo info = {0};
    if (!arg_ints(call, 0, &shape) || !arg_dtype(call, 1, &dtype))
        return FAILED;
    if (!arg_is_none(call, 2) && !arg_string(call, 2, &info.name))
        return FAILED;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dim[axis] == -1)
            return value_fail("a placeholder's shape is fixed, but %s has -1" HINT
                              "write a function and use `jit`, which compiles it for each shape that it meets",
                              TS_SHOW(&shape));
    return value_tensor(ts_placeholder(ts_strong(dtype), &shape, &info));
}

// The placeholders of a run, which are borrowed, each with its value, which is a temporary.
typedef struct {
    Tensor **placeholders, **values;
    size_t count, placeholder_capacity, value_capacity;
} PlaceholderFeeds;

// A value may not be of a higher kind than its placeholder, as a float is than an integer. Signs do not count.
static bool can_feed(DType given, DType wanted) {
    if (ts_is_integer(given) && ts_is_integer(wanted))
        return true;
    return ts_dtypes[given].kind <= ts_dtypes[wanted].kind;
}

static bool check_feed(const Tensor *placeholder, const Tensor *x) {
    const String *name = ts_placeholder_info(placeholder)->name;
    const char *space = name ? " " : "";
    if (!ts_shape_equal(&x->shape, &placeholder->shape))
        return ts_fail("the placeholder%s%s has the shape %s, but is fed %s", space, ts_string_bytes(name),
                       TS_SHOW(&placeholder->shape), TS_SHOW(&x->shape));
    if (!can_feed(x->dtype, placeholder->dtype))
        return ts_fail("the placeholder%s%s holds %s, but is fed %s", space, ts_string_bytes(name),
                       ts_dtype_name(placeholder->dtype), ts_dtype_name(x->dtype));
    return true;
}

// The value as a tensor of the placeholder's type.
static Tensor *tmp_feed_for(const Tensor *placeholder, Value value) {
    Tensor *x = ts_tmp(value_to_tensor(value));
    if (!x || !check_feed(placeholder, x))
        return NULL;
    return ts_tmp(ts_coerce(x, ts_type(placeholder)));
}

static bool add_feed(PlaceholderFeeds *feeds, Tensor *placeholder, Value value) {
    assert(ts_placeholder_info(placeholder));
    Tensor *x = tmp_feed_for(placeholder, value);
    if (!x)
        return false;
    if (!ts_reserve(&feeds->placeholders, &feeds->placeholder_capacity, feeds->count + 1, sizeof(Tensor *)))
        return false;
    if (!ts_reserve(&feeds->values, &feeds->value_capacity, feeds->count + 1, sizeof(Tensor *)))
        return false;
    feeds->placeholders[feeds->count] = placeholder;
    feeds->values[feeds->count] = x;
    feeds->count++;
    return true;
}

// Whether a placeholder is among the first `count`.
static bool is_fed(const PlaceholderFeeds *feeds, size_t count, const Tensor *placeholder) {
    for (size_t i = 0; i < count; i++)
        if (feeds->placeholders[i] == placeholder)
            return true;
    return false;
}

static Value add_given_leaf(void *context, const Value *pair) {
    PlaceholderFeeds *feeds = context;
    if (!is_placeholder(pair[0]))
        return value_fail("only a placeholder can be fed, but the feed is for %s", VALUE_DESCRIBE(pair[0]));
    Tensor *placeholder = pair[0].as.tensor;
    if (is_fed(feeds, feeds->count, placeholder))
        return value_fail("a placeholder is fed twice");
    return value_none_if(add_feed(feeds, placeholder, pair[1]));
}

static bool add_given(PlaceholderFeeds *feeds, Value pair) {
    if (pair.kind != VALUE_TUPLE || pair.as.tuple->count != 2)
        return ts_fail("a feed is a pair (placeholder, value), got %s", VALUE_DESCRIBE(pair));
    Value added = tree_map_many(pair.as.tuple->items, 2, add_given_leaf, feeds);
    value_release(added);
    return !value_failed(added);
}

// Feeds a placeholder with a leaf of its variable's present value.
static bool add_variable(PlaceholderFeeds *feeds, Tensor *placeholder, const VariableLeaf *source) {
    Value now = ref_read(source->variable.as.ref);
    if (value_failed(now))
        return false;
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(now, &leaves);
    if (ok && source->leaf >= leaves.count)
        ok = ts_fail("a variable has lost a part since its placeholder was made");
    if (ok)
        ok = add_feed(feeds, placeholder, leaves.items[source->leaf]);
    leaves_free(&leaves);
    value_release(now);
    return ok;
}

// Feeds the placeholders of variables that the fetches need, and fails for any other that has no value.
static bool add_missing(PlaceholderFeeds *feeds, const Flat *fetches) {
    // A tape has each tensor once, so only the feeds that were given can have it already.
    size_t given = feeds->count;
    Tape tape;
    bool ok = ts_tape_record(&tape, TAPE_EVERYTHING, NULL, 0, fetches->tensors, fetches->count);
    for (size_t i = 0; ok && i < tape.count; i++) {
        Tensor *x = tape.entries[i].tensor;
        const PlaceholderInfo *info = ts_placeholder_info(x);
        if (!info || is_fed(feeds, given, x))
            continue;
        if (info->attachment)
            ok = add_variable(feeds, x, (const VariableLeaf *)info->attachment);
        else
            ok = ts_fail_no_value(x);
    }
    ts_tape_free(&tape);
    return ok;
}

// One call of `run`. It starts zeroed.
typedef struct {
    Flat fetches, results;
    PlaceholderFeeds feeds;
} GraphRun;

static Value run_graph(GraphRun *run, Value fetches, const Tuple *given) {
    if (!flat_init(&run->fetches, fetches, FLAT_ALL))
        return FAILED;
    if (!flat_init_empty(&run->results, &run->fetches))
        return FAILED;
    for (size_t i = 0; i < given->count; i++)
        if (!add_given(&run->feeds, given->items[i]))
            return FAILED;
    if (!add_missing(&run->feeds, &run->fetches))
        return FAILED;
    Graph graph = {.placeholders = run->feeds.placeholders,
                   .placeholder_count = run->feeds.count,
                   .outputs = run->fetches.tensors,
                   .output_count = run->fetches.count};
    if (!ts_replay(&graph, run->feeds.values, run->results.tensors))
        return FAILED;
    return flat_tree(&run->results);
}

static Value builtin_run(Invocation *call) {
    if (!arg_tensor_tree(call, 0))
        return FAILED;
    GraphRun run = {0};
    Value result = run_graph(&run, call->args[0], call->args[1].as.tuple);
    flat_free(&run.results);
    flat_free(&run.fetches);
    ts_free(run.feeds.placeholders);
    ts_free(run.feeds.values);
    return result;
}

static const LibraryRow rows[] = {
    {.signature = "render(x)",
     .effect = EFFECT_ACTION,
     .function = builtin_render,
     .doc = "Gives a tensor or a tree an identity. What is computed from the result remembers how, for `gradients`, "
            "and keeps that history for as long as it lives.",
     .example = "x <- render(3.0); gradients(x * x, x)",
     .result = "6.0"},
    {.signature = "gradients(y, xs)",
     .effect = EFFECT_ACTION,
     .function = builtin_gradients,
     .doc = "The gradient of the sum of `y` for each leaf of `xs`, a tree of rendered tensors or placeholders; zeros "
            "where `y` does not depend on one. The results can be differentiated again.",
     .example = "x <- render(2.0); d <- gradients(x ** 3, x); (d, gradients(d, x)!)",
     .result = "(12.0, 12.0)"},
    {.signature = "placeholder(shape, dtype=f32, name=none)",
     .effect = EFFECT_ACTION,
     .function = builtin_placeholder,
     .doc = "A tensor of a fixed shape with no value yet. Pure functions of it build a graph for `run`. Given a "
            "variable, or a tree of them, in place of a shape, it gives placeholders that every `run` feeds with the "
            "variable's value at that moment.",
     .example = "x <- placeholder([2]); shape(x * [[1], [2], [3]])",
     .result = "[3, 2]"},
    {.signature = "run(fetches, ...feeds)",
     .effect = EFFECT_ACTION,
     .function = builtin_run,
     .doc = "Computes the tree `fetches`. Each feed is a pair `(placeholder, value)`, or a pair of matching trees. "
            "Equal subexpressions are computed once, and only what the fetches need.",
     .example = "a <- placeholder([]); b <- placeholder([]); run(a * b + a, (a, 2), (b, 3))",
     .result = "8.0"},
};

const LibraryTopic graph_topic = LIBRARY_TOPIC("Gradients", rows);
