// Making and freeing plans.

#include "tensor/compile/native/hot_loops.h"
#include "tensor/compile/plan_parts.h"
#include "tensor/compile/scalar_code.h"

static Plan *plan_new(const Graph *graph, bool is_required) {
    Plan *plan = ts_alloc_zeroed(1, sizeof *plan);
    if (!plan)
        return NULL;
    plan->backend = ts_backend;
    plan->is_required = is_required;
    Tape tape;
    bool ok = ts_graph_tape(graph, true, &tape);
    if (ok)
        ok = ts_plan_record(plan, &tape, graph);
    ts_tape_free(&tape);
    plan->mostly_copies = ok && ts_some_loop_mostly_copies(plan);
    if (ok && plan->has_loops)
        ok = ts_translate_sections(plan);
    if (ok)
        return plan;
    ts_plan_free(plan);
    return NULL;
}

Plan *ts_plan_new(const Graph *graph) {
    return plan_new(graph, false);
}

Plan *ts_plan_required(const Graph *graph) {
    return plan_new(graph, true);
}

static void free_step(Step *step) {
    if (step->call.op && step->call.op->hold)
        step->call.op->hold(step->call.attrs, false);
    ts_release(step->out);
    ts_free(step->tensors);
    ts_free(step->section);
    if (step->loop)
        ts_native_loop_free(step->loop->native);
    ts_free(step->loop);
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
    ts_free(plan->regions);
    ts_free(plan->results);
    ts_free(plan);
}

size_t ts_plan_length(const Plan *plan) {
    return plan->step_count;
}

bool ts_plan_repays(const Plan *plan, size_t copied_bytes) {
    // A node that is run plainly takes about as long as copying this much.
    enum { BYTES_PER_NODE = 8192 };
    if (plan->is_required || plan->has_loops)
        return plan->is_required || !plan->mostly_copies;
    return copied_bytes / BYTES_PER_NODE <= plan->node_count;
}
