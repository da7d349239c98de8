// Making tensors from a shape, a range or a few values.
#include "tensor/ops/shape/create.h"

#include <inttypes.h>
#include <math.h>

#include "tensor/backend/primitives/shape.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/view.h"

Tensor *ts_zeros(ElementType type, const Shape *shape) {
    return ts_new_zeroed(type, shape);
}

Tensor *ts_ones(ElementType type, const Shape *shape) {
    if (type.dtype == TS_STR)
        return ts_fail_null("a tensor of str cannot hold ones");
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_fill(shape, ts_tmp(ts_full(type, &ts_scalar_shape, 1))));
}

Tensor *ts_fill(const Shape *shape, Tensor *value) {
    Tensor *repeated = ts_broadcast_to(value, shape);
    if (!repeated || ts_is_traced(repeated))
        return repeated;
    Tensor *result = NULL;
    if (ts_compute(repeated))
        result = repeated->contiguous ? ts_computed(repeated) : ts_contiguous_copy(repeated);
    ts_release(repeated);
    return result;
}

Tensor *ts_eye(ElementType type, int64_t n) {
    int64_t size;
    if (type.dtype == TS_STR)
        return ts_fail_null("a tensor of str cannot hold ones");
    if (!ts_shape_size(TS_SHAPE(n, n), &size))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_diagonal_matrix(ts_tmp(ts_full(type, TS_SHAPE(n), 1))));
}

bool ts_infer_from_attrs(const Call *call, TensorType *out) {
    *out = *(const TensorType *)call->attrs;
    return true;
}

TS_OP(range_op) = {
    .name = "range", .attrs_size = sizeof(RangeAttrs), .infer = ts_infer_from_attrs, .primitive = PRIM_RANGE};

static Tensor *progression(DType dtype, int64_t count, RangeAttrs attrs) {
    attrs.result = (TensorType){{dtype, true}, {1, {count}}};
    return ts_apply(&range_op, NULL, 0, &attrs);
}

Tensor *ts_range(int64_t start, int64_t limit, int64_t delta) {
    if (delta == 0)
        return ts_fail_null("delta cannot be 0");
    uint64_t count = 0, span = (uint64_t)limit - (uint64_t)start;
    if (delta > 0 && start < limit)
        count = (span - 1) / (uint64_t)delta + 1;
    else if (delta < 0 && start > limit)
        count = (-span - 1) / -(uint64_t)delta + 1;
    if (count > INT64_MAX)
        return ts_fail_null("a range of %" PRIu64 " elements is too large", count);
    return progression(TS_I64, (int64_t)count, (RangeAttrs){.start = (uint64_t)start, .delta = (uint64_t)delta});
}

Tensor *ts_float_range(double start, double limit, double delta) {
    if (delta == 0)
        return ts_fail_null("delta cannot be 0");
    if (!isfinite(start) || !isfinite(limit) || !isfinite(delta))
        return ts_fail_null("the start, limit and delta must be finite, but are %g, %g and %g", start, limit, delta);
    double count = fmax(ceil((limit - start) / delta), 0);
    if (count >= 0x1p63)
        return ts_fail_null("a range of %g elements is too large", count);
    return progression(TS_F64, (int64_t)count, (RangeAttrs){.float_start = start, .float_delta = delta});
}

Tensor *ts_linspace(Tensor *start, Tensor *stop, int64_t count) {
    ElementType type;
    Shape shape;
    if (!start || !stop || !ts_common_type((Tensor *[]){start, stop}, 2, &type) ||
        !ts_shape_broadcast(&start->shape, &stop->shape, &shape))
        return NULL;
    if (count < 0)
        return ts_fail_null("the count cannot be negative, but is %" PRId64, count);
    for (int i = 0; i < shape.rank; i++)
        shape.dim[i] = 1;
    if (!ts_shape_insert(&shape, 0, count))
        return NULL;
    ElementType wide = {ts_is_complex(type.dtype) ? TS_C128 : TS_F64, true};
    TmpMark mark = ts_tmp_mark();
    Tensor *from = ts_tmp(ts_convert(start, wide)), *to = ts_tmp(ts_convert(stop, wide));
    Tensor *counter = ts_tmp(ts_reshape(ts_tmp(ts_float_range(0, (double)count, 1)), &shape));
    double last = (double)ts_max(count - 1, 1);
    Tensor *step = ts_tmp(ts_div_number(tmp_sub(to, from), last));
    Tensor *values = tmp_add(tmp_mul(counter, step), from);
    values = ts_tmp(ts_where(ts_tmp(ts_equal(counter, ts_tmp(ts_float(last)))), to, values));
    return ts_tmp_end(mark, ts_convert(values, ts_is_inexact(type.dtype) ? type : wide));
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
    selection.key_axis[0] = selection.key_rank = (uint8_t)ts_rank(ids);
    selection.from_start = true;
    TmpMark mark = ts_tmp_mark();
    Tensor *key = ts_tmp(ts_as_key(ids->dtype == TS_BOOL ? ts_tmp(ts_cast(ids, TS_I64)) : ids));
    Tensor *one = key ? ts_tmp(ts_ones(ts_strong(dtype), &ts_scalar_shape)) : NULL;
    Tensor *zeros = one ? ts_tmp(ts_zeros(ts_strong(dtype), &shape)) : NULL;
    return ts_tmp_end(mark, ts_put(zeros, &selection, &key, one, true));
}

// Gives its input, a matrix of indices, if the rows rise strictly.
TS_OP(rising_op) = {.name = "check_sorted", .check = CHECK_RISING, .identity = true};

Tensor *ts_sparse_to_dense(Tensor *indices, const Shape *shape, Tensor *values, Tensor *otherwise) {
    ElementType type;
    if (!indices || !values || !otherwise)
        return NULL;
    int64_t count = ts_rank(indices) == 0 ? 1 : ts_dim(indices, 0);
    int64_t depth = ts_rank(indices) == 2 ? ts_dim(indices, 1) : count == 0 ? shape->rank : 1;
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
    for (; selection.key_count < depth; selection.key_count++)
        selection.key_axis[selection.key_count] = selection.key_count;
    selection.packed = selection.from_start = true;
    TmpMark mark = ts_tmp_mark();
    Tensor *rows = ts_tmp(ts_reshape(ts_tmp(ts_as_key(indices)), TS_SHAPE(count, depth)));
    Tensor *key = ts_tmp(TS_APPLY(&rising_op, NULL, rows));
    Tensor *dense = key ? ts_tmp(ts_fill(shape, ts_tmp(ts_coerce(otherwise, type)))) : NULL;
    return ts_tmp_end(mark, ts_put(dense, &selection, &key, ts_tmp(ts_coerce(values, type)), true));
}

Tensor *ts_strengthen(Tensor *x) {
    if (!x || !x->weak)
        return ts_retain(x);
    return ts_cast(x, x->dtype == TS_F64 ? TS_F32 : x->dtype == TS_C128 ? TS_C64 : x->dtype);
}
