// Finding values in a vector.
#include "tensor/ops/reduce/search.h"

#include <float.h>

#include "tensor/backend/primitives/reduce.h"
#include "tensor/ops/elementwise/times.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/formula.h"

static bool search_infer(const Call *call, TensorType *out) {
    out->type = (ElementType){TS_I64, call->in[0]->weak && call->in[1]->weak};
    out->shape = call->in[1]->shape;
    return true;
}

static Tensor *search_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    TmpMark mark = ts_tmp_mark();
    Tensor *values = call->in[0];
    if (ts_rank(values) > 1) // One vector can serve all the examples.
        values = tmp_batched_input(call, batched, 0, 0);
    Tensor *x = tmp_batched_input(call, batched, 1, 0);
    return ts_tmp_end(mark, TS_APPLY(call->op, call->attrs, values, x));
}

TS_OP(search_op) = {
    .name = "search",
    .attrs_size = sizeof(SearchAttrs),
    .promotion = PROMOTE_COMMON,
    .infer = search_infer,
    .primitive = PRIM_SEARCH,
    .batch = search_batch,
};

static bool fits_i64(const Tensor *x) {
    return ts_is_integer(x->dtype) && x->dtype != TS_U64;
}

static Tensor *search(Tensor *values, Tensor *x, SearchAttrs attrs) {
    if (!values || !x)
        return NULL;
    if (ts_rank(values) != 1)
        return ts_fail_null("the values to search must be a vector, but have shape %s", TS_SHOW(&values->shape));
    TmpMark mark = ts_tmp_mark();
    // An empty operand takes the other's type, so that `[]` goes with text too.
    if (values->size == 0) {
        values = ts_tmp(ts_new(ts_type(x), &values->shape));
    } else if (x->size == 0) {
        x = ts_tmp(ts_new(ts_type(values), &x->shape));
    } else if (fits_i64(values) && fits_i64(x) && values->weak != x->weak) {
        // Looking for a number that a narrow dtype cannot hold is no error.
        values = tmp_cast(values, TS_I64);
        x = tmp_cast(x, TS_I64);
    }
    if (ts_is_time(values) || ts_is_time(x)) {
        values = ts_tmp_time_keys(tmp_cast(values, TS_DATETIME));
        x = ts_tmp_time_keys(tmp_cast(x, TS_DATETIME));
    }
    return ts_tmp_end(mark, TS_APPLY(&search_op, &attrs, values, x));
}

// Promotion could round integers into each other. So x takes the type of the values, and what that changes is not
// found.
static Tensor *index_of_other_kind(Tensor *values, Tensor *x, int64_t missing) {
    TmpMark mark = ts_tmp_mark();
    Tensor *converted = tmp_convert(x, (ElementType){values->dtype, values->weak && x->weak});
    Tensor *positions = ts_tmp(ts_index_of(values, converted, missing));
    return ts_tmp_end(mark, ts_where(tmp_equal(converted, x), positions, tmp_int(missing)));
}

static bool are_integer_and_float(const Tensor *a, const Tensor *b) {
    return ts_is_integer(a->dtype) && ts_is_float(b->dtype);
}

Tensor *ts_index_of(Tensor *values, Tensor *x, int64_t missing) {
    if (values && x && (are_integer_and_float(values, x) || are_integer_and_float(x, values)))
        return index_of_other_kind(values, x, missing);
    return search(values, x, (SearchAttrs){.missing = missing, .hashed = true});
}

// An integer goes where the least double does that is not below it.
static Tensor *search_among_floats(Tensor *sorted, Tensor *x) {
    ElementType wide = {TS_F64, sorted->weak && x->weak};
    Tensor *nearest = tmp_convert(x, wide);
    Tensor *next =
        tmp_add(nearest, tmp_times(0.6 * DBL_EPSILON, tmp_abs(nearest))); // The sum rounds to the next double.
    return ts_searchsorted(tmp_convert(sorted, wide), tmp_where(tmp_less(nearest, x), next, nearest));
}

// A float goes where its ceiling does. If that is too large for the integers, or NaN, it goes last.
static Tensor *search_among_integers(Tensor *sorted, Tensor *x) {
    Tensor *ceiling = tmp_convert(ts_tmp(ts_ceil(x)), (ElementType){sorted->dtype, sorted->weak && x->weak});
    Tensor *fits = ts_tmp(ts_less_equal(x, ceiling));
    return ts_where(fits, ts_tmp(ts_searchsorted(sorted, ceiling)), tmp_int(sorted->size));
}

Tensor *ts_searchsorted(Tensor *sorted, Tensor *x) {
    TmpMark mark = ts_tmp_mark();
    if (sorted && x && are_integer_and_float(sorted, x))
        return ts_tmp_end(mark, search_among_integers(sorted, x));
    if (sorted && x && are_integer_and_float(x, sorted))
        return ts_tmp_end(mark, search_among_floats(sorted, x));
    return ts_tmp_end(mark, search(sorted, x, (SearchAttrs){0}));
}
