// Numbers as text, against the C library, which is slow but right.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tensor/formats/text/number.h"
#include "tests/unit/test.h"

enum { TRIALS = 20000 };

static double random_double(void) {
    uint64_t bits = test_random();
    if (test_below(8) == 0) // Powers of two have lopsided intervals.
        bits &= ~UINT64_C(0) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return isfinite(value) ? value : 1;
}

static ParsedNumber parse(const char *text) {
    ParsedNumber number;
    ck_assert_msg(ts_parse_number(text, strlen(text), &number), "%s is not a number", text);
    return number;
}

static void check_reading(const char *text) {
    double got = parse(text).real, expected = strtod(text, NULL);
    if (got != expected || signbit(got) != signbit(expected))
        ck_abort_msg("%s gave %a, not %a", text, got, expected);
}

TEST(floats_are_rounded_correctly) {
    static const char *const hard[] = {"9007199254740993",
                                       "9007199254740993.000000000000000000000000001",
                                       "1e23",
                                       "-0.0",
                                       "2.4703282292062327e-324",
                                       "2.4703282292062328e-324",
                                       "2.2250738585072011e-308",
                                       "1.7976931348623158e308",
                                       "1.7976931348623159e308",
                                       "0e999999999999999999999",
                                       "1e-999999999999999999999",
                                       "0.000000000000000000000000000012",
                                       "1.",
                                       "+.5",
                                       "-Infinity"};
    for (size_t i = 0; i < sizeof hard / sizeof *hard; i++)
        check_reading(hard[i]);
    char text[1200];
    for (int i = 0; i < TRIALS; i++) {
        double value = random_double();
        snprintf(text, sizeof text, "%.*e", (int)test_below(22), value);
        check_reading(text);
        snprintf(text, sizeof text, "%.*f", (int)test_below(20), test_uniform(-1000, 1000));
        check_reading(text);
        if (i % 50 == 0) { // Halfway between two doubles.
            snprintf(text, sizeof text, "%.1000Le", ((long double)value + nextafter(value, 0)) / 2);
            check_reading(text);
        }
    }
}
END_TEST

TEST(integers_are_exact) {
    ck_assert(parse("-9223372036854775808").kind == TS_NUMBER_INTEGER);
    ck_assert(parse("-9223372036854775808").integer == INT64_MIN);
    ck_assert(parse("0000000000009223372036854775807").integer == INT64_MAX);
    ck_assert(parse("9223372036854775808").kind == TS_NUMBER_HUGE);
    ck_assert(parse("18446744073709551617").kind == TS_NUMBER_HUGE);
    ck_assert(parse("1e3").kind == TS_NUMBER_FLOAT);
    static const char *const others[] = {"", "-", ".", "e5", "1e", "1e+", "0x10", "1 ", "infinit", "1_000", "--1"};
    ParsedNumber number;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        ck_assert_msg(!ts_parse_number(others[i], strlen(others[i]), &number), "%s", others[i]);
}
END_TEST

static double round_to(DType dtype, double value) {
    double element;
    ts_store_f64(dtype, &element, value);
    return ts_load_f64(dtype, &element);
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        zeros = *text == '0' ? zeros + 1 : *text == '.' ? zeros : 0;
    }
    return count - zeros;
}

static void check_writing(DType dtype, double value) {
    char text[TS_NUMBER_MAX], shorter[TS_NUMBER_MAX];
    ts_format_float(text, value, dtype);
    if (round_to(dtype, strtod(text, NULL)) != value)
        ck_abort_msg("%s does not read back as the %s %a", text, ts_dtype_name(dtype), value);
    int digits = significant_digits(text);
    snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
    if (digits > 1 && round_to(dtype, strtod(shorter, NULL)) == value)
        ck_abort_msg("%s is longer than %s in %s", text, shorter, ts_dtype_name(dtype));
}

TEST(floats_are_written_with_the_fewest_digits) {
    for (int i = 0; i < TRIALS; i++) {
        check_writing(TS_F64, random_double());
        check_writing(TS_F32, (float)ldexp(test_uniform(-1, 1), (int)test_below(276) - 149));
    }
    for (DType dtype = TS_F16; dtype <= TS_BF16; dtype++)
        for (uint16_t bits = 0; isfinite(ts_load_f64(dtype, &bits)); bits++)
            check_writing(dtype, ts_load_f64(dtype, &bits));
}
END_TEST

TEST(floats_are_laid_out_as_in_python) {
    static const char *const texts[] = {
        "0.0",   "-0.0",     "3.0",    "0.1",      "0.0001", "1e-05", "1000000000000000.0",
        "1e+16", "1.5e+300", "5e-324", "-123.456", "inf",    "-inf",  "nan"};
    char text[TS_NUMBER_MAX];
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        ck_assert_uint_eq(ts_format_float(text, strtod(texts[i], NULL), TS_F64), strlen(texts[i]));
        ck_assert_str_eq(text, texts[i]);
    }
}
END_TEST
