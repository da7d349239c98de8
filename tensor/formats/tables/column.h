// What a cell is, and from all its cells, what a column is.
#ifndef TENSOR_FORMATS_TABLES_COLUMN_H
#define TENSOR_FORMATS_TABLES_COLUMN_H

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
    SEEN_EITHER_POINT = 1 << 10, // 1.234
    SEEN_EITHER_COMMA = 1 << 11, // 1,234
    SEEN_DOTTED = 1 << 12,       // 1.234.567, which is a number only among decimal commas
};

typedef struct {
    String *name;
    Evidence seen;
    // The first cell of the sample that can be read two ways, for the message.
    char example[sizeof "-123,456"];
    int64_t example_line;
    // What ts_decide_columns makes of that.
    DType dtype;
    bool decimal_comma;
} Column;

Evidence ts_judge_any_cell(const Cell *cell, DecimalOption decimal, bool decimal_comma, ParsedNumber *number);

static inline Evidence ts_judge_number(const ParsedNumber *number) {
    if (number->kind == TS_NUMBER_FLOAT)
        return number->real == number->real ? SEEN_NUMBER | SEEN_FRACTION : SEEN_MISSING;
    if (number->kind == TS_NUMBER_HUGE)
        return SEEN_NUMBER | SEEN_BIG | SEEN_HUGE;
    return number->real < 0x1p53 && number->real > -0x1p53 ? SEEN_NUMBER : SEEN_NUMBER | SEEN_BIG;
}

enum { CODE_DIGITS = 4 };

// What a cell shows, where `decimal` says which marks are possible. `*number` is its value, with the mark that
// `decimal_comma` chooses where both are: NaN if it has none, and 0 or 1 for a bool.
static inline Evidence ts_judge_cell(const Cell *cell, DecimalOption decimal, bool decimal_comma,
                                     ParsedNumber *number) {
    bool common =
        cell->plain && (cell->number.kind == TS_NUMBER_FLOAT ? decimal == TS_DECIMAL_POINT
                                                             : cell->length < CODE_DIGITS || cell->text[0] != '0');
    if (!common)
        return ts_judge_any_cell(cell, decimal, decimal_comma, number);
    *number = cell->number;
    return ts_judge_number(number);
}

// Whether cells of numbers, or of booleans, are all that was seen beside missing ones.
static inline bool ts_is_typed(Evidence seen) {
    return !(seen & SEEN_TEXT) && (seen & (SEEN_NUMBER | SEEN_BOOL | SEEN_CODE));
}

// Sets each column's dtype and decimal mark from what has been seen.
void ts_decide_columns(Column *columns, size_t count, DecimalOption decimal);

// Fails if a column, as decided, can be read two ways.
bool ts_check_columns(const Column *columns, size_t count, DecimalOption decimal);

// Adds the evidence of a cell on a known line.
void ts_note_cell(Column *column, const Cell *cell, Evidence seen, int64_t line);

#endif
