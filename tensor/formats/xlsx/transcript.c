#include "tensor/formats/xlsx/transcript.h"

#include "tensor/core/time/datetime.h"

static const char type_letters[] = {[CELL_UNTYPED] = 'N', [CELL_GAP] = 'E', [CELL_TEXT] = 'T', [CELL_TIME] = 'D'};

// A tab, an LF or a CR is replaced by itself with these bits set, which gives a byte from 0xf9 on.
enum { REPLACED = 0xf0, FIRST_REPLACED = REPLACED | '\t' };

static bool ends_cell(char byte) {
    return byte == '\t' || ts_is_line_end(byte);
}

void ts_transcribe_cell(Transcript *transcript, int32_t row, int32_t column, CellType type, const char *text,
                        size_t length) {
    assert(row >= 1 && row >= transcript->row && column >= 0 && column < TS_SHEET_COLUMNS && length > 0);
    Sink *sink = &transcript->text;
    if (row == transcript->row)
        ts_sink_byte(sink, '\t');
    else
        ts_sink_repeat(sink, '\n', (size_t)(row - ts_max(transcript->row, 1)));
    transcript->row = row;
    transcript->extent->last_row[column] = row;
    ts_sink_int(sink, column);
    ts_sink_byte(sink, type_letters[type]);
    for (size_t i = 0; i < length; i++)
        ts_sink_byte(sink, (char)(ends_cell(text[i]) ? text[i] | REPLACED : text[i]));
}

void ts_restore_transcribed(String *text) {
    for (size_t i = 0; i < text->length; i++)
        if ((uint8_t)text->bytes[i] >= FIRST_REPLACED)
            text->bytes[i] = (char)(text->bytes[i] & ~REPLACED);
}

Dialect ts_transcript_dialect(const SheetExtent *extent, int64_t first_row) {
    size_t first = 0;
    size_t last = TS_SHEET_COLUMNS - 1;
    while (first < last && extent->last_row[first] < first_row)
        first++;
    while (last > first && extent->last_row[last] < first_row)
        last--;
    return (Dialect){'\t', .first_column = first, .sheet_columns = last - first + 1};
}

// Reads a cell that ends at `end` from its letter on.
static TableCell read_cell(const char *letter, const char *end) {
    const char *found = memchr(type_letters, *letter, sizeof type_letters);
    assert(found);
    TableCell cell = {
        .text = letter + 1, .length = (size_t)(end - letter - 1), .type = (uint8_t)(found - type_letters)};
    if (cell.type == CELL_UNTYPED)
        cell.plain = ts_parse_number(cell.text, cell.length, &cell.number);
    if (cell.type == CELL_TIME)
        ts_parse_time(cell.text, cell.length, &cell.number.integer);
    for (size_t i = 0; cell.type == CELL_TEXT && i < cell.length; i++)
        cell.escaped |= (uint8_t)cell.text[i] >= FIRST_REPLACED;
    return cell;
}

static bool clear_row(TableScanner *scanner, const char *line) {
    size_t count = scanner->dialect.sheet_columns;
    if (!ts_reserve(&scanner->cells, &scanner->capacity, count, sizeof(TableCell)))
        return false;
    for (size_t i = 0; i < count; i++)
        scanner->cells[i] = (TableCell){.text = line};
    scanner->count = count;
    return true;
}

const char *ts_scan_transcript(TableScanner *scanner, const char *p, bool *filled) {
    const Dialect *dialect = &scanner->dialect;
    const char *line_end = memchr(p, '\n', (size_t)(scanner->end - p));
    // Part of a line may end in part of a cell.
    if (!line_end && !scanner->final)
        return scanner->end;
    if (!line_end)
        line_end = scanner->end;
    const char *line = p;
    while (p < line_end) {
        size_t column = 0;
        for (; *p >= '0' && *p <= '9'; p++)
            column = 10 * column + (size_t)(*p - '0');
        const char *tab = memchr(p, '\t', (size_t)(line_end - p));
        if (column >= dialect->first_column && column - dialect->first_column < dialect->sheet_columns) {
            if (!*filled && !clear_row(scanner, line))
                return NULL;
            *filled = true;
            scanner->cells[column - dialect->first_column] = read_cell(p, tab ? tab : line_end);
        }
        p = tab ? tab + 1 : line_end;
    }
    return line_end;
}
