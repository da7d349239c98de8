// Words for values, and hints about them, for error messages.
#include "interpreter/values/describe.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "interpreter/library/library.h"
#include "interpreter/values/native.h"
#include "interpreter/values/tuple.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/text/number.h"
#include "tensor/graph/trace.h"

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
    if (tensor->dtype == TS_DATETIME && ts_rank(tensor) == 0 && tensor->data) {
        char text[TS_NUMBER_MAX];
        ts_format_element(text, TS_DATETIME, tensor->data);
        return phrase("the datetime %s", text);
    }
    if (tensor->symbolic && ts_rank(tensor) == 0)
        ts_trace_note_inexact_error();
    const char *article = strchr("if", *dtype) ? "an" : "a"; // as they are spoken: an i64, an f32, a u8
    return phrase("%s %s tensor of shape %s", article, dtype, TS_SHOW(&tensor->shape));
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
    default:
        if (value_is_action(value))
            return phrase("a %s action", value_type(value));
        return phrase("a %s", value_type(value));
    }
}

// Whether value_describe speaks of a tensor as a number, a boolean or a string.
static bool is_described_by_its_element(Value value) {
    if (value.kind == VALUE_TENSOR)
        return value_is_string(value) && value.as.tensor->data;
    return value_is_tensor(value);
}

ValuePhrase value_describe_kind(Value value) {
    if (is_described_by_its_element(value))
        return phrase("%s (a tensor)", VALUE_DESCRIBE(value));
    return value_describe(value);
}

const char *value_hint(Value value) {
    if (value.kind == VALUE_REF)
        return HINT "read the variable with `!`, as in `v! + 1`";
    if (value_is_action(value))
        return HINT "run the action with `!` or `<-` to get its result";
    return "";
}

size_t message_cause_length(const char *message) {
    const char *hint = strstr(message, HINT);
    if (!hint)
        return strlen(message);
    return (size_t)(hint - message);
}

void value_replace_hint(const char *hint) {
    const char *message = ts_error_message();
    ts_error_set(ts_error_status(), "%.*s" HINT "%s", (int)message_cause_length(message), message, hint);
}
