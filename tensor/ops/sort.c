// Sorting and order statistics. The operations find only positions, along the last axis. Values are then gathered,
// which gives them their gradients.
#include "tensor/ops/sort.h"

#include <inttypes.h>

#include "tensor/core/pool.h"
#include "tensor/graph/fused.h"
#include "tensor/kernels/kernels.h"
#include "tensor/kernels/order.h"
#include "tensor/ops/arrange.h"
#include "tensor/ops/formula.h"
#include "tensor/ops/index.h"
#include "tensor/ops/join.h"
#include "tensor/ops/view.h"

enum {
    SORT_TASK = 1 << 12,    // elements
    EXTREME_TASK = 1 << 16, // elements
    MOST_RANKS = 64,        // for more, a whole sort is no slower than a selection
};

// The result has the first `leading` places of the sorted order or, if there is a second input, the places in that
// vector.
typedef struct {
    int64_t leading;
    int64_t descending;
} Order;

static bool order_infer(const Call *call, TensorType *out) {
    out->type.dtype = TS_I64;
    out->shape.dim[out->shape.rank - 1] = call->count > 1 ? call->in[1]->size : ((const Order *)call->attrs)->leading;
    return true;
}

typedef struct {
    const Tensor *x;
    const int64_t *ranks; // NULL for the leading places
    int64_t *out, *scratch;
    int64_t rows, rows_per_task, length, width, scratch_length;
    SortRequest request;
} SortJob;

static void sort_row(const SortJob *job, int64_t row, int64_t *scratch) {
    DType dtype = job->x->dtype;
    const char *x = job->x->data + row * job->length * ts_dtype_size(dtype);
    int64_t *out = job->out + row * job->width;
    if (job->scratch_length == 0) {
        ts_leading_positions(out, job->width, dtype, x, job->length, job->request.descending);
    } else if (job->scratch_length == job->length) {
        ts_sort_positions(out, scratch, dtype, x, job->length, &job->request);
    } else {
        ts_sort_positions(scratch, scratch + job->length, dtype, x, job->length, &job->request);
        for (int64_t i = 0; i < job->width; i++)
            out[i] = scratch[job->ranks ? job->ranks[i] : i];
    }
}

static void sort_task(void *context, int64_t index, int worker) {
    const SortJob *job = context;
    int64_t first = index * job->rows_per_task, end = ts_min(first + job->rows_per_task, job->rows);
    // With fewer tasks than threads, each task has a scratch area.
    int64_t area = ts_pieces(job->rows, job->rows_per_task) < ts_threads() ? index : worker;
    for (int64_t row = first; row < end; row++)
        sort_row(job, row, job->scratch + area * job->scratch_length);
}

static bool order_run(const Call *call, Tensor *out) {
    const Order *order = call->attrs;
    const Tensor *x = call->in[0];
    int64_t length = ts_dim(x, -1), width = ts_dim(out, -1);
    SortJob job = {.x = x,
                   .ranks = call->count > 1 ? (const int64_t *)call->in[1]->data : NULL,
                   .out = (int64_t *)out->data,
                   .rows = out->size / width,
                   .rows_per_task = ts_pieces(SORT_TASK, length),
                   .length = length,
                   .width = width,
                   .scratch_length = 2 * length,
                   .request = {.descending = order->descending, .leading = order->leading}};
    if (job.ranks && width > MOST_RANKS) {
        job.request.leading = length;
    } else if (job.ranks) {
        job.request.ranks = job.ranks;
        job.request.rank_count = width;
    } else if (width == length) {
        job.scratch_length = length;
    } else if (width <= TS_FEW_LEADING && ts_key_is_whole(x->dtype)) {
        job.scratch_length = 0;
    }
    int64_t tasks = ts_pieces(job.rows, job.rows_per_task);
    job.scratch = ts_alloc_array((size_t)job.scratch_length, (size_t)ts_min(tasks, ts_threads()) * sizeof(int64_t));
    bool ok = job.scratch && ts_parallel(tasks, sort_task, &job) && ts_keep_going();
    ts_free(job.scratch);
    return ok;
}

static Tensor *order_batch(const Call *call, const bool *batched, const Tensor *y) {
    if (call->count == 1 || !batched[1])
        return ts_apply(call->op, call->in, call->count, call->attrs);
    TmpMark mark = ts_tmp_mark();
    Tensor *sorted = ts_tmp(ts_argsort(call->in[0], -1, ((const Order *)call->attrs)->descending));
    Tensor *ranks = ts_tmp(ts_batched_input(call, batched, 1, ts_rank(y)));
    return ts_tmp_end(mark, ts_take_along(batched[0] ? sorted : ts_tmp(ts_expand_dims(sorted, 0)), ranks, -1));
}

static const Op order_op = {
    .name = "argsort",
    .attrs_size = sizeof(Order),
    .infer = order_infer,
    .run = order_run,
    .batch = order_batch,
};

static Tensor *leading_positions(Tensor *x, int64_t count, bool descending) {
    return TS_APPLY(&order_op, (&(Order){count, descending}), x);
}

Tensor *ts_argsort(Tensor *x, int64_t axis, bool descending) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    if (along == ts_rank(x) - 1)
        return leading_positions(x, ts_dim(x, along), descending);
    TmpMark mark = ts_tmp_mark();
    Tensor *order = ts_tmp(leading_positions(ts_tmp(ts_move_axis(x, along, -1)), ts_dim(x, along), descending));
    return ts_tmp_end(mark, ts_move_axis(order, -1, along));
}

Tensor *ts_sort(Tensor *x, int64_t axis, bool descending) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_take_along(x, ts_tmp(ts_argsort(x, axis, descending)), axis));
}

Tensor *ts_top_positions(Tensor *x, int64_t k) {
    if (!x)
        return NULL;
    if (ts_rank(x) == 0 || k < 0 || k > ts_dim(x, -1))
        return ts_fail_null("cannot take %" PRId64 " from the last axis of a tensor of shape %s", k,
                            TS_SHOW(&x->shape));
    return leading_positions(x, k, true);
}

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

static const Op extreme_op = {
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
    return ts_tmp_end(mark, ts_select(ts_tmp(leading_positions(rows, 1, greatest)), -1, 0));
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

// The neighbours in the sorted order of some fractional places, for each row: all are [..., places].
typedef struct {
    Tensor *below, *above;
    Tensor *fraction; // of the way from one to the other, [places]
    Tensor *has_nan;  // [..., 1]
    ElementType type; // of the result
} Neighbours;

// Rows along the last axis, with all of the axes merged into it. An empty row becomes one NaN.
static Tensor *rows_to_rank(Tensor *x, Axes axes) {
    if (!x)
        return NULL;
    if (x->dtype == TS_STR) {
        ts_fail_not_numeric(x);
        return NULL;
    }
    if (ts_is_complex(x->dtype))
        return ts_fail_null("complex numbers (%s) have no middle", ts_dtype_name(x->dtype));
    Tensor *rows = ts_tmp(ts_merge_axes_last(x, axes));
    if (!rows || ts_dim(rows, -1) > 0)
        return rows;
    Shape shape = rows->shape;
    shape.dim[shape.rank - 1] = 1;
    return ts_tmp(ts_full(ts_inexact_type(ts_type(x)), &shape, NAN));
}

// `q` is a weak vector. The results are temporaries.
static bool find_neighbours(Tensor *x, Axes axes, Tensor *q, Neighbours *near) {
    Tensor *rows = rows_to_rank(x, axes);
    if (!rows || !q)
        return false;
    ElementType index = {TS_I64, true};
    double last = (double)(ts_dim(rows, -1) - 1);
    Tensor *place = ts_tmp(ts_mul_number(q, last)), *floor = ts_tmp(ts_floor(place));
    Tensor *parts[] = {floor, ts_tmp(ts_ceil(place)), ts_tmp(ts_full(ts_type(q), TS_SHAPE(1), last))};
    Tensor *ranks = ts_tmp(ts_convert(ts_tmp(ts_concat(parts, 3, 0)), index));
    Tensor *found = ts_tmp(ts_take_along(rows, ts_tmp(TS_APPLY(&order_op, &(Order){0}, rows, ranks)), -1));
    near->type = ts_inexact_type(ts_type(x));
    found = ts_tmp(ts_convert(found, ts_is_half(x->dtype) ? ts_strong(TS_F32) : near->type));
    near->below = ts_tmp(ts_slice(found, -1, 0, q->size, 1));
    near->above = ts_tmp(ts_slice(found, -1, q->size, q->size, 1));
    near->has_nan = ts_tmp(ts_is_nan(ts_tmp(ts_slice(found, -1, 2 * q->size, 1, 1))));
    near->fraction = tmp_sub(place, floor);
    return near->below && near->above && near->has_nan && near->fraction;
}

// This form cannot overflow, and is right for infinities.
static Tensor *weighted_mean(const Neighbours *near) {
    return tmp_add(ts_tmp(ts_scale(tmp_minus(1, near->fraction), near->below)),
                   ts_tmp(ts_scale(near->fraction, near->above)));
}

// Stepping from the nearer end is exact at both ends and between equal neighbours.
static Tensor *interpolate(const Neighbours *near) {
    Tensor *gap = tmp_sub(near->above, near->below);
    Tensor *up = tmp_add(near->below, tmp_mul(gap, near->fraction));
    Tensor *down = tmp_sub(near->above, tmp_mul(gap, tmp_minus(1, near->fraction)));
    Tensor *nearer = ts_tmp(ts_where(ts_tmp(ts_less(near->fraction, ts_tmp(ts_float(0.5)))), up, down));
    return ts_tmp(ts_where(ts_tmp(ts_is_finite(gap)), nearer, weighted_mean(near)));
}

static Tensor *unless_nan(const Neighbours *near, Tensor *values) {
    return ts_tmp(ts_convert(ts_tmp(ts_where(near->has_nan, ts_tmp(ts_float(NAN)), values)), near->type));
}

Tensor *ts_median(Tensor *x, Axes axes, bool keepdims) {
    TmpMark mark = ts_tmp_mark();
    Neighbours near;
    if (!find_neighbours(x, axes, ts_tmp(ts_full((ElementType){TS_F64, true}, TS_SHAPE(1), 0.5)), &near))
        return ts_tmp_end(mark, NULL);
    Shape shape = ts_reduced_shape(&x->shape, axes, keepdims);
    return ts_tmp_end(mark, ts_reshape(unless_nan(&near, weighted_mean(&near)), &shape));
}

static bool shares_check(const Call *call) {
    for (int64_t i = 0; i < call->in[0]->size; i++) {
        double q = *(const double *)ts_element(call->in[0], i);
        if (!(q >= 0 && q <= 1))
            return ts_fail("q must be from 0 to 1, got %g", q);
    }
    return true;
}

static bool shares_run(const Call *call, Tensor *out) {
    ts_copy_out(out->data, call->in[0]);
    return true;
}

static Tensor *shares_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    return ts_apply(call->op, call->in, 1, NULL);
}

// Gives its input, of f64, if every element is from 0 to 1.
static const Op shares_op = {
    .name = "check_shares",
    .check = shares_check,
    .run = shares_run,
    .reverse = ts_rule_unchanged,
    .forward = ts_rule_unchanged,
    .batch = shares_batch,
};

Tensor *ts_quantile(Tensor *x, Tensor *q, Axes axes) {
    if (!x || !q)
        return NULL;
    Shape shape = ts_reduced_shape(&x->shape, axes, false);
    for (int i = 0; i < ts_rank(q); i++)
        if (!ts_shape_insert(&shape, i, ts_dim(q, i)))
            return NULL;
    TmpMark mark = ts_tmp_mark();
    q = ts_tmp(TS_APPLY(&shares_op, NULL, ts_tmp(ts_convert(ts_tmp(ts_flatten(q, 0)), (ElementType){TS_F64, true}))));
    Neighbours near;
    if (!find_neighbours(x, axes, q, &near))
        return ts_tmp_end(mark, NULL);
    return ts_tmp_end(mark, ts_reshape(ts_tmp(ts_move_axis(unless_nan(&near, interpolate(&near)), -1, 0)), &shape));
}
