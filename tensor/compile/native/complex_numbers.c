#include "tensor/compile/native/complex_numbers.h"

#include <math.h>

static NativeNumber pair(NativeValue real, NativeValue imaginary) {
    return (NativeNumber){real.dtype == TS_F32 ? TS_C64 : TS_C128, real, imaginary};
}

static NativeValue number_like(LoopWriter *writer, NativeValue like, double number) {
    return ts_write_number(writer, like.dtype, like.lanes, number);
}

static NativeNumber by_parts(LoopWriter *writer, IrOpcode opcode, NativeNumber a, NativeNumber b) {
    NativeValue real = ts_write_binary(writer, opcode, a.real, b.real);
    return pair(real, ts_write_binary(writer, opcode, a.imaginary, b.imaginary));
}

static NativeNumber product(LoopWriter *writer, NativeNumber a, NativeNumber b) {
    NativeNumber straight = by_parts(writer, IR_MUL, a, b);
    NativeNumber crossed = by_parts(writer, IR_MUL, a, pair(b.imaginary, b.real));
    NativeValue real = ts_write_binary(writer, IR_SUB, straight.real, straight.imaginary);
    return pair(real, ts_write_binary(writer, IR_ADD, crossed.real, crossed.imaginary));
}

static NativeNumber cast(LoopWriter *writer, NativeNumber x, DType dtype) {
    NativeValue real = ts_write_cast(writer, x.real, ts_real_dtype(dtype));
    if (!ts_is_complex(x.dtype))
        return pair(real, number_like(writer, real, 0));
    return pair(real, ts_write_cast(writer, x.imaginary, real.dtype));
}

static NativeNumber choice(LoopWriter *writer, NativeValue condition, NativeNumber a, NativeNumber b) {
    NativeValue real = ts_write_where(writer, condition, a.real, b.real);
    return pair(real, ts_write_where(writer, condition, a.imaginary, b.imaginary));
}

static NativeValue choose_if_less(LoopWriter *writer, NativeValue a, NativeValue b, double number, NativeValue other) {
    NativeValue is_less = ts_write_binary(writer, IR_LESS, a, b);
    return ts_write_where(writer, is_less, number_like(writer, other, number), other);
}

// Parts whose squares would leave the range are first scaled by a power of two. As with `hypot`, infinity beats NaN.
static NativeValue magnitude(LoopWriter *writer, NativeNumber x) {
    NativeNumber wide = cast(writer, x, TS_C128);
    NativeValue real = ts_write_unary(writer, IR_ABS, wide.real);
    NativeValue imaginary = ts_write_unary(writer, IR_ABS, wide.imaginary);
    NativeValue size = ts_write_binary(writer, IR_ADD, real, imaginary);
    NativeValue scale = number_like(writer, size, 1);
    scale = choose_if_less(writer, size, number_like(writer, size, 0x1p-400), 0x1p600, scale);
    scale = choose_if_less(writer, number_like(writer, size, 0x1p400), size, 0x1p-600, scale);

    NativeNumber scaled = by_parts(writer, IR_MUL, wide, pair(scale, scale));
    NativeNumber squares = by_parts(writer, IR_MUL, scaled, scaled);
    NativeValue root =
        ts_write_unary(writer, IR_SQRT, ts_write_binary(writer, IR_ADD, squares.real, squares.imaginary));
    root = ts_write_binary(writer, IR_DIV, root, scale);
    NativeValue largest = number_like(writer, size, nextafter(INFINITY, 0));
    root = choose_if_less(writer, largest, real, INFINITY, root);
    root = choose_if_less(writer, largest, imaginary, INFINITY, root);
    return ts_write_cast(writer, root, x.real.dtype);
}

// ---- The rest call the backend's loop, for which the parts alternate in memory

static int new_scratch(LoopWriter *writer, int lanes) {
    int name = ts_text_name(&writer->text);
    ts_text_printf(&writer->prologue, "  %%v%d = alloca [%d x double]\n", name, 2 * lanes);
    return name;
}

static int put_in_memory(LoopWriter *writer, NativeNumber x) {
    int lanes = x.real.lanes;
    NativeValue parts = ts_write_number(writer, x.real.dtype, 2 * lanes, 0);
    for (int i = 0; i < 2 * lanes; i++)
        parts = ts_write_with_lane(writer, parts, i, ts_write_lane(writer, i % 2 ? x.imaginary : x.real, i / 2));
    int scratch = new_scratch(writer, lanes);
    ts_emit_store(&writer->text, parts, scratch);
    return scratch;
}

static NativeValue every_other(LoopWriter *writer, NativeValue parts, int first) {
    int lanes = parts.lanes / 2;
    NativeValue vector = ts_emit_splat(&writer->text, ts_write_lane(writer, parts, first), lanes);
    for (int lane = 1; lane < lanes; lane++)
        vector = ts_write_with_lane(writer, vector, lane, ts_write_lane(writer, parts, first + 2 * lane));
    return vector;
}

static NativeNumber call_loop(LoopWriter *writer, IrOpcode opcode, DType result, const NativeNumber *operands) {
    writer->refuses_group |= ts_in_group(writer);
    int lanes = operands[0].real.lanes;
    int pointers[1 + IR_MAX_OPERANDS] = {new_scratch(writer, lanes)};
    for (int i = 0; i < ts_opcode_operands(opcode); i++)
        pointers[1 + i] = put_in_memory(writer, operands[i]);
    ts_emit_loop(&writer->text, opcode, operands[0].dtype, result, pointers, lanes);
    if (!ts_is_complex(result))
        return ts_real_number(ts_emit_load(&writer->text, result, lanes, pointers[0]));
    NativeValue parts = ts_emit_load(&writer->text, ts_real_dtype(result), 2 * lanes, pointers[0]);
    NativeValue real = every_other(writer, parts, 0);
    return pair(real, every_other(writer, parts, 1));
}

NativeNumber ts_write_opcode(LoopWriter *writer, IrOpcode opcode, DType result, const NativeNumber *operands) {
    int count = ts_opcode_operands(opcode);
    NativeNumber a = operands[0];
    NativeNumber b = operands[count - 1];
    if (!ts_is_complex(b.dtype) && !ts_is_complex(result)) {
        NativeValue reals[IR_MAX_OPERANDS];
        for (int i = 0; i < count; i++)
            reals[i] = operands[i].real;
        return ts_real_number(ts_emit_step(&writer->text, opcode, result, reals));
    }
    switch (opcode) {
    case IR_ADD:
    case IR_SUB: return by_parts(writer, opcode, a, b);
    case IR_MUL:
    case IR_SQUARE: return product(writer, a, b);
    case IR_ABS: return ts_real_number(magnitude(writer, a));
    case IR_REAL: return ts_real_number(a.real);
    case IR_IMAG: return ts_real_number(a.imaginary);
    case IR_CONJ: return pair(a.real, ts_write_unary(writer, IR_NEG, a.imaginary));
    case IR_COMPLEX: return pair(a.real, b.real);
    case IR_WHERE: return choice(writer, a.real, operands[1], b);
    default:
        return opcode == IR_CAST && ts_is_complex(result) ? cast(writer, a, result)
                                                          : call_loop(writer, opcode, result, operands);
    }
}
