// Running sums and products, as cases of the recurrence y[i] = y[i - 1] * factors[i] + terms[i].
//
// The gradient of that recurrence is the same one run backwards. It never divides, so the gradient of a running
// product is right at zeros too, to every order.
#include "tensor/ops/reduce/scan.h"

#include "tensor/backend/primitives/reduce.h"
#include "tensor/ops/shape/formula.h"

static Tensor *scan_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    ScanAttrs scan = *(const ScanAttrs *)call->attrs;
    scan.axis++;
    TmpMark mark = ts_tmp_mark();
    Tensor *in[2];
    for (int i = 0; i < call->count; i++)
        in[i] = tmp_batched_input(call, batched, i, 0);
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
static Tensor *tmp_shifted(Tensor *x, const ScanAttrs *scan, double first) {
    if (!x || x->size == 0)
        return x;
    Shape edge = x->shape;
    edge.dim[scan->axis] = 1;
    Tensor *filler = tmp_full(ts_type(x), &edge, first);
    int64_t kept = ts_dim(x, scan->axis) - 1;
    if (scan->backwards)
        return tmp_concat_pair(tmp_slice(x, scan->axis, 1, kept, 1), filler, scan->axis);
    return tmp_concat_pair(filler, tmp_slice(x, scan->axis, 0, kept, 1), scan->axis);
}

// The whole gradient for y[i] is total[i] = dy[i] + total[i + 1] * factors[i + 1]. That is also the gradient for
// terms[i], and the one for factors[i] is total[i] * y[i - 1].
static bool recurrence_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    const ScanAttrs *scan = ts_attrs(y);
    ScanAttrs back = {.axis = scan->axis, .backwards = !scan->backwards, .has_factors = true, .has_terms = true};
    Tensor *factors = tmp_shifted(tmp_conj(ts_input(y, 0)), &back, 0);
    Tensor *total = ts_tmp(TS_APPLY(ts_call(y)->op, &back, factors, dy));
    if (!total)
        return false;
    if (wanted[0]) {
        // A running product starts from 1. With terms, the first factor is not used.
        double before_first = scan->has_terms ? 0 : 1;
        dx[0] = ts_scale(total, tmp_shifted(tmp_conj(y), scan, before_first));
        if (!dx[0])
            return false;
    }
    if (scan->has_terms && wanted[1])
        dx[1] = ts_retain(total);
    return true;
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

// `op` is the operation for floats.
static Tensor *scan_along(const Op *op, Tensor *x, int64_t axis) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    ScanAttrs scan = {.axis = (uint8_t)along, .has_factors = op == &recurrence_op, .has_terms = op == &cumsum_op};
    if (!ts_is_exact(x->dtype))
        return TS_APPLY(op, &scan, x);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, TS_APPLY(&integer_scan_op, &scan, tmp_as_i64(x)));
}

Tensor *ts_cumsum(Tensor *x, int64_t axis) {
    return scan_along(&cumsum_op, x, axis);
}

Tensor *ts_cumprod(Tensor *x, int64_t axis) {
    return scan_along(&recurrence_op, x, axis);
}
