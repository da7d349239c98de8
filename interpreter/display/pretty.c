// Chooses how a value is laid out: on one line, as a grid, or as an indented tree.
#include "interpreter/display/pretty.h"

#include "interpreter/display/grid.h"
#include "interpreter/display/show.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "tensor/core/text/utf8.h"

enum {
    INDENT = 2,
    MAX_ROWS = 21,
    MAX_NESTED_ROWS = 7,
    MAX_VECTOR_ROWS = 11,
    MAX_SLICES = 4,
    MAX_ENTRIES = 500, // of a whole tree
    MAX_DEPTH = 8,
    FEW_LEAVES = 6,          // a tree with no more than these shows its tensors as grids
    SMALL_TENSOR = 64,       // a tensor in a tree that has more elements is not read just to be shown
    FLAT_TABLE_ROWS = 4,     // a table with no more rows than these,
    FLAT_TABLE_COLUMNS = 12, // and more columns than these, reads better with a line for each key
    MAX_TYPE_ITEMS = 40,
};

typedef struct {
    Sink *out;
    const Terminal *terminal;
    int entries_left;
    bool has_few_leaves; // if so, tensors and tables inside the tree are shown as grids too
} PrettyPrinter;

static bool write_block(PrettyPrinter *pretty, Value value, int indent, int used);

static void ink(const PrettyPrinter *pretty, Ink chosen) {
    terminal_ink(pretty->terminal, pretty->out, chosen);
}

static void write_type(Sink *out, Value value, int *items_left);

static void write_tree_type(Sink *out, Value node, int *items_left) {
    size_t count;
    const Value *children = tree_children(node, &count);
    ts_sink_byte(out, node.kind == VALUE_RECORD ? '{' : '(');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            ts_sink_text(out, ", ");
        if (*items_left <= 0) {
            ts_sink_text(out, "...");
            break;
        }
        --*items_left;
        if (node.kind == VALUE_RECORD) {
            show_key(out, record_key(node.as.record, i));
            ts_sink_text(out, ": ");
        }
        write_type(out, children[i], items_left);
    }
    ts_sink_text(out, show_closing_bracket(node));
}

static void write_type(Sink *out, Value value, int *items_left) {
    switch (value.kind) {
    case VALUE_TENSOR: show_tensor_type(out, value.as.tensor->dtype, &value.as.tensor->shape); break;
    case VALUE_BOOL: ts_sink_text(out, "bool"); break;
    case VALUE_INT: ts_sink_text(out, "i64"); break;
    case VALUE_FLOAT: ts_sink_text(out, "f64"); break;
    case VALUE_TUPLE:
    case VALUE_RECORD: write_tree_type(out, value, items_left); break;
    default: ts_sink_text(out, value_type(value)); break;
    }
}

void pretty_write_type(Sink *out, Value value) {
    write_type(out, value, &(int){MAX_TYPE_ITEMS});
}

// The columns that a value's literal takes, or -1 on failure.
static int64_t literal_width(Value value) {
    Sink literal = {0};
    int64_t width = -1;
    if (show_literal(&literal, value, SHOW_ELIDED))
        width = (int64_t)ts_utf8_width(literal.data, literal.length);
    ts_sink_free(&literal);
    return width;
}

static const char *weakness(const Tensor *tensor) {
    return tensor->weak ? "weak " : "";
}

static int type_width(const Tensor *tensor) {
    return (int)(strlen(weakness(tensor)) + strlen(ts_dtype_name(tensor->dtype)) + strlen(TS_SHOW(&tensor->shape)));
}

static void write_heading(const PrettyPrinter *pretty, Value tensor) {
    ts_sink_text(pretty->out, weakness(tensor.as.tensor));
    pretty_write_type(pretty->out, tensor);
}

static void write_type_note(const PrettyPrinter *pretty, Value value, const char *before, const char *after) {
    ink(pretty, INK_DIM);
    ts_sink_text(pretty->out, before);
    write_heading(pretty, value);
    ts_sink_text(pretty->out, after);
    ink(pretty, INK_PLAIN);
}

// Floats are exact if there is room. Otherwise seeing more columns is worth more than seeing every digit.
static void choose_digits(const PrettyPrinter *pretty, Grid *grid) {
    static const int choices[] = {GRID_EXACT, 6, 4};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        grid->digits = choices[i];
        if (grid_fits(grid, pretty->terminal))
            return;
    }
}

static bool can_round(const Tensor *tensor) {
    return ts_is_inexact(tensor->dtype) && !ts_is_half(tensor->dtype);
}

// Ends a grid's heading.
static void note_rounding(const PrettyPrinter *pretty, int digits) {
    if (digits != GRID_EXACT)
        ts_sink_printf(pretty->out, ", rounded to %d digits", digits);
    ink(pretty, INK_PLAIN);
    ts_sink_byte(pretty->out, '\n');
}

static int max_rows(const PrettyPrinter *pretty, int indent) {
    enum { OTHER_ROWS = 5 };
    return (int)ts_min(pretty->terminal->rows - OTHER_ROWS, indent > 0 ? MAX_NESTED_ROWS : MAX_ROWS);
}

// A vector is wrapped into rows of the longest round length that fits.
static void write_vector(const PrettyPrinter *pretty, Value value, int indent) {
    static const int per_row[] = {20, 10, 8, 5, 4, 2, 1};
    Grid grid = {.tensor = value.as.tensor, .indent = indent};
    grid.max_rows = (int)ts_min(max_rows(pretty, indent), grid.tensor->dtype == TS_STR ? MAX_ROWS : MAX_VECTOR_ROWS);
    for (size_t i = 0; i < sizeof per_row / sizeof *per_row; i++) {
        grid.columns = ts_min(per_row[i], grid.tensor->size);
        grid.row_numbering = grid.columns;
        grid.rows = ts_pieces(grid.tensor->size, grid.columns);
        if (grid_fits(&grid, pretty->terminal))
            break;
    }
    write_type_note(pretty, value, "", "\n");
    grid_write(&grid, pretty->terminal, pretty->out);
}

static void write_slice_heading(const PrettyPrinter *pretty, const Tensor *tensor, int64_t slice, int indent) {
    ink(pretty, INK_DIM);
    ts_sink_printf(pretty->out, "%*s[", indent, "");
    int last = ts_rank(tensor) - 2;
    for (int axis = 0; axis < last; axis++) {
        int64_t position = slice / ts_shape_product(&tensor->shape, axis + 1, last) % ts_dim(tensor, axis);
        ts_sink_printf(pretty->out, "%lld, ", (long long)position);
    }
    ts_sink_text(pretty->out, ":, :]");
    ink(pretty, INK_PLAIN);
    ts_sink_byte(pretty->out, '\n');
}

// The last two axes make a grid. Of many such slices, only the first and the last are shown.
static void write_matrices(const PrettyPrinter *pretty, Value value, int indent) {
    const Tensor *tensor = value.as.tensor;
    Grid grid = {.tensor = tensor,
                 .rows = ts_dim(tensor, -2),
                 .columns = ts_dim(tensor, -1),
                 .row_numbering = 1,
                 .max_rows = max_rows(pretty, indent),
                 .indent = indent,
                 .digits = GRID_EXACT};
    int64_t slices = tensor->size / (grid.rows * grid.columns);
    int64_t step = slices > MAX_SLICES ? slices - 1 : 1;
    if (slices > 1)
        grid.max_rows = (int)ts_min(grid.max_rows, MAX_NESTED_ROWS);
    if (can_round(tensor))
        choose_digits(pretty, &grid);
    ink(pretty, INK_DIM);
    write_heading(pretty, value);
    note_rounding(pretty, grid.digits);
    for (int64_t slice = 0; slice < slices; slice += step) {
        if (slice > 1 && step > 1)
            ts_sink_printf(pretty->out, "%*s⋮\n", indent, "");
        if (ts_rank(tensor) > 2)
            write_slice_heading(pretty, tensor, slice, indent);
        grid.first = slice * grid.rows * grid.columns;
        grid_write(&grid, pretty->terminal, pretty->out);
    }
}

// Whether a literal of the elements shows their dtype.
static bool has_evident_dtype(const Tensor *tensor) {
    return tensor->weak || tensor->dtype == TS_STR || tensor->dtype == TS_BOOL;
}

// Writes a tensor as its literal, and then its type unless that goes without saying.
static bool write_tensor_line(const PrettyPrinter *pretty, Value value) {
    if (!show_inked(pretty->out, value, pretty->terminal))
        return false;
    if (ts_rank(value.as.tensor) > 0 || !has_evident_dtype(value.as.tensor))
        write_type_note(pretty, value, "  ", "");
    ts_sink_byte(pretty->out, '\n');
    return true;
}

static bool write_tensor(const PrettyPrinter *pretty, Value value, int indent, int used) {
    Tensor *tensor = value.as.tensor;
    bool may_use_grid = indent == 0 || pretty->has_few_leaves;
    if (tensor->symbolic) {
        write_type_note(pretty, value, "", " with no value yet\n");
        return true;
    }
    if (!may_use_grid && tensor->size > SMALL_TENSOR) {
        write_type_note(pretty, value, "", "\n");
        return true;
    }
    if (!ts_force(tensor))
        return false;
    if (ts_rank(tensor) == 0)
        return write_tensor_line(pretty, value);
    if ((ts_rank(tensor) == 1 || !may_use_grid) && tensor->size <= SMALL_TENSOR) {
        int64_t width = literal_width(value);
        if (width < 0)
            return false;
        if (used + width + 2 + type_width(tensor) <= pretty->terminal->columns)
            return write_tensor_line(pretty, value);
    }
    if (!may_use_grid || tensor->size == 0)
        write_type_note(pretty, value, "", "\n");
    else if (ts_rank(tensor) == 1)
        write_vector(pretty, value, indent);
    else
        write_matrices(pretty, value, indent);
    return true;
}

static bool suits_a_grid(Value value) {
    int64_t rows;
    if (!table_length(value, &rows) || (rows <= FLAT_TABLE_ROWS && value.as.record->count > FLAT_TABLE_COLUMNS))
        return false;
    for (size_t i = 0; i < value.as.record->count; i++) {
        const Tensor *column = value.as.record->values[i].as.tensor;
        if (ts_rank(column) != 1 || column->symbolic)
            return false;
    }
    return true;
}

static bool write_table(const PrettyPrinter *pretty, Value value, int indent) {
    if (!tree_force(value))
        return false;
    const Record *table = value.as.record;
    Grid grid = {.table = table,
                 .rows = table->values[0].as.tensor->size,
                 .columns = (int64_t)table->count,
                 .row_numbering = 1,
                 .max_rows = max_rows(pretty, indent),
                 .indent = indent,
                 .digits = GRID_EXACT};
    bool rounds = false;
    for (size_t i = 0; i < table->count; i++)
        rounds |= can_round(table->values[i].as.tensor);
    if (rounds)
        choose_digits(pretty, &grid);
    ink(pretty, INK_DIM);
    ts_sink_printf(pretty->out, "table of %lld row%s and %lld column%s", (long long)grid.rows, plural(grid.rows),
                   (long long)grid.columns, plural(grid.columns));
    note_rounding(pretty, grid.digits);
    grid_write(&grid, pretty->terminal, pretty->out);
    return true;
}

// Whether a literal says all there is to say: the tree is small, and its tensors are scalars or short weak vectors.
static bool is_simple(Value value, int *items_left) {
    if (*items_left <= 0)
        return false;
    --*items_left;
    if (value.kind == VALUE_TENSOR) {
        const Tensor *tensor = value.as.tensor;
        if (tensor->symbolic)
            return false;
        if (ts_rank(tensor) == 0)
            return true;
        return ts_rank(tensor) == 1 && has_evident_dtype(tensor) && tensor->size <= SMALL_TENSOR;
    }
    if (tree_is_leaf(value))
        return true;
    size_t count;
    const Value *children = tree_children(value, &count);
    for (size_t i = 0; i < count; i++)
        if (!is_simple(children[i], items_left))
            return false;
    return true;
}

// Counts the leaves of a tree, but stops soon after FEW_LEAVES.
static int count_few_leaves(Value value, int depth) {
    if (tree_is_leaf(value) || depth == MAX_DEPTH)
        return 1;
    size_t count;
    const Value *children = tree_children(value, &count);
    if (count == 0)
        return 1;
    int leaves = 0;
    for (size_t i = 0; i < count && leaves <= FEW_LEAVES; i++)
        leaves += count_few_leaves(children[i], depth + 1);
    return leaves;
}

// Gives the columns that it took, or -1 on failure.
static int write_entry_key(const PrettyPrinter *pretty, const String *key) {
    Sink text = {0};
    show_key(&text, key);
    ink(pretty, INK_NAME);
    int width = terminal_write_visible(pretty->out, text.data, text.length, 0, pretty->terminal->columns / 2 + 10);
    ink(pretty, INK_PLAIN);
    ts_sink_text(pretty->out, ": ");
    bool ok = ts_sink_ok(&text);
    ts_sink_free(&text);
    return ok ? width + 2 : -1;
}

static bool write_entries(PrettyPrinter *pretty, Value node, int indent) {
    size_t count;
    const Value *children = tree_children(node, &count);
    bool record = node.kind == VALUE_RECORD;
    ts_sink_text(pretty->out, record ? "{\n" : "(\n");
    size_t i = 0;
    for (; i < count && pretty->entries_left > 0 && indent < MAX_DEPTH * INDENT; i++) {
        pretty->entries_left--;
        ts_sink_repeat(pretty->out, ' ', (size_t)indent + INDENT);
        int key = record ? write_entry_key(pretty, record_key(node.as.record, i)) : 0;
        if (key < 0 || !write_block(pretty, children[i], indent + INDENT, indent + INDENT + key))
            return false;
    }
    if (i < count)
        ts_sink_printf(pretty->out, "%*s… %zu more\n", indent + INDENT, "", count - i);
    ts_sink_printf(pretty->out, "%*s%c\n", indent, "", record ? '}' : ')');
    return true;
}

// Goes on from a line of which `used` columns are written, and ends its last line.
static bool write_block(PrettyPrinter *pretty, Value value, int indent, int used) {
    int grid_indent = indent > 0 ? indent + INDENT : 0; // inside a tree, a grid goes under its key
    if (value.kind == VALUE_TENSOR)
        return write_tensor(pretty, value, grid_indent, used);
    if (tree_is_leaf(value))
        return pretty_write_line(pretty->out, value, pretty->terminal);
    if (suits_a_grid(value) && (indent == 0 || pretty->has_few_leaves))
        return write_table(pretty, value, grid_indent);
    if (is_simple(value, &(int){MAX_TYPE_ITEMS})) {
        int64_t width = literal_width(value);
        if (width < 0)
            return false;
        if (used + width <= pretty->terminal->columns)
            return pretty_write_line(pretty->out, value, pretty->terminal);
    }
    return write_entries(pretty, value, indent);
}

bool pretty_write(Sink *out, Value value, const Terminal *terminal) {
    PrettyPrinter pretty = {out, terminal, MAX_ENTRIES, count_few_leaves(value, 0) <= FEW_LEAVES};
    if (!write_block(&pretty, value, 0, 0))
        return false;
    return ts_sink_ok(out);
}

bool pretty_write_line(Sink *out, Value value, const Terminal *terminal) {
    if (!show_inked(out, value, terminal))
        return false;
    ts_sink_byte(out, '\n');
    return ts_sink_ok(out);
}
