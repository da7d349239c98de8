// The output is a weighted sum of shifted rows, and the gradient of the kernel their dot products with that of the
// output. The gradient of the input is a convolution too, of the output's gradient with the kernel turned about.
#include "tensor/backend/cpu/drivers/nn/direct_conv.h"

#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/nn/conv_bands.h"
#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"

enum {
    // So many terms are added up before they join a total, which keeps long sums accurate.
    MAX_DEPTH = 320,
    // A task has at least this many multiply-adds, if there are groups enough. Copying an element counts as COPY_WORK.
    TASK_WORK = 1 << 19,
    COPY_WORK = 16,
    // The filters are cut into chunks only if bands and groups give too few tasks, since each chunk copies the band.
    ENOUGH_TASKS = 8,
    MIN_CHUNK_FILTERS = 32,
    // A kernel's gradient is summed in parts, each of which needs a copy of it.
    MAX_PARTS = 32,
    MAX_PARTS_BYTES = 4 << 20,
    // More filters share the cost of patches well enough, and a product needs no sums across its lanes.
    MAX_CORRELATED_FILTERS = 64,
};

typedef struct {
    BandLayout layout;
    const WindowLoops *loops;
    char *input, *output, *kernel;
    PlaneStrides output_strides;
    bool finds_kernel;
    int64_t depth; // the weights of one filter
    // A task has one part of the bands, some of the groups, and one chunk of the filters in each.
    int64_t parts, task_groups, group_tasks, chunk, chunks;
    int64_t *shifts;
    char *partial_sums;                   // of the kernel, for all parts but the first
    char *scratch;                        // for each worker, the planes and then the outputs of a block
    int64_t scratch_bytes, output_stride; // the latter between those outputs
} DirectConv;

static int64_t kernel_size(const ConvGeometry *g) {
    return g->groups * g->filters * g->channels * g->window.y.taps * g->window.x.taps;
}

// ---- One group in one band

typedef struct {
    Band band;
    int64_t group, first_filter, end_filter;
    char *kernel, *planes, *outputs;
    Lookahead next_input;
} ConvStep;

static char *output_at(const DirectConv *conv, const ConvStep *step, int64_t image, int64_t filter) {
    const ConvGeometry *g = &conv->layout.g;
    PlaneStrides strides = conv->output_strides;
    int64_t plane = ((step->band.image + image) * g->groups + step->group) * g->filters + filter;
    int64_t at = plane * strides.plane + step->band.region.top * strides.row + step->band.region.left;
    return conv->output + at * conv->layout.bytes;
}

// Copies the outputs of a block from scratch memory to their place, or their gradient the other way.
static void copy_outputs(const DirectConv *conv, const ConvStep *step, int64_t first, int64_t filters) {
    const BandLayout *layout = &conv->layout;
    PlaneStrides padded = {conv->output_stride, layout->x.cells};
    WindowRegion region = step->band.region;
    for (int64_t i = 0; i < step->band.images; i++) {
        char *near = step->outputs + i * layout->y.cells * layout->x.cells * layout->bytes;
        char *far = output_at(conv, step, i, first);
        if (conv->finds_kernel)
            conv->loops->copy_planes(
                &(PlaneCopy){near, far, padded, conv->output_strides, filters, region.height, region.width, 1});
        else
            conv->loops->copy_planes(
                &(PlaneCopy){far, near, conv->output_strides, padded, filters, region.height, region.width, 1});
    }
}

static Lookahead outputs_ahead(const DirectConv *conv, const ConvStep *step, int64_t first, int64_t filters) {
    const BandLayout *layout = &conv->layout;
    int64_t plane_bytes = conv->output_strides.plane * layout->bytes;
    if (filters == 0)
        return (Lookahead){0};
    char *start = output_at(conv, step, 0, first);
    if (ts_has_whole_images(layout)) // whole planes follow each other
        return (Lookahead){start, step->band.images, filters * plane_bytes,
                           layout->g.groups * layout->g.filters * plane_bytes, 0};
    int64_t elements = step->band.region.width;
    if (layout->x.bands == 1)
        elements *= step->band.region.height;
    return (Lookahead){start, filters, elements * layout->bytes, plane_bytes, 0};
}

static void run_block(const DirectConv *conv, ConvStep *step, int64_t first, int64_t filters) {
    FilterBlock block = {.outputs = step->outputs,
                         .filters = filters,
                         .weight_stride = conv->depth,
                         .output_stride = conv->output_stride,
                         .next_input = &step->next_input};
    if (conv->finds_kernel) {
        copy_outputs(conv, step, first, filters);
        int64_t next = first + filters;
        block.next_output = outputs_ahead(conv, step, next, ts_min(TS_FILTER_BLOCK, step->end_filter - next));
    } else {
        block.next_output = outputs_ahead(conv, step, first, filters);
    }
    int64_t stretch = ts_even_piece(conv->depth, MAX_DEPTH);
    for (int64_t k = 0; k < conv->depth && !ts_interrupt_requested(); k += stretch) {
        ShiftedRows rows = {step->planes, conv->shifts + k, ts_min(stretch, conv->depth - k), step->band.length};
        block.weights =
            step->kernel + ((step->group * conv->layout.g.filters + first) * conv->depth + k) * conv->layout.bytes;
        if (conv->finds_kernel)
            conv->loops->correlate_rows(&rows, &block);
        else
            conv->loops->weigh_rows(&rows, &block, k > 0);
    }
    if (!conv->finds_kernel)
        copy_outputs(conv, step, first, filters);
}

static void run_step(const DirectConv *conv, ConvStep *step, int64_t band_number) {
    const BandLayout *layout = &conv->layout;
    ts_load_band(layout, &step->band, step->group, conv->input, step->planes);
    step->next_input = (Lookahead){0};
    if (step->group + 1 < layout->g.groups) {
        step->next_input = ts_band_ahead(layout, &step->band, step->group + 1, conv->input);
    } else if (band_number + 1 < layout->bands) {
        Band next = ts_band_at(layout, band_number + 1);
        step->next_input = ts_band_ahead(layout, &next, 0, conv->input);
    }
    for (int64_t first = step->first_filter, filters; first < step->end_filter && !ts_interrupt_requested();
         first += filters) {
        filters = ts_even_piece(step->end_filter - first, TS_FILTER_BLOCK);
        run_block(conv, step, first, filters);
    }
}

// ---- Tasks

static void clear_kernel(const DirectConv *conv, const ConvStep *step, int64_t first_group, int64_t end_group) {
    int64_t filter_bytes = conv->depth * conv->layout.bytes;
    for (int64_t group = first_group; group < end_group; group++)
        memset(step->kernel + (group * conv->layout.g.filters + step->first_filter) * filter_bytes, 0,
               (size_t)((step->end_filter - step->first_filter) * filter_bytes));
}

static void conv_task(void *context, int64_t task, int worker) {
    const DirectConv *conv = context;
    const BandLayout *layout = &conv->layout;
    int64_t part = task / conv->chunks / conv->group_tasks;
    int64_t first_group = task / conv->chunks % conv->group_tasks * conv->task_groups;
    int64_t end_group = ts_min(layout->g.groups, first_group + conv->task_groups);
    ConvStep step = {.first_filter = task % conv->chunks * conv->chunk,
                     .kernel = conv->kernel,
                     .planes = conv->scratch + worker * conv->scratch_bytes};
    step.end_filter = ts_min(layout->g.filters, step.first_filter + conv->chunk);
    step.outputs = step.planes + ts_band_elements(layout) * layout->bytes;
    if (conv->finds_kernel && part > 0)
        step.kernel = conv->partial_sums + (part - 1) * kernel_size(&layout->g) * layout->bytes;
    if (conv->finds_kernel)
        clear_kernel(conv, &step, first_group, end_group);

    int64_t first_band = conv->finds_kernel ? part * layout->bands / conv->parts : part;
    int64_t end_band = conv->finds_kernel ? (part + 1) * layout->bands / conv->parts : part + 1;
    for (int64_t number = first_band; number < end_band && !ts_interrupt_requested(); number++) {
        // All the groups have their margins in the same places, as has the gradient of the output.
        step.band = ts_band_at(layout, number);
        memset(step.planes, 0, (size_t)(conv->finds_kernel ? conv->scratch_bytes : step.outputs - step.planes));
        for (step.group = first_group; step.group < end_group; step.group++)
            run_step(conv, &step, number);
    }
}

static void choose_tasks(DirectConv *conv) {
    const BandLayout *layout = &conv->layout;
    const ConvGeometry *g = &layout->g;
    conv->parts = layout->bands;
    if (conv->finds_kernel) {
        int64_t affordable = MAX_PARTS_BYTES / layout->bytes / kernel_size(g) + 1;
        conv->parts = ts_min(ts_min(layout->bands, MAX_PARTS), affordable);
    }
    int64_t work = g->filters * (conv->depth + COPY_WORK) + g->channels * COPY_WORK; // for a position
    conv->task_groups = ts_even_piece(g->groups, ts_pieces(TASK_WORK / (layout->length + TS_SHIFTED_UNIT), work));
    conv->group_tasks = ts_pieces(g->groups, conv->task_groups);
    int64_t wanted = ts_pieces(ENOUGH_TASKS, conv->parts * conv->group_tasks);
    int64_t chunks = ts_min(wanted, ts_max(1, g->filters / MIN_CHUNK_FILTERS));
    conv->chunk = ts_pieces(ts_pieces(g->filters, chunks), TS_FILTER_BLOCK) * TS_FILTER_BLOCK;
    conv->chunks = ts_pieces(g->filters, conv->chunk);
}

static bool run_tasks(DirectConv *conv, DType dtype) {
    const BandLayout *layout = &conv->layout;
    const ConvGeometry *g = &layout->g;
    choose_tasks(conv);
    conv->output_stride = ts_odd_lines(layout->length + TS_SHIFTED_UNIT, layout->bytes);
    int64_t outputs = ts_min(TS_FILTER_BLOCK, g->filters) * conv->output_stride;
    conv->scratch_bytes = (ts_band_elements(layout) + outputs) * layout->bytes;

    int64_t own_bytes = ts_threads() * conv->scratch_bytes;
    int64_t shift_bytes = conv->depth * (int64_t)sizeof *conv->shifts;
    int64_t partial_sums = conv->finds_kernel ? conv->parts - 1 : 0;
    void *block =
        ts_alloc((size_t)(TS_ALIGNMENT + own_bytes + shift_bytes + partial_sums * kernel_size(g) * layout->bytes));
    if (!block)
        return false;
    conv->scratch = ts_align(block);
    conv->shifts = (void *)(conv->scratch + own_bytes);
    conv->partial_sums = conv->scratch + own_bytes + shift_bytes;
    ts_list_shifts(layout, conv->shifts);
    bool ok = ts_parallel(conv->parts * conv->group_tasks * conv->chunks, conv_task, conv);
    if (ok && conv->finds_kernel)
        ok = ts_add_partial_sums(dtype, conv->kernel, conv->partial_sums, partial_sums, kernel_size(g));
    ts_free(block);
    return ok;
}

// ---- The gradient of the input

static WindowAxis turned_axis(const WindowAxis *along) {
    assert(along->stride == 1);
    int64_t span = (along->taps - 1) * along->dilation;
    return (WindowAxis){along->positions, along->taps, along->length, 1, along->dilation, span - along->padding};
}

// The geometry of the convolution that is run.
static ConvGeometry geometry_for(const ConvGeometry *g, ConvRole unknown) {
    if (unknown != CONV_INPUT)
        return *g;
    Window turned = {turned_axis(&g->window.y), turned_axis(&g->window.x)};
    return (ConvGeometry){turned, g->images, g->groups, .channels = g->filters, .filters = g->channels};
}

// Turning a kernel about swaps its filters with its channels, and reverses its taps. It goes by blocks of filters.
typedef struct {
    const DirectConv *conv;
    const char *original;
    int64_t blocks, task_blocks; // in each group, and for each task
} Turning;

static void turn_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Turning *turning = context;
    const DirectConv *conv = turning->conv;
    const ConvGeometry *g = &conv->layout.g;
    int64_t taps = g->window.y.taps * g->window.x.taps;
    PlaneCopy copy = {.to_strides = {taps, conv->depth},
                      .from_strides = {g->filters * taps, taps},
                      .planes = g->channels,
                      .width = taps,
                      .from_step = -1};
    int64_t end = ts_min(g->groups * turning->blocks, (task + 1) * turning->task_blocks);
    for (int64_t block = task * turning->task_blocks; block < end; block++) {
        int64_t group = block / turning->blocks * g->filters * conv->depth;
        int64_t first = block % turning->blocks * TS_FILTER_BLOCK;
        copy.to = conv->kernel + (group + first * conv->depth) * conv->layout.bytes;
        copy.from = turning->original + (group + first * taps + taps - 1) * conv->layout.bytes;
        copy.rows = ts_min(TS_FILTER_BLOCK, g->filters - first);
        conv->loops->copy_planes(&copy);
    }
}

static bool run_turned(DirectConv *conv, DType dtype) {
    const ConvGeometry *g = &conv->layout.g;
    Turning turning = {conv, conv->kernel, ts_pieces(g->filters, TS_FILTER_BLOCK),
                       ts_pieces(TASK_WORK / COPY_WORK, TS_FILTER_BLOCK * conv->depth)};
    conv->kernel = ts_alloc_array((size_t)kernel_size(g), (size_t)conv->layout.bytes);
    if (!conv->kernel)
        return false;
    int64_t tasks = ts_pieces(g->groups * turning.blocks, turning.task_blocks);
    bool ok = ts_parallel(tasks, turn_task, &turning) && run_tasks(conv, dtype);
    ts_free(conv->kernel);
    return ok;
}

// ---- The choice

bool ts_suits_direct_conv(DType dtype, const ConvGeometry *geometry, ConvRole unknown) {
    if (unknown == CONV_INPUT && (geometry->window.y.stride > 1 || geometry->window.x.stride > 1))
        return false;
    ConvGeometry g = geometry_for(geometry, unknown);
    if (unknown == CONV_KERNEL && g.filters > MAX_CORRELATED_FILTERS)
        return false;
    BandLayout layout;
    if (!ts_lay_out_bands(&layout, &g, ts_dtype_size(dtype)))
        return false;
    // If each tap has a plane of its own, the planes are just patches.
    if (layout.y.phases == g.window.y.taps && layout.x.phases == g.window.x.taps)
        return g.filters < TS_FILTER_BLOCK && g.groups > 1;
    // The margins of a band cost products. Making an element of the patches costs about COPY_WORK of them, and patches
    // of small images leave some lanes idle too.
    int64_t positions = layout.band_images * layout.y.band * layout.x.band;
    return layout.length * g.filters <= positions * (g.filters + g.filters / 3 + COPY_WORK);
}

bool ts_direct_conv(DType dtype, const ConvGeometry *geometry, ConvRole unknown, char *const data[CONV_ROLES]) {
    bool turned = unknown == CONV_INPUT;
    ConvGeometry g = geometry_for(geometry, unknown);
    DirectConv conv = {.loops = &ts_kernels->window->of[ts_precision_index(dtype)],
                       .input = data[turned ? CONV_OUTPUT : CONV_INPUT],
                       .output = data[turned ? CONV_INPUT : CONV_OUTPUT],
                       .kernel = data[CONV_KERNEL],
                       .output_strides = {g.window.y.positions * g.window.x.positions, g.window.x.positions},
                       .finds_kernel = unknown == CONV_KERNEL,
                       .depth = g.channels * g.window.y.taps * g.window.x.taps};
    ts_lay_out_bands(&conv.layout, &g, ts_dtype_size(dtype));
    if (turned)
        return run_turned(&conv, dtype);
    return run_tasks(&conv, dtype);
}
