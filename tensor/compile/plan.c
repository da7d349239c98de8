// Making, running and freeing plans.
#include <string.h>

#include "tensor/compile/plan_parts.h"
#include "tensor/graph/profile.h"

Plan *ts_plan_new(const Graph *graph) {
    Plan *plan = ts_alloc_zeroed(1, sizeof *plan);
    if (!plan)
        return NULL;
    plan->backend = ts_backend;
    Tape tape;
    bool ok = ts_graph_tape(graph, true, &tape);
    if (ok)
        ok = ts_plan_record(plan, &tape, graph);
    ts_tape_free(&tape);
    if (ok)
        return plan;
    ts_plan_free(plan);
    return NULL;
}

static void free_step(Step *step) {
    if (step->kind != STEP_LAUNCH && step->call.op->hold)
        step->call.op->hold(step->call.attrs, false);
    ts_release(step->out);
    ts_free(step->tensors);
}

static void free_slot(Slot *slot) {
    assert(slot->tensor.refs == 1);
    if (slot->home == IN_CONSTANT)
        ts_buffer_release(slot->tensor.buffer);
    ts_free(slot);
}

static void free_kernels(Plan *plan) {
    while (plan->kernels) {
        CompiledKernel *compiled = plan->kernels;
        plan->kernels = compiled->next;
        if (compiled->executable)
            plan->backend->discard(plan->backend, compiled->executable);
        ts_free(compiled->kernel);
        ts_free(compiled);
    }
}

void ts_plan_free(Plan *plan) {
    if (!plan)
        return;
    for (size_t i = 0; i < plan->step_count; i++)
        free_step(&plan->steps[i]);
    for (size_t i = 0; i < plan->slot_count; i++)
        free_slot(plan->slots[i]);
    free_kernels(plan);
    ts_release(plan->arena);
    ts_free(plan->steps);
    ts_free(plan->slots);
    ts_free(plan->results);
    ts_free(plan);
}

size_t ts_plan_length(const Plan *plan) {
    return plan->step_count;
}

bool ts_plan_repays(const Plan *plan, size_t copied_bytes) {
    // A node that is run plainly takes about as long as copying this much.
    enum { BYTES_PER_NODE = 8192 };
    return copied_bytes / BYTES_PER_NODE <= plan->node_count;
}

static bool run_step(Backend *backend, const Step *step) {
    if (step->kind == STEP_LAUNCH)
        return backend->launch(backend, &step->launch);
    if (step->kind == STEP_RUN)
        return backend->run(backend, step->call.op->primitive, &step->call, step->out);
    return backend->check(backend, step->call.op->check, &step->call);
}

static bool run_steps(const Plan *plan) {
    ProfileMark mark = ts_profile_begin();
    for (size_t i = 0; i < plan->step_count; i++) {
        const Step *step = &plan->steps[i];
        if (!run_step(plan->backend, step) || !ts_keep_going())
            return false;
        // The check of a primitive is charged together with the step that runs it.
        if (step->kind == STEP_CHECK && !step->call.op->identity)
            continue;
        if (step->kind == STEP_LAUNCH)
            ts_profile_end(mark, step->launch.op, step->launch.fused);
        else
            ts_profile_end(mark, step->call.op, false);
        mark = ts_profile_begin();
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
    bool ok = run_steps(plan);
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
