// The kernels on rows of a table against their definitions, on every kernel set.
#include <math.h>

#include "tensor/backend/cpu/kernels/bag.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tests/unit/tensor/ops/samples.h"

enum { ROWS = 11, MAX_WIDTH = 150, IDS = TS_MAX_SUMMED_ROWS + 3, TRIALS = 240 };

typedef struct {
    Tensor *table, *weights;
    int64_t ids[IDS], start, end;
    DType working;
    Lookups lookups;
} SampleBag;

// The elements are small whole numbers, so that sums are exact and maxima have ties, but for a few special ones.
static void draw_bag(SampleBag *bag, int trial) {
    const DType dtypes[] = {TS_F32, TS_F64, TS_BF16, TS_F16};
    const double specials[] = {NAN, INFINITY, -INFINITY, -0.0};
    DType dtype = dtypes[trial % 4];
    int64_t width = 1 + test_below(trial % 3 ? 35 : MAX_WIDTH);
    bag->working = dtype == TS_F64 ? TS_F64 : TS_F32;
    bag->table = sample_tensor(dtype, TS_SHAPE(ROWS, width), true);
    bag->weights = sample_tensor(bag->working, TS_SHAPE(IDS), true);
    for (int i = 0; i < 4; i++)
        ts_store_f64(dtype, ts_element(bag->table, test_below(bag->table->size)), specials[i]);
    for (int k = 0; k < IDS; k++)
        bag->ids[k] = test_below(ROWS);
    bag->start = test_below(4);
    bag->end = bag->start + test_below(trial % 5 ? 20 : TS_MAX_SUMMED_ROWS + 1);
    bag->lookups = (Lookups){bag->table->data, dtype, width, bag->ids, NULL, bag->end, test_below(ROWS + 1) - 1};
    if (test_below(2))
        bag->lookups.weights = bag->weights->data;
}

static void assert_same(double actual, double expected, int trial) {
    bool same = (actual == expected && !signbit(actual) == !signbit(expected)) || (isnan(actual) && isnan(expected));
    if (!same)
        ck_abort_msg("%s: trial %d gives %g, not %g", ts_kernels->isa, trial, actual, expected);
}

static void check_bag(const SampleBag *bag, int trial) {
    const Lookups *lookups = &bag->lookups;
    const BagLoops *loops = &ts_kernels->bag->of[bag->working == TS_F64];
    Tensor *halved = sample_tensor(bag->working, TS_SHAPE(lookups->width), true);
    Tensor *greatest = sample_tensor(bag->working, TS_SHAPE(lookups->width), true);
    int64_t argmax[MAX_WIDTH];
    loops->sum_rows(halved->data, lookups, bag->start, bag->end, 2);
    loops->max_rows(greatest->data, argmax, lookups, bag->start, bag->end);
    for (int64_t column = 0; column < lookups->width; column++) {
        double sum = 0, best = 0;
        int64_t winner = -1;
        for (int64_t k = bag->start; k < bag->end; k++) {
            if (bag->ids[k] == lookups->skipped)
                continue;
            int64_t at = bag->ids[k] * lookups->width + column;
            double x = sample_at(bag->table, at);
            sum += lookups->weights ? x * sample_at(bag->weights, k) : x;
            if (winner < 0 || x > best || (isnan(x) && !isnan(best))) {
                best = x;
                winner = at;
            }
        }
        assert_same(sample_at(halved, column), sum / 2, trial);
        assert_same(sample_at(greatest, column), best, trial);
        assert_same((double)argmax[column], (double)winner, trial);
    }
    ts_release(halved);
    ts_release(greatest);
}

TEST(sums_and_maxima_of_rows) {
    for (int trial = 0; trial < TRIALS; trial++) {
        SampleBag bag;
        draw_bag(&bag, trial);
        for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++)
            check_bag(&bag, trial);
        ts_release(bag.table);
        ts_release(bag.weights);
    }
}
END_TEST

static void check_rows_of(DType dtype, int64_t width) {
    const BagLoops *loops = &ts_kernels->bag->of[dtype == TS_F64];
    Tensor *rows = sample_tensor(dtype, TS_SHAPE(3, width), true);
    double sums[2 * MAX_WIDTH] = {0}, errors[2 * MAX_WIDTH] = {0};
    Totals totals = {sums, dtype == TS_F64 ? errors : NULL, 1};
    loops->add_rows(&totals, (int64_t[]){width, 0, width}, rows->data, (int64_t[]){0, width, 2 * width}, 3, width);
    double dot = 0;
    for (int64_t i = 0; i < width; i++) {
        ck_assert(sums[i] == sample_at(rows, width + i));
        ck_assert(sums[width + i] == sample_at(rows, i) + sample_at(rows, 2 * width + i));
        dot += sample_at(rows, i) * sample_at(rows, 2 * width + i);
    }
    ck_assert(sums[2 * width] == 0);
    ck_assert(loops->dot(rows->data, ts_element(rows, 2 * width), width) == dot);
    ts_release(rows);
}

TEST(totals_and_dot_products_of_every_short_width) {
    for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
        for (int64_t width = 1; width < 36; width++) {
            check_rows_of(TS_F32, width);
            check_rows_of(TS_F64, width);
        }
    }
}
END_TEST

TEST(one_position_out_of_range_is_found_anywhere) {
    enum { COUNT = 70, LENGTH = 9 };
    const int64_t positions[] = {-LENGTH, LENGTH - 1, -LENGTH - 1, LENGTH, INT32_MIN, INT32_MAX, INT64_MIN, INT64_MAX};
    for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
        for (int trial = 0; trial < 8 * COUNT; trial++) {
            int64_t position = positions[trial % 8];
            int64_t wide[COUNT] = {0};
            int32_t narrow[COUNT] = {0};
            wide[trial / 8] = position;
            narrow[trial / 8] = (int32_t)ts_clamp(position, INT32_MIN, INT32_MAX);
            ck_assert(ts_kernels->bag->all_within(wide, TS_I64, COUNT, -LENGTH, LENGTH) == (trial % 8 < 2));
            ck_assert(ts_kernels->bag->all_within(narrow, TS_I32, COUNT, -LENGTH, LENGTH) == (trial % 8 < 2));
        }
    }
}
END_TEST
