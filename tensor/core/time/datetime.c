#include "tensor/core/time/datetime.h"

#include <stdio.h>
#include <string.h>

#include "tensor/core/time/iso_8601.h"

// The calendar repeats after an era of 400 years. Here a year starts in March, which puts its leap day last, and every
// five months from then on have 153 days.
enum { DAYS_IN_ERA = 146097, DAYS_IN_4_YEARS = 1461, DAYS_IN_5_MONTHS = 153 };

// Counting from a March of long ago keeps every number positive.
enum { PAST_ERAS = 1000, PAST_YEARS = 400 * PAST_ERAS, DAYS_BEFORE_1970 = PAST_ERAS * DAYS_IN_ERA + 719468 };

int64_t ts_days_from_date(int year, int month, int day) {
    assert(month >= 1 && month <= 12 && year > -PAST_YEARS);
    bool is_before_march = month < 3;
    uint32_t years = (uint32_t)(year + PAST_YEARS - is_before_march);
    uint32_t months = (uint32_t)(month - 3 + 12 * is_before_march);
    uint32_t leap_days = years / 4 - years / 100 + years / 400;
    uint32_t before_month = (DAYS_IN_5_MONTHS * months + 2) / 5;
    return (int64_t)365 * years + leap_days + before_month + day - 1 - DAYS_BEFORE_1970;
}

// Centuries and years have a fractional mean length, so each is found by dividing quarters of days.
CivilTime ts_date_from_days(int64_t days) {
    assert(days > -DAYS_BEFORE_1970 && days < DAYS_BEFORE_1970);
    uint32_t quarters = 4 * (uint32_t)(days + DAYS_BEFORE_1970) + 3;
    uint32_t centuries = quarters / DAYS_IN_ERA;
    uint32_t quarters_of_century = quarters % DAYS_IN_ERA | 3;
    uint32_t years = 100 * centuries + quarters_of_century / DAYS_IN_4_YEARS;
    uint32_t day_of_year = quarters_of_century % DAYS_IN_4_YEARS / 4;
    uint32_t months = (5 * day_of_year + 2) / DAYS_IN_5_MONTHS;
    uint32_t before_month = (DAYS_IN_5_MONTHS * months + 2) / 5;
    bool is_before_march = months >= 10;
    return (CivilTime){.year = (int)years - PAST_YEARS + is_before_march,
                       .month = (int)months + 3 - 12 * is_before_march,
                       .day = (int)(day_of_year - before_month) + 1};
}

int ts_days_in_month(int year, int month) {
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    assert(month >= 1 && month <= 12);
    bool has_leap_day = month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return lengths[month - 1] + has_leap_day;
}

const char *ts_civil_fault(const CivilTime *civil) {
    if (civil->year < -TS_MAX_YEAR || civil->year > TS_MAX_YEAR)
        return "the year is out of range";
    if (civil->month < 1 || civil->month > 12)
        return "the month is out of range";
    if (civil->day < 1 || civil->day > ts_days_in_month(civil->year, civil->month))
        return "the month has no such day";
    bool ends_day = civil->hour == 24 && civil->minute == 0 && civil->second == 0 && civil->microsecond == 0;
    if (civil->hour > 23 && !ends_day)
        return "the hour is out of range";
    if (civil->minute > 59)
        return "the minute is out of range";
    if (civil->second > 60)
        return "the second is out of range";
    return NULL;
}

int64_t ts_time_from_civil(const CivilTime *civil) {
    int64_t days = ts_days_from_date(civil->year, civil->month, civil->day);
    int seconds = 3600 * civil->hour + 60 * civil->minute + civil->second;
    return days * TS_DAY + seconds * TS_SECOND + civil->microsecond;
}

CivilTime ts_civil_from_time(int64_t time) {
    CivilTime civil = ts_date_from_days(ts_floor_quotient(time, TS_DAY));
    uint64_t since_midnight = (uint64_t)ts_floor_remainder(time, TS_DAY);
    uint32_t seconds = (uint32_t)(since_midnight / TS_SECOND);
    civil.hour = (int)(seconds / 3600);
    civil.minute = (int)(seconds / 60 % 60);
    civil.second = (int)(seconds % 60);
    civil.microsecond = (int)(since_midnight % TS_SECOND);
    return civil;
}

bool ts_holds_only_dates(const Tensor *tensor) {
    if (tensor->dtype != TS_DATETIME)
        return false;
    const int64_t *times = (const void *)tensor->data;
    for (int64_t i = 0; i < tensor->size; i++) {
        int64_t time = tensor->contiguous ? times[i] : *(const int64_t *)(void *)ts_element(tensor, i);
        if (time % TS_DAY != 0 && time != TS_MISSING_TIME)
            return false;
    }
    return true;
}

static char *put_digits(char *to, int number, int count) {
    for (int i = count - 1; i >= 0; i--) {
        to[i] = (char)('0' + number % 10);
        number /= 10;
    }
    return to + count;
}

static char *put_field(char *to, char before, int number, int count) {
    *to = before;
    return put_digits(to + 1, number, count);
}

// A year that four digits cannot hold has a sign.
static char *put_year(char *to, int year) {
    if (year >= 0 && year <= 9999)
        return put_digits(to, year, 4);
    return to + snprintf(to, sizeof "+123456", "%+05d", year % 1000000);
}

size_t ts_format_time(char *text, int64_t time, bool as_date) {
    if (time == TS_MISSING_TIME)
        return (size_t)(stpcpy(text, "NaT") - text);
    CivilTime civil = ts_civil_from_time(time);
    char *to = put_year(text, civil.year);
    to = put_field(to, '-', civil.month, 2);
    to = put_field(to, '-', civil.day, 2);
    if (!as_date) {
        to = put_field(to, 'T', civil.hour, 2);
        to = put_field(to, ':', civil.minute, 2);
        to = put_field(to, ':', civil.second, 2);
        if (civil.microsecond != 0)
            to = put_field(to, '.', civil.microsecond, 6);
        *to++ = 'Z';
    }
    *to = '\0';
    return (size_t)(to - text);
}

bool ts_parse_time(const char *text, size_t length, int64_t *time) {
    *time = TS_MISSING_TIME;
    if (length == 0 || (length == 3 && memcmp(text, "NaT", 3) == 0))
        return true;
    WrittenTime written;
    if (!ts_scan_iso_8601((TimeCursor){text, text + length}, &written) || ts_civil_fault(&written.civil))
        return false;
    *time = ts_time_from_civil(&written.civil) - written.offset * TS_SECOND;
    return true;
}
