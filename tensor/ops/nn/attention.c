#include "tensor/ops/nn/attention.h"

#include <math.h>

#include "tensor/backend/primitives/nn.h"
#include "tensor/ops/nn/masked_products.h"
#include "tensor/ops/nn/softmax.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/batch_axes.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

// The inputs that have gradients: q, k and v.
enum { OPERANDS = ATTENTION_DY };

static const Op attention_op, attention_grad_op;

static Tensor *apply_attention(const Op *op, const Attention *a) {
    Tensor *in[TS_MAX_STACKS] = {a->q, a->k, a->v, a->dy};
    int count = OPERANDS;
    if (op == &attention_grad_op)
        count++;
    if (a->mask)
        in[count++] = a->mask;
    return ts_apply(op, in, count, &(Masking){a->causal, a->mask != NULL});
}

static bool fail_broadcast(const Attention *a) {
    const char *problem = "the axes before the last two do not broadcast";
    if (a->mask)
        return ts_fail("%s: q is %s, k is %s, v is %s and the mask %s", problem, TS_SHOW(&a->q->shape),
                       TS_SHOW(&a->k->shape), TS_SHOW(&a->v->shape), TS_SHOW(&a->mask->shape));
    return ts_fail("%s: q is %s, k is %s and v is %s", problem, TS_SHOW(&a->q->shape), TS_SHOW(&a->k->shape),
                   TS_SHOW(&a->v->shape));
}

// Each gradient has the whole batch's leading axes.
static bool attention_infer(const Call *call, TensorType *out) {
    Attention a = ts_attention_of(call);
    Shape batch = {0};
    for (int i = 0; i < call->count; i++) {
        Shape own;
        ts_batch_shape(&call->in[i]->shape, &own);
        if (!ts_shape_broadcast(&batch, &own, &batch))
            return fail_broadcast(&a);
    }
    if (!a.dy) {
        out->shape = batch;
        ts_append_matrix_axes(&out->shape, ts_dim(a.q, -2), ts_dim(a.v, -1));
        return true;
    }
    for (int i = 0; i < OPERANDS; i++) {
        out[i].shape = batch;
        ts_append_matrix_axes(&out[i].shape, ts_dim(call->in[i], -2), ts_dim(call->in[i], -1));
    }
    return true;
}

static bool attention_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    Attention a = ts_attention_of(ts_call(y));
    a.dy = dy;
    Tensor *gradients = ts_tmp(apply_attention(&attention_grad_op, &a));
    for (int i = 0; i < OPERANDS; i++) {
        if (!wanted[i])
            continue;
        dx[i] = ts_result(gradients, i);
        if (!dx[i])
            return false;
    }
    return gradients != NULL;
}

// The rules of higher order are formulas of ordinary operations. They take causality as a part of the mask.

static Tensor *tmp_dots(const Attention *a, Tensor *by_query, Tensor *by_key) {
    return ts_tmp(ts_masked_dots(by_query, by_key, a->mask));
}

static Tensor *tmp_over_keys(const Attention *a, Tensor *pairs, Tensor *by_key) {
    return ts_tmp(ts_masked_sums(pairs, by_key, a->mask));
}

static Tensor *tmp_over_queries(const Attention *a, Tensor *pairs, Tensor *by_query) {
    return ts_tmp(ts_masked_sums_transposed(pairs, by_query, a->mask));
}

// Takes from each row its mean under the weights.
static Tensor *tmp_centred(Tensor *x, Tensor *weights) {
    Tensor *weighted = tmp_mul(weights, x);
    if (!weighted)
        return NULL;
    Tensor *mean = ts_tmp(ts_sum(weighted, ts_last_axis(weighted), true));
    return tmp_sub(x, mean);
}

static Tensor *tmp_causal_mask(int64_t queries, int64_t keys) {
    Tensor *last_key = tmp_expand_dims(tmp_range(keys - queries, keys, 1), 1);
    return ts_tmp(ts_less_equal(tmp_range(0, keys, 1), last_key));
}

static bool fold_causality_into_mask(Attention *a) {
    if (!a->causal)
        return true;
    Tensor *earlier = tmp_causal_mask(ts_dim(a->q, -2), ts_dim(a->k, -2));
    a->mask = a->mask ? ts_tmp(ts_and(a->mask, earlier)) : earlier;
    a->causal = false;
    return a->mask != NULL;
}

static Tensor *tmp_weights(const Attention *a) {
    assert(!a->causal);
    Tensor *scores = tmp_dots(a, a->q, a->k);
    Tensor *mask = a->mask;
    if (!mask)
        return ts_tmp(ts_softmax(scores, -1));
    // A row that is masked whole keeps its scores, so that it makes no NaN before it is cleared.
    Tensor *attends = ts_tmp(ts_any(mask, ts_last_axis(mask), true));
    Tensor *kept = ts_tmp(ts_or(mask, ts_tmp(ts_not(attends))));
    scores = tmp_where(kept, scores, tmp_float(-INFINITY));
    Tensor *weights = ts_tmp(ts_softmax(scores, -1));
    return tmp_where(mask, weights, tmp_float(0));
}

static Tensor *attention_forward(Tensor *y, Tensor *d, int i) {
    Attention a = ts_attention_of(ts_call(y));
    if (i == ATTENTION_V) {
        a.v = d;
        return apply_attention(&attention_op, &a);
    }
    if (!fold_causality_into_mask(&a))
        return NULL;
    Tensor *weights = tmp_weights(&a);
    Tensor *d_scores;
    if (i == ATTENTION_Q)
        d_scores = tmp_dots(&a, d, a.k);
    else
        d_scores = tmp_dots(&a, a.q, d);
    Tensor *d_weights = tmp_mul(weights, tmp_centred(d_scores, weights));
    return ts_masked_sums(d_weights, a.v, a.mask);
}

// With weights w and ds = w ∘ centred(dy vᵀ), the gradients are ds k, dsᵀ q and wᵀ dy. Here gq, gk and gv arrive for
// those, and each `to_` is the gradient of an intermediate.
static bool attention_grad_reverse(Tensor *y, Tensor *arriving, const bool *wanted, Tensor **dx) {
    Attention a = ts_attention_of(ts_call(y));
    Tensor *gq = ts_part(arriving, ATTENTION_Q);
    Tensor *gk = ts_part(arriving, ATTENTION_K);
    Tensor *gv = ts_part(arriving, ATTENTION_V);
    if (!fold_causality_into_mask(&a))
        return false;
    Tensor *w = tmp_weights(&a);
    Tensor *dw = tmp_centred(tmp_dots(&a, a.dy, a.v), w);
    Tensor *ds = tmp_mul(w, dw);

    Tensor *to_ds = tmp_add(tmp_dots(&a, gq, a.k), tmp_dots(&a, a.q, gk));
    to_ds = tmp_centred(to_ds, w);
    Tensor *to_dw = tmp_mul(w, to_ds);
    Tensor *to_w = tmp_add(tmp_dots(&a, a.dy, gv), tmp_mul(to_ds, dw));
    Tensor *to_s = tmp_mul(w, tmp_centred(to_w, w));

    if (wanted[ATTENTION_Q])
        dx[ATTENTION_Q] = ts_add(tmp_over_keys(&a, ds, gk), tmp_over_keys(&a, to_s, a.k));
    if (wanted[ATTENTION_K])
        dx[ATTENTION_K] = ts_add(tmp_over_queries(&a, ds, gq), tmp_over_queries(&a, to_s, a.q));
    if (wanted[ATTENTION_V])
        dx[ATTENTION_V] = ts_masked_sums_transposed(to_dw, a.dy, a.mask);
    if (wanted[ATTENTION_DY])
        dx[ATTENTION_DY] = ts_add(tmp_over_keys(&a, w, gv), tmp_over_keys(&a, to_dw, a.v));
    for (int i = 0; i <= ATTENTION_DY; i++)
        if (wanted[i] && !dx[i])
            return false;
    return true;
}

TS_OP(attention_op) = {
    .name = "attention",
    .attrs_size = sizeof(Masking),
    .promotion = PROMOTE_KERNEL,
    .unpromoted = 1U << OPERANDS,
    .infer = attention_infer,
    .primitive = PRIM_ATTENTION,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse_all = attention_reverse,
    .forward = attention_forward,
    .batch = ts_batch_stacks,
};

TS_OP(attention_grad_op) = {
    .name = "attention_grad",
    .attrs_size = sizeof(Masking),
    .promotion = PROMOTE_KERNEL,
    .unpromoted = 1U << (ATTENTION_DY + 1),
    .results = ts_three_results,
    .infer = attention_infer,
    .primitive = PRIM_ATTENTION_GRAD,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse_all = attention_grad_reverse,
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
    if (!ts_is_float(dtype))
        return ts_fail("q, k and v must be real numbers, got %s", ts_dtype_name(dtype));
    return true;
}

static Tensor *broadcast_mask(Tensor *mask, int64_t queries, int64_t keys) {
    if (mask->dtype != TS_BOOL)
        return ts_fail_null("the mask must be bool, and true where a query attends, got %s",
                            ts_dtype_name(mask->dtype));
    Shape shape;
    bool broadcasts = ts_shape_broadcast(&mask->shape, TS_SHAPE(queries, keys), &shape);
    if (!broadcasts || shape.dim[shape.rank - 2] != queries || shape.dim[shape.rank - 1] != keys)
        return ts_fail_null("the mask %s does not broadcast to the queries and keys, %s", TS_SHOW(&mask->shape),
                            TS_SHOW(TS_SHAPE(queries, keys)));
    return ts_broadcast_to(mask, &shape);
}

Tensor *ts_attention(Tensor *q, Tensor *k, Tensor *v, bool causal, Tensor *mask) {
    ElementType type;
    if (!q || !k || !v || !ts_common_type((Tensor *[]){q, k, v}, OPERANDS, &type))
        return NULL;
    type = ts_inexact_type(type);
    if (!check_operands(q, k, v, type.dtype))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (mask) {
        mask = ts_tmp(broadcast_mask(mask, ts_dim(q, -2), ts_dim(k, -2)));
        if (!mask)
            return ts_tmp_end(mark, NULL);
    }
    double scale = 1 / sqrt((double)ts_dim(q, -1));
    Tensor *scaled_q = tmp_times(scale, tmp_convert(q, ts_working_type(type)));
    Attention a = {.q = scaled_q, .k = k, .v = v, .mask = mask, .causal = causal};
    Tensor *y = ts_tmp(apply_attention(&attention_op, &a));
    return ts_tmp_end(mark, ts_convert(y, type));
}
