// Draws figures in characters: Braille dots for lines and points, and blocks for bars and images.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stdlib/plot/axis.h"
#include "tensor/core/utf8.h"

enum {
    MAX_COLUMNS = 100,
    MAX_ROWS = 21,
    MIN_WIDTH = 10,
    COLUMNS_PER_TICK = 12,
    Y_INTERVALS = 6,
    DOTS_ACROSS = 2,
    DOTS_DOWN = 4,
    EIGHTHS = 8,
    BRAILLE = 0x2800,
    LOWER_EIGHTH = 0x2581, // the blocks grow from here to the full one
    FULL_BLOCK = 0x2588,   // and then shrink towards the left
    MAX_LABEL_WIDTH = 24,
    FEW_POINTS = 100,
    MAX_BAR_LINES = 200,
    VALUE_WIDTH = 12,
};

static const int colours[] = {34, 33, 32, 31, 35, 36, 94, 93, 92, 91, 95, 96};
// Without colour, these tell several series apart.
static const char *const markers[] = {"•", "+", "x", "o", "*", "#", "^", "v", "=", "%", "@", "~"};
enum { STYLES = sizeof colours / sizeof *colours };

typedef struct {
    const Figure *figure;
    const Terminal *terminal;
    Sink *out;
    int columns;
    bool uses_markers; // series have markers, not colours
} TextPage;

typedef struct {
    uint8_t dots;    // as the low byte of a Braille character
    uint8_t eighths; // of a block that rises from the bottom
    bool bullet;     // stands in for a dot that would be too faint by itself
    uint8_t series;  // the last one drawn here
} CanvasCell;

// Ticks are at the middle of their cells, so half a cell all round lies outside the axes.
typedef struct {
    PlotAxis x, y;
    int width, height, rows_per_tick;
    CanvasCell cells[MAX_ROWS][MAX_COLUMNS]; // from the bottom up
} Canvas;

typedef struct {
    int x, y;
} Dot;

static void write_codepoint(Sink *out, int32_t codepoint) {
    char bytes[TS_UTF8_MAX];
    ts_sink_write(out, bytes, ts_utf8_encode(codepoint, bytes));
}

static int write_string(Sink *out, const String *string, int width) {
    return terminal_write_visible(out, ts_string_bytes(string), ts_string_length(string), 0, width);
}

static void series_ink(const TextPage *page, int series) {
    if (page->terminal->colour)
        ts_sink_printf(page->out, "\033[%dm", colours[series % STYLES]);
}

static void ink(const TextPage *page, Ink chosen) {
    terminal_ink(page->terminal, page->out, chosen);
}

static void draw_title(const TextPage *page, int left, int width) {
    const String *title = page->figure->title;
    if (ts_string_length(title) == 0)
        return;
    int length = write_string(NULL, title, page->columns);
    terminal_repeat(page->out, " ", (int)ts_min(left + (width - length) / 2, page->columns - length));
    ink(page, INK_BOLD);
    write_string(page->out, title, page->columns);
    ink(page, INK_PLAIN);
    ts_sink_text(page->out, "\n");
}

static void draw_legend(const TextPage *page) {
    if (!page->figure->legend)
        return;
    int used = 0;
    for (int i = 0; i < page->figure->series_count; i++) {
        const String *name = page->figure->series[i].name;
        int room = page->columns - 4;
        int width = 4 + write_string(NULL, name, room);
        if (used + width > page->columns) {
            ts_sink_text(page->out, "\n");
            used = 0;
        }
        used += width;
        ts_sink_text(page->out, "  ");
        series_ink(page, i);
        ts_sink_text(page->out, page->uses_markers ? markers[i % STYLES] : "■");
        ink(page, INK_PLAIN);
        ts_sink_text(page->out, " ");
        write_string(page->out, name, room);
    }
    ts_sink_text(page->out, "\n");
}

static Dot dot_at(const Canvas *canvas, double x, double y) {
    return (Dot){(int)(axis_fraction(&canvas->x, x) * (canvas->width - 1) * DOTS_ACROSS + DOTS_ACROSS / 2.0),
                 (int)(axis_fraction(&canvas->y, y) * (canvas->height - 1) * DOTS_DOWN + DOTS_DOWN / 2.0)};
}

static void set_dot(Canvas *canvas, Dot dot, int series) {
    static const uint8_t bits[DOTS_DOWN][DOTS_ACROSS] = {{0x40, 0x80}, {0x04, 0x20}, {0x02, 0x10}, {0x01, 0x08}};
    CanvasCell *cell = &canvas->cells[dot.y / DOTS_DOWN][dot.x / DOTS_ACROSS];
    cell->dots |= bits[dot.y % DOTS_DOWN][dot.x % DOTS_ACROSS];
    cell->series = (uint8_t)series;
}

static void join_dots(Canvas *canvas, Dot from, Dot to, int series) {
    int across = to.x - from.x;
    int up = to.y - from.y;
    int steps = (int)ts_max(ts_max(abs(across), abs(up)), 1);
    for (int i = 0; i <= steps; i++) {
        Dot dot = {(from.x * steps + across * i + steps / 2) / steps, (from.y * steps + up * i + steps / 2) / steps};
        set_dot(canvas, dot, series);
    }
}

static bool plot_points(Canvas *canvas, const Series *series, int index, bool joined) {
    Dot previous = {0, 0};
    for (int64_t i = 0; i < series->count; i++) {
        if (!ts_keep_going())
            return false;
        if (!series_has_point(series, i))
            continue;
        Dot dot = dot_at(canvas, series_x(series, i), series->y[i]);
        if (joined && series_has_point(series, i - 1))
            join_dots(canvas, previous, dot, index);
        else
            set_dot(canvas, dot, index);
        if (series->count <= FEW_POINTS && (!joined || series_point_is_lone(series, i)))
            canvas->cells[dot.y / DOTS_DOWN][dot.x / DOTS_ACROSS].bullet = true;
        previous = dot;
    }
    return true;
}

// Several histograms are drawn as outlines, so that none hides another.
static void plot_outline(Canvas *canvas, const Series *series, int index) {
    Dot pen = dot_at(canvas, series->x[0], 0);
    for (int64_t i = 0; i <= series->count; i++) {
        double count = i < series->count ? series->y[i] : 0;
        Dot left = dot_at(canvas, series->x[i], count);
        join_dots(canvas, pen, left, index);
        pen = dot_at(canvas, series->x[ts_min(i + 1, series->count)], count);
        join_dots(canvas, left, pen, index);
    }
}

// A column shows the tallest of its bins, and a bin that is not empty always shows.
static void fill_bins(Canvas *canvas, const Series *series) {
    for (int64_t i = 0; i < series->count; i++) {
        if (series->y[i] == 0)
            continue;
        int first = dot_at(canvas, series->x[i], 0).x / DOTS_ACROSS;
        int end = (int)ts_max(dot_at(canvas, series->x[i + 1], 0).x / DOTS_ACROSS, first + 1);
        // Blocks start half a cell below the tick for 0, which all but the lowest make up for.
        double rows = axis_fraction(&canvas->y, series->y[i]) * (canvas->height - 1);
        int top = (int)ts_max(lround((rows + fmin(rows, 0.5)) * EIGHTHS), 1);
        for (int row = 0; row * EIGHTHS < top; row++) {
            for (CanvasCell *cell = &canvas->cells[row][first]; cell < &canvas->cells[row][end]; cell++)
                cell->eighths = (uint8_t)ts_max(cell->eighths, ts_min(top - row * EIGHTHS, EIGHTHS));
        }
    }
}

static void lay_out(Canvas *canvas, const TextPage *page) {
    enum { OTHER_ROWS = 6 };
    DataRange x, y;
    figure_extents(page->figure, &x, &y);
    canvas->y = axis_covering(y, Y_INTERVALS);
    int rows = (int)ts_min(page->terminal->rows - OTHER_ROWS, MAX_ROWS);
    canvas->rows_per_tick = (int)ts_max((rows - 1) / (canvas->y.count - 1), 1);
    canvas->height = canvas->rows_per_tick * (canvas->y.count - 1) + 1;
    int room = (int)ts_max(page->columns - canvas->y.label_width - 3, MIN_WIDTH);
    int intervals = (int)ts_min(ts_max(room / COLUMNS_PER_TICK, 2), 10);
    canvas->x = axis_covering(x, intervals);
    // The last label sticks out by half its length.
    room = (int)ts_max(room - canvas->x.label_width / 2, MIN_WIDTH);
    canvas->width = (int)ts_max((room - 1) / (canvas->x.count - 1), 1) * (canvas->x.count - 1) + 1;
}

static void draw_cells(const TextPage *page, const CanvasCell *cells, int count) {
    while (count > 0 && !cells[count - 1].dots && !cells[count - 1].eighths)
        count--;
    int inked = -1;
    for (const CanvasCell *cell = cells; cell < cells + count; cell++) {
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
            write_codepoint(page->out, LOWER_EIGHTH + cell->eighths - 1);
        else
            write_codepoint(page->out, BRAILLE + cell->dots);
    }
    ink(page, INK_PLAIN);
    ts_sink_text(page->out, "\n");
}

static void draw_x_axis(const TextPage *page, const Canvas *canvas, int left) {
    int spacing = (canvas->width - 1) / (canvas->x.count - 1);
    terminal_repeat(page->out, " ", left - 1);
    ink(page, INK_DIM);
    ts_sink_text(page->out, "└");
    for (int column = 0; column < canvas->width; column++)
        ts_sink_text(page->out, column % spacing == 0 ? "┬" : "─");
    ink(page, INK_PLAIN);
    ts_sink_text(page->out, "\n");
    int used = 0;
    for (int i = 0; i < canvas->x.count; i++) {
        const char *label = canvas->x.ticks[i].label;
        int length = (int)strlen(label);
        int start = (int)ts_max(left + i * spacing - length / 2, 0);
        if (i > 0 && start <= used)
            continue;
        ts_sink_printf(page->out, "%*s", start + length - used, label);
        used = start + length;
    }
    ts_sink_text(page->out, "\n");
}

static bool draw_chart(const TextPage *page) {
    const Figure *figure = page->figure;
    Canvas canvas = {0};
    lay_out(&canvas, page);
    for (int i = 0; i < figure->series_count; i++) {
        if (figure->kind == FIGURE_HISTOGRAM && figure->series_count == 1)
            fill_bins(&canvas, &figure->series[i]);
        else if (figure->kind == FIGURE_HISTOGRAM)
            plot_outline(&canvas, &figure->series[i], i);
        else if (!plot_points(&canvas, &figure->series[i], i, figure->kind == FIGURE_LINE))
            return false;
    }
    int left = canvas.y.label_width + 2;
    draw_title(page, left, canvas.width);
    for (int row = canvas.height - 1; row >= 0; row--) {
        bool tick = row % canvas.rows_per_tick == 0;
        ts_sink_printf(page->out, "%*s ", left - 2, tick ? canvas.y.ticks[row / canvas.rows_per_tick].label : "");
        terminal_paint(page->terminal, page->out, INK_DIM, tick ? "┤" : "│");
        draw_cells(page, canvas.cells[row], canvas.width);
    }
    draw_x_axis(page, &canvas, left);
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
    ink(page, INK_PLAIN);
    terminal_paint(page->terminal, page->out, INK_DIM, "│");
    series_ink(page, series);
    terminal_repeat(page->out, block, eighths / EIGHTHS);
    if (eighths % EIGHTHS && !page->uses_markers)
        write_codepoint(page->out, FULL_BLOCK + EIGHTHS - eighths % EIGHTHS);
    ink(page, INK_PLAIN);
}

// Ends a bar's line with its value. A whole number keeps all its digits, and a NaN loses its sign.
static void write_bar_value(const TextPage *page, double value) {
    int digits = value == floor(value) && fabs(value) < 1e10 ? 10 : 4;
    ts_sink_printf(page->out, " %.*g\n", digits, isnan(value) ? NAN : value);
}

// Bars lie on their side, which leaves room for labels of any length.
static void draw_bars(const TextPage *page) {
    const Figure *figure = page->figure;
    int64_t count = figure->series[0].count;
    int64_t shown = ts_min(count, MAX_BAR_LINES / figure->series_count);
    int label_room = (int)ts_min(MAX_LABEL_WIDTH, page->columns / 3);
    int label_width = 0;
    for (int64_t i = 0; i < shown; i++)
        label_width = (int)ts_max(label_width, write_string(NULL, figure->labels[i], label_room));
    DataRange x, y;
    figure_extents(figure, &x, &y);
    int width = (int)ts_max(page->columns - label_width - VALUE_WIDTH - 4, MIN_WIDTH / 2);
    // Values are divided by the largest magnitude first, which keeps their differences finite.
    double size = fmax(y.high, -y.low);
    double scale = 0;
    if (size > 0)
        scale = width / (y.high / size - y.low / size);
    int left = 0;
    if (y.low < 0)
        left = (int)ceil(-y.low / size * scale);
    draw_title(page, label_width, width);
    for (int64_t i = 0; i < shown; i++) {
        for (int series = 0; series < figure->series_count; series++) {
            const String *label = series == 0 ? figure->labels[i] : NULL;
            double value = figure->series[series].y[i];
            terminal_repeat(page->out, " ", label_width - write_string(NULL, label, label_room));
            write_string(page->out, label, label_room);
            ts_sink_text(page->out, " ");
            draw_bar(page, series, left, isfinite(value) && size > 0 ? value / size * scale : 0);
            write_bar_value(page, value);
        }
    }
    if (shown < count)
        ts_sink_printf(page->out, "… and %lld more\n", (long long)(count - shown));
    draw_legend(page);
}

typedef struct {
    int red, green, blue;
} Colour;

// The mean of the pixels that fall in one place of a grid of `rows` by `columns`.
static Colour mean_colour(const Tensor *pixels, int row, int rows, int column, int columns) {
    int64_t height = ts_dim(pixels, 0);
    int64_t width = ts_dim(pixels, 1);
    int64_t top = row * height / rows;
    int64_t bottom = ts_max((row + 1) * height / rows, top + 1);
    int64_t left = column * width / columns;
    int64_t right = ts_max((column + 1) * width / columns, left + 1);
    int64_t sums[3] = {0};
    for (int64_t y = top; y < bottom && !ts_interrupt_requested(); y++)
        for (int64_t i = left * 3; i < right * 3; i++)
            sums[i % 3] += (uint8_t)pixels->data[y * width * 3 + i];
    int64_t count = (bottom - top) * (right - left);
    return (Colour){(int)(sums[0] / count), (int)(sums[1] / count), (int)(sums[2] / count)};
}

// A cell is twice as tall as wide, so it holds two square places: as two colours, or as one shade.
static void draw_image_cell(const TextPage *page, Colour upper, Colour lower) {
    static const char shades[] = " .:-=+*#%@";
    if (page->terminal->colour) {
        ts_sink_printf(page->out, "\033[38;2;%d;%d;%d;48;2;%d;%d;%dm▀", upper.red, upper.green, upper.blue, lower.red,
                       lower.green, lower.blue);
        return;
    }
    // The eye weighs red, green and blue as about 3, 6 and 1.
    int light = (3 * (upper.red + lower.red) + 6 * (upper.green + lower.green) + upper.blue + lower.blue) / 20;
    ts_sink_write(page->out, &shades[light * (int)strlen(shades) / (UINT8_MAX + 1)], 1);
}

static void draw_image(const TextPage *page) {
    enum { MIN_IMAGE_SIDE = 24, OTHER_ROWS = 5 };
    const Figure *figure = page->figure;
    long long height = ts_dim(figure->pixels, 0);
    long long width = ts_dim(figure->pixels, 1);
    int left = snprintf(NULL, 0, "%lld", height - 1) + 2;
    int room = (int)ts_max(page->columns - left, MIN_WIDTH);
    double scale = fmin((double)room / (double)width, 2.0 * (page->terminal->rows - OTHER_ROWS) / (double)height);
    if (scale > 1) // Whole multiples keep the pixels of a small image equal.
        scale = fmin(floor(scale), ceil(MIN_IMAGE_SIDE / (double)ts_max(height, width)));
    int columns = (int)ts_max(lround((double)width * scale), 1);
    int rows = (int)ts_max(lround((double)height * scale), 1);
    draw_title(page, left, columns);
    for (int row = 0; row < rows; row += 2) {
        bool tick = row == 0 || row + 2 >= rows;
        if (tick)
            ts_sink_printf(page->out, "%*lld ", left - 2, row == 0 ? 0 : height - 1);
        else
            terminal_repeat(page->out, " ", left - 1);
        terminal_paint(page->terminal, page->out, INK_DIM, tick ? "┤" : "│");
        for (int column = 0; column < columns; column++)
            draw_image_cell(page, mean_colour(figure->pixels, row, rows, column, columns),
                            mean_colour(figure->pixels, (int)ts_min(row + 1, rows - 1), rows, column, columns));
        ink(page, INK_PLAIN);
        ts_sink_text(page->out, "\n");
    }
    terminal_repeat(page->out, " ", left - 1);
    ink(page, INK_DIM);
    ts_sink_text(page->out, "└┬");
    terminal_repeat(page->out, "─", columns - 2);
    if (columns > 1)
        ts_sink_text(page->out, "┬");
    ink(page, INK_PLAIN);
    ts_sink_printf(page->out, "\n%*d", left + 1, 0);
    if (width > 1)
        ts_sink_printf(page->out, " %*lld", (int)ts_max(columns - 2, 0), width - 1);
    if (figure->grey)
        ts_sink_printf(page->out, "\n%*svalues from %.4g to %.4g", left, "", figure->black, figure->white);
    ts_sink_text(page->out, "\n");
}

bool figure_draw_terminal(const Figure *figure, const Terminal *terminal, Sink *out) {
    TextPage page = {figure, terminal, out, (int)ts_min(terminal->columns, MAX_COLUMNS),
                     .uses_markers = figure->series_count > 1 && !terminal->colour};
    if (figure->kind == FIGURE_IMAGE)
        draw_image(&page);
    else if (figure->kind == FIGURE_BAR)
        draw_bars(&page);
    else if (!draw_chart(&page))
        return false;
    return ts_keep_going() && ts_sink_ok(out);
}
