#include "interpreter/trace/fork.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/tuple.h"
#include "tensor/control/control.h"
#include "tensor/ops/elementwise/elementwise.h"

bool fork_begin(Fork *fork, Vm *vm, Tensor *condition) {
    assert(condition->symbolic && condition->dtype == TS_BOOL && ts_rank(condition) == 0);
    Tracer *tracer = vm_tracer(vm);
    assert(tracer->mode != TRACE_STRAIGHT);
    size_t count = tracer_variable_count(tracer);
    Value world = world_capture(vm, count);
    if (value_failed(world) || !tracer_descend(tracer)) {
        value_release(world);
        return false;
    }
    tracer->forks++;
    *fork = (Fork){.vm = vm, .condition = ts_retain(condition), .variable_count = count, .world = world};
    for (int side = 0; side < SIDE_COUNT; side++) {
        fork->sides[side].world = value_retain(world);
        ts_trace_begin(&fork->sides[side].trace);
        ts_trace_end(&fork->sides[side].trace);
    }
    return true;
}

void fork_free(Fork *fork) {
    Tracer *tracer = vm_tracer(fork->vm);
    tracer->depth--;
    for (int side = 0; side < SIDE_COUNT; side++) {
        value_release(fork->sides[side].world);
        ts_trace_free(&fork->sides[side].trace);
    }
    value_release(fork->world);
    ts_release(fork->condition);
}

void fork_enter(Fork *fork, int side) {
    assert(!fork_side_fails(fork, side));
    world_install(fork->vm, fork->sides[side].world);
    ts_trace_resume(&fork->sides[side].trace);
}

// Whether the current error can wait until the side is taken. A hot loop can also leave to the VM what it cannot
// compile, unless knowing a number would let it.
static bool can_wait(const Tracer *tracer, const Trace *trace) {
    Status status = ts_error_status();
    if (tracer->exhausted)
        return false;
    if (status == TS_INVALID)
        return true;
    if (tracer->mode != TRACE_HOT)
        return false;
    return status == TS_DECLINED ||
           (status == TS_NO_VALUE && !(trace->needed && tracer_can_pin(tracer, trace->needed)));
}

// The VM will raise the error again, with its place, so the check needs only the gist.
static bool add_failing_check(const Fork *fork, int side) {
    char message[200];
    snprintf(message, sizeof message, "%.*s", (int)message_cause_length(ts_error_message()), ts_error_message());
    vm_clear_error(fork->vm);
    Tensor *taken = side == SIDE_TRUE ? ts_retain(fork->condition) : ts_not(fork->condition);
    Tensor *check = ts_unless(taken, taken, message);
    ts_release(taken);
    ts_release(check);
    return check != NULL;
}

bool fork_leave(Fork *fork, int side, bool ok) {
    ForkSide *own = &fork->sides[side];
    if (ok) {
        value_replace(&own->world, world_capture(fork->vm, fork->variable_count));
        ok = !value_failed(own->world);
    } else if (!fork_side_fails(fork, !side) && can_wait(vm_tracer(fork->vm), &own->trace)) {
        value_replace(&own->world, DEAD);
        ok = add_failing_check(fork, side);
    }
    ts_trace_end(&own->trace);
    world_install(fork->vm, fork->world);
    if (!ok)
        trace_pass_outwards(&own->trace);
    return ok;
}

// The values are walked twice: to list the outputs of the two sides, and to put the results in their places.
typedef struct {
    Fork *fork;
    TensorList outputs[SIDE_COUNT];
    Tensor **next_result; // NULL in the first walk
    int live_side;        // of a value that is DEAD on the other
} Join;

static Value take_result(Join *join) {
    return value_tensor(ts_retain(*join->next_result++));
}

// What was made inside the side has to come out through the node.
static Value join_one_sided(void *context, Value leaf) {
    Join *join = context;
    if (leaf.kind == VALUE_NATIVE && leaf.as.native->class->destroy) {
        ts_error_set(TS_DECLINED, "only one side of a branch on data leaves %s", VALUE_DESCRIBE(leaf));
        return FAILED;
    }
    if (!value_is_traced_since(leaf, join->fork->sides[SIDE_TRUE].trace.start_serial))
        return value_retain(leaf);
    if (join->next_result)
        return take_result(join);
    Tensor *x = leaf.as.tensor;
    if (x->dtype == TS_STR) {
        ts_error_set(TS_DECLINED, "it computes strings");
        return FAILED;
    }
    if (!tensor_list_add(&join->outputs[join->live_side], ts_retain(x)))
        return FAILED;
    if (!tensor_list_add(&join->outputs[!join->live_side], ts_unset(ts_type(x), &x->shape)))
        return FAILED;
    return value_retain(leaf);
}

static bool add_output(Join *join, int side, Value leaf, ElementType type) {
    Tensor *x = value_to_tensor(leaf);
    if (x && x->dtype != type.dtype)
        vm_tracer(join->fork->vm)->blurred = true;
    ts_release(x);
    return tensor_list_add(&join->outputs[side], leaf_to_tensor(leaf, type));
}

static Value join_pair(void *context, Value if_true, Value if_false) {
    Join *join = context;
    if (value_is_dead(if_true) || value_is_dead(if_false)) {
        join->live_side = value_is_dead(if_false) ? SIDE_TRUE : SIDE_FALSE;
        return parts_map(join->live_side == SIDE_TRUE ? if_true : if_false, join_one_sided, join);
    }
    if (leaves_are_equal(if_true, if_false))
        return value_retain(if_true);
    if (join->next_result)
        return take_result(join);
    ElementType type;
    if (!leaves_share_type(if_true, if_false, &type)) {
        ts_error_set(TS_DECLINED, "a branch on data leaves %s on one side and %s on the other", VALUE_DESCRIBE(if_true),
                     VALUE_DESCRIBE(if_false));
        return FAILED;
    }
    if (!add_output(join, SIDE_TRUE, if_true, type) || !add_output(join, SIDE_FALSE, if_false, type))
        return FAILED;
    return value_retain(if_true);
}

static bool is_idle(const Join *join) {
    const ForkSide *sides = join->fork->sides;
    return join->outputs[0].count == 0 && sides[0].trace.fallible_count == 0 && sides[1].trace.fallible_count == 0;
}

static Value make_node(Join *join, Value if_true, Value if_false) {
    size_t count = join->outputs[0].count;
    Tensor **results = ts_alloc_array(count, sizeof(Tensor *));
    if (!results)
        return FAILED;
    Graph sides[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++)
        sides[side] = (Graph){NULL, join->outputs[side].items, 0, count, &join->fork->sides[side].trace};
    Value joined = FAILED;
    if (is_idle(join) || ts_branch(join->fork->condition, &sides[SIDE_TRUE], &sides[SIDE_FALSE], results)) {
        join->next_result = results;
        joined = parts_zip(if_true, if_false, false, join_pair, join);
        ts_release_all(results, count);
    }
    ts_free(results);
    return joined;
}

static Value join_values(Fork *fork, Value if_true, Value if_false) {
    Join join = {.fork = fork};
    Value joined = parts_zip(if_true, if_false, false, join_pair, &join);
    if (!value_failed(joined))
        value_replace(&joined, make_node(&join, if_true, if_false));
    for (int side = 0; side < SIDE_COUNT; side++)
        tensor_list_free(&join.outputs[side]);
    return joined;
}

Value fork_join(Fork *fork, Value if_true, Value if_false) {
    if (!tracer_forget_variables(vm_tracer(fork->vm), fork->variable_count)) {
        ts_error_set(TS_DECLINED, "a variable that is made in a branch on data outlives it");
        return FAILED;
    }
    Value first = TUPLE_OF(value_retain(if_true), value_retain(fork->sides[SIDE_TRUE].world));
    Value second = TUPLE_OF(value_retain(if_false), value_retain(fork->sides[SIDE_FALSE].world));
    Value joined = join_values(fork, first, second);
    value_release(first);
    value_release(second);
    if (value_failed(joined))
        return FAILED;
    world_install(fork->vm, joined.as.tuple->items[1]);
    value_replace(&joined, value_retain(joined.as.tuple->items[0]));
    return joined;
}
