#include "tensor/ops/linalg/ties.h"

#include <math.h>

#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/reduce/reduce.h"

Tensor *ts_tmp_quotient(Tensor *x, Tensor *divisor) {
    return tmp_scale(x, tmp_over(1, divisor));
}

static Tensor *tmp_magnitude(Tensor *x) {
    return tmp_abs(ts_tmp(ts_stop_gradient(x)));
}

static Tensor *tmp_largest_in_matrix(Tensor *x) {
    if (!x)
        return NULL;
    return ts_tmp(ts_amax(x, ts_only_axis(ts_rank(x) - 2) | ts_last_axis(x), true));
}

// LAPACK finds equal values to within a few roundings. In double precision values that merely happen to lie near each
// other are much further apart than that, so there is room for a wide margin. In single precision there is not.
static Tensor *tmp_is_rounding_of(Tensor *x, Tensor *scale) {
    if (!scale)
        return NULL;
    double roundings = scale->dtype == TS_F32 ? 32 : 4096;
    return ts_tmp(ts_less_equal(x, tmp_times(roundings * ts_dtype_epsilon(scale->dtype), scale)));
}

static Tensor *tmp_greater_of_pairs(Tensor *values) {
    Tensor *sizes = tmp_magnitude(values);
    return ts_tmp(ts_maximum(tmp_as_row(sizes), tmp_as_column(sizes)));
}

// For each pair of values, the size whose roundings would make them a tie. LAPACK promises only that of the largest
// value. But in f32 that would tie the small values of any data whose columns have different units, which it finds
// well.
static Tensor *tmp_tie_scale(Tensor *values) {
    if (values->dtype == TS_F32)
        return tmp_greater_of_pairs(values);
    return tmp_largest_in_matrix(tmp_as_row(tmp_magnitude(values)));
}

static Tensor *tmp_is_nonzero(Tensor *x) {
    return ts_tmp(ts_not_equal(x, tmp_float(0)));
}

static Tensor *tmp_either(Tensor *a, Tensor *b) {
    return ts_tmp(ts_or(a, b));
}

static Tensor *tmp_both(Tensor *a, Tensor *b) {
    return ts_tmp(ts_and(a, b));
}

static Tensor *tmp_gaps(Tensor *values) {
    return tmp_sub(tmp_as_row(values), tmp_as_column(values));
}

static Tensor *tmp_off_diagonal(const Tensor *values) {
    Tensor *eye = ts_tmp(ts_eye(ts_strong(TS_BOOL), ts_dim(values, -1)));
    return ts_tmp(ts_not(eye));
}

static Tensor *tmp_over_gaps(Tensor *x, Tensor *gaps, Tensor *off_diagonal) {
    Tensor *divisor = tmp_where(off_diagonal, gaps, tmp_float(1));
    return tmp_where(off_diagonal, ts_tmp_quotient(x, divisor), tmp_float(0));
}

// Two values are tied if they differ by their own roundings, or if both are roundings of their tie scale.
Tensor *ts_tmp_tangent_over_gaps(Tensor *x, Tensor *values) {
    if (!values)
        return NULL;
    Tensor *off_diagonal = tmp_off_diagonal(values);
    Tensor *gaps = tmp_gaps(values);
    Tensor *greater = tmp_greater_of_pairs(values);
    Tensor *close = tmp_is_rounding_of(tmp_magnitude(gaps), greater);
    Tensor *negligible = tmp_is_rounding_of(greater, tmp_tie_scale(values));
    Tensor *tied = tmp_both(off_diagonal, tmp_either(close, negligible));
    return tmp_where(tied, tmp_float(NAN), tmp_over_gaps(x, gaps, off_diagonal));
}

bool ts_is_unused(Tensor *gradient) {
    if (ts_is_traced(gradient) || !ts_is_computed(gradient))
        return false;
    for (int axis = 0; axis < ts_rank(gradient); axis++)
        if (ts_dim(gradient, axis) > 1 && gradient->strides[axis] != 0)
            return false;
    Tensor *first = gradient;
    while (first && ts_rank(first) > 0)
        first = ts_tmp(ts_select(first, 0, 0));
    Tensor *is_nonzero = tmp_is_nonzero(first);
    bool nonzero = true;
    return is_nonzero && ts_holds_anywhere(is_nonzero, &nonzero) && !nonzero;
}

Tensor *ts_tmp_column_weights(Tensor *dv) {
    if (!dv)
        return NULL;
    return ts_tmp(ts_amax(tmp_magnitude(dv), ts_only_axis(ts_rank(dv) - 2), false));
}

// In v f(w) vᴴ a vector gets no gradient where f(w) is 0, as in the logarithm of the identity. So it counts as left out
// only if its value has no gradient either, and another vector has one.
VectorUse ts_vector_use(Tensor *weight, Tensor *d_values) {
    Tensor *in_use = tmp_is_nonzero(weight);
    if (!in_use || ts_is_unused(d_values))
        return (VectorUse){weight, in_use};
    Tensor *any_in_use = ts_tmp(ts_any(in_use, ts_last_axis(in_use), true));
    in_use = tmp_either(in_use, tmp_is_nonzero(d_values));
    return (VectorUse){weight, tmp_either(in_use, ts_tmp(ts_not(any_in_use)))};
}

// An element of x is off by a rounding of its vectors' weights. Over a gap that is itself a rounding of the tie
// scale, that is lost if it rivals the elements that are sound. So the small values of a graded matrix are not ties.
Tensor *ts_tmp_gradient_over_gaps(Tensor *x, Tensor *values, Tensor *rest, const VectorUse *use) {
    if (!values)
        return NULL;
    Tensor *off_diagonal = tmp_off_diagonal(values);
    Tensor *gaps = tmp_gaps(values);
    Tensor *result = tmp_add(tmp_over_gaps(x, gaps, off_diagonal), rest);

    Tensor *distances = tmp_magnitude(gaps);
    Tensor *close = tmp_both(off_diagonal, tmp_is_rounding_of(distances, tmp_tie_scale(values)));
    Tensor *sound = tmp_largest_in_matrix(tmp_where(close, tmp_float(0), tmp_magnitude(result)));
    Tensor *weights = tmp_add(tmp_as_row(use->weight), tmp_as_column(use->weight));
    Tensor *lost = tmp_both(close, tmp_is_rounding_of(tmp_scale(distances, sound), weights));
    Tensor *in_use = tmp_either(tmp_as_row(use->in_use), tmp_as_column(use->in_use));
    return tmp_where(tmp_both(lost, in_use), tmp_float(NAN), result);
}
