// The position of the greatest or the least element.
#include "tensor/ops/reduce/sort.h"

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/core/pool.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/view.h"

enum { EXTREME_TASK = 1 << 16 }; // elements

// The axes from `first` on are searched as one.
typedef struct {
    int first;
    int greatest;
} Extreme;

static bool extreme_infer(const Call *call, TensorType *out) {
    out->type.dtype = TS_I64;
    out->shape.rank = ((const Extreme *)call->attrs)->first;
    return true;
}

typedef struct {
    const Tensor *x, *out;
    int64_t length, rows_per_task;
    bool greatest;
} ExtremeJob;

static void find_extremes(const ExtremeJob *job, int64_t first, int64_t rows) {
    DType dtype = job->x->dtype;
    ts_kernels->reduce->arg_extreme[dtype]((int64_t *)job->out->data + first,
                                           job->x->data + first * job->length * ts_dtype_size(dtype), rows, job->length,
                                           job->greatest);
}

static void extreme_task(void *context, int64_t index, int worker) {
    (void)worker;
    const ExtremeJob *job = context;
    int64_t first = index * job->rows_per_task;
    find_extremes(job, first, ts_min(job->rows_per_task, job->out->size - first));
}

static bool extreme_run(const Call *call, Tensor *out) {
    const Extreme *extreme = call->attrs;
    const Tensor *x = call->in[0];
    ExtremeJob job = {x, out, ts_shape_product(&x->shape, extreme->first, ts_rank(x)), 0, extreme->greatest};
    if (x->size <= EXTREME_TASK) {
        find_extremes(&job, 0, out->size);
        return true;
    }
    job.rows_per_task = ts_pieces(EXTREME_TASK, job.length);
    return ts_parallel(ts_pieces(out->size, job.rows_per_task), extreme_task, &job);
}

static bool extreme_run_on_pass(const Fused *pass, const void *attrs, Tensor *out) {
    return ts_fused_extremes(pass, ((const Extreme *)attrs)->greatest, out);
}

static Tensor *extreme_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    Extreme extreme = *(const Extreme *)call->attrs;
    extreme.first++;
    return ts_apply(call->op, call->in, 1, &extreme);
}

TS_OP(extreme_op) = {
    .name = "argmax",
    .attrs_size = sizeof(Extreme),
    .infer = extreme_infer,
    .run = extreme_run,
    .run_on_pass = extreme_run_on_pass,
    .batch = extreme_batch,
};

// Searches the axes from `first` on.
static Tensor *extreme_of_last(Tensor *x, int first, bool greatest) {
    if (!x || (ts_key_is_whole(x->dtype) && !ts_is_half(x->dtype)))
        return TS_APPLY(&extreme_op, (&(Extreme){first, greatest}), x);
    TmpMark mark = ts_tmp_mark();
    if (ts_is_half(x->dtype))
        return ts_tmp_end(mark, extreme_of_last(ts_tmp(ts_cast(x, TS_F32)), first, greatest));
    Tensor *rows = ts_tmp(ts_flatten(x, first));
    return ts_tmp_end(mark, ts_select(ts_tmp(ts_argsort_first(rows, 1, greatest)), -1, 0));
}

static Tensor *arg_extreme(Tensor *x, int64_t axis, bool greatest) {
    int along = 0;
    if (!x || (axis != TS_FLAT && !ts_axis(axis, ts_rank(x), &along)))
        return NULL;
    if (axis == TS_FLAT ? x->size == 0 : ts_dim(x, along) == 0)
        return ts_fail_null("there is no element to choose in an empty tensor of shape %s", TS_SHOW(&x->shape));
    if (axis == TS_FLAT || along == ts_rank(x) - 1)
        return extreme_of_last(x, along, greatest);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, extreme_of_last(ts_tmp(ts_move_axis(x, along, -1)), ts_rank(x) - 1, greatest));
}

Tensor *ts_argmax(Tensor *x, int64_t axis) {
    return arg_extreme(x, axis, true);
}

Tensor *ts_argmin(Tensor *x, int64_t axis) {
    return arg_extreme(x, axis, false);
}
