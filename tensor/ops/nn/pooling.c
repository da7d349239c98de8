// Maximum and average pooling. The operations take any number of axes before the height and the width.
#include "tensor/ops/nn/conv.h"

#include <inttypes.h>

#include "tensor/backend/primitives/nn.h"
#include "tensor/backend/primitives/products.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

// `at_argmax` takes from other values the element of each window where x is greatest, so max pooling is that of x and
// x. For a fixed x it is linear in the values, which are the last input, and unpooling is its transpose. Likewise, the
// average pool and its gradient are each other's transposes.
static const Op at_argmax_op, unpool_op, avg_pool_op, avg_pool_grad_op;

static bool gives_image(const Op *op) {
    return op == &unpool_op || op == &avg_pool_grad_op;
}

static bool pool_infer(const Call *call, TensorType *out) {
    const Window *window = call->attrs;
    out->shape.rank -= 2;
    if (gives_image(call->op))
        ts_append_matrix_axes(&out->shape, window->y.length, window->x.length);
    else
        ts_append_matrix_axes(&out->shape, window->y.positions, window->x.positions);
    return true;
}

// How many terms a kernel adds to one element in a row: along a window's sides, or for the windows that overlap there.
static int64_t longest_sum(const Op *op, const Window *window) {
    if (op == &avg_pool_op)
        return window->y.taps + window->x.taps;
    if (!gives_image(op))
        return 1;
    int64_t down = ts_min(ts_pieces(window->y.taps, window->y.stride), window->y.positions);
    int64_t across = ts_min(ts_pieces(window->x.taps, window->x.stride), window->x.positions);
    return down * across;
}

// The kernels add in the elements' own precision, so long sums of floats are made as doubles.
static Tensor *apply_pool(const Op *op, const Window *window, Tensor *x, Tensor *values) {
    enum { MAX_FLOAT_TERMS = 64 };
    if (!values)
        return NULL;
    ElementType type = ts_inexact_type(ts_type(values));
    if (type.dtype != TS_F64 && longest_sum(op, window) > MAX_FLOAT_TERMS) {
        TmpMark mark = ts_tmp_mark();
        Tensor *wide = ts_tmp(apply_pool(op, window, x, tmp_cast(values, TS_F64)));
        return ts_tmp_end(mark, ts_convert(wide, type));
    }
    if (op == &avg_pool_op || op == &avg_pool_grad_op)
        return TS_APPLY(op, window, values);
    return TS_APPLY(op, window, x, values);
}

// The argmax does not change smoothly, so x is a constant here, and the rules are asked only about the values.
static Tensor *apply_at_argmax(const Op *op, const Tensor *y, Tensor *values) {
    Tensor *x = ts_tmp(ts_stop_gradient(ts_input(y, 0)));
    return apply_pool(op, ts_attrs(y), x, values);
}

static Tensor *at_argmax_rule(Tensor *y, Tensor *d, int i) {
    (void)i;
    return apply_at_argmax(&at_argmax_op, y, d);
}

static Tensor *unpool_rule(Tensor *y, Tensor *d, int i) {
    (void)i;
    return apply_at_argmax(&unpool_op, y, d);
}

static Tensor *avg_pool_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    if (ts_call(y)->op == &avg_pool_op)
        return apply_pool(&avg_pool_grad_op, ts_attrs(y), NULL, dy);
    return apply_pool(&avg_pool_op, ts_attrs(y), NULL, dy);
}

static Tensor *pool_batch(const Call *call, const bool *batched, const Tensor *y) {
    Tensor *in[2];
    for (int i = 0; i < call->count; i++)
        in[i] = tmp_batched_input(call, batched, i, ts_rank(y));
    return ts_apply(call->op, in, call->count, call->attrs);
}

#define POOL_OP .attrs_size = sizeof(Window), .promotion = PROMOTE_KERNEL, .infer = pool_infer, .batch = pool_batch

TS_OP(max_pool_op) = {.name = "max_pool2d",
                      POOL_OP,
                      .primitive = PRIM_MAX_POOL,
                      .keeps = KEEP_INPUT(0),
                      .reverse = unpool_rule,
                      .forward = at_argmax_rule};
TS_OP(at_argmax_op) = {.name = "max_pool2d_pick",
                       POOL_OP,
                       .primitive = PRIM_MAX_POOL,
                       .keeps = KEEP_INPUT(0),
                       .reverse = unpool_rule,
                       .forward = at_argmax_rule};
TS_OP(unpool_op) = {.name = "max_pool2d_grad",
                    POOL_OP,
                    .primitive = PRIM_MAX_POOL_GRAD,
                    .keeps = KEEP_INPUT(0),
                    .reverse = at_argmax_rule,
                    .forward = unpool_rule};
TS_OP(avg_pool_op) = {
    .name = "avg_pool2d", POOL_OP, .primitive = PRIM_AVG_POOL, .reverse = avg_pool_reverse, .linear = true};
TS_OP(avg_pool_grad_op) = {
    .name = "avg_pool2d_grad", POOL_OP, .primitive = PRIM_AVG_POOL_GRAD, .reverse = avg_pool_reverse, .linear = true};

static bool find_window(const Tensor *x, const int64_t size[2], const int64_t stride[2], Window *window) {
    if (ts_rank(x) < 2)
        return ts_fail("the input must end in a height and a width, got %s", TS_SHOW(&x->shape));
    if (!ts_is_number(x->dtype))
        return ts_fail("cannot pool %s", ts_dtype_name(x->dtype));
    WindowAxis *axes[] = {&window->y, &window->x};
    for (int axis = 0; axis < 2; axis++) {
        int64_t length = ts_dim(x, axis - 2);
        if (size[axis] < 1 || stride[axis] < 1)
            return ts_fail("the size and the stride must be at least 1, got %" PRId64 " and %" PRId64, size[axis],
                           stride[axis]);
        if (size[axis] > length)
            return ts_fail("the window %s is larger than the images of %s", TS_SHOW(TS_SHAPE(size[0], size[1])),
                           TS_SHOW(&x->shape));
        *axes[axis] = (WindowAxis){.length = length,
                                   .taps = size[axis],
                                   .positions = (length - size[axis]) / stride[axis] + 1,
                                   .stride = ts_min(stride[axis], length),
                                   .dilation = 1};
    }
    return true;
}

// For integers, which a float kernel would round.
static Tensor *sliding_maximum(Tensor *x, int axis, const WindowAxis *along) {
    Tensor *best = ts_slice(x, axis, 0, along->positions, along->stride);
    for (int64_t tap = 1; tap < along->taps && best; tap++) {
        TmpMark mark = ts_tmp_mark();
        Tensor *candidate = tmp_slice(x, axis, tap, along->positions, along->stride);
        best = ts_tmp_end(mark, ts_maximum(ts_tmp(best), candidate));
    }
    return best;
}

Tensor *ts_max_pool2d(Tensor *x, const int64_t size[2], const int64_t stride[2]) {
    Window window;
    if (!x || !find_window(x, size, stride, &window))
        return NULL;
    if (ts_is_float(x->dtype))
        return TS_APPLY(&max_pool_op, &window, x);
    if (ts_is_complex(x->dtype))
        return ts_fail_null("%s has no order, so it has no maximum", ts_dtype_name(x->dtype));
    TmpMark mark = ts_tmp_mark();
    Tensor *down_columns = ts_tmp(sliding_maximum(x, -2, &window.y));
    return ts_tmp_end(mark, sliding_maximum(down_columns, -1, &window.x));
}

Tensor *ts_avg_pool2d(Tensor *x, const int64_t size[2], const int64_t stride[2]) {
    Window window;
    if (!x || !find_window(x, size, stride, &window))
        return NULL;
    if (!ts_is_complex(x->dtype))
        return apply_pool(&avg_pool_op, &window, NULL, x);
    TmpMark mark = ts_tmp_mark();
    Tensor *real = ts_tmp(apply_pool(&avg_pool_op, &window, NULL, tmp_real(x)));
    Tensor *imaginary = ts_tmp(apply_pool(&avg_pool_op, &window, NULL, tmp_imag(x)));
    return ts_tmp_end(mark, ts_complex(real, imaginary));
}
