// The element-wise loops of the complex type whose parts are Reals. Functions are evaluated in double precision.

#define L(name) REAL_PASTE(BY_WIDTH(c64_, c128_), name, _loop)
#define Complex BY_WIDTH(float _Complex, double _Complex)
#define RE(z) BY_WIDTH(crealf, creal)(z)
#define IM(z) BY_WIDTH(cimagf, cimag)(z)

// Multiplies the pairs of lanes. C's operator would look after infinite parts, at the price of a call for each element.
ALWAYS_INLINE Vec V(complex_product)(Vec x, Vec y) {
    Mask imaginary = -(V(lane_numbers)() & 1);
    Vec other = V(swap)(x, sizeof(Real));
    return V(select)(imaginary, other, x) * y + V(select)(imaginary, x, -other) * V(swap)(y, sizeof(Real));
}

LOOP_FUNCTION(L(mul)) {
    EACH_VECTOR(2 * n, STORE((Real *)out, V(complex_product)(LOAD((const Real *)a), LOAD((const Real *)b))));
}

LOOP_FUNCTION(L(square)) {
    L(mul)(out, a, a, NULL, n);
}

LOOP_FUNCTION(L(scale)) {
    EACH_VECTOR(2 * n, {
        Vec x = LOAD((const Real *)a);
        Vec size = V(abs)(x) + V(abs)(V(swap)(x, sizeof(Real)));
        STORE((Real *)out, V(select)(size == 0, size, V(complex_product)(x, LOAD((const Real *)b))));
    });
}

LOOP_FUNCTION(L(neg)) {
    EACH_VECTOR(2 * n, STORE((Real *)out, -LOAD((const Real *)a)));
}

LOOP_FUNCTION(L(add)) {
    EACH_VECTOR(2 * n, STORE((Real *)out, LOAD((const Real *)a) + LOAD((const Real *)b)));
}

LOOP_FUNCTION(L(sub)) {
    EACH_VECTOR(2 * n, STORE((Real *)out, LOAD((const Real *)a) - LOAD((const Real *)b)));
}

LOOP_FUNCTION(L(conj)) {
    Vec signs = (Vec) - (V(lane_numbers)() & 1);
    EACH_VECTOR(2 * n, STORE((Real *)out, V(times_sign)(LOAD((const Real *)a), signs)));
}

static void V(split_parts)(PartBlock *block, const Real *z, int64_t n) {
    int64_t last = (n - 1) / F64_LANES * F64_LANES;
    f64_store(block->real + last, f64_splat(1));
    f64_store(block->imaginary + last, f64_splat(1));
    INDEPENDENT
    for (int64_t i = 0; i < n; i++) {
        block->real[i] = z[2 * i];
        block->imaginary[i] = z[2 * i + 1];
    }
}

static void V(join_parts)(Real *z, const PartBlock *block, int64_t n, int parts) {
    if (parts == 1) {
        for (int64_t i = 0; i < n; i++)
            z[i] = (Real)block->real[i];
        return;
    }
    INDEPENDENT
    for (int64_t i = 0; i < n; i++) {
        z[2 * i] = (Real)block->real[i];
        z[2 * i + 1] = (Real)block->imaginary[i];
    }
}

// `b` is NULL for a function of one number. `result_parts` is 1 if its result is real.
static __attribute__((noinline)) void V(map_complex)(BlockFunction *f, Real *out, const Real *a, const Real *b,
                                                     int64_t n, int result_parts) {
    PartBlock z;
    PartBlock w;
    for (int64_t first = 0; first < n; first += COMPLEX_BLOCK) {
        int64_t count = ts_min(n - first, COMPLEX_BLOCK);
        V(split_parts)(&z, a + 2 * first, count);
        if (b)
            V(split_parts)(&w, b + 2 * first, count);
        f(&z, b ? &w : &z, count);
        V(join_parts)(out + result_parts * first, &z, count, result_parts);
    }
}

#define PARTS_LOOP(name, second, result_parts)                            \
    LOOP_FUNCTION(L(name)) {                                              \
        V(map_complex)(name##_of_block, out, a, second, n, result_parts); \
    }

#if REAL_BITS == 32
// In f64 the squares are exact, and cannot leave the range.
LOOP_FUNCTION(L(abs)) {
    const float *parts = a;
    INDEPENDENT
    for (int64_t i = 0; i < n; i++) {
        double x = parts[2 * i];
        double y = parts[2 * i + 1];
        bool is_infinite = (x * x == INFINITY) | (y * y == INFINITY);
        ((float *)out)[i] = (float)sqrt(is_infinite ? INFINITY : x * x + y * y);
    }
}
#else
PARTS_LOOP(abs, NULL, 1)
#endif
PARTS_LOOP(sign, NULL, 2)
PARTS_LOOP(sqrt, NULL, 2)
PARTS_LOOP(exp, NULL, 2)
PARTS_LOOP(log, NULL, 2)
PARTS_LOOP(sin, NULL, 2)
PARTS_LOOP(cos, NULL, 2)
PARTS_LOOP(tan, NULL, 2)
PARTS_LOOP(sinh, NULL, 2)
PARTS_LOOP(cosh, NULL, 2)
PARTS_LOOP(tanh, NULL, 2)
PARTS_LOOP(div, b, 2)
PARTS_LOOP(unscale, b, 2)

UNARY_LOOP(L(rsqrt), Complex, Complex, 1 / csqrt(x))
UNARY_LOOP(L(expm1), Complex, Complex, ts_scalar_cexpm1(x))
UNARY_LOOP(L(log1p), Complex, Complex, ts_scalar_clog1p(x))
UNARY_LOOP(L(log2), Complex, Complex, clog(x) / M_LN2)
UNARY_LOOP(L(log10), Complex, Complex, clog(x) / M_LN10)
UNARY_LOOP(L(asin), Complex, Complex, casin(x))
UNARY_LOOP(L(acos), Complex, Complex, cacos(x))
UNARY_LOOP(L(atan), Complex, Complex, catan(x))
UNARY_LOOP(L(sigmoid), Complex, Complex, 1 / (1 + cexp(-x)))
UNARY_LOOP(L(real), Complex, Real, RE(x))
UNARY_LOOP(L(imag), Complex, Real, IM(x))

BINARY_LOOP(L(pow), Complex, Complex, ts_scalar_cpow(x, y))

UNARY_LOOP(L(is_nan), Complex, uint8_t, isnan(RE(x)) || isnan(IM(x)))
UNARY_LOOP(L(is_inf), Complex, uint8_t, isinf(RE(x)) || isinf(IM(x)))
UNARY_LOOP(L(is_finite), Complex, uint8_t, isfinite(RE(x)) && isfinite(IM(x)))
BINARY_LOOP(L(equal), Complex, uint8_t, x == y)
BINARY_LOOP(L(not_equal), Complex, uint8_t, x != y)

static const Loop BY_WIDTH(c64_loops, c128_loops)[IR_OPCODE_COUNT] = {
    [IR_NEG] = L(neg),         [IR_ABS] = L(abs),
    [IR_SIGN] = L(sign),       [IR_SQUARE] = L(square),
    [IR_SQRT] = L(sqrt),       [IR_RSQRT] = L(rsqrt),
    [IR_EXP] = L(exp),         [IR_EXPM1] = L(expm1),
    [IR_LOG] = L(log),         [IR_LOG1P] = L(log1p),
    [IR_LOG2] = L(log2),       [IR_LOG10] = L(log10),
    [IR_SIN] = L(sin),         [IR_COS] = L(cos),
    [IR_TAN] = L(tan),         [IR_ASIN] = L(asin),
    [IR_ACOS] = L(acos),       [IR_ATAN] = L(atan),
    [IR_SINH] = L(sinh),       [IR_COSH] = L(cosh),
    [IR_TANH] = L(tanh),       [IR_SIGMOID] = L(sigmoid),
    [IR_ADD] = L(add),         [IR_SUB] = L(sub),
    [IR_MUL] = L(mul),         [IR_DIV] = L(div),
    [IR_POW] = L(pow),         [IR_SCALE] = L(scale),
    [IR_UNSCALE] = L(unscale), [IR_IS_NAN] = L(is_nan),
    [IR_IS_INF] = L(is_inf),   [IR_IS_FINITE] = L(is_finite),
    [IR_EQUAL] = L(equal),     [IR_NOT_EQUAL] = L(not_equal),
    [IR_REAL] = L(real),       [IR_IMAG] = L(imag),
    [IR_CONJ] = L(conj),       [IR_WHERE] = BY_WIDTH(bits64_where_loop, bits128_where_loop),
};

#undef L
#undef PARTS_LOOP
#undef Complex
#undef RE
#undef IM
