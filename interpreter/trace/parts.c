#include <string.h>

#include "interpreter/trace/parts.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/native.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "tensor/graph/node.h"
#include <math.h>

bool value_is_traced_since(Value value, uint64_t serial) {
    return value_is_symbolic(value) && ts_node(value.as.tensor)->serial > serial;
}

bool value_hides_tensors_since(Value value, uint64_t serial) {
    return value.kind == VALUE_NATIVE && value.as.native->class->destroy && value.as.native->serial > serial;
}

const Value *parts_of(Value value, size_t *count) {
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

static Value record_with_values(const Record *like, const Tuple *parts) {
    assert(parts->count == like->count);
    Value record = record_with_layout(like->layout);
    if (value_failed(record))
        return FAILED;
    for (size_t i = 0; i < parts->count; i++)
        record.as.record->values[i] = value_retain(parts->items[i]);
    return record;
}

Value parts_replace(Value value, Value parts) {
    if (value_failed(parts) || value.kind == VALUE_TUPLE)
        return parts;
    Value copy;
    if (value.kind == VALUE_NATIVE)
        copy = native_clone(value.as.native, parts.as.tuple->items);
    else if (value.kind == VALUE_RECORD)
        copy = record_with_values(value.as.record, parts.as.tuple);
    else
        copy = closure_clone(value, parts.as.tuple->items);
    value_release(parts);
    return copy;
}

static bool have_same_keys(const Record *a, const Record *b) {
    for (size_t i = 0; a->layout != b->layout && i < a->count; i++)
        if (layout_find_key(b->layout, &a->layout->keys[i]) != (int64_t)i)
            return false;
    return true;
}

static bool are_alike_natives(const Native *a, const Native *b) {
    return a->class == b->class && a->bytes == b->bytes && memcmp(a + 1, b + 1, a->bytes - sizeof *a) == 0;
}

// For two values with equally many parts: whether they differ in nothing else.
static bool have_same_form(Value a, Value b) {
    if (a.kind != b.kind)
        return false;
    switch (a.kind) {
    case VALUE_TUPLE: return true;
    case VALUE_RECORD: return have_same_keys(a.as.record, b.as.record);
    case VALUE_NATIVE: return are_alike_natives(a.as.native, b.as.native);
    default: return closure_routine(a) == closure_routine(b);
    }
}

typedef struct {
    PairFunction function;
    void *context;
    bool everywhere;
    size_t visits;
} Zip;

// Functions that capture each other are walked once for each path, so depth alone does not bound a walk.
enum { MAX_VISITS = 1 << 22 };

// Takes over the part. `*parts` is none for as long as every part is the old one.
static bool set_part(Value *parts, const Value *old, size_t count, size_t position, Value part) {
    if (value_failed(part))
        return false;
    if (parts->kind == VALUE_NONE && !value_is_identical(part, old[position]))
        *parts = tuple_copy(old, count);
    if (parts->kind == VALUE_TUPLE)
        value_replace(&parts->as.tuple->items[position], part);
    else
        value_release(part);
    return !value_failed(*parts);
}

static Value zip_values(Zip *zip, Value a, Value b, int depth) {
    if (!zip->everywhere && value_is_identical(a, b))
        return value_retain(a);
    size_t count, other_count;
    const Value *first = parts_of(a, &count);
    const Value *second = parts_of(b, &other_count);
    if (!first || !second || count != other_count || !have_same_form(a, b))
        return zip->function(zip->context, a, b);
    zip->visits += count;
    if (depth == TREE_MAX_DEPTH || zip->visits > MAX_VISITS) {
        ts_error_set(TS_DECLINED, "a value is nested too deeply, or has too many parts");
        return FAILED;
    }
    Value parts = NONE;
    for (size_t i = 0; i < count; i++)
        if (!set_part(&parts, first, count, i, zip_values(zip, first[i], second[i], depth + 1)))
            return value_abandon(parts);
    if (parts.kind == VALUE_NONE)
        return value_retain(a);
    return parts_replace(a, parts);
}

Value parts_zip(Value a, Value b, bool everywhere, PairFunction function, void *context) {
    if (value_failed(a) || value_failed(b))
        return FAILED;
    return zip_values(&(Zip){function, context, everywhere, 0}, a, b, 0);
}

typedef struct {
    LeafFunction function;
    void *context;
} LeafMap;

static Value map_first(void *context, Value leaf, Value same) {
    (void)same;
    const LeafMap *map = context;
    return map->function(map->context, leaf);
}

Value parts_map(Value value, LeafFunction function, void *context) {
    return parts_zip(value, value, true, map_first, &(LeafMap){function, context});
}

static bool is_small_and_known(const Tensor *x) {
    enum { SMALL_BYTES = 128 };
    return ts_is_on_host(x) && x->contiguous && ts_bytes(x) <= SMALL_BYTES && !ts_is_traced(x);
}

static bool are_equal_strings(const Tensor *x, const Tensor *y) {
    const String *a = *(String *const *)(const void *)x->data;
    const String *b = *(String *const *)(const void *)y->data;
    size_t length = ts_string_length(a);
    return length == ts_string_length(b) && memcmp(ts_string_bytes(a), ts_string_bytes(b), length) == 0;
}

bool leaves_are_equal(Value a, Value b) {
    if (value_is_identical(a, b))
        return true;
    if (a.kind != VALUE_TENSOR || b.kind != VALUE_TENSOR)
        return false;
    const Tensor *x = a.as.tensor;
    const Tensor *y = b.as.tensor;
    if (!is_small_and_known(x) || !is_small_and_known(y))
        return false;
    if (x->dtype != y->dtype || x->weak != y->weak || !ts_shape_equal(&x->shape, &y->shape))
        return false;
    if (value_is_string(a))
        return are_equal_strings(x, y);
    return memcmp(x->data, y->data, ts_bytes(x)) == 0;
}

// An integer must stay exact, and a float must not become 0 or infinite.
static bool survives_as(Tensor *x, DType dtype) {
    double wide, narrow;
    if (x->size != 1 || !ts_is_real(dtype) || !ts_peek_float(x, &wide))
        return true;
    Tensor *converted = ts_cast(x, dtype);
    bool survives = converted && ts_peek_float(converted, &narrow);
    ts_release(converted);
    if (!survives || x->dtype == TS_I64)
        return survives && narrow == wide && fabs(wide) < 0x1p53;
    return isinf(narrow) == isinf(wide) && (narrow == 0) == (wide == 0);
}

static bool can_take_type(Tensor *x, ElementType type) {
    if (x->dtype == type.dtype)
        return true;
    if (!x->weak || x->dtype == TS_BOOL)
        return false;
    // A narrow integer would wrap where the weak one goes on, and only a known one can be seen to fit.
    return (ts_is_inexact(type.dtype) || (type.dtype == TS_I32 && !x->symbolic)) && survives_as(x, type.dtype);
}

bool leaves_share_type(Value a, Value b, ElementType *type) {
    if (!value_is_numeric(a) || !value_is_numeric(b))
        return false;
    Tensor *x = value_to_tensor(a);
    Tensor *y = value_to_tensor(b);
    bool shared = x && y && ts_shape_equal(&x->shape, &y->shape) && ts_promote_types(ts_type(x), ts_type(y), type);
    shared = shared && can_take_type(x, *type) && can_take_type(y, *type);
    ts_release(x);
    ts_release(y);
    return shared;
}

bool leaf_is_narrowed_by(Value leaf, DType dtype) {
    bool is_weak = leaf.kind == VALUE_TENSOR ? leaf.as.tensor->weak : leaf.kind != VALUE_BOOL;
    return is_weak && dtype != TS_BOOL && ts_dtype_size(ts_real_dtype(dtype)) < (int)sizeof(double);
}

Tensor *leaf_to_tensor(Value leaf, ElementType type) {
    TmpMark mark = ts_tmp_mark();
    Tensor *coerced = ts_tmp(ts_coerce(ts_tmp(value_to_tensor(leaf)), type));
    return ts_tmp_end(mark, ts_convert(coerced, type));
}

bool tensor_list_add(TensorList *list, Tensor *tensor) {
    if (!tensor || !ts_reserve(&list->items, &list->capacity, list->count + 1, sizeof(Tensor *))) {
        ts_release(tensor);
        return false;
    }
    list->items[list->count++] = tensor;
    return true;
}

void tensor_list_free(TensorList *list) {
    ts_release_all(list->items, list->count);
    ts_free(list->items);
    *list = (TensorList){0};
}
