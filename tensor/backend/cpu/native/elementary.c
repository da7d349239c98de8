#include "tensor/backend/cpu/native/elementary.h"

#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/kernels/approximations.h"
#include "tensor/backend/cpu/native/llvm.h"

typedef NativeValue Value;

enum { ZMM_LANES = 16 };

static Value unary(NativeText *text, IrOpcode opcode, Value x) {
    return ts_emit_step(text, opcode, x.dtype, &x);
}

static Value binary(NativeText *text, IrOpcode opcode, Value a, Value b) {
    return ts_emit_step(text, opcode, opcode >= IR_IS_NAN ? TS_BOOL : a.dtype, (Value[]){a, b});
}

static Value choose(NativeText *text, Value condition, Value a, Value b) {
    return ts_emit_step(text, IR_WHERE, a.dtype, (Value[]){condition, a, b});
}

// A constant with the dtype and the lanes of `like`.
static Value number(NativeText *text, Value like, double value) {
    double element;
    ts_store_f64(like.dtype, &element, value);
    return ts_emit_constant(text, like.dtype, like.lanes, &element);
}

static Value with_number(NativeText *text, IrOpcode opcode, Value x, double value) {
    return binary(text, opcode, x, number(text, x, value));
}

static Value reinterpret(NativeText *text, Value x, DType dtype) {
    int name = ts_text_value(text, "bitcast %s %%v%d to %s", NATIVE_TYPE(x.dtype, x.lanes), x.name,
                             NATIVE_TYPE(dtype, x.lanes));
    return (Value){name, dtype, x.lanes};
}

static Value shift(NativeText *text, const char *instruction, Value x, int places) {
    int count = number(text, x, places).name;
    x.name = ts_text_value(text, "%s %s %%v%d, %%v%d", instruction, NATIVE_TYPE(x.dtype, x.lanes), x.name, count);
    return x;
}

// The float whose exponent field is the low bits of an integer.
static Value power_of_two(NativeText *text, Value field) {
    return reinterpret(text, shift(text, "shl", field, 23), TS_F32);
}

// a * b + c, rounded once where the loops do so.
static Value multiply_add(NativeText *text, Value a, Value b, Value c) {
#ifdef __x86_64__
    if (ts_native_vector_bytes() == 16)
        return binary(text, IR_ADD, binary(text, IR_MUL, a, b), c);
#endif
    NativeType type = ts_native_type(TS_F32, a.lanes);
    ts_text_declare(text, "declare %s @llvm.fma.v%df32(%s, %s, %s)", type.text, a.lanes, type.text, type.text,
                    type.text);
    a.name = ts_text_value(text, "call %s @llvm.fma.v%df32(%s %%v%d, %s %%v%d, %s %%v%d)", type.text, a.lanes,
                           type.text, a.name, type.text, b.name, type.text, c.name);
    return a;
}

static Value add_multiple(NativeText *text, Value total, Value x, double factor) {
    return multiply_add(text, x, number(text, x, factor), total);
}

static Value polynomial(NativeText *text, Value x, const float *coefficients, int count) {
    Value sum = number(text, x, coefficients[count - 1]);
    for (int i = count - 2; i >= 0; i--)
        sum = multiply_add(text, sum, x, number(text, x, coefficients[i]));
    return sum;
}

// These two let a NaN through.
static Value at_least(NativeText *text, Value x, double least) {
    Value bound = number(text, x, least);
    return choose(text, binary(text, IR_LESS, x, bound), bound, x);
}

static Value at_most(NativeText *text, Value x, double most) {
    Value bound = number(text, x, most);
    return choose(text, binary(text, IR_LESS, bound, x), bound, x);
}

static Value exp_curve(NativeText *text, Value r) {
    static const float coefficients[] = {F32_EXP_CURVE};
    return polynomial(text, r, coefficients, sizeof coefficients / sizeof *coefficients);
}

// F32_ROUNDER plus the nearest whole number to x / log(2).
static Value rounded_exponent(NativeText *text, Value x) {
    return add_multiple(text, number(text, x, F32_ROUNDER), x, M_LOG2E);
}

// The lanes from `first` on, of a vector or of two that follow each other.
static Value lanes_of(NativeText *text, Value low, Value high, int first, int count) {
    NativeType type = ts_native_type(low.dtype, low.lanes);
    Value picked = {ts_text_name(text), low.dtype, count};
    ts_text_printf(text, "  %%v%d = shufflevector %s %%v%d, %s %%v%d, <%d x i32> <", picked.name, type.text, low.name,
                   type.text, high.name, count);
    for (int lane = 0; lane < count; lane++)
        ts_text_printf(text, "%si32 %d", lane > 0 ? ", " : "", first + lane);
    ts_text_printf(text, ">\n");
    return picked;
}

// x * 2^n by the instruction of AVX-512, which takes one register at a time.
static Value scale_by_instruction(NativeText *text, Value x, Value n) {
    if (x.lanes > ZMM_LANES) {
        int half = x.lanes / 2;
        Value halves[2];
        for (int i = 0; i < 2; i++) {
            Value part = lanes_of(text, x, x, i * half, half);
            halves[i] = scale_by_instruction(text, part, lanes_of(text, n, n, i * half, half));
        }
        return lanes_of(text, halves[0], halves[1], 0, x.lanes);
    }
    static const char function[] = "<16 x float> @llvm.x86.avx512.mask.scalef.ps.512";
    ts_text_declare(text, "declare %s(<16 x float>, <16 x float>, <16 x float>, i16, i32)", function);
    x.name = ts_text_value(text, "call %s(<16 x float> %%v%d, <16 x float> %%v%d, <16 x float> undef, i16 -1, i32 4)",
                           function, x.name, n.name);
    return x;
}

static Value scale_up(NativeText *text, Value x, Value rounded, bool positive) {
    if (ts_native_vector_bytes() == 64 && x.lanes >= ZMM_LANES && (x.lanes & (x.lanes - 1)) == 0)
        return scale_by_instruction(text, x, with_number(text, IR_SUB, rounded, F32_ROUNDER));
    Value field = reinterpret(text, rounded, TS_I32);
    if (!positive) {
        x = binary(text, IR_MUL, x, power_of_two(text, with_number(text, IR_ADD, field, 64)));
        return with_number(text, IR_MUL, x, 0x1p-64);
    }
    field = with_number(text, IR_ADD, field, 127);
    Value half = shift(text, "lshr", field, 1);
    x = binary(text, IR_MUL, x, power_of_two(text, half));
    return binary(text, IR_MUL, x, power_of_two(text, binary(text, IR_SUB, field, half)));
}

static Value exp_fraction(NativeText *text, Value x, Value rounded) {
    Value n = with_number(text, IR_SUB, rounded, F32_ROUNDER);
    Value r = add_multiple(text, add_multiple(text, x, n, -LN2_HIGH), n, -LN2_LOW);
    Value one = number(text, x, 1);
    return multiply_add(text, multiply_add(text, exp_curve(text, r), r, one), r, one);
}

// `positive` says whether x may be above 0.
static Value exponential(NativeText *text, Value x, bool positive) {
    x = at_least(text, x, F32_EXP_MIN_ARGUMENT);
    if (positive)
        x = at_most(text, x, F32_EXP_MAX_ARGUMENT);
    Value rounded = rounded_exponent(text, x);
    return scale_up(text, exp_fraction(text, x, rounded), rounded, positive);
}

static Value minus_magnitude(NativeText *text, Value x) {
    return unary(text, IR_NEG, unary(text, IR_ABS, x));
}

static Value sigmoid(NativeText *text, Value x) {
    Value decay = exponential(text, minus_magnitude(text, x), false);
    Value is_negative = with_number(text, IR_LESS, x, 0);
    Value numerator = choose(text, is_negative, decay, number(text, x, 1));
    return binary(text, IR_DIV, numerator, with_number(text, IR_ADD, decay, 1));
}

static Value silu(NativeText *text, Value x) {
    Value exponent = at_least(text, minus_magnitude(text, x), F32_EXP_MIN_ARGUMENT);
    Value rounded = rounded_exponent(text, exponent);
    Value fraction = exp_fraction(text, exponent, rounded);
    Value tail = scale_up(text, binary(text, IR_MUL, exponent, fraction), rounded, false);
    Value numerator = choose(text, with_number(text, IR_LESS, x, 0), tail, x);
    Value decay = scale_up(text, fraction, rounded, false);
    return binary(text, IR_DIV, numerator, with_number(text, IR_ADD, decay, 1));
}

static Value hyperbolic_tangent(NativeText *text, Value x) {
    Value a = at_most(text, unary(text, IR_ABS, binary(text, IR_ADD, x, x)), F32_TANH_MAX_EXPONENT);
    Value rounded = rounded_exponent(text, a);
    Value r = add_multiple(text, a, with_number(text, IR_SUB, rounded, F32_ROUNDER), -M_LN2);
    Value power = power_of_two(text, reinterpret(text, rounded, TS_I32));
    Value square = unary(text, IR_SQUARE, r);
    Value reduced = multiply_add(text, square, exp_curve(text, r), r);
    Value m = multiply_add(text, reduced, power, with_number(text, IR_SUB, power, 1));
    Value magnitude = unary(text, IR_ABS, binary(text, IR_DIV, m, with_number(text, IR_ADD, m, 2)));
    Value sign = with_number(text, IR_AND, reinterpret(text, x, TS_I32), INT32_MIN);
    return reinterpret(text, binary(text, IR_OR, reinterpret(text, magnitude, TS_I32), sign), TS_F32);
}

static Value logarithm(NativeText *text, Value x) {
    static const float coefficients[] = {F32_LOG_CURVE};
    Value tiny = with_number(text, IR_LESS, x, FLT_MIN);
    Value bits = reinterpret(text, choose(text, tiny, with_number(text, IR_MUL, x, 0x1p23), x), TS_I32);
    Value least = reinterpret(text, number(text, x, M_SQRT1_2), TS_I32);
    Value exponent = shift(text, "ashr", binary(text, IR_SUB, bits, least), 23);
    Value fraction = reinterpret(text, binary(text, IR_SUB, bits, shift(text, "shl", exponent, 23)), TS_F32);
    Value f = with_number(text, IR_SUB, fraction, 1);
    exponent = choose(text, tiny, with_number(text, IR_SUB, exponent, 23), exponent);
    Value n = ts_emit_step(text, IR_CAST, TS_F32, &exponent);
    Value square = unary(text, IR_SQUARE, f);
    Value curve = polynomial(text, f, coefficients, sizeof coefficients / sizeof *coefficients);
    Value y = add_multiple(text, multiply_add(text, square, curve, f), n, M_LN2);

    Value zero = number(text, x, 0);
    y = choose(text, binary(text, IR_LESS, zero, x), y, number(text, x, NAN));
    y = choose(text, binary(text, IR_EQUAL, x, zero), number(text, x, -INFINITY), y);
    return choose(text, with_number(text, IR_EQUAL, x, INFINITY), x, y);
}

bool ts_has_elementary(IrOpcode opcode, DType dtype) {
    bool is_activation = opcode == IR_TANH || opcode == IR_SIGMOID || opcode == IR_SILU;
    return dtype == TS_F32 && (opcode == IR_EXP || opcode == IR_LOG || is_activation);
}

NativeValue ts_emit_elementary(NativeText *text, IrOpcode opcode, NativeValue x) {
    assert(ts_has_elementary(opcode, x.dtype) && x.lanes > 1);
    switch (opcode) {
    case IR_EXP: return exponential(text, x, true);
    case IR_LOG: return logarithm(text, x);
    case IR_TANH: return hyperbolic_tangent(text, x);
    case IR_SIGMOID: return sigmoid(text, x);
    default: return silu(text, x);
    }
}
