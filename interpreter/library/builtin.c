// Calling a row of the library, and the actions that its calls make.
#include "interpreter/library/builtin.h"

#include <string.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/vm.h"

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
    bool inside_library = vm->frame->routine && !frame_is_visible(vm->frame);
    size_t length = strlen(name);
    bool named = !strncmp(ts_error_message(), name, length) && ts_error_message()[length] == ' ';
    if (!vm_error_has_place(vm) && !inside_library && !named && *name != '_' && ts_error_status() != TS_INTERRUPTED)
        ts_error_prefix("%s: ", name);
}

Value builtin_invoke(Vm *vm, const Builtin *builtin, Value *given, size_t count, bool running) {
    const LibraryRow *row = builtin->row;
    size_t total = (size_t)builtin->info.signature.count;
    Value args[SIGNATURE_MAX_PARAMETERS];
    for (size_t i = 0; i < total; i++) {
        if (i < count && given[i].kind != VALUE_ABSENT) {
            args[i] = value_take(&given[i]);
        } else {
            Value fallback = builtin->defaults[i];
            args[i] = value_retain(fallback.kind == VALUE_ABSENT ? args[fallback.as.integer] : fallback);
        }
    }

    Invocation call = {vm, builtin, row->data, running, args, NONE};
    TmpMark mark = ts_tmp_mark();
    Value result = row->effect == EFFECT_ACTION && !running ? library_defer(&call) : row->function(&call);
    ts_tmp_end(mark, NULL);
    for (size_t i = 0; i < total; i++)
        value_release(args[i]);
    value_release(call.kept);
    if (value_failed(result) && !row->bare_errors)
        builtin_name_error(vm, builtin->info.name);
    return result;
}

static bool bind_named(const LibraryName *info, Value *args, const Record *named) {
    const Signature *signature = &info->signature;
    for (size_t k = 0; k < named->count; k++) {
        const char *name = ts_string_bytes(record_key(named, k));
        int i = 0;
        while (i < signature->count && strcmp(signature->names[i], name) != 0)
            i++;
        if (i >= signature->count || (signature->has_rest && i == signature->positional))
            return ts_fail("`%s` has no parameter `%s`" HINT "it is `%s`", info->name, name, info->text);
        if (i < signature->required)
            return ts_fail("`%s` takes `%s` by position, not by name" HINT "it is `%s`", info->name, name, info->text);
        if (args[i].kind != VALUE_ABSENT)
            return ts_fail("`%s` got `%s` both by position and by name", info->name, name);
        args[i] = value_retain(named->values[k]);
    }
    return true;
}

Value builtin_call(Vm *vm, const Builtin *builtin, Arguments *arguments) {
    const LibraryName *info = &builtin->info;
    size_t count = arguments->count, least = (size_t)info->signature.required,
           most = (size_t)info->signature.positional;
    if (count < least || (count > most && !info->signature.has_rest)) {
        size_t shown = count < least ? least : most;
        bool exact = least == most && !info->signature.has_rest;
        return value_fail("`%s` takes %s%zu positional argument%s, but got %zu" HINT "it is `%s`", info->name,
                          exact           ? ""
                          : count < least ? "at least "
                                          : "at most ",
                          shown, plural((int64_t)shown), count, info->text);
    }
    if (count <= most && arguments->named.kind == VALUE_NONE)
        return builtin_invoke(vm, builtin, arguments->values, count, false);

    Value args[SIGNATURE_MAX_PARAMETERS];
    size_t total = (size_t)info->signature.count;
    for (size_t i = 0; i < total; i++)
        args[i] = i < count && i < most ? value_take(&arguments->values[i]) : ABSENT;
    bool ok = (count <= most || !value_failed(args[most] = tuple_take(arguments->values + most, count - most))) &&
              (arguments->named.kind == VALUE_NONE || bind_named(info, args, arguments->named.as.record));
    if (ok)
        return builtin_invoke(vm, builtin, args, total, false);
    value_release_all(args, total);
    return FAILED;
}
