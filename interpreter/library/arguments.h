// Taking a builtin's arguments, by the position of the parameter. An error names the parameter, and shows what it got.
// Whatever an `arg_` function gives is borrowed, from the argument or from a temporary, and lasts until the builtin
// returns.
#ifndef INTERPRETER_LIBRARY_ARGUMENTS_H
#define INTERPRETER_LIBRARY_ARGUMENTS_H

#include "interpreter/library/library.h"

static inline bool arg_is_none(const Invocation *call, int i) {
    return call->args[i].kind == VALUE_NONE;
}

const char *arg_name(const Invocation *call, int i);

// Fails with "`axis` must be WANTED, got …".
bool arg_fail(const Invocation *call, int i, const char *wanted);
// Likewise, where no tensor would do.
bool arg_fail_kind(const Invocation *call, int i, const char *wanted);

// As arg_fail, for a function that gives a value: `return arg_reject(call, 0, "a vector")`.
static inline Value arg_reject(const Invocation *call, int i, const char *wanted) {
    arg_fail(call, i, wanted);
    return FAILED;
}

// NULL on failure, which the tensor functions pass on: `return value_tensor(ts_exp(arg_tensor(call, 0)))`.
Tensor *arg_tensor(Invocation *call, int i);

// As arg_tensor, for a chain of checks. The second gives NULL for none.
bool arg_required_tensor(Invocation *call, int i, Tensor **result);
bool arg_optional_tensor(Invocation *call, int i, Tensor **result);

// The items of a tuple, or the slices of a tensor along its first axis.
const Tuple *arg_sequence(Invocation *call, int i);

// A sequence, each item of which is a tensor.
bool arg_tensors(Invocation *call, int i, Tensor *const **tensors, int *count);

bool arg_int(const Invocation *call, int i, int64_t *result);
bool arg_int_from(const Invocation *call, int i, int64_t minimum, int64_t *result);
bool arg_float(const Invocation *call, int i, double *result);
bool arg_bool(const Invocation *call, int i, bool *result);
bool arg_dtype(const Invocation *call, int i, DType *result);

// Any bytes; NULL is the empty string.
bool arg_string(const Invocation *call, int i, String **result);

// A string with no NUL inside, such as a path. NULL on failure.
const char *arg_text(const Invocation *call, int i);

// The position of a string among `choices`, which end with NULL.
bool arg_choice(const Invocation *call, int i, const char *const *choices, int *result);

// An integer, or a vector or tuple of up to TS_MAX_RANK. arg_ints takes any; arg_shape checks them as ts_shape_size
// does.
bool arg_ints(const Invocation *call, int i, Shape *result);
bool arg_shape(const Invocation *call, int i, Shape *result);

// Axes of a tensor of that rank, from 0. For arg_axes, none is all of them and a repeat is an error.
bool arg_axis(const Invocation *call, int i, int rank, int *result);
bool arg_axes(const Invocation *call, int i, int rank, Axes *result);

// Checks that call->args[i] is a tree whose leaves are tensors or none.
bool arg_tensor_tree(const Invocation *call, int i);

// Checks that call->args[i] can be called.
bool arg_function(const Invocation *call, int i);

// NULL on failure.
Record *arg_record(const Invocation *call, int i);
Ref *arg_ref(const Invocation *call, int i);

// Functions for rows whose `data` says which tensor function to apply to the arguments:
//     {.signature = "exp(x)", .function = builtin_unary, .data = UNARY(ts_exp), …}
typedef struct {
    Tensor *(*unary)(Tensor *x);
    Tensor *(*binary)(Tensor *a, Tensor *b);
} TensorFunction;

#define UNARY(function) (&(const TensorFunction){.unary = (function)})
#define BINARY(function) (&(const TensorFunction){.binary = (function)})

Value builtin_unary(Invocation *call);
Value builtin_binary(Invocation *call);

#endif
