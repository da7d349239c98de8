// Arithmetic, rounding, choice and the parts of complex numbers, element by element.
#include "tensor/ops/elementwise/elementwise.h"

#include "interpreter/library/arguments.h"
#include "interpreter/values/scalar.h"
#include "interpreter/vm/vm.h"

extern const LibraryScript rounding_script;

static Value builtin_add_n(Invocation *call) {
    Tensor *const *terms;
    int count;
    if (!arg_tensors(call, 0, &terms, &count))
        return FAILED;
    if (count == 0)
        return value_fail("there must be at least one tensor to add");
    for (int i = 1; i < count; i++)
        if (!ts_shape_equal(&terms[0]->shape, &terms[i]->shape))
            return value_fail("the tensors must have one shape, but item 0 has %s and item %d has %s",
                              TS_SHOW(&terms[0]->shape), i, TS_SHOW(&terms[i]->shape));
    return value_tensor(ts_add_n(terms, count));
}

static Value builtin_clip(Invocation *call) {
    Tensor *x, *low, *high;
    if (!arg_required_tensor(call, 0, &x) || !arg_optional_tensor(call, 1, &low) ||
        !arg_optional_tensor(call, 2, &high))
        return FAILED;
    return value_tensor(ts_clip(x, low, high));
}

static Value builtin_where(Invocation *call) {
    Tensor *condition, *a, *b;
    if (!arg_required_tensor(call, 0, &condition) || !arg_required_tensor(call, 1, &a) ||
        !arg_required_tensor(call, 2, &b))
        return FAILED;
    return value_tensor(ts_where(condition, a, b));
}

static Value builtin_round(Invocation *call) {
    enum { BEYOND_ANY_FLOAT = 400 };
    Tensor *x = arg_tensor(call, 0);
    int64_t digits;
    if (!x || !arg_int(call, 1, &digits))
        return FAILED;
    if (digits == 0 || !ts_is_number(x->dtype) || x->dtype == TS_BOOL)
        return value_tensor(ts_round(x));
    Value args[] = {call->args[0], value_int(ts_clamp(digits, -BEYOND_ANY_FLOAT, BEYOND_ANY_FLOAT))};
    return library_script_call(call->vm, &rounding_script, "round_to_digits", args, 2);
}

static const LibraryRow rows[] = {
    {.signature = "add(a, b)",
     .function = builtin_binary,
     .on_scalars = scalar_add,
     .data = BINARY(ts_add),
     .doc = "The sum, `a + b`. The operands broadcast and promote to one dtype. Strings are joined.",
     .example = "add([1, 2], 10)",
     .result = "[11, 12]"},
    {.signature = "sub(a, b)",
     .function = builtin_binary,
     .on_scalars = scalar_sub,
     .data = BINARY(ts_sub),
     .doc = "The difference, `a - b`.",
     .example = "sub([5, 7], [1, 2])",
     .result = "[4, 5]"},
    {.signature = "mul(a, b)",
     .function = builtin_binary,
     .on_scalars = scalar_mul,
     .data = BINARY(ts_mul),
     .doc = "The product element by element, `a * b`. For the matrix product, see `matmul`.",
     .example = "mul([1, 2], [3, 4])",
     .result = "[3, 8]"},
    {.signature = "div(a, b)",
     .function = builtin_binary,
     .on_scalars = scalar_div,
     .data = BINARY(ts_div),
     .doc = "The quotient, `a / b`. Integers are divided as floats.",
     .example = "div([1, 3], 2)",
     .result = "[0.5, 1.5]"},
    {.signature = "floor_div(a, b)",
     .function = builtin_binary,
     .on_scalars = scalar_floor_div,
     .data = BINARY(ts_floor_div),
     .doc = "The quotient rounded towards minus infinity, `a // b`. Dividing an integer by zero is an error.",
     .example = "floor_div([7, -7], 2)",
     .result = "[3, -4]"},
    {.signature = "mod(a, b)",
     .function = builtin_binary,
     .on_scalars = scalar_mod,
     .data = BINARY(ts_mod),
     .doc = "The remainder of `floor_div`, `a % b`, which has the sign of `b`.",
     .example = "mod([7, -7], 3)",
     .result = "[1, 2]"},
    {.signature = "pow(a, b)",
     .function = builtin_binary,
     .on_scalars = scalar_pow,
     .data = BINARY(ts_pow),
     .doc = "The power, `a ** b`. A weak integer to a negative power is a float.",
     .example = "pow([2, 3], 3)",
     .result = "[8, 27]"},
    {.signature = "maximum(a, b)",
     .function = builtin_binary,
     .on_scalars = scalar_maximum,
     .data = BINARY(ts_maximum),
     .doc = "The greater of each pair, or NaN if either is. Equal operands share the gradient. For the greatest "
            "element of one tensor, see `max`.",
     .example = "maximum([1, 5], 3)",
     .result = "[3, 5]"},
    {.signature = "minimum(a, b)",
     .function = builtin_binary,
     .on_scalars = scalar_minimum,
     .data = BINARY(ts_minimum),
     .doc = "The lesser of each pair, or NaN if either is. Equal operands share the gradient. For the least element of "
            "one tensor, see `min`.",
     .example = "minimum([1, 5], 3)",
     .result = "[1, 3]"},
    {.signature = "add_n(xs)",
     .function = builtin_add_n,
     .doc = "The sum of a sequence of tensors. They must have one shape: unlike `+`, it does not broadcast. "
            "Like `sum`, it stays accurate over many terms, also in 16 bits.",
     .example = "add_n(([1, 2], [10, 20], [100, 200]))",
     .result = "[111, 222]"},
    {.signature = "neg(x)",
     .function = builtin_unary,
     .data = UNARY(ts_neg),
     .doc = "The negative, `-x`.",
     .example = "neg([1, -2])",
     .result = "[-1, 2]"},
    {.signature = "abs(x)",
     .function = builtin_unary,
     .on_scalars = scalar_abs,
     .data = UNARY(ts_abs),
     .doc = "The absolute value, which for a complex number is real. Its gradient at 0 is 0.",
     .example = "abs([-3, 4])",
     .result = "[3, 4]"},
    {.signature = "sign(x)",
     .function = builtin_unary,
     .data = UNARY(ts_sign),
     .doc = "-1, 0 or 1, as the number is negative, zero or positive. For a complex number it is `x / abs(x)`, and 0 "
            "at 0.",
     .example = "sign([-7, 0, 2])",
     .result = "[-1, 0, 1]"},
    {.signature = "square(x)",
     .function = builtin_unary,
     .data = UNARY(ts_square),
     .doc = "`x * x`.",
     .example = "square([-3, 4])",
     .result = "[9, 16]"},
    {.signature = "floor(x)",
     .function = builtin_unary,
     .on_scalars = scalar_floor,
     .data = UNARY(ts_floor),
     .doc = "Rounds down to a whole number, and keeps the dtype.",
     .example = "floor([1.7, -1.2])",
     .result = "[1.0, -2.0]"},
    {.signature = "ceil(x)",
     .function = builtin_unary,
     .data = UNARY(ts_ceil),
     .doc = "Rounds up to a whole number, and keeps the dtype.",
     .example = "ceil([1.2, -1.7])",
     .result = "[2.0, -1.0]"},
    {.signature = "round(x, digits=0)",
     .function = builtin_round,
     .doc = "Rounds to the nearest whole number, or to so many decimal places, which for tens and hundreds are "
            "negative. It keeps the dtype. A half goes to the even neighbour. The parts of "
            "a complex number are rounded separately.",
     .example = "(round([1.5, 2.5, -2.6]), round(3.14159, 2), round(1250, -2))",
     .result = "([2.0, 2.0, -3.0], 3.14, 1200)"},
    {.signature = "is_nan(x)",
     .function = builtin_unary,
     .data = UNARY(ts_is_nan),
     .doc = "Whether each element is NaN.",
     .example = "is_nan([1.0, nan])",
     .result = "[false, true]"},
    {.signature = "is_inf(x)",
     .function = builtin_unary,
     .data = UNARY(ts_is_inf),
     .doc = "Whether each element is infinite, of either sign.",
     .example = "is_inf([1.0, -inf, nan])",
     .result = "[false, true, false]"},
    {.signature = "is_finite(x)",
     .function = builtin_unary,
     .data = UNARY(ts_is_finite),
     .doc = "Whether each element is neither infinite nor NaN.",
     .example = "is_finite([1.0, inf, nan])",
     .result = "[true, false, false]"},
    {.signature = "complex(a, b)",
     .function = builtin_binary,
     .data = BINARY(ts_complex),
     .doc = "The complex numbers with real parts `a` and imaginary parts `b`.",
     .example = "abs(complex(3.0, 4.0))",
     .result = "5.0"},
    {.signature = "real(x)",
     .function = builtin_unary,
     .data = UNARY(ts_real),
     .doc = "The real part. A real number is its own.",
     .example = "real(1 + 2j)",
     .result = "1.0"},
    {.signature = "imag(x)",
     .function = builtin_unary,
     .data = UNARY(ts_imag),
     .doc = "The imaginary part, as a real number. That of a real number is 0.",
     .example = "imag(1 + 2j)",
     .result = "2.0"},
    {.signature = "conj(x)",
     .function = builtin_unary,
     .data = UNARY(ts_conj),
     .doc = "The complex conjugate. A real number is its own.",
     .example = "imag(conj(1 + 2j))",
     .result = "-2.0"},
    {.signature = "clip(x, low=none, high=none)",
     .function = builtin_clip,
     .doc = "Limits each element to the range from `low` to `high`. Either bound may be left out, or be a tensor that "
            "broadcasts. NaN stays NaN.",
     .example = "clip([-5, 2, 9], 0, 3)",
     .result = "[0, 2, 3]"},
    {.signature = "where(cond, a, b)",
     .function = builtin_where,
     .on_scalars = scalar_where,
     .doc = "Takes from `a` where `cond` is true, and from `b` elsewhere. All three broadcast. What was not chosen "
            "gets a gradient of zero, even if it is NaN or infinite.",
     .example = "where([true, false], [1, 2], 0)",
     .result = "[1, 0]"},
};

const LibraryTopic elementwise_topic = LIBRARY_TOPIC("Element-wise", rows);
