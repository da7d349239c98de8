#include "tensor/formats/tables/known.h"

#include <stdio.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/tables/header.h"
#include "tensor/formats/tables/messages.h"

enum {
    KINDS = SEEN_TEXT | SEEN_BOOL | SEEN_NUMBER | SEEN_MISSING | SEEN_FRACTION | SEEN_TIME,
    SIZES = SEEN_BIG | SEEN_HUGE | SEEN_ROUNDED,
    MARKS = SEEN_POINT | SEEN_COMMA,
};

#define QUOTED(string) TS_QUOTE((string)->bytes, (string)->length)
#define ESCAPED(string) TS_ESCAPE((string)->bytes, (string)->length)

static void release_marks(const KnownMarks *marks) {
    ts_string_release(marks->with_commas);
    ts_string_release(marks->in_doubt);
}

void ts_known_free(KnownColumns *known) {
    for (size_t i = 0; known->names && i < known->count; i++)
        ts_string_release(known->names[i]);
    ts_free(known->names);
    ts_free(known->seen);
    ts_string_release(known->source);
    ts_string_release(known->top);
    for (size_t i = 0; i < sizeof known->marks / sizeof *known->marks; i++)
        release_marks(&known->marks[i]);
    *known = (KnownColumns){0};
}

HeaderOption ts_expected_header(const KnownColumns *known, const TableLayout *layout, const TableCell *cells) {
    if (known->names)
        return TS_HEADER_PRESENT;
    // Rows that happen to be all text are no sign of a header, where the others have none.
    if (known->count > 1 && !ts_has_text_above_values(layout, cells))
        return TS_HEADER_ABSENT;
    return TS_HEADER_DETECT;
}

// Where a column of the layout is among the known ones, or -1.
static int64_t known_position(const KnownColumns *known, const TableLayout *layout, size_t index) {
    if (!known->names)
        return (int64_t)index;
    // The search starts where the name usually is.
    for (size_t step = 0; step < known->count; step++) {
        size_t position = (index + step) % known->count;
        if (ts_string_compare(known->names[position], layout->columns[index].name) == 0)
            return (int64_t)position;
    }
    return -1;
}

static bool has_column(const TableLayout *layout, const String *name) {
    for (size_t i = 0; i < layout->count; i++)
        if (ts_string_compare(layout->columns[i].name, name) == 0)
            return true;
    return false;
}

// For a layout that lacks one of the known names, or has another.
static bool fail_names(const KnownColumns *known, const TableLayout *layout) {
    assert(known->names);
    for (size_t i = 0; i < known->count; i++)
        if (!has_column(layout, known->names[i]))
            return ts_fail("its header lacks the column %s, which %s has; each file needs a header with the same names",
                           QUOTED(known->names[i]), ESCAPED(known->source));
    size_t extra = 0;
    while (known_position(known, layout, extra) >= 0)
        extra++;
    return ts_fail("it has the column %s, which %s lacks; each file needs a header with the same names",
                   QUOTED(layout->columns[extra].name), ESCAPED(known->source));
}

static bool is_top(const KnownColumns *known, const String *text) {
    return known->top && text && ts_string_compare(known->top, text) == 0;
}

static bool gains_header(const KnownColumns *known, const TableLayout *layout) {
    return known->may_gain_header && layout->count == 1 && is_top(known, layout->columns[0].name);
}

static bool check_columns(const KnownColumns *known, const TableLayout *layout) {
    if (!known->names && layout->header)
        return ts_fail("it has a header, and %s has none; use %s or %s if they are alike", ESCAPED(known->source),
                       layout->host->header, layout->host->no_header);
    if (!known->names && layout->count != known->count)
        return ts_fail("it has %zu column%s, and %s has %zu", layout->count, layout->count == 1 ? "" : "s",
                       ESCAPED(known->source), known->count);
    assert(layout->header == (known->names != NULL));
    for (size_t i = 0; i < layout->count; i++)
        if (known_position(known, layout, i) < 0)
            return fail_names(known, layout);
    return layout->count == known->count || fail_names(known, layout);
}

// What a column takes over from the earlier inputs. Their decimal mark counts only if those with its delimiter have
// `shown` it, and the column has no numbers without it. Once they have had the warning about rounding, it needs no
// other.
static Evidence inherited(Evidence known, Evidence own, Evidence shown) {
    Evidence wanted = KINDS;
    if (!(known & (SEEN_MISSING | SEEN_FRACTION | SEEN_HUGE)))
        wanted |= SIZES;
    bool needs_mark = (own & (SEEN_EITHER_COMMA | SEEN_DOTTED)) && !(own & MARKS);
    if (needs_mark && (known & MARKS) != MARKS)
        wanted |= shown & MARKS;
    return known & wanted;
}

bool ts_recall_columns(const KnownColumns *known, TableLayout *layout) {
    if (known->count == 0 || layout->count == 0 || gains_header(known, layout))
        return true;
    if (!check_columns(known, layout))
        return false;
    // Inputs that all start with the same text probably have it as their header.
    layout->doubtful_values |= layout->rows > 1 && is_top(known, layout->top);
    Evidence shown = known->marks[(size_t)layout->dialect.delimiter].shown;
    for (size_t i = 0; i < layout->count; i++) {
        TableColumn *column = &layout->columns[i];
        int64_t position = known_position(known, layout, i);
        column->shift = position - (int64_t)i;
        column->seen |= inherited(known->seen[position], column->seen, shown);
    }
    ts_decide_columns(layout->columns, layout->count, layout->decimal);
    return true;
}

static bool start_knowing(KnownColumns *known, const TableLayout *layout, const Input *input) {
    assert(known->count == 0);
    known->source = ts_string_retain(input->name);
    known->top = ts_string_retain(layout->top);
    known->may_gain_header = layout->top != NULL;
    known->seen = ts_alloc_zeroed(layout->count, sizeof(Evidence));
    if (!known->seen)
        return false;
    if (layout->header) {
        known->names = ts_alloc_array(layout->count, sizeof(String *));
        if (!known->names)
            return false;
        for (size_t i = 0; i < layout->count; i++)
            known->names[i] = ts_string_retain(layout->columns[i].name);
    }
    known->count = layout->count;
    return true;
}

// A column's evidence, with what was decided from it and from the other columns of its table.
static Evidence conclusion(const TableColumn *column) {
    if (column->dtype == TS_STR)
        return column->seen | SEEN_TEXT;
    return column->decimal_comma ? column->seen | SEEN_COMMA : column->seen;
}

static bool turns_to_text(Evidence before, Evidence after) {
    return before != 0 && !(before & SEEN_TEXT) && (after & SEEN_TEXT);
}

static bool remember_column(KnownColumns *known, const TableLayout *layout, size_t index, bool row_by_row) {
    Evidence *seen = &known->seen[known_position(known, layout, index)];
    Evidence before = *seen;
    *seen |= conclusion(&layout->columns[index]);
    bool gaps_turn_to_dates = before == SEEN_MISSING && (*seen & SEEN_TIME);
    if (!turns_to_text(before, *seen) && !gaps_turn_to_dates)
        return true;
    if (!row_by_row) {
        known->revision++;
        return true;
    }
    if (before == SEEN_MISSING)
        return true;
    return ts_fail("column %zu is text, which does not fit the %s of the files before it; %s reads it as text in all",
                   index + 1, ts_kind_of_cells(before), ts_text_option(layout, index, true).text);
}

bool ts_remember_columns(KnownColumns *known, const TableLayout *layout, const Input *input, bool row_by_row) {
    if (layout->count == 0)
        return true;
    if (gains_header(known, layout)) {
        int64_t revision = known->revision + 1;
        ts_known_free(known);
        known->revision = revision;
    }
    if (known->count == 0 && !start_knowing(known, layout, input))
        return false;
    if (!check_columns(known, layout))
        return false;
    bool is_lone_top = layout->rows == 1 && input->ended && is_top(known, layout->top);
    if (row_by_row && !is_lone_top)
        known->may_gain_header = false;
    if (layout->count == 1 && (layout->header || (layout->top && !is_lone_top)))
        known->delimiter = layout->dialect.delimiter;
    for (size_t i = 0; i < layout->count; i++)
        if (!remember_column(known, layout, i, row_by_row))
            return false;
    return true;
}

static bool fail_marks(const KnownColumns *known, const KnownMarks *marks, const ReaderHost *host) {
    const String *name = known->names ? known->names[marks->position] : NULL;
    return ts_fail("column %s can be read two ways, since %s has a number such as %s in it and %s has decimal commas; "
                   "say which mark is decimal with %s",
                   ts_column_label(name, marks->position).text, ESCAPED(marks->in_doubt), marks->example,
                   ESCAPED(marks->with_commas), host->either_decimal);
}

bool ts_compare_marks(KnownColumns *known, const TableLayout *layout, const Input *input, bool finished) {
    if (layout->decimal != TS_DECIMAL_DETECT)
        return true;
    KnownMarks *kept = &known->marks[(size_t)layout->dialect.delimiter];
    KnownMarks marks = *kept; // which borrows its names
    if (marks.in_doubt && (known->seen[marks.position] & SEEN_TEXT))
        marks.in_doubt = NULL;
    if (!marks.with_commas && ts_shows_decimal_commas(layout->columns, layout->count))
        marks.with_commas = input->name;
    for (size_t i = 0; i < layout->count; i++) {
        const TableColumn *column = &layout->columns[i];
        marks.shown |= column->seen;
        if (marks.in_doubt || !ts_is_ambiguous(column, true))
            continue;
        marks.in_doubt = input->name;
        marks.position = (size_t)known_position(known, layout, i);
        snprintf(marks.example, sizeof marks.example, "%s", ts_doubtful_number(column));
    }
    if (marks.in_doubt && marks.with_commas)
        return fail_marks(known, &marks, layout->host);
    if (finished) {
        ts_string_retain(marks.with_commas);
        ts_string_retain(marks.in_doubt);
        release_marks(kept);
        *kept = marks;
    }
    return true;
}
