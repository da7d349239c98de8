#include "stdlib/transforms/transformed.h"

#include <assert.h>

#include "interpreter/values/tuple.h"

// What the action of a transformed function holds: that function, and the arguments that it was called with.
enum { HELD_FUNCTION, HELD_POSITIONAL, HELD_NAMED, HELD_COUNT };

enum { MAX_MOVED_ARGUMENTS = 16 };

static Value apply(Vm *vm, Native *self, Arguments *arguments, bool running) {
    const Transform *transform = (const Transform *)self->class;
    TransformedCall call = {.vm = vm, .self = self, .arguments = arguments, .running = running};
    return transform->apply(&call);
}

// The call gets a copy of the arguments, since it may take them and the action may be run again.
static Value apply_again(Vm *vm, const Native *action) {
    const Tuple *kept = action->held[HELD_POSITIONAL].as.tuple;
    Value positional = tuple_copy(kept->items, kept->count);
    if (value_failed(positional))
        return FAILED;
    Arguments arguments = {positional.as.tuple->items, kept->count, action->held[HELD_NAMED]};
    Value result = apply(vm, action->held[HELD_FUNCTION].as.native, &arguments, true);
    assert(result.kind != VALUE_ABSENT);
    value_release(positional);
    return result;
}

static Value run_action(Vm *vm, Native *action) {
    const NativeClass *transform = action->held[HELD_FUNCTION].as.native->class;
    Value result = apply_again(vm, action);
    if (value_failed(result) && transform->names_errors && !vm_error_has_place(vm))
        ts_error_prefix("%s: ", transform->name);
    return result;
}

static const NativeClass action_class = {.type = "Build", .name = "transformed", .run = run_action};

static Value action_new(Native *function, const Arguments *arguments) {
    Value positional = tuple_copy(arguments->values, arguments->count);
    if (value_failed(positional))
        return FAILED;
    Value held[HELD_COUNT] = {value_native(function), positional, arguments->named};
    Value action = value_native(native_new(&action_class, sizeof(Native), held, HELD_COUNT));
    value_release(positional);
    return action;
}

Value transformed_call(Vm *vm, Native *self, Arguments *arguments) {
    Value result = apply(vm, self, arguments, false);
    if (result.kind == VALUE_ABSENT)
        return action_new(self, arguments);
    return result;
}

Value transformed_new(Invocation *call, const Transform *transform, size_t count) {
    if (!arg_function(call, 0))
        return FAILED;
    return value_native(native_new(&transform->native, sizeof(Native), call->args, count));
}

// The arguments are moved where they can be, so that f can update them in place as it would without the transform.
Value transformed_call_plainly(const TransformedCall *call) {
    Value function = call->self->held[0];
    const Arguments *arguments = call->arguments;
    if (arguments->named.kind != VALUE_NONE || arguments->count > MAX_MOVED_ARGUMENTS)
        return vm_call_named(call->vm, function, arguments->values, arguments->count, arguments->named);
    Value moved[MAX_MOVED_ARGUMENTS];
    for (size_t i = 0; i < arguments->count; i++)
        moved[i] = value_take(&arguments->values[i]);
    return vm_call_moved(call->vm, function, moved, arguments->count);
}
