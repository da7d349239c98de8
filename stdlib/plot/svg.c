// Draws figures as SVG. Labels stay text, and what is too dense to see is left out, which keeps files small.
#include "stdlib/plot/axis.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/binary/binary.h"
#include "tensor/formats/text/number.h"

enum {
    WIDTH = 720,
    HEIGHT = 440,
    MARGIN = 20,
    LETTER = 7, // about the width of a character of a label
    LINE = 18,
    TICK = 5,
    X_INTERVALS = 8,
    Y_INTERVALS = 6,
    FONT_SIZE = 12,
    MAX_LABEL_LETTERS = 32, // a longer label is set smaller
    LEGEND_KEY = 36,
    FEW_POINTS = 2000,
    DOT_GRID = 3, // of more points than that, one is drawn in each square of this side
};

static const char *const colours[] = {"#2a6fbb", "#e08214", "#2e9958", "#cf3a3a", "#8458b3",
                                      "#17a2b0", "#8c5a3c", "#d662a8", "#6f7680", "#a3a322"};
enum { COLOURS = sizeof colours / sizeof *colours };

typedef struct {
    const Figure *figure;
    Sink *out;
    PlotAxis x, y;
    double left, right, top, bottom; // of the area inside the axes
} SvgSheet;

typedef struct {
    double x, y;
} SvgPoint;

static SvgPoint point_at(const SvgSheet *sheet, double x, double y) {
    return (SvgPoint){sheet->left + axis_fraction(&sheet->x, x) * (sheet->right - sheet->left),
                      sheet->bottom - axis_fraction(&sheet->y, y) * (sheet->bottom - sheet->top)};
}

static int label_letters(const String *label) {
    return terminal_write_visible(NULL, ts_string_bytes(label), ts_string_length(label), 0, INT16_MAX);
}

static int label_width(const String *label) {
    return LETTER * (int)ts_min(label_letters(label), MAX_LABEL_LETTERS);
}

static double label_font_size(const String *label) {
    return FONT_SIZE * (double)MAX_LABEL_LETTERS / fmax(label_letters(label), MAX_LABEL_LETTERS);
}

// Ends a text element that has been opened.
static void finish_text(Sink *out, const String *string) {
    const char *text = ts_string_bytes(string);
    size_t length = ts_string_length(string);
    for (size_t at = 0; at < length;) {
        VisibleChar next = ts_visible_char(text + at, length - at, 0);
        // XML forbids U+FFFE and U+FFFF, so they become the replacement character.
        bool not_xml = strcmp(next.text, "\xef\xbf\xbe") == 0 || strcmp(next.text, "\xef\xbf\xbf") == 0;
        switch (text[at]) {
        case '<': ts_sink_text(out, "&lt;"); break;
        case '>': ts_sink_text(out, "&gt;"); break;
        case '&': ts_sink_text(out, "&amp;"); break;
        default: ts_sink_text(out, not_xml ? "\xef\xbf\xbd" : next.text);
        }
        at += next.taken;
    }
    ts_sink_text(out, "</text>\n");
}

static void draw_rule(const SvgSheet *sheet, SvgPoint from, SvgPoint to, const char *colour) {
    ts_sink_printf(sheet->out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" stroke=\"%s\"/>\n", from.x,
                   from.y, to.x, to.y, colour);
}

static void draw_box(const SvgSheet *sheet, SvgPoint corner, SvgPoint opposite) {
    ts_sink_printf(sheet->out, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"/>\n",
                   fmin(corner.x, opposite.x), fmin(corner.y, opposite.y), fabs(corner.x - opposite.x),
                   fabs(corner.y - opposite.y));
}

static void draw_x_tick(const SvgSheet *sheet, double x, const char *label) {
    draw_rule(sheet, (SvgPoint){x, sheet->bottom}, (SvgPoint){x, sheet->bottom + TICK}, "#444");
    ts_sink_printf(sheet->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">%s</text>\n", x,
                   sheet->bottom + LINE, label);
}

static void draw_y_tick(const SvgSheet *sheet, double y, const char *label) {
    draw_rule(sheet, (SvgPoint){sheet->left - TICK, y}, (SvgPoint){sheet->left, y}, "#444");
    ts_sink_printf(sheet->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n", sheet->left - 2 * TICK,
                   y + 4, label);
}

static void draw_axes(const SvgSheet *sheet) {
    for (const Tick *tick = sheet->y.ticks; tick < sheet->y.ticks + sheet->y.count; tick++) {
        double y = point_at(sheet, 0, tick->value).y;
        draw_rule(sheet, (SvgPoint){sheet->left, y}, (SvgPoint){sheet->right, y}, "#e4e4e4");
        draw_y_tick(sheet, y, tick->label);
    }
    for (int i = 0; sheet->figure->kind != FIGURE_BAR && i < sheet->x.count; i++)
        draw_x_tick(sheet, point_at(sheet, sheet->x.ticks[i].value, 0).x, sheet->x.ticks[i].label);
    draw_rule(sheet, (SvgPoint){sheet->left, sheet->top}, (SvgPoint){sheet->left, sheet->bottom}, "#444");
    draw_rule(sheet, (SvgPoint){sheet->left, sheet->bottom}, (SvgPoint){sheet->right, sheet->bottom}, "#444");
}

// Draws a series' points, or with `lone` only those that no line reaches.
static bool draw_dots(const SvgSheet *sheet, const Series *series, bool lone) {
    bool taken[HEIGHT / DOT_GRID + 1][WIDTH / DOT_GRID + 1] = {0};
    bool many = series->count > FEW_POINTS;
    for (int64_t i = 0; i < series->count; i++) {
        if (!ts_keep_going())
            return false;
        if (!series_has_point(series, i) || (lone && !series_point_is_lone(series, i)))
            continue;
        SvgPoint point = point_at(sheet, series_x(series, i), series->y[i]);
        bool *square = &taken[(int)point.y / DOT_GRID][(int)point.x / DOT_GRID];
        if (!many || !*square)
            ts_sink_printf(sheet->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\"/>\n", point.x, point.y, many ? 2 : 3);
        *square = true;
    }
    return true;
}

// Of consecutive points in one column of pixels, a line needs only the first, the extremes and the last. Writes those
// for the run that starts at `first`, and gives the index after it.
static int64_t write_column_run(const SvgSheet *sheet, const Series *series, int64_t first) {
    int column = (int)point_at(sheet, series_x(series, first), 0).x;
    int64_t lowest = first;
    int64_t highest = first;
    int64_t end = first + 1;
    for (; !ts_interrupt_requested() && series_has_point(series, end); end++) {
        if ((int)point_at(sheet, series_x(series, end), 0).x != column)
            break;
        if (series->y[end] < series->y[lowest])
            lowest = end;
        if (series->y[end] > series->y[highest])
            highest = end;
    }
    const int64_t kept[] = {first, ts_min(lowest, highest), ts_max(lowest, highest), end - 1};
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
        SvgPoint point = point_at(sheet, series_x(series, kept[i]), series->y[kept[i]]);
        if (i == 0 || kept[i] != kept[i - 1])
            ts_sink_printf(sheet->out, "%c%.1f %.1f", series_has_point(series, kept[i] - 1) ? 'L' : 'M', point.x,
                           point.y);
    }
    return end;
}

static bool draw_line(const SvgSheet *sheet, const Series *series, const char *colour) {
    ts_sink_printf(sheet->out, "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" stroke-linejoin=\"round\" d=\"",
                   colour);
    for (int64_t i = 0; i < series->count;) {
        if (!ts_keep_going())
            return false;
        if (series_has_point(series, i) && !series_point_is_lone(series, i))
            i = write_column_run(sheet, series, i);
        else
            i++;
    }
    ts_sink_text(sheet->out, "\"/>\n");
    return draw_dots(sheet, series, true);
}

// Bars and bins too thin to see are merged, into a box that covers them all.
static void draw_boxes(const SvgSheet *sheet, int index) {
    const Figure *figure = sheet->figure;
    const Series *series = &figure->series[index];
    int64_t merged = ts_pieces(series->count, WIDTH);
    double slot = (sheet->right - sheet->left) / (double)ts_max(series->count, 1);
    for (int64_t first = 0; first < series->count; first += merged) {
        int64_t end = ts_min(first + merged, series->count);
        double low = 0;
        double high = 0;
        for (int64_t i = first; i < end; i++) {
            if (series_has_point(series, i)) {
                low = fmin(low, series->y[i]);
                high = fmax(high, series->y[i]);
            }
        }
        SvgPoint from = point_at(sheet, series_x(series, first), low);
        SvgPoint to = point_at(sheet, series_x(series, end), high);
        if (figure->kind == FIGURE_BAR) {
            double span = slot * (double)(end - first);
            double gap = merged == 1 ? span / 10 : 0;
            double width = (span - 2 * gap) / figure->series_count;
            from.x = sheet->left + slot * (double)first + gap + index * width;
            to.x = from.x + width;
        }
        if (high > low)
            draw_box(sheet, from, to);
    }
}

static int widest_bar_label(const Figure *figure) {
    int widest = 0;
    for (int64_t i = 0; i < figure->series[0].count; i++)
        widest = (int)ts_max(widest, label_width(figure->labels[i]));
    return widest;
}

// Labels that do not fit side by side are slanted, and thinned if they still would not.
static void draw_bar_labels(const SvgSheet *sheet, bool slanted) {
    int64_t count = sheet->figure->series[0].count;
    double slot = (sheet->right - sheet->left) / (double)ts_max(count, 1);
    int64_t step = 1;
    double y = sheet->bottom + LINE;
    if (slanted) {
        step = (int64_t)ceil(LINE / slot);
        y = sheet->bottom + (LINE - TICK);
    }
    for (int64_t i = 0; i < count; i += step) {
        const String *label = sheet->figure->labels[i];
        double x = sheet->left + slot * ((double)i + 0.5);
        ts_sink_printf(sheet->out, "<text x=\"%.1f\" y=\"%.1f\"", x, y);
        if (slanted)
            ts_sink_printf(sheet->out, " text-anchor=\"end\" transform=\"rotate(-45 %.1f %.1f)\"", x, y);
        else
            ts_sink_text(sheet->out, " text-anchor=\"middle\"");
        if (label_font_size(label) < FONT_SIZE)
            ts_sink_printf(sheet->out, " font-size=\"%.1f\"", label_font_size(label));
        ts_sink_text(sheet->out, ">");
        finish_text(sheet->out, label);
    }
}

static void draw_legend(const SvgSheet *sheet) {
    double spacing = fmin(LINE, (HEIGHT - MARGIN - sheet->top) / sheet->figure->series_count);
    for (int i = 0; i < sheet->figure->series_count; i++) {
        double x = sheet->right + LINE;
        double y = sheet->top + i * spacing;
        ts_sink_printf(sheet->out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"10\" height=\"%.1f\" fill=\"%s\"/>\n", x, y,
                       spacing * 10 / LINE, colours[i % COLOURS]);
        ts_sink_printf(sheet->out, "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%.1f\">", x + 15, y + spacing / 2,
                       fmin(label_font_size(sheet->figure->series[i].name), spacing));
        finish_text(sheet->out, sheet->figure->series[i].name);
    }
}

static bool draw_series(const SvgSheet *sheet, int index) {
    const Figure *figure = sheet->figure;
    const char *colour = colours[index % COLOURS];
    bool overlaps = figure->kind == FIGURE_SCATTER || (figure->kind == FIGURE_HISTOGRAM && figure->series_count > 1);
    bool has_wide_bins = figure->kind == FIGURE_HISTOGRAM && figure->series[index].count <= WIDTH / 8;
    ts_sink_printf(sheet->out, "<g fill=\"%s\"", colour);
    if (overlaps)
        ts_sink_text(sheet->out, " fill-opacity=\"0.65\"");
    if (has_wide_bins)
        ts_sink_text(sheet->out, " stroke=\"white\" stroke-width=\"0.5\"");
    ts_sink_text(sheet->out, ">\n");
    bool ok = true;
    if (figure->kind == FIGURE_LINE)
        ok = draw_line(sheet, &figure->series[index], colour);
    else if (figure->kind == FIGURE_SCATTER)
        ok = draw_dots(sheet, &figure->series[index], false);
    else
        draw_boxes(sheet, index);
    ts_sink_text(sheet->out, "</g>\n");
    return ok;
}

static bool draw_chart(SvgSheet *sheet) {
    const Figure *figure = sheet->figure;
    DataRange x, y;
    figure_extents(figure, &x, &y);
    sheet->y = axis_covering(y, Y_INTERVALS);
    sheet->x = axis_covering(x, X_INTERVALS);
    if (sheet->x.count * (sheet->x.label_width + 2) * LETTER > WIDTH * 2 / 3)
        sheet->x = axis_covering(x, X_INTERVALS / 3);
    sheet->left += sheet->y.label_width * LETTER + 2 * TICK;
    sheet->right -= sheet->x.label_width * LETTER / 2.0;
    for (int i = 0; figure->legend && i < figure->series_count; i++)
        sheet->right = fmin(sheet->right, WIDTH - MARGIN - LEGEND_KEY - label_width(figure->series[i].name));
    if (figure->kind == FIGURE_BAR) {
        int widest = widest_bar_label(figure);
        bool slanted = (double)(widest + LETTER) * (double)figure->series[0].count > sheet->right - sheet->left;
        if (slanted) {
            sheet->bottom -= widest * M_SQRT1_2;
            sheet->left = fmax(sheet->left, widest * M_SQRT1_2);
        }
        draw_bar_labels(sheet, slanted);
    }
    draw_axes(sheet);
    for (int i = 0; i < figure->series_count; i++)
        if (!draw_series(sheet, i))
            return false;
    if (figure->legend)
        draw_legend(sheet);
    return true;
}

static void write_base64(Sink *out, const unsigned char *bytes, size_t length) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < length; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < length ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            ts_sink_byte(out, at + i <= length ? alphabet[bits >> (18 - 6 * i) & 0x3f] : '=');
    }
}

static void draw_pixel_ticks(const SvgSheet *sheet, int64_t count, double scale, bool across) {
    int64_t step = (int64_t)axis_round_step(fmax(3.0 * LINE / scale, 1));
    for (int64_t i = 0; i < count; i += step) {
        char label[TS_NUMBER_MAX];
        ts_format_int(label, i);
        if (across)
            draw_x_tick(sheet, sheet->left + ((double)i + 0.5) * scale, label);
        else
            draw_y_tick(sheet, sheet->top + ((double)i + 0.5) * scale, label);
    }
}

static bool draw_image(SvgSheet *sheet) {
    const Figure *figure = sheet->figure;
    double height = (double)ts_dim(figure->pixels, 0);
    double width = (double)ts_dim(figure->pixels, 1);
    if (figure->grey) // A line under the image gives the range of its values.
        sheet->bottom -= LINE;
    double scale = fmin((WIDTH - 6 * MARGIN) / width, (sheet->bottom - sheet->top) / height);
    sheet->left = (WIDTH - width * scale) / 2;
    sheet->bottom = sheet->top + height * scale;
    Sink png = {0};
    bool ok = ts_write_png(&png, figure->pixels);
    if (ok)
        ok = ts_sink_ok(&png);
    ts_sink_printf(
        sheet->out,
        "<image x=\"%.1f\" y=\"%.1f\" width=\"%.2f\" height=\"%.2f\" preserveAspectRatio=\"none\" "
        "image-rendering=\"optimizeSpeed\" style=\"image-rendering:pixelated\" href=\"data:image/png;base64,",
        sheet->left, sheet->top, width * scale, height * scale);
    write_base64(sheet->out, (const unsigned char *)png.data, png.length);
    ts_sink_text(sheet->out, "\"/>\n");
    ts_sink_free(&png);
    draw_pixel_ticks(sheet, ts_dim(figure->pixels, 1), scale, true);
    draw_pixel_ticks(sheet, ts_dim(figure->pixels, 0), scale, false);
    if (figure->grey)
        ts_sink_printf(sheet->out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"middle\">values from %.4g to %.4g</text>\n",
                       WIDTH / 2, sheet->bottom + 2 * LINE + TICK, figure->black, figure->white);
    return ok;
}

bool figure_draw_svg(const Figure *figure, Sink *out) {
    SvgSheet sheet = {
        figure, out, .left = MARGIN, .right = WIDTH - MARGIN, .top = MARGIN, .bottom = HEIGHT - MARGIN - LINE};
    ts_sink_printf(out,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
                   "font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
                   "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                   WIDTH, HEIGHT, WIDTH, HEIGHT);
    if (ts_string_length(figure->title) > 0) {
        ts_sink_printf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\" font-size=\"16\">", WIDTH / 2,
                       MARGIN + TICK);
        finish_text(out, figure->title);
        sheet.top += MARGIN + TICK;
    }
    bool drawn = figure->kind == FIGURE_IMAGE ? draw_image(&sheet) : draw_chart(&sheet);
    if (!drawn)
        return false;
    ts_sink_text(out, "</svg>\n");
    return ts_keep_going() && ts_sink_ok(out);
}
