// The functions on vectors of one float type. vector.h includes this once for each.

#define PACKED(name) X86(ISA_PASTE(name, BY_WIDTH(ps, pd)))

ALWAYS_INLINE Vec V(splat)(Real x) {
    return x - (Vec){0};
}

// 0, 1, 2 and so on.
ALWAYS_INLINE Mask V(lane_numbers)(void) {
    static const BY_WIDTH(int32_t, int64_t) numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Mask lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

// A mask of the first `count` lanes.
ALWAYS_INLINE Mask V(first)(int64_t count) {
    return (Mask)(V(lane_numbers)() < (BY_WIDTH(int32_t, int64_t))count);
}

ALWAYS_INLINE Mask V(nans)(Vec x) {
    return (Mask)(x != x); // NOLINT(misc-redundant-expression)
}

// a where the mask is set, and b elsewhere.
#define f32_select(mask, a, b) f32_blend((VecI32)(mask), a, b)
#define f64_select(mask, a, b) f64_blend((VecI64)(mask), a, b)
ALWAYS_INLINE Vec V(blend)(Mask mask, Vec a, Vec b) {
#if defined(X86) && VECTOR_BYTES == 16
    // Given the operators, GCC 12 looks for a comparison of 64-bit integers, which SSE2 lacks, and can crash.
    return PACKED(or)(PACKED(and)((Vec)mask, a), PACKED(andnot)((Vec)mask, b));
#else
    return (Vec)((Mask)b ^ (((Mask)a ^ (Mask)b) & mask));
#endif
}

// Whether any lane of a mask is set.
#define f32_any(mask) f32_any_lane((VecI32)(mask))
#define f64_any(mask) f64_any_lane((VecI64)(mask))
ALWAYS_INLINE bool V(any_lane)(Mask mask) {
#if VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask) != 0;
#elif defined(X86)
    return PACKED(movemask)((Vec)mask) != 0;
#else
    return (((VecI64)mask)[0] | ((VecI64)mask)[1]) != 0;
#endif
}

// A bit for each lane of a mask.
ALWAYS_INLINE uint64_t V(mask_bits)(Mask mask) {
#if VECTOR_BYTES == 64
    return BY_WIDTH(_mm512_movepi32_mask, _mm512_movepi64_mask)((__m512i)mask);
#elif defined(X86)
    return (unsigned)PACKED(movemask)((Vec)mask);
#else
    uint64_t bits = 0;
    for (int lane = 0; lane < LANES; lane++)
        bits |= (uint64_t)(mask[lane] & 1) << lane;
    return bits;
#endif
}

// Loads and stores need no alignment.
ALWAYS_INLINE Vec V(load)(const Real *from) {
    typedef Vec Unaligned __attribute__((aligned(1), may_alias));
    return *(const Unaligned *)from;
}

ALWAYS_INLINE void V(store)(Real *to, Vec v) {
    typedef Vec Unaligned __attribute__((aligned(1), may_alias));
    *(Unaligned *)to = v;
}

// Loads and converts a double for each lane.
ALWAYS_INLINE Vec V(load_doubles)(const double *from) {
    typedef double Wide __attribute__((vector_size(LANES * sizeof(double)), aligned(1), may_alias));
    return __builtin_convertvector(*(const Wide *)from, Vec);
}

// Loads `count` elements, from 0 to a whole vector, and touches no memory after them. The other lanes are 0.
ALWAYS_INLINE Vec V(load_first)(const Real *from, int64_t count) {
    if (__builtin_constant_p(count) && count == LANES)
        return V(load)(from);
#if VECTOR_BYTES == 64
    return PACKED(maskz_loadu)(_bzhi_u32(~0U, (unsigned)count), from);
#elif VECTOR_BYTES == 32
    return PACKED(maskload)(from, (__m256i)V(first)(count));
#else
    Vec v = {0};
    for (int i = 0; i < LANES; i++)
        if (i < count)
            v[i] = from[i];
    return v;
#endif
}

// As load_first, with `rest` in the other lanes.
ALWAYS_INLINE Vec V(load_padded)(const Real *from, int64_t count, Real rest) {
#if VECTOR_BYTES == 64
    return PACKED(mask_loadu)(V(splat)(rest), _bzhi_u32(~0U, (unsigned)count), from);
#else
    return V(select)(V(first)(count), V(load_first)(from, count), V(splat)(rest));
#endif
}

ALWAYS_INLINE void V(store_first)(Real *to, Vec v, int64_t count) {
    if (__builtin_constant_p(count) && count == LANES) {
        V(store)(to, v);
        return;
    }
#if VECTOR_BYTES == 64
    PACKED(mask_storeu)(to, _bzhi_u32(~0U, (unsigned)count), v);
#elif VECTOR_BYTES == 32
    PACKED(maskstore)(to, (__m256i)V(first)(count), v);
#else
    for (int i = 0; i < LANES; i++)
        if (i < count)
            to[i] = v[i];
#endif
}

// a * b + c, rounded once where the processor can.
ALWAYS_INLINE Vec V(fma)(Vec a, Vec b, Vec c) {
#if VECTOR_BYTES > 16
    return PACKED(fmadd)(a, b, c);
#elif defined(__aarch64__)
    return BY_WIDTH(vfmaq_f32, vfmaq_f64)(c, a, b);
#else
    return a * b + c;
#endif
}

// The greater and the lesser. If either is NaN, they give b.
ALWAYS_INLINE Vec V(max)(Vec a, Vec b) {
#ifdef X86
    return PACKED(max)(a, b);
#else
    return V(select)(a > b, a, b);
#endif
}

ALWAYS_INLINE Vec V(min)(Vec a, Vec b) {
#ifdef X86
    return PACKED(min)(a, b);
#else
    return V(select)(a < b, a, b);
#endif
}

ALWAYS_INLINE Vec V(abs)(Vec x) {
    return (Vec)((Mask)x & ~(Mask)V(splat)(-0.0F));
}

ALWAYS_INLINE Vec V(copy_sign)(Vec magnitude, Vec sign) {
    return V(blend)((Mask)V(splat)(-0.0F), sign, magnitude);
}

ALWAYS_INLINE Vec V(sqrt)(Vec x) {
#ifdef X86
    return PACKED(sqrt)(x);
#else
    for (int i = 0; i < LANES; i++)
        x[i] = BY_WIDTH(__builtin_sqrtf, __builtin_sqrt)(x[i]);
    return x;
#endif
}

// Swaps each group of `bytes` bytes with its neighbour: a step in combining all the lanes.
ALWAYS_INLINE Vec V(swap)(Vec v, int bytes) {
    VecF32 f = (VecF32)v;
#if VECTOR_BYTES == 64
    if (bytes >= 16)
        return (Vec)(bytes == 32 ? _mm512_shuffle_f32x4(f, f, 0x4e) : _mm512_shuffle_f32x4(f, f, 0xb1));
#elif VECTOR_BYTES == 32
    if (bytes == 16)
        return (Vec)_mm256_permute2f128_ps(f, f, 1);
#endif
#ifdef X86
    return (Vec)(bytes == 8 ? X86(shuffle_ps)(f, f, 0x4e) : X86(shuffle_ps)(f, f, 0xb1));
#else
    return (Vec)(bytes == 8 ? (VecF32){f[2], f[3], f[0], f[1]} : (VecF32){f[1], f[0], f[3], f[2]});
#endif
}

// The total of the lanes.
ALWAYS_INLINE Real V(sum)(Vec v) {
#pragma GCC unroll 4
    for (int bytes = VECTOR_BYTES / 2; bytes >= (int)sizeof(Real); bytes /= 2)
        v += V(swap)(v, bytes);
    return v[0];
}

// The greatest lane. A NaN may or may not be noticed.
ALWAYS_INLINE Real V(greatest)(Vec v) {
#pragma GCC unroll 4
    for (int bytes = VECTOR_BYTES / 2; bytes >= (int)sizeof(Real); bytes /= 2)
        v = V(max)(v, V(swap)(v, bytes));
    return v[0];
}

#undef PACKED
