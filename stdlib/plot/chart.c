// Draws series on a canvas, with their axes and legend. What is too dense to see is left out, which keeps files small.
#include "stdlib/plot/drawing.h"

enum {
    X_INTERVALS = 8,
    Y_INTERVALS = 6,
    MIN_LABEL_GAP = 12,
    MAX_MINOR_DECADES = 8, // a log axis of more has no small ticks
    LEGEND_KEY = 10,
    LEGEND_INDENT = 33, // from the area to the names
    FEW_POINTS = 2000,
    DOT_GRID = 3, // of more points than that, one is drawn in each square of this side
};

typedef struct {
    Sheet sheet;
    PlotAxis x, y;
} Chart;

static Colour series_colour(int index) {
    static const int colours[] = {0x2a6fbb, 0xe08214, 0x2e9958, 0xcf3a3a, 0x8458b3,
                                  0x17a2b0, 0x8c5a3c, 0xd662a8, 0x6f7680, 0xa3a322};
    return COLOUR(colours[index % (int)(sizeof colours / sizeof *colours)]);
}

static double x_at(const Chart *chart, double x) {
    const CanvasBox *area = &chart->sheet.area;
    return area->left + axis_fraction(&chart->x, x) * (area->right - area->left);
}

static double y_at(const Chart *chart, double y) {
    const CanvasBox *area = &chart->sheet.area;
    return area->bottom - axis_fraction(&chart->y, y) * (area->bottom - area->top);
}

static CanvasPoint point_at(const Chart *chart, double x, double y) {
    return (CanvasPoint){x_at(chart, x), y_at(chart, y)};
}

// Small ticks at 2, 3, … 9 times each power of ten show at a glance that an axis is logarithmic.
static void draw_minor_ticks(const Chart *chart, const PlotAxis *axis) {
    if (axis->scale != SCALE_LOG || log10(axis->high) - log10(axis->low) > MAX_MINOR_DECADES)
        return;
    const CanvasBox *area = &chart->sheet.area;
    for (int exponent = (int)floor(log10(axis->low)); exponent <= log10(axis->high); exponent++) {
        for (int digit = 1; digit < 10; digit++) {
            double value = digit * pow(10, exponent);
            if (value < axis->low || value > axis->high)
                continue;
            CanvasPoint from = {area->left, y_at(chart, value)};
            CanvasPoint to = {from.x - TICK_LENGTH / 2.0, from.y};
            if (axis == &chart->x) {
                from = (CanvasPoint){x_at(chart, value), area->bottom};
                to = (CanvasPoint){from.x, from.y + TICK_LENGTH / 2.0};
            }
            draw_rule(&chart->sheet, from, to, AXIS_COLOUR);
        }
    }
}

static void draw_axes(const Chart *chart) {
    const Sheet *sheet = &chart->sheet;
    const CanvasBox *area = &sheet->area;
    for (const Tick *tick = chart->y.ticks; tick < chart->y.ticks + chart->y.count; tick++) {
        double y = y_at(chart, tick->value);
        draw_rule(sheet, (CanvasPoint){area->left, y}, (CanvasPoint){area->right, y}, COLOUR(0xe4e4e4));
        draw_y_tick(sheet, y, tick->label);
    }
    for (const Tick *tick = chart->x.ticks; tick < chart->x.ticks + chart->x.count; tick++) {
        double x = x_at(chart, tick->value);
        draw_x_tick(sheet, x, tick->label);
        if (tick->date[0])
            draw_text(sheet, (CanvasPoint){x, area->bottom + 2 * LINE_HEIGHT - 2}, ANCHOR_MIDDLE, tick->date);
    }
    draw_minor_ticks(chart, &chart->x);
    draw_minor_ticks(chart, &chart->y);
    CanvasPoint corner = {area->left, area->bottom};
    draw_rule(sheet, (CanvasPoint){area->left, area->top}, corner, AXIS_COLOUR);
    draw_rule(sheet, corner, (CanvasPoint){area->right, area->bottom}, AXIS_COLOUR);
}

// Draws a series' points, or with `lone` only those that no line reaches.
static bool draw_dots(const Chart *chart, const Series *series, bool lone) {
    Canvas *canvas = chart->sheet.canvas;
    bool taken[SHEET_HEIGHT / DOT_GRID + 1][SHEET_WIDTH / DOT_GRID + 1] = {0};
    bool many = series->count > FEW_POINTS;
    for (int64_t i = 0; i < series->count; i++) {
        if (!ts_keep_going())
            return false;
        if (!series_has_point(series, i) || (lone && !series_point_is_lone(series, i)))
            continue;
        CanvasPoint point = point_at(chart, series_x(series, i), series->y[i]);
        bool *square = &taken[(int)point.y / DOT_GRID][(int)point.x / DOT_GRID];
        if (!many || !*square)
            canvas->class->dot(canvas, point, many ? 2 : 3);
        *square = true;
    }
    return true;
}

// Of consecutive points in one column of pixels, a line needs only the first, the extremes and the last. Draws those
// for the run that starts at `first`, and gives the index after it.
static int64_t draw_column_run(const Chart *chart, const Series *series, int64_t first) {
    int column = (int)point_at(chart, series_x(series, first), 0).x;
    int64_t lowest = first;
    int64_t highest = first;
    int64_t end = first + 1;
    for (; !ts_interrupt_requested() && series_has_point(series, end); end++) {
        if ((int)point_at(chart, series_x(series, end), 0).x != column)
            break;
        if (series->y[end] < series->y[lowest])
            lowest = end;
        if (series->y[end] > series->y[highest])
            highest = end;
    }
    Canvas *canvas = chart->sheet.canvas;
    const int64_t kept[] = {first, ts_min(lowest, highest), ts_max(lowest, highest), end - 1};
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
        CanvasPoint point = point_at(chart, series_x(series, kept[i]), series->y[kept[i]]);
        if (i == 0 || kept[i] != kept[i - 1])
            canvas->class->line_to(canvas, point, series_has_point(series, kept[i] - 1));
    }
    return end;
}

static bool draw_line(const Chart *chart, const Series *series) {
    for (int64_t i = 0; i < series->count && !ts_interrupt_requested();) {
        if (series_has_point(series, i) && !series_point_is_lone(series, i))
            i = draw_column_run(chart, series, i);
        else
            i++;
    }
    chart->sheet.canvas->class->end_line(chart->sheet.canvas);
    return draw_dots(chart, series, true);
}

// Bars and bins too thin to see are merged, into a box that covers them all.
static void draw_boxes(const Chart *chart, int index) {
    const Figure *figure = chart->sheet.figure;
    const Series *series = &figure->series[index];
    Canvas *canvas = chart->sheet.canvas;
    int64_t merged = ts_pieces(series->count, SHEET_WIDTH);
    double slot = (chart->sheet.area.right - chart->sheet.area.left) / (double)ts_max(series->count, 1);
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
        CanvasPoint from = point_at(chart, series_x(series, first), low);
        CanvasPoint to = point_at(chart, series_x(series, end), high);
        if (figure->kind == FIGURE_BAR) {
            double span = slot * (double)(end - first);
            double gap = merged == 1 ? span / 10 : 0;
            double width = (span - 2 * gap) / figure->series_count;
            from.x = chart->sheet.area.left + slot * (double)first + gap + index * width;
            to.x = from.x + width;
        }
        if (high > low)
            canvas->class->box(canvas, (CanvasBox){from.x, to.y, to.x, from.y});
    }
}

static bool draw_series(const Chart *chart, int index) {
    const Figure *figure = chart->sheet.figure;
    Canvas *canvas = chart->sheet.canvas;
    bool is_histogram = figure->kind == FIGURE_HISTOGRAM;
    MarkStyle style = {.colour = series_colour(index),
                       .translucent = figure->kind == FIGURE_SCATTER || (is_histogram && figure->series_count > 1),
                       .outlined = is_histogram && figure->series[index].count <= SHEET_WIDTH / 8};
    canvas->class->begin_marks(canvas, style);
    bool ok = true;
    if (figure->kind == FIGURE_LINE)
        ok = draw_line(chart, &figure->series[index]);
    else if (figure->kind == FIGURE_SCATTER)
        ok = draw_dots(chart, &figure->series[index], false);
    else
        draw_boxes(chart, index);
    canvas->class->end_marks(canvas);
    return ok;
}

static double legend_width(const Figure *figure) {
    double width = 0;
    for (int i = 0; figure->legend && i < figure->series_count; i++)
        width = fmax(width, LEGEND_INDENT + label_of_name(figure->series[i].name).width);
    return width;
}

static void draw_legend(const Sheet *sheet) {
    const Figure *figure = sheet->figure;
    double spacing = fmin(LINE_HEIGHT, (sheet->area.bottom - sheet->area.top) / figure->series_count);
    double key = LEGEND_KEY * spacing / LINE_HEIGHT;
    for (int i = 0; i < figure->series_count; i++) {
        double x = sheet->area.right + LINE_HEIGHT;
        double y = sheet->area.top + i * spacing;
        draw_filled_box(sheet, (CanvasBox){x, y, x + LEGEND_KEY, y + key}, (MarkStyle){.colour = series_colour(i)});
        FittedLabel name = label_of_name(figure->series[i].name);
        name.size = fmin(name.size, spacing * 0.9);
        CanvasPoint start = {sheet->area.right + LEGEND_INDENT, y + key / 2 + name.size / 3};
        draw_label(sheet, start, ANCHOR_START, 0, &name);
    }
}

static double tick_width(const Tick *tick) {
    return fmax(text_width(tick->label, FONT_SIZE), text_width(tick->date, FONT_SIZE));
}

static double widest_tick(const PlotAxis *axis) {
    double widest = 0;
    for (int i = 0; i < axis->count; i++)
        widest = fmax(widest, tick_width(&axis->ticks[i]));
    return widest;
}

static bool x_labels_collide(const Chart *chart) {
    for (const Tick *tick = chart->x.ticks + 1; tick < chart->x.ticks + chart->x.count; tick++) {
        const Tick *before = tick - 1;
        double needed = (text_width(before->label, FONT_SIZE) + text_width(tick->label, FONT_SIZE)) / 2;
        if (before->date[0] && tick->date[0])
            needed = fmax(needed, text_width(tick->date, FONT_SIZE));
        if (x_at(chart, tick->value) - x_at(chart, before->value) < needed + MIN_LABEL_GAP)
            return true;
    }
    return false;
}

// Takes as many ticks as have room for their labels, and gives the depth of those.
static double lay_out_x_axis(Chart *chart, DataRange extent) {
    CanvasBox *area = &chart->sheet.area;
    const CanvasBox room = *area;
    for (int intervals = X_INTERVALS; intervals >= 2; intervals--) {
        chart->x = axis_covering(extent, intervals);
        // A label at either end sticks out by half its width.
        double margin = SHEET_MARGIN / 2.0 + widest_tick(&chart->x) / 2;
        area->left = fmax(room.left, margin);
        area->right = fmin(room.right, SHEET_WIDTH - margin);
        if (!x_labels_collide(chart))
            break;
    }
    return chart->x.ticks[0].date[0] ? 2 * LINE_HEIGHT - 2 : LINE_HEIGHT;
}

static double lay_out_bar_labels(Chart *chart) {
    Sheet *sheet = &chart->sheet;
    ColumnLabels labels = plan_column_labels(sheet->figure->columns, sheet->area.right - sheet->area.left);
    sheet->area.left = fmax(sheet->area.left, SHEET_MARGIN + labels.overhang);
    Sheet below = *sheet;
    below.area.bottom -= labels.depth;
    draw_column_labels(&below, sheet->figure->columns, &labels);
    return labels.depth;
}

bool draw_chart(Sheet *sheet) {
    const Figure *figure = sheet->figure;
    DataRange x, y;
    figure_extents(figure, &x, &y);
    Chart chart = {*sheet, .y = axis_covering(y, Y_INTERVALS)};
    axis_join_dates(&chart.y);
    double beside = widest_tick(&chart.y) + TICK_GAP;
    chart.sheet.area.left += beside;
    chart.sheet.area.right -= legend_width(figure);
    double below = figure->kind == FIGURE_BAR ? lay_out_bar_labels(&chart) : lay_out_x_axis(&chart, x);
    chart.sheet.area.bottom -= below;
    draw_axes(&chart);
    draw_axis_titles(&chart.sheet, below, beside);
    for (int i = 0; i < figure->series_count; i++)
        if (!draw_series(&chart, i))
            return false;
    if (figure->legend)
        draw_legend(&chart.sheet);
    return true;
}
