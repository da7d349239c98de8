// Sorting, selection, searching and hashing, against plain comparisons of the values.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tensor/backend/primitives/reduce.h"
#include "tensor/core/pool.h"
#include "tensor/ops/elementwise/times.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/shape/view.h"
#include "tests/unit/test.h"

typedef enum { SPREAD, FEW_VALUES, CLUSTERS, SPECIAL, RISING, FALLING, PATTERN_COUNT } Pattern;

static const int64_t lengths[] = {1, 2, 17, 33, 300, 2053};
enum { LENGTH_COUNT = sizeof lengths / sizeof lengths[0] };

// Clusters differ only in their last bits, which takes the sort more than one round of keys.
static double draw(Pattern pattern, int64_t i) {
    static const double special[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 1, -1, 1e-310, 1e300};
    switch (pattern) {
    case SPREAD: return test_uniform(-1, 1) * pow(10, (double)test_below(19));
    case FEW_VALUES: return (double)test_below(5);
    case CLUSTERS: return (test_below(2) ? -1e9 : 1) * (1 + (double)test_below(1000) * 0x1p-52);
    case SPECIAL: return special[test_below(sizeof special / sizeof special[0])];
    case RISING: return (double)i;
    default: return (double)-i;
    }
}

// Strings share long beginnings of many lengths, and some differ only by NULs at the end.
static String *draw_string(Pattern pattern, int64_t i) {
    char text[128] = {0};
    size_t shared = pattern == CLUSTERS ? (size_t)test_below(80) : 0;
    memset(text, 'a', shared);
    size_t length = shared + (size_t)snprintf(text + shared, sizeof text - shared, "%.3g", draw(pattern, i));
    return ts_string_new(text, test_below(50) ? length + (size_t)test_below(2) : 0);
}

static Tensor *draw_vector(DType dtype, Pattern pattern, int64_t length) {
    Tensor *x = ts_new(ts_strong(dtype), TS_SHAPE(length));
    ASSERT_OK(x);
    DType part = ts_real_dtype(dtype);
    for (int64_t i = 0; i < length * (part == dtype ? 1 : 2); i++) {
        if (dtype == TS_STR)
            ((String **)x->data)[i] = draw_string(pattern, i);
        else
            ts_store_f64(part, x->data + i * ts_dtype_size(part), draw(pattern, i));
    }
    return x;
}

static int compare_numbers(DType dtype, const char *a, const char *b) {
    double x = ts_load_f64(dtype, a), y = ts_load_f64(dtype, b);
    return isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : (x > y) - (x < y);
}

static int compare(const Tensor *a, int64_t i, const Tensor *b, int64_t j) {
    const char *x = ts_element(a, i), *y = ts_element(b, j);
    if (a->dtype == TS_STR)
        return ts_string_compare(*(String *const *)x, *(String *const *)y);
    DType part = ts_real_dtype(a->dtype);
    int order = compare_numbers(part, x, y);
    return order || part == a->dtype ? order : compare_numbers(part, x + ts_dtype_size(part), y + ts_dtype_size(part));
}

static int64_t position_at(const Tensor *positions, int64_t i) {
    return ts_load_i64(TS_I64, ts_element(positions, i));
}

// Rising strictly by value and then by position, within range, makes it the stable permutation.
static bool is_stable_order(const Tensor *x, const Tensor *order, bool descending) {
    for (int64_t i = 0; i < x->size; i++) {
        int64_t at = position_at(order, i), before = i ? position_at(order, i - 1) : -1;
        if (at < 0 || at >= x->size)
            return false;
        int step = i == 0 ? 0 : descending ? compare(x, at, x, before) : compare(x, before, x, at);
        if (step > 0 || (step == 0 && before >= at))
            return false;
    }
    return order->size == x->size;
}

static void for_each_vector(bool (*holds)(Tensor *x)) {
    for (DType dtype = 0; dtype < TS_DTYPE_COUNT; dtype++) {
        for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
            for (int i = 0; i < LENGTH_COUNT; i++) {
                TmpMark mark = ts_tmp_mark();
                ck_assert_msg(holds(ts_tmp(draw_vector(dtype, pattern, lengths[i]))), "%s, pattern %d, length %d",
                              ts_dtype_name(dtype), pattern, (int)lengths[i]);
                ts_tmp_end(mark, NULL);
            }
        }
    }
}

static Tensor *known(Tensor *result) {
    ASSERT_OK(ts_force(ts_tmp(result)));
    return result;
}

static bool sorts_stably(Tensor *x) {
    return is_stable_order(x, known(ts_argsort(x, 0, false)), false) &&
           is_stable_order(x, known(ts_argsort(x, 0, true)), true);
}

TEST(argsort_is_stable_in_both_directions) {
    for_each_vector(sorts_stably);
}
END_TEST

static bool top_starts_the_order(Tensor *x) {
    const int64_t counts[] = {1, 7, 75, 76, 1000};
    const Tensor *order = known(ts_argsort(x, 0, true));
    for (size_t c = 0; c < sizeof counts / sizeof counts[0]; c++) {
        const Tensor *top = known(ts_top_positions(x, ts_min(counts[c], x->size)));
        if (memcmp(top->data, order->data, ts_bytes(top)) != 0)
            return false;
    }
    return true;
}

TEST(top_positions_are_the_start_of_a_descending_sort) {
    for_each_vector(top_starts_the_order);
}
END_TEST

static bool same_bits(Tensor *a, Tensor *b) {
    return ts_shape_equal(&a->shape, &b->shape) && memcmp(a->data, b->data, ts_bytes(a)) == 0;
}

// Comparing the bits checks that zeros of either sign, and NaNs, keep their order.
static bool sorts_as_it_gathers(Tensor *x) {
    for (int descending = 0; descending < 2; descending++) {
        Tensor *order = known(ts_argsort(x, -1, descending));
        if (!same_bits(known(ts_sort(x, -1, descending)), known(ts_take_along(x, order, -1))))
            return false;
    }
    return true;
}

TEST(sorted_elements_are_those_at_the_sorted_positions) {
    for_each_vector(sorts_as_it_gathers);
}
END_TEST

static bool selects_as_it_sorts(Tensor *x) {
    int64_t length = ts_dim(x, -1);
    const int64_t places[] = {length - 1, test_below(length), length / 2, length / 2};
    Tensor *ranks = known(ts_from_data(ts_strong(TS_I64), TS_SHAPE(4), places));
    Tensor *order = known(ts_gather(known(ts_argsort(x, -1, false)), ranks, -1));
    if (!same_bits(known(TS_APPLY(ts_op_named("argsort"), &(SortAttrs){0}, ts_tmp_time_keys(x), ranks)), order))
        return false;
    return !ts_is_real(x->dtype) || same_bits(known(ts_sorted_at(x, ranks)), known(ts_take_along(x, order, -1)));
}

TEST(selection_finds_what_a_sort_puts_there) {
    for_each_vector(selects_as_it_sorts);
}
END_TEST

static bool searches_find_the_first(Tensor *x) {
    Tensor *sorted = known(ts_sort(x, 0, false));
    const Tensor *bisected = known(ts_searchsorted(sorted, x)), *hashed = known(ts_index_of(sorted, x, -1));
    for (int64_t i = 0; i < x->size; i++) {
        int64_t at = position_at(bisected, i);
        if (at != position_at(hashed, i) || compare(sorted, at, x, i) != 0 ||
            (at > 0 && compare(sorted, at - 1, x, i) >= 0))
            return false;
    }
    return true;
}

TEST(bisection_and_hashing_find_the_first_equal_element) {
    for_each_vector(searches_find_the_first);
}
END_TEST

static bool unique_rebuilds_its_input(Tensor *x) {
    Tensor *values, *inverse, *counts;
    ASSERT_OK(ts_unique(x, &values, &inverse, &counts));
    int64_t *tally = (int64_t *)known(ts_new_zeroed(ts_strong(TS_I64), &values->shape))->data;
    known(inverse);
    bool right = known(values)->size == known(counts)->size;
    for (int64_t i = 1; right && i < values->size; i++)
        right = compare(values, i - 1, values, i) < 0;
    for (int64_t i = 0; right && i < x->size; i++) {
        right = compare(values, position_at(inverse, i), x, i) == 0;
        tally[position_at(inverse, i)]++;
    }
    return right && memcmp(counts->data, tally, ts_bytes(counts)) == 0;
}

TEST(unique_values_rise_and_rebuild_the_input) {
    for_each_vector(unique_rebuilds_its_input);
}
END_TEST

TEST(unique_handles_more_values_than_it_hashes) {
    const DType dtypes[] = {TS_F32, TS_C64};
    for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        TmpMark mark = ts_tmp_mark();
        ck_assert(unique_rebuilds_its_input(ts_tmp(draw_vector(dtypes[pattern % 2], pattern, 50000))));
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

TEST(unique_puts_off_the_inverse_of_a_long_vector_that_it_sorts) {
    TmpMark mark = ts_tmp_mark();
    Tensor *values, *inverse, *counts;
    ASSERT_OK(ts_unique(ts_tmp(draw_vector(TS_F64, SPREAD, 3000)), &values, &inverse, &counts));
    ck_assert(known(values)->size == known(counts)->size && !ts_is_computed(ts_tmp(inverse)));
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(a_few_elements_are_found_in_a_long_vector) {
    TmpMark mark = ts_tmp_mark();
    Tensor *sorted = ts_tmp(draw_vector(TS_F64, RISING, 1000));
    Tensor *x = known(ts_from_data(ts_strong(TS_F64), TS_SHAPE(4), (double[]){-1, 500, 500.5, NAN}));
    ck_assert(memcmp(known(ts_searchsorted(sorted, x))->data, (int64_t[]){0, 500, 501, 1000}, 4 * sizeof(int64_t)) ==
              0);
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(many_rows_are_sorted_apart) {
    enum { ROWS = 301, COLUMNS = 97 };
    TmpMark mark = ts_tmp_mark();
    Tensor *x = known(ts_reshape(ts_tmp(draw_vector(TS_F32, SPREAD, ROWS * COLUMNS)), TS_SHAPE(ROWS, COLUMNS)));
    for (int axis = 0; axis < 2; axis++) {
        Tensor *order = known(ts_argsort(x, axis, false));
        for (int64_t i = 0; i < ts_dim(x, 1 - axis); i++)
            ck_assert(is_stable_order(known(ts_select(x, 1 - axis, i)), known(ts_select(order, 1 - axis, i)), false));
    }
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(short_rows_are_sorted_many_at_a_time) {
    const DType dtypes[] = {TS_I8, TS_F16, TS_F32, TS_F64};
    for (int64_t length = 1; length < 80; length += 1 + length / 8) {
        for (Pattern pattern = 0; pattern <= SPECIAL; pattern++) {
            TmpMark mark = ts_tmp_mark();
            Tensor *flat = ts_tmp(draw_vector(dtypes[(length + pattern) % 4], pattern, 70 * length));
            Tensor *x = known(ts_reshape(flat, TS_SHAPE(70, length)));
            Tensor *order = known(ts_argsort(x, 1, false));
            for (int64_t i = 0; i < 70; i += 3)
                ck_assert(is_stable_order(known(ts_select(x, 0, i)), known(ts_select(order, 0, i)), false));
            ck_assert(sorts_as_it_gathers(x) && selects_as_it_sorts(x));
            ts_tmp_end(mark, NULL);
        }
    }
}
END_TEST

// They are longer than any that one thread takes alone, and than two pieces of a search for the greatest.
TEST(threads_share_long_rows) {
    const DType dtypes[] = {TS_BOOL, TS_I64, TS_F32, TS_F64, TS_STR};
    for (size_t d = 0; d < sizeof dtypes / sizeof dtypes[0]; d++) {
        for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
            ts_set_threads(2 + (int)pattern % 2);
            TmpMark mark = ts_tmp_mark();
            Tensor *x = ts_tmp(draw_vector(dtypes[d], pattern, 33000 + test_below(20000)));
            ck_assert(is_stable_order(x, known(ts_argsort(x, 0, pattern % 2)), pattern % 2));
            ck_assert(x->dtype == TS_STR ||
                      (sorts_as_it_gathers(x) && selects_as_it_sorts(x) && top_starts_the_order(x)));
            ts_tmp_end(mark, NULL);
        }
    }
}
END_TEST
