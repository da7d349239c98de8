// A convolution and its two gradients, as matrix products with patches of the images (im2col).
//
// The patches have a row for each channel and tap, and a column for each position of the window. They are made for a
// band of positions at a time, so that they stay in the cache. direct_conv.c takes the commonest cases.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/nn/direct_conv.h"
#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"
#include "tensor/backend/cpu/kernels/clear.h"
#include "tensor/backend/cpu/kernels/gemm.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/backend/cpu/kernels/window.h"
#include "tensor/core/pool.h"

// The patches of a band of positions should stay in cache, but a product needs some width to run well.
enum { BAND_BYTES = 256 << 10, MIN_BAND_POSITIONS = 256 };

// Channels or filters are cut into chunks only if images and groups give too few tasks.
enum { ENOUGH_TASKS = 16, MIN_CHUNK_CHANNELS = 8, MIN_CHUNK_FILTERS = 96 };

// A kernel's gradient is summed in parts, each of which needs a copy of it.
enum { MAX_PARTS = 32, MAX_PARTS_BYTES = 4 << 20 };

// In multiply-adds. Below the first, other threads cannot help.
enum { MIN_PARALLEL_WORK = 1 << 18, WORK_PER_POLL = 1 << 28 };

typedef struct {
    ConvGeometry g;
    DType dtype;
    int64_t bytes;
    char *const *data;
    int64_t taps, plane, positions; // the areas of the window, the input and the output
    bool pointwise;                 // the input is its own patches
    int64_t band_height, band_width, bands_across, bands;
    int64_t chunk, chunks; // of the filters for the output, and otherwise of the channels
    int64_t parts;
    char *partial_sums; // all parts but the first
    char *scratch;
    int64_t patch_stride, scratch_bytes; // the latter for each worker
} ConvJob;

// A band of one image, and some of the channels and filters of one group.
typedef struct {
    WindowRegion region;
    int64_t positions, channels, filters;
    char *input, *output, *patches;
    int64_t kernel_offset; // in bytes
} ConvPiece;

static WindowRegion band_region(const ConvJob *job, int64_t band) {
    const Window *window = &job->g.window;
    int64_t top = band / job->bands_across * job->band_height;
    int64_t left = band % job->bands_across * job->band_width;
    return (WindowRegion){.top = top,
                          .height = ts_min(job->band_height, window->y.positions - top),
                          .left = left,
                          .width = ts_min(job->band_width, window->x.positions - left)};
}

// `group_chunk` counts the chunks of all the groups.
static ConvPiece piece_at(const ConvJob *job, ConvRole unknown, int64_t image, int64_t band, int64_t group_chunk,
                          int worker) {
    const ConvGeometry *g = &job->g;
    ConvPiece piece = {.region = band_region(job, band), .channels = g->channels, .filters = g->filters};
    piece.positions = piece.region.height * piece.region.width;

    int64_t group = group_chunk / job->chunks;
    int64_t start = group_chunk % job->chunks * job->chunk;
    int64_t filter = 0;
    int64_t channel = 0;
    if (unknown == CONV_OUTPUT) {
        filter = start;
        piece.filters = ts_min(job->chunk, g->filters - start);
    } else {
        channel = start;
        piece.channels = ts_min(job->chunk, g->channels - start);
    }

    int64_t input_plane = (image * g->groups + group) * g->channels + channel;
    int64_t output_plane = (image * g->groups + group) * g->filters + filter;
    int64_t position = piece.region.top * g->window.x.positions + piece.region.left;
    piece.input = job->data[CONV_INPUT] + input_plane * job->plane * job->bytes;
    piece.output = job->data[CONV_OUTPUT] + (output_plane * job->positions + position) * job->bytes;
    piece.kernel_offset = ((group * g->filters + filter) * g->channels + channel) * job->taps * job->bytes;
    if (job->pointwise)
        piece.patches = piece.input + position * job->bytes;
    else
        piece.patches = job->scratch + worker * job->scratch_bytes;
    return piece;
}

static const WindowLoops *window_loops(const ConvJob *job) {
    return &ts_kernels->window->of[ts_precision_index(job->dtype)];
}

static Matrix patches_of(const ConvJob *job, const ConvPiece *piece) {
    if (!job->pointwise)
        window_loops(job)->im2col(piece->patches, job->patch_stride, piece->input, piece->channels, &job->g.window,
                                  &piece->region);
    return (Matrix){piece->patches, job->patch_stride, 1};
}

static Matrix kernel_of(const ConvJob *job, const ConvPiece *piece) {
    return (Matrix){job->data[CONV_KERNEL] + piece->kernel_offset, job->g.channels * job->taps, 1};
}

static Matrix output_of(const ConvJob *job, const ConvPiece *piece) {
    return (Matrix){piece->output, job->positions, 1};
}

// Takes some rows at a time, and looks for an interrupt between them.
static void multiply(const ConvJob *job, Gemm gemm) {
    int64_t piece = ts_even_piece(gemm.m, ts_pieces(WORK_PER_POLL, gemm.n * gemm.k));
    Gemm part = gemm;
    for (int64_t first = 0; first < gemm.m && !ts_interrupt_requested(); first += piece) {
        part.m = ts_min(piece, gemm.m - first);
        part.a = ts_matrix_from(gemm.a, first, 0, job->bytes);
        part.c = (char *)gemm.c + first * gemm.c_row * job->bytes;
        ts_kernels->gemm->multiply[job->dtype](&part);
    }
}

// output = kernel × patches
static void output_task(void *context, int64_t index, int worker) {
    const ConvJob *job = context;
    int64_t chunks = job->g.groups * job->chunks;
    int64_t band = index / chunks;
    ConvPiece p = piece_at(job, CONV_OUTPUT, band / job->bands, band % job->bands, index % chunks, worker);
    Gemm gemm = {.m = p.filters,
                 .n = p.positions,
                 .k = p.channels * job->taps,
                 .a = kernel_of(job, &p),
                 .b = patches_of(job, &p),
                 .c = p.output,
                 .c_row = job->positions};
    multiply(job, gemm);
}

// patches = kernelᵀ × output. Bands overlap in the input, so one task has them all.
static void input_task(void *context, int64_t index, int worker) {
    const ConvJob *job = context;
    int64_t chunks = job->g.groups * job->chunks;
    for (int64_t band = 0; band < job->bands && !ts_interrupt_requested(); band++) {
        ConvPiece p = piece_at(job, CONV_INPUT, index / chunks, band, index % chunks, worker);
        Gemm gemm = {.m = p.channels * job->taps,
                     .n = p.positions,
                     .k = p.filters,
                     .a = ts_matrix_transposed(kernel_of(job, &p)),
                     .b = output_of(job, &p),
                     .c = p.patches,
                     .c_row = job->patch_stride};
        multiply(job, gemm);
        if (job->pointwise)
            continue;
        if (band == 0)
            ts_clear_until_interrupt(p.input, p.channels * job->plane * job->bytes);
        window_loops(job)->col2im(p.input, p.patches, job->patch_stride, p.channels, &job->g.window, &p.region);
    }
}

static int64_t kernel_size(const ConvJob *job) {
    return job->g.groups * job->g.filters * job->g.channels * job->taps;
}

// kernel = the sum of output × patchesᵀ over the bands of all images
static void kernel_task(void *context, int64_t index, int worker) {
    const ConvJob *job = context;
    int64_t chunks = job->g.groups * job->chunks;
    int64_t part = index / chunks;
    int64_t bands = job->g.images * job->bands;
    int64_t first = part * bands / job->parts;
    int64_t end = (part + 1) * bands / job->parts;
    char *sum = job->data[CONV_KERNEL];
    if (part > 0)
        sum = job->partial_sums + (part - 1) * kernel_size(job) * job->bytes;
    for (int64_t band = first; band < end && !ts_interrupt_requested(); band++) {
        ConvPiece p = piece_at(job, CONV_KERNEL, band / job->bands, band % job->bands, index % chunks, worker);
        Gemm gemm = {.m = p.filters,
                     .n = p.channels * job->taps,
                     .k = p.positions,
                     .a = output_of(job, &p),
                     .b = ts_matrix_transposed(patches_of(job, &p)),
                     .c = sum + p.kernel_offset,
                     .c_row = job->g.channels * job->taps,
                     .accumulate = band > first};
        multiply(job, gemm);
    }
}

static bool is_identity(const WindowAxis *along) {
    return along->taps == 1 && along->stride == 1 && along->padding == 0;
}

// A band is whole rows or a part of one, so that its positions are consecutive.
static void choose_bands(ConvJob *job) {
    int64_t height = job->g.window.y.positions;
    int64_t width = job->g.window.x.positions;
    int64_t most = ts_max(MIN_BAND_POSITIONS, BAND_BYTES / job->bytes / (job->g.channels * job->taps));
    job->band_width = ts_even_piece(width, most);
    job->bands_across = ts_pieces(width, job->band_width);
    job->band_height = ts_even_piece(height, ts_max(1, most / width));
    job->bands = ts_pieces(height, job->band_height) * job->bands_across;
}

// Gives the number of tasks.
static int64_t choose_chunks(ConvJob *job, ConvRole unknown) {
    int64_t bands = job->g.images * job->bands;
    int64_t tasks;
    int64_t length = job->g.channels;
    int64_t min_chunk = MIN_CHUNK_CHANNELS;
    if (unknown == CONV_OUTPUT) {
        tasks = job->g.groups * bands;
        length = job->g.filters;
        min_chunk = MIN_CHUNK_FILTERS;
    } else if (unknown == CONV_INPUT) {
        tasks = job->g.groups * job->g.images;
    } else {
        int64_t affordable = MAX_PARTS_BYTES / job->bytes / kernel_size(job) + 1;
        job->parts = ts_min(ts_min(bands, MAX_PARTS), affordable);
        tasks = job->g.groups * job->parts;
    }
    int64_t most = ts_max(1, length / min_chunk);
    job->chunk = ts_pieces(length, ts_min(most, ts_pieces(ENOUGH_TASKS, tasks)));
    job->chunks = ts_pieces(length, job->chunk);
    return tasks * job->chunks;
}

// The rows of patches are an odd number of cache lines apart, so that they spread over all the sets of a cache.
static void lay_out_patches(ConvJob *job, ConvRole unknown) {
    if (job->pointwise) {
        job->patch_stride = job->plane;
        return;
    }
    int64_t row_bytes = job->band_height * job->band_width * job->bytes + TS_IM2COL_SLACK_BYTES;
    int64_t lines = ts_pieces(row_bytes, TS_ALIGNMENT) | 1;
    int64_t channels = unknown == CONV_OUTPUT ? job->g.channels : job->chunk;
    job->patch_stride = lines * TS_ALIGNMENT / job->bytes;
    job->scratch_bytes = channels * job->taps * lines * TS_ALIGNMENT;
}

static bool run_tasks(ConvJob *job, Task task, int64_t count) {
    if ((double)kernel_size(job) * (double)(job->g.images * job->positions) >= MIN_PARALLEL_WORK)
        return ts_parallel(count, task, job);
    for (int64_t index = 0; index < count; index++)
        task(job, index, 0);
    return ts_keep_going();
}

// Computes one of three contiguous f32 or f64 arrays from the other two. None of them is empty.
static bool convolve(DType dtype, const ConvGeometry *geometry, ConvRole unknown, char *const data[CONV_ROLES]) {
    static const Task tasks[] = {[CONV_INPUT] = input_task, [CONV_KERNEL] = kernel_task, [CONV_OUTPUT] = output_task};
    const WindowAxis *y = &geometry->window.y;
    const WindowAxis *x = &geometry->window.x;
    ConvJob job = {.g = *geometry,
                   .dtype = dtype,
                   .bytes = ts_dtype_size(dtype),
                   .data = data,
                   .taps = y->taps * x->taps,
                   .plane = y->length * x->length,
                   .positions = y->positions * x->positions,
                   .pointwise = is_identity(y) && is_identity(x),
                   .parts = 1};
    choose_bands(&job);
    int64_t count = choose_chunks(&job, unknown);
    lay_out_patches(&job, unknown);

    int64_t patch_bytes = ts_threads() * job.scratch_bytes;
    int64_t sums_bytes = (job.parts - 1) * kernel_size(&job) * job.bytes;
    void *block = ts_alloc((size_t)(TS_ALIGNMENT + patch_bytes + sums_bytes));
    if (!block)
        return false;
    job.scratch = ts_align(block);
    job.partial_sums = job.scratch + patch_bytes;
    bool ok = run_tasks(&job, tasks[unknown], count);
    if (ok)
        ok = ts_add_partial_sums(dtype, data[CONV_KERNEL], job.partial_sums, job.parts - 1, kernel_size(&job));
    ts_free(block);
    return ok;
}

// Vectors run along rows, so an image of one column is seen as one row.
static ConvGeometry along_rows(const ConvGeometry *geometry) {
    ConvGeometry g = *geometry;
    if (g.window.x.length == 1 && g.window.x.taps == 1 && g.window.x.positions == 1)
        g.window = (Window){g.window.x, g.window.y};
    return g;
}

static bool solve_for(ConvRole unknown, const Call *call, Tensor *out) {
    if (call->in[0]->size == 0 || call->in[1]->size == 0) {
        memset(out->data, 0, ts_bytes(out));
        return true;
    }
    assert(ts_is_array_of(call->in[0], out->dtype) && ts_is_array_of(call->in[1], out->dtype));
    char *data[CONV_ROLES];
    data[unknown] = out->data;
    for (int i = 0; i < 2; i++)
        data[ts_conv_role_of_input(unknown, i)] = call->in[i]->data;
    ConvGeometry geometry = along_rows(call->attrs);
    if (ts_suits_direct_conv(out->dtype, &geometry, unknown)) {
        if (!ts_direct_conv(out->dtype, &geometry, unknown, data))
            return false;
        if (unknown != CONV_KERNEL || ts_has_finite_sum(out->dtype, out->data, out->size))
            return true;
    }
    return convolve(out->dtype, &geometry, unknown, data);
}

bool ts_cpu_conv(const Call *call, Tensor *out) {
    return solve_for(CONV_OUTPUT, call, out);
}

bool ts_cpu_conv_input_grad(const Call *call, Tensor *out) {
    return solve_for(CONV_INPUT, call, out);
}

bool ts_cpu_conv_kernel_grad(const Call *call, Tensor *out) {
    return solve_for(CONV_KERNEL, call, out);
}
