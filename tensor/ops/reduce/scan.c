// Running sums and products, as cases of the recurrence y[i] = y[i - 1] * factors[i] + terms[i].
//
// The gradient of that recurrence is the same one run backwards. It never divides, so the gradient of a running
// product is right at zeros too, to every order.
#include "tensor/ops/reduce/scan.h"

#include "tensor/backend/primitives/reduce.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

static Tensor *scan_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    ScanAttrs scan = *(const ScanAttrs *)call->attrs;
    scan.axis++;
    TmpMark mark = ts_tmp_mark();
    Tensor *in[2];
    for (int i = 0; i < call->count; i++)
        in[i] = ts_tmp(ts_batched_input(call, batched, i, 0));
    return ts_tmp_end(mark, ts_apply(call->op, in, call->count, &scan));
}

static Tensor *cumsum_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    ScanAttrs scan = *(const ScanAttrs *)ts_attrs(y);
    scan.backwards = !scan.backwards;
    return TS_APPLY(ts_call(y)->op, &scan, dy);
}

TS_OP(cumsum_op) = {
    .name = "cumsum",
    .attrs_size = sizeof(ScanAttrs),
    .promotion = PROMOTE_KERNEL,
    .primitive = PRIM_SCAN,
    .reverse = cumsum_reverse,
    .linear = true,
    .batch = scan_batch,
};

// Moves x one step in the direction of a scan, and puts a number into the place that this frees.
static Tensor *delayed(Tensor *x, const ScanAttrs *scan, double first) {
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
    const ScanAttrs *scan = ts_attrs(y);
    ScanAttrs back = {scan->axis, !scan->backwards, true, true};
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
    .attrs_size = sizeof(ScanAttrs),
    .promotion = PROMOTE_KERNEL,
    .primitive = PRIM_SCAN,
    .keeps = KEEP_INPUT(0) | KEEP_OUTPUT,
    .reverse_all = recurrence_reverse,
    .batch = scan_batch,
};

TS_OP(integer_scan_op) = {
    .name = "integer_scan",
    .attrs_size = sizeof(ScanAttrs),
    .fallible = true,
    .primitive = PRIM_SCAN,
    .batch = scan_batch,
};

static Tensor *running(Tensor *x, int64_t axis, bool product) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    ScanAttrs scan = {.axis = (uint8_t)along, .has_factors = product, .has_terms = !product};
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
