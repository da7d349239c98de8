// A long row is cut into parts by the first steps of a quicksort, which all threads take together. Then each thread
// sorts parts of its own. How it is cut depends on the number of threads, but a sorted row is the same however it is
// reached.
#include "tensor/backend/cpu/drivers/reduce/key_sort.h"

#include <string.h>

#include "tensor/backend/cpu/drivers/reduce/chunks.h"
#include "tensor/core/pool.h"

enum {
    MIN_PART = 1 << 14, // keys that are worth handing to another thread
    MAX_PART = 1 << 22, // keys that one thread can partition without looking for an interrupt
    PARTS_PER_THREAD = 3,
    MAX_WAITING_PARTS = 1024,
    MAX_CHUNKS = 1024, // of a shared partition
    MAX_DEPTH = 48,    // of shared partitions, which only contrived keys reach
    SAMPLE_SIZE = 256,
};

typedef struct {
    const KeyKernels *kernels;
    char *keys;
    int64_t part_length; // the most that is left to one thread
    int part_count;
    KeySpan parts[MAX_WAITING_PARTS];
} LongSort;

// ---- Partitioning on all threads

// Each chunk is partitioned by itself. Then the high keys before the place where the low ones should end are swapped
// with the low keys after it, which are as many.
typedef struct {
    const KeyKernels *kernels;
    char *keys;
    int64_t count, pivot, chunk_length, split;
    int64_t low_end[MAX_CHUNKS];
    int64_t lows_before[MAX_CHUNKS + 1], highs_before[MAX_CHUNKS + 1]; // the misplaced ones in earlier chunks
} SharedPartition;

static void partition_chunk(void *context, int64_t first, int64_t end) {
    SharedPartition *job = context;
    int64_t low_count = job->kernels->partition(job->keys + first * job->kernels->bytes, end - first, job->pivot);
    job->low_end[first / job->chunk_length] = first + low_count;
}

// Swaps the misplaced keys of both kinds whose numbers are from `first` to `end`.
static void swap_misplaced(void *context, int64_t first, int64_t end) {
    const SharedPartition *job = context;
    int64_t bytes = job->kernels->bytes;
    char held[2048];
    int low_chunk = (int)(job->split / job->chunk_length);
    int high_chunk = 0;
    while (first < end) {
        while (job->lows_before[low_chunk + 1] <= first)
            low_chunk++;
        while (job->highs_before[high_chunk + 1] <= first)
            high_chunk++;
        int64_t lows_left = job->lows_before[low_chunk + 1] - first;
        int64_t highs_left = job->highs_before[high_chunk + 1] - first;
        char *low = job->keys + (job->low_end[low_chunk] - lows_left) * bytes;
        char *high = job->keys + (job->low_end[high_chunk] + first - job->highs_before[high_chunk]) * bytes;
        int64_t count = ts_min(ts_min(lows_left, highs_left), ts_min(end - first, (int64_t)sizeof held / bytes));
        memcpy(held, low, (size_t)(count * bytes));
        memcpy(low, high, (size_t)(count * bytes));
        memcpy(high, held, (size_t)(count * bytes));
        first += count;
    }
}

// Sets `split` to where the keys above the pivot start. It is not inlined, to keep its tables out of a recursion.
__attribute__((noinline)) static bool partition(const LongSort *sort, KeySpan span, int64_t pivot, int64_t *split) {
    SharedPartition job;
    job.kernels = sort->kernels;
    job.keys = sort->keys + span.first * sort->kernels->bytes;
    job.count = span.end - span.first;
    job.pivot = pivot;
    job.chunk_length = ts_max(TS_CHUNK, ts_pieces(job.count, MAX_CHUNKS));
    if (!ts_each_chunk(job.count, job.chunk_length, partition_chunk, &job))
        return false;
    int64_t chunks = ts_pieces(job.count, job.chunk_length);
    job.split = 0;
    for (int64_t i = 0; i < chunks; i++)
        job.split += job.low_end[i] - i * job.chunk_length;
    job.lows_before[0] = job.highs_before[0] = 0;
    for (int64_t i = 0; i < chunks; i++) {
        int64_t first = i * job.chunk_length;
        job.lows_before[i + 1] = job.lows_before[i] + ts_max(0, job.low_end[i] - ts_max(first, job.split));
        job.highs_before[i + 1] =
            job.highs_before[i] + ts_max(0, ts_min(first + job.chunk_length, job.split) - job.low_end[i]);
    }
    assert(job.lows_before[chunks] == job.highs_before[chunks]);
    *split = span.first + job.split;
    return ts_each_chunk(job.lows_before[chunks], TS_CHUNK / 2, swap_misplaced, &job);
}

// ---- Cutting into parts

static int64_t key_at(const LongSort *sort, int64_t i) {
    if (sort->kernels->bytes == sizeof(int32_t))
        return ((const int32_t *)(const void *)sort->keys)[i];
    return ((const int64_t *)(const void *)sort->keys)[i];
}

// The median of a sample, and whether it seems to be common. The sample is uneven, so that no period can mislead it.
__attribute__((noinline)) static int64_t choose_pivot(const LongSort *sort, KeySpan span, bool *is_common) {
    int64_t sample[SAMPLE_SIZE];
    int64_t step = (span.end - span.first) / SAMPLE_SIZE;
    for (int64_t i = 0; i < SAMPLE_SIZE; i++)
        sample[i] = key_at(sort, span.first + i * step + i * i % step);
    ts_kernels->sort->wide.sort_each(sample, 1, SAMPLE_SIZE);
    int64_t median = sample[SAMPLE_SIZE / 2];
    *is_common = median == sample[SAMPLE_SIZE * 3 / 8] || median == sample[SAMPLE_SIZE * 5 / 8];
    return median;
}

static void part_task(void *context, int64_t index, int worker) {
    (void)worker;
    const LongSort *sort = context;
    sort->kernels->sort(sort->keys, &sort->parts[index]);
}

static bool sort_parts(LongSort *sort) {
    int count = sort->part_count;
    sort->part_count = 0;
    return ts_parallel(count, part_task, sort);
}

static bool cut_into_parts(LongSort *sort, KeySpan span, int depth) {
    if (span.end - span.first < 2)
        return true;
    if (span.end - span.first <= sort->part_length || depth == MAX_DEPTH) {
        sort->parts[sort->part_count++] = span;
        return sort->part_count < MAX_WAITING_PARTS || sort_parts(sort);
    }
    bool is_common;
    int64_t pivot = choose_pivot(sort, span, &is_common);
    int64_t split;
    if (!partition(sort, span, pivot, &split))
        return false;
    // The keys that equal a common pivot are gathered too, and are then in their places.
    KeySpan low = ts_subspan(span, span.first, split);
    int64_t least_key = sort->kernels->bytes == sizeof(int32_t) ? INT32_MIN : INT64_MIN;
    if (is_common && low.end > low.first) {
        int64_t equal = low.first;
        if (pivot > least_key && !partition(sort, low, pivot - 1, &equal))
            return false;
        low = ts_subspan(low, low.first, equal);
    }
    return cut_into_parts(sort, low, depth + 1) && cut_into_parts(sort, ts_subspan(span, split, span.end), depth + 1);
}

static bool is_sorted(const KeyKernels *kernels, const char *keys, int64_t count) {
    for (int64_t first = 0; first < count && !ts_interrupt_requested(); first += MAX_PART)
        if (!kernels->is_sorted(keys + first * kernels->bytes, ts_min(MAX_PART + 1, count - first)))
            return false;
    return true;
}

// Not inlined, since most rows need none of its storage.
__attribute__((noinline)) static bool sort_in_parts(const KeyKernels *kernels, char *keys, KeySpan row,
                                                    int64_t part_length) {
    if (is_sorted(kernels, keys, row.end))
        return ts_keep_going();
    LongSort sort;
    sort.kernels = kernels;
    sort.keys = keys;
    sort.part_length = part_length;
    sort.part_count = 0;
    return cut_into_parts(&sort, row, 0) && sort_parts(&sort);
}

bool ts_sort_keys(const KeyKernels *kernels, void *keys, int64_t rows, const SortRequest *request) {
    int64_t length = request->length;
    int64_t part_length = MAX_PART;
    if (request->shared && ts_threads() > 1)
        part_length = ts_clamp(length / PARTS_PER_THREAD / ts_threads(), MIN_PART, MAX_PART);
    // Short rows are sorted whole, which is no slower than selecting from them.
    if (length <= part_length && (!request->ranks || length <= 64)) {
        kernels->sort_each(keys, rows, length);
        return ts_keep_going();
    }
    KeySpan span = {0, length, request->ranks, request->rank_count};
    for (int64_t i = 0; i < rows; i++) {
        char *row = (char *)keys + i * length * kernels->bytes;
        if (length <= part_length)
            kernels->sort(row, &span);
        else if (!sort_in_parts(kernels, row, span, part_length))
            return false;
    }
    return ts_keep_going();
}
