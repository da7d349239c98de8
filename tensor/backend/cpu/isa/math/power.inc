// Powers of one float type.

// a^y = exp(y log(a)), for a positive normal a. Sets the lanes in which that is within 1 ULP: the result must be far
// from the ends of the range, and y must not magnify the rounding of the logarithm's low part too much.
ALWAYS_INLINE Vec V(positive_power)(Vec a, Vec y, Mask *ordinary) {
    Vec n;
    Twofold fraction = V(log_fraction)(V(split_exponent)(a, &n));
    Twofold exponent = V(twofold_times)(V(tidy)(V(add_ln2s)(fraction, n)), y);
    *ordinary = (Mask)(V(abs)(exponent.high) < EXP_ORDINARY) & (Mask)(V(abs)(y * fraction.low) < (Real)0.0625);
    *ordinary &= V(positive_normal)(a);
    return V(collapse)(V(twofold_exp)(exponent));
}

// SLEEF's pow overflows a little before it should.
RARE Vec V(rare_pow)(Vec x, Vec y) {
    Vec power = SLEEF(pow)(x, y);
    if (!V(any)(V(abs)(power) == INFINITY))
        return power;
    for (int lane = 0; lane < LANES; lane++)
        if (isinf(power[lane]))
            power[lane] = (Real)pow((double)x[lane], (double)y[lane]);
    return power;
}

// Completes the powers of |x|. Negative bases and zeros are too common to be left to SLEEF.
RARE Vec V(complete_power)(Vec x, Vec y, Vec power, Mask ordinary) {
    Vec half = y * (Real)0.5;
    Mask whole = (Mask)(V(round)(y) == y);
    Mask odd = whole & (Mask)(V(round)(half) != half);
    Mask vanishes = (Mask)(x == 0) & (Mask)(y > 0);
    power = V(times_sign)(V(keep)(~vanishes, power), V(keep)(odd, x));
    power = V(select)((Mask)(x < 0) & ~whole, V(splat)(NAN), power);
    return WHERE_ORDINARY(ordinary | vanishes, power, V(rare_pow)(x, y));
}

ALWAYS_INLINE Vec V(pow)(Vec x, Vec y) {
    if (!VECTOR_HAS_FMA)
        return V(rare_pow)(x, y);
    Mask ordinary;
    Vec power = V(positive_power)(V(abs)(x), y, &ordinary);
    if (__builtin_expect(V(all)(ordinary & (Mask)(x > 0)), true))
        return power;
    return V(complete_power)(x, y, power, ordinary);
}
