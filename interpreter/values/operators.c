// Arithmetic, comparison and logic.
//
// Unboxed numbers are handled here where the answer is plain. Every other case, and so every error, is left to the
// tensor operation, which defines the operator.
#include "interpreter/values/operators.h"

#include <math.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tree.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/products/matmul.h"

static const struct {
    const char *symbol;
    Tensor *(*function)(Tensor *a, Tensor *b);
} binary[OP_GE + 1] = {
    [OP_ADD] = {"+", ts_add},
    [OP_SUB] = {"-", ts_sub},
    [OP_MUL] = {"*", ts_mul},
    [OP_DIV] = {"/", ts_div},
    [OP_FLOOR_DIV] = {"//", ts_floor_div},
    [OP_MOD] = {"%", ts_mod},
    [OP_POW] = {"**", ts_pow},
    [OP_MATMUL] = {"@", ts_matmul},
    [OP_AND] = {"&", ts_and},
    [OP_OR] = {"|", ts_or},
    [OP_EQ] = {"==", ts_equal},
    [OP_NE] = {"!=", ts_not_equal},
    [OP_LT] = {"<", ts_less},
    [OP_LE] = {"<=", ts_less_equal},
    [OP_GT] = {">", ts_greater},
    [OP_GE] = {">=", ts_greater_equal},
};

static Value comparison(VmOpcode opcode, bool less, bool equal, bool greater) {
    switch (opcode) {
    case OP_EQ: return value_bool(equal);
    case OP_NE: return value_bool(!equal);
    case OP_LT: return value_bool(less);
    case OP_LE: return value_bool(less || equal);
    case OP_GT: return value_bool(greater);
    case OP_GE: return value_bool(greater || equal);
    default: return ABSENT;
    }
}

// The next three give ABSENT where they have no answer.
static Value on_integers(VmOpcode opcode, int64_t a, int64_t b) {
    int64_t result;
    switch (opcode) {
    case OP_ADD: return __builtin_add_overflow(a, b, &result) ? ABSENT : value_int(result);
    case OP_SUB: return __builtin_sub_overflow(a, b, &result) ? ABSENT : value_int(result);
    case OP_MUL: return __builtin_mul_overflow(a, b, &result) ? ABSENT : value_int(result);
    case OP_DIV: return value_float((double)a / (double)b);
    case OP_FLOOR_DIV: return b > 0 ? value_int(floor_quotient(a, b)) : ABSENT;
    case OP_MOD: return b > 0 ? value_int(floor_remainder(a, b)) : ABSENT;
    case OP_POW: return b == 2 ? on_integers(OP_MUL, a, a) : ABSENT;
    default: return comparison(opcode, b > a, a == b, a > b);
    }
}

static Value on_floats(VmOpcode opcode, double a, double b) {
    switch (opcode) {
    case OP_ADD: return value_float(a + b);
    case OP_SUB: return value_float(a - b);
    case OP_MUL: return value_float(a * b);
    case OP_DIV: return value_float(a / b);
    case OP_POW: return b == 2 ? value_float(a * a) : a > 0 ? value_float(pow(a, b)) : ABSENT;
    default: return comparison(opcode, b > a, a == b, a > b);
    }
}

static bool is_exact_float(Value value) {
    const int64_t limit = (int64_t)1 << 53;
    return value.kind == VALUE_FLOAT ||
           (value.kind == VALUE_INT && value.as.integer >= -limit && value.as.integer <= limit);
}

static Value on_unboxed(VmOpcode opcode, Value a, Value b) {
    if (a.kind == VALUE_INT && b.kind == VALUE_INT)
        return on_integers(opcode, a.as.integer, b.as.integer);
    if (is_exact_float(a) && is_exact_float(b))
        return on_floats(opcode, a.kind == VALUE_INT ? (double)a.as.integer : a.as.number,
                         b.kind == VALUE_INT ? (double)b.as.integer : b.as.number);
    if (a.kind == VALUE_BOOL && b.kind == VALUE_BOOL && (opcode == OP_AND || opcode == OP_OR))
        return value_bool(opcode == OP_AND ? a.as.integer & b.as.integer : a.as.integer | b.as.integer);
    return ABSENT;
}

static const char *operand_hint(VmOpcode opcode, Value operand) {
    if (operand.kind == VALUE_TUPLE && opcode == OP_ADD)
        return HINT "join tuples with `(...a, ...b)`, or add their leaves with `tree_map(a, b, add)`";
    if (!tree_is_leaf(operand))
        return HINT "use `tree_map` to apply it to each leaf";
    return value_is_function(operand) ? HINT "call the function, as in `f(x)`" : value_hint(operand);
}

__attribute__((noinline)) static Value on_others(VmOpcode opcode, Value a, Value b) {
    bool equal;
    if (opcode == OP_EQ || opcode == OP_NE)
        return tree_equal(a, b, &equal) ? value_bool(equal == (opcode == OP_EQ)) : FAILED;
    Value wrong = value_is_tensor(a) ? b : a;
    return value_fail("`%s` takes tensors, but its %s operand is %s%s", binary[opcode].symbol,
                      value_is_tensor(a) ? "right" : "left", VALUE_DESCRIBE(wrong), operand_hint(opcode, wrong));
}

// For the operators that Python has between a string and a number.
__attribute__((cold, noinline)) static Value fail_on_string(VmOpcode opcode, Value string) {
    return value_fail("`%s` cannot combine %s with a number" HINT "%s", binary[opcode].symbol, VALUE_DESCRIBE(string),
                      opcode == OP_MUL ? "repeat a string with `text.join(fill([n], s))`, or read a number from it "
                                         "with `text.number(s)`"
                                       : "put a number in a string with `f\"{x}\"`, or read one from it with "
                                         "`text.number(s)`");
}

// A number in arithmetic with a strong float is boxed in that dtype, which saves the operation a cast.
static Tensor *box(VmOpcode opcode, Value value, Value other) {
    const Tensor *like = other.kind == VALUE_TENSOR ? other.as.tensor : NULL;
    if (!like || like->weak || (like->dtype != TS_F32 && like->dtype != TS_F64) || opcode > OP_DIV ||
        !is_exact_float(value))
        return value_to_tensor(value);
    Tensor *tensor = ts_new(ts_type(like), &ts_scalar_shape);
    if (tensor)
        ts_store_f64(like->dtype, tensor->data, value.kind == VALUE_INT ? (double)value.as.integer : value.as.number);
    return tensor;
}

Value operator_binary(VmOpcode opcode, Value a, Value b) {
    if (a.kind == VALUE_TENSOR && b.kind == VALUE_TENSOR)
        return value_tensor(binary[opcode].function(a.as.tensor, b.as.tensor));
    if (!value_is_tensor(a) || !value_is_tensor(b))
        return on_others(opcode, a, b);
    Value result = on_unboxed(opcode, a, b);
    if (result.kind != VALUE_ABSENT)
        return result;
    if ((opcode == OP_ADD || opcode == OP_MUL || opcode == OP_MOD) && (value_is_string(a) || value_is_string(b)))
        return fail_on_string(opcode, value_is_string(a) ? a : b);
    Tensor *x = box(opcode, a, b), *y = box(opcode, b, a);
    result = x && y ? value_tensor(binary[opcode].function(x, y)) : FAILED;
    ts_release(x);
    ts_release(y);
    return result;
}

Value operator_add_moved(Value a, Value b) {
    String **text = a.kind == VALUE_TENSOR ? ts_unique_string(a.as.tensor) : NULL, *piece;
    if (!text || !value_is_string(b) || b.as.tensor == a.as.tensor || ts_is_traced(b.as.tensor))
        return operator_binary(OP_ADD, a, b);
    return value_to_string(b, &piece) && ts_string_append(text, ts_string_bytes(piece), ts_string_length(piece))
               ? value_retain(a)
               : FAILED;
}

bool operator_condition(Value value, bool *truth) {
    if (value_is_boolean(value))
        return value_to_bool(value, truth);
    const char *hint = value_hint(value);
    if (value.kind == VALUE_TENSOR && value.as.tensor->dtype == TS_BOOL)
        hint = HINT "use `all` or `any` to make one, or `where`, `&`, `|` and `~` to work element by element";
    else if (value_is_real(value))
        hint = HINT "compare it, as in `x != 0`";
    else if (value.kind == VALUE_NONE)
        hint = HINT "compare it, as in `x != none`";
    return ts_fail("a condition must be one boolean, got %s%s", VALUE_DESCRIBE(value), hint);
}

Value operator_unary(VmOpcode opcode, Value x) {
    bool truth;
    if (opcode == OP_NOT)
        return operator_condition(x, &truth) ? value_bool(!truth) : FAILED;
    if (opcode == OP_NEGATE && x.kind == VALUE_FLOAT)
        return value_float(-x.as.number);
    if (opcode == OP_NEGATE && x.kind == VALUE_INT && x.as.integer != INT64_MIN)
        return value_int(-x.as.integer);
    if (!value_is_tensor(x))
        return value_fail("`%s` takes a tensor, got %s%s", opcode == OP_NEGATE ? "-" : "~", VALUE_DESCRIBE(x),
                          operand_hint(opcode, x));
    Tensor *tensor = value_to_tensor(x);
    Value result = tensor ? value_tensor(opcode == OP_NEGATE ? ts_neg(tensor) : ts_not(tensor)) : FAILED;
    ts_release(tensor);
    return result;
}
