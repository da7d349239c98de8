#include "tensor/formats/xlsx/workbook.h"

#include <stdio.h>

#include "tensor/core/memory.h"
#include "tensor/core/text/utf8.h"

static bool add_sheet(Workbook *workbook, XmlAttributes attributes) {
    const char *name = ts_xml_attribute(attributes, "name");
    const char *id = ts_xml_attribute(attributes, "id");
    const char *state = ts_xml_attribute(attributes, "state");
    if (!name || !id)
        return ts_fail("a sheet lacks its name or its id");
    if (!ts_reserve(&workbook->sheets, &workbook->sheet_capacity, workbook->sheet_count + 1, sizeof(SheetEntry)))
        return false;
    SheetEntry *sheet = &workbook->sheets[workbook->sheet_count++];
    sheet->name = ts_string_new(name, strlen(name));
    sheet->id = ts_string_new(id, strlen(id));
    sheet->hidden = state && !ts_xml_is(state, "visible");
    if (!sheet->name || !sheet->id)
        return false;
    sheet->name->length = ts_unescape_cell_text(sheet->name->bytes, sheet->name->length);
    sheet->name->bytes[sheet->name->length] = '\0';
    return true;
}

static bool start_element(void *context, const char *name, XmlAttributes attributes) {
    Workbook *workbook = context;
    if (ts_xml_is(name, "sheet"))
        return add_sheet(workbook, attributes);
    if (ts_xml_is(name, "workbookPr"))
        workbook->from_1904 |= ts_xml_is_true(ts_xml_attribute(attributes, "date1904"));
    if (ts_xml_is(name, "calcPr"))
        workbook->uncomputed = ts_xml_is_true(ts_xml_attribute(attributes, "fullCalcOnLoad"));
    return true;
}

static bool fail_other_archive(const Blob *package) {
    bool is_open_document;
    if (!ts_package_has(package, "mimetype", &is_open_document))
        return false;
    if (is_open_document)
        return ts_fail("it is an OpenDocument file such as .ods, which is not read; save the sheet as .xlsx or CSV");
    return ts_fail("it is a zip archive that holds no xlsx workbook; unzip it first, or save its sheet as CSV");
}

static bool read_sheets(Workbook *workbook, const char *path) {
    static const XmlHandlers handlers = {.start = start_element};
    bool found;
    if (!ts_package_has(workbook->package, path, &found))
        return false;
    if (!found)
        return fail_other_archive(workbook->package);
    const char *extension = strrchr(path, '.');
    if (ts_xml_is(extension, ".bin"))
        return ts_fail("it is a binary workbook (.xlsb), which is not read; save it as .xlsx or CSV");
    if (!ts_package_parse(workbook->package, path, &handlers, workbook))
        return false;
    if (workbook->sheet_count == 0)
        return ts_fail("it is an Office document that has no sheets; copy its table to a spreadsheet");
    return ts_read_relationships(workbook->package, path, &workbook->relationships);
}

bool ts_open_workbook(Input *input, Workbook *workbook) {
    workbook->package = ts_blob_of_input(input);
    if (!workbook->package)
        return false;
    Relationships of_package = {0};
    bool ok = ts_read_relationships(workbook->package, "", &of_package);
    if (ok)
        ok = read_sheets(workbook, ts_related_path(&of_package, "officeDocument", "xl/workbook.xml"));
    ts_relationships_free(&of_package);
    return ok;
}

// A workbook of plain numbers needs neither part.
bool ts_load_workbook(Workbook *workbook) {
    const Blob *package = workbook->package;
    const char *strings = ts_related_path(&workbook->relationships, "sharedStrings", "xl/sharedStrings.xml");
    const char *styles = ts_related_path(&workbook->relationships, "styles", "xl/styles.xml");
    bool has_strings, has_styles;
    if (!ts_package_has(package, strings, &has_strings) || !ts_package_has(package, styles, &has_styles))
        return false;
    if (has_strings && !ts_read_shared_strings(package, strings, &workbook->strings))
        return false;
    return !has_styles || ts_read_styles(package, styles, &workbook->styles);
}

void ts_workbook_free(Workbook *workbook) {
    for (size_t i = 0; i < workbook->sheet_count; i++) {
        ts_string_release(workbook->sheets[i].name);
        ts_string_release(workbook->sheets[i].id);
    }
    ts_free(workbook->sheets);
    ts_relationships_free(&workbook->relationships);
    ts_shared_strings_free(&workbook->strings);
    ts_styles_free(&workbook->styles);
    ts_blob_release(workbook->package);
    *workbook = (Workbook){0};
}

const char *ts_sheet_path(const Workbook *workbook, const SheetEntry *sheet) {
    const Relationship *relationship = ts_relationship_with_id(&workbook->relationships, sheet->id);
    if (!relationship || !ts_xml_is(relationship->type->bytes, "worksheet"))
        return NULL;
    return relationship->path->bytes;
}

SheetNames ts_sheet_names(const Workbook *workbook) {
    SheetNames names = {""};
    size_t length = 0;
    for (size_t i = 0; i < workbook->sheet_count; i++) {
        const SheetEntry *sheet = &workbook->sheets[i];
        char *end = names.text + length;
        size_t room = sizeof names.text - length;
        if (room < sizeof(VisibleText) + sizeof ",  (hidden) and 18446744073709551615 more") {
            snprintf(end, room, " and %zu more", workbook->sheet_count - i);
            break;
        }
        length += (size_t)snprintf(end, room, "%s%s%s", i > 0 ? ", " : "",
                                   TS_QUOTE(sheet->name->bytes, sheet->name->length), sheet->hidden ? " (hidden)" : "");
    }
    return names;
}

// A hidden sheet is taken only if there is no other.
static const SheetEntry *first_sheet(const Workbook *workbook) {
    const SheetEntry *first_hidden = NULL;
    for (const SheetEntry *sheet = workbook->sheets; sheet < workbook->sheets + workbook->sheet_count; sheet++) {
        if (!ts_sheet_path(workbook, sheet))
            continue;
        if (!sheet->hidden)
            return sheet;
        if (!first_hidden)
            first_hidden = sheet;
    }
    return first_hidden ? first_hidden : ts_fail_null("none of its sheets has cells");
}

// Spreadsheets allow no two names that differ only in case.
static const SheetEntry *find_sheet(const Workbook *workbook, const char *name) {
    for (size_t i = 0; i < workbook->sheet_count; i++)
        if (strcasecmp(workbook->sheets[i].name->bytes, name) == 0)
            return &workbook->sheets[i];
    int64_t number;
    if (ts_xml_index(name, &number) && number >= 1 && (size_t)number <= workbook->sheet_count)
        return &workbook->sheets[number - 1];
    return NULL;
}

const SheetEntry *ts_choose_sheet(const Workbook *workbook, const char *name) {
    if (!name[0])
        return first_sheet(workbook);
    const SheetEntry *sheet = find_sheet(workbook, name);
    if (sheet && ts_sheet_path(workbook, sheet))
        return sheet;
    VisibleText quoted = ts_visible_text(name, strlen(name), '"');
    if (sheet)
        return ts_fail_null("the sheet %s is a chart or the like, and has no cells; the sheets are %s", quoted.text,
                            ts_sheet_names(workbook).text);
    return ts_fail_null("there is no sheet %s; the sheets are %s", quoted.text, ts_sheet_names(workbook).text);
}
