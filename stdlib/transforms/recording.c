#include "stdlib/transforms/recording.h"

#include <assert.h>
#include <inttypes.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "tensor/graph/scope.h"
#include "tensor/transforms/gradient.h"

static Value pick_argument(void *arguments, Value position) {
    const Arguments *given = arguments;
    assert(position.kind == VALUE_INT);
    if ((uint64_t)position.as.integer < given->count)
        return value_retain(given->values[position.as.integer]);
    return value_fail("argument %" PRId64 " is to be differentiated, but the call has %zu positional argument%s",
                      position.as.integer, given->count, plural((int64_t)given->count));
}

// Replaces each tensor by one whose uses the scope records.
static bool track(Flat *input, const GradientScope *scope) {
    for (size_t i = 0; i < input->count; i++) {
        Tensor *x = input->tensors[i];
        if (!x)
            continue;
        input->tensors[i] = ts_scope_root(scope, x);
        ts_release(x);
        if (!input->tensors[i])
            return false;
    }
    return true;
}

// The chosen arguments, with their tensors tracked. `input` is the same, taken apart.
static Value tracked_tree(Flat *input, Value chosen, const GradientScope *scope) {
    if (!flat_init(input, chosen, FLAT_PARAMETERS))
        return FAILED;
    if (!track(input, scope))
        return FAILED;
    return flat_tree(input);
}

// Puts the tracked arguments in their places, without retaining them. pick_argument has checked the positions.
static void place_tracked(Value *values, Value positions, Value tracked) {
    if (positions.kind == VALUE_INT) {
        values[positions.as.integer] = tracked;
        return;
    }
    assert(positions.kind == VALUE_TUPLE && tracked.kind == VALUE_TUPLE);
    for (size_t i = 0; i < positions.as.tuple->count; i++) {
        int64_t position = positions.as.tuple->items[i].as.integer;
        values[position] = tracked.as.tuple->items[i];
    }
}

static Value call_with(Vm *vm, Value function, const Arguments *arguments, Value positions, Value tracked) {
    Value *values = ts_alloc_array(arguments->count, sizeof *values);
    if (!values)
        return FAILED;
    for (size_t i = 0; i < arguments->count; i++)
        values[i] = arguments->values[i];
    place_tracked(values, positions, tracked);
    Value result = vm_call_named(vm, function, values, arguments->count, arguments->named);
    ts_free(values);
    return result;
}

bool recording_call(Recording *recording, Vm *vm, Value function, const Arguments *arguments, Value positions,
                    bool running) {
    *recording = (Recording){.result = FAILED};
    Value chosen = tree_map(positions, pick_argument, (void *)arguments);
    GradientScope scope;
    ts_scope_open(&scope);
    Value tracked = tracked_tree(&recording->input, chosen, &scope);
    if (!value_failed(tracked))
        recording->result = call_with(vm, function, arguments, positions, tracked);
    if (running)
        recording->result = vm_resolve(vm, recording->result);
    ts_scope_close(&scope);
    value_release(tracked);
    value_release(chosen);
    return !value_failed(recording->result);
}

bool recording_trace(Recording *recording, Value output) {
    const Flat *inputs = &recording->input;
    Flat *outputs = &recording->output;
    if (!flat_init(outputs, output, FLAT_PARAMETERS))
        return false;
    return ts_tape_record(&recording->tape, TAPE_GRADIENT, inputs->tensors, inputs->count, outputs->tensors,
                          outputs->count);
}

void recording_free(Recording *recording) {
    value_release(recording->result);
    flat_free(&recording->output);
    flat_free(&recording->input);
    ts_tape_free(&recording->tape);
}

// ts_backward or ts_forward.
typedef bool TapeWalk(const Tape *tape, Tensor *const *from, Tensor **to);

// Gives the derivatives at the end of the tape that `to` is, as a tree like it.
static Value sweep(const Tape *tape, TapeWalk *walk, Tensor *const *from, const Flat *to) {
    Flat derivatives;
    if (!flat_init_empty(&derivatives, to))
        return FAILED;
    Value result = FAILED;
    if (walk(tape, from, derivatives.tensors))
        result = flat_derivative(&derivatives, to);
    flat_free(&derivatives);
    return result;
}

Value recording_backward(const Recording *recording, Tensor *const *seeds) {
    return sweep(&recording->tape, ts_backward, seeds, &recording->input);
}

Value recording_forward(const Recording *recording, Tensor *const *tangents) {
    return sweep(&recording->tape, ts_forward, tangents, &recording->output);
}
