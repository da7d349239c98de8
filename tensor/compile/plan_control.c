// Recording loops, branches, frames and calls of the host.
#include "tensor/compile/plan_record.h"

static const size_t NO_REGION = SIZE_MAX;

// What is needed while a loop or a branch is recorded.
typedef struct {
    Recorder *recorder;
    const Tensor *y;
    Tensor **in; // for the inputs of the body
    size_t input_count, output_count;
    size_t *donated; // for each input, the region that the body may overwrite, or NO_REGION
    size_t *targets; // for each output, the region where it ends up
    Tensor **feeds, **outputs;
} Nest;

static size_t region_number(const Recorder *recorder, const Tensor *tensor) {
    return (size_t)(ts_recorder_region(recorder, tensor) - recorder->plan->regions);
}

static bool owns_region(const Recorder *recorder, const Tensor *tensor) {
    const Region *region = ts_recorder_region(recorder, tensor);
    return region && region->home == IN_ARENA && ts_owns_buffer(tensor) && ts_bytes(tensor) == region->bytes;
}

static void donate(Nest *nest, size_t i) {
    nest->donated[i] = region_number(nest->recorder, nest->in[i]);
    ts_release(nest->in[i]);
    nest->in[i] = NULL;
}

static Tensor *new_value(const Tensor *like) {
    Tensor *value = ts_header(ts_type(like), &like->shape);
    if (value && !ts_backend->allocate(ts_backend, value)) {
        ts_release(value);
        return NULL;
    }
    return value;
}

static bool add_marker(Recorder *recorder, StepKind kind, Tensor *const *in, size_t count) {
    return ts_recorder_add(recorder, kind, &(Call){.in = in, .count = (int)count}, NULL);
}

static bool make_feeds(Nest *nest, const Body *body) {
    for (size_t i = 0; i < nest->input_count; i++) {
        if (nest->donated[i] == NO_REGION)
            nest->feeds[i] = ts_retain(nest->in[i]);
        else
            nest->feeds[i] = ts_recorder_claim(nest->recorder, nest->donated[i], body->inputs[i]);
        if (!nest->feeds[i])
            return false;
    }
    return true;
}

// Records a body after the last step, which opens it, and then the step that closes it.
static bool add_body(Nest *nest, const Body *body, StepKind closing, BodyExtent *extent) {
    Plan *plan = nest->recorder->plan;
    *extent = (BodyExtent){.first_step = plan->step_count, .first_region = plan->region_count};
    if (!ts_record_body(nest->recorder, body, nest->feeds, nest->outputs))
        return false;
    extent->closing_step = plan->step_count;
    plan->steps[extent->first_step - 1].partner = extent->closing_step;
    bool ok = add_marker(nest->recorder, closing, nest->outputs, nest->output_count);
    ts_release_all(nest->outputs, nest->output_count);
    return ok;
}

static Tensor *claim_results(const Nest *nest) {
    if (!nest->y->is_tuple)
        return ts_recorder_claim(nest->recorder, nest->targets[0], nest->y);
    Tensor *tuple = ts_tuple_new((int)nest->output_count);
    for (int i = 0; tuple && i < tuple->size; i++) {
        ts_parts(tuple)[i] = ts_recorder_claim(nest->recorder, nest->targets[i], ts_part(nest->y, i));
        if (!ts_part(tuple, i)) {
            ts_release(tuple);
            return NULL;
        }
    }
    return tuple;
}

// ---- Loops

static bool give_own_region(Nest *nest, size_t i) {
    Tensor *initial = nest->in[i];
    if (!owns_region(nest->recorder, initial)) {
        Tensor *own = initial->unset ? new_value(initial) : ts_contiguous_copy(initial);
        if (!own)
            return false;
        ts_release(initial);
        nest->in[i] = own;
    }
    donate(nest, i);
    nest->targets[i] = nest->donated[i];
    return true;
}

// The next round reads them again.
static void keep_inputs_until(const Nest *nest, size_t step) {
    for (size_t i = 0; i < nest->input_count; i++) {
        Region *region;
        if (nest->donated[i] == NO_REGION)
            region = ts_recorder_region(nest->recorder, nest->in[i]);
        else
            region = &nest->recorder->plan->regions[nest->donated[i]];
        if (region)
            region->last_step = step;
    }
}

static bool record_loop(Nest *nest, const LoopAttrs *attrs) {
    Plan *plan = nest->recorder->plan;
    const Body *body = attrs->body;
    plan->has_loops = true;
    for (size_t i = 0; i < nest->output_count; i++)
        if (!give_own_region(nest, i))
            return false;
    if (!make_feeds(nest, body) || !add_marker(nest->recorder, STEP_LOOP, nest->feeds, nest->output_count))
        return false;
    PlanLoop *loop = ts_alloc(sizeof *loop);
    if (!loop)
        return false;
    *loop = (PlanLoop){.rounds = attrs->rounds,
                       .independent = attrs->independent && !body->leaves_frames,
                       .drops_frames = body->pushes && !body->leaves_frames};
    plan->steps[plan->step_count - 1].loop = loop;

    BodyExtent extent;
    if (!add_body(nest, body, STEP_REPEAT, &extent))
        return false;
    plan->steps[extent.closing_step].partner = extent.first_step - 1;
    keep_inputs_until(nest, extent.closing_step);
    return ts_record_moves(nest->recorder, extent, nest->targets);
}

// ---- Branches

static bool is_among(const size_t *regions, size_t count, size_t region) {
    for (size_t i = 0; i < count; i++)
        if (regions[i] == region)
            return true;
    return false;
}

// An output stays where it is if a side leaves it in memory that was donated. That side then copies nothing.
static bool choose_target(Nest *nest, const BodyExtent sides[2], size_t i) {
    const Plan *plan = nest->recorder->plan;
    for (int side = 0; side < 2; side++) {
        const Tensor *output = plan->steps[sides[side].closing_step].tensors[i];
        if (!ts_slot_fills_region(plan, output))
            continue;
        size_t region = ts_slot(output)->region;
        if (is_among(nest->donated, nest->input_count, region) && !is_among(nest->targets, i, region)) {
            nest->targets[i] = region;
            return true;
        }
    }
    size_t bytes = ts_bytes(ts_stored_result(nest->y, (int)i));
    return ts_recorder_add_region(nest->recorder, bytes, sides[0].closing_step, &nest->targets[i]);
}

static bool record_branch(Nest *nest, const BranchAttrs *attrs, Tensor *condition) {
    if (!add_marker(nest->recorder, STEP_IF, &condition, 1))
        return false;
    for (size_t i = 0; i < nest->input_count; i++)
        if (owns_region(nest->recorder, nest->in[i]))
            donate(nest, i);
    static const StepKind closing[] = {STEP_ELSE, STEP_END};
    BodyExtent sides[2];
    for (int side = 0; side < 2; side++)
        if (!make_feeds(nest, attrs->sides[side]) || !add_body(nest, attrs->sides[side], closing[side], &sides[side]))
            return false;
    for (size_t i = 0; i < nest->output_count; i++)
        if (!choose_target(nest, sides, i))
            return false;
    return ts_record_moves(nest->recorder, sides[0], nest->targets) &&
           ts_record_moves(nest->recorder, sides[1], nest->targets);
}

static Tensor *record_nest(Recorder *recorder, const Tensor *y, Tensor **in) {
    const Call *call = ts_call(y);
    bool is_loop = call->op->control == CONTROL_LOOP;
    const Body *body = is_loop ? ((const LoopAttrs *)call->attrs)->body : ((const BranchAttrs *)call->attrs)->sides[0];
    Nest nest = {recorder, y, is_loop ? in : in + 1, .input_count = body->input_count,
                 .output_count = body->output_count};
    assert(nest.in + nest.input_count == in + call->count);
    assert(nest.output_count == (size_t)ts_result_count(y));
    size_t count = nest.input_count + nest.output_count;
    nest.donated = ts_alloc_zeroed(count, sizeof(size_t) + sizeof(Tensor *));
    if (!nest.donated)
        return NULL;
    nest.targets = nest.donated + nest.input_count;
    nest.feeds = (Tensor **)(nest.donated + count);
    nest.outputs = nest.feeds + nest.input_count;
    for (size_t i = 0; i < nest.input_count; i++)
        nest.donated[i] = NO_REGION;

    // Transforms make the node anew, but its condition still knows where it came from.
    ProfilePlace place = ts_place_switch(ts_place_of(is_loop ? body->outputs[0] : call->in[0]));
    bool ok = is_loop ? record_loop(&nest, call->attrs) : record_branch(&nest, call->attrs, in[0]);
    ts_current_place = place;
    Tensor *results = ok ? claim_results(&nest) : NULL;
    ts_release_all(nest.feeds, nest.input_count);
    ts_free(nest.donated);
    return results;
}

// ---- Single steps

static Tensor *new_results(const Tensor *y) {
    if (!y->is_tuple)
        return new_value(y);
    Tensor *tuple = ts_tuple_new((int)y->size);
    for (int i = 0; tuple && i < y->size; i++) {
        ts_parts(tuple)[i] = new_value(ts_part(y, i));
        if (!ts_part(tuple, i)) {
            ts_release(tuple);
            return NULL;
        }
    }
    return tuple;
}

// Simplifying passes over the nodes that only make a value weak or strong, but the host can tell the difference.
static bool restore_strengths(const Call *call, Tensor **in) {
    for (int i = 0; i < call->count; i++) {
        if (in[i]->weak == call->in[i]->weak)
            continue;
        Tensor *alias = ts_alias(in[i]);
        if (!alias)
            return false;
        alias->weak = call->in[i]->weak;
        ts_release(in[i]);
        in[i] = alias;
    }
    return true;
}

static Tensor *record_step(Recorder *recorder, StepKind kind, const Tensor *y, Tensor **in) {
    Call call = *ts_call(y);
    if (kind == STEP_HOST && !restore_strengths(&call, in))
        return NULL;
    call.in = in;
    Tensor *results = new_results(y);
    if (results && !ts_recorder_add(recorder, kind, &call, kind == STEP_HOST ? NULL : results)) {
        ts_release(results);
        return NULL;
    }
    return results;
}

Tensor *ts_record_control(Recorder *recorder, const Tensor *y, Tensor **in) {
    if (recorder->plan->backend != &ts_cpu_backend) {
        ts_error_set(TS_DECLINED, "loops, branches and effects are compiled only for the CPU");
        return NULL;
    }
    switch (ts_call(y)->op->control) {
    case CONTROL_LOOP:
    case CONTROL_BRANCH: return record_nest(recorder, y, in);
    case CONTROL_PUSH: return record_step(recorder, STEP_PUSH, y, in);
    case CONTROL_POP: return record_step(recorder, STEP_POP, y, in);
    case CONTROL_HOST: return record_step(recorder, STEP_HOST, y, in);
    default: return ts_fail_null("internal error: %s was not lowered before it was planned", ts_call(y)->op->name);
    }
}
