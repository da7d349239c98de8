#include "tensor/ops/nn/attention.h"

#include <math.h>

#include "tensor/backend/cpu/drivers/nn/attention.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/nn/softmax.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/batch_axes.h"
#include "tensor/ops/shape/view.h"

// Attention takes q, k, v and perhaps a mask. Its gradient takes dy too, before the mask.
enum { QUERIES, KEYS, VALUES, OPERANDS, DY = OPERANDS };

typedef struct {
    bool causal, masked;
} Masking;

static const Op attention_op, attention_grad_op;

static Attention attention_of(const Call *call) {
    const Masking *masking = call->attrs;
    return (Attention){call->in[QUERIES],
                       call->in[KEYS],
                       call->in[VALUES],
                       call->op == &attention_grad_op ? call->in[DY] : NULL,
                       masking->masked ? call->in[call->count - 1] : NULL,
                       masking->causal};
}

static Tensor *apply_attention(const Op *op, const Attention *a) {
    Tensor *in[TS_MAX_STACKS] = {a->q, a->k, a->v, a->dy};
    int count = OPERANDS + (op == &attention_grad_op);
    if (a->mask)
        in[count++] = a->mask;
    return ts_apply(op, in, count, &(Masking){a->causal, a->mask != NULL});
}

static int64_t matrix_size(const Tensor *x) {
    return ts_dim(x, -2) * ts_dim(x, -1);
}

static bool infer_attention(const Call *call, TensorType *out) {
    Attention a = attention_of(call);
    out->shape.rank = 0;
    for (int i = 0; i < call->count; i++) {
        Shape batch;
        ts_batch_shape(&call->in[i]->shape, &batch);
        if (!ts_shape_broadcast(&out->shape, &batch, &out->shape))
            return ts_fail("the axes before the last two do not broadcast: q is %s, k is %s%s v is %s%s%s",
                           TS_SHOW(&a.q->shape), TS_SHOW(&a.k->shape), a.mask ? "," : " and", TS_SHOW(&a.v->shape),
                           a.mask ? " and the mask " : "", a.mask ? TS_SHOW(&a.mask->shape) : "");
    }
    out->shape.dim[out->shape.rank++] = a.dy ? 1 : ts_dim(a.q, -2);
    out->shape.dim[out->shape.rank++] = a.dy ? matrix_size(a.q) + matrix_size(a.k) + matrix_size(a.v) : ts_dim(a.v, -1);
    return true;
}

static bool run_attention(const Call *call, Tensor *out) {
    Attention attention = attention_of(call);
    return ts_attend(&attention, out);
}

// Takes apart a tensor that is laid out as the gradient operation's result. The parts are temporaries.
static bool unpack_gradients(Tensor *packed, Tensor *const *operands, Tensor *parts[OPERANDS]) {
    if (!packed)
        return false;
    Shape shape = packed->shape;
    int64_t start = 0;
    for (int i = 0; i < OPERANDS; start += matrix_size(operands[i++])) {
        shape.dim[shape.rank - 2] = ts_dim(operands[i], -2);
        shape.dim[shape.rank - 1] = ts_dim(operands[i], -1);
        parts[i] = ts_tmp(ts_reshape(ts_tmp(ts_slice(packed, -1, start, matrix_size(operands[i]), 1)), &shape));
        if (!parts[i])
            return false;
    }
    return true;
}

static bool reverse_attention(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    Attention a = attention_of(ts_call(y));
    a.dy = dy;
    Tensor *parts[OPERANDS];
    if (!unpack_gradients(ts_tmp(apply_attention(&attention_grad_op, &a)), ts_call(y)->in, parts))
        return false;
    for (int i = 0; i < OPERANDS; i++)
        if (wanted[i])
            dx[i] = ts_retain(parts[i]);
    return true;
}

// The rules of higher order are formulas of ordinary operations. These helpers give temporaries.

static Tensor *times(Tensor *a, Tensor *b) {
    return ts_tmp(ts_matmul(a, b));
}

static Tensor *times_transposed(Tensor *a, Tensor *b) {
    return ts_tmp(ts_matmul_transposed(a, b, false, true));
}

static Tensor *transposed_times(Tensor *a, Tensor *b) {
    return ts_tmp(ts_matmul_transposed(a, b, true, false));
}

// Takes from each row its mean under the weights.
static Tensor *centred(Tensor *x, Tensor *weights) {
    Tensor *weighted = tmp_mul(weights, x);
    return weighted ? tmp_sub(x, ts_tmp(ts_sum(weighted, (Axes)1 << (ts_rank(weighted) - 1), true))) : NULL;
}

static Tensor *causal_mask(int64_t queries, int64_t keys) {
    ElementType type = ts_strong(TS_I64);
    Tensor *last_key = ts_tmp(ts_new(type, TS_SHAPE(queries, 1))), *key = ts_tmp(ts_new(type, TS_SHAPE(keys)));
    if (!last_key || !key)
        return NULL;
    for (int64_t i = 0; i < queries; i++)
        ((int64_t *)last_key->data)[i] = i + keys - queries;
    for (int64_t j = 0; j < keys; j++)
        ((int64_t *)key->data)[j] = j;
    return ts_tmp(ts_less_equal(key, last_key));
}

static Tensor *weights_of(const Attention *a) {
    Tensor *scores = times_transposed(a->q, a->k), *mask = a->mask;
    if (!a->causal && !mask)
        return ts_tmp(ts_softmax(scores, -1));
    if (a->causal) {
        Tensor *earlier = causal_mask(ts_dim(a->q, -2), ts_dim(a->k, -2));
        mask = mask ? ts_tmp(ts_and(mask, earlier)) : earlier;
    }
    if (!mask)
        return NULL;
    // A row that is masked whole keeps its scores, so that it makes no NaN before it is cleared.
    Tensor *empty = ts_tmp(ts_not(ts_tmp(ts_any(mask, (Axes)1 << (ts_rank(mask) - 1), true))));
    scores = ts_tmp(ts_where(ts_tmp(ts_or(mask, empty)), scores, ts_tmp(ts_float(-INFINITY))));
    return ts_tmp(ts_where(mask, ts_tmp(ts_softmax(scores, -1)), ts_tmp(ts_float(0))));
}

static Tensor *forward_attention(Tensor *y, Tensor *d, int i) {
    Attention a = attention_of(ts_call(y));
    if (i == VALUES) {
        a.v = d;
        return apply_attention(&attention_op, &a);
    }
    Tensor *weights = weights_of(&a), *d_scores = i == QUERIES ? times_transposed(d, a.k) : times_transposed(a.q, d);
    return ts_matmul(tmp_mul(weights, centred(d_scores, weights)), a.v);
}

// With weights w and ds = w ∘ centred(dy vᵀ), the gradients are ds k, dsᵀ q and wᵀ dy. Here g is what arrives for them,
// and each `to_` is the gradient of an intermediate.
static bool reverse_attention_grad(Tensor *y, Tensor *packed, const bool *wanted, Tensor **dx) {
    Attention a = attention_of(ts_call(y));
    Tensor *g[OPERANDS];
    if (!unpack_gradients(packed, ts_call(y)->in, g))
        return false;
    Tensor *w = weights_of(&a), *dw = centred(times_transposed(a.dy, a.v), w), *ds = tmp_mul(w, dw);
    Tensor *to_ds = centred(tmp_add(times_transposed(g[QUERIES], a.k), times_transposed(a.q, g[KEYS])), w);
    Tensor *to_dw = tmp_mul(w, to_ds);
    Tensor *to_w = tmp_add(times_transposed(a.dy, g[VALUES]), tmp_mul(to_ds, dw));
    Tensor *to_s = tmp_mul(w, centred(to_w, w));
    return (!wanted[QUERIES] || (dx[QUERIES] = ts_add(times(ds, g[KEYS]), times(to_s, a.k)))) &&
           (!wanted[KEYS] || (dx[KEYS] = ts_add(transposed_times(ds, g[QUERIES]), transposed_times(to_s, a.q)))) &&
           (!wanted[VALUES] || (dx[VALUES] = ts_matmul_transposed(to_dw, a.dy, true, false))) &&
           (!wanted[DY] || (dx[DY] = ts_add(times(w, g[VALUES]), times(to_dw, a.v))));
}

TS_OP(attention_op) = {
    .name = "attention",
    .attrs_size = sizeof(Masking),
    .promotion = PROMOTE_KERNEL,
    .unpromoted = 1U << OPERANDS,
    .infer = infer_attention,
    .run = run_attention,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse_all = reverse_attention,
    .forward = forward_attention,
    .batch = ts_batch_stacks,
};

TS_OP(attention_grad_op) = {
    .name = "attention_grad",
    .attrs_size = sizeof(Masking),
    .promotion = PROMOTE_KERNEL,
    .unpromoted = 1U << (DY + 1),
    .infer = infer_attention,
    .run = run_attention,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse_all = reverse_attention_grad,
    .batch = ts_batch_stacks,
};

static bool check_operands(const Tensor *q, const Tensor *k, const Tensor *v, DType dtype) {
    const char *problem = NULL;
    if (ts_rank(q) < 2 || ts_rank(k) < 2 || ts_rank(v) < 2)
        problem = "q, k and v must each end in a time and a width";
    else if (ts_dim(q, -1) != ts_dim(k, -1))
        problem = "q and k must have the same width";
    else if (ts_dim(k, -2) != ts_dim(v, -2))
        problem = "k and v must have the same length in time";
    if (problem)
        return ts_fail("%s: q is %s, k is %s and v is %s", problem, TS_SHOW(&q->shape), TS_SHOW(&k->shape),
                       TS_SHOW(&v->shape));
    return ts_is_float(dtype) || ts_fail("q, k and v must be real numbers, got %s", ts_dtype_name(dtype));
}

static Tensor *whole_mask(Tensor *mask, int64_t queries, int64_t keys) {
    if (mask->dtype != TS_BOOL)
        return ts_fail_null("the mask must be bool, and true where a query attends, got %s",
                            ts_dtype_name(mask->dtype));
    Shape shape;
    if (!ts_shape_broadcast(&mask->shape, TS_SHAPE(queries, keys), &shape) || shape.dim[shape.rank - 2] != queries ||
        shape.dim[shape.rank - 1] != keys)
        return ts_fail_null("the mask %s does not broadcast to the queries and keys, %s", TS_SHOW(&mask->shape),
                            TS_SHOW(TS_SHAPE(queries, keys)));
    return ts_broadcast_to(mask, &shape);
}

Tensor *ts_attention(Tensor *q, Tensor *k, Tensor *v, bool causal, Tensor *mask) {
    ElementType type;
    if (!q || !k || !v || !ts_common_type((Tensor *[]){q, k, v}, OPERANDS, &type))
        return NULL;
    type = type.dtype == TS_STR ? type : ts_inexact_type(type);
    if (!check_operands(q, k, v, type.dtype))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (mask && !(mask = ts_tmp(whole_mask(mask, ts_dim(q, -2), ts_dim(k, -2)))))
        return ts_tmp_end(mark, NULL);
    Tensor *wide = ts_tmp(ts_convert(q, ts_is_half(type.dtype) ? ts_strong(TS_F32) : type));
    Attention a = {ts_tmp(ts_mul_number(wide, 1 / sqrt((double)ts_dim(q, -1)))), k, v, NULL, mask, causal};
    return ts_tmp_end(mark, ts_convert(ts_tmp(apply_attention(&attention_op, &a)), type));
}
