// Maximum and average pooling, and their gradients.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/window.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 1 << 14 };

typedef struct {
    PrimitiveId primitive;
    const Call *call;
    const Tensor *out;
    int64_t planes, planes_per_task;
} PoolingJob;

static char *plane_at(const Tensor *x, int64_t plane) {
    assert(x->contiguous);
    return x->data + plane * ts_dim(x, -2) * ts_dim(x, -1) * ts_dtype_size(x->dtype);
}

static void pool_task(void *context, int64_t index, int worker) {
    (void)worker;
    const PoolingJob *job = context;
    const Call *call = job->call;
    const WindowLoops *loops = &ts_kernels->window->of[ts_precision_index(job->out->dtype)];
    int64_t first = index * job->planes_per_task;
    int64_t planes = ts_min(job->planes_per_task, job->planes - first);
    char *out = plane_at(job->out, first);
    char *values = plane_at(call->in[call->count - 1], first);
    const Window *window = call->attrs;
    switch (job->primitive) {
    case PRIM_AVG_POOL: loops->avg_pool(out, values, planes, window); break;
    case PRIM_AVG_POOL_GRAD: loops->avg_pool_grad(out, values, planes, window); break;
    case PRIM_MAX_POOL: loops->max_pool(out, plane_at(call->in[0], first), values, planes, window); break;
    default: loops->max_unpool(out, plane_at(call->in[0], first), values, planes, window); break;
    }
}

static bool run_pool(PrimitiveId primitive, const Call *call, Tensor *out) {
    const Window *window = call->attrs;
    assert(window->y.padding == 0 && window->x.padding == 0 && window->y.dilation == 1 && window->x.dilation == 1);
    PoolingJob job = {.primitive = primitive,
                      .call = call,
                      .out = out,
                      .planes = ts_shape_product(&out->shape, 0, ts_rank(out) - 2),
                      .planes_per_task = ts_pieces(TASK_ELEMENTS, window->y.length * window->x.length)};
    return ts_parallel(ts_pieces(job.planes, job.planes_per_task), pool_task, &job);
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
