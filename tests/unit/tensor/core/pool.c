#include "tensor/core/pool.h"

#include <sched.h>
#include <unistd.h>

#include "tests/unit/test.h"

enum { THREADS = 4, MAX_TASKS = 200 };

typedef struct {
    int runs[MAX_TASKS];
    atomic_int occupied[THREADS], clashes;
} Tally;

static void count_run(void *context, int64_t index, int worker) {
    Tally *tally = context;
    tally->clashes += atomic_fetch_add(&tally->occupied[worker], 1);
    tally->runs[index]++;
    tally->occupied[worker]--;
}

TEST(each_task_runs_once_whether_workers_poll_sleep_or_restart) {
    ts_set_threads(THREADS);
    for (int round = 0; round < 500; round++) {
        Tally tally = {0};
        int count = (int)test_below(round % 2 ? MAX_TASKS : THREADS + 1), wrong = 0;
        ASSERT_OK(ts_parallel(count, count_run, &tally));
        for (int i = 0; i < MAX_TASKS; i++)
            wrong += tally.runs[i] != (i < count);
        ck_assert_int_eq(wrong + tally.clashes, 0);
        if (round % 100 == 1)
            usleep(3000);
        if (round % 100 == 2)
            ts_pool_stop();
    }
    ts_pool_stop();
}
END_TEST

static void note_worker(void *context, int64_t index, int worker) {
    (void)index;
    ((atomic_int *)context)[worker]++;
    usleep(100);
}

TEST(a_job_can_be_kept_to_fewer_threads) {
    ts_set_threads(THREADS);
    ASSERT_OK(ts_parallel(MAX_TASKS, note_worker, (atomic_int[THREADS]){0}));
    atomic_int runs[THREADS] = {0};
    ASSERT_OK(ts_parallel_among(2, MAX_TASKS, note_worker, runs));
    ck_assert_int_eq(runs[0] + runs[1], MAX_TASKS);
    ts_pool_stop();
}
END_TEST

static int allowed_cpus(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : -1;
}

// Neither of the two tasks ends before both have begun, so each thread gets one.
static void note_allowed_cpus(void *context, int64_t index, int worker) {
    (void)index;
    atomic_int *counts = context;
    counts[worker] = allowed_cpus();
    while (counts[1 - worker] == 0)
        usleep(100);
}

TEST(a_worker_may_use_every_processor_but_the_callers) {
    int all = allowed_cpus();
    ts_set_threads(2);
    atomic_int counts[2] = {0};
    ASSERT_OK(ts_parallel(2, note_allowed_cpus, counts));
    ck_assert_int_eq(counts[0], all);
    ck_assert_int_eq(counts[1], all == 1 ? 1 : all - 1);
    ts_pool_stop();
}
END_TEST

static void add_index(void *context, int64_t index, int worker) {
    (void)worker;
    *(atomic_long *)context += index;
}

static void run_more_tasks(void *context, int64_t index, int worker) {
    (void)index, (void)worker;
    ts_parallel_whole(10, add_index, context);
}

TEST(a_task_may_start_tasks) {
    ts_set_threads(THREADS);
    atomic_long total = 0;
    ASSERT_OK(ts_parallel(8, run_more_tasks, &total));
    ck_assert_int_eq(total, 360);
    ts_pool_stop();
}
END_TEST

static void interrupt_at_once(void *context, int64_t index, int worker) {
    ts_interrupt(true);
    (void)index;
    add_index(context, 1, worker);
}

TEST(an_interrupt_skips_tasks_unless_the_work_must_be_whole) {
    ts_set_threads(THREADS);
    atomic_long runs = 0;
    ASSERT_FAILS(ts_parallel(1000, interrupt_at_once, &runs), "interrupted");
    ck_assert_int_le(runs, THREADS);
    runs = 0;
    ts_parallel_whole(1000, interrupt_at_once, &runs);
    ck_assert_int_eq(runs, 1000);
    ts_interrupt(false);
    ts_pool_stop();
}
END_TEST
