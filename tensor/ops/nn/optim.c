// A step is one kernel where it can be. Under a transform, and in the dtypes that have no kernel, it is a formula.
#include "tensor/ops/nn/optim.h"

#include <math.h>

#include "tensor/graph/evaluate.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/reduce/reduce.h"

static bool read_factors(const Optimiser *optimiser, OptimFactors *factors) {
    double step;
    if (!ts_read_float(optimiser->lr, &factors->lr) || !ts_read_float(optimiser->decay, &factors->decay) ||
        !ts_read_float(optimiser->b1, &factors->b1) || !ts_read_float(optimiser->b2, &factors->b2) ||
        !ts_read_float(optimiser->eps, &factors->eps) || !ts_read_float(optimiser->step, &step))
        return false;
    factors->first_correction = 1 - pow(factors->b1, step);
    factors->second_correction = sqrt(1 - pow(factors->b2, step));
    return true;
}

// Replaces a reference by one to the same value in memory that may be overwritten.
static bool make_unique(Tensor **place) {
    if (!ts_compute(*place))
        return false;
    if (ts_owns_buffer(*place))
        return true;
    Tensor *copy = ts_contiguous_copy(*place);
    if (!copy)
        return false;
    ts_release(*place);
    *place = copy;
    return true;
}

// Its results are the state itself, so it is run directly, and is never part of a graph.
TS_OP(step_op) = {.name = "optim_step", .attrs_size = sizeof(OptimAttrs), .primitive = PRIM_OPTIM_STEP};

// `ids` is NULL for a dense gradient.
static bool step_by_kernel(const Optimiser *optimiser, Tensor **state, Tensor *ids, Tensor *gradient) {
    gradient = ts_tmp(ts_computed(gradient));
    if (gradient && gradient->dtype != state[0]->dtype)
        gradient = ts_tmp(ts_cast(gradient, state[0]->dtype));
    OptimAttrs attrs = {.method = optimiser->method};
    if (!ts_compute(gradient) || !read_factors(optimiser, &attrs.factors))
        return false;
    int count = ts_optim_state_count(optimiser->method);
    for (int i = 0; i < count; i++)
        if (!make_unique(&state[i]))
            return false;
    Tensor *out = ts_tmp(ts_tuple(state, count));
    Tensor *in[] = {gradient, ids};
    return out && ts_run_primitive(&(Call){&step_op, in, ids ? 2 : 1, &attrs}, out);
}

// The two parts of a complex number each have their own average, as if they were two parameters.
static Tensor *squared(Tensor *x) {
    if (!x || !ts_is_complex(x->dtype))
        return tmp_square(x);
    return ts_tmp(ts_complex(tmp_square(ts_tmp(ts_real(x))), tmp_square(ts_tmp(ts_imag(x)))));
}

static Tensor *divide_by_root(Tensor *x, Tensor *square, Tensor *eps) {
    if (!x || !square || !ts_is_complex(x->dtype))
        return tmp_div(x, tmp_add(ts_tmp(ts_sqrt(square)), eps));
    Tensor *real = divide_by_root(ts_tmp(ts_real(x)), ts_tmp(ts_real(square)), eps);
    return ts_tmp(ts_complex(real, divide_by_root(ts_tmp(ts_imag(x)), ts_tmp(ts_imag(square)), eps)));
}

static Tensor *blend(Tensor *kept, Tensor *old, Tensor *new) {
    return tmp_add(tmp_mul(kept, old), tmp_mul(tmp_minus(1, kept), new));
}

// Replaces borrowed state by temporaries.
static void formula(const Optimiser *o, Tensor **state, Tensor *g) {
    Tensor *p = state[0], *direction;
    if (o->method == OPTIM_ADAM) {
        state[1] = blend(o->b1, state[1], g);
        state[2] = blend(o->b2, state[2], squared(g));
        Tensor *mean = tmp_div(state[1], tmp_minus(1, ts_tmp(ts_pow(o->b1, o->step))));
        Tensor *square = tmp_div(state[2], tmp_minus(1, ts_tmp(ts_pow(o->b2, o->step))));
        direction = tmp_add(divide_by_root(mean, square, o->eps), ts_tmp(ts_scale(o->decay, p)));
    } else if (o->method == OPTIM_ADAGRAD) {
        state[1] = tmp_add(state[1], squared(g));
        direction = divide_by_root(g, state[1], o->eps);
    } else {
        direction = tmp_add(g, ts_tmp(ts_scale(o->decay, p)));
        if (o->method == OPTIM_MOMENTUM)
            direction = state[1] = tmp_add(tmp_mul(o->b1, state[1]), direction);
    }
    state[0] = tmp_sub(p, tmp_mul(o->lr, direction));
}

static bool step_by_formula(const Optimiser *optimiser, Tensor **state, Tensor *ids, Tensor *gradient) {
    int count = ts_optim_state_count(optimiser->method);
    Tensor *next[OPTIM_MAX_STATE] = {0};
    for (int i = 0; i < count; i++)
        next[i] = tmp_widened(ids ? ts_tmp(ts_gather(state[i], ids, 0)) : state[i]);
    formula(optimiser, next, next[0] ? ts_tmp(ts_convert(gradient, ts_type(next[0]))) : NULL);
    for (int i = 0; i < count; i++)
        if (!(next[i] = ts_tmp(ts_convert(next[i], ts_type(state[i])))))
            return false;
    for (int i = 0; i < count; i++) {
        Tensor *updated = ids ? ts_with(state[i], &(Index){.kind = INDEX_TENSOR, .tensor = ids}, 1, next[i], true)
                              : ts_retain(next[i]);
        if (!updated)
            return false;
        ts_release(state[i]);
        state[i] = updated;
    }
    return true;
}

static bool has_kernel(const Optimiser *o, Tensor *const *state, const Tensor *gradient) {
    const Tensor *settings[] = {o->lr, o->decay, o->b1, o->b2, o->eps, o->step, gradient};
    for (size_t i = 0; i < sizeof settings / sizeof(Tensor *); i++)
        if (ts_is_traced(settings[i]))
            return false;
    for (int i = 0; i < ts_optim_state_count(o->method); i++)
        if (ts_is_traced(state[i]) || state[i]->dtype != state[0]->dtype)
            return false;
    return state[0]->dtype == TS_F32 || state[0]->dtype == TS_F64;
}

bool ts_optim_step(const Optimiser *optimiser, Tensor **state, Tensor *gradient) {
    if (!ts_shape_equal(&gradient->shape, &state[0]->shape))
        return ts_fail("the parameter has the shape %s, but its gradient %s", TS_SHOW(&state[0]->shape),
                       TS_SHOW(&gradient->shape));
    for (int i = 1; i < ts_optim_state_count(optimiser->method); i++)
        if (!ts_shape_equal(&state[i]->shape, &state[0]->shape))
            return ts_fail("the parameter has the shape %s, but its state %s", TS_SHOW(&state[0]->shape),
                           TS_SHOW(&state[i]->shape));
    Tensor *ids = NULL, *rows = NULL;
    if (ts_is_sparse(gradient) && !ts_sparse_rows(gradient, &ids, &rows))
        return false;
    TmpMark mark = ts_tmp_mark();
    bool ok = (has_kernel(optimiser, state, gradient) ? step_by_kernel : step_by_formula)(optimiser, state, ids,
                                                                                          rows ? rows : gradient);
    ts_tmp_end(mark, NULL);
    ts_release(ids);
    ts_release(rows);
    return ok;
}

// In double precision, so that large gradients, which are the ones to be clipped, cannot overflow.
static Tensor *sum_of_squares(Tensor *gradient) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = gradient;
    if (ts_is_sparse(x) && (x = ts_tmp(ts_sparse_merge(x))))
        x = ts_sparse_values(x);
    x = ts_tmp(
        ts_convert(ts_tmp(x && ts_is_complex(x->dtype) ? ts_abs(x) : ts_retain(x)), (ElementType){TS_F64, true}));
    return ts_tmp_end(mark, ts_sum(tmp_square(x), TS_EVERY_AXIS, false));
}

bool ts_clip_by_norm(Tensor **gradients, size_t count, Tensor *limit) {
    const double guard = 1e-6; // PyTorch's
    TmpMark mark = ts_tmp_mark();
    Tensor *total = ts_tmp(ts_float(0));
    for (size_t i = 0; i < count; i++)
        if (gradients[i])
            total = tmp_add(total, ts_tmp(sum_of_squares(gradients[i])));
    Tensor *ratio =
        ts_tmp(ts_convert(tmp_div(limit, tmp_plus(guard, ts_tmp(ts_sqrt(total)))), (ElementType){TS_F64, true}));
    Tensor *factor = ts_tmp(ts_minimum(ratio, tmp_number(ratio, 1)));
    bool ok = factor;
    for (size_t i = 0; ok && i < count; i++) {
        if (!gradients[i])
            continue;
        Tensor *scaled = ts_mul(gradients[i], factor);
        ts_release(gradients[i]);
        ok = (gradients[i] = scaled);
    }
    ts_tmp_end(mark, NULL);
    return ok;
}
