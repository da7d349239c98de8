// Building fused passes, and running those that store their results.
#include "tensor/backend/cpu/fused/fused.h"

#include <string.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"

// Tasks have between these numbers of elements: enough to be worth handing over, and few enough to share out evenly.
enum { SMALLEST_TASK = 8 << 10, LARGEST_TASK = 128 << 10, TASKS_WANTED = 16 };

// Most passes need no more scratch blocks than this.
enum { FEW_SLOTS = 8 };

// Passes of this many elements repay a search for steps that one loop can do together.
enum { SMALLEST_PAIRED = 2048 };

// Passes of this many elements fetch their inputs and results ahead.
enum { SMALLEST_STREAM = 1 << 20, BLOCKS_AHEAD = 2 };

static DType operand_dtype(const Call *call) {
    return call->in[call->count - 1]->dtype;
}

Loop ts_loop_of(const Call *call, DType result) {
    if (call->op->opcode == IR_CAST)
        return ts_kernels->cast->cast[operand_dtype(call)][result];
    return ts_kernels->elementwise->loop[operand_dtype(call)][call->op->opcode];
}

int ts_fused_cost(const Call *call) {
    return ts_is_half(operand_dtype(call)) ? call->count + 2 : 1;
}

void ts_fused_begin(FusedBuilder *builder, const Tensor *like) {
    builder->pass = (Fused){.size = like->size, .values = builder->values, .layouts = builder->layouts};
    builder->shape = &like->shape;
}

static int add_value(FusedBuilder *builder, FusedValue value) {
    value.bytes = (uint8_t)ts_dtype_size(value.dtype);
    builder->values[builder->pass.count] = value;
    return builder->pass.count++;
}

int ts_fused_input(FusedBuilder *builder, const Tensor *tensor) {
    Fused *pass = &builder->pass;
    for (int i = 0; i < pass->count; i++)
        if (pass->values[i].tensor == tensor && pass->values[i].kind != FUSED_STEP)
            return i;
    FusedValue value = {.tensor = tensor, .dtype = (uint8_t)tensor->dtype, .kind = FUSED_UNIFORM};
    if (pass->size == 0 || (tensor->contiguous && tensor->size == pass->size)) {
        value.kind = FUSED_CONTIGUOUS;
    } else if (tensor->size > 1) {
        RunLayout *layout = &pass->layouts[pass->layout_count];
        ts_layout_init(layout, tensor, builder->shape);
        if (layout->stride[0] != 0 || layout->dim[0] != pass->size) {
            value.kind = FUSED_STRIDED;
            value.layout = (uint8_t)pass->layout_count++;
        }
    }
    return add_value(builder, value);
}

static int add_step(FusedBuilder *builder, Loop loop, DType result, const int *operands, int count) {
    FusedValue value = {.loop = loop, .kind = FUSED_STEP, .dtype = (uint8_t)result};
    for (int i = 0; i < FUSED_MAX_OPERANDS; i++)
        value.in[i] = (uint8_t)operands[i < count ? i : 0];
    return add_value(builder, value);
}

static int add_cast(FusedBuilder *builder, int value, DType to) {
    return add_step(builder, ts_kernels->cast->cast[builder->values[value].dtype][to], to, &value, 1);
}

int ts_fused_step(FusedBuilder *builder, const Call *call, DType result, const int *operands) {
    Loop loop = ts_loop_of(call, result);
    if (loop)
        return add_step(builder, loop, result, operands, call->count);

    // f16 and bf16 go through f32, and are rounded after each operation.
    int widened[FUSED_MAX_OPERANDS] = {0};
    for (int i = 0; i < call->count; i++)
        widened[i] = add_cast(builder, operands[i], TS_F32);
    loop = ts_kernels->elementwise->loop[TS_F32][call->op->opcode];
    int value = add_step(builder, loop, ts_is_half(result) ? TS_F32 : result, widened, call->count);
    return ts_is_half(result) ? add_cast(builder, value, result) : value;
}

void ts_fused_store(FusedBuilder *builder, int value, const Tensor *target) {
    builder->values[value].tensor = target;
}

// Which loop of its dtype a step runs, among those that can be paired.
static IrOpcode arithmetic_of(const FusedValue *value) {
    static const IrOpcode ids[] = {IR_ADD, IR_SUB, IR_MUL, IR_SQUARE};
    for (size_t i = 0; value->kind == FUSED_STEP && i < sizeof ids / sizeof *ids; i++)
        if (value->loop == ts_kernels->elementwise->loop[value->dtype][ids[i]])
            return ids[i];
    return IR_NONE;
}

// Makes one step of `second` and its operand on that side, if there is a loop for the two.
static bool merge(Fused *pass, FusedValue *second, int side) {
    FusedValue *first = &pass->values[second->in[side]];
    Loop loop =
        ts_paired_loop(ts_kernels->elementwise, second->dtype, arithmetic_of(first), arithmetic_of(second), side);
    if (!loop)
        return false;
    second->loop = loop;
    second->in[2] = second->in[1 - side] == second->in[side] ? first->in[0] : second->in[1 - side];
    second->in[0] = first->in[0];
    second->in[1] = first->in[1];
    first->kind = FUSED_MERGED;
    return true;
}

// Simple arithmetic costs what its loads and stores do, so two steps in one loop save nearly a third.
static void pair_steps(Fused *pass) {
    int uses[FUSED_MAX_VALUES];
    for (int i = 0; i < pass->count; i++) {
        const FusedValue *value = &pass->values[i];
        uses[i] = value->tensor != NULL;
        // A step repeats its first operand in the places that it does not use.
        for (int k = 0; value->kind == FUSED_STEP && k < FUSED_MAX_OPERANDS; k++)
            uses[value->in[k]] += k == 0 || value->in[k] != value->in[0];
    }
    for (int i = 0; i < pass->count; i++) {
        FusedValue *value = &pass->values[i];
        IrOpcode id = arithmetic_of(value);
        if (id == IR_NONE || (id != IR_SQUARE && value->in[0] == value->in[1]))
            continue;
        for (int side = 0; side < 2; side++)
            if (uses[value->in[side]] == 1 && merge(pass, value, side))
                break;
    }
}

static bool needs_slot(const FusedValue *value) {
    return value->kind == FUSED_STEP ? !value->tensor : value->kind == FUSED_STRIDED || value->kind == FUSED_UNIFORM;
}

// A slot is free again after its value's last use. Uniform inputs are filled in once, so they have theirs to
// themselves.
static void assign_slots(Fused *pass) {
    uint8_t last_use[FUSED_MAX_VALUES], free_slots[FUSED_MAX_VALUES];
    int slot_count = 0, free_count = 0;
    for (int i = 0; i < pass->count; i++) {
        last_use[i] = 0;
        for (int k = 0; pass->values[i].kind == FUSED_STEP && k < FUSED_MAX_OPERANDS; k++)
            last_use[pass->values[i].in[k]] = (uint8_t)i;
    }
    for (int i = 0; i < pass->count; i++) {
        FusedValue *value = &pass->values[i];
        if (needs_slot(value))
            value->slot =
                free_count > 0 && value->kind != FUSED_UNIFORM ? free_slots[--free_count] : (uint8_t)slot_count++;
        for (int k = 0; value->kind == FUSED_STEP && k < FUSED_MAX_OPERANDS; k++) {
            const FusedValue *operand = &pass->values[value->in[k]];
            if (last_use[value->in[k]] == i && needs_slot(operand) && operand->kind != FUSED_UNIFORM) {
                free_slots[free_count++] = operand->slot;
                last_use[value->in[k]] = 0;
            }
        }
    }
    pass->slot_count = slot_count;
}

const Fused *ts_fused_finish(FusedBuilder *builder) {
    Fused *pass = &builder->pass;
    int widest = sizeof(float);
    for (int i = 0; i < pass->count; i++)
        if (pass->values[i].bytes > widest)
            widest = pass->values[i].bytes;
    pass->block = FUSED_BLOCK_BYTES / widest;
    if (pass->size >= SMALLEST_PAIRED)
        pair_steps(pass);
    assign_slots(pass);
    return pass;
}

Fused *ts_fused_copy(const Fused *pass) {
    size_t values = (size_t)pass->count * sizeof(FusedValue), layouts = (size_t)pass->layout_count * sizeof(RunLayout);
    Fused *copy = ts_alloc(sizeof *copy + values + layouts);
    if (copy) {
        *copy = *pass;
        copy->values = memcpy(copy + 1, pass->values, values);
        copy->layouts = memcpy(copy->values + pass->count, pass->layouts, layouts);
    }
    return copy;
}

// A block's steps would leave the memory idle, and the next block would then wait for it. So a pass that is too large
// for the nearer caches asks for a later block, a little before each step.
static void choose_streams(const Fused *pass, FusedFrame *frame) {
    frame->stream_count = 0;
    if (pass->size < SMALLEST_STREAM)
        return;
    int steps = 0, count = 0;
    for (int i = 0; i < pass->count; i++) {
        const FusedValue *value = &pass->values[i];
        steps += value->kind == FUSED_STEP;
        bool streams = value->kind == FUSED_CONTIGUOUS || (value->kind == FUSED_STEP && value->tensor);
        if (streams && count < FUSED_MAX_STREAMS)
            frame->streams[count++] = value;
    }
    if (steps > 1) {
        frame->stream_count = count;
        frame->share = (int)ts_pieces(pass->block, steps);
    }
}

static void fetch_share(const Fused *pass, const FusedFrame *frame, int64_t first) {
    int64_t end = ts_min(first + frame->share, pass->size);
    for (int k = 0; k < frame->stream_count; k++) {
        const FusedValue *value = frame->streams[k];
        for (int64_t at = first * value->bytes; at < end * value->bytes; at += TS_ALIGNMENT)
            __builtin_prefetch(value->tensor->data + at);
    }
}

static bool is_transposed(const Fused *pass, const FusedValue *value) {
    return value->kind == FUSED_STRIDED && pass->layouts[value->layout].stride[0] * value->bytes >= TS_ALIGNMENT &&
           pass->layouts[value->layout].stride[1] == 1;
}

static const void *read_strided(const Fused *pass, FusedFrame *frame, const FusedValue *value, int64_t start,
                                int64_t count) {
    const RunLayout *layout = &pass->layouts[value->layout];
    for (int k = 0; k < frame->band_count; k++) {
        FusedBand *band = &frame->bands[k];
        if (band->value != value)
            continue;
        if (start + count > band->end) {
            band->start = start;
            band->end = ts_min(frame->end, start + FUSED_BAND_BYTES / value->bytes);
            ts_layout_read(layout, value->tensor->data, start, band->end - start, band->elements);
        }
        return band->elements + (start - band->start) * value->bytes;
    }
    return ts_layout_read(layout, value->tensor->data, start, count, frame->slots[value->slot]);
}

static void prepare_frame(const Fused *pass, FusedFrame *frame) {
    choose_streams(pass, frame);
    frame->band_count = 0;
    for (int i = 0; i < pass->count; i++) {
        const FusedValue *value = &pass->values[i];
        if (frame->bands && frame->band_count < FUSED_MAX_BANDS && is_transposed(pass, value)) {
            frame->bands[frame->band_count].value = value;
            frame->bands[frame->band_count++].end = 0;
        }
        if (value->kind == FUSED_UNIFORM) {
            frame->at[i] = frame->slots[value->slot];
            ts_kernels->cast->gather(frame->slots[value->slot], value->tensor->data, value->bytes, 1, 0,
                                     ts_min(pass->size, pass->block), 0);
        }
    }
}

// Apart, since a compiler that guards the stack touches each page of a frame, which takes longer than a small pass.
__attribute__((noinline)) static void enter_large(const Fused *pass, int64_t end, FusedTask run, const void *context,
                                                  int64_t task) {
    alignas(TS_ALIGNMENT) char slots[FUSED_MAX_VALUES][FUSED_BLOCK_BYTES];
    FusedBand bands[FUSED_MAX_BANDS];
    FusedFrame frame;
    frame.slots = slots;
    frame.bands = end > pass->block ? bands : NULL;
    frame.end = end;
    prepare_frame(pass, &frame);
    run(context, task, &frame);
}

void ts_fused_enter(const Fused *pass, int64_t end, FusedTask run, const void *context, int64_t task) {
    if (pass->slot_count > FEW_SLOTS || (pass->layout_count > 0 && pass->size >= SMALLEST_TASK)) {
        enter_large(pass, end, run, context, task);
        return;
    }
    alignas(TS_ALIGNMENT) char slots[FEW_SLOTS][FUSED_BLOCK_BYTES];
    FusedFrame frame;
    frame.slots = slots;
    frame.bands = NULL;
    prepare_frame(pass, &frame);
    run(context, task, &frame);
}

const void *ts_fused_block(const Fused *pass, FusedFrame *frame, int64_t start, int64_t count) {
    const void **at = frame->at;
    int64_t ahead = start + BLOCKS_AHEAD * pass->block;
    for (int i = 0; i < pass->count; i++) {
        const FusedValue *value = &pass->values[i];
        void *slot = frame->slots[value->slot];
        if (value->kind == FUSED_STEP) {
            void *out = value->tensor ? value->tensor->data + start * value->bytes : slot;
            if (frame->stream_count > 0) {
                fetch_share(pass, frame, ahead);
                ahead += frame->share;
            }
            value->loop(out, at[value->in[0]], at[value->in[1]], at[value->in[2]], count);
            at[i] = out;
        } else if (value->kind == FUSED_CONTIGUOUS) {
            at[i] = value->tensor->data + start * value->bytes;
        } else if (value->kind == FUSED_STRIDED) {
            at[i] = read_strided(pass, frame, value, start, count);
        }
    }
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): the frame began with the other values in place.
    return at[pass->count - 1];
}

typedef struct {
    const Fused *pass;
    int64_t task_size;
} Job;

static int64_t task_end(const Job *job, int64_t task) {
    return ts_min(job->pass->size, (task + 1) * job->task_size);
}

static void run_blocks(const void *context, int64_t task, FusedFrame *frame) {
    const Job *job = context;
    const Fused *pass = job->pass;
    for (int64_t start = task * job->task_size, end = task_end(job, task); start < end; start += pass->block)
        ts_fused_block(pass, frame, start, ts_min(pass->block, end - start));
}

static void run_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Job *job = context;
    ts_fused_enter(job->pass, task_end(job, task), run_blocks, job, task);
}

bool ts_fused_run(const Fused *pass, bool interruptible) {
    Job job = {pass, (int64_t)2 * SMALLEST_TASK};
    if (pass->size <= job.task_size) {
        if (pass->size > 0)
            run_task(&job, 0, 0);
        return true;
    }
    job.task_size = ts_min(LARGEST_TASK, ts_pieces(pass->size / TASKS_WANTED, SMALLEST_TASK) * SMALLEST_TASK);
    int64_t tasks = ts_pieces(pass->size, job.task_size);
    if (interruptible)
        return ts_parallel(tasks, run_task, &job);
    ts_parallel_whole(tasks, run_task, &job);
    return true;
}
