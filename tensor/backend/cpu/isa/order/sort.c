#include "tensor/backend/cpu/kernels/sort.h"

#include <stdalign.h>

#include "tensor/backend/cpu/isa/order/compress.h"
#include "tensor/core/error.h"
#include "tensor/core/shape.h"

// The templates are included for each width, as those for floats are, and use these names besides.
#define Key BY_WIDTH(int32_t, int64_t)
#define Keys Mask
#define KEY_MAX BY_WIDTH(INT32_MAX, INT64_MAX)
#define K(name) REAL_PASTE(i, REAL_BITS, _##name)
#define UNROLLED _Pragma("GCC unroll 16")

#if VECTOR_BYTES == 64
#define Register __m512i
#elif VECTOR_BYTES == 32
#define Register __m256i
#endif

enum {
    MAX_ROWS = 16,     // of a sorting network
    SIDE_BY_SIDE = 32, // runs of at most MAX_ROWS keys that are sorted at once
    BLOCK_VECTORS = 8, // that a partition reads at a time
};

// Batcher's odd-even merge sort of 16 rows. The two digits of an entry are the rows to put in order. It sorts the upper
// half first, so it starts with the networks for 2, 4 and 8 rows.
static const uint8_t column_network[] = {
    0x01, 0x23, 0x02, 0x13, 0x12, 0x45, 0x67, 0x46, 0x57, 0x56, 0x04, 0x26, 0x24, 0x15, 0x37, 0x35,
    0x12, 0x34, 0x56, 0x89, 0xab, 0x8a, 0x9b, 0x9a, 0xcd, 0xef, 0xce, 0xdf, 0xde, 0x8c, 0xae, 0xac,
    0x9d, 0xbf, 0xbd, 0x9a, 0xbc, 0xde, 0x08, 0x4c, 0x48, 0x2a, 0x6e, 0x6a, 0x24, 0x68, 0xac, 0x19,
    0x5d, 0x59, 0x3b, 0x7f, 0x7b, 0x35, 0x79, 0xbd, 0x12, 0x34, 0x56, 0x78, 0x9a, 0xbc, 0xde,
};

ALWAYS_INLINE int column_network_length(int rows) {
    int levels = __builtin_ctz((unsigned)rows);
    return (levels * levels - levels + 4) * rows / 4 - 1;
}

// The room that a partition has yet to fill. A key stored at the start moves that up. One stored at the end is counted
// as that too, and then shifts both ends down, so a whole vector changes just one variable by an unknown amount.
typedef struct {
    char *start, *end;
    int64_t shift;
} Gap;

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/order/key_vector.inc"

#include "tensor/backend/cpu/isa/order/encode.inc"
#include "tensor/backend/cpu/isa/order/network.inc"
#include "tensor/backend/cpu/isa/order/quicksort.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/order/key_vector.inc"

#include "tensor/backend/cpu/isa/order/encode.inc"
#include "tensor/backend/cpu/isa/order/network.inc"
#include "tensor/backend/cpu/isa/order/quicksort.inc"
#undef REAL_BITS

static void make_items(int64_t *keys, int64_t rows, int64_t length, int64_t first, ItemFormat format) {
    for (int64_t row = 0; row < rows; row++, keys += length)
        for (int64_t i = 0; i < length; i++)
            keys[i] = ts_make_item(format, keys[i], first + i);
}

static int64_t strip_items(int64_t *items, int64_t count, int64_t position_mask, bool stop_at_tie) {
    int64_t i = 0;
    for (; i + F64_LANES < count; i += F64_LANES) {
        VecI64 these = i64_load(items + i);
        VecI64 next = i64_load(items + i + 1);
        if (stop_at_tie && i64_greater_bits(these | position_mask, next & ~position_mask))
            break;
        i64_store(items + i, these & position_mask);
    }
    for (; i < count; i++) {
        if (stop_at_tie && i + 1 < count && (items[i] | position_mask) >= items[i + 1])
            break;
        items[i] &= position_mask;
    }
    return i;
}

const SortKernels ISA_FAMILY(sort) = {
    {sizeof(int32_t), i32_encode, i32_decode, i32_sort, i32_sort_each, i32_partition, i32_is_sorted, i32_range,
     i32_shortlist},
    {sizeof(int64_t), i64_encode, i64_decode, i64_sort, i64_sort_each, i64_partition, i64_is_sorted, i64_range,
     i64_shortlist},
    make_items,
    strip_items,
};
