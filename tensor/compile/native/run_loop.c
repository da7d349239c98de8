// Running a loop's native code, on one thread or on all.
#include <pthread.h>
#include <string.h>

#include "tensor/compile/native/hot_loops.h"
#include "tensor/compile/native/native_loop.h"
#include "tensor/core/pool.h"

// Rounds may differ much in length, so there are many tasks for each thread.
enum { MAX_TASKS = 512 };

_Thread_local NativeLoopCounts ts_native_loops;

// One thread's part in a run.
typedef struct {
    LoopContext context;
    const NativeLoop *native;
    PlanRun *run;
    char **blocks;
    // For a thread with private blocks, room for a step's slots and for a tuple of them. Otherwise NULL.
    Tensor *copies, **pointers, *tuple;
} LoopRunner;

// The plan's own slots point into the plan's own memory.
static bool run_relocated(const LoopRunner *runner, Step step) {
    const LoopStorage *storage = &runner->native->storage;
    for (int i = 0; i < step.input_count + step.output_count; i++) {
        const Tensor *slot = step.tensors[i];
        const RegionUse *use = ts_region_use(storage, slot);
        runner->copies[i] = *slot;
        runner->pointers[i] = &runner->copies[i];
        if (use)
            runner->copies[i].data = runner->blocks[use->block] + ts_offset_in_block(slot);
    }
    step.tensors = runner->pointers;
    step.call.in = step.tensors;
    step.launch.inputs = step.tensors;
    step.launch.outputs = ts_step_outputs(&step);
    if (step.out && step.out->is_tuple) {
        *runner->tuple = *step.out;
        step.out = runner->tuple;
        memcpy(ts_parts(step.out), ts_step_outputs(&step), (size_t)step.output_count * sizeof(Tensor *));
    } else if (step.out) {
        step.out = ts_step_outputs(&step)[0];
    }
    return ts_run_step(runner->run, &step);
}

static bool run_step(LoopContext *context, int64_t number) {
    const LoopRunner *runner = (LoopRunner *)context;
    const Step *step = &runner->run->plan->steps[runner->native->storage.start + (size_t)number];
    bool ok = runner->copies ? run_relocated(runner, *step) : ts_run_step(runner->run, step);
    if (step->place)
        ts_profile_enter(runner->run->plan->steps[runner->native->storage.start].place);
    return ok && ts_keep_going();
}

static char *new_frame(LoopContext *context, int64_t bytes) {
    return ts_frame_new(&((LoopRunner *)context)->run->frames, (size_t)bytes);
}

static LoopRunner new_runner(const NativeLoop *native, PlanRun *run, char **blocks) {
    LoopContext context = {run_step, new_frame, &ts_interrupt_flag, &run->frames.top, 0};
    return (LoopRunner){.context = context, .native = native, .run = run, .blocks = blocks};
}

static bool enter(LoopRunner *runner, int64_t first, int64_t end) {
    int64_t outcome = runner->native->entry(&runner->context, runner->blocks, first, end);
    if (outcome == LOOP_DONE) {
        runner->run->work += runner->context.rounds * WORK_OF_NATIVE_ROUND;
        return true;
    }
    if (outcome == LOOP_INTERRUPTED)
        return ts_fail_as(TS_INTERRUPTED, "interrupted");
    if (outcome != LOOP_FAILED && run_step(&runner->context, outcome))
        return ts_fail("internal error: a check failed only in native code");
    return false;
}

// ---- Parallel loops

// Its tables and its private blocks follow it.
typedef struct {
    LoopRunner runner;
    PlanRun run;
} LoopWorker;

typedef struct {
    char *workers;
    size_t worker_bytes;
    int64_t first, end, rounds_per_task;

    // The error is that of the first task that fails, as if they had run in order.
    pthread_mutex_t lock;
    _Atomic int64_t failed_task;
    Status status;
    char message[TS_MESSAGE_MAX];
} ParallelLoop;

static size_t aligned(size_t bytes) {
    return (bytes / TS_ALIGNMENT + 1) * TS_ALIGNMENT;
}

static size_t bytes_before_blocks(const LoopStorage *storage) {
    size_t tensor_bytes = sizeof(Tensor) + (size_t)storage->most_tensors * (sizeof(Tensor) + 2 * sizeof(Tensor *));
    return aligned(sizeof(LoopWorker) + tensor_bytes + (size_t)storage->block_count * sizeof(char *));
}

static size_t worker_bytes(const LoopStorage *storage) {
    size_t bytes = bytes_before_blocks(storage);
    for (int i = 0; i < storage->block_count; i++)
        if (storage->blocks[i].is_private)
            bytes += aligned(storage->blocks[i].bytes);
    return bytes;
}

static LoopWorker *worker_at(const ParallelLoop *loop, int worker) {
    return (LoopWorker *)(void *)(loop->workers + (size_t)worker * loop->worker_bytes);
}

static void prepare_worker(LoopWorker *worker, const NativeLoop *native, Plan *plan) {
    const LoopStorage *storage = &native->storage;
    Tensor *copies = (Tensor *)(worker + 1);
    Tensor *tuple = copies + storage->most_tensors;
    Tensor **pointers = (Tensor **)(tuple + 1) + storage->most_tensors; // after the tuple's parts
    char **blocks = (char **)(pointers + storage->most_tensors);
    worker->run = (PlanRun){.plan = plan};
    worker->runner = new_runner(native, &worker->run, blocks);
    worker->runner.copies = copies;
    worker->runner.pointers = pointers;
    worker->runner.tuple = tuple;
    char *next = (char *)worker + bytes_before_blocks(storage);
    for (int i = 0; i < storage->block_count; i++) {
        blocks[i] = storage->blocks[i].is_private ? next : native->blocks[i];
        if (storage->blocks[i].is_private)
            next += aligned(storage->blocks[i].bytes);
    }
}

static void run_task(void *context, int64_t task, int worker) {
    ParallelLoop *loop = context;
    int64_t first = ts_max(task * loop->rounds_per_task, loop->first);
    int64_t end = ts_min((task + 1) * loop->rounds_per_task, loop->end);
    if (first >= end || task > loop->failed_task || enter(&worker_at(loop, worker)->runner, first, end))
        return;
    pthread_mutex_lock(&loop->lock);
    if (task < loop->failed_task) {
        loop->failed_task = task;
        loop->status = ts_error_status();
        snprintf(loop->message, sizeof loop->message, "%s", ts_error_message());
    }
    pthread_mutex_unlock(&loop->lock);
}

static bool run_on_threads(PlanRun *run, const NativeLoop *native, int threads, int64_t first, int64_t end) {
    ParallelLoop loop = {.worker_bytes = worker_bytes(&native->storage),
                         .first = first,
                         .end = end,
                         .rounds_per_task =
                             ts_pieces(ts_pieces(end, native->group_size), MAX_TASKS) * native->group_size,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .failed_task = INT64_MAX};
    char *memory = ts_alloc((size_t)threads * loop.worker_bytes + TS_ALIGNMENT);
    if (!memory)
        return false;
    loop.workers = ts_align(memory);
    for (int i = 0; i < threads; i++)
        prepare_worker(worker_at(&loop, i), native, run->plan);
    bool ok = ts_parallel_among(threads, ts_pieces(end, loop.rounds_per_task), run_task, &loop);
    for (int i = 0; i < threads; i++) {
        run->work += worker_at(&loop, i)->run.work;
        ts_frames_free(&worker_at(&loop, i)->run.frames);
    }
    ts_free(memory);
    ts_native_loops.parallel++;
    if (loop.failed_task != INT64_MAX)
        return ts_fail_as(loop.status, "%s", loop.message);
    return ok;
}

// The threads' private blocks take at most half of the memory that is left.
static int count_threads(const NativeLoop *native, Backend *backend) {
    if (native->last_work > 0 && native->last_work < MIN_PARALLEL_WORK)
        return 1;
    size_t affordable = backend->spare_bytes(backend) / 2 / worker_bytes(&native->storage);
    return affordable < (size_t)ts_threads() ? (int)affordable : ts_threads();
}

static bool run_parallel(LoopRunner *runner, NativeLoop *native, const Step *opening) {
    PlanRun *run = runner->run;
    int64_t *counter = (int64_t *)(void *)opening->tensors[ROUND_COUNTER]->data;
    int64_t end = opening->loop->rounds;
    assert(*counter < end);
    uint64_t work_before = run->work;
    int threads = count_threads(native, run->plan->backend);
    if (!(threads > 1 ? run_on_threads(run, native, threads, *counter, end) : enter(runner, *counter, end)))
        return false;
    native->last_work = run->work - work_before;
    *counter = end;
    opening->tensors[0]->data[0] = false;
    return true;
}

bool ts_run_native_loop(PlanRun *run, size_t start) {
    const Step *opening = &run->plan->steps[start];
    NativeLoop *native = opening->loop->native;
    for (int i = 0; i < native->storage.block_count; i++) {
        const Tensor *slot = native->storage.blocks[i].slot;
        native->blocks[i] = slot->data ? slot->data - ts_offset_in_block(slot) : NULL;
    }
    ts_profile_enter(opening->place);
    ts_native_loops.all++;
    ts_native_loops.grouped += native->group_size > 1;
    LoopRunner runner = new_runner(native, run, native->blocks);
    return native->storage.is_parallel ? run_parallel(&runner, native, opening) : enter(&runner, 0, 0);
}
