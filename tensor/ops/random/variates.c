// Drawing one variate for each element of a tensor of parameters: Poisson counts, and gamma variates with a derivative.
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/random/random.h"

// Applies an operation to real parameters, converted to f64. The draw is its attribute, so it is a function like any
// other, and can be part of a graph.
static Tensor *apply_sampler(const Op *op, RandomStream *stream, Tensor *parameters) {
    if (!parameters)
        return NULL;
    if (!ts_is_real(parameters->dtype))
        return ts_fail_null("the parameters must be real numbers, not %s", ts_dtype_name(parameters->dtype));
    TmpMark mark = ts_tmp_mark();
    Tensor *doubles = tmp_cast(parameters, TS_F64);
    Random draw;
    return ts_tmp_end(mark, doubles ? ts_stream_apply(stream, op, doubles, &draw, &draw) : NULL);
}

TS_OP(poisson_op) = {
    .name = "random_poisson",
    .attrs_size = sizeof(Random),
    .primitive = PRIM_POISSON,
};

Tensor *ts_random_poisson(RandomStream *stream, Tensor *rate) {
    return apply_sampler(&poisson_op, stream, rate);
}

static bool slope_infer(const Call *call, TensorType *out) {
    const Shape *variates = &call->in[1]->shape;
    if (!ts_shape_equal(&out->shape, variates))
        return ts_fail("there are concentrations of shape %s for variates of shape %s", TS_SHOW(&out->shape),
                       TS_SHOW(variates));
    return true;
}

static Tensor *slope_derivative(Tensor *y, Tensor *d, int i) {
    (void)y, (void)d, (void)i;
    return ts_fail_null("a sample of the gamma family has only a first derivative");
}

TS_OP(slope_op) = {
    .name = "log_gamma_slope",
    .infer = slope_infer,
    .primitive = PRIM_LOG_GAMMA_SLOPE,
    .reverse = slope_derivative,
    .forward = slope_derivative,
};

Tensor *ts_log_gamma_slope(Tensor *concentration, Tensor *log_variate) {
    TmpMark mark = ts_tmp_mark();
    Tensor *a = tmp_cast(concentration, TS_F64);
    Tensor *psi = ts_tmp(ts_digamma(tmp_plus(1, a)));
    return ts_tmp_end(mark, TS_APPLY(&slope_op, NULL, a, tmp_cast(log_variate, TS_F64), psi));
}

static Tensor *log_gamma_derivative(Tensor *y, Tensor *d, int i) {
    return ts_scale(d, ts_tmp(ts_log_gamma_slope(ts_input(y, i), y)));
}

TS_OP(log_gamma_op) = {
    .name = "random_log_gamma",
    .attrs_size = sizeof(Random),
    .primitive = PRIM_LOG_GAMMA,
    .keeps = KEEP_INPUTS | KEEP_OUTPUT,
    .reverse = log_gamma_derivative,
    .forward = log_gamma_derivative,
};

Tensor *ts_random_log_gamma(RandomStream *stream, Tensor *concentration) {
    return apply_sampler(&log_gamma_op, stream, concentration);
}
