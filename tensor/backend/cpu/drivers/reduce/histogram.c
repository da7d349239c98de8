// Counting numbers in bins, and checking the edges of the bins.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"

enum { BLOCK = 1024 };

// A number as the nearest double, and what a 64-bit integer exceeds that by. Rounding keeps numbers in order, so the
// second part only breaks ties.
typedef struct {
    double nearest;
    int64_t excess;
} ExactNumber;

static ExactNumber exact_element(const Tensor *x, int64_t i) {
    const char *element = x->data + i * ts_dtype_size(x->dtype);
    ExactNumber number = {ts_load_f64(x->dtype, element), 0};
    if (!ts_is_wide_integer(x->dtype) || fabs(number.nearest) < 0x1p53)
        return number;
    // The double may be just out of the integers' range. Half of it is not, and the difference wraps to the right one.
    uint64_t half = number.nearest < 0 ? (uint64_t)(int64_t)(number.nearest / 2) : (uint64_t)(number.nearest / 2);
    number.excess = (int64_t)(*(const uint64_t *)(const void *)element - 2 * half);
    return number;
}

static bool is_at_most(ExactNumber a, ExactNumber b) {
    return a.nearest < b.nearest || (a.nearest == b.nearest && a.excess <= b.excess);
}

bool ts_cpu_check_edges(const Call *call) {
    const Tensor *edges = call->in[1];
    for (int64_t i = 1; i < edges->size; i++) {
        ExactNumber low = exact_element(edges, i - 1);
        ExactNumber high = exact_element(edges, i);
        if (!is_at_most(low, high))
            return ts_fail("the edges must rise, but %g comes after %g", high.nearest, low.nearest);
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

static bool count_as_doubles(const Tensor *x, const double *edges, int64_t *counts, int64_t bins) {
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

static bool count_exactly(const Tensor *x, const Tensor *edges, int64_t *counts, int64_t bins) {
    ExactNumber first = exact_element(edges, 0);
    ExactNumber last = exact_element(edges, bins);
    for (int64_t i = 0; i < x->size; i++) {
        if (i % BLOCK == 0 && !ts_keep_going())
            return false;
        ExactNumber value = exact_element(x, i);
        if (!is_at_most(first, value) || !is_at_most(value, last))
            continue;
        int64_t low = 0;
        int64_t high = bins;
        while (high - low > 1) {
            int64_t middle = low + (high - low) / 2;
            if (is_at_most(exact_element(edges, middle), value))
                low = middle;
            else
                high = middle;
        }
        counts[low]++;
    }
    return true;
}

// Rounding an integer can change its bin only at an edge so large that the doubles there are further apart than 1.
static bool needs_exact_comparison(DType elements, DType edge_dtype, const double *edges, int64_t count) {
    if (!ts_is_wide_integer(elements) && !ts_is_wide_integer(edge_dtype))
        return false;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(edges[i]) && fabs(edges[i]) >= 0x1p53)
            return true;
    return false;
}

bool ts_cpu_histogram(const Call *call, Tensor *out) {
    const Tensor *x = call->in[0];
    const Tensor *edges = call->in[1];
    int64_t *counts = ts_i64_elements(out);
    int64_t bins = out->size;
    assert(x->contiguous && edges->size == bins + 1);
    memset(counts, 0, ts_bytes(out));
    double *rounded = ts_alloc_array((size_t)edges->size, sizeof *rounded);
    if (!rounded)
        return false;
    ts_kernels->cast->cast[edges->dtype][TS_F64](rounded, edges->data, NULL, NULL, edges->size);
    bool ok;
    if (needs_exact_comparison(x->dtype, edges->dtype, rounded, edges->size))
        ok = count_exactly(x, edges, counts, bins);
    else
        ok = count_as_doubles(x, rounded, counts, bins);
    ts_free(rounded);
    return ok;
}
