// Running a plan, a step at a time.
#include <string.h>

#include "tensor/compile/control.h"
#include "tensor/compile/native/hot_loops.h"
#include "tensor/compile/plan_parts.h"
#include "tensor/compile/plan_swaps.h"
#include "tensor/compile/scalar_code.h"
#include "tensor/core/work.h"
#include "tensor/graph/profile.h"

// The usual value in a loop is one number, which is not worth a call.
static inline void copy_value(char *to, const Tensor *from) {
    if (from->size == 1 && ts_dtype_size(from->dtype) == sizeof(int64_t))
        memcpy(to, from->data, sizeof(int64_t));
    else
        ts_copy_out(to, from);
}

static void make_moves(const Step *step) {
    for (int i = 0; i < step->input_count; i++)
        copy_value(ts_step_outputs(step)[i]->data, step->tensors[i]);
}

// A handle is the address of its frame.
static bool push(PlanRun *run, const Step *step) {
    char *frame = ts_frame_new(&run->frames, ts_frame_bytes(step->tensors, step->input_count));
    if (!frame)
        return false;
    size_t end = 0;
    for (int i = 0; i < step->input_count; i++)
        copy_value(frame + ts_frame_place(&end, step->tensors[i]), step->tensors[i]);
    memcpy(ts_step_outputs(step)[0]->data, &frame, sizeof frame);
    return true;
}

static void pop(const Step *step) {
    const char *frame;
    memcpy(&frame, step->tensors[0]->data, sizeof frame);
    size_t end = 0;
    for (int i = 0; i < step->output_count; i++) {
        Tensor *value = ts_step_outputs(step)[i];
        memcpy(value->data, frame + ts_frame_place(&end, value), ts_bytes(value));
    }
}

static bool call_host(const Step *step) {
    HostCall *host = ((const HostAttrs *)step->call.attrs)->host;
    return host->run(host, step->call.in, step->call.count);
}

static bool run_work(PlanRun *run, const Step *step) {
    Backend *backend = run->plan->backend;
    switch (step->kind) {
    case STEP_LAUNCH: return backend->launch(backend, &step->launch);
    case STEP_RUN: return backend->run(backend, step->call.op->primitive, &step->call, step->out);
    case STEP_CHECK: return backend->check(backend, step->call.op->check, &step->call);
    case STEP_HOST: return call_host(step);
    case STEP_PUSH: return push(run, step);
    case STEP_POP: pop(step); return true;
    default:
        assert(step->kind >= STEP_REPEAT);
        make_moves(step);
        return true;
    }
}

// Not inlined, so that a run without a profile does not pay for it.
__attribute__((noinline)) static bool run_profiled(PlanRun *run, const Step *step) {
    ProfileMark mark = ts_profile_begin();
    bool ok = run_work(run, step);
    // The check of a primitive does not count as a call of it.
    bool is_charged = step->kind != STEP_CHECK || step->call.op->identity;
    if (step->kind == STEP_LAUNCH)
        ts_profile_end(mark, step->launch.op, step->launch.fused);
    else if (step->call.op && is_charged)
        ts_profile_end(mark, step->call.op, false);
    return ok;
}

static bool is_true(const Tensor *condition) {
    assert(condition->dtype == TS_BOOL && condition->size == 1);
    return condition->data[0];
}

static bool run_steps(PlanRun *run, size_t first, size_t end);

// Runs the steps between two that bracket a body, and the moves of the second.
static bool run_body(PlanRun *run, size_t opening) {
    return run_steps(run, opening + 1, run->plan->steps[opening].partner + 1);
}

static bool run_round(PlanRun *run, size_t start, Swapper *swapper) {
    if (!swapper)
        return run_body(run, start);
    if (!run_steps(run, start + 1, run->plan->steps[start].partner))
        return false;
    ts_swapper_move(swapper);
    return true;
}

// `swapper` is NULL for a loop that swaps nothing.
static bool run_rounds(PlanRun *run, LoopVisit *visit, Swapper *swapper) {
    const Step *step = &run->plan->steps[visit->start];
    FrameMark mark = run->frames.top;
    while (is_true(step->tensors[0])) {
        if (ts_loop_is_native(run, visit))
            return ts_run_native_loop(run, visit->start);
        if (!run_round(run, visit->start, swapper) || !ts_keep_going())
            return false;
        if (step->loop->drops_frames)
            run->frames.top = mark;
        ts_count_round(run, visit);
    }
    return true;
}

// Not inlined, so that other loops have no swapper in their stack frame.
__attribute__((noinline)) static bool run_swapping_rounds(PlanRun *run, LoopVisit *visit) {
    Swapper swapper;
    ts_swapper_begin(&swapper, run->plan, visit->start);
    bool ok = run_rounds(run, visit, &swapper);
    ts_swapper_end(&swapper);
    return ok;
}

static bool run_loop(PlanRun *run, size_t start) {
    LoopVisit visit = ts_begin_visit(run, start);
    run->visit = &visit;
    bool swaps = run->plan->steps[start].loop->swapped_moves != 0;
    bool ok = swaps ? run_swapping_rounds(run, &visit) : run_rounds(run, &visit, NULL);
    run->visit = visit.outer;
    return ok;
}

bool ts_run_step(PlanRun *run, const Step *step) {
    if (step->place)
        ts_profile_enter(step->place);
    if (step->kind == STEP_LOOP)
        return run_loop(run, (size_t)(step - run->plan->steps));
    if (step->kind == STEP_IF)
        return run_body(run, is_true(step->tensors[0]) ? (size_t)(step - run->plan->steps) : step->partner);
    run->work += step->work;
    return ts_current_profile ? run_profiled(run, step) : run_work(run, step);
}

// The step after all that belongs to one.
static size_t step_after(const Step *steps, size_t i) {
    if (steps[i].kind == STEP_IF)
        i = steps[steps[i].partner].partner;
    else if (steps[i].kind == STEP_LOOP)
        i = steps[i].partner;
    return i + 1;
}

// The steps from `first` up to but not including `end` hold only whole loops and branches.
static bool run_steps(PlanRun *run, size_t first, size_t end) {
    const Step *steps = run->plan->steps;
    for (size_t i = first; i < end;) {
        const ScalarSection *section = steps[i].section;
        if (section) {
            if (steps[i].place)
                ts_profile_enter(steps[i].place);
            run->work += section->work;
            run->overhead += section->work;
            i = ts_run_section(section);
            if (i == section->end)
                continue;
        }
        run->overhead += steps[i].overhead;
        if (!ts_run_step(run, &steps[i]) || !ts_keep_going())
            return false;
        i = step_after(steps, i);
    }
    return true;
}

static bool run_in_arena(Plan *plan, Tensor *const *inputs, Tensor *const *results) {
    Tensor *arena = plan->arena ? ts_retain(plan->arena) : ts_plan_arena(plan);
    if (!arena)
        return false;
    for (size_t i = 0; i < plan->moving_count; i++) {
        Slot *slot = plan->slots[i];
        if (slot->home == IN_INPUT)
            ts_slot_bind(slot, inputs[slot->place]);
        else if (slot->home == IN_RESULT)
            ts_slot_bind(slot, results[slot->place]);
        else
            ts_slot_bind(slot, arena);
    }
    PlanRun run = {.plan = plan};
    ProfilePlace place = ts_current_place;
    bool ok = run_steps(&run, 0, plan->step_count);
    ts_profile_enter(place);
    if (plan->has_loops)
        ts_work.planned += run.work;
    ts_frames_free(&run.frames);
    ts_release(arena);
    return ok;
}

static bool make_results(const Plan *plan, Tensor *const *inputs, Tensor **results) {
    for (size_t i = 0; i < plan->result_count; i++) {
        const PlanResult *result = &plan->results[i];
        if (result->input >= 0) {
            results[i] = ts_retain(inputs[result->input]);
            continue;
        }
        results[i] = ts_header(result->type.type, &result->type.shape);
        if (!results[i] || !plan->backend->allocate(plan->backend, results[i]))
            return false;
    }
    return true;
}

bool ts_plan_run(Plan *plan, Tensor *const *inputs, Tensor **results) {
    memset(results, 0, plan->result_count * sizeof(Tensor *));
    if (make_results(plan, inputs, results) && run_in_arena(plan, inputs, results))
        return true;
    ts_release_all(results, plan->result_count);
    memset(results, 0, plan->result_count * sizeof(Tensor *));
    return false;
}
