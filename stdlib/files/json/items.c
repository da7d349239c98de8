#include "stdlib/files/json/items.h"

#include <assert.h>
#include <math.h>

#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "tensor/graph/value.h"

// The kinds of scalar, as bits.
enum { IS_NULL = 1, IS_BOOL = 2, IS_INT = 4, IS_FLOAT = 8, IS_STRING = 16 };

typedef union JsonScalar {
    int64_t integer; // also a bool
    double real;
    String *string;
} JsonScalar;

static bool are_unboxed(const JsonItems *items) {
    return items->tuple.kind == VALUE_NONE;
}

void json_items_free(JsonItems *items) {
    for (size_t i = 0; (items->seen & IS_STRING) && i < items->count; i++)
        if (items->kinds[i] == IS_STRING)
            ts_string_release(items->scalars[i].string);
    ts_free(items->scalars);
    ts_free(items->kinds);
    value_release(items->tuple);
    *items = (JsonItems){0};
}

static Value scalar_value(const JsonItems *items, size_t index) {
    JsonScalar scalar = items->scalars[index];
    switch (items->kinds[index]) {
    case IS_NULL: return NONE;
    case IS_BOOL: return value_bool(scalar.integer);
    case IS_INT: return value_from_text(value_int(scalar.integer), items->text_digits);
    case IS_FLOAT: return value_from_text(value_float(scalar.real), items->text_digits);
    default: return value_string(scalar.string);
    }
}

// Turns the scalars into a tuple of values.
static bool box(JsonItems *items) {
    assert(are_unboxed(items));
    size_t count = items->count;
    Value tuple = tuple_new(count);
    for (size_t i = 0; !value_failed(tuple) && i < count; i++) {
        Value item = scalar_value(items, i);
        if (value_failed(item))
            value_replace(&tuple, FAILED);
        else
            tuple.as.tuple->items[i] = item;
    }
    json_items_free(items);
    *items = (JsonItems){.tuple = tuple, .count = count};
    return !value_failed(tuple);
}

// Gives the kind of a scalar, whose string is borrowed, or 0 for anything else.
static uint8_t unbox(Value item, JsonScalar *scalar) {
    switch (item.kind) {
    case VALUE_NONE: scalar->real = NAN; return IS_NULL;
    case VALUE_BOOL: scalar->integer = item.as.integer; return IS_BOOL;
    case VALUE_INT: scalar->integer = item.as.integer; return IS_INT;
    case VALUE_FLOAT: scalar->real = item.as.number; return IS_FLOAT;
    default: break;
    }
    if (!value_is_string(item))
        return 0;
    scalar->string = *(String **)item.as.tensor->data;
    return IS_STRING;
}

static bool push_unboxed(JsonItems *items, uint8_t kind, JsonScalar scalar) {
    if (!ts_reserve(&items->scalars, &items->capacity, items->count + 1, sizeof scalar))
        return false;
    if (!ts_reserve(&items->kinds, &items->kinds_capacity, items->count + 1, sizeof kind))
        return false;
    if (kind == IS_STRING)
        ts_string_retain(scalar.string);
    items->scalars[items->count] = scalar;
    items->kinds[items->count] = kind;
    items->seen |= kind;
    return true;
}

// It borrows the item, and leaves the count to the caller.
static bool push(JsonItems *items, Value item) {
    if (are_unboxed(items)) {
        JsonScalar scalar;
        uint8_t kind = unbox(item, &scalar);
        if (kind & (IS_INT | IS_FLOAT))
            items->text_digits = (int)ts_max(items->text_digits, item.text_digits);
        if (kind)
            return push_unboxed(items, kind, scalar);
        if (!box(items))
            return false;
    }
    return tuple_push(&items->tuple, value_retain(item));
}

bool json_items_push(JsonItems *items, Value item) {
    if (value_failed(item))
        return false;
    bool ok = push(items, item);
    value_release(item);
    if (ok)
        items->count++;
    return ok;
}

// Whether scalars of these kinds make a vector, and of what.
static bool vector_dtype(unsigned seen, bool column, DType *dtype) {
    if (seen & IS_STRING) {
        *dtype = TS_STR;
        return seen == IS_STRING || (column && seen == (IS_STRING | IS_NULL));
    }
    if (seen & IS_BOOL) {
        *dtype = TS_BOOL;
        return seen == IS_BOOL;
    }
    *dtype = seen & (IS_NULL | IS_FLOAT) ? TS_F64 : TS_I64;
    return true;
}

static Value make_vector(const JsonItems *items, DType dtype) {
    ElementType type = {dtype, .weak = dtype != TS_STR};
    Tensor *vector = ts_new(type, TS_SHAPE((int64_t)items->count));
    if (!vector)
        return FAILED;
    vector->text_digits = (uint8_t)items->text_digits;
    for (size_t i = 0; i < items->count; i++) {
        JsonScalar scalar = items->scalars[i];
        if (dtype == TS_F64)
            ((double *)vector->data)[i] = items->kinds[i] == IS_INT ? (double)scalar.integer : scalar.real;
        else if (dtype == TS_I64)
            ((int64_t *)vector->data)[i] = scalar.integer;
        else if (dtype == TS_BOOL)
            ((bool *)vector->data)[i] = scalar.integer;
        else if (items->kinds[i] == IS_STRING)
            ((String **)vector->data)[i] = ts_string_retain(scalar.string);
    }
    return value_tensor(vector);
}

static bool can_stack(Value a, Value b) {
    if (a.kind != VALUE_TENSOR || b.kind != VALUE_TENSOR)
        return false;
    const Tensor *x = a.as.tensor;
    const Tensor *y = b.as.tensor;
    bool are_numbers = x->weak && y->weak && x->dtype != TS_BOOL && y->dtype != TS_BOOL;
    return ts_shape_equal(&x->shape, &y->shape) && ts_rank(x) < TS_MAX_RANK && (x->dtype == y->dtype || are_numbers);
}

static bool has_long_scalar(const JsonItems *items) {
    for (size_t i = 0; i < items->count; i++)
        if (items->kinds[i] == IS_INT && json_might_round(items->scalars[i].integer))
            return true;
    return false;
}

static bool has_long_element(const Tensor *tensor) {
    for (int64_t i = 0; tensor->dtype == TS_I64 && i < tensor->size; i++)
        if (json_might_round(*(const int64_t *)ts_element(tensor, i)))
            return true;
    return false;
}

// For items that make an f64 tensor: whether they have an integer that it might round.
static bool has_long_integer(const JsonItems *items) {
    if (are_unboxed(items))
        return (items->seen & IS_INT) && has_long_scalar(items);
    for (size_t i = 0; i < items->count; i++) {
        Tensor *item = items->tuple.as.tuple->items[i].as.tensor;
        if (item->dtype == TS_I64 && ts_force(item) && has_long_element(item))
            return true;
    }
    return false;
}

static Value gathered(JsonItems *items, bool column) {
    if (are_unboxed(items)) {
        DType dtype;
        if (vector_dtype(items->seen, column, &dtype))
            return make_vector(items, dtype);
        if (!box(items))
            return FAILED;
        return value_take(&items->tuple);
    }
    const Value *values = items->tuple.as.tuple->items;
    for (size_t i = 0; i < items->count; i++)
        if (!can_stack(values[0], values[i]))
            return value_take(&items->tuple);
    return sequence_stack(values, items->count);
}

Value json_items_finish(JsonItems *items, bool column, JsonDigits *digits, const String *key) {
    Value value = gathered(items, column);
    bool is_float = value.kind == VALUE_TENSOR && value.as.tensor->dtype == TS_F64;
    if (is_float && !digits->rounded && has_long_integer(items))
        json_note_rounding(digits, key);
    json_items_free(items);
    return value;
}
