#include "stdlib/datasets/sweep.h"

#include "interpreter/trace/loop.h"
#include "interpreter/trace/targets.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/operators.h"
#include "interpreter/values/tuple.h"
#include "tensor/control/control.h"
#include "tensor/core/work.h"
#include "tensor/ops/index/index.h"

// Outside a trace, so many items show what each takes, and settle the types of the state.
enum { PROBED_ITEMS = 8 };

// Of the function from C, with its item and its output.
enum { WORK_OF_CALL = 40 };

// The loop's state. The position counts from the first item of the loop.
enum { ITEM_GO = LOOP_GO, ITEM_POSITION, ITEM_STATE, ITEM_OUTPUTS, ITEM_COUNT };

typedef struct {
    const Sweep *sweep;
    int64_t first, count;
    Tensor *position;
} SweepLoop;

static Value decline_output(Value output) {
    ts_error_set(TS_DECLINED, "the function gives %s", VALUE_DESCRIBE(output));
    return FAILED;
}

static Value room_for(void *context, Value output) {
    const SweepLoop *loop = context;
    if (output.kind == VALUE_NONE)
        return NONE;
    Tensor *x = value_is_numeric(output) ? tmp_tensor_of(value_retain(output)) : NULL;
    if (!x || ts_rank(x) == TS_MAX_RANK)
        return decline_output(output);
    Shape shape = {.rank = ts_rank(x) + 1, .dim = {loop->count}};
    for (int axis = 0; axis < ts_rank(x); axis++)
        shape.dim[axis + 1] = ts_dim(x, axis);
    return value_tensor(ts_unset(ts_type(x), &shape));
}

// The type of an output may change while those of the state settle, and then the room's does too.
static Value store_output(void *context, const Value *pair) {
    const SweepLoop *loop = context;
    if (pair[0].kind == VALUE_NONE && pair[1].kind == VALUE_NONE)
        return NONE;
    Tensor *like = tmp_tensor_of(room_for(context, pair[1]));
    if (!like || pair[0].kind != VALUE_TENSOR || !ts_shape_equal(&like->shape, &pair[0].as.tensor->shape))
        return decline_output(pair[1]);
    Tensor *room = ts_tmp(ts_convert(pair[0].as.tensor, ts_type(like)));
    Index index = {.kind = INDEX_TENSOR, .tensor = loop->position};
    return value_tensor(ts_with(room, &index, 1, tmp_tensor_of(value_retain(pair[1])), false));
}

// Takes the output over.
static Value add_output(SweepLoop *loop, Value outputs, Value output) {
    if (value_failed(output))
        return FAILED;
    TmpMark mark = ts_tmp_mark();
    Value room = value_is_dead(outputs) ? tree_map(output, room_for, loop) : value_retain(outputs);
    Value filled = value_failed(room) ? FAILED : tree_map_many((const Value[]){room, output}, 2, store_output, loop);
    ts_tmp_end(mark, NULL);
    value_release(room);
    value_release(output);
    return filled;
}

static Value goes_on(const SweepLoop *loop, Value position) {
    Value less = value_failed(position) ? FAILED : operator_binary(OP_LT, position, value_int(loop->count));
    value_replace(&less, flag_of(less));
    return less;
}

static Value trace_round(void *context, Value before) {
    SweepLoop *loop = context;
    const Sweep *sweep = loop->sweep;
    const Value *items = before.as.tuple->items;
    loop->position = items[ITEM_POSITION].as.tensor;
    Value index =
        loop->first ? counter_add(items[ITEM_POSITION], value_int(loop->first)) : value_retain(items[ITEM_POSITION]);
    Value item = value_failed(index) ? FAILED : trace_item(sweep->items, index);
    value_release(index);
    Value state = value_retain(items[ITEM_STATE]);
    Value outputs = add_output(loop, items[ITEM_OUTPUTS], sweep->kind->step(sweep->vm, sweep->function, &state, item));
    Value position = value_failed(outputs) ? FAILED : counter_add(items[ITEM_POSITION], value_int(1));
    return TUPLE_OF(goes_on(loop, position), position, state, outputs);
}

// Gives a tuple of the last state and the outputs.
static Value trace_rest(const Sweep *sweep, Value state, int64_t first) {
    static const bool changes[ITEM_COUNT] = {[ITEM_POSITION] = true};
    SweepLoop loop = {sweep, first, ts_dim(sweep->items.as.tensor, 0) - first, NULL};
    Value start = TUPLE_OF(flag_known(true), value_int(0), value_retain(state), DEAD);
    Value last = trace_loop(sweep->vm, &(TracedLoop){trace_round, &loop, loop.count, changes}, start);
    value_release(start);
    if (!value_failed(last))
        value_replace(&last, tuple_copy(&last.as.tuple->items[ITEM_STATE], 2));
    return last;
}

static Value rest_in_trace(const Sweep *sweep, Value state, int64_t position) {
    int64_t left = ts_dim(sweep->items.as.tensor, 0) - position;
    if (vm_tracer(sweep->vm)->mode == TRACE_STRAIGHT || position >= NODE_ATTEMPTS || left <= MAX_UNROLLED_ROUNDS)
        return ABSENT;
    Value pair = trace_rest(sweep, state, position);
    if (!value_failed(pair) || !trace_loop_may_unroll(sweep->vm))
        return pair;
    trace_loop_unroll(sweep->vm);
    return ABSENT;
}

static const Value *functions_of(const Sweep *sweep, size_t *count) {
    bool has_several = sweep->function.kind == VALUE_TUPLE;
    *count = has_several ? sweep->function.as.tuple->count : 1;
    return has_several ? sweep->function.as.tuple->items : &sweep->function;
}

VmWork sweep_work_of_item(const Sweep *sweep, int64_t done) {
    VmWork now = hot_work_so_far(sweep->vm);
    VmWork each = {(now.instructions - sweep->work.instructions) / (uint64_t)done,
                   (now.operations - sweep->work.operations) / (uint64_t)done};
    size_t count;
    const Value *functions = functions_of(sweep, &count);
    for (size_t i = 0; i < count; i++) {
        each.instructions += WORK_OF_CALL;
        if (functions[i].kind == VALUE_CLOSURE) {
            const Prototype *prototype = closure_routine(functions[i])->prototype;
            each.instructions += hot_work_of_code(prototype->code, prototype->length);
        }
    }
    return each;
}

static Value trace_hot_rest(const Subject *copy) {
    Sweep sweep = {
        .vm = copy->vm, .kind = copy->context, .function = copy->function, .items = copy->arguments.values[0]};
    return trace_rest(&sweep, copy->arguments.values[1], PROBED_ITEMS);
}

static Subject subject_of(const Sweep *sweep, Value function, Arguments arguments, Value (*trace)(const Subject *)) {
    return (Subject){.vm = sweep->vm,
                     .function = function,
                     .arguments = arguments,
                     .mode = TRACE_HOT,
                     .running = sweep->kind->runs_actions,
                     .trace = trace,
                     .context = sweep->kind};
}

static Value rest_if_hot(const Sweep *sweep, Value state) {
    Value arguments[] = {sweep->items, state};
    Subject subject = subject_of(sweep, sweep->function, (Arguments){arguments, 2, NONE}, trace_hot_rest);
    int64_t left = ts_dim(sweep->items.as.tensor, 0) - PROBED_ITEMS;
    return hot_sweep(&subject, sweep_work_of_item(sweep, PROBED_ITEMS), left);
}

static Value trace_hot_whole(const Subject *copy) {
    const Value *values = copy->arguments.values;
    Sweep sweep = {.vm = copy->vm, .kind = copy->context, .function = values[2], .items = values[0]};
    return trace_rest(&sweep, values[1], 0);
}

// The plans hang on the last of the functions.
Value sweep_all_if_hot(const Sweep *sweep, Value state, VmWork each, int64_t expected) {
    size_t count;
    const Value *functions = functions_of(sweep, &count);
    Value arguments[] = {sweep->items, state, sweep->function};
    Subject subject = subject_of(sweep, functions[count - 1], (Arguments){arguments, 3, NONE}, trace_hot_whole);
    Value pair = hot_sweep(&subject, each, expected);
    if (pair.kind == VALUE_TUPLE)
        value_replace(&pair, value_retain(pair.as.tuple->items[0]));
    return pair;
}

Sweep sweep_begin(Vm *vm, const SweepKind *kind, Value function, Value items) {
    return (Sweep){vm, kind, function, items, hot_work_so_far(vm)};
}

Value sweep_rest(const Sweep *sweep, Value *state, int64_t position) {
    if (position > PROBED_ITEMS || !value_is_numeric(sweep->items))
        return ABSENT;
    Value pair = ABSENT;
    if (vm_tracer(sweep->vm))
        pair = rest_in_trace(sweep, *state, position);
    else if (position == PROBED_ITEMS)
        pair = rest_if_hot(sweep, *state);
    if (pair.kind != VALUE_TUPLE)
        return pair;
    value_replace(state, value_retain(pair.as.tuple->items[0]));
    value_replace(&pair, value_retain(pair.as.tuple->items[1]));
    return pair;
}
