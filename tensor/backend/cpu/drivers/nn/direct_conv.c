// A band of an image is copied once, with its padding, and each plane of that is seen as one long row. What a tap sees
// at all the positions is then that row, shifted. So the output has the padded width too, until it is copied out.
//
// The gradient of the input is the same convolution, of the output's gradient with the kernel turned about.
#include "tensor/backend/cpu/drivers/nn/direct_conv.h"

#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/window.h"
#include "tensor/core/pool.h"

enum {
    // A block of filters at that many positions stays in the first-level cache.
    BAND_POSITIONS = 900,
    // With less than these, the copying and the packing take longer than patches would.
    MIN_BAND_POSITIONS = 400,
    MIN_POSITIONS = 2048,
    MIN_DEPTH = 48,
    MAX_FILTERS = 64, // more share the cost of the patches well enough
    LINES_PER_FETCH = 26,
    // So many terms are added up before they join a total, which keeps long sums accurate.
    MAX_DEPTH = 320,
    MIN_TASKS = 4,
    // A kernel's gradient is summed in parts, each of which needs a copy of it.
    MAX_PARTS = 16,
    MAX_PARTS_BYTES = 16 << 20,
};

typedef struct {
    ConvGeometry g; // for the gradient of the input, that of the convolution which gives it
    const WindowLoops *loops;
    int64_t bytes;
    char *input, *output, *kernel;
    int64_t depth;                // the weights of one filter
    int64_t filter_rows;          // the filters, in whole blocks
    int64_t width;                // of a padded row, whose right margin is the left one of the next
    int64_t band_height, bands;   // of the output
    int64_t plane, filter_stride; // the elements of a band in scratch memory, for a channel and for a filter
    int64_t parts;
    int64_t *shifts;
    char *weights, *partial_sums, *scratch; // the weights are [groups, blocks, depth, TS_FILTER_BLOCK]
    int64_t scratch_bytes;                  // for each worker
} DirectConv;

// ---- Geometry

static int64_t span_of(const WindowAxis *along) {
    return (along->taps - 1) * along->dilation;
}

static WindowAxis reversed_axis(WindowAxis along) {
    return (WindowAxis){along.positions, along.taps, along.length, 1, along.dilation, span_of(&along) - along.padding};
}

static ConvGeometry geometry_for(const ConvGeometry *g, ConvRole unknown) {
    if (unknown != CONV_INPUT)
        return *g;
    return (ConvGeometry){
        {reversed_axis(g->window.y), reversed_axis(g->window.x)}, g->images, g->groups, g->filters, g->channels};
}

static int64_t padded_width(const WindowAxis *x) {
    int64_t right = x->positions + span_of(x) - x->padding - x->length;
    return ts_max(x->positions, x->length + ts_max(x->padding, right));
}

static int64_t band_height_of(const Window *window) {
    return ts_even_piece(window->y.positions, ts_max(1, BAND_POSITIONS / padded_width(&window->x)));
}

bool ts_suits_direct_conv(const ConvGeometry *geometry, ConvRole unknown) {
    ConvGeometry g = geometry_for(geometry, unknown);
    const WindowAxis *y = &g.window.y;
    const WindowAxis *x = &g.window.x;
    if (geometry->window.y.stride != 1 || geometry->window.x.stride != 1 || y->padding < 0 || x->padding < 0)
        return false;
    int64_t width = padded_width(x);
    if (y->taps * x->taps == 1 || g.filters < TS_FILTER_BLOCK || width > BAND_POSITIONS || 3 * width > 4 * x->positions)
        return false;
    int64_t height = band_height_of(&g.window);
    if (height * width < MIN_BAND_POSITIONS || span_of(y) >= height * y->taps)
        return false;
    bool is_deep = g.channels * y->taps * x->taps >= MIN_DEPTH;
    if (!is_deep || g.filters > MAX_FILTERS || g.images * y->positions * x->positions < MIN_POSITIONS)
        return false;
    return g.images * g.groups * ts_pieces(y->positions, height) >= MIN_TASKS;
}

// ---- Bands

typedef struct {
    int64_t image_group; // counts the groups of all the images
    int64_t top, height;
    ShiftedRows rows;
    char *filtered; // scratch memory for the output, or for its gradient
} Band;

// Copies what the window sees at a band of its positions.
static Band load_band(const DirectConv *conv, int64_t image_group, int64_t number, int worker) {
    const WindowAxis *y = &conv->g.window.y;
    const WindowAxis *x = &conv->g.window.x;
    char *planes = conv->scratch + worker * conv->scratch_bytes;
    int64_t planes_bytes = conv->g.channels * conv->plane * conv->bytes;
    Band band = {.image_group = image_group, .top = number * conv->band_height, .filtered = planes + planes_bytes};
    band.height = ts_min(conv->band_height, y->positions - band.top);
    band.rows = (ShiftedRows){planes, conv->shifts, conv->depth, band.height * conv->width, conv->filter_stride};

    memset(planes, 0, (size_t)planes_bytes);
    int64_t top = band.top - y->padding;
    int64_t first = ts_max(top, 0);
    int64_t rows = ts_min(top + band.height + span_of(y), y->length) - first;
    for (int64_t channel = 0; channel < conv->g.channels && rows > 0; channel++) {
        int64_t to = channel * conv->plane + (first - top) * conv->width + x->padding;
        int64_t from = ((image_group * conv->g.channels + channel) * y->length + first) * x->length;
        conv->loops->copy_rows(planes + to * conv->bytes, conv->width, conv->input + from * conv->bytes, x->length,
                               rows, x->length);
    }
    return band;
}

static char *output_of(const DirectConv *conv, const Band *band, int64_t filter) {
    const Window *window = &conv->g.window;
    int64_t row = (band->image_group * conv->g.filters + filter) * window->y.positions + band->top;
    return conv->output + row * window->x.positions * conv->bytes;
}

static char *filtered_row(const DirectConv *conv, const Band *band, int64_t filter) {
    return band->filtered + filter * conv->filter_stride * conv->bytes;
}

// Copying would wait for the memory while the multipliers are idle. So what the next copies will touch is asked for a
// few cache lines at a time, between the products. It is some rows, `stride` bytes apart.
typedef struct {
    const char *row;
    int64_t rows, bytes, stride, done;
} Lookahead;

static void fetch_some(Lookahead *ahead) {
    for (int line = 0; line < LINES_PER_FETCH && ahead->rows > 0; line++) {
        __builtin_prefetch(ahead->row + ahead->done, 0, 2);
        ahead->done += TS_ALIGNMENT;
        if (ahead->done >= ahead->bytes && --ahead->rows > 0) {
            ahead->row += ahead->stride;
            ahead->done = 0;
        }
    }
}

// A band's part of the block of filters from `first` on.
static Lookahead output_ahead(const DirectConv *conv, const Band *band, int64_t first) {
    const Window *window = &conv->g.window;
    if (first >= conv->g.filters)
        return (Lookahead){0};
    int64_t row_bytes = window->x.positions * conv->bytes;
    return (Lookahead){output_of(conv, band, first), ts_min(TS_FILTER_BLOCK, conv->g.filters - first),
                       band->height * row_bytes, window->y.positions * row_bytes, 0};
}

// About what the band after this one reads, if that is in the group so many further on.
static Lookahead input_ahead(const DirectConv *conv, const Band *band, int64_t groups_on) {
    const WindowAxis *y = &conv->g.window.y;
    int64_t top = band->top + band->height;
    int64_t image_group = band->image_group;
    if (top >= ts_min(y->positions, y->length)) {
        top = 0;
        image_group += groups_on;
    }
    if (image_group >= conv->g.images * conv->g.groups)
        return (Lookahead){0};
    int64_t row_bytes = conv->g.window.x.length * conv->bytes;
    const char *row = conv->input + (image_group * conv->g.channels * y->length + top) * row_bytes;
    return (Lookahead){row, conv->g.channels, ts_min(conv->band_height, y->length - top) * row_bytes,
                       y->length * row_bytes, 0};
}

static void weigh_block(const DirectConv *conv, Band band, int64_t first, Lookahead *input) {
    Lookahead output = output_ahead(conv, &band, first);
    int64_t block = (band.image_group % conv->g.groups * conv->filter_rows + first) * conv->depth;
    int64_t stretch = ts_even_piece(conv->depth, MAX_DEPTH);
    for (int64_t k = 0; k < conv->depth; k += stretch) {
        const char *weights = conv->weights + (block + k * TS_FILTER_BLOCK) * conv->bytes;
        band.rows.shifts = conv->shifts + k;
        band.rows.count = ts_min(stretch, conv->depth - k);
        for (int64_t start = 0; start < band.rows.length; start += TS_SHIFTED_UNIT) {
            fetch_some(&output);
            fetch_some(input);
            conv->loops->weigh_rows(&band.rows, start, weights, band.filtered, k > 0);
        }
    }
}

static void output_task(void *context, int64_t task, int worker) {
    const DirectConv *conv = context;
    Band band = load_band(conv, task / conv->bands, task % conv->bands, worker);
    int64_t width = conv->g.window.x.positions;
    Lookahead input = input_ahead(conv, &band, 1);
    for (int64_t first = 0; first < conv->g.filters && !ts_interrupt_requested(); first += TS_FILTER_BLOCK) {
        weigh_block(conv, band, first, &input);
        for (int64_t f = 0; f < ts_min(TS_FILTER_BLOCK, conv->g.filters - first); f++)
            conv->loops->copy_rows(output_of(conv, &band, first + f), width, filtered_row(conv, &band, f), conv->width,
                                   band.height, width);
    }
}

static int64_t kernel_size(const DirectConv *conv) {
    return conv->g.groups * conv->g.filters * conv->depth;
}

// Adds a band's part to the gradient of a group's kernel. The margins of the output's gradient are zeros.
static void add_band(const DirectConv *conv, const Band *band, char *sum) {
    int64_t width = conv->g.window.x.positions;
    Lookahead input = input_ahead(conv, band, conv->g.groups);
    memset(band->filtered, 0, (size_t)(TS_FILTER_BLOCK * conv->filter_stride * conv->bytes));
    for (int64_t first = 0; first < conv->g.filters && !ts_interrupt_requested(); first += TS_FILTER_BLOCK) {
        int64_t filters = ts_min(TS_FILTER_BLOCK, conv->g.filters - first);
        for (int64_t f = 0; f < filters; f++)
            conv->loops->copy_rows(filtered_row(conv, band, f), conv->width, output_of(conv, band, first + f), width,
                                   band->height, width);
        Lookahead output = output_ahead(conv, band, first + TS_FILTER_BLOCK);
        for (int64_t k = 0; k < conv->depth; k += TS_CORRELATED_ROWS) {
            fetch_some(&output);
            fetch_some(&input);
            conv->loops->correlate_rows(&band->rows, k, band->filtered, filters,
                                        sum + first * conv->depth * conv->bytes);
        }
    }
}

static void kernel_task(void *context, int64_t task, int worker) {
    const DirectConv *conv = context;
    int64_t part = task / conv->g.groups;
    int64_t group = task % conv->g.groups;
    int64_t group_bytes = conv->g.filters * conv->depth * conv->bytes;
    char *sum = part == 0 ? conv->kernel : conv->partial_sums + (part - 1) * kernel_size(conv) * conv->bytes;
    sum = memset(sum + group * group_bytes, 0, (size_t)group_bytes);
    int64_t bands = conv->g.images * conv->bands;
    for (int64_t i = part * bands / conv->parts; i < (part + 1) * bands / conv->parts && !ts_interrupt_requested();
         i++) {
        Band band = load_band(conv, i / conv->bands * conv->g.groups + group, i % conv->bands, worker);
        add_band(conv, &band, sum);
    }
}

// ---- Preparing

static void list_shifts(const DirectConv *conv) {
    const Window *window = &conv->g.window;
    int64_t *shift = conv->shifts;
    for (int64_t channel = 0; channel < conv->g.channels; channel++)
        for (int64_t y = 0; y < window->y.taps; y++)
            for (int64_t x = 0; x < window->x.taps; x++)
                *shift++ = channel * conv->plane + y * window->y.dilation * conv->width + x * window->x.dilation;
}

// Turning the kernel about swaps its filters with its channels, and reverses its taps.
static void pack_weights(const DirectConv *conv, bool turned) {
    const ConvGeometry *g = &conv->g;
    int64_t taps = conv->depth / g->channels;
    if (conv->filter_rows > g->filters)
        memset(conv->weights, 0, (size_t)(g->groups * conv->filter_rows * conv->depth * conv->bytes));
    for (int64_t row = 0; row < g->groups * g->filters; row++) {
        int64_t group = row / g->filters;
        int64_t filter = row % g->filters;
        int64_t lane = filter % TS_FILTER_BLOCK;
        int64_t to = (group * conv->filter_rows + filter - lane) * conv->depth + lane;
        for (int64_t channel = 0; channel < g->channels; channel++) {
            int64_t from = (row * g->channels + channel) * taps;
            if (turned)
                from = ((group * g->channels + channel) * g->filters + filter + 1) * taps - 1;
            for (int64_t tap = 0; tap < taps; tap++, to += TS_FILTER_BLOCK, from += turned ? -1 : 1) {
                if (conv->bytes == sizeof(float))
                    ((float *)(void *)conv->weights)[to] = ((const float *)(void *)conv->kernel)[from];
                else
                    ((double *)(void *)conv->weights)[to] = ((const double *)(void *)conv->kernel)[from];
            }
        }
    }
}

// Rows are an odd number of cache lines long, so that they spread over all the sets of a cache.
static int64_t whole_lines(int64_t elements, int64_t bytes) {
    return (ts_pieces(elements * bytes, TS_ALIGNMENT) | 1) * TS_ALIGNMENT / bytes;
}

static void lay_out(DirectConv *conv) {
    const ConvGeometry *g = &conv->g;
    const Window *window = &g->window;
    conv->depth = g->channels * window->y.taps * window->x.taps;
    conv->filter_rows = ts_pieces(g->filters, TS_FILTER_BLOCK) * TS_FILTER_BLOCK;
    conv->width = padded_width(&window->x);
    conv->band_height = band_height_of(window);
    conv->bands = ts_pieces(window->y.positions, conv->band_height);
    int64_t length = ts_pieces(conv->band_height * conv->width, TS_SHIFTED_UNIT) * TS_SHIFTED_UNIT;
    conv->filter_stride = whole_lines(length, conv->bytes);
    conv->plane = whole_lines(length + span_of(&window->y) * conv->width + span_of(&window->x), conv->bytes);
    conv->scratch_bytes = (g->channels * conv->plane + TS_FILTER_BLOCK * conv->filter_stride) * conv->bytes;
    int64_t affordable = MAX_PARTS_BYTES / conv->bytes / kernel_size(conv) + 1;
    conv->parts = ts_min(ts_min(g->images * conv->bands, MAX_PARTS), affordable);
}

bool ts_direct_conv(DType dtype, const ConvGeometry *geometry, ConvRole unknown, char *const data[CONV_ROLES]) {
    bool turned = unknown == CONV_INPUT;
    DirectConv conv = {.g = geometry_for(geometry, unknown),
                       .loops = &ts_kernels->window->of[ts_precision_index(dtype)],
                       .bytes = ts_dtype_size(dtype),
                       .input = data[turned ? CONV_OUTPUT : CONV_INPUT],
                       .output = data[turned ? CONV_INPUT : CONV_OUTPUT],
                       .kernel = data[CONV_KERNEL]};
    lay_out(&conv);
    int64_t groups = conv.g.groups;
    int64_t own_bytes = ts_threads() * conv.scratch_bytes;
    int64_t shift_bytes = conv.depth * (int64_t)sizeof *conv.shifts;
    int64_t shared =
        unknown == CONV_KERNEL ? (conv.parts - 1) * kernel_size(&conv) : groups * conv.filter_rows * conv.depth;
    void *block = ts_alloc((size_t)(TS_ALIGNMENT + own_bytes + shift_bytes + shared * conv.bytes));
    if (!block)
        return false;
    conv.scratch = ts_align(block);
    conv.shifts = (void *)(conv.scratch + own_bytes);
    list_shifts(&conv);
    bool ok;
    if (unknown == CONV_KERNEL) {
        conv.partial_sums = conv.scratch + own_bytes + shift_bytes;
        ok = ts_parallel(conv.parts * groups, kernel_task, &conv) &&
             ts_add_partial_sums(dtype, conv.kernel, conv.partial_sums, conv.parts - 1, kernel_size(&conv));
    } else {
        conv.weights = conv.scratch + own_bytes + shift_bytes;
        pack_weights(&conv, turned);
        ok = ts_parallel(conv.g.images * groups * conv.bands, output_task, &conv);
    }
    ts_free(block);
    return ok;
}
