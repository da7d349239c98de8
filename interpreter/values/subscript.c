// Indexing and `with`, on tensors, tuples, records and tables.
#include "interpreter/values/subscript.h"

#include <assert.h>
#include <inttypes.h>

#include "interpreter/trace/strings.h"
#include "interpreter/trace/tracer.h"
#include "interpreter/values/container.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/field.h"
#include "interpreter/values/record.h"
#include "interpreter/values/scalar.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "lang/emit/bytecode.h"
#include "tensor/core/text/utf8.h"
#include "tensor/graph/trace.h"
#include "tensor/graph/unshare.h"
#include "tensor/ops/index/index.h"

// Every axis can have an index and a new axis beside it, and there may be an ellipsis.
enum { MAX_INDICES = 2 * TS_MAX_RANK + 1 };

__attribute__((cold, noinline)) static Value fail_not_table(const Record *record) {
    ts_error_set(TS_INVALID, "a record's index must be a string, unless it is a table: columns of one length");
    for (size_t i = 0; i < record->count; i++) {
        const String *key = record_key(record, i);
        if (record->values[i].kind == VALUE_TUPLE)
            return value_fail("%s" HINT "%s is a tuple, and a column must be a tensor; `omit` leaves keys out",
                              ts_error_message(), TS_QUOTE(ts_string_bytes(key), ts_string_length(key)));
    }
    return FAILED;
}

// For a value that should have been an integer.
static const char *integer_hint(Value value, bool is_float) {
    if (is_float)
        return HINT "`//` divides integers";
    return value_hint(value);
}

// A bound that is none leaves `*result` as it is.
static bool slice_bound(Value bound, int64_t *result) {
    if (bound.kind == VALUE_NONE)
        return true;
    if (!value_is_integer(bound))
        return ts_fail("a slice's bounds and step must be integers, got %s%s", VALUE_DESCRIBE(bound),
                       integer_hint(bound, value_is_real(bound)));
    return value_to_int(bound, result);
}

static bool parse_slice(const Value *parts, Index *index) {
    if (parts[2].kind == VALUE_ABSENT) {
        *index = (Index){.kind = INDEX_WINDOW,
                         .tensor = parts[0].as.tensor,
                         .stop = parts[1].as.integer,
                         .step = parts[2].as.integer};
        return true;
    }
    *index = (Index){.kind = INDEX_SLICE,
                     .has_start = parts[0].kind != VALUE_NONE,
                     .has_stop = parts[1].kind != VALUE_NONE,
                     .step = 1};
    return slice_bound(parts[0], &index->start) && slice_bound(parts[1], &index->stop) &&
           slice_bound(parts[2], &index->step);
}

static bool parse_index(Value item, Index *index) {
    // A traced float is refused further on, but an unboxed one here, with its value.
    if (item.kind == VALUE_TENSOR && item.as.tensor->symbolic && ts_is_float(item.as.tensor->dtype))
        ts_trace_note_inexact_error();
    switch (item.kind) {
    case VALUE_INT: *index = (Index){.kind = INDEX_POSITION, .start = item.as.integer}; return true;
    case VALUE_NONE: *index = (Index){.kind = INDEX_NEW_AXIS}; return true;
    case VALUE_TENSOR:
    case VALUE_BOOL:
        *index = (Index){.kind = INDEX_TENSOR, .tensor = ts_tmp(value_to_tensor(item))};
        return index->tensor != NULL;
    default:
        return ts_fail("an index must be an integer, a slice, none or a tensor of integers or booleans, got %s%s",
                       VALUE_DESCRIBE(item), integer_hint(item, item.kind == VALUE_FLOAT));
    }
}

typedef struct {
    Index items[MAX_INDICES];
    int count;
} IndexList;

// The tensors among the indices are temporaries.
static bool parse_indices(const char *form, const Value *items, IndexList *indices) {
    for (indices->count = 0; *form; form++) {
        if (indices->count == MAX_INDICES)
            return ts_fail("there are more than %d indices", MAX_INDICES);
        Index *index = &indices->items[indices->count++];
        if (*form == SUBSCRIPT_VALUE) {
            if (!parse_index(*items, index))
                return false;
            items++;
        } else if (*form == SUBSCRIPT_SLICE) {
            if (!parse_slice(items, index))
                return false;
            items += SLICE_REGISTERS;
        } else {
            assert(*form == SUBSCRIPT_ELLIPSIS);
            *index = (Index){.kind = INDEX_ELLIPSIS};
        }
    }
    return true;
}

// Whether a subscript has one item, of this kind.
static bool is_single(const char *form, char kind) {
    return form[0] == kind && !form[1];
}

static Value index_column(void *context, Value column) {
    const IndexList *indices = context;
    Tensor *x = ts_tmp(value_to_tensor(column));
    if (!x)
        return FAILED;
    return value_part(ts_index(x, indices->items, indices->count));
}

// A tensor, or each column of a table.
static Value index_tensors(Value x, const char *form, const Value *items) {
    IndexList indices;
    TmpMark mark = ts_tmp_mark();
    Value result = FAILED;
    if (parse_indices(form, items, &indices))
        result = tree_map(x, index_column, &indices);
    ts_tmp_end(mark, NULL);
    return result;
}

static bool tuple_position(const Tuple *tuple, const char *form, const Value *items, int64_t *position) {
    int64_t count = (int64_t)tuple->count;
    if (!is_single(form, SUBSCRIPT_VALUE))
        return ts_fail("a tuple takes one index: an integer, or a slice to read from it");
    if (!value_is_integer(*items))
        return ts_fail("a tuple's index must be an integer, got %s%s", VALUE_DESCRIBE(*items), value_hint(*items));
    if (!value_to_int(*items, position))
        return false;
    if (*position < -count || *position >= count)
        return ts_fail("index %" PRId64 " is out of range for a tuple of %" PRId64 " item%s", *position, count,
                       plural(count));
    if (*position < 0)
        *position += count;
    return true;
}

// With `moved`, the caller gives up its reference, so the tuple may be cut down in place.
static Value slice_tuple(Value x, const Value *parts, bool moved) {
    const Tuple *tuple = x.as.tuple;
    Index slice;
    SliceRange range;
    if (!parse_slice(parts, &slice) || (slice.kind == INDEX_WINDOW && !ts_fail_no_value(slice.tensor)))
        return FAILED;
    if (!ts_slice_range(&slice, (int64_t)tuple->count, &range))
        return FAILED;
    if (moved && range.step == 1 && range.count > 0 && container_trim(x, (size_t)range.start, (size_t)range.count))
        return value_retain(x);
    Value result = tuple_new((size_t)range.count);
    if (value_failed(result))
        return FAILED;
    for (int64_t i = 0; i < range.count; i++)
        result.as.tuple->items[i] = value_retain(tuple->items[range.start + i * range.step]);
    return result;
}

static bool is_key(const char *form, const Value *items) {
    return is_single(form, SUBSCRIPT_VALUE) && value_is_string(*items);
}

// Whether it is `x[i]` for an integer that counts from the start and is in range, the commonest case by far.
static bool is_plain_position(Value x, const char *form, const Value *items) {
    if (x.kind != VALUE_TENSOR || ts_rank(x.as.tensor) == 0)
        return false;
    if (!is_single(form, SUBSCRIPT_VALUE) || items->kind != VALUE_INT)
        return false;
    return items->as.integer >= 0 && items->as.integer < ts_dim(x.as.tensor, 0);
}

// Fails where a string is indexed as if by its characters.
static bool check_not_string(Value x, const char *form, const Value *items) {
    if (value_is_string(x) && (*form == SUBSCRIPT_SLICE || (*form == SUBSCRIPT_VALUE && value_is_integer(*items))))
        return ts_fail("a string is a tensor of rank 0, so it has no axis to index" HINT
                       "use `text.slice(s, start, stop)` or `text.chars(s)`");
    return true;
}

static Value subscript_tuple(Value x, const char *form, const Value *items) {
    if (is_single(form, SUBSCRIPT_SLICE))
        return slice_tuple(x, items, false);
    int64_t position;
    if (!tuple_position(x.as.tuple, form, items, &position))
        return FAILED;
    return sequence_item(x, position);
}

static Value subscript_key(Vm *vm, Value x, Value text) {
    String *name;
    if (!value_to_string(text, &name))
        return FAILED;
    Key key = key_of(name);
    return operator_field(vm, x, &key);
}

// For a record with any subscript but a key.
static Value subscript_table(Value x, const char *form, const Value *items) {
    if (is_single(form, SUBSCRIPT_VALUE) && items->kind == VALUE_TENSOR && items->as.tensor->dtype == TS_STR)
        return value_fail("a record takes one key at a time, got %s" HINT
                          "keep some with `{a: r.a, b: r.b}`, or leave some out with `omit(r, keys)`",
                          VALUE_DESCRIBE(*items));
    int64_t length;
    if (!table_length(x, &length))
        return fail_not_table(x.as.record);
    return index_tensors(x, form, items);
}

// How many items a subscript has if none is a slice or an ellipsis, and otherwise -1.
static int count_values(const char *form) {
    int count = 0;
    while (form[count] == SUBSCRIPT_VALUE)
        count++;
    return form[count] ? -1 : count;
}

static Value subscript_tensor(Vm *vm, Value x, const char *form, const Value *items) {
    // A batch can gather strings, but a plan cannot.
    const Tracer *tracer = vm_tracer(vm);
    Value picked = tracer && tracer->makes_plan && is_single(form, SUBSCRIPT_VALUE) ? strings_pick(x, *items) : ABSENT;
    if (picked.kind != VALUE_ABSENT)
        return picked;
    return check_not_string(x, form, items) ? index_tensors(x, form, items) : FAILED;
}

Value operator_subscript(Vm *vm, Value x, const char *form, const Value *items) {
    Value element = x.kind == VALUE_TENSOR ? scalar_element(x.as.tensor, items, count_values(form)) : ABSENT;
    if (element.kind != VALUE_ABSENT)
        return element;
    if (is_plain_position(x, form, items))
        return sequence_item(x, items->as.integer);
    if (value_is_tensor(x))
        return subscript_tensor(vm, x, form, items);
    if (x.kind == VALUE_TUPLE)
        return subscript_tuple(x, form, items);
    if (is_key(form, items))
        return subscript_key(vm, x, *items);
    if (x.kind == VALUE_RECORD)
        return subscript_table(x, form, items);
    const char *hint = value_hint(x);
    if (value_is_function(x))
        hint = HINT "call a function with round brackets, `f(x)`";
    return value_fail("%s cannot be indexed%s", VALUE_DESCRIBE(x), hint);
}

Value operator_subscript_moved(Vm *vm, Value x, const char *form, const Value *items) {
    if (x.kind == VALUE_TUPLE && is_single(form, SUBSCRIPT_SLICE))
        return slice_tuple(x, items, true);
    return operator_subscript(vm, x, form, items);
}

// It leaves temporaries. The caller owns x, so the operation may overwrite it if nothing else holds it.
static Tensor *replace_part(Value x, const char *form, const Value *items, Value value) {
    // A boxed tensor is not retained here, which would keep it from being unique.
    Tensor *target = x.kind == VALUE_TENSOR ? x.as.tensor : ts_tmp(value_to_tensor(x));
    IndexList indices;
    if (!target || !parse_indices(form, items, &indices))
        return NULL;
    Tensor *part = ts_tmp(value_to_tensor(value));
    if (!part)
        return NULL;
    return ts_with(target, indices.items, indices.count, part, true);
}

// In `x with [i] = x[j]`, the view of x is all that keeps x from being unique, and is cheaper to copy than x.
static bool copy_if_view_of(Value x, Value *value) {
    if (x.kind != VALUE_TENSOR || value->kind != VALUE_TENSOR || !value_is_unique(*value))
        return true;
    const Tensor *whole = x.as.tensor;
    Tensor *part = value->as.tensor;
    if (!part->data || !part->buffer || part->buffer != whole->buffer || part->size >= whole->size)
        return true;
    return part->buffer->refs > 2 || ts_unshare(part);
}

static Value tensor_with(Value x, const char *form, const Value *items, Value *value) {
    if (!check_not_string(x, form, items) || !copy_if_view_of(x, value))
        return FAILED;
    TmpMark mark = ts_tmp_mark();
    Tensor *result = replace_part(x, form, items, *value);
    return value_tensor(ts_tmp_end(mark, result));
}

static Value tuple_with(Value *x, const char *form, const Value *items, Value value) {
    int64_t position;
    if (!tuple_position(x->as.tuple, form, items, &position) || !container_place(x, (size_t)position))
        return FAILED;
    container_fill(*x, (size_t)position, value_retain(value));
    return value_take(x);
}

static Value record_with(Value *x, const char *form, const Value *items, Value value) {
    if (!is_key(form, items))
        return value_fail("a part of a record is replaced by one key, which must be a string" HINT
                          "for a row of a table, replace it in each column, as in `t.a[i] = v`");
    String *name;
    if (!value_to_string(*items, &name))
        return FAILED;
    Key key = key_of(name);
    if (!container_set_key(x, &key, value_retain(value)))
        return FAILED;
    return value_take(x);
}

Value operator_with(Value *x, const char *form, const Value *items, Value *value) {
    if (x->kind == VALUE_TENSOR && scalar_store(x->as.tensor, items, count_values(form), *value))
        return value_take(x);
    if (value_is_tensor(*x))
        return tensor_with(*x, form, items, value);
    if (x->kind == VALUE_TUPLE)
        return tuple_with(x, form, items, *value);
    if (x->kind == VALUE_RECORD)
        return record_with(x, form, items, *value);
    return value_fail("a part can only be replaced in a tensor, a tuple or a record, not in %s%s", VALUE_DESCRIBE(*x),
                      value_hint(*x));
}
