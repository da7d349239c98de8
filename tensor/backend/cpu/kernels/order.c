// Stable sorting and selection, for every dtype, by one radix sort of 64-bit items.
//
// An item has an element's position in its low bits, and above that as much of its key as fits. Items thus differ, and
// sorting them is stable. Elements that this leaves tied are sorted again by the rest of their keys. The radix sort
// starts from the highest digit, so it can leave alone any bucket that holds no wanted place, which makes it a
// selection.
#include "tensor/backend/cpu/kernels/order.h"

#include <assert.h>

#include "tensor/core/error.h"
#include "tensor/core/shape.h"

enum {
    MAX_DIGIT_BITS = 11,
    MAX_INSERTION_SORTED = 24,
    ITEMS_PER_POLL = 1 << 18,
    MAX_ROUNDS = 4, // of making keys; then the ties that are left, of long strings, are settled by comparisons
};

// A pass over the items that stops early on an interrupt. What it has written is then of no use.
#define FOR_EACH_ITEM(i, count)                                                                 \
    for (int64_t from = 0; from < (count) && !ts_interrupt_requested(); from += ITEMS_PER_POLL) \
        for (int64_t i = from, to = ts_min(from + ITEMS_PER_POLL, count); i < to; i++)

typedef struct {
    DType dtype;
    const void *x;
    const SortRequest *request;
    uint64_t *items, *scratch;
    int position_bits;
    uint64_t position_mask;
} SortState;

static int compare_keys(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

int ts_order_compare(DType dtype, const void *a, int64_t i, const void *b, int64_t j) {
    if (dtype == TS_STR)
        return ts_string_compare(((String *const *)a)[i], ((String *const *)b)[j]);
    int order = compare_keys(ts_order_key(dtype, a, i), ts_order_key(dtype, b, j));
    if (order != 0 || !ts_is_complex(dtype))
        return order;
    return ts_order_compare(ts_real_dtype(dtype), a, 2 * i + 1, b, 2 * j + 1);
}

static int bit_length(uint64_t value) {
    if (value == 0)
        return 0;
    return 64 - __builtin_clzll(value);
}

// Whether any place from `first` up to but not including `end` is wanted.
static bool is_wanted(const SortRequest *request, int64_t first, int64_t end) {
    if (first < request->leading)
        return true;
    for (int64_t i = 0; i < request->rank_count; i++)
        if (request->ranks[i] >= first && request->ranks[i] < end)
            return true;
    return false;
}

static void insertion_sort(uint64_t *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        uint64_t item = items[i];
        int64_t j = i;
        for (; j > 0 && items[j - 1] > item; j--)
            items[j] = items[j - 1];
        items[j] = item;
    }
}

// Items of equal keys are in order already, since every step is stable.
static void radix_sort(const SortState *sort, int64_t first, int64_t count) {
    uint64_t *items = sort->items + first;
    uint64_t *scratch = sort->scratch + first;
    uint64_t differences = 0;
    if (count <= MAX_INSERTION_SORTED) {
        insertion_sort(items, count);
        return;
    }
    // The digit starts at the highest bit in which any two items differ.
    FOR_EACH_ITEM (i, count)
        differences |= items[i] ^ items[0];
    int top = bit_length(differences);
    if (top <= sort->position_bits || ts_interrupt_requested())
        return;
    int bits = (int)ts_min(ts_min(MAX_DIGIT_BITS, bit_length((uint64_t)count)), top - sort->position_bits);
    int shift = top - bits;
    uint64_t last_digit = (UINT64_C(1) << bits) - 1;
    // Each bucket's count becomes the place of its next item, and after the items have moved, its end.
    int64_t next[1 << MAX_DIGIT_BITS];
    int64_t start = 0;
    int64_t largest = 0;
    memset(next, 0, sizeof next[0] << bits);
    FOR_EACH_ITEM (i, count)
        next[items[i] >> shift & last_digit]++;
    for (uint64_t digit = 0; digit <= last_digit; digit++) {
        int64_t size = next[digit];
        next[digit] = start;
        start += size;
        largest = ts_max(largest, size);
    }
    FOR_EACH_ITEM (i, count)
        scratch[next[items[i] >> shift & last_digit]++] = items[i];
    FOR_EACH_ITEM (i, count)
        items[i] = scratch[i];
    if (ts_interrupt_requested())
        return;
    // One pass over many tiny buckets is cheaper than a call for each.
    if (largest <= MAX_INSERTION_SORTED) {
        insertion_sort(items, count);
        return;
    }
    start = 0;
    for (uint64_t digit = 0; digit <= last_digit; digit++) {
        int64_t end = next[digit];
        if (end - start > 1 && is_wanted(sort->request, first + start, first + end))
            radix_sort(sort, first + start, end - start);
        start = end;
    }
}

static bool comes_before(const SortState *sort, uint64_t a, uint64_t b) {
    int64_t i = (int64_t)(a & sort->position_mask);
    int64_t j = (int64_t)(b & sort->position_mask);
    int order = ts_order_compare(sort->dtype, sort->x, i, sort->x, j);
    if (sort->request->descending)
        return order > 0;
    return order < 0;
}

static void merge_sort(const SortState *sort, uint64_t *items, int64_t count) {
    int64_t half = count / 2;
    if (half == 0 || ts_interrupt_requested())
        return;
    merge_sort(sort, items, half);
    merge_sort(sort, items + half, count - half);
    if (!comes_before(sort, items[half], items[half - 1]))
        return;
    const uint64_t *left = memcpy(sort->scratch, items, (size_t)half * sizeof *items);
    for (int64_t i = 0, j = half, to = 0; i < half; to++) {
        if (j < count && comes_before(sort, items[j], left[i]))
            items[to] = items[j++];
        else
            items[to] = left[i++];
    }
}

// A string's key is its first eight bytes after those that all of these strings share.
static void make_string_keys(const SortState *sort, const uint64_t *items, uint64_t *keys, int64_t count) {
    String *const *strings = sort->x;
    const String *model = strings[items[0] & sort->position_mask];
    size_t shared = ts_string_length(model);
    for (int64_t i = 1; i < count && shared > 0; i++) {
        const String *string = strings[items[i] & sort->position_mask];
        size_t same = 0;
        while (same < shared && same < ts_string_length(string) && string->bytes[same] == model->bytes[same])
            same++;
        shared = same;
    }
    FOR_EACH_ITEM (i, count) {
        const String *string = strings[items[i] & sort->position_mask];
        keys[i] = 0;
        for (size_t at = shared; at < shared + sizeof keys[i]; at++) {
            uint8_t byte = at < ts_string_length(string) ? (uint8_t)string->bytes[at] : 0;
            keys[i] = keys[i] << 8 | byte;
        }
    }
}

static inline __attribute__((always_inline)) void
make_keys_of(DType dtype, const SortState *sort, const uint64_t *items, uint64_t *restrict keys, int64_t count) {
    FOR_EACH_ITEM (i, count)
        keys[i] = ts_order_key(dtype, sort->x, (int64_t)(items[i] & sort->position_mask));
}

static void make_keys(const SortState *sort, const uint64_t *items, uint64_t *keys, int64_t count) {
    switch (sort->dtype) {
    case TS_STR: make_string_keys(sort, items, keys, count); break;
    case TS_F32: make_keys_of(TS_F32, sort, items, keys, count); break;
    case TS_F64: make_keys_of(TS_F64, sort, items, keys, count); break;
    case TS_I64: make_keys_of(TS_I64, sort, items, keys, count); break;
    default: make_keys_of(sort->dtype, sort, items, keys, count); break;
    }
}

// Puts into each item its key's distance from the first key in the order. Gives the length in bits of the greatest.
static int pack_keys(const SortState *sort, uint64_t *restrict items, const uint64_t *restrict keys, int64_t count) {
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    uint64_t mask = sort->position_mask;
    FOR_EACH_ITEM (i, count) {
        if (keys[i] < least)
            least = keys[i];
        if (keys[i] > greatest)
            greatest = keys[i];
    }
    int bits = bit_length(greatest - least);
    int shift = (64 - bits) % 64;
    bool descending = sort->request->descending;
    FOR_EACH_ITEM (i, count) {
        uint64_t distance = descending ? greatest - keys[i] : keys[i] - least;
        items[i] = (distance << shift & ~mask) | (items[i] & mask);
    }
    return bits;
}

static void sort_range(const SortState *sort, int64_t first, int64_t count, int round) {
    uint64_t *items = sort->items + first;
    uint64_t *keys = sort->scratch + first;
    if (ts_interrupt_requested())
        return;
    make_keys(sort, items, keys, count);
    int bits = pack_keys(sort, items, keys, count);
    radix_sort(sort, first, count);
    if (ts_key_is_whole(sort->dtype) && bits + sort->position_bits <= 64)
        return;
    // A part of the keys did not fit, so each run of items that differ only in their positions is sorted again.
    for (int64_t start = 0, end = 1; start < count && !ts_interrupt_requested(); start = end++) {
        while (end < count && (items[end] ^ items[start]) <= sort->position_mask)
            end++;
        if (end - start == 1 || !is_wanted(sort->request, first + start, first + end))
            continue;
        if (bits == 0 || round == MAX_ROUNDS)
            merge_sort(sort, items + start, end - start);
        else
            sort_range(sort, first + start, end - start, round + 1);
    }
}

void ts_sort_positions(int64_t *order, int64_t *scratch, DType dtype, const void *x, int64_t length,
                       const SortRequest *request) {
    assert(length > 0 && request->leading <= length);
    int bits = bit_length((uint64_t)length - 1);
    SortState sort = {.dtype = dtype,
                      .x = x,
                      .request = request,
                      .items = (uint64_t *)order,
                      .scratch = (uint64_t *)scratch,
                      .position_bits = bits,
                      .position_mask = (UINT64_C(1) << bits) - 1};
    FOR_EACH_ITEM (i, length)
        order[i] = i;
    sort_range(&sort, 0, length, 1);
    FOR_EACH_ITEM (i, request->leading)
        sort.items[i] &= sort.position_mask;
    for (int64_t i = 0; i < request->rank_count; i++)
        sort.items[request->ranks[i]] &= sort.position_mask;
}

// An insertion sort that keeps only the best `count` elements so far. `flip` reverses the order of the keys.
static inline __attribute__((always_inline)) void keep_leading(int64_t *order, int64_t count, DType dtype,
                                                               const void *x, int64_t length, uint64_t flip) {
    uint64_t keys[TS_FEW_LEADING];
    uint64_t worst = 0;
    for (int64_t i = 0; i < length; i++) {
        uint64_t key = ts_order_key(dtype, x, i) ^ flip;
        if (key >= worst && i >= count)
            continue;
        int64_t j = ts_min(i, count - 1);
        for (; j > 0 && keys[j - 1] > key; j--) {
            keys[j] = keys[j - 1];
            order[j] = order[j - 1];
        }
        keys[j] = key;
        order[j] = i;
        worst = keys[ts_min(i, count - 1)];
    }
}

void ts_leading_positions(int64_t *order, int64_t count, DType dtype, const void *x, int64_t length, bool descending) {
    assert(count > 0 && count <= TS_FEW_LEADING && count <= length && ts_key_is_whole(dtype));
    uint64_t flip = descending ? UINT64_MAX : 0;
    switch (dtype) {
    case TS_F32: keep_leading(order, count, TS_F32, x, length, flip); break;
    case TS_F64: keep_leading(order, count, TS_F64, x, length, flip); break;
    default: keep_leading(order, count, dtype, x, length, flip); break;
    }
}
