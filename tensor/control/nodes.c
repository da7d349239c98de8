// A trace keeps an unused call only if its operation can fail. So loops and branches each have two descriptors, and the
// body decides which is used.
#include "tensor/control/nodes.h"
#include "tensor/control/control.h"
#include "tensor/control/lower.h"
#include "tensor/control/rules.h"
#include <math.h>

Tensor **ts_tmp_results(Tensor *tuple) {
    if (!ts_tmp(tuple))
        return NULL;
    Tensor **results = tmp_references((size_t)tuple->size);
    return results && ts_unpack(ts_retain(tuple), results, (int)tuple->size) ? results : NULL;
}

double ts_most_rounds(const Call *call) {
    if (call->op->control != CONTROL_LOOP)
        return 1;
    int64_t rounds = ((const LoopAttrs *)call->attrs)->rounds;
    return rounds == UNKNOWN_ROUNDS ? INFINITY : (double)ts_max(rounds, 1);
}

static void hold_body(Body *body, bool gained) {
    if (gained)
        ts_body_retain(body);
    else
        ts_body_release(body);
}

static void loop_hold(const void *attrs, bool gained) {
    hold_body(((const LoopAttrs *)attrs)->body, gained);
}

static void branch_hold(const void *attrs, bool gained) {
    const BranchAttrs *branch = attrs;
    hold_body(branch->sides[0], gained);
    hold_body(branch->sides[1], gained);
}

static int count_outputs(const Call *call) {
    return (int)ts_bodies(call)[0]->output_count;
}

static bool loop_infer(const Call *call, TensorType *out) {
    const Body *body = ts_bodies(call)[0];
    for (size_t i = 0; i < body->input_count; i++)
        assert(call->in[i]->dtype == body->inputs[i]->dtype && call->in[i]->size == body->inputs[i]->size);
    for (size_t i = 0; i < body->output_count; i++) {
        assert(body->outputs[i]->dtype == body->inputs[i]->dtype);
        assert(ts_shape_equal(&body->outputs[i]->shape, &body->inputs[i]->shape));
        out[i] = ts_tensor_type(body->inputs[i]);
    }
    return true;
}

static bool branch_infer(const Call *call, TensorType *out) {
    Body *const *sides = ts_bodies(call);
    assert(sides[0]->input_count == sides[1]->input_count && sides[0]->output_count == sides[1]->output_count);
    for (size_t i = 0; i < sides[0]->output_count; i++) {
        assert(sides[0]->outputs[i]->dtype == sides[1]->outputs[i]->dtype);
        assert(ts_shape_equal(&sides[0]->outputs[i]->shape, &sides[1]->outputs[i]->shape));
        out[i] = ts_tensor_type(sides[0]->outputs[i]);
    }
    return true;
}

static Tensor *lower_bodies(const Call *call) {
    return ts_apply_changed(call, ts_lowered_body);
}

#define SHARED_FIELDS                                                                                       \
    .results = count_outputs, .evaluate = ts_evaluate_by_plan, .lower = lower_bodies, .keeps = KEEP_INPUTS, \
    .reverse_all = ts_control_reverse, .accumulates = true, .forward_all = ts_control_forward,              \
    .batch = ts_control_batch
#define LOOP_FIELDS \
    .attrs_size = sizeof(LoopAttrs), .hold = loop_hold, .infer = loop_infer, .control = CONTROL_LOOP, SHARED_FIELDS
#define BRANCH_FIELDS                                                                                         \
    .attrs_size = sizeof(BranchAttrs), .hold = branch_hold, .infer = branch_infer, .control = CONTROL_BRANCH, \
    SHARED_FIELDS

TS_OP(loop_op) = {.name = "loop", LOOP_FIELDS};
TS_OP(checked_loop_op) = {.name = "checked_loop", .label = "loop", .fallible = true, LOOP_FIELDS};
TS_OP(branch_op) = {.name = "branch", BRANCH_FIELDS};
TS_OP(checked_branch_op) = {.name = "checked_branch", .label = "branch", .fallible = true, BRANCH_FIELDS};

Tensor *ts_apply_loop(LoopAttrs loop, Tensor *const *in) {
    if (!loop.body || !in)
        return NULL;
    const Op *op = ts_body_can_fail(loop.body) ? &checked_loop_op : &loop_op;
    return ts_apply(op, in, (int)loop.body->input_count, &loop);
}

Tensor *ts_apply_branch(Body *if_true, Body *if_false, Tensor *const *in) {
    if (!if_true || !if_false || !in)
        return NULL;
    bool can_fail = ts_body_can_fail(if_true) || ts_body_can_fail(if_false);
    BranchAttrs branch = {{if_true, if_false}};
    return ts_apply(can_fail ? &checked_branch_op : &branch_op, in, 1 + (int)if_true->input_count, &branch);
}

static Tensor *apply_with_bodies(const Call *call, Body *const *bodies) {
    if (call->op->control == CONTROL_BRANCH)
        return ts_apply_branch(bodies[0], bodies[1], call->in);
    if (call->op->control == CONTROL_LOOP) {
        LoopAttrs loop = *(const LoopAttrs *)call->attrs;
        loop.body = bodies[0];
        return ts_apply_loop(loop, call->in);
    }
    PullbackAttrs pullback = *(const PullbackAttrs *)call->attrs;
    pullback.function = bodies[0];
    return bodies[0] ? ts_apply(call->op, call->in, call->count, &pullback) : NULL;
}

Tensor *ts_apply_changed(const Call *call, Body *(*change)(Body *)) {
    Body *bodies[2] = {change(ts_bodies(call)[0])};
    if (bodies[0] && ts_body_count(call->op) == 2)
        bodies[1] = change(ts_bodies(call)[1]);
    return apply_with_bodies(call, bodies);
}

static bool add_call_on_twins(BodyBuilder *builder, const Call *call) {
    if (!ts_body_inputs_like(builder, call->in, (size_t)call->count))
        return false;
    Body *twins[2] = {ts_body_twin(ts_bodies(call)[0])};
    if (ts_body_count(call->op) == 2)
        twins[1] = ts_body_twin(ts_bodies(call)[1]);
    Tensor *tuple = apply_with_bodies(&(Call){call->op, builder->body->inputs, call->count, call->attrs}, twins);
    ts_body_release(twins[0]);
    ts_body_release(twins[1]);
    Tensor **results = ts_tmp_results(tuple);
    return results && ts_body_outputs(builder, results, (size_t)tuple->size);
}

static Recipe recipe_of_call(const Call *call) {
    Recipe recipe = {.kind = DERIVED_CALL, .numbers = {call->op->control}};
    if (call->op->control == CONTROL_LOOP) {
        const LoopAttrs *loop = call->attrs;
        recipe.numbers[1] = loop->rounds;
        recipe.numbers[2] = loop->independent;
    } else if (call->op->control == CONTROL_BRANCH) {
        recipe.numbers[1] = (int64_t)ts_body_number(ts_bodies(call)[1]);
    } else {
        const Tensor *flags = ((const PullbackAttrs *)call->attrs)->flags;
        recipe.bytes[0] = flags->data;
        recipe.lengths[0] = ts_bytes(flags);
    }
    return recipe;
}

Body *ts_call_as_body(const Call *call) {
    Recipe recipe = recipe_of_call(call);
    Body *source = ts_bodies(call)[0];
    Body *known = ts_derived_body(source, &recipe);
    BodyBuilder builder;
    if (known || !ts_body_begin(&builder))
        return known;
    bool ok = add_call_on_twins(&builder, call);
    return ts_keep_derived_body(source, &recipe, ts_body_end(&builder, ok));
}

static bool run_plan(Plan *plan, const Call *call, Tensor *out) {
    Tensor **inputs = tmp_tensors((size_t)call->count);
    Tensor **results = tmp_references((size_t)out->size);
    if (!inputs || !results)
        return false;
    for (int i = 0; i < call->count; i++) {
        Tensor *x = call->in[i];
        inputs[i] = ts_tmp(x->contiguous ? ts_computed(x) : ts_contiguous_copy(x));
        if (!inputs[i])
            return false;
    }
    if (!ts_plan_run(plan, inputs, results))
        return false;
    for (int i = 0; i < out->size; i++) {
        assert(results[i]->contiguous);
        ts_share(ts_part(out, i), results[i], 0);
    }
    return true;
}

bool ts_evaluate_by_plan(const Call *call, Tensor *out) {
    Body *body = ts_call_as_body(call);
    Plan *plan = body ? ts_plan_of_body(body) : NULL;
    if (!plan)
        return false;
    TmpMark mark = ts_tmp_mark();
    bool ok = run_plan(plan, call, out);
    ts_tmp_end(mark, NULL);
    return ok;
}
