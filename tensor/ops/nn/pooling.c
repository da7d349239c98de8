// Maximum and average pooling. The operations take any number of axes before the height and the width.
#include "tensor/ops/nn/conv.h"

#include <inttypes.h>

#include "tensor/backend/primitives/nn.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/view.h"

// The maximum picks from x itself. For a fixed x, picking is linear in the values and rewarding is its transpose, as
// sharing is that of averaging. The values are the last input.
static const Op pick_op, reward_op, average_op, share_op;

static bool gives_image(const Op *op) {
    return op == &reward_op || op == &share_op;
}

static bool infer_pool(const Call *call, TensorType *out) {
    const Window *window = call->attrs;
    int64_t *plane = out->shape.dim + out->shape.rank - 2;
    plane[0] = gives_image(call->op) ? window->y.length : window->y.positions;
    plane[1] = gives_image(call->op) ? window->x.length : window->x.positions;
    return true;
}

// Which element wins does not change smoothly, so x is a constant here, and the rules are asked only about the values.
static Tensor *apply_to_winners(const Op *op, const Tensor *y, Tensor *values) {
    return TS_APPLY(op, ts_attrs(y), ts_tmp(ts_stop_gradient(ts_input(y, 0))), values);
}

static Tensor *pick_rule(Tensor *y, Tensor *d, int i) {
    (void)i;
    return apply_to_winners(&pick_op, y, d);
}

static Tensor *reward_rule(Tensor *y, Tensor *d, int i) {
    (void)i;
    return apply_to_winners(&reward_op, y, d);
}

static Tensor *reverse_average(Tensor *y, Tensor *dy, int i) {
    (void)i;
    return TS_APPLY(ts_call(y)->op == &average_op ? &share_op : &average_op, ts_attrs(y), dy);
}

static Tensor *batch_pool(const Call *call, const bool *batched, const Tensor *y) {
    Tensor *in[2];
    for (int i = 0; i < call->count; i++)
        in[i] = ts_tmp(ts_batched_input(call, batched, i, ts_rank(y)));
    return ts_apply(call->op, in, call->count, call->attrs);
}

#define POOL_OP .attrs_size = sizeof(Window), .promotion = PROMOTE_KERNEL, .infer = infer_pool, .batch = batch_pool

TS_OP(max_pool_op) = {.name = "max_pool2d",
                      POOL_OP,
                      .primitive = PRIM_MAX_POOL,
                      .keeps = KEEP_INPUT(0),
                      .reverse = reward_rule,
                      .forward = pick_rule};
TS_OP(pick_op) = {.name = "max_pool2d_pick",
                  POOL_OP,
                  .primitive = PRIM_MAX_POOL,
                  .keeps = KEEP_INPUT(0),
                  .reverse = reward_rule,
                  .forward = pick_rule};
TS_OP(reward_op) = {.name = "max_pool2d_grad",
                    POOL_OP,
                    .primitive = PRIM_MAX_POOL_GRAD,
                    .keeps = KEEP_INPUT(0),
                    .reverse = pick_rule,
                    .forward = reward_rule};
TS_OP(average_op) = {
    .name = "avg_pool2d", POOL_OP, .primitive = PRIM_AVG_POOL, .reverse = reverse_average, .linear = true};
TS_OP(share_op) = {
    .name = "avg_pool2d_grad", POOL_OP, .primitive = PRIM_AVG_POOL_GRAD, .reverse = reverse_average, .linear = true};

static bool plan_pool(const Tensor *x, const int64_t size[2], const int64_t stride[2], Window *window) {
    if (ts_rank(x) < 2)
        return ts_fail("the input must end in a height and a width, got %s", TS_SHOW(&x->shape));
    if (x->dtype == TS_STR)
        return ts_fail("cannot pool str");
    for (int axis = 0; axis < 2; axis++) {
        int64_t length = ts_dim(x, axis - 2);
        if (size[axis] < 1 || stride[axis] < 1)
            return ts_fail("the size and the stride must be at least 1, got %" PRId64 " and %" PRId64, size[axis],
                           stride[axis]);
        if (size[axis] > length)
            return ts_fail("the window %s is larger than the images of %s", TS_SHOW(TS_SHAPE(size[0], size[1])),
                           TS_SHOW(&x->shape));
        int64_t positions = (length - size[axis]) / stride[axis] + 1;
        *(axis == 0 ? &window->y : &window->x) =
            (Sweep){length, size[axis], positions, ts_min(stride[axis], length), 1, 0};
    }
    return true;
}

// For integers, which a float kernel would round.
static Tensor *sliding_maximum(Tensor *x, int axis, const Sweep *sweep) {
    Tensor *best = ts_slice(x, axis, 0, sweep->positions, sweep->stride);
    for (int64_t tap = 1; tap < sweep->taps && best; tap++) {
        TmpMark mark = ts_tmp_mark();
        best =
            ts_tmp_end(mark, ts_maximum(ts_tmp(best), ts_tmp(ts_slice(x, axis, tap, sweep->positions, sweep->stride))));
    }
    return best;
}

Tensor *ts_max_pool2d(Tensor *x, const int64_t size[2], const int64_t stride[2]) {
    Window window;
    if (!x || !plan_pool(x, size, stride, &window))
        return NULL;
    if (ts_is_float(x->dtype))
        return TS_APPLY(&max_pool_op, &window, x);
    if (ts_is_complex(x->dtype))
        return ts_fail_null("%s has no order, so it has no maximum", ts_dtype_name(x->dtype));
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, sliding_maximum(ts_tmp(sliding_maximum(x, -2, &window.y)), -1, &window.x));
}

Tensor *ts_avg_pool2d(Tensor *x, const int64_t size[2], const int64_t stride[2]) {
    Window window;
    if (!x || !plan_pool(x, size, stride, &window))
        return NULL;
    if (!ts_is_complex(x->dtype))
        return TS_APPLY(&average_op, &window, x);
    TmpMark mark = ts_tmp_mark();
    Tensor *real = ts_tmp(TS_APPLY(&average_op, &window, ts_tmp(ts_real(x))));
    return ts_tmp_end(mark, ts_complex(real, ts_tmp(TS_APPLY(&average_op, &window, ts_tmp(ts_imag(x))))));
}
