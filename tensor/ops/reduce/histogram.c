// Counting integers, and numbers in bins.
#include <inttypes.h>

#include "tensor/ops/index/index.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static const ElementType weak_float = {TS_F64, true};

// One more than the greatest id.
static bool length_to_count(Tensor *ids, int64_t *length) {
    int64_t greatest = -1;
    if (ids->size > 0 && !ts_read_int(ts_tmp(ts_amax(ids, TS_EVERY_AXIS, false)), &greatest))
        return false;
    *length = ts_clamp(greatest, -1, INT64_MAX - 1) + 1;
    return true;
}

Tensor *ts_bincount(Tensor *ids, int64_t length) {
    TmpMark mark = ts_tmp_mark();
    if (ids && ids->dtype == TS_BOOL)
        ids = tmp_cast(ids, TS_I64);
    else
        ids = ts_tmp(ts_as_key(ids));
    if (!ids)
        return ts_tmp_end(mark, NULL);
    if (length < 0 && !length_to_count(ids, &length))
        return ts_tmp_end(mark, NULL);
    Tensor *ones = tmp_full(ts_type(ids), &ids->shape, 1);
    return ts_tmp_end(mark, ts_segment_sum(ones, ids, length));
}

static bool check_real(Tensor *x) {
    if (!x)
        return false;
    if (x->dtype == TS_STR)
        return ts_fail_not_numeric(x);
    if (ts_is_complex(x->dtype))
        return ts_fail("complex numbers (%s) fall in no bin", ts_dtype_name(x->dtype));
    return true;
}

// The edges of equal bins between two numbers. `not_finite` is the error if their distance is not.
static Tensor *tmp_even_edges(Tensor *low, Tensor *high, int64_t bins, const char *not_finite) {
    low = tmp_convert(low, weak_float);
    high = tmp_convert(high, weak_float);
    Tensor *span = tmp_sub(high, low);
    Tensor *finite = ts_tmp(ts_is_finite(span));
    span = ts_tmp(ts_unless(span, ts_tmp(ts_not(finite)), not_finite));
    span = ts_tmp(ts_unless(span, tmp_less(high, low), "the range must not end below its start"));
    // A range of no width is widened by a half on each side.
    Tensor *no_width = tmp_equal(span, tmp_int(0));
    Tensor *margin = tmp_where(no_width, tmp_float(0.5), tmp_int(0));
    return ts_tmp(ts_linspace(tmp_sub(low, margin), tmp_add(high, margin), bins + 1));
}

static Tensor *tmp_edges_of_range(Tensor *range, int64_t bins) {
    Tensor *low = ts_tmp(ts_select(range, 0, 0));
    Tensor *high = ts_tmp(ts_select(range, 0, 1));
    return tmp_even_edges(low, high, bins, "the range must be finite");
}

static Tensor *tmp_edges_of_values(Tensor *x, int64_t bins) {
    if (x->size == 0) // As in NumPy, the range is then from 0 to 1.
        return tmp_edges_of_range(tmp_range(0, 2, 1), bins);
    Tensor *low = ts_tmp(ts_amin(x, TS_EVERY_AXIS, false));
    Tensor *high = ts_tmp(ts_amax(x, TS_EVERY_AXIS, false));
    return tmp_even_edges(low, high, bins, "the values are not all finite; give `range`, or leave out nan and inf");
}

Tensor *ts_histogram_edges(Tensor *x, int64_t bins, Tensor *range) {
    if (!check_real(x) || (range && !check_real(range)))
        return NULL;
    if (bins < 1 || bins == INT64_MAX)
        return ts_fail_null("cannot make %" PRId64 " bins", bins);
    if (range && !ts_shape_equal(&range->shape, TS_SHAPE(2)))
        return ts_fail_null("the range must be two numbers, but has shape %s", TS_SHOW(&range->shape));
    ElementType type = weak_float;
    if (x->dtype == TS_F32 || x->dtype == TS_F64)
        type = ts_type(x);
    TmpMark mark = ts_tmp_mark();
    Tensor *edges = range ? tmp_edges_of_range(range, bins) : tmp_edges_of_values(x, bins);
    return ts_tmp_end(mark, ts_convert(edges, type));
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
    if (!check_real(x) || !check_real(edges))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    // A weak edge meets an f32 element as it would in a comparison.
    if (edges->weak && x->dtype == TS_F32)
        edges = tmp_cast(edges, TS_F32);
    return ts_tmp_end(mark, TS_APPLY(&histogram_op, NULL, x, tmp_convert(edges, weak_float)));
}
