// Numbers to decimal text. The shortest digits come from Giulietti's Schubfach method, here for all four float formats;
// printf cannot give them, short of trying each precision in turn.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/core/time/datetime.h"
#include "tensor/formats/text/number.h"
#include "tensor/formats/text/powers.h"

// Where the decimal point may lie, counted from the first digit, for a float to be written without an exponent.
enum { MIN_PLAIN_POINT = -3, MAX_PLAIN_POINT = 16 };

typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

typedef struct {
    int precision;    // bits in the significand
    int min_exponent; // that of the smallest subnormal
} FloatFormat;

static FloatFormat float_format(DType dtype) {
    switch (dtype) {
    case TS_F16: return (FloatFormat){11, -24};
    case TS_BF16: return (FloatFormat){8, -133};
    case TS_F32: return (FloatFormat){24, -149};
    default: return (FloatFormat){53, -1074};
    }
}

// The top 64 bits of the 192-bit product, made odd if anything that counts was lost.
static uint64_t scale_to_odd(Uint128 power, uint64_t value) {
    Uint128 product = (power >> 64) * value + ((Uint128)(uint64_t)power * value >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

// The shortest decimal among those that round to the positive `value`, and of these the nearest.
static Decimal shortest(double value, FloatFormat format) {
    int exponent;
    (void)frexp(value, &exponent);
    exponent -= format.precision;
    if (exponent < format.min_exponent)
        exponent = format.min_exponent;
    uint64_t significand = (uint64_t)ldexp(value, -exponent);

    // Just below a power of two, floats lie twice as densely.
    bool lopsided = significand == UINT64_C(1) << (format.precision - 1) && exponent > format.min_exponent;
    // The largest power of ten that is no wider than the interval which rounds to the value: the constants are log10(2)
    // and log10(4/3) in fixed point.
    int unit = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    Uint128 power = ts_power_of_ten(-unit) + 1;
    int shift = exponent + ts_log2_power_of_ten(-unit) + 1;

    // The value and the ends of its interval, in quarters of that unit. Ties go to even, so only then do the ends
    // count.
    uint64_t odd = significand & 1;
    uint64_t middle = scale_to_odd(power, 4 * significand << shift);
    uint64_t low = scale_to_odd(power, (4 * significand - 2 + lopsided) << shift) + odd;
    uint64_t high = scale_to_odd(power, (4 * significand + 2) << shift) - odd;

    // If the interval holds just one of the two nearest multiples of ten units, that one is shorter than any other.
    uint64_t units = middle / 4;
    uint64_t tens = units / 10;
    bool lower_fits = low <= 40 * tens;
    bool upper_fits = 40 * tens + 40 <= high;
    if (tens > 0 && lower_fits != upper_fits)
        return (Decimal){tens + upper_fits, unit + 1};

    // Likewise for whole units. If both fit, the nearer one counts, and in a tie the even one.
    lower_fits = low <= 4 * units;
    upper_fits = 4 * units + 4 <= high;
    if (lower_fits != upper_fits)
        return (Decimal){units + upper_fits, unit};
    bool upper_is_nearer = middle + (units & 1) > 4 * units + 2;
    return (Decimal){units + upper_is_nearer, unit};
}

// Each of the `put` functions gives the end of what it wrote.
static char *put(char *to, const char *text, size_t length) {
    memcpy(to, text, length);
    to[length] = '\0';
    return to + length;
}

static char *put_text(char *to, const char *text) {
    return put(to, text, strlen(text));
}

static char *put_zeros(char *to, int count) {
    memset(to, '0', (size_t)count);
    return to + count;
}

static size_t format_uint(char *text, uint64_t value) {
    char digits[20];
    char *end = digits + sizeof digits;
    char *first = end;
    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    return (size_t)(put(text, first, (size_t)(end - first)) - text);
}

// As in `1.5e-07`.
static char *put_scientific(char *to, const char *digits, int exponent) {
    *to++ = digits[0];
    if (digits[1]) {
        to = put_text(to, ".");
        to = put_text(to, digits + 1);
    }
    to = put_text(to, exponent >= 0 ? "e+" : "e-");
    if (abs(exponent) < 10)
        *to++ = '0';
    return to + ts_format_int(to, abs(exponent));
}

// The point comes after `point` of the digits.
static char *put_positional(char *to, const char *digits, int count, int point) {
    if (point <= 0) {
        to = put_text(to, "0.");
        to = put_zeros(to, -point);
        return put_text(to, digits);
    }
    if (point >= count) {
        to = put_text(to, digits);
        to = put_zeros(to, point - count);
        return put_text(to, ".0");
    }
    to = put(to, digits, (size_t)point);
    to = put_text(to, ".");
    return put_text(to, digits + point);
}

static char *put_decimal(char *to, Decimal decimal) {
    char digits[TS_NUMBER_MAX];
    int count = (int)format_uint(digits, decimal.digits);
    int point = count + decimal.exponent;
    while (count > 1 && digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    if (point < MIN_PLAIN_POINT || point > MAX_PLAIN_POINT)
        return put_scientific(to, digits, point - 1);
    return put_positional(to, digits, count, point);
}

size_t ts_format_int(char *text, int64_t value) {
    if (value >= 0)
        return format_uint(text, (uint64_t)value);
    *text = '-';
    return 1 + format_uint(text + 1, -(uint64_t)value);
}

size_t ts_format_float(char *text, double value, DType dtype) {
    if (isnan(value))
        return (size_t)(put_text(text, "nan") - text);
    char *to = text;
    if (signbit(value))
        *to++ = '-';
    if (isinf(value))
        to = put_text(to, "inf");
    else if (value == 0)
        to = put_text(to, "0.0");
    else
        to = put_decimal(to, shortest(fabs(value), float_format(dtype)));
    return (size_t)(to - text);
}

static size_t format_complex(char *text, DType part, const char *element) {
    char *to = text + ts_format_float(text, ts_load_f64(part, element), part);
    double imaginary = ts_load_f64(part, element + ts_dtype_size(part));
    if (isnan(imaginary) || !signbit(imaginary))
        *to++ = '+';
    to += ts_format_float(to, imaginary, part);
    return (size_t)(put_text(to, "j") - text);
}

size_t ts_format_element(char *text, DType dtype, const void *element) {
    if (dtype == TS_BOOL)
        return (size_t)(put_text(text, *(const uint8_t *)element ? "true" : "false") - text);
    if (dtype == TS_DATETIME)
        return ts_format_time(text, *(const int64_t *)element, *(const int64_t *)element % TS_DAY == 0);
    if (dtype == TS_U64)
        return format_uint(text, *(const uint64_t *)element);
    if (ts_is_integer(dtype))
        return ts_format_int(text, ts_load_i64(dtype, element));
    if (ts_is_complex(dtype))
        return format_complex(text, ts_real_dtype(dtype), element);
    return ts_format_float(text, ts_load_f64(dtype, element), dtype);
}
