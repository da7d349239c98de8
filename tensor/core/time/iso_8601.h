// Scanning ISO 8601, and the pieces of it that other ways to write a time share.
#ifndef TENSOR_CORE_TIME_ISO_8601_H
#define TENSOR_CORE_TIME_ISO_8601_H

#include "tensor/core/time/datetime.h"

// The text that is still to be read.
typedef struct {
    const char *at, *end;
} TimeCursor;

// A time as a text gives it. It may yet have a fault: see ts_civil_fault.
typedef struct {
    CivilTime civil;
    int offset; // in seconds east of Greenwich
    bool has_offset;
} WrittenTime;

// The next byte, or NUL at the end.
static inline char ts_cursor_peek(const TimeCursor *cursor) {
    if (cursor->at == cursor->end)
        return '\0';
    return *cursor->at;
}

static inline bool ts_cursor_take(TimeCursor *cursor, char wanted) {
    bool is_next = cursor->at < cursor->end && *cursor->at == wanted;
    cursor->at += is_next;
    return is_next;
}

// How many digits come next.
static inline size_t ts_cursor_digits(const TimeCursor *cursor) {
    const char *at = cursor->at;
    while (at < cursor->end && *at >= '0' && *at <= '9')
        at++;
    return (size_t)(at - cursor->at);
}

// Takes exactly that many digits, which are at most 9, or else nothing.
static inline bool ts_cursor_number(TimeCursor *cursor, size_t count, int *number) {
    if ((size_t)(cursor->end - cursor->at) < count)
        return false;
    int value = 0;
    for (size_t i = 0; i < count; i++) {
        int digit = cursor->at[i] - '0';
        if (digit < 0 || digit > 9)
            return false;
        value = 10 * value + digit;
    }
    cursor->at += count;
    *number = value;
    return true;
}

// The digits after the point of a number of seconds. Those past the sixth are dropped.
bool ts_scan_microseconds(TimeCursor *cursor, int *microsecond);

// `Z`, or a sign and then `01`, `0100` or `01:00`, perhaps with seconds.
bool ts_scan_offset(TimeCursor *cursor, WrittenTime *written);

// The day of an ISO week, whose first has the year's first Thursday. Gives false if there is no such day.
bool ts_date_of_week(int year, int week, int weekday, CivilTime *civil);

// A whole text: a year, a month, or a calendar, ordinal or week date; after a date, perhaps `T` or a space, a time of
// day and an offset.
bool ts_scan_iso_8601(TimeCursor cursor, WrittenTime *written);

#endif
