// Poisson counts.
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/random/variates.h"

static const double SMALL_RATE = 10;
// Beyond this the terms of the logarithm of a probability cancel too much, and the distribution is all but normal.
static const double HUGE_RATE = 1e11;

// Walks up the distribution function. A uniform beyond what rounding lets that reach is drawn again.
static double count_by_inversion(RandomReader *reader, double rate) {
    for (;;) {
        double rest = ts_reader_unit(reader);
        double probability = exp(-rate);
        for (int count = 0; probability > 0; count++) {
            rest -= probability;
            if (rest <= 0)
                return count;
            probability *= rate / (count + 1);
        }
    }
}

static double log_probability(double count, double rate) {
    int sign;
    return count * log(rate) - rate - lgamma_r(count + 1, &sign);
}

// Hörmann's transformed rejection with a squeeze (PTRS).
static double count_by_rejection(RandomReader *reader, double rate) {
    double b = 0.931 + 2.53 * sqrt(rate);
    double a = 0.02483 * b - 0.059;
    double hat_area = 1.1239 + 1.1328 / (b - 3.4);
    double squeeze = 0.9277 - 3.6224 / (b - 2);
    for (;;) {
        double u = ts_reader_unit(reader) - 0.5;
        double v = ts_reader_unit(reader);
        double margin = 0.5 - fabs(u);
        double count = floor((2 * a / margin + b) * u + rate + 0.43);
        if (margin >= 0.07 && v <= squeeze)
            return count;
        if (count < 0 || (margin < 0.013 && v > margin))
            continue;
        if (log(v * hat_area / (a / (margin * margin) + b)) <= log_probability(count, rate))
            return count;
    }
}

static double poisson_count(RandomReader *reader, double rate) {
    if (!(rate >= 0))
        return NAN;
    if (isinf(rate))
        return INFINITY;
    if (rate > HUGE_RATE)
        return round(rate + sqrt(rate) * ts_reader_normal(reader));
    if (rate < SMALL_RATE)
        return count_by_inversion(reader, rate);
    return count_by_rejection(reader, rate);
}

bool ts_cpu_poisson(const Call *call, Tensor *out) {
    return ts_sample_each(call, out, poisson_count);
}
