// The axes of a figure: their range, ticks and labels.
#ifndef STDLIB_PLOT_AXIS_H
#define STDLIB_PLOT_AXIS_H

#include "stdlib/plot/figure.h"

enum { AXIS_MAX_TICKS = 16 };

typedef struct {
    double low, high; // low is above high while there is no value
    bool whole;       // every value is an integer, or a midnight
    AxisScale scale;
} DataRange;

typedef struct {
    double value;
    char label[48];
    char date[16]; // of a time of day, at the first tick and wherever it changes; otherwise empty
} Tick;

// The ticks are round numbers or times, and rise. On a linear axis they are evenly spaced, and the first and last are
// its ends.
typedef struct {
    AxisScale scale;
    double low, high;
    int count;
    int label_width; // of the longest label or date
    Tick ticks[AXIS_MAX_TICKS];
} PlotAxis;

// What the points of all series cover, and the foot of any bars and bins. An interrupt cuts this short.
void figure_extents(const Figure *figure, DataRange *x, DataRange *y);

// Widens an extent that has no value, or only one.
DataRange extent_with_width(DataRange extent);

// An axis that covers an extent in about `intervals` steps, which must be from 2 to 10.
PlotAxis axis_covering(DataRange extent, int intervals);

// For axis_covering: the ends and the ticks of an axis of times.
void axis_choose_times(PlotAxis *axis, DataRange extent, int intervals);

// Puts the dates into the labels, for an axis that has one line for each tick.
void axis_join_dates(PlotAxis *axis);

// The step of 1, 2 or 5 times a power of ten that is the first not below `minimum`.
double axis_round_step(double minimum);

// Where a value lies, from 0 at the low end to 1 at the high one.
double axis_fraction(const PlotAxis *axis, double value);

#endif
