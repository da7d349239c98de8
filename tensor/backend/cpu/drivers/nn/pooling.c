// Maximum and average pooling, and their gradients.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/window.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 1 << 14, MAX_LANES = 16 };

// A task has some whole planes, or a band of the rows of one.
typedef struct {
    PrimitiveId primitive;
    const Call *call;
    const Tensor *out;
    int64_t planes, planes_per_task;
    int64_t band_height, bands; // in rows of windows
} PoolingJob;

static bool is_gradient(PrimitiveId primitive) {
    return primitive == PRIM_AVG_POOL_GRAD || primitive == PRIM_MAX_POOL_GRAD;
}

static char *row_at(const Tensor *x, int64_t plane, int64_t row) {
    assert(x->contiguous);
    return x->data + (plane * ts_dim(x, -2) + row) * ts_dim(x, -1) * ts_dtype_size(x->dtype);
}

// The axis of a band, as an image of its own. It has all the rows up to the next band.
static WindowAxis band_axis(WindowAxis along, int64_t top, int64_t height) {
    if (top + height < along.positions) {
        along.positions = height;
        along.length = (height - 1) * along.stride + ts_max(along.taps, along.stride);
    } else {
        along.positions -= top;
        along.length -= top * along.stride;
    }
    return along;
}

static void pool_task(void *context, int64_t index, int worker) {
    (void)worker;
    const PoolingJob *job = context;
    const Call *call = job->call;
    const WindowLoops *loops = &ts_kernels->window->of[ts_precision_index(job->out->dtype)];
    int64_t first = index / job->bands * job->planes_per_task;
    int64_t planes = ts_min(job->planes_per_task, job->planes - first);
    Window window = *(const Window *)call->attrs;
    int64_t pooled_row = index % job->bands * job->band_height;
    int64_t image_row = pooled_row * window.y.stride;
    window.y = band_axis(window.y, pooled_row, job->band_height);
    bool backwards = is_gradient(job->primitive);
    char *out = row_at(job->out, first, backwards ? image_row : pooled_row);
    char *values = row_at(call->in[call->count - 1], first, backwards ? pooled_row : image_row);
    switch (job->primitive) {
    case PRIM_AVG_POOL: loops->avg_pool(out, values, planes, &window); break;
    case PRIM_AVG_POOL_GRAD: loops->avg_pool_grad(out, values, planes, &window); break;
    case PRIM_MAX_POOL: loops->max_pool(out, row_at(call->in[0], first, image_row), values, planes, &window); break;
    default: loops->max_unpool(out, row_at(call->in[0], first, image_row), values, planes, &window); break;
    }
}

static void choose_tasks(PoolingJob *job, const Window *window) {
    job->planes_per_task = ts_pieces(TASK_ELEMENTS, window->y.length * window->x.length);
    job->band_height = window->y.positions;
    // The gradients of bands that overlap would be added to the same rows.
    bool may_cut = !is_gradient(job->primitive) || window->y.taps <= window->y.stride;
    if (ts_pools_across_planes(window, job->planes, MAX_LANES))
        job->planes_per_task = ts_pieces(job->planes_per_task, MAX_LANES) * MAX_LANES;
    else if (job->planes_per_task == 1 && may_cut)
        job->band_height = ts_pieces(TASK_ELEMENTS, window->y.stride * window->x.length);
    job->bands = ts_pieces(window->y.positions, job->band_height);
}

static bool run_pool(PrimitiveId primitive, const Call *call, Tensor *out) {
    const Window *window = call->attrs;
    assert(window->y.padding == 0 && window->x.padding == 0 && window->y.dilation == 1 && window->x.dilation == 1);
    PoolingJob job = {primitive, call, out, .planes = ts_shape_product(&out->shape, 0, ts_rank(out) - 2)};
    choose_tasks(&job, window);
    return ts_parallel(ts_pieces(job.planes, job.planes_per_task) * job.bands, pool_task, &job);
}

bool ts_cpu_max_pool(const Call *call, Tensor *out) {
    return run_pool(PRIM_MAX_POOL, call, out);
}

bool ts_cpu_max_pool_grad(const Call *call, Tensor *out) {
    return run_pool(PRIM_MAX_POOL_GRAD, call, out);
}

bool ts_cpu_avg_pool(const Call *call, Tensor *out) {
    return run_pool(PRIM_AVG_POOL, call, out);
}

bool ts_cpu_avg_pool_grad(const Call *call, Tensor *out) {
    return run_pool(PRIM_AVG_POOL_GRAD, call, out);
}
