// How the dispatch loop reads, writes and tests its registers.
#ifndef INTERPRETER_VM_REGISTERS_H
#define INTERPRETER_VM_REGISTERS_H

#include <assert.h>

#include "interpreter/values/value.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// Reads a register. A value's two words are written separately, and reading them as one vector just afterwards would
// stall the processor; the empty assembly keeps the compiler from doing so.
static inline Value load(const Value *place) {
    int64_t payload = place->as.integer;
    __asm__("" : "+r"(payload));
    return (Value){place->kind, {place->prototype}, {.integer = payload}};
}

// As value_replace, value_take and registers_clear, but tuned for registers that mostly hold unboxed numbers.
static inline void store(Value *place, Value value) {
    if (UNLIKELY(value_is_counted(*place)))
        value_release(*place);
    *place = value;
}

static inline Value take(Value *place) {
    Value value = load(place);
    place->kind = VALUE_NONE;
    place->prototype = 0;
    return value;
}

static inline void clear(Value *first, const Value *end) {
    for (Value *place = first; place < end; place++)
        if (value_is_counted(*place))
            value_release(take(place));
}

static inline bool both(ValueKind kind, const Value *a, const Value *b) {
    return a->kind == kind && b->kind == kind;
}

static inline bool is_number(const Value *value) {
    return value->kind == VALUE_INT || value->kind == VALUE_FLOAT;
}

// Whether two unboxed numbers are computed as floats.
static inline bool are_floats(const Value *a, const Value *b) {
    if (a->kind == VALUE_FLOAT)
        return is_number(b);
    return a->kind == VALUE_INT && b->kind == VALUE_FLOAT;
}

static inline double as_float(const Value *number) {
    assert(is_number(number));
    return number->kind == VALUE_FLOAT ? number->as.number : (double)number->as.integer;
}

#endif
