// The element-wise loops of one float type.

#define L(name) V(name##_loop)
#define PRECISE(name) SLEEF(name, REAL_BITS, u10)

// From this magnitude up every number is whole, so adding it rounds.
#define WHOLE BY_WIDTH(0x1p23F, 0x1p52)

ALWAYS_INLINE Vec V(round)(Vec x) {
    Vec a = V(abs)(x);
    return V(select)(a < WHOLE, V(copy_sign)(a + WHOLE - WHOLE, x), x);
}

ALWAYS_INLINE Vec V(floor)(Vec x) {
    Vec nearest = V(round)(x);
    return V(select)(nearest > x, nearest - 1, nearest);
}

// The quotient rounded down, or its remainder. A fused multiply-add gives the remainder without an error of its own,
// and its sign tells whether the division rounded up to a whole number. The C library takes the lanes that this cannot.
ALWAYS_INLINE Vec V(divide_down)(Vec x, Vec y, int64_t count, bool remainder) {
    Vec quotient = V(floor)(x / y);
    Vec rest = V(fma)(-quotient, y, x);
    quotient = V(select)(rest * V(copy_sign)(V(splat)(1), y) < 0, quotient - 1, quotient);
    Vec result = remainder ? V(copy_sign)(V(fma)(-quotient, y, x), y) : quotient;
    Mask done = (Mask)(V(abs)(quotient) < (VECTOR_HAS_FMA ? WHOLE : 0)) & (Mask)(V(abs)(y) < INFINITY);
    if (V(any)(V(first)(count) & ~done)) {
        for (int i = 0; i < count; i++) {
            if (done[i])
                continue;
            if (remainder)
                result[i] = (Real)ts_scalar_mod(x[i], y[i]);
            else
                result[i] = (Real)ts_scalar_floor_div(x[i], y[i]);
        }
    }
    return result;
}

// SLEEF's sinh and cosh overflow where exp does, a little before they should. There both are exp(|x|) / 2.
ALWAYS_INLINE Vec V(mend_hyperbolic)(Vec y, Vec x) {
    Mask large = (Mask)(V(abs)(x) > BY_WIDTH(80, 700));
    if (!V(any)(large))
        return y;
    Vec root = PRECISE(exp)(V(abs)(x) / 2);
    return V(select)(large, root / 2 * root, y);
}

// SLEEF's log1p overflows on the largest numbers.
ALWAYS_INLINE Vec V(log1p)(Vec x) {
    Vec y = PRECISE(log1p)(x);
    if (!V(any)(x > 0x1p100F))
        return y;
    return V(select)(x > 0x1p100F, V(log)(x), y);
}

// SLEEF reduces all the angles of a vector by the method that the largest needs, and the methods round differently.
// Taking each range by itself keeps a result from depending on its neighbours.
#define SMALL_ANGLE BY_WIDTH(125, 15)
static __attribute__((noinline)) Vec V(by_ranges)(Vec (*function)(Vec), Vec x) {
    static const Real starts[] = {0, SMALL_ANGLE, BY_WIDTH(INFINITY, 1e14), INFINITY};
    Vec y = x * 0; // NaN where x is in no range
    for (int k = 0; k < 3; k++) {
        Mask inside = (Mask)(V(abs)(x) >= starts[k]) & (Mask)(V(abs)(x) < starts[k + 1]);
        if (V(any)(inside))
            y = V(select)(inside, function(V(select)(inside, x, V(splat)(starts[k]))), y);
    }
    return y;
}

#define PERIODIC_LOOP(name)      \
    static Vec V(name)(Vec x) {  \
        return PRECISE(name)(x); \
    }                            \
    UNARY_VECTOR_LOOP(L(name), V(any)(~(Mask)(V(abs)(x) < SMALL_ANGLE)) ? V(by_ranges)(V(name), x) : V(name)(x))

PERIODIC_LOOP(sin)
PERIODIC_LOOP(cos)
PERIODIC_LOOP(tan)

UNARY_VECTOR_LOOP(L(copy), x)
UNARY_LOOP(L(zero), Real, Real, 0)
UNARY_VECTOR_LOOP(L(neg), -x)
UNARY_VECTOR_LOOP(L(abs), V(abs)(x))
UNARY_VECTOR_LOOP(L(sign), V(select)(x == 0, V(splat)(0), V(select)(x == x, V(copy_sign)(V(splat)(1), x), x)))
UNARY_VECTOR_LOOP(L(square), (x * x))
UNARY_VECTOR_LOOP(L(sqrt), V(sqrt)(x))
UNARY_VECTOR_LOOP(L(rsqrt), 1 / V(sqrt)(x))
UNARY_VECTOR_LOOP(L(half_power), V(select)(x == -INFINITY, -x, V(abs)(V(sqrt)(x))))
UNARY_VECTOR_LOOP(L(exp), V(exp)(x))
UNARY_VECTOR_LOOP(L(expm1), PRECISE(expm1)(x))
UNARY_VECTOR_LOOP(L(log), V(log)(x))
UNARY_VECTOR_LOOP(L(log1p), V(log1p)(x))
UNARY_VECTOR_LOOP(L(log2), PRECISE(log2)(x))
UNARY_VECTOR_LOOP(L(log10), PRECISE(log10)(x))
UNARY_VECTOR_LOOP(L(asin), PRECISE(asin)(x))
UNARY_VECTOR_LOOP(L(acos), PRECISE(acos)(x))
UNARY_VECTOR_LOOP(L(atan), PRECISE(atan)(x))
UNARY_VECTOR_LOOP(L(sinh), V(copy_sign)(V(mend_hyperbolic)(PRECISE(sinh)(x), x), x))
UNARY_VECTOR_LOOP(L(cosh), V(mend_hyperbolic)(PRECISE(cosh)(x), x))
UNARY_VECTOR_LOOP(L(tanh), V(tanh)(x))
UNARY_VECTOR_LOOP(L(erf), V(erf)(x))
UNARY_VECTOR_LOOP(L(normal_cdf), V(normal_cdf)(x))
UNARY_VECTOR_LOOP(L(floor), V(floor)(x))
UNARY_VECTOR_LOOP(L(ceil), -V(floor)(-x))
UNARY_VECTOR_LOOP(L(round), V(round)(x))
UNARY_VECTOR_LOOP(L(relu), V(select)(x <= 0, V(splat)(0), x))
UNARY_VECTOR_LOOP(L(sigmoid), V(sigmoid)(x))
UNARY_VECTOR_LOOP(L(silu), V(silu)(x))
UNARY_VECTOR_LOOP(L(softplus), V(softplus)(x))
UNARY_VECTOR_LOOP(L(gelu), V(gelu)(x))
UNARY_VECTOR_LOOP(L(gelu_tanh), V(gelu_tanh)(x))

BINARY_VECTOR_LOOP(L(add), x + y)
BINARY_VECTOR_LOOP(L(sub), x - y)
BINARY_VECTOR_LOOP(L(mul), (x * y))
BINARY_VECTOR_LOOP(L(div), x / y)
BINARY_VECTOR_LOOP(L(floor_div), V(divide_down)(x, y, count, false))
BINARY_VECTOR_LOOP(L(mod), V(divide_down)(x, y, count, true))
BINARY_VECTOR_LOOP(L(pow), PRECISE(pow)(x, y))
BINARY_VECTOR_LOOP(L(maximum), V(select)(x == x, V(max)(x, y), x))
BINARY_VECTOR_LOOP(L(minimum), V(select)(x == x, V(min)(x, y), x))
BINARY_VECTOR_LOOP(L(atan2), PRECISE(atan2)(x, y))
BINARY_VECTOR_LOOP(L(scale), V(select)(x == 0, V(splat)(0), (x * y)))
BINARY_VECTOR_LOOP(L(unscale), V(select)(x == 0, V(splat)(0), x / y))
BINARY_VECTOR_LOOP(L(relu_grad), V(select)(y > 0, x, V(splat)(0)))

// A square is usually summed next, as in a distance, and that reads no new memory. So the operands of a later block are
// prefetched here.
ALWAYS_INLINE void V(fetch_operands)(const void *a, const void *b, int64_t i) {
    uintptr_t ahead = (uintptr_t)i * sizeof(Real) + 3072;
    __builtin_prefetch((const void *)((uintptr_t)a + ahead), 0, 2);
    __builtin_prefetch((const void *)((uintptr_t)b + ahead), 0, 2);
}

#define PAIRED_LOOPS(name, t)                                           \
    BINARY_VECTOR_LOOP(L(name##_add), (t) + LOAD((const Real *)c))      \
    BINARY_VECTOR_LOOP(L(name##_sub), (t)-LOAD((const Real *)c))        \
    BINARY_VECTOR_LOOP(L(name##_mul), (t)*LOAD((const Real *)c))        \
    BINARY_VECTOR_LOOP(L(name##_sub_from), LOAD((const Real *)c) - (t)) \
    BINARY_VECTOR_LOOP(L(name##_square), (V(fetch_operands)(a, b, i), (t) * (t)))

PAIRED_LOOPS(add, x + y)
PAIRED_LOOPS(sub, x - y)
PAIRED_LOOPS(mul, (x * y))

#if REAL_BITS == 32
UNARY_VECTOR_LOOP(L(erfinv), f32_erfinv(x))
#else
UNARY_LOOP(L(erfinv), Real, Real, ts_scalar_erfinv(x))
#endif
UNARY_LOOP(L(lgamma), Real, Real, lgamma_r(x, &(int){0}))
UNARY_LOOP(L(digamma), Real, Real, ts_scalar_digamma(x))
BINARY_LOOP(L(polygamma), Real, Real, ts_scalar_polygamma(x, y))
BINARY_LOOP(L(complex), Real, Real _Complex, __builtin_complex(x, y))

UNARY_LOOP(L(is_nan), Real, uint8_t, x != x)
UNARY_LOOP(L(is_inf), Real, uint8_t, BY_WIDTH(fabsf, fabs)(x) == INFINITY)
UNARY_LOOP(L(is_finite), Real, uint8_t, BY_WIDTH(fabsf, fabs)(x) < INFINITY)
BINARY_LOOP(L(equal), Real, uint8_t, x == y)
BINARY_LOOP(L(not_equal), Real, uint8_t, x != y)
BINARY_LOOP(L(less), Real, uint8_t, x < y)
BINARY_LOOP(L(less_equal), Real, uint8_t, x <= y)

static const Loop V(loops)[IR_OPCODE_COUNT] = {
    [IR_NEG] = L(neg),
    [IR_ABS] = L(abs),
    [IR_SIGN] = L(sign),
    [IR_SQUARE] = L(square),
    [IR_SQRT] = L(sqrt),
    [IR_RSQRT] = L(rsqrt),
    [IR_HALF_POWER] = L(half_power),
    [IR_EXP] = L(exp),
    [IR_EXPM1] = L(expm1),
    [IR_LOG] = L(log),
    [IR_LOG1P] = L(log1p),
    [IR_LOG2] = L(log2),
    [IR_LOG10] = L(log10),
    [IR_SIN] = L(sin),
    [IR_COS] = L(cos),
    [IR_TAN] = L(tan),
    [IR_ASIN] = L(asin),
    [IR_ACOS] = L(acos),
    [IR_ATAN] = L(atan),
    [IR_SINH] = L(sinh),
    [IR_COSH] = L(cosh),
    [IR_TANH] = L(tanh),
    [IR_SIGMOID] = L(sigmoid),
    [IR_ADD] = L(add),
    [IR_SUB] = L(sub),
    [IR_MUL] = L(mul),
    [IR_DIV] = L(div),
    [IR_POW] = L(pow),
    [IR_SCALE] = L(scale),
    [IR_UNSCALE] = L(unscale),
    [IR_IS_NAN] = L(is_nan),
    [IR_IS_INF] = L(is_inf),
    [IR_IS_FINITE] = L(is_finite),
    [IR_EQUAL] = L(equal),
    [IR_NOT_EQUAL] = L(not_equal),
    [IR_ERF] = L(erf),
    [IR_ERFINV] = L(erfinv),
    [IR_NORMAL_CDF] = L(normal_cdf),
    [IR_LGAMMA] = L(lgamma),
    [IR_DIGAMMA] = L(digamma),
    [IR_POLYGAMMA] = L(polygamma),
    [IR_FLOOR] = L(floor),
    [IR_CEIL] = L(ceil),
    [IR_ROUND] = L(round),
    [IR_RELU] = L(relu),
    [IR_RELU_GRAD] = L(relu_grad),
    [IR_SILU] = L(silu),
    [IR_SOFTPLUS] = L(softplus),
    [IR_GELU] = L(gelu),
    [IR_GELU_TANH] = L(gelu_tanh),
    [IR_FLOOR_DIV] = L(floor_div),
    [IR_MOD] = L(mod),
    [IR_MAXIMUM] = L(maximum),
    [IR_MINIMUM] = L(minimum),
    [IR_ATAN2] = L(atan2),
    [IR_COMPLEX] = L(complex),
    [IR_LESS] = L(less),
    [IR_LESS_EQUAL] = L(less_equal),
    [IR_REAL] = L(copy),
    [IR_CONJ] = L(copy),
    [IR_IMAG] = L(zero),
    [IR_WHERE] = BY_WIDTH(bits32_where_loop, bits64_where_loop),
};

#undef L
#undef PRECISE
#undef WHOLE
#undef SMALL_ANGLE
#undef PERIODIC_LOOP
#undef PAIRED_LOOPS
