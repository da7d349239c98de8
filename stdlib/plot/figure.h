// A figure, and the two ways to draw one: in characters and as SVG.
#ifndef STDLIB_PLOT_FIGURE_H
#define STDLIB_PLOT_FIGURE_H

#include <math.h>

#include "interpreter/display/terminal.h"
#include "tensor/core/tensor.h"
#include "tensor/formats/io/sink.h"

typedef enum { FIGURE_LINE, FIGURE_SCATTER, FIGURE_HISTOGRAM, FIGURE_BAR, FIGURE_IMAGE } FigureKind;

enum { FIGURE_MAX_SERIES = 64 };

// In a histogram `y` holds the counts and `x` the edges of the bins, which are one more.
typedef struct {
    const String *name;
    const double *x; // NULL stands for 0, 1, 2 and so on
    const double *y;
    int64_t count;
    Tensor *source; // the f64 tensor whose elements `y` is, if there is one
} Series;

// It borrows everything that it points to.
typedef struct {
    FigureKind kind;
    const String *title;
    bool legend;
    int series_count;
    Series series[FIGURE_MAX_SERIES];
    String *const *labels; // of the bars: one for each y of every series
    Tensor *pixels;        // of an image: contiguous u8[height, width, 3]
    bool grey;             // the image has one channel, in which black is `black` and white is `white`
    double black, white;
} Figure;

static inline double series_x(const Series *series, int64_t i) {
    if (!series->x)
        return (double)i;
    return series->x[i];
}

// A point with a NaN or an infinity is left out, and breaks a line.
static inline bool series_has_point(const Series *series, int64_t i) {
    return i >= 0 && i < series->count && isfinite(series->y[i]) && isfinite(series_x(series, i));
}

// Whether no line reaches a point.
static inline bool series_point_is_lone(const Series *series, int64_t i) {
    return !series_has_point(series, i - 1) && !series_has_point(series, i + 1);
}

bool figure_draw_terminal(const Figure *figure, const Terminal *terminal, Sink *out);
bool figure_draw_svg(const Figure *figure, Sink *out);

#endif
