// Both ways of adding runs that meet, against sums that are exact.
#include "tensor/backend/cpu/drivers/index/scatter.h"

#include "tests/unit/test.h"

enum { RUNS = 300, MAX_LENGTH = 19, MAX_STEP = 2, ROW = MAX_LENGTH * MAX_STEP, FEW_ROWS = 5, MANY_ROWS = 200 };

// Each term is large and odd, so that any sum of several needs more bits than the dtype has, but fits an i64.
static int64_t random_term(DType dtype) {
    int bits = dtype == TS_F64 ? 53 : 24;
    if (dtype == TS_BF16)
        bits = 8;
    return (int64_t)(test_random() >> (64 - bits)) | 1;
}

static void check_scatter(DType dtype, int64_t rows, int64_t length, int64_t step, bool expects_list) {
    static double whole[MANY_ROWS * ROW], part[RUNS * ROW];
    static int64_t exact[MANY_ROWS * ROW];
    int bytes = ts_dtype_size(dtype);
    memset(whole, 0, sizeof whole);
    memset(exact, 0, sizeof exact);
    ScatterShape shape = {
        {dtype, (char *)whole, length, step}, {dtype, (char *)part, length, step}, RUNS, .size = rows * ROW};
    Scatter scatter;
    ASSERT_OK(ts_scatter_open(&scatter, &shape));
    ck_assert((scatter.runs != NULL) == expects_list);
    for (int64_t k = 0; k < RUNS; k++) {
        int64_t to = test_below(FEW_ROWS) * (rows / FEW_ROWS) * ROW;
        int64_t from = k * ROW;
        for (int64_t j = 0; j < length; j++) {
            int64_t term = random_term(dtype);
            ts_store_i64(dtype, (char *)part + (from + j * step) * bytes, term);
            exact[to + j * step] += term;
        }
        ts_scatter_add_runs(&scatter, &to, &from, 1);
    }
    ASSERT_OK(ts_scatter_finish(&scatter));
    ts_scatter_close(&scatter);
    for (int64_t i = 0; i < shape.size; i++) {
        double rounded;
        ts_store_i64(dtype, &rounded, exact[i]);
        ck_assert(ts_load_f64(dtype, (char *)whole + i * bytes) == ts_load_f64(dtype, &rounded));
    }
}

TEST(each_total_is_rounded_once) {
    const DType dtypes[] = {TS_BF16, TS_F32, TS_F64, TS_C64};
    for (size_t d = 0; d < sizeof dtypes / sizeof *dtypes; d++) {
        for (int64_t length = 1; length <= MAX_LENGTH; length += 6) {
            for (int64_t step = 1; step <= MAX_STEP; step++) {
                check_scatter(dtypes[d], FEW_ROWS, length, step, false);
                check_scatter(dtypes[d], MANY_ROWS, length, step, true);
            }
        }
    }
}
END_TEST

TEST(an_interrupt_stops_the_finish_unless_it_is_in_place) {
    for (int in_place = 0; in_place < 2; in_place++) {
        float whole[] = {1, 2};
        float part[] = {10, 20};
        ScatterShape shape = {{TS_F32, (char *)whole, 2, 1}, {TS_F32, (char *)part, 2, 1}, 1, 2, in_place};
        Scatter scatter;
        ASSERT_OK(ts_scatter_open(&scatter, &shape));
        ts_scatter_add_runs(&scatter, &(int64_t){0}, &(int64_t){0}, 1);
        ts_interrupt(true);
        if (in_place) {
            ASSERT_OK(ts_scatter_finish(&scatter));
            ck_assert(whole[0] == 11 && whole[1] == 22);
        } else {
            ASSERT_FAILS(ts_scatter_finish(&scatter), "interrupted");
        }
        ts_interrupt(false);
        ts_scatter_close(&scatter);
    }
}
END_TEST

// Whether the rows of a matrix are slabs, if a key picks from that axis and the other one is kept.
static bool has_slabs_with_key_on(int axis) {
    enum { SIDE = 8, SIZE = SIDE * SIDE };
    IndexWalk walk = {.mode = WALK_ADD, .dtype = TS_F32, .key_count = 1};
    walk.key[0] = (WalkKey){.dtype = TS_I64, .length = SIDE, .stride = axis == 0 ? SIDE : 1};
    *ts_walk_next_axis(&walk) = (WalkAxis){SIDE, {axis == 0 ? 0 : SIDE, SIDE, SIDE}};
    ts_walk_push_axis(&walk);
    *ts_walk_next_axis(&walk) = (WalkAxis){SIDE, {axis == 0 ? 1 : 0, 1, 1}};
    ts_walk_push_axis(&walk);
    ts_walk_finish(&walk);
    return ts_scatter_has_slabs(&(ScatterShape){.runs = walk.runs, .size = SIZE}, &walk);
}

TEST(rows_are_slabs_only_if_no_key_leaves_them) {
    ck_assert(has_slabs_with_key_on(1));
    ck_assert(!has_slabs_with_key_on(0));
}
END_TEST
