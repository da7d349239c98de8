// The accuracy of the float functions on every kernel set, against the C library in higher precision.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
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

// The test of ts_scalar_erfinv below vouches for this.
static long double erfinv(long double x) {
    return ts_scalar_erfinv((double)x);
}

typedef struct {
    const char *name;
    IrOpcode loop;
    long double (*exact)(long double);
    double bound; // in ULP
    // Below this an f32 or an f64 result need only be small, as the tail of the function magnifies rounding.
    double from_f32, from_f64;
} Function;

#define ANYWHERE -INFINITY, -INFINITY

static const Function functions[] = {
    {"sqrt", IR_SQRT, sqrtl, 0.501, ANYWHERE},
    {"rsqrt", IR_RSQRT, rsqrt, 2, ANYWHERE},
    {"half_power", IR_HALF_POWER, half_power, 0.501, ANYWHERE},
    {"exp", IR_EXP, expl, 2, ANYWHERE},
    {"expm1", IR_EXPM1, expm1l, 2, ANYWHERE},
    {"log", IR_LOG, logl, 2, ANYWHERE},
    {"log1p", IR_LOG1P, log1pl, 2, ANYWHERE},
    {"log2", IR_LOG2, log2l, 2, ANYWHERE},
    {"log10", IR_LOG10, log10l, 2, ANYWHERE},
    {"sin", IR_SIN, sinl, 4, ANYWHERE},
    {"cos", IR_COS, cosl, 4, ANYWHERE},
    {"tan", IR_TAN, tanl, 4, ANYWHERE},
    {"asin", IR_ASIN, asinl, 2, ANYWHERE},
    {"acos", IR_ACOS, acosl, 2, ANYWHERE},
    {"atan", IR_ATAN, atanl, 2, ANYWHERE},
    {"sinh", IR_SINH, sinhl, 4, ANYWHERE},
    {"cosh", IR_COSH, coshl, 4, ANYWHERE},
    {"tanh", IR_TANH, tanhl, 4, ANYWHERE},
    {"erf", IR_ERF, erfl, 4, ANYWHERE},
    {"erfinv", IR_ERFINV, erfinv, 4, ANYWHERE},
    {"normal_cdf", IR_NORMAL_CDF, normal_cdf, 5, -INFINITY, -1},
    {"floor", IR_FLOOR, floorl, 0, ANYWHERE},
    {"ceil", IR_CEIL, ceill, 0, ANYWHERE},
    {"round", IR_ROUND, rintl, 0, ANYWHERE},
    {"sigmoid", IR_SIGMOID, sigmoid, 4, ANYWHERE},
    {"softplus", IR_SOFTPLUS, softplus, 4, ANYWHERE},
    {"silu", IR_SILU, silu, 4, -87, -708},
    {"gelu", IR_GELU, gelu, 4, -INFINITY, -1},
    {"gelu_tanh", IR_GELU_TANH, gelu_tanh, 4, -1, -1},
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

static const double edges[] = {0,       0.999,        0.99999,      1 - 0x1p-24, INFINITY, NAN,   FLT_MIN, FLT_TRUE_MIN,
                               FLT_MAX, DBL_MIN,      DBL_TRUE_MIN, DBL_MAX,     0.5,      1,     1.5,     2.5,
                               88.72,   88.73,        89.4,         103.9,       104,      709.7, 710.4,   745,
                               0x1p23,  0x1p23 - 0.5, 0x1p52 - 0.5};
enum { EDGES = 2 * sizeof edges / sizeof *edges, SAMPLES = 20000 };

// The edge cases, then in turn any bit pattern and numbers of three everyday sizes.
static double sample(int i, bool narrow) {
    if (i < EDGES)
        return i % 2 ? -edges[i / 2] : edges[i / 2];
    static const double sizes[] = {0, 1.2, 15, 110};
    if (i % 4)
        return test_uniform(-sizes[i % 4], sizes[i % 4]);
    uint64_t bits = test_random();
    double any;
    memcpy(&any, &bits, sizeof any);
    return narrow ? ts_f32_from_bits((uint32_t)bits) : any;
}

static void check_function(const Function *f, DType dtype) {
    static double x[SAMPLES], y[SAMPLES];
    static long double exact[SAMPLES];
    bool narrow = dtype == TS_F32;
    int bytes = ts_dtype_size(dtype);
    for (int i = 0; i < SAMPLES; i++) {
        ts_store_f64(dtype, (char *)x + i * bytes, sample(i, narrow));
        exact[i] = f->exact(ts_load_f64(dtype, (char *)x + i * bytes));
    }
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_supported_kernels(set)->elementwise->loop[dtype][f->loop](y, x, NULL, NULL, SAMPLES);
        for (int i = 0; i < SAMPLES; i++) {
            double in = ts_load_f64(dtype, (char *)x + i * bytes), got = ts_load_f64(dtype, (char *)y + i * bytes);
            bool tail = in < (narrow ? f->from_f32 : f->from_f64);
            double error = ulp_error(got, exact[i], narrow);
            if (error > f->bound && !(tail && fabsl(got - exact[i]) < (narrow ? FLT_EPSILON : DBL_EPSILON)))
                ck_abort_msg("%s %s %s(%.17g) is %.17g, %g ULP from %.17Lg", ts_supported_kernels(set)->isa,
                             ts_dtype_name(dtype), f->name, in, got, error, exact[i]);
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
    static const IrOpcode odd[] = {IR_TANH, IR_ERF, IR_SINH, IR_FLOOR, IR_CEIL, IR_ROUND, IR_SQRT};
    for (int set = 0; ts_supported_kernels(set); set++) {
        for (size_t i = 0; i < sizeof odd / sizeof *odd; i++) {
            float zeros[] = {0.0F, -0.0F};
            ts_supported_kernels(set)->elementwise->loop[TS_F32][odd[i]](zeros, zeros, NULL, NULL, 2);
            ck_assert(!signbit(zeros[0]) && signbit(zeros[1]));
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
    ck_assert(ts_scalar_digamma(INFINITY) == INFINITY && ts_scalar_polygamma(INFINITY, 1) == 0);
}
END_TEST
