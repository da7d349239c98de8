// Sliding windows. A vector holds what one tap sees at neighbouring positions of a row.
#include "tensor/backend/cpu/kernels/window.h"

#include "tensor/backend/cpu/isa/loops.h"
#include "tensor/core/error.h"
#include "tensor/core/shape.h"

// Lists of lanes for shuffles. ALTERNATE_LANES is every other lane of one vector, and ZIP_LANES takes half of each of
// two in turn.
#define ALTERNATE_1(from) (from)
#define ALTERNATE_2(from) (from), (from) + 2
#define ALTERNATE_4(from) ALTERNATE_2(from), ALTERNATE_2((from) + 4)
#define ALTERNATE_8(from) ALTERNATE_4(from), ALTERNATE_4((from) + 8)
#define ZIP_2(from, lanes) (from), (from) + (lanes)
#define ZIP_4(from, lanes) ZIP_2(from, lanes), ZIP_2((from) + 1, lanes)
#define ZIP_8(from, lanes) ZIP_4(from, lanes), ZIP_4((from) + 2, lanes)
#define ZIP_16(from, lanes) ZIP_8(from, lanes), ZIP_8((from) + 4, lanes)
#if VECTOR_BYTES == 64
#define ZIP_LANES ISA_PASTE(ZIP, BY_WIDTH(16, 8))
#define ALTERNATE_LANES ISA_PASTE(ALTERNATE, BY_WIDTH(8, 4))
#elif VECTOR_BYTES == 32
#define ZIP_LANES ISA_PASTE(ZIP, BY_WIDTH(8, 4))
#define ALTERNATE_LANES ISA_PASTE(ALTERNATE, BY_WIDTH(4, 2))
#else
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

// The sums that a direct convolution holds in registers.
enum { TILE_FILTERS = VECTOR_REGISTERS / 4, TILE_WIDTH = 3 };

#define UNROLLED _Pragma("GCC unroll 8")

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/windows/direct_conv.inc"
#include "tensor/backend/cpu/isa/windows/window_real.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/windows/direct_conv.inc"
#include "tensor/backend/cpu/isa/windows/window_real.inc"
#undef REAL_BITS

const WindowKernels ISA_FAMILY(window) = {{
    {f32_im2col, f32_col2im, f32_copy_rows, f32_weigh_rows, f32_correlate_rows, f32_max_pool, f32_max_unpool,
     f32_avg_pool, f32_avg_pool_grad},
    {f64_im2col, f64_col2im, f64_copy_rows, f64_weigh_rows, f64_correlate_rows, f64_max_pool, f64_max_unpool,
     f64_avg_pool, f64_avg_pool_grad},
}};
