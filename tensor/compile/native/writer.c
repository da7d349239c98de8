#include "tensor/compile/native/writer.h"

#include <inttypes.h>

// The numbers of the module's metadata. Each area has two nodes, a type and a tag.
enum { EMPTY_NODE, MOSTLY_TRUE_NODE = MOSTLY_TRUE, MOSTLY_FALSE_NODE = MOSTLY_FALSE, ROOT_NODE, FIRST_AREA_NODE };

// Constants up to this size stand in the text, wherever it is known which element is read.
enum { MAX_WRITTEN_CONSTANT = 16 };

// ---- Control

void ts_write_label(LoopWriter *writer, int label) {
    ts_text_printf(&writer->text, "v%d:\n", label);
}

void ts_write_jump(LoopWriter *writer, int label) {
    ts_text_printf(&writer->text, "  br label %%v%d\n", label);
}

void ts_write_branch(LoopWriter *writer, NativeValue condition, BranchOdds odds, int if_true, int if_false) {
    assert(condition.dtype == TS_BOOL && condition.lanes == 1);
    ts_text_printf(&writer->text, "  br i1 %%v%d, label %%v%d, label %%v%d", condition.name, if_true, if_false);
    if (odds != EITHER_WAY)
        ts_text_printf(&writer->text, ", !prof !%d", (int)odds);
    ts_text_printf(&writer->text, "\n");
}

int ts_begin_rare(LoopWriter *writer, NativeValue condition) {
    int rare = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    ts_write_branch(writer, condition, MOSTLY_FALSE, rare, after);
    ts_write_label(writer, rare);
    return after;
}

void ts_end_rare(LoopWriter *writer, int label) {
    ts_write_jump(writer, label);
    ts_write_label(writer, label);
}

// ---- Values

NativeValue ts_write_number(LoopWriter *writer, DType dtype, int lanes, double number) {
    double element;
    ts_store_f64(dtype, &element, number);
    return ts_emit_constant(&writer->text, dtype, lanes, &element);
}

NativeValue ts_write_integer(LoopWriter *writer, int lanes, int64_t integer) {
    return ts_emit_constant(&writer->text, TS_I64, lanes, &integer);
}

NativeValue ts_write_cast(LoopWriter *writer, NativeValue x, DType dtype) {
    return x.dtype == dtype ? x : ts_emit_step(&writer->text, IR_CAST, dtype, &x);
}

static DType result_of(IrOpcode opcode, DType operand) {
    return opcode >= IR_IS_NAN ? TS_BOOL : operand;
}

NativeValue ts_write_unary(LoopWriter *writer, IrOpcode opcode, NativeValue x) {
    return ts_emit_step(&writer->text, opcode, result_of(opcode, x.dtype), &x);
}

NativeValue ts_write_binary(LoopWriter *writer, IrOpcode opcode, NativeValue a, NativeValue b) {
    assert(a.dtype == b.dtype);
    return ts_emit_step(&writer->text, opcode, result_of(opcode, a.dtype), (NativeValue[]){a, b});
}

NativeValue ts_write_where(LoopWriter *writer, NativeValue condition, NativeValue a, NativeValue b) {
    return ts_emit_step(&writer->text, IR_WHERE, a.dtype, (NativeValue[]){condition, a, b});
}

NativeValue ts_write_lane(LoopWriter *writer, NativeValue vector, int lane) {
    if (vector.lanes == 1)
        return vector;
    int name = ts_text_value(&writer->text, "extractelement %s %%v%d, i32 %d", NATIVE_TYPE(vector.dtype, vector.lanes),
                             vector.name, lane);
    return (NativeValue){name, vector.dtype, 1};
}

NativeValue ts_write_with_lane(LoopWriter *writer, NativeValue vector, int lane, NativeValue element) {
    vector.name = ts_text_value(&writer->text, "insertelement %s %%v%d, %s %%v%d, i32 %d",
                                NATIVE_TYPE(vector.dtype, vector.lanes), vector.name, NATIVE_TYPE(vector.dtype, 1),
                                element.name, lane);
    return vector;
}

NativeValue ts_write_any(LoopWriter *writer, NativeValue flags) {
    if (flags.lanes == 1)
        return flags;
    int bits = ts_text_value(&writer->text, "bitcast <%d x i1> %%v%d to i%d", flags.lanes, flags.name, flags.lanes);
    return (NativeValue){ts_text_value(&writer->text, "icmp ne i%d %%v%d, 0", flags.lanes, bits), TS_BOOL, 1};
}

NativeVariable ts_write_variable(LoopWriter *writer, NativeValue initial) {
    NativeVariable variable = {{ts_text_name(&writer->text), initial.dtype, initial.lanes}};
    ts_text_printf(&writer->prologue, "  %%v%d = alloca %s\n", variable.address.name,
                   NATIVE_TYPE(initial.dtype, initial.lanes));
    ts_write_set(writer, variable, initial);
    return variable;
}

NativeValue ts_write_get(LoopWriter *writer, NativeVariable variable) {
    NativeValue value = variable.address;
    value.name = ts_text_value(&writer->text, "load %s, ptr %%v%d", NATIVE_TYPE(value.dtype, value.lanes), value.name);
    return value;
}

void ts_write_set(LoopWriter *writer, NativeVariable variable, NativeValue value) {
    assert(value.dtype == variable.address.dtype && value.lanes == variable.address.lanes);
    ts_text_printf(&writer->text, "  store %s %%v%d, ptr %%v%d\n", NATIVE_TYPE(value.dtype, value.lanes), value.name,
                   variable.address.name);
}

void ts_write_update(LoopWriter *writer, NativeVariable variable, IrOpcode opcode, NativeValue value) {
    ts_write_set(writer, variable, ts_write_binary(writer, opcode, ts_write_get(writer, variable), value));
}

// ---- Indices

NativeIndex ts_index_plus(LoopWriter *writer, NativeIndex index, NativeIndex more, int64_t factor) {
    index.known += more.known * factor;
    if (more.name == NO_NAME || factor == 0)
        return index;
    int term = more.name;
    if (factor != 1)
        term = ts_text_value(&writer->text, "mul nsw i64 %%v%d, %" PRId64, term, factor);
    if (index.name != NO_NAME)
        term = ts_text_value(&writer->text, "add nsw i64 %%v%d, %%v%d", index.name, term);
    return (NativeIndex){index.known, term};
}

NativeValue ts_index_value(LoopWriter *writer, NativeIndex index) {
    if (index.name == NO_NAME)
        return ts_write_integer(writer, 1, index.known);
    if (index.known != 0)
        index.name = ts_text_value(&writer->text, "add nsw i64 %%v%d, %" PRId64, index.name, index.known);
    return (NativeValue){index.name, TS_I64, 1};
}

// ---- Views

static size_t region_bytes(const LoopWriter *writer, const Tensor *slot) {
    return writer->storage->plan->regions[ts_slot(slot)->region].bytes;
}

// Knowing how much may be read there lets LLVM move loads out of loops.
static int block_address(LoopWriter *writer, const Tensor *slot) {
    size_t readable = (size_t)ts_dtype_size(slot->dtype);
    if (ts_slot(slot)->home != IN_CONSTANT)
        readable = region_bytes(writer, slot);
    else if (slot->contiguous)
        readable = ts_bytes(slot);
    int entry = ts_text_value(&writer->text, "getelementptr inbounds ptr, ptr %%blocks, i64 %d",
                              ts_block_of(writer->storage, slot));
    return ts_text_value(&writer->text,
                         "load ptr, ptr %%v%d, !invariant.load !%d, !dereferenceable !{i64 %zu}, !align !{i64 %d}",
                         entry, EMPTY_NODE, readable, (int)ts_min(ts_dtype_size(slot->dtype), sizeof(int64_t)));
}

NativeView ts_view_of(LoopWriter *writer, const Tensor *slot) {
    assert(slot->size > 0);
    int64_t start = ts_offset_in_block(slot) / ts_dtype_size(slot->dtype);
    NativeView view = {.dtype = slot->dtype, .address = NO_NAME, .area = LOCAL_AREA, .start = ts_known_index(start)};
    for (int axis = 0; axis < ts_rank(slot); axis++)
        view.strides[axis] = ts_dim(slot, axis) > 1 ? slot->strides[axis] : 0;
    const RegionUse *use = ts_region_use(writer->storage, slot);
    if (ts_is_literal(slot) || (!use && slot->size <= MAX_WRITTEN_CONSTANT))
        view.constant = slot->data;
    if (use && use->is_local) {
        view.address = writer->locals[ts_slot(slot)->region];
    } else if (!ts_is_literal(slot)) {
        view.address = block_address(writer, slot);
        view.area = FIRST_BLOCK_AREA + ts_block_of(writer->storage, slot);
        view.is_invariant = !use || !use->is_written;
    }
    return view;
}

NativeView ts_broadcast_view(LoopWriter *writer, const Tensor *slot, int rank, int end) {
    NativeView own = ts_view_of(writer, slot);
    NativeView view = own;
    for (int axis = 0; axis < TS_MAX_RANK; axis++) {
        int own_axis = axis - (end - rank);
        view.strides[axis] = own_axis >= 0 && own_axis < rank ? own.strides[own_axis] : 0;
    }
    return view;
}

void ts_lay_out(NativeView *view, const Shape *space, Axes axes) {
    int64_t stride = 1;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        view->strides[axis] = ts_has_axis(axes, axis) ? stride : 0;
        if (ts_has_axis(axes, axis))
            stride *= space->dim[axis];
    }
}

// ---- Loads and stores

AreaTag ts_area_tag(int area, bool is_invariant) {
    AreaTag tag = {""};
    if (is_invariant)
        snprintf(tag.text, sizeof tag.text, ", !invariant.load !%d", EMPTY_NODE);
    else if (area != LOCAL_AREA)
        snprintf(tag.text, sizeof tag.text, ", !tbaa !%d", FIRST_AREA_NODE + 2 * area + 1);
    return tag;
}

// In memory a boolean is a byte.
static DType stored_dtype(DType dtype) {
    return dtype == TS_BOOL ? TS_U8 : dtype;
}

static int element_address(LoopWriter *writer, const NativeView *view, NativeIndex at) {
    NativeType type = ts_native_type(stored_dtype(view->dtype), 1);
    if (at.name != NO_NAME)
        return ts_text_value(&writer->text, "getelementptr inbounds %s, ptr %%v%d, i64 %%v%d", type.text, view->address,
                             ts_index_value(writer, at).name);
    if (at.known == 0)
        return view->address;
    return ts_text_value(&writer->text, "getelementptr inbounds %s, ptr %%v%d, i64 %" PRId64, type.text, view->address,
                         at.known);
}

static NativeValue load_adjacent(LoopWriter *writer, const NativeView *view, NativeIndex at, int lanes) {
    if (view->constant && at.name == NO_NAME && lanes == 1)
        return ts_emit_constant(&writer->text, view->dtype, 1, view->constant + at.known * ts_dtype_size(view->dtype));
    DType stored = stored_dtype(view->dtype);
    int address = element_address(writer, view, at);
    int name = ts_text_value(&writer->text, "load %s, ptr %%v%d, align %d%s", NATIVE_TYPE(stored, lanes), address,
                             ts_dtype_size(stored), ts_area_tag(view->area, view->is_invariant).text);
    return ts_write_cast(writer, (NativeValue){name, stored, lanes}, view->dtype);
}

NativeValue ts_write_load(LoopWriter *writer, const NativeView *view, NativeIndex at, int64_t stride, int lanes) {
    if (view->address == NO_NAME)
        return ts_emit_constant(&writer->text, view->dtype, lanes, view->constant);
    if (lanes == 1 || stride == 1)
        return load_adjacent(writer, view, at, lanes);
    NativeValue vector = ts_emit_splat(&writer->text, load_adjacent(writer, view, at, 1), lanes);
    for (int lane = 1; lane < lanes && stride != 0; lane++) {
        at.known += stride;
        vector = ts_write_with_lane(writer, vector, lane, load_adjacent(writer, view, at, 1));
    }
    return vector;
}

static void store_adjacent(LoopWriter *writer, const NativeView *view, NativeIndex at, NativeValue value) {
    value = ts_write_cast(writer, value, stored_dtype(value.dtype));
    int address = element_address(writer, view, at);
    ts_text_printf(&writer->text, "  store %s %%v%d, ptr %%v%d, align %d%s\n", NATIVE_TYPE(value.dtype, value.lanes),
                   value.name, address, ts_dtype_size(value.dtype), ts_area_tag(view->area, false).text);
}

void ts_write_store(LoopWriter *writer, const NativeView *view, NativeIndex at, int64_t stride, NativeValue value) {
    assert(value.dtype == view->dtype && !view->is_invariant && !view->constant);
    if (stride == 1) {
        store_adjacent(writer, view, at, value);
        return;
    }
    for (int lane = 0; lane < value.lanes; lane++) {
        store_adjacent(writer, view, at, ts_write_lane(writer, value, lane));
        at.known += stride;
    }
}

NativeValue ts_write_scalar(LoopWriter *writer, const Tensor *slot) {
    NativeView view = ts_view_of(writer, slot);
    return ts_write_load(writer, &view, view.start, 0, 1);
}

static void copy_bytes(LoopWriter *writer, int to, int from, size_t bytes) {
    ts_text_declare(&writer->text, "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)");
    ts_text_printf(&writer->text, "  call void @llvm.memcpy.p0.p0.i64(ptr %%v%d, ptr %%v%d, i64 %zu, i1 false)\n", to,
                   from, bytes);
}

void ts_write_memcpy(LoopWriter *writer, const NativeView *to, const NativeView *from, size_t bytes) {
    int source = element_address(writer, from, from->start);
    copy_bytes(writer, element_address(writer, to, to->start), source, bytes);
}

static bool is_local(const LoopWriter *writer, const Tensor *slot) {
    const RegionUse *use = ts_region_use(writer->storage, slot);
    return use && use->is_local;
}

void ts_write_spill(LoopWriter *writer, const Tensor *slot) {
    if (is_local(writer, slot))
        copy_bytes(writer, block_address(writer, slot), writer->locals[ts_slot(slot)->region],
                   region_bytes(writer, slot));
}

void ts_write_reload(LoopWriter *writer, const Tensor *slot) {
    if (is_local(writer, slot))
        copy_bytes(writer, writer->locals[ts_slot(slot)->region], block_address(writer, slot),
                   region_bytes(writer, slot));
}

// The areas are told apart as the types of a language would be.
void ts_write_metadata(LoopWriter *writer) {
    NativeText *text = &writer->text;
    ts_text_printf(text, "!%d = !{}\n!%d = !{!\"areas\"}\n", EMPTY_NODE, ROOT_NODE);
    ts_text_printf(text, "!%d = !{!\"branch_weights\", i32 100000, i32 1}\n", MOSTLY_TRUE_NODE);
    ts_text_printf(text, "!%d = !{!\"branch_weights\", i32 1, i32 100000}\n", MOSTLY_FALSE_NODE);
    for (int area = FRAME_AREA; area < FIRST_BLOCK_AREA + writer->storage->block_count; area++) {
        int type = FIRST_AREA_NODE + 2 * area;
        ts_text_printf(text, "!%d = !{!\"%d\", !%d, i64 0} ", type, area, ROOT_NODE);
        ts_text_printf(text, "!%d = !{!%d, !%d, i64 0} ", type + 1, type, type);
    }
}
