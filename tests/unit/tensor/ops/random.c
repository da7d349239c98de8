// The random stream and the samplers. Every sampler's output is tested against its distribution function.
#include <Random123/philox.h>
#include <math.h>
#include <stdlib.h>

#include "tensor/backend/cpu/drivers/random/reader.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"
#include "tensor/ops/random/random.h"
#include "tensor/ops/shape/view.h"
#include "tests/unit/test.h"

enum { DRAWS = 50001 };

// Takes over a tensor, and gives its elements as f64.
static Tensor *doubles(Tensor *x) {
    ASSERT_OK(x);
    Tensor *result = ts_values_as(x, TS_F64);
    ASSERT_OK(result);
    ts_release(x);
    return result;
}

static double *numbers(const Tensor *x) {
    return (double *)x->data;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

typedef double (*Cdf)(double x, double parameter);

// Kolmogorov and Smirnov's test, at a level of 0.001. `step` is the distance between the values of a discrete variable,
// and `slack` allows for rounding to a narrow dtype.
static void assert_fits(Tensor *sample, Cdf cdf, double parameter, double step, double slack) {
    Tensor *x = doubles(sample);
    double *sorted = numbers(x), n = (double)x->size, distance = 0;
    qsort(sorted, (size_t)x->size, sizeof *sorted, compare_doubles);
    for (int64_t first = 0, end = 0; first < x->size; first = end) {
        ck_assert(isfinite(sorted[first]));
        while (end < x->size && sorted[end] == sorted[first])
            end++;
        distance = fmax(distance, fabs(cdf(sorted[first], parameter) - (double)end / n));
        distance = fmax(distance, fabs(cdf(sorted[first] - step, parameter) - (double)first / n));
    }
    ck_assert_msg(distance < 1.95 / sqrt(n) + slack, "distance %g for parameter %g", distance, parameter);
    ts_release(x);
}

static double uniform_cdf(double x, double unused) {
    (void)unused;
    return x;
}

static double normal_cdf(double x, double variance) {
    return erfc(-x / sqrt(2 * variance)) / 2;
}

static double truncated_cdf(double x, double limit) {
    return (normal_cdf(x, 1) - normal_cdf(-limit, 1)) / (1 - 2 * normal_cdf(-limit, 1));
}

static double integer_cdf(double x, double count) {
    return (x + 1) / count;
}

// The regularised incomplete gamma function, of a logarithm.
static double log_gamma_cdf(double log_x, double a) {
    long double x = expl(log_x), term = 1, sum = 1;
    for (int n = 1; term > sum * 1e-20L; n++)
        sum += term *= x / (a + n);
    return (double)(sum * expl((long double)a * log_x - x - lgammal(a + 1.0L)));
}

static double poisson_cdf(double k, double rate) {
    return k < 0 ? 0 : 1 - log_gamma_cdf(log(rate), k + 1);
}

TEST(philox_equals_random123_in_every_kernel_set) {
    enum { BLOCKS = 37 };
    Philox start = {0x0123456789abcdef, 0xfedcba9876543210, 0x1fffffff5}; // The low word overflows on the way.
    for (int set = 0; ts_supported_kernels(set); set++) {
        uint32_t words[BLOCKS * PHILOX_BLOCK_WORDS];
        ts_supported_kernels(set)->random->philox(words, &start, BLOCKS);
        for (uint64_t i = 0; i < BLOCKS; i++) {
            uint64_t block = start.block + i;
            philox4x32_ctr_t counter = {{(uint32_t)block, (uint32_t)(block >> 32), 0x76543210, 0xfedcba98}};
            philox4x32_ctr_t expected = philox4x32(counter, ((philox4x32_key_t){{0x89abcdef, 0x01234567}}));
            ck_assert_mem_eq(words + i * PHILOX_BLOCK_WORDS, expected.v, sizeof expected.v);
        }
    }
}
END_TEST

TEST(floats_fit_in_every_dtype_and_kernel_set) {
    static const struct {
        DType dtype;
        double slack;
    } cases[] = {{TS_F16, 0x1p-11}, {TS_BF16, 0x1p-8}, {TS_F32, 0}, {TS_F64, 0}};
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        RandomStream random = {.next = ts_random_seeded(1, 0), .seeded = true};
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
            DType dtype = cases[i].dtype;
            double slack = cases[i].slack;
            assert_fits(ts_random_uniform(&random, dtype, TS_SHAPE(DRAWS)), uniform_cdf, 0, 0, slack);
            assert_fits(ts_random_normal(&random, dtype, TS_SHAPE(DRAWS)), normal_cdf, 1, 0, slack);
            assert_fits(ts_random_truncated_normal(&random, dtype, TS_SHAPE(DRAWS)), truncated_cdf, 2, 0, slack);
        }
        assert_fits(ts_random_normal(&random, TS_C64, TS_SHAPE(DRAWS)), normal_cdf, 0.5, 0, 0);
    }
}
END_TEST

TEST(bounds_hold_after_rounding) {
    RandomStream random = {.next = ts_random_seeded(2, 0), .seeded = true};
    for (DType dtype = TS_F16; dtype <= TS_F64; dtype++) {
        Tensor *unit = doubles(ts_random_uniform(&random, dtype, TS_SHAPE(DRAWS)));
        Tensor *truncated = doubles(ts_random_truncated_normal(&random, dtype, TS_SHAPE(DRAWS)));
        int64_t outside = 0;
        for (int64_t i = 0; i < DRAWS; i++)
            outside += !(numbers(unit)[i] >= 0 && numbers(unit)[i] < 1 && fabs(numbers(truncated)[i]) <= 2);
        ck_assert_int_eq(outside, 0);
        ts_release(unit);
        ts_release(truncated);
    }
}
END_TEST

TEST(fine_uniforms_differ_only_within_a_step_at_the_ends) {
    enum { COUNT = 2000000 };
    RandomStream random = {.next = ts_random_seeded(11, 0), .seeded = true}, same = random;
    Tensor *plain = doubles(ts_random_uniform(&random, TS_F32, TS_SHAPE(COUNT)));
    Tensor *fine = doubles(ts_random_fine_uniform(&same, TS_F32, TS_SHAPE(COUNT)));
    int64_t wrong = 0, ends = 0;
    for (int64_t i = 0; i < COUNT; i++) {
        double u = numbers(plain)[i], v = numbers(fine)[i];
        if (fabs(u - 0.5) <= 0.5 - 0x1p-12)
            wrong += u != v;
        else // The places within the steps are gathered at the start.
            numbers(fine)[ends++] = (v - (u < 0.5 ? u : u - 1)) * 0x1p24;
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_gt(ends, 800);
    assert_fits(ts_from_data(ts_strong(TS_F64), TS_SHAPE(ends), fine->data), uniform_cdf, 0, 0, 0);
    ts_release(plain);
    ts_release(fine);
}
END_TEST

TEST(draws_of_one_number_fit) {
    RandomStream random = {.next = ts_random_seeded(3, 0), .seeded = true};
    Tensor *all = ts_new(ts_strong(TS_F64), TS_SHAPE(5000));
    for (int64_t i = 0; i < all->size; i++) {
        Tensor *one = doubles(ts_random_truncated_normal(&random, TS_F32, &ts_scalar_shape));
        numbers(all)[i] = numbers(one)[0];
        ts_release(one);
    }
    assert_fits(all, truncated_cdf, 2, 0, 0);
}
END_TEST

TEST(integers_fit) {
    RandomStream random = {.next = ts_random_seeded(4, 0), .seeded = true};
    assert_fits(ts_random_integers(&random, 0, 7, TS_SHAPE(DRAWS)), integer_cdf, 7, 1, 0);
    assert_fits(ts_random_integers(&random, 0, 3LL << 61, TS_SHAPE(DRAWS)), integer_cdf, 0x3p61, 0, 0);
    ASSERT_FAILS(ts_random_integers(&random, 3, 3, TS_SHAPE(1)), "3 and 3");
}
END_TEST

TEST(all_orders_of_four_are_equally_likely) {
    enum { ORDERS = 24, EACH = 500 };
    RandomStream random = {.next = ts_random_seeded(5, 0), .seeded = true};
    int counts[256] = {0};
    for (int i = 0; i < ORDERS * EACH; i++) {
        Tensor *order = ts_random_permutation(&random, 4);
        const int64_t *p = (const int64_t *)order->data;
        counts[p[0] << 6 | p[1] << 4 | p[2] << 2 | p[3]]++;
        ts_release(order);
    }
    double chi_square = 0;
    for (int code = 0; code < 256; code++)
        if ((1 << (code >> 6) | 1 << (code >> 4 & 3) | 1 << (code >> 2 & 3) | 1 << (code & 3)) == 15)
            chi_square += pow(counts[code] - EACH, 2) / EACH;
        else
            ck_assert_int_eq(counts[code], 0);
    ck_assert_double_lt(chi_square, 49.7); // the 0.999 quantile for 23 degrees of freedom
}
END_TEST

static Tensor *drawn(Tensor *(*sampler)(RandomStream *, Tensor *), RandomStream *random, double parameter) {
    Tensor *parameters = ts_full(ts_strong(TS_F64), TS_SHAPE(DRAWS), parameter);
    Tensor *result = sampler(random, parameters);
    ts_release(parameters);
    return result;
}

TEST(gamma_fits) {
    static const double concentrations[] = {1e-4, 0.1, 0.99, 1, 2.5, 300};
    RandomStream random = {.next = ts_random_seeded(6, 0), .seeded = true};
    for (size_t i = 0; i < sizeof concentrations / sizeof *concentrations; i++)
        assert_fits(drawn(ts_random_log_gamma, &random, concentrations[i]), log_gamma_cdf, concentrations[i], 0, 0);
}
END_TEST

TEST(gamma_slope_keeps_the_quantile) {
    static const double concentrations[] = {0.01, 0.5, 1, 2, 3.7, 50, 999, 1001, 30000};
    for (size_t i = 0; i < sizeof concentrations / sizeof *concentrations; i++) {
        for (int z = -4; z <= 3; z++) {
            double a = concentrations[i], log_x = log(a) + z / sqrt(a + 1), h = 1e-4 * a / sqrt(a + 1);
            double by_concentration = (log_gamma_cdf(log_x, a + h) - log_gamma_cdf(log_x, a - h)) / (2 * h);
            double by_log_x = exp(a * log_x - exp(log_x) - lgamma(a)), expected = -by_concentration / by_log_x;
            Tensor *concentration = ts_float(a), *variate = ts_float(log_x);
            Tensor *slope = doubles(ts_log_gamma_slope(concentration, variate));
            ck_assert_msg(fabs(numbers(slope)[0] / expected - 1) < 1e-5, "%.10g, not %.10g, at a = %g, z = %d",
                          numbers(slope)[0], expected, a, z);
            ts_release_all((Tensor *[]){concentration, variate, slope}, 3);
        }
    }
}
END_TEST

TEST(poisson_fits) {
    static const double rates[] = {0.01, 1, 9.99, 10, 40, 3000};
    RandomStream random = {.next = ts_random_seeded(7, 0), .seeded = true};
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++)
        assert_fits(drawn(ts_random_poisson, &random, rates[i]), poisson_cdf, rates[i], 1, 0);
    for (int power = 10; power < 15; power += 4) {
        double rate = pow(10, power);
        Tensor *counts = doubles(drawn(ts_random_poisson, &random, rate));
        for (int64_t i = 0; i < DRAWS; i++)
            numbers(counts)[i] -= rate;
        assert_fits(counts, normal_cdf, rate, 0, 0);
    }
}
END_TEST

TEST(parameters_out_of_range_give_nan) {
    RandomStream random = {.next = ts_random_seeded(8, 0), .seeded = true};
    Tensor *parameters = ts_from_data(ts_strong(TS_F64), TS_SHAPE(4), (double[]){-1, NAN, INFINITY, 0});
    Tensor *gamma = doubles(ts_random_log_gamma(&random, parameters));
    Tensor *counts = doubles(ts_random_poisson(&random, parameters));
    const double *g = numbers(gamma), *c = numbers(counts);
    ck_assert(isnan(g[0]) && isnan(g[1]) && isinf(g[2]) && isnan(g[3]));
    ck_assert(isnan(c[0]) && isnan(c[1]) && isinf(c[2]) && c[3] == 0);
    ts_release_all((Tensor *[]){parameters, gamma, counts}, 3);
}
END_TEST

TEST(dropout_zeroes_its_share_and_keeps_the_mean) {
    RandomStream random = {.next = ts_random_seeded(9, 0), .seeded = true};
    Tensor *x = ts_full(ts_strong(TS_F32), TS_SHAPE(DRAWS), 3), *y = doubles(ts_dropout(&random, x, 0.25));
    int64_t zeros = 0, scaled = 0;
    for (int64_t i = 0; i < DRAWS; i++) {
        zeros += numbers(y)[i] == 0;
        scaled += numbers(y)[i] == 4;
    }
    ck_assert_int_eq(zeros + scaled, DRAWS);
    ck_assert_double_eq_tol((double)zeros, DRAWS * 0.25, 3.3 * sqrt(DRAWS * 0.25 * 0.75));
    ASSERT_FAILS(ts_dropout(&random, x, NAN), "between 0 and 1");
    ts_release(x);
    ts_release(y);
}
END_TEST

// Whether dropout keeps the one element of a draw.
static bool keeps(Random draw, double rate) {
    RandomStream random = {.next = draw, .seeded = true};
    Tensor *x = ts_float(1), *y = doubles(ts_dropout(&random, x, rate));
    bool kept = numbers(y)[0] != 0;
    ts_release(x);
    ts_release(y);
    return kept;
}

TEST(an_extreme_rate_of_dropout_is_not_rounded_to_32_bits) {
    Random random = ts_random_seeded(12, 0);
    for (int found = 0; found < 2; random.sequence++) {
        RandomReader reader;
        ts_reader_open(&reader, random, 0);
        uint32_t word = ts_reader_word(&reader);
        if (word > 4000 && ~word > 4000)
            continue;
        ck_assert(keeps(random, (word + 0.001) * 0x1p-32));
        ck_assert(!keeps(random, (word + 0.999) * 0x1p-32));
        found++;
    }
}
END_TEST

static Tensor *draw_one_kind(int kind, int rank) {
    RandomStream stream = {0};
    ts_stream_set_rank(&stream, rank);
    ts_stream_seed(&stream, 10);
    RandomStream *random = &stream;
    if (kind == 0)
        return doubles(ts_random_truncated_normal(random, TS_F32, TS_SHAPE(DRAWS)));
    if (kind == 1)
        return doubles(ts_random_integers(random, -5, 1000, TS_SHAPE(DRAWS)));
    return doubles(drawn(kind == 2 ? ts_random_log_gamma : ts_random_poisson, random, 12.5));
}

TEST(draws_depend_on_the_rank_but_not_on_the_thread_count) {
    for (int kind = 0; kind < 4; kind++) {
        ts_set_threads(1);
        Tensor *alone = draw_one_kind(kind, 0);
        ts_set_threads(3);
        Tensor *threaded = draw_one_kind(kind, 0);
        Tensor *elsewhere = draw_one_kind(kind, 1);
        ck_assert(memcmp(alone->data, threaded->data, ts_bytes(alone)) == 0);
        ck_assert(memcmp(alone->data, elsewhere->data, ts_bytes(alone)) != 0);
        ts_release_all((Tensor *[]){alone, threaded, elsewhere}, 3);
    }
}
END_TEST
