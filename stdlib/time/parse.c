// Reading a whole column of times, which settles whether its days or its months come first.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "interpreter/values/describe.h"
#include "stdlib/time/functions.h"
#include "stdlib/time/scan.h"
#include "tensor/core/pool.h"
#include "tensor/core/text/coded_text.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/text/number.h"
#include "tensor/graph/op.h"
#include "tensor/ops/index/index.h"

// What an element can show about its column.
typedef enum {
    IS_UNREADABLE,
    NEEDS_DAY_FIRST,
    NEEDS_MONTH_FIRST,
    READS_BOTH_WAYS,      // as two different dates
    RULES_OUT_YEAR_FIRST, // it is three numbers, but no `24-03-01`
    ALLOWS_YEAR_FIRST,
    FINDING_COUNT,
} DateFinding;

#define NOWHERE INT64_MAX

// The position of the first element that showed each.
typedef struct {
    int64_t first[FINDING_COUNT];
} DateFindings;

// The *texts* are the column's elements, or the dictionary of a coded one.
typedef struct {
    const Tensor *texts;
    const int32_t *codes;      // of the column's elements, or NULL
    const int64_t *first_uses; // with codes: the first element that is each text, or NOWHERE
    const char *pattern;
    const Zone *zone;
    bool is_scalar, month_first;
    int64_t *times;         // for each text
    DateFindings *findings; // for each task
} TimeColumn;

static void note(DateFindings *findings, DateFinding finding, int64_t position) {
    findings->first[finding] = ts_min(findings->first[finding], position);
}

static bool has(const DateFindings *findings, DateFinding finding) {
    return findings->first[finding] != NOWHERE;
}

static DateFindings no_findings(void) {
    DateFindings findings;
    for (int i = 0; i < FINDING_COUNT; i++)
        findings.first[i] = NOWHERE;
    return findings;
}

// ---- One element

// A number is spelt into `digits`. A column of whole numbers is of floats if it has a gap.
static TimeCursor text_at(const Tensor *texts, int64_t i, char digits[TS_NUMBER_MAX]) {
    const char *element = texts->data + i * ts_dtype_size(texts->dtype);
    if (texts->dtype == TS_STR) {
        const String *string = *(String *const *)element;
        return (TimeCursor){ts_string_bytes(string), ts_string_bytes(string) + ts_string_length(string)};
    }
    size_t length = ts_format_element(digits, texts->dtype, element);
    if (length > 2 && strcmp(digits + length - 2, ".0") == 0)
        length -= 2;
    return (TimeCursor){digits, digits + length};
}

static TimeCursor trimmed(TimeCursor text) {
    time_skip_spaces(&text);
    while (text.at < text.end && ts_is_one_of(text.end[-1], " \t\r\n"))
        text.end--;
    return text;
}

// The readers of files leave these as they are in a column of text.
static bool is_gap(TimeCursor text) {
    static const char spellings[][5] = {"", "nat", "nan", "na", "n/a", "#n/a", "null", "none", "-"};
    size_t length = (size_t)(text.end - text.at);
    if (length >= sizeof *spellings)
        return false;
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (strlen(spellings[i]) == length && strncasecmp(spellings[i], text.at, length) == 0)
            return true;
    return false;
}

static CivilTime swapped(CivilTime civil) {
    int day = civil.day;
    civil.day = civil.month;
    civil.month = day;
    return civil;
}

static CivilTime with_year_first(CivilTime civil) {
    int day = civil.year % 100;
    civil.year = time_year_of_two_digits(civil.day);
    civil.day = day;
    return civil;
}

// Notes what three numbers show, and puts them in the column's order if they can be.
static void choose_order(const TimeColumn *column, ScannedTime *scanned, DateFindings *findings, int64_t position) {
    CivilTime day_first = scanned->written.civil;
    CivilTime month_first = swapped(day_first);
    CivilTime year_first = with_year_first(day_first);
    bool allows_day_first = !ts_civil_fault(&day_first);
    bool allows_month_first = !ts_civil_fault(&month_first);
    if (allows_day_first != allows_month_first)
        note(findings, allows_day_first ? NEEDS_DAY_FIRST : NEEDS_MONTH_FIRST, position);
    else if (day_first.day != day_first.month)
        note(findings, READS_BOTH_WAYS, position);
    bool allows_year_first = scanned->may_be_year_first && !ts_civil_fault(&year_first);
    note(findings, allows_year_first ? ALLOWS_YEAR_FIRST : RULES_OUT_YEAR_FIRST, position);
    if (day_first.month > 12 || (column->month_first && allows_month_first))
        scanned->written.civil = month_first;
}

// An offset says more than an abbreviation, and the zone knows its own better than any table.
static const char *place_in_zone(const Zone *zone, const ScannedTime *scanned, int64_t *time) {
    int64_t local = ts_time_from_civil(&scanned->written.civil);
    TimeCursor name = scanned->abbreviation;
    int offset = scanned->written.offset;
    if (!scanned->written.has_offset) {
        if (!name.at) {
            *time = zone_time_of(zone, local);
            return NULL;
        }
        if (zone->days && zone_time_called(zone, local, name.at, (size_t)(name.end - name.at), time))
            return NULL;
        if (!time_offset_named(name, &offset))
            return "the abbreviation of its zone is unknown or has several meanings, so name that zone with `zone=`";
    }
    *time = local - offset * TS_SECOND;
    return NULL;
}

// Gives why it cannot be read, or NULL.
static const char *read_time(const TimeColumn *column, TimeCursor text, DateFindings *findings, int64_t position,
                             int64_t *time) {
    _Static_assert(TIME_MAX_TEXT == 256, "the message has it");
    if (text.end - text.at > TIME_MAX_TEXT)
        return "it is longer than the limit of 256 bytes";
    TimeCursor bare = trimmed(text);
    *time = TS_MISSING_TIME;
    if (is_gap(bare))
        return NULL;
    ScannedTime scanned;
    const char *fault =
        column->pattern ? time_scan_by_pattern(text, column->pattern, &scanned) : time_scan_any_form(bare, &scanned);
    if (fault)
        return fault;
    if (scanned.may_swap)
        choose_order(column, &scanned, findings, position);
    fault = ts_civil_fault(&scanned.written.civil);
    if (fault)
        return fault;
    return place_in_zone(column->zone, &scanned, time);
}

// ---- Errors

typedef struct {
    char text[sizeof(VisibleText) + 64];
} ElementPhrase;

static TimeCursor text_of_element(const TimeColumn *column, int64_t position, char digits[TS_NUMBER_MAX]) {
    return text_at(column->texts, column->codes ? column->codes[position] : position, digits);
}

static ElementPhrase name_element(const TimeColumn *column, int64_t position) {
    char digits[TS_NUMBER_MAX];
    TimeCursor text = text_of_element(column, position, digits);
    VisibleText quoted = ts_visible_text(text.at, (size_t)(text.end - text.at), '"');
    ElementPhrase phrase;
    if (column->is_scalar)
        strcpy(phrase.text, quoted.text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s (element %" PRId64 ")", quoted.text, position);
    return phrase;
}

static bool fail_unreadable(const TimeColumn *column, int64_t position) {
    char digits[TS_NUMBER_MAX];
    DateFindings unused = no_findings();
    int64_t time;
    const char *fault = read_time(column, text_of_element(column, position, digits), &unused, position, &time);
    assert(fault);
    ElementPhrase element = name_element(column, position);
    if (!column->pattern)
        return ts_fail("cannot read %s: %s" HINT "for another form, give a `format` such as \"%%d/%%m/%%Y %%H:%%M\"",
                       element.text, fault);
    const char *hint = strchr(column->pattern, '%') ? "" : HINT "a format is strptime's, such as \"%Y-%m-%d %H:%M\"";
    return ts_fail("cannot read %s as %s: %s%s", element.text, TS_QUOTE(column->pattern, strlen(column->pattern)),
                   fault, hint);
}

static bool check_findings(const TimeColumn *column, const DateFindings *findings) {
    const int64_t *first = findings->first;
    if (has(findings, IS_UNREADABLE))
        return fail_unreadable(column, first[IS_UNREADABLE]);
    if (has(findings, NEEDS_DAY_FIRST) && has(findings, NEEDS_MONTH_FIRST))
        return ts_fail(
            "%s has the day first, but %s has the month first" HINT "read the two kinds apart, each with its `format`",
            name_element(column, first[NEEDS_DAY_FIRST]).text, name_element(column, first[NEEDS_MONTH_FIRST]).text);
    if (has(findings, ALLOWS_YEAR_FIRST) && !has(findings, RULES_OUT_YEAR_FIRST))
        return ts_fail("%s may have the year first or last" HINT
                       "give a `format`, such as \"%%y-%%m-%%d\" or \"%%d-%%m-%%y\"",
                       name_element(column, first[ALLOWS_YEAR_FIRST]).text);
    if (has(findings, READS_BOTH_WAYS) && !has(findings, NEEDS_DAY_FIRST) && !has(findings, NEEDS_MONTH_FIRST))
        return ts_fail("%s may have the day or the month first%s" HINT
                       "give a `format`, such as \"%%d/%%m/%%Y\" or \"%%m/%%d/%%Y\"",
                       name_element(column, first[READS_BOTH_WAYS]).text,
                       column->is_scalar ? "" : ", and no other element settles it");
    return true;
}

// ---- The column

static void read_task(void *context, int64_t index, int worker) {
    (void)worker;
    const TimeColumn *column = context;
    DateFindings findings = no_findings();
    int64_t end = ts_min((index + 1) * TIME_TASK_ELEMENTS, column->texts->size);
    for (int64_t i = index * TIME_TASK_ELEMENTS; i < end; i++) {
        int64_t position = column->codes ? column->first_uses[i] : i;
        char digits[TS_NUMBER_MAX];
        if (position == NOWHERE)
            column->times[i] = TS_MISSING_TIME;
        else if (read_time(column, text_at(column->texts, i, digits), &findings, position, &column->times[i]))
            note(&findings, IS_UNREADABLE, position);
    }
    column->findings[index] = findings;
}

// Reads the texts of the first tasks, and takes up the order that they show.
static bool read_tasks(TimeColumn *column, int64_t count, DateFindings *all) {
    if (!ts_parallel(count, read_task, column))
        return false;
    *all = no_findings();
    for (int64_t i = 0; i < count; i++)
        for (DateFinding finding = 0; finding < FINDING_COUNT; finding++)
            note(all, finding, column->findings[i].first[finding]);
    column->month_first = has(all, NEEDS_MONTH_FIRST);
    return true;
}

// The start of a long column usually shows the order, which saves reading it twice.
static bool read_in_settled_order(TimeColumn *column, int64_t tasks) {
    DateFindings findings;
    if (tasks > 1 && !read_tasks(column, 1, &findings))
        return false;
    bool guess = column->month_first;
    if (!read_tasks(column, tasks, &findings))
        return false;
    if (column->month_first != guess && !read_tasks(column, tasks, &findings))
        return false;
    return check_findings(column, &findings);
}

static Tensor *tmp_read_texts(TimeColumn *column) {
    if (!column->texts)
        return NULL;
    Tensor *times = ts_tmp(ts_new(ts_strong(TS_DATETIME), &column->texts->shape));
    if (!times)
        return NULL;
    int64_t tasks = ts_pieces(times->size, TIME_TASK_ELEMENTS);
    column->times = (void *)times->data;
    column->findings = ts_alloc_array((size_t)tasks, sizeof *column->findings);
    bool ok = column->findings && read_in_settled_order(column, tasks);
    ts_free(column->findings);
    return ok ? times : NULL;
}

// Each distinct text is read once. One that no element has must have no say.
static Tensor *read_coded(TimeColumn *column, TextCoding coding) {
    Tensor *uses = ts_tmp(ts_new(ts_strong(TS_I64), &coding.dictionary->shape));
    if (!uses)
        return NULL;
    int64_t *first_uses = (void *)uses->data;
    column->texts = coding.dictionary;
    column->codes = (void *)coding.codes->data;
    column->first_uses = first_uses;
    for (int64_t i = 0; i < uses->size; i++)
        first_uses[i] = NOWHERE;
    for (int64_t i = coding.codes->size - 1; i >= 0; i--)
        first_uses[column->codes[i]] = i;
    return ts_gather(tmp_read_texts(column), coding.codes, 0);
}

static bool check_pattern(const char *pattern) {
    const char *unknown = time_unknown_directive(pattern);
    if (unknown)
        return ts_fail("`format` has an unknown directive at %s", TS_QUOTE(unknown, strlen(unknown)));
    return true;
}

Tensor *time_parse(Tensor *text, const char *pattern, const Zone *zone) {
    assert(text->dtype == TS_STR || ts_is_real(text->dtype));
    if (pattern && !check_pattern(pattern))
        return NULL;
    TimeColumn column = {.pattern = pattern, .zone = zone, .is_scalar = ts_rank(text) == 0};
    TextCoding coding = {0};
    if (text->dtype == TS_STR && ts_is_computed(text) && !ts_find_coding(text, &coding))
        return NULL;
    if (coding.codes) {
        Tensor *times = read_coded(&column, coding);
        ts_coding_release(&coding);
        return times;
    }
    column.texts = ts_tmp(ts_values(text));
    return ts_retain(tmp_read_texts(&column));
}
