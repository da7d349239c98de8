// The softmax family, cross-entropy and the norms on every kernel set, against their formulas in double precision.
// tests/lang/networks has their gradient and batch rules.
#include <math.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/normalize.h"
#include "tensor/backend/cpu/kernels/softmax.h"
#include "tensor/core/pool.h"
#include "tensor/ops/nn/softmax.h"
#include "tests/unit/test.h"

static const int64_t lengths[] = {1, 2, 3, 4, 7, 8, 10, 16, 17, 31, 33, 64, 257, 1000, 4099};
enum { LENGTHS = sizeof lengths / sizeof *lengths, ROWS = 5 };

static Tensor *uniform(DType dtype, const Shape *shape, double low, double high) {
    Tensor *x = ts_new(ts_strong(dtype), shape);
    ASSERT_OK(x);
    for (int64_t i = 0; i < x->size; i++)
        ts_store_f64(dtype, x->data + i * ts_dtype_size(dtype), test_uniform(low, high));
    return x;
}

static double get(const Tensor *x, int64_t i) {
    return ts_load_f64(x->dtype, x->data + i * ts_dtype_size(x->dtype));
}

// `size` is that of the terms which made the expected value.
static void expect(const char *what, const Tensor *got, int64_t i, double expected, double size) {
    if (!(fabs(get(got, i) - expected) <= (got->dtype == TS_F32 ? 2e-6 : 1e-13) * size))
        ck_abort_msg("%s: %s of %s %s is %.9g at %ld, not %.9g", ts_kernels->isa, what, ts_dtype_name(got->dtype),
                     TS_SHOW(&got->shape), get(got, i), (long)i, expected);
}

static void on_every_set(void (*check)(DType dtype, int64_t length)) {
    for (int set = 0; ts_supported_kernels(set); set++) {
        ASSERT_OK(ts_select_isa(ts_supported_kernels(set)->isa));
        for (int i = 0; i < LENGTHS; i++) {
            check(TS_F32, lengths[i]);
            check(TS_F64, lengths[i]);
        }
    }
    ts_pool_stop();
}

// For numbers near `centre`.
static double log_sum_exp(const Tensor *x, int64_t first, int64_t length, int64_t step, double centre) {
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += exp(get(x, first + i * step) - centre);
    return log(sum);
}

static void check_axis(DType dtype, int64_t length, int64_t inner) {
    const double centre = 500; // where an unshifted f32 exp overflows
    const Shape *shape = TS_SHAPE(ROWS, length, inner);
    Tensor *x = uniform(dtype, shape, centre - 4, centre + 4), *dy = uniform(dtype, shape, -1, 1), *out[4];
    for (int k = 0; k < 4; k++)
        out[k] = uniform(dtype, shape, 0, 1);
    ts_softmax_plain(out[0]->data, x->data, dtype, shape, 1);
    ts_log_softmax_plain(out[1]->data, x->data, dtype, shape, 1);
    ts_softmax_grad_plain(out[2]->data, out[0]->data, dy->data, dtype, shape, 1);
    memcpy(out[3]->data, dy->data, ts_bytes(dy));
    ts_log_softmax_grad_plain(out[3]->data, out[1]->data, out[3]->data, dtype, shape, 1);

    for (int64_t line = 0; line < ROWS * inner; line++) {
        int64_t first = line / inner * length * inner + line % inner, end = first + length * inner;
        double shift = log_sum_exp(x, first, length, inner, centre), sum = 0, dot = 0;
        for (int64_t i = first; i < end; i += inner) {
            sum += get(dy, i);
            dot += get(dy, i) * get(out[0], i);
        }
        for (int64_t i = first; i < end; i += inner) {
            double log_p = get(x, i) - centre - shift, p = exp(log_p);
            expect("softmax", out[0], i, p, p);
            expect("log_softmax", out[1], i, log_p, 1 - log_p);
            expect("softmax_grad", out[2], i, p * (get(dy, i) - dot), p);
            expect("log_softmax_grad", out[3], i, get(dy, i) - p * sum, 1);
        }
    }
    ts_release_all(out, 4);
    ts_release(x);
    ts_release(dy);
}

static void check_softmax(DType dtype, int64_t length) {
    check_axis(dtype, length, 1);
    check_axis(dtype, length, 3);
    check_axis(dtype, 3, length);
}

TEST(softmax_matches_its_formula_along_rows_and_columns) {
    on_every_set(check_softmax);
}
END_TEST

static void check_special_values(DType dtype, int64_t length) {
    for (int axis = 0; axis < 2; axis++) {
        // The three lines hold -inf but for one place, -inf alone, and one NaN.
        const Shape *shape = axis ? TS_SHAPE(3, length) : TS_SHAPE(length, 3);
        Tensor *x = uniform(dtype, shape, 0, 1);
        int64_t line = axis ? length : 1, step = axis ? 1 : 3, place = test_below(length), bytes = ts_dtype_size(dtype);
        for (int64_t i = 0; i < length; i++) {
            ts_store_f64(dtype, x->data + i * step * bytes, i == place ? -1e30 : -INFINITY);
            ts_store_f64(dtype, x->data + (line + i * step) * bytes, -INFINITY);
        }
        ts_store_f64(dtype, x->data + (2 * line + place * step) * bytes, NAN);
        ts_softmax_plain(x->data, x->data, dtype, shape, axis);
        bool right = true;
        for (int64_t i = 0; i < length; i++)
            right &= get(x, i * step) == (i == place) && isnan(get(x, line + i * step)) &&
                     isnan(get(x, 2 * line + i * step));
        ck_assert_msg(right, "%s: %s along %d", ts_kernels->isa, TS_SHOW(shape), axis);
        ts_release(x);
    }
}

TEST(minus_infinity_gets_zero_and_nan_spreads) {
    on_every_set(check_special_values);
}
END_TEST

static void check_cross_entropy(DType dtype, int64_t length) {
    const SoftmaxLoops *loops = &ts_kernels->softmax->of[dtype == TS_F64];
    Tensor *x = uniform(dtype, TS_SHAPE(ROWS, length), -8, 8), *gradient = uniform(dtype, &x->shape, 0, 1);
    Tensor *weights = uniform(dtype, TS_SHAPE(ROWS), -1, 1), *losses = uniform(dtype, &weights->shape, 0, 1);
    int64_t ids[ROWS];
    for (int r = 0; r < ROWS; r++)
        ids[r] = test_below(length);
    loops->cross_entropy(losses->data, x->data, ids, ROWS, length);
    loops->cross_entropy_grad(gradient->data, x->data, ids, weights->data, 1, ROWS, length);
    for (int r = 0; r < ROWS; r++) {
        double shift = log_sum_exp(x, r * length, length, 1, 0), loss = shift - get(x, r * length + ids[r]);
        expect("cross_entropy", losses, r, loss, 1 + loss);
        for (int64_t i = 0; i < length; i++) {
            double p = exp(get(x, r * length + i) - shift);
            expect("its gradient", gradient, r * length + i, get(weights, r) * (p - (i == ids[r])), p + (i == ids[r]));
        }
    }
    ts_release_all((Tensor *[]){x, gradient, weights, losses}, 4);
}

TEST(cross_entropy_matches_its_formula) {
    on_every_set(check_cross_entropy);
}
END_TEST

static void check_norm(DType dtype, int64_t length, bool centred) {
    // A mean that is far larger than the spread shows up any cancellation.
    const double eps = 0.01, centre = centred ? 1000 : 0;
    Tensor *x = uniform(dtype, TS_SHAPE(ROWS, length), centre - 1, centre + 1), *dy = uniform(dtype, &x->shape, -1, 1);
    Tensor *y = uniform(dtype, &x->shape, 0, 1), *dx = uniform(dtype, &x->shape, 0, 1);
    Tensor *gain = uniform(dtype, TS_SHAPE(length), -1, 1), *bias = uniform(dtype, &gain->shape, -1, 1);
    RowNorm norm = {length, centred, eps, gain->data, bias->data};
    ts_kernels->normalize->of[dtype == TS_F64].forward(y->data, x->data, ROWS, &norm);
    ts_kernels->normalize->of[dtype == TS_F64].backward(dx->data, x->data, dy->data, ROWS, &norm);

    for (int64_t row = 0; row < x->size; row += length) {
        double mean = 0, variance = eps, mean_h = 0, along = 0, share = 1 / (double)length;
        for (int64_t i = 0; centred && i < length; i++) {
            mean += (get(x, row + i) - centre) * share;
            mean_h += get(dy, row + i) * get(gain, i) * share;
        }
        for (int64_t i = 0; i < length; i++) {
            double deviation = get(x, row + i) - centre - mean;
            variance += deviation * deviation * share;
            along += deviation * get(dy, row + i) * get(gain, i) * share;
        }
        for (int64_t i = 0; i < length; i++) {
            double deviation = get(x, row + i) - centre - mean, scale = 1 / sqrt(variance);
            double h = get(dy, row + i) * get(gain, i);
            expect("the norm", y, row + i, deviation * scale * get(gain, i) + get(bias, i), 1);
            expect("its gradient", dx, row + i, scale * (h - mean_h - deviation * along / variance), scale);
        }
    }
    ts_release_all((Tensor *[]){x, dy, y, dx, gain, bias}, 6);
}

static void check_norms(DType dtype, int64_t length) {
    check_norm(dtype, length, true);
    check_norm(dtype, length, false);
}

TEST(the_norms_match_their_formulas) {
    on_every_set(check_norms);
}
END_TEST

TEST(the_plain_forms_allocate_nothing_and_equal_the_managed_ones) {
    const Shape *shape = TS_SHAPE(300, 400);
    Tensor *x = uniform(TS_F32, shape, -5, 5), *y = uniform(TS_F32, shape, 0, 1), *dx = uniform(TS_F32, shape, 0, 1);
    for (int axis = 0; axis < 2; axis++) {
        ts_set_threads(1);
        uint64_t before = ts_allocations().calls;
        Tensor *managed_y = ts_log_softmax(x, axis), *managed_dx = ts_log_softmax_grad(managed_y, x, axis);
        ASSERT_OK(ts_force(managed_dx));
        ck_assert_uint_ge(ts_allocations().calls, before + 2);

        ts_set_threads(3);
        before = ts_allocations().calls;
        ts_log_softmax_plain(y->data, x->data, TS_F32, shape, axis);
        ts_log_softmax_grad_plain(dx->data, y->data, x->data, TS_F32, shape, axis);
        ck_assert_uint_eq(ts_allocations().calls, before);

        ck_assert(memcmp(y->data, managed_y->data, ts_bytes(y)) == 0);
        ck_assert(memcmp(dx->data, managed_dx->data, ts_bytes(dx)) == 0);
        ts_release_all((Tensor *[]){managed_y, managed_dx}, 2);
    }
    ts_release_all((Tensor *[]){x, y, dx}, 3);
    ts_pool_stop();
}
END_TEST
