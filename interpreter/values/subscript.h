// Indexing and `with`. A subscript's form says what each of its items is: see lang/emit/bytecode.h.
#ifndef INTERPRETER_VALUES_SUBSCRIPT_H
#define INTERPRETER_VALUES_SUBSCRIPT_H

#include "interpreter/values/value.h"

// In place of a slice's step, the tracer's mark of a window: the start is then symbolic, and the stop counts from it.
static inline Value window_step(int64_t step) {
    return (Value){VALUE_ABSENT, {-1}, {.integer = step}};
}

// `x[items]`.
Value operator_subscript(Vm *vm, Value x, const char *form, const Value *items);
// Likewise, where the caller owns x and will release it without using it again.
Value operator_subscript_moved(Vm *vm, Value x, const char *form, const Value *items);

// `x with [items] = value`. It changes `*x` in place if that is unique, and may then take it out of its place. It may
// replace `*value` by a copy.
Value operator_with(Value *x, const char *form, const Value *items, Value *value);

#endif
