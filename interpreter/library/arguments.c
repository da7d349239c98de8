// Taking a builtin's arguments.
#include "interpreter/library/arguments.h"

#include <inttypes.h>
#include <limits.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/io/sink.h"

const char *arg_name(const Invocation *call, int i) {
    return call->builtin->info.signature.names[i];
}

static bool is_parameter(const Invocation *call, int i, const char *name) {
    return i < call->builtin->info.signature.count && strcmp(arg_name(call, i), name) == 0;
}

// For arguments that are in the order, or the form, that another library takes.
static const char *argument_hint(const Invocation *call, int i) {
    Value value = call->args[i];
    if (i == 0 && value_is_function(value) && is_parameter(call, 1, "f"))
        return HINT "the function comes last, as in `map(xs, f)` or `xs |> map(f)`";
    if (i == 1 && value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) > 0 && is_parameter(call, 0, "xs") &&
        is_parameter(call, 1, "axis"))
        return HINT "the tensors go in one tuple, as in `concat((a, b))`";
    if (((i == 0 && value_is_tensor(value)) || (i == 1 && !value_is_integer(value))) && is_parameter(call, 1, "wrt"))
        return HINT "it takes a function and gives one, which is then called: `grad(f)(x)`";
    if (value_is_string(value) && is_parameter(call, i, "dtype"))
        return HINT "a dtype is a name with no quotation marks, such as `f32`, `f64`, `i64`, `u8` or `bool`";
    if (is_parameter(call, i, "shape") && value_has_floats(value))
        return HINT "`//` divides integers";
    if (value.kind == VALUE_RECORD && is_parameter(call, i, "x"))
        return HINT
            "take one column, as in `t.name`, join a table's with `matrix(t)`, or go over all with `tree_map(t, f)`";
    if (value.kind == VALUE_TUPLE && is_parameter(call, i, "x"))
        return HINT "`stack(t)` makes one tensor of a tuple's items, and `tree_map(t, f)` goes over them";
    return value_hint(value);
}

bool arg_fail(const Invocation *call, int i, const char *wanted) {
    return ts_fail("`%s` must be %s, got %s%s", arg_name(call, i), wanted, VALUE_DESCRIBE(call->args[i]),
                   argument_hint(call, i));
}

bool arg_fail_kind(const Invocation *call, int i, const char *wanted) {
    return ts_fail("`%s` must be %s, got %s%s", arg_name(call, i), wanted, VALUE_KIND(call->args[i]),
                   argument_hint(call, i));
}

Tensor *arg_tensor(Invocation *call, int i) {
    Value value = call->args[i];
    if (value.kind == VALUE_TENSOR)
        return value.as.tensor;
    return value_is_tensor(value) || arg_fail(call, i, "a tensor") ? ts_tmp(value_to_tensor(value)) : NULL;
}

bool arg_optional_tensor(Invocation *call, int i, Tensor **result) {
    *result = NULL;
    return arg_is_none(call, i) || (*result = arg_tensor(call, i));
}

const Tuple *arg_sequence(Invocation *call, int i) {
    Value value = call->args[i];
    if (value.kind == VALUE_TUPLE)
        return value.as.tuple;
    if (value.kind != VALUE_TENSOR || ts_rank(value.as.tensor) == 0) {
        arg_fail(call, i, "a tuple or a tensor of rank 1 or more");
        return NULL;
    }
    Value tuple = sequence_to_tuple(value);
    return invocation_keep(call, tuple) ? tuple.as.tuple : NULL;
}

bool arg_tensors(Invocation *call, int i, Tensor *const **tensors, int *count) {
    const Tuple *tuple = arg_sequence(call, i);
    if (!tuple)
        return false;
    if (tuple->count > INT_MAX)
        return ts_fail("`%s` may have at most %d items, but has %zu", arg_name(call, i), INT_MAX, tuple->count);
    Tensor *storage = ts_tmp(ts_new(ts_strong(TS_U8), TS_SHAPE((int64_t)((tuple->count + 1) * sizeof(Tensor *)))));
    if (!storage)
        return false;
    Tensor **list = (Tensor **)(void *)storage->data;
    for (size_t k = 0; k < tuple->count; k++) {
        Value item = tuple->items[k];
        if (!value_is_tensor(item))
            return ts_fail("`%s` must hold tensors, but item %zu is %s%s", arg_name(call, i), k, VALUE_DESCRIBE(item),
                           value_hint(item));
        if (!(list[k] = item.kind == VALUE_TENSOR ? item.as.tensor : ts_tmp(value_to_tensor(item))))
            return false;
    }
    *tensors = list;
    *count = (int)tuple->count;
    return true;
}

bool arg_int(const Invocation *call, int i, int64_t *result) {
    return (value_is_integer(call->args[i]) || arg_fail(call, i, "an integer")) && value_to_int(call->args[i], result);
}

bool arg_int_from(const Invocation *call, int i, int64_t least, int64_t *result) {
    return arg_int(call, i, result) && (*result >= least || ts_fail("`%s` must be at least %" PRId64 ", got %" PRId64,
                                                                    arg_name(call, i), least, *result));
}

bool arg_float(const Invocation *call, int i, double *result) {
    return (value_is_real(call->args[i]) || arg_fail(call, i, "a number")) && value_to_float(call->args[i], result);
}

bool arg_bool(const Invocation *call, int i, bool *result) {
    return (value_is_boolean(call->args[i]) || arg_fail(call, i, "one boolean")) &&
           value_to_bool(call->args[i], result);
}

bool arg_dtype(const Invocation *call, int i, DType *result) {
    if (i == 1 && call->args[0].kind == VALUE_INT && call->args[1].kind == VALUE_INT && is_parameter(call, 0, "shape"))
        return ts_fail("`dtype` must be a dtype such as f32, got %s" HINT
                       "write a shape as one vector, as in `[%" PRId64 ", %" PRId64 "]`",
                       VALUE_DESCRIBE(call->args[1]), call->args[0].as.integer, call->args[1].as.integer);
    if (call->args[i].kind != VALUE_DTYPE)
        return arg_fail_kind(call, i, "a dtype such as f32");
    *result = call->args[i].as.dtype;
    return true;
}

bool arg_string(const Invocation *call, int i, String **result) {
    return (value_is_string(call->args[i]) || arg_fail(call, i, "a string")) && value_to_string(call->args[i], result);
}

const char *arg_text(const Invocation *call, int i) {
    String *string;
    if (!arg_string(call, i, &string))
        return NULL;
    const char *text = ts_string_bytes(string);
    return strlen(text) == ts_string_length(string) || arg_fail(call, i, "a string with no NUL in it") ? text : NULL;
}

bool arg_choice(const Invocation *call, int i, const char *const *choices, int *result) {
    if (value_is_string(call->args[i])) {
        const char *text = arg_text(call, i);
        if (!text)
            return false;
        for (*result = 0; choices[*result]; ++*result)
            if (!strcmp(text, choices[*result]))
                return true;
    }
    Sink list = {0};
    for (int k = 0; choices[k]; k++)
        ts_sink_printf(&list, "%s\"%s\"", k == 0 ? "" : choices[k + 1] ? ", " : " or ", choices[k]);
    const char *wanted = ts_sink_cstring(&list);
    if (wanted)
        arg_fail(call, i, wanted);
    ts_sink_free(&list);
    return false;
}

bool arg_ints(const Invocation *call, int i, Shape *result) {
    return (value_is_integer_list(call->args[i]) ||
            arg_fail(call, i, "an integer, or a vector or tuple of integers")) &&
           value_to_shape(call->args[i], result);
}

bool arg_shape(const Invocation *call, int i, Shape *result) {
    int64_t size;
    return arg_ints(call, i, result) && ts_shape_size(result, &size);
}

bool arg_axis(const Invocation *call, int i, int rank, int *result) {
    int64_t axis;
    return arg_int(call, i, &axis) && ts_axis(axis, rank, result);
}

bool arg_axes(const Invocation *call, int i, int rank, Axes *result) {
    if (arg_is_none(call, i)) {
        *result = ts_all_axes(rank);
        return true;
    }
    Shape list;
    if (!arg_ints(call, i, &list))
        return false;
    *result = 0;
    for (int k = 0, axis; k < list.rank; k++) {
        if (!ts_axis(list.dim[k], rank, &axis))
            return false;
        if (*result >> axis & 1)
            return ts_fail("`%s` is %s, which repeats axis %d", arg_name(call, i), TS_SHOW(&list), axis);
        *result |= (Axes)1 << axis;
    }
    return true;
}

bool arg_tensor_tree(const Invocation *call, int i) {
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(call->args[i], &leaves);
    for (size_t k = 0; ok && k < leaves.count; k++) {
        Value leaf = leaves.items[k];
        ok = value_is_tensor(leaf) || leaf.kind == VALUE_NONE ||
             ts_fail("`%s` must be a tensor or a tree of them, but has %s%s", arg_name(call, i), VALUE_DESCRIBE(leaf),
                     value_hint(leaf));
    }
    leaves_free(&leaves);
    return ok;
}

bool arg_function(const Invocation *call, int i) {
    return value_is_function(call->args[i]) || arg_fail_kind(call, i, "a function");
}

Record *arg_record(const Invocation *call, int i) {
    return call->args[i].kind == VALUE_RECORD || arg_fail_kind(call, i, "a record") ? call->args[i].as.record : NULL;
}

Ref *arg_ref(const Invocation *call, int i) {
    return call->args[i].kind == VALUE_REF || arg_fail_kind(call, i, "a Ref") ? call->args[i].as.ref : NULL;
}

Value builtin_unary(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    return x ? value_tensor(((const TensorFunction *)call->data)->unary(x)) : FAILED;
}

Value builtin_binary(Invocation *call) {
    Tensor *a = arg_tensor(call, 0), *b = a ? arg_tensor(call, 1) : NULL;
    return b ? value_tensor(((const TensorFunction *)call->data)->binary(a, b)) : FAILED;
}
