#include <string.h>

#include "tensor/control/dependence.h"
#include "tensor/control/examples.h"
#include "tensor/control/lower.h"
#include "tensor/control/pullback.h"
#include "tensor/control/rules.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/transforms/gradient.h"

// The parts of the flags in PullbackAttrs.
typedef struct {
    bool *wanted, *has_cotangent, *has_total;
    uint8_t *total_dtypes; // Nothing reads them, but calls that differ in these must not share a plan.
} Flags;

static Flags flags_of(const PullbackAttrs *attrs) {
    bool *wanted = (bool *)attrs->flags->data;
    bool *has_cotangent = wanted + attrs->function->input_count;
    bool *has_total = has_cotangent + attrs->function->output_count;
    return (Flags){wanted, has_cotangent, has_total, (uint8_t *)(has_total + attrs->function->input_count)};
}

bool ts_tmp_pullback(Pullback *pullback, const Call *call, Tensor *const *in) {
    assert(call->op->control == CONTROL_PULLBACK);
    Body *function = ts_bodies(call)[0];
    size_t count = function->input_count;
    Flags flags = flags_of(call->attrs);
    Tensor *const *totals = in + count + ts_count_flags(flags.has_cotangent, function->output_count);
    *pullback = (Pullback){.function = function,
                           .inputs = ts_tmp_spread(in, NULL, count),
                           .cotangents = ts_tmp_spread(in + count, flags.has_cotangent, function->output_count),
                           .totals = ts_tmp_spread(totals, flags.has_total, count),
                           .wanted = ts_tmp_copy_of_flags(flags.wanted, count)};
    return pullback->inputs && pullback->cotangents && pullback->totals && pullback->wanted;
}

// The reverse of ts_tmp_pullback: something for each input of the call.
static Tensor **tmp_call_order(const Call *call, const Pullback *pullback) {
    const Body *function = pullback->function;
    Flags flags = flags_of(call->attrs);
    TmpTensorList list;
    if (!ts_tmp_list(&list, 2 * function->input_count + function->output_count))
        return NULL;
    ts_list_add_all(&list, pullback->inputs, function->input_count);
    ts_list_add_flagged(&list, pullback->cotangents, flags.has_cotangent, function->output_count);
    ts_list_add_flagged(&list, pullback->totals, flags.has_total, function->input_count);
    return list.items;
}

Tensor **ts_tmp_gradients(Tensor *const *x, Tensor *const *totals, size_t x_count, Tensor *const *y, Tensor *const *dy,
                          size_t y_count) {
    Tensor **outputs = ts_tmp_where_flagged(y, ts_tmp_presence(dy, y_count), y_count);
    Tensor **dx = tmp_references(x_count);
    if (!x || !outputs || !dx)
        return NULL;
    Tape tape;
    bool ok = ts_tape_record(&tape, TAPE_GRADIENT, x, x_count, outputs, y_count);
    if (ok)
        ok = ts_backward_onto(&tape, dy, totals, dx);
    ts_tape_free(&tape);
    return ok ? dx : NULL;
}

bool ts_add_to_total(Tensor *term, Tensor **total) {
    Tensor *sum = *total ? ts_add(*total, term) : ts_retain(term);
    ts_release(*total);
    *total = sum;
    return sum != NULL;
}

// ---- The rules of a pullback
//
// With J the Jacobian of the function at x, a pullback is g = total + Jᵀc. Its derivative with respect to x is the
// Hessian of c·f(x), which is symmetric. So in both modes its product with v is the gradient of c·Jv.
//
// The sweeps need a history, which the inputs of a call may lack. So each rule is first made as a body on placeholders,
// and then applied to the real inputs. What the rule does not use of that body is never run.

typedef struct {
    const Call *call;
    const bool *flags; // for each input of the call
    Tensor **in;       // placeholders for those
    Tensor **extra;    // and for the rule's other arguments
    int64_t batch;
} Rule;

static bool add_gradients(BodyBuilder *builder, const Pullback *pullback, Tensor *const *gradients) {
    for (size_t i = 0; gradients && i < pullback->function->input_count; i++) {
        if (!pullback->wanted[i])
            continue;
        Tensor *gradient = ts_tmp_derivative(gradients[i], ts_gradient_type(pullback, i), &pullback->inputs[i]->shape);
        if (!ts_body_output(builder, gradient))
            return false;
    }
    return gradients != NULL;
}

static bool build_forward(BodyBuilder *builder, const Rule *rule) {
    Pullback at, tangent;
    if (!ts_tmp_pullback(&at, rule->call, rule->in) || !ts_tmp_pullback(&tangent, rule->call, rule->extra))
        return false;
    size_t inputs = at.function->input_count;
    size_t outputs = at.function->output_count;
    Tensor **y = ts_tmp_body_outputs(at.function, at.inputs);
    Tensor **dy = ts_tmp_tangents(at.inputs, tangent.inputs, inputs, y, outputs);
    Tensor **x = ts_tmp_where_flagged(at.inputs, at.wanted, inputs);
    Tensor **linear = dy ? ts_tmp_gradients(x, tangent.totals, inputs, y, tangent.cotangents, outputs) : NULL;
    return linear && add_gradients(builder, &at, ts_tmp_gradients(x, linear, inputs, dy, at.cotangents, outputs));
}

// `extra` has the gradients of the pullback's results.
static bool build_reverse(BodyBuilder *builder, const Rule *rule) {
    Pullback at, wanted;
    Tensor **wanted_in = ts_tmp_where_flagged(rule->in, rule->flags, (size_t)rule->call->count);
    if (!wanted_in || !ts_tmp_pullback(&at, rule->call, rule->in) || !ts_tmp_pullback(&wanted, rule->call, wanted_in))
        return false;
    size_t inputs = at.function->input_count;
    size_t outputs = at.function->output_count;
    Pullback found = {.function = at.function, .totals = ts_tmp_spread(rule->extra, at.wanted, inputs)};
    found.cotangents =
        ts_tmp_tangents(at.inputs, found.totals, inputs, ts_tmp_body_outputs(at.function, at.inputs), outputs);
    found.inputs = ts_tmp_gradients(wanted.inputs, NULL, inputs, found.cotangents, at.cotangents, outputs);
    Tensor **gradients = found.inputs ? tmp_call_order(rule->call, &found) : NULL;
    for (int i = 0; gradients && i < rule->call->count; i++)
        if (rule->flags[i] && !ts_body_output(builder, tmp_derivative_of(gradients[i], rule->in[i])))
            return false;
    return gradients != NULL;
}

static bool give_batch_axes(Tensor **tensors, Tensor *const *examples, size_t count, int64_t batch) {
    for (size_t i = 0; i < count; i++) {
        if (!tensors[i])
            continue;
        tensors[i] = ts_tmp_for_each_example(tensors[i], examples[i], batch);
        if (!tensors[i])
            return false;
    }
    return true;
}

// Each example gets a gradient of its own by having a copy of its own of what is wanted.
static bool build_batched(BodyBuilder *builder, const Rule *rule) {
    Pullback at;
    if (!ts_tmp_pullback(&at, rule->call, rule->in))
        return false;
    const Body *function = at.function;
    size_t inputs = function->input_count;
    size_t outputs = function->output_count;
    Tensor **x = ts_tmp_where_flagged(at.inputs, at.wanted, inputs);
    bool *batched = ts_tmp_copy_of_flags(rule->flags, inputs);
    if (!x || !batched || !give_batch_axes(x, function->inputs, inputs, rule->batch))
        return false;
    for (size_t i = 0; i < inputs; i++) {
        batched[i] |= at.wanted[i];
        if (at.wanted[i])
            at.inputs[i] = x[i];
    }
    if (!give_batch_axes(at.totals, function->inputs, inputs, rule->batch))
        return false;
    Tensor **y = ts_tmp_batched_outputs(function, at.inputs, batched, rule->batch);
    return add_gradients(builder, &at, ts_tmp_gradients(x, at.totals, inputs, y, at.cotangents, outputs));
}

// Gives the outputs that `build` adds. Some of the extra arguments may be NULL.
static Tensor **tmp_apply_rule(bool (*build)(BodyBuilder *, const Rule *), Rule rule, Tensor *const *extra,
                               size_t extra_count) {
    size_t count = (size_t)rule.call->count;
    const bool *given = ts_tmp_presence(extra, extra_count);
    rule.in = tmp_tensors(count);
    rule.extra = tmp_tensors(extra_count);
    TmpTensorList arguments;
    BodyBuilder builder;
    if (!given || !rule.in || !rule.extra || !ts_tmp_list(&arguments, count + extra_count) || !ts_body_begin(&builder))
        return NULL;
    bool ok = ts_body_some_inputs(&builder, rule.call->in, NULL, count, rule.in) &&
              ts_body_some_inputs(&builder, extra, given, extra_count, rule.extra) && build(&builder, &rule);
    ts_body_drop_checks(&builder, 0);
    Body *body = ts_body_end(&builder, ok);
    ts_list_add_all(&arguments, rule.call->in, count);
    ts_list_add_flagged(&arguments, extra, given, extra_count);
    Tensor **outputs = ts_tmp_body_outputs(body, arguments.items);
    ts_body_release(body);
    return outputs;
}

static int pullback_results(const Call *call) {
    return (int)ts_count_flags(flags_of(call->attrs).wanted, ts_bodies(call)[0]->input_count);
}

static Tensor *pullback_forward(Tensor *y, Tensor *const *tangents) {
    const Call *call = ts_call(y);
    Tensor **found = tmp_apply_rule(build_forward, (Rule){.call = call}, tangents, (size_t)call->count);
    return found ? ts_tuple(found, (int)y->size) : NULL;
}

static bool pullback_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    const Call *call = ts_call(y);
    Rule rule = {.call = call, .flags = wanted};
    Tensor **found = tmp_apply_rule(build_reverse, rule, ts_parts(dy), (size_t)dy->size);
    if (!found)
        return false;
    for (int i = 0; i < call->count; i++)
        if (wanted[i] && !ts_add_to_total(*found++, &dx[i]))
            return false;
    return true;
}

Tensor *ts_pullback_batch(const Call *call, const bool *batched) {
    Rule rule = {.call = call, .flags = batched, .batch = ts_batch_length(call, batched)};
    Tensor **found = tmp_apply_rule(build_batched, rule, call->in, 0);
    return found ? ts_tuple(found, pullback_results(call)) : NULL;
}

// ---- The operation

static void pullback_hold(const void *attrs, bool gained) {
    const PullbackAttrs *pullback = attrs;
    if (gained) {
        ts_body_retain(pullback->function);
        ts_retain(pullback->flags);
    } else {
        ts_body_release(pullback->function);
        ts_release(pullback->flags);
    }
}

static bool pullback_infer(const Call *call, TensorType *out) {
    const Body *function = ts_bodies(call)[0];
    Flags flags = flags_of(call->attrs);
    Tensor *const *totals = call->in + call->count - ts_count_flags(flags.has_total, function->input_count);
    for (size_t i = 0; i < function->input_count; i++) {
        assert(flags.wanted[i] || !flags.has_total[i]);
        if (flags.wanted[i])
            *out++ = ts_tensor_type(flags.has_total[i] ? *totals++ : function->inputs[i]);
    }
    return true;
}

TS_OP(pullback_op) = {.name = "pullback",
                      .attrs_size = sizeof(PullbackAttrs),
                      .hold = pullback_hold,
                      .results = pullback_results,
                      .infer = pullback_infer,
                      .control = CONTROL_PULLBACK,
                      .evaluate = ts_evaluate_by_plan,
                      .keeps = KEEP_INPUTS,
                      .reverse_all = pullback_reverse,
                      .accumulates = true,
                      .forward_all = pullback_forward,
                      .batch = ts_control_batch};

static Tensor *apply_pullback(const Pullback *pullback) {
    size_t inputs = pullback->function->input_count;
    size_t outputs = pullback->function->output_count;
    PullbackAttrs attrs = {pullback->function,
                           ts_tmp(ts_new(ts_strong(TS_U8), TS_SHAPE((int64_t)(3 * inputs + outputs))))};
    if (!attrs.flags)
        return NULL;
    Flags flags = flags_of(&attrs);
    memcpy(flags.wanted, pullback->wanted, inputs * sizeof(bool));
    for (size_t i = 0; i < outputs; i++)
        flags.has_cotangent[i] = pullback->cotangents[i] != NULL;
    for (size_t i = 0; i < inputs; i++) {
        flags.has_total[i] = pullback->totals[i] != NULL;
        flags.total_dtypes[i] = (uint8_t)ts_gradient_type(pullback, i).dtype;
    }
    Tensor **in = tmp_call_order(&(Call){.attrs = &attrs}, pullback);
    size_t count = inputs + ts_count_flags(flags.has_cotangent, outputs + inputs);
    return in ? ts_apply(&pullback_op, in, (int)count, &attrs) : NULL;
}

bool ts_control_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    const Call *call = ts_call(y);
    size_t inputs = (size_t)call->count;
    bool *active = ts_tmp_copy_of_flags(wanted, inputs);
    bool *active_results = ts_tmp_presence(ts_parts(dy), (size_t)y->size);
    if (!ts_check_differentiable(call) || !ts_flag_active(call, active, active_results))
        return false;
    for (size_t i = 0; i < inputs; i++)
        active[i] &= wanted[i];
    if (ts_count_flags(active, inputs) == 0)
        return true;
    if (ts_reverses_by_examples(call, active))
        return ts_reverse_by_examples(call, ts_parts(dy), active, dx);
    Body *function = ts_call_as_body(call);
    Pullback pullback = {.function = function ? ts_silent_body(function) : NULL,
                         .inputs = ts_tmp_spread(call->in, NULL, inputs),
                         .cotangents = ts_tmp_where_flagged(ts_parts(dy), active_results, (size_t)y->size),
                         .totals = ts_tmp_where_flagged(dx, active, inputs),
                         .wanted = active};
    if (!pullback.function || !pullback.inputs || !pullback.cotangents || !pullback.totals)
        return false;
    Tensor **gradients = ts_tmp_results(apply_pullback(&pullback));
    for (size_t i = 0; gradients && i < inputs; i++) {
        if (active[i]) {
            ts_release(dx[i]);
            dx[i] = ts_retain(*gradients++);
        }
    }
    return gradients != NULL;
}
