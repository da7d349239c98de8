// Scanning the text of one time. Nothing here records an error, so tasks may call it.
#ifndef STDLIB_TIME_SCAN_H
#define STDLIB_TIME_SCAN_H

#include "tensor/core/time/iso_8601.h"

// The longest text of a time, and the longest format.
enum { TIME_MAX_TEXT = 256 };

// The calendar has not been consulted yet: see ts_civil_fault.
typedef struct {
    WrittenTime written;
    TimeCursor abbreviation; // of a zone, if no offset is given; or empty
    bool may_swap;           // the day is the first of three numbers and the month the second, or the other way round
    bool may_be_year_first;  // they also fit `24-03-01`
} ScannedTime;

// Each of these takes a whole text, and gives why it cannot be read, or NULL.
const char *time_scan_any_form(TimeCursor text, ScannedTime *scanned);
const char *time_scan_by_pattern(TimeCursor text, const char *pattern, ScannedTime *scanned);

// The first directive that time_scan_by_pattern does not know, or NULL.
const char *time_unknown_directive(const char *pattern);

// ---- Words, which are English and in any case

// Says whether there were any. Unicode's no-break spaces count too.
bool time_skip_spaces(TimeCursor *cursor);

// Takes the letters that come next, which may be none.
TimeCursor time_take_word(TimeCursor *cursor);

// `known` is in lower case.
bool time_word_is(TimeCursor word, const char *known);

// These take a name or at least its first three letters, and count from 1. They give 0 for any other word.
int time_month_named(TimeCursor word);
int time_weekday_named(TimeCursor word);

// Takes `AM` or `p.m.` if that comes next.
bool time_take_half_of_day(TimeCursor *cursor, bool *is_afternoon);

// Turns an hour of a 12-hour clock into one of a 24-hour clock. Gives why it cannot, or NULL.
const char *time_apply_half_of_day(CivilTime *civil, bool is_afternoon);

// The offset in seconds that a zone's abbreviation has wherever it is used, or in RFC 2822.
bool time_offset_named(TimeCursor word, int *offset);

// As POSIX has it, from 1969 to 2068.
static inline int time_year_of_two_digits(int year) {
    return year + (year < 69 ? 2000 : 1900);
}

#endif
