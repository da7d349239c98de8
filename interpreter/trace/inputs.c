#include "interpreter/trace/inputs.h"

#include <assert.h>
#include <string.h>

#include "interpreter/values/closure.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/vm.h"
#include "tensor/ops/index/sparse.h"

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

static void note_history(Inputs *inputs, const Tensor *x) {
    inputs->symbolic |= x->symbolic;
    inputs->tracked |= ts_is_traced(x);
    inputs->sparse |= ts_is_sparse(x);
}

static bool add_tensor(Inputs *inputs, Value value) {
    if (value.kind == VALUE_TENSOR && value.as.tensor->origin)
        note_history(inputs, value.as.tensor);
    if (!add_type_and_shape(inputs, value))
        return false;
    return leaves_push(&inputs->tensors, value);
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

// The count of the variables if it is not among them.
static size_t variable_position(const Inputs *inputs, Value variable) {
    size_t position = 0;
    while (position < inputs->variables.count && inputs->variables.items[position].as.ref != variable.as.ref)
        position++;
    return position;
}

static bool add_value(Inputs *inputs, Value value, int depth);

// It is known by its position, so that the key says which names are one variable, but not which variable that is.
static bool add_variable(Inputs *inputs, Value variable, int depth) {
    const Ref *ref = variable.as.ref;
    size_t position = variable_position(inputs, variable);
    if (!add_head(inputs, VALUE_REF, position << 1 | ref->fixed))
        return false;
    if (position < inputs->variables.count)
        return true;
    if (!leaves_push(&inputs->variables, variable))
        return false;
    if (ref->value.kind != VALUE_ABSENT)
        return add_value(inputs, ref->value, depth + 1);
    if (!add_head(inputs, VALUE_ABSENT, ref->dtype))
        return false;
    return add_bytes(inputs, ref->shape.dim, (size_t)ref->shape.rank * sizeof *ref->shape.dim);
}

static bool add_value(Inputs *inputs, Value value, int depth) {
    if (value_is_numeric(value))
        return add_tensor(inputs, value);
    if (depth >= TREE_MAX_DEPTH)
        return ts_decline("the arguments and captures are nested too deeply");
    if (value.kind == VALUE_REF && inputs->subject->running)
        return add_variable(inputs, value, depth);
    size_t count;
    const Value *parts = parts_of(value, &count);
    if (!parts)
        return add_leaf(inputs, value);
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

static bool add_subject(Inputs *inputs, const Subject *subject) {
    if (subject->trace &&
        !(add_word(inputs, (uintptr_t)subject->trace) && add_word(inputs, (uintptr_t)subject->context)))
        return false;
    if (!add_value(inputs, subject->function, 0))
        return false;
    if (!add_value(inputs, subject->arguments.named, 0))
        return false;
    for (size_t i = 0; i < subject->arguments.count; i++)
        if (!add_value(inputs, subject->arguments.values[i], 0))
            return false;
    return add_word(inputs, (uint64_t)subject->running << 1 | inputs->tracked);
}

bool inputs_gather(Inputs *inputs, const Subject *subject) {
    inputs->subject = subject;
    leaves_init(&inputs->tensors);
    leaves_init(&inputs->opaque);
    leaves_init(&inputs->variables);
    inputs->symbolic = inputs->tracked = inputs->sparse = false;
    inputs->words = inputs->first_words;
    inputs->word_count = 0;
    inputs->word_capacity = INPUTS_INLINE_WORDS;
    return add_subject(inputs, subject);
}

void inputs_free(Inputs *inputs) {
    leaves_free(&inputs->tensors);
    leaves_free(&inputs->opaque);
    leaves_free(&inputs->variables);
    if (inputs->words != inputs->first_words)
        ts_free(inputs->words);
}

// Values are visited in the order in which add_value has found them.
typedef struct {
    const Inputs *inputs;
    Tensor *const *next;
    Value variables;
} Substitution;

static Value substitute(Substitution *substitution, Value value);

static Value substitute_variable(Substitution *substitution, Value variable) {
    size_t position = variable_position(substitution->inputs, variable);
    Value *known = &substitution->variables.as.tuple->items[position];
    if (known->kind == VALUE_REF)
        return value_retain(*known);
    Value copy = ref_new_like(substitution->inputs->subject->vm, variable.as.ref);
    if (value_failed(copy))
        return FAILED;
    *known = value_retain(copy);
    Value held = substitute(substitution, variable.as.ref->value);
    if (value_failed(held))
        return value_abandon(copy);
    copy.as.ref->value = held;
    return copy;
}

// The recursion is bounded, since inputs_gather has checked the depth.
static Value substitute(Substitution *substitution, Value value) {
    if (value_is_numeric(value)) {
        Tensor *other = *substitution->next++;
        return other ? value_tensor(ts_retain(other)) : value_retain(value);
    }
    if (value.kind == VALUE_REF && substitution->inputs->subject->running)
        return substitute_variable(substitution, value);
    size_t count;
    const Value *parts = parts_of(value, &count);
    if (!parts)
        return value_retain(value);
    Value others = tuple_new(count);
    for (size_t i = 0; !value_failed(others) && i < count; i++) {
        Value other = is_setting(value, parts[i]) ? value_retain(parts[i]) : substitute(substitution, parts[i]);
        if (!tuple_fill(others, i, other))
            return FAILED;
    }
    return parts_replace(value, others);
}

Value inputs_substitute(const Inputs *inputs, Tensor *const *tensors) {
    const Subject *subject = inputs->subject;
    Substitution substitution = {inputs, tensors, tuple_new(inputs->variables.count)};
    Value copy = tuple_new(COPY_POSITIONAL + subject->arguments.count);
    if (value_failed(copy))
        return value_abandon(substitution.variables);
    bool ok = tuple_fill(copy, COPY_VARIABLES, substitution.variables);
    ok = ok && tuple_fill(copy, COPY_FUNCTION, substitute(&substitution, subject->function));
    ok = ok && tuple_fill(copy, COPY_NAMED, substitute(&substitution, subject->arguments.named));
    for (size_t i = 0; ok && i < subject->arguments.count; i++)
        ok = tuple_fill(copy, COPY_POSITIONAL + i, substitute(&substitution, subject->arguments.values[i]));
    return ok ? copy : FAILED;
}

Value inputs_call(const Subject *subject, Tensor *const *tensors) {
    Inputs inputs;
    Value copy = inputs_gather(&inputs, subject) ? inputs_substitute(&inputs, tensors) : FAILED;
    inputs_free(&inputs);
    if (value_failed(copy))
        return FAILED;
    const Value *items = copy.as.tuple->items;
    Value result = vm_call_named(subject->vm, items[COPY_FUNCTION], items + COPY_POSITIONAL, subject->arguments.count,
                                 items[COPY_NAMED]);
    value_release(copy);
    return result;
}
