// Sorting keys, which are signed integers of 32 or 64 bits that are in the same order as the elements they stand for.
#ifndef TENSOR_BACKEND_CPU_KERNELS_SORT_H
#define TENSOR_BACKEND_CPU_KERNELS_SORT_H

#include "tensor/core/dtype.h"

typedef struct {
    int64_t least, greatest;
    uint64_t any_bits, all_bits; // the bits that are set in some key, and in every one
} KeyRange;

// The keys from `first` up to but not including `end`, and the places among them that are to get the key that sorting
// would put there. Those are `ranks`, which rise, or all places if that is NULL.
typedef struct {
    int64_t first, end;
    const int64_t *ranks;
    int64_t rank_count;
} KeySpan;

// The part of a span from `first` to `end`. It is empty if none of its places is wanted.
static inline KeySpan ts_subspan(KeySpan span, int64_t first, int64_t end) {
    span.first = first;
    span.end = end;
    if (!span.ranks)
        return span;
    while (span.rank_count > 0 && span.ranks[span.rank_count - 1] >= end)
        span.rank_count--;
    for (; span.rank_count > 0 && span.ranks[0] < first; span.rank_count--)
        span.ranks++;
    if (span.rank_count == 0)
        span.end = first;
    return span;
}

// The kernels for keys of one width.
typedef struct {
    int bytes;

    // The keys of the elements of a real dtype, complemented if `descending`. Both zeros have one key, and so have all
    // NaNs. It tells whether there was a -0 or a NaN, which `decode` may not give back bit for bit.
    // Either of these can work in place if keys and elements have one size.
    bool (*encode)(void *keys, DType dtype, const void *x, int64_t count, bool descending);
    void (*decode)(void *x, DType dtype, const void *keys, int64_t count, bool descending);

    // It touches no key outside the span, and stops early on an interrupt.
    void (*sort)(void *keys, const KeySpan *span);
    void (*sort_each)(void *keys, int64_t rows, int64_t length);

    // Moves the keys that are at most `pivot` to the front, and tells how many they are.
    int64_t (*partition)(void *keys, int64_t count, int64_t pivot);

    bool (*is_sorted)(const void *keys, int64_t count);
    KeyRange (*range)(const void *keys, int64_t count);

    // Lists positions, among which are those of the first `wanted` keys of a stable sort, and tells how many. That is
    // seldom twice as many as are wanted. `positions` has room for `count`, which is at least TS_SHORTLIST_RATIO times
    // `wanted`.
    int64_t (*shortlist)(int64_t *positions, const void *keys, int64_t count, int64_t wanted);
} KeyKernels;

enum { TS_SHORTLIST_RATIO = 4 };

// To sort positions, each is joined with its key into an *item*, which is itself a 64-bit key. The position is in the
// low bits, so items differ and their order is the stable one. Above it is as much as fits of the key's distance from
// the least key.
typedef struct {
    int64_t least;
    int shift;
    int64_t position_mask;
} ItemFormat;

static inline int64_t ts_make_item(ItemFormat format, int64_t key, int64_t position) {
    uint64_t distance = ((uint64_t)key - (uint64_t)format.least) << format.shift;
    return (((int64_t)distance ^ INT64_MIN) & ~format.position_mask) | position;
}

typedef struct SortKernels {
    KeyKernels narrow, wide; // the narrow keys serve the dtypes of up to four bytes

    // Turns the wide keys of some rows into items. The positions in each row count from `first`.
    void (*make_items)(int64_t *keys, int64_t rows, int64_t length, int64_t first, ItemFormat format);

    // Turns sorted items into their positions, and tells how many. With `stop_at_tie`, it stops at the first that has
    // the same key bits as the next.
    int64_t (*strip_items)(int64_t *items, int64_t count, int64_t position_mask, bool stop_at_tie);
} SortKernels;

#endif
