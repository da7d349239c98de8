// Numbers as decimal text, in both directions. The locale plays no part.
#ifndef TENSOR_FORMATS_TEXT_NUMBER_H
#define TENSOR_FORMATS_TEXT_NUMBER_H

#include "tensor/core/dtype.h"

typedef enum {
    TS_NUMBER_INTEGER, // only digits, and it fits an i64
    TS_NUMBER_HUGE,    // only digits, but it does not fit an i64
    TS_NUMBER_FLOAT,
} NumberKind;

typedef struct {
    NumberKind kind;
    int digits;      // as written, for a tensor's text_digits; 0 for inf and nan
    int64_t integer; // only for TS_NUMBER_INTEGER
    double real;     // for every kind, correctly rounded
} ParsedNumber;

// Whether the double of a TS_NUMBER_INTEGER is another number.
static inline bool ts_is_rounded(const ParsedNumber *integer) {
    return integer->real == 0x1p63 || (int64_t)integer->real != integer->integer;
}

// Reads the longest number that starts at `text` and gives its end, or NULL if there is none; it records no error.
// A number has an optional sign, and is then as in `12`, `1.5`, `1.`, `.5` and `1e-3`, or `inf`, `infinity` or `nan` in
// any case.
const char *ts_scan_number(const char *text, const char *end, ParsedNumber *number);

// Whether the whole text is one number.
static inline bool ts_parse_number(const char *text, size_t length, ParsedNumber *number) {
    return ts_scan_number(text, text + length, number) == text + length;
}

// Whether the text of a float is an i64 with zeros after a point, as `9007199254740993.0` is, and its value is another.
bool ts_is_rounded_integer(const char *text, size_t length);

// Each of these writes at most TS_NUMBER_MAX bytes, the last of them a NUL, and gives the length without it.
enum { TS_NUMBER_MAX = 64 };

size_t ts_format_int(char *text, int64_t value);

// The fewest digits that read back to the same value of the float dtype, which must hold `value` exactly. They are laid
// out as by Python's repr: `3.0`, `0.0001`, `1e-05`, `1e+16`, `inf`, `-inf`, `nan`.
size_t ts_format_float(char *text, double value, DType dtype);

// An element of any dtype but str: `true`, `-3`, `1.5`, `1.0-2.0j`.
size_t ts_format_element(char *text, DType dtype, const void *element);

#endif
