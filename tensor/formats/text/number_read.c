// Decimal text to numbers. strtod follows the locale, needs a NUL and is several times slower, so it gets only the rare
// numbers that neither one exact division (Clinger) nor a 128-bit product (Eisel and Lemire) can settle.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/core/shape.h"
#include "tensor/formats/text/number.h"
#include "tensor/formats/text/powers.h"

enum {
    MAX_EXACT_DIGITS = 19,     // as many always fit 64 bits
    MAX_EXACT_POWER = 22,      // the largest power of ten that is a double
    MAX_DECIDING_DIGITS = 800, // later digits matter only in whether they are all zero
};

// An exponent stops growing here, far beyond what the digits of any text in memory could make up for.
#define MAX_EXPONENT INT64_C(100000000000000000)

static bool is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

// Adds digits to `value`, which wraps if there are too many. It takes up to eight at a time as the bytes of one word,
// with no branch on how many there are, since that is unpredictable in real data.
static inline const char *scan_digits(const char *p, const char *end, uint64_t *value) {
    static const uint32_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t word; end - p >= (ptrdiff_t)sizeof word; p += sizeof word) {
        memcpy(&word, p, sizeof word);
        // Each digit becomes a byte below 10, and any other byte then sets its top bit in `others`.
        word ^= '0' * ones;
        uint64_t others = (word | (word + (0x80 - 10) * ones)) & 0x80 * ones;
        int count = others ? __builtin_ctzll(others) / 8 : 8;
        // The digits move to the last bytes, in two steps as the distance may be the whole word, and are then merged
        // into pairs, fours and one eight.
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
        *value = *value * scales[count] + (uint32_t)(word * 10000 + (word >> 32));
        if (others)
            return p + count;
    }
    for (; p < end && is_digit(*p); p++)
        *value = *value * 10 + (uint64_t)(*p - '0');
    return p;
}

// `p` is at an `e`, which belongs to the number only if digits follow.
static const char *scan_exponent(const char *p, const char *end, int64_t *exponent) {
    const char *q = p + 1;
    bool negative = q < end && *q == '-';
    if (q < end && (*q == '-' || *q == '+'))
        q++;
    if (q == end || !is_digit(*q))
        return p;
    int64_t value = 0;
    for (; q < end && is_digit(*q); q++)
        if (value < MAX_EXPONENT)
            value = value * 10 + (*q - '0');
    *exponent += negative ? -value : value;
    return q;
}

// The word is in lower case, and matches in any.
static const char *scan_word(const char *p, const char *end, const char *word) {
    for (; *word; p++, word++)
        if (p == end || (*p | 0x20) != *word)
            return NULL;
    return p;
}

static const char *scan_special(const char *p, const char *end, bool negative, ParsedNumber *number) {
    *number = (ParsedNumber){.kind = TS_NUMBER_FLOAT, .real = negative ? -INFINITY : INFINITY};
    const char *after = scan_word(p, end, "infinity");
    if (!after)
        after = scan_word(p, end, "inf");
    if (after)
        return after;
    number->real = NAN;
    return scan_word(p, end, "nan");
}

// Rounds digits × 10^exponent, unless the truncated power leaves the rounding in doubt or the result is not normal.
static bool round_by_product(uint64_t digits, int64_t exponent, double *result) {
    if (digits == 0 || exponent < TS_MIN_POWER || exponent > TS_MAX_POWER)
        return false;
    int shift = __builtin_clzll(digits);
    digits <<= shift;
    Uint128 power = ts_power_of_ten((int)exponent);
    Uint128 product = (power >> 64) * digits + ((Uint128)(uint64_t)power * digits >> 64);

    // The true product is less than two units above this one. Keep 53 bits, and look at the rest.
    int dropped = 74 + (int)(product >> 127);
    Uint128 half = (Uint128)1 << (dropped - 1);
    Uint128 rest = product & (2 * half - 1);
    if (rest == half || rest == half - 1)
        return false;
    // The field of a double's exponent, whose bias is 1023 + 52 for a whole significand. 0 and 2047 are not normal.
    int64_t biased = ts_log2_power_of_ten((int)exponent) - shift + dropped - 63 + 1075;
    if (biased < 1 || biased > 2046)
        return false;
    // The leading bit adds one to the exponent's field, as does a carry out of the rounding.
    uint64_t bits = ((uint64_t)(biased - 1) << 52) + (uint64_t)(product >> dropped) + (rest > half);
    memcpy(result, &bits, sizeof bits);
    return true;
}

// Rounds any digits × 10^exponent. A point among them is skipped, so what strtod sees is the same in every locale.
static double round_slowly(const char *p, const char *end, int64_t exponent) {
    char text[MAX_DECIDING_DIGITS + 2 + TS_NUMBER_MAX];
    size_t length = 0;
    bool more = false;
    for (; p < end; p++) {
        if (*p == '.' || (*p == '0' && length == 0))
            continue;
        if (length < MAX_DECIDING_DIGITS) {
            text[length++] = *p;
        } else {
            more |= *p != '0';
            exponent++;
        }
    }
    // One more digit stands for all that were left out.
    text[length++] = more ? '1' : '0';
    text[length++] = 'e';
    ts_format_int(text + length, exponent - 1);
    return strtod(text, NULL);
}

// Whether the digits fit 64 bits once leading zeros are left out.
static bool few_significant_digits(const char *p, const char *end, int64_t count) {
    for (; p < end && (*p == '0' || *p == '.'); p++)
        count -= *p == '0';
    return count <= MAX_EXACT_DIGITS;
}

// Rounds digits × 10^exponent, where both factors are exact doubles, so that one operation rounds correctly.
static inline bool round_by_one_operation(uint64_t digits, int64_t exponent, double *result) {
    static const double powers[MAX_EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits > UINT64_C(1) << 53 || exponent < -MAX_EXACT_POWER || exponent > MAX_EXACT_POWER)
        return false;
    double whole = (double)(int64_t)digits;
    *result = exponent < 0 ? whole / powers[-exponent] : whole * powers[exponent];
    return true;
}

static inline bool round_quickly(uint64_t digits, int64_t exponent, double *result) {
    if (round_by_one_operation(digits, exponent, result))
        return true;
    return round_by_product(digits, exponent, result);
}

// The sign is applied without a branch, since it is unpredictable in real data.
static inline void store_signed(ParsedNumber *number, double real, uint64_t digits, bool negative) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    bits |= (uint64_t)negative << 63;
    memcpy(&number->real, &bits, sizeof bits);
    number->integer = (int64_t)((digits ^ -(uint64_t)negative) + negative);
}

const char *ts_scan_number(const char *text, const char *end, ParsedNumber *number) {
    if (text == end)
        return NULL;
    bool negative = *text == '-';
    const char *first = text + (negative | (*text == '+'));
    uint64_t digits = 0;
    const char *whole_end = scan_digits(first, end, &digits);
    const char *p = whole_end;
    int64_t exponent = 0;
    if (p < end && *p == '.') {
        p = scan_digits(p + 1, end, &digits);
        exponent = whole_end + 1 - p;
    }
    const char *digits_end = p;
    int64_t count = whole_end - first - exponent;
    if (count == 0)
        return scan_special(first, end, negative, number);
    number->digits = (int)ts_min(count, MAX_EXACT_DIGITS);
    if (p < end && (*p | 0x20) == 'e') {
        p = scan_exponent(p, end, &exponent);
        // A number that may lie outside the range of f32 counts as having more digits than that holds.
        if (exponent < FLT_MIN_10_EXP || exponent > FLT_MAX_10_EXP - FLT_DIG)
            number->digits = (int)ts_max(number->digits, FLT_DIG + 1);
    }

    bool exact = count <= MAX_EXACT_DIGITS || few_significant_digits(first, digits_end, count);
    double real;
    if (!exact || !round_quickly(digits, exponent, &real))
        real = round_slowly(first, digits_end, exponent);
    store_signed(number, real, digits, negative);
    if (p != whole_end)
        number->kind = TS_NUMBER_FLOAT;
    else if (exact && digits <= (uint64_t)INT64_MAX + negative)
        number->kind = TS_NUMBER_INTEGER;
    else
        number->kind = TS_NUMBER_HUGE;
    return p;
}

bool ts_is_rounded_integer(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == '0')
        length--;
    ParsedNumber whole;
    if (length == 0 || text[length - 1] != '.' || !ts_parse_number(text, length - 1, &whole))
        return false;
    return whole.kind == TS_NUMBER_INTEGER && ts_is_rounded(&whole);
}
