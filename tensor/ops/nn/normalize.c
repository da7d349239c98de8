#include "tensor/ops/nn/normalize.h"

#include "tensor/backend/primitives/nn.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"

static Tensor *normalize(Tensor *x, Tensor *gain, Tensor *bias, const NormAttrs *like);
static Tensor *normalize_grad(Tensor *x, Tensor *dy, Tensor *gain, const NormAttrs *like);

static Tensor *optional_input(const Call *call, int position) {
    return position ? call->in[position] : NULL;
}

static bool infer(const Call *call, TensorType *out) {
    (void)out;
    return ts_need_real(call->in[0]);
}

// For a gain or a bias that the kernel cannot take, because it is not one vector for all the rows.
static Tensor *scale_and_shift(Tensor *x, Tensor *gain, Tensor *bias) {
    TmpMark mark = ts_tmp_mark();
    x = gain ? ts_tmp(ts_mul(x, gain)) : x;
    return ts_tmp_end(mark, bias ? ts_add(x, bias) : ts_retain(x));
}

// Sets `result` to a temporary: the optional input at that position, ready to broadcast against a batch.
static bool batched_parameter(const Call *call, const bool *batched, int position, Tensor **result) {
    *result = optional_input(call, position);
    if (position && batched[position])
        return (*result = ts_tmp(ts_batched_input(call, batched, position, ts_rank(call->in[0]) - batched[0]))) != NULL;
    return true;
}

static Tensor *forward_reverse(Tensor *y, Tensor *dy, int i) {
    const NormAttrs *attrs = ts_attrs(y);
    Tensor *x = ts_input(y, 0);
    if (i == 0)
        return normalize_grad(x, dy, optional_input(ts_call(y), attrs->gain), attrs);
    // Normalising again costs one pass, where keeping the result would cost its memory until now.
    return i == attrs->gain ? ts_mul(dy, ts_tmp(normalize(x, NULL, NULL, attrs))) : ts_retain(dy);
}

static Tensor *forward_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    const NormAttrs *attrs = call->attrs;
    Tensor *x = ts_tmp(ts_batched_input(call, batched, 0, 0)), *gain, *bias;
    if (!batched_parameter(call, batched, attrs->gain, &gain) || !batched_parameter(call, batched, attrs->bias, &bias))
        return NULL;
    return normalize(x, gain, bias, attrs);
}

TS_OP(forward_op) = {
    .name = "normalize",
    .attrs_size = sizeof(NormAttrs),
    .promotion = PROMOTE_KERNEL,
    .infer = infer,
    .primitive = PRIM_NORMALIZE,
    .keeps = KEEP_INPUTS,
    .reverse = forward_reverse,
    .batch = forward_batch,
};

static bool suits_kernel(const Tensor *parameter, const Tensor *x) {
    return !parameter || (ts_rank(parameter) == 1 && parameter->size == ts_dim(x, -1));
}

// Applies either operation to `count` inputs and the parameters that there are.
static Tensor *apply(const Op *op, Tensor **in, int16_t count, Tensor *gain, Tensor *bias, const NormAttrs *like) {
    NormAttrs attrs = {.eps = like->eps, .centred = like->centred};
    if (gain)
        in[attrs.gain = count++] = gain;
    if (bias)
        in[attrs.bias = count++] = bias;
    return ts_apply(op, in, count, &attrs);
}

static Tensor *normalize(Tensor *x, Tensor *gain, Tensor *bias, const NormAttrs *like) {
    if (!x)
        return NULL;
    if (suits_kernel(gain, x) && suits_kernel(bias, x))
        return apply(&forward_op, (Tensor *[3]){x}, 1, gain, bias, like);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, scale_and_shift(ts_tmp(normalize(x, NULL, NULL, like)), gain, bias));
}

// A temporary: the mean of each row of a * b.
static Tensor *mean_product(Tensor *a, Tensor *b) {
    Tensor *product = ts_tmp(ts_mul(a, b));
    return product ? ts_tmp(ts_mean(product, (Axes)1 << (ts_rank(product) - 1), true)) : NULL;
}

// The backward operation is J h, where h = dy * gain, and J is the symmetric Jacobian of n = (x - mean) * scale.
// For x, the gradient of d · J h is -scale * (n * mean(d * J h) + J d * mean(h * n) + J h * mean(d * n)).
static Tensor *backward_reverse(Tensor *jh, Tensor *d, int i) {
    const NormAttrs *attrs = ts_attrs(jh);
    Tensor *x = ts_input(jh, 0), *dy = ts_input(jh, 1), *gain = optional_input(ts_call(jh), attrs->gain);
    Tensor *jd = ts_tmp(normalize_grad(x, d, NULL, attrs));
    if (i > 0)
        return scale_and_shift(jd, i == 1 ? gain : dy, NULL);

    Tensor *n = ts_tmp(normalize(x, NULL, NULL, attrs)), *h = ts_tmp(scale_and_shift(dy, gain, NULL));
    if (attrs->centred)
        x = ts_tmp(ts_sub(x, ts_tmp(ts_mean(x, (Axes)1 << (ts_rank(x) - 1), true))));
    Tensor *scale = ts_tmp(ts_rsqrt(ts_tmp(ts_add_number(mean_product(x, x), attrs->eps))));
    Tensor *sum = ts_tmp(ts_mul(n, mean_product(d, jh)));
    sum = ts_tmp(ts_add(sum, ts_tmp(ts_mul(jd, mean_product(h, n)))));
    sum = ts_tmp(ts_add(sum, ts_tmp(ts_mul(jh, mean_product(d, n)))));
    return ts_mul(ts_tmp(ts_neg(scale)), sum);
}

static Tensor *backward_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    const NormAttrs *attrs = call->attrs;
    Tensor *x = ts_tmp(ts_batched_input(call, batched, 0, 0)), *dy = ts_tmp(ts_batched_input(call, batched, 1, 0)),
           *gain;
    if (!x || !batched_parameter(call, batched, attrs->gain, &gain))
        return NULL;
    if (suits_kernel(gain, x))
        return normalize_grad(x, dy, gain, attrs);
    return normalize_grad(x, ts_tmp(ts_mul(dy, gain)), NULL, attrs);
}

TS_OP(backward_op) = {
    .name = "normalize_grad",
    .attrs_size = sizeof(NormAttrs),
    .promotion = PROMOTE_KERNEL,
    .infer = infer,
    .primitive = PRIM_NORMALIZE_GRAD,
    .keeps = KEEP_INPUTS | KEEP_OUTPUT,
    .reverse = backward_reverse,
    .batch = backward_batch,
};

static Tensor *normalize_grad(Tensor *x, Tensor *dy, Tensor *gain, const NormAttrs *like) {
    return apply(&backward_op, (Tensor *[3]){x, dy}, 2, gain, NULL, like);
}

static bool parameter_fits(const char *name, const Tensor *parameter, const Tensor *x) {
    if (!parameter)
        return true;
    Shape both;
    if (!ts_shape_broadcast(&x->shape, &parameter->shape, &both) || !ts_shape_equal(&both, &x->shape))
        return ts_fail("a %s of shape %s does not fit an input of shape %s", name, TS_SHOW(&parameter->shape),
                       TS_SHOW(&x->shape));
    return ts_need_real(parameter);
}

static Tensor *check_and_normalize(Tensor *x, Tensor *gain, Tensor *bias, double eps, bool centred) {
    if (!x)
        return NULL;
    if (ts_rank(x) == 0)
        return ts_fail_null("the input needs an axis to normalise along, got shape []");
    if (!(eps >= 0))
        return ts_fail_null("eps must be at least 0, got %g", eps);
    if (!parameter_fits("gain", gain, x) || !parameter_fits("bias", bias, x))
        return NULL;
    return normalize(x, gain, bias, &(NormAttrs){.eps = eps, .centred = centred});
}

Tensor *ts_layer_norm(Tensor *x, Tensor *gain, Tensor *bias, double eps) {
    return check_and_normalize(x, gain, bias, eps, true);
}

Tensor *ts_rms_norm(Tensor *x, Tensor *gain, double eps) {
    return check_and_normalize(x, gain, NULL, eps, false);
}
