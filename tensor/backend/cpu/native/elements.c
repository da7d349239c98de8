#include "tensor/backend/cpu/native/elements.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/native/elementary.h"

// ---- Types and constants

static const char *element_type(DType dtype) {
    static const char *const integers[] = {[1] = "i8", [2] = "i16", [4] = "i32", [8] = "i64"};
    assert(ts_is_real(dtype));
    switch (dtype) {
    case TS_BOOL: return "i1";
    case TS_F32: return "float";
    case TS_F64: return "double";
    default: return integers[ts_dtype_size(dtype)];
    }
}

NativeType ts_native_type(DType dtype, int lanes) {
    NativeType type;
    if (lanes == 1)
        snprintf(type.text, sizeof type.text, "%s", element_type(dtype));
    else
        snprintf(type.text, sizeof type.text, "<%d x %s>", lanes, element_type(dtype));
    return type;
}

static bool is_wide_float(DType dtype) {
    return dtype == TS_F32 || dtype == TS_F64;
}

static bool is_signed(DType dtype) {
    return ts_dtypes[dtype].kind == TS_KIND_SIGNED;
}

NativeType ts_mangled_type(DType dtype, int lanes) {
    const char *element = is_wide_float(dtype) ? ts_dtype_name(dtype) : element_type(dtype);
    NativeType type;
    if (lanes == 1)
        snprintf(type.text, sizeof type.text, "%s", element);
    else
        snprintf(type.text, sizeof type.text, "v%d%s", lanes, element);
    return type;
}

static void write_constant(NativeText *text, DType dtype, int lanes, const char *element) {
    if (lanes == 1) {
        ts_text_printf(text, "%s", element);
        return;
    }
    for (int lane = 0; lane < lanes; lane++)
        ts_text_printf(text, "%s%s %s", lane == 0 ? "<" : ", ", element_type(dtype), element);
    ts_text_printf(text, ">");
}

// A float of either width is written as the bits of a double.
NativeValue ts_emit_constant(NativeText *text, DType dtype, int lanes, const void *element) {
    char digits[24];
    if (is_wide_float(dtype)) {
        double real = ts_load_f64(dtype, element);
        uint64_t bits;
        memcpy(&bits, &real, sizeof bits);
        snprintf(digits, sizeof digits, "0x%016" PRIX64, bits);
    } else {
        static const DType of_size[] = {[1] = TS_I8, [2] = TS_I16, [4] = TS_I32, [8] = TS_I64};
        snprintf(digits, sizeof digits, "%" PRId64, ts_load_i64(of_size[ts_dtype_size(dtype)], element));
    }
    NativeValue value = {ts_text_name(text), dtype, lanes};
    ts_text_printf(text, "  %%v%d = bitcast %s ", value.name, NATIVE_TYPE(dtype, lanes));
    write_constant(text, dtype, lanes, digits);
    ts_text_printf(text, " to %s\n", NATIVE_TYPE(dtype, lanes));
    return value;
}

NativeValue ts_emit_splat(NativeText *text, NativeValue scalar, int lanes) {
    assert(scalar.lanes == 1);
    if (lanes == 1)
        return scalar;
    NativeType type = ts_native_type(scalar.dtype, lanes);
    int first = ts_text_value(text, "insertelement %s poison, %s %%v%d, i32 0", type.text, element_type(scalar.dtype),
                              scalar.name);
    int all = ts_text_value(text, "shufflevector %s %%v%d, %s poison, <%d x i32> zeroinitializer", type.text, first,
                            type.text, lanes);
    return (NativeValue){all, scalar.dtype, lanes};
}

// ---- Memory, where a bool is a byte

NativeValue ts_emit_load(NativeText *text, DType dtype, int lanes, int pointer) {
    NativeType type = ts_native_type(dtype == TS_BOOL ? TS_U8 : dtype, lanes);
    int name = ts_text_value(text, "load %s, ptr %%v%d, align %d", type.text, pointer, ts_dtype_size(dtype));
    if (dtype == TS_BOOL)
        name = ts_text_value(text, "icmp ne %s %%v%d, zeroinitializer", type.text, name);
    return (NativeValue){name, dtype, lanes};
}

void ts_emit_store(NativeText *text, NativeValue value, int pointer) {
    if (value.dtype == TS_BOOL)
        value = ts_emit_step(text, IR_CAST, TS_U8, &value);
    ts_text_printf(text, "  store %s %%v%d, ptr %%v%d, align %d\n", NATIVE_TYPE(value.dtype, value.lanes), value.name,
                   pointer, ts_dtype_size(value.dtype));
}

// ---- Spellings
//
// A spelling is a list of instructions with `;` between them. The last gives the result, and `$1` is the value of the
// first. Besides:
//
//     $a $b $c    the operands                 $T $R $B    the types of the last operand, of the result and of a mask
//     $(1.0)      a constant of the type $T    $[sqrt]     a call of that intrinsic, on the one or two values that
//     follow

#define SAME "bitcast $T $a to $T"
#define ZERO "bitcast $T zeroinitializer to $T"
#define NEVER "bitcast $B zeroinitializer to $B"
#define ALWAYS "icmp eq $B zeroinitializer, zeroinitializer"
#define INFINITE "$(0x7FF0000000000000)"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long entries are joined from parts.
static const char *const of_floats[IR_OPCODE_COUNT] = {
    [IR_NEG] = "fneg $T $a",
    [IR_ABS] = "$[fabs]($T $a)",
    [IR_SIGN] = "$[copysign]($T $(1.0), $T $a); fcmp ord $T $a, $a; select $B $2, $T $1, $T $a; fcmp oeq $T $a, $(0.0);"
                "select $B $4, $T $(0.0), $T $3",
    [IR_SQUARE] = "fmul $T $a, $a",
    [IR_SQRT] = "$[sqrt]($T $a)",
    [IR_RSQRT] = "$[sqrt]($T $a); fdiv $T $(1.0), $1",
    [IR_HALF_POWER] =
        "$[sqrt]($T $a); fcmp oeq $T $a, $(0xFFF0000000000000); select $B $2, $T $a, $T $1; $[fabs]($T $3)",
    [IR_FLOOR] = "$[floor]($T $a)",
    [IR_CEIL] = "$[ceil]($T $a)",
    [IR_ROUND] = "$[rint]($T $a)",
    [IR_RELU] = "fcmp ole $T $a, $(0.0); select $B $1, $T $(0.0), $T $a",
    [IR_REAL] = SAME,
    [IR_IMAG] = ZERO,
    [IR_CONJ] = SAME,
    [IR_ADD] = "fadd $T $a, $b",
    [IR_SUB] = "fsub $T $a, $b",
    [IR_MUL] = "fmul $T $a, $b",
    [IR_DIV] = "fdiv $T $a, $b",
    [IR_MAXIMUM] = "fcmp ogt $T $a, $b; select $B $1, $T $a, $T $b; fcmp ord $T $a, $a; select $B $3, $T $2, $T $a",
    [IR_MINIMUM] = "fcmp olt $T $a, $b; select $B $1, $T $a, $T $b; fcmp ord $T $a, $a; select $B $3, $T $2, $T $a",
    [IR_SCALE] = "fmul $T $a, $b; fcmp oeq $T $a, $(0.0); select $B $2, $T $(0.0), $T $1",
    [IR_UNSCALE] = "fdiv $T $a, $b; fcmp oeq $T $a, $(0.0); select $B $2, $T $(0.0), $T $1",
    [IR_RELU_GRAD] = "fcmp ogt $T $b, $(0.0); select $B $1, $T $a, $T $(0.0)",
    [IR_IS_NAN] = "fcmp uno $T $a, $a",
    [IR_IS_INF] = "$[fabs]($T $a); fcmp oeq $T $1, " INFINITE,
    [IR_IS_FINITE] = "$[fabs]($T $a); fcmp olt $T $1, " INFINITE,
    [IR_EQUAL] = "fcmp oeq $T $a, $b",
    [IR_NOT_EQUAL] = "fcmp une $T $a, $b",
    [IR_LESS] = "fcmp olt $T $a, $b",
    [IR_LESS_EQUAL] = "fcmp ole $T $a, $b",
};

// For all the exact dtypes, unless one of the tables after it has the opcode.
static const char *const of_bits[IR_OPCODE_COUNT] = {
    [IR_NEG] = "sub $T $(0), $a",
    [IR_ABS] = SAME,
    [IR_SIGN] = "icmp ne $T $a, $(0); select $B $1, $T $(1), $T $(0)",
    [IR_SQUARE] = "mul $T $a, $a",
    [IR_FLOOR] = SAME,
    [IR_CEIL] = SAME,
    [IR_ROUND] = SAME,
    [IR_RELU] = SAME,
    [IR_REAL] = SAME,
    [IR_IMAG] = ZERO,
    [IR_CONJ] = SAME,
    [IR_NOT] = "xor $T $a, $(-1)",
    [IR_ADD] = "add $T $a, $b",
    [IR_SUB] = "sub $T $a, $b",
    [IR_MUL] = "mul $T $a, $b",
    [IR_SCALE] = "mul $T $a, $b",
    [IR_FLOOR_DIV] = "icmp eq $T $b, $(0); select $B $1, $T $(1), $T $b; udiv $T $a, $2; select $B $1, $T $(0), $T $3",
    [IR_MOD] = "icmp eq $T $b, $(0); select $B $1, $T $(1), $T $b; urem $T $a, $2",
    [IR_MAXIMUM] = "$[umax]($T $a, $T $b)",
    [IR_MINIMUM] = "$[umin]($T $a, $T $b)",
    [IR_AND] = "and $T $a, $b",
    [IR_OR] = "or $T $a, $b",
    [IR_RELU_GRAD] = "icmp ne $T $b, $(0); select $B $1, $T $a, $T $(0)",
    [IR_IS_NAN] = NEVER,
    [IR_IS_INF] = NEVER,
    [IR_IS_FINITE] = ALWAYS,
    [IR_EQUAL] = "icmp eq $T $a, $b",
    [IR_NOT_EQUAL] = "icmp ne $T $a, $b",
    [IR_LESS] = "icmp ult $T $a, $b",
    [IR_LESS_EQUAL] = "icmp ule $T $a, $b",
};

static const char *const of_bools[IR_OPCODE_COUNT] = {
    [IR_ADD] = "or $T $a, $b",
    [IR_MAXIMUM] = "or $T $a, $b",
    [IR_MINIMUM] = "and $T $a, $b",
};

// Dividing by 0 or -1 can trap, so 1 takes their place. $2 says where it did, $4 is the remainder, and $8 says where
// that has the wrong sign.
#define SIGNED_DIVISION                                                                                   \
    "add $T $b, $(1); icmp ule $T $1, $(1); select $B $2, $T $(1), $T $b; srem $T $a, $3; xor $T $4, $3;" \
    "icmp slt $T $5, $(0); icmp ne $T $4, $(0); and $B $6, $7;"
#define OVERFLOWS(name) "$[s" name ".with.overflow]($T $a, $T $b); extractvalue {$T, $B} $1, 1"

static const char *const of_signed[IR_OPCODE_COUNT] = {
    [IR_ABS] = "sub $T $(0), $a; $[smax]($T $a, $T $1)",
    [IR_SIGN] = "$[smin]($T $a, $T $(1)); $[smax]($T $1, $T $(-1))",
    [IR_RELU] = "$[smax]($T $a, $T $(0))",
    [IR_FLOOR_DIV] = SIGNED_DIVISION "sdiv $T $a, $3; sext $B $8 to $T; add $T $9, $10; mul $T $a, $b;"
                                     "select $B $2, $T $12, $T $11",
    [IR_MOD] = SIGNED_DIVISION "add $T $4, $3; select $B $8, $T $9, $T $4",
    [IR_MAXIMUM] = "$[smax]($T $a, $T $b)",
    [IR_MINIMUM] = "$[smin]($T $a, $T $b)",
    [IR_RELU_GRAD] = "icmp sgt $T $b, $(0); select $B $1, $T $a, $T $(0)",
    [IR_LESS] = "icmp slt $T $a, $b",
    [IR_LESS_EQUAL] = "icmp sle $T $a, $b",
    [IR_ADD_OVERFLOWS] = OVERFLOWS("add"),
    [IR_SUB_OVERFLOWS] = OVERFLOWS("sub"),
    [IR_MUL_OVERFLOWS] = OVERFLOWS("mul"),
};
// NOLINTEND(bugprone-suspicious-missing-comma)

static const char *spell_cast_of_float(DType from, DType to) {
    if (to == TS_BOOL)
        return "fcmp une $T $a, $(0.0)";
    if (is_wide_float(to))
        return from == TS_F32 ? "fpext $T $a to $R" : "fptrunc $T $a to $R";
    return is_signed(to) ? "$[fptosi.sat]($T $a)" : "$[fptoui.sat]($T $a)";
}

static const char *spell_cast(DType from, DType to) {
    if (ts_is_half(from) || ts_is_half(to))
        return NULL;
    if (strcmp(element_type(from), element_type(to)) == 0)
        return SAME;
    if (is_wide_float(from))
        return spell_cast_of_float(from, to);
    if (to == TS_BOOL)
        return "icmp ne $T $a, $(0)";
    if (is_wide_float(to))
        return is_signed(from) ? "sitofp $T $a to $R" : "uitofp $T $a to $R";
    if (ts_dtype_size(to) < ts_dtype_size(from))
        return "trunc $T $a to $R";
    return is_signed(from) ? "sext $T $a to $R" : "zext $T $a to $R";
}

static const char *spell(IrOpcode opcode, DType operand, DType result) {
    if (opcode == IR_WHERE)
        return "select $B $a, $T $b, $T $c";
    if (opcode == IR_CAST)
        return spell_cast(operand, result);
    if (is_wide_float(operand))
        return of_floats[opcode];
    if (operand == TS_BOOL && of_bools[opcode])
        return of_bools[opcode];
    if (is_signed(operand) && of_signed[opcode])
        return of_signed[opcode];
    return of_bits[opcode];
}

// A step that is being spelt out.
typedef struct {
    NativeText *text;
    const NativeValue *operands;
    NativeValue last, result;
} Step;

// `arguments` is the rest of the spelling.
static void write_intrinsic(const Step *step, const char *name, const char *arguments) {
    int lanes = step->last.lanes;
    NativeType operand = ts_native_type(step->last.dtype, lanes);
    char head[128];
    if (strstr(name, ".sat"))
        snprintf(head, sizeof head, "%s @llvm.%s.%s", NATIVE_TYPE(step->result.dtype, lanes), name,
                 ts_mangled_type(step->result.dtype, lanes).text);
    else if (strstr(name, ".overflow"))
        snprintf(head, sizeof head, "{%s, %s} @llvm.%s", operand.text, NATIVE_TYPE(TS_BOOL, lanes), name);
    else
        snprintf(head, sizeof head, "%s @llvm.%s", operand.text, name);
    NativeType suffix = ts_mangled_type(step->last.dtype, lanes);
    if (arguments[strcspn(arguments, ",;")] == ',')
        ts_text_declare(step->text, "declare %s.%s(%s, %s)", head, suffix.text, operand.text, operand.text);
    else
        ts_text_declare(step->text, "declare %s.%s(%s)", head, suffix.text, operand.text);
    ts_text_printf(step->text, "call %s.%s", head, suffix.text);
}

// Writes what stands after a `$`, and gives the rest of the spelling.
static const char *substitute(const Step *step, const char *at) {
    NativeText *text = step->text;
    if (*at == '(' || *at == '[') {
        char inside[32];
        int length = (int)strcspn(at + 1, ")]");
        snprintf(inside, sizeof inside, "%.*s", length, at + 1);
        if (*at == '(')
            write_constant(text, step->last.dtype, step->last.lanes, inside);
        else
            write_intrinsic(step, inside, at + length + 2);
        return at + length + 2;
    }
    switch (*at) {
    case 'T': ts_text_printf(text, "%s", NATIVE_TYPE(step->last.dtype, step->last.lanes)); break;
    case 'R': ts_text_printf(text, "%s", NATIVE_TYPE(step->result.dtype, step->last.lanes)); break;
    case 'B': ts_text_printf(text, "%s", NATIVE_TYPE(TS_BOOL, step->last.lanes)); break;
    case 'a':
    case 'b':
    case 'c': ts_text_printf(text, "%%v%d", step->operands[*at - 'a'].name); break;
    default: {
        char *end;
        ts_text_printf(text, "%%v%d.%ld", step->result.name, strtol(at, &end, 10));
        return end;
    }
    }
    return at + 1;
}

static void write_spelling(const Step *step, const char *at) {
    for (int line = 1; *at; line++) {
        if (strchr(at, ';'))
            ts_text_printf(step->text, "  %%v%d.%d = ", step->result.name, line);
        else
            ts_text_printf(step->text, "  %%v%d = ", step->result.name);
        at += strspn(at, " ");
        while (*at && *at != ';') {
            int plain = (int)strcspn(at, "$;");
            ts_text_printf(step->text, "%.*s", plain, at);
            at += plain;
            if (*at == '$')
                at = substitute(step, at + 1);
        }
        ts_text_printf(step->text, "\n");
        at += *at == ';';
    }
}

// ---- Calls

// The C library has these under the names of their opcodes.
static bool is_in_c_library(IrOpcode opcode) {
    return (opcode >= IR_EXP && opcode <= IR_ERF) || opcode == IR_POW || opcode == IR_ATAN2;
}

static NativeValue call_c_library(NativeText *text, IrOpcode opcode, const NativeValue *operands) {
    DType dtype = operands[0].dtype;
    const char *type = element_type(dtype);
    char head[32];
    snprintf(head, sizeof head, "%s @%s%s", type, ts_opcode_name(opcode), dtype == TS_F32 ? "f" : "");
    int name;
    if (ts_opcode_operands(opcode) == 1) {
        ts_text_declare(text, "declare %s(%s) nounwind readnone willreturn", head, type);
        name = ts_text_value(text, "call %s(%s %%v%d)", head, type, operands[0].name);
    } else {
        ts_text_declare(text, "declare %s(%s, %s) nounwind readnone willreturn", head, type, type);
        name = ts_text_value(text, "call %s(%s %%v%d, %s %%v%d)", head, type, operands[0].name, type, operands[1].name);
    }
    return (NativeValue){name, dtype, 1};
}

#define LOOP_PREFIX "tsl.loop."

// The number in a loop's symbol.
static int loop_number(IrOpcode opcode, DType operand, DType result) {
    return ((int)opcode * TS_DTYPE_COUNT + (int)operand) * TS_DTYPE_COUNT + (int)result;
}

Loop ts_native_loop_named(const char *symbol) {
    if (strncmp(symbol, LOOP_PREFIX, strlen(LOOP_PREFIX)) != 0)
        return NULL;
    int number = (int)strtol(symbol + strlen(LOOP_PREFIX), NULL, 10);
    int call = number / TS_DTYPE_COUNT;
    return ts_loop_of(call / TS_DTYPE_COUNT, call % TS_DTYPE_COUNT, number % TS_DTYPE_COUNT);
}

static void declare_loop(NativeText *text, int number) {
    ts_text_declare(text,
                    "declare void @" LOOP_PREFIX
                    "%d(ptr nocapture, ptr nocapture, ptr nocapture, ptr nocapture, i64) nounwind",
                    number);
}

void ts_emit_loop(NativeText *text, IrOpcode opcode, DType operand, DType result, const int *pointers, int64_t count) {
    int number = loop_number(opcode, operand, result);
    declare_loop(text, number);
    ts_text_printf(text, "  call void @" LOOP_PREFIX "%d(", number);
    for (int i = 0; i <= IR_MAX_OPERANDS; i++)
        ts_text_printf(text, "ptr %%v%d, ", pointers[i <= ts_opcode_operands(opcode) ? i : 1]);
    ts_text_printf(text, "i64 %" PRId64 ")\n", count);
}

// A loop works on memory. That lies in the frame of a function of its own, since an `alloca` inside one of the caller's
// loops would grow the stack in every round.
static void define_wrapper(NativeText *text, const char *head, IrOpcode opcode, NativeValue operand, DType result) {
    NativeText own = {0};
    NativeValue arguments[2] = {operand, operand};
    arguments[0].name = ts_text_name(&own);
    arguments[1].name = ts_text_name(&own);
    NativeType type = ts_native_type(operand.dtype, operand.lanes);
    ts_text_printf(&own, "define internal %s(%s %%v0, %s %%v1) nounwind readnone willreturn noinline {\n", head,
                   type.text, type.text);
    int pointers[3];
    for (int i = 0; i < 3; i++)
        pointers[i] = ts_text_value(&own, "alloca [%d x i64], align 64", NATIVE_MAX_LANES);
    for (int i = 0; i < ts_opcode_operands(opcode); i++)
        ts_emit_store(&own, arguments[i], pointers[i + 1]);
    ts_emit_loop(&own, opcode, operand.dtype, result, pointers, operand.lanes);
    NativeValue loaded = ts_emit_load(&own, result, operand.lanes, pointers[0]);
    ts_text_printf(&own, "  ret %s %%v%d\n}", NATIVE_TYPE(result, operand.lanes), loaded.name);

    text->failed |= own.failed;
    if (!own.failed)
        ts_text_declare(text, "%s", own.body.bytes);
    declare_loop(text, loop_number(opcode, operand.dtype, result));
    ts_text_free(&own);
}

static NativeValue call_loop(NativeText *text, IrOpcode opcode, DType result, const NativeValue *operands) {
    assert(ts_opcode_operands(opcode) <= 2);
    NativeValue last = operands[ts_opcode_operands(opcode) - 1];
    char head[96];
    snprintf(head, sizeof head, "%s @%s.%s.%s.%d", NATIVE_TYPE(result, last.lanes), ts_opcode_name(opcode),
             ts_dtype_name(last.dtype), ts_dtype_name(result), last.lanes);
    define_wrapper(text, head, opcode, last, result);
    NativeType type = ts_native_type(last.dtype, last.lanes);
    int name =
        ts_text_value(text, "call %s(%s %%v%d, %s %%v%d)", head, type.text, operands[0].name, type.text, last.name);
    return (NativeValue){name, result, last.lanes};
}

// ---- Steps

bool ts_native_supports(IrOpcode opcode, DType operand, DType result) {
    return opcode > IR_LOAD && ts_is_real(operand) && ts_is_real(result) && ts_opcode_takes(opcode, operand) &&
           !ts_opcode_widens(opcode, operand);
}

bool ts_native_inlines(IrOpcode opcode, DType operand, DType result) {
    return ts_native_supports(opcode, operand, result) && spell(opcode, operand, result) != NULL;
}

NativeValue ts_emit_step(NativeText *text, IrOpcode opcode, DType result, const NativeValue *operands) {
    NativeValue last = operands[ts_opcode_operands(opcode) - 1];
    assert(ts_native_supports(opcode, last.dtype, result));
    assert(last.lanes == operands[0].lanes && last.lanes <= NATIVE_MAX_LANES);
    const char *spelling = spell(opcode, last.dtype, result);
    if (spelling) {
        Step step = {text, operands, last, {ts_text_name(text), result, last.lanes}};
        write_spelling(&step, spelling);
        return step.result;
    }
    if (last.lanes > 1 && ts_has_elementary(opcode, last.dtype))
        return ts_emit_elementary(text, opcode, last);
    if (last.lanes == 1 && is_wide_float(result) && is_in_c_library(opcode))
        return call_c_library(text, opcode, operands);
    return call_loop(text, opcode, result, operands);
}
