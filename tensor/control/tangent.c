// Forward mode. The tangents of a loop or a branch come from another, whose bodies compute them beside the values.
#include "tensor/control/dependence.h"
#include "tensor/control/lower.h"
#include "tensor/control/rules.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/transforms/gradient.h"

Tensor **tmp_tangents(Tensor *const *x, Tensor *const *dx, size_t x_count, Tensor *const *y, size_t y_count) {
    Tensor **sources = tmp_where_flagged(x, tmp_presence(dx, x_count), x_count);
    Tensor **dy = tmp_references(y_count);
    if (!sources || !y || !dy)
        return NULL;
    Tape tape;
    bool ok = ts_tape_record(&tape, TAPE_GRADIENT, sources, x_count, y, y_count) && ts_forward(&tape, dx, dy);
    ts_tape_free(&tape);
    return ok ? dy : NULL;
}

Tensor *tmp_derivative(Tensor *derivative, ElementType type, const Shape *shape) {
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
// are the carried values and the tangents. A side of a branch carries nothing.
typedef struct {
    const bool *inputs, *outputs;
    size_t carried;
} Tangents;

static bool add_inputs(BodyBuilder *builder, const Body *body, const bool *flags, size_t first, size_t end, Tensor **x,
                       Tensor **dx) {
    return ts_body_some_inputs(builder, body->inputs + first, NULL, end - first, x + first) &&
           ts_body_some_inputs(builder, body->inputs + first, flags + first, end - first, dx + first);
}

static bool build_tangent_body(BodyBuilder *builder, const Body *body, const Tangents *tangents) {
    size_t count = body->input_count;
    Tensor **x = tmp_tensors(count);
    Tensor **dx = tmp_tensors(count);
    if (!x || !dx || !add_inputs(builder, body, tangents->inputs, 0, tangents->carried, x, dx))
        return false;
    if (!add_inputs(builder, body, tangents->inputs, tangents->carried, count, x, dx))
        return false;
    Tensor **y = tmp_body_outputs(body, x);
    Tensor **dy = tmp_tangents(x, dx, count, y, body->output_count);
    if (!dy || !ts_body_outputs(builder, y, tangents->carried))
        return false;
    for (size_t i = 0; i < body->output_count; i++)
        if (tangents->outputs[i] && !ts_body_output(builder, tmp_derivative_of(dy[i], body->outputs[i])))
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
static void list_inputs(TensorList *list, const Call *call, Tensor *const *tangents, const bool *flags, size_t first,
                        size_t end) {
    ts_list_add_all(list, call->in + first, end - first);
    for (size_t i = first; i < end; i++)
        if (flags[i])
            ts_list_add(list, tmp_derivative_of(tangents[i], call->in[i]));
}

// These two give the tangents of the flagged results.

static Tensor **tmp_loop_tangents(const Call *call, Tensor *const *tangents, const bool *inputs, const bool *results) {
    LoopAttrs loop = *(const LoopAttrs *)call->attrs;
    size_t carried = loop.body->output_count;
    TensorList in;
    if (!tmp_list(&in, 2 * (size_t)call->count))
        return NULL;
    list_inputs(&in, call, tangents, inputs, 0, carried);
    list_inputs(&in, call, tangents, inputs, carried, (size_t)call->count);
    loop.body = tangent_body(loop.body, &(Tangents){inputs, results, carried});
    Tensor **all = tmp_results(ts_apply_loop(loop, in.items));
    return all ? all + carried : NULL;
}

static Tensor **tmp_branch_tangents(const Call *call, Tensor *const *tangents, const bool *inputs,
                                    const bool *results) {
    TensorList in;
    if (!tmp_list(&in, 2 * (size_t)call->count))
        return NULL;
    list_inputs(&in, call, tangents, inputs, 0, (size_t)call->count);
    Tangents flags = {inputs + 1, results, 0};
    Body *if_true = tangent_body(ts_bodies(call)[0], &flags);
    Body *if_false = if_true ? tangent_body(ts_bodies(call)[1], &flags) : NULL;
    return tmp_results(ts_apply_branch(if_true, if_false, in.items));
}

Tensor *ts_control_forward(Tensor *y, Tensor *const *tangents) {
    const Call *call = ts_call(y);
    size_t count = (size_t)y->size;
    bool *inputs = tmp_presence(tangents, (size_t)call->count);
    bool *results = tmp_flags(count);
    if (!ts_check_differentiable(call) || !ts_flag_results(call, TAPE_GRADIENT, inputs, results))
        return NULL;
    if (ts_count_flags(results, count) == 0)
        return ts_tuple_new((int)count);
    Tensor **found;
    if (call->op->control == CONTROL_LOOP)
        found = tmp_loop_tangents(call, tangents, inputs, results);
    else
        found = tmp_branch_tangents(call, tangents, inputs, results);
    Tensor *tuple = found ? ts_tuple_new((int)count) : NULL;
    for (size_t i = 0; tuple && i < count; i++)
        if (results[i])
            ts_parts(tuple)[i] = ts_retain(*found++);
    return tuple;
}
