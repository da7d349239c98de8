// The elements of datetime tensors: the calendar, and ISO 8601.
//
// A time is microseconds since 1970 in UTC, or TS_MISSING_TIME. The calendar is Gregorian at all times and has a
// year 0, and every day has 86,400 seconds. Nothing here records an error, so tasks may call it.
#ifndef TENSOR_CORE_TIME_DATETIME_H
#define TENSOR_CORE_TIME_DATETIME_H

#include "tensor/core/tensor.h"

#define TS_SECOND INT64_C(1000000)
#define TS_MINUTE (60 * TS_SECOND)
#define TS_HOUR (60 * TS_MINUTE)
#define TS_DAY (24 * TS_HOUR)

// Times are made only within this many years of the year 0, which leaves room for arithmetic on them. A file may hold
// any int64_t.
enum { TS_MAX_YEAR = 290000 };

// What a calendar and a clock show. Months and days count from 1.
typedef struct {
    int year, month, day, hour, minute, second, microsecond;
} CivilTime;

// The remainder and the quotient of rounding down. The divisor is positive.
static inline int64_t ts_floor_remainder(int64_t a, int64_t divisor) {
    int64_t rest = a % divisor;
    return rest < 0 ? rest + divisor : rest;
}

static inline int64_t ts_floor_quotient(int64_t a, int64_t divisor) {
    return a / divisor - (a % divisor < 0);
}

// Days count from 1970-01-01. A day that is outside its month runs over into the next one, or back.
int64_t ts_days_from_date(int year, int month, int day);
CivilTime ts_date_from_days(int64_t days);

// Monday is 1.
static inline int ts_weekday(int64_t days) {
    return (int)ts_floor_remainder(days + 3, 7) + 1;
}

int ts_days_in_month(int year, int month);

// Why no calendar or clock shows this, such as "the month is out of range", or NULL. It allows 24:00:00 and a leap
// second, which run over.
const char *ts_civil_fault(const CivilTime *civil);

// In UTC. The first takes only what has no fault.
int64_t ts_time_from_civil(const CivilTime *civil);
CivilTime ts_civil_from_time(int64_t time);

// Whether a tensor on the host is written as dates: it is of datetime, and holds only midnights and gaps.
bool ts_holds_only_dates(const Tensor *tensor);

// Writes `2024-03-01T09:30:00Z`, with six more digits if there is a fraction; `2024-03-01`; or `NaT` for a gap. Gives
// the length, without the NUL.
enum { TS_TIME_TEXT_MAX = 32 };
size_t ts_format_time(char *text, int64_t time, bool as_date);

// Reads ISO 8601, in which no offset means UTC. "" and "NaT" are gaps.
bool ts_parse_time(const char *text, size_t length, int64_t *time);

#endif
