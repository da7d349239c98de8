// Draws series in characters: Braille dots for lines and points, and blocks for bars.
#include "stdlib/plot/characters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stdlib/plot/axis.h"

enum {
    MAX_ROWS = 21,
    COLUMNS_PER_TICK = 12,
    Y_INTERVALS = 6,
    DOTS_ACROSS = 2,
    DOTS_DOWN = 4,
    EIGHTHS = 8,
    BRAILLE = 0x2800,
    LOWER_EIGHTH = 0x2581, // the blocks grow from here to the full one
    FULL_BLOCK = 0x2588,   // and then shrink towards the left
    FEW_POINTS = 100,
    MAX_BAR_LINES = 200,
    VALUE_WIDTH = 12,
};

static const int colours[] = {34, 33, 32, 31, 35, 36, 94, 93, 92, 91, 95, 96};
// Without colour, these tell several series apart.
static const char *const markers[] = {"•", "+", "x", "o", "*", "#", "^", "v", "=", "%", "@", "~"};
enum { STYLES = sizeof colours / sizeof *colours };

typedef struct {
    uint8_t dots;    // as the low byte of a Braille character
    uint8_t eighths; // of a block that rises from the bottom
    bool bullet;     // stands in for a dot that would be too faint by itself
    uint8_t series;  // the last one drawn here
} DotCell;

// Ticks are at the middle of their cells, so half a cell all round lies outside the axes.
typedef struct {
    PlotAxis x, y;
    int width, height;
    DotCell cells[MAX_ROWS][PAGE_MAX_COLUMNS]; // from the bottom up
} DotGrid;

typedef struct {
    int x, y;
} Dot;

static void series_ink(const TextPage *page, int series) {
    if (page->terminal->colour)
        ts_sink_printf(page->out, "\033[%dm", colours[series % STYLES]);
}

static void draw_legend(const TextPage *page) {
    if (!page->figure->legend)
        return;
    int used = 0;
    for (int i = 0; i < page->figure->series_count; i++) {
        const String *name = page->figure->series[i].name;
        int room = page->columns - 4;
        int width = 4 + print_string(NULL, name, room);
        if (used + width > page->columns) {
            ts_sink_text(page->out, "\n");
            used = 0;
        }
        used += width;
        ts_sink_text(page->out, "  ");
        series_ink(page, i);
        ts_sink_text(page->out, page->uses_markers ? markers[i % STYLES] : "■");
        page_ink(page, INK_PLAIN);
        ts_sink_text(page->out, " ");
        print_string(page->out, name, room);
    }
    ts_sink_text(page->out, "\n");
}

static Dot dot_at(const DotGrid *grid, double x, double y) {
    return (Dot){(int)(axis_fraction(&grid->x, x) * (grid->width - 1) * DOTS_ACROSS + DOTS_ACROSS / 2.0),
                 (int)(axis_fraction(&grid->y, y) * (grid->height - 1) * DOTS_DOWN + DOTS_DOWN / 2.0)};
}

static void set_dot(DotGrid *grid, Dot dot, int series) {
    static const uint8_t bits[DOTS_DOWN][DOTS_ACROSS] = {{0x40, 0x80}, {0x04, 0x20}, {0x02, 0x10}, {0x01, 0x08}};
    DotCell *cell = &grid->cells[dot.y / DOTS_DOWN][dot.x / DOTS_ACROSS];
    cell->dots |= bits[dot.y % DOTS_DOWN][dot.x % DOTS_ACROSS];
    cell->series = (uint8_t)series;
}

static void join_dots(DotGrid *grid, Dot from, Dot to, int series) {
    int across = to.x - from.x;
    int up = to.y - from.y;
    int steps = (int)ts_max(ts_max(abs(across), abs(up)), 1);
    for (int i = 0; i <= steps; i++) {
        Dot dot = {(from.x * steps + across * i + steps / 2) / steps, (from.y * steps + up * i + steps / 2) / steps};
        set_dot(grid, dot, series);
    }
}

static bool plot_points(DotGrid *grid, const Series *series, int index, bool joined) {
    Dot previous = {0, 0};
    for (int64_t i = 0; i < series->count; i++) {
        if (!ts_keep_going())
            return false;
        if (!series_has_point(series, i))
            continue;
        Dot dot = dot_at(grid, series_x(series, i), series->y[i]);
        if (joined && series_has_point(series, i - 1))
            join_dots(grid, previous, dot, index);
        else
            set_dot(grid, dot, index);
        if (series->count <= FEW_POINTS && (!joined || series_point_is_lone(series, i)))
            grid->cells[dot.y / DOTS_DOWN][dot.x / DOTS_ACROSS].bullet = true;
        previous = dot;
    }
    return true;
}

// Several histograms are drawn as outlines, so that none hides another.
static void plot_outline(DotGrid *grid, const Series *series, int index) {
    Dot pen = dot_at(grid, series->x[0], 0);
    for (int64_t i = 0; i <= series->count; i++) {
        double count = i < series->count ? series->y[i] : 0;
        Dot left = dot_at(grid, series->x[i], count);
        join_dots(grid, pen, left, index);
        pen = dot_at(grid, series->x[ts_min(i + 1, series->count)], count);
        join_dots(grid, left, pen, index);
    }
}

// A column shows the tallest of its bins, and a bin that is not empty always shows.
static void fill_bins(DotGrid *grid, const Series *series) {
    for (int64_t i = 0; i < series->count; i++) {
        if (series->y[i] == 0)
            continue;
        int first = dot_at(grid, series->x[i], 0).x / DOTS_ACROSS;
        int end = (int)ts_max(dot_at(grid, series->x[i + 1], 0).x / DOTS_ACROSS, first + 1);
        // Blocks start half a cell below the tick for 0, which all but the lowest make up for.
        double rows = axis_fraction(&grid->y, series->y[i]) * (grid->height - 1);
        int top = (int)ts_max(lround((rows + fmin(rows, 0.5)) * EIGHTHS), 1);
        for (int row = 0; row * EIGHTHS < top; row++) {
            for (DotCell *cell = &grid->cells[row][first]; cell < &grid->cells[row][end]; cell++)
                cell->eighths = (uint8_t)ts_max(cell->eighths, ts_min(top - row * EIGHTHS, EIGHTHS));
        }
    }
}

// At most `room` cells. Evenly spaced ticks get a whole number of them each.
static int cells_along(const PlotAxis *axis, int room) {
    if (axis->scale != SCALE_LINEAR)
        return (int)ts_max(room, axis->count + 1);
    int intervals = axis->count - 1;
    return (int)ts_max((room - 1) / intervals, 1) * intervals + 1;
}

static int cell_of_tick(const PlotAxis *axis, int tick, int cells) {
    return (int)lround(axis_fraction(axis, axis->ticks[tick].value) * (cells - 1));
}

// The label of the tick in a cell, or NULL.
static const char *label_in_cell(const PlotAxis *axis, int cell, int cells) {
    for (int i = 0; i < axis->count; i++)
        if (cell_of_tick(axis, i, cells) == cell)
            return axis->ticks[i].label;
    return NULL;
}

static void lay_out(DotGrid *grid, const TextPage *page) {
    enum { OTHER_ROWS = 6 };
    const Figure *figure = page->figure;
    DataRange x, y;
    figure_extents(figure, &x, &y);
    grid->y = axis_covering(y, Y_INTERVALS);
    axis_join_dates(&grid->y);
    int titles = (ts_string_length(figure->x_label) > 0) + (ts_string_length(figure->y_label) > 0);
    grid->height = cells_along(&grid->y, (int)ts_min(page->terminal->rows - OTHER_ROWS - titles, MAX_ROWS));
    int room = (int)ts_max(page->columns - grid->y.label_width - 3, PAGE_MIN_WIDTH);
    int intervals = (int)ts_min(ts_max(room / COLUMNS_PER_TICK, 2), 10);
    grid->x = axis_covering(x, intervals);
    // The last label sticks out by half its length.
    grid->width = cells_along(&grid->x, (int)ts_max(room - grid->x.label_width / 2, PAGE_MIN_WIDTH));
}

static void draw_cells(const TextPage *page, const DotCell *cells, int count) {
    while (count > 0 && !cells[count - 1].dots && !cells[count - 1].eighths)
        count--;
    int inked = -1;
    for (const DotCell *cell = cells; cell < cells + count; cell++) {
        if (!cell->dots && !cell->eighths) {
            ts_sink_text(page->out, " ");
            continue;
        }
        if (cell->series != inked) {
            inked = cell->series;
            series_ink(page, inked);
        }
        if (page->uses_markers)
            ts_sink_text(page->out, markers[cell->series % STYLES]);
        else if (cell->bullet)
            ts_sink_text(page->out, markers[0]);
        else if (cell->eighths)
            ts_sink_codepoint(page->out, LOWER_EIGHTH + cell->eighths - 1);
        else
            ts_sink_codepoint(page->out, BRAILLE + cell->dots);
    }
    page_ink(page, INK_PLAIN);
    ts_sink_text(page->out, "\n");
}

// A line with the ticks' labels, or with their dates. One that would touch the one before is left out.
static void draw_x_labels(const TextPage *page, const DotGrid *grid, int left, bool dates) {
    int used = 0;
    for (int i = 0; i < grid->x.count; i++) {
        const char *label = dates ? grid->x.ticks[i].date : grid->x.ticks[i].label;
        int length = (int)strlen(label);
        int start = (int)ts_max(left + cell_of_tick(&grid->x, i, grid->width) - length / 2, 0);
        if (length == 0 || (i > 0 && start <= used))
            continue;
        ts_sink_printf(page->out, "%*s", start + length - used, label);
        used = start + length;
    }
    if (used > 0)
        ts_sink_text(page->out, "\n");
}

static void draw_x_axis(const TextPage *page, const DotGrid *grid, int left) {
    terminal_repeat(page->out, " ", left - 1);
    page_ink(page, INK_DIM);
    ts_sink_text(page->out, "└");
    for (int column = 0; column < grid->width; column++)
        ts_sink_text(page->out, label_in_cell(&grid->x, column, grid->width) ? "┬" : "─");
    page_ink(page, INK_PLAIN);
    ts_sink_text(page->out, "\n");
    draw_x_labels(page, grid, left, false);
    draw_x_labels(page, grid, left, true);
    print_centred(page, page->figure->x_label, INK_PLAIN, left, grid->width);
}

bool print_chart(const TextPage *page) {
    const Figure *figure = page->figure;
    DotGrid grid = {0};
    lay_out(&grid, page);
    for (int i = 0; i < figure->series_count; i++) {
        if (figure->kind == FIGURE_HISTOGRAM && figure->series_count == 1)
            fill_bins(&grid, &figure->series[i]);
        else if (figure->kind == FIGURE_HISTOGRAM)
            plot_outline(&grid, &figure->series[i], i);
        else if (!plot_points(&grid, &figure->series[i], i, figure->kind == FIGURE_LINE))
            return false;
    }
    int left = grid.y.label_width + 2;
    print_heading(page, left, grid.width);
    for (int row = grid.height - 1; row >= 0; row--) {
        const char *tick = label_in_cell(&grid.y, row, grid.height);
        ts_sink_printf(page->out, "%*s ", left - 2, tick ? tick : "");
        terminal_paint(page->terminal, page->out, INK_DIM, tick ? "┤" : "│");
        draw_cells(page, grid.cells[row], grid.width);
    }
    draw_x_axis(page, &grid, left);
    draw_legend(page);
    return true;
}

// Draws the axis, with `left` columns before it, and a bar of a length in columns that goes left if it is negative.
static void draw_bar(const TextPage *page, int series, int left, double length) {
    const char *block = page->uses_markers ? markers[series % STYLES] : "█";
    // A bar that is not 0 always shows. To the left, and with markers, there are only whole columns.
    int before = 0;
    int eighths = 0;
    if (length < 0)
        before = (int)ts_min(ts_max(lround(-length), 1), left);
    else if (length > 0)
        eighths = (int)ts_max(lround(length * EIGHTHS), page->uses_markers ? EIGHTHS : 1);
    terminal_repeat(page->out, " ", left - before);
    series_ink(page, series);
    terminal_repeat(page->out, block, before);
    page_ink(page, INK_PLAIN);
    terminal_paint(page->terminal, page->out, INK_DIM, "│");
    series_ink(page, series);
    terminal_repeat(page->out, block, eighths / EIGHTHS);
    if (eighths % EIGHTHS && !page->uses_markers)
        ts_sink_codepoint(page->out, FULL_BLOCK + EIGHTHS - eighths % EIGHTHS);
    page_ink(page, INK_PLAIN);
}

// Ends a bar's line with its value. A whole number keeps all its digits, and a NaN loses its sign.
static void write_bar_value(const TextPage *page, double value) {
    int digits = value == floor(value) && fabs(value) < 1e10 ? 10 : 4;
    ts_sink_printf(page->out, " %.*g\n", digits, isnan(value) ? NAN : value);
}

// The titles of the axes stand above the labels and the bars. No ticks show a log scale, so words do.
static void draw_bar_headings(const TextPage *page, int label_width) {
    const Figure *figure = page->figure;
    bool has_y_label = ts_string_length(figure->y_label) > 0;
    const char *note = "";
    if (figure->y_scale == SCALE_LOG)
        note = has_y_label ? " (log scale)" : "log scale";
    if (ts_string_length(figure->x_label) == 0 && !has_y_label && !*note)
        return;
    print_to_right(page, figure->x_label, label_width);
    ts_sink_text(page->out, "  ");
    print_string(page->out, figure->y_label, (int)ts_max(page->columns - label_width - 2 - (int)strlen(note), 1));
    ts_sink_printf(page->out, "%s\n", note);
}

// Bars lie on their side, which leaves room for labels of any length.
void print_bars(const TextPage *page) {
    const Figure *figure = page->figure;
    int64_t count = figure->series[0].count;
    int64_t shown = ts_min(count, MAX_BAR_LINES / figure->series_count);
    int label_room = (int)ts_min(PAGE_MAX_LABEL_WIDTH, page->columns / 3);
    int label_width = print_string(NULL, figure->x_label, label_room);
    for (int64_t i = 0; i < shown; i++)
        label_width = (int)ts_max(label_width, print_string(NULL, figure->columns.names[i], label_room));
    DataRange x, y;
    figure_extents(figure, &x, &y);
    int width = (int)ts_max(page->columns - label_width - VALUE_WIDTH - 4, PAGE_MIN_WIDTH / 2);
    // Values are divided by the largest magnitude first, which keeps their differences finite.
    double size = fmax(y.high, -y.low);
    double scale = 0;
    if (size > 0)
        scale = width / (y.high / size - y.low / size);
    int left = 0;
    if (y.low < 0)
        left = (int)ceil(-y.low / size * scale);
    PlotAxis axis = axis_covering(y, Y_INTERVALS);
    print_centred(page, figure->title, INK_BOLD, label_width, width);
    draw_bar_headings(page, label_width);
    for (int64_t i = 0; i < shown; i++) {
        for (int series = 0; series < figure->series_count; series++) {
            const String *label = series == 0 ? figure->columns.names[i] : NULL;
            double value = figure->series[series].y[i];
            double length = 0;
            if (series_has_point(&figure->series[series], i) && size > 0)
                length = axis.scale == SCALE_LOG ? axis_fraction(&axis, value) * width : value / size * scale;
            print_to_right(page, label, label_width);
            ts_sink_text(page->out, " ");
            draw_bar(page, series, left, length);
            write_bar_value(page, value);
        }
    }
    if (shown < count)
        ts_sink_printf(page->out, "… and %lld more\n", (long long)(count - shown));
    draw_legend(page);
}
