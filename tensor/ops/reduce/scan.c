// Running sums and products, as cases of the recurrence y[i] = y[i - 1] * factors[i] + terms[i].
//
// The gradient of that recurrence is the same one run backwards. It never divides, so the gradient of a running
// product is right at zeros too, to every order.
#include "tensor/ops/reduce/scan.h"

#include "tensor/core/pool.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

enum { MOST_LANES = 512, TASK_ELEMENTS = 1 << 15 };

// The inputs are the factors, the terms, or both in that order. The first result is the first term if there are terms,
// and otherwise the first factor.
typedef struct {
    uint8_t axis;
    bool backwards, has_factors, has_terms;
} Scan;

// The tensor as [outer, length, inner]. A bundle is up to MOST_LANES neighbouring lanes that advance together.
typedef struct Lanes {
    void *out;
    const void *factors, *terms;
    int64_t length, inner, step;
    int64_t bundles, bundles_per_task;
    void (*loop)(const struct Lanes *lanes, int64_t start, int64_t width);
} Lanes;

#define SCAN_LOOP scan_integers
#define Element uint64_t
#define Wide uint64_t
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_f32
#define Element float
#define Wide double
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_f64
#define Element double
#define Wide double
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_c64
#define Element float _Complex
#define Wide double _Complex
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_c128
#define Element double _Complex
#define Wide double _Complex
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

static void (*const scan_loops[TS_DTYPE_COUNT])(const Lanes *, int64_t, int64_t) = {
    [TS_I64] = scan_integers, [TS_F32] = scan_f32, [TS_F64] = scan_f64, [TS_C64] = scan_c64, [TS_C128] = scan_c128,
};

static void scan_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Lanes *lanes = context;
    int64_t across = ts_pieces(lanes->inner, MOST_LANES), first = index * lanes->bundles_per_task;
    int64_t first_row = lanes->step < 0 ? lanes->length - 1 : 0;
    for (int64_t bundle = first; bundle < ts_min(first + lanes->bundles_per_task, lanes->bundles); bundle++) {
        int64_t outer = bundle / across, lane = bundle % across * MOST_LANES;
        lanes->loop(lanes, (outer * lanes->length + first_row) * lanes->inner + lane,
                    ts_min(MOST_LANES, lanes->inner - lane));
    }
}

// Repeats each step of a forward sum or product of weak integers, to see whether it wrapped.
static bool check_overflow(const Lanes *lanes, int64_t size) {
    const int64_t *x = lanes->terms ? lanes->terms : lanes->factors, *y = lanes->out;
    int64_t block = lanes->length * lanes->inner, result;
    for (int64_t start = 0; start < size; start += block)
        for (int64_t i = start + lanes->inner; i < start + block; i++)
            if (lanes->terms ? __builtin_add_overflow(y[i - lanes->inner], x[i], &result)
                             : __builtin_mul_overflow(y[i - lanes->inner], x[i], &result))
                return ts_fail("integer overflow: the running %s does not fit i64; use floats",
                               lanes->terms ? "sum" : "product");
    return true;
}

static bool scan_run(const Call *call, Tensor *out) {
    const Scan *scan = call->attrs;
    int64_t length = ts_dim(out, scan->axis), inner = ts_shape_product(&out->shape, scan->axis + 1, ts_rank(out));
    Lanes lanes = {.out = out->data,
                   .factors = scan->has_factors ? call->in[0]->data : NULL,
                   .terms = scan->has_terms ? call->in[call->count - 1]->data : NULL,
                   .length = length,
                   .inner = inner,
                   .step = scan->backwards ? -inner : inner,
                   .bundles = ts_shape_product(&out->shape, 0, scan->axis) * ts_pieces(inner, MOST_LANES),
                   .bundles_per_task = ts_pieces(TASK_ELEMENTS, length * ts_min(inner, MOST_LANES)),
                   .loop = scan_loops[out->dtype]};
    return ts_parallel(ts_pieces(lanes.bundles, lanes.bundles_per_task), scan_task, &lanes) &&
           (out->dtype != TS_I64 || !out->weak || check_overflow(&lanes, out->size));
}

static Tensor *scan_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    Scan scan = *(const Scan *)call->attrs;
    scan.axis++;
    TmpMark mark = ts_tmp_mark();
    Tensor *in[2];
    for (int i = 0; i < call->count; i++)
        in[i] = ts_tmp(ts_batched_input(call, batched, i, 0));
    return ts_tmp_end(mark, ts_apply(call->op, in, call->count, &scan));
}

static Tensor *cumsum_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    Scan scan = *(const Scan *)ts_attrs(y);
    scan.backwards = !scan.backwards;
    return TS_APPLY(ts_call(y)->op, &scan, dy);
}

TS_OP(cumsum_op) = {
    .name = "cumsum",
    .attrs_size = sizeof(Scan),
    .promotion = PROMOTE_KERNEL,
    .run = scan_run,
    .reverse = cumsum_reverse,
    .linear = true,
    .batch = scan_batch,
};

// Moves x one step in the direction of a scan, and puts a number into the place that this frees.
static Tensor *delayed(Tensor *x, const Scan *scan, double first) {
    if (!x || x->size == 0)
        return x;
    Shape edge = x->shape;
    edge.dim[scan->axis] = 1;
    Tensor *parts[2];
    parts[scan->backwards] = ts_tmp(ts_full(ts_type(x), &edge, first));
    parts[!scan->backwards] = ts_tmp(ts_slice(x, scan->axis, scan->backwards, ts_dim(x, scan->axis) - 1, 1));
    return ts_tmp(ts_concat(parts, 2, scan->axis));
}

static bool recurrence_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    const Scan *scan = ts_attrs(y);
    Scan back = {scan->axis, !scan->backwards, true, true};
    Tensor *factors = delayed(ts_tmp(ts_conj(ts_input(y, 0))), &back, 0);
    Tensor *total = ts_tmp(TS_APPLY(ts_call(y)->op, &back, factors, dy));
    if (wanted[0] && !(dx[0] = ts_scale(total, delayed(ts_tmp(ts_conj(y)), scan, !scan->has_terms))))
        return false;
    if (scan->has_terms && wanted[1])
        dx[1] = ts_retain(total);
    return total;
}

TS_OP(recurrence_op) = {
    .name = "cumprod",
    .attrs_size = sizeof(Scan),
    .promotion = PROMOTE_KERNEL,
    .run = scan_run,
    .keeps = KEEP_INPUT(0) | KEEP_OUTPUT,
    .reverse_all = recurrence_reverse,
    .batch = scan_batch,
};

TS_OP(integer_scan_op) = {
    .name = "integer_scan",
    .attrs_size = sizeof(Scan),
    .fallible = true,
    .run = scan_run,
    .batch = scan_batch,
};

static Tensor *running(Tensor *x, int64_t axis, bool product) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    Scan scan = {.axis = (uint8_t)along, .has_factors = product, .has_terms = !product};
    if (ts_is_inexact(x->dtype) || x->dtype == TS_STR)
        return TS_APPLY(product ? &recurrence_op : &cumsum_op, &scan, x);
    TmpMark mark = ts_tmp_mark();
    Tensor *wide = x->dtype == TS_I64 ? x : ts_tmp(ts_cast(x, TS_I64));
    return ts_tmp_end(mark, TS_APPLY(&integer_scan_op, &scan, wide));
}

Tensor *ts_cumsum(Tensor *x, int64_t axis) {
    return running(x, axis, false);
}

Tensor *ts_cumprod(Tensor *x, int64_t axis) {
    return running(x, axis, true);
}
