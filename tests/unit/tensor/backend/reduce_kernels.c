// The reduction kernels of every set, against naive loops.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tests/unit/test.h"

enum { MAX_ROWS = 19, MAX_LENGTH = 700, WIDEST = 16 };
static _Alignas(WIDEST) char block[MAX_ROWS * MAX_LENGTH * WIDEST], totals[(MAX_LENGTH + 1) * WIDEST];

static double element(DType dtype, int64_t i) {
    return ts_load_f64(dtype, block + i * ts_dtype_size(dtype));
}

// Whole numbers whose sums and products are exact in any order. Sometimes a few are NaN.
static void fill(DType dtype, FoldId fold, int64_t count) {
    bool spoil = ts_is_inexact(dtype) && test_below(3) == 0, has_sign = ts_dtypes[dtype].kind >= TS_KIND_SIGNED;
    for (int64_t i = 0; i < count; i++) {
        double value = fold == FOLD_PROD ? 1 + (test_below(50) == 0) : (double)test_below(dtype == TS_BOOL ? 2 : 100);
        value = has_sign && test_below(2) ? -value : value;
        ts_store_f64(dtype, block + i * ts_dtype_size(dtype), spoil && test_below(100) == 0 ? NAN : value);
    }
}

static double combine(FoldId fold, double a, double b) {
    if (ts_fold_squares(fold))
        return a + b * b;
    if (fold == FOLD_SUM || isunordered(a, b))
        return a + b;
    return fold == FOLD_PROD ? a * b : fold == FOLD_MAX ? fmax(a, b) : fmin(a, b);
}

static void check_fold(const Kernels *kernels, DType dtype, FoldId fold, bool by_rows) {
    DType wide = ts_accumulator_dtype(fold, dtype);
    int64_t rows = test_below(MAX_ROWS), length = test_below(test_below(2) ? 40 : MAX_LENGTH - 3);
    if (fold != FOLD_PROD && test_below(3) == 0) {
        rows = test_below(MAX_LENGTH);
        length = test_below(MAX_ROWS - 2);
    }
    int64_t stride = length + (by_rows ? 0 : test_below(3)), count = by_rows ? rows : length;
    fill(dtype, fold, rows * stride);
    for (int64_t k = 0; k <= count; k++)
        ts_store_f64(wide, totals + k * ts_dtype_size(wide), 1);
    double distances[MAX_LENGTH + 1] = {0}, centres[MAX_LENGTH + 1];
    CentredSums sums = {(void *)totals, distances, centres};
    bool centred = ts_fold_centres(fold);
    for (int64_t k = 0; k <= count && centred; k++)
        ts_store_f64(dtype, (char *)centres + k * ts_dtype_size(dtype), (double)(k % 7));
    void *accumulators = centred ? (void *)&sums : totals;
    if (by_rows)
        kernels->reduce->fold[dtype][fold].rows(accumulators, block, rows, length);
    else
        kernels->reduce->fold[dtype][fold].columns(accumulators, block, rows, length, stride);

    for (int64_t k = 0; k <= count; k++) {
        double expected = 1, got = ts_load_f64(wide, totals + k * ts_dtype_size(wide));
        double distance = 0;
        for (int64_t i = 0; k < count && i < (by_rows ? length : rows); i++) {
            double x = element(dtype, by_rows ? k * stride + i : i * stride + k) - (double)(centred * k % 7);
            expected = combine(fold, expected, x);
            distance += x;
        }
        ck_assert(!centred || isnan(distance) || distances[k] == distance);
        if (got != expected && !(isnan(got) && isnan(expected)))
            ck_abort_msg("%s: fold %d of %s gave %g, not %g", kernels->isa, fold, ts_dtype_name(dtype), got, expected);
    }
}

TEST(every_fold_matches_a_naive_loop) {
    for (int set = 0; ts_supported_kernels(set); set++)
        for (DType dtype = 0; dtype < TS_DTYPE_COUNT; dtype++)
            for (FoldId fold = 0; fold < FOLD_COUNT; fold++)
                for (int trial = 0; trial < 30 && ts_supported_kernels(set)->reduce->fold[dtype][fold].rows; trial++)
                    check_fold(ts_supported_kernels(set), dtype, fold, trial % 2);
}
END_TEST

// That is how the driver tells a total that underflowed from one that needs no second look.
static void check_underflow(const FoldLoops *loops, DType dtype, int64_t length) {
    enum { LINES = 3 };
    for (int by_rows = 0; by_rows < 2; by_rows++) {
        memset(block, 0, sizeof block);
        int64_t place = test_below(length);
        int64_t in_middle_line = by_rows ? length + place : place * LINES + 1;
        ts_store_f64(dtype, block + in_middle_line * ts_dtype_size(dtype), dtype == TS_F32 ? -1e-40 : -1e-320);
        double sums[LINES] = {0};
        if (by_rows)
            loops->rows(sums, block, LINES, length);
        else
            loops->columns(sums, block, length, LINES, LINES);
        ck_assert(sums[0] == 0 && sums[1] > 0 && sums[1] < 1e-37 && sums[2] == 0);
    }
}

TEST(a_sum_of_squares_is_zero_only_for_zeros) {
    for (int set = 0; ts_supported_kernels(set); set++)
        for (DType dtype = TS_F32; dtype <= TS_F64; dtype++)
            for (int64_t length = 1; length < MAX_LENGTH; length += 1 + length / 4)
                check_underflow(&ts_supported_kernels(set)->reduce->fold[dtype][FOLD_SQUARES], dtype, length);
}
END_TEST

static void check_arg_extreme(const Kernels *kernels, DType dtype, bool greatest) {
    int64_t length = 1 + test_below(test_below(2) ? 20 : 200), got[MAX_ROWS];
    fill(dtype, FOLD_MAX, MAX_ROWS * length);
    kernels->reduce->arg_extreme[dtype](got, block, MAX_ROWS, length, greatest);
    for (int64_t r = 0; r < MAX_ROWS; r++) {
        int64_t first = 0;
        for (int64_t i = 1; i < length; i++) {
            double best = element(dtype, r * length + first), x = element(dtype, r * length + i);
            if (!isnan(best) && (isnan(x) || (greatest ? x > best : x < best)))
                first = i;
        }
        ck_assert_int_eq(got[r], first);
    }
}

TEST(arg_extreme_finds_the_first_best_or_nan) {
    for (int set = 0; ts_supported_kernels(set); set++)
        for (DType dtype = 0; dtype < TS_DTYPE_COUNT; dtype++)
            for (int trial = 0; trial < 20 && ts_supported_kernels(set)->reduce->arg_extreme[dtype]; trial++)
                check_arg_extreme(ts_supported_kernels(set), dtype, trial % 2);
}
END_TEST

TEST(long_float_sums_stay_accurate) {
    enum { COUNT = 1 << 21 };
    static float tenths[COUNT];
    for (int i = 0; i < COUNT; i++)
        tenths[i] = 0.1F;
    double exact = COUNT * (double)0.1F;
    for (int set = 0; ts_supported_kernels(set); set++) {
        const FoldLoops *sum = &ts_supported_kernels(set)->reduce->fold[TS_F32][FOLD_SUM];
        double along = 0, down[2] = {0};
        sum->rows(&along, tenths, 1, COUNT);
        sum->columns(down, tenths, COUNT / 2, 2, 2);
        ck_assert_double_eq_tol(along, exact, 2e-7 * exact);
        ck_assert_double_eq_tol(down[0] + down[1], exact, 2e-7 * exact);
    }
}
END_TEST
