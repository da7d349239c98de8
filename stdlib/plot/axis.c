// Chooses ticks that people would choose, for any finite numbers.
#include "stdlib/plot/axis.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A range narrower than this part of its values, or than the absolute limit, is treated as one value.
static const double RELATIVE_RESOLUTION = 1e-13;
static const double ABSOLUTE_RESOLUTION = 1e-300;
// Keeps a value that is on a tick but for rounding from adding another interval.
static const double SLACK = 1e-6;
// Labels of these magnitudes are written without an exponent.
static const double PLAIN_FROM = 1e-3;
static const double PLAIN_BELOW = 1e7;

static void include(DataRange *extent, double value) {
    if (value < extent->low)
        extent->low = value;
    if (value > extent->high)
        extent->high = value;
    if (value != floor(value))
        extent->whole = false;
}

void figure_extents(const Figure *figure, DataRange *x, DataRange *y) {
    *x = (DataRange){INFINITY, -INFINITY, true};
    *y = *x;
    if (figure->kind == FIGURE_HISTOGRAM || figure->kind == FIGURE_BAR)
        include(y, 0);
    for (const Series *series = figure->series; series < figure->series + figure->series_count; series++) {
        for (int64_t i = 0; i < series->count && !ts_interrupt_requested(); i++) {
            if (series_has_point(series, i)) {
                include(x, series_x(series, i));
                include(y, series->y[i]);
            }
        }
        if (figure->kind == FIGURE_HISTOGRAM)
            include(x, series->x[series->count]);
    }
}

DataRange extent_with_width(DataRange extent) {
    if (extent.low > extent.high || (extent.low == 0 && extent.high == 0))
        return (DataRange){0, 1, true};
    double size = fmax(fabs(extent.low), fabs(extent.high));
    if (extent.high - extent.low > fmax(size * RELATIVE_RESOLUTION, ABSOLUTE_RESOLUTION))
        return extent;
    double margin = fmax(size / 10, extent.whole ? 1 : ABSOLUTE_RESOLUTION);
    return (DataRange){fmax(extent.low - margin, -DBL_MAX), fmin(extent.high + margin, DBL_MAX), extent.whole};
}

static double round_multiple(double multiple) {
    if (multiple <= 1)
        return 1;
    if (multiple <= 2)
        return 2;
    if (multiple <= 5)
        return 5;
    return 10;
}

double axis_round_step(double minimum) {
    double unit = pow(10, floor(log10(minimum)));
    return fmin(unit * round_multiple(minimum / unit - SLACK), 1e308);
}

static int decimal_exponent(double value) {
    return (int)floor(log10(fabs(value)) + SLACK);
}

// Writes as in `2.5e-8`, with the digits down to the place of `step` but for last zeros.
static void write_scientific(Tick *tick, double step) {
    char digits[sizeof tick->label];
    int decimals = decimal_exponent(tick->value) - decimal_exponent(step);
    snprintf(digits, sizeof digits, "%.*e", (int)ts_min(ts_max(decimals, 0), DBL_DIG), tick->value);
    const char *exponent = strchr(digits, 'e');
    int length = (int)(exponent - digits);
    while (decimals > 0 && digits[length - 1] == '0')
        length--;
    if (digits[length - 1] == '.')
        length--;
    snprintf(tick->label, sizeof tick->label, "%.*se%ld", length, digits, strtol(exponent + 1, NULL, 10));
}

static void write_labels(PlotAxis *axis, double step) {
    double size = fmax(fabs(axis->ticks[0].value), fabs(axis->ticks[axis->count - 1].value));
    bool plain = size >= PLAIN_FROM && (size < PLAIN_BELOW || (size < 1e15 && size / step > 1e4));
    for (Tick *tick = axis->ticks; tick < axis->ticks + axis->count; tick++) {
        if (plain)
            snprintf(tick->label, sizeof tick->label, "%.*f", (int)ts_max(-decimal_exponent(step), 0), tick->value);
        else if (tick->value == 0)
            strcpy(tick->label, "0");
        else
            write_scientific(tick, step);
        axis->label_width = (int)ts_max(axis->label_width, (int64_t)strlen(tick->label));
    }
}

PlotAxis axis_covering(DataRange extent, int intervals) {
    extent = extent_with_width(extent);
    double step = axis_round_step(extent.high / intervals - extent.low / intervals);
    if (extent.whole)
        step = fmax(step, 1);
    double first = floor(extent.low / step + SLACK);
    double last = fmax(ceil(extent.high / step - SLACK), first + 1);
    PlotAxis axis = {.count = (int)fmin(last - first + 1, AXIS_MAX_TICKS)};
    for (int i = 0; i < axis.count; i++)
        axis.ticks[i].value = fmax(fmin((first + i) * step, DBL_MAX), -DBL_MAX);
    write_labels(&axis, step);
    return axis;
}

double axis_fraction(const PlotAxis *axis, double value) {
    // Halving first keeps the differences finite.
    double low = axis->ticks[0].value / 2;
    double high = axis->ticks[axis->count - 1].value / 2;
    return fmin(fmax((value / 2 - low) / (high - low), 0), 1);
}
