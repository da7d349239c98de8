// Calling a row of the library, and the actions that its calls make.
#include "interpreter/library/builtin.h"

#include <assert.h>
#include <string.h>

#include "interpreter/trace/output.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/vm.h"
#include "tensor/core/precision.h"

// The action that a call of an effectful builtin gives.
typedef struct {
    Native native; // it holds the arguments
    const Builtin *builtin;
} BuiltinAction;

static Value run_action(Vm *vm, Native *self) {
    Value args[SIGNATURE_MAX_PARAMETERS];
    for (size_t i = 0; i < self->count; i++)
        args[i] = value_retain(self->held[i]);
    return builtin_invoke(vm, ((BuiltinAction *)self)->builtin, args, self->count, true);
}

static const NativeClass action_class = {.type = "Build", .name = "action", .run = run_action};

Value library_defer(Invocation *call) {
    BuiltinAction *action =
        native_new(&action_class, sizeof *action, call->args, (size_t)call->builtin->info.signature.count);
    if (action)
        action->builtin = call->builtin;
    return value_native(action);
}

bool invocation_keep(Invocation *call, Value value) {
    if (call->kept.kind != VALUE_TUPLE && !value_failed(value))
        call->kept = tuple_new(0);
    return tuple_push(&call->kept, value);
}

void builtin_name_error(const Vm *vm, const char *name) {
    if (ts_error_status() == TS_INTERRUPTED || vm_error_has_place(vm))
        return;
    // Users do not know the helpers of the library's scripts, nor which functions those scripts call.
    if (vm_is_in_library(vm) || *name == '_')
        return;
    const char *message = ts_error_message();
    size_t length = strlen(name);
    bool starts_with_name = strncmp(message, name, length) == 0 && message[length] == ' ';
    if (!starts_with_name)
        ts_error_prefix("%s: ", name);
}

// The default of parameter i, borrowed. `args` has the values of those before it.
static inline Value default_argument(const Builtin *builtin, const Value *args, size_t i) {
    assert(i >= (size_t)builtin->info.signature.required);
    Value value = builtin->defaults[i];
    if (value.kind == VALUE_DTYPE && value.as.dtype == TS_F32)
        return value_dtype(ts_default_float());
    if (value.kind != VALUE_ABSENT)
        return value;
    assert((size_t)value.as.integer < i);
    return args[value.as.integer];
}

static Value run_effect(Invocation *call) {
    const LibraryRow *row = call->builtin->row;
    if (row->tracing == TRACING_OUTPUT)
        return output_run(call);
    if (call->vm->tracer && row->tracing == TRACING_DECLINED) {
        ts_error_set(TS_DECLINED, "this action cannot be compiled");
        return FAILED;
    }
    return row->function(call);
}

// Out of line, so that the short cut for scalars need not set up its frame.
__attribute__((noinline)) static Value invoke_function(Vm *vm, const Builtin *builtin, Value *given, size_t count,
                                                       bool running) {
    const LibraryRow *row = builtin->row;
    size_t total = (size_t)builtin->info.signature.count;
    assert(count <= total);
    // `given` may be registers, which move if the builtin calls back into the VM.
    Value args[SIGNATURE_MAX_PARAMETERS];
    for (size_t i = 0; i < total; i++) {
        if (i < count && given[i].kind != VALUE_ABSENT)
            args[i] = value_take(&given[i]);
        else
            args[i] = value_retain(default_argument(builtin, args, i));
    }
    assert(!builtin->info.signature.has_rest || args[builtin->info.signature.positional].kind == VALUE_TUPLE);

    Invocation call = {.vm = vm, .builtin = builtin, .data = row->data, .running = running, .args = args, .kept = NONE};
    TmpMark mark = ts_tmp_mark();
    Value result;
    if (row->effect == EFFECT_ACTION && !running)
        result = library_defer(&call);
    else if (row->effect != EFFECT_PURE && running)
        result = run_effect(&call);
    else if (vm->library_state.interceptor)
        result = vm->library_state.interceptor->call(vm->library_state.interceptor, &call);
    else
        result = row->function(&call);
    assert(result.kind != VALUE_ABSENT);
    ts_tmp_end(mark, NULL);
    for (size_t i = 0; i < total; i++)
        value_release(args[i]);
    value_release(call.kept);
    if (value_failed(result) && !row->bare_errors)
        builtin_name_error(vm, builtin->info.name);
    return result;
}

Value builtin_invoke(Vm *vm, const Builtin *builtin, Value *given, size_t count, bool running) {
    if (builtin->row->on_scalars && count == (size_t)builtin->info.signature.count) {
        Value result = builtin->row->on_scalars(given);
        if (result.kind != VALUE_ABSENT) {
            registers_clear(given, count);
            return result;
        }
    }
    return invoke_function(vm, builtin, given, count, running);
}

static bool bind_named(const LibraryName *info, Value *args, const Record *named) {
    const Signature *signature = &info->signature;
    for (size_t k = 0; k < named->count; k++) {
        const char *name = ts_string_bytes(record_key(named, k));
        int i = signature_find(signature, name);
        if (i < 0 || (signature->has_rest && i == signature->positional))
            return ts_fail("`%s` has no parameter `%s`" HINT "it is `%s`", info->name, name, info->text);
        if (i < signature->required)
            return ts_fail("`%s` takes `%s` by position, not by name" HINT "it is `%s`", info->name, name, info->text);
        if (args[i].kind != VALUE_ABSENT)
            return ts_fail("`%s` got `%s` both by position and by name", info->name, name);
        args[i] = value_retain(named->values[k]);
    }
    return true;
}

// Puts the arguments in the order of the parameters. The caller releases `args` if it fails.
static bool bind_builtin_arguments(const LibraryName *info, Value *args, Arguments *arguments) {
    size_t count = arguments->count;
    size_t positional = (size_t)info->signature.positional;
    for (size_t i = 0; i < (size_t)info->signature.count; i++)
        args[i] = ABSENT;
    for (size_t i = 0; i < count && i < positional; i++)
        args[i] = value_take(&arguments->values[i]);
    if (count > positional) {
        assert(info->signature.has_rest);
        args[positional] = tuple_take(arguments->values + positional, count - positional);
        if (value_failed(args[positional]))
            return false;
    }
    if (arguments->named.kind == VALUE_NONE)
        return true;
    return bind_named(info, args, arguments->named.as.record);
}

// `bound` is how `wanted` limits the count, where the function takes more than one number of arguments.
static Value fail_count(const LibraryName *info, const char *bound, int wanted, size_t count) {
    if (info->signature.required == info->signature.positional && !info->signature.has_rest)
        bound = "";
    return value_fail("`%s` takes %s%d positional argument%s, but got %zu" HINT "it is `%s`", info->name, bound, wanted,
                      plural(wanted), count, info->text);
}

Value builtin_call(Vm *vm, const Builtin *builtin, Arguments *arguments) {
    const LibraryName *info = &builtin->info;
    const Signature *signature = &info->signature;
    size_t count = arguments->count;
    bool has_extra = count > (size_t)signature->positional;
    if (count < (size_t)signature->required)
        return fail_count(info, "at least ", signature->required, count);
    if (has_extra && !signature->has_rest)
        return fail_count(info, "at most ", signature->positional, count);
    if (!has_extra && arguments->named.kind == VALUE_NONE)
        return builtin_invoke(vm, builtin, arguments->values, count, false);

    Value args[SIGNATURE_MAX_PARAMETERS];
    if (!bind_builtin_arguments(info, args, arguments)) {
        value_release_all(args, (size_t)signature->count);
        return FAILED;
    }
    return builtin_invoke(vm, builtin, args, (size_t)signature->count, false);
}
