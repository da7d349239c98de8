// The library's functions, on scalars.
#include <math.h>

#include "interpreter/values/scalar_parts.h"
#include "tensor/backend/host.h"

// Gives two operands their common type.
INLINED bool unbox_pair(Value a, Value b, Scalar *x, Scalar *y) {
    if (!unbox(a, x) || !unbox(b, y))
        return false;
    ElementType type = common_type(x->type, y->type);
    return convert(x, text_digits(a), type) && convert(y, text_digits(b), type);
}

INLINED Value extreme(const Value *args, bool greatest) {
    int digits = (int)ts_max(text_digits(args[0]), text_digits(args[1]));
    if (args[0].kind == VALUE_INT && args[1].kind == VALUE_INT) {
        int64_t a = args[0].as.integer;
        int64_t b = args[1].as.integer;
        return value_from_text(value_int(greatest ? ts_max(a, b) : ts_min(a, b)), digits);
    }
    Scalar x, y;
    if (!unbox_pair(args[0], args[1], &x, &y))
        return ABSENT;
    // Between NaNs, and between zeros of two signs, the kernel chooses.
    bool is_float = ts_is_float(x.type.dtype);
    if (is_float && (isunordered(x.real, y.real) || (x.real == y.real && signbit(x.real) != signbit(y.real))))
        return ABSENT;
    return box_marked(is_less(x, y) == greatest ? y : x, digits);
}

Value scalar_add(const Value *args) {
    return scalar_binary(OP_ADD, args[0], args[1]);
}

Value scalar_sub(const Value *args) {
    return scalar_binary(OP_SUB, args[0], args[1]);
}

Value scalar_mul(const Value *args) {
    return scalar_binary(OP_MUL, args[0], args[1]);
}

Value scalar_div(const Value *args) {
    return scalar_binary(OP_DIV, args[0], args[1]);
}

Value scalar_floor_div(const Value *args) {
    return scalar_binary(OP_FLOOR_DIV, args[0], args[1]);
}

Value scalar_mod(const Value *args) {
    return scalar_binary(OP_MOD, args[0], args[1]);
}

Value scalar_minimum(const Value *args) {
    return extreme(args, false);
}

Value scalar_maximum(const Value *args) {
    return extreme(args, true);
}

Value scalar_abs(const Value *args) {
    Scalar x;
    if (!unbox(args[0], &x) || x.type.dtype == TS_BOOL)
        return ABSENT;
    if (ts_is_float(x.type.dtype))
        x.real = fabs(x.real);
    else if (x.integer < 0 && !negate(&x))
        return ABSENT;
    return box_marked(x, text_digits(args[0]));
}

Value scalar_sqrt(const Value *args) {
    Scalar x;
    if (!unbox(args[0], &x) || !convert(&x, text_digits(args[0]), ts_inexact_type(x.type)))
        return ABSENT;
    x.real = sqrt(x.real);
    return box(x);
}

Value scalar_floor(const Value *args) {
    Scalar x;
    if (!unbox(args[0], &x) || !ts_is_float(x.type.dtype))
        return ABSENT;
    x.real = floor(x.real);
    return box_marked(x, text_digits(args[0]));
}

Value scalar_where(const Value *args) {
    Scalar x, y;
    if (args[0].kind != VALUE_BOOL || !unbox_pair(args[1], args[2], &x, &y))
        return ABSENT;
    return box_marked(args[0].as.integer ? x : y, (int)ts_max(text_digits(args[1]), text_digits(args[2])));
}

// ---- Functions whose last bit only the kernels know

// Room for an element of any dtype that a Scalar has.
typedef union {
    uint8_t bits8;
    uint16_t bits16;
    uint32_t bits32;
    int64_t bits64;
    float f32;
    double f64;
} Element;

// An opcode of one operand ignores y.
static double run_kernel(IrOpcode opcode, DType dtype, double x, double y) {
    Element out;
    if (dtype == TS_F32) {
        ts_compute_element(&out, opcode, dtype, &(float){(float)x}, &(float){(float)y});
        return out.f32;
    }
    ts_compute_element(&out, opcode, dtype, &x, &y);
    return out.f64;
}

// A number with digits from text is left to the operation, which passes them on.
static Value elementary(IrOpcode opcode, Value operand) {
    Scalar x;
    if (text_digits(operand) || !unbox(operand, &x) || !convert(&x, 0, ts_inexact_type(x.type)))
        return ABSENT;
    x.real = run_kernel(opcode, x.type.dtype, x.real, 0);
    return box(x);
}

Value scalar_exp(const Value *args) {
    return elementary(IR_EXP, args[0]);
}

Value scalar_log(const Value *args) {
    return elementary(IR_LOG, args[0]);
}

Value scalar_sin(const Value *args) {
    return elementary(IR_SIN, args[0]);
}

Value scalar_cos(const Value *args) {
    return elementary(IR_COS, args[0]);
}

Value scalar_tanh(const Value *args) {
    return elementary(IR_TANH, args[0]);
}

// By repeated squaring. It declines where a step overflows an i64.
static bool integer_power(int64_t *x, int64_t exponent) {
    int64_t square = *x;
    for (*x = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(*x, square, x))
            return false;
        if (exponent > 1 && __builtin_mul_overflow(square, square, &square))
            return false;
    }
    return true;
}

// It takes the steps of ts_pow, which has formulas for the usual exponents.
static double float_power(DType dtype, double x, double exponent) {
    if (exponent == 1)
        return x;
    if (exponent == 2 || exponent == 4)
        return run_kernel(IR_SQUARE, dtype, float_power(dtype, x, exponent / 2), 0);
    if (exponent == 3)
        return run_kernel(IR_MUL, dtype, float_power(dtype, x, 2), x);
    if (exponent == -2)
        return run_kernel(IR_DIV, dtype, float_power(dtype, x, -1), x);
    if (exponent == -1 || exponent == -0.5)
        return run_kernel(IR_DIV, dtype, 1, float_power(dtype, x, -exponent));
    return run_kernel(exponent == 0.5 ? IR_HALF_POWER : IR_POW, dtype, x, exponent);
}

Value scalar_pow(const Value *args) {
    Scalar x, y;
    if (text_digits(args[0]) || text_digits(args[1]) || !unbox(args[0], &x) || !unbox(args[1], &y))
        return ABSENT;
    if (x.type.dtype == TS_BOOL || y.type.dtype == TS_BOOL)
        return ABSENT;
    double exponent = ts_is_exact(y.type.dtype) ? (double)y.integer : y.real;
    ElementType type = common_type(x.type, y.type);
    if (type.weak && exponent < 0)
        type = ts_inexact_type(type);
    if (!convert(&x, 0, type) || !convert(&y, 0, type))
        return ABSENT;
    if (ts_is_exact(type.dtype))
        return y.integer >= 0 && integer_power(&x.integer, y.integer) ? box(x) : ABSENT;
    // A larger exponent may lose its parity in the base's dtype.
    if (fabs(exponent) >= 1 << FLT_MANT_DIG)
        return ABSENT;
    x.real = float_power(type.dtype, x.real, exponent);
    return box(x);
}

Value scalar_cast(const Value *args) {
    Scalar x;
    if (args[1].kind != VALUE_DTYPE || !ts_is_real(args[1].as.dtype) || !unbox(args[0], &x))
        return ABSENT;
    DType dtype = args[1].as.dtype;
    Element from, to;
    store_element(x, &from);
    ts_cast_element(&to, dtype, &from, x.type.dtype);
    return load_element(ts_strong(dtype), &to, &x) ? box(x) : ABSENT;
}
