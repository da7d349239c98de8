// Copying strided elements into contiguous memory. Each function is inlined once per element size.
#include "tensor/backend/cpu/isa/gather.h"

#include "tensor/backend/cpu/isa/vector.h"
#include "tensor/core/shape.h"

// Rows of at most this many elements have loops of their own.
enum { MAX_NARROW = 4 };

// Strides are in bytes here.
typedef struct {
    char *out;
    const char *from;
    int64_t rows, row_stride, length, stride;
} Block;

// Stores the first `total` bytes of a vector, over and over. Some processors take many cycles over a masked store, so
// the last is a whole one too if that stays before `end`. The next row overwrites the excess.
ALWAYS_INLINE void fill(char *out, VecF32 pattern, int64_t total, const char *end) {
    int64_t i = 0;
    for (; i + VECTOR_BYTES < total; i += VECTOR_BYTES)
        f32_store((float *)(out + i), pattern);
    if (end - (out + i) >= VECTOR_BYTES)
        f32_store((float *)(out + i), pattern);
    else
        f32_store_first((float *)(out + i), pattern, (total - i) / 4);
}

// Every row is one element, repeated.
ALWAYS_INLINE void splat_rows(Block b, int bytes) {
    const char *end = b.out + b.rows * b.length * bytes;
    for (int64_t r = 0; r < b.rows; r++, b.out += b.length * bytes) {
        const char *element = b.from + r * b.row_stride;
        if (bytes == 4) {
            uint32_t bits;
            memcpy(&bits, element, 4);
            fill(b.out, (VecF32)((VecU32){0} + bits), b.length * 4, end);
        } else if (bytes == 8) {
            uint64_t bits;
            memcpy(&bits, element, 8);
            fill(b.out, (VecF32)((VecU64){0} + bits), b.length * 8, end);
        } else {
            char bits[16];
            memcpy(bits, element, bytes);
            for (int64_t i = 0; i < b.length; i++)
                memcpy(b.out + i * bytes, bits, bytes);
        }
    }
}

// The rows are contiguous. Calling memcpy for a short one would cost more than the copy.
ALWAYS_INLINE void copy_rows(Block b, int bytes) {
    enum { MAX_SHORT_ROW = 512 };
    int64_t total = b.length * bytes;
    const char *end = b.out + b.rows * total;
    for (int64_t r = 0; r < b.rows; r++, b.out += total) {
        const char *row = b.from + r * b.row_stride;
        if (bytes < 4 || total > MAX_SHORT_ROW) {
            memcpy(b.out, row, total);
            continue;
        }
        int64_t i = 0;
        for (; i + VECTOR_BYTES < total; i += VECTOR_BYTES)
            f32_store((float *)(b.out + i), f32_load((const float *)(row + i)));
        fill(b.out + i, f32_load_first((const float *)(row + i), (total - i) / 4), total - i, end);
    }
}

ALWAYS_INLINE void copy_elements(Block b, int bytes) {
    // Where there are only a few columns, the loop over the rows is the better inner one.
    if (b.length <= MAX_NARROW) {
        for (int64_t i = 0; i < b.length; i++)
            for (int64_t r = 0; r < b.rows; r++)
                memcpy(b.out + (r * b.length + i) * bytes, b.from + r * b.row_stride + i * b.stride, bytes);
        return;
    }
    for (int64_t r = 0; r < b.rows; r++)
        for (int64_t i = 0; i < b.length; i++)
            memcpy(b.out + (r * b.length + i) * bytes, b.from + r * b.row_stride + i * b.stride, bytes);
}

// ---- Small constant steps, for which the compiler picks the shuffles

ALWAYS_INLINE void copy_by_step(Block b, int bytes, int64_t step) {
    for (int64_t r = 0; r < b.rows; r++) {
        char *out = b.out + r * b.length * bytes;
        const char *row = b.from + r * b.row_stride;
        INDEPENDENT
        for (int64_t i = 0; i < b.length; i++)
            memcpy(out + i * bytes, row + i * step * bytes, bytes);
    }
}

// The `length` columns are contiguous, as the planes of a picture are.
ALWAYS_INLINE void interleave(Block b, int bytes, int64_t length) {
    INDEPENDENT
    for (int64_t r = 0; r < b.rows; r++) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < length; i++)
            memcpy(b.out + (r * length + i) * bytes, b.from + r * bytes + i * b.stride, bytes);
    }
}

// Gives false if there is no loop for these strides.
ALWAYS_INLINE bool shuffle_elements(Block b, int bytes) {
    static_assert(MAX_NARROW == 4, "each such length has a case");
    if (b.length <= MAX_NARROW && b.row_stride == bytes) {
        switch (b.length) {
        case 2: interleave(b, bytes, 2); return true;
        case 3: interleave(b, bytes, 3); return true;
        case 4: interleave(b, bytes, 4); return true;
        default: return false;
        }
    }
    if (b.length <= MAX_NARROW)
        return false;
    switch (b.stride / bytes) {
    case -1: copy_by_step(b, bytes, -1); return true;
    case 2: copy_by_step(b, bytes, 2); return true;
    case 3: copy_by_step(b, bytes, 3); return true;
    default: return false;
    }
}

// ---- Transposing
//
// Processors shuffle most quickly within 16 bytes. So each 16 bytes of a vector hold a row of a square of their own,
// and the squares, which are neighbours in the result, are transposed side by side.

enum { SQUARE_BYTES = 16, SQUARES = VECTOR_BYTES / SQUARE_BYTES, CACHE_LINE = 64 };

#ifdef X86
typedef long long Zipped __attribute__((vector_size(VECTOR_BYTES)));
#define ZIP_LOW(bits, a, b) X86(unpacklo_epi##bits)((Zipped)(a), (Zipped)(b))
#define ZIP_HIGH(bits, a, b) X86(unpackhi_epi##bits)((Zipped)(a), (Zipped)(b))
#elif defined(__aarch64__)
#define ZIP_LOW(bits, a, b) vzip1q_u##bits((Zipped##bits)(a), (Zipped##bits)(b))
#define ZIP_HIGH(bits, a, b) vzip2q_u##bits((Zipped##bits)(a), (Zipped##bits)(b))
typedef uint8x16_t Zipped8;
typedef uint16x8_t Zipped16;
typedef uint32x4_t Zipped32;
typedef uint64x2_t Zipped64;
#endif

// Alternates the elements of two vectors: those from the low half of each 16 bytes, and then those from the high half.
ALWAYS_INLINE void zip(VecF32 *pair, VecF32 a, VecF32 b, int bytes) {
#ifdef ZIP_LOW
#define ZIP_CASE(bits)                          \
    case (bits) / 8:                            \
        pair[0] = (VecF32)ZIP_LOW(bits, a, b);  \
        pair[1] = (VecF32)ZIP_HIGH(bits, a, b); \
        break
    switch (bytes) {
        ZIP_CASE(8);
        ZIP_CASE(16);
        ZIP_CASE(32);
        ZIP_CASE(64);
    }
#undef ZIP_CASE
#else
    for (int at = 0; at < SQUARE_BYTES; at += bytes) {
        memcpy((char *)pair + 2 * at, (char *)&a + at, bytes);
        memcpy((char *)pair + 2 * at + bytes, (char *)&b + at, bytes);
    }
#endif
}

// Loads 16 bytes for each square. They lie `stride` apart.
ALWAYS_INLINE VecF32 load_for_squares(const char *from, int64_t stride) {
#if VECTOR_BYTES == 16
    (void)stride;
    return f32_load((const float *)from);
#elif VECTOR_BYTES == 32
    return _mm256_loadu2_m128((const float *)(from + stride), (const float *)from);
#else
    __m256 low = _mm256_loadu2_m128((const float *)(from + stride), (const float *)from);
    __m256 high = _mm256_loadu2_m128((const float *)(from + 3 * stride), (const float *)(from + 2 * stride));
    return _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
#endif
}

// Fills a vector in each of `side` rows of the result, or only the first 16 bytes unless `whole` is set. A round of
// zips rotates the bits of each element's position by one, so after log2(side) rounds row and column have changed
// places.
ALWAYS_INLINE void transpose_squares(Block b, int bytes, int64_t row, int64_t column, bool whole) {
    const int side = SQUARE_BYTES / bytes;
    const char *from = b.from + row * bytes + column * b.stride;
    VecF32 rows[SQUARE_BYTES], zipped[SQUARE_BYTES];
#pragma GCC unroll 16
    for (int k = 0; k < side; k++)
        rows[k] = load_for_squares(from + k * b.stride, whole ? side * b.stride : 0);
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(side); round++) {
#pragma GCC unroll 8
        for (int k = 0; k < side / 2; k++)
            zip(zipped + 2 * k, rows[k], rows[k + side / 2], bytes);
#pragma GCC unroll 16
        for (int k = 0; k < side; k++)
            rows[k] = zipped[k];
    }
    char *out = b.out + (row * b.length + column) * bytes;
#pragma GCC unroll 16
    for (int k = 0; k < side; k++)
        memcpy(out + k * b.length * bytes, &rows[k], whole ? VECTOR_BYTES : SQUARE_BYTES);
}

// The processor cannot guess which lines of memory the later columns will read.
ALWAYS_INLINE void fetch_columns(Block b, int64_t top_bytes, int64_t bytes, int64_t first, int64_t count) {
    if (b.stride <= 2 * CACHE_LINE)
        return;
    for (int64_t i = first; i < ts_min(first + count, b.length); i++)
        for (int64_t at = 0; at < bytes + CACHE_LINE; at += CACHE_LINE)
            __builtin_prefetch(b.from + i * b.stride + top_bytes + ts_min(at, bytes - 1));
}

// The columns are contiguous. Going by bands of rows, each line of memory that is read is used in full at once. The
// last squares in each direction overlap those before them, so that no single elements are left over.
ALWAYS_INLINE void transpose(Block b, int bytes, bool whole) {
    enum { BAND_BYTES = 256, COLUMNS_AHEAD = 32 };
    const int64_t side = SQUARE_BYTES / bytes;
    const int64_t width = whole ? side * SQUARES : side;
    const int64_t band = BAND_BYTES / bytes;
    assert(b.rows >= side && b.length >= width);
    for (int64_t top = 0; top < b.rows; top += band) {
        int64_t bottom = ts_min(top + band, b.rows);
        for (int64_t i = 0; i < b.length; i += width) {
            fetch_columns(b, top * bytes, (bottom - top) * bytes, i + COLUMNS_AHEAD, width);
            for (int64_t r = top; r < bottom; r += side)
                transpose_squares(b, bytes, ts_min(r, b.rows - side), ts_min(i, b.length - width), whole);
        }
    }
}

// Gives false unless the block is a transposed matrix that holds a square.
ALWAYS_INLINE bool transpose_elements(Block b, int bytes) {
    if (b.row_stride != bytes || ts_min(b.rows, b.length) * bytes < SQUARE_BYTES)
        return false;
    if (b.length * bytes >= VECTOR_BYTES)
        transpose(b, bytes, true);
    else
        transpose(b, bytes, false);
    return true;
}

ALWAYS_INLINE void gather(Block b, int bytes) {
    if (b.stride == 0) {
        splat_rows(b, bytes);
        return;
    }
    if (b.stride == bytes) {
        copy_rows(b, bytes);
        return;
    }
    if (bytes < SQUARE_BYTES && (shuffle_elements(b, bytes) || transpose_elements(b, bytes)))
        return;
    copy_elements(b, bytes);
}

void ISA_FAMILY(gather)(void *out, const void *from, int bytes, int64_t rows, int64_t row_stride, int64_t length,
                        int64_t stride) {
    Block b = {out, from, rows, row_stride * bytes, length, stride * bytes};
    if (length == 1)
        b = (Block){out, from, 1, 0, rows, b.row_stride};
    else if (row_stride == length * stride)
        b = (Block){out, from, 1, 0, rows * length, b.stride};
    switch (bytes) {
    case 1: gather(b, 1); break;
    case 2: gather(b, 2); break;
    case 4: gather(b, 4); break;
    case 8: gather(b, 8); break;
    default: gather(b, 16); break;
    }
}
