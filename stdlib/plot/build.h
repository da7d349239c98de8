// Makes figures of the arguments of the `plot` functions.
//
// A figure borrows its numbers and labels from temporaries, which last until the builtin returns. The functions here
// that take a tensor pass NULL on.
#ifndef STDLIB_PLOT_BUILD_H
#define STDLIB_PLOT_BUILD_H

#include "interpreter/library/arguments.h"
#include "stdlib/plot/figure.h"

// Each takes a figure that has only its kind, its titles, and SCALE_LOG where that was asked for.
bool build_line(Figure *figure, Invocation *call);
bool build_scatter(Figure *figure, Invocation *call);
bool build_histogram(Figure *figure, Invocation *call);
bool build_bars(Figure *figure, Invocation *call);
bool build_image(Figure *figure, Invocation *call);
bool build_heatmap(Figure *figure, Invocation *call);

// A tuple is stacked, since one is the natural way to collect a loss in a loop.
Tensor *tmp_plot_tensor(Value value);

// Contiguous f64, of real numbers only.
Tensor *tmp_plot_numbers(Tensor *tensor);

// The elements of a tensor as strings, as `print` writes them.
String *const *tmp_plot_labels(Tensor *tensor);

static inline const double *numbers_of(const Tensor *tensor) {
    return (const double *)tensor->data;
}

#endif
