// What scalar.c and scalar_functions.c share: a number out of its box.
#ifndef INTERPRETER_VALUES_SCALAR_PARTS_H
#define INTERPRETER_VALUES_SCALAR_PARTS_H

#include <assert.h>
#include <float.h>

#include "interpreter/values/scalar.h"

// A Scalar must stay in registers, which it does only if every step that handles it is inlined.
#define INLINED __attribute__((always_inline)) static inline

// A boolean, an integer that an i64 can hold, an f32 or an f64.
typedef struct {
    ElementType type;
    union {
        int64_t integer; // for an exact dtype
        double real;
    };
} Scalar;

// A strong tensor of rank 0 that the caller may write.
Tensor *scalar_take_spare(DType dtype);

INLINED bool load_element(ElementType type, const void *element, Scalar *x) {
    x->type = type;
    switch (type.dtype) {
    case TS_BOOL:
    case TS_U8: x->integer = *(const uint8_t *)element; return true;
    case TS_I8: x->integer = (int64_t) * (const int8_t *)element; return true;
    case TS_I16: x->integer = *(const int16_t *)element; return true;
    case TS_U16: x->integer = *(const uint16_t *)element; return true;
    case TS_I32: x->integer = *(const int32_t *)element; return true;
    case TS_U32: x->integer = *(const uint32_t *)element; return true;
    case TS_I64: x->integer = *(const int64_t *)element; return true;
    case TS_U64: x->integer = *(const int64_t *)element; return x->integer >= 0;
    case TS_F32: x->real = *(const float *)element; return true;
    case TS_F64: x->real = *(const double *)element; return true;
    default: return false;
    }
}

// An integer wraps, and a float is rounded.
static inline void store_element(Scalar x, void *element) {
    switch (x.type.dtype) {
    case TS_BOOL:
    case TS_I8:
    case TS_U8: *(uint8_t *)element = (uint8_t)x.integer; break;
    case TS_I16:
    case TS_U16: *(uint16_t *)element = (uint16_t)x.integer; break;
    case TS_I32:
    case TS_U32: *(uint32_t *)element = (uint32_t)x.integer; break;
    case TS_I64:
    case TS_U64: *(int64_t *)element = x.integer; break;
    case TS_F32: *(float *)element = (float)x.real; break;
    default: assert(x.type.dtype == TS_F64); *(double *)element = x.real;
    }
}

static inline bool is_known(const Tensor *x) {
    return ts_is_on_host(x) && (!x->origin || !ts_is_traced(x));
}

INLINED bool unbox(Value value, Scalar *x) {
    switch (value.kind) {
    case VALUE_BOOL: *x = (Scalar){{TS_BOOL, !value.strong}, .integer = value.as.integer}; return true;
    case VALUE_INT: *x = (Scalar){{TS_I64, true}, .integer = value.as.integer}; return true;
    case VALUE_FLOAT: *x = (Scalar){{TS_F64, true}, .real = value.as.number}; return true;
    case VALUE_TENSOR: {
        const Tensor *boxed = value.as.tensor;
        return ts_rank(boxed) == 0 && !boxed->weak && is_known(boxed) && load_element(ts_type(boxed), boxed->data, x);
    }
    default: return false;
    }
}

INLINED Value box(Scalar x) {
    if (x.type.dtype == TS_BOOL)
        return (Value){VALUE_BOOL, .strong = !x.type.weak, .as.integer = x.integer};
    if (x.type.weak)
        return x.type.dtype == TS_I64 ? value_int(x.integer) : value_float(x.real);
    Tensor *tensor = scalar_take_spare(x.type.dtype);
    if (!tensor)
        return FAILED;
    assert(tensor->dtype == x.type.dtype && !tensor->weak && ts_rank(tensor) == 0);
    store_element(x, tensor->data);
    return (Value){.kind = VALUE_TENSOR, .as.tensor = tensor};
}

static inline int text_digits(Value value) {
    return value.kind == VALUE_INT || value.kind == VALUE_FLOAT ? value.text_digits : 0;
}

// It declines where an integer would change, and where digits from text might be lost, which is warned of.
INLINED bool convert(Scalar *x, int digits, ElementType type) {
    DType from = x->type.dtype;
    x->type = type;
    if (from == type.dtype)
        return true;
    if (ts_is_exact(type.dtype))
        return ts_integer_fits(type.dtype, x->integer);
    if (type.dtype == TS_F32 && digits > FLT_DIG)
        return false;
    if (ts_is_exact(from)) {
        int64_t limit = (int64_t)1 << (type.dtype == TS_F32 ? FLT_MANT_DIG : DBL_MANT_DIG);
        if (x->integer < -limit || x->integer > limit)
            return false;
        x->real = (double)x->integer;
    } else if (type.dtype == TS_F32) {
        x->real = (float)x->real;
    }
    return true;
}

static inline ElementType common_type(ElementType a, ElementType b) {
    ElementType type = {a.dtype, a.weak && b.weak};
    if (a.dtype != b.dtype) {
        bool promotes = ts_promote_types(a, b, &type);
        assert(promotes); // Only text does not.
        (void)promotes;
    }
    return type;
}

static inline bool wrap_or_check(ElementType type, bool overflowed) {
    return !overflowed || !type.weak;
}

static inline bool is_less(Scalar x, Scalar y) {
    return ts_is_exact(x.type.dtype) ? x.integer < y.integer : x.real < y.real;
}

static inline bool negate(Scalar *x) {
    if (ts_is_float(x->type.dtype)) {
        x->real = -x->real;
        return true;
    }
    return x->type.dtype != TS_BOOL && wrap_or_check(x->type, __builtin_sub_overflow(0, x->integer, &x->integer));
}

// A weak result that is one of the arguments, or its size, has no more digits than they had in their text.
INLINED Value box_marked(Scalar x, int digits) {
    Value result = box(x);
    if (result.kind == VALUE_INT || result.kind == VALUE_FLOAT)
        result.text_digits = digits;
    return result;
}

#endif
