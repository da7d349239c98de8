#include "stdlib/transforms/transformed.h"

#include "interpreter/values/tuple.h"

enum { HELD_FUNCTION, HELD_POSITIONAL, HELD_NAMED, HELD_COUNT };

static Value apply(Vm *vm, Native *self, Arguments *arguments, bool running) {
    return ((const Transform *)self->class)->apply(&(TransformedCall){vm, self, arguments, running});
}

static Value run_action(Vm *vm, Native *action) {
    Native *function = action->held[HELD_FUNCTION].as.native;
    const Tuple *kept = action->held[HELD_POSITIONAL].as.tuple;
    Value positional = tuple_copy(kept->items, kept->count), result = FAILED;
    if (!value_failed(positional))
        result =
            apply(vm, function, &(Arguments){positional.as.tuple->items, kept->count, action->held[HELD_NAMED]}, true);
    value_release(positional);
    if (value_failed(result) && function->class->names_errors && !vm_error_has_place(vm))
        ts_error_prefix("%s: ", function->class->name);
    return result;
}

static const NativeClass action_class = {.type = "Build", .name = "transformed", .run = run_action};

Value transformed_call(Vm *vm, Native *self, Arguments *arguments) {
    Value result = apply(vm, self, arguments, false);
    if (result.kind != VALUE_ABSENT)
        return result;
    Value held[HELD_COUNT] = {value_native(self), tuple_copy(arguments->values, arguments->count), arguments->named};
    if (value_failed(held[HELD_POSITIONAL]))
        return FAILED;
    Value action = value_native(native_new(&action_class, sizeof(Native), held, HELD_COUNT));
    value_release(held[HELD_POSITIONAL]);
    return action;
}

Value transformed_new(Invocation *call, const Transform *transform, size_t count) {
    return arg_function(call, 0) ? value_native(native_new(&transform->native, sizeof(Native), call->args, count))
                                 : FAILED;
}

Value transformed_call_plainly(const TransformedCall *call) {
    enum { FEW = 16 };
    const Arguments *arguments = call->arguments;
    if (arguments->named.kind != VALUE_NONE || arguments->count > FEW)
        return vm_call_named(call->vm, call->self->held[0], arguments->values, arguments->count, arguments->named);
    Value moved[FEW];
    for (size_t i = 0; i < arguments->count; i++)
        moved[i] = value_take(&arguments->values[i]);
    return vm_call_moved(call->vm, call->self->held[0], moved, arguments->count);
}
