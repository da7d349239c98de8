// A workbook stores a date as a number of days, its *serial*. Only the number format of the cell's style shows that it
// is one.
#ifndef TENSOR_FORMATS_XLSX_STYLES_H
#define TENSOR_FORMATS_XLSX_STYLES_H

#include "tensor/formats/xlsx/package.h"

typedef enum {
    SHOWN_AS_NUMBER,
    SHOWN_AS_DATE,     // with or without a time
    SHOWN_AS_CLOCK,    // a time of day
    SHOWN_AS_DURATION, // `[h]:mm`, or `mm:ss`
} NumberMeaning;

// Of one of the formats that have only a number, and of one that is spelt out, as `d/m/yyyy` is.
NumberMeaning ts_meaning_of_built_in(int64_t id);
NumberMeaning ts_meaning_of_format(const char *code);

// It starts zeroed.
typedef struct {
    uint8_t *meanings; // a NumberMeaning for each style
    size_t count, capacity;
} CellStyles;

// The caller frees them even after a failure.
bool ts_read_styles(const Blob *package, const char *path, CellStyles *styles);
void ts_styles_free(CellStyles *styles);

// Days as microseconds, to the nearest millisecond, which is all that a spreadsheet shows. They are below 10^8.
int64_t ts_days_as_time(double days);

// Gives false if the serial lies outside the years 1 to 9999.
bool ts_serial_as_time(double serial, bool from_1904, int64_t *time);

#endif
