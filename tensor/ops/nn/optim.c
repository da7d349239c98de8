// A step is one kernel where it can be. Under a transform, and in the dtypes that have no kernel, it is a formula.
#include "tensor/ops/nn/optim.h"

#include <math.h>

#include "tensor/graph/evaluate.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/index/sparse.h"

static bool read_factors(const Optimiser *optimiser, OptimFactors *factors) {
    double step;
    if (!ts_read_float(optimiser->lr, &factors->lr) || !ts_read_float(optimiser->decay, &factors->decay))
        return false;
    if (!ts_read_float(optimiser->b1, &factors->b1) || !ts_read_float(optimiser->b2, &factors->b2))
        return false;
    if (!ts_read_float(optimiser->eps, &factors->eps) || !ts_read_float(optimiser->step, &step))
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
        gradient = tmp_cast(gradient, state[0]->dtype);
    OptimAttrs attrs = {.method = optimiser->method};
    if (!ts_compute(gradient) || !read_factors(optimiser, &attrs.factors))
        return false;
    int count = ts_optim_state_count(optimiser->method);
    for (int i = 0; i < count; i++)
        if (!make_unique(&state[i]))
            return false;
    Tensor *out = ts_tmp(ts_tuple(state, count));
    if (!out)
        return false;
    Tensor *in[] = {gradient, ids};
    Call call = {&step_op, in, ids ? 2 : 1, &attrs};
    return ts_run_primitive(&call, out);
}

// The two parts of a complex number each have their own average, as if they were two parameters.
static Tensor *tmp_square_parts(Tensor *x) {
    if (!x || !ts_is_complex(x->dtype))
        return tmp_square(x);
    return tmp_complex(tmp_square(tmp_real(x)), tmp_square(tmp_imag(x)));
}

static Tensor *tmp_divide_by_root(Tensor *x, Tensor *square, Tensor *eps) {
    if (!x || !square || !ts_is_complex(x->dtype))
        return tmp_div(x, tmp_add(tmp_sqrt(square), eps));
    Tensor *real = tmp_divide_by_root(tmp_real(x), tmp_real(square), eps);
    Tensor *imaginary = tmp_divide_by_root(tmp_imag(x), tmp_imag(square), eps);
    return tmp_complex(real, imaginary);
}

static Tensor *tmp_moving_average(Tensor *beta, Tensor *average, Tensor *x) {
    Tensor *new_part = tmp_mul(tmp_minus(1, beta), x);
    return tmp_add(tmp_mul(beta, average), new_part);
}

// An average that started from 0 is too small by the factor 1 - beta^step.
static Tensor *tmp_bias_corrected(Tensor *average, Tensor *beta, Tensor *step) {
    return tmp_div(average, tmp_minus(1, tmp_pow(beta, step)));
}

// Replaces the borrowed tensors in `state` by those after a step with the gradient g, which are lent.
static void advance_state(const Optimiser *o, Tensor **state, Tensor *g) {
    Tensor *p = state[0];
    Tensor *direction;
    if (o->method == OPTIM_ADAM) {
        state[1] = tmp_moving_average(o->b1, state[1], g);
        state[2] = tmp_moving_average(o->b2, state[2], tmp_square_parts(g));
        Tensor *mean = tmp_bias_corrected(state[1], o->b1, o->step);
        Tensor *square = tmp_bias_corrected(state[2], o->b2, o->step);
        Tensor *decay = tmp_scale(o->decay, p);
        direction = tmp_add(tmp_divide_by_root(mean, square, o->eps), decay);
    } else if (o->method == OPTIM_ADAGRAD) {
        state[1] = tmp_add(state[1], tmp_square_parts(g));
        direction = tmp_divide_by_root(g, state[1], o->eps);
    } else {
        direction = tmp_add(g, tmp_scale(o->decay, p));
        if (o->method == OPTIM_MOMENTUM) {
            state[1] = tmp_add(tmp_mul(o->b1, state[1]), direction);
            direction = state[1];
        }
    }
    state[0] = tmp_sub(p, tmp_mul(o->lr, direction));
}

static bool step_by_formula(const Optimiser *optimiser, Tensor **state, Tensor *ids, Tensor *gradient) {
    int count = ts_optim_state_count(optimiser->method);
    Tensor *next[OPTIM_MAX_STATE] = {0};
    for (int i = 0; i < count; i++) {
        next[i] = state[i];
        if (ids)
            next[i] = ts_tmp(ts_gather(state[i], ids, 0));
        next[i] = tmp_half_to_f32(next[i]);
    }
    if (!next[0])
        return false;
    advance_state(optimiser, next, tmp_convert(gradient, ts_type(next[0])));
    for (int i = 0; i < count; i++) {
        next[i] = tmp_convert(next[i], ts_type(state[i]));
        if (!next[i])
            return false;
    }
    Index rows = {.kind = INDEX_TENSOR, .tensor = ids};
    for (int i = 0; i < count; i++) {
        Tensor *updated = ids ? ts_with(state[i], &rows, 1, next[i], true) : ts_retain(next[i]);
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
    Tensor *ids = NULL;
    Tensor *rows = NULL;
    if (ts_is_sparse(gradient) && !ts_sparse_rows(gradient, &ids, &rows))
        return false;
    bool by_kernel = has_kernel(optimiser, state, gradient);
    if (rows)
        gradient = rows;
    TmpMark mark = ts_tmp_mark();
    bool ok;
    if (by_kernel)
        ok = step_by_kernel(optimiser, state, ids, gradient);
    else
        ok = step_by_formula(optimiser, state, ids, gradient);
    ts_tmp_end(mark, NULL);
    ts_release(ids);
    ts_release(rows);
    return ok;
}
