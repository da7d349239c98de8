// The sliding windows of one float type. window.c includes this once for each.

#include "tensor/backend/cpu/isa/finite.inc"

// Loads from 1 to LANES elements that are `stride` apart. The other lanes are 0.
ALWAYS_INLINE Vec V(load_strided)(const Real *from, int64_t count, int64_t stride) {
    if (stride == 1)
        return V(load_first)(from, count);
    if (stride == 2) {
        int64_t reach = 2 * count - 1;
        if (count == LANES)
            return SHUFFLE(Mask, V(load)(from), V(load)(from + LANES - 1), ALTERNATE_LANES(0),
                           ALTERNATE_LANES(LANES + 1));
        Vec low = V(load_first)(from, ts_min(reach, LANES));
        Vec high = reach > LANES ? V(load_first)(from + LANES, reach - LANES) : (Vec){0};
        return SHUFFLE(Mask, low, high, ALTERNATE_LANES(0), ALTERNATE_LANES(LANES));
    }
    Real lanes[LANES] = {0};
    for (int64_t i = 0; i < count; i++)
        lanes[i] = from[i * stride];
    return V(load)(lanes);
}

// Whole vectors are stored without a mask, which is slow on some processors.
ALWAYS_INLINE void V(put)(Real *to, Vec v, int64_t count, bool adding) {
    if (count >= LANES)
        V(store)(to, adding ? v + V(load)(to) : v);
    else
        V(store_first)(to, adding ? v + V(load_first)(to, count) : v, count);
}

// Stores or adds `count` elements, taken from two vectors in turn.
ALWAYS_INLINE void V(put_interleaved)(Real *to, Vec even, Vec odd, int64_t count, bool adding) {
    V(put)(to, SHUFFLE(Mask, even, odd, ZIP_LANES(0, LANES)), count, adding);
    if (count > LANES) {
        Vec rest = SHUFFLE(Mask, even, odd, ZIP_LANES(LANES / 2, LANES));
        V(put)(to + LANES, rest, count - LANES, adding);
    }
}

ALWAYS_INLINE void V(add_strided)(Real *to, Vec v, int64_t count, int64_t stride) {
    if (stride == 1) {
        V(put)(to, v, count, true);
    } else if (stride == 2) {
        V(put_interleaved)(to, v, (Vec){0}, 2 * count - 1, true);
    } else {
        for (int64_t i = 0; i < count; i++)
            to[i * stride] += v[i];
    }
}

// Writes whole vectors, so it may go past the end.
ALWAYS_INLINE void V(clear_vectors)(Real *to, int64_t count) {
    for (int64_t i = 0; i < count; i += LANES) {
        V(store)(to + i, (Vec){0});
        __asm__(""); // A call of memset, which the compiler would make of this loop, costs more than the few stores.
    }
}

// One row of the patches. A store may write too far, so they go from left to right, and each overwrites that excess.
ALWAYS_INLINE void V(im2col_tap)(Real *to, const Real *plane, const Window *window, WindowRegion region, TapSpan down,
                                 TapSpan across, int64_t stride) {
    const int64_t count = across.end - across.first;
    const int64_t step = window->y.stride * window->x.length;
    const int64_t whole = count / LANES * LANES;
    const int64_t written = across.first + ts_pieces(count, LANES) * LANES;
    const Real *from = plane + down.element * window->x.length + across.element;
    V(clear_vectors)(to, down.first * region.width);
    for (int64_t y = down.first; y < down.end; y++, from += step) {
        Real *row = to + y * region.width;
        V(clear_vectors)(row, across.first);
        for (int64_t i = 0; i < whole; i += LANES)
            V(store)(row + across.first + i, V(load_strided)(from + i * stride, LANES, stride));
        if (whole < count)
            V(store)(row + across.first + whole, V(load_strided)(from + whole * stride, count - whole, stride));
        V(clear_vectors)(row + written, region.width - written);
    }
    V(clear_vectors)(to + down.end * region.width, (region.height - down.end) * region.width);
}

ALWAYS_INLINE void V(col2im_tap)(Real *plane, const Real *patches, const Window *window, WindowRegion region,
                                 TapSpan down, TapSpan across, int64_t stride) {
    const int64_t count = across.end - across.first;
    const int64_t step = window->y.stride * window->x.length;
    for (int64_t i = 0; i < count; i += LANES) {
        const int64_t lanes = ts_min(LANES, count - i);
        Real *to = plane + down.element * window->x.length + across.element + i * stride;
        for (int64_t y = down.first; y < down.end; y++, to += step)
            V(add_strided)(to, V(load_first)(patches + y * region.width + across.first + i, lanes), lanes, stride);
    }
}

// What one tap moves between all the planes and their rows of the patches.
typedef struct {
    Real *image, *patches;
    int64_t planes, plane_size, patches_stride;
    TapSpan down, across;
} V(Tap);

// Where positions and elements keep in step from row to row, a plane moves as one long row, with the lanes cleared that
// wrap around an edge. This fills the vectors however narrow the image is.
ALWAYS_INLINE void V(move_planes)(V(Tap) tap, WindowRegion region, Mask column, bool to_image) {
    typedef BY_WIDTH(int32_t, int64_t) Lane;
    const Lane width = (Lane)region.width;
    const Lane seen = (Lane)(tap.across.end - tap.across.first);
    const Lane advance = LANES % width;
    const int64_t first = tap.down.first * width + tap.across.first;
    int64_t count = 0; // from the first position that sees the image to the last
    if (seen > 0 && tap.down.first < tap.down.end)
        count = (tap.down.end - tap.down.first - 1) * width + seen;
    for (int64_t plane = 0; plane < tap.planes && !to_image; plane++) {
        Real *row = tap.patches + plane * tap.patches_stride;
        V(clear_vectors)(row, count > 0 ? first : 0);
        int64_t end = count > 0 ? first + count : 0;
        V(clear_vectors)(row + end, region.height * width - end);
    }
    for (int64_t i = 0; i < count; i += LANES) {
        const Mask kept = (Mask)(column < seen);
        const int64_t lanes = ts_min(LANES, count - i);
        Real *image = tap.image + tap.down.element * width + tap.across.element + i;
        Real *row = tap.patches + first + i;
        for (int64_t plane = 0; plane < tap.planes; plane++, image += tap.plane_size, row += tap.patches_stride) {
            const Real *from = to_image ? row : image;
            Vec moved = (Vec)(kept & (Mask)(lanes == LANES ? V(load)(from) : V(load_first)(from, lanes)));
            V(put)(to_image ? image : row, moved, to_image ? lanes : LANES, to_image);
        }
        column += advance;
        column -= (column >= width) & width;
    }
}

ALWAYS_INLINE void V(move_rows)(V(Tap) tap, const Window *window, WindowRegion region, int64_t stride, bool to_image) {
    for (int64_t plane = 0; plane < tap.planes; plane++) {
        Real *image = tap.image + plane * tap.plane_size;
        Real *row = tap.patches + plane * tap.patches_stride;
        if (to_image)
            V(col2im_tap)(image, row, window, region, tap.down, tap.across, stride);
        else
            V(im2col_tap)(row, image, window, region, tap.down, tap.across, stride);
    }
}

ALWAYS_INLINE void V(move_taps)(Real *x, Real *patches, int64_t row_stride, int64_t planes, Window w,
                                WindowRegion region, bool to_image) {
    const bool in_step = w.y.stride == 1 && w.x.stride == 1 && region.width == w.x.length &&
                         region.width < NARROW_WIDTH && planes >= MANY_PLANES;
    Mask columns = {0}; // the column that each lane starts in
    for (int lane = 1; lane < LANES && in_step; lane++)
        columns[lane] = columns[lane - 1] + 1 == region.width ? 0 : columns[lane - 1] + 1;
    V(Tap) tap = {x, patches, planes, w.y.length * w.x.length, w.y.taps * w.x.taps * row_stride, {0}, {0}};
    for (int64_t tap_row = 0; tap_row < w.y.taps; tap_row++) {
        tap.down = span_of(&w.y, tap_row, region.top, region.height);
        for (int64_t tap_column = 0; tap_column < w.x.taps; tap_column++, tap.patches += row_stride) {
            tap.across = span_of(&w.x, tap_column, region.left, region.width);
            if (in_step)
                V(move_planes)(tap, region, columns, to_image);
            else if (w.x.stride == 1)
                V(move_rows)(tap, &w, region, 1, to_image);
            else
                V(move_rows)(tap, &w, region, w.x.stride, to_image);
        }
    }
}

static void V(im2col)(void *patches, int64_t row_stride, const void *x, int64_t planes, const Window *window,
                      const WindowRegion *region) {
    V(move_taps)((Real *)x, patches, row_stride, planes, *window, *region, false);
}

static void V(col2im)(void *x, const void *patches, int64_t row_stride, int64_t planes, const Window *window,
                      const WindowRegion *region) {
    V(move_taps)(x, (Real *)patches, row_stride, planes, *window, *region, true);
}

// Up to LANES neighbouring windows.
typedef struct {
    int64_t count, height, width, stride, image_width;
} V(Windows);

// What a pooling kernel does with them. `image` is the offset of their first element, and `pooled` that of their
// results.
typedef void (*V(PoolStep))(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled, V(Windows) w);

// Runs a step on one vector of each row of a plane's windows, from the position `start` on.
ALWAYS_INLINE void V(pool_column)(V(PoolStep) step, Real *out, const Real *x, const Real *values, const Window *window,
                                  int64_t plane, int64_t start, int64_t count, bool halving) {
    const WindowAxis down = window->y;
    const WindowAxis across = window->x;
    V(Windows) w = {count, down.taps, across.taps, across.stride, across.length};
    if (halving) { // The values are the same, but the compiler now knows them.
        w.height = 2;
        w.width = 2;
        w.stride = 2;
    }
    // A plane of large windows can take long, so an interrupt is looked for at each row.
    for (int64_t y = 0; y < down.positions && (halving || !ts_interrupt_requested()); y++) {
        int64_t image = (plane * down.length + y * down.stride) * across.length + start * w.stride;
        int64_t pooled = (plane * down.positions + y) * across.positions + start;
        step(out, x, values, image, pooled, w);
    }
}

// The steps for halving only store, so a last vector may overlap the one before and do without masks.
ALWAYS_INLINE void V(pool)(V(PoolStep) step, Real *out, const Real *x, const Real *values, int64_t planes,
                           const Window *window, bool halving) {
    const int64_t positions = window->x.positions;
    for (int64_t plane = 0; plane < planes; plane++) {
        for (int64_t i = 0; i < positions; i += LANES) {
            if (positions - (halving ? 0 : i) >= LANES)
                V(pool_column)(step, out, x, values, window, plane, ts_min(i, positions - LANES), LANES, halving);
            else
                V(pool_column)(step, out, x, values, window, plane, i, positions - i, halving);
        }
    }
}

ALWAYS_INLINE Mask V(is_new_maximum)(Vec x, Vec best) {
    return (Mask)(x > best) | V(nans)(x);
}

ALWAYS_INLINE void V(max_pool_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                    V(Windows) w) {
    Vec best = V(load_strided)(x + image, w.count, w.stride);
    Vec picked = V(load_strided)(values + image, w.count, w.stride);
    for (int64_t row = 0; row < w.height; row++) {
        for (int64_t column = row == 0; column < w.width; column++) {
            int64_t at = image + row * w.image_width + column;
            Vec next = V(load_strided)(x + at, w.count, w.stride);
            Mask greater = V(is_new_maximum)(next, best);
            best = V(select)(greater, next, best);
            picked = V(select)(greater, V(load_strided)(values + at, w.count, w.stride), picked);
        }
    }
    V(put)(out + pooled, picked, w.count, false);
}

static void V(max_pool)(void *out, const void *x, const void *values, int64_t planes, const Window *window) {
    if (values == x && halves_image(window))
        V(pool)(V(max_pool_step), out, x, x, planes, window, true);
    else
        V(pool)(V(max_pool_step), out, x, values, planes, window, false);
}

// The argmax of each window, as the number of a tap.
ALWAYS_INLINE Mask V(argmax_taps)(const Real *x, V(Windows) w) {
    Vec best = V(load_strided)(x, w.count, w.stride);
    Mask argmax = {0};
    Mask tap = {0};
    for (int64_t row = 0; row < w.height; row++) {
        for (int64_t column = row == 0; column < w.width; column++) {
            Vec next = V(load_strided)(x + row * w.image_width + column, w.count, w.stride);
            Mask greater = V(is_new_maximum)(next, best);
            tap += 1;
            best = V(select)(greater, next, best);
            argmax = (Mask)V(select)(greater, (Vec)tap, (Vec)argmax);
        }
    }
    return argmax;
}

ALWAYS_INLINE void V(unpool_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                  V(Windows) w) {
    Mask argmax = V(argmax_taps)(x + image, w);
    Mask value = (Mask)V(load_first)(values + pooled, w.count);
    Mask tap = {0};
    for (int64_t row = 0; row < w.height; row++) {
        for (int64_t column = 0; column < w.width; column++, tap += 1) {
            Vec at_this_tap = (Vec)(value & (argmax == tap));
            V(add_strided)(out + image + row * w.image_width + column, at_this_tap, w.count, w.stride);
        }
    }
}

// Windows of two by two that do not overlap write each of their elements just once.
ALWAYS_INLINE void V(unpool_halving_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                          V(Windows) w) {
    Mask argmax = V(argmax_taps)(x + image, w);
    Mask value = (Mask)V(load_first)(values + pooled, w.count);
    for (int row = 0; row < 2; row++) {
        Vec left = (Vec)(value & (argmax == 2 * row));
        Vec right = (Vec)(value & (argmax == 2 * row + 1));
        V(put_interleaved)(out + image + row * w.image_width, left, right, 2 * w.count, false);
    }
}

static void V(max_unpool)(void *out, const void *x, const void *values, int64_t planes, const Window *window) {
    if (!halves_image(window) || window->y.length % 2 || window->x.length % 2)
        memset(out, 0, (size_t)(planes * window->y.length * window->x.length) * sizeof(Real));
    if (halves_image(window))
        V(pool)(V(unpool_halving_step), out, x, values, planes, window, true);
    else
        V(pool)(V(unpool_step), out, x, values, planes, window, false);
}

// The sums of the windows, each element multiplied by a factor first.
ALWAYS_INLINE Vec V(window_sums)(const Real *x, V(Windows) w, Real factor) {
    Vec total = {0};
    for (int64_t row = 0; row < w.height; row++) {
        Vec sum = {0};
        for (int64_t column = 0; column < w.width; column++)
            sum += V(load_strided)(x + row * w.image_width + column, w.count, w.stride) * factor;
        total += sum;
    }
    return total;
}

ALWAYS_INLINE void V(avg_pool_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                    V(Windows) w) {
    (void)values;
    V(put)(out + pooled, V(window_sums)(x + image, w, 1) / (Real)(w.height * w.width), w.count, false);
}

// Replaces the means whose sums overflowed. The factor leaves room for a window of any size.
ALWAYS_INLINE void V(mend_means_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                      V(Windows) w) {
    (void)values;
    const Real factor = 0x1p-64F;
    Vec plain = V(load_first)(out + pooled, w.count);
    Vec mended = V(window_sums)(x + image, w, factor) / (Real)(w.height * w.width) / factor;
    V(put)(out + pooled, V(select)(V(nans)(plain * 0), mended, plain), w.count, false);
}

static void V(avg_pool)(void *out, const void *x, int64_t planes, const Window *window) {
    if (halves_image(window))
        V(pool)(V(avg_pool_step), out, x, NULL, planes, window, true);
    else
        V(pool)(V(avg_pool_step), out, x, NULL, planes, window, false);
    if (!V(all_finite)(out, planes * window->y.positions * window->x.positions))
        V(pool)(V(mend_means_step), out, x, NULL, planes, window, false);
}

ALWAYS_INLINE void V(avg_pool_grad_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                         V(Windows) w) {
    (void)x;
    Vec part = V(load_first)(values + pooled, w.count) / (Real)(w.height * w.width);
    for (int64_t row = 0; row < w.height; row++) {
        Real *to = out + image + row * w.image_width;
        int64_t column = 0;
        for (; w.stride == 2 && column + 2 <= w.width; column += 2)
            V(put_interleaved)(to + column, part, part, 2 * w.count, true);
        for (; column < w.width; column++)
            V(add_strided)(to + column, part, w.count, w.stride);
    }
}

static void V(avg_pool_grad)(void *out, const void *values, int64_t planes, const Window *window) {
    memset(out, 0, (size_t)(planes * window->y.length * window->x.length) * sizeof(Real));
    V(pool)(V(avg_pool_grad_step), out, NULL, values, planes, window, false);
}
