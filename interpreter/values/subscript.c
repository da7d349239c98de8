// Indexing and `with`, on tensors, tuples, records and tables.
#include "interpreter/values/subscript.h"

#include <inttypes.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/field.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "lang/emit/bytecode.h"
#include "tensor/core/utf8.h"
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

static bool slice_bound(Value bound, int64_t *result) {
    if (bound.kind == VALUE_NONE)
        return true;
    return value_is_integer(bound)
               ? value_to_int(bound, result)
               : ts_fail("a slice's bounds and step must be integers, got %s%s", VALUE_DESCRIBE(bound),
                         value_is_real(bound) ? HINT "`//` divides integers" : value_hint(bound));
}

static bool parse_slice(const Value *parts, Index *index) {
    *index = (Index){INDEX_SLICE, parts[0].kind != VALUE_NONE, parts[1].kind != VALUE_NONE, .step = 1};
    return slice_bound(parts[0], &index->start) && slice_bound(parts[1], &index->stop) &&
           slice_bound(parts[2], &index->step);
}

static bool parse_index(Value item, Index *index) {
    if (item.kind == VALUE_INT)
        *index = (Index){INDEX_POSITION, .start = item.as.integer};
    else if (item.kind == VALUE_NONE)
        *index = (Index){.kind = INDEX_NEW_AXIS};
    else if (item.kind == VALUE_TENSOR || item.kind == VALUE_BOOL)
        return (*index = (Index){INDEX_TENSOR, .tensor = ts_tmp(value_to_tensor(item))}).tensor;
    else
        return ts_fail("an index must be an integer, a slice, none or a tensor of integers or booleans, got %s%s",
                       VALUE_DESCRIBE(item),
                       item.kind == VALUE_FLOAT ? HINT "`//` divides integers" : value_hint(item));
    return true;
}

typedef struct {
    Index items[MAX_INDICES];
    int count;
} IndexList;

// It leaves temporaries.
static bool parse_indices(const char *form, const Value *items, IndexList *indices) {
    for (indices->count = 0; *form; form++) {
        if (indices->count == MAX_INDICES)
            return ts_fail("there are more than %d indices", MAX_INDICES);
        Index *index = &indices->items[indices->count++];
        if (*form == SUBSCRIPT_ELLIPSIS)
            *index = (Index){.kind = INDEX_ELLIPSIS};
        else if (*form == SUBSCRIPT_SLICE ? !parse_slice(items, index) : !parse_index(*items, index))
            return false;
        items += *form == SUBSCRIPT_SLICE ? 3 : *form == SUBSCRIPT_VALUE;
    }
    return true;
}

static bool is_single(const char *form, char kind) {
    return form[0] == kind && !form[1];
}

static Value index_column(void *context, Value column) {
    const IndexList *indices = context;
    Tensor *x = ts_tmp(value_to_tensor(column));
    return x ? value_part(ts_index(x, indices->items, indices->count)) : FAILED;
}

// A tensor, or each column of a table.
static Value index_tensors(Value x, const char *form, const Value *items) {
    IndexList indices;
    TmpMark mark = ts_tmp_mark();
    Value result = parse_indices(form, items, &indices) ? tree_map(x, index_column, &indices) : FAILED;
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
    *position += *position < 0 ? count : 0;
    return true;
}

static Value slice_tuple(const Tuple *tuple, const Value *parts) {
    Index slice;
    SliceRange range;
    if (!parse_slice(parts, &slice) || !ts_slice_range(&slice, (int64_t)tuple->count, &range))
        return FAILED;
    Value result = tuple_new((size_t)range.count);
    for (int64_t i = 0; !value_failed(result) && i < range.count; i++)
        result.as.tuple->items[i] = value_retain(tuple->items[range.start + i * range.step]);
    return result;
}

static bool is_key(const char *form, const Value *items) {
    return is_single(form, SUBSCRIPT_VALUE) && value_is_string(*items);
}

Value operator_subscript(Vm *vm, Value x, const char *form, const Value *items) {
    int64_t position, length;
    String *name;
    if (x.kind == VALUE_TENSOR && ts_rank(x.as.tensor) > 0 && is_single(form, SUBSCRIPT_VALUE) &&
        items->kind == VALUE_INT && items->as.integer >= 0 && items->as.integer < ts_dim(x.as.tensor, 0))
        return sequence_item(x, items->as.integer);
    if (value_is_string(x) && (*form == SUBSCRIPT_SLICE || (*form == SUBSCRIPT_VALUE && value_is_integer(*items))))
        return value_fail("a string is a tensor of rank 0, so it has no axis to index" HINT
                          "use `text.slice(s, start, stop)` or `text.chars(s)`");
    if (value_is_tensor(x))
        return index_tensors(x, form, items);
    if (x.kind == VALUE_TUPLE) {
        if (is_single(form, SUBSCRIPT_SLICE))
            return slice_tuple(x.as.tuple, items);
        return tuple_position(x.as.tuple, form, items, &position) ? sequence_item(x, position) : FAILED;
    }
    if (is_key(form, items)) {
        if (!value_to_string(*items, &name))
            return FAILED;
        Key key = key_of(name);
        return operator_field(vm, x, &key);
    }
    if (x.kind == VALUE_RECORD && is_single(form, SUBSCRIPT_VALUE) && items->kind == VALUE_TENSOR &&
        items->as.tensor->dtype == TS_STR)
        return value_fail("a record takes one key at a time, got %s" HINT
                          "keep some with `{a: r.a, b: r.b}`, or leave some out with `omit(r, keys)`",
                          VALUE_DESCRIBE(*items));
    if (table_length(x, &length))
        return index_tensors(x, form, items);
    if (x.kind == VALUE_RECORD)
        return fail_not_table(x.as.record);
    return value_fail("%s cannot be indexed%s", VALUE_DESCRIBE(x),
                      value_is_function(x) ? HINT "call a function with round brackets, `f(x)`" : value_hint(x));
}

static Value tensor_with(Value x, const char *form, const Value *items, Value value) {
    IndexList indices;
    TmpMark mark = ts_tmp_mark();
    Tensor *target = x.kind == VALUE_TENSOR ? x.as.tensor : ts_tmp(value_to_tensor(x));
    Tensor *part = target && parse_indices(form, items, &indices) ? ts_tmp(value_to_tensor(value)) : NULL;
    return value_tensor(ts_tmp_end(mark, part ? ts_with(target, indices.items, indices.count, part, true) : NULL));
}

// In `x with [i] = x[j]`, the view of x is all that keeps x from being unique, and is cheaper to copy than x.
static bool stop_sharing(Value x, Value *value) {
    if (x.kind != VALUE_TENSOR || value->kind != VALUE_TENSOR || !value_is_unique(x) || !value_is_unique(*value))
        return true;
    const Tensor *whole = x.as.tensor, *part = value->as.tensor;
    if (!part->data || part->origin || !part->buffer || part->buffer != whole->buffer || part->size >= whole->size)
        return true;
    value_replace(value, value_tensor(ts_duplicate(part)));
    return !value_failed(*value);
}

Value operator_with(Value *x, const char *form, const Value *items, Value *value) {
    int64_t position;
    String *name;
    if (value_is_tensor(*x))
        return stop_sharing(*x, value) ? tensor_with(*x, form, items, *value) : FAILED;
    if (x->kind == VALUE_TUPLE) {
        if (!tuple_position(x->as.tuple, form, items, &position) || !tuple_own(x))
            return FAILED;
        value_replace(&x->as.tuple->items[position], value_retain(*value));
        return value_take(x);
    }
    if (x->kind != VALUE_RECORD)
        return value_fail("`with` takes a tensor, a tuple or a record, got %s%s", VALUE_DESCRIBE(*x), value_hint(*x));
    if (!is_key(form, items))
        return value_fail("`with` on a record takes one key, which must be a string");
    return value_to_string(*items, &name) && record_set_string(x, name, value_retain(*value)) ? value_take(x) : FAILED;
}
