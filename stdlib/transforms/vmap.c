// The function is called once, on placeholders for one example, and its graph is replayed with the batch rules. If that
// cannot be done, it is called for each example.
#include "stdlib/transforms/vmap.h"

#include <inttypes.h>

#include "interpreter/trace/loop.h"
#include "interpreter/trace/setback.h"
#include "interpreter/trace/tracer.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/stacker.h"
#include "stdlib/datasets/sweep.h"
#include "stdlib/transforms/flat.h"
#include "stdlib/transforms/transformed.h"
#include "tensor/control/control.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/custom.h"

enum { UNKNOWN_LENGTH = -1 };

static const char RAN_A_LOOP[] = "vmap ran a loop";

typedef struct {
    Vm *vm;
    Value function, named;
    // The tuple of arguments, with a tensor for each mapped leaf, whose mapped axis has been moved to the front.
    Flat batch;
    int64_t length;
} Batching;

static bool map_leaf(Batching *batching, size_t argument, int64_t axis, Tensor **leaf) {
    Tensor *x = *leaf;
    if (axis < -ts_rank(x) || axis >= ts_rank(x))
        return ts_fail("cannot map over axis %" PRId64 " of argument %zu, which has the shape %s" HINT
                       "an argument that is not mapped has `none` in `axes`",
                       axis, argument, TS_SHOW(&x->shape));
    int64_t length = ts_dim(x, (int)axis);
    if (batching->length != UNKNOWN_LENGTH && length != batching->length)
        return ts_fail("the mapped axes differ in length: %" PRId64 ", but %" PRId64 " in argument %zu, of shape %s",
                       batching->length, length, argument, TS_SHOW(&x->shape));
    batching->length = length;
    *leaf = ts_move_axis(x, axis, 0);
    ts_release(x);
    return *leaf;
}

static bool count_leaves(Value tree, size_t *count) {
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(tree, &leaves);
    *count = leaves.count;
    leaves_free(&leaves);
    return ok;
}

// `next` is the position of the argument's first leaf, and moves past its last.
static bool map_argument(Batching *batching, size_t argument, Value axis_value, size_t *next) {
    bool mapped = axis_value.kind != VALUE_NONE;
    int64_t axis = 0;
    if (mapped && !value_to_int(axis_value, &axis))
        return false;
    size_t count;
    if (!count_leaves(batching->batch.tree.as.tuple->items[argument], &count))
        return false;
    for (size_t i = 0; i < count; i++) {
        Tensor **leaf = &batching->batch.tensors[(*next)++];
        if (!mapped) {
            ts_release(*leaf);
            *leaf = NULL;
        }
        if (*leaf && !map_leaf(batching, argument, axis, leaf))
            return false;
    }
    return true;
}

static bool prepare(Batching *batching, Value axes, const Arguments *arguments) {
    if (axes.kind == VALUE_TUPLE && axes.as.tuple->count != arguments->count)
        return ts_fail("`axes` has %zu item%s, but the call has %zu positional argument%s", axes.as.tuple->count,
                       plural((int64_t)axes.as.tuple->count), arguments->count, plural((int64_t)arguments->count));
    Value all = tuple_copy(arguments->values, arguments->count);
    bool ok = flat_init(&batching->batch, all, FLAT_ALL);
    value_release(all);
    if (!ok)
        return false;
    size_t next = 0;
    for (size_t i = 0; i < arguments->count; i++) {
        Value axis = axes.kind == VALUE_TUPLE ? axes.as.tuple->items[i] : axes;
        if (!map_argument(batching, i, axis, &next))
            return false;
    }
    if (batching->length == UNKNOWN_LENGTH)
        return ts_fail("no argument has a tensor to map over");
    return true;
}

static Value call_on(const Batching *batching, const Flat *example) {
    Value arguments = flat_tree(example);
    if (value_failed(arguments))
        return FAILED;
    const Tuple *tuple = arguments.as.tuple;
    Value result = vm_call_named(batching->vm, batching->function, tuple->items, tuple->count, batching->named);
    value_release(arguments);
    return result;
}

// ---- By tracing

static Tensor *placeholder_for_example(Tensor *batch) {
    if (batch->text_digits && ts_dim(batch, 0) > 0) {
        Tensor *first = ts_select(batch, 0, 0);
        Tensor *placeholder = ts_placeholder_for(first);
        ts_release(first);
        return placeholder;
    }
    Shape shape = batch->shape;
    ts_shape_remove(&shape, 0);
    return ts_placeholder(ts_type(batch), &shape, NULL);
}

static Value check_leaf(void *context, Value leaf) {
    (void)context;
    if (value_is_tensor(leaf) || leaf.kind == VALUE_NONE)
        return value_retain(leaf);
    ts_error_set(TS_DECLINED, "the function gives %s", VALUE_DESCRIBE(leaf));
    return FAILED;
}

static bool make_placeholders(const Batching *batching, Flat *example) {
    if (!flat_init_empty(example, &batching->batch))
        return false;
    for (size_t i = 0; i < example->count; i++) {
        if (!batching->batch.tensors[i])
            continue;
        example->tensors[i] = placeholder_for_example(batching->batch.tensors[i]);
        if (!example->tensors[i])
            return false;
    }
    return true;
}

// What a placeholder of the trace stands for: a batch, or if it belongs to an outer trace, itself.
static Tensor *stands_for(const Batching *batching, const Flat *example, Tensor *placeholder) {
    for (size_t i = 0; i < example->count; i++)
        if (example->tensors[i] == placeholder)
            return batching->batch.tensors[i];
    return placeholder;
}

// A loop would need the same value. If that depends on an outer trace, the loop would fail too, and trying it at every
// level of nested transforms would take exponential time. So the need is passed on.
static bool pass_need_outwards(const Batching *batching, const Flat *example, Tensor *needed) {
    Tape tape;
    Tensor *outer = NULL;
    bool ok = ts_tape_record(&tape, TAPE_EVERYTHING, NULL, 0, &needed, 1);
    for (size_t i = 0; ok && !outer && i < tape.count; i++) {
        if (!ts_placeholder_info(tape.entries[i].tensor))
            continue;
        Tensor *source = stands_for(batching, example, tape.entries[i].tensor);
        if (source->symbolic)
            outer = source;
    }
    if (outer)
        ts_trace_need(outer);
    ts_tape_free(&tape);
    return outer != NULL;
}

// Whether a loop would fail as the trace has: a trace asks for memory only to compute what is the same for all
// examples, and a loop over symbolic examples is still a trace.
static bool loop_would_fail_too(const Batching *batching) {
    if (ts_error_status() != TS_DECLINED)
        return ts_error_status() == TS_NO_MEMORY;
    for (size_t i = 0; i < batching->batch.count; i++)
        if (batching->batch.tensors[i] && batching->batch.tensors[i]->symbolic)
            return true;
    return false;
}

static Setback judge_trace(const Batching *batching, const Flat *example, const Trace *trace) {
    bool lacks_value = ts_error_status() == TS_NO_VALUE && trace->needed;
    if (lacks_value && ts_in_trace() && pass_need_outwards(batching, example, trace->needed))
        return SETBACK_ERROR;
    if (ts_in_trace() && loop_would_fail_too(batching))
        return SETBACK_ERROR;
    return setback_judge(trace);
}

static Value replay_batched(const Batching *batching, const Flat *example, Value traced, const Trace *trace,
                            const RuleWatch *watch) {
    Value checked = tree_map(traced, check_leaf, NULL);
    Flat output = {0};
    Flat results = {0};
    Value result = FAILED;
    if (flat_init(&output, checked, FLAT_ALL) && flat_init_empty(&results, &output)) {
        Graph graph = {example->tensors, output.tensors, example->count, output.count, trace};
        bool replayed = ts_map_graph(&graph, batching->batch.tensors, batching->length, results.tensors);
        if (replayed && ts_rule_watch_allows(watch, results.tensors, results.count))
            result = flat_tree(&results);
    }
    flat_free(&results);
    flat_free(&output);
    value_release(checked);
    return result;
}

static Value trace_on(const Batching *batching, const Flat *example, Setback *setback) {
    Trace trace;
    RuleWatch watch;
    ts_trace_begin(&trace);
    ts_rule_watch_begin(&watch);
    Value result = call_on(batching, example);
    ts_rule_watch_end(&watch);
    ts_trace_end(&trace);
    if (value_failed(result)) {
        *setback = judge_trace(batching, example, &trace);
    } else if (value_is_action(result)) {
        value_replace(&result, ABSENT);
    } else {
        value_replace(&result, replay_batched(batching, example, result, &trace, &watch));
        if (value_failed(result))
            *setback = setback_judge(NULL);
    }
    ts_trace_free(&trace);
    return result;
}

// Gives ABSENT if the function gives an action. On failure it sets `setback`.
static Value by_tracing(const Batching *batching, Setback *setback) {
    Flat example;
    Value result = FAILED;
    if (make_placeholders(batching, &example))
        result = trace_on(batching, &example, setback);
    else
        *setback = setback_judge(NULL);
    flat_free(&example);
    return result;
}

// If this is declined too, the current error is the reason to give. Not inlined, since a saved error is large.
__attribute__((noinline)) static Value by_tracing_unrolled(const Batching *batching, Setback *setback) {
    SavedError saved;
    setback_save(batching->vm, &saved);
    Tracer tracer;
    tracer_open(batching->vm, &tracer, TRACE_STRAIGHT, NONE);
    Value result = by_tracing(batching, setback);
    tracer_close(batching->vm);
    if (value_failed(result) && *setback == SETBACK_DECLINED)
        setback_restore(batching->vm, &saved);
    return result;
}

// With branches and loops as nodes, and if that fails without. An outer tracer has made that choice already.
static Value by_tracing_control(const Batching *batching, Setback *setback) {
    if (vm_tracer(batching->vm))
        return by_tracing(batching, setback);
    Tracer tracer;
    tracer_open(batching->vm, &tracer, TRACE_CONTROL, NONE);
    Value result = by_tracing(batching, setback);
    tracer_close(batching->vm);
    if (!value_failed(result) || !tracer_had_control(&tracer) || ts_error_status() == TS_INTERRUPTED)
        return result;
    return by_tracing_unrolled(batching, setback);
}

// ---- By a loop

// The examples are the items of a sweep over their positions. Its state never changes, and is a tuple of these.
enum { BATCH_ARGUMENTS, BATCH_NAMED, BATCH_MAPPED }; // the last has a tensor or none for each leaf of the first

static Value batch_as_value(const Batching *batching) {
    const Flat *batch = &batching->batch;
    Value mapped = tuple_new(batch->count);
    for (size_t i = 0; !value_failed(mapped) && i < batch->count; i++)
        if (batch->tensors[i])
            mapped.as.tuple->items[i] = value_tensor(ts_retain(batch->tensors[i]));
    return TUPLE_OF(value_retain(batch->tree), value_retain(batching->named), mapped);
}

typedef struct {
    const Value *mapped;
    Value position;
} ExampleCursor;

static Value example_leaf(void *context, Value leaf) {
    ExampleCursor *cursor = context;
    Value batch = *cursor->mapped++;
    return batch.kind == VALUE_NONE ? value_retain(leaf) : trace_item(batch, cursor->position);
}

static Value call_example(Vm *vm, Value function, Value *batch, Value position) {
    const Value *parts = batch->as.tuple->items;
    ExampleCursor cursor = {parts[BATCH_MAPPED].as.tuple->items, position};
    Value arguments = value_failed(position) ? FAILED : tree_map(parts[BATCH_ARGUMENTS], example_leaf, &cursor);
    value_release(position);
    if (value_failed(arguments))
        return FAILED;
    const Tuple *tuple = arguments.as.tuple;
    Value result = vm_call_named(vm, function, tuple->items, tuple->count, parts[BATCH_NAMED]);
    value_release(arguments);
    return result;
}

static Value run_example(Vm *vm, Value function, Value *batch, Value position) {
    return vm_resolve(vm, call_example(vm, function, batch, position));
}

static const SweepKind call_kind = {.step = call_example}, run_kind = {.step = run_example, .runs_actions = true};

// Gives ABSENT if the function gives an action that the sweep does not run.
static Value sweep_examples(const Sweep *sweep, Value *batch, int64_t length) {
    Stacker stacker;
    bool ok = stacker_init(&stacker, "the results are stacked; to keep them apart, `map` over `to_tuple(xs)`");
    for (int64_t i = 0; ok && i < length; i++) {
        Value rest = sweep->kind->runs_actions ? sweep_rest(sweep, batch, i) : ABSENT;
        if (rest.kind != VALUE_ABSENT)
            return stacker_finish_with(&stacker, rest);
        Value result = ts_keep_going() ? sweep->kind->step(sweep->vm, sweep->function, batch, value_int(i)) : FAILED;
        if (!sweep->kind->runs_actions && value_is_action(result)) {
            value_release(result);
            stacker_finish(&stacker, false);
            return ABSENT;
        }
        ok = stacker_add(&stacker, result);
    }
    return stacker_finish(&stacker, ok);
}

// Gives ABSENT if the function gives an action, and `running` is not set.
static Value by_looping(const Batching *batching, bool running) {
    Value positions = value_tensor(ts_range(0, batching->length, 1));
    Value batch = value_failed(positions) ? FAILED : batch_as_value(batching);
    Sweep sweep = sweep_begin(batching->vm, running ? &run_kind : &call_kind, batching->function, positions);
    Value results = value_failed(batch) ? FAILED : sweep_examples(&sweep, &batch, batching->length);
    value_release(batch);
    value_release(positions);
    return results;
}

// The current error says why.
static Value fall_back(const Batching *batching, bool running) {
    vm_profile_note(batching->vm, RAN_A_LOOP);
    vm_clear_error(batching->vm);
    return by_looping(batching, running);
}

// Not inlined, since a message in the stack frame of every call would limit the depth of recursion.
__attribute__((noinline)) static Value locate_error(const Batching *batching) {
    SavedError saved;
    setback_save(batching->vm, &saved);
    Value result = by_looping(batching, false);
    if (value_failed(result))
        return FAILED;
    setback_restore(batching->vm, &saved);
    vm_warn(batching->vm, "vmap ran a loop, since the batch as a whole failed");
    vm_profile_note(batching->vm, RAN_A_LOOP);
    vm_clear_error(batching->vm);
    return result;
}

static Value map_examples(const Batching *batching, bool running) {
    // The actions run in order, in a loop that may itself be compiled.
    if (running && vm_tracer(batching->vm))
        return by_looping(batching, true);
    if (running) {
        ts_error_set(TS_DECLINED, "the function gives a Build action");
        return fall_back(batching, true);
    }
    int notes = vm_profile_note_count(batching->vm);
    Setback setback = SETBACK_ERROR;
    Value result = by_tracing_control(batching, &setback);
    if (!value_failed(result))
        return result;
    vm_profile_withdraw_notes(batching->vm, notes);
    // An empty batch never calls the function, so no error of the function counts.
    bool is_moot = batching->length == 0 && ts_error_status() == TS_INVALID;
    if (setback == SETBACK_DECLINED || is_moot)
        return fall_back(batching, false);
    return setback == SETBACK_UNLOCATED ? locate_error(batching) : FAILED;
}

Value vmap_call(Vm *vm, Value function, Value axes, const Arguments *arguments, bool running) {
    Batching batching = {vm, function, arguments->named, .length = UNKNOWN_LENGTH};
    Value result = FAILED;
    if (prepare(&batching, axes, arguments))
        result = map_examples(&batching, running);
    flat_free(&batching.batch);
    return result;
}

Value vmap_by_tracing(Vm *vm, Value function, Value argument) {
    Batching batching = {vm, function, NONE, .length = UNKNOWN_LENGTH};
    Value result = FAILED;
    Setback setback;
    if (prepare(&batching, value_int(0), &(Arguments){.values = &argument, .count = 1, .named = NONE}))
        result = by_tracing_control(&batching, &setback);
    flat_free(&batching.batch);
    if (result.kind != VALUE_ABSENT)
        return result;
    ts_error_set(TS_DECLINED, "the function gives a Build action");
    return FAILED;
}

static Value apply_vmap(const TransformedCall *call) {
    return vmap_call(call->vm, call->self->held[0], call->self->held[1], call->arguments, call->running);
}

static const Transform vmap_transform = TRANSFORM("vmap", apply_vmap);

static bool are_axes(Value axes) {
    if (axes.kind != VALUE_TUPLE)
        return value_is_integer(axes);
    for (size_t i = 0; i < axes.as.tuple->count; i++) {
        Value axis = axes.as.tuple->items[i];
        if (axis.kind != VALUE_NONE && !value_is_integer(axis))
            return false;
    }
    return true;
}

static Value builtin_vmap(Invocation *call) {
    if (!are_axes(call->args[1])) {
        arg_fail(call, 1, "an axis, or a tuple with an axis or none for each argument");
        return FAILED;
    }
    return transformed_new(call, &vmap_transform, 2);
}

static const LibraryRow rows[] = {
    {.signature = "vmap(f, axes=0)",
     .function = builtin_vmap,
     .doc =
         "The function that applies `f` to each slice of its arguments and stacks the results along a new first "
         "axis, as a loop would, but with whole-batch kernels. `axes` is the axis to map over, or a tuple with an "
         "axis or `none` for each argument. Branches and loops may depend on the data. Where `f` cannot be traced, as "
         "when a shape does or it returns an action, it does run a loop.",
     .example = "vmap((row, w) => sum(row * w), axes=(0, none))([[1, 2], [3, 4]], [10, 1])",
     .result = "[12, 34]"},
};

const LibraryTopic vmap_topic = LIBRARY_TOPIC("Gradients", rows);
