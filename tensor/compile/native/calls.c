#include "tensor/compile/native/calls.h"

#include <inttypes.h>

#include "tensor/compile/native/loop_text.h"

static int context_field(LoopWriter *writer, size_t offset) {
    return ts_text_value(&writer->text, "getelementptr inbounds i8, ptr %%context, i64 %zu", offset);
}

static int context_pointer(LoopWriter *writer, size_t offset) {
    int field = context_field(writer, offset);
    return ts_text_value(&writer->text, "load ptr, ptr %%v%d%s", field, ts_area_tag(LOCAL_AREA, true).text);
}

static NativeValue as_condition(int name) {
    return (NativeValue){name, TS_BOOL, 1};
}

// Ends what ts_begin_rare began, and the function.
static void end_by_returning(LoopWriter *writer, int label, int64_t outcome) {
    ts_text_printf(&writer->text, "  ret i64 %" PRId64 "\n", outcome);
    ts_write_label(writer, label);
}

static int64_t step_number(const LoopWriter *writer) {
    return (int64_t)(writer->step - writer->storage->start);
}

// Whether a slot may hold something from before a step. If it is an output, the step may then update it in part.
static bool is_older(const LoopWriter *writer, const Tensor *slot, size_t step) {
    return ts_slot(slot)->home == IN_CONSTANT ||
           writer->storage->plan->regions[ts_slot(slot)->region].first_step < step;
}

static void call_run_step(LoopWriter *writer) {
    int function = context_pointer(writer, offsetof(LoopContext, run_step));
    int ok = ts_text_value(&writer->text, "call zeroext i1 %%v%d(ptr %%context, i64 %" PRId64 ")", function,
                           step_number(writer));
    int label = ts_begin_rare(writer, ts_write_unary(writer, IR_NOT, as_condition(ok)));
    end_by_returning(writer, label, LOOP_FAILED);
}

void ts_write_call(LoopWriter *writer) {
    writer->refuses_group |= ts_in_group(writer);
    const Step *step = ts_step_at(writer, writer->step);
    for (int i = 0; i < step->input_count + step->output_count; i++)
        if (i < step->input_count || (step->kind == STEP_RUN && is_older(writer, step->tensors[i], writer->step)))
            ts_write_spill(writer, step->tensors[i]);
    call_run_step(writer);
    for (int i = 0; i < step->output_count; i++)
        ts_write_reload(writer, ts_step_outputs(step)[i]);
}

void ts_write_call_of_loop(LoopWriter *writer, size_t start) {
    const Step *opening = ts_step_at(writer, start);
    for (const Step *step = opening; step <= ts_step_at(writer, opening->partner); step++)
        for (int i = 0; i < step->input_count; i++)
            if (is_older(writer, step->tensors[i], start + 1))
                ts_write_spill(writer, step->tensors[i]);
    writer->step = start;
    call_run_step(writer);
    for (int i = 0; i < opening->input_count; i++)
        ts_write_reload(writer, opening->tensors[i]);
}

static void give_up_group(LoopWriter *writer, NativeValue condition) {
    int after = ts_text_name(&writer->text);
    ts_write_branch(writer, condition, MOSTLY_FALSE, writer->give_up, after);
    ts_write_label(writer, after);
}

void ts_write_fallback(LoopWriter *writer, NativeValue condition) {
    if (ts_in_group(writer)) {
        give_up_group(writer, condition);
        return;
    }
    int label = ts_begin_rare(writer, condition);
    ts_write_call(writer);
    ts_end_rare(writer, label);
}

void ts_write_failure(LoopWriter *writer, NativeValue condition, Tensor *const *slots, int count) {
    if (ts_in_group(writer)) {
        give_up_group(writer, condition);
        return;
    }
    int label = ts_begin_rare(writer, condition);
    for (int i = 0; i < count; i++)
        ts_write_spill(writer, slots[i]);
    end_by_returning(writer, label, step_number(writer));
}

void ts_write_poll(LoopWriter *writer) {
    int flag = context_pointer(writer, offsetof(LoopContext, interrupt));
    NativeValue byte = {ts_text_value(&writer->text, "load volatile i8, ptr %%v%d", flag), TS_U8, 1};
    end_by_returning(writer, ts_begin_rare(writer, ts_write_cast(writer, byte, TS_BOOL)), LOOP_INTERRUPTED);
}

void ts_write_return(LoopWriter *writer, NativeValue rounds) {
    ts_emit_store(&writer->text, rounds, context_field(writer, offsetof(LoopContext, rounds)));
    ts_text_printf(&writer->text, "  ret i64 %d\n", LOOP_DONE);
}

// ---- Frames

enum { MARK_NEXT = offsetof(FrameMark, next) / sizeof(int64_t), MARK_END = offsetof(FrameMark, end) / sizeof(int64_t) };

static NativeView frame_top(LoopWriter *writer) {
    int address = context_pointer(writer, offsetof(LoopContext, frame_top));
    return (NativeView){.dtype = TS_I64, .address = address, .area = FRAME_TOP_AREA};
}

int ts_write_new_frame(LoopWriter *writer, size_t bytes) {
    NativeView top = frame_top(writer);
    NativeValue next = ts_write_load(writer, &top, ts_known_index(MARK_NEXT), 0, 1);
    NativeValue end = ts_write_load(writer, &top, ts_known_index(MARK_END), 0, 1);
    NativeValue size = ts_write_integer(writer, 1, (int64_t)bytes);
    NativeValue room = ts_write_binary(writer, IR_SUB, end, next);
    NativeVariable frame = ts_write_variable(writer, next);

    int label = ts_begin_rare(writer, ts_write_binary(writer, IR_LESS, room, size));
    int function = context_pointer(writer, offsetof(LoopContext, new_frame));
    NativeValue fresh = {ts_text_value(&writer->text, "call i64 %%v%d(ptr %%context, i64 %zu)", function, bytes),
                         TS_I64, 1};
    NativeValue is_null = ts_write_binary(writer, IR_EQUAL, fresh, ts_write_integer(writer, 1, 0));
    end_by_returning(writer, ts_begin_rare(writer, is_null), LOOP_FAILED);
    ts_write_set(writer, frame, fresh);
    ts_end_rare(writer, label);

    NativeValue start = ts_write_get(writer, frame);
    ts_write_store(writer, &top, ts_known_index(MARK_NEXT), 0, ts_write_binary(writer, IR_ADD, start, size));
    return ts_text_value(&writer->text, "inttoptr i64 %%v%d to ptr", start.name);
}

SavedMark ts_write_save_mark(LoopWriter *writer) {
    SavedMark mark;
    NativeView top = frame_top(writer);
    for (int i = 0; i < MARK_WORDS; i++)
        mark.words[i] = ts_write_load(writer, &top, ts_known_index(i), 0, 1);
    return mark;
}

void ts_write_restore_mark(LoopWriter *writer, const SavedMark *mark) {
    NativeView top = frame_top(writer);
    for (int i = 0; i < MARK_WORDS; i++)
        ts_write_store(writer, &top, ts_known_index(i), 0, mark->words[i]);
}
