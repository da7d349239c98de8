// Trigonometric functions of one float type, and their inverses.

// For a tidy r of at most pi / 4. The results are not tidy.
ALWAYS_INLINE void V(sin_cos_reduced)(Twofold r, Twofold *sine, Twofold *cosine) {
    Vec square = r.high * r.high;
    Vec minus_half = r.high * (Real)-0.5;
    cosine->high = V(fma)(minus_half, r.high, V(splat)(1));
    Vec lost = V(fma)(-r.high, r.low, V(fma)(minus_half, r.high, 1 - cosine->high));
    cosine->low = V(fma)(square * square, POLYNOMIAL(square, COS_CURVE), lost);
    sine->high = r.high;
    sine->low = V(fma)(r.high * square, POLYNOMIAL(square, SIN_CURVE), r.low * cosine->high);
}

// An angle is n quarter turns and a rest, r. This gives r, and in `turns` an integer with the low bits of n + 3. An
// angle is not ordinary if it is huge, or if so much cancels that three parts of pi / 2 are too few.
ALWAYS_INLINE Twofold V(reduce_angle)(Vec x, Bits *turns, Mask *ordinary) {
    const Real second = PI_LOW / 2;
    const Real third = BY_WIDTH(-3.430249e-15F, -2.9947698097183397e-33) / 2;
    Vec rounded = V(add_multiple)(V(splat)(ROUNDER), x, (Real)M_2_PI);
    Vec n = rounded - ROUNDER;
    Vec rough = V(add_multiple)(x, n, (Real)-M_PI_2); // Fused, this is exact.
    Vec high = V(add_multiple)(rough, n, -second);
    Vec low = V(add_multiple)(V(add_multiple)(rough - high, n, -second), n, -third);
    *turns = (Bits)rounded;
    *ordinary = (Mask)(V(abs)(x) < BY_WIDTH(1e5F, 1e13)) & (Mask)(V(abs)(high) * WHOLE >= V(abs)(n));
    return (Twofold){high, low};
}

// SLEEF reduces all the angles of a vector by the method that the largest needs, and the methods round differently.
// Taking each range by itself keeps a result from depending on its neighbours.
RARE Vec V(by_ranges)(Vec (*function)(Vec), Vec x) {
    static const Real starts[] = {0, BY_WIDTH(125, 15), BY_WIDTH(INFINITY, 1e14), INFINITY};
    if (V(all)((Mask)(V(abs)(x) < starts[1])))
        return function(x);
    Vec y = x * 0; // NaN where x is in no range
    for (int k = 0; k < 3; k++) {
        Mask inside = (Mask)(V(abs)(x) >= starts[k]) & (Mask)(V(abs)(x) < starts[k + 1]);
        if (V(any)(inside))
            y = V(select)(inside, function(V(select)(inside, x, V(splat)(starts[k]))), y);
    }
    return y;
}

RARE Vec V(rare_sin)(Vec x) {
    return SLEEF(sin)(x);
}

RARE Vec V(rare_cos)(Vec x) {
    return SLEEF(cos)(x);
}

RARE Vec V(rare_tan)(Vec x) {
    return SLEEF(tan)(x);
}

// A mask of the odd integers.
ALWAYS_INLINE Mask V(odd)(Bits n) {
    return -(Mask)(n & 1);
}

// The sine of a number of quarter turns and a rest.
ALWAYS_INLINE Vec V(turned_sine)(Twofold r, Bits turns) {
    Twofold sine;
    Twofold cosine;
    V(sin_cos_reduced)(r, &sine, &cosine);
    Vec y = V(select)(V(odd)(turns), V(collapse)(cosine), V(collapse)(sine));
    return V(times_sign)(y, (Vec)(turns << (REAL_BITS - 2)));
}

ALWAYS_INLINE Vec V(sin)(Vec x) {
    Bits turns;
    Mask ordinary;
    Twofold r = V(reduce_angle)(V(abs)(x), &turns, &ordinary);
    return WHERE_ORDINARY(ordinary, V(times_sign)(V(turned_sine)(r, turns + 1), x), V(by_ranges)(V(rare_sin), x));
}

ALWAYS_INLINE Vec V(cos)(Vec x) {
    Bits turns;
    Mask ordinary;
    Twofold r = V(reduce_angle)(V(abs)(x), &turns, &ordinary);
    return WHERE_ORDINARY(ordinary, V(turned_sine)(r, turns + 2), V(by_ranges)(V(rare_cos), x));
}

ALWAYS_INLINE Vec V(turned_tangent)(Twofold r, Bits turns) {
    Twofold sine;
    Twofold cosine;
    V(sin_cos_reduced)(r, &sine, &cosine);
    Mask odd = V(odd)(turns);
    Twofold above = V(twofold_select)(odd, cosine, sine);
    Twofold below = V(twofold_select)(odd, sine, cosine);
    return V(times_sign)(V(collapse)(V(twofold_quotient)(V(tidy)(above), V(tidy)(below))), (Vec)odd);
}

ALWAYS_INLINE Vec V(tan)(Vec x) {
    Bits turns;
    Mask ordinary;
    Twofold r = V(reduce_angle)(V(abs)(x), &turns, &ordinary);
    return WHERE_ORDINARY(ordinary, V(times_sign)(V(turned_tangent)(r, turns + 1), x), V(by_ranges)(V(rare_tan), x));
}

// ---- The inverses

// angle + eighths * pi / 4, for a whole number of at most 4 eighths of a turn, and a smaller angle.
ALWAYS_INLINE Vec V(add_eighths)(Twofold angle, Vec eighths) {
    // This is so short that its multiples are exact.
    const Real head = BY_WIDTH(0x1.921fbp-1F, 0x1.921fb54442d18p-1);
    const Real tail = ((Real)M_PI_4 - head) + PI_LOW / 4;
    angle.low = V(add_multiple)(angle.low, eighths, tail);
    return V(collapse)(V(add_smaller)(eighths * head, angle));
}

// By symmetry the angle is that of a slope t from 0 to 1. Above 1/2, atan(t) = pi / 4 + atan((t - 1) / (t + 1)).
ALWAYS_INLINE Vec V(atan2)(Vec y, Vec x) {
    const Real tiny = LEAST_NORMAL * WHOLE * 16;
    Vec across = V(abs)(x);
    Vec up = V(abs)(y);
    Vec shorter = V(min)(up, across);
    Vec longer = V(max)(up, across);
    Mask ordinary =
        (Mask)(up + across < GREATEST_FINITE / 16) & (Mask)(V(select)(shorter == 0, longer, shorter) > tiny);

    Mask diagonal = (Mask)(shorter + shorter > longer);
    Twofold rise = {shorter - V(keep)(diagonal, longer), V(splat)(0)};
    Twofold angle = V(twofold_quotient)(rise, V(ordered_sum)(longer, V(keep)(diagonal, shorter)));
    Vec square = angle.high * angle.high;
    angle.low = V(fma)(square, V(fma)(angle.high, POLYNOMIAL(square, ATAN_CURVE), -angle.low), angle.low);

    // The angle from the y axis is 2 eighths less that from the x axis, and has the sign of x.
    Vec steep = across - up;
    Vec from_y_axis = V(select)(diagonal, V(splat)(1), V(keep)((Mask)(steep >= 0), V(splat)(2)));
    angle = V(twofold_times_sign)(angle, V(times_sign)(steep, x));
    Vec magnitude = V(add_eighths)(angle, 2 - V(times_sign)(from_y_axis, x));
    return WHERE_ORDINARY(ordinary, V(copy_sign)(magnitude, y), SLEEF(atan2)(y, x));
}

// asin |x|, less pi / 2 in the lanes that are `far`: beyond 1/2, that is -2 asin(sqrt((1 - |x|) / 2)).
ALWAYS_INLINE Twofold V(asin_reduced)(Vec a, Mask far) {
    Vec square = V(select)(far, V(add_multiple)(V(splat)((Real)0.5), a, (Real)-0.5), a * a);
    Vec root = V(sqrt)(square);
    Vec root_error = V(fma)(root, root, -square) / (root + LEAST_NORMAL);
    Vec high = V(select)(far, -2 * root, a);
    return (Twofold){high, V(fma)(high * square, POLYNOMIAL(square, ASIN_CURVE), V(keep)(far, root_error))};
}

ALWAYS_INLINE Vec V(asin)(Vec x) {
    if (!VECTOR_HAS_FMA)
        return SLEEF(asin)(x);
    Mask far = (Mask)(V(abs)(x) > (Real)0.5);
    return V(copy_sign)(V(add_eighths)(V(asin_reduced)(V(abs)(x), far), V(keep)(far, V(splat)(2))), x);
}

// pi / 2 - asin(x)
ALWAYS_INLINE Vec V(acos)(Vec x) {
    if (!VECTOR_HAS_FMA)
        return SLEEF(acos)(x);
    Mask far = (Mask)(V(abs)(x) > (Real)0.5);
    Twofold angle = V(twofold_times_sign)(V(asin_reduced)(V(abs)(x), far), -x);
    return V(add_eighths)(angle, 2 - V(keep)(far, V(copy_sign)(V(splat)(2), x)));
}
