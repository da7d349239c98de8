#include "stdlib/plot/raster.h"

#include <stdio.h>

#include "stdlib/plot/axis.h"

// The smaller side of 0 must be at least this part of the larger to be worth half of the colours.
static const double MIN_BALANCE = 0.02;

int colour_lightness(Colour colour) {
    // The eye weighs red, green and blue as about 3, 6 and 1.
    return (3 * colour.red + 6 * colour.green + colour.blue) / 10;
}

typedef struct {
    int64_t top, bottom, left, right;
} ElementRange;

static ElementRange elements_in(GridPlace place, int64_t height, int64_t width) {
    int64_t top = place.row * height / place.rows;
    int64_t left = place.column * width / place.columns;
    return (ElementRange){top, ts_max((place.row + 1) * height / place.rows, top + 1), left,
                          ts_max((place.column + 1) * width / place.columns, left + 1)};
}

Colour pixels_mean(const Tensor *pixels, GridPlace place) {
    int64_t width = ts_dim(pixels, 1);
    ElementRange range = elements_in(place, ts_dim(pixels, 0), width);
    int64_t sums[3] = {0};
    for (int64_t y = range.top; y < range.bottom && !ts_interrupt_requested(); y++)
        for (int64_t x = range.left; x < range.right; x++)
            for (int channel = 0; channel < 3; channel++)
                sums[channel] += (uint8_t)pixels->data[(y * width + x) * 3 + channel];
    int64_t count = (range.bottom - range.top) * (range.right - range.left);
    return (Colour){(uint8_t)(sums[0] / count), (uint8_t)(sums[1] / count), (uint8_t)(sums[2] / count)};
}

double heatmap_mean(const Figure *figure, GridPlace place) {
    int64_t width = figure->columns.count;
    ElementRange range = elements_in(place, figure->rows.count, width);
    // Each term is divided first, which keeps the sum finite.
    double size = (double)((range.bottom - range.top) * (range.right - range.left));
    double sum = 0;
    double count = 0;
    for (int64_t y = range.top; y < range.bottom && !ts_interrupt_requested(); y++) {
        for (int64_t x = range.left; x < range.right; x++) {
            double value = figure->cells[y * width + x];
            if (!isnan(value)) {
                sum += value / size;
                count++;
            }
        }
    }
    return count > 0 ? sum * (size / count) : NAN;
}

HeatScale heat_scale(const Figure *figure) {
    if (isnan(figure->low))
        return (HeatScale){0, 1, false};
    double size = fmax(-figure->low, figure->high);
    if (fmin(-figure->low, figure->high) > size * MIN_BALANCE)
        return (HeatScale){-size, size, true};
    DataRange range = extent_with_width((DataRange){figure->low, figure->high, figure->whole, SCALE_LINEAR});
    return (HeatScale){range.low, range.high, false};
}

static uint8_t blend(int from, int to, double fraction) {
    return (uint8_t)lround(from + (to - from) * fraction);
}

Colour heat_colour_at(const HeatScale *scale, double fraction) {
    // Both keep their order for those who cannot tell red from green, and the first also in grey print.
    enum { STOPS = 7 };
    static const int rising[STOPS] = {0x2d1457, 0x3f3f8c, 0x2f6c9c, 0x22968f, 0x4cba6e, 0xa6d645, 0xfbea4b};
    static const int diverging[STOPS] = {0x1b4f96, 0x4a90c6, 0xa8cfe5, 0xf8f7f5, 0xf6b99c, 0xd9624c, 0x9e1428};
    const int *stops = scale->diverging ? diverging : rising;
    double place = fraction * (STOPS - 1);
    int first = (int)fmin(place, STOPS - 2);
    Colour from = COLOUR(stops[first]);
    Colour to = COLOUR(stops[first + 1]);
    return (Colour){blend(from.red, to.red, place - first), blend(from.green, to.green, place - first),
                    blend(from.blue, to.blue, place - first)};
}

Colour heat_colour(const HeatScale *scale, double value) {
    if (isnan(value))
        return COLOUR(0xb4b4b4);
    return heat_colour_at(scale, fraction_between(value, scale->low, scale->high));
}

// All cells get the same number of decimals, which gives the largest about three digits.
CellText heatmap_text(const Figure *figure, double value) {
    double size = fmax(-figure->low, figure->high);
    CellText cell;
    if (!isfinite(value)) {
        snprintf(cell.text, sizeof cell.text, "%g", isnan(value) ? NAN : value);
    } else if (size >= 1e7 || (size < 0.01 && size > 0)) {
        snprintf(cell.text, sizeof cell.text, "%.2g", value);
    } else {
        int decimals = figure->whole ? 0 : (size < 100) + (size < 10) + (size < 0.1);
        if (fabs(value) * pow(10, decimals) <= 0.5) // It would be written as -0.00.
            value = 0;
        snprintf(cell.text, sizeof cell.text, "%.*f", decimals, value);
    }
    return cell;
}
