// Turning values into tensors, and into C's numbers, strings and shapes.
#ifndef INTERPRETER_VALUES_CONVERT_H
#define INTERPRETER_VALUES_CONVERT_H

#include "interpreter/values/value.h"

// Whether a value is of the kind that value_to_int, value_to_float, value_to_bool or value_to_shape takes.
bool value_is_integer(Value value);
bool value_is_real(Value value);
bool value_is_boolean(Value value);
bool value_is_integer_list(Value value);

// Whether it is a float, or a tensor of floats of any rank.
bool value_has_floats(Value value);

// Each conversion fails with "expected …, got …", and all but the first need the tensor's value.
Tensor *value_to_tensor(Value value); // owned; the error for an action or a Ref points to `!`
bool value_to_int(Value value, int64_t *result);
bool value_to_float(Value value, double *result);
bool value_to_bool(Value value, bool *result);
bool value_to_string(Value value, String **result); // borrowed from the value; NULL is the empty string
bool value_to_shape(Value value, Shape *result);    // an integer, or a vector or tuple of them; any sign

// Takes a value over, which may be FAILED, and lends it back as a tensor until the enclosing ts_tmp_end. NULL on
// failure.
Tensor *tmp_tensor_of(Value value);

// As ts_detach. In a trace it also takes a symbolic tensor, through which no gradient then flows.
Tensor *tensor_without_history(Tensor *x);

#endif
