// Draws of a few random numbers in native loops. They are those of cpu/drivers/random/independent.c, bit for bit.
//
// A draw depends only on its key and its sequence number, and the next draws have the next numbers. So a *batch* of
// them is made ahead, with a draw in each lane of a vector, and the steps take theirs from it.
#include <Random123/philox.h>
#include <math.h>

#include "tensor/backend/cpu/kernels/random.h"
#include "tensor/backend/primitives/random.h"
#include "tensor/compile/native/steps.h"

enum { MAX_DRAWN = 4, BATCH = 16, PHILOX_ROUNDS = 10 };

// A batch starts with three i64. Its length is 0 until it is first filled. Then come a flag for each draw that the
// backend must make after all, the first number of each draw, the second of each, and so on.
enum { BATCH_KEY, BATCH_SEQUENCE, BATCH_LENGTH };
enum { FLAGS_OFFSET = 32, NUMBERS_OFFSET = FLAGS_OFFSET + BATCH };

static NativeView view_in_batch(int batch, DType dtype, int offset) {
    NativeIndex start = ts_known_index(offset / ts_dtype_size(dtype));
    return (NativeView){.dtype = dtype, .address = batch, .area = LOCAL_AREA, .start = start};
}

// ---- Random bits

typedef struct {
    LoopWriter *writer;
    NativeValue key, sequences;
    int64_t next_block;
    NativeValue words[PHILOX_BLOCK_WORDS]; // each in the low half of an i64
    int left;                              // of those
} WordSource;

static NativeValue with_value(LoopWriter *writer, const char *instruction, NativeValue a, NativeValue b) {
    a.name =
        ts_text_value(&writer->text, "%s %s %%v%d, %%v%d", instruction, NATIVE_TYPE(TS_I64, a.lanes), a.name, b.name);
    return a;
}

static NativeValue with_number(LoopWriter *writer, const char *instruction, NativeValue x, uint64_t number) {
    return with_value(writer, instruction, x, ts_write_integer(writer, x.lanes, (int64_t)number));
}

static NativeValue low_half(LoopWriter *writer, NativeValue x) {
    return with_number(writer, "and", x, UINT32_MAX);
}

static NativeValue high_half(LoopWriter *writer, NativeValue x) {
    return with_number(writer, "lshr", x, 32);
}

static NativeValue mix(LoopWriter *writer, NativeValue product, NativeValue word, NativeValue key) {
    NativeValue keyed = with_value(writer, "xor", word, key);
    return low_half(writer, with_value(writer, "xor", high_half(writer, product), keyed));
}

static void write_block(WordSource *source) {
    LoopWriter *writer = source->writer;
    NativeValue *words = source->words;
    words[0] = ts_write_integer(writer, BATCH, source->next_block++);
    words[1] = ts_write_integer(writer, BATCH, 0);
    words[2] = low_half(writer, source->sequences);
    words[3] = high_half(writer, source->sequences);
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
    return with_value(source->writer, "or", low, with_number(source->writer, "shl", next_word(source), 32));
}

// ---- Numbers. Each sampler gives the flags of its draws.

static NativeValue with_float(LoopWriter *writer, IrOpcode opcode, NativeValue x, double number) {
    return ts_write_binary(writer, opcode, x, ts_write_number(writer, x.dtype, x.lanes, number));
}

// A uniform number below `scale`. `bits` applies to f32.
static NativeValue next_uniform(WordSource *source, DType dtype, int bits, double scale) {
    LoopWriter *writer = source->writer;
    if (dtype == TS_F32) {
        NativeValue steps =
            ts_write_cast(writer, with_number(writer, "lshr", next_word(source), 32U - (unsigned)bits), TS_I32);
        return with_float(writer, IR_MUL, ts_write_cast(writer, steps, dtype), ldexp(scale, -bits));
    }
    const uint64_t bits_of_one = 0x3ff0000000000000;
    NativeValue u =
        with_number(writer, "or", with_number(writer, "lshr", next_bits(source), 64 - F64_BITS), bits_of_one);
    u.name = ts_text_value(&writer->text, "bitcast <%d x i64> %%v%d to <%d x double>", BATCH, u.name, BATCH);
    u.dtype = TS_F64;
    return with_float(writer, IR_MUL, with_float(writer, IR_SUB, u, 1), scale);
}

// The backend gives a fine number more bits if it lies near an end.
static NativeValue sample_uniform(WordSource *source, const Step *step, NativeValue *numbers) {
    LoopWriter *writer = source->writer;
    DType dtype = step->out->dtype;
    NativeValue reach =
        ts_write_number(writer, dtype, BATCH, 0.5 - ldexp(FEW_STEPS, dtype == TS_F64 ? -F64_BITS : -F32_BITS));
    NativeValue flags = ts_write_number(writer, TS_BOOL, BATCH, false);
    for (int i = 0; i < step->out->size; i++) {
        numbers[i] = next_uniform(source, dtype, F32_BITS, 1);
        NativeValue distance = ts_write_unary(writer, IR_ABS, with_float(writer, IR_SUB, numbers[i], 0.5));
        flags = ts_write_binary(writer, IR_OR, flags, ts_write_binary(writer, IR_LESS, reach, distance));
    }
    return flags;
}

// The method of Box and Muller. The angles start a new block. The first half of the numbers take their cosines.
static NativeValue sample_normal(WordSource *source, const Step *step, NativeValue *numbers) {
    LoopWriter *writer = source->writer;
    DType dtype = step->out->dtype;
    int64_t pairs = ts_pieces(step->out->size, 2);
    for (int i = 0; i < pairs; i++) {
        NativeValue u =
            with_float(writer, IR_ADD, next_uniform(source, dtype, TAIL_BITS, 1), dtype == TS_F64 ? 0x1p-53 : 0x1p-32);
        NativeValue log = ts_write_unary(writer, IR_LOG, u);
        numbers[i] =
            ts_write_unary(writer, IR_SQRT, ts_write_unary(writer, IR_ABS, ts_write_binary(writer, IR_ADD, log, log)));
    }
    source->left = 0;
    for (int i = 0; i < pairs; i++) {
        NativeValue angle = with_float(writer, IR_ADD, next_uniform(source, dtype, F32_BITS, 2 * M_PI), -M_PI);
        if (pairs + i < step->out->size)
            numbers[pairs + i] = ts_write_binary(writer, IR_MUL, ts_write_unary(writer, IR_SIN, angle), numbers[i]);
        numbers[i] = ts_write_binary(writer, IR_MUL, ts_write_unary(writer, IR_COS, angle), numbers[i]);
    }
    return ts_write_number(writer, TS_BOOL, BATCH, false);
}

// The bits of integers, whose span each step has for itself.
static NativeValue sample_bits(WordSource *source, const Step *step, NativeValue *numbers) {
    for (int i = 0; i < step->out->size; i++)
        numbers[i] = next_bits(source);
    return ts_write_number(source->writer, TS_BOOL, BATCH, false);
}

// ---- Batches

static NativeValue batch_field(LoopWriter *writer, int batch, int field) {
    NativeView fields = view_in_batch(batch, TS_I64, 0);
    return ts_write_load(writer, &fields, ts_known_index(field), 0, 1);
}

static void set_batch_field(LoopWriter *writer, int batch, int field, NativeValue value) {
    NativeView fields = view_in_batch(batch, TS_I64, 0);
    ts_write_store(writer, &fields, ts_known_index(field), 0, value);
}

// Makes the draws from the key and the sequence number that the batch has been given.
static void write_filling(LoopWriter *writer, const Step *step, int batch) {
    WordSource source = {.writer = writer};
    source.key = ts_emit_splat(&writer->text, batch_field(writer, batch, BATCH_KEY), BATCH);
    source.sequences = ts_write_count_up(writer, batch_field(writer, batch, BATCH_SEQUENCE), BATCH);
    NativeValue numbers[MAX_DRAWN] = {0};
    NativeValue flags;
    switch (step->call.op->primitive) {
    case PRIM_UNIFORM: flags = sample_uniform(&source, step, numbers); break;
    case PRIM_NORMAL: flags = sample_normal(&source, step, numbers); break;
    default: flags = sample_bits(&source, step, numbers); break;
    }
    NativeView view = view_in_batch(batch, TS_BOOL, FLAGS_OFFSET);
    ts_write_store(writer, &view, view.start, 1, flags);
    view = view_in_batch(batch, step->out->dtype, NUMBERS_OFFSET);
    for (int64_t i = 0; i < step->out->size; i++)
        ts_write_store(writer, &view, ts_known_index(view.start.known + i * BATCH), 1, numbers[i]);
    set_batch_field(writer, batch, BATCH_LENGTH, ts_write_integer(writer, 1, BATCH));
}

static void define_filling(LoopWriter *writer, const Step *step, int batch) {
    NativeText *text = &writer->text;
    TextPart outer = text->body;
    text->body = (TextPart){0};
    ts_text_printf(text, "define internal void @fill%d(ptr nocapture %%v%d) " FUNCTION_ATTRIBUTES " noinline {\n",
                   batch, batch);
    write_filling(writer, step, batch);
    NativeText function = {.body = text->body};
    text->body = outer;
    if (!text->failed)
        ts_text_declare(text, "%s  ret void\n}", function.body.bytes);
    ts_text_free(&function);
}

// Steps that draw alike share a batch. Gives the name of its address, or NO_NAME if there are too many.
static int batch_for(LoopWriter *writer, const Step *step) {
    for (DrawBatch *batch = writer->batches; batch < writer->batches + MAX_DRAW_BATCHES; batch++) {
        if (!batch->step) {
            *batch = (DrawBatch){step, ts_text_name(&writer->text)};
            ts_write_allocation(writer, batch->address, NUMBERS_OFFSET + BATCH * ts_bytes(step->out));
            define_filling(writer, step, batch->address);
        }
        const Tensor *drawn = batch->step->out;
        if (batch->step->call.op == step->call.op && drawn->dtype == step->out->dtype && drawn->size == step->out->size)
            return batch->address;
    }
    return NO_NAME;
}

// Gives the position of a state's draw in the batch, which is filled anew unless it has it.
static NativeIndex find_draw(LoopWriter *writer, int batch, const Tensor *state) {
    NativeView view = ts_view_of(writer, state);
    NativeValue key = ts_write_load(writer, &view, view.start, 0, 1);
    NativeValue sequence = ts_write_load(writer, &view, ts_known_index(view.start.known + 1), 0, 1);
    NativeValue position = with_value(writer, "sub", sequence, batch_field(writer, batch, BATCH_SEQUENCE));
    NativeValue is_beyond = with_value(writer, "icmp uge", position, batch_field(writer, batch, BATCH_LENGTH));
    is_beyond.dtype = TS_BOOL;
    NativeValue is_foreign = ts_write_binary(writer, IR_NOT_EQUAL, key, batch_field(writer, batch, BATCH_KEY));
    NativeVariable found = ts_write_variable(writer, position);

    int label = ts_begin_rare(writer, ts_write_binary(writer, IR_OR, is_beyond, is_foreign));
    set_batch_field(writer, batch, BATCH_KEY, key);
    set_batch_field(writer, batch, BATCH_SEQUENCE, sequence);
    ts_text_printf(&writer->text, "  call void @fill%d(ptr %%v%d)\n", batch, batch);
    ts_write_set(writer, found, ts_write_integer(writer, 1, 0));
    ts_end_rare(writer, label);
    return (NativeIndex){0, ts_write_get(writer, found).name};
}

// Lemire's method. The backend sees to the rare products that it may reject.
static void write_integers(LoopWriter *writer, const Step *step, const NativeView *result, NativeView bits) {
    const DrawAttrs *attrs = step->call.attrs;
    NativeText *text = &writer->text;
    NativeValue span = step->input_count == 1 ? ts_write_integer(writer, 1, (int64_t)attrs->span)
                                              : ts_write_scalar(writer, step->tensors[0]);
    int wide_span = ts_text_value(text, "zext i64 %%v%d to i128", span.name);
    NativeValue is_doubtful = ts_write_number(writer, TS_BOOL, 1, false);
    for (int64_t i = 0; i < step->out->size; i++, bits.start.known += BATCH) {
        int wide = ts_text_value(text, "zext i64 %%v%d to i128", ts_write_load(writer, &bits, bits.start, 0, 1).name);
        int product = ts_text_value(text, "mul i128 %%v%d, %%v%d", wide, wide_span);
        int shifted = ts_text_value(text, "lshr i128 %%v%d, 64", product);
        NativeValue high = {ts_text_value(text, "trunc i128 %%v%d to i64", shifted), TS_I64, 1};
        ts_write_store(writer, result, ts_known_index(result->start.known + i), 0,
                       with_number(writer, "add", high, attrs->low));
        int low = ts_text_value(text, "trunc i128 %%v%d to i64", product);
        NativeValue is_low = {ts_text_value(text, "icmp ult i64 %%v%d, %%v%d", low, span.name), TS_BOOL, 1};
        is_doubtful = ts_write_binary(writer, IR_OR, is_doubtful, is_low);
    }
    ts_write_fallback(writer, is_doubtful);
}

bool ts_inline_draw(LoopWriter *writer, const Step *step) {
    const Tensor *out = step->out;
    if (ts_in_group(writer) || step->input_count == 0 || out->size > MAX_DRAWN || ts_is_half(out->dtype))
        return false;
    int batch = batch_for(writer, step);
    if (batch == NO_NAME)
        return false;
    NativeIndex position = find_draw(writer, batch, step->tensors[step->input_count - 1]);
    NativeView numbers = view_in_batch(batch, out->dtype, NUMBERS_OFFSET);
    numbers.start = ts_index_plus(writer, numbers.start, position, 1);
    numbers.strides[0] = BATCH;
    NativeView result = ts_view_of(writer, out);
    result.strides[0] = 1;
    if (step->call.op->primitive == PRIM_RANDOM_INTEGERS)
        write_integers(writer, step, &result, numbers);
    else
        ts_write_copy(writer, TS_SHAPE(out->size), &result, &numbers);
    if (((const DrawAttrs *)step->call.attrs)->fine) {
        NativeView flags = view_in_batch(batch, TS_BOOL, FLAGS_OFFSET);
        ts_write_fallback(writer, ts_write_load(writer, &flags, ts_index_plus(writer, flags.start, position, 1), 0, 1));
    }
    return true;
}
