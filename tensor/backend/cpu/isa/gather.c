// Copying strided elements into contiguous memory. Each function is inlined once per element size.
#include "tensor/backend/cpu/isa/gather.h"

#include "tensor/backend/cpu/isa/vector.h"

// Strides are in bytes here.
typedef struct {
    char *out;
    const char *from;
    int64_t rows, row_stride, length, stride;
} Block;

// Stores the first `total` bytes of a vector, over and over.
ALWAYS_INLINE void fill(char *out, VecF32 pattern, int64_t total) {
    int64_t i = 0;
    for (; i + VECTOR_BYTES <= total; i += VECTOR_BYTES)
        f32_store((float *)(out + i), pattern);
    if (i < total)
        f32_store_first((float *)(out + i), pattern, (total - i) / 4);
}

// Every row is one element, repeated.
ALWAYS_INLINE void splat_rows(Block b, int bytes) {
    for (int64_t r = 0; r < b.rows; r++, b.out += b.length * bytes) {
        const char *element = b.from + r * b.row_stride;
        if (bytes == 4) {
            uint32_t bits;
            memcpy(&bits, element, 4);
            fill(b.out, (VecF32)((VecU32){0} + bits), b.length * 4);
        } else if (bytes == 8) {
            uint64_t bits;
            memcpy(&bits, element, 8);
            fill(b.out, (VecF32)((VecU64){0} + bits), b.length * 8);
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
    for (int64_t r = 0; r < b.rows; r++, b.out += total) {
        const char *row = b.from + r * b.row_stride;
        if (bytes < 4 || total > MAX_SHORT_ROW) {
            memcpy(b.out, row, total);
            continue;
        }
        int64_t i = 0;
        for (; i + VECTOR_BYTES < total; i += VECTOR_BYTES)
            f32_store((float *)(b.out + i), f32_load((const float *)(row + i)));
        int64_t words = (total - i) / 4;
        f32_store_first((float *)(b.out + i), f32_load_first((const float *)(row + i), words), words);
    }
}

ALWAYS_INLINE void copy_elements(Block b, int bytes, int64_t first_row, int64_t first_column) {
    // Where there are only a few columns, the loop over the rows is the better inner one.
    enum { MIN_INNER_COLUMNS = 4 };
    if (b.length - first_column < MIN_INNER_COLUMNS) {
        for (int64_t i = first_column; i < b.length; i++)
            for (int64_t r = first_row; r < b.rows; r++)
                memcpy(b.out + (r * b.length + i) * bytes, b.from + r * b.row_stride + i * b.stride, bytes);
        return;
    }
    for (int64_t r = first_row; r < b.rows; r++)
        for (int64_t i = first_column; i < b.length; i++)
            memcpy(b.out + (r * b.length + i) * bytes, b.from + r * b.row_stride + i * b.stride, bytes);
}

typedef uint32_t Quad __attribute__((vector_size(16), aligned(1), may_alias));

// Transposes a square of elements of 4 or 8 bytes, 16 bytes on a side.
ALWAYS_INLINE void transpose_square(char *out, int64_t out_stride, const char *from, int64_t stride, int bytes) {
    Quad a = *(const Quad *)from;
    Quad b = *(const Quad *)(from + stride);
    if (bytes == 8) {
        *(Quad *)out = SHUFFLE(Quad, a, b, 0, 1, 4, 5);
        *(Quad *)(out + out_stride) = SHUFFLE(Quad, a, b, 2, 3, 6, 7);
        return;
    }
    Quad c = *(const Quad *)(from + 2 * stride);
    Quad d = *(const Quad *)(from + 3 * stride);
    Quad ab_low = SHUFFLE(Quad, a, b, 0, 4, 1, 5);
    Quad ab_high = SHUFFLE(Quad, a, b, 2, 6, 3, 7);
    Quad cd_low = SHUFFLE(Quad, c, d, 0, 4, 1, 5);
    Quad cd_high = SHUFFLE(Quad, c, d, 2, 6, 3, 7);
    *(Quad *)out = SHUFFLE(Quad, ab_low, cd_low, 0, 1, 4, 5);
    *(Quad *)(out + out_stride) = SHUFFLE(Quad, ab_low, cd_low, 2, 3, 6, 7);
    *(Quad *)(out + 2 * out_stride) = SHUFFLE(Quad, ab_high, cd_high, 0, 1, 4, 5);
    *(Quad *)(out + 3 * out_stride) = SHUFFLE(Quad, ab_high, cd_high, 2, 3, 6, 7);
}

// The columns are contiguous. Going by bands of rows, each cache line that is read is used in full at once.
ALWAYS_INLINE void transpose(Block b, int bytes) {
    enum { CACHE_LINE = 64 };
    int64_t side = 16 / bytes;
    int64_t band = CACHE_LINE / bytes;
    int64_t out_stride = b.length * bytes;
    int64_t rows = b.rows - b.rows % side;
    int64_t length = b.length - b.length % side;
    for (int64_t top = 0; top < rows; top += band)
        for (int64_t i = 0; i < length; i += side)
            for (int64_t r = top; r < top + band && r < rows; r += side)
                transpose_square(b.out + r * out_stride + i * bytes, out_stride, b.from + r * bytes + i * b.stride,
                                 b.stride, bytes);
    copy_elements(b, bytes, rows, 0);
    b.rows = rows;
    copy_elements(b, bytes, 0, length);
}

ALWAYS_INLINE void gather(Block b, int bytes) {
    if (b.stride == 0)
        splat_rows(b, bytes);
    else if (b.stride == bytes)
        copy_rows(b, bytes);
    else if (b.row_stride == bytes && (bytes == 4 || bytes == 8))
        transpose(b, bytes);
    else
        copy_elements(b, bytes, 0, 0);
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
