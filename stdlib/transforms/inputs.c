#include "stdlib/transforms/inputs.h"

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

static bool add_head(Inputs *inputs, ValueKind kind, uint64_t detail) {
    return add_word(inputs, detail << 8 | kind);
}

static bool add_bytes(Inputs *inputs, const void *bytes, size_t length) {
    bool ok = add_word(inputs, length);
    for (size_t start = 0; ok && start < length; start += sizeof(uint64_t)) {
        uint64_t word = 0;
        for (size_t i = start; i < length && i < start + sizeof word; i++)
            word = word << 8 | ((const unsigned char *)bytes)[i];
        ok = add_word(inputs, word);
    }
    return ok;
}

static bool is_numeric(Value value) {
    return value_is_tensor(value) && (value.kind != VALUE_TENSOR || value.as.tensor->dtype != TS_STR);
}

// An unboxed number gets the words that it would have if it were boxed.
static bool add_tensor(Inputs *inputs, Value value) {
    const Tensor *x = value.kind == VALUE_TENSOR ? value.as.tensor : NULL;
    DType dtype = x ? x->dtype : value.kind == VALUE_BOOL ? TS_BOOL : value.kind == VALUE_INT ? TS_I64 : TS_F64;
    uint64_t rank = x ? (uint64_t)ts_rank(x) : 0, weak = x ? x->weak : dtype != TS_BOOL;
    bool ok = add_head(inputs, VALUE_TENSOR, rank << 16 | weak << 8 | dtype);
    for (uint64_t axis = 0; ok && axis < rank; axis++)
        ok = add_word(inputs, (uint64_t)x->shape.dim[axis]);
    return ok && leaves_push(&inputs->tensors, value);
}

// The values that one holds, if it can be copied with others in their place.
static const Value *parts_of(Value value, size_t *count) {
    if (!tree_is_leaf(value))
        return tree_children(value, count);
    if (value.kind == VALUE_CLOSURE || value.kind == VALUE_BLOCK) {
        *count = value.as.closure->count;
        return value.as.closure->captures;
    }
    if (value.kind != VALUE_NATIVE || value.as.native->class->destroy || value_is_dataset(value))
        return NULL;
    *count = value.as.native->count;
    return *count ? value.as.native->held : NULL;
}

// What tells a value with parts from others of its kind.
static bool add_identity(Inputs *inputs, Value value) {
    if (value.kind == VALUE_NATIVE) {
        const Native *native = value.as.native;
        return add_word(inputs, (uintptr_t)native->class) &&
               add_bytes(inputs, native + 1, native->bytes - sizeof *native);
    }
    if (tree_is_leaf(value))
        return add_word(inputs, (uintptr_t)closure_routine(value));
    for (size_t i = 0; value.kind == VALUE_RECORD && i < value.as.record->count; i++) {
        const String *key = record_key(value.as.record, i);
        if (!add_bytes(inputs, ts_string_bytes(key), ts_string_length(key)))
            return false;
    }
    return true;
}

static bool add_leaf(Inputs *inputs, Value value) {
    String *text;
    if (value_is_string(value))
        return value_to_string(value, &text) && add_head(inputs, VALUE_TENSOR, TS_STR) &&
               add_bytes(inputs, ts_string_bytes(text), ts_string_length(text));
    if (value.kind == VALUE_NONE || value.kind == VALUE_ABSENT || value.kind == VALUE_DTYPE)
        return add_head(inputs, value.kind, value.kind == VALUE_DTYPE ? value.as.dtype : 0);
    return add_head(inputs, VALUE_BUILTIN, 0) && add_word(inputs, (uintptr_t)value.as.object) &&
           (!value_is_counted(value) || leaves_push(&inputs->opaque, value));
}

// What a transformed function holds besides functions, such as `wrt` or `axes`, decides what is traced. So it is part
// of the key by its value, and never an input.
static bool is_setting(Value owner, Value part) {
    return owner.kind == VALUE_NATIVE && value_is_function(owner) && !value_is_function(part);
}

// A setting is none, an unboxed boolean or integer, or a tuple of those.
static bool add_setting(Inputs *inputs, Value setting) {
    if (setting.kind == VALUE_BOOL || setting.kind == VALUE_INT)
        return add_head(inputs, setting.kind, 0) && add_word(inputs, (uint64_t)setting.as.integer);
    if (setting.kind != VALUE_TUPLE)
        return add_leaf(inputs, setting);
    bool ok = add_head(inputs, VALUE_TUPLE, setting.as.tuple->count);
    for (size_t i = 0; ok && i < setting.as.tuple->count; i++)
        ok = add_setting(inputs, setting.as.tuple->items[i]);
    return ok;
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
    bool ok = add_head(inputs, value.kind, count) && add_identity(inputs, value);
    for (size_t i = 0; ok && i < count; i++)
        ok = is_setting(value, parts[i]) ? add_setting(inputs, parts[i]) : add_value(inputs, parts[i], depth + 1);
    return ok;
}

bool inputs_gather(Inputs *inputs, Value function, const Arguments *arguments) {
    leaves_init(&inputs->tensors);
    leaves_init(&inputs->opaque);
    inputs->words = inputs->first_words;
    inputs->word_count = 0;
    inputs->word_capacity = INPUTS_INLINE_WORDS;
    bool ok = add_value(inputs, function, 0) && add_value(inputs, arguments->named, 0);
    for (size_t i = 0; ok && i < arguments->count; i++)
        ok = add_value(inputs, arguments->values[i], 0);
    return ok;
}

void inputs_free(Inputs *inputs) {
    leaves_free(&inputs->tensors);
    leaves_free(&inputs->opaque);
    if (inputs->words != inputs->first_words)
        ts_free(inputs->words);
}

static Value substitute(Value value, Tensor *const **next);

static Value substitute_all(Value owner, const Value *values, size_t count, Tensor *const **next) {
    Value tuple = tuple_new(count);
    for (size_t i = 0; !value_failed(tuple) && i < count; i++) {
        Value item = is_setting(owner, values[i]) ? value_retain(values[i]) : substitute(values[i], next);
        if (value_failed(tuple.as.tuple->items[i] = item))
            value_replace(&tuple, FAILED);
    }
    return tuple;
}

static Value with_parts(Value value, const Tuple *parts) {
    if (value.kind == VALUE_NATIVE)
        return native_clone(value.as.native, parts->items);
    if (value.kind != VALUE_RECORD)
        return closure_clone(value, parts->items);
    Value record = record_with_layout(value.as.record->layout);
    for (size_t i = 0; !value_failed(record) && i < parts->count; i++)
        record.as.record->values[i] = value_retain(parts->items[i]);
    return record;
}

// inputs_gather has checked the depth.
static Value substitute(Value value, Tensor *const **next) {
    if (is_numeric(value)) {
        Tensor *other = *(*next)++;
        return other ? value_tensor(ts_retain(other)) : value_retain(value);
    }
    size_t count;
    const Value *parts = parts_of(value, &count);
    if (!parts)
        return value_retain(value);
    Value result = substitute_all(value, parts, count, next);
    if (!value_failed(result) && value.kind != VALUE_TUPLE)
        value_replace(&result, with_parts(value, result.as.tuple));
    return result;
}

Value inputs_call(Vm *vm, Value function, const Arguments *arguments, Tensor *const *tensors) {
    Value callee = substitute(function, &tensors);
    Value named = value_failed(callee) ? FAILED : substitute(arguments->named, &tensors);
    Value positional =
        value_failed(named) ? FAILED : substitute_all(NONE, arguments->values, arguments->count, &tensors);
    Value result = value_failed(positional)
                       ? FAILED
                       : vm_call_named(vm, callee, positional.as.tuple->items, arguments->count, named);
    value_release(positional);
    value_release(named);
    value_release(callee);
    return result;
}
