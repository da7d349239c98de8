// Fourier transforms against the sums that define them.
#include <complex.h>
#include <math.h>

#include "tensor/backend/cpu/drivers/fourier/long_fft.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"
#include "tensor/graph/value.h"
#include "tensor/ops/linalg/fft.h"
#include "tests/unit/tensor/ops/samples.h"

enum { CHECKED_POSITIONS = 9 };

static const DType real_dtypes[] = {TS_F32, TS_F64};

static Tensor *sample_input(DType real, const FftAttrs *attrs, int64_t rows) {
    int64_t length = attrs->kind == FFT_TO_REAL ? attrs->n / 2 + 1 : attrs->n;
    return sample_tensor(attrs->kind == FFT_FROM_REAL ? real : ts_complex_dtype(real), TS_SHAPE(rows, length), false);
}

static double complex element_at(const Tensor *x, int64_t position) {
    DType real = ts_real_dtype(x->dtype);
    const char *parts = ts_element(x, position);
    double imaginary = ts_is_complex(x->dtype) ? ts_load_f64(real, parts + ts_dtype_size(real)) : 0;
    return ts_load_f64(real, parts) + imaginary * I;
}

static double complex term_of(const Tensor *x, int64_t row, const FftAttrs *attrs, int64_t j) {
    int64_t start = row * ts_dim(x, 1);
    if (j < ts_dim(x, 1))
        return element_at(x, start + j);
    return conj(element_at(x, start + attrs->n - j));
}

static double complex defining_sum(const Tensor *x, int64_t row, const FftAttrs *attrs, int64_t k) {
    double turn = attrs->kind == FFT_FORWARD || attrs->kind == FFT_FROM_REAL ? -2 * M_PI : 2 * M_PI;
    long double complex sum = 0;
    for (int64_t j = 0; j < attrs->n; j++) {
        double angle = turn * remainder((double)(j * k % attrs->n) / (double)attrs->n, 1);
        sum += term_of(x, row, attrs, j) * (cos(angle) + sin(angle) * I);
    }
    return attrs->kind == FFT_TO_REAL ? (double)creall(sum) : (double complex)sum;
}

// Checks the ends and the middle of a row, and some positions between.
static void check_row(const Tensor *x, const Tensor *y, int64_t row, const FftAttrs *attrs) {
    int64_t length = ts_dim(y, 1);
    const int64_t edges[] = {0, length - 1, length / 2};
    double tolerance = 12 * ts_dtype_epsilon(ts_real_dtype(y->dtype)) * sqrt((double)attrs->n);
    for (int i = 0; i < CHECKED_POSITIONS; i++) {
        int64_t k = i < 3 ? edges[i] : test_below(length);
        double complex actual = element_at(y, row * length + k) * (double)attrs->divisor;
        double error = cabs(actual - defining_sum(x, row, attrs, k));
        if (!(error <= tolerance))
            ck_abort_msg("%s: kind %d of length %d is off by %g at %d", ts_kernels->isa, (int)attrs->kind,
                         (int)attrs->n, error, (int)k);
    }
}

static Tensor *long_transform(const Tensor *x, const FftAttrs *attrs) {
    DType real = ts_real_dtype(x->dtype);
    int64_t length = attrs->kind == FFT_FROM_REAL ? attrs->n / 2 + 1 : attrs->n;
    Tensor *y = ts_new(ts_strong(attrs->kind == FFT_TO_REAL ? real : ts_complex_dtype(real)), TS_SHAPE(1, length));
    ASSERT_OK(y && ts_long_fft(real, attrs, x->data, y->data));
    return y;
}

static Tensor *transform(Tensor *x, int kind) {
    Tensor *(*const functions[FFT_KINDS])(Tensor *, int64_t) = {ts_fft, ts_ifft, ts_rfft, ts_irfft};
    Tensor *y = functions[kind](x, -1);
    ASSERT_OK(y && ts_force(y));
    ck_assert(y->contiguous);
    return y;
}

static FftAttrs attrs_of(int kind, int64_t n) {
    return (FftAttrs){kind, n, kind == FFT_BACKWARD || kind == FFT_TO_REAL ? n : 1};
}

// Squares, sides that are no whole number of strips, primes, and twice a prime.
TEST(the_methods_for_long_signals_on_every_kind_of_length) {
    const int64_t lengths[] = {8, 9, 11, 14, 64, 97, 2 * 101, 33 * 35, 2 * 34 * 37, 1009};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        for (int trial = 0; trial < 2 * FFT_KINDS; trial++) {
            FftAttrs attrs = attrs_of(trial / 2, lengths[i]);
            Tensor *x = sample_input(real_dtypes[trial % 2], &attrs, 1);
            for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
                Tensor *y = long_transform(x, &attrs);
                check_row(x, y, 0, &attrs);
                ts_release(y);
            }
            ts_release(x);
        }
    }
}
END_TEST

// The rounding shows which method was taken.
TEST(a_long_signal_takes_those_methods_and_has_one_result_on_any_threads) {
    const int64_t lengths[] = {TS_LONG_FFT, TS_LONG_FFT + 3}; // the second is prime
    for (int i = 0; i < 2; i++) {
        FftAttrs attrs = attrs_of(FFT_FROM_REAL, lengths[i]);
        Tensor *x = sample_input(TS_F32, &attrs, 1);
        ts_set_threads(3);
        Tensor *shared = transform(x, FFT_FROM_REAL);
        ts_set_threads(1);
        Tensor *alone = long_transform(x, &attrs);
        ck_assert(memcmp(shared->data, alone->data, ts_bytes(alone)) == 0);
        int64_t k = test_below(alone->size);
        ck_assert_double_le(cabs(element_at(alone, k) - defining_sum(x, 0, &attrs, k)), 1e-6 * sqrt((double)attrs.n));
        ts_release(x);
        ts_release(shared);
        ts_release(alone);
    }
}
END_TEST

// The last row is copied to the first, where it has another alignment and other neighbours.
TEST(short_rows_have_the_same_result_anywhere_in_a_batch) {
    const int64_t lengths[] = {1, 2, 3, 8, 30, 61, 126, 128, 257};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        for (int trial = 0; trial < 2 * FFT_KINDS; trial++) {
            FftAttrs attrs = attrs_of(trial / 2, lengths[i]);
            if (attrs.kind == FFT_TO_REAL && attrs.n % 2 == 1)
                continue;
            int64_t rows = 2 + test_below(600 / attrs.n);
            Tensor *x = sample_input(real_dtypes[trial % 2], &attrs, rows);
            memcpy(x->data, ts_element(x, x->size - ts_dim(x, 1)), ts_bytes(x) / (size_t)rows);
            Tensor *y = transform(x, trial / 2);
            check_row(x, y, rows - 1, &attrs);
            check_row(x, y, test_below(rows), &attrs);
            ck_assert(memcmp(y->data, ts_element(y, y->size - ts_dim(y, 1)), ts_bytes(y) / (size_t)rows) == 0);
            ts_release(x);
            ts_release(y);
        }
    }
}
END_TEST
