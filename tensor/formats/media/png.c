// PNG images, through libpng. It reports errors by longjmp, so each jump is caught in the function that calls it.
#include <png.h>

#include "tensor/core/system/shared_object.h"
#include "tensor/formats/binary/binary.h"

enum { MAX_CHANNELS = 4 };

// clang-format off
#define LIBPNG_SYMBOLS(X) \
    X(png_create_info_struct) X(png_create_read_struct) X(png_create_write_struct) \
    X(png_destroy_read_struct) X(png_destroy_write_struct) X(png_error) X(png_get_channels) \
    X(png_get_color_type) X(png_get_error_ptr) X(png_get_image_height) X(png_get_image_width) \
    X(png_get_io_ptr) X(png_longjmp) X(png_read_end) X(png_read_info) X(png_read_row) \
    X(png_read_update_info) X(png_set_IHDR) X(png_set_expand_gray_1_2_4_to_8) X(png_set_interlace_handling) \
    X(png_set_longjmp_fn) X(png_set_palette_to_rgb) X(png_set_read_fn) X(png_set_scale_16) \
    X(png_set_user_limits) X(png_set_write_fn) X(png_write_end) X(png_write_info) X(png_write_row)
// clang-format on

static TS_SYMBOL_TABLE(LIBPNG_SYMBOLS) libpng;

static bool load_libpng(void) {
    static SharedObject library = TS_SHARED_OBJECT(LIBPNG);
    return TS_SHARED_BIND(&library, LIBPNG_SYMBOLS, &libpng);
}

static jmp_buf *jump_buffer(png_structp png) {
    return libpng.png_set_longjmp_fn(png, longjmp, sizeof(jmp_buf));
}

typedef struct {
    Input *input;  // for reading
    Tensor *image; // likewise; it is kept here because a jump would lose a local variable
    Sink *sink;    // for writing
    bool recorded; // the error is one of ours, and not libpng's
} PngJob;

static void on_error(png_structp png, png_const_charp message) {
    const PngJob *job = libpng.png_get_error_ptr(png);
    if (!job->recorded)
        ts_error_set(TS_INVALID, "%s: %s", job->input ? "its PNG data is damaged" : "cannot make the PNG", message);
    libpng.png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

// Passes a failure of ours on to libpng, which jumps out.
static void require(png_structp png, bool ok) {
    if (!ok) {
        ((PngJob *)libpng.png_get_error_ptr(png))->recorded = true;
        libpng.png_error(png, "");
    }
}

static void read_bytes(png_structp png, png_bytep to, size_t length) {
    const PngJob *job = libpng.png_get_io_ptr(png);
    require(png, ts_input_read(job->input, to, length, "the PNG data"));
}

// The simplified interface of libpng would apply gamma, and these must be the numbers that the file holds.
static bool decode(png_structp png, png_infop info, PngJob *job) {
    if (setjmp(*jump_buffer(png)))
        return false;
    libpng.png_set_read_fn(png, job, read_bytes);
    libpng.png_set_user_limits(png, TS_MAX_PNG_SIDE, TS_MAX_PNG_SIDE);
    libpng.png_read_info(png, info);
    if (libpng.png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE)
        libpng.png_set_palette_to_rgb(png);
    else
        libpng.png_set_expand_gray_1_2_4_to_8(png);
    libpng.png_set_scale_16(png);
    int passes = libpng.png_set_interlace_handling(png);
    libpng.png_read_update_info(png, info);
    int64_t height = libpng.png_get_image_height(png, info);
    int64_t width = libpng.png_get_image_width(png, info);
    int64_t channels = libpng.png_get_channels(png, info);
    job->image = ts_new(ts_strong(TS_U8), TS_SHAPE(height, width, channels));
    if (!job->image)
        return false;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t row = 0; row < height; row++)
            libpng.png_read_row(png, (png_bytep)job->image->data + row * width * channels, NULL);
    libpng.png_read_end(png, NULL);
    return true;
}

Tensor *ts_read_png(Input *input) {
    if (!load_libpng())
        return NULL;
    PngJob job = {.input = input};
    png_structp png = libpng.png_create_read_struct(PNG_LIBPNG_VER_STRING, &job, on_error, on_warning);
    png_infop info = libpng.png_create_info_struct(png);
    bool ok = info ? decode(png, info, &job) : ts_fail_as(TS_NO_MEMORY, "out of memory");
    libpng.png_destroy_read_struct(&png, &info, NULL);
    if (ok)
        return job.image;
    ts_release(job.image);
    return NULL;
}

static void write_bytes(png_structp png, png_bytep bytes, size_t length) {
    Sink *sink = ((PngJob *)libpng.png_get_io_ptr(png))->sink;
    ts_sink_write(sink, bytes, length);
    require(png, ts_sink_ok(sink));
    require(png, ts_keep_going());
}

static void flush_nothing(png_structp png) {
    (void)png;
}

static int64_t channels_of(const Tensor *image) {
    return ts_rank(image) == 3 ? ts_dim(image, 2) : 1;
}

static bool encode(png_structp png, png_infop info, PngJob *job, const Tensor *image) {
    static const int types[MAX_CHANNELS] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                            PNG_COLOR_TYPE_RGBA};
    if (setjmp(*jump_buffer(png)))
        return false;
    libpng.png_set_write_fn(png, job, write_bytes, flush_nothing);
    libpng.png_set_IHDR(png, info, (png_uint_32)ts_dim(image, 1), (png_uint_32)ts_dim(image, 0), 8,
                        types[channels_of(image) - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                        PNG_FILTER_TYPE_DEFAULT);
    libpng.png_write_info(png, info);
    for (int64_t row = 0; row < ts_dim(image, 0); row++)
        libpng.png_write_row(png, (png_const_bytep)image->data + row * ts_dim(image, 1) * channels_of(image));
    libpng.png_write_end(png, NULL);
    return true;
}

static bool has_image_shape(const Tensor *image) {
    if (ts_rank(image) < 2 || ts_rank(image) > 3 || image->size == 0)
        return false;
    return channels_of(image) <= MAX_CHANNELS && ts_max(ts_dim(image, 0), ts_dim(image, 1)) <= TS_MAX_PNG_SIDE;
}

bool ts_write_png(Sink *sink, const Tensor *image) {
    assert(ts_is_writable(image));
    if (image->dtype != TS_U8)
        return ts_fail("a PNG holds u8, got %s; scale it to 0 to 255 and cast it, as in cast(x * 255, u8)",
                       ts_dtype_name(image->dtype));
    if (!has_image_shape(image))
        return ts_fail("a PNG is [height, width] or [height, width, channels], "
                       "with sides of 1 to %d and 1 to %d channels, got %s",
                       TS_MAX_PNG_SIDE, MAX_CHANNELS, TS_SHOW(&image->shape));
    if (!load_libpng())
        return false;
    PngJob job = {.sink = sink};
    png_structp png = libpng.png_create_write_struct(PNG_LIBPNG_VER_STRING, &job, on_error, on_warning);
    png_infop info = libpng.png_create_info_struct(png);
    bool ok = info ? encode(png, info, &job, image) : ts_fail_as(TS_NO_MEMORY, "out of memory");
    libpng.png_destroy_write_struct(&png, &info);
    return ok;
}
