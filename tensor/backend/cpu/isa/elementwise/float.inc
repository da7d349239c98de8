// The element-wise loops of one float type.

#define L(name) V(name##_loop)

// NaN wins in these three.
ALWAYS_INLINE Vec V(relu)(Vec x) {
    return V(select)(x <= 0, V(splat)(0), x);
}

ALWAYS_INLINE Vec V(maximum)(Vec x, Vec y) {
    return V(select)(V(nans)(x), x, V(max)(x, y));
}

ALWAYS_INLINE Vec V(minimum)(Vec x, Vec y) {
    return V(select)(V(nans)(x), x, V(min)(x, y));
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

// The loop of a function that takes many steps, from an expression in x and y. The last vector shares its code with the
// others. Its spare lanes repeat an element, since zeros might not be ordinary arguments.
#define FUNCTION_LOOP(name, expression)                         \
    LOOP_FUNCTION(L(name)) {                                    \
        for (int64_t i = 0; i < n; i += LANES) {                \
            Vec x = V(load_up_to)((const Real *)a + i, n - i);  \
            V(store_up_to)((Real *)out + i, expression, n - i); \
        }                                                       \
    }

#define BINARY_FUNCTION_LOOP(name, expression)                  \
    LOOP_FUNCTION(L(name)) {                                    \
        for (int64_t i = 0; i < n; i += LANES) {                \
            Vec x = V(load_up_to)((const Real *)a + i, n - i);  \
            Vec y = V(load_up_to)((const Real *)b + i, n - i);  \
            V(store_up_to)((Real *)out + i, expression, n - i); \
        }                                                       \
    }

ALWAYS_INLINE Vec V(load_up_to)(const Real *from, int64_t count) {
    if (__builtin_expect(count >= LANES, true))
        return V(load)(from);
    return V(load_padded)(from, count, from[0]);
}

ALWAYS_INLINE void V(store_up_to)(Real *to, Vec v, int64_t count) {
    if (__builtin_expect(count >= LANES, true))
        V(store)(to, v);
    else
        V(store_first)(to, v, count);
}

UNARY_VECTOR_LOOP(L(copy), x)
UNARY_LOOP(L(zero), Real, Real, 0)
UNARY_VECTOR_LOOP(L(neg), -x)
UNARY_VECTOR_LOOP(L(abs), V(abs)(x))
UNARY_VECTOR_LOOP(L(sign), V(select)(x == 0, V(splat)(0), V(select)(x == x, V(copy_sign)(V(splat)(1), x), x)))
UNARY_VECTOR_LOOP(L(square), (x * x))
UNARY_VECTOR_LOOP(L(sqrt), V(sqrt)(x))
UNARY_VECTOR_LOOP(L(rsqrt), 1 / V(sqrt)(x))
UNARY_VECTOR_LOOP(L(half_power), V(select)(x == -INFINITY, -x, V(abs)(V(sqrt)(x))))
UNARY_VECTOR_LOOP(L(floor), V(floor)(x))
UNARY_VECTOR_LOOP(L(ceil), -V(floor)(-x))
UNARY_VECTOR_LOOP(L(round), V(round)(x))
UNARY_VECTOR_LOOP(L(relu), V(relu)(x))

FUNCTION_LOOP(exp, V(exp)(x))
FUNCTION_LOOP(expm1, V(expm1)(x))
FUNCTION_LOOP(log, V(log)(x))
FUNCTION_LOOP(log1p, V(log1p)(x))
FUNCTION_LOOP(log2, V(log2)(x))
FUNCTION_LOOP(log10, V(log10)(x))
FUNCTION_LOOP(sin, V(sin)(x))
FUNCTION_LOOP(cos, V(cos)(x))
FUNCTION_LOOP(tan, V(tan)(x))
FUNCTION_LOOP(asin, V(asin)(x))
FUNCTION_LOOP(acos, V(acos)(x))
FUNCTION_LOOP(atan, VECTOR_HAS_FMA ? V(atan2)(x, V(splat)(1)) : SLEEF(atan)(x))
FUNCTION_LOOP(sinh, V(sinh)(x))
FUNCTION_LOOP(cosh, V(cosh)(x))
FUNCTION_LOOP(tanh, V(tanh)(x))
FUNCTION_LOOP(erf, V(erf)(x))
FUNCTION_LOOP(erfinv, V(erfinv)(x))
FUNCTION_LOOP(normal_cdf, V(normal_cdf)(x))
FUNCTION_LOOP(sigmoid, V(sigmoid)(x))
FUNCTION_LOOP(silu, V(silu)(x))
FUNCTION_LOOP(softplus, V(softplus)(x))
FUNCTION_LOOP(gelu, V(gelu)(x))
FUNCTION_LOOP(gelu_tanh, V(gelu_tanh)(x))
BINARY_FUNCTION_LOOP(pow, V(pow)(x, y))
BINARY_FUNCTION_LOOP(atan2, V(atan2)(x, y))

BINARY_VECTOR_LOOP(L(add), x + y)
BINARY_VECTOR_LOOP(L(sub), x - y)
BINARY_VECTOR_LOOP(L(mul), (x * y))
BINARY_VECTOR_LOOP(L(div), x / y)
BINARY_VECTOR_LOOP(L(floor_div), V(divide_down)(x, y, count, false))
BINARY_VECTOR_LOOP(L(mod), V(divide_down)(x, y, count, true))
BINARY_VECTOR_LOOP(L(maximum), V(maximum)(x, y))
BINARY_VECTOR_LOOP(L(minimum), V(minimum)(x, y))
BINARY_VECTOR_LOOP(L(scale), V(select)(x == 0, V(splat)(0), (x * y)))
BINARY_VECTOR_LOOP(L(unscale), V(select)(x == 0, V(splat)(0), x / y))
BINARY_VECTOR_LOOP(L(relu_grad), V(select)(y > 0, x, V(splat)(0)))

#define NUMBER_LOOP(name, expression)       \
    LOOP_FUNCTION(L(name)) {                \
        Vec y = V(splat)(*(const Real *)b); \
        EACH_VECTOR(n, {                    \
            Vec x = LOAD((const Real *)a);  \
            STORE((Real *)out, expression); \
        });                                 \
    }

NUMBER_LOOP(add_number, x + y)
NUMBER_LOOP(sub_number, x - y)
NUMBER_LOOP(mul_number, (x * y))
NUMBER_LOOP(div_number, x / y)
NUMBER_LOOP(sub_from_number, y - x)
NUMBER_LOOP(div_into_number, y / x)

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

#if REAL_BITS == 64
FUNCTION_LOOP(lgamma, f64_lgamma(x))
FUNCTION_LOOP(coarse_lgamma, f64_coarse_lgamma(x))
FUNCTION_LOOP(digamma, f64_digamma(x))
BINARY_FUNCTION_LOOP(polygamma, f64_polygamma(x, y))
#else
THROUGH_F64(L(lgamma), 1, f64_coarse_lgamma_loop)
THROUGH_F64(L(digamma), 1, f64_digamma_loop)
THROUGH_F64(L(polygamma), 2, f64_polygamma_loop)
#endif

BINARY_LOOP(L(complex), Real, Real _Complex, __builtin_complex(x, y))

#if VECTOR_BYTES == 32
// The compiler narrows masks with several times the instructions. So this defines the loop from an expression that
// serves both for vectors and for the last few elements.
#define COMPARISON_LOOP(name, expression)                                       \
    LOOP_FUNCTION(L(name)) {                                                    \
        const Real *left = a;                                                   \
        const Real *right = b;                                                  \
        int64_t i = 0;                                                          \
        for (; i + VECTOR_BYTES <= n; i += VECTOR_BYTES) {                      \
            Mask masks[sizeof(Real)];                                           \
            _Pragma("GCC unroll 8") for (size_t k = 0; k < sizeof(Real); k++) { \
                Vec x = V(load)(left + i + k * LANES);                          \
                Vec y = V(load)(right + i + k * LANES);                         \
                masks[k] = (Mask)(expression);                                  \
            }                                                                   \
            V(store_bools)((uint8_t *)out + i, masks);                          \
        }                                                                       \
        for (; i < n; i++) {                                                    \
            Real x = left[i];                                                   \
            Real y = right[i];                                                  \
            ((uint8_t *)out)[i] = expression;                                   \
        }                                                                       \
    }

// Stores as many masks as a Real has bytes. Packing works within each half of a register, so the order is mended last.
ALWAYS_INLINE void V(store_bools)(uint8_t *to, const Mask *masks) {
    __m256i words[4];
#pragma GCC unroll 4
    for (size_t k = 0; k < 4; k++)
        words[k] = BY_WIDTH((__m256i)masks[k], _mm256_packs_epi32((__m256i)masks[2 * k], (__m256i)masks[2 * k + 1]));
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(words[0], words[1]), _mm256_packs_epi32(words[2], words[3]));
#if REAL_BITS == 32
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#else
    __m128i pairs = _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    bytes = _mm256_shuffle_epi8(_mm256_permute4x64_epi64(bytes, 0xd8), _mm256_broadcastsi128_si256(pairs));
#endif
    store_bytes(to, (VecU32)bytes & 0x01010101, VECTOR_BYTES);
}
#else
#define COMPARISON_LOOP(name, expression) BINARY_LOOP(L(name), Real, uint8_t, expression)
#endif

COMPARISON_LOOP(equal, x == y)
COMPARISON_LOOP(not_equal, x != y)
COMPARISON_LOOP(less, x < y)
COMPARISON_LOOP(less_equal, x <= y)

UNARY_LOOP(L(is_nan), Real, uint8_t, x != x)
UNARY_LOOP(L(is_inf), Real, uint8_t, BY_WIDTH(fabsf, fabs)(x) == INFINITY)
UNARY_LOOP(L(is_finite), Real, uint8_t, BY_WIDTH(fabsf, fabs)(x) < INFINITY)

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
#undef FUNCTION_LOOP
#undef BINARY_FUNCTION_LOOP
#undef NUMBER_LOOP
#undef PAIRED_LOOPS
#undef COMPARISON_LOOP
