// Chooses ticks that people would choose, for any finite numbers.
#include "stdlib/plot/axis.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/core/time/datetime.h"

// A range narrower than this part of its values, or than the absolute limit, is treated as one value.
static const double RELATIVE_RESOLUTION = 1e-13;
static const double ABSOLUTE_RESOLUTION = 1e-300;
// Keeps a value that is on a tick but for rounding from adding another interval.
static const double SLACK = 1e-6;
// Labels of these magnitudes are written without an exponent.
static const double PLAIN_FROM = 1e-3;
static const double PLAIN_BELOW = 1e7;
// Likewise the exponents of the ends of a log axis, and the least ratio of its values that gets ticks of its own.
enum { MIN_PLAIN_LOG = -4, MAX_PLAIN_LOG = 6, MIN_LOG_RATIO = 4 };

static void include(DataRange *extent, double value) {
    if (value < extent->low)
        extent->low = value;
    if (value > extent->high)
        extent->high = value;
    double units = extent->scale == SCALE_TIME ? value / TS_DAY : value;
    if (units != floor(units))
        extent->whole = false;
}

void figure_extents(const Figure *figure, DataRange *x, DataRange *y) {
    *x = (DataRange){INFINITY, -INFINITY, true, figure->x_scale};
    *y = (DataRange){INFINITY, -INFINITY, true, figure->y_scale};
    for (const Series *series = figure->series; series < figure->series + figure->series_count; series++) {
        for (int64_t i = 0; i < series->count && !ts_interrupt_requested(); i++) {
            if (series_has_point(series, i)) {
                include(x, series_x(series, i));
                include(y, series->y[i]);
            }
        }
        if (figure->kind == FIGURE_HISTOGRAM) {
            include(x, series->x[0]);
            include(x, series->x[series->count]);
        }
    }
    if (figure->kind != FIGURE_HISTOGRAM && figure->kind != FIGURE_BAR)
        return;
    // A log axis has no 0, so there bars rise from somewhat below the shortest.
    if (y->scale != SCALE_LOG)
        include(y, 0);
    else if (y->low <= y->high)
        include(y, fmax(y->low / 2, DBL_TRUE_MIN));
}

DataRange extent_with_width(DataRange extent) {
    double unit = extent.scale == SCALE_TIME ? TS_DAY : 1;
    if (extent.low > extent.high && extent.scale == SCALE_LOG)
        return (DataRange){1, 10, true, SCALE_LOG};
    if (extent.low > extent.high || (extent.low == 0 && extent.high == 0))
        return (DataRange){0, unit, true, extent.scale};
    double size = fmax(fabs(extent.low), fabs(extent.high));
    double resolution = fmax(size * RELATIVE_RESOLUTION, extent.scale == SCALE_LOG ? 0 : ABSOLUTE_RESOLUTION);
    if (extent.high - extent.low > resolution)
        return extent;
    if (extent.scale == SCALE_LOG)
        return (DataRange){fmax(extent.low / 2, DBL_TRUE_MIN), fmin(extent.high * 2, DBL_MAX), false, SCALE_LOG};
    double margin = fmax(size / 10, extent.whole ? 1 : ABSOLUTE_RESOLUTION);
    if (extent.scale == SCALE_TIME)
        margin = extent.whole ? TS_DAY : TS_SECOND;
    extent.low = fmax(extent.low - margin, -DBL_MAX);
    extent.high = fmin(extent.high + margin, DBL_MAX);
    return extent;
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
    }
}

static void choose_even_ticks(PlotAxis *axis, DataRange extent, int intervals) {
    double step = axis_round_step(extent.high / intervals - extent.low / intervals);
    if (extent.whole)
        step = fmax(step, 1);
    double first = floor(extent.low / step + SLACK);
    double last = fmax(ceil(extent.high / step - SLACK), first + 1);
    axis->count = (int)fmin(last - first + 1, AXIS_MAX_TICKS);
    for (int i = 0; i < axis->count; i++)
        axis->ticks[i].value = fmax(fmin((first + i) * step, DBL_MAX), -DBL_MAX);
    axis->low = axis->ticks[0].value;
    axis->high = axis->ticks[axis->count - 1].value;
    write_labels(axis, step);
}

// The *rungs* are the numbers …, 0.5, 1, 2, 5, 10, …, of which rung 0 is 1.
enum { RUNGS_PER_DECADE = 3 };

static int rung_digit(int rung) {
    static const int digits[RUNGS_PER_DECADE] = {1, 2, 5};
    return digits[ts_floor_remainder(rung, RUNGS_PER_DECADE)];
}

static int rung_exponent(int rung) {
    return (int)ts_floor_quotient(rung, RUNGS_PER_DECADE);
}

// Logarithms stay finite where the numbers themselves would not.
static double rung_log(int rung) {
    return rung_exponent(rung) + log10(rung_digit(rung));
}

static double rung_value(int rung) {
    return fmin(fmax(pow(10, rung_log(rung)), DBL_TRUE_MIN), DBL_MAX);
}

// The ends are rungs. The ticks are all the rungs between if there are few, and otherwise powers of ten.
static void choose_log_ticks(PlotAxis *axis, DataRange extent, int intervals) {
    int first = RUNGS_PER_DECADE * (int)floor(log10(extent.low) + 1);
    while (rung_log(first) > log10(extent.low) + SLACK)
        first--;
    int last = first + 1;
    while (rung_log(last) < log10(extent.high) - SLACK)
        last++;
    axis->low = rung_value(first);
    axis->high = rung_value(last);
    int step = 1;
    if (last - first > ts_max(intervals + 1, 2 * RUNGS_PER_DECADE - 2))
        step = RUNGS_PER_DECADE * (int)axis_round_step(fmax((rung_log(last) - rung_log(first)) / (intervals + 2), 1));
    bool plain = rung_exponent(first) >= MIN_PLAIN_LOG && rung_exponent(last) <= MAX_PLAIN_LOG;
    axis->count = 0;
    for (int rung = first; rung <= last; rung++) {
        if (rung % step != 0)
            continue;
        assert(axis->count < AXIS_MAX_TICKS);
        Tick *tick = &axis->ticks[axis->count++];
        tick->value = rung_value(rung);
        if (plain)
            snprintf(tick->label, sizeof tick->label, "%.*f", (int)ts_max(-rung_exponent(rung), 0), tick->value);
        else
            snprintf(tick->label, sizeof tick->label, "%de%d", rung_digit(rung), rung_exponent(rung));
    }
}

static void measure_labels(PlotAxis *axis) {
    axis->label_width = 0;
    for (const Tick *tick = axis->ticks; tick < axis->ticks + axis->count; tick++) {
        int64_t width = ts_max((int64_t)strlen(tick->label), (int64_t)strlen(tick->date));
        axis->label_width = (int)ts_max(axis->label_width, width);
    }
}

PlotAxis axis_covering(DataRange extent, int intervals) {
    extent = extent_with_width(extent);
    PlotAxis axis = {.scale = extent.scale};
    // Too few rungs lie in a narrow range, so it gets the ticks of a linear axis, unless those would start at 0.
    bool is_narrow = extent.high / MIN_LOG_RATIO < extent.low && extent.low > ABSOLUTE_RESOLUTION;
    if (extent.scale == SCALE_TIME)
        axis_choose_times(&axis, extent, intervals);
    else if (extent.scale == SCALE_LINEAR || is_narrow)
        choose_even_ticks(&axis, extent, intervals);
    if (extent.scale == SCALE_LOG && axis.low <= 0)
        choose_log_ticks(&axis, extent, intervals);
    measure_labels(&axis);
    return axis;
}

void axis_join_dates(PlotAxis *axis) {
    for (Tick *tick = axis->ticks; tick < axis->ticks + axis->count; tick++) {
        if (!tick->date[0])
            continue;
        const Tick apart = *tick;
        snprintf(tick->label, sizeof tick->label, "%s %.24s", apart.date, apart.label);
        tick->date[0] = '\0';
    }
    measure_labels(axis);
}

double axis_fraction(const PlotAxis *axis, double value) {
    if (axis->scale != SCALE_LOG)
        return fraction_between(value, axis->low, axis->high);
    if (value <= 0)
        return 0;
    return fraction_between(log(value), log(axis->low), log(axis->high));
}
