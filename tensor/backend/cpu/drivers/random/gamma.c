// Gamma variates, and their derivative by implicit reparameterisation.
#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/random/variates.h"
#include "tensor/core/pool.h"

// If P(a, x) is the distribution function and p its density, a variate at a fixed quantile moves by -(dP/da) / p. The
// functions below give that divided by x. The factor x^a e^-x / Gamma(a) cancels, so nothing underflows.

enum { ASYMPTOTIC_CONCENTRATION = 1000, MAX_TERMS = 1000, TASK_SLOPES = 1024 };

// From the power series of P, for x below a + 1. `psi` is digamma(a + 1).
static double slope_by_series(double a, double x, double log_x, double psi) {
    double term = 1;
    double harmonic = 0;
    double sum = 1;
    double derivative = 0;
    for (int n = 1; n < MAX_TERMS && term > sum * DBL_EPSILON; n++) {
        double inverse = 1 / (a + n);
        term *= x * inverse;
        harmonic += inverse;
        sum += term;
        derivative -= term * harmonic;
    }
    return ((psi - log_x) * sum - derivative) / a;
}

// From the continued fraction of 1 - P, by Lentz's method. Each quantity carries the derivative of its logarithm.
static double slope_by_fraction(double a, double x, double log_x, double psi) {
    double b = x + 1 - a;
    double c = INFINITY;
    double d = 1 / b;
    double fraction = d;
    double c_rate = 0;
    double d_rate = d;
    double fraction_rate = d;
    for (int n = 1; n < MAX_TERMS; n++) {
        double numerator = n * (a - n);
        b += 2;
        double next_d = 1 / (b + numerator * d);
        double next_c = b + numerator / c;
        d_rate = (1 - d * (n + numerator * d_rate)) * next_d;
        c_rate = ((n - numerator * c_rate) / c - 1) / next_c;
        d = next_d;
        c = next_c;
        fraction *= c * d;
        fraction_rate += c_rate + d_rate;
        if (fabs(c * d - 1) + fabs(c_rate + d_rate) < 8 * DBL_EPSILON)
            break;
    }
    return (log_x - (psi - 1 / a) + fraction_rate) * fraction;
}

// The first two terms of the expansion for a large concentration. The relative error is below 0.02 / a^2.
static double slope_by_expansion(double a, double log_x) {
    double log_ratio = log_x - log(a);
    double leading = 1; // the limit at 0
    if (log_ratio != 0)
        leading = log_ratio / expm1(log_ratio);
    return leading * (1 + 1 / (6 * a)) / a;
}

static double slope(double a, double log_x, double psi) {
    if (!(a > 0) || isnan(log_x))
        return NAN;
    if (a >= ASYMPTOTIC_CONCENTRATION)
        return slope_by_expansion(a, log_x);
    double x = exp(log_x);
    if (x < a + 1)
        return slope_by_series(a, x, log_x, psi);
    return slope_by_fraction(a, x, log_x, psi);
}

typedef struct {
    const double *concentration, *log_variate, *psi;
    double *out;
    int64_t count;
} SlopeJob;

static void slope_task(void *context, int64_t task, int worker) {
    (void)worker;
    const SlopeJob *job = context;
    for (int64_t i = task * TASK_SLOPES; i < ts_min(job->count, (task + 1) * TASK_SLOPES); i++)
        job->out[i] = slope(job->concentration[i], job->log_variate[i], job->psi[i]);
}

bool ts_cpu_log_gamma_slope(const Call *call, Tensor *out) {
    SlopeJob job = {.concentration = ts_f64_elements(call->in[0]),
                    .log_variate = ts_f64_elements(call->in[1]),
                    .psi = ts_f64_elements(call->in[2]),
                    .out = ts_f64_elements(out),
                    .count = out->size};
    return ts_parallel(ts_pieces(out->size, TASK_SLOPES), slope_task, &job);
}

// Marsaglia and Tsang's method, for a concentration of at least 1.
static double large_variate(RandomReader *reader, double a) {
    assert(a >= 1);
    double d = a - 1.0 / 3;
    double c = 1 / sqrt(9 * d);
    for (;;) {
        double z = ts_reader_normal(reader);
        double root = 1 + c * z;
        if (root <= 0)
            continue;
        double v = root * root * root;
        double u = ts_reader_unit(reader);
        double square = z * z;
        if (u < 1 - 0.0331 * square * square || log(u) < square / 2 + d * (1 - v + log(v)))
            return d * v;
    }
}

static double log_variate(RandomReader *reader, double a) {
    if (!(a > 0))
        return NAN;
    if (isinf(a))
        return INFINITY;
    if (a >= 1)
        return log(large_variate(reader, a));
    // A variate for a is one for a + 1, times a uniform to the power 1 / a.
    double boosted = log(large_variate(reader, a + 1));
    return fmax(boosted + log(ts_reader_unit(reader)) / a, -DBL_MAX);
}

bool ts_cpu_log_gamma(const Call *call, Tensor *out) {
    return ts_sample_each(call, out, log_variate);
}
