// layer_norm and rms_norm for one float type.

// A row is normalised as (x - mean - residue) * scale. The residue is what rounding left out of the mean, which matters
// in a row whose spread is far smaller than its mean.
typedef struct {
    Real mean, residue, scale;
} V(Moments);

ALWAYS_INLINE Vec V(squared)(Vec x) {
    return x * x;
}

ALWAYS_INLINE V(Moments) V(moments)(const Real *x, const RowNorm *norm) {
    int64_t length = norm->length;
    double per_element = 1.0 / (double)length;
    double sum;
    V(Moments) m = {0};
    if (norm->centred) {
        SUM_VECTORS(sum, length, LOAD(x));
        m.mean = (Real)(sum * per_element);
        SUM_VECTORS(sum, length, LOAD(x) - m.mean);
        m.residue = (Real)(sum * per_element);
    }
    SUM_VECTORS(sum, length, V(squared)(LOAD(x) - m.mean - m.residue));
    m.scale = (Real)(1 / sqrt(sum * per_element + norm->eps));
    return m;
}

ALWAYS_INLINE Vec V(normalised)(Vec x, V(Moments) m) {
    return (x - m.mean - m.residue) * m.scale;
}

static void V(forward)(void *results, const void *block, int64_t rows, const RowNorm *norm) {
    int64_t length = norm->length;
    const Real *x = block;
    const Real *gain = norm->gain;
    const Real *bias = norm->bias;
    Real *out = results;
    for (int64_t r = 0; r < rows; r++, x += length, out += length) {
        V(Moments) m = V(moments)(x, norm);
        EACH_VECTOR(length, {
            Vec y = V(normalised)(LOAD(x), m);
            if (gain)
                y *= LOAD(gain);
            if (bias)
                y += LOAD(bias);
            STORE(out, y);
        });
    }
}

// With n the normalised row and h = dy * gain, the gradient is scale * (h - mean(h) - n * mean(n * h)).
static void V(backward)(void *results, const void *block, const void *gradients, int64_t rows, const RowNorm *norm) {
    int64_t length = norm->length;
    const Real *x = block;
    const Real *dy = gradients;
    const Real *gain = norm->gain;
    Real *out = results;
#define GAINED (gain ? LOAD(dy) * LOAD(gain) : LOAD(dy))
    for (int64_t r = 0; r < rows; r++, x += length, dy += length, out += length) {
        V(Moments) m = V(moments)(x, norm);
        double sum = 0;
        double dot;
        if (norm->centred)
            SUM_VECTORS(sum, length, GAINED);
        SUM_VECTORS(dot, length, V(normalised)(LOAD(x), m) * GAINED);
        Real mean_h = (Real)(sum / (double)length);
        Real mean_nh = (Real)(dot / (double)length);
        EACH_VECTOR(length, STORE(out, (GAINED - mean_h - V(normalised)(LOAD(x), m) * mean_nh) * m.scale));
    }
#undef GAINED
}
