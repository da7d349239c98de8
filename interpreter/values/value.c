// Making, freeing and describing values.
#include "interpreter/values/value.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "interpreter/library/library.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/native.h"
#include "interpreter/values/ref.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/text/number.h"

Value value_tensor(Tensor *tensor) {
    if (!tensor)
        return FAILED;
    if (ts_rank(tensor) == 0 && tensor->data && value_can_unbox(tensor)) {
        Value value = value_from_element(tensor->dtype, tensor->data);
        ts_release(tensor);
        return value;
    }
    return (Value){.kind = VALUE_TENSOR, .as.tensor = tensor};
}

Value value_text(const char *bytes, size_t length) {
    return value_tensor(ts_text(bytes, length));
}

Value value_c_text(const char *text) {
    return value_text(text, strlen(text));
}

Value value_string(String *string) {
    return value_tensor(ts_from_data(ts_strong(TS_STR), &ts_scalar_shape, &string));
}

Value value_shape(const Shape *shape) {
    return value_tensor(ts_from_data((ElementType){TS_I64, true}, TS_SHAPE(shape->rank), shape->dim));
}

void value_release_all(const Value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        value_release(values[i]);
}

static void free_object(Object *object) {
    if (object->kind == VALUE_TUPLE) {
        Tuple *tuple = (Tuple *)object;
        value_release_all(tuple->items, tuple->count);
    } else if (object->kind == VALUE_RECORD) {
        Record *record = (Record *)object;
        value_release_all(record->values, record->count);
        layout_release(record->layout);
    } else if (object->kind == VALUE_CLOSURE) {
        Closure *closure = (Closure *)object;
        value_release_all(closure->captures, closure->count);
    } else if (object->kind == VALUE_NATIVE) {
        Native *native = (Native *)object;
        if (native->class->destroy)
            native->class->destroy(native);
        value_release_all(native->held, native->count);
    } else {
        ref_finish((Ref *)object);
    }
    ts_free(object);
}

void value_destroy(Value value) {
    // An object that dies while another is being freed only joins this list, so a long chain takes no stack.
    static _Thread_local struct {
        Object *first;
        bool freeing;
    } dead;

    if (value.kind == VALUE_TENSOR) {
        ts_destroy(value.as.tensor);
        return;
    }
    value.as.object->next_dead = dead.first;
    dead.first = value.as.object;
    if (dead.freeing)
        return;
    dead.freeing = true;
    while (dead.first) {
        Object *object = dead.first;
        dead.first = object->next_dead;
        free_object(object);
    }
    dead.freeing = false;
}

void *native_new(const NativeClass *class, size_t bytes, const Value *held, size_t count) {
    bytes = (bytes + sizeof(Value) - 1) / sizeof(Value) * sizeof(Value);
    Native *native = ts_alloc_zeroed(bytes / sizeof(Value) + count, sizeof(Value));
    if (!native)
        return NULL;
    *native = (Native){{.refs = 1, .kind = VALUE_NATIVE}, class, bytes, count, (Value *)native + bytes / sizeof(Value)};
    for (size_t i = 0; held && i < count; i++)
        native->held[i] = value_retain(held[i]);
    return native;
}

Value native_clone(const Native *native, const Value *held) {
    Native *clone = native_new(native->class, native->bytes, held, native->count);
    if (clone)
        memcpy(clone + 1, native + 1, native->bytes - sizeof *native);
    return value_native(clone);
}

Value closure_new(Routine *routines, int prototype, const Value *captures) {
    const Prototype *code = routines[prototype].prototype;
    size_t count = (size_t)code->capture_count;
    Closure *closure = ts_alloc(sizeof *closure + count * sizeof(Value));
    if (!closure)
        return FAILED;
    *closure = (Closure){{.refs = 1, .kind = VALUE_CLOSURE}, routines, count};
    for (size_t i = 0; i < count; i++)
        closure->captures[i] = value_retain(captures[i]);
    return (Value){code->kind == PROTOTYPE_FUNCTION ? VALUE_CLOSURE : VALUE_BLOCK, prototype, {.closure = closure}};
}

Value closure_clone(Value function, const Value *captures) {
    return closure_new(function.as.closure->routines, function.prototype, captures);
}

bool value_is_function(Value value) {
    return value.kind == VALUE_CLOSURE || value.kind == VALUE_BUILTIN ||
           (value.kind == VALUE_NATIVE && value.as.native->class->call);
}

bool value_is_action(Value value) {
    return value.kind == VALUE_BLOCK || (value.kind == VALUE_NATIVE && value.as.native->class->run);
}

const char *value_type(Value value) {
    switch (value.kind) {
    case VALUE_BOOL:
    case VALUE_INT:
    case VALUE_FLOAT:
    case VALUE_TENSOR: return "tensor";
    case VALUE_DTYPE: return "dtype";
    case VALUE_BUILTIN:
    case VALUE_CLOSURE: return "function";
    case VALUE_TUPLE: return "tuple";
    case VALUE_RECORD: return "record";
    case VALUE_MODULE: return "module";
    case VALUE_BLOCK: return "Build";
    case VALUE_NATIVE: return value.as.native->class->type;
    case VALUE_REF: return "Ref";
    default: return "none";
    }
}

TS_PRINTF(1) static ValuePhrase phrase(const char *format, ...) {
    ValuePhrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static ValuePhrase describe_tensor(const Tensor *tensor) {
    const char *dtype = ts_dtype_name(tensor->dtype);
    if (tensor->dtype == TS_STR && ts_rank(tensor) == 0 && tensor->data) {
        const String *string = *(String **)(void *)tensor->data;
        return phrase("the string %s", TS_QUOTE(ts_string_bytes(string), ts_string_length(string)));
    }
    return phrase("%s %s tensor of shape %s", strchr("if", *dtype) ? "an" : "a", dtype, TS_SHOW(&tensor->shape));
}

ValuePhrase value_describe(Value value) {
    char number[TS_NUMBER_MAX];
    switch (value.kind) {
    case VALUE_NONE: return phrase("none");
    case VALUE_BOOL: return phrase("the boolean %s", value.as.integer ? "true" : "false");
    case VALUE_INT: return phrase("the number %" PRId64, value.as.integer);
    case VALUE_FLOAT: ts_format_float(number, value.as.number, TS_F64); return phrase("the number %s", number);
    case VALUE_TENSOR: return describe_tensor(value.as.tensor);
    case VALUE_DTYPE: return phrase("the dtype %s", ts_dtype_name(value.as.dtype));
    case VALUE_BUILTIN: return phrase("the function `%s`", value.as.builtin->info.name);
    case VALUE_TUPLE:
        return phrase("a tuple of %zu item%s", value.as.tuple->count, plural((int64_t)value.as.tuple->count));
    default: return phrase(value_is_action(value) ? "a %s action" : "a %s", value_type(value));
    }
}

ValuePhrase value_describe_kind(Value value) {
    bool is_single =
        value_is_tensor(value) && (value.kind != VALUE_TENSOR || (value_is_string(value) && value.as.tensor->data));
    return is_single ? phrase("%s (a tensor)", VALUE_DESCRIBE(value)) : value_describe(value);
}

void value_replace_hint(const char *hint) {
    const char *message = ts_error_message(), *old = strstr(message, HINT);
    int length = (int)(old ? (size_t)(old - message) : strlen(message));
    ts_error_set(ts_error_status(), "%.*s" HINT "%s", length, message, hint);
}
