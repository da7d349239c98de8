#include "tensor/compile/native/views.h"

#include <inttypes.h>

// Constants up to this size stand in the text, wherever it is known which element is read.
enum { MAX_WRITTEN_CONSTANT = 16 };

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
                         "load ptr, ptr %%v%d, !invariant.load !{}, !dereferenceable !{i64 %zu}, !align !{i64 %d}",
                         entry, readable, (int)ts_min(ts_dtype_size(slot->dtype), sizeof(int64_t)));
}

// The rounds on the other side of a branch need a value if it is there before this side and wanted after it.
static bool needs_mask(const LoopWriter *writer, const Tensor *slot) {
    const Region *region = &writer->storage->plan->regions[ts_slot(slot)->region];
    const WrittenBody *body = &writer->body;
    return body->has_mask && !ts_step_at(writer, body->opening)->loop && region->first_step <= body->opening &&
           region->last_step > body->closing;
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
        view.is_masked = needs_mask(writer, slot);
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

// In memory a boolean is a byte.
static DType stored_dtype(DType dtype) {
    return dtype == TS_BOOL ? TS_U8 : dtype;
}

// But nothing else sees the local regions of a group, so a mask can stay one there.
static DType accessed_dtype(const LoopWriter *writer, const NativeView *view) {
    return ts_in_group(writer) && view->area == LOCAL_AREA ? view->dtype : stored_dtype(view->dtype);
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
    DType stored = accessed_dtype(writer, view);
    int address = element_address(writer, view, at);
    int name = ts_text_value(&writer->text, "load %s, ptr %%v%d, align %d%s", NATIVE_TYPE(stored, lanes), address,
                             ts_dtype_size(stored), ts_area_tag(view->area, view->is_invariant).text);
    return ts_write_cast(writer, (NativeValue){name, stored, lanes}, view->dtype);
}

static void store_adjacent(LoopWriter *writer, const NativeView *view, NativeIndex at, NativeValue value) {
    value = ts_write_cast(writer, value, accessed_dtype(writer, view));
    int address = element_address(writer, view, at);
    ts_text_printf(&writer->text, "  store %s %%v%d, ptr %%v%d, align %d%s\n", NATIVE_TYPE(value.dtype, value.lanes),
                   value.name, address, ts_dtype_size(value.dtype), ts_area_tag(view->area, false).text);
}

// In a group, each element of a local region is a vector.
static NativeIndex index_in_group(LoopWriter *writer, const NativeView *view, NativeIndex at) {
    writer->refuses_group |= view->lane_offsets != 0;
    return ts_index_plus(writer, ts_known_index(0), at, writer->lanes);
}

static int lane_addresses(LoopWriter *writer, const NativeView *view, NativeIndex at) {
    int first = element_address(writer, view, at);
    return ts_text_value(&writer->text, "getelementptr %s, ptr %%v%d, <%d x i64> %%v%d",
                         NATIVE_TYPE(stored_dtype(view->dtype), 1), first, writer->lanes, view->lane_offsets);
}

static NativeValue load_in_group(LoopWriter *writer, const NativeView *view, NativeIndex at) {
    int lanes = writer->lanes;
    if (view->area == LOCAL_AREA)
        return load_adjacent(writer, view, index_in_group(writer, view, at), lanes);
    if (!view->lane_offsets)
        return ts_emit_splat(&writer->text, load_adjacent(writer, view, at, 1), lanes);
    DType stored = stored_dtype(view->dtype);
    NativeType type = ts_native_type(stored, lanes);
    NativeType suffix = ts_mangled_type(stored, lanes);
    ts_text_declare(&writer->text, "declare %s @llvm.masked.gather.%s.v%dp0(<%d x ptr>, i32, <%d x i1>, %s)", type.text,
                    suffix.text, lanes, lanes, lanes, type.text);
    int addresses = lane_addresses(writer, view, at);
    int name = ts_text_value(
        &writer->text,
        "call %s @llvm.masked.gather.%s.v%dp0(<%d x ptr> %%v%d, i32 1, <%d x i1> %%v%d, %s zeroinitializer)", type.text,
        suffix.text, lanes, lanes, addresses, lanes, writer->body.mask.name, type.text);
    return ts_write_cast(writer, (NativeValue){name, stored, lanes}, view->dtype);
}

static void store_in_group(LoopWriter *writer, const NativeView *view, NativeIndex at, NativeValue value) {
    int lanes = writer->lanes;
    if (view->area == LOCAL_AREA) {
        store_adjacent(writer, view, index_in_group(writer, view, at), value);
        return;
    }
    writer->refuses_group |= !view->lane_offsets;
    value = ts_write_cast(writer, value, stored_dtype(value.dtype));
    NativeType type = ts_native_type(value.dtype, lanes);
    NativeType suffix = ts_mangled_type(value.dtype, lanes);
    ts_text_declare(&writer->text, "declare void @llvm.masked.scatter.%s.v%dp0(%s, <%d x ptr>, i32, <%d x i1>)",
                    suffix.text, lanes, type.text, lanes, lanes);
    int addresses = lane_addresses(writer, view, at);
    ts_text_printf(&writer->text,
                   "  call void @llvm.masked.scatter.%s.v%dp0(%s %%v%d, <%d x ptr> %%v%d, i32 1, <%d x i1> %%v%d)\n",
                   suffix.text, lanes, type.text, value.name, lanes, addresses, lanes, writer->body.mask.name);
}

NativeValue ts_write_load(LoopWriter *writer, const NativeView *view, NativeIndex at, int64_t stride, int lanes) {
    if (view->address == NO_NAME)
        return ts_emit_constant(&writer->text, view->dtype, lanes, view->constant);
    if (ts_in_group(writer))
        return load_in_group(writer, view, at);
    if (lanes == 1 || stride == 1)
        return load_adjacent(writer, view, at, lanes);
    NativeValue vector = ts_emit_splat(&writer->text, load_adjacent(writer, view, at, 1), lanes);
    for (int lane = 1; lane < lanes && stride != 0; lane++) {
        at.known += stride;
        vector = ts_write_with_lane(writer, vector, lane, load_adjacent(writer, view, at, 1));
    }
    return vector;
}

void ts_write_store(LoopWriter *writer, const NativeView *view, NativeIndex at, int64_t stride, NativeValue value) {
    assert(value.dtype == view->dtype && !view->is_invariant && !view->constant);
    if (view->is_masked)
        value = ts_write_where(writer, writer->body.mask, value, ts_write_load(writer, view, at, stride, value.lanes));
    if (ts_in_group(writer))
        store_in_group(writer, view, at, value);
    else if (stride == 1)
        store_adjacent(writer, view, at, value);
    else
        for (int lane = 0; lane < value.lanes; lane++, at.known += stride)
            store_adjacent(writer, view, at, ts_write_lane(writer, value, lane));
}

NativeValue ts_write_scalar(LoopWriter *writer, const Tensor *slot) {
    NativeView view = ts_view_of(writer, slot);
    return ts_write_load(writer, &view, view.start, 0, writer->lanes);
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
