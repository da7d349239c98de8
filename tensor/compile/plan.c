// Making, running and freeing plans.
#include <string.h>

#include "tensor/compile/plan_parts.h"
#include "tensor/graph/profile.h"

Plan *ts_plan_new(const Graph *graph) {
    Tape tape;
    Plan *plan = ts_graph_tape(graph, true, &tape) ? ts_alloc_zeroed(1, sizeof *plan) : NULL;
    bool ok = plan && ts_plan_schedule(plan, &tape, graph) && ts_plan_place(plan);
    ts_tape_free(&tape);
    if (ok)
        return plan;
    ts_plan_free(plan);
    return NULL;
}

void ts_plan_free(Plan *plan) {
    if (!plan)
        return;
    for (size_t i = 0; i < plan->step_count; i++) {
        Step *step = &plan->steps[i];
        if (step->call.op->hold)
            step->call.op->hold(step->call.attrs, false);
        ts_free((void *)step->call.in);
        ts_free(step->pass);
        ts_free(step->shape);
    }
    for (size_t i = 0; i < plan->slot_count; i++)
        ts_release(plan->slots[i].tensor);
    ts_free(plan->steps);
    ts_free(plan->slots);
    ts_free(plan->results);
    ts_free(plan->movable);
    ts_free(plan->arena);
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

static bool run_step(const Step *step) {
    const Call *call = &step->call;
    switch (step->kind) {
    case STEP_PASS: return ts_fused_run(step->pass, true);
    case STEP_FOLD: return ts_fused_reduce(step->pass, step->shape, call, step->out);
    case STEP_KERNEL: return ts_run_kernel(call, step->out);
    case STEP_CHECK: return call->op->check(call);
    case STEP_COPY: ts_copy_out(step->out->data, call->in[0]); break;
    }
    return true;
}

static bool run_steps(const Plan *plan) {
    for (size_t i = 0; i < plan->step_count; i++) {
        const Step *step = &plan->steps[i];
        ProfileMark mark = ts_profile_begin();
        bool ok = run_step(step);
        ts_profile_end(mark, step->call.op, step->pass);
        if (!ok || !ts_keep_going())
            return false;
    }
    return true;
}

static bool run_placed(Plan *plan, Tensor *const *inputs, Tensor *const *results) {
    void *arena = plan->arena ? plan->arena : ts_alloc(plan->arena_bytes);
    if (!arena)
        return false;
    for (size_t i = 0; i < plan->movable_count; i++) {
        Slot *slot = &plan->slots[plan->movable[i]];
        const Slot *owner = &plan->slots[slot->owner];
        char *start = owner->home == IN_ARENA   ? (char *)ts_align(arena) + owner->place
                      : owner->home == IN_INPUT ? inputs[owner->place]->data
                                                : results[owner->place]->data;
        slot->tensor->data = start + slot->offset;
    }
    bool ok = run_steps(plan);
    if (!plan->arena)
        ts_free(arena);
    return ok;
}

bool ts_plan_run(Plan *plan, Tensor *const *inputs, Tensor **results) {
    size_t made = 0;
    for (; made < plan->result_count; made++) {
        const Result *result = &plan->results[made];
        results[made] =
            result->input >= 0 ? ts_retain(inputs[result->input]) : ts_new(result->type.type, &result->type.shape);
        if (!results[made])
            break;
    }
    if (made == plan->result_count && run_placed(plan, inputs, results))
        return true;
    ts_release_all(results, made);
    memset(results, 0, plan->result_count * sizeof(Tensor *));
    return false;
}
