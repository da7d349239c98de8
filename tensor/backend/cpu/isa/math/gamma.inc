// The logarithm of the gamma function and its first two derivatives, in f64. Those of f32 are rounded from them.
//
// Each is a polynomial on one short interval, and an asymptotic series from about 8 up. Γ(x + 1) = x Γ(x) takes other
// positive numbers there, and Γ(-a) = -pi / (a sin(pi a) Γ(a)) the negative ones.

// Nearer to 0 or further from it, a step on the way could leave the range of f64 or round a whole part.
ALWAYS_INLINE Mask gamma_ordinary(Vec x) {
    Vec a = f64_abs(x);
    Mask is_pole = (Mask)(x < 0) & (Mask)(x == f64_round(x));
    return (Mask)(a > 0x1p-500) & (Mask)(a < 0x1p50) & ~is_pole;
}

// Applies a scalar function to the lanes that are not ordinary.
RARE Vec by_lanes(double (*function)(double), Vec x, Mask ordinary) {
    for (int lane = 0; lane < LANES; lane++)
        if (!VECTOR_HAS_FMA || !ordinary[lane])
            x[lane] = function(x[lane]);
    return x;
}

// pi a, as the rest after a number of quarter turns. Unlike an angle in radians, it is reduced exactly.
ALWAYS_INLINE Twofold reduce_half_turns(Vec a, Bits *turns) {
    Vec rounded = f64_add_multiple(f64_splat(ROUNDER), a, 2);
    *turns = (Bits)rounded + 1;
    return f64_twofold_times(f64_twofold(M_PI, PI_LOW), f64_add_multiple(a, rounded - ROUNDER, -0.5));
}

// |sin(pi a)|
ALWAYS_INLINE Twofold half_turn_sine(Vec a) {
    Bits turns;
    Twofold sine;
    Twofold cosine;
    f64_sin_cos_reduced(reduce_half_turns(a, &turns), &sine, &cosine);
    sine = f64_tidy(f64_twofold_select(f64_odd(turns), cosine, sine));
    return f64_twofold_times_sign(sine, sine.high);
}

// The logarithm of a tidy number. It is tidy too.
ALWAYS_INLINE Twofold log_of_twofold(Twofold x) {
    Twofold y = f64_tidy(f64_twofold_log(x.high));
    y.low += x.low / x.high;
    return y;
}

// ---- lgamma

// Γ(a) is Γ(2 + t) times a product, where t is a's distance from the nearest whole number. Below 1.5, it is divided by
// it.
ALWAYS_INLINE Twofold recurrence_product(Vec a) {
    Vec rising = f64_fma(a, a, a);
    Twofold product = {f64_select(a < 1.5, a, f64_splat(1)), f64_splat(0)};
    product = f64_twofold_select((Mask)(a <= 0.5), (Twofold){rising, f64_fma(a, a, a - rising)}, product);
#pragma GCC unroll 5
    for (int k = 1; k <= 5; k++)
        product = f64_twofold_times(product, f64_select(f64_round(a) >= k + 2, a - k, f64_splat(1)));
    return product;
}

// lgamma(2 + t). Its first terms are twofold, as they cancel against a logarithm between the zeros at 1 and 2.
ALWAYS_INLINE Twofold lgamma_near_two(Vec t) {
    Twofold first = f64_twofold(0.4227843350984671393935, 4.942915152430645e-18);  // 1 less Euler's constant
    Twofold second = f64_twofold(0.3224670334241132182362, 1.520336175199238e-17); // (pi² / 6 - 1) / 2
    Twofold sum = f64_add_smaller(second.high, (Twofold){t * POLYNOMIAL(t, LGAMMA_CURVE), second.low});
    sum = f64_add_smaller(first.high, f64_twofold_times(sum, t));
    sum.low += first.low;
    return f64_twofold_times(sum, t);
}

// Stirling's series, given log(a).
ALWAYS_INLINE Twofold lgamma_far(Vec a, Twofold logarithm) {
    const double constant = 0.4189385332046727417803; // (log(2 pi) - 1) / 2
    Vec reciprocal = 1 / a;
    logarithm.high -= 1;
    Twofold y = f64_twofold_times(logarithm, a - 0.5);
    y.low += f64_fma(reciprocal, POLYNOMIAL(reciprocal * reciprocal, LGAMMA_SERIES), f64_splat(constant));
    return f64_tidy(y);
}

// lgamma(-a), from lgamma(a).
RARE Vec lgamma_reflected(Vec a, Twofold y) {
    Twofold minus_log_pi = f64_twofold(-1.144729885849400174143, -1.0265951162707826e-17);
    Twofold logarithm = log_of_twofold(f64_twofold_times(half_turn_sine(a), a));
    return -f64_collapse(f64_twofold_sum(f64_twofold_sum(y, logarithm), minus_log_pi));
}

static double scalar_lgamma(double x) {
    return lgamma_r(x, &(int){0});
}

// At a negative x the error is small only in absolute terms, so a result below `least` is not ordinary.
ALWAYS_INLINE Vec complete_lgamma(Vec x, Twofold of_magnitude, double least) {
    Vec y = f64_collapse(of_magnitude);
    Mask ordinary = gamma_ordinary(x);
    if (f64_any(x < 0)) {
        y = f64_select(x < 0, lgamma_reflected(-x, of_magnitude), y);
        ordinary &= (Mask)(x > 0) | (Mask)(f64_abs(y) > least);
    }
    return WHERE_ORDINARY(ordinary, y, by_lanes(scalar_lgamma, x, ordinary));
}

ALWAYS_INLINE Vec f64_lgamma(Vec x) {
    Vec a = f64_abs(x);
    Mask far = (Mask)(a >= 7.5);
    Twofold logarithm = log_of_twofold(f64_twofold_select(far, (Twofold){a, f64_splat(0)}, recurrence_product(a)));
    Twofold y = f64_twofold_sum(lgamma_near_two(a - f64_round(a)), f64_twofold_times_sign(logarithm, a - 1.5));
    if (f64_any(far))
        y = f64_twofold_select(far, lgamma_far(a, logarithm), y);
    return complete_lgamma(x, y, 0.25);
}

// The same to the digits that f32 needs, which takes no low parts.
ALWAYS_INLINE Vec f64_coarse_lgamma(Vec x) {
    Vec a = f64_abs(x);
    Mask far = (Mask)(a >= 7.5);
    Vec logarithm = f64_collapse(f64_twofold_log(f64_select(far, a, recurrence_product(a).high)));
    Vec t = a - f64_round(a);
    Vec y = f64_fma(t, POLYNOMIAL(t, LGAMMA_COARSE), f64_times_sign(logarithm, a - 1.5));
    if (f64_any(far))
        y = f64_select(far, lgamma_far(a, (Twofold){logarithm, f64_splat(0)}).high, y);
    return complete_lgamma(x, (Twofold){y, f64_splat(0)}, 0.03);
}

// ---- digamma

// Its root is a factor, so that it is accurate there too.
ALWAYS_INLINE Vec digamma_near(Vec a) {
    const double root = 1.461632144968362341263;
    const double root_low = 9.549995429965697e-17;
    Vec t = a - f64_floor(a);
    Vec y = (t - (root - 1) - root_low) / (1 + t) * POLYNOMIAL(t - 0.5, DIGAMMA_CURVE);

    // That was digamma(1 + t). The steps from there up to a add 1 / (1 + t), 1 / (2 + t) and so on, here as one
    // fraction.
    Vec above = f64_keep((Mask)(a < 1), f64_splat(-1));
    Vec below = f64_select(a < 1, a, f64_splat(1));
    for (int k = 1; k <= 6; k++) {
        Mask is_step = (Mask)(a >= k + 1);
        Vec factor = f64_select(is_step, a - k, f64_splat(1));
        above = f64_fma(above, factor, f64_keep(is_step, below));
        below *= factor;
    }
    return y + above / below;
}

ALWAYS_INLINE Vec digamma_far(Vec a) {
    Vec reciprocal = 1 / a;
    Vec series = f64_fma(reciprocal, POLYNOMIAL(reciprocal * reciprocal, DIGAMMA_SERIES), f64_splat(0.5));
    Twofold y = f64_twofold_log(a);
    return y.high + f64_fma(-reciprocal, series, y.low);
}

// digamma(-a) - digamma(1 + a)
RARE Vec digamma_reflection(Vec a) {
    Bits turns;
    Twofold r = reduce_half_turns(a, &turns);
    return -M_PI * f64_turned_tangent(r, turns + 1);
}

ALWAYS_INLINE Vec f64_digamma(Vec x) {
    Vec a = f64_select(x < 0, 1 - x, x);
    Vec y = digamma_near(a);
    if (f64_any(a >= 8))
        y = f64_select(a >= 8, digamma_far(a), y);
    if (f64_any(x < 0))
        y = f64_select(x < 0, y + digamma_reflection(-x), y);
    Mask ordinary = gamma_ordinary(x);
    return WHERE_ORDINARY(ordinary, y, by_lanes(ts_scalar_digamma, x, ordinary));
}

// ---- trigamma

// trigamma(-a) + trigamma(1 + a)
RARE Vec trigamma_reflection(Vec a) {
    Twofold ratio = f64_twofold_quotient(f64_twofold(M_PI, PI_LOW), half_turn_sine(a));
    return f64_collapse(f64_twofold_product(ratio, ratio));
}

static double scalar_trigamma(double x) {
    return ts_scalar_polygamma(x, 1);
}

// The sum of 1 / (a + k)² over all whole k. Nothing cancels, so every a can take eight steps.
ALWAYS_INLINE Vec f64_trigamma(Vec x) {
    Vec a = f64_select(x < 0, 1 - x, x);
    Vec steps = f64_splat(0);
    for (int k = 7; k > 0; k--)
        steps += 1 / ((a + k) * (a + k));
    Vec reciprocal = 1 / (a + 8);
    Vec square = reciprocal * reciprocal;
    Vec series = f64_fma(reciprocal, POLYNOMIAL(square, TRIGAMMA_SERIES), f64_splat(0.5));
    Vec y = reciprocal + (f64_fma(square, series, steps) + 1 / (a * a));
    if (f64_any(x < 0))
        y = f64_select(x < 0, trigamma_reflection(-x) - y, y);
    Mask ordinary = gamma_ordinary(x);
    return WHERE_ORDINARY(ordinary, y, by_lanes(scalar_trigamma, x, ordinary));
}

// Higher orders are needed only for third derivatives of lgamma, and are left to scalar code.
ALWAYS_INLINE Vec f64_polygamma(Vec x, Vec order) {
    Vec y = f64_any(order == 1) ? f64_trigamma(x) : x;
    if (f64_all((Mask)(order == 1)))
        return y;
    for (int lane = 0; lane < LANES; lane++)
        if (order[lane] != 1)
            y[lane] = ts_scalar_polygamma(x[lane], order[lane]);
    return y;
}
