// The operators of the language, on any values.
#ifndef INTERPRETER_VALUES_OPERATORS_H
#define INTERPRETER_VALUES_OPERATORS_H

#include "interpreter/values/value.h"
#include "lang/emit/bytecode.h"

// For the opcodes from OP_ADD to OP_GE, and from OP_NEGATE to OP_NOT.
Value operator_binary(Opcode opcode, Value a, Value b);
Value operator_unary(Opcode opcode, Value x);

// `a + b` where the caller will not use a's value again. A string that nothing else holds grows in place.
Value operator_add_moved(Value a, Value b);

// What `if`, `while`, `and`, `or` and `not` make of a value.
bool operator_condition(Value value, bool *truth);

Value operator_field(Vm *vm, Value value, const Key *key);

// `x[items]` and `x with [items] = value`, for a subscript's form. The second changes `*x` in place if it is unique,
// and takes it out of its place if it succeeds. It may replace `*value` by a copy.
Value operator_subscript(Vm *vm, Value x, const char *form, const Value *items);
Value operator_with(Value *x, const char *form, const Value *items, Value *value);

// Division that rounds towards minus infinity, and its remainder, for a divisor above 0.
static inline int64_t floor_quotient(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static inline int64_t floor_remainder(int64_t a, int64_t b) {
    return a % b + (a % b < 0 ? b : 0);
}

#endif
