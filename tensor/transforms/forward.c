// Forward mode.
#include "tensor/graph/scope.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/sweep.h"

// Zeros in the form of y, which the scope tracks.
static Tensor *tmp_tracked_zeros(const GradientScope *scope, const Tensor *y) {
    if (!y->is_tuple)
        return ts_tmp(ts_scope_root(scope, ts_tmp(ts_zeros_like(y))));
    Tensor *tuple = ts_tmp(ts_tuple_new((int)y->size));
    for (int i = 0; tuple && i < y->size; i++) {
        ts_parts(tuple)[i] = ts_retain(tmp_tracked_zeros(scope, ts_part(y, i)));
        if (!ts_part(tuple, i))
            return NULL;
    }
    return tuple;
}

// From the tangents of a node's inputs to that of its result, along the tape of its reverse rule.
static bool transpose(Tensor *dy, const PerInput *inputs, Tensor *const *tangents, Tensor **result) {
    Tensor **sources = &dy;
    Tensor **results = result;
    if (dy->is_tuple) {
        *result = ts_tuple_new((int)dy->size);
        if (!*result)
            return false;
        sources = ts_parts(dy);
        results = ts_parts(*result);
    }
    Tape tape;
    size_t count = (size_t)ts_result_count(dy);
    bool ok = ts_tape_record(&tape, TAPE_GRADIENT, sources, count, inputs->derivatives, inputs->count);
    if (ok)
        ok = ts_backward(&tape, tangents, results);
    ts_tape_free(&tape);
    return ok;
}

// The reverse rule is linear in the incoming gradient, and its own reverse is the forward rule.
static bool forward_by_transposing(Tensor *y, Tensor *const *tangents, Tensor **result) {
    PerInput inputs;
    if (!ts_per_input_init(&inputs, y))
        return false;
    for (size_t i = 0; i < inputs.count; i++)
        inputs.wanted[i] = tangents[i] != NULL;
    GradientScope scope;
    ts_scope_open(&scope);
    Tensor *dy = tmp_tracked_zeros(&scope, y);
    bool ok = dy && ts_reverse_node(y, dy, &inputs);
    ts_scope_close(&scope);
    if (ok)
        ok = transpose(dy, &inputs, tangents, result);
    ts_per_input_free(&inputs);
    return ok;
}

// The operation itself, on the tangents. Inputs that have none are zeros, but indices and masks stay as they are.
static bool forward_linear(Tensor *y, Tensor **tangents, Tensor **result) {
    const Call *call = ts_call(y);
    for (int i = 0; i < call->count; i++) {
        Tensor *x = call->in[i];
        if (!tangents[i])
            tangents[i] = ts_is_inexact(x->dtype) ? ts_zeros_like(x) : ts_retain(x);
    }
    *result = ts_apply(call->op, tangents, call->count, call->attrs);
    return *result != NULL;
}

// `*result` starts as NULL, and may stay so.
static bool forward_node(Tensor *y, Tensor **tangents, Tensor **result) {
    const Call *call = ts_call(y);
    const Op *op = call->op;
    if (ts_result_index(y) >= 0) {
        *result = ts_retain(ts_part(tangents[0], ts_result_index(y)));
        return true;
    }
    if (op->forward_all) {
        *result = op->forward_all(y, tangents);
        return *result != NULL;
    }
    if (y->is_tuple && op->forward && call->count == 1) {
        *result = op->forward(y, tangents[0], 0);
        return *result != NULL;
    }
    Tensor *(*rule)(Tensor *, Tensor *, int) = op->forward ? op->forward : op->chain;
    if (!rule)
        return op->linear ? forward_linear(y, tangents, result) : forward_by_transposing(y, tangents, result);
    for (int i = 0; i < call->count; i++)
        if (tangents[i] && !ts_accumulate(ts_conform(rule(y, tangents[i], i), y, ts_broadcast_to), result))
            return false;
    return true;
}

// It frees the inputs.
static bool tangent_from(Tensor *y, PerInput *inputs, Tensor **tangent) {
    *tangent = NULL;
    TmpMark mark = ts_tmp_mark();
    bool ok = forward_node(y, inputs->derivatives, tangent);
    ts_per_input_free(inputs);
    ts_tmp_end(mark, NULL);
    if (!ok) {
        ts_release(*tangent);
        *tangent = NULL;
    }
    return ok;
}

bool ts_forward_node(Tensor *y, Tensor *const *tangents, Tensor **result) {
    PerInput inputs;
    if (!ts_per_input_init(&inputs, y))
        return false;
    assert(inputs.count > 0);
    for (size_t i = 0; i < inputs.count; i++)
        inputs.derivatives[i] = ts_retain(tangents[i]);
    return tangent_from(y, &inputs, result);
}

// Adds what the tangents of a node's inputs give to the tangent at its position.
static bool push_forward(const Tape *tape, size_t position, Tensor **sums) {
    Tensor *y = tape->entries[position].tensor;
    const int32_t *from = ts_tape_inputs(tape, position);
    PerInput inputs;
    if (!ts_per_input_init(&inputs, y))
        return false;
    bool any_tangent = false;
    for (size_t i = 0; i < inputs.count; i++) {
        if (from[i] != OFF_TAPE)
            inputs.derivatives[i] = ts_retain(sums[from[i]]);
        any_tangent |= inputs.derivatives[i] != NULL;
    }
    if (!any_tangent) {
        ts_per_input_free(&inputs);
        return true;
    }
    Tensor *tangent;
    if (!tangent_from(y, &inputs, &tangent))
        return false;
    return !tangent || ts_accumulate(tangent, &sums[position]);
}

// The position of the last node that needs each tangent. Outputs are needed to the end.
static size_t *last_uses(const Tape *tape) {
    size_t *last = ts_alloc_zeroed(tape->count, sizeof *last);
    if (!last)
        return NULL;
    for (size_t position = 0; position < tape->count; position++) {
        const int32_t *from = ts_tape_inputs(tape, position);
        for (int i = 0; i < ts_call(tape->entries[position].tensor)->count; i++)
            if (from[i] != OFF_TAPE)
                last[from[i]] = position;
    }
    for (size_t i = 0; i < tape->output_count; i++)
        if (tape->outputs[i] != OFF_TAPE)
            last[tape->outputs[i]] = tape->count;
    return last;
}

static void release_spent_tangents(const Tape *tape, size_t position, const size_t *last, Tensor **sums) {
    const int32_t *from = ts_tape_inputs(tape, position);
    for (int i = 0; i < ts_call(tape->entries[position].tensor)->count; i++) {
        if (from[i] != OFF_TAPE && last[from[i]] == position) {
            ts_release(sums[from[i]]);
            sums[from[i]] = NULL;
        }
    }
}

static bool sweep_forward(const Tape *tape, Tensor *const *tangents, Tensor **sums) {
    size_t *last = last_uses(tape);
    if (!last)
        return false;
    bool ok = ts_add_seeds(tape, tape->sources, tangents, tape->source_count, sums);
    for (size_t position = 0; ok && position < tape->count; position++) {
        ok = ts_keep_going() && push_forward(tape, position, sums);
        release_spent_tangents(tape, position, last, sums);
    }
    ts_free(last);
    return ok;
}

bool ts_forward(const Tape *tape, Tensor *const *tangents, Tensor **results) {
    return ts_run_sweep(tape, sweep_forward, &(Ends){tangents, NULL, tape->outputs, tape->output_count}, results);
}
