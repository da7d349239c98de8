// The kernels that sort, count and scan, for every instruction set, against naive loops.
#include <math.h>
#include <stdlib.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/backend/cpu/kernels/sort.h"
#include "tensor/core/shape.h"
#include "tests/unit/test.h"

typedef enum { ANY_BITS, EXTREMES, CONSTANT, FALLING, ORGAN_PIPE, POWERS, MOSTLY_ZERO, KEY_PATTERNS } KeyPattern;

enum { MAX_KEYS = 3000 };

static int64_t draw_key(KeyPattern pattern, int bits, int64_t i, int64_t count) {
    switch (pattern) {
    case ANY_BITS: return (int64_t)test_random() >> (64 - bits);
    case EXTREMES: return (test_below(2) ? INT64_MAX : INT64_MIN) >> (64 - bits);
    case CONSTANT: return 7;
    case FALLING: return -i;
    case ORGAN_PIPE: return ts_min(i, count - i);
    case POWERS: return INT64_C(1) << test_below(bits - 1);
    default: return test_below(20) ? 0 : test_below(9) - 4;
    }
}

static int compare_keys(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t key_at(const KeyKernels *kernels, const void *keys, int64_t i) {
    return kernels->bytes == 4 ? ((const int32_t *)keys)[i] : ((const int64_t *)keys)[i];
}

// Keys in a block of just their size, for free(). `sorted` gets each run of `length` of them in order.
static void *draw_keys(const KeyKernels *kernels, KeyPattern pattern, int64_t count, int64_t length, int64_t *sorted) {
    void *keys = malloc((size_t)(count * kernels->bytes));
    for (int64_t i = 0; i < count; i++) {
        sorted[i] = draw_key(pattern, 8 * kernels->bytes, i, count);
        ts_store_i64(kernels->bytes == 4 ? TS_I32 : TS_I64, (char *)keys + i * kernels->bytes, sorted[i]);
    }
    for (int64_t first = 0; first < count; first += length)
        qsort(sorted + first, (size_t)length, sizeof *sorted, compare_keys);
    return keys;
}

static bool keys_equal(const KeyKernels *kernels, const void *keys, const int64_t *expected, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (key_at(kernels, keys, i) != expected[i])
            return false;
    return true;
}

static void for_each_case(bool (*holds)(const KeyKernels *kernels, KeyPattern pattern, int64_t count)) {
    for (int set = 0; ts_supported_kernels(set); set++) {
        const SortKernels *sort = ts_supported_kernels(set)->sort;
        for (int wide = 0; wide < 2; wide++)
            for (KeyPattern pattern = 0; pattern < KEY_PATTERNS; pattern++)
                for (int64_t count = 1; count < MAX_KEYS; count += 1 + test_below(1 + count / 3))
                    if (!holds(wide ? &sort->wide : &sort->narrow, pattern, count))
                        ck_abort_msg("set %d, wide %d, pattern %d, %d keys", set, wide, pattern, (int)count);
    }
}

static bool sorts(const KeyKernels *kernels, KeyPattern pattern, int64_t length) {
    int64_t sorted[MAX_KEYS];
    int64_t rows = length < 20 ? 70 : 1;
    void *keys = draw_keys(kernels, pattern, rows * length, length, sorted);
    KeyRange range = kernels->range(keys, length);
    bool right = range.least == sorted[0] && range.greatest == sorted[length - 1];
    right &= kernels->is_sorted(keys, length) == keys_equal(kernels, keys, sorted, length);
    kernels->sort_each(keys, rows, length);
    right &= keys_equal(kernels, keys, sorted, rows * length);
    free(keys);
    return right;
}

TEST(keys_are_sorted) {
    for_each_case(sorts);
}
END_TEST

static bool selects(const KeyKernels *kernels, KeyPattern pattern, int64_t count) {
    int64_t sorted[MAX_KEYS];
    void *keys = draw_keys(kernels, pattern, count, count, sorted);
    int64_t pivot = sorted[test_below(count)];
    int64_t split = kernels->partition(keys, count, pivot);
    bool right = true;
    for (int64_t i = 0; i < count; i++)
        right &= (key_at(kernels, keys, i) <= pivot) == (i < split);
    const int64_t ranks[] = {test_below(count / 2 + 1), count / 2, count - 1};
    kernels->sort(keys, &(KeySpan){0, count, ranks, 3});
    for (int i = 0; i < 3; i++)
        right &= key_at(kernels, keys, ranks[i]) == sorted[ranks[i]];
    // A selection leaves most of the sorting undone.
    right &= pattern != ANY_BITS || count < 2000 || !kernels->is_sorted(keys, count);
    free(keys);
    return right;
}

TEST(keys_are_partitioned_and_selected) {
    for_each_case(selects);
}
END_TEST

static bool shortlists(const KeyKernels *kernels, KeyPattern pattern, int64_t count) {
    if (count < TS_SHORTLIST_RATIO)
        return true;
    int64_t sorted[MAX_KEYS], positions[MAX_KEYS];
    void *keys = draw_keys(kernels, pattern, count, count, sorted);
    int64_t wanted = 1 + test_below(ts_min(count / TS_SHORTLIST_RATIO, 40));
    int64_t listed = kernels->shortlist(positions, keys, count, wanted);
    int64_t last = sorted[wanted - 1];
    int64_t ties = 0;
    for (int64_t i = 0; i < wanted; i++)
        ties += sorted[i] == last;
    bool right = pattern != CONSTANT || listed < wanted + 64;
    for (int64_t i = 0, next = 0; i < count; i++) {
        bool is_listed = next < listed && positions[next] == i;
        int64_t key = key_at(kernels, keys, i);
        next += is_listed;
        if (key < last || (key == last && ties-- > 0))
            right &= is_listed;
    }
    free(keys);
    return right;
}

TEST(a_shortlist_has_the_first_keys) {
    for_each_case(shortlists);
}
END_TEST

static void check_coding(const KeyKernels *kernels, DType dtype, bool descending) {
    enum { COUNT = 101 };
    static const double special[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY};
    int64_t x[COUNT], keys[COUNT], decoded[COUNT];
    int bytes = ts_dtype_size(dtype);
    for (int i = 0; i < COUNT; i++)
        x[i] = (int64_t)(test_random() & (dtype == TS_BOOL ? 0x0101010101010101 : UINT64_MAX));
    for (int i = 0; i < 6 && ts_is_float(dtype); i++)
        ts_store_f64(dtype, (char *)x + 19 * i * bytes, special[i]);
    bool right = kernels->encode(keys, dtype, x, COUNT, descending) == ts_is_float(dtype);
    for (int i = 0; i < COUNT; i++) {
        for (int j = 0; j < COUNT; j++) {
            int order = ts_order_compare(dtype, x, i, x, j);
            right &= (key_at(kernels, keys, i) < key_at(kernels, keys, j)) == (descending ? order > 0 : order < 0);
        }
    }
    if ((bytes == 8) == (kernels->bytes == 8)) {
        kernels->decode(decoded, dtype, keys, COUNT, descending);
        for (int i = 0; i < COUNT; i++)
            right &= ts_order_compare(dtype, x, i, decoded, i) == 0;
    }
    ck_assert_msg(right, "%s in %d bytes", ts_dtype_name(dtype), kernels->bytes);
}

TEST(keys_are_in_the_order_of_their_elements) {
    for (int set = 0; ts_supported_kernels(set); set++) {
        for (DType dtype = 0; ts_is_real(dtype); dtype++) {
            for (int descending = 0; descending < 2; descending++) {
                check_coding(&ts_supported_kernels(set)->sort->wide, dtype, descending);
                if (ts_dtype_size(dtype) <= 4)
                    check_coding(&ts_supported_kernels(set)->sort->narrow, dtype, descending);
            }
        }
    }
}
END_TEST

TEST(items_are_stripped_up_to_the_first_tie) {
    enum { COUNT = 40 };
    const ItemFormat format = {.least = -5, .shift = 57, .position_mask = 255};
    for (int set = 0; ts_supported_kernels(set); set++) {
        for (int64_t tie = 0; tie < COUNT; tie++) {
            int64_t items[COUNT];
            for (int64_t i = 0; i < COUNT; i++)
                items[i] = 3 * (i - (i > tie)) - 5;
            ts_supported_kernels(set)->sort->make_items(items, 1, COUNT, 100, format);
            int64_t stripped = ts_supported_kernels(set)->sort->strip_items(items, COUNT, format.position_mask, true);
            ck_assert_int_eq(stripped, tie == COUNT - 1 ? COUNT : tie);
            ck_assert(stripped == 0 || items[stripped - 1] == 99 + stripped);
        }
    }
}
END_TEST
