#include <string.h>

#include "tensor/control/dependence.h"

static bool takes_part(TapeKind kind, const Tensor *tensor) {
    return kind != TAPE_GRADIENT || ts_is_inexact(tensor->dtype);
}

static bool *tmp_positions(const Listing *listing, TapeKind kind, Tensor *const *tensors, const bool *flags,
                           size_t count) {
    bool *positions = tmp_flags(listing->count);
    for (size_t i = 0; positions && i < count; i++)
        if (flags[i] && takes_part(kind, tensors[i]))
            ts_flag(listing, positions, tensors[i]);
    return positions;
}

bool *ts_tmp_dependents(const Listing *listing, const Body *body, TapeKind kind, const bool *inputs) {
    bool *positions = tmp_positions(listing, kind, body->inputs, inputs, body->input_count);
    if (positions)
        ts_flag_dependents(listing, kind, positions);
    return positions;
}

// Adds flags at one end of a body from those at its other end.
typedef bool (*Spread)(const Listing *listing, const Body *body, TapeKind kind, bool *inputs, bool *outputs);

static bool spread_forward(const Listing *listing, const Body *body, TapeKind kind, bool *inputs, bool *outputs) {
    const bool *reached = ts_tmp_dependents(listing, body, kind, inputs);
    for (size_t i = 0; reached && i < body->output_count; i++)
        outputs[i] |= ts_is_flagged(listing, reached, body->outputs[i]);
    return reached != NULL;
}

static bool spread_backward(const Listing *listing, const Body *body, TapeKind kind, bool *inputs, bool *outputs) {
    bool *reached = tmp_positions(listing, kind, body->outputs, outputs, body->output_count);
    if (!reached)
        return false;
    ts_flag_dependencies(listing, kind, reached);
    for (size_t i = 0; i < body->input_count; i++)
        inputs[i] |= takes_part(kind, body->inputs[i]) && ts_is_flagged(listing, reached, body->inputs[i]);
    return true;
}

// A loop may make no round, so a carried value always depends on its initial one.
static bool spread_through_loop(const Body *body, TapeKind kind, Spread spread, bool *inputs, bool *results) {
    Listing listing;
    if (!tmp_body_listing(&listing, body))
        return false;
    for (size_t i = 0; i < body->output_count; i++)
        inputs[i] |= results[i];
    size_t flagged;
    do {
        flagged = ts_count_flags(inputs, body->output_count);
        if (!spread(&listing, body, kind, inputs, inputs))
            return false;
    } while (ts_count_flags(inputs, body->output_count) > flagged);
    memcpy(results, inputs, body->output_count * sizeof *results);
    return true;
}

static bool spread_through(const Call *call, TapeKind kind, Spread spread, bool *inputs, bool *results) {
    if (!inputs || !results)
        return false;
    Body *const *bodies = ts_bodies(call);
    if (call->op->control == CONTROL_LOOP)
        return spread_through_loop(bodies[0], kind, spread, inputs, results);
    assert(call->op->control == CONTROL_BRANCH);
    for (int side = 0; side < 2; side++) {
        Listing listing;
        if (!tmp_body_listing(&listing, bodies[side]) || !spread(&listing, bodies[side], kind, inputs + 1, results))
            return false;
    }
    return true;
}

bool ts_flag_results(const Call *call, TapeKind kind, bool *inputs, bool *results) {
    return spread_through(call, kind, spread_forward, inputs, results);
}

// Flags the inputs that a flagged result depends on.
static bool flag_inputs(const Call *call, TapeKind kind, bool *inputs, bool *results) {
    return spread_through(call, kind, spread_backward, inputs, results);
}

bool ts_flag_active(const Call *call, bool *inputs, bool *results) {
    size_t result_count = ts_bodies(call)[0]->output_count;
    bool *varied = tmp_flags(result_count);
    bool *useful = tmp_flags((size_t)call->count);
    if (!ts_flag_results(call, TAPE_GRADIENT, inputs, varied) || !results)
        return false;
    for (size_t i = 0; i < result_count; i++)
        results[i] &= varied[i];
    if (!flag_inputs(call, TAPE_GRADIENT, useful, results))
        return false;
    for (size_t i = 0; i < result_count; i++)
        results[i] &= varied[i];
    for (int i = 0; i < call->count; i++)
        inputs[i] &= useful[i];
    return true;
}
