// Turning values into C's numbers, strings and shapes.
#include "interpreter/values/convert.h"

#include <inttypes.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "tensor/graph/trace.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"

static bool fail_expected(const char *wanted, Value value) {
    return ts_fail("expected %s, got %s%s", wanted, VALUE_DESCRIBE(value), value_hint(value));
}

static Tensor *box_number(DType dtype, Value number) {
    Tensor *tensor = dtype == TS_I64 ? ts_int(number.as.integer) : ts_float(number.as.number);
    if (tensor)
        tensor->text_digits = (uint8_t)number.text_digits;
    return tensor;
}

static Tensor *box_boolean(Value boolean) {
    Tensor *tensor = ts_bool(boolean.as.integer);
    if (tensor)
        tensor->weak = !boolean.strong;
    return tensor;
}

Tensor *value_to_tensor(Value value) {
    switch (value.kind) {
    case VALUE_TENSOR: return ts_retain(value.as.tensor);
    case VALUE_BOOL: return box_boolean(value);
    case VALUE_INT: return box_number(TS_I64, value);
    case VALUE_FLOAT: return box_number(TS_F64, value);
    case VALUE_FAILED: return NULL;
    default: fail_expected("a tensor", value); return NULL;
    }
}

Tensor *tmp_tensor_of(Value value) {
    Tensor *tensor = value_to_tensor(value);
    value_release(value);
    return ts_tmp(tensor);
}

static bool is_boxed_scalar(Value value) {
    return value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) == 0;
}

bool value_is_integer(Value value) {
    return value.kind == VALUE_INT || (is_boxed_scalar(value) && ts_is_integer(value.as.tensor->dtype));
}

bool value_is_real(Value value) {
    return value.kind == VALUE_FLOAT || value_is_integer(value) ||
           (is_boxed_scalar(value) && ts_is_float(value.as.tensor->dtype));
}

bool value_has_floats(Value value) {
    return value.kind == VALUE_FLOAT || (value.kind == VALUE_TENSOR && ts_is_float(value.as.tensor->dtype));
}

bool value_is_boolean(Value value) {
    return value.kind == VALUE_BOOL ||
           (value.kind == VALUE_TENSOR && value.as.tensor->dtype == TS_BOOL && value.as.tensor->size == 1);
}

bool value_is_integer_list(Value value) {
    if (value.kind == VALUE_TUPLE) {
        for (size_t i = 0; i < value.as.tuple->count; i++)
            if (!value_is_integer(value.as.tuple->items[i]))
                return false;
        return true;
    }
    return value.kind == VALUE_INT ||
           (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) <= 1 && ts_is_integer(value.as.tensor->dtype));
}

static bool load_integer(const Tensor *tensor, int64_t position, int64_t *result) {
    const void *element = ts_element(tensor, position);
    if (tensor->dtype == TS_U64 && *(const uint64_t *)element > INT64_MAX)
        return ts_fail("the integer %" PRIu64 " is too large", *(const uint64_t *)element);
    *result = ts_load_i64(tensor->dtype, element);
    return true;
}

bool value_to_int(Value value, int64_t *result) {
    if (value.kind == VALUE_INT) {
        *result = value.as.integer;
        return true;
    }
    if (!value_is_integer(value))
        return fail_expected("an integer", value);
    if (!ts_force(value.as.tensor))
        return false;
    return load_integer(value.as.tensor, 0, result);
}

bool value_to_float(Value value, double *result) {
    if (!value_is_real(value))
        return fail_expected("a number", value);
    if (value.kind != VALUE_TENSOR) {
        *result = value_number(value);
        return true;
    }
    if (!ts_force(value.as.tensor))
        return false;
    *result = ts_load_f64(value.as.tensor->dtype, value.as.tensor->data);
    return true;
}

bool value_to_bool(Value value, bool *result) {
    if (value.kind == VALUE_BOOL) {
        *result = value.as.integer;
        return true;
    }
    if (!value_is_boolean(value))
        return fail_expected("one boolean", value);
    if (value.as.tensor->symbolic)
        return ts_trace_decide(value.as.tensor, result);
    if (!ts_force(value.as.tensor))
        return false;
    *result = *value.as.tensor->data;
    return true;
}

bool value_to_string(Value value, String **result) {
    if (!value_is_string(value))
        return fail_expected("a string", value);
    if (!ts_force(value.as.tensor))
        return false;
    *result = *(String **)(void *)value.as.tensor->data;
    return true;
}

static bool set_rank(Shape *shape, int64_t rank) {
    if (rank > TS_MAX_RANK)
        return ts_fail("a tensor has at most %d axes, but %" PRId64 " are given", TS_MAX_RANK, rank);
    shape->rank = (int)rank;
    return true;
}

static bool tuple_to_shape(const Tuple *tuple, Shape *result) {
    if (!set_rank(result, (int64_t)tuple->count))
        return false;
    for (int i = 0; i < result->rank; i++)
        if (!value_to_int(tuple->items[i], &result->dim[i]))
            return false;
    return true;
}

// A compiled call is made for the values of its inputs only where one number is needed, and not for data. A shape is
// like such a number, so the trace is told of one that depends on all of it.
static bool need_shape(Tensor *symbolic) {
    Tensor *total = ts_sum(symbolic, TS_EVERY_AXIS, false);
    if (total)
        ts_trace_need(total);
    ts_release(total);
    return total && ts_fail_no_value(symbolic);
}

static bool tensor_to_shape(Tensor *tensor, Shape *result) {
    if (tensor->symbolic)
        return need_shape(tensor);
    if (!set_rank(result, tensor->size) || !ts_force(tensor))
        return false;
    for (int i = 0; i < result->rank; i++)
        if (!load_integer(tensor, i, &result->dim[i]))
            return false;
    return true;
}

bool value_to_shape(Value value, Shape *result) {
    if (!value_is_integer_list(value))
        return fail_expected("an integer, or a vector or tuple of integers", value);
    if (value.kind == VALUE_TUPLE)
        return tuple_to_shape(value.as.tuple, result);
    if (value.kind == VALUE_TENSOR)
        return tensor_to_shape(value.as.tensor, result);
    result->rank = 1;
    result->dim[0] = value.as.integer;
    return true;
}

Tensor *tensor_without_history(Tensor *x) {
    if (!x || !x->symbolic || !ts_in_trace())
        return ts_detach(x);
    return ts_is_inexact(x->dtype) ? ts_stop_gradient(x) : ts_retain(x);
}
