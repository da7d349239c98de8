// Each key becomes small integers, its *codes*, which are combined a key at a time. Text has codes already, or gets
// them by hashing. Integers of a narrow range are their own codes, and all else is hashed. The order of the codes may
// depend on the threads, so at the end they are numbered again by first appearance.
#include "tensor/tables/groups.h"

#include <string.h>

#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/tables/hashing.h"
#include "tensor/tables/shares.h"
#include "tensor/tables/text.h"

typedef struct {
    Tensor *vector;  // of i32
    int64_t bound;   // every code is less
    bool all_differ; // if that is known, so that no further key matters
} Codes;

// Whether a table with an entry for each possible code is quicker than hashing.
static bool is_narrow(uint64_t bound, int64_t rows) {
    return bound <= (uint64_t)ts_min(2 * rows + 256, TS_MAX_ROWS);
}

static bool hash_words(const uint64_t *words, int64_t rows, Codes *codes) {
    DistinctItems distinct = {0};
    bool ok = ts_hash_items((Items){words, rows, false}, ts_i32_elements(codes->vector), &distinct);
    codes->bound = distinct.count;
    codes->all_differ = distinct.count == rows;
    ts_free(distinct.items);
    return ok;
}

// ---- The codes of numbers

// A number's *word* is its key in kernels/order.h: equal for equal numbers, and as far apart as integers are.
typedef struct {
    const Tensor *column;
    uint64_t *words; // for hashing
    int32_t *codes;  // of a narrow range
    _Atomic uint64_t least, greatest;
} NumberJob;

// Calls an inlined function with the dtype as a constant, for the dtypes that keys usually have.
#define WITH_DTYPE(function, dtype, ...)                    \
    switch (dtype) {                                        \
    case TS_I64:                                            \
    case TS_DATETIME: function(TS_I64, __VA_ARGS__); break; \
    case TS_I32: function(TS_I32, __VA_ARGS__); break;      \
    default: function(dtype, __VA_ARGS__);                  \
    }

static inline __attribute__((always_inline)) void find_range(DType dtype, NumberJob *job, int64_t first, int64_t end) {
    const void *x = job->column->data;
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    for (int64_t row = first; row < end; row++) {
        uint64_t word = ts_order_key(dtype, x, row);
        least = word < least ? word : least;
        greatest = word > greatest ? word : greatest;
    }
    uint64_t known = job->least;
    while (least < known && !atomic_compare_exchange_weak(&job->least, &known, least)) {
    }
    known = job->greatest;
    while (greatest > known && !atomic_compare_exchange_weak(&job->greatest, &known, greatest)) {
    }
}

static void range_chunk(void *context, int64_t first, int64_t end) {
    NumberJob *job = context;
    WITH_DTYPE(find_range, job->column->dtype, job, first, end)
}

static inline __attribute__((always_inline)) void write_keys(DType dtype, NumberJob *job, int64_t first, int64_t end) {
    const void *x = job->column->data;
    uint64_t least = job->least;
    uint64_t *words = job->words;
    int32_t *codes = job->codes;
    if (words) {
        for (int64_t row = first; row < end; row++)
            words[row] = ts_order_key(dtype, x, row);
    } else {
        for (int64_t row = first; row < end; row++)
            codes[row] = (int32_t)(ts_order_key(dtype, x, row) - least);
    }
}

static void keys_chunk(void *context, int64_t first, int64_t end) {
    NumberJob *job = context;
    WITH_DTYPE(write_keys, job->column->dtype, job, first, end)
}

static bool code_numbers(Tensor *column, Codes *codes) {
    int64_t rows = column->size;
    codes->vector = ts_new_i32(rows);
    if (!codes->vector || !ts_fetch(column))
        return false;
    NumberJob job = {.column = column, .codes = ts_i32_elements(codes->vector), .least = UINT64_MAX};
    if (!ts_is_float(column->dtype)) {
        if (!ts_each_chunk(rows, TS_ROWS_PER_TASK, range_chunk, &job))
            return false;
        uint64_t spread = job.greatest - job.least;
        if (is_narrow(spread, rows)) {
            codes->bound = (int64_t)spread + 1;
            return ts_each_chunk(rows, TS_ROWS_PER_TASK, keys_chunk, &job);
        }
        if (ts_dtype_size(column->dtype) == sizeof(uint64_t))
            return hash_words((const uint64_t *)(void *)column->data, rows, codes);
    }
    job.words = ts_alloc_array((size_t)rows, sizeof *job.words);
    bool ok = job.words && ts_each_chunk(rows, TS_ROWS_PER_TASK, keys_chunk, &job);
    ok = ok && hash_words(job.words, rows, codes);
    ts_free(job.words);
    return ok;
}

static bool code_column(Tensor *column, Codes *codes) {
    assert(ts_rank(column) == 1 && !ts_is_complex(column->dtype));
    if (column->dtype != TS_STR)
        return code_numbers(column, codes);
    TextCoding coding;
    bool ok = ts_encode_text(column, &coding);
    if (ok) {
        assert(coding.codes && coding.dictionary);
        *codes = (Codes){ts_retain(coding.codes), .bound = coding.dictionary->size};
    }
    ts_coding_release(&coding);
    return ok;
}

// ---- Combining two keys

typedef struct {
    const int32_t *major, *minor;
    int32_t minor_bound;
    uint64_t *words; // for hashing
    int32_t *codes;  // if the product of the bounds is narrow
} PairJob;

static void pair_chunk(void *context, int64_t first, int64_t end) {
    PairJob job = *(const PairJob *)context;
    if (job.words) {
        for (int64_t row = first; row < end; row++)
            job.words[row] = (uint64_t)job.major[row] << 32 | (uint64_t)job.minor[row];
    } else {
        for (int64_t row = first; row < end; row++)
            job.codes[row] = job.major[row] * job.minor_bound + job.minor[row];
    }
}

static bool code_pairs(const Codes *major, const Codes *minor, Codes *pairs) {
    int64_t rows = major->vector->size;
    *pairs = (Codes){ts_new_i32(rows), .bound = major->bound * minor->bound};
    if (!pairs->vector)
        return false;
    PairJob job = {ts_i32_elements(major->vector), ts_i32_elements(minor->vector), (int32_t)minor->bound,
                   .codes = ts_i32_elements(pairs->vector)};
    if (is_narrow((uint64_t)pairs->bound, rows))
        return ts_each_chunk(rows, TS_ROWS_PER_TASK, pair_chunk, &job);
    job.words = ts_alloc_array((size_t)rows, sizeof *job.words);
    bool ok = job.words && ts_each_chunk(rows, TS_ROWS_PER_TASK, pair_chunk, &job);
    ok = ok && hash_words(job.words, rows, pairs);
    ts_free(job.words);
    return ok;
}

static bool add_key(Codes *codes, Tensor *key) {
    Codes minor = {0};
    Codes pairs = {0};
    bool ok = code_column(key, &minor) && code_pairs(codes, &minor, &pairs);
    ts_release(minor.vector);
    ts_release(codes->vector);
    *codes = pairs;
    return ok;
}

// ---- Numbering by first appearance

typedef struct {
    RowShares shares;
    const int32_t *codes;
    int32_t *tallies;    // for each share and code
    int32_t *first_rows; // for each share, those in which it first saw a code
    int32_t found[TS_MAX_THREADS];
    int32_t *numbers; // of the codes; -1 until they are seen
} Numbering;

static void tally_share(void *context, int64_t share, int worker) {
    (void)worker;
    Numbering *job = context;
    const int32_t *codes = job->codes;
    int32_t *tallies = job->tallies + share * job->shares.groups;
    int32_t *first_rows = job->first_rows + share * job->shares.groups;
    int32_t found = 0;
    memset(tallies, 0, (size_t)job->shares.groups * sizeof *tallies);
    FOR_EACH_ROW (row, &job->shares, share)
        if (tallies[codes[row]]++ == 0)
            first_rows[found++] = (int32_t)row;
    job->found[share] = found;
}

// Leaves the first rows of all groups at the start of `first_rows`, and gives their number.
static int32_t merge_shares(Numbering *job) {
    int32_t count = 0;
    memset(job->numbers, 0xff, (size_t)job->shares.groups * sizeof *job->numbers);
    for (int share = 0; share < job->shares.count; share++) {
        const int32_t *tallies = job->tallies + share * job->shares.groups;
        const int32_t *first_rows = job->first_rows + share * job->shares.groups;
        FOR_EACH_POLLED (i, job->found[share]) {
            int32_t code = job->codes[first_rows[i]];
            if (share > 0)
                job->tallies[code] += tallies[code];
            if (job->numbers[code] < 0) {
                job->numbers[code] = count;
                job->first_rows[count++] = first_rows[i];
            }
        }
    }
    return count;
}

static bool fill_groups(Numbering *job, const Codes *codes, Groups *groups) {
    if (!ts_each_share(&job->shares, tally_share, job))
        return false;
    int32_t count = merge_shares(job);
    groups->first = ts_from_data(ts_strong(TS_I32), TS_SHAPE(count), job->first_rows);
    groups->sizes = ts_new(ts_weak(TS_I64), TS_SHAPE(count));
    groups->ids = ts_is_unique(codes->vector) ? ts_retain(codes->vector) : ts_new_i32(job->shares.rows);
    if (!groups->first || !groups->sizes || !groups->ids)
        return false;
    FOR_EACH_POLLED (group, count)
        ts_i64_elements(groups->sizes)[group] = job->tallies[job->codes[job->first_rows[group]]];
    int32_t *ids = ts_i32_elements(groups->ids);
    return ts_keep_going() && ts_translate_codes(ids, job->codes, job->shares.rows, job->numbers);
}

static bool number_groups(const Codes *codes, Groups *groups) {
    Numbering job = {ts_share_rows(codes->vector->size, codes->bound), .codes = ts_i32_elements(codes->vector)};
    size_t entries = (size_t)job.shares.count * (size_t)codes->bound;
    job.tallies = ts_alloc_array(entries, sizeof(int32_t));
    job.first_rows = ts_alloc_array(entries, sizeof(int32_t));
    job.numbers = ts_alloc_array((size_t)codes->bound, sizeof(int32_t));
    bool ok = job.tallies && job.first_rows && job.numbers && fill_groups(&job, codes, groups);
    ts_free(job.tallies);
    ts_free(job.first_rows);
    ts_free(job.numbers);
    return ok;
}

bool ts_find_groups(Tensor *const *keys, size_t count, Groups *groups) {
    assert(count > 0);
    *groups = (Groups){0};
    Codes codes = {0};
    bool ok = ts_check_row_count(keys[0]->size) && code_column(keys[0], &codes);
    for (size_t i = 1; ok && i < count && !codes.all_differ; i++)
        ok = add_key(&codes, keys[i]);
    ok = ok && number_groups(&codes, groups);
    ts_release(codes.vector);
    return ok;
}

void ts_groups_free(Groups *groups) {
    ts_release(groups->ids);
    ts_release(groups->first);
    ts_release(groups->sizes);
}
