// The units of NumPy's datetime64.
#include "tensor/core/time/iso_8601.h"
#include "tensor/formats/binary/npy.h"

bool ts_find_npy_time_unit(const char *text, size_t length, NpyTimeUnit *unit) {
    static const struct {
        char name[3];
        NpyTimeUnit unit;
    } units[] = {
        {"Y", {.months = 12}},         {"M", {.months = 1}},    {"W", {0, 7 * TS_DAY, 1}},
        {"D", {0, TS_DAY, 1}},         {"h", {0, TS_HOUR, 1}},  {"m", {0, TS_MINUTE, 1}},
        {"s", {0, TS_SECOND, 1}},      {"ms", {0, 1000, 1}},    {"us", {0, 1, 1}},
        {"ns", {0, 1, 1000}},          {"ps", {0, 1, 1000000}}, {"fs", {0, 1, 1000000000}},
        {"as", {0, 1, 1000000000000}},
    };
    TimeCursor cursor = {text, text + length};
    size_t digits = ts_cursor_digits(&cursor);
    int multiple = 1;
    if (digits > 0 && (digits > 9 || !ts_cursor_number(&cursor, digits, &multiple) || multiple == 0))
        return false;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (strlen(units[i].name) == length - digits && memcmp(units[i].name, cursor.at, length - digits) == 0) {
            *unit = units[i].unit;
            unit->months *= multiple;
            return !__builtin_mul_overflow(unit->microseconds, multiple, &unit->microseconds);
        }
    }
    return false;
}

static bool convert_months(int64_t months_in_unit, int64_t count, int64_t *time) {
    int64_t months;
    if (__builtin_mul_overflow(count, months_in_unit, &months))
        return false;
    int64_t year = 1970 + ts_floor_quotient(months, 12);
    if (year < -TS_MAX_YEAR || year > TS_MAX_YEAR)
        return false;
    *time = ts_days_from_date((int)year, (int)ts_floor_remainder(months, 12) + 1, 1) * TS_DAY;
    return true;
}

static bool convert_count(NpyTimeUnit unit, int64_t count, int64_t *time) {
    if (unit.months > 0)
        return convert_months(unit.months, count, time);
    int64_t scaled;
    if (__builtin_mul_overflow(count, unit.microseconds, &scaled) || scaled == TS_MISSING_TIME)
        return false;
    *time = ts_floor_quotient(scaled, unit.divisor);
    return true;
}

bool ts_convert_npy_times(NpyTimeUnit unit, int64_t *times, size_t count) {
    if (unit.microseconds == 1 && unit.divisor == 1)
        return true;
    for (size_t i = 0; i < count; i++) {
        if (times[i] != TS_MISSING_TIME && !convert_count(unit, times[i], &times[i]))
            return ts_fail("its element %zu is more than %d years away, which no datetime can be", i, TS_MAX_YEAR);
        if (!ts_keep_going())
            return false;
    }
    return true;
}
