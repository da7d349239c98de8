// Random tensors. Each function takes one draw, and gives the same result for every thread count.
#ifndef TENSOR_OPS_RANDOM_RANDOM_H
#define TENSOR_OPS_RANDOM_RANDOM_H

#include "tensor/graph/op.h"
#include "tensor/ops/random/stream.h"

// Independent numbers (random.c), of a float or complex dtype. Uniform ones are at least 0 and below 1. A complex
// normal number has variance 1 in all, and truncated ones are real and within 2 of 0.
Tensor *ts_random_uniform(RandomStream *stream, DType dtype, const Shape *shape);
Tensor *ts_random_normal(RandomStream *stream, DType dtype, const Shape *shape);
Tensor *ts_random_truncated_normal(RandomStream *stream, DType dtype, const Shape *shape);

// The numbers of ts_random_uniform, in f32 or f64, for samplers whose rare events lie at the ends of the interval. Near
// an end they have 52 more random bits, and so are never 0. Since floats are sparse near 1, a u there is given as the
// negative number u - 1.
Tensor *ts_random_fine_uniform(RandomStream *stream, DType dtype, const Shape *shape);

// i64 from `low` up to but not including `high`.
Tensor *ts_random_integers(RandomStream *stream, int64_t low, int64_t high, const Shape *shape);

// The same from a stream that is being traced, for bounds of rank 0 that may be symbolic.
Tensor *ts_random_integers_traced(RandomStream *stream, Tensor *low, Tensor *high, const Shape *shape);

// The i64 from 0 to n - 1, in a random order.
Tensor *ts_random_permutation(RandomStream *stream, int64_t n);

// Zeroes each element with probability `rate`, and scales the others so that the mean is kept.
Tensor *ts_dropout(RandomStream *stream, Tensor *x, double rate);

// Chooses among the classes on the last axis of `weights` (categorical.c), which need not be normalised and may be
// given as logarithms. The shape of `uniforms` ends with the other axes of `weights`, and is that of the i64 result.
// Each uniform in [0, 1) picks the class at that fraction of the total weight, which is never one of weight 0.
Tensor *ts_categorical(Tensor *weights, bool logarithms, Tensor *uniforms);

// The logarithm of a gamma variate of rate 1 for each concentration (variates.c), in f64, because small concentrations
// give variates too close to 0 for any float. It has a first derivative, by implicit reparameterisation.
Tensor *ts_random_log_gamma(RandomStream *stream, Tensor *concentration);

// That derivative: how a variate's logarithm moves with the concentration, if its quantile stays the same.
Tensor *ts_log_gamma_slope(Tensor *concentration, Tensor *log_variate);

// A Poisson count for each rate, in f64. Here and above, a parameter out of range gives NaN.
Tensor *ts_random_poisson(RandomStream *stream, Tensor *rate);

#endif
