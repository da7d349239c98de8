// Fields, indexing and `with`, on tensors, tuples, records and tables.
#include <inttypes.h>

#include "interpreter/values/operators.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/session.h"
#include "lang/hints/habits.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/io/sink.h"
#include "tensor/ops/index/index.h"

// Every axis can have an index and a new axis beside it, and there may be an ellipsis.
enum { MAX_INDICES = 2 * TS_MAX_RANK + 1 };
enum { MAX_FUNCTION_NAME = 64 };

static const LibraryName *find_function(Vm *vm, const char *space, const char *name) {
    const LibraryTable *table = library_table(vm);
    char full[MAX_FUNCTION_NAME];
    int length = snprintf(full, sizeof full, "%s%s", space, name);
    int id = length < MAX_FUNCTION_NAME ? table->find(table->context, full, (size_t)length) : -1;
    const LibraryName *found = id < 0 ? NULL : table->describe(table->context, id);
    return found && found->kind == LIBRARY_FUNCTION && found->signature.count > 0 ? found : NULL;
}

// Writes the parameters that a call needs after its first.
static void write_other_parameters(Sink *hint, const LibraryName *function, const char *before, const char *after) {
    for (int i = 1; i < function->signature.required; i++)
        ts_sink_printf(hint, "%s%s%s", i == 1 ? before : ", ", function->signature.names[i],
                       i + 1 == function->signature.required ? after : "");
}

static void write_call(Sink *hint, const LibraryName *function) {
    ts_sink_printf(hint, "write `%s(%s", function->name, function->signature.names[0]);
    write_other_parameters(hint, function, ", ", "");
    ts_sink_text(hint, ")`");
}

// Says what to write for a method or an attribute of NumPy, PyTorch or Python, if the name is one.
static void hint_method(Vm *vm, Value value, const char *name, Sink *hint) {
    const char *method = habit_of_method(name), *renamed = habit_of_name(name);
    bool is_text = value.kind == VALUE_TENSOR && value.as.tensor->dtype == TS_STR;
    const LibraryName *function = is_text ? find_function(vm, "text.", name) : NULL;
    if (method && strcmp(method, "x") == 0) {
        ts_sink_text(hint, HINT "leave it out: a tensor never changes, and serves as a number or a list as it is");
    } else if (method) {
        ts_sink_printf(hint, HINT "write `%s`", method);
    } else if (function || (function = find_function(vm, "", name))) {
        ts_sink_printf(hint, HINT "`%s` is a function: ", function->name);
        write_call(hint, function);
        ts_sink_printf(hint, " or `%s |> %s", function->signature.names[0], function->name);
        write_other_parameters(hint, function, "(", ")");
        ts_sink_byte(hint, '`');
    } else if (renamed && (function = find_function(vm, "", renamed))) {
        ts_sink_text(hint, HINT);
        write_call(hint, function);
    } else if (renamed && strchr(renamed, '(')) {
        ts_sink_printf(hint, HINT "write `%s`",
                       value.kind == VALUE_TUPLE && strcmp(name, "append") == 0 ? "(...xs, item)" : renamed);
    }
}

static void hint_field(Vm *vm, Value value, const char *name, Sink *hint) {
    const char *const *fields = value.kind == VALUE_NATIVE ? value.as.native->class->fields : NULL;
    if (*value_hint(value)) {
        ts_sink_text(hint, value_hint(value));
        return;
    }
    if (value.kind == VALUE_TUPLE && value.as.tuple->count > 0 && value.as.tuple->items[0].kind == VALUE_RECORD &&
        record_find(value.as.tuple->items[0].as.record, name)) {
        ts_sink_text(hint, HINT "its items have; `collect(dataset.of(x))!` makes a table of a tuple of records");
        return;
    }
    for (int i = 0; fields && fields[i]; i++)
        ts_sink_printf(hint, "%s%s", i ? ", " : "; it has ", fields[i]);
    if (value.kind != VALUE_RECORD)
        hint_method(vm, value, name, hint);
    else if (habit_of_record_method(name))
        ts_sink_printf(hint, HINT "write `%s`", habit_of_record_method(name));
}

__attribute__((cold, noinline)) static Value fail_field(Vm *vm, Value value, const String *name) {
    const char *bytes = ts_string_bytes(name);
    size_t length = ts_string_length(name);
    if (value.kind == VALUE_MODULE && *bytes == '_')
        return value_fail("`%s` is private to its module, as every name that starts with `_` is",
                          TS_ESCAPE(bytes, length));
    if (value.kind == VALUE_MODULE)
        return record_fail_missing(value.as.record, "the module", bytes, length, "");
    Sink hint = {0};
    hint_field(vm, value, bytes, &hint);
    const char *text = ts_sink_cstring(&hint);
    if (text && value.kind == VALUE_RECORD)
        record_fail_missing(value.as.record, "the record", bytes, length, text);
    else if (text)
        ts_error_set(TS_INVALID, "%s has no field `%s`%s", VALUE_KIND(value), TS_ESCAPE(bytes, length), text);
    ts_sink_free(&hint);
    return FAILED;
}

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

Value operator_field(Vm *vm, Value value, const Key *key) {
    if (value.kind == VALUE_RECORD || value.kind == VALUE_MODULE) {
        int64_t position = layout_find_key(value.as.record->layout, key);
        if (position >= 0)
            return value_retain(value.as.record->values[position]);
    } else if (value.kind == VALUE_NATIVE && value.as.native->class->field) {
        Value field = value.as.native->class->field(vm, value.as.native, ts_string_bytes(key->name));
        if (field.kind != VALUE_ABSENT)
            return field;
    }
    return fail_field(vm, value, key->name);
}

Value vm_field(Vm *vm, Value value, const char *name) {
    Key key = key_of(ts_string_new(name, strlen(name)));
    Value field = key.name ? operator_field(vm, value, &key) : FAILED;
    ts_string_release(key.name);
    return field;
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
} Indices;

// It leaves temporaries.
static bool parse_indices(const char *form, const Value *items, Indices *indices) {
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
    const Indices *indices = context;
    Tensor *x = ts_tmp(value_to_tensor(column));
    return x ? value_part(ts_index(x, indices->items, indices->count)) : FAILED;
}

// A tensor, or each column of a table.
static Value index_tensors(Value x, const char *form, const Value *items) {
    Indices indices;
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
    Indices indices;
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
