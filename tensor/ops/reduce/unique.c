// The distinct elements of a tensor. Each way to find them takes a vector, and gives the values, the inverse and the
// counts as a tuple.
#include "tensor/ops/elementwise/times.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/scan.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/join.h"

// A shorter vector is ranked, which takes the fewest operations.
enum { MIN_LONG_VECTOR = 2048 };

static ElementType count_type(const Tensor *x) {
    return (ElementType){TS_I64, x->weak};
}

static bool rank_infer(const Call *call, TensorType *out) {
    out->type = count_type(call->in[0]);
    return true;
}

TS_OP(rank_op) = {.name = "unique", .infer = rank_infer, .primitive = PRIM_RANK_DISTINCT};
TS_OP(lazy_rank_op) = {.name = "unique_inverse",
                       .infer = rank_infer,
                       .primitive = PRIM_RANK_DISTINCT,
                       .lazy = true,
                       .keeps = KEEP_INPUTS | KEEP_NODE};
TS_OP(firsts_op) = {.name = "first_positions",
                    .attrs_size = sizeof(TensorType),
                    .infer = ts_infer_from_attrs,
                    .primitive = PRIM_FIRST_POSITIONS};

// This serves every dtype. The values are gathered, which gives them their gradients.
static Tensor *unique_by_ranking(Tensor *x) {
    Tensor *ranks = ts_tmp(TS_APPLY(&rank_op, NULL, ts_tmp(ts_computed(x))));
    Tensor *counts = ts_tmp(ts_bincount(ranks, -1));
    if (!counts)
        return NULL;
    TensorType positions = {ts_strong(TS_I64), counts->shape};
    Tensor *firsts = ts_tmp(TS_APPLY(&firsts_op, &positions, ranks));
    return ts_tuple((Tensor *[]){ts_tmp(ts_gather(x, firsts, 0)), ranks, counts}, 3);
}

// Sorting elements is several times quicker than sorting positions, so the inverse waits until it is needed.
static Tensor *unique_by_sorting(Tensor *x) {
    Tensor *sorted = ts_tmp(ts_sort(x, 0, false));
    Tensor *earlier = tmp_slice(sorted, 0, 0, x->size - 1, 1);
    Tensor *later = tmp_slice(sorted, 0, 1, x->size - 1, 1);
    Tensor *differs = ts_tmp(ts_not_equal(earlier, later));
    if (ts_is_float(x->dtype)) // Only NaNs come after a NaN.
        differs = ts_tmp(ts_and(differs, tmp_equal(earlier, earlier)));
    Tensor *yes = tmp_full(ts_strong(TS_BOOL), TS_SHAPE(1), 1);
    Tensor *is_bound = ts_tmp(ts_concat((Tensor *[]){yes, differs, yes}, 3, 0));
    Tensor *bounds = ts_tmp(ts_flatten(ts_tmp(ts_nonzero(is_bound)), 0));
    if (!bounds)
        return NULL;
    Tensor *starts = tmp_slice(bounds, 0, 0, bounds->size - 1, 1);
    Tensor *ends = tmp_slice(bounds, 0, 1, bounds->size - 1, 1);
    Tensor *values = sorted;
    if (bounds->size - 1 < x->size)
        values = ts_tmp(ts_gather(sorted, starts, 0));
    Tensor *counts = tmp_convert(tmp_sub(ends, starts), count_type(x));
    return ts_tuple((Tensor *[]){values, ts_tmp(TS_APPLY(&lazy_rank_op, NULL, ts_tmp(ts_computed(x)))), counts}, 3);
}

// For integers from `base` on, of which fewer than `span` can occur.
static Tensor *unique_by_counting(Tensor *x, int64_t base, int64_t span) {
    Tensor *ids = x;
    if (base != 0 || x->dtype == TS_BOOL)
        ids = tmp_sub(tmp_cast(x, TS_I64), tmp_int(base));
    Tensor *all_counts = tmp_cast(ts_tmp(ts_bincount(ids, span)), TS_I64);
    Tensor *occurs = tmp_cast(all_counts, TS_BOOL);
    Tensor *found = ts_tmp(ts_flatten(ts_tmp(ts_nonzero(occurs)), 0));
    Tensor *values = tmp_convert(tmp_add(found, tmp_int(base)), ts_type(x));
    Tensor *ranks = tmp_convert(tmp_sub(ts_tmp(ts_cumsum(occurs, 0)), tmp_int(1)), count_type(x));
    Tensor *counts = tmp_convert(ts_tmp(ts_gather(all_counts, found, 0)), count_type(x));
    return ts_tuple((Tensor *[]){values, ts_tmp(ts_gather(ranks, ids, 0)), counts}, 3);
}

static Tensor *unique_integers(Tensor *x) {
    int64_t least, greatest;
    if (!ts_read_int(tmp_as_i64(ts_tmp(ts_amin(x, TS_EVERY_AXIS, false))), &least) ||
        !ts_read_int(tmp_as_i64(ts_tmp(ts_amax(x, TS_EVERY_AXIS, false))), &greatest))
        return NULL;
    if (least >= 0 && greatest < x->size)
        return unique_by_counting(x, 0, greatest + 1);
    if ((uint64_t)greatest - (uint64_t)least < (uint64_t)x->size)
        return unique_by_counting(x, least, greatest - least + 1);
    return unique_by_sorting(x);
}

static Tensor *unique_of_vector(Tensor *x) {
    if (!x)
        return NULL;
    if (ts_is_time(x)) {
        Tensor *parts = ts_tmp(unique_of_vector(ts_tmp_time_keys(x)));
        Tensor *values = ts_tmp_times_of_keys(tmp_result(parts, 0));
        return ts_tuple((Tensor *[]){values, tmp_result(parts, 1), tmp_result(parts, 2)}, 3);
    }
    if (x->size < MIN_LONG_VECTOR || !ts_is_real(x->dtype) || ts_is_traced(x))
        return unique_by_ranking(x);
    if (!ts_compute(x))
        return NULL;
    if (ts_is_exact(x->dtype) && x->dtype != TS_U64)
        return unique_integers(x);
    return unique_by_sorting(x);
}

static Tensor *unique_parts(Tensor *x) {
    Tensor *parts = ts_tmp(unique_of_vector(ts_tmp(ts_flatten(x, 0))));
    if (!parts || ts_rank(x) == 1)
        return ts_retain(parts);
    Tensor *inverse = tmp_reshape(tmp_result(parts, 1), &x->shape);
    return ts_tuple((Tensor *[]){tmp_result(parts, 0), inverse, tmp_result(parts, 2)}, 3);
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
