// The softmax family for one float type. Each row is shifted by its maximum, so that exp cannot overflow.

#define LOG BY_WIDTH(logf, log)

// A NaN need not be noticed here, since it reaches the whole row through the sum.
ALWAYS_INLINE Real V(row_max)(const Real *x, int64_t length) {
    if (length <= LANES)
        return V(greatest)(V(load_padded)(x, length, -INFINITY));
    Vec best = V(load)(x + length - LANES);
    int64_t i = 0;
    for (; i + 2 * LANES <= length; i += 2 * LANES)
        best = V(max)(best, V(max)(V(load)(x + i), V(load)(x + i + LANES)));
    if (i + LANES < length)
        best = V(max)(best, V(load)(x + i));
    return V(greatest)(best);
}

// The passes over a row are short of either arithmetic or memory traffic. Fetching the next row during the one with exp
// lets the two overlap.
ALWAYS_INLINE void V(fetch_next)(const Real *position, int64_t length) {
    __builtin_prefetch((const void *)((uintptr_t)position + length * sizeof(Real)));
}

// exp(x - shift) for one vector of a row. It is stored if `keep` is set.
ALWAYS_INLINE Vec V(exp_step)(Real *out, const Real *x, int64_t i, int64_t count, int64_t length, Real shift,
                              bool keep) {
    V(fetch_next)(x + i, length);
    Vec e = V(exp_negative)(LOAD(x) - shift);
    if (keep)
        STORE(out, e);
    return e;
}

// Sets a row to weight * softmax(x).
ALWAYS_INLINE void V(weighted_softmax)(Real *out, const Real *x, int64_t length, Real weight) {
    Real max = V(row_max)(x, length);
    if (length <= LANES) {
        Vec e = V(select)(V(first)(length), V(exp_negative)(V(load_padded)(x, length, max) - max), V(splat)(0));
        V(store_first)(out, e * (weight / V(sum)(e)), length);
        return;
    }
    double sum;
    SUM_VECTORS(sum, length, V(exp_step)(out, x, i, count, length, max, true));
    Real factor = (Real)(weight / sum);
    EACH_VECTOR(length, STORE(out, LOAD(out) * factor));
}

ALWAYS_INLINE Real V(log_sum_exp)(const Real *x, int64_t length, Real max) {
    double sum;
    SUM_VECTORS(sum, length, V(exp_step)(NULL, x, i, count, length, max, false));
    return LOG((Real)sum);
}

static void V(softmax)(void *out, const void *x, int64_t rows, int64_t length) {
    for (int64_t r = 0; r < rows; r++)
        V(weighted_softmax)((Real *)out + r * length, (const Real *)x + r * length, length, 1);
}

static void V(log_softmax)(void *results, const void *block, int64_t rows, int64_t length) {
    for (int64_t r = 0; r < rows; r++) {
        const Real *x = (const Real *)block + r * length;
        Real *out = (Real *)results + r * length;
        Real max = V(row_max)(x, length), log_sum = V(log_sum_exp)(x, length, max);
        EACH_VECTOR(length, STORE(out, LOAD(x) - max - log_sum));
    }
}

// Both gradients sum one term along the axis, and then combine that sum with each element.
ALWAYS_INLINE Vec V(grad_term)(Vec y, Vec dy, bool logarithm) {
    return logarithm ? dy : y * dy;
}

ALWAYS_INLINE Vec V(grad_result)(Vec y, Vec dy, Vec sum, bool logarithm) {
    return logarithm ? dy - V(exp)(y) * sum : y * (dy - sum);
}

ALWAYS_INLINE void V(rows_grad)(Real *out, const Real *y, const Real *dy, int64_t rows, int64_t length,
                                bool logarithm) {
    for (int64_t r = 0; r < rows; r++, out += length, y += length, dy += length) {
        double sum;
        SUM_VECTORS(sum, length, V(grad_term)(LOAD(y), LOAD(dy), logarithm));
        EACH_VECTOR(length, STORE(out, V(grad_result)(LOAD(y), LOAD(dy), V(splat)((Real)sum), logarithm)));
    }
}

static void V(softmax_grad)(void *out, const void *y, const void *dy, int64_t rows, int64_t length) {
    V(rows_grad)(out, y, dy, rows, length, false);
}

static void V(log_softmax_grad)(void *out, const void *y, const void *dy, int64_t rows, int64_t length) {
    V(rows_grad)(out, y, dy, rows, length, true);
}

static void V(columns)(void *results, const void *block, int64_t rows, int64_t length, int64_t stride, bool logarithm) {
    Real max[SOFTMAX_COLUMNS], factor[SOFTMAX_COLUMNS];
    double sum[SOFTMAX_COLUMNS];
    for (int64_t c = 0; c < length; c++) {
        max[c] = -INFINITY;
        sum[c] = 0;
    }
    for (int64_t r = 0; r < rows; r++) {
        const Real *x = (const Real *)block + r * stride;
        EACH_VECTOR(length, STORE(max, V(max)(LOAD(max), LOAD(x))));
    }
    for (int64_t r = 0; r < rows; r++) {
        const Real *x = (const Real *)block + r * stride;
        Real *out = (Real *)results + r * stride;
        EACH_VECTOR(length, {
            Vec shifted = LOAD(x) - LOAD(max), e = V(exp_negative)(shifted);
            V(accumulate)(sum + i, e, count);
            STORE(out, logarithm ? shifted : e);
        });
    }
    for (int64_t c = 0; c < length; c++)
        factor[c] = (Real)sum[c];
    EACH_VECTOR(length, STORE(factor, logarithm ? V(log)(LOAD(factor)) : 1 / LOAD(factor)));
    for (int64_t r = 0; r < rows; r++) {
        Real *out = (Real *)results + r * stride;
        EACH_VECTOR(length, STORE(out, logarithm ? LOAD(out) - LOAD(factor) : LOAD(out) * LOAD(factor)));
    }
}

static void V(columns_grad)(void *results, const void *outputs, const void *gradients, int64_t rows, int64_t length,
                            int64_t stride, bool logarithm) {
    double wide[SOFTMAX_COLUMNS];
    Real sum[SOFTMAX_COLUMNS];
    memset(wide, 0, length * sizeof *wide);
    for (int64_t r = 0; r < rows; r++) {
        const Real *y = (const Real *)outputs + r * stride, *dy = (const Real *)gradients + r * stride;
        EACH_VECTOR(length, V(accumulate)(wide + i, V(grad_term)(LOAD(y), LOAD(dy), logarithm), count));
    }
    for (int64_t c = 0; c < length; c++)
        sum[c] = (Real)wide[c];
    for (int64_t r = 0; r < rows; r++) {
        const Real *y = (const Real *)outputs + r * stride, *dy = (const Real *)gradients + r * stride;
        Real *out = (Real *)results + r * stride;
        EACH_VECTOR(length, STORE(out, V(grad_result)(LOAD(y), LOAD(dy), LOAD(sum), logarithm)));
    }
}

static void V(cross_entropy)(void *losses, const void *block, const int64_t *ids, int64_t rows, int64_t length) {
    for (int64_t r = 0; r < rows; r++) {
        const Real *x = (const Real *)block + r * length;
        Real max = V(row_max)(x, length);
        ((Real *)losses)[r] = V(log_sum_exp)(x, length, max) + (max - x[ids[r]]);
    }
}

static void V(cross_entropy_grad)(void *results, const void *block, const int64_t *ids, const void *weights,
                                  int64_t weight_step, int64_t rows, int64_t length) {
    for (int64_t r = 0; r < rows; r++) {
        Real *out = (Real *)results + r * length, weight = ((const Real *)weights)[r * weight_step];
        if (weight == 0)
            memset(out, 0, length * sizeof *out);
        else
            V(weighted_softmax)(out, (const Real *)block + r * length, length, weight);
    }
    // Reading an element straight after a masked store would stall.
    for (int64_t r = 0; r < rows; r++)
        ((Real *)results)[r * length + ids[r]] -= ((const Real *)weights)[r * weight_step];
}

#undef LOG
