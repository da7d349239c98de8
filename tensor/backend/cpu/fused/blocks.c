// Running a lowered kernel a block at a time, and sharing out the blocks of one that has no reduction.
#include "tensor/backend/cpu/fused/bypass.h"
#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"

// Tasks have between these numbers of elements: enough to be worth handing over, and few enough to share out evenly.
enum { MIN_TASK_SIZE = 8 << 10, MAX_TASK_SIZE = 128 << 10, TASKS_WANTED = 16 };

// Most kernels need no more scratch blocks than this.
enum { FEW_SLOTS = 8 };

// Kernels of this many elements prefetch their inputs and results.
enum { MIN_PREFETCH_SIZE = 1 << 20, BLOCKS_AHEAD = 2 };

// Native code computes about this many elements between two looks for an interrupt.
enum { NATIVE_STRETCH = 4096 };

// A result that takes the place of an input has its lines in the cache already.
bool ts_fused_bypasses(FusedRun run) {
    if (!CAN_BYPASS || !run.code->may_bypass)
        return false;
    const FusedValue *end = run.code->values + run.code->count;
    for (const FusedValue *result = run.code->values; result < end; result++) {
        if (result->kind != FUSED_STEP || result->address == NOT_IN_MEMORY)
            continue;
        const char *address = run.addresses[result->address];
        if ((uintptr_t)address % TS_ALIGNMENT != 0)
            return false;
        for (const FusedValue *input = run.code->values; input < end; input++)
            if (input->kind == FUSED_CONTIGUOUS && run.addresses[input->address] == address)
                return false;
    }
    return true;
}

static char *address_of(const FusedFrame *frame, const FusedValue *value) {
    return frame->run.addresses[value->address];
}

// A block's steps would leave the memory idle, and the next block would then wait for it. So a kernel that is too large
// for the nearer caches asks for a later block, a little before each step.
static void choose_streams(FusedFrame *frame) {
    const Executable *code = frame->run.code;
    frame->stream_count = 0;
    if (code->size < MIN_PREFETCH_SIZE)
        return;
    int steps = 0;
    int streams = 0;
    for (int i = 0; i < code->count; i++) {
        const FusedValue *value = &code->values[i];
        steps += value->kind == FUSED_STEP;
        bool is_cached_result = value->kind == FUSED_STEP && value->address != NOT_IN_MEMORY && !frame->bypasses;
        if ((value->kind == FUSED_CONTIGUOUS || is_cached_result) && streams < FUSED_MAX_STREAMS)
            frame->streams[streams++] = value;
    }
    if (steps > 1 || (steps == 1 && frame->bypasses)) {
        frame->stream_count = streams;
        frame->share = (int)ts_pieces(code->block, steps);
    }
}

static void prefetch_share(const FusedFrame *frame, int64_t first) {
    int64_t end = ts_min(first + frame->share, frame->run.code->size);
    for (int k = 0; k < frame->stream_count; k++) {
        const FusedValue *value = frame->streams[k];
        const char *elements = address_of(frame, value);
        for (int64_t at = first * value->bytes; at < end * value->bytes; at += TS_ALIGNMENT)
            __builtin_prefetch(elements + at);
    }
}

static bool is_transposed(const Executable *code, const FusedValue *value) {
    if (value->kind != FUSED_STRIDED)
        return false;
    const RunLayout *layout = &code->layouts[value->layout];
    return layout->stride[0] * value->bytes >= TS_ALIGNMENT && layout->stride[1] == 1;
}

static const void *read_strided(FusedFrame *frame, const FusedValue *value, int64_t start, int64_t count) {
    const RunLayout *layout = &frame->run.code->layouts[value->layout];
    for (int k = 0; k < frame->band_count; k++) {
        FusedBand *band = &frame->bands[k];
        if (band->value != value)
            continue;
        if (start + count > band->end) {
            band->start = start;
            band->end = ts_min(frame->end, start + FUSED_BAND_BYTES / value->bytes);
            ts_layout_read(layout, address_of(frame, value), start, band->end - start, band->elements);
        }
        return band->elements + (start - band->start) * value->bytes;
    }
    return ts_layout_read(layout, address_of(frame, value), start, count, frame->slots[value->slot]);
}

static void prepare_frame(FusedFrame *frame) {
    const Executable *code = frame->run.code;
    frame->bypasses = ts_fused_bypasses(frame->run);
    choose_streams(frame);
    frame->band_count = 0;
    for (int i = 0; i < code->count; i++) {
        const FusedValue *value = &code->values[i];
        if (frame->bands && frame->band_count < FUSED_MAX_BANDS && is_transposed(code, value)) {
            FusedBand *band = &frame->bands[frame->band_count++];
            band->value = value;
            band->end = 0;
        }
        if (value->kind == FUSED_UNIFORM) {
            void *slot = frame->slots[value->slot];
            int64_t count = ts_min(code->size, code->block);
            ts_kernels->cast->gather(slot, address_of(frame, value), value->bytes, 1, 0, count, 0);
            frame->at[i] = slot;
        } else if (value->kind == FUSED_PERIODIC) {
            char *slots = (char *)(frame->slots + value->slot);
            int64_t count = code->block + value->period;
            ts_layout_read(&code->layouts[value->layout], address_of(frame, value), 0, count, slots);
        }
    }
}

// This stack frame is over half a megabyte. A compiler with stack probes touches each page of it on entry, which takes
// longer than a small kernel does, so it must not be inlined into the usual path.
__attribute__((noinline)) static void enter_large(FusedRun run, int64_t end, FusedTask work, const void *context,
                                                  int64_t task) {
    alignas(TS_ALIGNMENT) char slots[IR_MAX_VALUES][FUSED_BLOCK_BYTES];
    FusedBand bands[FUSED_MAX_BANDS];
    FusedFrame frame;
    frame.run = run;
    frame.slots = slots;
    frame.bands = NULL;
    if (end > run.code->block)
        frame.bands = bands;
    frame.end = end;
    prepare_frame(&frame);
    work(context, task, &frame);
}

void ts_fused_enter(FusedRun run, int64_t end, FusedTask work, const void *context, int64_t task) {
    bool may_want_bands = run.code->layout_count > 0 && run.code->size >= MIN_TASK_SIZE;
    if (!run.native && (run.code->slot_count > FEW_SLOTS || may_want_bands)) {
        enter_large(run, end, work, context, task);
        return;
    }
    alignas(TS_ALIGNMENT) char slots[FEW_SLOTS][FUSED_BLOCK_BYTES];
    FusedFrame frame;
    frame.run = run;
    frame.slots = slots;
    frame.bands = NULL;
    if (!run.native)
        prepare_frame(&frame);
    work(context, task, &frame);
}

// Native code computes whole rows of its columns, so a block that cuts a row is widened to it. What the kernel stores
// there is then stored twice, with the same value.
static const void *native_block(FusedFrame *frame, int64_t start, int64_t count) {
    static_assert(2 * sizeof(double) * NATIVE_MAX_COLUMNS <= (FEW_SLOTS - 1) * (size_t)FUSED_BLOCK_BYTES,
                  "the block fits");
    FusedRun run = frame->run;
    int64_t columns = run.native->columns;
    int64_t first = start;
    int64_t end = start + count;
    if (columns > 1) {
        first -= start % columns;
        end = ts_pieces(end, columns) * columns;
    }
    char *block = (char *)frame->slots;
    run.native->entry(run.addresses, first, end, block);
    return block + (start - first) * run.code->values[run.code->count - 1].bytes;
}

static void run_by_rows(const FusedFrame *frame, const FusedValue *step, char *out, int64_t start, int64_t count) {
    const FusedValue *column = &frame->run.code->values[step->in[1]];
    const RunLayout *layout = &frame->run.code->layouts[column->layout];
    const char *elements = frame->at[step->in[0]];
    for (int64_t done = 0; done < count;) {
        int64_t length = ts_min(count - done, layout->dim[0] - (start + done) % layout->dim[0]);
        const char *number = address_of(frame, column) + ts_layout_offset(layout, start + done) * column->bytes;
        step->loop(out + done * step->bytes, elements + done * step->bytes, number, NULL, length);
        done += length;
    }
}

static const void *run_step(FusedFrame *frame, const FusedValue *step, int64_t start, int64_t count) {
    const void **at = frame->at;
    char *out = frame->slots[step->slot];
    bool is_stored = step->address != NOT_IN_MEMORY;
    if (is_stored && !step->is_scattered && !frame->bypasses)
        out = address_of(frame, step) + start * step->bytes;
    if (frame->run.code->values[step->in[1]].kind == FUSED_COLUMN)
        run_by_rows(frame, step, out, start, count);
    else
        step->loop(out, at[step->in[0]], at[step->in[1]], at[step->in[2]], count);
    if (step->is_scattered)
        ts_layout_write(&frame->run.code->layouts[step->layout], address_of(frame, step), start, count, out);
    else if (is_stored && frame->bypasses)
        bypass_copy(address_of(frame, step) + start * step->bytes, out, count * step->bytes);
    return out;
}

const void *ts_fused_block(FusedFrame *frame, int64_t start, int64_t count) {
    const Executable *code = frame->run.code;
    assert(count <= code->block && start + count <= code->size);
    if (frame->run.native)
        return native_block(frame, start, count);
    const void **at = frame->at;
    int64_t ahead = start + BLOCKS_AHEAD * code->block;
    for (int i = 0; i < code->count; i++) {
        const FusedValue *value = &code->values[i];
        if (value->kind == FUSED_STEP) {
            if (frame->stream_count > 0) {
                prefetch_share(frame, ahead);
                ahead += frame->share;
            }
            at[i] = run_step(frame, value, start, count);
        } else if (value->kind == FUSED_CONTIGUOUS) {
            at[i] = address_of(frame, value) + start * value->bytes;
        } else if (value->kind == FUSED_STRIDED) {
            at[i] = read_strided(frame, value, start, count);
        } else if (value->kind == FUSED_PERIODIC) {
            at[i] = (char *)(frame->slots + value->slot) + start % value->period * value->bytes;
        }
    }
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): the frame began with the other values in place.
    return at[code->count - 1];
}

typedef struct {
    FusedRun run;
    int64_t task_size;
    bool interruptible;
} MapJob;

// One step can take a microsecond an element, so a whole task would be too long to wait for.
static bool must_stop(const MapJob *job) {
    return job->interruptible && ts_interrupt_requested();
}

static int64_t task_end(const MapJob *job, int64_t task) {
    return ts_min(job->run.code->size, (task + 1) * job->task_size);
}

// The shortest long row among the inputs and results that have layouts, or else all the elements.
static int64_t row_length(const Executable *code) {
    int64_t length = code->size;
    for (const FusedValue *value = code->values; value < code->values + code->count; value++) {
        if (value->kind != FUSED_STRIDED && value->kind != FUSED_COLUMN && !value->is_scattered)
            continue;
        const RunLayout *layout = &code->layouts[value->layout];
        if ((layout->stride[0] == 1 || value->kind == FUSED_COLUMN) && layout->dim[0] >= FUSED_MIN_ROW)
            length = ts_min(length, layout->dim[0]);
    }
    return length;
}

// A block that stays within a row reads that row where it lies. One that spans two has to copy them. Within a row,
// blocks end where the result's cache lines do.
static void map_blocks(const void *context, int64_t task, FusedFrame *frame) {
    const MapJob *job = context;
    int64_t block = job->run.code->block;
    int64_t end = task_end(job, task);
    int64_t row = row_length(job->run.code);
    for (int64_t start = task * job->task_size; start < end;) {
        int64_t row_end = ts_min(end, start - start % row + row);
        while (start < row_end) {
            if (must_stop(job))
                return;
            int64_t count = row_end - start;
            if (count > block)
                count = block - start % TS_ALIGNMENT;
            ts_fused_block(frame, start, count);
            start += count;
        }
    }
}

static void map_natively(const MapJob *job, int64_t task) {
    const NativeKernel *native = job->run.native;
    int64_t stretch = NATIVE_STRETCH - NATIVE_STRETCH % native->columns;
    int64_t end = task_end(job, task);
    for (int64_t start = task * job->task_size; start < end && !must_stop(job); start += stretch)
        native->entry(job->run.addresses, start, ts_min(start + stretch, end), NULL);
}

static void map_task(void *context, int64_t task, int worker) {
    (void)worker;
    const MapJob *job = context;
    if (job->run.native)
        map_natively(job, task);
    else
        ts_fused_enter(job->run, task_end(job, task), map_blocks, job, task);
    if (job->run.code->may_bypass)
        bypass_fence();
}

bool ts_fused_map(FusedRun run, bool interruptible) {
    int64_t size = run.code->size;
    MapJob job = {.run = run, .task_size = (int64_t)2 * MIN_TASK_SIZE};
    if (size <= job.task_size) {
        if (size > 0)
            map_task(&job, 0, 0);
        return true;
    }
    job.task_size = ts_even_share(size, ts_clamp(size / TASKS_WANTED, MIN_TASK_SIZE, MAX_TASK_SIZE), TS_ALIGNMENT);
    if (run.native)
        job.task_size = ts_pieces(job.task_size, run.native->columns) * run.native->columns;
    job.interruptible = interruptible;
    int64_t tasks = ts_pieces(size, job.task_size);
    if (interruptible)
        return ts_parallel(tasks, map_task, &job);
    ts_parallel_whole(tasks, map_task, &job);
    return true;
}
