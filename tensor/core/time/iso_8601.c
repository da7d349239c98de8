#include "tensor/core/time/iso_8601.h"

#include <string.h>

bool ts_scan_microseconds(TimeCursor *cursor, int *microsecond) {
    size_t count = ts_cursor_digits(cursor);
    *microsecond = 0;
    for (size_t i = 0; i < 6; i++)
        *microsecond = 10 * *microsecond + (i < count ? cursor->at[i] - '0' : 0);
    cursor->at += count;
    return count > 0;
}

// Two digits, perhaps after a colon. It takes nothing unless they are there.
static bool scan_clock_field(TimeCursor *cursor, int *number) {
    TimeCursor ahead = *cursor;
    ts_cursor_take(&ahead, ':');
    if (!ts_cursor_number(&ahead, 2, number))
        return false;
    *cursor = ahead;
    return true;
}

bool ts_scan_offset(TimeCursor *cursor, WrittenTime *written) {
    written->has_offset = true;
    written->offset = 0;
    if (ts_cursor_take(cursor, 'Z') || ts_cursor_take(cursor, 'z'))
        return true;
    bool is_west = ts_cursor_take(cursor, '-');
    if (!is_west && !ts_cursor_take(cursor, '+'))
        return false;
    int hours;
    int minutes = 0;
    int seconds = 0;
    if (!ts_cursor_number(cursor, 2, &hours))
        return false;
    if (scan_clock_field(cursor, &minutes))
        scan_clock_field(cursor, &seconds);
    written->offset = 3600 * hours + 60 * minutes + seconds;
    if (is_west)
        written->offset = -written->offset;
    return hours < 24 && minutes < 60 && seconds < 60;
}

bool ts_date_of_week(int year, int week, int weekday, CivilTime *civil) {
    if (weekday < 1 || weekday > 7)
        return false;
    int64_t in_first_week = ts_days_from_date(year, 1, 4);
    int64_t monday = in_first_week - (ts_weekday(in_first_week) - 1) + 7 * (int64_t)(week - 1);
    CivilTime date = ts_date_from_days(monday + weekday - 1);
    civil->year = date.year;
    civil->month = date.month;
    civil->day = date.day;
    CivilTime thursday = ts_date_from_days(monday + 3);
    return thursday.year == year;
}

// With a sign, it may have more than four digits.
static bool scan_year(TimeCursor *cursor, int *year) {
    bool is_negative = ts_cursor_take(cursor, '-');
    if (!is_negative && !ts_cursor_take(cursor, '+'))
        return ts_cursor_number(cursor, 4, year);
    size_t count = ts_cursor_digits(cursor);
    if (count < 4 || count > 6 || !ts_cursor_number(cursor, count, year) || *year > TS_MAX_YEAR)
        return false;
    if (is_negative)
        *year = -*year;
    return ts_cursor_peek(cursor) == '-';
}

static bool scan_week_date(TimeCursor *cursor, bool has_hyphens, CivilTime *civil) {
    int week;
    int weekday = 1;
    if (!ts_cursor_number(cursor, 2, &week))
        return false;
    bool has_day = has_hyphens ? ts_cursor_take(cursor, '-') : ts_cursor_digits(cursor) > 0;
    if (has_day && !ts_cursor_number(cursor, 1, &weekday))
        return false;
    return ts_date_of_week(civil->year, week, weekday, civil);
}

static bool scan_ordinal_date(TimeCursor *cursor, CivilTime *civil) {
    int year = civil->year;
    int day;
    if (!ts_cursor_number(cursor, 3, &day))
        return false;
    *civil = ts_date_from_days(ts_days_from_date(year, 1, day));
    return civil->year == year;
}

static bool scan_date(TimeCursor *cursor, CivilTime *civil) {
    if (!scan_year(cursor, &civil->year))
        return false;
    if (cursor->at == cursor->end)
        return true;
    bool has_hyphens = ts_cursor_take(cursor, '-');
    if (ts_cursor_take(cursor, 'W'))
        return scan_week_date(cursor, has_hyphens, civil);
    if (has_hyphens && ts_cursor_digits(cursor) == 3)
        return scan_ordinal_date(cursor, civil);
    if (!ts_cursor_number(cursor, 2, &civil->month))
        return false;
    if (has_hyphens && !ts_cursor_take(cursor, '-'))
        return cursor->at == cursor->end;
    return ts_cursor_number(cursor, 2, &civil->day);
}

static bool scan_clock(TimeCursor *cursor, CivilTime *civil) {
    if (!ts_cursor_number(cursor, 2, &civil->hour))
        return false;
    if (!scan_clock_field(cursor, &civil->minute) || !scan_clock_field(cursor, &civil->second))
        return true;
    if (ts_cursor_take(cursor, '.') || ts_cursor_take(cursor, ','))
        return ts_scan_microseconds(cursor, &civil->microsecond);
    return true;
}

bool ts_scan_iso_8601(TimeCursor cursor, WrittenTime *written) {
    *written = (WrittenTime){.civil = {.month = 1, .day = 1}};
    if (!scan_date(&cursor, &written->civil))
        return false;
    if (cursor.at == cursor.end)
        return true;
    if (!ts_is_one_of(*cursor.at++, "T t") || !scan_clock(&cursor, &written->civil))
        return false;
    if (cursor.at == cursor.end)
        return true;
    ts_cursor_take(&cursor, ' ');
    if (cursor.end - cursor.at == 3 && memcmp(cursor.at, "UTC", 3) == 0) {
        written->has_offset = true;
        return true;
    }
    return ts_scan_offset(&cursor, written) && cursor.at == cursor.end;
}
