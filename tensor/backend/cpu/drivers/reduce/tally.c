// Each thread counts into tables of its own, which are added up at the end.
#include "tensor/backend/cpu/drivers/reduce/tally.h"

#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"

enum {
    // Raising a count has to wait for the last time that it was raised. So if the bins are few, neighbouring elements
    // go to different tables.
    INTERLEAVED = 4,
    MAX_INTERLEAVED_BINS = 512,
};

typedef struct {
    Tally *tally;
    int64_t *counts;
    int64_t *tables, stride; // from one table to the next
    int64_t threads, tables_per_thread;
    atomic_int_fast64_t next; // the first element that no thread has taken
} TallyJob;

// It gives false if a bin is out of range.
static bool count_block(int64_t *table, int64_t stride, int64_t bins, const int64_t *found, int64_t count) {
    int64_t i = 0;
    for (; i + INTERLEAVED <= count; i += INTERLEAVED) {
#pragma GCC unroll 4
        for (int k = 0; k < INTERLEAVED; k++) {
            if ((uint64_t)found[i + k] >= (uint64_t)bins)
                return false;
            (table + k * stride)[found[i + k]]++;
        }
    }
    for (; i < count; i++) {
        if ((uint64_t)found[i] >= (uint64_t)bins)
            return false;
        table[found[i]]++;
    }
    return true;
}

static void count_task(void *context, int64_t index, int worker) {
    (void)worker;
    TallyJob *job = context;
    Tally *tally = job->tally;
    int64_t *table = job->tables + index * job->tables_per_thread * job->stride;
    int64_t stride = job->tables_per_thread > 1 ? job->stride : 0;
    int64_t room[TS_TALLY_BLOCK];
    while (!ts_interrupt_requested()) {
        int64_t first = atomic_fetch_add(&job->next, TS_CHUNK);
        if (first >= tally->size)
            return;
        for (int64_t end = ts_min(first + TS_CHUNK, tally->size); first < end; first += TS_TALLY_BLOCK) {
            int64_t count = ts_min(TS_TALLY_BLOCK, end - first);
            if (!count_block(table, stride, tally->bins, tally->find_bins(tally->context, room, first, count), count))
                tally->has_strays = true;
        }
    }
}

static void clear_chunk(void *context, int64_t first, int64_t end) {
    memset((int64_t *)context + first, 0, (size_t)(end - first) * sizeof(int64_t));
}

static void merge_chunk(void *context, int64_t first, int64_t end) {
    const TallyJob *job = context;
    int64_t *counts = job->counts;
    memcpy(counts + first, job->tables + first, (size_t)(end - first) * sizeof *counts);
    for (int64_t k = 1; k < job->threads * job->tables_per_thread; k++) {
        const int64_t *table = job->tables + k * job->stride;
        for (int64_t i = first; i < end; i++)
            counts[i] += table[i];
    }
}

static bool fill_tables(TallyJob *job) {
    int64_t entries = job->threads * job->tables_per_thread * job->stride;
    return ts_each_chunk(entries, TS_CHUNK, clear_chunk, job->tables) && ts_parallel(job->threads, count_task, job);
}

bool ts_tally(int64_t *counts, Tally *tally) {
    TallyJob job = {.tally = tally, .counts = counts, .tables = counts, .stride = tally->bins, .tables_per_thread = 1};
    // A thread must count more elements than its table has entries.
    job.threads = ts_clamp(tally->size / ts_max(TS_CHUNK, tally->bins), 1, ts_threads());
    if (tally->bins <= MAX_INTERLEAVED_BINS && tally->size >= TS_CHUNK)
        job.tables_per_thread = INTERLEAVED;
    int64_t tables = job.threads * job.tables_per_thread;
    if (tables == 1)
        return fill_tables(&job);
    // The gap keeps threads out of each other's cache lines, and out of those that are fetched along with them.
    job.stride = (ts_whole_lines(tally->bins * (int64_t)sizeof *counts) + 3 * TS_ALIGNMENT) / (int64_t)sizeof *counts;
    job.tables = ts_alloc_array((size_t)(tables * job.stride), sizeof *counts);
    bool ok = job.tables && fill_tables(&job) && ts_each_chunk(tally->bins, TS_CHUNK, merge_chunk, &job);
    ts_free(job.tables);
    return ok;
}
