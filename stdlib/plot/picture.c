// Draws images and heat maps on a canvas.
#include <stdio.h>

#include "stdlib/plot/drawing.h"
#include "tensor/graph/temporaries.h"

enum {
    MIN_BOX_SIDE = 8,   // smaller cells are the pixels of an image
    MIN_VALUE_SIZE = 8, // of the font in a cell
    MAX_PIXELS = 1000,  // along each side of that image; more cells are averaged
    BAR_GAP = 16,
    BAR_WIDTH = 14,
    BAR_SHADES = 256,
    BAR_INTERVALS = 7,
    NAN_KEY_ROOM = 28,
    DARK_BELOW = 140, // the lightness of a cell whose value is written in white
};

// Shrinks the area to a size, keeping its top and its middle.
static void shrink_area(Sheet *sheet, double width, double height) {
    CanvasBox *area = &sheet->area;
    area->left += (area->right - area->left - width) / 2;
    area->right = area->left + width;
    area->bottom = area->top + height;
}

bool draw_image(Sheet *sheet) {
    const Figure *figure = sheet->figure;
    CanvasBox *area = &sheet->area;
    double beside = row_labels_width(figure->rows);
    ColumnLabels labels = plan_column_labels(figure->columns, area->right - area->left);
    // A line under the image gives the range of its values.
    double below = labels.depth + (figure->grey ? LINE_HEIGHT + TICK_LENGTH : 0);
    area->bottom -= below;
    area->left += beside;
    area->right -= fmax(beside, labels.widest / 2);
    double height = (double)figure->rows.count;
    double width = (double)figure->columns.count;
    double scale = fmin((area->right - area->left) / width, (area->bottom - area->top) / height);
    shrink_area(sheet, width * scale, height * scale);
    if (!sheet->canvas->class->image(sheet->canvas, *area, figure->pixels))
        return false;
    draw_column_labels(sheet, figure->columns, &labels);
    draw_row_labels(sheet, figure->rows);
    draw_axis_titles(sheet, labels.depth, beside);
    if (figure->grey) {
        char range[64];
        snprintf(range, sizeof range, "values from %.4g to %.4g", figure->low, figure->high);
        double y = area->bottom + below + (ts_string_length(figure->x_label) > 0 ? LINE_HEIGHT + TICK_LENGTH : 0);
        draw_text(sheet, (CanvasPoint){(area->left + area->right) / 2, y}, ANCHOR_MIDDLE, range);
    }
    return true;
}

static Colour *new_pixels(int64_t rows, int64_t columns, Tensor **pixels) {
    _Static_assert(sizeof(Colour) == 3, "a colour is the three channels of a pixel");
    *pixels = ts_tmp(ts_new(ts_strong(TS_U8), TS_SHAPE(rows, columns, 3)));
    return *pixels ? (Colour *)(void *)(*pixels)->data : NULL;
}

static bool draw_cells_as_pixels(const Sheet *sheet, const HeatScale *scale) {
    const Figure *figure = sheet->figure;
    GridPlace place = {.rows = ts_min(figure->rows.count, MAX_PIXELS),
                       .columns = ts_min(figure->columns.count, MAX_PIXELS)};
    Tensor *pixels;
    Colour *colours = new_pixels(place.rows, place.columns, &pixels);
    if (!colours)
        return false;
    for (place.row = 0; place.row < place.rows; place.row++)
        for (place.column = 0; place.column < place.columns; place.column++)
            *colours++ = heat_colour(scale, heatmap_mean(figure, place));
    return ts_keep_going() && sheet->canvas->class->image(sheet->canvas, sheet->area, pixels);
}

// The size of the font in which every value fits its cell.
static double value_font_size(const Figure *figure, double width, double height) {
    double widest = 0;
    for (int64_t i = 0; i < figure->rows.count * figure->columns.count; i++)
        widest = fmax(widest, text_width(heatmap_text(figure, figure->cells[i]).text, 1));
    return fmin(fmin((width - TICK_LENGTH) / widest, height * 0.7), FONT_SIZE);
}

static bool draw_cells(const Sheet *sheet, const HeatScale *scale) {
    const Figure *figure = sheet->figure;
    double width = (sheet->area.right - sheet->area.left) / (double)figure->columns.count;
    double height = (sheet->area.bottom - sheet->area.top) / (double)figure->rows.count;
    if (fmin(width, height) < MIN_BOX_SIDE)
        return draw_cells_as_pixels(sheet, scale);
    TextStyle style = {.size = value_font_size(figure, width, height), .anchor = ANCHOR_MIDDLE};
    for (int64_t row = 0; row < figure->rows.count; row++) {
        for (int64_t column = 0; column < figure->columns.count; column++) {
            double value = figure->cells[row * figure->columns.count + column];
            double left = sheet->area.left + (double)column * width;
            double top = sheet->area.top + (double)row * height;
            Colour colour = heat_colour(scale, value);
            draw_filled_box(sheet, (CanvasBox){left, top, left + width, top + height},
                            (MarkStyle){colour, .outlined = true});
            style.colour = colour_lightness(colour) < DARK_BELOW ? COLOUR(0xffffff) : TEXT_COLOUR;
            CanvasPoint middle = {left + width / 2, top + height / 2 + style.size * 0.36};
            if (style.size >= MIN_VALUE_SIZE)
                sheet->canvas->class->text(sheet->canvas, middle, style, heatmap_text(figure, value).text);
        }
    }
    return true;
}

static double colour_bar_room(const PlotAxis *axis) {
    double widest = text_width("nan", FONT_SIZE);
    for (int i = 0; i < axis->count; i++)
        widest = fmax(widest, text_width(axis->ticks[i].label, FONT_SIZE));
    return BAR_GAP + BAR_WIDTH + TICK_GAP + widest;
}

// The bar ends where the scale does, so the ticks that an axis has beyond that are left out.
static bool draw_colour_bar(const Sheet *sheet, const HeatScale *scale, const PlotAxis *axis) {
    CanvasBox bar = sheet->area;
    bar.left = sheet->area.right + BAR_GAP;
    bar.right = bar.left + BAR_WIDTH;
    if (sheet->figure->has_nan) {
        CanvasBox key = {bar.left, bar.bottom - BAR_WIDTH, bar.right, bar.bottom};
        draw_filled_box(sheet, key, (MarkStyle){.colour = heat_colour(scale, NAN)});
        draw_text(sheet, (CanvasPoint){bar.right + TICK_GAP, bar.bottom - 3}, ANCHOR_START, "nan");
        bar.bottom -= NAN_KEY_ROOM;
    }
    Tensor *pixels;
    Colour *colours = new_pixels(BAR_SHADES, 1, &pixels);
    if (!colours)
        return false;
    for (int i = 0; i < BAR_SHADES; i++)
        colours[i] = heat_colour_at(scale, 1 - i / (BAR_SHADES - 1.0));
    for (const Tick *tick = axis->ticks; tick < axis->ticks + axis->count; tick++) {
        double fraction = (tick->value / 2 - scale->low / 2) / (scale->high / 2 - scale->low / 2);
        if (fabs(fraction - 0.5) > 0.501)
            continue;
        double y = bar.bottom - fraction * (bar.bottom - bar.top);
        draw_rule(sheet, (CanvasPoint){bar.right, y}, (CanvasPoint){bar.right + TICK_LENGTH, y}, AXIS_COLOUR);
        draw_text(sheet, (CanvasPoint){bar.right + TICK_GAP, y + FONT_SIZE / 3.0}, ANCHOR_START, tick->label);
    }
    return sheet->canvas->class->image(sheet->canvas, bar, pixels);
}

// A square matrix, such as one of correlations, stays square.
static CanvasPoint size_of_cells(const Figure *figure, CanvasBox room) {
    CanvasPoint size = {room.right - room.left, room.bottom - room.top};
    if (figure->rows.count == figure->columns.count)
        size.x = size.y = fmin(size.x, size.y);
    return size;
}

bool draw_heatmap(Sheet *sheet) {
    const Figure *figure = sheet->figure;
    CanvasBox *area = &sheet->area;
    HeatScale scale = heat_scale(figure);
    PlotAxis axis = axis_covering((DataRange){scale.low, scale.high, figure->whole, SCALE_LINEAR}, BAR_INTERVALS);
    double beside = row_labels_width(figure->rows);
    area->left += beside;
    area->right -= colour_bar_room(&axis);
    CanvasBox upright = *area;
    upright.bottom -= LINE_HEIGHT;
    ColumnLabels labels = plan_column_labels(figure->columns, size_of_cells(figure, upright).x);
    area->left = fmax(area->left, SHEET_MARGIN + labels.overhang);
    area->bottom -= labels.depth;
    CanvasPoint size = size_of_cells(figure, *area);
    shrink_area(sheet, size.x, size.y);
    draw_row_labels(sheet, figure->rows);
    draw_column_labels(sheet, figure->columns, &labels);
    draw_axis_titles(sheet, labels.depth, beside);
    if (!draw_cells(sheet, &scale))
        return false;
    return draw_colour_bar(sheet, &scale, &axis);
}
