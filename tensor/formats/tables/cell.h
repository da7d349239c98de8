// What one cell is: a number, a boolean, a gap or text, and what it shows of its column's decimal mark.
#ifndef TENSOR_FORMATS_TABLES_CELL_H
#define TENSOR_FORMATS_TABLES_CELL_H

#include <math.h>

#include "tensor/formats/tables/scan.h"

// A set of facts about cells. It only grows, and does not depend on their order, so threads can each gather a part.
typedef uint32_t Evidence;
enum {
    SEEN_MISSING = 1 << 0,
    SEEN_TEXT = 1 << 1,
    SEEN_BOOL = 1 << 2,
    SEEN_CODE = 1 << 3, // 02134
    SEEN_NUMBER = 1 << 4,
    // Each of these comes with SEEN_NUMBER.
    SEEN_FRACTION = 1 << 5,      // not an integer, however it is read
    SEEN_BIG = 1 << 6,           // an integer that an f64 might round
    SEEN_HUGE = 1 << 7,          // an integer that an i64 cannot hold
    SEEN_POINT = 1 << 8,         // 1.5 or 1,234,567: the decimal mark is a point
    SEEN_COMMA = 1 << 9,         // 1,5
    SEEN_EITHER_POINT = 1 << 10, // 1.234, which can be read with either mark
    SEEN_EITHER_COMMA = 1 << 11, // 1,234, likewise
    SEEN_DOTTED = 1 << 12,       // 1.234.567, which is a number only among decimal commas
    SEEN_ROUNDED = 1 << 13,      // with SEEN_BIG: an integer that an f64 does round, or one that is huge

    SEEN_TIME = 1 << 14, // a date of a worksheet

    SEEN_EITHER = SEEN_EITHER_POINT | SEEN_EITHER_COMMA,
};

// Whether cells of numbers, booleans or dates are all that was seen beside missing ones.
static inline bool ts_is_typed(Evidence seen) {
    return !(seen & SEEN_TEXT) && (seen & (SEEN_NUMBER | SEEN_BOOL | SEEN_CODE | SEEN_TIME));
}

// The rules.

// An empty cell, `NA`, `N/A` or `null` in any case, a spreadsheet's error value, or what the options call a gap.
bool ts_is_missing(const TableCell *cell);

// `true` or `false`, in any case.
bool ts_read_boolean(const TableCell *cell, bool *truth);

// A plain integer of several digits that starts with 0, as a postcode can. As a number it would lose that digit.
enum { MIN_CODE_DIGITS = 4 };
static inline bool ts_is_code(const TableCell *cell) {
    return cell->plain && cell->number.kind != TS_NUMBER_FLOAT && cell->length >= MIN_CODE_DIGITS &&
           cell->text[0] == '0';
}

// Of a cell in a column of datetimes.
static inline int64_t ts_cell_time(const TableCell *cell) {
    return cell->type == CELL_TIME ? cell->number.integer : TS_MISSING_TIME;
}

// Text that is copied from a web page has no-break spaces around its numbers.
TableCell ts_trim_no_break_spaces(TableCell cell);

// Reads a number that has this decimal mark, and perhaps thousands separators or a typographic minus.
bool ts_read_with_mark(const TableCell *cell, char mark, ParsedNumber *number);

// Whether a number is a gap, has a fraction, or is too long for some dtype.
static inline Evidence ts_judge_number(const ParsedNumber *number) {
    if (number->kind == TS_NUMBER_FLOAT)
        return isnan(number->real) ? SEEN_MISSING : SEEN_NUMBER | SEEN_FRACTION;
    if (number->kind == TS_NUMBER_HUGE)
        return SEEN_NUMBER | SEEN_BIG | SEEN_HUGE | SEEN_ROUNDED;
    if (fabs(number->real) < 0x1p53)
        return SEEN_NUMBER;
    return ts_is_rounded(number) ? SEEN_NUMBER | SEEN_BIG | SEEN_ROUNDED : SEEN_NUMBER | SEEN_BIG;
}

// All the rules together.

// ts_judge_cell, without its quick way for common numbers.
Evidence ts_judge_any_cell(const TableCell *cell, DecimalOption decimal, bool decimal_comma, ParsedNumber *number);

// What a cell shows, where `decimal` says which marks are possible. `*number` is its value, with the mark that
// `decimal_comma` chooses where both are: NaN if it has none, and 0 or 1 for a bool.
static inline Evidence ts_judge_cell(const TableCell *cell, DecimalOption decimal, bool decimal_comma,
                                     ParsedNumber *number) {
    bool is_float = cell->plain && cell->number.kind == TS_NUMBER_FLOAT;
    if (is_float && decimal == TS_DECIMAL_POINT && fabs(cell->number.real) < 0x1p53) {
        *number = cell->number;
        return SEEN_NUMBER | SEEN_FRACTION;
    }
    if (is_float || !cell->plain || ts_is_code(cell))
        return ts_judge_any_cell(cell, decimal, decimal_comma, number);
    *number = cell->number;
    return ts_judge_number(number);
}

// For where the value is not wanted.
static inline Evidence ts_evidence_of(const TableCell *cell, DecimalOption decimal) {
    ParsedNumber number;
    return ts_judge_cell(cell, decimal, false, &number);
}

#endif
