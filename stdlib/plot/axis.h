// The axes of a figure: their range, ticks and labels.
#ifndef STDLIB_PLOT_AXIS_H
#define STDLIB_PLOT_AXIS_H

#include "stdlib/plot/figure.h"

enum { AXIS_MAX_TICKS = 16 };

typedef struct {
    double low, high; // low is above high while there is no value
    bool whole;       // every value is an integer
} DataRange;

typedef struct {
    double value;
    char label[32];
} Tick;

// The ticks are evenly spaced round numbers, at least two, and the first and last are the ends of the axis.
typedef struct {
    int count;
    int label_width; // of the longest label
    Tick ticks[AXIS_MAX_TICKS];
} PlotAxis;

// What the points of all series cover. Bars and bins start from a `y` of 0. An interrupt cuts this short.
void figure_extents(const Figure *figure, DataRange *x, DataRange *y);

// Widens an extent that has no value, or only one.
DataRange extent_with_width(DataRange extent);

// An axis that covers an extent in about `intervals` steps, which must be from 2 to 10.
PlotAxis axis_covering(DataRange extent, int intervals);

// The step of 1, 2 or 5 times a power of ten that is the first not below `minimum`.
double axis_round_step(double minimum);

// Where a value lies, from 0 at the first tick to 1 at the last.
double axis_fraction(const PlotAxis *axis, double value);

#endif
