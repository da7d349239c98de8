// Sequences: taking tuples and tensors apart, and stacking values into a tensor.
#include "interpreter/values/sequence.h"

#include <assert.h>
#include <limits.h>
#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/scalar.h"
#include "interpreter/values/tuple.h"
#include "tensor/graph/unshare.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

#define TUPLE_HINT HINT "`[…]` makes one tensor; for unlike things use a tuple, `(a, b)`"

const char *sequence_hint(Value value) {
    if (value.kind == VALUE_RECORD)
        return HINT
            "a record's parts are `keys(r)`, `values(r)` and `items(r)`; a table's rows are `dataset.slices(r)`";
    return value_hint(value);
}

bool sequence_length(Value sequence, int64_t *length) {
    if (sequence.kind == VALUE_TUPLE)
        *length = (int64_t)sequence.as.tuple->count;
    else if (sequence.kind == VALUE_TENSOR && ts_rank(sequence.as.tensor) > 0)
        *length = ts_dim(sequence.as.tensor, 0);
    else
        return ts_fail("expected a tuple or a tensor of rank 1 or more, got %s%s", VALUE_DESCRIBE(sequence),
                       sequence_hint(sequence));
    return true;
}

static bool is_small_view_of_large_buffer(const Tensor *part) {
    enum { MAX_COPIED_BYTES = 1024, MIN_SOURCE_BYTES = 16 << 10 };
    return part->data && part->buffer && ts_bytes(part) <= MAX_COPIED_BYTES && part->buffer->bytes >= MIN_SOURCE_BYTES;
}

Value value_part(Tensor *part) {
    if (!part)
        return FAILED;
    // A gradient rule may hold a tracked part to the end, and every update of the whole would then copy it.
    if (part->origin)
        return value_tensor(ts_unshare_if_small(part));
    // An element that is unboxed is copied anyway.
    if (!is_small_view_of_large_buffer(part) || (ts_rank(part) == 0 && value_can_unbox(part)))
        return value_tensor(part);
    Tensor *copy = ts_duplicate(part);
    ts_release(part);
    return value_tensor(copy);
}

Value sequence_item(Value sequence, int64_t position) {
    if (sequence.kind == VALUE_TUPLE) {
        assert((size_t)position < sequence.as.tuple->count);
        return value_retain(sequence.as.tuple->items[position]);
    }
    assert(sequence.kind == VALUE_TENSOR);
    Tensor *x = sequence.as.tensor;
    assert(position >= 0 && position < ts_dim(x, 0));
    Value element = scalar_element(x, (Value[]){value_int(position)}, 1);
    if (element.kind != VALUE_ABSENT)
        return element;
    if (ts_rank(x) > 1 || !x->data || ts_is_traced(x))
        return value_part(ts_select(x, 0, position));
    // Any other element of a known vector is copied, which is still much cheaper than an operation.
    return value_tensor(ts_from_data(ts_type(x), &ts_scalar_shape, ts_element(x, position)));
}

Value sequence_to_tuple(Value sequence) {
    if (sequence.kind == VALUE_TUPLE)
        return value_retain(sequence);
    int64_t length;
    if (!sequence_length(sequence, &length))
        return FAILED;
    Value tuple = tuple_new((size_t)length);
    if (value_failed(tuple))
        return FAILED;
    for (int64_t i = 0; i < length; i++) {
        if (!ts_keep_going())
            return value_abandon(tuple);
        if (!tuple_fill(tuple, (size_t)i, sequence_item(sequence, i)))
            return FAILED;
    }
    return tuple;
}

// For items that are all unboxed.
static Value stack_numbers(const Value *items, size_t count, DType dtype) {
    Tensor *result = ts_new(ts_weak(dtype), TS_SHAPE((int64_t)count));
    if (!result)
        return FAILED;
    for (size_t i = 0; i < count; i++) {
        if (dtype == TS_BOOL) {
            result->data[i] = (char)items[i].as.integer;
            result->weak &= !items[i].strong;
            continue;
        }
        result->text_digits = (uint8_t)ts_max(result->text_digits, items[i].text_digits);
        if (dtype == TS_I64)
            ((int64_t *)(void *)result->data)[i] = items[i].as.integer;
        else
            ((double *)(void *)result->data)[i] = value_number(items[i]);
    }
    return value_tensor(result);
}

// Whether two parts fit together, leaving out the axes before `first`.
static bool fit_together(const Tensor *a, const Tensor *b, int first) {
    bool are_numbers = ts_is_number(a->dtype) && ts_is_number(b->dtype);
    if (ts_rank(a) != ts_rank(b) || (a->dtype != b->dtype && !are_numbers))
        return false;
    for (int axis = first; axis < ts_rank(a); axis++)
        if (ts_dim(a, axis) != ts_dim(b, axis))
            return false;
    return true;
}

static Tensor *element_tensor(Value item) {
    if (value_is_tensor(item))
        return value_to_tensor(item);
    const char *hint = value_hint(item);
    if (!*hint)
        hint = TUPLE_HINT;
    return ts_fail_null("a tensor's elements must be tensors, but one is %s%s", VALUE_DESCRIBE(item), hint);
}

static Tensor *spread_tensor(Value part) {
    int64_t length;
    if (!sequence_length(part, &length))
        return NULL;
    if (part.kind == VALUE_TENSOR)
        return ts_retain(part.as.tensor);
    Value stacked = sequence_stack(part.as.tuple->items, part.as.tuple->count);
    if (value_failed(stacked))
        return NULL;
    assert(stacked.kind == VALUE_TENSOR); // It has an axis, so it is never unboxed.
    return stacked.as.tensor;
}

// `[]` has no elements that could say what their shape and dtype are, so it goes with anything.
static bool is_untyped_empty(const Tensor *x) {
    return x->weak && x->dtype != TS_BOOL && ts_rank(x) == 1 && x->size == 0;
}

// Makes a tensor of each item, and counts in `*used` those that the caller must release, also after a failure.
static bool collect_parts(const Value *items, size_t count, bool spread, Tensor **parts, size_t *used) {
    for (size_t i = 0; i < count; i++) {
        Tensor *part = spread ? spread_tensor(items[i]) : element_tensor(items[i]);
        if (!part)
            return false;
        bool has_other_parts = *used > 0 || i + 1 < count;
        if (spread && is_untyped_empty(part) && has_other_parts) {
            ts_release(part);
            continue;
        }
        parts[(*used)++] = part;
        // Parts that are spread are joined along their first axis, so they may differ in it.
        if (!fit_together(parts[0], part, spread))
            return ts_fail("a tensor's %s must be alike, but one is %s%s and another is %s%s" TUPLE_HINT,
                           spread ? "parts" : "elements", ts_dtype_name(parts[0]->dtype), TS_SHOW(&parts[0]->shape),
                           ts_dtype_name(part->dtype), TS_SHOW(&part->shape));
    }
    return true;
}

// Stacks the items, or concatenates them if they are `spread`.
static Value join(const Value *items, size_t count, bool spread) {
    if (count > INT_MAX)
        return value_fail("a tensor can be made of at most %d parts, not %zu", INT_MAX, count);
    Tensor **parts = ts_alloc_array(count, sizeof *parts);
    if (!parts)
        return FAILED;
    Tensor *result = NULL;
    size_t used = 0;
    if (collect_parts(items, count, spread, parts, &used))
        result = spread ? ts_concat(parts, (int)used, 0) : ts_stack(parts, (int)used, 0);
    ts_release_all(parts, used);
    ts_free(parts);
    return value_tensor(result);
}

// Whether the items are small tensors of one form with no history, for which an operation costs more than the copying.
static bool can_stack_by_copying(const Value *items, size_t count) {
    enum { SMALL_BYTES = 1024 };
    const Tensor *first = items[0].as.tensor;
    for (size_t i = 0; i < count; i++) {
        if (items[i].kind != VALUE_TENSOR)
            return false;
        const Tensor *x = items[i].as.tensor;
        if (!x->data || x->origin || !x->contiguous)
            return false;
        if (x->dtype != first->dtype || x->weak != first->weak || !ts_shape_equal(&x->shape, &first->shape))
            return false;
    }
    return first->dtype != TS_STR && first->size > 0 && ts_bytes(first) <= SMALL_BYTES;
}

static Value stack_copies(const Value *items, size_t count) {
    const Tensor *first = items[0].as.tensor;
    Shape shape;
    ts_shape_copy(&shape, &first->shape);
    if (!ts_shape_insert(&shape, 0, (int64_t)count))
        return FAILED;
    Tensor *result = ts_new(ts_type(first), &shape);
    if (!result)
        return FAILED;
    size_t bytes = ts_bytes(first);
    for (size_t i = 0; i < count; i++) {
        memcpy(result->data + i * bytes, items[i].as.tensor->data, bytes);
        ts_inherit_text_digits(result, items[i].as.tensor);
    }
    return value_tensor(result);
}

Value sequence_stack(const Value *items, size_t count) {
    size_t integers = 0;
    size_t floats = 0;
    size_t booleans = 0;
    for (size_t i = 0; i < count; i++) {
        integers += items[i].kind == VALUE_INT;
        floats += items[i].kind == VALUE_FLOAT;
        booleans += items[i].kind == VALUE_BOOL;
    }
    if (integers == count) // as for `[]`
        return stack_numbers(items, count, TS_I64);
    if (integers + floats == count)
        return stack_numbers(items, count, TS_F64);
    if (booleans == count)
        return stack_numbers(items, count, TS_BOOL);
    if (can_stack_by_copying(items, count))
        return stack_copies(items, count);
    return join(items, count, false);
}

static bool can_gain_axis_in_place(const Tensor *x) {
    return ts_is_unique(x) && x->links == 0 && x->dtype != TS_STR && ts_rank(x) < TS_MAX_RANK;
}

Value sequence_wrap(Value *item) {
    if (item->kind != VALUE_TENSOR || !can_gain_axis_in_place(item->as.tensor))
        return sequence_stack(item, 1);
    Tensor *x = item->as.tensor;
    for (int axis = x->shape.rank++; axis > 0; axis--) {
        x->shape.dim[axis] = x->shape.dim[axis - 1];
        x->strides[axis] = x->strides[axis - 1];
    }
    x->shape.dim[0] = 1;
    x->strides[0] = x->size;
    return value_take(item);
}

Value sequence_concat(const Value *parts, size_t count) {
    return join(parts, count, true);
}
