// The cells are `c` elements within `row`s within `sheetData`. Either may give its place in an `r` attribute, and
// otherwise follows the one before. A cell has a formula in `f`, and a value in `v` or a string in `is`.
#include "tensor/formats/xlsx/worksheet.h"

#include <stdio.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/xlsx/cells.h"

enum { LETTERS = 26, MAX_COLUMN_LETTERS = 3 };

typedef struct {
    char text[sizeof "XFD" + TS_NUMBER_MAX];
} CellName;

// For the warnings.
typedef struct {
    int64_t count;
    CellName first;
} CellTally;

// An input that gives the transcript as the XML is parsed.
typedef struct {
    Input input;
    const Workbook *workbook;
    XmlReader *xml;
    bool finished;
    Transcript transcript;
    size_t given; // of the transcript's text

    bool in_data, in_cell, in_value;
    RichText rich;
    StoredCell cell;
    bool has_formula, has_value;
    CellTally without_value, zero, computed; // the formulas, by what is stored for them
} WorksheetReader;

static CellName cell_name(const StoredCell *cell) {
    char letters[MAX_COLUMN_LETTERS + 1] = "";
    char *first = letters + MAX_COLUMN_LETTERS;
    for (int rest = cell->column + 1; rest > 0; rest = (rest - 1) / LETTERS)
        *--first = (char)('A' + (rest - 1) % LETTERS);
    CellName name;
    snprintf(name.text, sizeof name.text, "%s%d", first, (int)cell->row);
    return name;
}

static bool blame_cell(const StoredCell *cell) {
    if (ts_error_status() == TS_INVALID)
        ts_error_prefix("cell %s: ", cell_name(cell).text);
    return false;
}

static bool move_to_row(WorksheetReader *reader, int64_t row) {
    if (row < 1 || row > TS_SHEET_ROWS)
        return ts_fail("it has a row %lld, and a sheet's rows are 1 to %d", (long long)row, TS_SHEET_ROWS);
    reader->cell.row = (int32_t)row;
    return true;
}

static bool start_row(WorksheetReader *reader, XmlAttributes attributes) {
    const char *place = ts_xml_attribute(attributes, "r");
    int64_t row = reader->cell.row + 1;
    if (place && !ts_xml_index(place, &row))
        return ts_fail("it has a row numbered %s", TS_QUOTE(place, strlen(place)));
    reader->cell.column = -1;
    return move_to_row(reader, row);
}

// Reads a place such as `AB12`.
static bool parse_place(const char *place, int64_t *row, int64_t *column) {
    size_t letters = strspn(place, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
    if (letters == 0 || letters > MAX_COLUMN_LETTERS || !ts_xml_index(place + letters, row))
        return ts_fail("it has a cell at %s, which is no place in a sheet", TS_QUOTE(place, strlen(place)));
    int64_t number = 0;
    for (size_t i = 0; i < letters; i++)
        number = LETTERS * number + (place[i] | ('a' - 'A')) - 'a' + 1;
    *column = number - 1;
    return true;
}

static bool move_to_cell(WorksheetReader *reader, const char *place) {
    int64_t row = reader->cell.row;
    int64_t column = reader->cell.column + 1;
    if (place && !parse_place(place, &row, &column))
        return false;
    if (column >= TS_SHEET_COLUMNS)
        return ts_fail("row %lld has a cell past the %d columns of a sheet", (long long)row, TS_SHEET_COLUMNS);
    if (row < reader->transcript.row)
        return ts_fail("its row %lld comes after row %d; open it in a spreadsheet and save it again", (long long)row,
                       (int)reader->transcript.row);
    reader->cell.column = (int32_t)column;
    return move_to_row(reader, row);
}

static bool start_cell(WorksheetReader *reader, XmlAttributes attributes) {
    StoredCell *cell = &reader->cell;
    if (!move_to_cell(reader, ts_xml_attribute(attributes, "r")))
        return false;
    if (!ts_xml_index(ts_xml_attribute(attributes, "s"), &cell->style))
        cell->style = 0;
    cell->value.length = 0;
    reader->in_cell = true;
    reader->has_formula = false;
    reader->has_value = false;
    return ts_stored_type_named(ts_xml_attribute(attributes, "t"), &cell->type) || blame_cell(cell);
}

static void tally(CellTally *cells, const StoredCell *cell) {
    if (cells->count == 0)
        cells->first = cell_name(cell);
    cells->count++;
}

// Only a formula that gives text can have an empty value.
static void note_formula(WorksheetReader *reader) {
    StoredCell *cell = &reader->cell;
    if (cell->value.length == 0 && !(reader->has_value && cell->type == STORED_TEXT)) {
        tally(&reader->without_value, cell);
        cell->type = STORED_ERROR;
        ts_sink_text(&cell->value, "#N/A");
    } else if (cell->type == STORED_NUMBER && cell->value.length == 1 && cell->value.data[0] == '0') {
        tally(&reader->zero, cell);
    } else {
        tally(&reader->computed, cell);
    }
}

static bool end_cell(WorksheetReader *reader) {
    reader->in_cell = false;
    reader->in_value = false;
    reader->rich = (RichText){0};
    if (reader->has_formula)
        note_formula(reader);
    if (!ts_sink_ok(&reader->cell.value))
        return false;
    if (!ts_transcribe_stored(&reader->transcript, reader->workbook, &reader->cell))
        return blame_cell(&reader->cell);
    return ts_sink_ok(&reader->transcript.text);
}

static void enter_within_cell(WorksheetReader *reader, const char *name) {
    reader->in_value = ts_xml_is(name, "v");
    reader->has_formula |= ts_xml_is(name, "f");
    // Some programs store an inline string as a value too.
    if (reader->in_value || ts_xml_is(name, "is")) {
        reader->has_value = true;
        reader->cell.value.length = 0;
    }
    if (ts_xml_is(name, "is"))
        reader->cell.type = STORED_TEXT;
    ts_rich_text_element(&reader->rich, name, true);
}

static bool start_element(void *context, const char *name, XmlAttributes attributes) {
    WorksheetReader *reader = context;
    if (reader->in_cell)
        enter_within_cell(reader, name);
    else if (!reader->in_data)
        reader->in_data = ts_xml_is(name, "sheetData");
    else if (ts_xml_is(name, "c"))
        return start_cell(reader, attributes);
    else if (ts_xml_is(name, "row"))
        return start_row(reader, attributes);
    return true;
}

static bool end_element(void *context, const char *name) {
    WorksheetReader *reader = context;
    if (reader->in_cell && ts_xml_is(name, "c"))
        return end_cell(reader);
    reader->in_value = false;
    ts_rich_text_element(&reader->rich, name, false);
    if (ts_xml_is(name, "sheetData"))
        reader->in_data = false;
    return true;
}

static bool add_text(void *context, const char *text, size_t length) {
    WorksheetReader *reader = context;
    if (reader->in_value || ts_rich_text_is_open(&reader->rich))
        ts_sink_write(&reader->cell.value, text, length);
    return ts_sink_ok(&reader->cell.value);
}

static int64_t pull_transcript(Input *input, char *to, size_t capacity, int wait_ms) {
    (void)wait_ms;
    WorksheetReader *reader = (WorksheetReader *)input;
    Sink *text = &reader->transcript.text;
    while (reader->given == text->length) {
        if (reader->finished)
            return TS_PULL_END;
        text->length = 0;
        reader->given = 0;
        if (!ts_xml_step(reader->xml, &reader->finished))
            return TS_PULL_FAILED;
    }
    size_t count = (size_t)ts_min(capacity, text->length - reader->given);
    memcpy(to, text->data + reader->given, count);
    reader->given += count;
    return (int64_t)count;
}

static void close_reader(Input *input) {
    WorksheetReader *reader = (WorksheetReader *)input;
    ts_xml_free(reader->xml);
    ts_sink_free(&reader->transcript.text);
    ts_sink_free(&reader->cell.value);
}

// Libraries that write workbooks compute nothing. They store no value for a formula, or a 0.
static void warn_of_formulas(const WorksheetReader *reader, const Input *file) {
    const char *remedy = "have a spreadsheet compute the workbook, and save it from there";
    if (reader->without_value.count > 0)
        ts_input_warn(file, "the formula in cell %s has no stored value, so it and any like it are gaps; %s",
                      reader->without_value.first.text, remedy);
    else if (reader->workbook->uncomputed && reader->zero.count > 0 && reader->computed.count == 0)
        ts_input_warn(file, "every formula, from cell %s on, has the stored value 0, and may never have been run; %s",
                      reader->zero.first.text, remedy);
}

Blob *ts_transcribe_worksheet(const Workbook *workbook, const char *path, const Input *file, SheetExtent *extent) {
    static const InputKind kind = {pull_transcript, close_reader};
    static const XmlHandlers handlers = {start_element, end_element, add_text};
    WorksheetReader *reader = ts_input_new(&kind, sizeof *reader, file->name->bytes);
    if (!reader)
        return NULL;
    reader->workbook = workbook;
    reader->transcript.extent = extent;
    reader->xml = ts_xml_new(ts_package_open(workbook->package, path), &handlers, reader);
    Blob *transcript = reader->xml ? ts_blob_of_input(&reader->input) : NULL;
    if (transcript)
        warn_of_formulas(reader, file);
    ts_input_close(&reader->input);
    return transcript;
}
