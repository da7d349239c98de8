// Fields, and the hints for those that are methods in other languages.
#include "interpreter/values/field.h"

#include <stdio.h>
#include <string.h>

#include "interpreter/library/library.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "lang/hints/habits.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/sink.h"

enum { MAX_FUNCTION_NAME = 64 };

// The library's function of that name, in a namespace such as "text." or in "", if it takes an argument. Otherwise
// NULL.
static const LibraryName *find_function(Vm *vm, const char *space, const char *name) {
    char full[MAX_FUNCTION_NAME];
    int length = snprintf(full, sizeof full, "%s%s", space, name);
    if (length >= MAX_FUNCTION_NAME)
        return NULL;
    const LibraryTable *table = library_table(vm);
    int id = table->find(table->context, full, (size_t)length);
    if (id < 0)
        return NULL;
    const LibraryName *found = table->describe(table->context, id);
    if (!found || found->kind != LIBRARY_FUNCTION || found->signature.count == 0)
        return NULL;
    return found;
}

// Writes the parameters that a call needs after its first, if there are any, between `before` and `after`.
static void write_other_parameters(Sink *hint, const LibraryName *function, const char *before, const char *after) {
    const Signature *signature = &function->signature;
    if (signature->required < 2)
        return;
    ts_sink_printf(hint, "%s%s", before, signature->names[1]);
    for (int i = 2; i < signature->required; i++)
        ts_sink_printf(hint, ", %s", signature->names[i]);
    ts_sink_text(hint, after);
}

static void write_call(Sink *hint, const LibraryName *function) {
    ts_sink_printf(hint, "write `%s(%s", function->name, function->signature.names[0]);
    write_other_parameters(hint, function, ", ", "");
    ts_sink_text(hint, ")`");
}

// For `x.sum`, where the library has a function `sum`. Gives whether it has.
static bool hint_function(Vm *vm, Value value, const char *name, Sink *hint) {
    const LibraryName *function = NULL;
    if (value.kind == VALUE_TENSOR && value.as.tensor->dtype == TS_STR)
        function = find_function(vm, "text.", name);
    if (value.kind == VALUE_TENSOR && value.as.tensor->dtype == TS_DATETIME)
        function = find_function(vm, "time.", name);
    if (!function)
        function = find_function(vm, "", name);
    if (!function)
        return false;
    ts_sink_printf(hint, HINT "`%s` is a function: ", function->name);
    write_call(hint, function);
    ts_sink_printf(hint, " or `%s |> %s", function->signature.names[0], function->name);
    write_other_parameters(hint, function, "(", ")");
    ts_sink_byte(hint, '`');
    return true;
}

// For a method that tsl has under another name, or as an expression.
static void hint_equivalent(Vm *vm, Value value, const char *name, Sink *hint) {
    const char *equivalent = habit_of_name(name);
    if (!equivalent)
        return;
    const LibraryName *function = find_function(vm, "", equivalent);
    if (function) {
        ts_sink_text(hint, HINT);
        write_call(hint, function);
    } else if (strchr(equivalent, '(')) {
        if (value.kind == VALUE_TUPLE && strcmp(name, "append") == 0)
            equivalent = "(...xs, item)";
        ts_sink_printf(hint, HINT "write `%s`", equivalent);
    }
}

// Says what to write for a method or an attribute of NumPy, PyTorch or Python, if the name is one.
static void hint_method(Vm *vm, Value value, const char *name, Sink *hint) {
    const char *method = habit_of_method(name);
    if (method && strcmp(method, "x") == 0)
        ts_sink_text(hint, HINT "leave it out: a tensor never changes, and serves as a number or a list as it is");
    else if (method)
        ts_sink_printf(hint, HINT "write `%s`", method);
    else if (!hint_function(vm, value, name, hint))
        hint_equivalent(vm, value, name, hint);
}

static bool is_tuple_of_records_with(Value value, const char *name) {
    if (value.kind != VALUE_TUPLE || value.as.tuple->count == 0)
        return false;
    Value first = value.as.tuple->items[0];
    return first.kind == VALUE_RECORD && record_find(first.as.record, name);
}

// Writes what follows the message that a value has no such field.
static void hint_field(Vm *vm, Value value, const char *name, Sink *hint) {
    if (*value_hint(value)) {
        ts_sink_text(hint, value_hint(value));
        return;
    }
    if (is_tuple_of_records_with(value, name)) {
        ts_sink_text(hint, HINT "its items have; `collect(dataset.of(x))!` makes a table of a tuple of records");
        return;
    }
    if (value.kind == VALUE_NATIVE && value.as.native->class->fields) {
        const char *const *fields = value.as.native->class->fields;
        for (int i = 0; fields[i]; i++)
            ts_sink_printf(hint, "%s%s", i ? ", " : "; it has ", fields[i]);
    }
    if (value.kind != VALUE_RECORD)
        hint_method(vm, value, name, hint);
    else if (habit_of_record_method(name))
        ts_sink_printf(hint, HINT "write `%s`", habit_of_record_method(name));
    if (hint->length == 0 && value.kind == VALUE_TENSOR && value.as.tensor->dtype == TS_DATETIME)
        ts_sink_text(hint, HINT "`time.parts(t)` has the fields of the calendar, as in `time.parts(t).year`");
}

__attribute__((cold, noinline)) static Value fail_field(Vm *vm, Value value, const String *name) {
    const char *bytes = ts_string_bytes(name);
    size_t length = ts_string_length(name);
    if (value.kind == VALUE_MODULE && *bytes == '_')
        return value_fail("`%s` is private to its module, as every name that starts with `_` is",
                          TS_ESCAPE(bytes, length));
    if (value.kind == VALUE_MODULE)
        return record_fail_missing(value.as.record, "the module", bytes, length, "");
    Sink hint = {0};
    hint_field(vm, value, bytes, &hint);
    const char *text = ts_sink_cstring(&hint);
    if (text && value.kind == VALUE_RECORD)
        record_fail_missing(value.as.record, "the record", bytes, length, text);
    else if (text)
        ts_error_set(TS_INVALID, "%s has no field `%s`%s", VALUE_KIND(value), TS_ESCAPE(bytes, length), text);
    ts_sink_free(&hint);
    return FAILED;
}

Value operator_field(Vm *vm, Value value, const Key *key) {
    if (value.kind == VALUE_RECORD || value.kind == VALUE_MODULE) {
        int64_t position = layout_find_key(value.as.record->layout, key);
        if (position >= 0)
            return value_retain(value.as.record->values[position]);
    } else if (value.kind == VALUE_NATIVE && value.as.native->class->field) {
        Value field = value.as.native->class->field(vm, value.as.native, ts_string_bytes(key->name));
        if (field.kind != VALUE_ABSENT)
            return field;
    }
    return fail_field(vm, value, key->name);
}
