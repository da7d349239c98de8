// A figure: what is to be drawn, whether in characters (characters.h) or on a canvas (drawing.h).
#ifndef STDLIB_PLOT_FIGURE_H
#define STDLIB_PLOT_FIGURE_H

#include <math.h>

#include "tensor/core/tensor.h"

typedef enum { FIGURE_LINE, FIGURE_SCATTER, FIGURE_HISTOGRAM, FIGURE_BAR, FIGURE_IMAGE, FIGURE_HEATMAP } FigureKind;

enum { FIGURE_MAX_SERIES = 64 };

// Times are microseconds since 1970, with NaN for a gap.
typedef enum { SCALE_LINEAR, SCALE_LOG, SCALE_TIME } AxisScale;

// In a histogram `y` holds the counts and `x` the edges of the bins, which are one more.
typedef struct {
    const String *name;
    const double *x; // NULL stands for 0, 1, 2 and so on
    const double *y;
    int64_t count;
    Tensor *source;    // the f64 tensor whose elements `y` is, if there is one
    bool log_x, log_y; // only positive values can be drawn
} Series;

// What the bars stand for, or the rows or the columns of a matrix.
typedef struct {
    String *const *names; // NULL if they are only numbered
    int64_t count;
} Categories;

// It borrows everything that it points to.
typedef struct {
    FigureKind kind;
    const String *title, *x_label, *y_label;
    AxisScale x_scale, y_scale;
    bool legend;
    int series_count;
    Series series[FIGURE_MAX_SERIES];
    Categories rows, columns; // of an image or a heat map; bars are columns
    Tensor *pixels;           // of an image: contiguous u8[height, width, 3]
    bool grey;                // the image has one channel, in which black is `low` and white is `high`
    const double *cells;      // of a heat map, row by row
    double low, high;         // the range of the finite values of either, or NaN if there are none
    bool whole, has_nan;      // whether those are all integers, and whether another is NaN
} Figure;

static inline double series_x(const Series *series, int64_t i) {
    if (!series->x)
        return (double)i;
    return series->x[i];
}

static inline bool is_drawable(double value, bool on_log_axis) {
    return isfinite(value) && (!on_log_axis || value > 0);
}

// A point that cannot be drawn is left out, and breaks a line.
static inline bool series_has_point(const Series *series, int64_t i) {
    if (i < 0 || i >= series->count)
        return false;
    return is_drawable(series->y[i], series->log_y) && is_drawable(series_x(series, i), series->log_x);
}

// Whether no line reaches a point.
static inline bool series_point_is_lone(const Series *series, int64_t i) {
    return !series_has_point(series, i - 1) && !series_has_point(series, i + 1);
}

// Where a value lies, from 0 at `low` to 1 at `high`. Halving first keeps the differences finite.
static inline double fraction_between(double value, double low, double high) {
    return fmin(fmax((value / 2 - low / 2) / (high / 2 - low / 2), 0), 1);
}

#endif
