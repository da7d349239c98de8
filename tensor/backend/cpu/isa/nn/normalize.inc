// layer_norm and rms_norm for one float type.

// A row is normalised as (x - mean - residue) * scale. The residue is what rounding left out of the mean, which matters
// in a row whose spread is far smaller than its mean.
typedef struct {
    Real mean, residue, scale;
    const Real *x; // the row, or a copy of it that has been multiplied by `factor`
    Real factor;
} V(Moments);

ALWAYS_INLINE Vec V(squared)(Vec x) {
    return x * x;
}

// Sets the mean and the residue, and gives the variance.
ALWAYS_INLINE double V(measure)(V(Moments) * m, const RowNorm *norm) {
    const Real *x = m->x;
    int64_t length = norm->length;
    double per_element = 1.0 / (double)length;
    double sum;
    if (norm->centred) {
        SUM_VECTORS(sum, length, LOAD(x));
        m->mean = (Real)(sum * per_element);
        SUM_VECTORS(sum, length, LOAD(x) - m->mean);
        // It must be exact for equal elements. For floats, the rounding to Real sees to that.
        m->residue = (Real)BY_WIDTH(sum * per_element, sum / (double)length);
    }
    SUM_VECTORS(sum, length, V(squared)(LOAD(x) - m->mean - m->residue));
    return sum * per_element;
}

// The power of two that brings the greater of the row's magnitudes and the root of eps near 1.
static Real V(unit_scale)(const Real *x, const RowNorm *norm) {
    Vec greatest = {0};
    EACH_VECTOR(norm->length, greatest = V(max)(V(abs)(LOAD(x)), greatest));
    int exponent = ilogb(fmax(V(greatest)(greatest), sqrt(norm->eps)));
    int limit = 1 - BY_WIDTH(FLT_MIN_EXP, DBL_MIN_EXP);
    return (Real)ldexp(1, -(int)ts_clamp(exponent, -limit, limit));
}

// For a row whose squares overflow or underflow. It works on a scaled copy in `room`.
__attribute__((noinline)) static V(Moments) V(rescaled_moments)(const Real *x, Real *room, const RowNorm *norm) {
    V(Moments) m = {.x = room, .factor = V(unit_scale)(x, norm)};
    EACH_VECTOR(norm->length, STORE(room, LOAD(x) * m.factor));
    double variance = V(measure)(&m, norm);
    // Huge elements that are equal leave only eps, which scaling down would lose. Their distances are 0 at any scale.
    if (variance == 0 && m.factor < 1)
        m.factor = 1;
    m.scale = (Real)(1 / sqrt(variance + norm->eps * m.factor * m.factor));
    return m;
}

// `room` is as long as the row, and may be overwritten.
ALWAYS_INLINE V(Moments) V(moments)(const Real *x, Real *room, const RowNorm *norm) {
    V(Moments) m = {.x = x, .factor = 1};
    double padded = V(measure)(&m, norm) + norm->eps;
    if (!(padded >= ts_least_safe_square(BY_WIDTH(TS_F32, TS_F64)) && padded <= DBL_MAX))
        return V(rescaled_moments)(x, room, norm);
    m.scale = (Real)(1 / sqrt(padded));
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
        V(Moments) m = V(moments)(x, out, norm);
        EACH_VECTOR(length, {
            Vec y = V(normalised)(LOAD(m.x), m);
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
        V(Moments) m = V(moments)(x, out, norm);
        double sum = 0;
        double dot;
        if (norm->centred)
            SUM_VECTORS(sum, length, GAINED);
        SUM_VECTORS(dot, length, V(normalised)(LOAD(m.x), m) * GAINED);
        Real mean_h = (Real)(sum / (double)length);
        Real mean_nh = (Real)(dot / (double)length);
        EACH_VECTOR(length, STORE(out, (GAINED - mean_h - V(normalised)(LOAD(m.x), m) * mean_nh) * m.scale));
        if (m.factor != 1)
            EACH_VECTOR(length, STORE(out, LOAD(out) * m.factor));
    }
#undef GAINED
}
