// Making tensors from a shape, a range or a few values.
#include "tensor/ops/shape/create.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "tensor/backend/primitives/shape.h"
#include "tensor/core/precision.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/reduce/scaling.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

Tensor *ts_zeros(ElementType type, const Shape *shape) {
    return ts_new_zeroed(type, shape);
}

Tensor *ts_ones(ElementType type, const Shape *shape) {
    if (!ts_is_number(type.dtype))
        return ts_fail_null("a tensor of %s cannot hold ones", ts_dtype_name(type.dtype));
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_fill(shape, tmp_full(type, &ts_scalar_shape, 1)));
}

// The value of a broadcast view, with a place for each element.
static Tensor *in_own_memory(Tensor *repeated) {
    if (!ts_compute(repeated))
        return NULL;
    if (repeated->contiguous)
        return ts_computed(repeated);
    return ts_contiguous_copy(repeated);
}

Tensor *ts_fill(const Shape *shape, Tensor *value) {
    Tensor *repeated = ts_broadcast_to(value, shape);
    if (!repeated || ts_is_traced(repeated))
        return repeated;
    Tensor *result = in_own_memory(repeated);
    ts_release(repeated);
    return result;
}

// Fresh pages are cleared at their first write. An update in place would wait for that, deaf to interrupts.
Tensor *ts_zeros_to_update(ElementType type, const Shape *shape) {
    enum { MAX_UNTOUCHED_ELEMENTS = 1 << 24 };
    int64_t size;
    if (!ts_shape_size(shape, &size))
        return NULL;
    if (size <= MAX_UNTOUCHED_ELEMENTS)
        return ts_zeros(type, shape);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_fill(shape, tmp_zeros(type, &ts_scalar_shape)));
}

Tensor *ts_eye(ElementType type, int64_t n) {
    int64_t size;
    if (!ts_is_number(type.dtype))
        return ts_fail_null("a tensor of %s cannot hold ones", ts_dtype_name(type.dtype));
    if (!ts_shape_size(TS_SHAPE(n, n), &size))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_diagonal_matrix(tmp_full(type, TS_SHAPE(n), 1)));
}

bool ts_infer_from_attrs(const Call *call, TensorType *out) {
    *out = *(const TensorType *)call->attrs;
    return true;
}

TS_OP(range_op) = {
    .name = "range", .attrs_size = sizeof(RangeAttrs), .infer = ts_infer_from_attrs, .primitive = PRIM_RANGE};

static Tensor *progression(DType dtype, int64_t count, RangeAttrs attrs) {
    attrs.result = (TensorType){ts_weak(dtype), *TS_SHAPE(count)};
    return ts_apply(&range_op, NULL, 0, &attrs);
}

Tensor *ts_range(int64_t start, int64_t limit, int64_t delta) {
    if (delta == 0)
        return ts_fail_null("delta cannot be 0");
    // The arithmetic is unsigned, since the span may not fit in an i64.
    uint64_t count = 0;
    uint64_t span = (uint64_t)limit - (uint64_t)start;
    if (delta > 0 && start < limit)
        count = (span - 1) / (uint64_t)delta + 1;
    else if (delta < 0 && start > limit)
        count = (-span - 1) / -(uint64_t)delta + 1;
    if (count > INT64_MAX)
        return ts_fail_null("a range of %" PRIu64 " elements is too large", count);
    return progression(TS_I64, (int64_t)count, (RangeAttrs){.start = (uint64_t)start, .delta = (uint64_t)delta});
}

// Whether element i is short of the limit, and by more than rounding can explain. So 3 * 0.7, which comes out a little
// less than 2.1, counts as reaching it.
static bool is_short_of(double limit, double start, double delta, int64_t i) {
    double element = ts_range_element(start, delta, i);
    double gap = delta > 0 ? limit - element : element - limit;
    bool is_exact = fma((double)i, delta, start - element) == 0;
    if (is_exact)
        return gap > 0;
    double rounding = 2 * DBL_EPSILON * fmax(fabs(start), fabs(limit));
    return gap > fmin(rounding, fabs(delta) / 1024);
}

// The elements never turn back, so the first that reaches the limit is found by bisection.
static int64_t count_short_of(double limit, double start, double delta, int64_t most) {
    int64_t low = 1;
    int64_t high = most;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (is_short_of(limit, start, delta, middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Tensor *ts_float_range(double start, double limit, double delta) {
    if (delta == 0)
        return ts_fail_null("delta cannot be 0");
    if (!isfinite(start) || !isfinite(limit) || !isfinite(delta))
        return ts_fail_null("the start, limit and delta must be finite, but are %g, %g and %g", start, limit, delta);
    RangeAttrs attrs = {.float_start = start, .float_delta = delta};
    if (delta > 0 ? start >= limit : start <= limit)
        return progression(TS_F64, 0, attrs);
    double steps = (limit - start) / delta;
    if (isinf(limit - start))
        steps = (limit / 2 - start / 2) / delta * 2;
    if (steps >= 0x1p63)
        return ts_fail_null("a range of %g elements is too large", ceil(steps));
    return progression(TS_F64, count_short_of(limit, start, delta, (int64_t)ceil(steps)), attrs);
}

// The values at `counter`, which runs from 0 to `last`, between ends of f64. Scaling keeps the span finite and the step
// normal.
static Tensor *tmp_spaced(Tensor *from, Tensor *to, Tensor *counter, double last) {
    enum { MAX_EXPONENT = 128 };
    Tensor *scale = ts_tmp(ts_unit_scale(tmp_abs(tmp_sub(to, from)), MAX_EXPONENT));
    Tensor *origin = tmp_mul(from, scale);
    Tensor *step = ts_tmp(ts_div_number(tmp_sub(tmp_mul(to, scale), origin), last));
    Tensor *values = tmp_mul(tmp_add(tmp_mul(counter, step), origin), tmp_over(1, scale));
    // Rounding could make the values miss the ends.
    values = tmp_where(tmp_equal(counter, tmp_float(0)), from, values);
    return tmp_where(tmp_equal(counter, tmp_float(last)), to, values);
}

Tensor *ts_linspace(Tensor *start, Tensor *stop, int64_t count) {
    ElementType type;
    Shape shape;
    if (!ts_common_type((Tensor *[]){start, stop}, 2, &type))
        return NULL;
    if (!ts_shape_broadcast(&start->shape, &stop->shape, &shape))
        return NULL;
    if (count < 0)
        return ts_fail_null("the count cannot be negative, but is %" PRId64, count);
    for (int i = 0; i < shape.rank; i++)
        shape.dim[i] = 1;
    if (!ts_shape_insert(&shape, 0, count))
        return NULL;
    ElementType precise = ts_weak(ts_is_complex(type.dtype) ? TS_C128 : TS_F64);
    if (!ts_is_inexact(type.dtype))
        type = precise;
    double last = (double)ts_max(count - 1, 1);

    TmpMark mark = ts_tmp_mark();
    Tensor *from = tmp_convert(start, precise);
    Tensor *to = tmp_convert(stop, precise);
    Tensor *counter = tmp_reshape(ts_tmp(ts_float_range(0, (double)count, 1)), &shape);
    Tensor *values = tmp_spaced(tmp_real(from), tmp_real(to), counter, last);
    if (ts_is_complex(type.dtype))
        values = tmp_complex(values, tmp_spaced(tmp_imag(from), tmp_imag(to), counter, last));
    return ts_tmp_end(mark, ts_convert(values, type));
}

Tensor *ts_one_hot(Tensor *ids, int64_t depth, DType dtype) {
    if (!ids)
        return NULL;
    if (depth < 0)
        return ts_fail_null("the depth cannot be negative, but is %" PRId64, depth);
    Shape shape = ids->shape;
    if (!ts_shape_append(&shape, depth))
        return NULL;
    Selection selection;
    ts_selection_init(&selection);
    ts_selection_keep(&selection, &shape, 0, ts_rank(ids));
    selection.key_count = 1;
    selection.key_axis[0] = (uint8_t)ts_rank(ids);
    selection.key_rank = (uint8_t)ts_rank(ids);
    selection.from_start = true;

    TmpMark mark = ts_tmp_mark();
    if (ids->dtype == TS_BOOL)
        ids = tmp_cast(ids, TS_I64);
    Tensor *key = ts_tmp(ts_as_positions(ids));
    if (!key)
        return ts_tmp_end(mark, NULL);
    Tensor *one = ts_tmp(ts_ones(ts_strong(dtype), &ts_scalar_shape));
    if (!one)
        return ts_tmp_end(mark, NULL);
    Tensor *zeros = ts_tmp(ts_zeros_to_update(ts_strong(dtype), &shape));
    return ts_tmp_end(mark, ts_put(zeros, &selection, &key, one, true));
}

// Gives its input, a matrix of indices, if the rows rise strictly.
TS_OP(rising_op) = {.name = "check_sorted", .check = CHECK_RISING, .identity = true};

// A matrix of indices has a row for each place. A vector has one position for each, and a single number names one
// place.
static void measure_indices(const Tensor *indices, int dense_rank, int64_t *count, int64_t *depth) {
    *count = 1;
    *depth = 1;
    if (ts_rank(indices) > 0)
        *count = ts_dim(indices, 0);
    if (ts_rank(indices) == 2)
        *depth = ts_dim(indices, 1);
    else if (*count == 0)
        *depth = dense_rank; // An empty list suits any shape.
}

Tensor *ts_sparse_to_dense(Tensor *indices, const Shape *shape, Tensor *values, Tensor *otherwise) {
    ElementType type;
    if (!indices || !values || !otherwise)
        return NULL;
    int64_t count, depth;
    measure_indices(indices, shape->rank, &count, &depth);
    if (ts_rank(indices) > 2 || depth != shape->rank)
        return ts_fail_null("indices of shape %s do not name places in a tensor of shape %s", TS_SHOW(&indices->shape),
                            TS_SHOW(shape));
    if (ts_rank(values) > 1 || (ts_rank(values) == 1 && values->size != count))
        return ts_fail_null("there must be one value, or one for each of the %" PRId64
                            " indices, but they have shape %s",
                            count, TS_SHOW(&values->shape));
    if (ts_rank(otherwise) != 0)
        return ts_fail_null("the default must be a single value, but has shape %s", TS_SHOW(&otherwise->shape));
    if (!ts_common_type((Tensor *[]){values, otherwise}, 2, &type))
        return NULL;
    Selection selection;
    ts_selection_init(&selection);
    ts_selection_add_keyed(&selection, TS_SHAPE(count), 1);
    ts_selection_pack_keys(&selection, (int)depth);
    selection.from_start = true;

    TmpMark mark = ts_tmp_mark();
    Tensor *rows = tmp_reshape(ts_tmp(ts_as_positions(indices)), TS_SHAPE(count, depth));
    Tensor *key = ts_tmp(TS_APPLY(&rising_op, NULL, rows));
    Tensor *dense = NULL;
    if (key)
        dense = ts_tmp(ts_fill(shape, ts_tmp(ts_coerce(otherwise, type))));
    values = ts_tmp(ts_coerce(values, type));
    return ts_tmp_end(mark, ts_put(dense, &selection, &key, values, true));
}

Tensor *ts_strengthen(Tensor *x) {
    if (!x || !x->weak)
        return ts_retain(x);
    return ts_cast(x, ts_strengthened_dtype(ts_type(x)));
}
