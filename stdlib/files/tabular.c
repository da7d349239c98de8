#include "stdlib/files/tabular.h"

#include "interpreter/values/tree.h"
#include "tensor/core/utf8.h"

enum { NOT_CELLS = -2, SCALAR = -1 };

// The length of a vector, or one of the two constants.
static int64_t column_length(Value value) {
    if (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) > 0)
        return ts_rank(value.as.tensor) == 1 ? ts_dim(value.as.tensor, 0) : NOT_CELLS;
    return value_is_tensor(value) || value.kind == VALUE_DTYPE ? SCALAR : NOT_CELLS;
}

// What column_length gives for every child of a tuple or record.
static int64_t common_length(Value node) {
    size_t count;
    const Value *children = tree_children(node, &count);
    for (size_t i = 1; i < count; i++)
        if (column_length(children[i]) != column_length(children[0]))
            return NOT_CELLS;
    return count > 0 ? column_length(children[0]) : NOT_CELLS;
}

bool tabular_is_table(Value value) {
    if (tree_is_leaf(value))
        return column_length(value) != NOT_CELLS || (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) == 2);
    return common_length(value) >= (value.kind == VALUE_RECORD ? SCALAR : 0);
}

bool tabular_is_row(Value value) {
    return tree_is_leaf(value) ? column_length(value) != NOT_CELLS : common_length(value) == SCALAR;
}

// Tensors side by side, each contiguous and with the same number of cells in every row.
typedef struct {
    Tensor **parts;
    size_t count;
    int64_t rows, part_width;
} Sheet;

static Tensor *cells_of(Value value) {
    if (value.kind == VALUE_DTYPE)
        return ts_text(ts_dtype_name(value.as.dtype), strlen(ts_dtype_name(value.as.dtype)));
    return value.kind == VALUE_TENSOR ? ts_values(value.as.tensor) : value_to_tensor(value);
}

// The columns of a record come in the order of `order`, if there is one.
static bool load_parts(Sheet *sheet, Value value, const Record *order) {
    size_t count = 1;
    const Value *children = tree_is_leaf(value) ? &value : tree_children(value, &count);
    if (order && count != order->count)
        return ts_fail("an element has %zu keys, but the header has %zu" HINT "JSON can hold records that differ",
                       count, order->count);
    if (!(sheet->parts = ts_alloc_array(count, sizeof(Tensor *))))
        return false;
    for (; sheet->count < count; sheet->count++) {
        int64_t position = (int64_t)sheet->count;
        if (order && order->layout != value.as.record->layout) {
            const Key *key = &order->layout->keys[position];
            if ((position = layout_find_key(value.as.record->layout, key)) < 0)
                return ts_fail("an element lacks the header's key %s" HINT "JSON can hold records that differ",
                               TS_QUOTE(ts_string_bytes(key->name), ts_string_length(key->name)));
        }
        if (!(sheet->parts[sheet->count] = cells_of(children[position])))
            return false;
    }
    return true;
}

static void sheet_free(Sheet *sheet) {
    ts_release_all(sheet->parts, sheet->count);
    ts_free(sheet->parts);
}

// Below a name with no space in it, the reader does not split a lone column at spaces.
static CellStyle style_below(CellStyle style, const Record *header) {
    style.bare_spaces = !strchr(ts_string_bytes(record_key(header, 0)), ' ');
    return style;
}

static void write_header(Sink *sink, const CellStyle *style, const Record *record) {
    for (size_t i = 0; i < record->count; i++) {
        if (i > 0)
            ts_sink_byte(sink, style->delimiter);
        ts_write_text_cell(sink, style, record_key(record, i), i, record->count);
    }
    ts_sink_byte(sink, '\n');
}

static void write_cells(Sink *sink, const CellStyle *style, const Sheet *sheet, int64_t row) {
    size_t width = sheet->count * (size_t)sheet->part_width, column = 0;
    bool filled = false;
    for (size_t i = 0; i < sheet->count; i++) {
        const Tensor *part = sheet->parts[i];
        const char *element = part->data + row * sheet->part_width * ts_dtype_size(part->dtype);
        for (int64_t k = 0; k < sheet->part_width; k++, column++, element += ts_dtype_size(part->dtype)) {
            if (column > 0)
                ts_sink_byte(sink, style->delimiter);
            const String *text = part->dtype == TS_STR ? *(String *const *)element : NULL;
            filled |= part->dtype != TS_STR || ts_string_length(text) > 0;
            if (part->dtype == TS_STR)
                ts_write_text_cell(sink, style, text, column, width);
            else
                ts_sink_element(sink, part->dtype, element);
        }
    }
    // Readers skip a row that is nothing but delimiters.
    if (!filled && width > 0 && style->quote)
        ts_sink_text(sink, "\"\"");
    ts_sink_byte(sink, '\n');
}

bool tabular_write_table(Sink *sink, CellStyle style, Value value) {
    Sheet sheet = {0};
    bool ok = load_parts(&sheet, value, NULL);
    if (ok) {
        const Tensor *first = sheet.parts[0];
        sheet.rows = ts_rank(first) > 0 ? ts_dim(first, 0) : 1;
        sheet.part_width = ts_rank(first) > 1 ? ts_dim(first, 1) : 1;
        if (value.kind == VALUE_RECORD) {
            write_header(sink, &style, value.as.record);
            style = style_below(style, value.as.record);
        }
    }
    for (int64_t row = 0; ok && row < sheet.rows; row++) {
        write_cells(sink, &style, &sheet, row);
        ok = ts_keep_going() && ts_sink_ok(sink);
    }
    sheet_free(&sheet);
    return ok && ts_sink_ok(sink);
}

bool tabular_write_row(Sink *sink, CellStyle style, Value row, Value *header) {
    bool record = row.kind == VALUE_RECORD, headed = header->kind == VALUE_RECORD;
    Sheet sheet = {0};
    bool ok = load_parts(&sheet, row, record && headed ? header->as.record : NULL);
    if (ok && record && !headed) {
        *header = value_retain(row);
        write_header(sink, &style, row.as.record);
    }
    if (ok) {
        sheet.part_width = sheet.parts[0]->size;
        style = record ? style_below(style, header->as.record) : style;
        write_cells(sink, &style, &sheet, 0);
    }
    sheet_free(&sheet);
    return ok && ts_sink_ok(sink);
}
