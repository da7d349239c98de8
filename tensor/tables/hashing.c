// If the distinct items fit a cache, each thread fills a dictionary of its own, and the first takes in the others. If
// not, the items are *partitioned* by their hashes, and each partition gets a dictionary that does fit.
#include "tensor/tables/hashing.h"

#include "tensor/core/text/dictionary.h"
#include "tensor/tables/segments.h"
#include "tensor/tables/shares.h"

enum {
    MAX_CACHED_ITEMS = 400000,
    SAMPLE_ITEMS = 1 << 14,
    PARTITION_ITEMS = 1 << 14,
    MAX_PARTITIONS = 1 << 12,
    BATCH = 256,
};

static_assert(sizeof(String *) == sizeof(uint64_t), "strings are moved as words");

static inline const uint64_t *words_of(Items items) {
    return items.elements;
}

static bool add_items(Dictionary *dictionary, Items items, int32_t *codes) {
    if (items.are_strings)
        return ts_dictionary_add_strings(dictionary, items.elements, (size_t)items.count, codes);
    return ts_dictionary_add_words(dictionary, items.elements, (size_t)items.count, codes);
}

static Items part_of(Items items, int64_t first, int64_t end) {
    return (Items){words_of(items) + first, end - first, items.are_strings};
}

// Frees the dictionary, but for its items.
static void keep_items(Dictionary *dictionary, DistinctItems *distinct) {
    *distinct = (DistinctItems){dictionary->words, (int64_t)dictionary->count};
    dictionary->words = NULL;
    ts_dictionary_free(dictionary);
}

// A task's own message stays on its thread.
static bool check_memory(bool ran_out) {
    if (ran_out)
        return ts_fail_as(TS_NO_MEMORY, "out of memory: there are too many distinct values");
    return ts_keep_going();
}

// ---- A dictionary for each share

typedef struct {
    Items items;
    RowShares shares;
    int32_t *codes;
    Dictionary dictionaries[TS_MAX_THREADS];
    atomic_bool ran_out;
} SharedHashing;

static void hash_share(void *context, int64_t share, int worker) {
    (void)worker;
    SharedHashing *job = context;
    Dictionary dictionary = {0};
    int64_t end = ts_share_start(&job->shares, share + 1);
    for (int64_t first = ts_share_start(&job->shares, share); first < end; first += TS_CHUNK) {
        if (ts_interrupt_requested() || job->ran_out)
            break;
        if (!add_items(&dictionary, part_of(job->items, first, ts_min(first + TS_CHUNK, end)), job->codes + first))
            job->ran_out = true;
    }
    job->dictionaries[share] = dictionary;
}

static bool merge_share(SharedHashing *job, int share) {
    const Dictionary *own = &job->dictionaries[share];
    int32_t *translation = ts_alloc_array(own->count, sizeof *translation);
    Items items = {own->words, (int64_t)own->count, job->items.are_strings};
    int64_t first = ts_share_start(&job->shares, share);
    int64_t count = ts_share_start(&job->shares, share + 1) - first;
    bool ok = translation && add_items(&job->dictionaries[0], items, translation);
    ok = ok && ts_translate_codes(job->codes + first, job->codes + first, count, translation);
    ts_free(translation);
    return ok;
}

static bool hash_in_shares(Items items, int32_t *codes, DistinctItems *distinct) {
    SharedHashing job = {items, ts_share_rows(items.count, 0), .codes = codes};
    bool ok = ts_each_share(&job.shares, hash_share, &job) && check_memory(job.ran_out);
    for (int share = 1; share < job.shares.count; share++) {
        ok = ok && merge_share(&job, share);
        ts_dictionary_free(&job.dictionaries[share]);
    }
    keep_items(&job.dictionaries[0], distinct);
    return ok;
}

// ---- A dictionary for each partition

typedef struct {
    Items items;
    int64_t partitions;
    int32_t *owners; // the partition of each item
    int32_t *rows;   // the items' positions, by partition; at the end, each partition's start with its distinct ones
    int32_t starts[MAX_PARTITIONS + 1];
    int32_t offsets[MAX_PARTITIONS + 1]; // of the partitions' codes
    int32_t *codes;
    uint64_t *distinct;
    atomic_bool ran_out;
} Partitioning;

static void partition_chunk(void *context, int64_t first, int64_t end) {
    const Partitioning *job = context;
    String *const *strings = job->items.elements;
    for (int64_t i = first; i < end; i++) {
        uint64_t word = words_of(job->items)[i];
        if (job->items.are_strings)
            word = ts_hash_bytes(ts_string_bytes(strings[i]), ts_string_length(strings[i]));
        job->owners[i] = (int32_t)((ts_hash_mix(1, word) >> 32) * (uint64_t)job->partitions >> 32);
    }
}

static bool hash_batch(const Partitioning *job, Dictionary *dictionary, int32_t *rows, int64_t first, int64_t count) {
    uint64_t words[BATCH];
    int32_t codes[BATCH];
    for (int64_t i = 0; i < count; i++) {
        words[i] = words_of(job->items)[rows[first + i]];
        __builtin_prefetch(&job->codes[rows[first + i]], 1);
    }
    int32_t next_code = (int32_t)dictionary->count;
    if (!add_items(dictionary, (Items){words, count, job->items.are_strings}, codes))
        return false;
    for (int64_t i = 0; i < count; i++) {
        int32_t row = rows[first + i];
        job->codes[row] = codes[i];
        if (codes[i] == next_code)
            rows[next_code++] = row;
    }
    return true;
}

static void hash_partition(void *context, int64_t partition, int worker) {
    (void)worker;
    Partitioning *job = context;
    int32_t *rows = job->rows + job->starts[partition];
    int64_t count = job->starts[partition + 1] - job->starts[partition];
    Dictionary dictionary = {0};
    bool ok = ts_dictionary_reserve(&dictionary, (size_t)ts_min(count, 2 * (int64_t)PARTITION_ITEMS));
    for (int64_t first = 0; ok && first < count && !ts_interrupt_requested(); first += BATCH)
        ok = hash_batch(job, &dictionary, rows, first, ts_min(BATCH, count - first));
    if (!ok)
        job->ran_out = true;
    job->offsets[partition + 1] = (int32_t)dictionary.count;
    ts_dictionary_free(&dictionary);
}

static void offset_chunk(void *context, int64_t first, int64_t end) {
    const Partitioning *job = context;
    for (int64_t i = first; i < end; i++)
        job->codes[i] += job->offsets[job->owners[i]];
}

static void collect_partition(void *context, int64_t partition, int worker) {
    (void)worker;
    const Partitioning *job = context;
    const int32_t *rows = job->rows + job->starts[partition];
    for (int32_t code = job->offsets[partition]; code < job->offsets[partition + 1]; code++)
        job->distinct[code] = words_of(job->items)[*rows++];
}

static bool hash_partitions(Partitioning *job, DistinctItems *distinct) {
    if (!ts_parallel(job->partitions, hash_partition, job) || !check_memory(job->ran_out))
        return false;
    for (int64_t i = 0; i < job->partitions; i++)
        job->offsets[i + 1] += job->offsets[i];
    distinct->count = job->offsets[job->partitions];
    if (!ts_each_chunk(job->items.count, TS_ROWS_PER_TASK, offset_chunk, job))
        return false;
    if (!job->items.are_strings)
        return true;
    distinct->items = job->distinct = ts_alloc_array((size_t)distinct->count, sizeof *job->distinct);
    return job->distinct && ts_parallel(job->partitions, collect_partition, job);
}

static bool hash_in_partitions(Items items, int32_t *codes, DistinctItems *distinct) {
    Partitioning job = {items, ts_min(ts_pieces(items.count, PARTITION_ITEMS), MAX_PARTITIONS), .codes = codes};
    Tensor *owners = ts_new_i32(items.count);
    if (!owners)
        return false;
    job.owners = ts_i32_elements(owners);
    Tensor *rows = NULL;
    if (ts_each_chunk(items.count, TS_ROWS_PER_TASK, partition_chunk, &job))
        rows = ts_rows_by_group(owners, job.partitions, job.starts);
    if (rows)
        job.rows = ts_i32_elements(rows);
    bool ok = rows && hash_partitions(&job, distinct);
    ts_release(rows);
    ts_release(owners);
    return ok;
}

// ---- Choosing

// Chao's estimate, from how many items of a sample come once and how many twice.
static bool estimate_distinct(Items items, double *estimate) {
    Dictionary dictionary = {0};
    uint8_t times[SAMPLE_ITEMS] = {0};
    int64_t stride = items.count / SAMPLE_ITEMS;
    bool ok = true;
    for (int64_t i = 0; ok && i < SAMPLE_ITEMS; i++) {
        // An even step might keep time with a pattern in the data.
        int64_t row = i * stride + (int64_t)(ts_hash_mix(1, (uint64_t)i) % (uint64_t)stride);
        int32_t code;
        ok = add_items(&dictionary, part_of(items, row, row + 1), &code);
        if (ok && times[code] < UINT8_MAX)
            times[code]++;
    }
    double once = 0;
    double twice = 0;
    for (size_t code = 0; code < dictionary.count; code++) {
        once += times[code] == 1;
        twice += times[code] == 2;
    }
    *estimate = (double)dictionary.count + once * (once - 1) / (2 * (twice + 1));
    ts_dictionary_free(&dictionary);
    return ok;
}

bool ts_hash_items(Items items, int32_t *codes, DistinctItems *distinct) {
    double estimate = 0;
    if (!ts_check_row_count(items.count) || (items.count > MAX_CACHED_ITEMS && !estimate_distinct(items, &estimate)))
        return false;
    if (estimate > MAX_CACHED_ITEMS)
        return hash_in_partitions(items, codes, distinct);
    return hash_in_shares(items, codes, distinct);
}

// ---- Translating

typedef struct {
    int32_t *translated;
    const int32_t *codes, *translation;
} Translating;

static void translate_chunk(void *context, int64_t first, int64_t end) {
    Translating job = *(const Translating *)context;
    for (int64_t i = first; i < end; i++)
        job.translated[i] = job.translation[job.codes[i]];
}

bool ts_translate_codes(int32_t *translated, const int32_t *codes, int64_t count, const int32_t *translation) {
    return ts_each_chunk(count, TS_ROWS_PER_TASK, translate_chunk, &(Translating){translated, codes, translation});
}
