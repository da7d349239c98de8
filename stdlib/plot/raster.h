// The colours of images and heat maps, on a grid of any size.
#ifndef STDLIB_PLOT_RASTER_H
#define STDLIB_PLOT_RASTER_H

#include "stdlib/plot/figure.h"

typedef struct {
    uint8_t red, green, blue;
} Colour;

// As in CSS: COLOUR(0x2a6fbb).
#define COLOUR(hex) ((Colour){(hex) >> 16, (hex) >> 8 & 0xff, (hex)&0xff})

// From 0 to 255.
int colour_lightness(Colour colour);

// One place of a grid that is laid over a whole matrix. It covers at least one element.
typedef struct {
    int64_t row, rows, column, columns;
} GridPlace;

// The mean of the pixels in a place of a contiguous u8[height, width, 3].
Colour pixels_mean(const Tensor *pixels, GridPlace place);

// The mean of the cells in a place that are not NaN, or NaN if there are none.
double heatmap_mean(const Figure *figure, GridPlace place);

// The values at the two ends of a heat map's colours. Values of both signs get a scale that is white at 0.
typedef struct {
    double low, high;
    bool diverging;
} HeatScale;

HeatScale heat_scale(const Figure *figure);

// The colour of a value, which is grey for NaN; and that at a fraction of the way along the scale.
Colour heat_colour(const HeatScale *scale, double value);
Colour heat_colour_at(const HeatScale *scale, double fraction);

// A value as it is written in its cell.
typedef struct {
    char text[16];
} CellText;
CellText heatmap_text(const Figure *figure, double value);

#endif
