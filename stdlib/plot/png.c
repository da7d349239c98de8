// A canvas that is drawn by Cairo, and written as PNG.
#include <cairo-ft.h>

#include "stdlib/plot/canvas.h"
#include "tensor/core/system/shared_object.h"
#include "tensor/core/text/utf8.h"

enum {
    DENSITY = 2, // pixels to each of CSS, which is sharp in print and on fine screens
    // The time that Cairo takes grows with the square of a line's crossings, so long ones are stroked in parts.
    MAX_STROKE_POINTS = 32,
};

// Fontconfig is found through Cairo, which is linked with it.
// clang-format off
#define CAIRO_SYMBOLS(X) \
    X(cairo_arc) X(cairo_create) X(cairo_destroy) X(cairo_fill) X(cairo_fill_preserve) X(cairo_image_surface_create) \
    X(cairo_image_surface_get_data) X(cairo_image_surface_get_height) X(cairo_image_surface_get_stride) \
    X(cairo_image_surface_get_width) X(cairo_line_to) X(cairo_move_to) X(cairo_new_path) X(cairo_paint) \
    X(cairo_rectangle) X(cairo_restore) X(cairo_rotate) X(cairo_save) X(cairo_scale) \
    X(cairo_font_options_create) X(cairo_font_options_destroy) X(cairo_font_options_set_antialias) \
    X(cairo_font_options_set_hint_style) X(cairo_set_font_options) \
    X(cairo_set_font_size) X(cairo_set_line_cap) X(cairo_set_line_join) X(cairo_set_line_width) \
    X(cairo_set_source_rgba) X(cairo_show_text) X(cairo_status) X(cairo_status_to_string) X(cairo_stroke) \
    X(cairo_surface_destroy) X(cairo_surface_flush) X(cairo_surface_mark_dirty) \
    X(cairo_surface_write_to_png_stream) X(cairo_text_extents) X(cairo_translate) \
    X(cairo_font_face_destroy) X(cairo_ft_font_face_create_for_pattern) X(cairo_set_font_face) \
    X(cairo_get_scaled_font) X(cairo_scaled_font_text_to_glyphs) X(cairo_glyph_free) \
    X(FcNameParse) X(FcPatternDestroy)
// clang-format on

static TS_SYMBOL_TABLE(CAIRO_SYMBOLS) cairo;

// Fontconfig keeps its caches to the end, and reaches parts of them by offsets, which LeakSanitizer takes for leaks.
// Only a program that has the sanitizer calls these two.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const char *__lsan_default_suppressions(void);
const char *__lsan_default_options(void);

const char *__lsan_default_suppressions(void) {
    return "leak:libfontconfig.so";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

typedef struct {
    Canvas canvas;
    cairo_surface_t *surface;
    cairo_t *pen;
    MarkStyle style;
    int stroke_points;
    Sink font; // the description of the last one
    bool lost_text;
} PngCanvas;

static PngCanvas *png_of(Canvas *canvas) {
    assert(canvas->class == &png_canvas);
    return (PngCanvas *)canvas;
}

static void set_colour(cairo_t *pen, Colour colour, double opacity) {
    cairo.cairo_set_source_rgba(pen, colour.red / 255.0, colour.green / 255.0, colour.blue / 255.0, opacity);
}

static bool check_status(cairo_status_t status) {
    if (status == CAIRO_STATUS_SUCCESS)
        return true;
    return ts_fail_as(status == CAIRO_STATUS_NO_MEMORY ? TS_NO_MEMORY : TS_IO, "Cairo cannot draw the plot: %s",
                      cairo.cairo_status_to_string(status));
}

// A failure of the sink sticks there, with its cause.
static cairo_status_t write_bytes(void *sink, const unsigned char *bytes, unsigned length) {
    ts_sink_write(sink, bytes, length);
    return CAIRO_STATUS_SUCCESS;
}

static bool png_finish(Canvas *canvas, bool ok) {
    PngCanvas *png = png_of(canvas);
    if (ok && png->lost_text)
        ok = ts_fail_as(TS_NO_MEMORY, "out of memory for a font");
    if (ok)
        ok = check_status(cairo.cairo_status(png->pen));
    if (ok)
        ok = check_status(cairo.cairo_surface_write_to_png_stream(png->surface, write_bytes, canvas->out));
    ts_sink_free(&png->font);
    cairo.cairo_destroy(png->pen);
    cairo.cairo_surface_destroy(png->surface);
    return ok;
}

// A desktop's settings suit its own screen: they would give letters coloured fringes, and bend their shapes.
static void set_font_options(cairo_t *pen) {
    cairo_font_options_t *options = cairo.cairo_font_options_create();
    cairo.cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo.cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo.cairo_set_font_options(pen, options);
    cairo.cairo_font_options_destroy(options);
}

static bool png_start(Canvas *canvas, int width, int height) {
    static SharedObject library = TS_SHARED_OBJECT(CAIRO);
    if (!TS_SHARED_BIND(&library, CAIRO_SYMBOLS, &cairo))
        return false;
    PngCanvas *png = png_of(canvas);
    png->surface = cairo.cairo_image_surface_create(CAIRO_FORMAT_RGB24, width * DENSITY, height * DENSITY);
    png->pen = cairo.cairo_create(png->surface);
    if (!check_status(cairo.cairo_status(png->pen)))
        return png_finish(canvas, false);
    cairo.cairo_scale(png->pen, DENSITY, DENSITY);
    set_colour(png->pen, COLOUR(0xffffff), 1);
    cairo.cairo_paint(png->pen);
    set_font_options(png->pen);
    return true;
}

static void png_begin_marks(Canvas *canvas, MarkStyle style) {
    png_of(canvas)->style = style;
}

static void png_end_marks(Canvas *canvas) {
    assert(png_of(canvas)->stroke_points == 0);
    (void)canvas;
}

static void use_mark_colour(const PngCanvas *png) {
    set_colour(png->pen, png->style.colour, png->style.translucent ? MARK_OPACITY : 1);
}

// Edges that lie between pixels are sharp, and leave no seam between neighbours.
static double snap(double place) {
    return round(place * DENSITY) / DENSITY;
}

static void stroke(cairo_t *pen, double width, bool rounded) {
    cairo.cairo_set_line_width(pen, width);
    cairo.cairo_set_line_cap(pen, rounded ? CAIRO_LINE_CAP_ROUND : CAIRO_LINE_CAP_BUTT);
    cairo.cairo_set_line_join(pen, rounded ? CAIRO_LINE_JOIN_ROUND : CAIRO_LINE_JOIN_MITER);
    cairo.cairo_stroke(pen);
}

static void png_box(Canvas *canvas, CanvasBox box) {
    const PngCanvas *png = png_of(canvas);
    double width = fmax(snap(box.right) - snap(box.left), 1.0 / DENSITY);
    cairo.cairo_rectangle(png->pen, snap(box.left), box.top, width, box.bottom - box.top);
    use_mark_colour(png);
    if (!png->style.outlined) {
        cairo.cairo_fill(png->pen);
        return;
    }
    cairo.cairo_fill_preserve(png->pen);
    set_colour(png->pen, COLOUR(0xffffff), 1);
    stroke(png->pen, MARK_OUTLINE_WIDTH, false);
}

static void png_dot(Canvas *canvas, CanvasPoint centre, int radius) {
    const PngCanvas *png = png_of(canvas);
    cairo.cairo_arc(png->pen, centre.x, centre.y, radius, 0, 2 * M_PI);
    use_mark_colour(png);
    cairo.cairo_fill(png->pen);
}

static void png_end_line(Canvas *canvas) {
    PngCanvas *png = png_of(canvas);
    use_mark_colour(png);
    stroke(png->pen, MARK_LINE_WIDTH, true);
    png->stroke_points = 0;
}

static void png_line_to(Canvas *canvas, CanvasPoint point, bool joined) {
    PngCanvas *png = png_of(canvas);
    if (joined)
        cairo.cairo_line_to(png->pen, point.x, point.y);
    if (++png->stroke_points == MAX_STROKE_POINTS)
        png_end_line(canvas);
    if (!joined || png->stroke_points == 0)
        cairo.cairo_move_to(png->pen, point.x, point.y);
}

static void png_rule(Canvas *canvas, CanvasPoint from, CanvasPoint to, Colour colour) {
    cairo_t *pen = png_of(canvas)->pen;
    cairo.cairo_move_to(pen, snap(from.x), snap(from.y));
    cairo.cairo_line_to(pen, snap(to.x), snap(to.y));
    set_colour(pen, colour, 1);
    stroke(pen, 1, false);
}

// Cairo draws a text in one font, so for any but ASCII the system is asked for one that has its characters.
static bool choose_font(PngCanvas *png, const char *text) {
    size_t length = strlen(text);
    bool is_ascii = ts_ascii_prefix(text, length) == length;
    png->font.length = 0;
    ts_sink_text(&png->font, is_ascii ? "sans-serif" : "sans-serif:charset=");
    for (size_t at = 0; !is_ascii && at < length;) {
        int32_t codepoint;
        at += ts_utf8_decode(text + at, length - at, &codepoint);
        ts_sink_printf(&png->font, " %x", (unsigned)codepoint);
    }
    const char *description = ts_sink_cstring(&png->font);
    FcPattern *pattern = description ? cairo.FcNameParse((const FcChar8 *)description) : NULL;
    if (!pattern)
        return false;
    cairo_font_face_t *face = cairo.cairo_ft_font_face_create_for_pattern(pattern);
    cairo.cairo_set_font_face(png->pen, face);
    cairo.cairo_font_face_destroy(face);
    cairo.FcPatternDestroy(pattern);
    return true;
}

// The first character that the pen's font lacks, or 0. Cairo gives a glyph for each character, and glyph 0 is the box.
static int32_t find_missing_character(cairo_t *pen, const char *text) {
    cairo_glyph_t *glyphs = NULL;
    int count = 0;
    cairo_scaled_font_t *font = cairo.cairo_get_scaled_font(pen);
    if (cairo.cairo_scaled_font_text_to_glyphs(font, 0, 0, text, -1, &glyphs, &count, NULL, NULL, NULL) !=
        CAIRO_STATUS_SUCCESS)
        return 0;
    int32_t missing = 0;
    size_t length = strlen(text);
    size_t at = 0;
    for (int i = 0; i < count && at < length && missing == 0; i++) {
        int32_t codepoint;
        at += ts_utf8_decode(text + at, length - at, &codepoint);
        if (glyphs[i].index == 0)
            missing = codepoint;
    }
    cairo.cairo_glyph_free(glyphs);
    return missing;
}

static void png_text(Canvas *canvas, CanvasPoint point, TextStyle style, const char *text) {
    static const double part_before[] = {[ANCHOR_START] = 0, [ANCHOR_MIDDLE] = 0.5, [ANCHOR_END] = 1};
    cairo_t *pen = png_of(canvas)->pen;
    if (!choose_font(png_of(canvas), text))
        png_of(canvas)->lost_text = true;
    cairo.cairo_save(pen);
    cairo.cairo_translate(pen, point.x, point.y);
    cairo.cairo_rotate(pen, style.angle * M_PI / 180);
    cairo.cairo_set_font_size(pen, style.size);
    if (canvas->missing_character == 0)
        canvas->missing_character = find_missing_character(pen, text);
    cairo_text_extents_t extents;
    cairo.cairo_text_extents(pen, text, &extents);
    cairo.cairo_move_to(pen, -extents.x_advance * part_before[style.anchor], 0);
    set_colour(pen, style.colour, 1);
    cairo.cairo_show_text(pen, text);
    cairo.cairo_new_path(pen);
    cairo.cairo_restore(pen);
}

// The pixels are set directly, since a surface of Cairo's own could not hold an image with a side above 32,767.
static bool png_image(Canvas *canvas, CanvasBox box, const Tensor *pixels) {
    cairo_surface_t *surface = png_of(canvas)->surface;
    int64_t left = lround(box.left * DENSITY);
    int64_t top = lround(box.top * DENSITY);
    GridPlace place = {.rows = ts_max(lround(box.bottom * DENSITY) - top, 1),
                       .columns = ts_max(lround(box.right * DENSITY) - left, 1)};
    assert(left >= 0 && left + place.columns <= cairo.cairo_image_surface_get_width(surface));
    assert(top >= 0 && top + place.rows <= cairo.cairo_image_surface_get_height(surface));
    cairo.cairo_surface_flush(surface);
    unsigned char *data = cairo.cairo_image_surface_get_data(surface);
    int64_t stride = cairo.cairo_image_surface_get_stride(surface);
    for (place.row = 0; place.row < place.rows; place.row++) {
        uint32_t *row = (uint32_t *)(void *)(data + (top + place.row) * stride) + left;
        for (place.column = 0; place.column < place.columns; place.column++) {
            Colour colour = pixels_mean(pixels, place);
            row[place.column] = 0xffU << 24 | (uint32_t)(colour.red << 16 | colour.green << 8 | colour.blue);
        }
    }
    cairo.cairo_surface_mark_dirty(surface);
    return ts_keep_going();
}

const CanvasClass png_canvas = {
    .bytes = sizeof(PngCanvas),
    .start = png_start,
    .finish = png_finish,
    .begin_marks = png_begin_marks,
    .end_marks = png_end_marks,
    .box = png_box,
    .dot = png_dot,
    .line_to = png_line_to,
    .end_line = png_end_line,
    .rule = png_rule,
    .text = png_text,
    .image = png_image,
};
