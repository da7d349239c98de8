// The conversions from one float type, but for those to f16 and bf16. As an integer, NaN is 0.

// For an integer type whose range is from `low` to `high`. As a float, `high` may round up by 1.
#define SATURATING_LOOP(name, Integer, low, high) \
    UNARY_LOOP(V(name), Real, Integer, x != x ? 0 : x >= (Real)(high) ? (high) : x <= (low) ? (low) : (Integer)x)

SATURATING_LOOP(to_i32, int32_t, INT32_MIN, INT32_MAX)
SATURATING_LOOP(to_u32, uint32_t, 0, UINT32_MAX)
SATURATING_LOOP(to_any_i64, int64_t, INT64_MIN, INT64_MAX)
SATURATING_LOOP(to_u64, uint64_t, 0, UINT64_MAX)

UNARY_LOOP(V(small_to_i64), Real, int64_t, (int32_t)x)

// Most vector units convert only to 32 bits, which are enough for most numbers.
LOOP_FUNCTION(V(to_i64)) {
    Mask large = {0};
    EACH_VECTOR(n, large |= ~(Mask)(V(abs)(LOAD((const Real *)a)) < 0x1p31F));
    if (V(any)(large))
        V(to_any_i64)(out, a, b, c, n);
    else
        V(small_to_i64)(out, a, b, c, n);
}

UNARY_LOOP(V(small_to_bits8), Real, uint8_t, (int32_t)x)
UNARY_LOOP(V(small_to_bits16), Real, uint16_t, (int32_t)x)

// For the 8- and 16-bit types, whose limits every float holds exactly.
#define CLAMPING_LOOP(name, Integer, low, high, truncate)                                                             \
    UNARY_VECTOR_LOOP(V(name##_clamp), V(select)(x == x, V(min)(V(max)(x, V(splat)(low)), V(splat)(high)), (Vec){0})) \
    TWO_STEPS(V(name), Real, Integer, V(name##_clamp), V(truncate))

CLAMPING_LOOP(to_i8, int8_t, INT8_MIN, INT8_MAX, small_to_bits8)
CLAMPING_LOOP(to_u8, uint8_t, 0, UINT8_MAX, small_to_bits8)
CLAMPING_LOOP(to_i16, int16_t, INT16_MIN, INT16_MAX, small_to_bits16)
CLAMPING_LOOP(to_u16, uint16_t, 0, UINT16_MAX, small_to_bits16)

UNARY_LOOP(V(to_bool), Real, uint8_t, x != 0)
UNARY_LOOP(V(to_f32), Real, float, x)
UNARY_LOOP(V(to_f64), Real, double, x)
UNARY_LOOP(V(to_c64), Real, float _Complex, x)
UNARY_LOOP(V(to_c128), Real, double _Complex, x)

#undef SATURATING_LOOP
#undef CLAMPING_LOOP
