#include "interpreter/trace/fork.h"
#include "interpreter/values/describe.h"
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
