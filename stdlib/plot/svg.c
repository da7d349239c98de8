// A canvas that is written as SVG, in which labels stay text.
#include "stdlib/plot/canvas.h"
#include "tensor/formats/binary/binary.h"

typedef struct {
    Canvas canvas;
    Colour colour; // of the marks
    bool in_path;
} SvgCanvas;

static SvgCanvas *svg_of(Canvas *canvas) {
    assert(canvas->class == &svg_canvas);
    return (SvgCanvas *)canvas;
}

static void write_colour(Sink *out, const char *attribute, Colour colour) {
    ts_sink_printf(out, " %s=\"#%02x%02x%02x\"", attribute, colour.red, colour.green, colour.blue);
}

static void write_box(Sink *out, const char *element, CanvasBox box) {
    ts_sink_printf(out, "<%s x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"", element, box.left, box.top,
                   box.right - box.left, box.bottom - box.top);
}

static bool svg_start(Canvas *canvas, int width, int height) {
    ts_sink_printf(canvas->out,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
                   "font-family=\"sans-serif\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                   width, height, width, height);
    return true;
}

static bool svg_finish(Canvas *canvas, bool ok) {
    if (ok)
        ts_sink_text(canvas->out, "</svg>\n");
    return ok;
}

static void svg_begin_marks(Canvas *canvas, MarkStyle style) {
    svg_of(canvas)->colour = style.colour;
    ts_sink_text(canvas->out, "<g");
    write_colour(canvas->out, "fill", style.colour);
    if (style.translucent)
        ts_sink_printf(canvas->out, " fill-opacity=\"%g\"", MARK_OPACITY);
    if (style.outlined)
        ts_sink_printf(canvas->out, " stroke=\"white\" stroke-width=\"%g\"", MARK_OUTLINE_WIDTH);
    ts_sink_text(canvas->out, ">\n");
}

static void svg_end_marks(Canvas *canvas) {
    assert(!svg_of(canvas)->in_path);
    ts_sink_text(canvas->out, "</g>\n");
}

static void svg_box(Canvas *canvas, CanvasBox box) {
    write_box(canvas->out, "rect", box);
    ts_sink_text(canvas->out, "/>\n");
}

static void svg_dot(Canvas *canvas, CanvasPoint centre, int radius) {
    ts_sink_printf(canvas->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\"/>\n", centre.x, centre.y, radius);
}

static void svg_line_to(Canvas *canvas, CanvasPoint point, bool joined) {
    SvgCanvas *svg = svg_of(canvas);
    if (!svg->in_path) {
        ts_sink_text(canvas->out, "<path fill=\"none\"");
        write_colour(canvas->out, "stroke", svg->colour);
        ts_sink_printf(canvas->out, " stroke-width=\"%g\" stroke-linejoin=\"round\" d=\"", MARK_LINE_WIDTH);
        svg->in_path = true;
    }
    ts_sink_printf(canvas->out, "%c%.1f %.1f", joined ? 'L' : 'M', point.x, point.y);
}

static void svg_end_line(Canvas *canvas) {
    if (svg_of(canvas)->in_path)
        ts_sink_text(canvas->out, "\"/>\n");
    svg_of(canvas)->in_path = false;
}

static void svg_rule(Canvas *canvas, CanvasPoint from, CanvasPoint to, Colour colour) {
    ts_sink_printf(canvas->out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"", from.x, from.y, to.x, to.y);
    write_colour(canvas->out, "stroke", colour);
    ts_sink_text(canvas->out, "/>\n");
}

static void svg_text(Canvas *canvas, CanvasPoint point, TextStyle style, const char *text) {
    static const char *const anchors[] = {[ANCHOR_START] = "start", [ANCHOR_MIDDLE] = "middle", [ANCHOR_END] = "end"};
    Sink *out = canvas->out;
    ts_sink_printf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" font-size=\"%.1f\"", point.x, point.y,
                   anchors[style.anchor], style.size);
    write_colour(out, "fill", style.colour);
    if (style.angle != 0)
        ts_sink_printf(out, " transform=\"rotate(%d %.1f %.1f)\"", style.angle, point.x, point.y);
    ts_sink_byte(out, '>');
    for (; *text; text++) {
        switch (*text) {
        case '<': ts_sink_text(out, "&lt;"); break;
        case '>': ts_sink_text(out, "&gt;"); break;
        case '&': ts_sink_text(out, "&amp;"); break;
        default: ts_sink_byte(out, *text);
        }
    }
    ts_sink_text(out, "</text>\n");
}

static void write_base64(Sink *out, const unsigned char *bytes, size_t length) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < length; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < length ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            ts_sink_byte(out, at + i <= length ? alphabet[bits >> (18 - 6 * i) & 0x3f] : '=');
    }
}

static bool svg_image(Canvas *canvas, CanvasBox box, const Tensor *pixels) {
    Sink png = {0};
    bool ok = ts_write_png(&png, pixels) && ts_sink_ok(&png);
    write_box(canvas->out, "image", box);
    ts_sink_text(canvas->out, " preserveAspectRatio=\"none\" image-rendering=\"optimizeSpeed\" "
                              "style=\"image-rendering:pixelated\" href=\"data:image/png;base64,");
    write_base64(canvas->out, (const unsigned char *)png.data, png.length);
    ts_sink_text(canvas->out, "\"/>\n");
    ts_sink_free(&png);
    return ok;
}

const CanvasClass svg_canvas = {
    .bytes = sizeof(SvgCanvas),
    .start = svg_start,
    .finish = svg_finish,
    .begin_marks = svg_begin_marks,
    .end_marks = svg_end_marks,
    .box = svg_box,
    .dot = svg_dot,
    .line_to = svg_line_to,
    .end_line = svg_end_line,
    .rule = svg_rule,
    .text = svg_text,
    .image = svg_image,
};
