#include "tensor/control/flatten.h"
#include "tensor/control/nodes.h"
#include "tensor/ops/shape/formula.h"

// Here `taken` says whether the code would really have run. It is NULL if it always would.
static Tensor **tmp_both_sides(const Call *call, Tensor *taken);

static Tensor *tmp_masked_node(const Listing *listing, Tensor *const *values, const Tensor *node, Tensor *taken) {
    Call call = *ts_call(node);
    if (call.op->control != CONTROL_BRANCH && call.op->check != CHECK_GUARD)
        return ts_tmp_copy_of_node(listing, values, node);
    Tensor **in = ts_tmp_counterpart_inputs(listing, values, node);
    if (!in)
        return NULL;
    call.in = in;
    if (call.op->control == CONTROL_BRANCH) {
        Tensor **results = tmp_both_sides(&call, taken);
        return results ? ts_tmp(ts_tuple(results, (int)node->size)) : NULL;
    }
    in[1] = ts_tmp(ts_and(in[1], taken));
    return in[1] ? ts_tmp(ts_apply_like(&call, node, false)) : NULL;
}

// A side that is not taken may make NaNs. A gradient is kept from carrying those back by a choice between each input
// and its own constant value, which a plan leaves out.
static Tensor **tmp_side(const Body *side, Tensor *const *inputs, Tensor *taken) {
    Listing listing;
    Tensor **in = ts_tmp_spread(inputs, NULL, side->input_count);
    if (!in || !taken || !tmp_body_listing(&listing, side))
        return NULL;
    for (size_t i = 0; i < side->input_count; i++) {
        if (ts_is_inexact(in[i]->dtype))
            in[i] = tmp_where(taken, in[i], ts_tmp(ts_stop_gradient(in[i])));
        if (!in[i])
            return NULL;
    }
    Tensor **values = ts_tmp_values(&listing, side->inputs, in, side->input_count);
    for (size_t position = 0; values && position < listing.count; position++) {
        if (!values[position])
            values[position] = tmp_masked_node(&listing, values, listing.nodes[position], taken);
        if (!values[position])
            return NULL;
    }
    return values ? ts_tmp_counterparts(&listing, values, side->outputs, side->output_count) : NULL;
}

static Tensor *tmp_both(Tensor *taken, Tensor *condition) {
    return taken ? ts_tmp(ts_and(taken, condition)) : condition;
}

static Tensor **tmp_both_sides(const Call *call, Tensor *taken) {
    Body *const *sides = ts_bodies(call);
    Tensor *condition = call->in[0];
    Tensor **results = tmp_side(sides[0], call->in + 1, tmp_both(taken, condition));
    Tensor **others = results ? tmp_side(sides[1], call->in + 1, tmp_both(taken, ts_tmp(ts_not(condition)))) : NULL;
    if (!others)
        return NULL;
    for (size_t i = 0; i < sides[0]->output_count; i++) {
        results[i] = tmp_convert(tmp_where(condition, results[i], others[i]), ts_type(sides[0]->outputs[i]));
        if (!results[i])
            return NULL;
    }
    return results;
}

static bool build_flattened(BodyBuilder *builder, const Call *call) {
    Body *const *sides = ts_bodies(call);
    if (!ts_body_input(builder, ts_strong(TS_BOOL), &ts_scalar_shape))
        return false;
    if (!ts_body_inputs_like(builder, sides[0]->inputs, sides[0]->input_count))
        return false;
    Tensor **results = tmp_both_sides(&(Call){call->op, builder->body->inputs, call->count, call->attrs}, NULL);
    if (!ts_can_fail(call->op))
        ts_body_drop_checks(builder, 0);
    return ts_body_outputs(builder, results, sides[0]->output_count);
}

Body *ts_flattened_branch(const Call *call) {
    Body *const *sides = ts_bodies(call);
    assert(ts_body_traits(sides[0])->can_be_masked && ts_body_traits(sides[1])->can_be_masked);
    Recipe recipe = {.kind = DERIVED_FLATTENED, .numbers = {(int64_t)ts_body_number(sides[1])}};
    Body *known = ts_derived_body(sides[0], &recipe);
    BodyBuilder builder;
    if (known || !ts_body_begin(&builder))
        return known;
    bool ok = build_flattened(&builder, call);
    return ts_keep_derived_body(sides[0], &recipe, ts_body_end(&builder, ok));
}
