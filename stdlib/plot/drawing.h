// Lays a figure out and draws it on a canvas. chart.c draws series, picture.c images and heat maps, and sheet.c what
// is around either.
#ifndef STDLIB_PLOT_DRAWING_H
#define STDLIB_PLOT_DRAWING_H

#include "stdlib/plot/axis.h"
#include "stdlib/plot/canvas.h"

// `*missing_character` becomes the canvas's.
bool figure_draw(const Figure *figure, const CanvasClass *class, Sink *out, int32_t *missing_character);

enum {
    SHEET_WIDTH = 720,
    SHEET_HEIGHT = 440,
    HEATMAP_HEIGHT = 600, // a square needs more
    SHEET_MARGIN = 16,
    FONT_SIZE = 12,
    LINE_HEIGHT = 18,
    TICK_LENGTH = 5,
    TICK_GAP = 9, // from an upright axis to its labels
    MAX_LABEL_BYTES = 1024,
};

#define TEXT_COLOUR COLOUR(0x222222)
#define AXIS_COLOUR COLOUR(0x444444)

typedef struct {
    const Figure *figure;
    Canvas *canvas;
    CanvasBox area; // what is left for the data; labels take their room from it
} Sheet;

bool draw_chart(Sheet *sheet);
bool draw_image(Sheet *sheet);
bool draw_heatmap(Sheet *sheet);

// The layout cannot know the font of whoever opens an SVG file, so it allows for the widest of the usual ones.
double text_width(const char *text, double size);

// A user's text, made safe for a canvas.
typedef struct {
    char text[MAX_LABEL_BYTES];
    double size, width;
} FittedLabel;

// Sets a text smaller than `size` if it needs more than `room`, and cuts it short if it would then be too small.
FittedLabel label_fitted(const String *string, double size, double room);

// Likewise for the name of a series or a category.
FittedLabel label_of_name(const String *name);

void draw_text(const Sheet *sheet, CanvasPoint point, TextAnchor anchor, const char *text);
void draw_label(const Sheet *sheet, CanvasPoint point, TextAnchor anchor, int angle, const FittedLabel *label);
void draw_rule(const Sheet *sheet, CanvasPoint from, CanvasPoint to, Colour colour);
void draw_filled_box(const Sheet *sheet, CanvasBox box, MarkStyle style);

// A mark on the bottom or the left edge of the area.
void draw_x_tick(const Sheet *sheet, double x, const char *label);
void draw_y_tick(const Sheet *sheet, double y, const char *label);

// How much room the labels of categories need to the left of the area.
double row_labels_width(Categories rows);
void draw_row_labels(const Sheet *sheet, Categories rows);

// Labels below the area that do not fit side by side are slanted. Either kind are thinned if they would still overlap.
typedef struct {
    double widest;
    bool slanted;
    double depth;    // of the room that they need
    double overhang; // how far they reach to the left of the area
} ColumnLabels;

// For an area of that width.
ColumnLabels plan_column_labels(Categories columns, double width);
void draw_column_labels(const Sheet *sheet, Categories columns, const ColumnLabels *plan);

// Draws `x_label` and `y_label` beyond the labels of the ticks, which take that much room. Their own was set aside.
void draw_axis_titles(const Sheet *sheet, double below, double beside);

#endif
