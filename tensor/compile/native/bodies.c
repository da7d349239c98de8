#include "tensor/compile/native/bodies.h"

#include <math.h>

#include "tensor/compile/control.h"
#include "tensor/compile/native/loop_text.h"
#include "tensor/compile/native/steps.h"

// A loop that surely ends within this many operations on elements does not look for interrupts.
static const double MAX_UNPOLLED = 1e6;

// The steps in a side of a branch that cost less than a wrong prediction.
enum { MAX_SHORT_SIDE = 8 };

// ---- Steps

static bool is_real(const Step *step) {
    for (int i = 0; i < step->input_count + step->output_count; i++)
        if (!ts_is_real(step->tensors[i]->dtype))
            return false;
    return true;
}

static bool inline_real_primitive(LoopWriter *writer, const Step *step) {
    switch (step->call.op->primitive) {
    case PRIM_MATMUL: return ts_inline_product(writer, step);
    case PRIM_SOLVE:
    case PRIM_INVERSE: return ts_inline_solve(writer, step);
    case PRIM_DET:
    case PRIM_SLOGDET: return ts_inline_determinant(writer, step);
    case PRIM_CHOLESKY: return ts_inline_cholesky(writer, step);
    case PRIM_UNIFORM:
    case PRIM_NORMAL:
    case PRIM_RANDOM_INTEGERS: return ts_inline_draw(writer, step);
    default: return false;
    }
}

static bool inline_primitive(LoopWriter *writer, const Step *step) {
    switch (step->call.op->primitive) {
    case PRIM_COPY:
    case PRIM_NARROW: return ts_inline_copy(writer, step);
    case PRIM_CONCAT: return ts_inline_concat(writer, step);
    case PRIM_GATHER:
    case PRIM_PUT:
    case PRIM_PUT_ADD: return ts_inline_selection(writer, step);
    default: return is_real(step) && inline_real_primitive(writer, step);
    }
}

static bool inline_step(LoopWriter *writer, const Step *step) {
    for (int i = 0; i < step->input_count + step->output_count; i++)
        if (step->tensors[i]->size == 0 || !ts_is_number(step->tensors[i]->dtype))
            return false;
    switch (step->kind) {
    case STEP_LAUNCH: return ts_inline_kernel(writer, step);
    case STEP_RUN: return inline_primitive(writer, step);
    case STEP_CHECK: return ts_inline_check(writer, step);
    case STEP_PUSH: return is_real(step) && ts_inline_push(writer, step);
    case STEP_POP: return is_real(step) && ts_inline_pop(writer, step);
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

static void write_body(LoopWriter *writer, size_t opening);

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

// Only the outermost loop of a function can run on several threads, and only the interpreter swaps regions.
static bool wants_own_code(const LoopWriter *writer, size_t start) {
    const PlanLoop *loop = ts_step_at(writer, start)->loop;
    if (writer->storage->is_parallel)
        return false;
    return loop->swapped_moves || (loop->independent && most_operations(writer, start) > MIN_PARALLEL_WORK);
}

// A group pushes no frames.
static bool drops_frames(const LoopWriter *writer, size_t start) {
    return ts_step_at(writer, start)->loop->drops_frames && !ts_in_group(writer);
}

void ts_write_round(LoopWriter *writer, size_t start) {
    SavedMark mark = drops_frames(writer, start) ? ts_write_save_mark(writer) : (SavedMark){0};
    write_body(writer, start);
    if (drops_frames(writer, start))
        ts_write_restore_mark(writer, &mark);
    ts_write_update(writer, writer->rounds, IR_ADD, ts_write_integer(writer, 1, 1));
    if (most_operations(writer, start) > MAX_UNPOLLED)
        ts_write_poll(writer);
}

void ts_write_rounds(LoopWriter *writer, size_t start) {
    const Tensor *condition = ts_step_at(writer, start)->tensors[0];
    int again = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    ts_write_branch(writer, ts_write_scalar(writer, condition), EITHER_WAY, again, after);
    ts_write_label(writer, again);
    ts_write_round(writer, start);
    ts_write_branch(writer, ts_write_scalar(writer, condition), EITHER_WAY, again, after);
    ts_write_label(writer, after);
}

static void write_branch(LoopWriter *writer, size_t start) {
    size_t openings[] = {start, ts_step_at(writer, start)->partner};
    int sides[2];
    sides[0] = ts_text_name(&writer->text);
    sides[1] = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    NativeValue condition = ts_write_scalar(writer, ts_step_at(writer, start)->tensors[0]);
    ts_write_branch(writer, condition, EITHER_WAY, sides[0], sides[1]);
    for (int side = 0; side < 2; side++) {
        ts_write_label(writer, sides[side]);
        write_body(writer, openings[side]);
        ts_write_jump(writer, after);
    }
    ts_write_label(writer, after);
}

typedef enum { SAVE_ALL, SAVE_UNDER_MASK, RESTORE } Saving;

// The copies of a loop's carried values have consecutive names.
static void copy_carried(LoopWriter *writer, const Step *opening, int first_copy, Saving saving) {
    for (int i = 0; i < opening->input_count; i++) {
        const Tensor *slot = opening->tensors[i];
        assert(ts_region_use(writer->storage, slot)->is_local);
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
static void write_loop_in_group(LoopWriter *writer, size_t start) {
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
    ts_write_round(writer, start);
    copy_carried(writer, opening, first_copy, SAVE_UNDER_MASK);
    NativeValue goes_on = ts_write_scalar(writer, opening->tensors[0]);
    ts_write_update(writer, mask, IR_AND, goes_on);
    ts_write_branch(writer, ts_write_any(writer, goes_on), EITHER_WAY, again, after);

    ts_write_label(writer, after);
    writer->body.mask = outer;
    copy_carried(writer, opening, first_copy, RESTORE);
}

// A side is passed over if no round takes it, unless it is so short that asking would take longer.
static void write_branch_under_masks(LoopWriter *writer, size_t start) {
    size_t openings[] = {start, ts_step_at(writer, start)->partner};
    NativeValue condition = ts_write_scalar(writer, ts_step_at(writer, start)->tensors[0]);
    NativeValue conditions[] = {condition, ts_write_unary(writer, IR_NOT, condition)};
    WrittenBody outer = writer->body;
    for (int side = 0; side < 2; side++) {
        int taken = ts_text_name(&writer->text);
        int after = ts_text_name(&writer->text);
        if (ts_step_at(writer, openings[side])->partner - openings[side] <= MAX_SHORT_SIDE)
            ts_write_jump(writer, taken);
        else
            ts_write_branch(writer, ts_write_any(writer, conditions[side]), EITHER_WAY, taken, after);
        ts_write_label(writer, taken);
        writer->body.has_mask = true;
        writer->body.mask = ts_write_binary(writer, IR_AND, outer.mask, conditions[side]);
        write_body(writer, openings[side]);
        writer->body = outer;
        ts_write_jump(writer, after);
        ts_write_label(writer, after);
    }
}

// Whether a step takes a few instructions, and changes nothing but registers.
static bool is_slight(const LoopWriter *writer, const Step *step) {
    if (step->kind == STEP_CHECK)
        return step->call.op->check == CHECK_GUARD;
    for (int i = 0; i < step->input_count + step->output_count; i++) {
        const Tensor *slot = step->tensors[i];
        if (slot->size != 1 || !ts_is_real(slot->dtype))
            return false;
        if (i >= step->input_count && !ts_region_use(writer->storage, slot)->is_local)
            return false;
    }
    if (step->kind != STEP_LAUNCH)
        return step->kind == STEP_ELSE || step->kind == STEP_END;
    const IrKernel *kernel = step->launch.kernel;
    for (const IrValue *value = kernel->values; value < kernel->values + kernel->value_count; value++)
        if (value->opcode != IR_LOAD &&
            !ts_native_inlines(value->opcode, ts_ir_operand_dtype(kernel, value), value->dtype))
            return false;
    return kernel->reduction.fold == FOLD_NONE;
}

// LLVM turns a short branch into choices, which need no prediction, but not if it has a check, as `if c { n += 1 }`
// has.
static bool wants_masks(const LoopWriter *writer, size_t start) {
    size_t middle = ts_step_at(writer, start)->partner;
    size_t end = ts_step_at(writer, middle)->partner;
    if (middle - start > MAX_SHORT_SIDE || end - middle > MAX_SHORT_SIDE)
        return false;
    bool has_check = false;
    for (const Step *step = ts_step_at(writer, start + 1); step <= ts_step_at(writer, end); step++) {
        if (!is_slight(writer, step))
            return false;
        has_check |= step->kind == STEP_CHECK;
    }
    return has_check;
}

static void write_inner_loop(LoopWriter *writer, size_t start) {
    if (wants_own_code(writer, start))
        ts_write_call_of_loop(writer, start);
    else if (ts_in_group(writer))
        write_loop_in_group(writer, start);
    else
        ts_write_rounds(writer, start);
}

// The steps between two that bracket a body, and the moves of the second.
static void write_body(LoopWriter *writer, size_t opening) {
    size_t closing = ts_step_at(writer, opening)->partner;
    WrittenBody outer = writer->body;
    writer->body.opening = opening;
    writer->body.closing = closing;
    for (size_t i = opening + 1; i < closing; i++) {
        const Step *step = ts_step_at(writer, i);
        if (step->kind == STEP_LOOP) {
            write_inner_loop(writer, i);
            i = step->partner;
        } else if (step->kind == STEP_IF) {
            if (ts_in_group(writer) || wants_masks(writer, i))
                write_branch_under_masks(writer, i);
            else
                write_branch(writer, i);
            i = ts_step_at(writer, step->partner)->partner;
        } else {
            write_step(writer, i);
        }
    }
    write_step(writer, closing);
    writer->body = outer;
}
