#include "tensor/core/pool.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>

#include "tensor/core/error.h"
#include "tensor/core/memory.h"
#include "tensor/core/shape.h"
#include "tensor/core/system/machine.h"

#ifdef __SANITIZE_THREAD__
enum { STACK_BYTES = 4 << 20 }; // The sanitizer keeps its own state there.
#else
enum { STACK_BYTES = 1280 << 10 };
#endif

enum { POLLS_PER_YIELD = 256 };

// A worker polls for this long before it sleeps, since waking it takes longer than many kernels do.
static const double POLL_SECONDS = 500e-6;

// The tasks that one thread starts on. Others take from it too once their own are done.
typedef struct {
    alignas(TS_ALIGNMENT) atomic_int_fast64_t next;
    int64_t end;
} TaskRange;

// Workers may read the job only between counting themselves `inside` and leaving, and only if it was still open when
// they came in. The caller therefore never waits for a worker that is asleep or has lost its processor.
static struct {
    alignas(TS_ALIGNMENT) atomic_uint_fast64_t open; // the job's number, or 0 between jobs
    atomic_int inside;
    Task task;
    void *context;
    int share_count;
    bool interruptible;
    TaskRange shares[TS_MAX_THREADS];
} job;

static struct {
    atomic_int wanted; // 0 until it is known
    atomic_bool busy, stopping;
    atomic_int sleepers;
    int workers;
    int avoided_cpu, avoiding_workers; // the caller's processor, and how many workers have been kept off it
    uint64_t jobs;
    pthread_t ids[TS_MAX_THREADS];
} pool;

static pthread_mutex_t sleep_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake_up = PTHREAD_COND_INITIALIZER;
static _Thread_local int this_worker;

static void pause_briefly(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

// Empties this thread's own share, and then each of the others.
static void run_tasks(void) {
    assert(this_worker < job.share_count);
    for (int i = 0; i < job.share_count; i++) {
        TaskRange *share = &job.shares[(this_worker + i) % job.share_count];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            if (job.interruptible && ts_interrupt_requested())
                return;
            int64_t index = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed);
            if (index < share->end)
                job.task(job.context, index, this_worker);
        }
    }
}

// Gives the number of an open job other than `done`, or 0.
static uint64_t new_job(uint64_t done) {
    uint64_t open = atomic_load(&job.open);
    if (open == done)
        return 0;
    return open;
}

// Polls, and then sleeps until the next job is announced. That job may be over by then, which gives 0.
static uint64_t await_job(uint64_t done) {
    double deadline = 0;
    for (int polls = 1; !atomic_load_explicit(&pool.stopping, memory_order_relaxed); polls++) {
        uint64_t open = new_job(done);
        if (open)
            return open;
        pause_briefly();
        if (polls % POLLS_PER_YIELD == 0) {
            if (deadline == 0)
                deadline = ts_now() + POLL_SECONDS;
            else if (ts_now() > deadline)
                break;
            sched_yield();
        }
    }
    pthread_mutex_lock(&sleep_lock);
    atomic_fetch_add(&pool.sleepers, 1);
    if (!new_job(done) && !atomic_load(&pool.stopping))
        pthread_cond_wait(&wake_up, &sleep_lock);
    atomic_fetch_sub(&pool.sleepers, 1);
    pthread_mutex_unlock(&sleep_lock);
    return new_job(done);
}

static void *worker_main(void *own_share) {
    this_worker = (int)((TaskRange *)own_share - job.shares);
    uint64_t done = 0;
    while (!atomic_load(&pool.stopping)) {
        uint64_t number = await_job(done);
        if (!number)
            continue;
        atomic_fetch_add(&job.inside, 1);
        if (atomic_load(&job.open) == number && this_worker < job.share_count)
            run_tasks();
        atomic_fetch_sub(&job.inside, 1);
        done = number;
    }
    return NULL;
}

static void wake_workers(void) {
    pthread_mutex_lock(&sleep_lock);
    pthread_cond_broadcast(&wake_up);
    pthread_mutex_unlock(&sleep_lock);
}

// If the system refuses a thread, those that there are do its work. Signals are left to the main thread.
static void start_workers(int count) {
    assert(count < TS_MAX_THREADS);
    pthread_attr_t attributes;
    sigset_t all, before;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool.workers < count) {
        int worker = pool.workers + 1;
        if (pthread_create(&pool.ids[worker], &attributes, worker_main, &job.shares[worker]) != 0)
            break;
        pool.workers++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

// Linux often starts or wakes a thread on the processor of the thread that asked for it, above all in a virtual
// machine, and takes milliseconds to part the two. So workers may run wherever the caller may, but for where it is now.
static void keep_workers_apart(void) {
    int cpu = sched_getcpu();
    if (cpu == pool.avoided_cpu && pool.avoiding_workers == pool.workers)
        return;
    pool.avoided_cpu = cpu;
    pool.avoiding_workers = pool.workers;
    cpu_set_t others;
    if (cpu < 0 || sched_getaffinity(0, sizeof others, &others) != 0)
        return;
    if (CPU_COUNT(&others) > pool.workers)
        CPU_CLR(cpu, &others);
    for (int worker = 1; worker <= pool.workers; worker++)
        pthread_setaffinity_np(pool.ids[worker], sizeof others, &others);
}

static void run_alone(int64_t count, Task task, void *context, bool interruptible) {
    for (int64_t i = 0; i < count; i++) {
        if (interruptible && ts_interrupt_requested())
            return;
        task(context, i, this_worker);
    }
}

static void share_out(int64_t count, int threads) {
    int64_t start = 0;
    for (int i = 0; i < threads; i++) {
        atomic_store_explicit(&job.shares[i].next, start, memory_order_relaxed);
        start += count / threads + (i < count % threads);
        job.shares[i].end = start;
    }
    assert(start == count);
    job.share_count = threads;
}

// Lets no more workers in, and waits for those that are inside.
static void close_job(void) {
    atomic_store(&job.open, 0);
    for (unsigned polls = 1; atomic_load(&job.inside) > 0; polls++) {
        pause_briefly();
        if (polls % POLLS_PER_YIELD == 0)
            sched_yield();
    }
}

static void run_job(int max_threads, int64_t count, Task task, void *context, bool interruptible) {
    assert(max_threads >= 1);
    int threads = 1;
    if (count > 1)
        threads = (int)ts_min(count, ts_min(max_threads, ts_threads()));
    // The pool has room for one job. It is busy for a call from inside a task, or from a second thread of the program.
    if (threads == 1 || atomic_exchange_explicit(&pool.busy, true, memory_order_acquire)) {
        run_alone(count, task, context, interruptible);
        return;
    }
    assert(atomic_load(&job.open) == 0);
    if (pool.workers < threads - 1)
        start_workers(threads - 1);
    keep_workers_apart();
    job.task = task;
    job.context = context;
    job.interruptible = interruptible;
    share_out(count, threads);
    pool.jobs++;
    atomic_store(&job.open, pool.jobs);
    if (atomic_load(&pool.sleepers) > 0)
        wake_workers();
    run_tasks();
    close_job();
    atomic_store_explicit(&pool.busy, false, memory_order_release);
}

bool ts_parallel(int64_t count, Task task, void *context) {
    return ts_parallel_among(TS_MAX_THREADS, count, task, context);
}

bool ts_parallel_among(int max_threads, int64_t count, Task task, void *context) {
    run_job(max_threads, count, task, context, true);
    return ts_keep_going();
}

void ts_parallel_whole(int64_t count, Task task, void *context) {
    run_job(TS_MAX_THREADS, count, task, context, false);
}

int ts_threads(void) {
    if (atomic_load_explicit(&pool.wanted, memory_order_relaxed) == 0)
        ts_set_threads(ts_machine_cpus());
    return atomic_load_explicit(&pool.wanted, memory_order_relaxed);
}

void ts_set_threads(int count) {
    atomic_store(&pool.wanted, (int)ts_clamp(count, 1, TS_MAX_THREADS));
}

void ts_pool_stop(void) {
    if (pool.workers == 0)
        return;
    atomic_store(&pool.stopping, true);
    wake_workers();
    for (; pool.workers > 0; pool.workers--)
        pthread_join(pool.ids[pool.workers], NULL);
    pool.avoiding_workers = 0;
    atomic_store(&pool.stopping, false);
}
