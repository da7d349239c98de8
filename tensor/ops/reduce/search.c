// Finding values, and the distinct ones among them.
#include "tensor/ops/reduce/search.h"

#include "tensor/backend/primitives/reduce.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"

static bool rank_infer(const Call *call, TensorType *out) {
    out[0].type = out[1].type = (ElementType){TS_I64, call->in[0]->weak};
    out[1].shape.rank = 0;
    return true;
}

TS_OP(rank_op) = {.name = "unique", .results = ts_two_results, .infer = rank_infer, .primitive = PRIM_RANK_DISTINCT};
TS_OP(firsts_op) = {.name = "first_positions",
                    .attrs_size = sizeof(TensorType),
                    .infer = ts_infer_from_attrs,
                    .primitive = PRIM_FIRST_POSITIONS};

// The values, the inverse and the counts, as a tuple. The values are gathered, which gives them their gradients.
static Tensor *unique_parts(Tensor *x) {
    Tensor *flat = ts_tmp(ts_flatten(x, 0));
    Tensor *ranking = ts_tmp(TS_APPLY(&rank_op, NULL, ts_tmp(ts_computed(flat))));
    Tensor *ranks = tmp_result(ranking, 0);
    int64_t count;
    if (!ts_read_int(tmp_result(ranking, 1), &count))
        return NULL;
    Tensor *firsts = ts_tmp(TS_APPLY(&firsts_op, (&(TensorType){ts_strong(TS_I64), {1, {count}}}), ranks));
    Tensor *values = ts_tmp(ts_gather(flat, firsts, 0));
    Tensor *inverse = ts_tmp(ts_reshape(ranks, &x->shape));
    Tensor *counts = ts_tmp(ts_bincount(ranks, count));
    return ts_tuple((Tensor *[]){values, inverse, counts}, 3);
}

bool ts_unique(Tensor *x, Tensor **values, Tensor **inverse, Tensor **counts) {
    TmpMark mark = ts_tmp_mark();
    Tensor *parts = ts_tmp(unique_parts(x));
    *values = ts_result(parts, 0);
    *inverse = ts_result(parts, 1);
    *counts = ts_result(parts, 2);
    ts_tmp_end(mark, NULL);
    return parts != NULL;
}

static bool lookup_infer(const Call *call, TensorType *out) {
    out->type = (ElementType){TS_I64, call->in[0]->weak && call->in[1]->weak};
    out->shape = call->in[1]->shape;
    return true;
}

static Tensor *lookup_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    TmpMark mark = ts_tmp_mark();
    Tensor *values = ts_rank(call->in[0]) == 1 ? call->in[0] : ts_tmp(ts_batched_input(call, batched, 0, 0));
    return ts_tmp_end(mark, TS_APPLY(call->op, call->attrs, values, ts_tmp(ts_batched_input(call, batched, 1, 0))));
}

TS_OP(lookup_op) = {
    .name = "search",
    .attrs_size = sizeof(SearchAttrs),
    .promotion = PROMOTE_COMMON,
    .infer = lookup_infer,
    .primitive = PRIM_SEARCH,
    .batch = lookup_batch,
};

static Tensor *search(Tensor *values, Tensor *x, SearchAttrs lookup) {
    if (!values || !x)
        return NULL;
    if (ts_rank(values) != 1)
        return ts_fail_null("the values to search must be a vector, but have shape %s", TS_SHOW(&values->shape));
    TmpMark mark = ts_tmp_mark();
    if (values->size == 0) {
        values = ts_tmp(ts_new(ts_type(x), &values->shape));
    } else if (x->size == 0) {
        x = ts_tmp(ts_new(ts_type(values), &x->shape));
    } else if (ts_is_integer(values->dtype) && ts_is_integer(x->dtype) && values->weak != x->weak &&
               values->dtype != TS_U64 && x->dtype != TS_U64) {
        // Looking for a number that a narrow dtype cannot hold is no error.
        values = ts_tmp(ts_cast(values, TS_I64));
        x = ts_tmp(ts_cast(x, TS_I64));
    }
    return ts_tmp_end(mark, TS_APPLY(&lookup_op, &lookup, values, x));
}

Tensor *ts_index_of(Tensor *values, Tensor *x, int64_t missing) {
    return search(values, x, (SearchAttrs){missing, true});
}

Tensor *ts_searchsorted(Tensor *sorted, Tensor *x) {
    return search(sorted, x, (SearchAttrs){0});
}
