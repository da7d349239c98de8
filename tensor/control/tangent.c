// Forward mode. The tangents of a loop or a branch come from another, whose bodies compute them beside the values.
#include "tensor/control/dependence.h"
#include "tensor/control/lower.h"
#include "tensor/control/rules.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/transforms/gradient.h"

Tensor **ts_tmp_tangents(Tensor *const *x, Tensor *const *dx, size_t x_count, Tensor *const *y, size_t y_count) {
    Tensor **sources = ts_tmp_where_flagged(x, ts_tmp_presence(dx, x_count), x_count);
    Tensor **dy = tmp_references(y_count);
    if (!sources || !y || !dy)
        return NULL;
    Tape tape;
    bool ok = ts_tape_record(&tape, TAPE_GRADIENT, sources, x_count, y, y_count) && ts_forward(&tape, dx, dy);
    ts_tape_free(&tape);
    return ok ? dy : NULL;
}

Tensor *ts_tmp_derivative(Tensor *derivative, ElementType type, const Shape *shape) {
    return derivative ? tmp_convert(derivative, type) : tmp_zeros(type, shape);
}

bool ts_check_differentiable(const Call *call) {
    for (int i = 0; i < ts_body_count(call->op); i++) {
        const char *obstacle = ts_body_traits(ts_bodies(call)[i])->gradient_obstacle;
        if (obstacle)
            return ts_decline("%s", obstacle);
    }
    return true;
}

// Which inputs and outputs of a body have tangents.
//
// The inputs of a tangent body are the carried values, their tangents, the other inputs and their tangents. Its outputs
// are the body's, and then their tangents. A side of a branch carries nothing.
typedef struct {
    const bool *inputs, *outputs;
    size_t carried;
} Tangents;

static bool add_inputs(BodyBuilder *builder, const Body *body, const bool *flags, size_t first, size_t end, Tensor **x,
                       Tensor **dx) {
    return ts_body_some_inputs(builder, body->inputs + first, NULL, end - first, x + first) &&
           ts_body_some_inputs(builder, body->inputs + first, flags + first, end - first, dx + first);
}

// A value and its tangent, which may be NULL. For a node with several results, both are tuples.
typedef struct {
    Tensor *value, *tangent;
} Dual;

static bool apply_with_tangents(const Call *call, Tensor *const *tangents, Dual *result);

// The tangents of a node's inputs, or NULL if it gets none.
static bool find_input_tangents(const Listing *listing, Tensor *const *tangents, const Tensor *node, Tensor ***found) {
    const Call *call = ts_call(node);
    *found = NULL;
    for (int i = 0; ts_passes_gradient(node) && i < call->count; i++) {
        int32_t from = ts_position(listing, call->in[i]);
        if (from == OFF_TAPE || !tangents[from])
            continue;
        if (!*found)
            *found = tmp_tensors((size_t)call->count);
        if (!*found)
            return false;
        (*found)[i] = tangents[from];
    }
    return true;
}

// A loop or a branch within gives its values and its tangents in one run. Two runs would each update the same arrays,
// and so would need a copy of them.
static bool copy_with_tangent(const Listing *listing, Tensor **values, Tensor **tangents, size_t position) {
    const Tensor *node = listing->nodes[position];
    Call call = *ts_call(node);
    Tensor **dx;
    if (!find_input_tangents(listing, tangents, node, &dx))
        return false;
    Dual dual = {0};
    if (dx && (call.op->control == CONTROL_LOOP || call.op->control == CONTROL_BRANCH)) {
        call.in = ts_tmp_counterpart_inputs(listing, values, node);
        if (!call.in || !apply_with_tangents(&call, dx, &dual))
            return false;
    }
    values[position] = dual.value ? dual.value : ts_tmp_copy_of_node(listing, values, node);
    tangents[position] = dual.tangent;
    if (!values[position] || !dx || dual.tangent)
        return values[position] != NULL;
    if (ts_result_index(node) >= 0) {
        tangents[position] = ts_part(dx[0], ts_result_index(node));
        return true;
    }
    Tensor *tangent;
    if (!ts_forward_node(values[position], dx, &tangent))
        return false;
    tangents[position] = ts_tmp(tangent);
    return !tangent || tangents[position];
}

static bool add_outputs(BodyBuilder *builder, const Body *body, const bool *flags, Tensor *const *x,
                        Tensor *const *dx) {
    Listing listing;
    if (!tmp_body_listing(&listing, body))
        return false;
    Tensor **values = ts_tmp_values(&listing, body->inputs, x, body->input_count);
    Tensor **tangents = ts_tmp_values(&listing, body->inputs, dx, body->input_count);
    if (!values || !tangents)
        return false;
    for (size_t position = 0; position < listing.count; position++)
        if (!values[position] && !copy_with_tangent(&listing, values, tangents, position))
            return false;
    if (!ts_body_outputs(builder, ts_tmp_counterparts(&listing, values, body->outputs, body->output_count),
                         body->output_count))
        return false;
    for (size_t i = 0; i < body->output_count; i++) {
        int32_t position = ts_position(&listing, body->outputs[i]);
        Tensor *tangent = position == OFF_TAPE ? NULL : tangents[position];
        if (flags[i] && !ts_body_output(builder, tmp_derivative_of(tangent, body->outputs[i])))
            return false;
    }
    return true;
}

static bool build_tangent_body(BodyBuilder *builder, const Body *body, const Tangents *tangents) {
    size_t count = body->input_count;
    Tensor **x = tmp_tensors(count);
    Tensor **dx = tmp_tensors(count);
    if (!x || !dx || !add_inputs(builder, body, tangents->inputs, 0, tangents->carried, x, dx))
        return false;
    if (!add_inputs(builder, body, tangents->inputs, tangents->carried, count, x, dx))
        return false;
    if (!add_outputs(builder, body, tangents->outputs, x, dx))
        return false;
    ts_body_drop_checks(builder, 0);
    return true;
}

static Body *tangent_body(Body *original, const Tangents *tangents) {
    Body *body = ts_silent_body(original);
    if (!body)
        return NULL;
    Recipe recipe = {.kind = DERIVED_TANGENT,
                     .numbers = {(int64_t)tangents->carried},
                     .bytes = {tangents->inputs, tangents->outputs},
                     .lengths = {body->input_count, body->output_count}};
    Body *known = ts_derived_body(body, &recipe);
    BodyBuilder builder;
    if (known || !ts_body_begin(&builder))
        return known;
    bool ok = build_tangent_body(&builder, body, tangents);
    return ts_keep_derived_body(body, &recipe, ts_body_end(&builder, ok));
}

// Lists some inputs of a call, and then their tangents.
static void list_inputs(TmpTensorList *list, const Call *call, Tensor *const *tangents, const bool *flags, size_t first,
                        size_t end) {
    ts_list_add_all(list, call->in + first, end - first);
    for (size_t i = first; i < end; i++)
        if (flags[i])
            ts_list_add(list, tmp_derivative_of(tangents[i], call->in[i]));
}

// These two give the results, and then the tangents of the flagged ones.

static Tensor **tmp_loop_tangents(const Call *call, Tensor *const *tangents, const bool *inputs, const bool *results) {
    LoopAttrs loop = *(const LoopAttrs *)call->attrs;
    size_t carried = loop.body->output_count;
    TmpTensorList in;
    if (!ts_tmp_list(&in, 2 * (size_t)call->count))
        return NULL;
    list_inputs(&in, call, tangents, inputs, 0, carried);
    list_inputs(&in, call, tangents, inputs, carried, (size_t)call->count);
    loop.body = tangent_body(loop.body, &(Tangents){inputs, results, carried});
    return ts_tmp_results(ts_apply_loop(loop, in.items));
}

static Tensor **tmp_branch_tangents(const Call *call, Tensor *const *tangents, const bool *inputs,
                                    const bool *results) {
    TmpTensorList in;
    if (!ts_tmp_list(&in, 2 * (size_t)call->count))
        return NULL;
    list_inputs(&in, call, tangents, inputs, 0, (size_t)call->count);
    Tangents flags = {inputs + 1, results, 0};
    Body *if_true = tangent_body(ts_bodies(call)[0], &flags);
    Body *if_false = if_true ? tangent_body(ts_bodies(call)[1], &flags) : NULL;
    return ts_tmp_results(ts_apply_branch(if_true, if_false, in.items));
}

// It gives no value if no result has a tangent.
static bool apply_with_tangents(const Call *call, Tensor *const *tangents, Dual *result) {
    size_t count = ts_bodies(call)[0]->output_count;
    bool *inputs = ts_tmp_presence(tangents, (size_t)call->count);
    bool *results = tmp_flags(count);
    *result = (Dual){.tangent = ts_tmp(ts_tuple_new((int)count))};
    if (!result->tangent || !ts_check_differentiable(call) || !ts_flag_results(call, TAPE_GRADIENT, inputs, results))
        return false;
    if (ts_count_flags(results, count) == 0)
        return true;
    Tensor **found;
    if (call->op->control == CONTROL_LOOP)
        found = tmp_loop_tangents(call, tangents, inputs, results);
    else
        found = tmp_branch_tangents(call, tangents, inputs, results);
    if (!found)
        return false;
    Tensor *const *next = found + count;
    for (size_t i = 0; i < count; i++)
        if (results[i])
            ts_parts(result->tangent)[i] = ts_retain(*next++);
    result->value = ts_tmp(ts_tuple(found, (int)count));
    return result->value != NULL;
}

Tensor *ts_control_forward(Tensor *y, Tensor *const *tangents) {
    Dual dual;
    return apply_with_tangents(ts_call(y), tangents, &dual) ? ts_retain(dual.tangent) : NULL;
}
