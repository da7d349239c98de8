// A convolution and its two gradients, as matrix products with patches of the images.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"
#include "tensor/backend/cpu/kernels/gemm.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/window.h"
#include "tensor/core/error.h"
#include "tensor/core/memory.h"
#include "tensor/core/pool.h"
#include "tensor/core/shape.h"

// The patches of a band of positions should stay in cache, but a product needs some width to run well.
enum { BAND_BYTES = 256 << 10, LEAST_BAND_POSITIONS = 256 };

// Channels or filters are cut into chunks only if images and groups give too few tasks.
enum { ENOUGH_TASKS = 16, LEAST_CHUNK_CHANNELS = 8, LEAST_CHUNK_FILTERS = 96 };

// A kernel's gradient is summed in parts, each of which needs a copy of it.
enum { MOST_PARTS = 32, PARTS_BYTES = 4 << 20 };

// Below this many multiply-adds, other threads cannot help.
enum { PARALLEL_WORK = 1 << 18 };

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
} Job;

// A band of one image, and some of the channels and filters of one group.
typedef struct {
    WindowRegion region;
    int64_t positions, channels, filters;
    char *input, *output, *patches;
    int64_t kernel_offset; // in bytes
} Piece;

static Piece piece_at(const Job *job, ConvRole unknown, int64_t image, int64_t band, int64_t group_chunk, int worker) {
    const ConvGeometry *g = &job->g;
    int64_t group = group_chunk / job->chunks, start = group_chunk % job->chunks * job->chunk;
    int64_t filter = unknown == CONV_OUTPUT ? start : 0, channel = start - filter;
    int64_t top = band / job->bands_across * job->band_height, left = band % job->bands_across * job->band_width;
    WindowRegion region = {top, ts_min(job->band_height, g->window.y.positions - top), left,
                           ts_min(job->band_width, g->window.x.positions - left)};
    int64_t input_plane = (image * g->groups + group) * g->channels + channel;
    int64_t output_plane = (image * g->groups + group) * g->filters + filter;
    int64_t position = top * g->window.x.positions + left;
    char *input = job->data[CONV_INPUT] + input_plane * job->plane * job->bytes;
    return (Piece){
        .region = region,
        .positions = region.height * region.width,
        .channels = unknown == CONV_OUTPUT ? g->channels : ts_min(job->chunk, g->channels - channel),
        .filters = unknown == CONV_OUTPUT ? ts_min(job->chunk, g->filters - filter) : g->filters,
        .input = input,
        .output = job->data[CONV_OUTPUT] + (output_plane * job->positions + position) * job->bytes,
        .patches = job->pointwise ? input + position * job->bytes : job->scratch + worker * job->scratch_bytes,
        .kernel_offset = ((group * g->filters + filter) * g->channels + channel) * job->taps * job->bytes,
    };
}

static const WindowLoops *loops(const Job *job) {
    return &ts_kernels->window->of[job->dtype == TS_F64];
}

static Matrix unfolded(const Job *job, const Piece *piece) {
    if (!job->pointwise)
        loops(job)->unfold(piece->patches, job->patch_stride, piece->input, piece->channels, &job->g.window,
                           &piece->region);
    return (Matrix){piece->patches, job->patch_stride, 1};
}

static Matrix kernel_of(const Job *job, const Piece *piece) {
    return (Matrix){job->data[CONV_KERNEL] + piece->kernel_offset, job->g.channels * job->taps, 1};
}

static Matrix output_of(const Job *job, const Piece *piece) {
    return (Matrix){piece->output, job->positions, 1};
}

// output = kernel × patches
static void output_task(void *context, int64_t index, int worker) {
    const Job *job = context;
    int64_t chunks = job->g.groups * job->chunks, band = index / chunks;
    Piece p = piece_at(job, CONV_OUTPUT, band / job->bands, band % job->bands, index % chunks, worker);
    Gemm gemm = {p.filters,         p.positions, p.channels * job->taps, kernel_of(job, &p),
                 unfolded(job, &p), p.output,    job->positions,         false};
    ts_kernels->gemm->multiply[job->dtype](&gemm);
}

// patches = kernelᵀ × output. Bands overlap in the input, so one task has them all.
static void input_task(void *context, int64_t index, int worker) {
    const Job *job = context;
    int64_t chunks = job->g.groups * job->chunks;
    for (int64_t band = 0; band < job->bands && !ts_interrupt_requested(); band++) {
        Piece p = piece_at(job, CONV_INPUT, index / chunks, band, index % chunks, worker);
        Matrix kernel = ts_matrix_transposed(kernel_of(job, &p));
        Gemm gemm = {p.channels * job->taps, p.positions, p.filters,         kernel,
                     output_of(job, &p),     p.patches,   job->patch_stride, false};
        ts_kernels->gemm->multiply[job->dtype](&gemm);
        if (job->pointwise)
            continue;
        if (band == 0)
            memset(p.input, 0, (size_t)(p.channels * job->plane * job->bytes));
        loops(job)->fold(p.input, p.patches, job->patch_stride, p.channels, &job->g.window, &p.region);
    }
}

static int64_t kernel_size(const Job *job) {
    return job->g.groups * job->g.filters * job->g.channels * job->taps;
}

// kernel = the sum of output × patchesᵀ over the bands of all images
static void kernel_task(void *context, int64_t index, int worker) {
    const Job *job = context;
    int64_t chunks = job->g.groups * job->chunks, part = index / chunks, bands = job->g.images * job->bands;
    int64_t first = part * bands / job->parts, end = (part + 1) * bands / job->parts;
    char *sum = part == 0 ? job->data[CONV_KERNEL] : job->partial_sums + (part - 1) * kernel_size(job) * job->bytes;
    for (int64_t band = first; band < end && !ts_interrupt_requested(); band++) {
        Piece p = piece_at(job, CONV_KERNEL, band / job->bands, band % job->bands, index % chunks, worker);
        Matrix patches = ts_matrix_transposed(unfolded(job, &p));
        Gemm gemm = {p.filters,
                     p.channels * job->taps,
                     p.positions,
                     output_of(job, &p),
                     patches,
                     sum + p.kernel_offset,
                     job->g.channels * job->taps,
                     band > first};
        ts_kernels->gemm->multiply[job->dtype](&gemm);
    }
}

static bool is_identity(const Sweep *sweep) {
    return sweep->taps == 1 && sweep->stride == 1 && sweep->padding == 0;
}

// A band is whole rows or a part of one, so that its positions are consecutive.
static void choose_bands(Job *job) {
    int64_t height = job->g.window.y.positions, width = job->g.window.x.positions;
    int64_t most = ts_max(LEAST_BAND_POSITIONS, BAND_BYTES / job->bytes / (job->g.channels * job->taps));
    job->bands_across = ts_pieces(width, most);
    job->band_width = ts_pieces(width, job->bands_across);
    job->bands_across = ts_pieces(width, job->band_width);
    job->band_height = ts_pieces(height, ts_pieces(height, ts_max(1, most / width)));
    job->bands = ts_pieces(height, job->band_height) * job->bands_across;
}

// Gives the number of tasks.
static int64_t choose_chunks(Job *job, ConvRole unknown) {
    int64_t bands = job->g.images * job->bands;
    if (unknown == CONV_KERNEL)
        job->parts = ts_min(ts_min(bands, MOST_PARTS), PARTS_BYTES / job->bytes / kernel_size(job) + 1);
    int64_t tasks = job->g.groups * (unknown == CONV_OUTPUT  ? bands
                                     : unknown == CONV_INPUT ? job->g.images
                                                             : job->parts);
    int64_t length = unknown == CONV_OUTPUT ? job->g.filters : job->g.channels;
    int64_t most = ts_max(1, length / (unknown == CONV_OUTPUT ? LEAST_CHUNK_FILTERS : LEAST_CHUNK_CHANNELS));
    job->chunk = ts_pieces(length, ts_min(most, ts_pieces(ENOUGH_TASKS, tasks)));
    job->chunks = ts_pieces(length, job->chunk);
    return tasks * job->chunks;
}

// The rows of patches are an odd number of cache lines apart, so that they spread over all the sets of a cache.
static void lay_out_patches(Job *job, ConvRole unknown) {
    int64_t lines =
        ts_pieces(job->band_height * job->band_width * job->bytes + TS_UNFOLD_SLACK_BYTES, TS_ALIGNMENT) | 1;
    int64_t rows = (unknown == CONV_OUTPUT ? job->g.channels : job->chunk) * job->taps;
    job->patch_stride = job->pointwise ? job->plane : lines * TS_ALIGNMENT / job->bytes;
    job->scratch_bytes = job->pointwise ? 0 : rows * lines * TS_ALIGNMENT;
}

static bool run_tasks(Job *job, Task task, int64_t count) {
    if ((double)kernel_size(job) * (double)(job->g.images * job->positions) >= PARALLEL_WORK)
        return ts_parallel(count, task, job);
    for (int64_t index = 0; index < count; index++)
        task(job, index, 0);
    return ts_keep_going();
}

// Computes one of three contiguous f32 or f64 arrays from the other two. None of them is empty.
static bool convolve(DType dtype, const ConvGeometry *geometry, ConvRole unknown, char *const data[CONV_ROLES]) {
    static const Task tasks[] = {[CONV_INPUT] = input_task, [CONV_KERNEL] = kernel_task, [CONV_OUTPUT] = output_task};
    const Sweep *y = &geometry->window.y, *x = &geometry->window.x;
    Job job = {.g = *geometry,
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
    void *block = ts_alloc((size_t)(TS_ALIGNMENT + patch_bytes + (job.parts - 1) * kernel_size(&job) * job.bytes));
    if (!block)
        return false;
    job.scratch = ts_align(block);
    job.partial_sums = job.scratch + patch_bytes;
    bool ok = run_tasks(&job, tasks[unknown], count) &&
              ts_add_partial_sums(dtype, data[CONV_KERNEL], job.partial_sums, job.parts - 1, kernel_size(&job));
    ts_free(block);
    return ok;
}

static bool solve_for(ConvRole unknown, const Call *call, Tensor *out) {
    if (call->in[0]->size == 0 || call->in[1]->size == 0) {
        memset(out->data, 0, ts_bytes(out));
        return true;
    }
    char *data[CONV_ROLES];
    data[unknown] = out->data;
    for (int i = 0; i < 2; i++)
        data[ts_conv_role_of_input(unknown, i)] = call->in[i]->data;
    return convolve(out->dtype, call->attrs, unknown, data);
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
