// The accuracy of the float functions on every kernel set, against the C library in higher precision.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/erf_points.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/special.h"
#include "tensor/core/half.h"
#include "tests/unit/test.h"

static long double rsqrt(long double x) {
    return 1 / sqrtl(x);
}

static long double sigmoid(long double x) {
    return 1 / (1 + expl(-x));
}

static long double silu(long double x) {
    return x == -INFINITY ? 0 : x * sigmoid(x);
}

static long double softplus(long double x) {
    return x > 100 ? x : log1pl(expl(x));
}

static long double normal_cdf(long double x) {
    return erfcl(-x / sqrtl(2)) / 2;
}

static long double half_power(long double x) {
    return powl(x, 0.5L);
}

static long double gelu(long double x) {
    return x == -INFINITY ? 0 : x / 2 * erfcl(-x / sqrtl(2));
}

static long double gelu_tanh(long double x) {
    return x == -INFINITY ? 0 : x * sigmoid(sqrtl(8 / M_PIl) * (x + 0.044715L * x * x * x));
}

// A step of Newton's method adds the digits that a double lacks.
static long double erfinv(long double x) {
    long double a = fabsl(x), y = ts_scalar_erfinv((double)a);
    if (isfinite(y))
        y -= (a < 0.5 ? erfl(y) - a : (1 - a) - erfcl(y)) / (M_2_SQRTPIl * expl(-y * y));
    return copysignl(y, x);
}

static long double log_gamma(long double x) {
    return lgammal_r(x, &(int){0});
}

static const long double bernoulli[] = {1.0L / 6,  -1.0L / 30,     1.0L / 42, -1.0L / 30,
                                        5.0L / 66, -691.0L / 2730, 7.0L / 6};
enum { SERIES_START = 24 };

// (digamma(x) - digamma(root)) / (x - root) is the sum of 1 / ((x + k) (root + k)), in which nothing cancels. Its
// far terms are the difference of two asymptotic series.
static long double digamma(long double x) {
    const double root = 1.4616321449683622, root_low = 9.549995429965697e-17;
    long double fraction = x - roundl(x);
    if (x == 0 || x == INFINITY)
        return x == 0 ? -1 / x : x;
    if (x < 0)
        return fraction == 0 ? NAN : digamma(1 - x) - (fabsl(fraction) == 0.5 ? 0 : M_PIl / tanl(M_PIl * fraction));
    long double distance = x - root - root_low, y = (long double)root + root_low, sum = 0;
    for (int k = 0; k < SERIES_START; k++)
        sum += 1 / ((x + k) * (y + k));
    x += SERIES_START;
    y += SERIES_START;
    long double u = 1 / x, v = 1 / y, power = v, ratio = 1; // ratio is (u^n - v^n) / (u - v), and power v^n
    sum += u * v / 2;
    for (int n = 2; n <= 14; n++) {
        ratio = ratio * u + power;
        if (n % 2 == 0)
            sum += bernoulli[n / 2 - 1] / n * ratio * u * v;
        power *= v;
    }
    return distance * sum + log1pl(distance / y);
}

static long double trigamma(long double x) {
    if (x <= 0) {
        long double ratio = M_PIl / sinl(M_PIl * (x - roundl(x)));
        return x == floorl(x) ? INFINITY : ratio * ratio - trigamma(1 - x);
    }
    long double sum = 0, series = 0;
    for (int k = 0; k < SERIES_START; k++)
        sum += 1 / ((x + k) * (x + k));
    x += SERIES_START;
    for (int k = 7; k > 0; k--)
        series = (series + bernoulli[k - 1]) / (x * x);
    return sum + (1 + 0.5 / x + series) / x;
}

typedef struct {
    IrOpcode opcode;
    long double (*exact)(long double);
    double f32_bound, f64_bound; // in ULP; a set without fused multiply-adds may take UNFUSED_SLACK more
    long double (*exact_of_two)(long double, long double);
} Function;

#define UNFUSED_SLACK 1.5

// The f64 bounds of the tails of Φ allow for the reference, in which the rounding of an argument is magnified too.
static const Function functions[] = {
    {IR_SQRT, sqrtl, 0.501, 0.501, NULL},
    {IR_RSQRT, rsqrt, 2, 2, NULL},
    {IR_HALF_POWER, half_power, 0.501, 0.501, NULL},
    {IR_EXP, expl, 1, 1, NULL},
    {IR_EXPM1, expm1l, 1, 1, NULL},
    {IR_LOG, logl, 2, 1, NULL},
    {IR_LOG1P, log1pl, 1, 1, NULL},
    {IR_LOG2, log2l, 1, 1, NULL},
    {IR_LOG10, log10l, 1, 1, NULL},
    {IR_SIN, sinl, 1, 1, NULL},
    {IR_COS, cosl, 1, 1, NULL},
    {IR_TAN, tanl, 1, 1, NULL},
    {IR_ASIN, asinl, 1, 1, NULL},
    {IR_ACOS, acosl, 1, 1, NULL},
    {IR_ATAN, atanl, 1, 1, NULL},
    {IR_SINH, sinhl, 3, 3, NULL},
    {IR_COSH, coshl, 3, 3, NULL},
    {IR_TANH, tanhl, 3, 1, NULL},
    {IR_ERF, erfl, 2, 1, NULL},
    {IR_ERFINV, erfinv, 2, 2, NULL},
    {IR_NORMAL_CDF, normal_cdf, 4, 4, NULL},
    {IR_FLOOR, floorl, 0, 0, NULL},
    {IR_CEIL, ceill, 0, 0, NULL},
    {IR_ROUND, rintl, 0, 0, NULL},
    {IR_SIGMOID, sigmoid, 3, 3, NULL},
    {IR_SOFTPLUS, softplus, 2, 2, NULL},
    {IR_SILU, silu, 4, 4, NULL},
    {IR_GELU, gelu, 4, 4, NULL},
    {IR_GELU_TANH, gelu_tanh, 4, 4, NULL},
    {IR_LGAMMA, log_gamma, 0.6, 1.5, NULL},
    {IR_DIGAMMA, digamma, 0.6, 4, NULL},
    {IR_POLYGAMMA, trigamma, 0.6, 4, NULL},
    {IR_POW, NULL, 1, 1, powl},
    {IR_ATAN2, NULL, 1, 1, atan2l},
};

static double ulp_error(double got, long double exact, bool narrow) {
    double rounded = narrow ? (float)exact : (double)exact;
    if (isnan(rounded) || isnan(got))
        return isnan(rounded) && isnan(got) ? 0 : INFINITY;
    if (got == rounded)
        return 0;
    int exponent = exact == 0 ? INT16_MIN : ilogbl(exact), least = narrow ? FLT_MIN_EXP - 1 : DBL_MIN_EXP - 1;
    return (double)ldexpl(fabsl(got - exact),
                          (narrow ? FLT_MANT_DIG : DBL_MANT_DIG) - 1 - (exponent < least ? least : exponent));
}

static const double edges[] = {0,
                               0.999,
                               0.99999,
                               1 - 0x1p-24,
                               INFINITY,
                               NAN,
                               FLT_MIN,
                               FLT_TRUE_MIN,
                               FLT_MAX,
                               DBL_MIN,
                               DBL_TRUE_MIN,
                               DBL_MAX,
                               0.5,
                               1,
                               1.5,
                               2,
                               2.5,
                               3,
                               7.5,
                               8,
                               18.3,
                               M_PI_2,
                               M_PI,
                               1.4616321449683623,
                               88.72,
                               88.73,
                               89.4,
                               103.9,
                               104,
                               709.7,
                               710.4,
                               745,
                               0x1p23,
                               0x1p23 - 0.5,
                               0x1p52 - 0.5};
enum { EDGES = 2 * sizeof edges / sizeof *edges, SAMPLES = 12000 };

static double edge(int64_t i) {
    return i % 2 ? -edges[i / 2] : edges[i / 2];
}

// The edge cases, then in turn any bit pattern, a neighbour of an edge, and numbers of everyday sizes.
static double sample(int i, bool narrow) {
    static const double sizes[] = {0, 0, 1.2, 4, 15, 110, 760};
    int kind = i % 7;
    if (i < EDGES)
        return edge(i);
    if (kind == 1)
        return edge(test_below(EDGES)) * (1 + test_uniform(-1, 1) * exp2(test_uniform(narrow ? -24 : -53, 0)));
    if (kind > 1)
        return test_uniform(-sizes[kind], sizes[kind]);
    uint64_t bits = test_random();
    double any;
    memcpy(&any, &bits, sizeof any);
    return narrow ? ts_f32_from_bits((uint32_t)bits) : any;
}

static double second_sample(IrOpcode opcode, bool narrow) {
    if (opcode == IR_POLYGAMMA)
        return 1;
    double y = sample((int)test_below((int64_t)4 * EDGES), narrow);
    return test_below(4) == 0 ? round(y) : y;
}

static bool fuses(const Kernels *kernels) {
#ifdef __aarch64__
    return kernels != NULL;
#else
    return strcmp(kernels->isa, "baseline") != 0;
#endif
}

// The error that is allowed at x, in ULP. The f64 gamma functions are less accurate where scalar code computes them,
// and between the poles of digamma only relative to the terms of the reflection formula.
static double bound_at(const Function *f, const Kernels *kernels, bool narrow, double x, long double exact) {
    double bound = narrow ? f->f32_bound : f->f64_bound;
    if (!fuses(kernels) && bound > 0.6)
        bound += UNFUSED_SLACK;
    if (narrow)
        return bound;
    if (f->opcode == IR_DIGAMMA && (x < 0 || !fuses(kernels)))
        return 2 * bound * fmax(1, (double)((2 + log1pl(fabs(x))) / fabsl(exact)));
    bool is_scalar = !fuses(kernels) || fabs(x) > 0x1p50 || (f->opcode == IR_LGAMMA && x < 0 && fabsl(exact) < 0.26);
    return is_scalar && (f->opcode == IR_LGAMMA || f->opcode == IR_POLYGAMMA) ? 10 : bound;
}

static void check_function(const Function *f, DType dtype) {
    _Alignas(double) static char x[SAMPLES * sizeof(double)], y[sizeof x], results[sizeof x];
    static long double exact[SAMPLES];
    bool narrow = dtype == TS_F32;
    int bytes = ts_dtype_size(dtype);
    for (int i = 0; i < SAMPLES; i++) {
        ts_store_f64(dtype, x + i * bytes, sample(i, narrow));
        ts_store_f64(dtype, y + i * bytes, second_sample(f->opcode, narrow));
        double in = ts_load_f64(dtype, x + i * bytes);
        exact[i] = f->exact ? f->exact(in) : f->exact_of_two(in, ts_load_f64(dtype, y + i * bytes));
    }
    for (int set = 0; ts_supported_kernels(set); set++) {
        const Kernels *kernels = ts_supported_kernels(set);
        kernels->elementwise->loop[dtype][f->opcode](results, x, y, NULL, SAMPLES);
        for (int i = 0; i < SAMPLES; i++) {
            double in = ts_load_f64(dtype, x + i * bytes), got = ts_load_f64(dtype, results + i * bytes);
            double error = ulp_error(got, exact[i], narrow);
            if (error > bound_at(f, kernels, narrow, in, exact[i]))
                ck_abort_msg("%s %s %s(%.17g, %.17g) is %.17g, %g ULP from %.17Lg", kernels->isa, ts_dtype_name(dtype),
                             ts_opcode_name(f->opcode), in, ts_load_f64(dtype, y + i * bytes), got, error, exact[i]);
        }
    }
}

TEST(f32_functions_are_within_their_bounds) {
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        check_function(&functions[i], TS_F32);
}
END_TEST

TEST(f64_functions_are_within_their_bounds) {
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        check_function(&functions[i], TS_F64);
}
END_TEST

TEST(odd_functions_keep_the_sign_of_zero) {
    static const IrOpcode odd[] = {IR_TANH,  IR_ERF,   IR_ERFINV, IR_SINH, IR_FLOOR,    IR_CEIL,
                                   IR_ROUND, IR_SQRT,  IR_SIN,    IR_TAN,  IR_ASIN,     IR_ATAN,
                                   IR_EXPM1, IR_LOG1P, IR_SILU,   IR_GELU, IR_GELU_TANH};
    for (int set = 0; ts_supported_kernels(set); set++) {
        for (size_t i = 0; i < sizeof odd / sizeof *odd; i++) {
            float narrow[] = {0.0F, -0.0F};
            double wide[] = {0.0, -0.0};
            ts_supported_kernels(set)->elementwise->loop[TS_F32][odd[i]](narrow, narrow, NULL, NULL, 2);
            ts_supported_kernels(set)->elementwise->loop[TS_F64][odd[i]](wide, wide, NULL, NULL, 2);
            ck_assert_msg(!signbit(narrow[0]) && signbit(narrow[1]) && !signbit(wide[0]) && signbit(wide[1]), "%s: %s",
                          ts_supported_kernels(set)->isa, ts_opcode_name(odd[i]));
        }
    }
}
END_TEST

static double value_of(const Kernels *kernels, DType dtype, IrOpcode opcode, double x, double y) {
    double a, b, result;
    ts_store_f64(dtype, &a, x);
    ts_store_f64(dtype, &b, y);
    kernels->elementwise->loop[dtype][opcode](&result, &a, &b, NULL, 1);
    return ts_load_f64(dtype, &result);
}

TEST(results_that_a_float_holds_are_exact) {
    for (int set = 0; ts_supported_kernels(set); set++) {
        const Kernels *kernels = ts_supported_kernels(set);
        for (DType dtype = TS_F32; dtype <= TS_F64; dtype++) {
            double limit = dtype == TS_F32 ? 0x1p24 : 0x1p53;
            for (int base = 2; base <= 30; base++)
                for (int n = 0; pow(base, n) < limit; n++)
                    ck_assert_double_eq(value_of(kernels, dtype, IR_POW, -base, n), pow(-base, n));
            for (int n = -100; n <= 100; n++)
                ck_assert_double_eq(value_of(kernels, dtype, IR_LOG2, ldexp(1, n), 0), n);
            for (int n = 0; n <= 10; n++)
                ck_assert_double_eq(value_of(kernels, dtype, IR_LOG10, pow(10, n), 0), n);
            ck_assert(value_of(kernels, dtype, IR_LGAMMA, 1, 0) == 0 && value_of(kernels, dtype, IR_LGAMMA, 2, 0) == 0);
            ck_assert(!signbit(value_of(kernels, dtype, IR_LGAMMA, 1, 0)) &&
                      !signbit(value_of(kernels, dtype, IR_LGAMMA, 2, 0)));
            ck_assert(value_of(kernels, dtype, IR_TANH, INFINITY, 0) == 1 &&
                      value_of(kernels, dtype, IR_ERF, 7, 0) == 1);
        }
        ck_assert_double_eq(value_of(kernels, TS_F64, IR_POW, DBL_MAX, 1), DBL_MAX);
    }
}
END_TEST

TEST(the_f64_erf_is_within_one_ulp_around_every_point_of_its_table) {
    for (int set = 0; ts_supported_kernels(set); set++) {
        double worst = 0;
        for (int point = 0; point <= ERF_LAST_POINT + 1; point++) {
            for (int side = -2; side <= 2; side++) {
                double x = (point + side * test_uniform(0.24, 0.25)) / ERF_POINTS_PER_UNIT;
                double got = value_of(ts_supported_kernels(set), TS_F64, IR_ERF, x, 0);
                worst = fmax(worst, ulp_error(got, erfl(x), false));
            }
        }
        ck_assert_double_lt(worst, 1);
    }
}
END_TEST

TEST(zeros_and_infinities_give_the_signs_of_the_c_library) {
    static const double values[] = {0, -0.0, 0.5, -0.5, 1, -1, 2, -2, 3, -3, INFINITY, -INFINITY};
    enum { COUNT = sizeof values / sizeof *values };
    for (int set = 0; ts_supported_kernels(set); set++) {
        for (int i = 0; i < 2 * COUNT * COUNT; i++) {
            DType dtype = i % 2 ? TS_F32 : TS_F64;
            double x = values[i / 2 % COUNT], y = values[i / 2 / COUNT];
            double power = value_of(ts_supported_kernels(set), dtype, IR_POW, x, y);
            double angle = value_of(ts_supported_kernels(set), dtype, IR_ATAN2, x, y);
            ck_assert_msg(isnan(power) ? isnan(pow(x, y)) : !signbit(power) == !signbit(pow(x, y)), "%g ** %g", x, y);
            ck_assert_msg(fabs(angle - atan2(x, y)) < 1e-6 && !signbit(angle) == !signbit(x), "atan2(%g, %g)", x, y);
        }
    }
}
END_TEST

#define ASSERT_NEAR(got, expected) ck_assert_double_eq_tol(got, expected, 1e-14 * fabs(expected))

TEST(erfinv_inverts_erf) {
    for (int i = 0; i < 2000; i++) {
        double small = exp(test_uniform(-36, -0.1));
        ASSERT_NEAR(erf(ts_scalar_erfinv(-small)), -small);
        double x = 1 - small;
        ck_assert_double_eq_tol(erfc(ts_scalar_erfinv(x)), 1 - x, 1e-13 * (1 - x));
    }
    ck_assert(ts_scalar_erfinv(1) == INFINITY && ts_scalar_erfinv(-1) == -INFINITY && isnan(ts_scalar_erfinv(1.01)));
}
END_TEST

TEST(digamma_and_its_derivatives_have_their_closed_forms) {
    const double euler = 0.57721566490153286, zeta3 = 1.2020569031595943, pi2 = M_PI * M_PI;
    ASSERT_NEAR(ts_scalar_digamma(1), -euler);
    ASSERT_NEAR(ts_scalar_digamma(0.25), -euler - M_PI / 2 - 3 * M_LN2);
    ASSERT_NEAR(ts_scalar_digamma(-0.75), -euler - M_PI / 2 - 3 * M_LN2 + 1 / 0.75);
    ASSERT_NEAR(ts_scalar_polygamma(1, 1), pi2 / 6);
    ASSERT_NEAR(ts_scalar_polygamma(-0.5, 1), pi2 / 2 + 4);
    ASSERT_NEAR(ts_scalar_polygamma(1, 2), -2 * zeta3);
    ASSERT_NEAR(ts_scalar_polygamma(-0.75, 2), -2 * pi2 * M_PI - 56 * zeta3 + 2 / (0.75 * 0.75 * 0.75));
    ASSERT_NEAR(ts_scalar_polygamma(0.5, 3), pi2 * pi2);
    ASSERT_NEAR(ts_scalar_polygamma(-0.5, 3), pi2 * pi2 + 96);
    ck_assert(ts_scalar_digamma(0) == -INFINITY && isnan(ts_scalar_digamma(-2)) && isnan(ts_scalar_digamma(NAN)));
    ck_assert(ts_scalar_polygamma(-DBL_TRUE_MIN, 1) == INFINITY);
    ck_assert(ts_scalar_digamma(INFINITY) == INFINITY && ts_scalar_polygamma(INFINITY, 1) == 0);
}
END_TEST
