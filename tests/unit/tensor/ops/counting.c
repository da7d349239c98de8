// Counting and masks, against plain loops.
#include <math.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/search.h"
#include "tensor/core/memory.h"
#include "tensor/core/pool.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/search.h"
#include "tests/unit/test.h"

static Tensor *known(Tensor *result) {
    ASSERT_OK(ts_force(ts_tmp(result)));
    return result;
}

static int64_t *integers(const Tensor *x) {
    return (int64_t *)x->data;
}

static Tensor *zeros(DType dtype, const Shape *shape) {
    return known(ts_new_zeroed(ts_strong(dtype), shape));
}

static bool same_bits(const Tensor *a, const Tensor *b) {
    return ts_shape_equal(&a->shape, &b->shape) && (a->size == 0 || memcmp(a->data, b->data, ts_bytes(a)) == 0);
}

TEST(ids_are_counted) {
    const struct {
        DType dtype;
        int64_t size, bins;
    } cases[] = {{TS_I64, 1024, 1},    {TS_BOOL, 70001, 2},    {TS_U8, 50003, 200},
                 {TS_I32, 70001, 513}, {TS_I64, 70002, 30000}, {TS_U64, 3001, 40000}};
    ts_set_threads(3);
    for (size_t c = 0; c < sizeof cases / sizeof cases[0]; c++) {
        TmpMark mark = ts_tmp_mark();
        Tensor *ids = zeros(cases[c].dtype, TS_SHAPE(cases[c].size));
        Tensor *expected = zeros(TS_I64, TS_SHAPE(cases[c].bins));
        for (int64_t i = 0; i < ids->size; i++) {
            int64_t id = i == 5 ? cases[c].bins - 1 : test_below(cases[c].bins);
            ts_store_i64(ids->dtype, ts_element(ids, i), id);
            integers(expected)[id]++;
        }
        ck_assert(same_bits(known(ts_bincount(ids, -1)), expected));
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

TEST(the_first_stray_id_is_reported) {
    TmpMark mark = ts_tmp_mark();
    Tensor *ids = zeros(TS_I64, TS_SHAPE(40001));
    integers(ids)[40000] = 9;
    ASSERT_FAILS(ts_bincount(ids, 9), "index 9 is out of range: it must be at least 0 and below 9");
    integers(ids)[777] = -2;
    ASSERT_FAILS(ts_bincount(ids, 9), "index -2 is out of range");
    ASSERT_FAILS(ts_bincount(ids, 0), "index 0 is out of range");
    ts_tmp_end(mark, NULL);
}
END_TEST

// Most numbers are at one of the points, or next to it.
static double draw_near(const double *points, int64_t count) {
    static const double special[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0, 1e308, -1e308};
    double point = points[test_below(count)];
    switch (test_below(5)) {
    case 0: return point;
    case 1: return nextafter(point, INFINITY);
    case 2: return nextafter(point, -INFINITY);
    case 3: return special[test_below(sizeof special / sizeof special[0])];
    default: return point + test_uniform(-1, 1);
    }
}

static void check_histogram(DType dtype, const double *edges, int64_t bins, int64_t size) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = zeros(dtype, TS_SHAPE(size));
    Tensor *expected = zeros(TS_I64, TS_SHAPE(bins));
    for (int64_t i = 0; i < size; i++) {
        ts_store_f64(dtype, ts_element(x, i), draw_near(edges, bins + 1));
        double value = ts_load_f64(dtype, ts_element(x, i));
        for (int64_t bin = 0; bin < bins; bin++)
            integers(expected)[bin] +=
                value >= edges[bin] && (bin < bins - 1 ? value < edges[bin + 1] : value <= edges[bins]);
    }
    Tensor *given = known(ts_from_data(ts_strong(TS_F64), TS_SHAPE(bins + 1), edges));
    ck_assert_msg(same_bits(known(ts_histogram(x, given)), expected), "%s from %g", ts_dtype_name(dtype), edges[0]);
    ts_tmp_end(mark, NULL);
}

TEST(numbers_at_the_edges_fall_into_the_right_bins) {
    const double edges[][5] = {{-0.2, -0.1, 0, 0.1, 0.2}, {1, 2.2, 2.8, 4, 5},       {-INFINITY, 0, 0, 3, INFINITY},
                               {2, 2, 2, 2, 2},           {-1e308, -1, 1, 7, 1e308}, {0, 1, 2, 0x1p60, 0x1p61}};
    const DType dtypes[] = {TS_F64, TS_F32, TS_I16, TS_I64};
    ts_set_threads(2);
    for (size_t e = 0; e < sizeof edges / sizeof edges[0]; e++)
        for (size_t d = 0; d < sizeof dtypes / sizeof dtypes[0]; d++)
            check_histogram(dtypes[d], edges[e], 4, d == 0 ? 40003 : 1001);
}
END_TEST

TEST(every_set_places_numbers_on_a_grid) {
    enum { POINTS = 37, COUNT = 203 };
    double points[POINTS], x[COUNT];
    int64_t places[COUNT];
    for (int i = 0; i < POINTS; i++)
        points[i] = 0.1 * i - 2 + test_uniform(-0.02, 0.02);
    for (int i = 0; i < COUNT; i++)
        x[i] = draw_near(points, POINTS);
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_supported_kernels(set)->search->place_on_grid(places, x, COUNT, &(EvenGrid){points, POINTS, -2, 10});
        for (int i = 0; i < COUNT; i++) {
            for (int point = 0; point < POINTS; point++)
                places[i] -= points[point] <= x[i];
            ck_assert_int_eq(places[i], 0);
        }
    }
}
END_TEST

static bool lists_places(const Tensor *places, const Tensor *mask) {
    const int64_t *next = integers(places);
    const int64_t *end = next + places->size;
    for (int64_t i = 0; i < mask->size; i++) {
        if (!mask->data[i])
            continue;
        if (next == end)
            return false;
        int64_t rest = i;
        for (int axis = ts_rank(mask) - 1; axis >= 0; rest /= ts_dim(mask, axis--))
            if (next[axis] != rest % ts_dim(mask, axis))
                return false;
        next += ts_rank(mask);
    }
    return next == end;
}

static void check_picking(DType dtype, Tensor *mask, int64_t count) {
    Tensor *x = zeros(dtype, &mask->shape);
    Tensor *expected = zeros(dtype, TS_SHAPE(count));
    size_t bytes = (size_t)ts_dtype_size(dtype);
    for (int64_t i = 0, kept = 0; i < x->size; i++) {
        const uint64_t element[] = {test_random(), (uint64_t)i};
        memcpy(x->data + (size_t)i * bytes, element, bytes);
        if (mask->data[i])
            memcpy(expected->data + (size_t)kept++ * bytes, element, bytes);
    }
    ck_assert(ts_can_compress(x, mask));
    ck_assert(same_bits(known(ts_index(x, &(Index){.kind = INDEX_TENSOR, .tensor = mask}, 1)), expected));
}

TEST(masks_list_their_places_and_pick_elements) {
    const Shape shapes[] = {*TS_SHAPE(63), *TS_SHAPE(70001), *TS_SHAPE(23003, 3), *TS_SHAPE(7, 1, 101, 53)};
    const double shares[] = {0, 0.001, 0.5, 0.995, 1};
    const DType dtypes[] = {TS_U8, TS_I16, TS_F32, TS_F64, TS_C128};
    ts_set_threads(3);
    for (size_t s = 0; s < sizeof shapes / sizeof shapes[0]; s++) {
        for (size_t k = 0; k < sizeof shares / sizeof shares[0]; k++) {
            TmpMark mark = ts_tmp_mark();
            Tensor *mask = zeros(TS_BOOL, &shapes[s]);
            for (int64_t i = 0; i < mask->size; i++)
                mask->data[i] = (char)(test_uniform(0, 1) < shares[k]);
            const Tensor *places = known(ts_nonzero(mask));
            ck_assert(lists_places(places, mask));
            check_picking(dtypes[(s + k) % 5], mask, ts_dim(places, 0));
            ts_tmp_end(mark, NULL);
        }
    }
}
END_TEST

static bool counts_and_searches(Tensor *x, Tensor *edges) {
    TmpMark mark = ts_tmp_mark();
    Tensor *values, *inverse, *counts;
    bool ok = ts_unique(x, &values, &inverse, &counts);
    Tensor *results[] = {ts_tmp(values), ts_tmp(inverse), ts_tmp(counts)};
    for (int i = 0; ok && i < 3; i++)
        ok = ts_force(results[i]);
    ok = ok && ts_tmp(ts_histogram(x, edges)) && ts_tmp(ts_searchsorted(values, x));
    ts_tmp_end(mark, NULL);
    return ok;
}

TEST(any_allocation_may_fail_or_be_interrupted) {
    TmpMark mark = ts_tmp_mark();
    Tensor *edges = known(ts_from_data(ts_strong(TS_F64), TS_SHAPE(3), (double[]){0, 1, 9}));
    const DType dtypes[] = {TS_I32, TS_F32};
    for (int d = 0; d < 2; d++) {
        Tensor *x = zeros(dtypes[d], TS_SHAPE(2100));
        for (int64_t i = 0; i < x->size; i++)
            ts_store_i64(x->dtype, ts_element(x, i), test_below(9) - 1);
        ASSERT_OK(counts_and_searches(x, edges));
        uint64_t before = ts_allocations().calls;
        ASSERT_OK(counts_and_searches(x, edges));
        for (uint64_t n = ts_allocations().calls - before; n > 0; n--) {
            ts_memory_fail_at(n);
            ck_assert(counts_and_searches(x, edges) || ts_error_status() == TS_NO_MEMORY);
            ts_memory_fail_at(0);
            ts_memory_interrupt_at(n);
            ck_assert(counts_and_searches(x, edges) || ts_error_status() == TS_INTERRUPTED);
            ts_memory_interrupt_at(0);
            ts_interrupt(false);
        }
    }
    ts_tmp_end(mark, NULL);
}
END_TEST
