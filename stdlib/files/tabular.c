#include "stdlib/files/tabular.h"

#include <inttypes.h>
#include <stdio.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "stdlib/files/output.h"
#include "tensor/core/text/utf8.h"
#include "tensor/core/time/datetime.h"

// What stands in for the length of a column, if a value is not a vector.
enum { NOT_CELLS = -2, SCALAR = -1 };

static int64_t column_length(Value value) {
    int rank = value.kind == VALUE_TENSOR ? ts_rank(value.as.tensor) : 0;
    if (rank == 1)
        return ts_dim(value.as.tensor, 0);
    if (rank == 0 && (value_is_tensor(value) || value.kind == VALUE_DTYPE))
        return SCALAR;
    return NOT_CELLS;
}

// What column_length gives for every child of a tuple or record, or NOT_CELLS if they differ.
static int64_t common_length(Value node) {
    size_t count;
    const Value *children = tree_children(node, &count);
    if (count == 0)
        return NOT_CELLS;
    int64_t length = column_length(children[0]);
    for (size_t i = 1; i < count; i++)
        if (column_length(children[i]) != length)
            return NOT_CELLS;
    return length;
}

bool tabular_is_table(Value value) {
    if (value.kind == VALUE_RECORD)
        return common_length(value) != NOT_CELLS;
    if (value.kind == VALUE_TUPLE)
        return common_length(value) >= 0;
    bool is_matrix = value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) == 2;
    return is_matrix || column_length(value) != NOT_CELLS;
}

bool tabular_is_row(Value value) {
    if (tree_is_leaf(value))
        return column_length(value) != NOT_CELLS;
    return common_length(value) == SCALAR;
}

typedef struct {
    char text[sizeof(VisibleText) + sizeof "the key "];
} ChildName;

static ChildName child_name(Value node, size_t position) {
    ChildName name;
    if (node.kind == VALUE_TUPLE) {
        snprintf(name.text, sizeof name.text, "item %zu", position);
        return name;
    }
    const String *key = record_key(node.as.record, position);
    snprintf(name.text, sizeof name.text, "the key %s", TS_QUOTE(ts_string_bytes(key), ts_string_length(key)));
    return name;
}

static bool fail_child(Value node, size_t position, const char *wanted) {
    size_t count;
    Value child = tree_children(node, &count)[position];
    return ts_fail("%s holds %s, which is not %s", child_name(node, position).text, VALUE_DESCRIBE(child), wanted);
}

// Records which child of a tuple or record is the first at fault.
static bool fail_children(Value node, bool as_row) {
    size_t count;
    const Value *children = tree_children(node, &count);
    if (count == 0)
        return ts_fail("an empty %s has no columns", value_type(node));
    int64_t rows = as_row ? SCALAR : column_length(children[0]);
    if (rows == NOT_CELLS || (rows == SCALAR && node.kind == VALUE_TUPLE && !as_row))
        return fail_child(node, 0, node.kind == VALUE_TUPLE ? "a column" : "a column or a single value");
    size_t misfit = 0;
    while (column_length(children[misfit]) == rows)
        misfit++;
    assert(misfit < count);
    int64_t length = column_length(children[misfit]);
    if (as_row)
        return fail_child(node, misfit, "a single value");
    if (rows >= 0 && length >= 0)
        return ts_fail("%s has %" PRId64 " row%s, and %s has %" PRId64, child_name(node, misfit).text, length,
                       plural(length), child_name(node, 0).text, rows);
    fail_child(node, misfit, rows == SCALAR ? "a single value" : "a column");
    return ts_fail("%s as %s is", ts_error_message(), child_name(node, 0).text);
}

bool tabular_refuse(const char *format, Value value, bool as_row) {
    assert(as_row ? !tabular_is_row(value) : !tabular_is_table(value));
    if (tree_is_leaf(value))
        ts_error_set(TS_INVALID, "%s is not %s", VALUE_DESCRIBE(value), as_row ? "a row" : "a table");
    else
        fail_children(value, as_row);
    bool may_be_rows = !as_row && value.kind == VALUE_TUPLE && value.as.tuple->count > 0 &&
                       column_length(value.as.tuple->items[0]) < 0 && tabular_is_row(value.as.tuple->items[0]);
    return ts_fail("%s holds rows and columns, but %s" HINT "%sjson holds any tree", format, ts_error_message(),
                   may_be_rows ? "`dataset.of(x)` makes a row of each item, and " : "");
}

// Tensors side by side, each contiguous and with `part_width` cells in every row.
typedef struct {
    Tensor **parts;
    bool *as_dates; // for each part
    size_t count;
    int64_t part_width;
} CellBlock;

static Tensor *cells_of(Value value) {
    if (value.kind != VALUE_DTYPE)
        return writable_tensor(value);
    const char *name = ts_dtype_name(value.as.dtype);
    return ts_text(name, strlen(name));
}

// The position in a record of the key that the header has at `column`.
static bool find_column(const Record *record, const Record *header, size_t column, int64_t *position) {
    const Key *key = &header->layout->keys[column];
    *position = layout_find_key(record->layout, key);
    if (*position < 0)
        return ts_fail("the record lacks the header's key %s" HINT "JSON can hold records that differ",
                       TS_QUOTE(ts_string_bytes(key->name), ts_string_length(key->name)));
    return true;
}

// For a record that has more keys than the header.
static bool fail_extra_key(const Record *record, const Record *header) {
    const Key *key = record->layout->keys;
    while (layout_find_key(header->layout, key) >= 0)
        key++;
    return ts_fail("the record has the key %s, which the header lacks" HINT "JSON can hold records that differ",
                   TS_QUOTE(ts_string_bytes(key->name), ts_string_length(key->name)));
}

// With a header, the value is a record, and its columns come in the header's order. The caller frees the block.
static bool load_parts(CellBlock *block, Value value, const Record *header) {
    size_t count = 1;
    const Value *children = tree_is_leaf(value) ? &value : tree_children(value, &count);
    if (header && count > header->count) {
        fail_extra_key(value.as.record, header);
        return false;
    }
    if (header)
        count = header->count;
    assert(count > 0);
    block->parts = ts_alloc_array(count, sizeof(Tensor *));
    block->as_dates = ts_alloc_array(count, sizeof(bool));
    if (!block->parts || !block->as_dates)
        return false;
    bool reordered = header && header->layout != value.as.record->layout;
    for (size_t i = 0; i < count; i++) {
        int64_t position = (int64_t)i;
        if (reordered && !find_column(value.as.record, header, i, &position))
            return false;
        block->parts[i] = cells_of(children[position]);
        if (!block->parts[i])
            return false;
        block->as_dates[i] = ts_holds_only_dates(block->parts[i]);
        block->count++;
    }
    return true;
}

static void free_parts(CellBlock *block) {
    ts_release_all(block->parts, block->count);
    ts_free(block->parts);
    ts_free(block->as_dates);
}

// Below a name with no space in it, the reader does not split a lone column at spaces.
static CellStyle style_below(CellStyle style, const Record *header) {
    style.bare_spaces = !strchr(ts_string_bytes(record_key(header, 0)), ' ');
    return style;
}

static void begin_cell(Sink *sink, const CellStyle *style, size_t column) {
    if (style->markdown)
        ts_sink_text(sink, column == 0 ? "| " : " | ");
    else if (column > 0)
        ts_sink_byte(sink, style->delimiter);
}

static void end_row(Sink *sink, const CellStyle *style) {
    if (style->markdown)
        ts_sink_text(sink, " |");
    ts_sink_byte(sink, '\n');
}

// A matrix with no rows may have any number of columns.
static bool may_go_on(const Sink *sink) {
    return !sink->error && !ts_interrupt_requested();
}

// The line below a Markdown header, which also aligns numbers to the right.
static void write_rule(Sink *sink, const CellStyle *style, const CellBlock *block) {
    size_t width = block->count * (size_t)block->part_width;
    for (size_t column = 0; column < width && may_go_on(sink); column++) {
        DType dtype = block->parts[column / (size_t)block->part_width]->dtype;
        begin_cell(sink, style, column);
        ts_sink_text(sink, ts_is_number(dtype) && dtype != TS_BOOL ? "---:" : "---");
    }
    end_row(sink, style);
}

// Only a record has names. Markdown has no table without a header, so there other values get an empty one.
static void write_header(Sink *sink, const CellStyle *style, Value value, const CellBlock *block) {
    size_t width = block->count * (size_t)block->part_width;
    if (value.kind != VALUE_RECORD && !style->markdown)
        return;
    for (size_t i = 0; i < width && may_go_on(sink); i++) {
        begin_cell(sink, style, i);
        if (value.kind == VALUE_RECORD)
            ts_write_text_cell(sink, style, record_key(value.as.record, i), i, width);
    }
    end_row(sink, style);
    if (style->markdown)
        write_rule(sink, style, block);
}

static void write_cells(Sink *sink, const CellStyle *style, const CellBlock *block, int64_t row) {
    size_t width = block->count * (size_t)block->part_width;
    size_t column = 0;
    bool filled = false;
    for (size_t i = 0; i < block->count; i++) {
        const Tensor *part = block->parts[i];
        for (int64_t k = 0; k < block->part_width; k++) {
            const char *element = part->data + (row * block->part_width + k) * ts_dtype_size(part->dtype);
            begin_cell(sink, style, column);
            filled |= ts_write_cell(sink, style, part->dtype, element, block->as_dates[i], column, width);
            column++;
        }
    }
    // Readers skip a row that is nothing but delimiters.
    if (!filled && width > 0 && style->quote)
        ts_sink_text(sink, "\"\"");
    end_row(sink, style);
}

static bool write_table(Sink *sink, CellStyle style, Value value, CellBlock *block) {
    if (!load_parts(block, value, NULL))
        return false;
    const Tensor *first = block->parts[0];
    int64_t rows = ts_rank(first) > 0 ? ts_dim(first, 0) : 1;
    block->part_width = ts_rank(first) > 1 ? ts_dim(first, 1) : 1;
    write_header(sink, &style, value, block);
    if (!ts_keep_going())
        return false;
    if (value.kind == VALUE_RECORD)
        style = style_below(style, value.as.record);
    for (int64_t row = 0; row < rows && !sink->error; row++) {
        write_cells(sink, &style, block, row);
        if (!ts_keep_going())
            return false;
    }
    return ts_sink_ok(sink);
}

bool tabular_write_table(Sink *sink, CellStyle style, Value value) {
    assert(tabular_is_table(value));
    CellBlock block = {0};
    bool ok = write_table(sink, style, value, &block);
    free_parts(&block);
    return ok;
}

// Markdown drops the cells that its header has no room for.
static bool check_markdown_row(Value row, Value header, const CellBlock *block) {
    if (header.kind == VALUE_NONE)
        return true;
    int64_t width = (int64_t)block->count * block->part_width;
    int64_t wanted = header.kind == VALUE_RECORD ? (int64_t)header.as.record->count : header.as.integer;
    if (width == wanted && (row.kind != VALUE_RECORD || header.kind == VALUE_RECORD))
        return true;
    return ts_fail("%s does not fit the columns of the first row" HINT "JSON can hold rows that differ",
                   VALUE_DESCRIBE(row));
}

static bool write_row(Sink *sink, CellStyle style, Value row, Value *header, CellBlock *block) {
    bool is_record = row.kind == VALUE_RECORD;
    bool has_header = header->kind == VALUE_RECORD;
    if (!load_parts(block, row, is_record && has_header ? header->as.record : NULL))
        return false;
    block->part_width = block->parts[0]->size;
    if (style.markdown && !check_markdown_row(row, *header, block))
        return false;
    if (header->kind == VALUE_NONE && (is_record || style.markdown)) {
        *header = is_record ? value_retain(row) : value_int((int64_t)block->count * block->part_width);
        write_header(sink, &style, row, block);
    }
    if (is_record)
        style = style_below(style, header->as.record);
    write_cells(sink, &style, block, 0);
    return ts_sink_ok(sink);
}

bool tabular_write_row(Sink *sink, CellStyle style, Value row, Value *header) {
    assert(tabular_is_row(row));
    CellBlock block = {0};
    bool ok = write_row(sink, style, row, header, &block);
    free_parts(&block);
    return ok;
}
