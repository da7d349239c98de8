#include "tensor/ops/reduce/squares.h"

#include <float.h>

#include "tensor/ops/reduce/fold.h"
#include "tensor/ops/reduce/scaling.h"
#include "tensor/ops/shape/formula.h"

// The gradient of a sum of squares, given what was squared.
static Tensor *quadratic_gradient(Tensor *y, Tensor *dy, Tensor *squared) {
    Tensor *share = ts_tmp(ts_div_number(dy, ts_axes_of_fold(y).divisor / 2));
    return ts_scale(ts_tmp_unreduced(y, share), squared);
}

// That of its root, which is the same for any multiple of what was squared. The root is taken anew, of a multiple that
// is near 1, since y may have overflowed or have few digits left where the gradient is an ordinary number.
static Tensor *root_gradient(Tensor *y, Tensor *dy, Tensor *multiple) {
    FoldAxes axes = ts_axes_of_fold(y);
    SquareSum sum = {.divisor = axes.divisor, .root = true};
    Tensor *root = ts_tmp(ts_sum_of_squares(multiple, ts_folded_axes(axes), false, sum));
    Tensor *inverse = tmp_if_zero(root, 0, tmp_over(1 / axes.divisor, root));
    return ts_scale(ts_tmp_unreduced(y, tmp_scale(dy, inverse)), multiple);
}

static Tensor *tmp_scaled_distances(Tensor *y, Tensor *scale) {
    Tensor *scaled = tmp_mul(ts_input(y, 0), ts_tmp_unreduced(y, scale));
    return ts_tmp(ts_centred(scaled, ts_folded_axes(ts_axes_of_fold(y))));
}

static Tensor *squares_reverse(Tensor *y, Tensor *dy, int i) {
    return quadratic_gradient(y, dy, ts_input(y, i));
}

static Tensor *norm_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *least = tmp_number(y, y->dtype == TS_F32 ? FLT_MIN : DBL_MIN);
    Tensor *greatest = tmp_number(y, y->dtype == TS_F32 ? FLT_MAX : DBL_MAX);
    Tensor *length = ts_tmp(ts_clip(ts_tmp(ts_stop_gradient(y)), least, greatest));
    return root_gradient(y, dy, tmp_div(ts_input(y, i), ts_tmp_unreduced(y, length)));
}

// The distance between two finite numbers overflows by a factor of 2 at most.
static Tensor *variance_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    Tensor *scale = ts_tmp(ts_unit_scale(y, 1));
    return quadratic_gradient(y, tmp_scale(dy, tmp_over(1, scale)), tmp_scaled_distances(y, scale));
}

static Tensor *deviation_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    Tensor *scale = ts_tmp(ts_unit_scale(y, TS_ANY_EXPONENT));
    return root_gradient(y, dy, tmp_scaled_distances(y, scale));
}

#define SQUARES_OP \
    .attrs_size = sizeof(FoldAxes), .infer = ts_infer_fold, .keeps = KEEP_INPUTS | KEEP_OUTPUT, .batch = ts_batch_fold
TS_OP(squares_op) = {.name = "sum_of_squares", SQUARES_OP, .fold = FOLD_SQUARES, .reverse = squares_reverse};
TS_OP(norm_op) = {.name = "norm", SQUARES_OP, .fold = FOLD_NORM, .reverse = norm_reverse};
TS_OP(variance_op) = {.name = "var", SQUARES_OP, .fold = FOLD_VARIANCE, .reverse = variance_reverse};
TS_OP(deviation_op) = {.name = "std", SQUARES_OP, .fold = FOLD_DEVIATION, .reverse = deviation_reverse};

static Tensor *tmp_fold_squares(Tensor *x, Axes axes, bool keepdims, SquareSum sum) {
    static const Op *const ops[2][2] = {{&squares_op, &norm_op}, {&variance_op, &deviation_op}};
    Folding folding = {.op = ops[sum.centred][sum.root], .divisor = sum.divisor, .gaps = GAPS_AT_ONCE};
    return ts_tmp_fold_axes(&folding, x, axes, keepdims);
}

// The folds that centre take only real numbers.
static Tensor *tmp_complex_spread(Tensor *z, Axes axes, bool keepdims, SquareSum sum) {
    if (!sum.root) {
        Tensor *of_real = tmp_fold_squares(tmp_real(z), axes, keepdims, sum);
        return tmp_add(of_real, tmp_fold_squares(tmp_imag(z), axes, keepdims, sum));
    }
    // The distances between halves cannot overflow.
    Tensor *half_distances = ts_tmp(ts_centred(tmp_times(0.5, z), axes));
    return tmp_fold_squares(half_distances, axes, keepdims, (SquareSum){.divisor = sum.divisor / 4, .root = true});
}

Tensor *ts_sum_of_squares(Tensor *x, Axes axes, bool keepdims, SquareSum sum) {
    if (!x)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (sum.centred && ts_is_complex(x->dtype))
        return ts_tmp_end(mark, ts_retain(tmp_complex_spread(x, axes, keepdims, sum)));
    return ts_tmp_end(mark, ts_retain(tmp_fold_squares(x, axes, keepdims, sum)));
}
