#include "tensor/ops/nn/normalize.h"

#include <math.h>

#include "tensor/backend/primitives/nn.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/scaling.h"
#include "tensor/ops/reduce/squares.h"
#include "tensor/ops/shape/formula.h"

// The kernel gives each row to one thread, which nothing interrupts. Longer rows are left to a formula.
enum { MAX_KERNEL_ROW = 4 << 20 };

static Tensor *normalize(Tensor *x, Tensor *gain, Tensor *bias, const NormAttrs *like);
static Tensor *normalize_grad(Tensor *x, Tensor *dy, Tensor *gain, const NormAttrs *like);

static Tensor *optional_input(const Call *call, int position) {
    if (position == 0)
        return NULL;
    return call->in[position];
}

static bool normalize_infer(const Call *call, TensorType *out) {
    (void)out;
    return ts_need_real(call->in[0]);
}

// For a gain or a bias that the kernel cannot take, because it is not one vector for all the rows.
static Tensor *scale_and_shift(Tensor *x, Tensor *gain, Tensor *bias) {
    TmpMark mark = ts_tmp_mark();
    if (gain)
        x = tmp_mul(x, gain);
    if (bias)
        return ts_tmp_end(mark, ts_add(x, bias));
    return ts_tmp_end(mark, ts_retain(x));
}

// Lends the optional input at that position, ready to broadcast against a batch. It is NULL if there is none.
static bool batched_parameter(const Call *call, const bool *batched, int position, Tensor **result) {
    *result = optional_input(call, position);
    if (!*result || !batched[position])
        return true;
    int example_rank = ts_rank(call->in[0]) - batched[0];
    *result = tmp_batched_input(call, batched, position, example_rank);
    return *result != NULL;
}

static Tensor *normalize_reverse(Tensor *y, Tensor *dy, int i) {
    const NormAttrs *attrs = ts_attrs(y);
    Tensor *x = ts_input(y, 0);
    if (i == 0)
        return normalize_grad(x, dy, optional_input(ts_call(y), attrs->gain), attrs);
    if (i == attrs->bias)
        return ts_retain(dy);
    // Normalising again reads x once more, where keeping the result would have cost its memory until now.
    Tensor *normalized = ts_tmp(normalize(x, NULL, NULL, attrs));
    return ts_mul(dy, normalized);
}

static Tensor *normalize_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    const NormAttrs *attrs = call->attrs;
    Tensor *x = tmp_batched_input(call, batched, 0, 0);
    Tensor *gain;
    Tensor *bias;
    if (!batched_parameter(call, batched, attrs->gain, &gain) || !batched_parameter(call, batched, attrs->bias, &bias))
        return NULL;
    return normalize(x, gain, bias, attrs);
}

TS_OP(normalize_op) = {
    .name = "normalize",
    .attrs_size = sizeof(NormAttrs),
    .promotion = PROMOTE_KERNEL,
    .infer = normalize_infer,
    .primitive = PRIM_NORMALIZE,
    .keeps = KEEP_INPUTS,
    .reverse = normalize_reverse,
    .batch = normalize_batch,
};

static bool suits_kernel(const Tensor *parameter, const Tensor *x) {
    return !parameter || (ts_rank(parameter) == 1 && parameter->size == ts_dim(x, -1));
}

// Applies either operation to `count` inputs and the parameters that there are.
static Tensor *apply_with_parameters(const Op *op, Tensor **in, int16_t count, Tensor *gain, Tensor *bias,
                                     const NormAttrs *like) {
    NormAttrs attrs = {.eps = like->eps, .centred = like->centred};
    if (gain) {
        attrs.gain = count;
        in[count++] = gain;
    }
    if (bias) {
        attrs.bias = count;
        in[count++] = bias;
    }
    return ts_apply(op, in, count, &attrs);
}

static Tensor *normalize(Tensor *x, Tensor *gain, Tensor *bias, const NormAttrs *like) {
    if (!x)
        return NULL;
    if (suits_kernel(gain, x) && suits_kernel(bias, x))
        return apply_with_parameters(&normalize_op, (Tensor *[3]){x}, 1, gain, bias, like);
    TmpMark mark = ts_tmp_mark();
    Tensor *normalized = ts_tmp(normalize(x, NULL, NULL, like));
    return ts_tmp_end(mark, scale_and_shift(normalized, gain, bias));
}

static Tensor *tmp_row_mean(Tensor *x) {
    if (!x)
        return NULL;
    return ts_tmp(ts_mean(x, ts_last_axis(x), true));
}

// The mean of each row of a * b.
static Tensor *tmp_mean_product(Tensor *a, Tensor *b) {
    return tmp_row_mean(tmp_mul(a, b));
}

// The backward operation is J h, where h = dy * gain, and J is the symmetric Jacobian of n = (x - mean) * scale.
// For x, the gradient of d · J h is -scale * (n * mean(d * J h) + J d * mean(h * n) + J h * mean(d * n)).
static Tensor *normalize_grad_reverse(Tensor *jh, Tensor *d, int i) {
    const NormAttrs *attrs = ts_attrs(jh);
    Tensor *x = ts_input(jh, 0);
    Tensor *dy = ts_input(jh, 1);
    Tensor *gain = optional_input(ts_call(jh), attrs->gain);
    Tensor *jd = ts_tmp(normalize_grad(x, d, NULL, attrs));
    if (i == 1)
        return scale_and_shift(jd, gain, NULL);
    if (i == 2)
        return scale_and_shift(jd, dy, NULL);

    Tensor *n = ts_tmp(normalize(x, NULL, NULL, attrs));
    Tensor *h = ts_tmp(scale_and_shift(dy, gain, NULL));
    SquareSum squares = {.centred = attrs->centred, .divisor = (double)ts_dim(x, -1)};
    Tensor *variance = ts_tmp(ts_sum_of_squares(x, ts_last_axis(x), true, squares));
    Tensor *scale = ts_tmp(ts_rsqrt(tmp_plus(attrs->eps, variance)));
    Tensor *along_n = tmp_mul(n, tmp_mean_product(d, jh));
    Tensor *along_jd = tmp_mul(jd, tmp_mean_product(h, n));
    Tensor *sum = tmp_add(along_n, along_jd);
    Tensor *along_jh = tmp_mul(jh, tmp_mean_product(d, n));
    sum = tmp_add(sum, along_jh);
    return ts_mul(tmp_neg(scale), sum);
}

static Tensor *normalize_grad_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    const NormAttrs *attrs = call->attrs;
    Tensor *x = tmp_batched_input(call, batched, 0, 0);
    Tensor *dy = tmp_batched_input(call, batched, 1, 0);
    Tensor *gain;
    if (!x || !batched_parameter(call, batched, attrs->gain, &gain))
        return NULL;
    if (suits_kernel(gain, x))
        return normalize_grad(x, dy, gain, attrs);
    return normalize_grad(x, tmp_mul(dy, gain), NULL, attrs);
}

TS_OP(normalize_grad_op) = {
    .name = "normalize_grad",
    .attrs_size = sizeof(NormAttrs),
    .promotion = PROMOTE_KERNEL,
    .infer = normalize_infer,
    .primitive = PRIM_NORMALIZE_GRAD,
    .keeps = KEEP_INPUTS | KEEP_OUTPUT,
    .reverse = normalize_grad_reverse,
    .batch = normalize_grad_batch,
};

static Tensor *normalize_grad(Tensor *x, Tensor *dy, Tensor *gain, const NormAttrs *like) {
    assert(!x || suits_kernel(gain, x));
    return apply_with_parameters(&normalize_grad_op, (Tensor *[3]){x, dy}, 2, gain, NULL, like);
}

static Tensor *normalize_by_formula(Tensor *x, Tensor *gain, Tensor *bias, const NormAttrs *attrs) {
    Tensor *operands[3] = {x};
    int count = 1;
    if (gain)
        operands[count++] = gain;
    if (bias)
        operands[count++] = bias;
    ElementType type;
    if (!ts_common_type(operands, count, &type))
        return NULL;
    type = ts_inexact_type(type);
    TmpMark mark = ts_tmp_mark();
    Axes last = ts_last_axis(x);
    SquareSum squares = {.centred = attrs->centred, .divisor = (double)ts_dim(x, -1), .root = true};
    x = tmp_convert(x, ts_working_type(type));
    Tensor *spread = ts_tmp(ts_sum_of_squares(x, last, true, squares));
    if (attrs->centred) {
        x = tmp_sub(x, tmp_row_mean(x));
        x = tmp_sub(x, tmp_row_mean(x)); // What rounding left out of the mean.
    }
    Tensor *least = tmp_number(spread, sqrt(attrs->eps));
    Tensor *padded = tmp_abs(tmp_complex(spread, least)); // A hypotenuse, whose squares cannot overflow.
    Tensor *result = ts_tmp(scale_and_shift(tmp_div(x, padded), gain, bias));
    return ts_tmp_end(mark, ts_convert(result, type));
}

static bool check_parameter(const char *name, const Tensor *parameter, const Tensor *x) {
    if (!parameter)
        return true;
    if (!ts_shape_broadcasts_to(&parameter->shape, &x->shape))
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
    if (!check_parameter("gain", gain, x) || !check_parameter("bias", bias, x))
        return NULL;
    Tensor *rows = centred ? ts_without_offset(x, ts_last_axis(x)) : ts_retain(x);
    NormAttrs attrs = {.eps = eps, .centred = centred};
    Tensor *result;
    if (rows && ts_is_real(rows->dtype) && ts_dim(rows, -1) > MAX_KERNEL_ROW)
        result = normalize_by_formula(rows, gain, bias, &attrs);
    else
        result = normalize(rows, gain, bias, &attrs);
    ts_release(rows);
    return result;
}

Tensor *ts_layer_norm(Tensor *x, Tensor *gain, Tensor *bias, double eps) {
    return check_and_normalize(x, gain, bias, eps, true);
}

Tensor *ts_rms_norm(Tensor *x, Tensor *gain, double eps) {
    return check_and_normalize(x, gain, NULL, eps, false);
}
