// Sequences: taking tuples and tensors apart, and stacking values into a tensor.
#include "interpreter/values/sequence.h"

#include <limits.h>
#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

#define TUPLE_HINT HINT "`[…]` makes one tensor; for unlike things use a tuple, `(a, b)`"

const char *sequence_hint(Value value) {
    return value.kind == VALUE_RECORD ? HINT
               "a record's parts are `keys(r)`, `values(r)` and `items(r)`; a table's rows are `dataset.slices(r)`"
                                      : value_hint(value);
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

Value value_part(Tensor *part) {
    enum { MAX_COPIED_BYTES = 1024, MIN_SOURCE_BYTES = 16 << 10 };
    if (!part || !part->data || part->origin || !part->buffer || ts_bytes(part) > MAX_COPIED_BYTES ||
        part->buffer->bytes < MIN_SOURCE_BYTES || (ts_rank(part) == 0 && value_can_unbox(part)))
        return value_tensor(part);
    Tensor *copy = ts_duplicate(part);
    ts_release(part);
    return value_tensor(copy);
}

Value sequence_item(Value sequence, int64_t position) {
    if (sequence.kind == VALUE_TUPLE)
        return value_retain(sequence.as.tuple->items[position]);
    Tensor *x = sequence.as.tensor;
    if (ts_rank(x) > 1 || !x->data || ts_is_traced(x))
        return value_part(ts_select(x, 0, position));
    const char *element = x->data + position * x->strides[0] * ts_dtype_size(x->dtype);
    return value_can_unbox(x) ? value_from_element(x->dtype, element)
                              : value_tensor(ts_from_data(ts_type(x), &ts_scalar_shape, element));
}

Value sequence_to_tuple(Value sequence) {
    if (sequence.kind == VALUE_TUPLE)
        return value_retain(sequence);
    int64_t length;
    Value tuple = sequence_length(sequence, &length) ? tuple_new((size_t)length) : FAILED;
    for (int64_t i = 0; !value_failed(tuple) && i < length; i++)
        if (!ts_keep_going() || value_failed(tuple.as.tuple->items[i] = sequence_item(sequence, i)))
            value_replace(&tuple, FAILED);
    return tuple;
}

static Value stack_numbers(const Value *items, size_t count, DType dtype) {
    Tensor *result = ts_new((ElementType){dtype, dtype != TS_BOOL}, TS_SHAPE((int64_t)count));
    for (size_t i = 0; result && i < count; i++) {
        if (dtype == TS_BOOL)
            result->data[i] = (char)items[i].as.integer;
        else if (dtype == TS_I64)
            ((int64_t *)(void *)result->data)[i] = items[i].as.integer;
        else
            ((double *)(void *)result->data)[i] =
                items[i].kind == VALUE_INT ? (double)items[i].as.integer : items[i].as.number;
    }
    return value_tensor(result);
}

// Whether two parts fit together, leaving out the axes before `first`.
static bool alike(const Tensor *a, const Tensor *b, int first) {
    if (ts_rank(a) != ts_rank(b) || (a->dtype == TS_STR) != (b->dtype == TS_STR))
        return false;
    for (int axis = first; axis < ts_rank(a); axis++)
        if (ts_dim(a, axis) != ts_dim(b, axis))
            return false;
    return true;
}

static Tensor *element_tensor(Value item) {
    if (value_is_tensor(item))
        return value_to_tensor(item);
    return ts_fail_null("a tensor's elements must be tensors, but one is %s%s", VALUE_DESCRIBE(item),
                        *value_hint(item) ? value_hint(item) : TUPLE_HINT);
}

static Tensor *spread_tensor(Value part) {
    int64_t length;
    if (!sequence_length(part, &length))
        return NULL;
    if (part.kind == VALUE_TENSOR)
        return ts_retain(part.as.tensor);
    Value stacked = sequence_stack(part.as.tuple->items, part.as.tuple->count);
    return value_failed(stacked) ? NULL : stacked.as.tensor;
}

// `[]` has no elements that could say what their shape and dtype are, so it goes with anything.
static bool is_bare_empty(const Tensor *x) {
    return x->weak && ts_rank(x) == 1 && x->size == 0;
}

static Value join(const Value *items, size_t count, bool spread) {
    if (count > INT_MAX)
        return value_fail("a tensor can be made of at most %d parts, not %zu", INT_MAX, count);
    Tensor **parts = ts_alloc_array(count, sizeof *parts), *result = NULL;
    size_t used = 0;
    bool ok = parts;
    for (size_t i = 0; ok && i < count; i++) {
        Tensor *part = spread ? spread_tensor(items[i]) : element_tensor(items[i]);
        if (part && spread && is_bare_empty(part) && (used || i + 1 < count)) {
            ts_release(part);
            continue;
        }
        parts[used++] = part;
        ok = part && (alike(parts[0], part, spread) ||
                      ts_fail("a tensor's %s must be alike, but one is %s%s and another is %s%s" TUPLE_HINT,
                              spread ? "parts" : "elements", ts_dtype_name(parts[0]->dtype), TS_SHOW(&parts[0]->shape),
                              ts_dtype_name(part->dtype), TS_SHOW(&part->shape)));
    }
    if (ok)
        result = spread ? ts_concat(parts, (int)used, 0) : ts_stack(parts, (int)used, 0);
    ts_release_all(parts, used);
    ts_free(parts);
    return value_tensor(result);
}

// Whether the items are small tensors of one form with no history, for which an operation costs more than the copying.
static bool only_need_copying(const Value *items, size_t count) {
    enum { SMALL_BYTES = 1024 };
    const Tensor *first = items[0].as.tensor;
    for (size_t i = 0; i < count; i++) {
        const Tensor *x = items[i].as.tensor;
        if (items[i].kind != VALUE_TENSOR || !x->data || x->origin || !x->contiguous || x->dtype != first->dtype ||
            x->weak != first->weak || !ts_shape_equal(&x->shape, &first->shape))
            return false;
    }
    return first->dtype != TS_STR && first->size > 0 && ts_bytes(first) <= SMALL_BYTES;
}

static Value stack_copies(const Value *items, size_t count) {
    const Tensor *first = items[0].as.tensor;
    Shape shape;
    ts_shape_copy(&shape, &first->shape);
    Tensor *result = ts_shape_insert(&shape, 0, (int64_t)count) ? ts_new(ts_type(first), &shape) : NULL;
    for (size_t i = 0, bytes = ts_bytes(first); result && i < count; i++)
        memcpy(result->data + i * bytes, items[i].as.tensor->data, bytes);
    return value_tensor(result);
}

Value sequence_stack(const Value *items, size_t count) {
    size_t integers = 0, floats = 0, booleans = 0;
    for (size_t i = 0; i < count; i++) {
        integers += items[i].kind == VALUE_INT;
        floats += items[i].kind == VALUE_FLOAT;
        booleans += items[i].kind == VALUE_BOOL;
    }
    if (count > 0 && booleans == count)
        return stack_numbers(items, count, TS_BOOL);
    if (integers + floats == count)
        return stack_numbers(items, count, floats ? TS_F64 : TS_I64);
    return only_need_copying(items, count) ? stack_copies(items, count) : join(items, count, false);
}

Value sequence_concat(const Value *parts, size_t count) {
    return join(parts, count, true);
}
