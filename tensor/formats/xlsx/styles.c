#include "tensor/formats/xlsx/styles.h"

#include <math.h>
#include <stdlib.h>

#include "tensor/core/memory.h"
#include "tensor/core/time/datetime.h"

enum { MILLISECOND = 1000, MAX_SERIAL = 4000000, SERIAL_OF_LEAP_DAY_1900 = 60 };

// Those from 27 on are East Asian, but for 45 to 47, and those from 71 on Thai.
NumberMeaning ts_meaning_of_built_in(int64_t id) {
    static const struct {
        int first, last;
        NumberMeaning meaning;
    } ranges[] = {
        {14, 17, SHOWN_AS_DATE},  {18, 21, SHOWN_AS_CLOCK}, {22, 22, SHOWN_AS_DATE},     {27, 31, SHOWN_AS_DATE},
        {32, 35, SHOWN_AS_CLOCK}, {36, 36, SHOWN_AS_DATE},  {45, 47, SHOWN_AS_DURATION}, {50, 58, SHOWN_AS_DATE},
        {71, 74, SHOWN_AS_DATE},  {75, 76, SHOWN_AS_CLOCK}, {77, 77, SHOWN_AS_DATE},     {78, 80, SHOWN_AS_DURATION},
        {81, 81, SHOWN_AS_DATE},
    };
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        if (id >= ranges[i].first && id <= ranges[i].last)
            return ranges[i].meaning;
    return SHOWN_AS_NUMBER;
}

// What the letters of a format ask for.
typedef struct {
    bool day_or_year, month_or_minute, hour, second, elapsed, digit;
} FormatParts;

// Gives the last byte of what is shown as it is, or in brackets, from `p` on. That is `p` itself for anything else.
static const char *skip_literal(const char *p, FormatParts *parts) {
    if (ts_is_one_of(*p, "\\_*"))
        return p[1] ? p + 1 : p;
    if (*p != '"' && *p != '[')
        return p;
    size_t length = strcspn(p + 1, *p == '"' ? "\"" : "]");
    // Other brackets hold a colour, a condition or a locale.
    if (*p == '[' && length > 0 && strspn(p + 1, "hHmMsS") == length)
        parts->elapsed = true;
    return p[length + 1] ? p + length + 1 : p + length;
}

// The sections after the first `;` are for negative numbers, zero and text.
static FormatParts parts_of_format(const char *code) {
    FormatParts parts = {0};
    for (const char *p = code; *p && *p != ';'; p++) {
        parts.day_or_year |= ts_is_one_of(*p, "dDyY");
        parts.month_or_minute |= ts_is_one_of(*p, "mM");
        parts.hour |= ts_is_one_of(*p, "hH");
        parts.second |= ts_is_one_of(*p, "sS");
        // After seconds, zeros stand for their fraction.
        parts.digit |= ts_is_one_of(*p, "0#?") && !parts.second && !parts.elapsed;
        p = skip_literal(p, &parts);
    }
    return parts;
}

NumberMeaning ts_meaning_of_format(const char *code) {
    FormatParts parts = parts_of_format(code);
    // Some programs leave a unit without quotes, as in `0.0 m`.
    if (parts.digit)
        return SHOWN_AS_NUMBER;
    if (parts.elapsed)
        return SHOWN_AS_DURATION;
    if (parts.day_or_year)
        return SHOWN_AS_DATE;
    if (parts.hour)
        return SHOWN_AS_CLOCK;
    if (parts.second)
        return SHOWN_AS_DURATION;
    return parts.month_or_minute ? SHOWN_AS_DATE : SHOWN_AS_NUMBER;
}

typedef struct {
    int64_t id;
    NumberMeaning meaning;
} CustomFormat;

// Other lists in the same part have elements of the same names.
typedef struct {
    CellStyles *styles;
    CustomFormat *formats; // sorted by id once the styles begin
    size_t count, capacity;
    bool in_formats, in_styles, sorted;
} StylesRead;

static int compare_ids(const void *a, const void *b) {
    int64_t first = ((const CustomFormat *)a)->id;
    int64_t second = ((const CustomFormat *)b)->id;
    return (first > second) - (first < second);
}

static bool add_format(StylesRead *read, XmlAttributes attributes) {
    const char *code = ts_xml_attribute(attributes, "formatCode");
    int64_t id;
    if (!code || !ts_xml_index(ts_xml_attribute(attributes, "numFmtId"), &id))
        return true;
    if (!ts_reserve(&read->formats, &read->capacity, read->count + 1, sizeof(CustomFormat)))
        return false;
    read->formats[read->count++] = (CustomFormat){id, ts_meaning_of_format(code)};
    return true;
}

// A workbook's own format may take the id of one that is built in.
static NumberMeaning meaning_of_id(StylesRead *read, int64_t id) {
    if (read->count == 0)
        return ts_meaning_of_built_in(id);
    if (!read->sorted)
        qsort(read->formats, read->count, sizeof(CustomFormat), compare_ids);
    read->sorted = true;
    CustomFormat key = {.id = id};
    const CustomFormat *custom = bsearch(&key, read->formats, read->count, sizeof key, compare_ids);
    return custom ? custom->meaning : ts_meaning_of_built_in(id);
}

static bool add_style(StylesRead *read, XmlAttributes attributes) {
    CellStyles *styles = read->styles;
    if (!ts_reserve(&styles->meanings, &styles->capacity, styles->count + 1, 1))
        return false;
    int64_t id;
    bool has_format = ts_xml_index(ts_xml_attribute(attributes, "numFmtId"), &id);
    styles->meanings[styles->count++] = has_format ? meaning_of_id(read, id) : SHOWN_AS_NUMBER;
    return true;
}

static void note_list(StylesRead *read, const char *name, bool starts) {
    if (ts_xml_is(name, "numFmts"))
        read->in_formats = starts;
    else if (ts_xml_is(name, "cellXfs"))
        read->in_styles = starts;
}

static bool start_element(void *context, const char *name, XmlAttributes attributes) {
    StylesRead *read = context;
    note_list(read, name, true);
    if (read->in_formats && !read->sorted && ts_xml_is(name, "numFmt"))
        return add_format(read, attributes);
    if (read->in_styles && ts_xml_is(name, "xf"))
        return add_style(read, attributes);
    return true;
}

static bool end_element(void *context, const char *name) {
    note_list(context, name, false);
    return true;
}

bool ts_read_styles(const Blob *package, const char *path, CellStyles *styles) {
    static const XmlHandlers handlers = {.start = start_element, .end = end_element};
    StylesRead read = {.styles = styles};
    bool ok = ts_package_parse(package, path, &handlers, &read);
    ts_free(read.formats);
    return ok;
}

void ts_styles_free(CellStyles *styles) {
    ts_free(styles->meanings);
    *styles = (CellStyles){0};
}

int64_t ts_days_as_time(double days) {
    assert(fabs(days) < 1e8);
    return llround(days * (double)TS_DAY / MILLISECOND) * MILLISECOND;
}

bool ts_serial_as_time(double serial, bool from_1904, int64_t *time) {
    if (!(fabs(serial) < MAX_SERIAL))
        return false;
    int64_t epoch = from_1904 ? ts_days_from_date(1904, 1, 1) : ts_days_from_date(1899, 12, 30);
    // Excel counts a 29 February 1900 that never was. Earlier dates than 1900 come from programs that do not.
    if (!from_1904 && serial >= 1 && serial < SERIAL_OF_LEAP_DAY_1900)
        epoch++;
    *time = epoch * TS_DAY + ts_days_as_time(serial);
    return *time >= ts_days_from_date(1, 1, 1) * TS_DAY && *time < ts_days_from_date(10000, 1, 1) * TS_DAY;
}
