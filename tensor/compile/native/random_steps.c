// Draws of a few random numbers in native loops. They are those of cpu/drivers/random/independent.c, bit for bit.
#include <Random123/philox.h>
#include <inttypes.h>
#include <math.h>

#include "tensor/backend/cpu/kernels/random.h"
#include "tensor/backend/primitives/random.h"
#include "tensor/compile/native/steps.h"

enum { MAX_DRAWN = 4, PHILOX_ROUNDS = 10 };

// The words of a draw, each in the low half of an i64.
typedef struct {
    LoopWriter *writer;
    NativeValue key, sequence;
    int64_t next_block;
    NativeValue words[PHILOX_BLOCK_WORDS];
    int left; // of those
} WordSource;

static NativeValue with_number(LoopWriter *writer, const char *instruction, NativeValue x, uint64_t number) {
    x.name = ts_text_value(&writer->text, "%s i64 %%v%d, %" PRIu64, instruction, x.name, number);
    return x;
}

static NativeValue low_half(LoopWriter *writer, NativeValue x) {
    return with_number(writer, "and", x, UINT32_MAX);
}

static NativeValue high_half(LoopWriter *writer, NativeValue x) {
    return with_number(writer, "lshr", x, 32);
}

static NativeValue mix(LoopWriter *writer, NativeValue product, NativeValue word, NativeValue key) {
    int keyed = ts_text_value(&writer->text, "xor i64 %%v%d, %%v%d", word.name, key.name);
    NativeValue mixed = high_half(writer, product);
    mixed.name = ts_text_value(&writer->text, "xor i64 %%v%d, %%v%d", mixed.name, keyed);
    return low_half(writer, mixed);
}

static void write_block(WordSource *source) {
    LoopWriter *writer = source->writer;
    NativeValue *words = source->words;
    words[0] = ts_write_integer(writer, 1, source->next_block++);
    words[1] = ts_write_integer(writer, 1, 0);
    words[2] = low_half(writer, source->sequence);
    words[3] = high_half(writer, source->sequence);
    NativeValue keys[] = {source->key, high_half(writer, source->key)};
    for (uint64_t round = 0; round < PHILOX_ROUNDS; round++) {
        NativeValue left = with_number(writer, "mul", words[0], PHILOX_M4x32_0);
        NativeValue right = with_number(writer, "mul", words[2], PHILOX_M4x32_1);
        words[0] = mix(writer, right, words[1], with_number(writer, "add", keys[0], round * PHILOX_W32_0));
        words[1] = low_half(writer, right);
        words[2] = mix(writer, left, words[3], with_number(writer, "add", keys[1], round * PHILOX_W32_1));
        words[3] = low_half(writer, left);
    }
    source->left = PHILOX_BLOCK_WORDS;
}

static NativeValue next_word(WordSource *source) {
    if (source->left == 0)
        write_block(source);
    return source->words[PHILOX_BLOCK_WORDS - source->left--];
}

static NativeValue next_bits(WordSource *source) {
    NativeValue low = next_word(source);
    NativeValue high = with_number(source->writer, "shl", next_word(source), 32);
    return ts_write_binary(source->writer, IR_OR, low, high);
}

static NativeValue with_float(LoopWriter *writer, IrOpcode opcode, NativeValue x, double number) {
    return ts_write_binary(writer, opcode, x, ts_write_number(writer, x.dtype, x.lanes, number));
}

// A uniform number below `scale`. `bits` applies to f32.
static NativeValue next_uniform(WordSource *source, DType dtype, int bits, double scale) {
    LoopWriter *writer = source->writer;
    NativeValue steps = dtype == TS_F64 ? with_number(writer, "lshr", next_bits(source), 64 - F64_BITS)
                                        : with_number(writer, "lshr", next_word(source), (uint64_t)(32 - bits));
    return with_float(writer, IR_MUL, ts_write_cast(writer, steps, dtype),
                      ldexp(scale, dtype == TS_F64 ? -F64_BITS : -bits));
}

static void store_number(LoopWriter *writer, const NativeView *out, int64_t i, NativeValue x) {
    ts_write_store(writer, out, ts_known_index(out->start.known + i), 0, x);
}

// The backend gives a fine number more bits if it lies near an end.
static void write_uniform(WordSource *source, const NativeView *out, int64_t count, bool is_fine) {
    LoopWriter *writer = source->writer;
    NativeValue furthest = ts_write_number(writer, out->dtype, 1, 0);
    for (int64_t i = 0; i < count; i++) {
        NativeValue u = next_uniform(source, out->dtype, F32_BITS, 1);
        store_number(writer, out, i, u);
        NativeValue distance = ts_write_unary(writer, IR_ABS, with_float(writer, IR_SUB, u, 0.5));
        furthest = ts_write_binary(writer, IR_MAXIMUM, furthest, distance);
    }
    double reach = 0.5 - ldexp(FEW_STEPS, out->dtype == TS_F64 ? -F64_BITS : -F32_BITS);
    if (is_fine)
        ts_write_fallback(writer, ts_write_unary(writer, IR_NOT, with_float(writer, IR_LESS_EQUAL, furthest, reach)));
}

// A vector of two, from a block of its own. On vectors, the elementary functions round as the backend's do.
static NativeValue next_pair(WordSource *source, DType dtype, int bits, double scale, double offset) {
    LoopWriter *writer = source->writer;
    source->left = 0;
    NativeValue pair = ts_emit_splat(&writer->text, next_uniform(source, dtype, bits, scale), 2);
    pair = ts_write_with_lane(writer, pair, 1, next_uniform(source, dtype, bits, scale));
    return with_float(writer, IR_ADD, pair, offset);
}

// The method of Box and Muller. The first half of the numbers take the cosines, and the rest the sines.
static void write_normal(WordSource *source, const NativeView *out, int64_t count) {
    LoopWriter *writer = source->writer;
    NativeValue radius = next_pair(source, out->dtype, TAIL_BITS, 1, out->dtype == TS_F64 ? 0x1p-53 : 0x1p-32);
    radius = ts_write_unary(writer, IR_LOG, radius);
    radius = ts_write_unary(writer, IR_ABS, ts_write_binary(writer, IR_ADD, radius, radius));
    radius = ts_write_unary(writer, IR_SQRT, radius);
    NativeValue angle = next_pair(source, out->dtype, F32_BITS, 2 * M_PI, -M_PI);
    NativeValue halves[2];
    halves[0] = ts_write_binary(writer, IR_MUL, ts_write_unary(writer, IR_COS, angle), radius);
    halves[1] = ts_write_binary(writer, IR_MUL, ts_write_unary(writer, IR_SIN, angle), radius);
    int64_t pairs = ts_pieces(count, 2);
    for (int64_t i = 0; i < count; i++)
        store_number(writer, out, i, ts_write_lane(writer, halves[i / pairs], (int)(i % pairs)));
}

// Lemire's method. The backend sees to the rare products that it may reject.
static void write_integers(WordSource *source, const NativeView *out, int64_t count, const DrawAttrs *attrs) {
    LoopWriter *writer = source->writer;
    NativeText *text = &writer->text;
    NativeValue is_doubtful = ts_write_number(writer, TS_BOOL, 1, false);
    for (int64_t i = 0; i < count; i++) {
        int wide = ts_text_value(text, "zext i64 %%v%d to i128", next_bits(source).name);
        int product = ts_text_value(text, "mul i128 %%v%d, %" PRIu64, wide, attrs->span);
        int shifted = ts_text_value(text, "lshr i128 %%v%d, 64", product);
        NativeValue high = {ts_text_value(text, "trunc i128 %%v%d to i64", shifted), TS_I64, 1};
        store_number(writer, out, i, with_number(writer, "add", high, attrs->low));
        int low = ts_text_value(text, "trunc i128 %%v%d to i64", product);
        NativeValue is_low = {ts_text_value(text, "icmp ult i64 %%v%d, %" PRIu64, low, attrs->span), TS_BOOL, 1};
        is_doubtful = ts_write_binary(writer, IR_OR, is_doubtful, is_low);
    }
    ts_write_fallback(writer, is_doubtful);
}

bool ts_inline_draw(LoopWriter *writer, const Step *step) {
    const DrawAttrs *attrs = step->call.attrs;
    int64_t count = step->out->size;
    if (ts_in_group(writer) || step->input_count != 1 || count > MAX_DRAWN || ts_is_half(step->out->dtype))
        return false;
    NativeView state = ts_view_of(writer, step->tensors[0]);
    WordSource source = {.writer = writer};
    source.key = ts_write_load(writer, &state, state.start, 0, 1);
    source.sequence = ts_write_load(writer, &state, ts_known_index(state.start.known + 1), 0, 1);
    NativeView out = ts_view_of(writer, step->out);
    switch (step->call.op->primitive) {
    case PRIM_UNIFORM: write_uniform(&source, &out, count, attrs->fine); break;
    case PRIM_NORMAL: write_normal(&source, &out, count); break;
    default: write_integers(&source, &out, count, attrs); break;
    }
    return true;
}
