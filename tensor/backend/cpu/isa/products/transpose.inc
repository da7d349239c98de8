// Transposing vectors of one float type. factors.c includes this once for each.
//
// Shuffles are quickest within the 16-byte *segments* of a vector, so elements move within those, and segments whole.

enum { V(SIDE) = 16 / sizeof(Real) };

// Takes lanes from a and b in turn: from the low (0) or the high (1) half of each segment.
ALWAYS_INLINE Vec V(zip)(Vec a, Vec b, int half) {
#ifdef X86
    if (half)
        return BY_WIDTH(X86(unpackhi_ps), X86(unpackhi_pd))(a, b);
    return BY_WIDTH(X86(unpacklo_ps), X86(unpacklo_pd))(a, b);
#elif REAL_BITS == 32
    return half ? SHUFFLE(Mask, a, b, 2, 6, 3, 7) : SHUFFLE(Mask, a, b, 0, 4, 1, 5);
#else
    return (Vec){a[half], b[half]};
#endif
}

// Transposes each of the squares that the segments of SIDE vectors make.
ALWAYS_INLINE void V(transpose_segments)(Vec *v) {
    UNROLLED
    for (int round = 1; round < V(SIDE); round *= 2) {
        Vec zipped[V(SIDE)];
        UNROLLED
        for (int i = 0; i < V(SIDE); i++)
            zipped[i] = V(zip)(v[i / 2], v[i / 2 + V(SIDE) / 2], i % 2);
        UNROLLED
        for (int i = 0; i < V(SIDE); i++)
            v[i] = zipped[i];
    }
}

// The even (0) or the odd (1) segments of a, and then those of b.
ALWAYS_INLINE Vec V(unzip_segments)(Vec a, Vec b, int odd) {
#if VECTOR_BYTES == 64
    if (odd)
        return (Vec)_mm512_shuffle_f32x4((VecF32)a, (VecF32)b, 0xdd);
    return (Vec)_mm512_shuffle_f32x4((VecF32)a, (VecF32)b, 0x88);
#elif VECTOR_BYTES == 32
    if (odd)
        return (Vec)_mm256_permute2f128_ps((VecF32)a, (VecF32)b, 0x31);
    return (Vec)_mm256_permute2f128_ps((VecF32)a, (VecF32)b, 0x20);
#else
    return odd ? b : a;
#endif
}

// Transposes the square of LANES vectors.
ALWAYS_INLINE void V(transpose_square)(Vec *v) {
    UNROLLED
    for (int i = 0; i < LANES; i += V(SIDE))
        V(transpose_segments)(v + i);
    UNROLLED
    for (int round = V(SIDE); round < LANES; round *= 2) {
        Vec moved[LANES];
        UNROLLED
        for (int i = 0; i < LANES; i++) {
            int source = 2 * (i % (LANES / 2)) - i % V(SIDE);
            moved[i] = V(unzip_segments)(v[source], v[source + V(SIDE)], i >= LANES / 2);
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            v[i] = moved[i];
    }
}

// A vector whose segments come from places that are `step` bytes apart.
ALWAYS_INLINE Vec V(load_segments)(const char *from, int64_t step) {
#if VECTOR_BYTES == 64
    VecF32 v = _mm512_castps128_ps512(_mm_loadu_ps((const void *)from));
    v = _mm512_insertf32x4(v, _mm_loadu_ps((const void *)(from + step)), 1);
    v = _mm512_insertf32x4(v, _mm_loadu_ps((const void *)(from + 2 * step)), 2);
    return (Vec)_mm512_insertf32x4(v, _mm_loadu_ps((const void *)(from + 3 * step)), 3);
#elif VECTOR_BYTES == 32
    VecF32 v = _mm256_castps128_ps256(_mm_loadu_ps((const void *)from));
    return (Vec)_mm256_insertf128_ps(v, _mm_loadu_ps((const void *)(from + step)), 1);
#else
    (void)step;
    return V(load)((const void *)from);
#endif
}

// Sets v[i] to the elements i of LANES lines that are `step` bytes apart, for each i below SIDE.
ALWAYS_INLINE void V(load_across)(Vec *v, const char *from, int64_t step) {
    Vec segments[V(SIDE)];
    UNROLLED
    for (int i = 0; i < V(SIDE); i++)
        segments[i] = V(load_segments)(from + i * step, V(SIDE) * step);
    V(transpose_segments)(segments);
    UNROLLED
    for (int i = 0; i < V(SIDE); i++)
        v[i] = segments[i];
}
