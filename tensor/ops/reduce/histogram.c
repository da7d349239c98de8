// Counting integers, and numbers in bins.
#include <inttypes.h>
#include <math.h>

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"

static const ElementType weak_float = {TS_F64, true};

static bool length_to_count(Tensor *ids, int64_t *length) {
    int64_t greatest = -1;
    if (ids->size > 0 && !ts_read_int(ts_tmp(ts_amax(ids, TS_EVERY_AXIS, false)), &greatest))
        return false;
    *length = ts_max(0, ts_min(greatest, INT64_MAX - 1) + 1);
    return true;
}

Tensor *ts_bincount(Tensor *ids, int64_t length) {
    TmpMark mark = ts_tmp_mark();
    ids = ts_tmp(ids && ids->dtype == TS_BOOL ? ts_cast(ids, TS_I64) : ts_as_key(ids));
    if (!ids || (length < 0 && !length_to_count(ids, &length)))
        return ts_tmp_end(mark, NULL);
    return ts_tmp_end(mark, ts_segment_sum(ts_tmp(ts_full(ts_type(ids), &ids->shape, 1)), ids, length));
}

static bool is_real(Tensor *x) {
    if (x && x->dtype == TS_STR)
        return ts_fail_not_numeric(x);
    return x && (!ts_is_complex(x->dtype) || ts_fail("complex numbers (%s) fall in no bin", ts_dtype_name(x->dtype)));
}

Tensor *ts_histogram_edges(Tensor *x, int64_t bins, Tensor *range) {
    if (!is_real(x) || (range && !is_real(range)))
        return NULL;
    if (bins < 1 || bins == INT64_MAX)
        return ts_fail_null("cannot make %" PRId64 " bins", bins);
    if (range && !ts_shape_equal(&range->shape, TS_SHAPE(2)))
        return ts_fail_null("the range must be two numbers, but has shape %s", TS_SHOW(&range->shape));
    TmpMark mark = ts_tmp_mark();
    if (!range && x->size == 0 && !(range = ts_tmp(ts_range(0, 2, 1))))
        return ts_tmp_end(mark, NULL);
    Tensor *low =
        ts_tmp(ts_convert(ts_tmp(range ? ts_select(range, 0, 0) : ts_amin(x, TS_EVERY_AXIS, false)), weak_float));
    Tensor *high =
        ts_tmp(ts_convert(ts_tmp(range ? ts_select(range, 0, 1) : ts_amax(x, TS_EVERY_AXIS, false)), weak_float));
    Tensor *span = tmp_sub(high, low);
    span = ts_tmp(ts_unless(span, ts_tmp(ts_not(ts_tmp(ts_is_finite(span)))),
                            range ? "the range must be finite"
                                  : "the values are not all finite; give `range`, or leave out nan and inf"));
    span = ts_tmp(ts_unless(span, ts_tmp(ts_less(high, low)), "the range must not end below its start"));
    // A range of no width is widened by a half on each side.
    Tensor *margin =
        ts_tmp(ts_where(ts_tmp(ts_equal(span, ts_tmp(ts_int(0)))), ts_tmp(ts_float(0.5)), ts_tmp(ts_int(0))));
    Tensor *edges = ts_tmp(ts_linspace(tmp_sub(low, margin), tmp_add(high, margin), bins + 1));
    return ts_tmp_end(mark, ts_convert(edges, x->dtype == TS_F32 || x->dtype == TS_F64 ? ts_type(x) : weak_float));
}

static bool histogram_infer(const Call *call, TensorType *out) {
    const Tensor *edges = call->in[1];
    if (ts_rank(edges) != 1 || edges->size < 2)
        return ts_fail("the edges must be a vector of at least 2 numbers, but have shape %s", TS_SHOW(&edges->shape));
    out->type.dtype = TS_I64;
    out->shape = *TS_SHAPE(edges->size - 1);
    return true;
}

TS_OP(histogram_op) = {
    .name = "histogram",
    .infer = histogram_infer,
    .check = CHECK_EDGES,
    .primitive = PRIM_HISTOGRAM,
};

Tensor *ts_histogram(Tensor *x, Tensor *edges) {
    if (!is_real(x) || !is_real(edges))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    // A weak edge meets an f32 element as it would in a comparison.
    if (edges->weak && x->dtype == TS_F32)
        edges = ts_tmp(ts_cast(edges, TS_F32));
    return ts_tmp_end(mark, TS_APPLY(&histogram_op, NULL, x, ts_tmp(ts_convert(edges, weak_float))));
}
