#include "stdlib/transforms/inputs.h"

#include <assert.h>
#include <string.h>

#include "interpreter/values/closure.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/vm.h"

// Functions that capture each other are walked once for each path, so the number of words needs a bound too.
enum { MAX_WORDS = 1 << 20 };

static bool grow(Inputs *inputs) {
    if (inputs->word_count >= MAX_WORDS)
        return ts_decline("the arguments and captures have too many parts");
    uint64_t *words = ts_alloc_array(2 * inputs->word_capacity, sizeof *words);
    if (!words)
        return false;
    memcpy(words, inputs->words, inputs->word_count * sizeof *words);
    if (inputs->words != inputs->first_words)
        ts_free(inputs->words);
    inputs->words = words;
    inputs->word_capacity *= 2;
    return true;
}

static inline bool add_word(Inputs *inputs, uint64_t word) {
    if (inputs->word_count == inputs->word_capacity && !grow(inputs))
        return false;
    inputs->words[inputs->word_count++] = word;
    return true;
}

// Each value starts with a word that has its kind in the low byte, so that different structures never give equal words.
static bool add_head(Inputs *inputs, ValueKind kind, uint64_t detail) {
    return add_word(inputs, detail << 8 | kind);
}

static bool add_bytes(Inputs *inputs, const void *bytes, size_t length) {
    if (!add_word(inputs, length))
        return false;
    for (size_t start = 0; start < length; start += sizeof(uint64_t)) {
        uint64_t word = 0;
        for (size_t i = start; i < length && i < start + sizeof word; i++)
            word = word << 8 | ((const unsigned char *)bytes)[i];
        if (!add_word(inputs, word))
            return false;
    }
    return true;
}

static bool add_string(Inputs *inputs, const String *string) {
    return add_bytes(inputs, ts_string_bytes(string), ts_string_length(string));
}

static bool is_numeric(Value value) {
    return value_is_tensor(value) && (value.kind != VALUE_TENSOR || value.as.tensor->dtype != TS_STR);
}

static inline bool add_tensor_head(Inputs *inputs, DType dtype, bool weak, int rank) {
    return add_head(inputs, VALUE_TENSOR, (uint64_t)rank << 16 | (uint64_t)weak << 8 | dtype);
}

// An unboxed number gets the words that it would have if it were boxed.
static bool add_type_and_shape(Inputs *inputs, Value value) {
    switch (value.kind) {
    case VALUE_BOOL: return add_tensor_head(inputs, TS_BOOL, !value.strong, 0);
    case VALUE_INT: return add_tensor_head(inputs, TS_I64, true, 0);
    case VALUE_FLOAT: return add_tensor_head(inputs, TS_F64, true, 0);
    default: break;
    }
    const Tensor *x = value.as.tensor;
    if (!add_tensor_head(inputs, x->dtype, x->weak, ts_rank(x)))
        return false;
    for (int axis = 0; axis < ts_rank(x); axis++)
        if (!add_word(inputs, (uint64_t)x->shape.dim[axis]))
            return false;
    return true;
}

static bool add_tensor(Inputs *inputs, Value value) {
    if (!add_type_and_shape(inputs, value))
        return false;
    return leaves_push(&inputs->tensors, value);
}

// The values that one holds, if it can be copied with others in their place; otherwise NULL.
static const Value *parts_of(Value value, size_t *count) {
    if (!tree_is_leaf(value))
        return tree_children(value, count);
    if (value.kind == VALUE_CLOSURE || value.kind == VALUE_BLOCK) {
        *count = value.as.closure->count;
        return value.as.closure->captures;
    }
    if (value.kind != VALUE_NATIVE || value.as.native->class->destroy || value_is_dataset(value))
        return NULL;
    if (value.as.native->count == 0)
        return NULL;
    *count = value.as.native->count;
    return value.as.native->held;
}

// Its class, and the members that follow the Native in its structure.
static bool add_native_identity(Inputs *inputs, const Native *native) {
    if (!add_word(inputs, (uintptr_t)native->class))
        return false;
    return add_bytes(inputs, native + 1, native->bytes - sizeof *native);
}

static bool add_keys(Inputs *inputs, const Record *record) {
    for (size_t i = 0; i < record->count; i++)
        if (!add_string(inputs, record_key(record, i)))
            return false;
    return true;
}

// What tells a value with parts from others of its kind.
static bool add_identity(Inputs *inputs, Value value) {
    switch (value.kind) {
    case VALUE_TUPLE: return true;
    case VALUE_RECORD: return add_keys(inputs, value.as.record);
    case VALUE_NATIVE: return add_native_identity(inputs, value.as.native);
    default: return add_word(inputs, (uintptr_t)closure_routine(value));
    }
}

static bool add_text(Inputs *inputs, Value value) {
    String *text;
    if (!value_to_string(value, &text))
        return false;
    if (!add_head(inputs, VALUE_TENSOR, TS_STR))
        return false;
    return add_string(inputs, text);
}

// A counted value is listed too, so that whoever keeps the words can keep its address from being used again.
static bool add_address(Inputs *inputs, Value value) {
    if (!add_head(inputs, VALUE_BUILTIN, 0))
        return false;
    if (!add_word(inputs, (uintptr_t)value.as.object))
        return false;
    if (!value_is_counted(value))
        return true;
    return leaves_push(&inputs->opaque, value);
}

// For a value that is not numeric, and has no parts.
static bool add_leaf(Inputs *inputs, Value value) {
    if (value_is_string(value))
        return add_text(inputs, value);
    if (value.kind == VALUE_NONE || value.kind == VALUE_ABSENT)
        return add_head(inputs, value.kind, 0);
    if (value.kind == VALUE_DTYPE)
        return add_head(inputs, VALUE_DTYPE, value.as.dtype);
    return add_address(inputs, value);
}

// What a transformed function holds besides functions, such as `wrt` or `axes`, decides what is traced. So it is part
// of the key by its value, and never an input.
static bool is_setting(Value owner, Value part) {
    return owner.kind == VALUE_NATIVE && value_is_function(owner) && !value_is_function(part);
}

// A setting is none, an unboxed boolean or integer, or a tuple of those.
static bool add_setting(Inputs *inputs, Value setting) {
    if (setting.kind == VALUE_BOOL || setting.kind == VALUE_INT) {
        if (!add_head(inputs, setting.kind, 0))
            return false;
        return add_word(inputs, (uint64_t)setting.as.integer);
    }
    if (setting.kind != VALUE_TUPLE)
        return add_leaf(inputs, setting);
    const Tuple *items = setting.as.tuple;
    if (!add_head(inputs, VALUE_TUPLE, items->count))
        return false;
    for (size_t i = 0; i < items->count; i++)
        if (!add_setting(inputs, items->items[i]))
            return false;
    return true;
}

static bool add_value(Inputs *inputs, Value value, int depth) {
    if (is_numeric(value))
        return add_tensor(inputs, value);
    size_t count;
    const Value *parts = parts_of(value, &count);
    if (!parts)
        return add_leaf(inputs, value);
    if (depth == TREE_MAX_DEPTH)
        return ts_decline("the arguments and captures are nested too deeply");
    if (!add_head(inputs, value.kind, count))
        return false;
    if (!add_identity(inputs, value))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (is_setting(value, parts[i]))
            ok = add_setting(inputs, parts[i]);
        else
            ok = add_value(inputs, parts[i], depth + 1);
    }
    return ok;
}

bool inputs_gather(Inputs *inputs, Value function, const Arguments *arguments) {
    leaves_init(&inputs->tensors);
    leaves_init(&inputs->opaque);
    inputs->words = inputs->first_words;
    inputs->word_count = 0;
    inputs->word_capacity = INPUTS_INLINE_WORDS;
    if (!add_value(inputs, function, 0))
        return false;
    if (!add_value(inputs, arguments->named, 0))
        return false;
    for (size_t i = 0; i < arguments->count; i++)
        if (!add_value(inputs, arguments->values[i], 0))
            return false;
    return true;
}

void inputs_free(Inputs *inputs) {
    leaves_free(&inputs->tensors);
    leaves_free(&inputs->opaque);
    if (inputs->words != inputs->first_words)
        ts_free(inputs->words);
}

// The tensors to put in. They are used up in the order in which add_value finds those that they replace.
typedef struct {
    Tensor *const *next;
} Substitutes;

static Value substitute(Value value, Substitutes *substitutes);

// A tuple of the parts of `owner`, after substitution.
static Value substitute_all(Value owner, const Value *parts, size_t count, Substitutes *substitutes) {
    Value tuple = tuple_new(count);
    if (value_failed(tuple))
        return FAILED;
    for (size_t i = 0; i < count; i++) {
        Value item = is_setting(owner, parts[i]) ? value_retain(parts[i]) : substitute(parts[i], substitutes);
        if (!tuple_fill(tuple, i, item))
            return FAILED;
    }
    return tuple;
}

// A copy of a record, a closure or a native that holds other values.
static Value with_parts(Value value, const Tuple *parts) {
    if (value.kind == VALUE_NATIVE)
        return native_clone(value.as.native, parts->items);
    if (value.kind != VALUE_RECORD)
        return closure_clone(value, parts->items);
    assert(parts->count == value.as.record->count);
    Value record = record_with_layout(value.as.record->layout);
    if (value_failed(record))
        return FAILED;
    for (size_t i = 0; i < parts->count; i++)
        record.as.record->values[i] = value_retain(parts->items[i]);
    return record;
}

// The recursion is bounded, since inputs_gather has checked the depth.
static Value substitute(Value value, Substitutes *substitutes) {
    if (is_numeric(value)) {
        Tensor *other = *substitutes->next++;
        if (!other)
            return value_retain(value);
        return value_tensor(ts_retain(other));
    }
    size_t count;
    const Value *parts = parts_of(value, &count);
    if (!parts)
        return value_retain(value);
    Value result = substitute_all(value, parts, count, substitutes);
    if (!value_failed(result) && value.kind != VALUE_TUPLE)
        value_replace(&result, with_parts(value, result.as.tuple));
    return result;
}

Value inputs_call(Vm *vm, Value function, const Arguments *arguments, Tensor *const *tensors) {
    Substitutes substitutes = {tensors};
    Value callee = substitute(function, &substitutes);
    Value named = FAILED;
    if (!value_failed(callee))
        named = substitute(arguments->named, &substitutes);
    Value positional = FAILED;
    if (!value_failed(named))
        positional = substitute_all(NONE, arguments->values, arguments->count, &substitutes);
    Value result = FAILED;
    if (!value_failed(positional))
        result = vm_call_named(vm, callee, positional.as.tuple->items, arguments->count, named);
    value_release(positional);
    value_release(named);
    value_release(callee);
    return result;
}
