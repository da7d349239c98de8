// Writing times by a format of strftime's.
#include <string.h>
#include <time.h>

#include "stdlib/time/functions.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/sink.h"
#include "tensor/graph/op.h"

// A width has at most two digits, so no directive gives more than this.
enum { MAX_WIDTH_DIGITS = 2, MAX_FIELD_BYTES = 128, MAX_DIRECTIVE_BYTES = 8 };

enum { MAX_REMEMBERED_DAYS = 1 << 15 };

// The strings of the days that have been written, which the result holds.
typedef struct {
    int64_t day;
    String *text;
} WrittenDay;

typedef struct {
    const char *pattern;
    const Zone *zone;
    Sink text;
    WrittenDay *days; // NULL unless the pattern shows only the date
    size_t day_count; // a power of two
} TimeFormatter;

// Skips a flag, a width and a modifier.
static const char *letter_of(const char *directive) {
    const char *at = directive + 1;
    at += ts_is_one_of(*at, "-_0^#");
    at += ts_min(strspn(at, "0123456789"), MAX_WIDTH_DIGITS);
    return at + ts_is_one_of(*at, "EO:");
}

static bool check_pattern(const char *pattern, bool *shows_only_date) {
    *shows_only_date = true;
    for (const char *at = strchr(pattern, '%'); at; at = strchr(letter_of(at) + 1, '%')) {
        const char *letter = letter_of(at);
        bool is_of_date = ts_is_one_of(*letter, "aAbBCdDeFgGhjmntuUVwWxyY%");
        bool is_of_clock = ts_is_one_of(*letter, "cHIklMpPrRSTXZz");
        bool is_plain = letter == at + 1;
        bool is_known = is_of_date || is_of_clock || (is_plain && ts_is_one_of(*letter, "fs"));
        if (!is_known || (letter[-1] == ':' && *letter != 'z'))
            return ts_fail("`format` has an unknown directive at %s", TS_QUOTE(at, strlen(at)));
        *shows_only_date &= is_of_date;
    }
    return true;
}

// A moment, and what a zone's clocks show then.
typedef struct {
    int64_t time, offset;
    CivilTime civil;
} ZonedTime;

static void write_by_library(TimeFormatter *formatter, const char *start, size_t length, const ZonedTime *zoned) {
    const CivilTime *civil = &zoned->civil;
    int64_t days = ts_floor_quotient(zoned->time + zoned->offset, TS_DAY);
    struct tm fields = {.tm_year = civil->year - 1900,
                        .tm_mon = civil->month - 1,
                        .tm_mday = civil->day,
                        .tm_hour = civil->hour,
                        .tm_min = civil->minute,
                        .tm_sec = civil->second,
                        .tm_wday = ts_weekday(days) % 7,
                        .tm_yday = (int)(days - ts_days_from_date(civil->year, 1, 1)),
                        .tm_gmtoff = zoned->offset / TS_SECOND};
    if (start[length - 1] == 'Z')
        fields.tm_zone = zone_abbreviation(formatter->zone, zoned->time);
    char directive[MAX_DIRECTIVE_BYTES] = {0};
    assert(length < sizeof directive);
    memcpy(directive, start, length);
    char text[MAX_FIELD_BYTES];
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" // check_pattern has seen it
    ts_sink_write(&formatter->text, text, strftime(text, sizeof text, directive, &fields));
#pragma GCC diagnostic pop
}

static void write_digits(Sink *text, int number, int count) {
    char digits[8];
    for (int i = count - 1; i >= 0; i--) {
        digits[i] = (char)('0' + number % 10);
        number /= 10;
    }
    ts_sink_write(text, digits, (size_t)count);
}

// strftime lacks `%f`, takes `%s` to be in the process's zone, and is slow for the commonest fields.
static bool write_plain_field(Sink *text, char letter, const ZonedTime *zoned) {
    const CivilTime *civil = &zoned->civil;
    switch (letter) {
    case 'Y':
        if (civil->year < 0 || civil->year > 9999)
            return false;
        write_digits(text, civil->year, 4);
        return true;
    case 'm': write_digits(text, civil->month, 2); return true;
    case 'd': write_digits(text, civil->day, 2); return true;
    case 'H': write_digits(text, civil->hour, 2); return true;
    case 'M': write_digits(text, civil->minute, 2); return true;
    case 'S': write_digits(text, civil->second, 2); return true;
    case 'f': write_digits(text, civil->microsecond, 6); return true;
    case 's': ts_sink_int(text, ts_floor_quotient(zoned->time, TS_SECOND)); return true;
    default: return false;
    }
}

// `%:z`, which strftime lacks too.
static void write_offset_with_colon(Sink *text, int64_t offset) {
    int minutes = (int)((offset < 0 ? -offset : offset) / TS_MINUTE);
    ts_sink_printf(text, "%c%02d:%02d", offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

static String *write_time(TimeFormatter *formatter, int64_t time, int64_t offset) {
    ZonedTime zoned = {time, offset, ts_civil_from_time(time + offset)};
    Sink *text = &formatter->text;
    text->length = 0;
    for (const char *at = formatter->pattern; *at; at++) {
        if (*at != '%') {
            ts_sink_byte(text, *at);
        } else if (write_plain_field(text, at[1], &zoned)) {
            at++;
        } else {
            const char *letter = letter_of(at);
            if (letter[-1] == ':')
                write_offset_with_colon(text, offset);
            else
                write_by_library(formatter, at, (size_t)(letter + 1 - at), &zoned);
            at = letter;
        }
    }
    return ts_sink_ok(text) ? ts_string_new(text->data, text->length) : NULL;
}

static String *text_of_time(TimeFormatter *formatter, int64_t time) {
    int64_t offset = zone_offset(formatter->zone, time);
    if (!formatter->days)
        return write_time(formatter, time, offset);
    int64_t day = ts_floor_quotient(time + offset, TS_DAY);
    WrittenDay *written = &formatter->days[(size_t)day & (formatter->day_count - 1)];
    if (written->text && written->day == day)
        return ts_string_retain(written->text);
    *written = (WrittenDay){day, write_time(formatter, time, offset)};
    return written->text;
}

static bool write_each(TimeFormatter *formatter, const Tensor *times, Tensor *result) {
    String **texts = (void *)result->data;
    for (int64_t i = 0; i < times->size; i++) {
        int64_t time = ((const int64_t *)(void *)times->data)[i];
        if (!zone_takes(time))
            continue;
        texts[i] = text_of_time(formatter, time);
        if (!texts[i] || !ts_keep_going())
            return false;
    }
    return true;
}

Tensor *time_format(const Tensor *times, const char *pattern, const Zone *zone) {
    bool shows_only_date;
    if (!check_pattern(pattern, &shows_only_date))
        return NULL;
    Tensor *result = ts_tmp(ts_new(ts_strong(TS_STR), &times->shape));
    if (!result)
        return NULL;
    TimeFormatter formatter = {.pattern = pattern, .zone = zone, .day_count = 1};
    if (shows_only_date) {
        while (formatter.day_count < MAX_REMEMBERED_DAYS && (int64_t)formatter.day_count < times->size)
            formatter.day_count *= 2;
        formatter.days = ts_alloc_zeroed(formatter.day_count, sizeof *formatter.days);
        if (!formatter.days)
            return NULL;
    }
    bool ok = write_each(&formatter, times, result);
    ts_sink_free(&formatter.text);
    ts_free(formatter.days);
    return ok ? ts_retain(result) : NULL;
}
