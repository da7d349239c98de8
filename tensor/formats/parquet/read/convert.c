// Parquet's stored values as numbers and datetimes.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tensor/formats/parquet/read/values.h"
#include "tensor/formats/text/number.h"

enum { MILLIS_SCALE = 3, NANOS_SCALE = 9, JULIAN_DAY_OF_1970 = 2440588, SECONDS_PER_DAY = 86400, DAYS_PER_MONTH = 30 };

static const int64_t MICROS_PER_DAY = (int64_t)SECONDS_PER_DAY * 1000000;

static inline int64_t load_i32(const uint8_t *bytes) {
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline int64_t load_i64(const uint8_t *bytes) {
    int64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline int64_t integer_at(const PageValues *values, const ParquetColumn *column, size_t position) {
    const uint8_t *bytes = values->fixed + position * column->stored_bytes;
    return column->physical == PHYSICAL_INT32 ? load_i32(bytes) : load_i64(bytes);
}

// The lowest bytes come first, and are the value whatever its sign.
static void narrow_integers(const PageValues *values, const ParquetColumn *column, char *elements) {
    size_t bytes = (size_t)ts_dtype_size(column->dtype);
    assert(bytes <= sizeof(int16_t));
    for (size_t i = 0; i < values->count; i++)
        for (size_t k = 0; k < bytes; k++)
            elements[i * bytes + k] = (char)values->fixed[i * column->stored_bytes + k];
}

// For integers and booleans among nulls.
static void widen_to_f64(const PageValues *values, const ParquetColumn *column, double *numbers) {
    for (size_t i = 0; i < values->count; i++) {
        if (column->stored_dtype == TS_BOOL)
            numbers[i] = values->fixed[i];
        else if (column->stored_dtype == TS_U64)
            numbers[i] = (double)(uint64_t)integer_at(values, column, i);
        else if (column->stored_dtype == TS_U32)
            numbers[i] = (uint32_t)integer_at(values, column, i);
        else
            numbers[i] = (double)integer_at(values, column, i);
    }
}

// A decimal is rounded once, as its text would be.
static double parse_decimal(const char *digits, int scale) {
    char text[TS_MAX_PARQUET_DECIMAL * 3 + TS_NUMBER_MAX];
    int length = snprintf(text, sizeof text, "%se%d", digits, -scale);
    ParsedNumber number = {.real = NAN};
    ts_parse_number(text, (size_t)length, &number);
    return number.real;
}

// A double holds these powers of ten and integers exactly, so one division rounds correctly.
static inline double scale_integer(int64_t integer, int scale) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const int64_t max_exact = (int64_t)1 << DBL_MANT_DIG;
    if (integer >= -max_exact && integer <= max_exact && (size_t)scale < sizeof powers / sizeof *powers)
        return (double)integer / powers[scale];
    char digits[TS_NUMBER_MAX];
    ts_format_int(digits, integer);
    return parse_decimal(digits, scale);
}

// Divides an unsigned number, whose highest limb is first, in place. It gives the remainder.
static uint32_t divide_limbs(uint32_t *limbs, size_t count, uint32_t divisor) {
    uint64_t remainder = 0;
    for (size_t i = 0; i < count; i++) {
        remainder = remainder << 32 | limbs[i];
        limbs[i] = (uint32_t)(remainder / divisor);
        remainder %= divisor;
    }
    return (uint32_t)remainder;
}

static double scale_long_integer(const uint8_t *bytes, size_t length, bool negative, int scale) {
    enum { LIMBS = TS_MAX_PARQUET_DECIMAL / sizeof(uint32_t) + 1, DIGITS_AT_ONCE = 9, BILLION = 1000000000 };
    uint32_t limbs[LIMBS] = {0};
    // Negating is inverting the bits and adding one.
    unsigned carry = negative;
    for (size_t i = 0; i <= length; i++) {
        uint8_t byte = i < length ? bytes[length - 1 - i] ^ (negative ? UINT8_MAX : 0) : 0;
        carry += byte;
        limbs[LIMBS - 1 - i / sizeof *limbs] |= (uint32_t)(carry & UINT8_MAX) << i % sizeof *limbs * 8;
        carry >>= 8;
    }
    char text[TS_MAX_PARQUET_DECIMAL * 3] = {0};
    char *digits = text + sizeof text - 1;
    for (size_t first = 0; first < LIMBS;) {
        if (limbs[first] == 0) {
            first++;
            continue;
        }
        uint32_t group = divide_limbs(limbs + first, LIMBS - first, BILLION);
        for (int i = 0; i < DIGITS_AT_ONCE; i++, group /= 10)
            *--digits = (char)('0' + group % 10);
    }
    double magnitude = parse_decimal(digits, scale);
    return negative ? -magnitude : magnitude;
}

// The bytes are an integer in two's complement, the highest first.
static bool scale_bytes(TextSpan stored, int scale, double *number) {
    const uint8_t *bytes = (const uint8_t *)stored.bytes;
    size_t length = stored.length;
    bool negative = length > 0 && bytes[0] >= 0x80;
    while (length > 0 && bytes[0] == (negative ? UINT8_MAX : 0)) {
        bytes++;
        length--;
    }
    if (length > TS_MAX_PARQUET_DECIMAL)
        return ts_fail("a decimal has %zu bytes, and the limit is %d", length, TS_MAX_PARQUET_DECIMAL);
    if (length >= sizeof(int64_t)) {
        *number = scale_long_integer(bytes, length, negative, scale);
        return true;
    }
    uint64_t integer = negative ? UINT64_MAX : 0;
    for (size_t i = 0; i < length; i++)
        integer = integer << 8 | bytes[i];
    *number = scale_integer((int64_t)integer, scale);
    return true;
}

static bool convert_decimals(const PageValues *values, const ParquetColumn *column, double *numbers) {
    bool is_integer = column->physical == PHYSICAL_INT32 || column->physical == PHYSICAL_INT64;
    for (size_t i = 0; i < values->count; i++) {
        if (is_integer)
            numbers[i] = scale_integer(integer_at(values, column, i), column->scale);
        else if (!scale_bytes(ts_value_bytes(values, column, i), column->scale, &numbers[i]))
            return false;
    }
    return true;
}

// Dates and timestamps that are out of range become gaps. So do the extremes of 64 bits, which stand for infinity or
// for a missing time.
static inline int64_t to_micros(int64_t time, int64_t multiplier, bool is_nanos) {
    int64_t micros;
    if (time <= -INT64_MAX || time == INT64_MAX || __builtin_mul_overflow(time, multiplier, &micros))
        return TS_MISSING_TIME;
    return is_nanos ? time / 1000 - (time % 1000 < 0) : micros;
}

// A timestamp may also be an integer of 96 bits, the lowest first.
static int64_t long_time_to_micros(const uint8_t *bytes, int64_t multiplier, bool is_nanos) {
    __int128_t time = (__int128_t)load_i32(bytes + sizeof(int64_t)) * ((__int128_t)1 << 64) + (uint64_t)load_i64(bytes);
    __int128_t micros = is_nanos ? time / 1000 - (time % 1000 < 0) : time * multiplier;
    return micros == (int64_t)micros ? (int64_t)micros : TS_MISSING_TIME;
}

static void convert_times(const PageValues *values, const ParquetColumn *column, int64_t *times) {
    bool is_date = column->meaning == STORED_DATE;
    bool is_nanos = !is_date && column->scale == NANOS_SCALE;
    int64_t multiplier = 1;
    if (is_date)
        multiplier = MICROS_PER_DAY;
    else if (column->scale == MILLIS_SCALE)
        multiplier = 1000;
    for (size_t i = 0; i < values->count; i++) {
        if (column->physical == PHYSICAL_FIXED_LEN_BYTE_ARRAY)
            times[i] = long_time_to_micros(values->fixed + i * column->stored_bytes, multiplier, is_nanos);
        else
            times[i] = to_micros(integer_at(values, column, i), multiplier, is_nanos);
    }
}

// Spark's own arithmetic wraps around for far dates, and wrapping here undoes that.
static void convert_int96(const PageValues *values, const ParquetColumn *column, uint64_t *times) {
    for (size_t i = 0; i < values->count; i++) {
        const uint8_t *bytes = values->fixed + i * column->stored_bytes;
        int64_t micros = load_i64(bytes) / 1000;
        int64_t days = load_i32(bytes + sizeof(int64_t)) - JULIAN_DAY_OF_1970;
        times[i] = (uint64_t)days * (uint64_t)MICROS_PER_DAY + (uint64_t)micros;
    }
}

static void convert_intervals(const PageValues *values, double *seconds) {
    for (size_t i = 0; i < values->count; i++) {
        enum { MONTHS, DAYS, MILLIS, PARTS };
        uint32_t parts[PARTS];
        memcpy(parts, values->fixed + i * sizeof parts, sizeof parts);
        double days = (double)parts[MONTHS] * DAYS_PER_MONTH + parts[DAYS];
        seconds[i] = (days * SECONDS_PER_DAY * 1000 + parts[MILLIS]) / 1000;
    }
}

static void convert_numbers(const PageValues *values, const ParquetColumn *column, void *elements) {
    if (column->dtype != column->stored_dtype)
        widen_to_f64(values, column, elements);
    else if ((size_t)ts_dtype_size(column->dtype) < column->stored_bytes)
        narrow_integers(values, column, elements);
    else
        memcpy(elements, values->fixed, values->count * column->stored_bytes);
}

bool ts_values_convert(const PageValues *values, const ParquetColumn *column, void *elements) {
    if (values->count == 0)
        return true;
    switch (column->meaning) {
    case STORED_AS_IS:
    case STORED_INTEGER: convert_numbers(values, column, elements); break;
    case STORED_DECIMAL: return convert_decimals(values, column, elements);
    case STORED_DATE:
    case STORED_TIMESTAMP: convert_times(values, column, elements); break;
    case STORED_INT96: convert_int96(values, column, elements); break;
    case STORED_INTERVAL: convert_intervals(values, elements); break;
    default: assert(column->meaning == STORED_NULL); return ts_fail("it has values, though its type allows only nulls");
    }
    return true;
}
