// The words in the text of a time.
#include <string.h>

#include "stdlib/time/scan.h"

static bool take_bytes(TimeCursor *cursor, const char *bytes) {
    size_t length = strlen(bytes);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, bytes, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

static bool take_space(TimeCursor *cursor) {
    char next = ts_cursor_peek(cursor);
    if (next == ' ' || (next >= '\t' && next <= '\r'))
        return ts_cursor_take(cursor, next);
    return (uint8_t)next >= 0x80 && (take_bytes(cursor, "\u00a0") || take_bytes(cursor, "\u202f"));
}

bool time_skip_spaces(TimeCursor *cursor) {
    bool any = false;
    while (take_space(cursor))
        any = true;
    return any;
}

// For letters.
static char lower(char letter) {
    return (char)(letter | 0x20);
}

TimeCursor time_take_word(TimeCursor *cursor) {
    const char *start = cursor->at;
    while (cursor->at < cursor->end && lower(*cursor->at) >= 'a' && lower(*cursor->at) <= 'z')
        cursor->at++;
    return (TimeCursor){start, cursor->at};
}

static bool is_start_of(TimeCursor word, const char *known) {
    for (; word.at < word.end; word.at++)
        if (lower(*word.at) != *known++)
            return false;
    return true;
}

bool time_word_is(TimeCursor word, const char *known) {
    return is_start_of(word, known) && known[word.end - word.at] == '\0';
}

typedef char CalendarName[sizeof "september"];

static int number_of_name(TimeCursor word, const CalendarName *names, int count) {
    if (word.end - word.at < 3)
        return 0;
    for (int i = 0; i < count; i++)
        if (is_start_of(word, names[i]))
            return i + 1;
    return 0;
}

int time_month_named(TimeCursor word) {
    static const CalendarName names[] = {"january", "february", "march",     "april",   "may",      "june",
                                         "july",    "august",   "september", "october", "november", "december"};
    return number_of_name(word, names, 12);
}

int time_weekday_named(TimeCursor word) {
    static const CalendarName names[] = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
    return number_of_name(word, names, 7);
}

bool time_take_half_of_day(TimeCursor *cursor, bool *is_afternoon) {
    char first = lower(ts_cursor_peek(cursor));
    if (first != 'a' && first != 'p')
        return false;
    TimeCursor ahead = {cursor->at + 1, cursor->end};
    bool has_points = ts_cursor_take(&ahead, '.');
    if (!time_word_is(time_take_word(&ahead), "m"))
        return false;
    if (has_points)
        ts_cursor_take(&ahead, '.');
    *cursor = ahead;
    *is_afternoon = first == 'p';
    return true;
}

const char *time_apply_half_of_day(CivilTime *civil, bool is_afternoon) {
    if (civil->hour > 12 && !is_afternoon)
        return "the hour is out of range for AM";
    if (civil->hour <= 12)
        civil->hour = civil->hour % 12 + 12 * is_afternoon;
    return NULL;
}

bool time_offset_named(TimeCursor word, int *offset) {
    static const struct {
        char name[5];
        int8_t hours;
    } zones[] = {{"gmt", 0},   {"utc", 0},   {"ut", 0},    {"z", 0},     {"est", -5}, {"edt", -4},  {"cst", -6},
                 {"cdt", -5},  {"mst", -7},  {"mdt", -6},  {"pst", -8},  {"pdt", -7}, {"akst", -9}, {"akdt", -8},
                 {"hst", -10}, {"wet", 0},   {"west", 1},  {"cet", 1},   {"cest", 2}, {"eet", 2},   {"eest", 3},
                 {"jst", 9},   {"aest", 10}, {"aedt", 11}, {"nzst", 12}, {"nzdt", 13}};
    for (size_t i = 0; i < sizeof zones / sizeof *zones; i++) {
        if (time_word_is(word, zones[i].name)) {
            *offset = 3600 * zones[i].hours;
            return true;
        }
    }
    return false;
}
