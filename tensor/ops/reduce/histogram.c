// Counting integers, and numbers in bins.
#include <float.h>
#include <inttypes.h>

#include "tensor/ops/index/index.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static const ElementType weak_float = {TS_F64, true};

// Fewer ids are counted by a scatter, which batches, and has a native form.
enum { MIN_TALLIED = 1024 };

TS_OP(count_ids_op) = {.name = "bincount",
                       .attrs_size = sizeof(TensorType),
                       .infer = ts_infer_from_attrs,
                       .primitive = PRIM_COUNT_IDS,
                       .fallible = true};

// One more than the greatest id.
static bool length_to_count(Tensor *ids, int64_t *length) {
    int64_t greatest = -1;
    if (ids->size > 0 && !ts_read_int(tmp_as_i64(ts_tmp(ts_amax(ids, TS_EVERY_AXIS, false))), &greatest))
        return false;
    *length = ts_clamp(greatest, -1, INT64_MAX - 1) + 1;
    return true;
}

Tensor *ts_bincount(Tensor *ids, int64_t length) {
    TmpMark mark = ts_tmp_mark();
    if (ids && (!ts_is_exact(ids->dtype) || ids->dtype == TS_U64))
        ids = ts_tmp(ts_as_positions(ids));
    if (!ids || (length < 0 && !length_to_count(ids, &length)))
        return ts_tmp_end(mark, NULL);
    TensorType counts = {{TS_I64, ids->weak}, *TS_SHAPE(length)};
    if (ids->size >= MIN_TALLIED && length > 0)
        return ts_tmp_end(mark, TS_APPLY(&count_ids_op, &counts, ids));
    Tensor *ones = tmp_full(counts.type, &ids->shape, 1);
    return ts_tmp_end(mark, ts_segment_sum(ones, tmp_as_i64(ids), length));
}

static bool check_real(Tensor *x) {
    if (!x)
        return false;
    if (!ts_is_number(x->dtype))
        return ts_fail_not_numeric(x);
    if (ts_is_complex(x->dtype))
        return ts_fail("complex numbers (%s) fall in no bin", ts_dtype_name(x->dtype));
    return true;
}

// A float at or beyond a number: below it if `direction` is -1, and above it if 1. Only a 64-bit integer needs the
// care.
static Tensor *tmp_bound(Tensor *number, double direction) {
    Tensor *nearest = tmp_convert(number, weak_float);
    if (!nearest || !ts_is_wide_integer(number->dtype))
        return nearest;
    Tensor *back = tmp_cast(nearest, number->dtype);
    Tensor *falls_short = direction < 0 ? tmp_less(number, back) : tmp_less(back, number);
    // Adding this much rounds to the next float.
    Tensor *step = tmp_times(direction * 0.625 * DBL_EPSILON, tmp_abs(nearest));
    return tmp_where(falls_short, tmp_add(nearest, step), nearest);
}

// What the edges are to be.
typedef struct {
    int64_t bins;
    ElementType type;
    bool may_widen; // the range was found in floats, whose last bits may be noise
} Binning;

// A range of no width is widened by a half on each side, or by enough for the edges to differ, within the finite
// numbers. One that is too narrow for its bins is widened just enough, if that is allowed.
static void widen_if_narrow(Binning binning, Tensor *is_empty, Tensor **low, Tensor **high) {
    bool is_f32 = binning.type.dtype == TS_F32;
    double spacing = ts_dtype_epsilon(binning.type.dtype);
    double greatest = is_f32 ? FLT_MAX : DBL_MAX;
    Tensor *needed = tmp_times((double)binning.bins * spacing, tmp_abs(*low));
    Tensor *margin = tmp_float(0);
    if (binning.may_widen) {
        double least = is_f32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
        Tensor *enough = ts_tmp(ts_maximum(needed, tmp_float((double)binning.bins * least)));
        margin = tmp_where(tmp_less(tmp_sub(*high, *low), enough), enough, margin);
    }
    margin = tmp_where(is_empty, ts_tmp(ts_maximum(needed, tmp_float(0.5))), margin);
    *low = ts_tmp(ts_maximum(tmp_sub(*low, margin), tmp_float(-greatest)));
    *high = ts_tmp(ts_minimum(tmp_add(*high, margin), tmp_float(greatest)));
}

// The edges of equal bins between two numbers. `not_finite` is the error if either is not.
static Tensor *tmp_even_edges(Tensor *least, Tensor *greatest, Binning binning, const char *not_finite) {
    Tensor *low = tmp_bound(least, -1);
    Tensor *high = tmp_bound(greatest, 1);
    Tensor *finite = ts_tmp(ts_and(ts_tmp(ts_is_finite(low)), ts_tmp(ts_is_finite(high))));
    low = ts_tmp(ts_unless(low, ts_tmp(ts_not(finite)), not_finite));
    if (!low)
        return NULL;
    low = ts_tmp(ts_unless(low, tmp_less(greatest, least), "the range must not end below its start"));
    if (!low)
        return NULL;
    widen_if_narrow(binning, tmp_equal(least, greatest), &low, &high);
    Tensor *edges = tmp_convert(ts_tmp(ts_linspace(low, high, binning.bins + 1)), binning.type);
    Tensor *rises = tmp_less(tmp_slice(edges, 0, 0, binning.bins, 1), tmp_slice(edges, 0, 1, binning.bins, 1));
    return ts_tmp(ts_unless(edges, ts_tmp(ts_not(rises)),
                            "the range is too narrow for so many bins, whose edges would round to equal floats; "
                            "subtract the least value first, or give fewer bins or a wider `range`"));
}

static Tensor *tmp_edges_of_range(Tensor *range, Binning binning) {
    Tensor *low = ts_tmp(ts_select(range, 0, 0));
    Tensor *high = ts_tmp(ts_select(range, 0, 1));
    return tmp_even_edges(low, high, binning, "the range must be finite");
}

static Tensor *tmp_edges_of_values(Tensor *x, Binning binning) {
    if (x->size == 0) // As in NumPy, the range is then from 0 to 1.
        return tmp_edges_of_range(tmp_range(0, 2, 1), binning);
    Tensor *low = ts_tmp(ts_amin(x, TS_EVERY_AXIS, false));
    Tensor *high = ts_tmp(ts_amax(x, TS_EVERY_AXIS, false));
    return tmp_even_edges(low, high, binning, "the values are not all finite; give `range`, or leave out nan and inf");
}

Tensor *ts_histogram_edges(Tensor *x, int64_t bins, Tensor *range) {
    if (!check_real(x) || (range && !check_real(range)))
        return NULL;
    if (bins < 1 || bins == INT64_MAX)
        return ts_fail_null("cannot make %" PRId64 " bins", bins);
    if (range && !ts_shape_equal(&range->shape, TS_SHAPE(2)))
        return ts_fail_null("the range must be two numbers, but has shape %s", TS_SHOW(&range->shape));
    Binning binning = {bins, weak_float, .may_widen = !range && ts_is_float(x->dtype)};
    if (x->dtype == TS_F32 || x->dtype == TS_F64)
        binning.type = ts_type(x);
    TmpMark mark = ts_tmp_mark();
    Tensor *edges = range ? tmp_edges_of_range(range, binning) : tmp_edges_of_values(x, binning);
    return ts_tmp_end(mark, ts_retain(edges));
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
        edges = tmp_convert(tmp_cast(edges, TS_F32), weak_float);
    else if (!ts_is_wide_integer(edges->dtype))
        edges = tmp_convert(edges, weak_float);
    return ts_tmp_end(mark, TS_APPLY(&histogram_op, NULL, x, edges));
}
