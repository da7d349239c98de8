// Reading a time by a format of strptime's. The C library's own cannot read fractions or the names of zones, and reads
// `%s` in the process's zone.
#include <string.h>

#include "stdlib/time/scan.h"

static const char mismatch[] = "it does not match the format";

enum { NOT_GIVEN = -1 };

// What cannot be put into the date until all has been read.
typedef struct {
    TimeCursor cursor;
    ScannedTime *scanned;
    int century, year_of_century, day_of_year, iso_year, weekday;
    int week;
    char week_directive; // U, W or V, or NUL
    bool has_month_or_day, has_half_of_day, is_afternoon;
} PatternScanner;

// Skips the flags of padding and of other numerals, which mean nothing here, and the colon of `%:z`.
static const char *letter_of(const char *directive) {
    assert(*directive == '%');
    directive++;
    while (ts_is_one_of(*directive, "-_0^EO:"))
        directive++;
    return directive;
}

const char *time_unknown_directive(const char *pattern) {
    for (const char *at = strchr(pattern, '%'); at; at = strchr(letter_of(at) + 1, '%'))
        if (!ts_is_one_of(*letter_of(at), "aAbBcCdDeFfGhHIjklmMnpPrRsStTuUVwWxXyYzZ%"))
            return at;
    return NULL;
}

// In the C locale.
static const char *expansion_of(char letter) {
    switch (letter) {
    case 'c': return "%a %b %e %H:%M:%S %Y";
    case 'D':
    case 'x': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'r': return "%I:%M:%S %p";
    case 'R': return "%H:%M";
    case 'T':
    case 'X': return "%H:%M:%S";
    case 'n':
    case 't': return " ";
    default: return NULL;
    }
}

// From one digit to `most`.
static bool take_number(TimeCursor *cursor, size_t most, int *number) {
    time_skip_spaces(cursor);
    size_t digits = (size_t)ts_min(ts_cursor_digits(cursor), most);
    return digits > 0 && ts_cursor_number(cursor, digits, number);
}

// Letters may follow an abbreviation directly, as in `01MarT`.
static int take_name(TimeCursor *cursor, int (*number_named)(TimeCursor word)) {
    TimeCursor word = time_take_word(cursor);
    while (word.end > word.at && number_named(word) == 0)
        word.end--;
    cursor->at = word.end;
    return number_named(word);
}

// The count of digits keeps it within TS_MAX_YEAR.
static bool take_seconds_since_1970(TimeCursor *cursor, WrittenTime *written) {
    enum { MAX_DIGITS = 12 };
    bool is_negative = ts_cursor_take(cursor, '-');
    size_t digits = ts_cursor_digits(cursor);
    if (digits == 0 || digits > MAX_DIGITS)
        return false;
    int64_t seconds = 0;
    for (size_t i = 0; i < digits; i++)
        seconds = 10 * seconds + (*cursor->at++ - '0');
    *written = (WrittenTime){ts_civil_from_time((is_negative ? -seconds : seconds) * TS_SECOND), .has_offset = true};
    return true;
}

static bool take_weekday(PatternScanner *scanner, int least) {
    if (!take_number(&scanner->cursor, 1, &scanner->weekday))
        return false;
    bool is_in_range = scanner->weekday >= least && scanner->weekday < least + 7;
    if (scanner->weekday == 0)
        scanner->weekday = 7;
    return is_in_range;
}

static bool take_field(PatternScanner *scanner, char letter) {
    TimeCursor *cursor = &scanner->cursor;
    ScannedTime *scanned = scanner->scanned;
    CivilTime *civil = &scanned->written.civil;
    scanner->has_month_or_day |= ts_is_one_of(letter, "dembBh");
    switch (letter) {
    case 'Y': return ts_cursor_number(cursor, 4, &civil->year);
    case 'G': return ts_cursor_number(cursor, 4, &scanner->iso_year);
    case 'C': return take_number(cursor, 2, &scanner->century);
    case 'y': return take_number(cursor, 2, &scanner->year_of_century);
    case 'm': return take_number(cursor, 2, &civil->month);
    case 'b':
    case 'B':
    case 'h': civil->month = take_name(cursor, time_month_named); return civil->month != 0;
    case 'd':
    case 'e': return take_number(cursor, 2, &civil->day);
    case 'j': return take_number(cursor, 3, &scanner->day_of_year);
    case 'U':
    case 'V':
    case 'W': scanner->week_directive = letter; return take_number(cursor, 2, &scanner->week);
    case 'a':
    case 'A': scanner->weekday = take_name(cursor, time_weekday_named); return scanner->weekday != 0;
    case 'u': return take_weekday(scanner, 1);
    case 'w': return take_weekday(scanner, 0);
    case 'H':
    case 'I':
    case 'k':
    case 'l': return take_number(cursor, 2, &civil->hour);
    case 'p':
    case 'P': scanner->has_half_of_day = true; return time_take_half_of_day(cursor, &scanner->is_afternoon);
    case 'M': return take_number(cursor, 2, &civil->minute);
    case 'S': return take_number(cursor, 2, &civil->second);
    case 'f': return ts_scan_microseconds(cursor, &civil->microsecond);
    case 's': return take_seconds_since_1970(cursor, &scanned->written);
    case 'z': return ts_scan_offset(cursor, &scanned->written);
    case 'Z': scanned->abbreviation = time_take_word(cursor); return scanned->abbreviation.at < cursor->at;
    default: return ts_cursor_take(cursor, letter);
    }
}

// A space stands for any number of them.
static bool take_pattern(PatternScanner *scanner, const char *pattern) {
    for (const char *at = pattern; *at; at++) {
        if (*at == ' ') {
            time_skip_spaces(&scanner->cursor);
        } else if (*at != '%') {
            if (!ts_cursor_take(&scanner->cursor, *at))
                return false;
        } else {
            at = letter_of(at);
            const char *expansion = expansion_of(*at);
            if (expansion ? !take_pattern(scanner, expansion) : !take_field(scanner, *at))
                return false;
        }
    }
    return true;
}

static void settle_year(const PatternScanner *scanner, CivilTime *civil) {
    if (scanner->century != NOT_GIVEN)
        civil->year = 100 * scanner->century + (int)ts_max(scanner->year_of_century, 0);
    else if (scanner->year_of_century != NOT_GIVEN)
        civil->year = time_year_of_two_digits(scanner->year_of_century);
    else if (scanner->iso_year != NOT_GIVEN && !scanner->has_month_or_day)
        civil->year = scanner->iso_year;
}

static void set_day(CivilTime *civil, int64_t days) {
    CivilTime date = ts_date_from_days(days);
    civil->year = date.year;
    civil->month = date.month;
    civil->day = date.day;
}

// Week 1 starts on the year's first Sunday for `%U`, and on its first Monday for `%W`. A week alone is its first day.
static const char *settle_week(const PatternScanner *scanner, CivilTime *civil) {
    static const char no_such_week[] = "the year has no such week";
    int first_weekday = scanner->week_directive == 'U' ? 7 : 1;
    int weekday = scanner->weekday == NOT_GIVEN ? first_weekday : scanner->weekday;
    if (scanner->week_directive == 'V')
        return ts_date_of_week(civil->year, scanner->week, weekday, civil) ? NULL : no_such_week;
    int64_t new_year = ts_days_from_date(civil->year, 1, 1);
    int64_t first_week = new_year + ts_floor_remainder(first_weekday - ts_weekday(new_year), 7);
    set_day(civil, first_week + 7 * (scanner->week - 1) + ts_floor_remainder(weekday - first_weekday, 7));
    return scanner->week <= 53 ? NULL : no_such_week;
}

static const char *settle_date(const PatternScanner *scanner, CivilTime *civil) {
    settle_year(scanner, civil);
    if (scanner->day_of_year != NOT_GIVEN) {
        int year = civil->year;
        set_day(civil, ts_days_from_date(year, 1, scanner->day_of_year));
        return civil->year == year ? NULL : "the year has no such day";
    }
    if (scanner->week_directive && !scanner->has_month_or_day)
        return settle_week(scanner, civil);
    return NULL;
}

const char *time_scan_by_pattern(TimeCursor text, const char *pattern, ScannedTime *scanned) {
    *scanned = (ScannedTime){.written.civil = {.year = 1900, .month = 1, .day = 1}};
    PatternScanner scanner = {.cursor = text, .scanned = scanned};
    scanner.century = scanner.year_of_century = scanner.day_of_year = scanner.iso_year = scanner.weekday = NOT_GIVEN;
    time_skip_spaces(&scanner.cursor);
    if (!take_pattern(&scanner, pattern))
        return mismatch;
    time_skip_spaces(&scanner.cursor);
    if (scanner.cursor.at < scanner.cursor.end)
        return "it goes on where the format ends";
    CivilTime *civil = &scanned->written.civil;
    const char *fault = settle_date(&scanner, civil);
    if (!fault && scanner.has_half_of_day)
        return time_apply_half_of_day(civil, scanner.is_afternoon);
    return fault;
}
