// Batching loops, branches and pullbacks, in each of the ways of batch_ways.h.
#include "tensor/transforms/batch.h"
#include "tensor/control/batch_ways.h"
#include "tensor/control/dependence.h"
#include "tensor/control/examples.h"
#include "tensor/control/flatten.h"
#include "tensor/control/rules.h"
#include "tensor/ops/shape/formula.h"

Tensor *ts_tmp_for_each_example(Tensor *x, const Tensor *example, int64_t batch) {
    if (!x || ts_rank(x) > ts_rank(example))
        return x;
    Shape shape = x->shape;
    return ts_shape_insert(&shape, 0, batch) ? ts_tmp(ts_broadcast_to(x, &shape)) : NULL;
}

static Tensor *tmp_batched_node(const Listing *listing, Tensor *const *values, const bool *batched, const Tensor *node,
                                int64_t batch) {
    Call call = *ts_call(node);
    call.in = ts_tmp_counterpart_inputs(listing, values, node);
    const bool *inputs = ts_tmp_input_flags(listing, batched, node);
    return call.in && inputs ? ts_tmp(ts_apply_batched(&call, inputs, node, batch)) : NULL;
}

Tensor **ts_tmp_batched_outputs(const Body *body, Tensor *const *inputs, const bool *batched, int64_t batch) {
    Listing listing;
    if (!tmp_body_listing(&listing, body))
        return NULL;
    const bool *flags = ts_tmp_dependents(&listing, body, TAPE_VALUE, batched);
    Tensor **values = ts_tmp_values(&listing, body->inputs, inputs, body->input_count);
    if (!flags || !values)
        return NULL;
    for (size_t position = 0; position < listing.count; position++) {
        const Tensor *node = listing.nodes[position];
        if (values[position])
            continue;
        if (flags[position] && ts_result_index(node) < 0)
            values[position] = tmp_batched_node(&listing, values, flags, node, batch);
        else
            values[position] = ts_tmp_copy_of_node(&listing, values, node);
        if (!values[position])
            return NULL;
    }
    return ts_tmp_counterparts(&listing, values, body->outputs, body->output_count);
}

// A tuple of the results of a call, in which those that are the same for all examples are repeated.
static Tensor *batched_tuple(Tensor *const *results, const Body *body, int64_t batch) {
    Tensor **parts = ts_tmp_spread(results, NULL, body->output_count);
    for (size_t i = 0; parts && i < body->output_count; i++)
        parts[i] = ts_tmp_for_each_example(parts[i], body->outputs[i], batch);
    return parts ? ts_tuple(parts, (int)body->output_count) : NULL;
}

// ---- Together

static bool build_batched(BodyBuilder *builder, const Body *body, const Batching *batching) {
    for (size_t i = 0; i < body->input_count; i++) {
        Shape shape = body->inputs[i]->shape;
        if (batching->inputs[i] && !ts_shape_insert(&shape, 0, batching->batch))
            return false;
        if (!ts_body_input(builder, ts_type(body->inputs[i]), &shape))
            return false;
    }
    Tensor **y = ts_tmp_batched_outputs(body, builder->body->inputs, batching->inputs, batching->batch);
    for (size_t i = 0; y && i < body->output_count; i++)
        if (batching->outputs[i])
            y[i] = ts_tmp_for_each_example(y[i], body->outputs[i], batching->batch);
    if (!ts_body_can_fail(body))
        ts_body_drop_checks(builder, 0);
    return ts_body_outputs(builder, y, body->output_count);
}

// The plain and the silent form of a body stay of one family, so that a pullback still finds its primal.
Body *ts_batched_body(Body *body, const Batching *batching) {
    Recipe recipe = {.kind = DERIVED_BATCHED,
                     .numbers = {batching->batch},
                     .bytes = {batching->inputs, batching->outputs},
                     .lengths = {body->input_count, body->output_count}};
    Body *known = ts_derived_body(body, &recipe);
    BodyBuilder builder;
    if (known || !ts_body_begin(&builder))
        return known;
    ts_join_derived_family(builder.body, body, &recipe);
    bool ok = build_batched(&builder, body, batching);
    return ts_keep_derived_body(body, &recipe, ts_body_end(&builder, ok));
}

static Tensor *batch_together(const Call *call, const bool *batched) {
    Body *const *bodies = ts_bodies(call);
    bool *inputs = ts_tmp_copy_of_flags(batched, (size_t)call->count);
    bool *results = tmp_flags(bodies[0]->output_count);
    Tensor **in = ts_tmp_spread(call->in, NULL, (size_t)call->count);
    if (!in || !inputs || !results || !ts_flag_results(call, TAPE_VALUE, inputs, results))
        return NULL;
    Batching batching = {inputs, results, ts_batch_length(call, batched)};
    Tensor *tuple;
    if (call->op->control == CONTROL_LOOP) {
        for (size_t i = 0; i < bodies[0]->output_count; i++)
            if (inputs[i])
                in[i] = ts_tmp_for_each_example(in[i], bodies[0]->inputs[i], batching.batch);
        int64_t rounds = ((const LoopAttrs *)call->attrs)->rounds;
        tuple = ts_apply_loop((LoopAttrs){ts_batched_body(bodies[0], &batching), .rounds = rounds}, in);
    } else {
        batching.inputs++;
        Body *if_true = ts_batched_body(bodies[0], &batching);
        tuple = ts_apply_branch(if_true, if_true ? ts_batched_body(bodies[1], &batching) : NULL, in);
    }
    return batched_tuple(ts_tmp_results(tuple), bodies[0], batching.batch);
}

// ---- Both sides

static Tensor *batch_both_sides(const Call *call, const bool *batched) {
    const Body *body = ts_flattened_branch(call);
    int64_t batch = ts_batch_length(call, batched);
    return body ? batched_tuple(ts_tmp_batched_outputs(body, call->in, batched, batch), body, batch) : NULL;
}

// ---- Apart

// The call as it was for one example.
static Tensor *batch_apart(const Call *call, const bool *batched) {
    Tensor **in = ts_tmp_spread(call->in, NULL, (size_t)call->count);
    for (int i = 0; in && i < call->count; i++) {
        if (!batched[i])
            continue;
        Shape shape = in[i]->shape;
        ts_shape_remove(&shape, 0);
        in[i] = ts_tmp(ts_header(ts_type(in[i]), &shape));
        if (!in[i])
            return NULL;
    }
    Body *function = in ? ts_call_as_body(&(Call){call->op, in, call->count, call->attrs}) : NULL;
    if (!function)
        return NULL;
    Tensor **results = ts_tmp_map_examples(function, call->in, batched, ts_batch_length(call, batched));
    return results ? ts_tuple(results, (int)function->output_count) : NULL;
}

Tensor *ts_control_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    Way way;
    if (!ts_choose_way(call, batched, &way))
        return NULL;
    if (way == APART)
        return batch_apart(call, batched);
    if (call->op->control == CONTROL_PULLBACK)
        return ts_pullback_batch(call, batched);
    return way == TOGETHER ? batch_together(call, batched) : batch_both_sides(call, batched);
}
