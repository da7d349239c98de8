// Counting numbers in bins, and checking the edges of the bins.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"

enum { BLOCK = 1024 };

bool ts_cpu_check_edges(const Call *call) {
    const double *edges = ts_f64_elements(call->in[1]);
    for (int64_t i = 1; i < call->in[1]->size; i++) {
        double low = edges[i - 1];
        double high = edges[i];
        if (!(low <= high))
            return ts_fail("the edges must rise, but %g comes after %g", high, low);
    }
    return true;
}

// The bin of a value that lies within the edges. If they are evenly spaced, the first guess is nearly always right.
static inline int64_t find_bin(const double *edges, int64_t bins, double scale, double value) {
    double estimate = (value - edges[0]) * scale;
    int64_t guess = estimate < (double)bins ? (int64_t)estimate : bins - 1;
    if (value >= edges[guess] && value < edges[guess + 1])
        return guess;
    int64_t low = 0;
    int64_t high = bins;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (value >= edges[middle])
            low = middle;
        else
            high = middle;
    }
    return low;
}

bool ts_cpu_histogram(const Call *call, Tensor *out) {
    const Tensor *x = call->in[0];
    const double *edges = ts_f64_elements(call->in[1]);
    int64_t *counts = ts_i64_elements(out);
    int64_t bins = out->size;
    assert(x->contiguous && call->in[1]->size == bins + 1);
    memset(counts, 0, ts_bytes(out));
    double low = edges[0];
    double high = edges[bins];
    double scale = (double)bins / (high - low);
    double block[BLOCK];
    Loop to_f64 = ts_kernels->cast->cast[x->dtype][TS_F64];
    for (int64_t first = 0; first < x->size; first += BLOCK) {
        int64_t count = ts_min(BLOCK, x->size - first);
        to_f64(block, x->data + first * ts_dtype_size(x->dtype), NULL, NULL, count);
        for (int64_t i = 0; i < count; i++)
            if (block[i] >= low && block[i] <= high)
                counts[find_bin(edges, bins, scale, block[i])]++;
        if (!ts_keep_going())
            return false;
    }
    return true;
}
