// Running sums and products, for every instruction set, against plain loops.
#include "tensor/ops/reduce/scan.h"

#include <math.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/reduce.h"
#include "tensor/core/pool.h"
#include "tests/unit/test.h"

static Tensor *known(Tensor *result) {
    ASSERT_OK(ts_force(ts_tmp(result)));
    return result;
}

static double value_at(const Tensor *x, int64_t i) {
    return ts_load_f64(x->dtype, x->data + i * ts_dtype_size(x->dtype));
}

// The numbers are small integers, so that every order of additions gives the same.
static Tensor *draw_integers(DType dtype, const Shape *shape, bool only_signs) {
    Tensor *x = known(ts_new(ts_strong(dtype), shape));
    for (int64_t i = 0; i < x->size; i++) {
        int64_t number = only_signs ? 2 * test_below(2) - 1 : test_below(19) - 9;
        ts_store_i64(dtype, x->data + i * ts_dtype_size(dtype), number);
    }
    return x;
}

static bool scans_middle_axis(DType dtype, const Shape *shape, ScanAttrs scan) {
    Tensor *in[] = {draw_integers(dtype, shape, true), draw_integers(dtype, shape, false)};
    const Op *op = ts_op_named(dtype == TS_I64 ? "integer_scan" : "cumprod");
    const Tensor *y = known(ts_apply(op, in + !scan.has_factors, scan.has_factors + scan.has_terms, &scan));
    int64_t length = shape->dim[1];
    int64_t inner = shape->dim[2];
    for (int64_t i = 0; i < y->size; i++) {
        double factor = scan.has_factors ? value_at(in[0], i) : 1;
        double term = scan.has_terms ? value_at(in[1], i) : 0;
        double expected = scan.has_terms ? term : factor;
        if (i / inner % length != (scan.backwards ? length - 1 : 0))
            expected = value_at(y, scan.backwards ? i + inner : i - inner) * factor + term;
        if (value_at(y, i) != expected)
            return false;
    }
    return true;
}

TEST(every_recurrence_runs_along_rows_and_columns) {
    const Shape shapes[] = {*TS_SHAPE(7, 1, 1),  *TS_SHAPE(9, 63, 1),   *TS_SHAPE(6, 131, 1),
                            *TS_SHAPE(2, 70, 3), *TS_SHAPE(1, 3, 1031), *TS_SHAPE(1, 8203, 1)};
    const DType dtypes[] = {TS_I64, TS_F32, TS_F64};
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        for (size_t s = 0; s < sizeof shapes / sizeof shapes[0]; s++) {
            for (int kind = 2; kind < 8; kind++) {
                TmpMark mark = ts_tmp_mark();
                ScanAttrs scan = {.axis = 1, .backwards = kind & 1, .has_factors = kind & 2, .has_terms = kind & 4};
                for (int d = 0; d < 3; d++)
                    ck_assert_msg(scans_middle_axis(dtypes[d], &shapes[s], scan), "set %d, shape %zu, kind %d", set, s,
                                  kind);
                ts_tmp_end(mark, NULL);
            }
        }
    }
}
END_TEST

TEST(threads_share_a_long_row_or_wide_columns) {
    const ScanAttrs sum = {.axis = 1, .has_terms = true};
    ts_set_threads(2);
    TmpMark mark = ts_tmp_mark();
    ck_assert(scans_middle_axis(TS_I64, TS_SHAPE(1, 70001, 1), sum));
    ck_assert(scans_middle_axis(TS_F64, TS_SHAPE(1, 200, 201), sum));
    ts_tmp_end(mark, NULL);
}
END_TEST

static bool is_close_and_never_falls(const Tensor *sums, const Tensor *terms) {
    double exact = 0;
    double lost = 0;
    for (int64_t i = 0; i < terms->size; i++) {
        double term = value_at(terms, i);
        double next = exact + term;
        lost += exact >= term ? exact - next + term : term - next + exact;
        exact = next;
        double sum = value_at(sums, i);
        double rise = sum - (i > 0 ? value_at(sums, i - 1) : 0);
        if (rise < 0 || (term == 0 && rise != 0) ||
            fabs(sum - exact - lost) > 4 * ts_dtype_epsilon(sums->dtype) * exact)
            return false;
    }
    return true;
}

TEST(long_sums_are_accurate_never_fall_and_ignore_the_threads) {
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        for (DType dtype = TS_F32; dtype <= TS_F64; dtype++) {
            TmpMark mark = ts_tmp_mark();
            Tensor *terms = known(ts_new(ts_strong(dtype), TS_SHAPE(110003)));
            for (int64_t i = 0; i < terms->size; i++)
                ts_store_f64(dtype, ts_element(terms, i), ldexp(0.1 * (double)test_below(3), -27 * (int)test_below(3)));
            ts_set_threads(1);
            const Tensor *alone = known(ts_cumsum(terms, 0));
            ts_set_threads(3);
            ck_assert(is_close_and_never_falls(alone, terms));
            ck_assert(memcmp(known(ts_cumsum(terms, 0))->data, alone->data, ts_bytes(alone)) == 0);
            ts_tmp_end(mark, NULL);
        }
    }
}
END_TEST

TEST(huge_terms_overflow_only_if_their_running_sum_does) {
    for (int threads = 1; threads <= 2; threads++) {
        ts_set_threads(threads);
        TmpMark mark = ts_tmp_mark();
        Tensor *terms = known(ts_new_zeroed(ts_strong(TS_F64), TS_SHAPE(70001)));
        memcpy(ts_element(terms, 66001), (double[]){-1e308, 1e308, 1e308}, 3 * sizeof(double));
        *(double *)ts_element(terms, 70000) = NAN;
        const Tensor *sums = known(ts_cumsum(terms, 0));
        ck_assert(value_at(sums, 66002) == 0 && value_at(sums, 69999) == 1e308 && isnan(value_at(sums, 70000)));
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

TEST(weak_integers_overflow_in_any_chunk_but_not_between_rows) {
    TmpMark mark = ts_tmp_mark();
    Tensor *terms = known(ts_new_zeroed(ts_weak(TS_I64), TS_SHAPE(2, 20000)));
    int64_t *term = (int64_t *)terms->data;
    term[19999] = term[20000] = INT64_MAX;
    known(ts_cumsum(terms, 1));
    term[32768] = 1;
    ASSERT_FAILS(ts_cumsum(terms, 1), "the running sum does not fit");
    ts_tmp_end(mark, NULL);
}
END_TEST
