// The element-wise, cast and gather kernels of every set, against naive references. vector_math.c has the accuracy of
// the float functions.
#include <complex.h>
#include <math.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/half.h"
#include "tests/unit/test.h"

enum { LONGEST = 300, WIDEST = 16, GUARD = 0xa5 };
typedef struct {
    _Alignas(WIDEST) unsigned char bytes[(LONGEST + 1) * WIDEST];
} Run;

static void *at(Run *run, DType dtype, int64_t i) {
    return run->bytes + i * ts_dtype_size(dtype);
}

// Small numbers, which collide often, among extreme ones.
static void fill(Run *run, DType dtype) {
    static const double extremes[] = {-0.0,   INFINITY, -INFINITY, NAN,  0x1p31, -0x1p31, 0x1p32,
                                      0x1p63, -0x1p63,  0x1p64,    1e30, 65520,  1e-6};
    DType part = ts_real_dtype(dtype);
    for (int i = 0; i < LONGEST * (part == dtype ? 1 : 2); i++) {
        int kind = (int)test_below(4);
        if (kind < 2)
            ts_store_i64(part, at(run, part, i), test_below(7) - 3);
        else if (kind == 2)
            ts_store_f64(part, at(run, part, i), extremes[test_below(sizeof extremes / sizeof *extremes)]);
        else if (ts_is_integer(part))
            ts_store_i64(part, at(run, part, i), (int64_t)test_random());
        else
            ts_store_f64(part, at(run, part, i), test_uniform(-300, 300));
    }
}

static bool same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static DType result_dtype(IrOpcode id, DType dtype) {
    if (id >= IR_IS_NAN)
        return TS_BOOL;
    if (id == IR_COMPLEX)
        return ts_complex_dtype(dtype);
    return id == IR_ABS || id == IR_REAL || id == IR_IMAG ? ts_real_dtype(dtype) : dtype;
}

static bool same_elements(Run *a, Run *b, DType dtype, int64_t n) {
    DType part = ts_real_dtype(dtype);
    for (int64_t i = 0; i < n * (part == dtype ? 1 : 2); i++)
        if (memcmp(at(a, part, i), at(b, part, i), (size_t)ts_dtype_size(part)) != 0 &&
            !(isnan(ts_load_f64(part, at(a, part, i))) && isnan(ts_load_f64(part, at(b, part, i)))))
            return false;
    return true;
}

// A loop must give each element what it gives it alone, write nothing past the end, and work in place.
static void check_runs(Loop loop, DType first, DType rest, DType result, Run *a, Run *b, Run *c, Run *singly) {
    static const int64_t lengths[] = {0, 1, 3, 7, 8, 15, 17, 33, 64, 129, LONGEST};
    static Run out;
    for (int i = 0; i < LONGEST; i++)
        loop(at(singly, result, i), at(a, first, i), at(b, rest, i), at(c, rest, i), 1);
    bool right = true;
    for (size_t k = 0; k < sizeof lengths / sizeof *lengths; k++) {
        memset(&out, GUARD, sizeof out);
        loop(&out, a, b, c, lengths[k]);
        right &=
            same_elements(&out, singly, result, lengths[k]) && *(unsigned char *)at(&out, result, lengths[k]) == GUARD;
    }
    if (ts_dtype_size(first) == ts_dtype_size(result)) {
        out = *a;
        loop(&out, &out, b, c, LONGEST);
        right &= same_elements(&out, singly, result, LONGEST);
    }
    ck_assert_msg(right, "a loop from %s to %s depends on the run", ts_dtype_name(rest), ts_dtype_name(result));
}

typedef __int128 Wide;

static Wide load_integer(DType dtype, const void *element) {
    int64_t value = ts_load_i64(dtype == TS_U64 ? TS_I64 : dtype, element);
    return dtype == TS_U64 ? (Wide)(uint64_t)value : value;
}

static Wide floor_quotient(Wide x, Wide y) {
    return y == 0 ? 0 : (x - ((x % y) + y) % y) / y;
}

static uint64_t power(Wide x, Wide y) {
    if (y < 0)
        return x == 1 || x == -1 ? power(x, -y) : 0;
    uint64_t root = y ? power(x, y / 2) : 1;
    return root * root * (y % 2 ? (uint64_t)x : 1);
}

// Exact, or at least right in the low 64 bits.
static Wide integer_reference(IrOpcode id, Wide x, Wide y) {
    switch (id) {
    case IR_NEG: return -x;
    case IR_ABS: return x < 0 ? -x : x;
    case IR_SIGN: return x < 0 ? -1 : x > 0;
    case IR_SQUARE: return (uint64_t)x * (uint64_t)x;
    case IR_RELU: return x < 0 ? 0 : x;
    case IR_NOT: return ~x;
    case IR_ADD: return x + y;
    case IR_SUB: return x - y;
    case IR_MUL:
    case IR_SCALE: return (uint64_t)x * (uint64_t)y;
    case IR_FLOOR_DIV: return floor_quotient(x, y);
    case IR_MOD: return y == 0 ? 0 : x - y * floor_quotient(x, y);
    case IR_POW: return power(x, y);
    case IR_MAXIMUM: return x > y ? x : y;
    case IR_MINIMUM: return x < y ? x : y;
    case IR_AND: return x & y;
    case IR_OR: return x | y;
    case IR_RELU_GRAD: return y > 0 ? x : 0;
    case IR_IMAG:
    case IR_IS_NAN:
    case IR_IS_INF: return 0;
    case IR_IS_FINITE: return 1;
    case IR_EQUAL: return x == y;
    case IR_NOT_EQUAL: return x != y;
    case IR_LESS: return x < y;
    case IR_LESS_EQUAL: return x <= y;
    case IR_ADD_OVERFLOWS: return x + y != (int64_t)(x + y);
    case IR_SUB_OVERFLOWS: return x - y != (int64_t)(x - y);
    case IR_MUL_OVERFLOWS: return x * y != (int64_t)(x * y);
    case IR_POW_OVERFLOWS:
        return y > 0 && (x < -1 || x > 1) && powl((long double)x, (long double)y) != (int64_t)power(x, y);
    default: return x; // rounding, real and conj
    }
}

// Gives false for the functions that are not exact.
static bool float_reference(IrOpcode id, double x, double y, double *result) {
    double remainder = fmod(x, y) != 0 && (x < 0) != (y < 0) ? fmod(x, y) + y : fmod(x, y);
    const struct {
        IrOpcode id;
        double value;
    } values[] = {
        {IR_NEG, -x},
        {IR_ABS, fabs(x)},
        {IR_SIGN, isnan(x) ? x : (x > 0) - (x < 0)},
        {IR_SQUARE, x * x},
        {IR_RELU, x < 0 ? 0 : x},
        {IR_REAL, x},
        {IR_IMAG, 0},
        {IR_CONJ, x},
        {IR_ADD, x + y},
        {IR_SUB, x - y},
        {IR_MUL, x * y},
        {IR_DIV, x / y},
        {IR_MOD, remainder},
        {IR_MAXIMUM, isunordered(x, y) ? NAN : fmax(x, y)},
        {IR_MINIMUM, isunordered(x, y) ? NAN : fmin(x, y)},
        {IR_SCALE, x == 0 ? 0 : x * y},
        {IR_UNSCALE, x == 0 ? 0 : x / y},
        {IR_RELU_GRAD, y > 0 ? x : 0},
        {IR_IS_NAN, isnan(x) != 0},
        {IR_IS_INF, isinf(x) != 0},
        {IR_IS_FINITE, isfinite(x) != 0},
        {IR_EQUAL, x == y},
        {IR_NOT_EQUAL, x != y},
        {IR_LESS, x < y},
        {IR_LESS_EQUAL, x <= y},
    };
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        if (values[i].id == id)
            return *result = values[i].value, true;
    return false;
}

// Stores what a loop should give for one pair, if there is a reference for it.
static bool reference(IrOpcode id, DType dtype, const void *a, const void *b, void *out) {
    double value;
    if (dtype == TS_BOOL && id == IR_NOT)
        ts_store_i64(TS_BOOL, out, !load_integer(dtype, a));
    else if (dtype <= TS_U64)
        ts_store_i64(result_dtype(id, dtype), out,
                     (int64_t)integer_reference(id, load_integer(dtype, a), load_integer(dtype, b)));
    else if (ts_is_float(dtype) && float_reference(id, ts_load_f64(dtype, a), ts_load_f64(dtype, b), &value))
        ts_store_f64(result_dtype(id, dtype), out, value);
    else
        return false;
    return true;
}

static void check_loop(const Kernels *kernels, DType dtype, IrOpcode id) {
    static Run a, b, c, got, expected;
    DType first = id == IR_WHERE ? TS_BOOL : dtype, result = result_dtype(id, dtype);
    fill(&a, first);
    fill(&b, dtype);
    fill(&c, dtype);
    check_runs(kernels->elementwise->loop[dtype][id], first, dtype, result, &a, &b, &c, &got);
    for (int i = 0; i < LONGEST; i++) {
        if (id == IR_WHERE)
            memcpy(&expected, at(a.bytes[i] ? &b : &c, dtype, i), (size_t)ts_dtype_size(dtype));
        else if (!reference(id, dtype, at(&a, dtype, i), at(&b, dtype, i), &expected))
            return;
        if (memcmp(at(&got, result, i), &expected, (size_t)ts_dtype_size(result)) != 0 &&
            !(id != IR_WHERE && ts_is_float(result) &&
              same(ts_load_f64(result, at(&got, result, i)), ts_load_f64(result, &expected))))
            ck_abort_msg("%s: loop %d on %s is wrong for %g and %g", kernels->isa, id, ts_dtype_name(dtype),
                         ts_load_f64(first, at(&a, first, i)), ts_load_f64(dtype, at(&b, dtype, i)));
    }
}

TEST(every_loop_matches_its_reference) {
    for (int set = 0; ts_supported_kernels(set); set++)
        for (DType dtype = 0; dtype < TS_STR; dtype++)
            for (IrOpcode id = 0; id < IR_OPCODE_COUNT; id++)
                if (ts_supported_kernels(set)->elementwise->loop[dtype][id])
                    check_loop(ts_supported_kernels(set), dtype, id);
}
END_TEST

static void check_pair(const ElementwiseKernels *kernels, DType dtype, IrOpcode first, IrOpcode second, int side) {
    static Run a, b, c, got, expected;
    fill(&a, dtype);
    fill(&b, dtype);
    fill(&c, dtype);
    check_runs(ts_paired_loop(kernels, dtype, first, second, side), dtype, dtype, dtype, &a, &b, &c, &got);
    kernels->loop[dtype][first](&expected, &a, &b, NULL, LONGEST);
    kernels->loop[dtype][second](&expected, side ? &c : &expected, side ? &expected : &c, NULL, LONGEST);
    ck_assert_msg(same_elements(&got, &expected, dtype, LONGEST), "loop %d and then %d", first, second);
}

TEST(a_paired_loop_rounds_as_its_two_loops_do) {
    for (int set = 0; ts_supported_kernels(set); set++) {
        for (DType dtype = TS_F32; dtype <= TS_F64; dtype++) {
            for (IrOpcode first = IR_ADD; first <= IR_MUL; first++) {
                check_pair(ts_supported_kernels(set)->elementwise, dtype, first, IR_SQUARE, 0);
                for (IrOpcode second = IR_ADD; second <= IR_MUL; second++)
                    for (int side = 0; side < 2; side++)
                        check_pair(ts_supported_kernels(set)->elementwise, dtype, first, second, side);
            }
        }
    }
}
END_TEST

// Whole vectors of numbers of one size take the way through floats, up to the size at which that would round.
TEST(integer_division_is_exact_at_every_size) {
    static Run a, b, got, expected;
    for (DType dtype = TS_I8; dtype <= TS_U64; dtype++) {
        for (int bits = 1; bits <= 8 * ts_dtype_size(dtype); bits++) {
            bool is_signed = ts_dtypes[dtype].kind == TS_KIND_SIGNED;
            for (int i = 0; i < LONGEST; i++) {
                Wide x = test_random() >> (64 - bits), y = test_random() >> (63 - test_below(bits));
                x = (i % 2 && y > 0 ? x / y * y - test_below(2) : x) * (is_signed && test_below(2) ? -1 : 1);
                ts_store_i64(dtype, at(&a, dtype, i), (int64_t)x);
                ts_store_i64(dtype, at(&b, dtype, i), (int64_t)(is_signed && test_below(2) ? -y : y));
            }
            for (IrOpcode id = IR_FLOOR_DIV; id <= IR_MOD; id++) {
                for (int i = 0; i < LONGEST; i++)
                    reference(id, dtype, at(&a, dtype, i), at(&b, dtype, i), at(&expected, dtype, i));
                for (int set = 0; ts_supported_kernels(set); set++) {
                    ts_supported_kernels(set)->elementwise->loop[dtype][id](&got, &a, &b, NULL, LONGEST);
                    ck_assert_msg(same_elements(&got, &expected, dtype, LONGEST), "%s: %s of %d bits in %s",
                                  ts_supported_kernels(set)->isa, ts_opcode_name(id), bits, ts_dtype_name(dtype));
                }
            }
        }
    }
}
END_TEST

TEST(float_division_rounds_down_as_its_remainder_says) {
    const double a[] = {1, 7, -7, 7, -1, 1, 0.5, -1e-300, 6}, b[] = {0.1, 2, 2, -2, INFINITY, 0, 2, 1e300, -3};
    for (int set = 0; ts_supported_kernels(set); set++) {
        const Loop *loops = ts_supported_kernels(set)->elementwise->loop[TS_F64];
        double got[9];
        loops[IR_FLOOR_DIV](got, a, b, NULL, 9);
        const double quotients[] = {9, 3, -4, -4, -1, INFINITY, 0, -1, -2};
        for (int i = 0; i < 9; i++)
            ck_assert_double_eq(got[i], quotients[i]);
        loops[IR_MOD](got, a, b, NULL, 9);
        ck_assert(got[0] == fmod(1, 0.1) && got[7] == 1e300 && got[8] == 0 && signbit(got[8]));
    }
}
END_TEST

TEST(complex_loops_give_known_values) {
    const struct {
        IrOpcode id;
        double complex a, b, expected;
    } cases[] = {
        {IR_MUL, 1 + 2 * I, 3 - I, 5 + 5 * I},
        {IR_DIV, 5 + 5 * I, 3 - I, 1 + 2 * I},
        {IR_POW, I, 2, -1},
        {IR_POW, 1 + I, -2, -0.5 * I},
        {IR_POW, I, I, exp(-M_PI / 2)},
        {IR_POW, 0, 0.5, 0},
        {IR_SIGN, 3 + 4 * I, 0, 0.6 + 0.8 * I},
        {IR_SIGN, 0, 0, 0},
        {IR_SQRT, -4, 0, 2 * I},
        {IR_EXPM1, 1e-10 * I, 0, -5e-21 + 1e-10 * I},
        {IR_LOG1P, 1e-10 + 1e-20 * I, 0, 1e-10 - 5e-21 + (1e-20 - 1e-30) * I},
        {IR_CONJ, 1 + I, 0, 1 - I},
        {IR_SCALE, 0, NAN, 0},
        {IR_UNSCALE, 0, 0, 0},
        {IR_UNSCALE, 5 + 5 * I, 3 - I, 1 + 2 * I},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        double complex wide, expected = cases[i].expected;
        float complex narrow, a = (float complex)cases[i].a, b = (float complex)cases[i].b;
        ts_kernels->elementwise->loop[TS_C128][cases[i].id](&wide, &cases[i].a, &cases[i].b, NULL, 1);
        ts_kernels->elementwise->loop[TS_C64][cases[i].id](&narrow, &a, &b, NULL, 1);
        ck_assert_msg(cabs(wide - expected) <= 1e-15 * cabs(expected), "case %zu", i);
        ck_assert_msg(cabs(narrow - expected) <= 1e-6 * cabs(expected), "case %zu", i);
    }
}
END_TEST

static long double complex sign_of(long double complex z) {
    return z == 0 ? 0 : z / cabsl(z);
}

static long double complex length_of(long double complex z) {
    return cabsl(z);
}

// The complex numbers have parts of many sizes, among them zeros, and some lie next to the unit circle.
static void fill_complex(Run *run, DType dtype) {
    for (int i = 0; i < LONGEST; i++) {
        double parts[2];
        for (int k = 0; k < 2; k++)
            parts[k] =
                test_below(8) ? test_uniform(-4, 4) * exp2(test_uniform(-30, 4) * (i % 2)) : test_uniform(-1, 1) * 0;
        double length = i % 5 == 0 && parts[0] != 0 ? hypot(parts[0], parts[1]) * (1 + 1e-9) : 1;
        for (int k = 0; k < 2; k++)
            ts_store_f64(ts_real_dtype(dtype), at(run, ts_real_dtype(dtype), 2 * i + k), parts[k] / length);
    }
}

static long double complex load_complex(Run *run, DType dtype, int i) {
    DType part = ts_real_dtype(dtype);
    if (part == dtype)
        return ts_load_f64(part, at(run, part, i));
    return __builtin_complex(ts_load_f64(part, at(run, part, 2 * i)), ts_load_f64(part, at(run, part, 2 * i + 1)));
}

static bool is_near(long double got, long double exact, DType dtype) {
    long double slack = dtype == TS_C64 ? 0x1p-23 * fabsl(exact) + 1e-44 : 0x1p-50 * fabsl(exact);
    return (got == exact || fabsl(got - exact) <= slack) && !signbit(got) == !signbit(exact);
}

TEST(each_part_of_a_complex_function_is_accurate) {
    static const struct {
        IrOpcode id;
        long double complex (*exact)(long double complex);
    } functions[] = {{IR_ABS, length_of}, {IR_SIGN, sign_of}, {IR_SQRT, csqrtl}, {IR_EXP, cexpl},
                     {IR_LOG, clogl},     {IR_SIN, csinl},    {IR_COS, ccosl},   {IR_TAN, ctanl},
                     {IR_SINH, csinhl},   {IR_COSH, ccoshl},  {IR_TANH, ctanhl}};
    static Run z, got;
    for (DType dtype = TS_C64; dtype <= TS_C128; dtype++) {
        for (size_t k = 0; k < sizeof functions / sizeof *functions; k++) {
            IrOpcode id = functions[k].id;
            fill_complex(&z, dtype);
            for (int set = 0; ts_supported_kernels(set); set++) {
                ts_supported_kernels(set)->elementwise->loop[dtype][id](&got, &z, NULL, NULL, LONGEST);
                for (int i = 0; i < LONGEST; i++) {
                    long double complex x = load_complex(&z, dtype, i), exact = functions[k].exact(x);
                    long double complex y = load_complex(&got, result_dtype(id, dtype), i);
                    if (!is_near(creall(y), creall(exact), dtype) || !is_near(cimagl(y), cimagl(exact), dtype))
                        ck_abort_msg("%s: %s(%.17Lg, %.17Lg) is (%.17Lg, %.17Lg)", ts_supported_kernels(set)->isa,
                                     ts_opcode_name(id), creall(x), cimagl(x), creall(y), cimagl(y));
                }
            }
        }
    }
}
END_TEST

TEST(the_length_of_a_complex_number_survives_extreme_parts) {
    const float parts[] = {INFINITY, NAN, NAN, -INFINITY, NAN, 1, 0x3p124F, 0x4p124F, 0x3p-149F, 0x4p-149F};
    for (int set = 0; ts_supported_kernels(set); set++) {
        float got[5];
        ts_supported_kernels(set)->elementwise->loop[TS_C64][IR_ABS](got, parts, NULL, NULL, 5);
        ck_assert(got[0] == INFINITY && got[1] == INFINITY && isnan(got[2]));
        ck_assert(got[3] == 0x5p124F && got[4] == 0x5p-149F);
    }
}
END_TEST

TEST(complex_division_is_accurate_and_divides_each_part_by_a_real) {
    static Run z, w, got;
    fill_complex(&z, TS_C128);
    fill_complex(&w, TS_C128);
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_supported_kernels(set)->elementwise->loop[TS_C128][IR_DIV](&got, &z, &w, NULL, LONGEST);
        for (int i = 0; i < LONGEST; i++) {
            double complex x = load_complex(&z, TS_C128, i), y = load_complex(&w, TS_C128, i);
            long double complex quotient = load_complex(&got, TS_C128, i), exact = (long double complex)x / y;
            if (y == 0)
                ck_assert(!isfinite(creall(quotient)));
            else if (cimag(y) == 0)
                ck_assert(quotient == x / creal(y));
            else
                ck_assert(cabsl(quotient - exact) <= 0x1p-51 * cabsl(exact));
        }
    }
}
END_TEST

static void cast_reference(DType from, const char *element, DType to, char *out) {
    DType part = ts_real_dtype(from);
    double real = ts_load_f64(part, element),
           imaginary = part == from ? 0 : ts_load_f64(part, element + ts_dtype_size(part));
    if (to == TS_BOOL)
        *out = real != 0 || imaginary != 0;
    else if (from <= TS_U64 && ts_is_integer(to))
        ts_store_i64(to, out, (int64_t)load_integer(from, element));
    else
        ts_store_f64(ts_real_dtype(to), out, real);
    if (ts_is_complex(to))
        ts_store_f64(ts_real_dtype(to), out + ts_dtype_size(to) / 2, imaginary);
}

static void check_cast(Run *x, DType from, DType to) {
    static Run got, expected;
    for (int i = 0; i < LONGEST; i++)
        cast_reference(from, at(x, from, i), to, at(&expected, to, i));
    for (int set = 0; ts_supported_kernels(set); set++) {
        check_runs(ts_supported_kernels(set)->cast->cast[from][to], from, from, to, x, x, x, &got);
        ck_assert_msg(same_elements(&got, &expected, to, LONGEST), "%s: %s to %s", ts_supported_kernels(set)->isa,
                      ts_dtype_name(from), ts_dtype_name(to));
    }
}

TEST(every_cast_matches_its_reference) {
    static Run x;
    for (DType from = 0; from < TS_STR; from++) {
        fill(&x, from);
        for (DType to = 0; to < TS_STR; to++)
            check_cast(&x, from, to);
    }
}
END_TEST

// A run goes through 32 bits if all its numbers fit them.
TEST(floats_become_integers_on_both_sides_of_32_bits) {
    static Run x;
    for (DType from = TS_F32; from <= TS_F64; from++) {
        for (int bits = 28; bits <= 32; bits++) {
            for (int i = 0; i < LONGEST; i++)
                ts_store_f64(from, at(&x, from, i), ldexp(test_uniform(-1, 1), bits - (int)test_below(bits)));
            check_cast(&x, from, TS_I64);
        }
    }
}
END_TEST

// Ties, and their neighbours at every distance, from below the subnormals to beyond the greatest number.
TEST(a_double_is_rounded_once_to_16_bits) {
    static Run x;
    for (int round = 0; round < 20; round++) {
        DType to = round % 2 ? TS_F16 : TS_BF16;
        int digits = to == TS_F16 ? 11 : 8, range = to == TS_F16 ? 20 : 135;
        for (int i = 0; i < LONGEST; i++) {
            double tie = (double)test_below(1 << digits) + 0.5;
            double nudge = ldexp((double)test_below(3) - 1, -(int)test_below(50));
            int exponent = test_below(4) ? (int)test_below(2 * range) - range : (int)test_below(12) - range;
            ts_store_f64(TS_F64, at(&x, TS_F64, i), ldexp(tie + nudge, exponent - digits));
        }
        check_cast(&x, TS_F64, to);
    }
}
END_TEST

TEST(gather_follows_any_strides) {
    enum { SIDE = 80, REACH = SIDE * (SIDE + 3) * 2 };
    static unsigned char source[2 * REACH * WIDEST], got[SIDE * SIDE * WIDEST + 1], expected[sizeof got];
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (unsigned char)test_random();
    const unsigned char *middle = source + sizeof source / 2;
    for (int trial = 0; trial < 3000; trial++) {
        int bytes = 1 << test_below(5);
        int64_t rows = test_below(SIDE), length = test_below(test_below(4) ? SIDE : 6);
        const int64_t strides[] = {0, 1, 1, 1, -1, 2, 3, length, rows, -length, SIDE + 3};
        int64_t row_stride = strides[test_below(11)], stride = strides[test_below(11)];
        memset(expected, GUARD, sizeof expected);
        for (int64_t r = 0; r < rows; r++)
            for (int64_t i = 0; i < length; i++)
                memcpy(expected + (r * length + i) * bytes, middle + (r * row_stride + i * stride) * bytes,
                       (size_t)bytes);
        for (int set = 0; ts_supported_kernels(set); set++) {
            memset(got, GUARD, sizeof got);
            ts_supported_kernels(set)->cast->gather(got, middle, bytes, rows, row_stride, length, stride);
            ck_assert_msg(memcmp(got, expected, sizeof got) == 0, "%s: trial %d", ts_supported_kernels(set)->isa,
                          trial);
        }
    }
}
END_TEST
