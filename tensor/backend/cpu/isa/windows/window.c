// Sliding windows. A vector holds what one tap sees at neighbouring positions of a row.
#include "tensor/backend/cpu/kernels/window.h"

#include "tensor/backend/cpu/isa/loops.h"
#include "tensor/backend/cpu/kernels/clear.h"
#include "tensor/core/error.h"
#include "tensor/core/shape.h"

// Lists of lanes. ALTERNATE_LANES is every other lane of one vector, ZIP_LANES takes half of each of two in turn, and
// EACH_LANE applies a macro to the number of each lane.
#define ALTERNATE_1(from) (from)
#define ALTERNATE_2(from) (from), (from) + 2
#define ALTERNATE_4(from) ALTERNATE_2(from), ALTERNATE_2((from) + 4)
#define ALTERNATE_8(from) ALTERNATE_4(from), ALTERNATE_4((from) + 8)
#define ZIP_2(from, lanes) (from), (from) + (lanes)
#define ZIP_4(from, lanes) ZIP_2(from, lanes), ZIP_2((from) + 1, lanes)
#define ZIP_8(from, lanes) ZIP_4(from, lanes), ZIP_4((from) + 2, lanes)
#define ZIP_16(from, lanes) ZIP_8(from, lanes), ZIP_8((from) + 4, lanes)
#define EACH_2(f, from) f(from), f((from) + 1)
#define EACH_4(f, from) EACH_2(f, from), EACH_2(f, (from) + 2)
#define EACH_8(f, from) EACH_4(f, from), EACH_4(f, (from) + 4)
#define EACH_16(f, from) EACH_8(f, from), EACH_8(f, (from) + 8)
#if VECTOR_BYTES == 64
#define EACH_LANE ISA_PASTE(EACH, BY_WIDTH(16, 8))
#define ZIP_LANES ISA_PASTE(ZIP, BY_WIDTH(16, 8))
#define ALTERNATE_LANES ISA_PASTE(ALTERNATE, BY_WIDTH(8, 4))
#elif VECTOR_BYTES == 32
#define EACH_LANE ISA_PASTE(EACH, BY_WIDTH(8, 4))
#define ZIP_LANES ISA_PASTE(ZIP, BY_WIDTH(8, 4))
#define ALTERNATE_LANES ISA_PASTE(ALTERNATE, BY_WIDTH(4, 2))
#else
#define EACH_LANE ISA_PASTE(EACH, BY_WIDTH(4, 2))
#define ZIP_LANES ISA_PASTE(ZIP, BY_WIDTH(4, 2))
#define ALTERNATE_LANES ISA_PASTE(ALTERNATE, BY_WIDTH(2, 1))
#endif

// Wider rows fill their vectors well enough one at a time, and fewer planes do not pay for the masks that they share.
enum { NARROW_WIDTH = 64, MANY_PLANES = 4 };

// The positions at which a tap is on the image and not on padding, among the `count` from `start` on. They are counted
// from `start`.
typedef struct {
    int64_t first, end;
    int64_t element; // where the tap is at the first of them
} TapSpan;

static inline TapSpan span_of(const WindowAxis *along, int64_t tap, int64_t start, int64_t count) {
    int64_t origin = start * along->stride + tap * along->dilation - along->padding;
    int64_t first = ts_max(0, -origin);
    int64_t end = ts_max(0, along->length - origin);
    if (along->stride > 1) {
        first = ts_pieces(first, along->stride);
        end = ts_pieces(end, along->stride);
    }
    first = ts_min(first, count);
    end = ts_min(end, count);
    return (TapSpan){first, end, first < end ? origin + first * along->stride : 0};
}

// Nearly all pooling is of this kind, and gains much from being compiled on its own.
static inline bool halves_image(const Window *window) {
    return window->y.taps == 2 && window->x.taps == 2 && window->y.stride == 2 && window->x.stride == 2;
}

// Up to a vector of windows, with a lane for each.
typedef struct {
    int64_t count, repeated; // the first lanes may repeat windows of the vector before
    int64_t height, width, image_width;
    int64_t stride, pooled_stride; // from one lane to the next, in the image and in the result
} PoolLanes;

// A window may be as large as its image, so an interrupt is looked for at its later rows and columns.
enum { POLLED_ROW = 4, POLLED_COLUMN = 1024 };

ALWAYS_INLINE bool has_row(PoolLanes w, int64_t row) {
    return row < w.height && (row < POLLED_ROW || !ts_interrupt_requested());
}

ALWAYS_INLINE bool has_column(PoolLanes w, int64_t column) {
    return column < w.width && (__builtin_expect(column < POLLED_COLUMN, 1) || !ts_interrupt_requested());
}

// A direct convolution holds a tile of sums in registers: TILE_WIDTH for each of some filters. A lone filter, as in a
// depthwise convolution, has more, or each product would wait for the one before.
enum { TILE_FILTERS = VECTOR_REGISTERS / 4, TILE_WIDTH = 3, LONE_TILE_WIDTH = 9, LINE_BYTES = 64 };

#define UNROLLED _Pragma("GCC unroll 9")

ALWAYS_INLINE void fetch_lines(Lookahead *ahead, int64_t lines) {
    if (ahead->rows == 0)
        return;
    Lookahead left = *ahead;
    for (int64_t line = 0; line < lines && left.rows > 0; line++) {
        __builtin_prefetch(left.row + left.done, 0, 2);
        left.done += LINE_BYTES;
        if (left.done >= left.bytes) {
            left.rows--;
            left.row += left.stride;
            left.done = 0;
        }
    }
    *ahead = left;
}

// Between two tiles, about as much is asked for as one of them has sums.
ALWAYS_INLINE void fetch_for_tile(FilterBlock *block, int sums) {
    int64_t lines = ts_pieces(sums * VECTOR_BYTES, LINE_BYTES);
    fetch_lines(&block->next_output, lines);
    fetch_lines(block->next_input, lines);
}

// Runs a statement for each tile of a block, with its first filter as `first` and their number as the constant
// `filters`. The tiles are as even as they can be.
#define TILE_CASE(n, ...)            \
    case n:                          \
        if ((n) <= TILE_FILTERS) {   \
            const int filters = (n); \
            __VA_ARGS__;             \
        }                            \
        break;
#define EACH_TILE(block, ...)                                                  \
    for (int64_t first = 0, count; first < (block)->filters; first += count) { \
        count = ts_even_piece((block)->filters - first, TILE_FILTERS);         \
        switch (count) {                                                       \
            TILE_CASE(1, __VA_ARGS__)                                          \
            TILE_CASE(2, __VA_ARGS__)                                          \
            TILE_CASE(3, __VA_ARGS__)                                          \
            TILE_CASE(4, __VA_ARGS__)                                          \
            TILE_CASE(5, __VA_ARGS__)                                          \
            TILE_CASE(6, __VA_ARGS__)                                          \
            TILE_CASE(7, __VA_ARGS__)                                          \
            TILE_CASE(8, __VA_ARGS__)                                          \
        default: __builtin_unreachable();                                      \
        }                                                                      \
    }

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/finite.inc"
#include "tensor/backend/cpu/isa/windows/strided.inc"

#include "tensor/backend/cpu/isa/windows/direct_conv.inc"
#include "tensor/backend/cpu/isa/windows/patches.inc"
#include "tensor/backend/cpu/isa/windows/pool.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/finite.inc"
#include "tensor/backend/cpu/isa/windows/strided.inc"

#include "tensor/backend/cpu/isa/windows/direct_conv.inc"
#include "tensor/backend/cpu/isa/windows/patches.inc"
#include "tensor/backend/cpu/isa/windows/pool.inc"
#undef REAL_BITS

const WindowKernels ISA_FAMILY(window) = {{
    {f32_im2col, f32_col2im, f32_copy_planes, f32_weigh_rows, f32_correlate_rows, f32_max_pool, f32_max_unpool,
     f32_avg_pool, f32_avg_pool_grad},
    {f64_im2col, f64_col2im, f64_copy_planes, f64_weigh_rows, f64_correlate_rows, f64_max_pool, f64_max_unpool,
     f64_avg_pool, f64_avg_pool_grad},
}};
