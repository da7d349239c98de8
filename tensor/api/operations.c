// The public operations, each a thin cover on the library's own.
#include "tensor/api/convert.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/nn/loss.h"
#include "tensor/ops/nn/softmax.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

tsl_tensor *tsl_add(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_add(inner(a), inner(b)));
}

tsl_tensor *tsl_sub(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_sub(inner(a), inner(b)));
}

tsl_tensor *tsl_mul(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_mul(inner(a), inner(b)));
}

tsl_tensor *tsl_div(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_div(inner(a), inner(b)));
}

tsl_tensor *tsl_pow(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_pow(inner(a), inner(b)));
}

tsl_tensor *tsl_maximum(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_maximum(inner(a), inner(b)));
}

tsl_tensor *tsl_minimum(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_minimum(inner(a), inner(b)));
}

tsl_tensor *tsl_equal(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_equal(inner(a), inner(b)));
}

tsl_tensor *tsl_less(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_less(inner(a), inner(b)));
}

tsl_tensor *tsl_matmul(tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_matmul(inner(a), inner(b)));
}

tsl_tensor *tsl_neg(tsl_tensor *x) {
    return outer(ts_neg(inner(x)));
}

tsl_tensor *tsl_abs(tsl_tensor *x) {
    return outer(ts_abs(inner(x)));
}

tsl_tensor *tsl_sqrt(tsl_tensor *x) {
    return outer(ts_sqrt(inner(x)));
}

tsl_tensor *tsl_exp(tsl_tensor *x) {
    return outer(ts_exp(inner(x)));
}

tsl_tensor *tsl_log(tsl_tensor *x) {
    return outer(ts_log(inner(x)));
}

tsl_tensor *tsl_tanh(tsl_tensor *x) {
    return outer(ts_tanh(inner(x)));
}

tsl_tensor *tsl_sigmoid(tsl_tensor *x) {
    return outer(ts_sigmoid(inner(x)));
}

tsl_tensor *tsl_relu(tsl_tensor *x) {
    return outer(ts_relu(inner(x)));
}

tsl_tensor *tsl_stop_gradient(tsl_tensor *x) {
    return outer(ts_stop_gradient(inner(x)));
}

tsl_tensor *tsl_where(tsl_tensor *condition, tsl_tensor *a, tsl_tensor *b) {
    return outer(ts_where(inner(condition), inner(a), inner(b)));
}

tsl_tensor *tsl_cast(tsl_tensor *x, tsl_dtype dtype) {
    DType type;
    if (!x || !ts_api_dtype(dtype, &type))
        return NULL;
    return outer(ts_cast(inner(x), type));
}

static tsl_tensor *reduce_along(Tensor *(*reduction)(Tensor *, Axes, bool), tsl_tensor *x, int axis, bool keepdims) {
    if (!x)
        return NULL;
    if (axis == TSL_ALL_AXES)
        return outer(reduction(inner(x), TS_EVERY_AXIS, keepdims));
    if (!ts_axis(axis, tsl_rank(x), &axis))
        return NULL;
    return outer(reduction(inner(x), ts_only_axis(axis), keepdims));
}

tsl_tensor *tsl_sum(tsl_tensor *x, int axis, bool keepdims) {
    return reduce_along(ts_sum, x, axis, keepdims);
}

tsl_tensor *tsl_mean(tsl_tensor *x, int axis, bool keepdims) {
    return reduce_along(ts_mean, x, axis, keepdims);
}

tsl_tensor *tsl_max(tsl_tensor *x, int axis, bool keepdims) {
    return reduce_along(ts_amax, x, axis, keepdims);
}

tsl_tensor *tsl_argmax(tsl_tensor *x, int axis) {
    if (axis == TSL_ALL_AXES)
        return outer(ts_argmax(inner(x), TS_FLAT));
    return outer(ts_argmax(inner(x), axis));
}

tsl_tensor *tsl_reshape(tsl_tensor *x, int rank, const int64_t *shape) {
    Shape lengths;
    if (!x || !ts_api_shape(rank, shape, &lengths))
        return NULL;
    return outer(ts_reshape(inner(x), &lengths));
}

tsl_tensor *tsl_transpose(tsl_tensor *x, int first, int second) {
    if (!x || !ts_axis(first, tsl_rank(x), &first) || !ts_axis(second, tsl_rank(x), &second))
        return NULL;
    Shape order = {.rank = tsl_rank(x)};
    for (int i = 0; i < order.rank; i++)
        order.dim[i] = i;
    order.dim[first] = second;
    order.dim[second] = first;
    return outer(ts_permute(inner(x), &order));
}

tsl_tensor *tsl_slice(tsl_tensor *x, int axis, int64_t start, int64_t length) {
    return outer(ts_slice(inner(x), axis, start, length, 1));
}

tsl_tensor *tsl_gather(tsl_tensor *x, tsl_tensor *ids, int axis) {
    return outer(ts_gather(inner(x), inner(ids), axis));
}

tsl_tensor *tsl_concat(tsl_tensor *const *parts, int count, int axis) {
    if (!ts_api_array(parts, count, "parts"))
        return NULL;
    Tensor **own = ts_alloc_array((size_t)count, sizeof(Tensor *));
    if (!own)
        return NULL;
    for (int i = 0; i < count; i++)
        own[i] = inner(parts[i]);
    Tensor *joined = ts_concat(own, count, axis);
    ts_free(own);
    return outer(joined);
}

tsl_tensor *tsl_cross_entropy(tsl_tensor *logits, tsl_tensor *labels) {
    return outer(ts_cross_entropy(inner(logits), inner(labels), TS_LOSS_MEAN));
}

tsl_tensor *tsl_softmax(tsl_tensor *x, int axis) {
    return outer(ts_softmax(inner(x), axis));
}

tsl_tensor *tsl_log_softmax(tsl_tensor *x, int axis) {
    return outer(ts_log_softmax(inner(x), axis));
}

tsl_tensor *tsl_log_softmax_grad(tsl_tensor *y, tsl_tensor *dy, int axis) {
    return outer(ts_log_softmax_grad(inner(y), inner(dy), axis));
}

static bool check_plain(tsl_dtype dtype, int rank, const int64_t *shape, Shape *lengths, int *axis) {
    DType type;
    int64_t size;
    if (!ts_api_dtype(dtype, &type))
        return false;
    if (type != TS_F32 && type != TS_F64)
        return ts_fail("the plain form takes f32 or f64, got %s", ts_dtype_name(type));
    if (!ts_api_shape(rank, shape, lengths) || !ts_shape_size(lengths, &size))
        return false;
    return ts_axis(*axis, rank, axis);
}

bool tsl_log_softmax_plain(void *out, const void *x, tsl_dtype dtype, int rank, const int64_t *shape, int axis) {
    Shape lengths;
    if (!check_plain(dtype, rank, shape, &lengths, &axis))
        return false;
    ts_log_softmax_plain(out, x, (DType)dtype, &lengths, axis);
    return true;
}

bool tsl_log_softmax_grad_plain(void *out, const void *y, const void *dy, tsl_dtype dtype, int rank,
                                const int64_t *shape, int axis) {
    Shape lengths;
    if (!check_plain(dtype, rank, shape, &lengths, &axis))
        return false;
    ts_log_softmax_grad_plain(out, y, dy, (DType)dtype, &lengths, axis);
    return true;
}
