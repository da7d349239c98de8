#include "tensor/formats/tables/scan.h"

#include <inttypes.h>
#include <math.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/tables/aligned/split.h"
#include "tensor/formats/xlsx/transcript.h"

// The classes of bytes.
enum { ENDS_LINE = 1, ENDS_CELL = 2, PADDING = 4, STARTS_NUMBER = 8 };

static bool is_letter(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

bool ts_is_delimiter(char byte) {
    bool is_ascii = (signed char)byte > 0;
    return is_ascii && !is_letter(byte) && !ts_is_one_of(byte, "0123456789+-.\"\r\n");
}

bool ts_delimiter_named(const char *text, char *delimiter) {
    if (strcmp(text, "\\t") == 0 || strcmp(text, "tab") == 0) {
        *delimiter = '\t';
        return true;
    }
    if (strlen(text) != 1 || !ts_is_delimiter(text[0]))
        return ts_fail("a delimiter is one ASCII character that cannot be in a number or a word, got %s",
                       TS_QUOTE(text, strlen(text)));
    *delimiter = text[0];
    return true;
}

bool ts_gap_spelled(const char *text, GapSpelling *gap) {
    size_t length = strlen(text);
    if (length > TS_MAX_GAP_SPELLING)
        return ts_fail("the spelling of a gap has at most %d bytes, got %s", TS_MAX_GAP_SPELLING,
                       TS_QUOTE(text, length));
    *gap = (GapSpelling){.given = true, .length = length, .number = NAN};
    memcpy(gap->text, text, length);
    ParsedNumber number;
    // Past 2^53, several integers share one double.
    if (ts_parse_number(text, length, &number) && fabs(number.real) < 0x1p53)
        gap->number = number.real;
    return true;
}

void ts_scanner_set_dialect(TableScanner *scanner, Dialect dialect) {
    uint8_t *classes = scanner->classes;
    scanner->dialect = dialect;
    memset(classes, 0, sizeof scanner->classes);
    for (const char *p = "0123456789+-."; *p; p++)
        classes[(uint8_t)*p] = STARTS_NUMBER;
    classes[(uint8_t)dialect.delimiter] = ENDS_CELL;
    classes['\n'] = ENDS_LINE | ENDS_CELL;
    classes['\r'] = ENDS_LINE | ENDS_CELL;
    classes[' '] |= PADDING;
    if (dialect.delimiter != '\t')
        classes['\t'] = classes[' '];
}

void ts_scanner_set_text(TableScanner *scanner, const char *text, size_t length, bool final, int64_t line) {
    scanner->at = text;
    scanner->end = text + length;
    scanner->final = final;
    scanner->line = line;
}

void ts_scanner_move_to(TableScanner *scanner, const char *at, int64_t line) {
    assert(at <= scanner->end);
    scanner->at = at;
    scanner->line = line;
    scanner->after_cr = false;
}

void ts_scanner_free(TableScanner *scanner) {
    ts_free(scanner->cells);
    *scanner = (TableScanner){0};
}

static inline bool has_class(const TableScanner *scanner, const char *p, int class) {
    return scanner->classes[(uint8_t)*p] & class;
}

static inline bool is_at_line_end(const TableScanner *scanner, const char *p) {
    return p == scanner->end || has_class(scanner, p, ENDS_LINE);
}

static inline const char *skip_padding(const TableScanner *scanner, const char *p) {
    while (p < scanner->end && has_class(scanner, p, PADDING))
        p++;
    return p;
}

static inline const char *find_class(const TableScanner *scanner, const char *p, int class) {
    while (p < scanner->end && !has_class(scanner, p, class))
        p++;
    return p;
}

// Scans a cell without quotes, and gives its end.
static inline const char *scan_bare(const TableScanner *scanner, const char *start, TableCell *cell) {
    const char *number_end = NULL;
    if (start < scanner->end && has_class(scanner, start, STARTS_NUMBER))
        number_end = ts_scan_number(start, scanner->end, &cell->number);
    const char *cell_end = find_class(scanner, number_end ? number_end : start, ENDS_CELL);
    const char *text_end = cell_end;
    while (text_end != number_end && text_end > start && has_class(scanner, text_end - 1, PADDING))
        text_end--;
    cell->text = start;
    cell->length = (size_t)(text_end - start);
    cell->escaped = false;
    cell->plain = text_end == number_end;
    return cell_end;
}

static const char *fail_quote(const TableScanner *scanner, int64_t line) {
    return ts_fail_null("line %" PRId64 ": a quote opens a cell, and none closes it; "
                        "if quotes are ordinary characters here, use %s",
                        line, scanner->host->no_quote);
}

// Gives `end` if no quote closes the cell. It notes doubled quotes in the cell, and counts line breaks in `*line`.
static const char *find_closing_quote(const char *p, const char *end, TableCell *cell, int64_t *line) {
    cell->escaped = false;
    for (; p < end; p++) {
        if (*p == '"') {
            bool doubled = p + 1 < end && p[1] == '"';
            if (!doubled)
                break;
            cell->escaped = true;
            p++;
        }
        *line += *p == '\r' || (*p == '\n' && p[-1] != '\r');
    }
    return p;
}

// Scans a cell that starts with a quote, and gives its end, or NULL on failure.
static const char *scan_quoted(const TableScanner *scanner, const char *start, TableCell *cell, int64_t *line) {
    int64_t first_line = *line;
    const char *closing = find_closing_quote(start + 1, scanner->end, cell, line);
    if (closing == scanner->end)
        return scanner->final ? fail_quote(scanner, first_line) : closing;
    cell->text = start + 1;
    cell->length = (size_t)(closing - cell->text);
    cell->plain = ts_parse_number(cell->text, cell->length, &cell->number);

    const char *after = closing + 1;
    if (scanner->dialect.delimiter != ' ')
        after = skip_padding(scanner, after);
    if (after == scanner->end || has_class(scanner, after, ENDS_CELL))
        return after;
    if (*line != first_line)
        return fail_quote(scanner, first_line);
    // The quotes were only part of the text, as in `"Big" Al`.
    return scan_bare(scanner, start, cell);
}

// The capacity never passes the limit, so the limit needs checking only when the cells are full.
static bool grow_cells(TableScanner *scanner) {
    if (scanner->count >= TS_MAX_COLUMNS)
        return ts_fail("line %" PRId64 " has more than %d cells", scanner->line, TS_MAX_COLUMNS);
    if (!ts_reserve(&scanner->cells, &scanner->capacity, scanner->count + 1, sizeof(TableCell)))
        return false;
    scanner->capacity = (size_t)ts_min((int64_t)scanner->capacity, TS_MAX_COLUMNS);
    return true;
}

// Gives the end of the row, before its line break, or NULL on failure.
static const char *scan_cells(TableScanner *scanner, const char *p, int64_t *line, bool *filled) {
    const char *end = scanner->end;
    for (;;) {
        if (scanner->count == scanner->capacity && !grow_cells(scanner))
            return NULL;
        TableCell *cell = &scanner->cells[scanner->count++];
        cell->type = CELL_UNTYPED;
        const char *start = p;
        if (p < end && *p == '"' && scanner->dialect.quote)
            p = scan_quoted(scanner, p, cell, line);
        else
            p = scan_bare(scanner, p, cell);
        *filled |= p != start;
        if (!p || is_at_line_end(scanner, p))
            return p;
        p = skip_padding(scanner, p + 1);
        // Blanks at the end of a line start no further cell, as a comma there does.
        if (scanner->dialect.delimiter == ' ' && is_at_line_end(scanner, p))
            return p;
    }
}

static void mark_gaps(TableScanner *scanner) {
    const GapSpelling *gap = scanner->dialect.gap;
    for (TableCell *cell = scanner->cells; cell < scanner->cells + scanner->count; cell++) {
        bool same_text = cell->length == gap->length && memcmp(cell->text, gap->text, gap->length) == 0;
        if (same_text || (cell->plain && cell->number.real == gap->number)) {
            cell->type = CELL_GAP;
            cell->plain = false;
        }
    }
}

static bool is_ruled_line(const TableScanner *scanner, const char *start) {
    const char *p = start;
    while (p < scanner->end && ts_is_one_of(*p, "-+|: "))
        p++;
    return is_at_line_end(scanner, p) && memmem(start, (size_t)(p - start), "---", 3);
}

static bool is_comment(const TableScanner *scanner, const char *p) {
    if (p == scanner->end || *p != '#' || ts_spreadsheet_error(p, scanner->end))
        return false;
    // A gap may be spelled with a `#` too.
    const GapSpelling *gap = scanner->dialect.gap;
    size_t length = (size_t)(find_class(scanner, p, ENDS_CELL) - p);
    return !gap || length != gap->length || memcmp(p, gap->text, length) != 0;
}

static ScanResult kind_of_line(const TableScanner *scanner, const char *p) {
    if (scanner->dialect.comments && is_comment(scanner, p))
        return SCAN_COMMENT;
    bool may_be_ruled = scanner->dialect.delimiter == '|' || scanner->dialect.alignment.count > 0;
    if (may_be_ruled && is_ruled_line(scanner, p))
        return SCAN_RULE;
    return SCAN_ROW;
}

// Moves the scanner past the line break at `p`, if there is one.
static void pass_line_end(TableScanner *scanner, const char *p) {
    scanner->at = p;
    if (p == scanner->end)
        return;
    scanner->at++;
    if (*p != '\r')
        return;
    if (scanner->at == scanner->end)
        scanner->after_cr = !scanner->final;
    else if (*scanner->at == '\n')
        scanner->at++;
}

ScanResult ts_scan_row(TableScanner *scanner) {
    const char *end = scanner->end;
    if (scanner->after_cr && scanner->at < end) {
        scanner->after_cr = false;
        if (*scanner->at == '\n')
            scanner->at++;
    }
    if (scanner->at == end)
        return SCAN_END;
    const char *p = skip_padding(scanner, scanner->at);
    ScanResult kind = kind_of_line(scanner, p);
    if (scanner->dialect.framed && p < end && *p == '|')
        p = skip_padding(scanner, p + 1);

    bool filled = false;
    int64_t last_line = scanner->line;
    scanner->count = 0;
    if (scanner->dialect.sheet_columns > 0) {
        p = ts_scan_transcript(scanner, p, &filled);
    } else if (kind == SCAN_ROW && scanner->dialect.alignment.count > 0) {
        p = ts_scan_aligned(scanner, scanner->at, &filled);
    } else if (kind == SCAN_ROW) {
        p = scan_cells(scanner, p, &last_line, &filled);
    } else {
        scanner->hash = p;
        p = find_class(scanner, p, ENDS_LINE);
    }
    if (!p)
        return SCAN_FAILED;
    if (p == end && !scanner->final)
        return SCAN_END;

    pass_line_end(scanner, p);
    scanner->row_line = scanner->line;
    scanner->line = last_line + 1;
    if (kind == SCAN_ROW && !filled)
        return SCAN_BLANK;
    if (kind == SCAN_ROW && scanner->dialect.gap)
        mark_gaps(scanner);
    return kind;
}

size_t ts_spreadsheet_error(const char *text, const char *end) {
    static const char *const errors[] = {
        "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#ERROR!", "#FIELD!",
        // Spreadsheets translate them: German, French, Italian and Portuguese, Dutch, and Spanish.
        "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#VALORE!", "#VALOR!", "#RIF!",
        "#NOME?", "#N/B", "#DEEL/0!", "#WAARDE!", "#GETAL!", "#VERW!", "#NAAM?", "#¡DIV/0!", "#¡VALOR!", "#¡REF!",
        "#¡NUM!", "#¿NOMBRE?"};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        size_t length = strlen(errors[i]);
        if ((size_t)(end - text) < length || strncasecmp(text, errors[i], length) != 0)
            continue;
        // `#nvidia` is not the error `#NV`.
        if (text + length == end || !is_letter(text[length]))
            return length;
    }
    return 0;
}

bool ts_is_formula(const char *text, size_t length) {
    size_t at = 0;
    while (at < length && text[at] == '\'')
        at++;
    return at < length && ts_is_one_of(text[at], "=+-@\t\r");
}

size_t ts_closing_apostrophes(const char *text, size_t length) {
    size_t stem = length;
    while (stem > 0 && text[stem - 1] == '\'')
        stem--;
    return memchr(text, '\'', stem) ? 0 : length - stem;
}

static void undouble_quotes(String *string) {
    size_t kept = 0;
    for (size_t at = 0; at < string->length; at++) {
        string->bytes[kept++] = string->bytes[at];
        if (string->bytes[at] == '"')
            at++;
    }
    string->length = kept;
    string->bytes[kept] = '\0';
}

String *ts_cell_string(const TableCell *cell, const Dialect *dialect) {
    const char *text = cell->text;
    size_t length = cell->type == CELL_GAP ? 0 : cell->length;
    if (length > 1 && text[0] == '\'' && dialect->delimiter != '\t' && ts_is_formula(text, length)) {
        size_t closing = ts_closing_apostrophes(text + 1, length - 1);
        if (closing != 1) {
            text++;
            length -= closing > 1 ? 2 : 1;
        }
    }
    String *string = ts_string_new(text, length);
    if (string && cell->escaped && dialect->sheet_columns > 0)
        ts_restore_transcribed(string);
    else if (string && cell->escaped)
        undouble_quotes(string);
    return string;
}
