// What the kernels of tables have in common.
//
// They work on the host, on contiguous tensors with no history. Rows and groups are numbered by i32. A *column* may
// still be unread or undecoded; every other input is on the host.
#ifndef TENSOR_TABLES_SHARES_H
#define TENSOR_TABLES_SHARES_H

#include <inttypes.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"

enum { TS_MAX_ROWS = INT32_MAX - 1, TS_ROWS_PER_TASK = 1 << 15 };

static inline bool ts_check_row_count(int64_t rows) {
    if (rows > TS_MAX_ROWS)
        return ts_fail("%" PRId64 " rows are too many: the limit is %d", rows, TS_MAX_ROWS);
    return true;
}

static inline int32_t *ts_i32_elements(const Tensor *x) {
    assert(ts_is_array_of(x, TS_I32) && ts_is_on_host(x));
    return (int32_t *)(void *)x->data;
}

static inline Tensor *ts_new_i32(int64_t length) {
    return ts_new(ts_strong(TS_I32), TS_SHAPE(length));
}

// Consecutive stretches of rows, each of which has a thread and an entry of its own for every group. Their number
// depends on that of the threads, so they serve only where merging the entries is exact.
typedef struct {
    int64_t rows, groups;
    int count;
} RowShares;

static inline RowShares ts_share_rows(int64_t rows, int64_t groups) {
    // Clearing and merging an entry costs about as much as two rows do.
    int64_t least_rows = ts_max(TS_ROWS_PER_TASK, 2 * groups);
    return (RowShares){rows, groups, (int)ts_clamp(rows / least_rows, 1, ts_threads())};
}

static inline int64_t ts_share_start(const RowShares *shares, int64_t share) {
    return shares->rows * share / shares->count;
}

// A loop over the rows of a share, which stops early on an interrupt.
#define FOR_EACH_ROW(row, shares, share)                                                        \
    for (int64_t from = ts_share_start(shares, share), end = ts_share_start(shares, share + 1); \
         from < end && !ts_interrupt_requested(); from += TS_CHUNK)                             \
        for (int64_t row = from, to = ts_min(from + TS_CHUNK, end); row < to; row++)

static inline bool ts_each_share(const RowShares *shares, Task task, void *context) {
    return ts_parallel(shares->count, task, context) && ts_keep_going();
}

#endif
