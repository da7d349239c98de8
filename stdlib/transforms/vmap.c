// The function is called once, on placeholders for one example, and its graph is replayed with the batch rules. If that
// cannot be done, it is called for each example.
#include "stdlib/transforms/vmap.h"

#include <inttypes.h>

#include "stdlib/transforms/flat.h"
#include "stdlib/transforms/transformed.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/batch.h"

enum { UNKNOWN_LENGTH = -1 };

typedef struct {
    Vm *vm;
    Value function, named;
    Flat batch; // the tuple of arguments, with a tensor for each mapped leaf, whose mapped axis has been moved to the
                // front
    int64_t length;
} Mapping;

static bool map_leaf(Mapping *mapping, size_t argument, int64_t axis, Tensor **leaf) {
    Tensor *x = *leaf;
    if (axis < -ts_rank(x) || axis >= ts_rank(x))
        return ts_fail("cannot map over axis %" PRId64 " of argument %zu, which has the shape %s" HINT
                       "an argument that is not mapped has `none` in `axes`",
                       axis, argument, TS_SHOW(&x->shape));
    int64_t length = ts_dim(x, (int)axis);
    if (mapping->length != UNKNOWN_LENGTH && length != mapping->length)
        return ts_fail("the mapped axes differ in length: %" PRId64 ", but %" PRId64 " in argument %zu, of shape %s",
                       mapping->length, length, argument, TS_SHOW(&x->shape));
    mapping->length = length;
    *leaf = ts_move_axis(x, axis, 0);
    ts_release(x);
    return *leaf;
}

// `next` is the position of the argument's first leaf, and moves past its last.
static bool map_argument(Mapping *mapping, size_t argument, Value axis_value, size_t *next) {
    Leaves leaves;
    leaves_init(&leaves);
    int64_t axis = 0;
    bool mapped = axis_value.kind != VALUE_NONE;
    bool ok = (!mapped || value_to_int(axis_value, &axis)) &&
              tree_flatten(mapping->batch.tree.as.tuple->items[argument], &leaves);
    for (size_t i = 0; ok && i < leaves.count; i++) {
        Tensor **leaf = &mapping->batch.tensors[(*next)++];
        if (mapped && *leaf) {
            ok = map_leaf(mapping, argument, axis, leaf);
        } else {
            ts_release(*leaf);
            *leaf = NULL;
        }
    }
    leaves_free(&leaves);
    return ok;
}

static bool prepare(Mapping *mapping, Value axes, const Arguments *arguments) {
    if (axes.kind == VALUE_TUPLE && axes.as.tuple->count != arguments->count)
        return ts_fail("`axes` has %zu item%s, but the call has %zu positional argument%s", axes.as.tuple->count,
                       plural((int64_t)axes.as.tuple->count), arguments->count, plural((int64_t)arguments->count));
    Value all = tuple_copy(arguments->values, arguments->count);
    bool ok = flat_init(&mapping->batch, all, FLAT_ALL);
    value_release(all);
    size_t next = 0;
    for (size_t i = 0; ok && i < arguments->count; i++)
        ok = map_argument(mapping, i, axes.kind == VALUE_TUPLE ? axes.as.tuple->items[i] : axes, &next);
    return ok && (mapping->length != UNKNOWN_LENGTH || ts_fail("no argument has a tensor to map over"));
}

static Value call_on(const Mapping *mapping, const Flat *example) {
    Value arguments = flat_tree(example), result = FAILED;
    if (!value_failed(arguments))
        result = vm_call_named(mapping->vm, mapping->function, arguments.as.tuple->items, arguments.as.tuple->count,
                               mapping->named);
    value_release(arguments);
    return result;
}

static Tensor *placeholder_for_example(const Tensor *batch) {
    Shape shape = batch->shape;
    ts_shape_remove(&shape, 0);
    return ts_placeholder(ts_type(batch), &shape, NULL);
}

static Value check_leaf(void *context, Value leaf) {
    (void)context;
    if (value_is_tensor(leaf) || leaf.kind == VALUE_NONE)
        return value_retain(leaf);
    ts_error_set(TS_NO_VALUE, "the function gives %s", VALUE_DESCRIBE(leaf));
    return FAILED;
}

static Value by_tracing(const Mapping *mapping) {
    Flat example, output = {0}, results = {0};
    bool ok = flat_init_empty(&example, &mapping->batch);
    for (size_t i = 0; ok && i < example.count; i++)
        ok = !mapping->batch.tensors[i] || (example.tensors[i] = placeholder_for_example(mapping->batch.tensors[i]));
    Trace trace;
    ts_trace_begin(&trace);
    Value result = ok ? call_on(mapping, &example) : FAILED;
    ts_trace_end(&trace);
    if (!value_failed(result))
        value_replace(&result, value_is_action(result) ? ABSENT : tree_map(result, check_leaf, NULL));
    if (result.kind != VALUE_ABSENT) {
        ok = flat_init(&output, result, FLAT_ALL) && flat_init_empty(&results, &output);
        Graph graph = {example.tensors, output.tensors, example.count, output.count, &trace};
        ok = ok && ts_replay_batched(&graph, mapping->batch.tensors, mapping->length, results.tensors);
        value_replace(&result, ok ? flat_tree(&results) : FAILED);
    }
    flat_free(&results);
    flat_free(&output);
    flat_free(&example);
    ts_trace_free(&trace);
    return result;
}

static Value call_example(const Mapping *mapping, int64_t index) {
    Flat example;
    bool ok = flat_init_empty(&example, &mapping->batch) && ts_keep_going();
    for (size_t i = 0; ok && i < example.count; i++)
        ok = !mapping->batch.tensors[i] || (example.tensors[i] = ts_select(mapping->batch.tensors[i], 0, index));
    Value result = ok ? call_on(mapping, &example) : FAILED;
    flat_free(&example);
    return result;
}

static Value by_looping(const Mapping *mapping, bool running) {
    Value results = tuple_new((size_t)mapping->length);
    for (int64_t i = 0; !value_failed(results) && i < mapping->length; i++) {
        Value *result = &results.as.tuple->items[i];
        *result = running ? vm_resolve(mapping->vm, call_example(mapping, i)) : call_example(mapping, i);
        if (value_failed(*result) || (!running && value_is_action(*result))) {
            value_replace(&results, value_failed(*result) ? FAILED : ABSENT);
            return results;
        }
    }
    if (value_failed(results))
        return FAILED;
    value_replace(&results, tree_stack(results.as.tuple->items, results.as.tuple->count));
    if (value_failed(results) && ts_error_status() == TS_INVALID)
        value_replace_hint("the results are stacked; to keep them apart, `map` over `to_tuple(xs)`");
    return results;
}

Value vmap_call(Vm *vm, Value function, Value axes, const Arguments *arguments, bool running) {
    Mapping mapping = {vm, function, arguments->named, .length = UNKNOWN_LENGTH};
    Value result = FAILED;
    if (prepare(&mapping, axes, arguments)) {
        int notes = vm_profile_note_count(vm);
        result = running ? FAILED : by_tracing(&mapping);
        if (value_failed(result))
            vm_profile_withdraw_notes(vm, notes);
        if (running)
            transformed_note(vm, "vmap ran a loop", "the function gives a Build action");
        if (value_failed(result) && (running || transformed_fall_back(vm, "vmap ran a loop")))
            result = by_looping(&mapping, running);
    }
    flat_free(&mapping.batch);
    return result;
}

static Value apply_vmap(const TransformedCall *call) {
    return vmap_call(call->vm, call->self->held[0], call->self->held[1], call->arguments, call->running);
}

static const Transform vmap_transform = TRANSFORM("vmap", apply_vmap);

static Value builtin_vmap(Invocation *call) {
    Value axes = call->args[1];
    bool ok = axes.kind == VALUE_TUPLE || value_is_integer(axes);
    for (size_t i = 0; axes.kind == VALUE_TUPLE && i < axes.as.tuple->count; i++)
        ok &= axes.as.tuple->items[i].kind == VALUE_NONE || value_is_integer(axes.as.tuple->items[i]);
    ok = ok || arg_fail(call, 1, "an axis, or a tuple with an axis or none for each argument");
    return ok ? transformed_new(call, &vmap_transform, 2) : FAILED;
}

static const LibraryRow rows[] = {
    {.signature = "vmap(f, axes=0)",
     .function = builtin_vmap,
     .doc =
         "The function that applies `f` to each slice of its arguments and stacks the results along a new first axis, "
         "as a loop would, but with whole-batch kernels. `axes` is the axis to map over, or a tuple with an axis or "
         "`none` for each "
         "argument. Where `f` cannot be traced, as when it branches on its data or returns an action, it does run a "
         "loop.",
     .example = "vmap((row, w) => sum(row * w), axes=(0, none))([[1, 2], [3, 4]], [10, 1])",
     .result = "[12, 34]"},
};

const LibraryTopic vmap_topic = LIBRARY_TOPIC("Gradients", rows);
