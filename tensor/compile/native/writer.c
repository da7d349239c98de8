#include "tensor/compile/native/writer.h"

// The numbers of the module's metadata. Each area has two nodes, a type and a tag.
enum { ROOT_NODE, MOSTLY_TRUE_NODE = MOSTLY_TRUE, MOSTLY_FALSE_NODE = MOSTLY_FALSE, FIRST_AREA_NODE };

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

NativeValue ts_write_count_up(LoopWriter *writer, NativeValue first, int lanes) {
    NativeValue steps = ts_write_integer(writer, lanes, 0);
    for (int lane = 1; lane < lanes; lane++)
        steps = ts_write_with_lane(writer, steps, lane, ts_write_integer(writer, 1, lane));
    return ts_write_binary(writer, IR_ADD, ts_emit_splat(&writer->text, first, lanes), steps);
}

NativeValue ts_write_any(LoopWriter *writer, NativeValue flags) {
    if (writer->body.has_mask)
        flags = ts_write_binary(writer, IR_AND, flags, writer->body.mask);
    if (flags.lanes == 1)
        return flags;
    int bits = ts_text_value(&writer->text, "bitcast <%d x i1> %%v%d to i%d", flags.lanes, flags.name, flags.lanes);
    return (NativeValue){ts_text_value(&writer->text, "icmp ne i%d %%v%d, 0", flags.lanes, bits), TS_BOOL, 1};
}

void ts_write_allocation(LoopWriter *writer, int name, size_t bytes) {
    bytes *= (size_t)writer->lanes;
    ts_text_declare(&writer->text, "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)");
    ts_text_printf(&writer->prologue, "  %%v%d = alloca [%zu x i8], align 8", name, bytes);
    ts_text_printf(&writer->prologue, " call void @llvm.memset.p0.i64(ptr %%v%d, i8 0, i64 %zu, i1 false)\n", name,
                   bytes);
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

// ---- Metadata

AreaTag ts_area_tag(int area, bool is_invariant) {
    AreaTag tag = {""};
    if (is_invariant)
        snprintf(tag.text, sizeof tag.text, ", !invariant.load !{}");
    else if (area != LOCAL_AREA)
        snprintf(tag.text, sizeof tag.text, ", !tbaa !%d", FIRST_AREA_NODE + 2 * area + 1);
    return tag;
}

// The areas are told apart as the types of a language would be.
void ts_write_metadata(LoopWriter *writer) {
    NativeText *text = &writer->text;
    ts_text_printf(text, "!%d = !{!\"areas\"}\n", ROOT_NODE);
    ts_text_printf(text, "!%d = !{!\"branch_weights\", i32 100000, i32 1}\n", MOSTLY_TRUE_NODE);
    ts_text_printf(text, "!%d = !{!\"branch_weights\", i32 1, i32 100000}\n", MOSTLY_FALSE_NODE);
    for (int area = FRAME_AREA; area < FIRST_BLOCK_AREA + writer->storage->block_count; area++) {
        int type = FIRST_AREA_NODE + 2 * area;
        ts_text_printf(text, "!%d = !{!\"%d\", !%d, i64 0} ", type, area, ROOT_NODE);
        ts_text_printf(text, "!%d = !{!%d, !%d, i64 0} ", type + 1, type, type);
    }
}
