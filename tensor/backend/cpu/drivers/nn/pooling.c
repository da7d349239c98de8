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
} Job;

static char *plane_at(const Tensor *x, int64_t plane) {
    return x->data + plane * ts_dim(x, -2) * ts_dim(x, -1) * ts_dtype_size(x->dtype);
}

static void pool_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Job *job = context;
    const Call *call = job->call;
    const WindowLoops *loops = &ts_kernels->window->of[job->out->dtype == TS_F64];
    int64_t first = index * job->planes_per_task, planes = ts_min(job->planes_per_task, job->planes - first);
    char *out = plane_at(job->out, first), *values = plane_at(call->in[call->count - 1], first);
    if (job->primitive == PRIM_AVG_POOL)
        loops->average(out, values, planes, call->attrs);
    else if (job->primitive == PRIM_AVG_POOL_GRAD)
        loops->share(out, values, planes, call->attrs);
    else if (job->primitive == PRIM_MAX_POOL_GRAD)
        loops->reward_winners(out, plane_at(call->in[0], first), values, planes, call->attrs);
    else
        loops->pick_winners(out, plane_at(call->in[0], first), values, planes, call->attrs);
}

static bool run_pool(PrimitiveId primitive, const Call *call, Tensor *out) {
    const Window *window = call->attrs;
    Job job = {primitive, call, out, ts_shape_product(&out->shape, 0, ts_rank(out) - 2),
               ts_pieces(TASK_ELEMENTS, window->y.length * window->x.length)};
    return ts_parallel(ts_pieces(job.planes, job.planes_per_task), pool_task, &job) && ts_keep_going();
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
