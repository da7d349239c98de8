// Computing formulas in more precision than the parameters have.
#include "interpreter/values/convert.h"
#include "interpreter/values/native.h"
#include "interpreter/values/record.h"
#include "stdlib/distributions/distribution.h"

static ElementType parameter_type(const Distribution *d) {
    if (d->weak)
        return ts_weak(TS_F64);
    return ts_strong(d->dtype);
}

// A wrapper leaves the widening to the distribution inside it.
static DType working_dtype(const Distribution *d, DType dtype) {
    const Family *family = distribution_family(d);
    if (family->in_f64)
        return TS_F64;
    if (ts_is_half(dtype) && family->parameters != PARAMETERS_WRAPPED)
        return TS_F32;
    return dtype;
}

static bool is_narrow(const Distribution *d, ElementType type) {
    return working_dtype(d, type.dtype) != type.dtype;
}

// Anything but a narrow tensor of floats stays as it is.
static Value widened_value(const Distribution *d, Value value) {
    if (value.kind != VALUE_TENSOR)
        return value_retain(value);
    Tensor *x = value.as.tensor;
    if (!ts_is_float(x->dtype) || !is_narrow(d, ts_type(x)))
        return value_retain(value);
    return value_tensor(ts_cast(x, working_dtype(d, x->dtype)));
}

static Value widened_parameters(const Distribution *d) {
    const Record *given = d->native.held[0].as.record;
    Value parameters = record_with_layout(given->layout);
    if (value_failed(parameters))
        return FAILED;
    for (size_t i = 0; i < given->count; i++) {
        Value wide = widened_value(d, given->values[i]);
        if (value_failed(wide))
            return value_abandon(parameters);
        parameters.as.record->values[i] = wide;
    }
    return parameters;
}

Value distribution_widened(Distribution *d) {
    if (d->widened || !is_narrow(d, parameter_type(d)))
        return value_retain(value_native(d));
    Value parameters = widened_parameters(d);
    if (value_failed(parameters))
        return FAILED;
    Value copy = native_clone(&d->native, &parameters);
    value_release(parameters);
    if (!value_failed(copy))
        ((Distribution *)copy.as.native)->widened = true;
    return copy;
}

// What is neither a tensor nor a distribution is a plain number, or absent.
static ElementType argument_type(Value argument) {
    if (argument.kind == VALUE_NATIVE)
        return parameter_type((const Distribution *)argument.as.native);
    if (argument.kind == VALUE_TENSOR)
        return ts_type(argument.as.tensor);
    return ts_weak(TS_F64);
}

static Value widened_argument(const Distribution *d, Value argument) {
    if (argument.kind == VALUE_NATIVE)
        return distribution_widened((Distribution *)argument.as.native);
    return widened_value(d, argument);
}

// Takes the result over. Positions of classes, and weak numbers, stay as they are.
static Value narrowed(Value result, ElementType type) {
    if (result.kind != VALUE_TENSOR || !ts_is_float(result.as.tensor->dtype) || result.as.tensor->weak)
        return result;
    Tensor *narrow = ts_convert(result.as.tensor, type);
    value_release(result);
    return value_tensor(narrow);
}

Value distribution_compute(Vm *vm, Distribution *d, const char *key, Value argument) {
    if (value_failed(argument))
        return FAILED;
    ElementType own = parameter_type(d);
    ElementType other = argument_type(argument);
    if (d->widened || (!is_narrow(d, own) && !is_narrow(d, other)))
        return distribution_call(vm, d, key, argument);
    ElementType type;
    if (!ts_promote_types(own, other, &type))
        return FAILED;
    Value wide = distribution_widened(d);
    if (value_failed(wide))
        return FAILED;
    Value wide_argument = widened_argument(d, argument);
    Value result = distribution_call(vm, (Distribution *)wide.as.native, key, wide_argument);
    value_release(wide_argument);
    value_release(wide);
    return narrowed(result, type);
}
