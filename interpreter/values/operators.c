// Arithmetic, comparison and logic.
//
// Scalars take a short cut where the answer is plain. Every other case, and so every error, is left to the tensor
// operation, which defines the operator.
#include "interpreter/values/operators.h"

#include <assert.h>
#include <float.h>
#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/scalar.h"
#include "interpreter/values/tree.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/products/matmul.h"

static const struct {
    const char *symbol;
    Tensor *(*function)(Tensor *a, Tensor *b);
} binary_operators[OP_GE + 1] = {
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

// Whether it is an unboxed number that a double holds exactly.
static bool is_exact_float(Value value) {
    const int64_t limit = (int64_t)1 << 53;
    return value.kind == VALUE_FLOAT ||
           (value.kind == VALUE_INT && value.as.integer >= -limit && value.as.integer <= limit);
}

static const char *operand_hint(VmOpcode opcode, Value operand) {
    if (operand.kind == VALUE_TUPLE && opcode == OP_ADD)
        return HINT "join tuples with `(...a, ...b)`, or add their leaves with `tree_map(a, b, add)`";
    if (!tree_is_leaf(operand))
        return HINT "use `tree_map` to apply it to each leaf";
    if (value_is_function(operand))
        return HINT "call the function, as in `f(x)`";
    return value_hint(operand);
}

static Value fail_operand(VmOpcode opcode, const char *side, Value operand) {
    return value_fail("`%s` takes tensors, but its %s operand is %s%s", binary_operators[opcode].symbol, side,
                      VALUE_DESCRIBE(operand), operand_hint(opcode, operand));
}

// Only `==` and `!=` take other values. It is not inlined, so that the common path does not set up its large frame.
__attribute__((noinline)) static Value non_tensor_operation(VmOpcode opcode, Value a, Value b) {
    if (opcode == OP_EQ || opcode == OP_NE) {
        bool equal;
        if (!tree_equal(a, b, &equal))
            return FAILED;
        return value_bool(equal == (opcode == OP_EQ));
    }
    if (!value_is_tensor(a))
        return fail_operand(opcode, "left", a);
    return fail_operand(opcode, "right", b);
}

// For the operators that Python has between a string and a number.
__attribute__((cold, noinline)) static Value fail_on_string(VmOpcode opcode, Value string) {
    const char *hint = "put a number in a string with `f\"{x}\"`, or read one from it with `text.number(s)`";
    if (opcode == OP_MUL)
        hint = "repeat a string with `text.join(fill([n], s))`, or read a number from it with `text.number(s)`";
    return value_fail("`%s` cannot combine %s with a number" HINT "%s", binary_operators[opcode].symbol,
                      VALUE_DESCRIBE(string), hint);
}

static bool is_strong_float(Value value) {
    if (value.kind != VALUE_TENSOR || value.as.tensor->weak)
        return false;
    return value.as.tensor->dtype == TS_F32 || value.as.tensor->dtype == TS_F64;
}

// A number in `+ - * /` with a strong float is boxed in that dtype, which saves the operation a cast. One that may lose
// digits of its text is left for promotion to notice.
static Tensor *box_operand(VmOpcode opcode, Value value, Value other) {
    if (!is_strong_float(other) || opcode > OP_DIV || !is_exact_float(value) || value.text_digits > FLT_DIG)
        return value_to_tensor(value);
    const Tensor *like = other.as.tensor;
    Tensor *tensor = ts_new(ts_type(like), &ts_scalar_shape);
    if (tensor)
        ts_store_f64(like->dtype, tensor->data, value_number(value));
    return tensor;
}

// It is not inlined, so that scalars do not pay for its frame.
__attribute__((noinline)) static Value tensor_operation(VmOpcode opcode, Value a, Value b) {
    if (a.kind == VALUE_TENSOR && b.kind == VALUE_TENSOR)
        return value_tensor(binary_operators[opcode].function(a.as.tensor, b.as.tensor));
    if (!value_is_tensor(a) || !value_is_tensor(b))
        return non_tensor_operation(opcode, a, b);
    if (opcode == OP_ADD || opcode == OP_MUL || opcode == OP_MOD) {
        if (value_is_string(a))
            return fail_on_string(opcode, a);
        if (value_is_string(b))
            return fail_on_string(opcode, b);
    }
    Tensor *x = box_operand(opcode, a, b);
    Tensor *y = box_operand(opcode, b, a);
    Value result = FAILED;
    if (x && y)
        result = value_tensor(binary_operators[opcode].function(x, y));
    ts_release(x);
    ts_release(y);
    return result;
}

Value operator_binary(VmOpcode opcode, Value a, Value b) {
    assert(opcode >= OP_ADD && opcode <= OP_GE);
    Value result = scalar_binary(opcode, a, b);
    if (result.kind == VALUE_ABSENT && opcode == OP_POW)
        result = scalar_pow((Value[]){a, b});
    if (result.kind != VALUE_ABSENT)
        return result;
    return tensor_operation(opcode, a, b);
}

void operator_restate_error(VmOpcode opcode, Value target) {
    assert(opcode >= OP_ADD && opcode <= OP_DIV);
    char sign = binary_operators[opcode].symbol[0];
    const char quoted[] = {'`', sign, '`'};
    const char *message = ts_error_message();
    if (target.kind == VALUE_REF)
        ts_error_set(TS_INVALID,
                     "`%c=` rebinds a name, and cannot change a Ref" HINT
                     "change the variable with %s`modify(v, x => x %c …)`",
                     sign, opcode == OP_ADD ? "`assign_add(v, …)` or " : "", sign);
    else if (strncmp(message, quoted, sizeof quoted) == 0)
        ts_error_set(ts_error_status(), "`%c=`%s", sign, message + sizeof quoted);
}

Value operator_add_moved(Value a, Value b) {
    String **text = value_unique_string(a);
    // In `s + s`, growing the string would move the bytes that are being appended.
    if (!text || !value_is_string(b) || b.as.tensor == a.as.tensor || ts_is_traced(b.as.tensor))
        return operator_binary(OP_ADD, a, b);
    String *piece;
    if (!value_to_string(b, &piece))
        return FAILED;
    if (!ts_string_append(text, ts_string_bytes(piece), ts_string_length(piece)))
        return FAILED;
    return value_retain(a);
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
    assert(opcode == OP_NEGATE || opcode == OP_INVERT || opcode == OP_NOT);
    if (opcode == OP_NOT) {
        bool truth;
        if (!operator_condition(x, &truth))
            return FAILED;
        return value_bool(!truth);
    }
    bool negates = opcode == OP_NEGATE;
    Value negative = negates ? scalar_negate(x) : ABSENT;
    if (negative.kind != VALUE_ABSENT)
        return negative;
    if (!value_is_tensor(x))
        return value_fail("`%s` takes a tensor, got %s%s", negates ? "-" : "~", VALUE_DESCRIBE(x),
                          operand_hint(opcode, x));
    Tensor *tensor = value_to_tensor(x);
    if (!tensor)
        return FAILED;
    Tensor *result = negates ? ts_neg(tensor) : ts_not(tensor);
    ts_release(tensor);
    return value_tensor(result);
}
