#include "tensor/compile/native/loop_text.h"

#include <math.h>
#include <stdlib.h>

#include "tensor/backend/cpu/native/llvm.h"
#include "tensor/compile/control.h"
#include "tensor/compile/native/steps.h"

// A loop that surely ends within this many operations on elements does not look for interrupts.
static const double MAX_UNPOLLED = 1e6;

// Groups are for short bodies, whose values fit in registers, on processors with masks and gathers.
enum { MAX_NAMES_WITH_GROUPS = 6000, MIN_GROUP_SIZE = 8, MIN_GROUPS = 8, MAX_SHORT_SIDE = 4 };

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
    if (!inline_step(writer, ts_step_at(writer, step)))
        ts_write_call(writer);
}

// ---- Loops and branches

static void write_body(LoopWriter *writer, size_t opening, NativeValue mask, NativeVariable rounds);

// The most operations on elements that a loop can take.
static double most_operations(const LoopWriter *writer, size_t start) {
    const Step *opening = ts_step_at(writer, start);
    if (opening->loop->rounds == UNKNOWN_ROUNDS)
        return INFINITY;
    double in_round = 0;
    for (size_t i = start + 1; i <= opening->partner; i++) {
        const Step *step = ts_step_at(writer, i);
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
    const PlanLoop *loop = ts_step_at(writer, start)->loop;
    return loop->independent && !writer->storage->is_parallel && most_operations(writer, start) > MIN_PARALLEL_WORK;
}

// A group pushes no frames.
static bool drops_frames(const LoopWriter *writer, size_t start) {
    return ts_step_at(writer, start)->loop->drops_frames && !ts_in_group(writer);
}

static void write_round(LoopWriter *writer, size_t start, NativeValue mask, NativeVariable rounds) {
    SavedMark mark = drops_frames(writer, start) ? ts_write_save_mark(writer) : (SavedMark){0};
    write_body(writer, start, mask, rounds);
    if (drops_frames(writer, start))
        ts_write_restore_mark(writer, &mark);
    ts_write_update(writer, rounds, IR_ADD, ts_write_integer(writer, 1, 1));
    if (most_operations(writer, start) > MAX_UNPOLLED)
        ts_write_poll(writer);
}

static void write_loop(LoopWriter *writer, size_t start, NativeVariable rounds) {
    const Tensor *condition = ts_step_at(writer, start)->tensors[0];
    int again = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    ts_write_branch(writer, ts_write_scalar(writer, condition), EITHER_WAY, again, after);
    ts_write_label(writer, again);
    write_round(writer, start, writer->body.mask, rounds);
    ts_write_branch(writer, ts_write_scalar(writer, condition), EITHER_WAY, again, after);
    ts_write_label(writer, after);
}

static void write_branch(LoopWriter *writer, size_t start, NativeVariable rounds) {
    size_t openings[] = {start, ts_step_at(writer, start)->partner};
    int sides[2];
    sides[0] = ts_text_name(&writer->text);
    sides[1] = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    NativeValue condition = ts_write_scalar(writer, ts_step_at(writer, start)->tensors[0]);
    ts_write_branch(writer, condition, EITHER_WAY, sides[0], sides[1]);
    for (int side = 0; side < 2; side++) {
        ts_write_label(writer, sides[side]);
        write_body(writer, openings[side], writer->body.mask, rounds);
        ts_write_jump(writer, after);
    }
    ts_write_label(writer, after);
}

typedef enum { SAVE_ALL, SAVE_UNDER_MASK, RESTORE } Saving;

// The copies of a loop's carried values have consecutive names.
static void copy_carried(LoopWriter *writer, const Step *opening, int first_copy, Saving saving) {
    for (int i = 0; i < opening->input_count; i++) {
        const Tensor *slot = opening->tensors[i];
        NativeView value = ts_view_of(writer, slot);
        NativeView copy = value;
        copy.address = first_copy + i;
        copy.is_masked = saving == SAVE_UNDER_MASK;
        value.is_masked = false;
        if (saving == RESTORE)
            ts_write_copy(writer, &slot->shape, &value, &copy);
        else
            ts_write_copy(writer, &slot->shape, &copy, &value);
    }
}

// A lane whose loop has ended goes on computing, and only a copy of its values stops changing. So no round has to wait
// for the mask that the last one gives.
static void write_loop_in_group(LoopWriter *writer, size_t start, NativeVariable rounds) {
    const Step *opening = ts_step_at(writer, start);
    int first_copy = writer->text.names;
    for (int i = 0; i < opening->input_count; i++)
        ts_write_allocation(writer, ts_text_name(&writer->text), ts_bytes(opening->tensors[i]));
    int again = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    NativeValue outer = writer->body.mask;
    copy_carried(writer, opening, first_copy, SAVE_ALL);
    NativeValue enters = ts_write_binary(writer, IR_AND, outer, ts_write_scalar(writer, opening->tensors[0]));
    NativeVariable mask = ts_write_variable(writer, enters);
    ts_write_branch(writer, ts_write_any(writer, enters), EITHER_WAY, again, after);

    ts_write_label(writer, again);
    writer->body.mask = ts_write_get(writer, mask);
    write_round(writer, start, writer->body.mask, rounds);
    copy_carried(writer, opening, first_copy, SAVE_UNDER_MASK);
    NativeValue goes_on = ts_write_scalar(writer, opening->tensors[0]);
    ts_write_update(writer, mask, IR_AND, goes_on);
    ts_write_branch(writer, ts_write_any(writer, goes_on), EITHER_WAY, again, after);

    ts_write_label(writer, after);
    writer->body.mask = outer;
    copy_carried(writer, opening, first_copy, RESTORE);
}

// A side is passed over if no round takes it, unless it is so short that asking would take longer.
static void write_branch_in_group(LoopWriter *writer, size_t start, NativeVariable rounds) {
    size_t openings[] = {start, ts_step_at(writer, start)->partner};
    NativeValue condition = ts_write_scalar(writer, ts_step_at(writer, start)->tensors[0]);
    NativeValue conditions[] = {condition, ts_write_unary(writer, IR_NOT, condition)};
    for (int side = 0; side < 2; side++) {
        int taken = ts_text_name(&writer->text);
        int after = ts_text_name(&writer->text);
        if (ts_step_at(writer, openings[side])->partner - openings[side] <= MAX_SHORT_SIDE)
            ts_write_jump(writer, taken);
        else
            ts_write_branch(writer, ts_write_any(writer, conditions[side]), EITHER_WAY, taken, after);
        ts_write_label(writer, taken);
        write_body(writer, openings[side], ts_write_binary(writer, IR_AND, writer->body.mask, conditions[side]),
                   rounds);
        ts_write_jump(writer, after);
        ts_write_label(writer, after);
    }
}

// The steps between two that bracket a body, and the moves of the second.
static void write_body(LoopWriter *writer, size_t opening, NativeValue mask, NativeVariable rounds) {
    size_t closing = ts_step_at(writer, opening)->partner;
    WrittenBody outer = writer->body;
    writer->body = (WrittenBody){opening, closing, mask};
    for (size_t i = opening + 1; i < closing; i++) {
        const Step *step = ts_step_at(writer, i);
        if (step->kind == STEP_LOOP) {
            if (wants_own_code(writer, i))
                ts_write_call_of_loop(writer, i);
            else
                (ts_in_group(writer) ? write_loop_in_group : write_loop)(writer, i, rounds);
            i = step->partner;
        } else if (step->kind == STEP_IF) {
            (ts_in_group(writer) ? write_branch_in_group : write_branch)(writer, i, rounds);
            i = ts_step_at(writer, step->partner)->partner;
        } else {
            write_step(writer, i);
        }
    }
    write_step(writer, closing);
    writer->body = outer;
}

// ---- The function

// They start as zeros, since a value that is unset may still be copied. They are named in the order of their first
// use, which is the same for equal loops in different plans.
static void allocate_locals(LoopWriter *writer) {
    const LoopStorage *storage = writer->storage;
    for (size_t i = 0; i < storage->plan->region_count; i++)
        writer->locals[i] = NO_NAME;
    for (const Step *step = ts_step_at(writer, storage->start); step <= ts_step_at(writer, storage->end); step++) {
        for (int i = 0; i < step->input_count + step->output_count; i++) {
            const RegionUse *use = ts_region_use(storage, step->tensors[i]);
            size_t region = ts_slot(step->tensors[i])->region;
            if (!use || !use->is_local || writer->locals[region] != NO_NAME)
                continue;
            writer->locals[region] = ts_text_name(&writer->text);
            ts_write_allocation(writer, writer->locals[region], storage->plan->regions[region].bytes);
        }
    }
}

// Of what a loop writes, only the carried values are there before it and wanted after it.
static void write_serial_loop(LoopWriter *writer, NativeVariable rounds) {
    const Step *opening = ts_step_at(writer, writer->storage->start);
    allocate_locals(writer);
    for (int i = 0; i < opening->input_count; i++)
        ts_write_reload(writer, opening->tensors[i]);
    write_loop(writer, writer->storage->start, rounds);
    for (int i = 0; i < opening->input_count; i++)
        ts_write_spill(writer, opening->tensors[i]);
}

// Makes the round of a parallel loop that `next` counts, or a group from there, and advances it.
static void write_counted_round(LoopWriter *writer, int lanes, NativeVariable next, NativeVariable rounds) {
    size_t start = writer->storage->start;
    writer->lanes = lanes;
    writer->body.mask = ts_write_number(writer, TS_BOOL, lanes, true);
    allocate_locals(writer);
    NativeView counter = ts_view_of(writer, ts_step_at(writer, start)->tensors[ROUND_COUNTER]);
    ts_write_store(writer, &counter, counter.start, 0, ts_write_count_up(writer, ts_write_get(writer, next), lanes));
    write_round(writer, start, writer->body.mask, rounds);
    ts_write_update(writer, next, IR_ADD, ts_write_integer(writer, 1, lanes));
}

// Groups start at multiples of their size. So where the threads' shares do too, those decide nothing.
static void write_group(LoopWriter *writer, int size, NativeVariable next, NativeValue end, NativeVariable rounds,
                        int done) {
    NativeValue first = ts_write_get(writer, next);
    NativeValue spare = ts_write_binary(writer, IR_AND, first, ts_write_integer(writer, 1, size - 1));
    NativeValue is_aligned = ts_write_binary(writer, IR_EQUAL, spare, ts_write_integer(writer, 1, 0));
    NativeValue left = ts_write_binary(writer, IR_SUB, end, first);
    NativeValue fits = ts_write_binary(writer, IR_LESS_EQUAL, ts_write_integer(writer, 1, size), left);
    int group = ts_text_name(&writer->text);
    writer->give_up = ts_text_name(&writer->text);
    ts_write_branch(writer, ts_write_binary(writer, IR_AND, is_aligned, fits), EITHER_WAY, group, writer->give_up);
    ts_write_label(writer, group);
    write_counted_round(writer, size, next, rounds);
    ts_write_jump(writer, done);
    ts_write_label(writer, writer->give_up);
}

static void write_parallel_loop(LoopWriter *writer, int group_size, NativeVariable rounds) {
    NativeValue first = {ts_text_value(&writer->text, "add i64 %%first, 0"), TS_I64, 1};
    NativeValue end = {ts_text_value(&writer->text, "add i64 %%end, 0"), TS_I64, 1};
    NativeVariable next = ts_write_variable(writer, first);
    int again = ts_text_name(&writer->text);
    int done = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    ts_write_jump(writer, again);
    ts_write_label(writer, again);
    if (group_size > 1)
        write_group(writer, group_size, next, end, rounds, done);
    write_counted_round(writer, 1, next, rounds);
    ts_write_jump(writer, done);
    ts_write_label(writer, done);
    ts_write_branch(writer, ts_write_binary(writer, IR_LESS, ts_write_get(writer, next), end), EITHER_WAY, again,
                    after);
    ts_write_label(writer, after);
}

static void write_function(LoopWriter *writer, int group_size) {
    ts_text_printf(&writer->prologue,
                   "define i64 @entry(ptr align 8 dereferenceable(%zu) %%context, "
                   "ptr align 8 dereferenceable(%zu) %%blocks, i64 %%first, i64 %%end) " FUNCTION_ATTRIBUTES " {\n",
                   sizeof(LoopContext), (size_t)writer->storage->block_count * sizeof(char *));
    writer->body.mask = ts_write_number(writer, TS_BOOL, 1, true);
    NativeVariable rounds = ts_write_variable(writer, ts_write_integer(writer, 1, 0));
    if (writer->storage->is_parallel)
        write_parallel_loop(writer, group_size, rounds);
    else
        write_serial_loop(writer, rounds);
    ts_write_return(writer, ts_write_get(writer, rounds));
    ts_text_printf(&writer->text, "}\n");
    ts_write_metadata(writer);
}

// Gives false, and leaves the module empty, if there was no use in the groups.
static bool write_module(NativeText *module, const LoopStorage *storage, int group_size) {
    LoopWriter writer = {.storage = storage, .locals = calloc(storage->plan->region_count, sizeof(int)), .lanes = 1};
    if (!writer.locals) {
        module->failed = true;
        return true;
    }
    write_function(&writer, group_size);
    size_t length;
    const char *body = ts_text_finish(&writer.text, &length);
    *module = writer.prologue;
    module->names = writer.text.names;
    module->failed |= !body;
    if (body)
        ts_text_printf(module, "%s", body);
    ts_text_free(&writer.text);
    free(writer.locals);
    if (group_size == 1 || (!writer.refuses_group && module->names <= MAX_NAMES_WITH_GROUPS))
        return true;
    ts_text_free(module);
    return false;
}

// A group is two vectors of doubles, so that one can be computed while the other is waited for.
int ts_write_loop(NativeText *module, const LoopStorage *storage) {
    int size = 2 * ts_native_vector_bytes() / (int)sizeof(double);
    int64_t groups = storage->plan->steps[storage->start].loop->rounds / size;
    bool may_group = storage->is_parallel && storage->is_all_local && size >= MIN_GROUP_SIZE && groups >= MIN_GROUPS;
    if (may_group && write_module(module, storage, size))
        return size;
    write_module(module, storage, 1);
    return 1;
}
