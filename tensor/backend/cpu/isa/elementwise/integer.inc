// The element-wise loops of the signed and the unsigned integers of INTEGER_BITS bits.

#define Signed REAL_PASTE(int, INTEGER_BITS, _t)
#define Unsigned REAL_PASTE(uint, INTEGER_BITS, _t)
#define BOTH(name) REAL_PASTE(bits, INTEGER_BITS, _##name##_loop)
#define SIGNED(name) REAL_PASTE(i, INTEGER_BITS, _##name##_loop)
#define UNSIGNED(name) REAL_PASTE(u, INTEGER_BITS, _##name##_loop)

// These give the same bits whatever the sign. The factor 1U keeps narrow operands from being multiplied as signed ints.
UNARY_LOOP(BOTH(copy), Unsigned, Unsigned, x)
UNARY_LOOP(BOTH(zero), Unsigned, Unsigned, 0)
UNARY_LOOP(BOTH(neg), Unsigned, Unsigned, -x)
UNARY_LOOP(BOTH(square), Unsigned, Unsigned, 1U * x * x)
UNARY_LOOP(BOTH(invert), Unsigned, Unsigned, ~x)
BINARY_LOOP(BOTH(add), Unsigned, Unsigned, x + y)
BINARY_LOOP(BOTH(sub), Unsigned, Unsigned, x - y)
BINARY_LOOP(BOTH(mul), Unsigned, Unsigned, 1U * x * y)
BINARY_LOOP(BOTH(and), Unsigned, Unsigned, (x & y))
BINARY_LOOP(BOTH(or), Unsigned, Unsigned, x | y)
BINARY_LOOP(BOTH(equal), Unsigned, uint8_t, x == y)
BINARY_LOOP(BOTH(not_equal), Unsigned, uint8_t, x != y)

LOOP_FUNCTION(BOTH(where)) {
    typedef Unsigned Element __attribute__((may_alias));
    INDEPENDENT
    for (int64_t i = 0; i < n; i++) {
        Unsigned x = ((const Element *)b)[i];
        Unsigned y = ((const Element *)c)[i];
        ((Element *)out)[i] = ((const uint8_t *)a)[i] ? x : y;
    }
}

UNARY_LOOP(SIGNED(abs), Signed, Unsigned, x < 0 ? -(Unsigned)x : (Unsigned)x)
UNARY_LOOP(SIGNED(sign), Signed, Signed, (x > 0) - (x < 0))
UNARY_LOOP(SIGNED(relu), Signed, Signed, x > 0 ? x : 0)
BINARY_LOOP(SIGNED(maximum), Signed, Signed, x > y ? x : y)
BINARY_LOOP(SIGNED(minimum), Signed, Signed, x < y ? x : y)
BINARY_LOOP(SIGNED(relu_grad), Signed, Signed, y > 0 ? x : 0)
BINARY_LOOP(SIGNED(less), Signed, uint8_t, x < y)
BINARY_LOOP(SIGNED(less_equal), Signed, uint8_t, x <= y)

UNARY_LOOP(UNSIGNED(sign), Unsigned, Unsigned, x > 0)
BINARY_LOOP(UNSIGNED(maximum), Unsigned, Unsigned, x > y ? x : y)
BINARY_LOOP(UNSIGNED(minimum), Unsigned, Unsigned, x < y ? x : y)
BINARY_LOOP(UNSIGNED(relu_grad), Unsigned, Unsigned, y > 0 ? x : 0)
BINARY_LOOP(UNSIGNED(less), Unsigned, uint8_t, x < y)
BINARY_LOOP(UNSIGNED(less_equal), Unsigned, uint8_t, x <= y)

// By repeated squaring, a vector at a time, for as many bits as its greatest exponent has. A negative power is a
// fraction, which truncates to 0, unless the base is 1 or -1.
#define POWERS REAL_PASTE(bits, INTEGER_BITS, _powers)
static void POWERS(Unsigned *out, const Unsigned *a, const Unsigned *b, int64_t n, bool is_signed) {
    typedef Unsigned Lanes __attribute__((vector_size(VECTOR_BYTES)));
    for (int64_t i = 0; i < n; i += VECTOR_BYTES / sizeof *a) {
        int64_t bytes = (n - i) * (int64_t)sizeof *a;
        Lanes base = (Lanes)load_bytes(a + i, bytes);
        Lanes exponent = (Lanes)load_bytes(b + i, bytes);
        Lanes negative = -(exponent >> (INTEGER_BITS - 1) & (Unsigned)is_signed);
        Lanes power = (~negative | (Lanes)(base + 1 == 0) | (Lanes)(base == 1)) & 1;
        for (exponent &= ~negative | 1; any_bit((VecU32)exponent); exponent >>= 1, base *= base)
            power *= ((base - 1) & -(exponent & 1)) + 1;
        store_bytes(out + i, (VecU32)power, bytes);
    }
}

LOOP_FUNCTION(SIGNED(pow)) {
    POWERS(out, a, b, n, true);
}

LOOP_FUNCTION(UNSIGNED(pow)) {
    POWERS(out, a, b, n, false);
}

#if INTEGER_BITS == 64
#define DIVISION_LOOPS(name, remainder)              \
    LOOP_FUNCTION(SIGNED(name)) {                    \
        divide_wide(out, a, b, n, true, remainder);  \
    }                                                \
    LOOP_FUNCTION(UNSIGNED(name)) {                  \
        divide_wide(out, a, b, n, false, remainder); \
    }
#elif INTEGER_BITS == 32
#define DIVISION_LOOPS(name, remainder)                                    \
    BINARY_LOOP(SIGNED(name), Signed, Signed, divide_i32(x, y, remainder)) \
    BINARY_LOOP(UNSIGNED(name), Unsigned, Unsigned, divide_u32(x, y, remainder))
#else
#define DIVISION_LOOPS(name, remainder)                                      \
    BINARY_LOOP(SIGNED(name), Signed, Signed, divide_short(x, y, remainder)) \
    BINARY_LOOP(UNSIGNED(name), Unsigned, Unsigned, divide_short(x, y, remainder))
#endif

DIVISION_LOOPS(floor_div, false)
DIVISION_LOOPS(mod, true)

// OWN is SIGNED or UNSIGNED.
#define SHARED_ENTRIES(OWN)                                                                                         \
    [IR_NEG] = BOTH(neg), [IR_SQUARE] = BOTH(square), [IR_ADD] = BOTH(add), [IR_SUB] = BOTH(sub),                   \
    [IR_MUL] = BOTH(mul), [IR_AND] = BOTH(and), [IR_OR] = BOTH(or), [IR_EQUAL] = BOTH(equal),                       \
    [IR_NOT_EQUAL] = BOTH(not_equal), [IR_WHERE] = BOTH(where), [IR_NOT] = BOTH(invert), [IR_SCALE] = BOTH(mul),    \
    [IR_IMAG] = BOTH(zero), [IR_FLOOR] = BOTH(copy), [IR_CEIL] = BOTH(copy), [IR_ROUND] = BOTH(copy),               \
    [IR_REAL] = BOTH(copy), [IR_CONJ] = BOTH(copy), [IR_IS_NAN] = never_loop, [IR_IS_INF] = never_loop,             \
    [IR_IS_FINITE] = always_loop, [IR_SIGN] = OWN(sign), [IR_FLOOR_DIV] = OWN(floor_div), [IR_MOD] = OWN(mod),      \
    [IR_POW] = OWN(pow), [IR_MAXIMUM] = OWN(maximum), [IR_MINIMUM] = OWN(minimum), [IR_RELU_GRAD] = OWN(relu_grad), \
    [IR_LESS] = OWN(less), [IR_LESS_EQUAL] = OWN(less_equal)

static const Loop REAL_PASTE(i, INTEGER_BITS, _loops)[IR_OPCODE_COUNT] = {
    SHARED_ENTRIES(SIGNED),
    [IR_ABS] = SIGNED(abs),
    [IR_RELU] = SIGNED(relu),
#if INTEGER_BITS == 64
    [IR_ADD_OVERFLOWS] = add_overflows_loop,
    [IR_SUB_OVERFLOWS] = sub_overflows_loop,
    [IR_MUL_OVERFLOWS] = mul_overflows_loop,
    [IR_POW_OVERFLOWS] = pow_overflows_loop,
#endif
};

static const Loop REAL_PASTE(u, INTEGER_BITS, _loops)[IR_OPCODE_COUNT] = {
    SHARED_ENTRIES(UNSIGNED),
    [IR_ABS] = BOTH(copy),
    [IR_RELU] = BOTH(copy),
};

#undef Signed
#undef Unsigned
#undef BOTH
#undef SIGNED
#undef UNSIGNED
#undef INTEGER_BITS
#undef POWERS
#undef DIVISION_LOOPS
#undef SHARED_ENTRIES
