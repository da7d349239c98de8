#include "tensor/formats/tables/scan.h"

#include <inttypes.h>

#include "tensor/formats/io/decode.h"

enum { ENDS_LINE = 1, ENDS_CELL = 2, PADDING = 4, STARTS_NUMBER = 8 };

static bool is_letter(char byte) {
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

bool ts_is_delimiter(char byte) {
    return byte > 0 && !is_letter(byte) && !strchr("0123456789+-.\"\r\n", byte);
}

void ts_scanner_set_dialect(Scanner *scanner, Dialect dialect) {
    uint8_t *classes = scanner->classes;
    scanner->dialect = dialect;
    memset(classes, 0, sizeof scanner->classes);
    for (const char *p = "0123456789+-."; *p; p++)
        classes[(uint8_t)*p] = STARTS_NUMBER;
    classes[(uint8_t)dialect.delimiter] = ENDS_CELL;
    classes['\n'] = classes['\r'] = ENDS_LINE | ENDS_CELL;
    classes[' '] = dialect.delimiter == ' ' ? PADDING | ENDS_CELL : PADDING;
    if (dialect.delimiter != '\t')
        classes['\t'] = classes[' '];
}

void ts_scanner_set_text(Scanner *scanner, const char *text, size_t length, bool final, int64_t line) {
    scanner->at = text;
    scanner->end = text + length;
    scanner->final = final;
    scanner->line = line;
}

void ts_scanner_free(Scanner *scanner) {
    ts_free(scanner->cells);
    *scanner = (Scanner){0};
}

static inline bool is(const Scanner *scanner, const char *p, int class) {
    return scanner->classes[(uint8_t)*p] & class;
}

static inline const char *skip_padding(const Scanner *scanner, const char *p) {
    while (p < scanner->end && is(scanner, p, PADDING))
        p++;
    return p;
}

static inline const char *find(const Scanner *scanner, const char *p, int class) {
    while (p < scanner->end && !is(scanner, p, class))
        p++;
    return p;
}

static inline const char *scan_bare(const Scanner *scanner, const char *start, Cell *cell) {
    const char *number_end = NULL;
    if (start < scanner->end && is(scanner, start, STARTS_NUMBER))
        number_end = ts_scan_number(start, scanner->end, &cell->number);
    const char *p = find(scanner, number_end ? number_end : start, ENDS_CELL), *last = p;
    while (last != number_end && last > start && is(scanner, last - 1, PADDING))
        last--;
    cell->text = start;
    cell->length = (size_t)(last - start);
    cell->escaped = false;
    cell->plain = last == number_end;
    return p;
}

static const char *fail_quote(int64_t line) {
    return ts_fail_null("line %" PRId64 ": a quote opens a cell, and none closes it; if quotes are ordinary characters "
                        "here, use --no-quote (quote=false in load)",
                        line);
}

// Gives the end of the cell, or NULL on failure. `*line` counts the line breaks inside it.
static const char *scan_quoted(const Scanner *scanner, const char *start, Cell *cell, int64_t *line) {
    const char *p = start + 1, *end = scanner->end;
    int64_t first_line = *line;
    cell->escaped = false;
    for (; p < end; p++) {
        if (*p == '"') {
            if (p + 1 == end || p[1] != '"')
                break;
            cell->escaped = true;
            p++;
        }
        *line += *p == '\r' || (*p == '\n' && p[-1] != '\r');
    }
    if (p == end)
        return scanner->final ? fail_quote(first_line) : end;
    cell->text = start + 1;
    cell->length = (size_t)(p - cell->text);
    cell->plain = ts_parse_number(cell->text, cell->length, &cell->number);
    p = scanner->dialect.delimiter == ' ' ? p + 1 : skip_padding(scanner, p + 1);
    if (p == end || is(scanner, p, ENDS_CELL))
        return p;
    // The quotes were only part of the text, as in `"Big" Al`.
    return *line == first_line ? scan_bare(scanner, start, cell) : fail_quote(first_line);
}

static bool add_cell(Scanner *scanner) {
    if (scanner->count >= TS_MAX_COLUMNS)
        return ts_fail("line %" PRId64 " has more than %d cells", scanner->line, TS_MAX_COLUMNS);
    if (!ts_reserve(&scanner->cells, &scanner->capacity, scanner->count + 1, sizeof(Cell)))
        return false;
    scanner->capacity = (size_t)ts_min((int64_t)scanner->capacity, TS_MAX_COLUMNS);
    return true;
}

// Gives the end of the row, before its line break, or NULL on failure.
static const char *scan_cells(Scanner *scanner, const char *p, int64_t *line, bool *filled) {
    const char *end = scanner->end;
    for (;;) {
        if (scanner->count == scanner->capacity && !add_cell(scanner))
            return NULL;
        Cell *cell = &scanner->cells[scanner->count++];
        const char *start = p;
        p = p < end && *p == '"' && scanner->dialect.quote ? scan_quoted(scanner, p, cell, line)
                                                           : scan_bare(scanner, p, cell);
        *filled |= p != start;
        if (!p || p == end || is(scanner, p, ENDS_LINE))
            return p;
        p = skip_padding(scanner, p + 1);
        if (scanner->dialect.delimiter == ' ' && (p == end || is(scanner, p, ENDS_LINE)))
            return p;
    }
}

static bool is_rule(const Scanner *scanner, const char *start) {
    const char *p = start;
    while (p < scanner->end && ts_is_one_of(*p, "-+|: "))
        p++;
    return (p == scanner->end || is(scanner, p, ENDS_LINE)) && memmem(start, (size_t)(p - start), "---", 3);
}

static ScanResult kind_of_line(const Scanner *scanner, const char *p) {
    if (scanner->dialect.comments && p < scanner->end && *p == '#' && !ts_spreadsheet_error(p, scanner->end))
        return SCAN_COMMENT;
    return scanner->dialect.delimiter == '|' && is_rule(scanner, p) ? SCAN_RULE : SCAN_ROW;
}

ScanResult ts_scan_row(Scanner *scanner) {
    const char *end = scanner->end;
    if (scanner->at == end)
        return SCAN_END;
    if (scanner->after_cr) {
        scanner->after_cr = false;
        scanner->at += *scanner->at == '\n';
        return ts_scan_row(scanner);
    }
    const char *p = skip_padding(scanner, scanner->at);
    ScanResult kind = kind_of_line(scanner, p);
    if (scanner->dialect.framed && p < end && *p == '|')
        p = skip_padding(scanner, p + 1);
    bool filled = false;
    int64_t line = scanner->line;
    scanner->count = 0;
    p = kind == SCAN_ROW ? scan_cells(scanner, p, &line, &filled) : find(scanner, p, ENDS_LINE);
    if (!p)
        return SCAN_FAILED;
    if (p == end && !scanner->final)
        return SCAN_END;
    if (p < end && *p++ == '\r') {
        scanner->after_cr = p == end && !scanner->final;
        p += p < end && *p == '\n';
    }
    scanner->at = p;
    scanner->row_line = scanner->line;
    scanner->line = line + 1;
    return kind == SCAN_ROW && !filled ? SCAN_BLANK : kind;
}

size_t ts_spreadsheet_error(const char *text, const char *end) {
    static const char *const errors[] = {
        "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#ERROR!", "#FIELD!",
        // Spreadsheets translate them: German, French, Italian and Portuguese, Dutch, and Spanish in two encodings.
        "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#VALORE!", "#VALOR!", "#RIF!",
        "#NOME?", "#N/B", "#DEEL/0!", "#WAARDE!", "#GETAL!", "#VERW!", "#NAAM?", "#¡DIV/0!", "#¡VALOR!", "#¡REF!",
        "#¡NUM!", "#¿NOMBRE?", "#\241DIV/0!", "#\241VALOR!", "#\241REF!", "#\241NUM!", "#\277NOMBRE?"};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        size_t length = strlen(errors[i]);
        if ((size_t)(end - text) >= length && strncasecmp(text, errors[i], length) == 0 &&
            (text + length == end || !is_letter(text[length])))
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

String *ts_cell_string(const Cell *cell, const Dialect *dialect) {
    bool guarded = cell->length > 1 && cell->text[0] == '\'' && dialect->delimiter != '\t' &&
                   ts_is_formula(cell->text, cell->length);
    String *string = ts_decode_string(cell->text + guarded, cell->length - guarded);
    if (string && cell->escaped) {
        size_t kept = 0;
        for (size_t at = 0; at < string->length; at += string->bytes[at] == '"' ? 2 : 1)
            string->bytes[kept++] = string->bytes[at];
        string->length = kept;
        string->bytes[kept] = '\0';
    }
    return string;
}
