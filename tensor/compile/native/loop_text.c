#include "tensor/compile/native/loop_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tensor/compile/control.h"
#include "tensor/compile/native/steps.h"

// A loop that surely ends within this many operations on elements does not look for interrupts.
static const double MAX_UNPOLLED = 1e6;

static const Step *step_at(const LoopWriter *writer, size_t step) {
    return &writer->storage->plan->steps[step];
}

// ---- Calling back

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

static void write_call(LoopWriter *writer) {
    const Step *step = step_at(writer, writer->step);
    for (int i = 0; i < step->input_count + step->output_count; i++)
        if (i < step->input_count || (step->kind == STEP_RUN && is_older(writer, step->tensors[i], writer->step)))
            ts_write_spill(writer, step->tensors[i]);
    call_run_step(writer);
    for (int i = 0; i < step->output_count; i++)
        ts_write_reload(writer, ts_step_outputs(step)[i]);
}

static void write_call_of_loop(LoopWriter *writer, size_t start) {
    const Step *opening = step_at(writer, start);
    for (const Step *step = opening; step <= step_at(writer, opening->partner); step++)
        for (int i = 0; i < step->input_count; i++)
            if (is_older(writer, step->tensors[i], start + 1))
                ts_write_spill(writer, step->tensors[i]);
    writer->step = start;
    call_run_step(writer);
    for (int i = 0; i < opening->input_count; i++)
        ts_write_reload(writer, opening->tensors[i]);
}

void ts_write_fallback(LoopWriter *writer, NativeValue condition) {
    int label = ts_begin_rare(writer, condition);
    write_call(writer);
    ts_end_rare(writer, label);
}

void ts_write_failure(LoopWriter *writer, NativeValue condition, Tensor *const *slots, int count) {
    int label = ts_begin_rare(writer, condition);
    for (int i = 0; i < count; i++)
        ts_write_spill(writer, slots[i]);
    end_by_returning(writer, label, step_number(writer));
}

static void write_poll(LoopWriter *writer) {
    int flag = context_pointer(writer, offsetof(LoopContext, interrupt));
    NativeValue byte = {ts_text_value(&writer->text, "load volatile i8, ptr %%v%d", flag), TS_U8, 1};
    end_by_returning(writer, ts_begin_rare(writer, ts_write_cast(writer, byte, TS_BOOL)), LOOP_INTERRUPTED);
}

// ---- Frames

enum { MARK_WORDS = sizeof(FrameMark) / sizeof(int64_t) };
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

// ---- Steps

static bool inline_primitive(LoopWriter *writer, const Step *step) {
    switch (step->call.op->primitive) {
    case PRIM_COPY:
    case PRIM_NARROW: return ts_inline_copy(writer, step);
    case PRIM_CONCAT: return ts_inline_concat(writer, step);
    case PRIM_GATHER:
    case PRIM_PUT:
    case PRIM_PUT_ADD: return ts_inline_selection(writer, step);
    case PRIM_MATMUL: return ts_inline_product(writer, step);
    case PRIM_SOLVE:
    case PRIM_INVERSE: return ts_inline_solve(writer, step);
    case PRIM_UNIFORM:
    case PRIM_NORMAL:
    case PRIM_RANDOM_INTEGERS: return ts_inline_draw(writer, step);
    default: return false;
    }
}

static bool inline_step(LoopWriter *writer, const Step *step) {
    for (int i = 0; i < step->input_count + step->output_count; i++)
        if (step->tensors[i]->size == 0 || !ts_is_real(step->tensors[i]->dtype))
            return false;
    switch (step->kind) {
    case STEP_LAUNCH: return ts_inline_kernel(writer, step);
    case STEP_RUN: return inline_primitive(writer, step);
    case STEP_CHECK: return ts_inline_check(writer, step);
    case STEP_PUSH: return ts_inline_push(writer, step);
    case STEP_POP: return ts_inline_pop(writer, step);
    case STEP_HOST: return false;
    default: return ts_inline_moves(writer, step);
    }
}

static void write_step(LoopWriter *writer, size_t step) {
    writer->step = step;
    if (!inline_step(writer, step_at(writer, step)))
        write_call(writer);
}

// ---- Loops and branches

static void write_body(LoopWriter *writer, size_t opening, NativeVariable rounds);

// The most operations on elements that a loop can take.
static double most_operations(const LoopWriter *writer, size_t start) {
    const Step *opening = step_at(writer, start);
    if (opening->loop->rounds == UNKNOWN_ROUNDS)
        return INFINITY;
    double in_round = 0;
    for (size_t i = start + 1; i <= opening->partner; i++) {
        const Step *step = step_at(writer, i);
        if (step->kind == STEP_LOOP) {
            in_round += most_operations(writer, i);
            i = step->partner;
            continue;
        }
        double elements = (double)(step->work - WORK_OF_STEP + 1);
        in_round += step->kind == STEP_LAUNCH ? elements * step->launch.kernel->value_count : elements;
    }
    return in_round * (double)ts_max(opening->loop->rounds, 1);
}

// Only the outermost loop of a function can run on several threads.
static bool wants_own_code(const LoopWriter *writer, size_t start) {
    const PlanLoop *loop = step_at(writer, start)->loop;
    return loop->independent && !writer->storage->is_parallel && most_operations(writer, start) > MIN_PARALLEL_WORK;
}

// The top of the frames before a loop that drops them.
typedef struct {
    NativeValue words[MARK_WORDS];
} SavedMark;

static SavedMark save_mark(LoopWriter *writer, size_t start) {
    SavedMark mark = {0};
    if (!step_at(writer, start)->loop->drops_frames)
        return mark;
    NativeView top = frame_top(writer);
    for (int i = 0; i < MARK_WORDS; i++)
        mark.words[i] = ts_write_load(writer, &top, ts_known_index(i), 0, 1);
    return mark;
}

static void write_round(LoopWriter *writer, size_t start, const SavedMark *mark, NativeVariable rounds) {
    write_body(writer, start, rounds);
    if (step_at(writer, start)->loop->drops_frames) {
        NativeView top = frame_top(writer);
        for (int i = 0; i < MARK_WORDS; i++)
            ts_write_store(writer, &top, ts_known_index(i), 0, mark->words[i]);
    }
    ts_write_update(writer, rounds, IR_ADD, ts_write_integer(writer, 1, 1));
    if (most_operations(writer, start) > MAX_UNPOLLED)
        write_poll(writer);
}

static void write_loop(LoopWriter *writer, size_t start, NativeVariable rounds) {
    const Tensor *condition = step_at(writer, start)->tensors[0];
    int again = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    SavedMark mark = save_mark(writer, start);
    ts_write_branch(writer, ts_write_scalar(writer, condition), EITHER_WAY, again, after);
    ts_write_label(writer, again);
    write_round(writer, start, &mark, rounds);
    ts_write_branch(writer, ts_write_scalar(writer, condition), EITHER_WAY, again, after);
    ts_write_label(writer, after);
}

static void write_share_of_loop(LoopWriter *writer, size_t start, NativeVariable rounds) {
    NativeValue first = {ts_text_value(&writer->text, "add i64 %%first, 0"), TS_I64, 1};
    NativeValue end = {ts_text_value(&writer->text, "add i64 %%end, 0"), TS_I64, 1};
    NativeVariable next = ts_write_variable(writer, first);
    int again = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    SavedMark mark = save_mark(writer, start);
    ts_write_jump(writer, again);
    ts_write_label(writer, again);
    NativeView counter = ts_view_of(writer, step_at(writer, start)->tensors[ROUND_COUNTER]);
    ts_write_store(writer, &counter, counter.start, 0, ts_write_get(writer, next));
    write_round(writer, start, &mark, rounds);
    ts_write_update(writer, next, IR_ADD, ts_write_integer(writer, 1, 1));
    NativeValue more = ts_write_binary(writer, IR_LESS, ts_write_get(writer, next), end);
    ts_write_branch(writer, more, EITHER_WAY, again, after);
    ts_write_label(writer, after);
}

static void write_branch(LoopWriter *writer, size_t start, NativeVariable rounds) {
    size_t openings[] = {start, step_at(writer, start)->partner};
    int sides[2];
    sides[0] = ts_text_name(&writer->text);
    sides[1] = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    NativeValue condition = ts_write_scalar(writer, step_at(writer, start)->tensors[0]);
    ts_write_branch(writer, condition, EITHER_WAY, sides[0], sides[1]);
    for (int side = 0; side < 2; side++) {
        ts_write_label(writer, sides[side]);
        write_body(writer, openings[side], rounds);
        ts_write_jump(writer, after);
    }
    ts_write_label(writer, after);
}

// The steps between two that bracket a body, and the moves of the second.
static void write_body(LoopWriter *writer, size_t opening, NativeVariable rounds) {
    size_t closing = step_at(writer, opening)->partner;
    for (size_t i = opening + 1; i < closing; i++) {
        const Step *step = step_at(writer, i);
        if (step->kind == STEP_LOOP) {
            if (wants_own_code(writer, i))
                write_call_of_loop(writer, i);
            else
                write_loop(writer, i, rounds);
            i = step->partner;
        } else if (step->kind == STEP_IF) {
            write_branch(writer, i, rounds);
            i = step_at(writer, step->partner)->partner;
        } else {
            write_step(writer, i);
        }
    }
    write_step(writer, closing);
}

// ---- The function

// They start as zeros, since a value that is unset may still be copied. They are named in the order of their first
// use, which is the same for equal loops in different plans.
static void allocate_locals(LoopWriter *writer) {
    const LoopStorage *storage = writer->storage;
    for (size_t i = 0; i < storage->plan->region_count; i++)
        writer->locals[i] = NO_NAME;
    ts_text_declare(&writer->text, "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)");
    for (const Step *step = step_at(writer, storage->start); step <= step_at(writer, storage->end); step++) {
        for (int i = 0; i < step->input_count + step->output_count; i++) {
            const RegionUse *use = ts_region_use(storage, step->tensors[i]);
            size_t region = ts_slot(step->tensors[i])->region;
            if (!use || !use->is_local || writer->locals[region] != NO_NAME)
                continue;
            int name = ts_text_name(&writer->text);
            size_t bytes = storage->plan->regions[region].bytes;
            ts_text_printf(&writer->prologue, "  %%v%d = alloca [%zu x i8], align 8", name, bytes);
            ts_text_printf(&writer->prologue, " call void @llvm.memset.p0.i64(ptr %%v%d, i8 0, i64 %zu, i1 false)\n",
                           name, bytes);
            writer->locals[region] = name;
        }
    }
}

// Of what a loop writes, only the carried values are there before it and wanted after it.
static void write_function(LoopWriter *writer) {
    const LoopStorage *storage = writer->storage;
    const Step *opening = step_at(writer, storage->start);
    allocate_locals(writer);
    NativeVariable rounds = ts_write_variable(writer, ts_write_integer(writer, 1, 0));
    if (storage->is_parallel) {
        write_share_of_loop(writer, storage->start, rounds);
    } else {
        for (int i = 0; i < opening->input_count; i++)
            ts_write_reload(writer, opening->tensors[i]);
        write_loop(writer, storage->start, rounds);
        for (int i = 0; i < opening->input_count; i++)
            ts_write_spill(writer, opening->tensors[i]);
    }
    NativeValue total = ts_write_get(writer, rounds);
    ts_emit_store(&writer->text, total, context_field(writer, offsetof(LoopContext, rounds)));
    ts_text_printf(&writer->text, "  ret i64 %d\n}\n", LOOP_DONE);
    ts_write_metadata(writer);
}

void ts_write_loop(NativeText *module, const LoopStorage *storage) {
    LoopWriter writer = {.storage = storage, .locals = calloc(storage->plan->region_count, sizeof(int))};
    if (!writer.locals) {
        module->failed = true;
        return;
    }
    ts_text_printf(&writer.prologue,
                   "define i64 @entry(ptr align 8 dereferenceable(%zu) %%context, "
                   "ptr align 8 dereferenceable(%zu) %%blocks, i64 %%first, i64 %%end) nounwind {\n",
                   sizeof(LoopContext), (size_t)storage->block_count * sizeof(char *));
    write_function(&writer);
    size_t length;
    const char *body = ts_text_finish(&writer.text, &length);
    *module = writer.prologue;
    module->names = writer.text.names;
    module->failed |= !body;
    if (body)
        ts_text_printf(module, "%s", body);
    ts_text_free(&writer.text);
    free(writer.locals);
}
