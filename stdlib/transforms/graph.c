// Graphs in TensorFlow's style: rendered tensors and placeholders, their gradients, and running them.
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
    Tensor *x = value_to_tensor(leaf), *rendered = ts_render(x);
    ts_release(x);
    return value_tensor(rendered);
}

static Value builtin_render(Invocation *call) {
    return tree_map(call->args[0], render_leaf, NULL);
}

static Value check_source(void *context, Value leaf) {
    (void)context;
    const Tensor *x = leaf.kind == VALUE_TENSOR ? leaf.as.tensor : NULL;
    if (leaf.kind != VALUE_NONE && !(x && (ts_is_rendered(x) || ts_placeholder_info(x))))
        return value_fail("`xs` must hold rendered tensors or placeholders, but has %s" HINT
                          "write `x <- render(…)` before computing from x, or use `grad` on a function",
                          VALUE_DESCRIBE(leaf));
    if (ts_is_weak_integer(x))
        return value_fail("`xs` has a rendered integer, which has no gradient" HINT
                          "render a float, as in `render(3.0)`");
    return NONE;
}

static bool check_sources(Value tree) {
    Value checked = tree_map(tree, check_source, NULL);
    value_release(checked);
    return !value_failed(checked);
}

static Value builtin_gradients(Invocation *call) {
    Recording recording = {0};
    Flat ones = {0};
    bool ok = arg_tensor_tree(call, 0) && check_sources(call->args[1]) &&
              flat_init(&recording.input, call->args[1], FLAT_INEXACT) && recording_trace(&recording, call->args[0]) &&
              flat_init_empty(&ones, &recording.output);
    for (size_t i = 0; ok && i < ones.count; i++) {
        const Tensor *y = recording.output.tensors[i];
        ok = !y || (ones.tensors[i] = ts_full(ts_type(y), &y->shape, 1));
    }
    Value gradients = ok ? recording_backward(&recording, ones.tensors) : FAILED;
    flat_free(&ones);
    recording_free(&recording);
    return gradients;
}

// What feeds a placeholder that was made from a variable.
typedef struct {
    Attachment attachment;
    Value variable;
    size_t leaf;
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
    Tensor *placeholder = ts_placeholder(type, shape, &(PlaceholderInfo){name, &source->attachment});
    ts_attachment_hold(&source->attachment, false);
    return placeholder;
}

static Value placeholders_for_variable(void *context, Value variable) {
    (void)context;
    if (variable.kind != VALUE_REF)
        return value_fail("expected a shape, a variable or a tree of variables, but it has %s",
                          VALUE_DESCRIBE(variable));
    const Ref *ref = variable.as.ref;
    if (ref->value.kind == VALUE_ABSENT)
        return value_tensor(placeholder_for_leaf(variable, 0, ts_strong(ref->dtype), &ref->shape));
    Flat now, placeholders = {0};
    bool ok = flat_init(&now, ref->value, FLAT_ALL) && flat_init_empty(&placeholders, &now);
    for (size_t i = 0; ok && i < now.count; i++)
        ok = !now.tensors[i] || (placeholders.tensors[i] = placeholder_for_leaf(variable, i, ts_type(now.tensors[i]),
                                                                                &now.tensors[i]->shape));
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
    if (!arg_ints(call, 0, &shape) || !arg_dtype(call, 1, &dtype) ||
        (!arg_is_none(call, 2) && !arg_string(call, 2, &info.name)))
        return FAILED;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dim[axis] == -1)
            return value_fail("a placeholder's shape is fixed, but %s has -1" HINT
                              "write a function and use `jit`, which compiles it for each shape that it meets",
                              TS_SHOW(&shape));
    return value_tensor(ts_placeholder(ts_strong(dtype), &shape, &info));
}

// The placeholders of a run, each with its value. Both are temporaries.
typedef struct {
    Tensor **placeholders, **values;
    size_t count, placeholder_capacity, value_capacity;
} Feeds;

static bool add_feed(Feeds *feeds, Tensor *placeholder, Value value) {
    const String *name = ts_placeholder_info(placeholder)->name;
    Tensor *x = ts_tmp(value_to_tensor(value));
    if (x && !ts_shape_equal(&x->shape, &placeholder->shape))
        return ts_fail("the placeholder%s%s has the shape %s, but is fed %s", name ? " " : "", ts_string_bytes(name),
                       TS_SHOW(&placeholder->shape), TS_SHOW(&x->shape));
    if (x && ts_dtypes[x->dtype].kind > ts_dtypes[placeholder->dtype].kind &&
        !(ts_is_integer(x->dtype) && ts_is_integer(placeholder->dtype)))
        return ts_fail("the placeholder%s%s holds %s, but is fed %s", name ? " " : "", ts_string_bytes(name),
                       ts_dtype_name(placeholder->dtype), ts_dtype_name(x->dtype));
    if (!(x = ts_tmp(ts_coerce(x, ts_type(placeholder)))) ||
        !ts_reserve(&feeds->placeholders, &feeds->placeholder_capacity, feeds->count + 1, sizeof(Tensor *)) ||
        !ts_reserve(&feeds->values, &feeds->value_capacity, feeds->count + 1, sizeof(Tensor *)))
        return false;
    feeds->placeholders[feeds->count] = placeholder;
    feeds->values[feeds->count++] = x;
    return true;
}

static bool is_fed(const Feeds *feeds, size_t count, const Tensor *placeholder) {
    for (size_t i = 0; i < count; i++)
        if (feeds->placeholders[i] == placeholder)
            return true;
    return false;
}

static Value add_given_leaf(void *context, const Value *pair) {
    Feeds *feeds = context;
    if (pair[0].kind != VALUE_TENSOR || !ts_placeholder_info(pair[0].as.tensor))
        return value_fail("only a placeholder can be fed, but the feed is for %s", VALUE_DESCRIBE(pair[0]));
    if (is_fed(feeds, feeds->count, pair[0].as.tensor))
        return value_fail("a placeholder is fed twice");
    return value_none_if(add_feed(feeds, pair[0].as.tensor, pair[1]));
}

static bool add_given(Feeds *feeds, Value pair) {
    if (pair.kind != VALUE_TUPLE || pair.as.tuple->count != 2)
        return ts_fail("a feed is a pair (placeholder, value), got %s", VALUE_DESCRIBE(pair));
    Value added = tree_map_many(pair.as.tuple->items, 2, add_given_leaf, feeds);
    value_release(added);
    return !value_failed(added);
}

static bool add_variable(Feeds *feeds, Tensor *placeholder, const VariableLeaf *source) {
    Leaves leaves;
    leaves_init(&leaves);
    Value now = ref_read(source->variable.as.ref);
    bool ok = !value_failed(now) && tree_flatten(now, &leaves) &&
              (source->leaf < leaves.count || ts_fail("a variable has lost a part since its placeholder was made")) &&
              add_feed(feeds, placeholder, leaves.items[source->leaf]);
    leaves_free(&leaves);
    value_release(now);
    return ok;
}

// Feeds the placeholders of variables, and fails for any other that has no value.
static bool complete(Feeds *feeds, const Flat *fetches) {
    Tape tape;
    size_t given = feeds->count;
    bool ok = ts_tape_record(&tape, TAPE_EVERYTHING, NULL, 0, fetches->tensors, fetches->count);
    for (size_t i = 0; ok && i < tape.count; i++) {
        Tensor *x = tape.entries[i].tensor;
        const PlaceholderInfo *info = ts_placeholder_info(x);
        if (info && !is_fed(feeds, given, x))
            ok =
                info->attachment ? add_variable(feeds, x, (const VariableLeaf *)info->attachment) : ts_fail_no_value(x);
    }
    ts_tape_free(&tape);
    return ok;
}

static Value builtin_run(Invocation *call) {
    const Tuple *given = call->args[1].as.tuple;
    Feeds feeds = {0};
    Flat fetches = {0}, results = {0};
    bool ok =
        arg_tensor_tree(call, 0) && flat_init(&fetches, call->args[0], FLAT_ALL) && flat_init_empty(&results, &fetches);
    for (size_t i = 0; ok && i < given->count; i++)
        ok = add_given(&feeds, given->items[i]);
    ok = ok && complete(&feeds, &fetches) &&
         ts_replay(&(Graph){feeds.placeholders, fetches.tensors, feeds.count, fetches.count, NULL}, feeds.values,
                   results.tensors);
    Value result = ok ? flat_tree(&results) : FAILED;
    flat_free(&results);
    flat_free(&fetches);
    ts_free(feeds.placeholders);
    ts_free(feeds.values);
    return result;
}

static const LibraryRow rows[] = {
    {.signature = "render(x)",
     .effect = EFFECT_ACTION,
     .function = builtin_render,
     .doc = "Gives a tensor or a tree an identity. What is computed from the result remembers how, for `gradients`, "
            "and keeps "
            "that history for as long as it lives.",
     .example = "x <- render(3.0); gradients(x * x, x)",
     .result = "6.0"},
    {.signature = "gradients(y, xs)",
     .effect = EFFECT_ACTION,
     .function = builtin_gradients,
     .doc = "The gradient of the sum of `y` for each leaf of `xs`, a tree of rendered tensors or placeholders; zeros "
            "where `y` "
            "does not depend on one. The results can be differentiated again.",
     .example = "x <- render(2.0); d <- gradients(x ** 3, x); (d, gradients(d, x)!)",
     .result = "(12.0, 12.0)"},
    {.signature = "placeholder(shape, dtype=f32, name=none)",
     .effect = EFFECT_ACTION,
     .function = builtin_placeholder,
     .doc = "A tensor of a fixed shape with no value yet. Pure functions of it build a graph for `run`. Given a "
            "variable, or a "
            "tree of them, in place of a shape, it gives placeholders that every `run` feeds with the variable's value "
            "at that moment.",
     .example = "x <- placeholder([2]); shape(x * [[1], [2], [3]])",
     .result = "[3, 2]"},
    {.signature = "run(fetches, ...feeds)",
     .effect = EFFECT_ACTION,
     .function = builtin_run,
     .doc =
         "Computes the tree `fetches`. Each feed is a pair `(placeholder, value)`, or a pair of matching trees. Equal "
         "subexpressions are computed once, and only what the fetches need.",
     .example = "a <- placeholder([]); b <- placeholder([]); run(a * b + a, (a, 2), (b, 3))",
     .result = "8.0"},
};

const LibraryTopic graph_topic = LIBRARY_TOPIC("Gradients", rows);
