#include "tensor/formats/xlsx/xlsx.h"

#include <fnmatch.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/binary/unzip.h"
#include "tensor/formats/xlsx/worksheet.h"

bool ts_starts_as_office_document(Input *input, bool *is_document) {
    static const char *const patterns[] = {"*.xml", "*.rels", "xl/*", "docProps/*", "_rels/*", "mimetype"};
    String *name = ts_unzip_first_name(input);
    if (!name)
        return false;
    *is_document = false;
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        *is_document |= fnmatch(patterns[i], name->bytes, 0) == 0;
    // An array may have any name.
    if (fnmatch("*.npy", name->bytes, 0) == 0)
        *is_document = false;
    ts_string_release(name);
    return true;
}

typedef struct {
    Input input;
    Blob *transcript;
    int64_t next;
    SheetExtent extent;
} SheetInput;

static int64_t pull_sheet(Input *input, char *to, size_t capacity, int wait_ms) {
    (void)wait_ms;
    SheetInput *sheet = (SheetInput *)input;
    int64_t count = ts_min((int64_t)capacity, input->size - sheet->next);
    if (!ts_blob_read(sheet->transcript, sheet->next, to, (size_t)count))
        return TS_PULL_FAILED;
    sheet->next += count;
    return count;
}

static void close_sheet(Input *input) {
    ts_blob_release(((SheetInput *)input)->transcript);
}

static bool transcribe(Workbook *workbook, Input *file, const char *name, SheetInput *sheet) {
    if (!ts_open_workbook(file, workbook))
        return false;
    const SheetEntry *entry = ts_choose_sheet(workbook, name);
    if (!entry || !ts_load_workbook(workbook))
        return false;
    VisibleText quoted = ts_visible_text(entry->name->bytes, entry->name->length, '"');
    sheet->transcript = ts_transcribe_worksheet(workbook, ts_sheet_path(workbook, entry), file, &sheet->extent);
    if (!sheet->transcript) {
        if (ts_error_status() != TS_INTERRUPTED)
            ts_error_prefix("sheet %s: ", quoted.text);
        return false;
    }
    if (sheet->transcript->size == 0 && !name[0] && workbook->sheet_count > 1)
        ts_input_warn(file, "the sheet %s is empty; to choose another of %s, use %s", quoted.text,
                      ts_sheet_names(workbook).text, file->host->sheet);
    return true;
}

bool ts_open_sheet(Input **input, ReadOptions *options) {
    static const InputKind kind = {pull_sheet, close_sheet};
    Input *file = *input;
    SheetInput *sheet = ts_input_new(&kind, sizeof *sheet, file->name->bytes);
    if (!sheet)
        return false;
    Workbook workbook = {0};
    bool ok = transcribe(&workbook, file, options->sheet, sheet);
    ts_workbook_free(&workbook);
    if (!ok) {
        ts_input_close(&sheet->input);
        return false;
    }
    sheet->input.host = file->host;
    sheet->input.listener = file->listener;
    sheet->input.encoding = TS_ENCODING_DECODED;
    sheet->input.size = sheet->transcript->size;
    ts_input_close(file);
    *input = &sheet->input;
    options->format = TS_FORMAT_TEXT;
    options->table.sheet = &sheet->extent;
    options->table.decimal = TS_DECIMAL_POINT;
    return true;
}
