// Making a plan: the graph is replayed as any program runs, but on the recorder. So the one scheduler does the fusing,
// and views, updates in place and several results need nothing of their own.

#include "tensor/compile/plan_record.h"
#include "tensor/graph/profile.h"

typedef struct {
    Tape *tape;
    const Graph *graph;
    Recorder *recorder;
    // These hold references, so that the scheduler never takes their memory for its own.
    Tensor **inputs, **constants;
    size_t constant_count, constant_capacity;
    Tensor **results;
} Planner;

static bool hold_constant(Planner *planner, Tensor *constant) {
    if (ts_is_traced(constant))
        return ts_decline("it uses a value that an outer transform is tracing");
    if (!ts_force(constant))
        return false;
    if (!ts_reserve(&planner->constants, &planner->constant_capacity, planner->constant_count + 1, sizeof(Tensor *)))
        return false;
    planner->constants[planner->constant_count++] = ts_retain(constant);
    return true;
}

// Constants are computed for real, before the recording starts.
static bool prepare_node(Planner *planner, size_t position) {
    const Tensor *y = planner->tape->entries[position].tensor;
    if (y->dtype == TS_STR)
        return ts_decline("it computes strings");
    const int32_t *from = ts_tape_inputs(planner->tape, position);
    for (int i = 0; i < ts_call(y)->count; i++)
        if (from[i] == OFF_TAPE && !hold_constant(planner, ts_input(y, i)))
            return false;
    return true;
}

static bool prepare_constant_output(Planner *planner, Tensor *output) {
    if (ts_is_traced(output))
        return ts_decline("it gives a value that an outer transform is tracing");
    if (output->dtype == TS_STR)
        return ts_decline("it computes strings");
    return hold_constant(planner, output);
}

static bool prepare(Planner *planner) {
    const Tape *tape = planner->tape;
    const Graph *graph = planner->graph;
    for (size_t position = 0; position < tape->count; position++)
        if (tape->entries[position].needed && !prepare_node(planner, position))
            return false;
    for (size_t i = 0; i < graph->output_count; i++)
        if (tape->outputs[i] == OFF_TAPE && !prepare_constant_output(planner, graph->outputs[i]))
            return false;
    for (size_t i = 0; i < graph->placeholder_count; i++) {
        if (tape->sources[i] == OFF_TAPE)
            continue;
        planner->inputs[i] = ts_recorder_input(planner->recorder, graph->placeholders[i], i);
        if (!planner->inputs[i])
            return false;
    }
    return true;
}

// A result is computed straight into its own memory if it is all of a region that has no other home.
static bool place_result(const Planner *planner, size_t index) {
    const Tensor *output = planner->graph->outputs[index];
    Tensor *value = planner->results[index];
    PlanResult *result = &planner->recorder->plan->results[index];
    *result = (PlanResult){{ts_type(output), output->shape}, -1};

    Region *region = ts_recorder_region(planner->recorder, value);
    bool is_input = region && region->home == IN_INPUT && value == planner->inputs[region->place];
    if (is_input && value->weak == output->weak) {
        result->input = (int32_t)region->place;
        return true;
    }
    bool fills_region = region && region->home == IN_ARENA && value->contiguous && ts_bytes(value) == region->bytes;
    if (!fills_region) {
        Tensor *copy = ts_contiguous_copy(value);
        if (!copy)
            return false;
        region = ts_recorder_region(planner->recorder, copy);
        ts_release(copy);
    }
    region->home = IN_RESULT;
    region->place = index;
    return true;
}

static bool record(const Planner *planner) {
    size_t count = planner->graph->output_count;
    if (!ts_record_tape(planner->recorder, planner->tape, planner->graph, planner->inputs, planner->results))
        return false;
    if (!ts_plan_repays(planner->recorder->plan, planner->recorder->copied_bytes))
        return ts_decline("it updates a part of a large argument, which a plan would have to copy");
    for (size_t i = 0; i < count; i++)
        if (!place_result(planner, i))
            return false;
    return true;
}

static bool make_plan(Planner *planner) {
    if (!prepare(planner))
        return false;
    Recorder *recorder = planner->recorder;
    Backend *backend = ts_backend_switch(&recorder->backend);
    OpProfile *profile = ts_profile_switch(NULL);
    bool ok = record(planner);
    ts_profile_switch(profile);
    ts_backend_switch(backend);
    return ok && ts_plan_place(recorder->plan);
}

bool ts_plan_record(Plan *plan, Tape *tape, const Graph *graph) {
    plan->node_count = tape->count;
    plan->result_count = graph->output_count;
    plan->results = ts_alloc_array(graph->output_count, sizeof(PlanResult));
    if (!plan->results)
        return false;
    Planner planner = {.tape = tape, .graph = graph, .recorder = ts_recorder_new(plan)};
    if (!planner.recorder)
        return false;

    bool ok = false;
    size_t tensor_count = graph->placeholder_count + graph->output_count;
    planner.inputs = ts_alloc_zeroed(tensor_count, sizeof(Tensor *));
    if (planner.inputs) {
        planner.results = planner.inputs + graph->placeholder_count;
        ok = make_plan(&planner);
        ts_release_all(planner.inputs, tensor_count);
    }
    ts_release_all(planner.constants, planner.constant_count);
    ts_free(planner.constants);
    ts_free(planner.inputs);
    ts_recorder_free(planner.recorder);
    return ok;
}
