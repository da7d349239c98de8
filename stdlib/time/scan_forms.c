// Reading a time that comes with no format.
//
// Beyond ISO 8601, the forms in use are the same few parts in many orders: a clock, a zone after it, the names of a
// month and a weekday, and up to three numbers. So the parts are collected as they come, and the date is put together
// at the end.
#include <string.h>

#include "stdlib/time/scan.h"

static const char unknown_form[] = "it is in no form that is known";

enum { MAX_NUMBERS = 3, YEAR_DIGITS = 4 };

typedef struct {
    int value, digits;
    char follower; // the next byte
} DateNumber;

typedef struct {
    TimeCursor cursor;
    ScannedTime *scanned;
    DateNumber numbers[MAX_NUMBERS];
    int count;
    int month; // by name, or 0
    bool has_clock;
} FormScanner;

// A colon and two digits.
static bool take_clock_field(TimeCursor *cursor, int *field) {
    TimeCursor ahead = *cursor;
    if (!ts_cursor_take(&ahead, ':') || ts_cursor_digits(&ahead) != 2)
        return false;
    *cursor = ahead;
    return ts_cursor_number(cursor, 2, field);
}

static void take_fraction(TimeCursor *cursor, int *microsecond) {
    TimeCursor ahead = *cursor;
    bool has_point = ts_cursor_take(&ahead, '.') || ts_cursor_take(&ahead, ',');
    if (has_point && ts_scan_microseconds(&ahead, microsecond))
        *cursor = ahead;
}

static bool take_half_of_day(TimeCursor *cursor, bool *is_afternoon) {
    TimeCursor ahead = *cursor;
    time_skip_spaces(&ahead);
    if (!time_take_half_of_day(&ahead, is_afternoon))
        return false;
    *cursor = ahead;
    return true;
}

// Besides those of ISO 8601, `GMT+1` and `UTC-3:30`.
static const char *scan_offset(FormScanner *scanner) {
    TimeCursor *cursor = &scanner->cursor;
    WrittenTime *written = &scanner->scanned->written;
    TimeCursor rest = {cursor->at + 1, cursor->end};
    if (ts_cursor_digits(&rest) == 1) {
        int hours = *rest.at++ - '0';
        int minutes = 0;
        take_clock_field(&rest, &minutes);
        written->has_offset = true;
        written->offset = (*cursor->at == '-' ? -60 : 60) * (60 * hours + minutes);
        *cursor = rest;
        return minutes < 60 ? NULL : "the offset is out of range";
    }
    if (!ts_scan_offset(cursor, written) || ts_cursor_digits(cursor) > 0)
        return "the offset is malformed or out of range";
    return NULL;
}

static bool is_offset_next(TimeCursor cursor) {
    bool has_sign = ts_cursor_take(&cursor, '+') || ts_cursor_take(&cursor, '-');
    return has_sign && ts_cursor_digits(&cursor) > 0;
}

// The hour has been read.
static const char *scan_clock(FormScanner *scanner, int hour) {
    TimeCursor *cursor = &scanner->cursor;
    CivilTime *civil = &scanner->scanned->written.civil;
    if (scanner->has_clock)
        return unknown_form;
    scanner->has_clock = true;
    civil->hour = hour;
    if (take_clock_field(cursor, &civil->minute) && take_clock_field(cursor, &civil->second))
        take_fraction(cursor, &civil->microsecond);
    if (ts_cursor_peek(cursor) == ':')
        return unknown_form;
    bool is_afternoon;
    if (take_half_of_day(cursor, &is_afternoon))
        return time_apply_half_of_day(civil, is_afternoon);
    return NULL;
}

static bool is_hour(TimeCursor rest, int digits) {
    bool is_afternoon;
    return digits <= 2 && (ts_cursor_peek(&rest) == ':' || take_half_of_day(&rest, &is_afternoon));
}

static const char *scan_number(FormScanner *scanner) {
    TimeCursor *cursor = &scanner->cursor;
    size_t digits = ts_cursor_digits(cursor);
    DateNumber number = {.digits = (int)digits};
    if (digits == 3 || digits > YEAR_DIGITS)
        return unknown_form;
    ts_cursor_number(cursor, digits, &number.value);
    if (is_hour(*cursor, number.digits))
        return scan_clock(scanner, number.value);
    if (scanner->count == MAX_NUMBERS)
        return unknown_form;
    number.follower = ts_cursor_peek(cursor);
    scanner->numbers[scanner->count++] = number;
    ts_cursor_take(cursor, ':'); // A web server's log has one between the year and the hour.
    return NULL;
}

static bool says_nothing(TimeCursor word) {
    static const char fillers[][3] = {"t", "st", "nd", "rd", "th", "of", "at", "on"};
    for (size_t i = 0; i < sizeof fillers / sizeof *fillers; i++)
        if (time_word_is(word, fillers[i]))
            return true;
    return time_weekday_named(word) != 0;
}

static const char *scan_word(FormScanner *scanner) {
    TimeCursor word = time_take_word(&scanner->cursor);
    if (word.at == word.end)
        return unknown_form;
    int month = time_month_named(word);
    if (month != 0 && scanner->month == 0) {
        scanner->month = month;
        return NULL;
    }
    if (says_nothing(word))
        return NULL;
    if (!scanner->has_clock || scanner->scanned->abbreviation.at)
        return "it has a word that is no English month or weekday";
    scanner->scanned->abbreviation = word;
    return NULL;
}

// After an offset, mail and JavaScript name the zone in round brackets, and Java in square ones.
static bool take_closing_remark(FormScanner *scanner) {
    TimeCursor *cursor = &scanner->cursor;
    char first = *cursor->at;
    char last = cursor->end[-1];
    bool has_zone = scanner->scanned->written.has_offset || scanner->scanned->abbreviation.at;
    if (!has_zone || !((first == '(' && last == ')') || (first == '[' && last == ']')))
        return false;
    cursor->at = cursor->end;
    return true;
}

static const char *scan_part(FormScanner *scanner) {
    TimeCursor *cursor = &scanner->cursor;
    char next = *cursor->at;
    if (next >= '0' && next <= '9')
        return scan_number(scanner);
    if (scanner->has_clock && !scanner->scanned->written.has_offset && is_offset_next(*cursor))
        return scan_offset(scanner);
    if (ts_is_one_of(next, " /-.,'")) {
        cursor->at++;
        return NULL;
    }
    if (time_skip_spaces(cursor) || take_closing_remark(scanner))
        return NULL;
    return scan_word(scanner);
}

static bool is_whole_year(DateNumber number) {
    return number.digits == YEAR_DIGITS;
}

static const char *set_date(CivilTime *civil, DateNumber year, int month, DateNumber day) {
    if (year.digits == 1 || is_whole_year(day))
        return unknown_form;
    civil->year = is_whole_year(year) ? year.value : time_year_of_two_digits(year.value);
    civil->month = month;
    civil->day = day.value;
    return NULL;
}

static const DateNumber first_day = {.value = 1, .digits = 1};

static const char *date_with_name(const FormScanner *scanner, CivilTime *civil) {
    const DateNumber *numbers = scanner->numbers;
    if (scanner->count == MAX_NUMBERS)
        return unknown_form;
    if (scanner->count == 2 && is_whole_year(numbers[0]))
        return set_date(civil, numbers[0], scanner->month, numbers[1]);
    if (scanner->count == 2)
        return set_date(civil, numbers[1], scanner->month, numbers[0]);
    if (!is_whole_year(numbers[0]))
        return "it has no year";
    return set_date(civil, numbers[0], scanner->month, first_day);
}

// With a point, two numbers are more likely one.
static const char *month_of_numbers(const DateNumber *numbers, CivilTime *civil) {
    bool is_year_first = is_whole_year(numbers[0]);
    if (is_year_first == is_whole_year(numbers[1]) || !ts_is_one_of(numbers[0].follower, "/-"))
        return unknown_form;
    return set_date(civil, numbers[!is_year_first], numbers[is_year_first].value, first_day);
}

static const char *date_of_numbers(const FormScanner *scanner, CivilTime *civil) {
    const DateNumber *numbers = scanner->numbers;
    if (scanner->count == 0 && scanner->has_clock)
        return "it has no date";
    if (scanner->count == 2 && !scanner->has_clock)
        return month_of_numbers(numbers, civil);
    if (scanner->count < MAX_NUMBERS || is_whole_year(numbers[1]))
        return unknown_form;
    if (is_whole_year(numbers[0]))
        return set_date(civil, numbers[0], numbers[1].value, numbers[2]);
    bool are_pairs = numbers[0].digits == 2 && numbers[1].digits == 2 && numbers[2].digits == 2;
    scanner->scanned->may_swap = true;
    scanner->scanned->may_be_year_first = are_pairs && numbers[0].follower == '-';
    return set_date(civil, numbers[2], numbers[1].value, numbers[0]);
}

static const char *scan_parts(TimeCursor text, ScannedTime *scanned) {
    FormScanner scanner = {.cursor = text, .scanned = scanned};
    scanned->written = (WrittenTime){0};
    while (scanner.cursor.at < scanner.cursor.end) {
        const char *fault = scan_part(&scanner);
        if (fault)
            return fault;
    }
    if (scanner.month != 0)
        return date_with_name(&scanner, &scanned->written.civil);
    return date_of_numbers(&scanner, &scanned->written.civil);
}

const char *time_scan_any_form(TimeCursor text, ScannedTime *scanned) {
    *scanned = (ScannedTime){0};
    // Splitting a line of a log at its spaces leaves one bracket or both.
    if (ts_cursor_take(&text, '[') && text.at < text.end && text.end[-1] == ']')
        text.end--;
    if (ts_scan_iso_8601(text, &scanned->written))
        return NULL;
    size_t digits = ts_cursor_digits(&text);
    if (text.at + digits < text.end)
        return scan_parts(text, scanned);
    if (digits == strlen("20240301093000"))
        return time_scan_by_pattern(text, "%Y%m%d%H%M%S", scanned);
    return "it is a plain number, and `time.from_seconds` takes seconds since 1970";
}
