#include "tensor/formats/tables/skipped.h"

#include "tensor/core/text/utf8.h"

bool ts_comment_fits(const TableLayout *layout, const TableScanner *rest, bool after_blank) {
    // With no table to compare it with, `#ff0000,1` may be a row of any.
    if (layout->count == 0)
        return !after_blank;
    if (!ts_row_fits(layout, rest))
        return false;
    bool fills_others = false;
    for (size_t i = 1; i < layout->count; i++) {
        const TableCell *cell = &rest->cells[i];
        if (ts_is_typed(layout->columns[i].seen) && ts_evidence_of(cell, layout->decimal) == SEEN_TEXT)
            return false;
        fills_others |= cell->length > 0;
    }
    if (ts_is_typed(ts_evidence_of(&rest->cells[0], layout->decimal)))
        return true;
    bool is_list_of_text = layout->count == 1 && !layout->dialect.comments;
    return !after_blank && (fills_others || is_list_of_text);
}

bool ts_check_comment(const TableLayout *layout, const TableScanner *scanner, int64_t *line) {
    assert(*scanner->hash == '#');
    const char *text = scanner->hash + 1;
    // `## heading` and `#!/bin/sh` are no rows.
    if (text == scanner->at || ts_is_one_of(*text, "#!"))
        return true;
    TableScanner rest = {.host = scanner->host};
    ts_scanner_set_dialect(&rest, (Dialect){layout->dialect.delimiter, .quote = layout->dialect.quote});
    ts_scanner_set_text(&rest, text, (size_t)(scanner->at - text), true, scanner->row_line);
    ScanResult result = ts_scan_row(&rest);
    bool after_blank = ts_is_one_of(*text, " \t") && (*text == ' ' || layout->dialect.delimiter != '\t');
    if (result == SCAN_ROW && ts_comment_fits(layout, &rest, after_blank))
        *line = scanner->row_line;
    ts_scanner_free(&rest);
    return !ts_scan_must_fail(result);
}

bool ts_check_comments_above(TableLayout *layout, TableScanner *scanner, const char *end) {
    Dialect dialect = scanner->dialect;
    dialect.comments = true;
    ts_scanner_set_dialect(scanner, dialect);
    while (scanner->at < end && !layout->fitting_comment) {
        ScanResult result = ts_scan_row(scanner);
        if (result == SCAN_END || result == SCAN_FAILED)
            return !ts_scan_must_fail(result);
        if (result == SCAN_COMMENT && !ts_check_comment(layout, scanner, &layout->fitting_comment))
            return false;
    }
    return true;
}
