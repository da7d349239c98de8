#include "tensor/formats/tables/header.h"

#include "tensor/formats/tables/doubts.h"

bool ts_has_text_above_values(const TableLayout *layout, const TableCell *cells) {
    for (size_t i = 0; i < layout->count; i++) {
        Evidence top = ts_evidence_of(&cells[i], layout->decimal);
        Evidence below = layout->columns[i].seen;
        bool may_be_name = top == SEEN_TEXT || (top == SEEN_TIME && !(below & SEEN_TIME));
        if (may_be_name && ts_is_typed(below))
            return true;
    }
    return false;
}

bool ts_is_table_of_text(const TableLayout *layout, const TableCell *cells) {
    bool any_text = false;
    for (size_t i = 0; i < layout->count; i++) {
        Evidence top = ts_evidence_of(&cells[i], layout->decimal);
        if (ts_is_typed(top | layout->columns[i].seen))
            return false;
        any_text |= top == SEEN_TEXT;
    }
    return any_text && (layout->count > 1 || layout->columns[0].seen == SEEN_MISSING);
}

bool ts_may_be_lone_name(const TableLayout *layout, const TableCell *cells) {
    return layout->count == 1 && layout->rows == 0 && ts_evidence_of(cells, layout->decimal) == SEEN_TEXT &&
           cells[0].text[0] != '[';
}

static bool looks_like_header(const TableLayout *layout, const TableCell *cells) {
    return ts_has_text_above_values(layout, cells) || ts_is_table_of_text(layout, cells);
}

// The names so far, in a hash table with open addressing that is never more than half full.
typedef struct {
    const String *name;
    size_t last_suffix; // of the repeats of this name
} NameSlot;

typedef struct {
    NameSlot *slots;
    size_t size;
} NameSet;

// The slot that holds the name, or the free one where it belongs.
static NameSlot *find_name(const NameSet *set, const Sink *text) {
    size_t i = ts_hash_bytes(text->data, text->length) % set->size;
    for (;; i = (i + 1) % set->size) {
        const String *name = set->slots[i].name;
        if (!name || (name->length == text->length && memcmp(name->bytes, text->data, text->length) == 0))
            return &set->slots[i];
    }
}

// Adds a suffix to the text if the set has it already, and gives its free slot. NULL if the sink has failed.
static NameSlot *make_unique(const NameSet *set, Sink *text) {
    if (text->error)
        return NULL;
    size_t stem = text->length;
    NameSlot *original = find_name(set, text);
    NameSlot *slot = original;
    while (slot->name) {
        original->last_suffix++;
        text->length = stem;
        ts_sink_printf(text, "_%zu", original->last_suffix);
        if (text->error)
            return NULL;
        slot = find_name(set, text);
    }
    return slot;
}

// Around a name in a worksheet they cannot be seen, and delimited text would not have kept them.
static void trim_spaces(TableCell *cell) {
    while (cell->length > 0 && cell->text[cell->length - 1] == ' ')
        cell->length--;
    for (; cell->length > 0 && cell->text[0] == ' '; cell->length--)
        cell->text++;
}

static bool name_column(TableLayout *layout, NameSet *set, const TableCell *cell, size_t index) {
    // A name stays, even if it is spelled as a gap is.
    TableCell untyped = *cell;
    untyped.type = CELL_UNTYPED;
    if (cell->type == CELL_TEXT)
        trim_spaces(&untyped);
    String *given = ts_cell_string(&untyped, &layout->dialect);
    if (!given)
        return false;
    Sink text = {0};
    if (given->length > 0)
        ts_sink_write(&text, given->bytes, given->length);
    else
        ts_sink_printf(&text, "column_%zu", index + 1);
    ts_string_release(given);
    NameSlot *slot = make_unique(set, &text);
    String *name = ts_sink_finish(&text);
    if (!name || !slot)
        return false;
    *slot = (NameSlot){name, 1};
    layout->columns[index].name = name;
    return true;
}

bool ts_name_columns(TableLayout *layout, const TableCell *cells) {
    NameSet set = {.size = 2 * layout->first_row_width + 1};
    set.slots = ts_alloc_zeroed(set.size, sizeof *set.slots);
    if (!set.slots)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < layout->first_row_width; i++)
        ok = name_column(layout, &set, &cells[i], i);
    ts_free(set.slots);
    layout->header = true;
    return ok;
}

bool ts_hash_is_a_name(const char *hash, char delimiter) {
    return hash[1] == delimiter && delimiter != ' ';
}

// The comment just above the values may name the columns. It is taken to if its `#` is a name, or if the options ask
// for a header. `scanner` is only for this line.
static bool name_from_comment(TableLayout *layout, TableScanner *scanner, const RowSummary *first,
                              HeaderOption option) {
    const char *hash = memchr(first->comment, '#', (size_t)(first->start - first->comment));
    assert(hash);
    bool hash_is_name = ts_hash_is_a_name(hash, layout->dialect.delimiter);
    const char *names = hash_is_name ? hash : hash + 1;
    ts_scanner_set_dialect(scanner, (Dialect){layout->dialect.delimiter, .quote = layout->dialect.quote});
    ts_scanner_set_text(scanner, names, (size_t)(first->start - names), true, 0);
    ScanResult result = ts_scan_row(scanner);
    if (result != SCAN_ROW)
        return !ts_scan_must_fail(result);
    if (scanner->count != layout->first_row_width || !looks_like_header(layout, scanner->cells))
        return true;
    if (hash_is_name || option == TS_HEADER_PRESENT)
        return ts_name_columns(layout, scanner->cells);
    // `#id,x` is probably meant as a header, but `# a note` is an ordinary comment.
    if (hash[1] != ' ' && layout->count > 1)
        layout->doubtful_comment = first->line - 1;
    return true;
}

bool ts_detect_header(TableLayout *layout, const TableScanner *scanner, const RowSummary *first, HeaderOption option,
                      bool *is_header) {
    *is_header = false;
    if (option == TS_HEADER_ABSENT)
        return true;
    const TableCell *cells = scanner->cells;
    bool likely = looks_like_header(layout, cells);
    if (!likely && first->comment) {
        TableScanner comment = {.host = scanner->host};
        bool ok = name_from_comment(layout, &comment, first, option);
        ts_scanner_free(&comment);
        if (!ok || layout->header)
            return ok;
    }
    *is_header = likely || option == TS_HEADER_PRESENT;
    if (!*is_header)
        return ts_doubt_values(layout, scanner);
    if (!ts_name_columns(layout, cells))
        return false;
    return option != TS_HEADER_DETECT || ts_doubt_names(layout, scanner);
}
