// Taking a builtin's arguments.
#include "interpreter/library/arguments.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>

#include "interpreter/trace/tracer.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/sink.h"

const char *arg_name(const Invocation *call, int i) {
    assert(i >= 0 && i < call->builtin->info.signature.count);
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

// A boxed tensor as it is, and an unboxed one as a temporary. The first is not retained, so it may still be unique.
static Tensor *tmp_boxed(Value tensor) {
    if (tensor.kind == VALUE_TENSOR)
        return tensor.as.tensor;
    return ts_tmp(value_to_tensor(tensor));
}

Tensor *arg_tensor(Invocation *call, int i) {
    if (!value_is_tensor(call->args[i])) {
        arg_fail(call, i, "a tensor");
        return NULL;
    }
    return tmp_boxed(call->args[i]);
}

bool arg_required_tensor(Invocation *call, int i, Tensor **result) {
    *result = arg_tensor(call, i);
    return *result != NULL;
}

bool arg_optional_tensor(Invocation *call, int i, Tensor **result) {
    if (arg_is_none(call, i)) {
        *result = NULL;
        return true;
    }
    return arg_required_tensor(call, i, result);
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
    if (!invocation_keep(call, tuple))
        return NULL;
    return tuple.as.tuple;
}

bool arg_tensors(Invocation *call, int i, Tensor *const **tensors, int *count) {
    const Tuple *tuple = arg_sequence(call, i);
    if (!tuple)
        return false;
    if (tuple->count > INT_MAX)
        return ts_fail("`%s` may have at most %d items, but has %zu", arg_name(call, i), INT_MAX, tuple->count);
    // The list lives in a temporary tensor's memory, so that it is freed with the other temporaries.
    Tensor *storage = ts_tmp(ts_new(ts_strong(TS_U8), TS_SHAPE((int64_t)((tuple->count + 1) * sizeof(Tensor *)))));
    if (!storage)
        return false;
    Tensor **list = (Tensor **)(void *)storage->data;
    for (size_t k = 0; k < tuple->count; k++) {
        Value item = tuple->items[k];
        if (!value_is_tensor(item))
            return ts_fail("`%s` must hold tensors, but item %zu is %s%s", arg_name(call, i), k, VALUE_DESCRIBE(item),
                           value_hint(item));
        list[k] = tmp_boxed(item);
        if (!list[k])
            return false;
    }
    *tensors = list;
    *count = (int)tuple->count;
    return true;
}

bool arg_int(const Invocation *call, int i, int64_t *result) {
    if (!value_is_integer(call->args[i]))
        return arg_fail(call, i, "an integer");
    return value_to_int(call->args[i], result);
}

bool arg_int_from(const Invocation *call, int i, int64_t minimum, int64_t *result) {
    if (!arg_int(call, i, result))
        return false;
    if (*result < minimum)
        return ts_fail("`%s` must be at least %" PRId64 ", got %" PRId64, arg_name(call, i), minimum, *result);
    return true;
}

bool arg_float(const Invocation *call, int i, double *result) {
    if (!value_is_real(call->args[i]))
        return arg_fail(call, i, "a number");
    return value_to_float(call->args[i], result);
}

bool arg_bool(const Invocation *call, int i, bool *result) {
    if (!value_is_boolean(call->args[i]))
        return arg_fail(call, i, "one boolean");
    return value_to_bool(call->args[i], result);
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
    if (!value_is_string(call->args[i]))
        return arg_fail(call, i, "a string");
    return value_to_string(call->args[i], result);
}

const char *arg_text(const Invocation *call, int i) {
    String *string;
    if (!arg_string(call, i, &string))
        return NULL;
    const char *text = ts_string_bytes(string);
    if (strlen(text) != ts_string_length(string)) {
        arg_fail(call, i, "a string with no NUL in it");
        return NULL;
    }
    return text;
}

static bool fail_choice(const Invocation *call, int i, const char *const *choices) {
    Sink list = {0};
    for (int k = 0; choices[k]; k++) {
        if (k > 0)
            ts_sink_text(&list, choices[k + 1] ? ", " : " or ");
        ts_sink_printf(&list, "\"%s\"", choices[k]);
    }
    const char *wanted = ts_sink_cstring(&list);
    if (wanted)
        arg_fail(call, i, wanted);
    ts_sink_free(&list);
    return false;
}

bool arg_choice(const Invocation *call, int i, const char *const *choices, int *result) {
    if (!value_is_string(call->args[i]))
        return fail_choice(call, i, choices);
    const char *text = arg_text(call, i);
    if (!text)
        return false;
    for (int k = 0; choices[k]; k++) {
        if (strcmp(text, choices[k]) == 0) {
            *result = k;
            return true;
        }
    }
    return fail_choice(call, i, choices);
}

bool arg_ints(const Invocation *call, int i, Shape *result) {
    if (!value_is_integer_list(call->args[i]))
        return arg_fail(call, i, "an integer, or a vector or tuple of integers");
    return value_to_shape(call->args[i], result);
}

bool arg_shape(const Invocation *call, int i, Shape *result) {
    if (!arg_ints(call, i, result))
        return false;
    int64_t size;
    return ts_shape_size(result, &size);
}

bool arg_axis(const Invocation *call, int i, int rank, int *result) {
    int64_t axis;
    if (!arg_int(call, i, &axis))
        return false;
    return ts_axis(axis, rank, result);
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
    for (int k = 0; k < list.rank; k++) {
        int axis;
        if (!ts_axis(list.dim[k], rank, &axis))
            return false;
        if (*result >> axis & 1)
            return ts_fail("`%s` is %s, which repeats axis %d", arg_name(call, i), TS_SHOW(&list), axis);
        *result |= (Axes)1 << axis;
    }
    return true;
}

static bool check_tensor_leaves(const Invocation *call, int i, const Leaves *leaves) {
    for (size_t k = 0; k < leaves->count; k++) {
        Value leaf = leaves->items[k];
        if (!value_is_tensor(leaf) && leaf.kind != VALUE_NONE)
            return ts_fail("`%s` must be a tensor or a tree of them, but has %s%s", arg_name(call, i),
                           VALUE_DESCRIBE(leaf), value_hint(leaf));
    }
    return true;
}

bool arg_tensor_tree(const Invocation *call, int i) {
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(call->args[i], &leaves);
    if (ok)
        ok = check_tensor_leaves(call, i, &leaves);
    leaves_free(&leaves);
    return ok;
}

bool arg_function(const Invocation *call, int i) {
    if (!value_is_function(call->args[i]))
        return arg_fail_kind(call, i, "a function");
    return true;
}

Record *arg_record(const Invocation *call, int i) {
    if (call->args[i].kind != VALUE_RECORD) {
        arg_fail_kind(call, i, "a record");
        return NULL;
    }
    return call->args[i].as.record;
}

Ref *arg_ref(const Invocation *call, int i) {
    if (call->args[i].kind != VALUE_REF) {
        arg_fail_kind(call, i, "a Ref");
        return NULL;
    }
    const Tracer *tracer = vm_tracer(call->vm);
    Ref *ref = call->args[i].as.ref;
    return !tracer || tracer_admits(tracer, ref) ? ref : NULL;
}

Value builtin_unary(Invocation *call) {
    const TensorFunction *function = call->data;
    Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    return value_tensor(function->unary(x));
}

Value builtin_binary(Invocation *call) {
    const TensorFunction *function = call->data;
    Tensor *a, *b;
    if (!arg_required_tensor(call, 0, &a) || !arg_required_tensor(call, 1, &b))
        return FAILED;
    return value_tensor(function->binary(a, b));
}
