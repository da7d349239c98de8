// A canvas: the few things that a picture is made of. Layout and drawing know only this, so SVG and PNG look alike.
//
// Places are in the pixels of CSS, from the top left. As with a sink, a failure sticks, and `finish` reports it.
#ifndef STDLIB_PLOT_CANVAS_H
#define STDLIB_PLOT_CANVAS_H

#include "stdlib/plot/raster.h"
#include "tensor/formats/io/sink.h"

typedef struct {
    double x, y;
} CanvasPoint;

typedef struct {
    double left, top, right, bottom;
} CanvasBox;

typedef struct {
    Colour colour;
    bool translucent;
    bool outlined; // boxes get a thin white edge
} MarkStyle;

#define MARK_OPACITY 0.65
#define MARK_OUTLINE_WIDTH 0.5
#define MARK_LINE_WIDTH 1.5

typedef enum { ANCHOR_START, ANCHOR_MIDDLE, ANCHOR_END } TextAnchor;

typedef struct {
    double size;
    TextAnchor anchor;
    int angle; // in degrees, clockwise
    Colour colour;
} TextStyle;

typedef struct Canvas Canvas;

typedef struct {
    size_t bytes; // of the structure that starts with a Canvas; it starts zeroed

    // A white page. If this succeeds, `finish` must follow, which writes what is still to be written if `ok`.
    bool (*start)(Canvas *canvas, int width, int height);
    bool (*finish)(Canvas *canvas, bool ok);

    // Boxes, dots and lines come between these two.
    void (*begin_marks)(Canvas *canvas, MarkStyle style);
    void (*end_marks)(Canvas *canvas);
    void (*box)(Canvas *canvas, CanvasBox box);
    void (*dot)(Canvas *canvas, CanvasPoint centre, int radius);
    // Continues a line, or starts one if it is not `joined`. Only more lines may follow before end_line.
    void (*line_to)(Canvas *canvas, CanvasPoint point, bool joined);
    void (*end_line)(Canvas *canvas);

    // A thin line that is level or upright.
    void (*rule)(Canvas *canvas, CanvasPoint from, CanvasPoint to, Colour colour);
    // The point is on the baseline. The text is UTF-8 with no control character or noncharacter.
    void (*text)(Canvas *canvas, CanvasPoint point, TextStyle style, const char *text);
    // Stretches a contiguous u8[height, width, 3] over a box, without blurring its pixels.
    bool (*image)(Canvas *canvas, CanvasBox box, const Tensor *pixels);
} CanvasClass;

struct Canvas {
    const CanvasClass *class;
    Sink *out;
    int32_t missing_character; // the first that its font had no glyph for, or 0
};

extern const CanvasClass svg_canvas, png_canvas;

#endif
