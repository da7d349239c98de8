#include "stdlib/transforms/recording.h"

#include <inttypes.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "tensor/graph/scope.h"
#include "tensor/transforms/gradient.h"

static Value pick_argument(void *arguments, Value position) {
    const Arguments *given = arguments;
    if ((uint64_t)position.as.integer < given->count)
        return value_retain(given->values[position.as.integer]);
    return value_fail("argument %" PRId64 " is to be differentiated, but the call has %zu positional argument%s",
                      position.as.integer, given->count, plural((int64_t)given->count));
}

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

static Value call_with(Vm *vm, Value function, const Arguments *arguments, Value positions, Value input) {
    Value *values = value_failed(input) ? NULL : ts_alloc_array(arguments->count, sizeof(Value));
    if (!values)
        return FAILED;
    for (size_t i = 0; i < arguments->count; i++)
        values[i] = arguments->values[i];
    if (positions.kind == VALUE_INT)
        values[positions.as.integer] = input;
    for (size_t i = 0; positions.kind == VALUE_TUPLE && i < positions.as.tuple->count; i++)
        values[positions.as.tuple->items[i].as.integer] = input.as.tuple->items[i];
    Value result = vm_call_named(vm, function, values, arguments->count, arguments->named);
    ts_free(values);
    return result;
}

bool recording_call(Recording *recording, Vm *vm, Value function, const Arguments *arguments, Value positions,
                    bool running) {
    *recording = (Recording){0};
    Value chosen = tree_map(positions, pick_argument, (void *)arguments);
    GradientScope scope;
    ts_scope_open(&scope);
    bool ok = flat_init(&recording->input, chosen, FLAT_PARAMETERS) && track(&recording->input, &scope);
    Value input = ok ? flat_tree(&recording->input) : FAILED;
    recording->result = call_with(vm, function, arguments, positions, input);
    if (running)
        recording->result = vm_resolve(vm, recording->result);
    ts_scope_close(&scope);
    value_release(input);
    value_release(chosen);
    return !value_failed(recording->result);
}

bool recording_trace(Recording *recording, Value output) {
    return flat_init(&recording->output, output, FLAT_PARAMETERS) &&
           ts_tape_record(&recording->tape, TAPE_GRADIENT, recording->input.tensors, recording->input.count,
                          recording->output.tensors, recording->output.count);
}

void recording_free(Recording *recording) {
    value_release(recording->result);
    flat_free(&recording->output);
    flat_free(&recording->input);
    ts_tape_free(&recording->tape);
}

static Value sweep(const Tape *tape, bool (*direction)(const Tape *, Tensor *const *, Tensor **), Tensor *const *from,
                   const Flat *to) {
    Flat derivatives;
    bool ok = flat_init_empty(&derivatives, to) && direction(tape, from, derivatives.tensors);
    Value result = ok ? flat_derivative(&derivatives, to) : FAILED;
    flat_free(&derivatives);
    return result;
}

Value recording_backward(const Recording *recording, Tensor *const *seeds) {
    return sweep(&recording->tape, ts_backward, seeds, &recording->input);
}

Value recording_forward(const Recording *recording, Tensor *const *tangents) {
    return sweep(&recording->tape, ts_forward, tangents, &recording->output);
}
