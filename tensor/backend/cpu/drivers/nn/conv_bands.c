#include "tensor/backend/cpu/drivers/nn/conv_bands.h"

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/kernels.h"

enum {
    // The outputs of a block of filters should stay in the first-level cache, and the planes in the second.
    MAX_BAND_POSITIONS = 1024,
    BAND_BYTES = 320 << 10,
    MIN_BAND_POSITIONS = 256,
    ENOUGH_BANDS = 8,
    // A row is not cut unless it is longer than this.
    MIN_BAND_WIDTH = 256,
    MAX_REACH = 1 << 16,
};

int64_t ts_odd_lines(int64_t elements, int64_t bytes) {
    return (ts_pieces(elements * bytes, TS_ALIGNMENT) | 1) * TS_ALIGNMENT / bytes;
}

// After how many taps the phases repeat: the stride, over its greatest common divisor with the dilation.
static int64_t phase_period(const WindowAxis *along) {
    int64_t divisor = along->stride;
    for (int64_t other = along->dilation; other != 0;) {
        int64_t remainder = divisor % other;
        divisor = other;
        other = remainder;
    }
    return along->stride / divisor;
}

static int64_t shift_of(const WindowAxis *along, int64_t tap) {
    return tap * along->dilation / along->stride;
}

static BandAxis band_axis(const WindowAxis *along) {
    return (BandAxis){*along, ts_min(along->taps, phase_period(along)), shift_of(along, along->taps - 1), 0, 0, 0};
}

// If a band spans the axis, the padding at the end of one line is also that at the start of the next.
static void cut_axis(BandAxis *axis, int64_t max_positions) {
    const WindowAxis *along = &axis->along;
    axis->band = ts_even_piece(along->positions, ts_max(1, max_positions));
    axis->bands = ts_pieces(along->positions, axis->band);
    axis->cells = axis->band + axis->reach;
    if (axis->bands > 1 || along->padding <= 0)
        return;
    int64_t before = along->padding / along->stride;
    int64_t after = axis->cells - ts_pieces(along->padding + along->length, along->stride);
    axis->cells -= ts_clamp(ts_min(before, after), 0, axis->reach);
}

static int64_t length_of(const BandLayout *layout, int64_t images, int64_t height, int64_t width) {
    return ((images - 1) * layout->y.cells + height - 1) * layout->x.cells + width;
}

static int64_t positions_per_band(const BandLayout *layout) {
    const ConvGeometry *g = &layout->g;
    int64_t cached = BAND_BYTES / layout->bytes / (g->channels * layout->y.phases * layout->x.phases);
    int64_t shared = g->images * g->groups * g->window.y.positions * g->window.x.positions / ENOUGH_BANDS;
    return ts_clamp(ts_min(cached, shared), MIN_BAND_POSITIONS, MAX_BAND_POSITIONS);
}

bool ts_lay_out_bands(BandLayout *layout, const ConvGeometry *geometry, int64_t bytes) {
    *layout = (BandLayout){*geometry, band_axis(&geometry->window.y), band_axis(&geometry->window.x), .bytes = bytes};
    BandAxis *y = &layout->y;
    BandAxis *x = &layout->x;
    if (y->reach > MAX_REACH || x->reach > MAX_REACH)
        return false;
    // The rows below a band are copied too, so a wide band should not be much lower than they are.
    int64_t positions = positions_per_band(layout);
    cut_axis(x, ts_max(MIN_BAND_WIDTH, positions / ts_min(y->along.positions, y->reach + 1)));
    cut_axis(y, (positions + positions / 8) / x->cells);
    layout->band_images = 1;
    if (ts_has_whole_images(layout))
        layout->band_images = ts_even_piece(geometry->images, ts_max(1, positions / (y->cells * x->cells)));
    layout->bands = ts_pieces(geometry->images, layout->band_images) * y->bands * x->bands;
    layout->length = length_of(layout, layout->band_images, y->band, x->band);
    int64_t margin = y->reach * x->cells + x->reach;
    layout->plane = ts_odd_lines(layout->length + TS_SHIFTED_UNIT + margin, bytes);
    // The planes must not be much larger than patches, which have a row for each tap.
    int64_t taps_per_plane = ts_pieces(y->along.taps, y->phases) * ts_pieces(x->along.taps, x->phases);
    return (layout->length + margin) / taps_per_plane <= 2 * layout->band_images * y->band * x->band;
}

Band ts_band_at(const BandLayout *layout, int64_t number) {
    const BandAxis *y = &layout->y;
    const BandAxis *x = &layout->x;
    assert(number < layout->bands);
    Band band = {.image = number / (y->bands * x->bands) * layout->band_images,
                 .region = {.top = number / x->bands % y->bands * y->band, .left = number % x->bands * x->band}};
    band.images = ts_min(layout->band_images, layout->g.images - band.image);
    band.region.height = ts_min(y->band, y->along.positions - band.region.top);
    band.region.width = ts_min(x->band, x->along.positions - band.region.left);
    band.length = length_of(layout, band.images, band.region.height, band.region.width);
    return band;
}

void ts_list_shifts(const BandLayout *layout, int64_t *shifts) {
    const BandAxis *y = &layout->y;
    const BandAxis *x = &layout->x;
    int64_t taps = 0;
    for (int64_t row = 0; row < y->along.taps; row++) {
        for (int64_t column = 0; column < x->along.taps; column++) {
            int64_t phase = row % y->phases * x->phases + column % x->phases;
            shifts[taps++] = phase * layout->plane + shift_of(&y->along, row) * x->cells + shift_of(&x->along, column);
        }
    }
    for (int64_t k = taps; k < layout->g.channels * taps; k++)
        shifts[k] = shifts[k - taps] + y->phases * x->phases * layout->plane;
}

// The cells of a phase that are on the image and not on padding, for the `count` positions from `start` on.
typedef struct {
    int64_t first, count;
    int64_t element; // at the first of them
} CellSpan;

static CellSpan cells_on_image(const BandAxis *axis, int64_t phase, int64_t start, int64_t count) {
    const WindowAxis *along = &axis->along;
    int64_t origin = start * along->stride + phase * along->dilation % along->stride - along->padding;
    int64_t first = ts_pieces(ts_max(0, -origin), along->stride);
    int64_t end = ts_pieces(ts_max(0, along->length - origin), along->stride);
    return (CellSpan){first, ts_min(end, count + axis->reach) - first, origin + first * along->stride};
}

static const char *element_of(const BandLayout *layout, const char *input, int64_t image, int64_t group, int64_t row,
                              int64_t column) {
    const ConvGeometry *g = &layout->g;
    int64_t plane = (image * g->groups + group) * g->channels;
    return input + ((plane * g->window.y.length + row) * g->window.x.length + column) * layout->bytes;
}

void ts_load_band(const BandLayout *layout, const Band *band, int64_t group, const char *input, char *planes) {
    const WindowLoops *loops = &ts_kernels->window->of[layout->bytes == sizeof(double)];
    const BandAxis *y = &layout->y;
    const BandAxis *x = &layout->x;
    int64_t width = x->along.length;
    PlaneCopy copy = {.to_strides = {y->phases * x->phases * layout->plane, x->cells},
                      .from_strides = {y->along.length * width, y->along.stride * width},
                      .from_step = x->along.stride,
                      .planes = layout->g.channels};
    for (int64_t row_phase = 0; row_phase < y->phases; row_phase++) {
        CellSpan down = cells_on_image(y, row_phase, band->region.top, band->region.height);
        for (int64_t column_phase = 0; column_phase < x->phases && down.count > 0; column_phase++) {
            CellSpan across = cells_on_image(x, column_phase, band->region.left, band->region.width);
            int64_t at = (row_phase * x->phases + column_phase) * layout->plane + down.first * x->cells + across.first;
            copy.rows = down.count;
            copy.width = across.count;
            for (int64_t i = 0; i < band->images && across.count > 0; i++) {
                copy.to = planes + (at + i * y->cells * x->cells) * layout->bytes;
                copy.from = element_of(layout, input, band->image + i, group, down.element, across.element);
                loops->copy_planes(&copy);
            }
        }
    }
}

Lookahead ts_band_ahead(const BandLayout *layout, const Band *band, int64_t group, const char *input) {
    const WindowAxis *y = &layout->y.along;
    const WindowAxis *x = &layout->x.along;
    int64_t plane_bytes = y->length * x->length * layout->bytes;
    if (ts_has_whole_images(layout)) {
        int64_t bytes = layout->g.channels * plane_bytes;
        return (Lookahead){element_of(layout, input, band->image, group, 0, 0), band->images, bytes,
                           layout->g.groups * bytes, 0};
    }
    int64_t top = ts_clamp(band->region.top * y->stride - y->padding, 0, y->length - 1);
    int64_t left = ts_clamp(band->region.left * x->stride - x->padding, 0, x->length - 1);
    int64_t elements = ts_min((band->region.height + layout->y.reach) * y->stride, y->length - top) * x->length;
    if (layout->x.bands > 1)
        elements = ts_min((band->region.width + layout->x.reach) * x->stride, x->length - left);
    return (Lookahead){element_of(layout, input, band->image, group, top, left), layout->g.channels,
                       elements * layout->bytes, plane_bytes, 0};
}
