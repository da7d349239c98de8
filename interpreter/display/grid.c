// Measures and writes a grid. Only the cells that are shown are ever looked at.
#include "interpreter/display/grid.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpreter/display/show.h"
#include "interpreter/values/record.h"
#include "tensor/core/time/datetime.h"
#include "tensor/formats/text/number.h"

enum { GAP = 2, RULE_WIDTH = 2, ELLIPSIS_WIDTH = GAP + 1, MIN_TEXT_WIDTH = 4, MAX_TEXT_WIDTH = 40 };

// Numbers are aligned at the point, and text at the left.
typedef struct {
    int64_t index;
    int before, after; // the widest parts on each side of that place
    int width;
    bool as_dates;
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

// The row that is shown after this one. If there are too many, that skips from the first rows to the last.
static int64_t next_row(const Grid *grid, int64_t row) {
    int edge = (grid->max_rows - 1) / 2;
    if (grid->rows > grid->max_rows && row + 1 == edge)
        return grid->rows - edge;
    return row + 1;
}

// Rounds to so many significant digits, and writes the result as any float is written. The largest floats would round
// to infinity, and are left as they are.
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
    char *end = text + length;
    if (imaginary[0] != '-')
        *end++ = '+';
    end = stpcpy(end, imaginary);
    strcpy(end, "j");
}

// In a table, a header shows that a column is text, so its cells need no quotes.
static int write_string(const GridLayout *layout, Sink *out, const String *string) {
    char quote = layout->grid->table ? 0 : '"';
    return terminal_write_visible(out, ts_string_bytes(string), ts_string_length(string), quote, layout->text_width);
}

// Gives false past the end of a short last row.
static bool read_cell(const GridLayout *layout, int64_t row, const GridColumn *column, GridCell *cell) {
    const Grid *grid = layout->grid;
    const Tensor *tensor = column_tensor(grid, column->index);
    int64_t position = grid->table ? row : grid->first + row * grid->columns + column->index;
    if (position >= tensor->size)
        return false;
    const char *element = ts_element(tensor, position);
    *cell = (GridCell){.ink = show_ink_of(tensor->dtype, element)};
    if (tensor->dtype == TS_STR) {
        cell->string = *(String *const *)element;
        cell->after = write_string(layout, NULL, cell->string);
        return true;
    }
    if (tensor->dtype == TS_DATETIME)
        ts_format_time(cell->number, ts_load_i64(TS_DATETIME, element), column->as_dates);
    else
        format_number(cell->number, tensor->dtype, element, grid->digits);
    cell->before = (int)strcspn(cell->number, ts_is_float(tensor->dtype) ? ".e" : "");
    cell->after = (int)strlen(cell->number) - cell->before;
    return true;
}

static GridColumn measure_column(const GridLayout *layout, int64_t index) {
    const Grid *grid = layout->grid;
    GridColumn column = {.index = index};
    if (grid->table || index == 0)
        column.as_dates = ts_holds_only_dates(column_tensor(grid, index));
    else // It is of the same tensor as the first.
        column.as_dates = layout->head[0].as_dates;
    GridCell cell;
    for (int64_t row = 0; row < grid->rows && read_cell(layout, row, &column, &cell); row = next_row(grid, row)) {
        column.before = (int)ts_max(column.before, cell.before);
        column.after = (int)ts_max(column.after, cell.after);
    }
    column.width = column.before + column.after;
    if (grid->table) {
        int name = write_string(layout, NULL, record_key(grid->table, (size_t)index));
        int dtype = (int)strlen(ts_dtype_name(column_tensor(grid, index)->dtype));
        column.width = (int)ts_max(column.width, ts_max(name, dtype));
    }
    return column;
}

// Takes columns from each end in turn while they fit, and always the first. Gives whether it took them all.
static bool choose_columns(GridLayout *layout) {
    const Grid *grid = layout->grid;
    int64_t last_row_number = ts_max(grid->rows - 1, 0) * grid->row_numbering;
    layout->gutter = snprintf(NULL, 0, "%" PRId64, last_row_number);
    int room = layout->terminal->columns - grid->indent - layout->gutter - RULE_WIDTH;
    int64_t text_room = grid->columns == 1 ? room - GAP : ts_min(room / 2, MAX_TEXT_WIDTH);
    layout->text_width = (int)ts_max(text_room, MIN_TEXT_WIDTH);
    for (int taken = 0; taken < grid->columns; taken++) {
        if (taken == GRID_MAX_COLUMNS)
            return false;
        bool from_head = taken % 2 == 0;
        int64_t index = from_head ? layout->head_count : grid->columns - 1 - layout->tail_count;
        GridColumn column = measure_column(layout, index);
        room -= GAP + column.width;
        // Unless this is the last column, there must still be room for the `…` that would stand for the others.
        int reserve = taken + 1 < grid->columns ? ELLIPSIS_WIDTH : 0;
        if (taken > 0 && room < reserve)
            return false;
        if (from_head)
            layout->head[layout->head_count++] = column;
        else
            layout->tail[layout->tail_count++] = column;
    }
    return true;
}

bool grid_fits(const Grid *grid, const Terminal *terminal) {
    return choose_columns(&(GridLayout){.grid = grid, .terminal = terminal});
}

// Lines that are not rows of data.
enum { LINE_NAMES = -1, LINE_DTYPES = -2, LINE_ELLIPSIS = -3 };

// The cell of a line that is not a row of data.
static GridCell heading_cell(const Grid *grid, int64_t line, int64_t column) {
    if (line == LINE_NAMES)
        return (GridCell){.string = record_key(grid->table, (size_t)column), .ink = INK_NAME};
    GridCell cell = {.ink = INK_DIM};
    strcpy(cell.number, line == LINE_DTYPES ? ts_dtype_name(column_tensor(grid, column)->dtype) : "⋮");
    return cell;
}

// Writes a cell after `pending` spaces, and gives the spaces that are to follow it. Putting them off keeps them from
// ending a line.
static int write_cell(const GridLayout *layout, int64_t row, const GridColumn *column, int pending) {
    GridCell cell;
    if (row < 0)
        cell = heading_cell(layout->grid, row, column->index);
    else if (!read_cell(layout, row, column, &cell))
        return 0;

    bool is_text = !cell.number[0];
    int width = is_text ? write_string(layout, NULL, cell.string) : (int)strlen(cell.number);
    int right = 0;
    if (row >= 0) {
        right = column->after - cell.after;
    } else if (row == LINE_ELLIPSIS) {
        width = 1; // one character of several bytes, under the units
        right = column->after;
    }
    int left = 0;
    if (column_tensor(layout->grid, column->index)->dtype != TS_STR)
        left = (int)ts_max(column->width - width - right, 0);

    terminal_repeat(layout->out, " ", pending + left);
    terminal_ink(layout->terminal, layout->out, cell.ink);
    if (is_text)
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
    int pending = 0;
    for (int i = 0; i < layout->head_count; i++)
        pending = write_cell(layout, row, &layout->head[i], pending + GAP);
    if (layout->head_count + layout->tail_count < layout->grid->columns) {
        terminal_repeat(layout->out, " ", pending + GAP);
        terminal_paint(layout->terminal, layout->out, INK_DIM, "…");
        pending = 0;
    }
    for (int i = layout->tail_count - 1; i >= 0; i--)
        pending = write_cell(layout, row, &layout->tail[i], pending + GAP);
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
