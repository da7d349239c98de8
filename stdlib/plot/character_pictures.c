// Draws images and heat maps in characters: as coloured blocks, or without colour as shades.
#include <stdio.h>

#include "stdlib/plot/axis.h"
#include "stdlib/plot/characters.h"
#include "stdlib/plot/raster.h"
#include "tensor/formats/text/number.h"

// A cell is twice as tall as wide, so it holds two square places: as two colours, or as one shade.
static void draw_image_cell(const TextPage *page, Colour upper, Colour lower) {
    static const char shades[] = " .:-=+*#%@";
    if (page->terminal->colour) {
        ts_sink_printf(page->out, "\033[38;2;%d;%d;%d;48;2;%d;%d;%dm▀", upper.red, upper.green, upper.blue, lower.red,
                       lower.green, lower.blue);
        return;
    }
    int light = (colour_lightness(upper) + colour_lightness(lower)) / 2;
    ts_sink_write(page->out, &shades[light * (int)strlen(shades) / (UINT8_MAX + 1)], 1);
}

void print_image(const TextPage *page) {
    enum { MIN_IMAGE_SIDE = 24, OTHER_ROWS = 5 };
    const Figure *figure = page->figure;
    long long height = ts_dim(figure->pixels, 0);
    long long width = ts_dim(figure->pixels, 1);
    int left = snprintf(NULL, 0, "%lld", height - 1) + 2;
    int room = (int)ts_max(page->columns - left, PAGE_MIN_WIDTH);
    double scale = fmin((double)room / (double)width, 2.0 * (page->terminal->rows - OTHER_ROWS) / (double)height);
    if (scale > 1) // Whole multiples keep the pixels of a small image equal.
        scale = fmin(floor(scale), ceil(MIN_IMAGE_SIDE / (double)ts_max(height, width)));
    int columns = (int)ts_max(lround((double)width * scale), 1);
    int rows = (int)ts_max(lround((double)height * scale), 1);
    print_heading(page, left, columns);
    for (int row = 0; row < rows; row += 2) {
        bool tick = row == 0 || row + 2 >= rows;
        if (tick)
            ts_sink_printf(page->out, "%*lld ", left - 2, row == 0 ? 0 : height - 1);
        else
            terminal_repeat(page->out, " ", left - 1);
        terminal_paint(page->terminal, page->out, INK_DIM, tick ? "┤" : "│");
        for (int column = 0; column < columns; column++)
            draw_image_cell(page, pixels_mean(figure->pixels, (GridPlace){row, rows, column, columns}),
                            pixels_mean(figure->pixels, (GridPlace){ts_min(row + 1, rows - 1), rows, column, columns}));
        page_ink(page, INK_PLAIN);
        ts_sink_text(page->out, "\n");
    }
    terminal_repeat(page->out, " ", left - 1);
    page_ink(page, INK_DIM);
    ts_sink_text(page->out, "└┬");
    terminal_repeat(page->out, "─", columns - 2);
    if (columns > 1)
        ts_sink_text(page->out, "┬");
    page_ink(page, INK_PLAIN);
    ts_sink_printf(page->out, "\n%*d", left + 1, 0);
    if (width > 1)
        ts_sink_printf(page->out, " %*lld", (int)ts_max(columns - 2, 0), width - 1);
    ts_sink_text(page->out, "\n");
    print_centred(page, figure->x_label, INK_PLAIN, left, columns);
    if (figure->grey)
        ts_sink_printf(page->out, "%*svalues from %.4g to %.4g\n", left, "", figure->low, figure->high);
}

enum {
    MAX_HEAT_ROWS = 40, // more are averaged
    MAX_COLUMN_LABEL = 16,
    MAX_LABEL_LINES = 4,
    BAR_CELLS = 20,
    DARK_BELOW = 140,
};

static const char *const heat_shades[] = {"·", "░", "▒", "▓", "█"};
enum { HEAT_SHADES = sizeof heat_shades / sizeof *heat_shades };

typedef struct {
    const TextPage *page;
    HeatScale scale;
    int left;          // the columns before the cells
    int rows, columns; // of cells, each of which may stand for several elements
    int cell_width;
    int value_width; // 0 if the cells have no room for their values
    int label_width; // of the columns
} HeatGrid;

// Prints or only measures the name of a row or a column, or else its number.
static int print_category(Sink *out, Categories categories, int64_t i, int width) {
    if (categories.names)
        return print_string(out, categories.names[i], width);
    char number[TS_NUMBER_MAX];
    return terminal_write_visible(out, number, ts_format_int(number, i), 0, width);
}

static int widest_category(Categories categories, int room) {
    int widest = 1;
    for (int64_t i = categories.names ? 0 : categories.count - 1; i < categories.count && widest < room; i++)
        widest = (int)ts_max(widest, print_category(NULL, categories, i, room));
    return widest;
}

// How many cells are needed if each is to stand for the same number of elements, as far as that can be.
static int cells_for(int64_t count, int room) {
    return (int)ts_pieces(count, ts_pieces(count, room));
}

static HeatGrid lay_out_heatmap(const TextPage *page) {
    const Figure *figure = page->figure;
    HeatGrid grid = {page, heat_scale(figure), .rows = cells_for(figure->rows.count, MAX_HEAT_ROWS)};
    grid.left = widest_category(figure->rows, (int)ts_max(ts_min(PAGE_MAX_LABEL_WIDTH, page->columns / 3), 1)) + 2;
    grid.label_width = widest_category(figure->columns, MAX_COLUMN_LABEL);
    // The label of the last column sticks out by up to half its length.
    int room = (int)ts_max(page->columns - grid.left - grid.label_width / 2, PAGE_MIN_WIDTH);
    grid.columns = cells_for(figure->columns.count, room);
    int most = room / grid.columns;
    if (grid.rows == figure->rows.count && grid.columns == figure->columns.count)
        for (int i = 0; i < grid.rows * grid.columns; i++)
            grid.value_width =
                (int)ts_max(grid.value_width, (int64_t)strlen(heatmap_text(figure, figure->cells[i]).text));
    // Without colour, a shade stands before each value.
    int padding = page->terminal->colour ? 1 : 2;
    if (grid.value_width + padding > most)
        grid.value_width = 0;
    grid.cell_width = (int)ts_min(ts_max(grid.value_width + 3, grid.label_width + 1), most);
    return grid;
}

static void set_background(const TextPage *page, Colour colour) {
    int text = colour_lightness(colour) < DARK_BELOW ? UINT8_MAX : 0;
    ts_sink_printf(page->out, "\033[38;2;%d;%d;%d;48;2;%d;%d;%dm", text, text, text, colour.red, colour.green,
                   colour.blue);
}

static const char *shade_at(double fraction) {
    return heat_shades[(int)fmin(fraction * HEAT_SHADES, HEAT_SHADES - 1)];
}

static void print_heat_cell(const HeatGrid *grid, double value) {
    const TextPage *page = grid->page;
    const char *fill = " ";
    if (page->terminal->colour)
        set_background(page, heat_colour(&grid->scale, value));
    else if (!isnan(value))
        fill = shade_at(fraction_between(value, grid->scale.low, grid->scale.high));
    if (grid->value_width == 0) {
        terminal_repeat(page->out, isnan(value) ? "?" : fill, grid->cell_width);
        return;
    }
    int spare = grid->cell_width - grid->value_width;
    int after = page->terminal->colour ? spare / 2 : 1;
    terminal_repeat(page->out, fill, spare - after);
    ts_sink_printf(page->out, "%*s%*s", grid->value_width, heatmap_text(page->figure, value).text, after, "");
}

static void print_heat_row(const HeatGrid *grid, int row) {
    const TextPage *page = grid->page;
    Categories rows = page->figure->rows;
    int64_t first = row * rows.count / grid->rows;
    terminal_repeat(page->out, " ", grid->left - 2 - print_category(NULL, rows, first, grid->left - 2));
    print_category(page->out, rows, first, grid->left - 2);
    terminal_paint(page->terminal, page->out, INK_DIM, " ┤");
    for (int column = 0; column < grid->columns; column++)
        print_heat_cell(grid, heatmap_mean(page->figure, (GridPlace){row, grid->rows, column, grid->columns}));
    page_ink(page, INK_PLAIN);
    ts_sink_text(page->out, "\n");
}

// A line with the labels of every `step`th cell from `first`, each centred under its tick as far as the page allows.
static void print_label_line(const HeatGrid *grid, int first, int step) {
    const TextPage *page = grid->page;
    Categories columns = page->figure->columns;
    int used = 0;
    for (int cell = first; cell < grid->columns; cell += step) {
        int64_t column = cell * columns.count / grid->columns;
        int length = print_category(NULL, columns, column, grid->label_width);
        int start = grid->left + cell * grid->cell_width + (grid->cell_width - 1) / 2 - (length - 1) / 2;
        start = (int)ts_max(start, used > 0 ? used + 1 : 0);
        if (start >= page->columns)
            break;
        terminal_repeat(page->out, " ", start - used);
        used = start + print_category(page->out, columns, column, (int)ts_min(length, page->columns - start));
    }
    ts_sink_text(page->out, "\n");
}

// Names that are wider than their cells take turns on several lines. If that is not enough, some are left out.
static void print_column_labels(const HeatGrid *grid) {
    const TextPage *page = grid->page;
    int cells_per_label = (int)ts_pieces(grid->label_width + 1, grid->cell_width);
    int lines = page->figure->columns.names ? (int)ts_min(ts_min(cells_per_label, MAX_LABEL_LINES), grid->columns) : 1;
    int step = (int)ts_pieces(cells_per_label, lines);
    if (!page->figure->columns.names)
        step = (int)axis_round_step(step);
    terminal_repeat(page->out, " ", grid->left - 1);
    page_ink(page, INK_DIM);
    ts_sink_text(page->out, "└");
    for (int i = 0; i < grid->columns * grid->cell_width; i++)
        ts_sink_text(page->out, i % (step * grid->cell_width) == (grid->cell_width - 1) / 2 ? "┬" : "─");
    page_ink(page, INK_PLAIN);
    ts_sink_text(page->out, "\n");
    for (int line = 0; line < lines && line * step < grid->columns; line++)
        print_label_line(grid, line * step, lines * step);
}

static void print_colour_bar(const HeatGrid *grid) {
    const TextPage *page = grid->page;
    char low[TS_NUMBER_MAX], high[TS_NUMBER_MAX];
    const char *key = page->figure->has_nan && grid->value_width == 0 ? "  ? nan" : "";
    int words = snprintf(low, sizeof low, "%.4g ", grid->scale.low);
    words += snprintf(high, sizeof high, " %.4g%s", grid->scale.high, key);
    int cells = (int)ts_max(ts_min(BAR_CELLS, page->columns - words), HEAT_SHADES);
    terminal_repeat(page->out, " ", (int)ts_min(grid->left, page->columns - words - cells));
    ts_sink_text(page->out, low);
    for (int i = 0; i < cells; i++) {
        if (page->terminal->colour)
            set_background(page, heat_colour_at(&grid->scale, i / (cells - 1.0)));
        ts_sink_text(page->out, page->terminal->colour ? " " : shade_at((i + 0.5) / cells));
    }
    page_ink(page, INK_PLAIN);
    ts_sink_printf(page->out, "%s\n", high);
}

void print_heatmap(const TextPage *page) {
    HeatGrid grid = lay_out_heatmap(page);
    int width = grid.columns * grid.cell_width;
    print_heading(page, grid.left, width);
    for (int row = 0; row < grid.rows; row++)
        print_heat_row(&grid, row);
    print_column_labels(&grid);
    print_centred(page, page->figure->x_label, INK_PLAIN, grid.left, width);
    print_colour_bar(&grid);
}
