// Measures and writes a grid. Only the cells that are shown are ever looked at.
#include "interpreter/display/grid.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpreter/display/show.h"
#include "interpreter/values/record.h"
#include "tensor/formats/text/number.h"

enum { GAP = 2, RULE_WIDTH = 2, ELLIPSIS_WIDTH = GAP + 1, MAX_TEXT_WIDTH = 40 };

// Numbers are aligned at the point, and text at the left.
typedef struct {
    int64_t index;
    int before, after; // the widest parts on each side of that place
    int width;
} GridColumn;

// Columns are kept from both ends. `head` holds the first ones in order, and `tail` the last ones in reverse.
typedef struct {
    const Grid *grid;
    const Terminal *terminal;
    Sink *out;
    int gutter, text_width;
    int head_count, tail_count;
    GridColumn head[GRID_MAX_COLUMNS / 2], tail[GRID_MAX_COLUMNS / 2];
} GridLayout;

typedef struct {
    const String *string;
    char number[TS_NUMBER_MAX];
    int before, after;
    Ink ink;
} GridCell;

static const Tensor *column_tensor(const Grid *grid, int64_t column) {
    return grid->table ? grid->table->values[column].as.tensor : grid->tensor;
}

// The row that is shown after this one. The first is that after -1.
static int64_t next_row(const Grid *grid, int64_t row) {
    int edge = (grid->max_rows - 1) / 2;
    return grid->rows > grid->max_rows && row + 1 == edge ? grid->rows - edge : row + 1;
}

static size_t format_rounded(char *text, double value, int digits) {
    snprintf(text, TS_NUMBER_MAX, "%.*e", digits - 1, value);
    double rounded = strtod(text, NULL);
    return ts_format_float(text, isfinite(rounded) ? rounded : value, TS_F64);
}

static void format_number(char *text, DType dtype, const char *element, int digits) {
    DType part = ts_real_dtype(dtype);
    if (digits == GRID_EXACT || (part != TS_F32 && part != TS_F64)) {
        ts_format_element(text, dtype, element);
        return;
    }
    size_t length = format_rounded(text, ts_load_f64(part, element), digits);
    if (!ts_is_complex(dtype))
        return;
    char imaginary[TS_NUMBER_MAX];
    format_rounded(imaginary, ts_load_f64(part, element + ts_dtype_size(part)), digits);
    stpcpy(stpcpy(stpcpy(text + length, imaginary[0] == '-' ? "" : "+"), imaginary), "j");
}

// In a table, a header shows that a column is text, so its cells need no quotes.
static int write_string(const GridLayout *layout, Sink *out, const String *string) {
    return terminal_write_visible(out, ts_string_bytes(string), ts_string_length(string), layout->grid->table ? 0 : '"',
                                  layout->text_width);
}

// Gives false past the end of a short last row.
static bool read_cell(const GridLayout *layout, int64_t row, int64_t column, GridCell *cell) {
    const Grid *grid = layout->grid;
    const Tensor *tensor = column_tensor(grid, column);
    int64_t position = grid->table ? row : grid->first + row * grid->columns + column;
    if (position >= tensor->size)
        return false;
    const char *element = ts_element(tensor, position);
    *cell = (GridCell){.ink = show_ink_of(tensor->dtype, element)};
    if (tensor->dtype == TS_STR) {
        cell->string = *(String *const *)element;
        cell->after = write_string(layout, NULL, cell->string);
        return true;
    }
    format_number(cell->number, tensor->dtype, element, grid->digits);
    cell->before = (int)strcspn(cell->number, ts_is_float(tensor->dtype) ? ".e" : "");
    cell->after = (int)strlen(cell->number) - cell->before;
    return true;
}

static GridColumn measure_column(const GridLayout *layout, int64_t index) {
    const Grid *grid = layout->grid;
    GridColumn column = {.index = index};
    GridCell cell;
    for (int64_t row = 0; row < grid->rows && read_cell(layout, row, index, &cell); row = next_row(grid, row)) {
        column.before = (int)ts_max(column.before, cell.before);
        column.after = (int)ts_max(column.after, cell.after);
    }
    column.width = column.before + column.after;
    if (grid->table) {
        int name = write_string(layout, NULL, record_key(grid->table, (size_t)index));
        column.width =
            (int)ts_max(ts_max(column.width, name), (int64_t)strlen(ts_dtype_name(column_tensor(grid, index)->dtype)));
    }
    return column;
}

// Takes columns from each end in turn while they fit, and always the first. Gives whether it took them all.
static bool choose_columns(GridLayout *layout) {
    const Grid *grid = layout->grid;
    layout->gutter = snprintf(NULL, 0, "%" PRId64, ts_max(grid->rows - 1, 0) * grid->row_numbering);
    int room = layout->terminal->columns - grid->indent - layout->gutter - RULE_WIDTH;
    layout->text_width = (int)ts_max(grid->columns == 1 ? room - GAP : ts_min(room / 2, MAX_TEXT_WIDTH), 4);
    for (int taken = 0; taken < grid->columns; taken++) {
        if (taken == GRID_MAX_COLUMNS)
            return false;
        bool from_head = taken % 2 == 0;
        GridColumn column =
            measure_column(layout, from_head ? layout->head_count : grid->columns - 1 - layout->tail_count);
        room -= GAP + column.width;
        if (taken > 0 && room < (taken + 1 < grid->columns ? ELLIPSIS_WIDTH : 0))
            return false;
        *(from_head ? &layout->head[layout->head_count++] : &layout->tail[layout->tail_count++]) = column;
    }
    return true;
}

bool grid_fits(const Grid *grid, const Terminal *terminal) {
    return choose_columns(&(GridLayout){.grid = grid, .terminal = terminal});
}

// Lines that are not rows of data.
enum { LINE_NAMES = -1, LINE_DTYPES = -2, LINE_ELLIPSIS = -3 };

// Writes a cell after `owed` spaces, and gives the spaces owed after it. Putting them off keeps them from ending a
// line.
static int write_cell(const GridLayout *layout, int64_t row, const GridColumn *column, int owed) {
    const Grid *grid = layout->grid;
    DType dtype = column_tensor(grid, column->index)->dtype;
    GridCell cell = {.ink = row == LINE_NAMES ? INK_NAME : INK_DIM};
    if (row >= 0 && !read_cell(layout, row, column->index, &cell))
        return 0;
    if (row == LINE_NAMES)
        cell.string = record_key(grid->table, (size_t)column->index);
    else if (row < 0)
        strcpy(cell.number, row == LINE_DTYPES ? ts_dtype_name(dtype) : "⋮");
    bool text = !cell.number[0];
    int width = text ? write_string(layout, NULL, cell.string) : row == LINE_ELLIPSIS ? 1 : (int)strlen(cell.number);
    int right = row >= 0 ? column->after - cell.after : row == LINE_ELLIPSIS ? column->after : 0;
    int left = dtype == TS_STR ? 0 : (int)ts_max(column->width - width - right, 0);
    terminal_repeat(layout->out, " ", owed + left);
    terminal_ink(layout->terminal, layout->out, cell.ink);
    if (text)
        write_string(layout, layout->out, cell.string);
    else
        ts_sink_text(layout->out, cell.number);
    terminal_ink(layout->terminal, layout->out, INK_PLAIN);
    return column->width - left - width;
}

static void write_line(const GridLayout *layout, int64_t row) {
    terminal_ink(layout->terminal, layout->out, INK_DIM);
    if (row >= 0)
        ts_sink_printf(layout->out, "%*" PRId64 " │", layout->grid->indent + layout->gutter,
                       row * layout->grid->row_numbering);
    else
        ts_sink_printf(layout->out, "%*s │", layout->grid->indent + layout->gutter, "");
    terminal_ink(layout->terminal, layout->out, INK_PLAIN);
    int owed = 0;
    for (int i = 0; i < layout->head_count; i++)
        owed = write_cell(layout, row, &layout->head[i], owed + GAP);
    if (layout->head_count + layout->tail_count < layout->grid->columns) {
        terminal_repeat(layout->out, " ", owed + GAP);
        terminal_paint(layout->terminal, layout->out, INK_DIM, "…");
        owed = 0;
    }
    for (int i = layout->tail_count - 1; i >= 0; i--)
        owed = write_cell(layout, row, &layout->tail[i], owed + GAP);
    ts_sink_byte(layout->out, '\n');
}

void grid_write(const Grid *grid, const Terminal *terminal, Sink *out) {
    GridLayout layout = {.grid = grid, .terminal = terminal, .out = out};
    choose_columns(&layout);
    if (grid->table) {
        write_line(&layout, LINE_NAMES);
        write_line(&layout, LINE_DTYPES);
    }
    for (int64_t row = 0; row < grid->rows; row = next_row(grid, row)) {
        write_line(&layout, row);
        if (next_row(grid, row) > row + 1)
            write_line(&layout, LINE_ELLIPSIS);
    }
}
