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

UNARY_LOOP(L(neg), Complex, Complex, -x)
UNARY_LOOP(L(abs), Complex, Real, cabs(x))
UNARY_LOOP(L(sign), Complex, Complex, ts_scalar_csign(x))
UNARY_LOOP(L(sqrt), Complex, Complex, csqrt(x))
UNARY_LOOP(L(rsqrt), Complex, Complex, 1 / csqrt(x))
UNARY_LOOP(L(exp), Complex, Complex, cexp(x))
UNARY_LOOP(L(expm1), Complex, Complex, ts_scalar_cexpm1(x))
UNARY_LOOP(L(log), Complex, Complex, clog(x))
UNARY_LOOP(L(log1p), Complex, Complex, ts_scalar_clog1p(x))
UNARY_LOOP(L(log2), Complex, Complex, clog(x) / M_LN2)
UNARY_LOOP(L(log10), Complex, Complex, clog(x) / M_LN10)
UNARY_LOOP(L(sin), Complex, Complex, csin(x))
UNARY_LOOP(L(cos), Complex, Complex, ccos(x))
UNARY_LOOP(L(tan), Complex, Complex, ctan(x))
UNARY_LOOP(L(asin), Complex, Complex, casin(x))
UNARY_LOOP(L(acos), Complex, Complex, cacos(x))
UNARY_LOOP(L(atan), Complex, Complex, catan(x))
UNARY_LOOP(L(sinh), Complex, Complex, csinh(x))
UNARY_LOOP(L(cosh), Complex, Complex, ccosh(x))
UNARY_LOOP(L(tanh), Complex, Complex, ctanh(x))
UNARY_LOOP(L(sigmoid), Complex, Complex, 1 / (1 + cexp(-x)))
UNARY_LOOP(L(real), Complex, Real, RE(x))
UNARY_LOOP(L(imag), Complex, Real, IM(x))
UNARY_LOOP(L(conj), Complex, Complex, __builtin_complex(RE(x), -IM(x)))

BINARY_LOOP(L(add), Complex, Complex, x + y)
BINARY_LOOP(L(sub), Complex, Complex, x - y)
BINARY_LOOP(L(div), Complex, Complex, x / y)
BINARY_LOOP(L(unscale), Complex, Complex, x == 0 ? 0 : x / y)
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
#undef Complex
#undef RE
#undef IM
