// Vectors of keys of one width.

ALWAYS_INLINE Keys K(load)(const Key *from) {
    return (Keys)V(load)((const Real *)from);
}

ALWAYS_INLINE void K(store)(Key *to, Keys v) {
    V(store)((Real *)to, (Vec)v);
}

ALWAYS_INLINE Keys K(splat)(Key key) {
    return key + (Keys){0};
}

ALWAYS_INLINE Keys K(greater)(Keys a, Keys b) {
#if defined(X86) && VECTOR_BYTES == 16 && REAL_BITS == 64
    // SSE2 cannot compare these. The answer is the sign of b - a or, where that may overflow, of b.
    Keys difference = (Keys)((VecU64)b - (VecU64)a);
    Keys sign = difference ^ ((a ^ b) & (difference ^ b));
    return (Keys)_mm_shuffle_epi32(_mm_srai_epi32((__m128i)sign, 31), 0xf5);
#else
    return (Keys)(a > b);
#endif
}

// a where all bits of the mask's lane are set, and b elsewhere.
ALWAYS_INLINE Keys K(select)(Keys mask, Keys a, Keys b) {
#if VECTOR_BYTES == 32 && REAL_BITS == 64
    return (Keys)_mm256_blendv_pd((Vec)b, (Vec)a, (Vec)mask);
#else
    return (Keys)V(blend)(mask, (Vec)a, (Vec)b);
#endif
}

#define HAS_MIN_MAX (VECTOR_BYTES == 64 || (VECTOR_BYTES == 32 && REAL_BITS == 32))

ALWAYS_INLINE Keys K(min)(Keys a, Keys b) {
#if HAS_MIN_MAX
    return (Keys)X86(BY_WIDTH(min_epi32, min_epi64))((Register)a, (Register)b);
#else
    return K(select)(K(greater)(a, b), b, a);
#endif
}

ALWAYS_INLINE Keys K(max)(Keys a, Keys b) {
#if HAS_MIN_MAX
    return (Keys)X86(BY_WIDTH(max_epi32, max_epi64))((Register)a, (Register)b);
#else
    return K(select)(K(greater)(a, b), a, b);
#endif
}

// A bit for each lane in which a is greater.
ALWAYS_INLINE unsigned K(greater_bits)(Keys a, Keys b) {
#if VECTOR_BYTES == 64
    return BY_WIDTH(_mm512_cmpgt_epi32_mask, _mm512_cmpgt_epi64_mask)((Register)a, (Register)b);
#else
    return (unsigned)V(mask_bits)(K(greater)(a, b));
#endif
}

// Picks lanes by numbers that count on from a into b. They must be known when the code is compiled.
ALWAYS_INLINE Keys K(pick)(Keys a, Keys b, Keys lanes) {
#ifdef __clang__
    Keys picked = a;
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        picked[i] = lanes[i] < LANES ? a[lanes[i]] : b[lanes[i] - LANES];
    return picked;
#else
    return __builtin_shuffle(a, b, lanes);
#endif
}

// Lane i gets lane i ^ bits.
ALWAYS_INLINE Keys K(cross)(Keys v, int bits) {
    return K(pick)(v, v, V(lane_numbers)() ^ bits);
}

// The greater of a and b in the lanes whose number has `bit` set, and the lesser in the others.
ALWAYS_INLINE Keys K(min_or_max)(Keys a, Keys b, int bit) {
#if VECTOR_BYTES == 64
    unsigned upper = 0xffffU / ((1U << bit) + 1) << bit; // 0xaaaa, 0xcccc, 0xf0f0 or 0xff00
    return (Keys)BY_WIDTH(_mm512_mask_max_epi32, _mm512_mask_max_epi64)(
        (Register)K(min)(a, b), (BY_WIDTH(__mmask16, __mmask8))upper, (Register)a, (Register)b);
#elif HAS_MIN_MAX
    return K(pick)(K(min)(a, b), K(max)(a, b), V(lane_numbers)() + (V(lane_numbers)() & bit) * (LANES / bit));
#else
    Keys upper = -((V(lane_numbers)() & bit) / bit);
    return K(select)(K(greater)(a, b) ^ upper, b, a);
#endif
}

// The bytes that a gap's shift counts in, which are those of a lane as it is permuted.
#define UNIT (VECTOR_BYTES == 32 ? 4 : REAL_BITS / 8)

ALWAYS_INLINE Key *K(gap_start)(const Gap *gap) {
    return (Key *)(gap->start + gap->shift * UNIT);
}

ALWAYS_INLINE Key *K(gap_end)(const Gap *gap) {
    return (Key *)(gap->end + gap->shift * UNIT);
}

// Stores the lanes that are at most the pivot at the start of a gap, and the others at its end. Only the first `count`
// lanes matter. It may overwrite a whole vector at either end.
ALWAYS_INLINE void K(store_apart)(Gap *gap, Keys v, int count, Keys pivot) {
#if VECTOR_BYTES == 16
    for (int i = 0; i < count; i++) {
        K(gap_start)(gap)[i] = v[i];
        K(gap_end)(gap)[-1] = v[i];
        gap->shift -= v[i] > pivot[0];
    }
#else
#if VECTOR_BYTES == 32
    uint64_t high = f32_mask_bits((VecI32)K(greater)(v, pivot)); // A wide key is moved as two lanes.
#else
    uint64_t high = K(greater_bits)(v, pivot);
#endif
    if (count < LANES)
        high &= (1U << count * (REAL_BITS / 8 / UNIT)) - 1;
#if VECTOR_BYTES == 64 && REAL_BITS == 32
    // Sixteen lanes are too many for a table. Compressing straight into memory would be slow on Zen 4.
    Keys highs = (Keys)_mm512_mask_compress_epi32((Register)v, (__mmask16)high, (Register)v);
    Keys at_back = K(cross)(highs, LANES - 1);
    v = (Keys)_mm512_mask_compress_epi32((Register)at_back, _knot_mask16((__mmask16)high), (Register)v);
#else
    v = (Keys)send_back((VecI32)v, high);
#endif
    K(store)(K(gap_start)(gap), v);
    K(store)(K(gap_end)(gap) - LANES, v);
    gap->shift -= __builtin_popcountll(high);
#endif
    gap->start += count * (int)sizeof(Key);
}

#undef HAS_MIN_MAX
#undef UNIT
