#include "tensor/backend/cpu/native/kernel_text.h"

#include <inttypes.h>

#include "tensor/backend/cpu/native/elementary.h"
#include "tensor/backend/cpu/native/llvm.h"
#include "tensor/core/memory.h"

enum {
    // Unrolling copies the steps, and compiling takes time in proportion.
    MAX_TILE_VECTORS = 8,
    MAX_TILE_VALUES = 256,
    // A call of a loop has a price, which this many registers' worth of lanes share.
    VECTORS_PER_CALL = 4,
    // Elements that lie within this many vectors of each other are loaded together and shuffled.
    MAX_SHUFFLED_VECTORS = 4,
    // In a shorter run, too much would be left over for single vectors if four were interleaved.
    MIN_LONG_RUN = 256,
    // A kernel that prefetches asks for its inputs this many bytes ahead.
    PREFETCH_DISTANCE = 2048,
    MIN_BYPASSING_STORE = 16,
};

// ---- Tiles

static bool calls_loops(const IrKernel *kernel) {
    for (const IrValue *value = kernel->values; value < kernel->values + kernel->value_count; value++) {
        if (value->opcode == IR_LOAD)
            continue;
        DType operand = ts_ir_operand_dtype(kernel, value);
        if (!ts_native_inlines(value->opcode, operand, value->dtype) && !ts_has_elementary(value->opcode, operand))
            return true;
    }
    return false;
}

// An elementary function is a long chain of steps, each of which waits for the last. The processor does not look far
// enough ahead to fill those waits from the next vector, so several take their steps in turn, as far as registers
// allow.
static int choose_interleaved(const IrKernel *kernel, Tiling tiling) {
    int functions = 0;
    for (const IrValue *value = kernel->values; value < kernel->values + kernel->value_count; value++)
        functions += value->opcode != IR_LOAD && ts_has_elementary(value->opcode, value->dtype);
    bool is_long = tiling.axis == 0 || kernel->space.dim[tiling.axis] >= MIN_LONG_RUN;
    int most = functions == 1 && (is_long || ts_native_vector_bytes() == 64) ? 4 : 2;
    if (functions == 0 || functions > 2 || tiling.columns > 1 || tiling.terms > 0 || calls_loops(kernel))
        return 1;
    return (int)ts_min(most, NATIVE_MAX_LANES / tiling.lanes);
}

// The narrowest numbers fill a register, unless the widest would then take more than two.
static int choose_lanes(const IrKernel *kernel) {
    int narrowest = sizeof(double);
    int widest = 1;
    for (int i = 0; i < kernel->value_count; i++) {
        int bytes = ts_dtype_size(kernel->values[i].dtype);
        widest = (int)ts_max(widest, bytes);
        if (kernel->values[i].dtype != TS_BOOL)
            narrowest = (int)ts_min(narrowest, bytes);
    }
    int lanes = ts_native_vector_bytes() / (int)ts_clamp(narrowest, widest / 2, widest);
    return calls_loops(kernel) ? (int)ts_min(lanes * VECTORS_PER_CALL, NATIVE_MAX_LANES) : lanes;
}

Tiling ts_choose_tiling(const IrKernel *kernel, bool adds) {
    Tiling tiling = {.axis = kernel->space.rank - 1, .columns = 1, .lanes = choose_lanes(kernel)};
    if (adds)
        tiling.terms = (int)kernel->space.dim[tiling.axis--];
    int64_t values = kernel->value_count * ts_max(tiling.terms, 1);
    int64_t max_vectors = ts_clamp(MAX_TILE_VALUES / values, 1, MAX_TILE_VECTORS);
    int64_t max_columns = ts_min(NATIVE_MAX_COLUMNS, max_vectors * tiling.lanes);
    while (tiling.axis > 0 && kernel->space.dim[tiling.axis] <= max_columns / tiling.columns)
        tiling.columns *= (int)kernel->space.dim[tiling.axis--];

    // The fewest rows that fill their vectors, if that is not too many.
    tiling.rows = 1;
    while (tiling.rows * tiling.columns % tiling.lanes != 0)
        tiling.rows *= 2;
    while (ts_tile_vectors(tiling) > max_vectors)
        tiling.rows /= 2;
    tiling.interleaved = choose_interleaved(kernel, tiling);
    return tiling;
}

// ---- Memory

// An input, an output or the block.
typedef struct {
    DType dtype;
    int64_t strides[TS_MAX_RANK], term_stride;
    int value;     // that it gives or takes
    int base, run; // the names of its address, and of that at which the current run starts
} Stream;

enum { NO_MASK = -1 };

// The part of a tile that one vector holds. Its spare lanes repeat the last element.
typedef struct {
    int rows;         // of the tile
    int first, count; // elements of the tile
    int row;          // the name of the tile's first row in the run
    int mask;         // the name of a mask of the lanes that exist, or NO_MASK
    int term;
} Piece;

typedef struct {
    NativeText *text;
    const IrKernel *kernel;
    Tiling tiling;
    Shape space; // without the axis of the terms
    int stream_count;
    Stream streams[IR_MAX_VALUES + 1];
    // For each vector of a whole tile, the inputs that do not change along a run. They are loaded before it.
    int invariants[MAX_TILE_VECTORS][IR_MAX_VALUES];
} Writer;

// Where a stream has an element of a tile, from the tile's first.
static int64_t offset_in_tile(const Writer *writer, const Stream *stream, int64_t element) {
    const Shape *space = &writer->space;
    int64_t offset = 0;
    for (int axis = space->rank - 1; axis > writer->tiling.axis; axis--) {
        offset += element % space->dim[axis] * stream->strides[axis];
        element /= space->dim[axis];
    }
    return offset + element * stream->strides[writer->tiling.axis];
}

typedef struct {
    int64_t of_lane[NATIVE_MAX_LANES], least, greatest;
} Offsets;

static Offsets offsets_of(const Writer *writer, const Stream *stream, Piece piece) {
    Offsets offsets = {.least = INT64_MAX, .greatest = INT64_MIN};
    for (int lane = 0; lane < writer->tiling.lanes; lane++) {
        int64_t offset = offset_in_tile(writer, stream, piece.first + ts_min(lane, piece.count - 1));
        offsets.of_lane[lane] = offset;
        offsets.least = ts_min(offsets.least, offset);
        offsets.greatest = ts_max(offsets.greatest, offset);
    }
    return offsets;
}

// A bool lies in memory as a byte.
static DType stored_dtype(DType dtype) {
    return dtype == TS_BOOL ? TS_U8 : dtype;
}

static int address_of(const Writer *writer, const Stream *stream, Piece piece, int64_t offset) {
    NativeType element = ts_native_type(stored_dtype(stream->dtype), 1);
    int64_t stride = stream->strides[writer->tiling.axis];
    int pointer = stream->run;
    offset += piece.term * stream->term_stride;
    if (stride != 0) {
        int step = ts_text_value(writer->text, "mul i64 %%v%d, %" PRId64, piece.row, stride);
        pointer = ts_text_value(writer->text, "getelementptr %s, ptr %%v%d, i64 %%v%d", element.text, pointer, step);
    }
    return ts_text_value(writer->text, "getelementptr %s, ptr %%v%d, i64 %" PRId64, element.text, pointer, offset);
}

// The lanes of a vector whose numbers are `picks`, less `least`.
static NativeValue shuffle(NativeText *text, NativeValue from, const int64_t *picks, int64_t least, int lanes) {
    NativeType type = ts_native_type(from.dtype, from.lanes);
    NativeValue picked = {ts_text_name(text), from.dtype, lanes};
    ts_text_printf(text, "  %%v%d = shufflevector %s %%v%d, %s poison, <%d x i32> <", picked.name, type.text, from.name,
                   type.text, lanes);
    for (int lane = 0; lane < lanes; lane++)
        ts_text_printf(text, "%si32 %" PRId64, lane > 0 ? ", " : "", picks[lane] - least);
    ts_text_printf(text, ">\n");
    return picked;
}

// A load of a whole register is quicker than one of a part. It may take more than the piece needs, as long as that
// lies between elements of the tile.
static NativeValue load_window(const Writer *writer, const Stream *stream, Piece piece, const Offsets *offsets) {
    int64_t low = offsets->least;
    int64_t high = offsets->greatest;
    for (int element = 0; element < piece.rows * writer->tiling.columns; element++) {
        low = ts_min(low, offset_in_tile(writer, stream, element));
        high = ts_max(high, offset_in_tile(writer, stream, element));
    }
    int64_t needed = offsets->greatest - offsets->least + 1;
    int64_t width = ts_min(ts_pieces(needed, writer->tiling.lanes) * writer->tiling.lanes, high - low + 1);
    int64_t start = ts_min(offsets->least, high - width + 1);
    int pointer = address_of(writer, stream, piece, start);
    NativeValue window = ts_emit_load(writer->text, stored_dtype(stream->dtype), (int)width, pointer);
    return shuffle(writer->text, window, offsets->of_lane, start, writer->tiling.lanes);
}

static NativeValue load_each(const Writer *writer, const Stream *stream, Piece piece, const Offsets *offsets) {
    DType dtype = stored_dtype(stream->dtype);
    NativeValue vector = ts_emit_constant(writer->text, dtype, writer->tiling.lanes, &(int64_t){0});
    for (int lane = 0; lane < vector.lanes; lane++) {
        int element =
            ts_emit_load(writer->text, dtype, 1, address_of(writer, stream, piece, offsets->of_lane[lane])).name;
        vector.name =
            ts_text_value(writer->text, "insertelement %s %%v%d, %s %%v%d, i32 %d", NATIVE_TYPE(dtype, vector.lanes),
                          vector.name, NATIVE_TYPE(dtype, 1), element, lane);
    }
    return vector;
}

static NativeValue load_masked(const Writer *writer, const Stream *stream, Piece piece) {
    NativeValue vector = {.dtype = stored_dtype(stream->dtype), .lanes = writer->tiling.lanes};
    NativeType type = ts_native_type(vector.dtype, vector.lanes);
    NativeType suffix = ts_mangled_type(vector.dtype, vector.lanes);
    ts_text_declare(writer->text, "declare %s @llvm.masked.load.%s.p0(ptr, i32, <%d x i1>, %s)", type.text, suffix.text,
                    vector.lanes, type.text);
    int pointer = address_of(writer, stream, piece, 0);
    vector.name = ts_text_value(
        writer->text, "call %s @llvm.masked.load.%s.p0(ptr %%v%d, i32 1, <%d x i1> %%v%d, %s zeroinitializer)",
        type.text, suffix.text, pointer, vector.lanes, piece.mask, type.text);
    return vector;
}

static NativeValue load_stored(const Writer *writer, const Stream *stream, Piece piece) {
    Offsets offsets = offsets_of(writer, stream, piece);
    int lanes = writer->tiling.lanes;
    if (offsets.least == offsets.greatest) {
        int pointer = address_of(writer, stream, piece, offsets.least);
        return ts_emit_splat(writer->text, ts_emit_load(writer->text, stored_dtype(stream->dtype), 1, pointer), lanes);
    }
    if (piece.mask != NO_MASK)
        return load_masked(writer, stream, piece);
    if (offsets.greatest - offsets.least < (int64_t)MAX_SHUFFLED_VECTORS * lanes)
        return load_window(writer, stream, piece, &offsets);
    return load_each(writer, stream, piece, &offsets);
}

static NativeValue load(const Writer *writer, const Stream *stream, Piece piece) {
    NativeValue vector = load_stored(writer, stream, piece);
    return stream->dtype == TS_BOOL ? ts_emit_step(writer->text, IR_CAST, TS_BOOL, &vector) : vector;
}

static void store_masked(const Writer *writer, const Stream *stream, Piece piece, NativeValue vector) {
    NativeType type = ts_native_type(vector.dtype, vector.lanes);
    NativeType suffix = ts_mangled_type(vector.dtype, vector.lanes);
    ts_text_declare(writer->text, "declare void @llvm.masked.store.%s.p0(%s, ptr, i32, <%d x i1>)", suffix.text,
                    type.text, vector.lanes);
    int pointer = address_of(writer, stream, piece, 0);
    ts_text_printf(writer->text, "  call void @llvm.masked.store.%s.p0(%s %%v%d, ptr %%v%d, i32 1, <%d x i1> %%v%d)\n",
                   suffix.text, type.text, vector.name, pointer, vector.lanes, piece.mask);
}

// Along a single axis, whole vectors follow one another from an aligned start.
static void end_store(const Writer *writer, int bytes, bool is_whole) {
    if (!writer->tiling.bypasses || !is_whole || bytes < MIN_BYPASSING_STORE) {
        ts_text_printf(writer->text, ", align 1\n");
        return;
    }
    ts_text_declare(writer->text, "!0 = !{i32 1}");
    ts_text_printf(writer->text, ", align %d, !nontemporal !0\n", (int)ts_min(bytes, TS_ALIGNMENT));
}

// Each stretch of lanes that are neighbours in memory is one store.
static void store(const Writer *writer, const Stream *stream, Piece piece, NativeValue vector) {
    NativeText *text = writer->text;
    if (vector.dtype == TS_BOOL)
        vector = ts_emit_step(text, IR_CAST, TS_U8, &vector);
    if (piece.mask != NO_MASK) {
        store_masked(writer, stream, piece, vector);
        return;
    }
    Offsets offsets = offsets_of(writer, stream, piece);
    for (int first = 0, count; first < piece.count; first += count) {
        int64_t lanes[NATIVE_MAX_LANES];
        for (count = 0; first + count < piece.count && offsets.of_lane[first + count] == offsets.of_lane[first] + count;
             count++)
            lanes[count] = first + count;
        int stretch = shuffle(text, vector, lanes, 0, count).name;
        int pointer = address_of(writer, stream, piece, offsets.of_lane[first]);
        ts_text_printf(text, "  store <%d x %s> %%v%d, ptr %%v%d", count, NATIVE_TYPE(vector.dtype, 1), stretch,
                       pointer);
        end_store(writer, count * ts_dtype_size(vector.dtype), count == vector.lanes);
    }
}

// ---- Loops

static bool is_invariant(const Writer *writer, int input) {
    const Stream *stream = &writer->streams[input];
    return stream->strides[writer->tiling.axis] == 0 && stream->term_stride == 0;
}

static Piece piece_of(Tiling tiling, int rows, int vector, int row) {
    int first = vector * tiling.lanes;
    return (Piece){rows, first, (int)ts_min(tiling.lanes, rows * tiling.columns - first), row, NO_MASK, 0};
}

// The first vectors of a whole tile also serve a single row, whose spare lanes then hold elements of the next.
static void compute_piece(const Writer *writer, Piece piece, NativeValue *values) {
    const IrKernel *kernel = writer->kernel;
    for (int i = 0; i < kernel->value_count; i++) {
        const IrValue *value = &kernel->values[i];
        int input = value->operands[0];
        if (value->opcode != IR_LOAD) {
            NativeValue operands[IR_MAX_OPERANDS];
            for (int k = 0; k < ts_opcode_operands(value->opcode); k++)
                operands[k] = values[value->operands[k]];
            values[i] = ts_emit_step(writer->text, value->opcode, value->dtype, operands);
        } else if (is_invariant(writer, input)) {
            int name = writer->invariants[piece.first / writer->tiling.lanes][input];
            values[i] = (NativeValue){name, value->dtype, writer->tiling.lanes};
        } else {
            values[i] = load(writer, &writer->streams[input], piece);
        }
    }
}

static NativeValue add_terms(const Writer *writer, Piece piece) {
    NativeValue total = ts_emit_constant(writer->text, TS_F64, writer->tiling.lanes, &(double){0});
    for (; piece.term < writer->tiling.terms; piece.term++) {
        NativeValue values[IR_MAX_VALUES];
        compute_piece(writer, piece, values);
        NativeValue term = ts_emit_step(writer->text, IR_CAST, TS_F64, &values[writer->kernel->value_count - 1]);
        total = ts_emit_step(writer->text, IR_ADD, TS_F64, (NativeValue[]){total, term});
    }
    return total;
}

// An output may lie where an input does. A piece then reads just the elements that it writes, and reads them first.
static void write_piece(const Writer *writer, Piece piece) {
    if (writer->tiling.terms > 0) {
        store(writer, &writer->streams[writer->stream_count - 1], piece, add_terms(writer, piece));
        return;
    }
    NativeValue values[IR_MAX_VALUES];
    compute_piece(writer, piece, values);
    for (int i = writer->kernel->input_count; i < writer->stream_count; i++)
        store(writer, &writer->streams[i], piece, values[writer->streams[i].value]);
}

static void prefetch_inputs(const Writer *writer, Piece piece) {
    NativeText *text = writer->text;
    ts_text_declare(text, "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)");
    for (const Stream *input = writer->streams; input < writer->streams + writer->kernel->input_count; input++) {
        if (input->strides[0] != 1)
            continue;
        int bytes = ts_dtype_size(input->dtype);
        for (int at = 0; at < piece.count * bytes; at += TS_ALIGNMENT) {
            int pointer = address_of(writer, input, piece, (PREFETCH_DISTANCE + at) / bytes);
            ts_text_printf(text, "  call void @llvm.prefetch.p0(ptr %%v%d, i32 0, i32 3, i32 1)\n", pointer);
        }
    }
}

// A loop over the tiles of that many rows that fit in the rest of the run. It is entered from the block `before`, and
// ends in the block `LABEL.done`. Gives the name of the first row that is left.
static int write_tiles(const Writer *writer, int rows, const char *label, const char *before, int first_row) {
    NativeText *text = writer->text;
    ts_text_printf(text, "  br label %%%s\n%s:\n", label, label);
    int row = ts_text_value(text, "phi i64 [%%v%d, %%%s], [%%%s.end, %%%s.body]", first_row, before, label, label);
    ts_text_printf(text, "  %%%s.end = add i64 %%v%d, %d\n", label, row, rows);
    int fits = ts_text_value(text, "icmp sle i64 %%%s.end, %%length", label);
    ts_text_printf(text, "  br i1 %%v%d, label %%%s.body, label %%%s.done\n%s.body:\n", fits, label, label, label);
    if (writer->tiling.prefetches && rows > 1)
        prefetch_inputs(writer, piece_of(writer->tiling, rows, 0, row));
    for (int vector = 0; vector * writer->tiling.lanes < rows * writer->tiling.columns; vector++)
        write_piece(writer, piece_of(writer->tiling, rows, vector, row));
    ts_text_printf(text, "  br label %%%s\n%s.done:\n", label, label);
    return row;
}

// Masks need elements that are neighbours, and on x86 exist only from AVX2 on, for 32 bits or more.
static bool can_mask(const Writer *writer) {
    if (writer->tiling.columns > 1 || ts_native_vector_bytes() < 32)
        return false;
    for (const Stream *stream = writer->streams; stream < writer->streams + writer->stream_count; stream++) {
        int64_t stride = stream->strides[writer->tiling.axis];
        bool is_wide = ts_dtype_size(stream->dtype) >= 4 || ts_native_vector_bytes() == 64;
        if (stride != 0 && (stride != 1 || !is_wide))
            return false;
    }
    return true;
}

// A loop over the rest of the run, whose last vector may be partial.
static void write_masked_rest(const Writer *writer, int first_row) {
    NativeText *text = writer->text;
    int lanes = writer->tiling.lanes;
    ts_text_printf(text, "  br label %%rest\nrest:\n");
    int row = ts_text_value(text, "phi i64 [%%v%d, %%tile.done], [%%rest.end, %%rest.body]", first_row);
    int left = ts_text_value(text, "sub i64 %%length, %%v%d", row);
    int any = ts_text_value(text, "icmp sgt i64 %%v%d, 0", left);
    ts_text_printf(text, "  br i1 %%v%d, label %%rest.body, label %%rest.done\nrest.body:\n", any);
    NativeValue count = {ts_text_value(text, "trunc i64 %%v%d to i32", left), TS_I32, 1};
    count = ts_emit_splat(text, count, lanes);
    Piece piece = piece_of(writer->tiling, lanes, 0, row);
    piece.mask = ts_text_name(text);
    ts_text_printf(text, "  %%v%d = icmp sgt <%d x i32> %%v%d, <", piece.mask, lanes, count.name);
    for (int lane = 0; lane < lanes; lane++)
        ts_text_printf(text, "%si32 %d", lane > 0 ? ", " : "", lane);
    ts_text_printf(text, ">\n");
    write_piece(writer, piece);
    ts_text_printf(text, "  %%rest.end = add i64 %%v%d, %d\n  br label %%rest\nrest.done:\n", row, lanes);
}

// Finds where each stream has the row `%position`, and the `%length` of the run: the rows up to `%stop` or to the end
// of the axis.
static void start_run(Writer *writer) {
    NativeText *text = writer->text;
    const Shape *space = &writer->space;
    int last = writer->tiling.axis;
    int index[TS_MAX_RANK];
    index[0] = ts_text_value(text, "add i64 %%position, 0");
    for (int axis = last; axis > 0; axis--) {
        index[axis] = ts_text_value(text, "urem i64 %%v%d, %" PRId64, index[0], space->dim[axis]);
        index[0] = ts_text_value(text, "udiv i64 %%v%d, %" PRId64, index[0], space->dim[axis]);
    }
    int wanted = ts_text_value(text, "sub i64 %%stop, %%position");
    int left = last == 0 ? wanted : ts_text_value(text, "sub i64 %" PRId64 ", %%v%d", space->dim[last], index[last]);
    ts_text_declare(text, "declare i64 @llvm.smin.i64(i64, i64)");
    ts_text_printf(text, "  %%length = call i64 @llvm.smin.i64(i64 %%v%d, i64 %%v%d)\n", wanted, left);

    for (Stream *stream = writer->streams; stream < writer->streams + writer->stream_count; stream++) {
        stream->run = stream->base;
        for (int axis = 0; axis <= last; axis++) {
            if (stream->strides[axis] == 0)
                continue;
            int64_t bytes = stream->strides[axis] * ts_dtype_size(stream->dtype);
            int step = ts_text_value(text, "mul i64 %%v%d, %" PRId64, index[axis], bytes);
            stream->run = ts_text_value(text, "getelementptr i8, ptr %%v%d, i64 %%v%d", stream->run, step);
        }
    }
}

static void load_invariants(Writer *writer, int zero) {
    Tiling tiling = writer->tiling;
    for (int vector = 0; vector < ts_tile_vectors(tiling); vector++)
        for (int input = 0; input < writer->kernel->input_count; input++)
            if (is_invariant(writer, input))
                writer->invariants[vector][input] =
                    load(writer, &writer->streams[input], piece_of(tiling, tiling.rows, vector, zero)).name;
}

// Vectors are interleaved by writing them as one wider one, which LLVM cuts up.
static void write_run(Writer *writer) {
    Tiling tiling = writer->tiling;
    start_run(writer);
    int zero = ts_text_value(writer->text, "add i64 0, 0");
    bool masks = can_mask(writer);
    int widening = masks ? tiling.interleaved : 1;
    writer->tiling.lanes *= widening;
    writer->tiling.rows *= widening;
    load_invariants(writer, zero);
    int row = write_tiles(writer, writer->tiling.rows, "tile", "run", zero);
    writer->tiling = tiling;
    if (widening > 1)
        load_invariants(writer, zero);
    if (masks)
        write_masked_rest(writer, row);
    else if (tiling.rows > 1)
        write_tiles(writer, 1, "row", "tile.done", row);
}

// `strides` is NULL for a stream that is contiguous.
static Stream *add_stream(Writer *writer, int value, const int64_t *strides) {
    const Shape *space = &writer->space;
    Stream *stream = &writer->streams[writer->stream_count++];
    stream->dtype = writer->kernel->values[value].dtype;
    stream->value = value;
    for (int axis = 0; axis < space->rank; axis++)
        stream->strides[axis] = strides ? strides[axis] : ts_shape_product(space, axis + 1, space->rank);
    stream->term_stride = strides && writer->tiling.terms > 0 ? strides[space->rank] : 0;
    return stream;
}

static void open_streams(Writer *writer) {
    NativeText *text = writer->text;
    const IrKernel *kernel = writer->kernel;
    for (int i = 0; i < kernel->value_count; i++) {
        if (kernel->values[i].opcode != IR_LOAD)
            continue;
        assert(kernel->values[i].operands[0] == writer->stream_count);
        add_stream(writer, i, ts_ir_strides(kernel, writer->stream_count));
    }
    for (int i = 0; i < kernel->store_count; i++)
        add_stream(writer, kernel->stores[i], kernel->scatters ? ts_ir_strides(kernel, writer->stream_count) : NULL);
    for (int i = 0; i < writer->stream_count; i++) {
        int place = ts_text_value(text, "getelementptr ptr, ptr %%addresses, i64 %d", i);
        writer->streams[i].base = ts_text_value(text, "load ptr, ptr %%v%d", place);
    }
    if (kernel->reduction.fold == FOLD_NONE)
        return;
    Stream *block = add_stream(writer, kernel->value_count - 1, NULL);
    if (writer->tiling.terms > 0)
        block->dtype = TS_F64;
    int back = ts_text_value(text, "mul i64 %%start, -%d", ts_dtype_size(block->dtype));
    block->base = ts_text_value(text, "getelementptr i8, ptr %%block, i64 %%v%d", back);
}

void ts_write_kernel(NativeText *text, const IrKernel *kernel, Tiling tiling) {
    assert(!tiling.bypasses || (kernel->space.rank == 1 && !kernel->scatters && kernel->reduction.fold == FOLD_NONE));
    Writer writer = {.text = text, .kernel = kernel, .tiling = tiling, .space = kernel->space};
    writer.space.rank -= tiling.terms > 0;
    ts_text_printf(text,
                   "define void @entry(ptr %%addresses, i64 %%start, i64 %%end, ptr %%block) nounwind {\nbegin:\n");
    open_streams(&writer);
    ts_text_printf(text, "  %%first = udiv i64 %%start, %d\n  %%stop = udiv i64 %%end, %d\n", tiling.columns,
                   tiling.columns);
    ts_text_printf(text, "  br label %%run\nrun:\n  %%position = phi i64 [%%first, %%begin], [%%after, %%next]\n");
    write_run(&writer);
    ts_text_printf(text, "  br label %%next\nnext:\n  %%after = add i64 %%position, %%length\n"
                         "  %%more = icmp slt i64 %%after, %%stop\n  br i1 %%more, label %%run, label %%done\n"
                         "done:\n  ret void\n}\n");
}
