// Arithmetic, comparison and logic, on any values.
#ifndef INTERPRETER_VALUES_OPERATORS_H
#define INTERPRETER_VALUES_OPERATORS_H

#include <assert.h>

#include "interpreter/values/value.h"
#include "lang/emit/bytecode.h"

// For the opcodes from OP_ADD to OP_GE, and from OP_NEGATE to OP_NOT.
Value operator_binary(VmOpcode opcode, Value a, Value b);

// Makes the error of an operator speak of `target += …`, or the like, which is how it was written.
void operator_restate_error(VmOpcode opcode, Value target);
Value operator_unary(VmOpcode opcode, Value x);

// `a + b`, where the caller owns `a` and will release it without using it again. A string that nothing else holds grows
// in place.
Value operator_add_moved(Value a, Value b);

// What `if`, `while`, `and`, `or` and `not` make of a value.
bool operator_condition(Value value, bool *truth);

// Division that rounds towards minus infinity, and its remainder, for a divisor above 0.
static inline int64_t floor_quotient(int64_t a, int64_t b) {
    assert(b > 0);
    return a / b - (a % b < 0);
}

static inline int64_t floor_remainder(int64_t a, int64_t b) {
    assert(b > 0);
    int64_t remainder = a % b;
    return remainder < 0 ? remainder + b : remainder;
}

#endif
