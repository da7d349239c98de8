// The sliding windows of one float type. window.c includes this once for each.

// Loads from 1 to LANES elements that are `stride` apart. The other lanes are 0.
ALWAYS_INLINE Vec V(load_strided)(const Real *from, int64_t count, int64_t stride) {
    if (stride == 1)
        return V(load_first)(from, count);
    if (stride == 2) {
        int64_t reach = 2 * count - 1;
        Vec low = V(load_first)(from, ts_min(reach, LANES));
        Vec high = reach > LANES ? V(load_first)(from + LANES, reach - LANES) : (Vec){0};
        return __builtin_shufflevector(low, high, ISA_PASTE(EVEN, LANE_COUNT));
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
    V(put)(to, __builtin_shufflevector(even, odd, ISA_PASTE(ZIP, LANE_COUNT)(0, LANES)), count, adding);
    if (count > LANES)
        V(put)
        (to + LANES, __builtin_shufflevector(even, odd, ISA_PASTE(ZIP, LANE_COUNT)(LANES / 2, LANES)), count - LANES,
         adding);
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
ALWAYS_INLINE void V(clear_roughly)(Real *to, int64_t count) {
    for (int64_t i = 0; i < count; i += LANES) {
        V(store)(to + i, (Vec){0});
        __asm__(""); // A call of memset, which the compiler would make of this loop, costs more than the few stores.
    }
}

// One row of the patches, from left to right, so that what one store writes too much the next ones put right.
ALWAYS_INLINE void V(unfold_tap)(Real *to, const Real *plane, const Window *window, Region region, Span down,
                                 Span across, int64_t stride) {
    const int64_t count = across.end - across.first, step = window->y.stride * window->x.length;
    const int64_t whole = count / LANES * LANES, written = across.first + ts_pieces(count, LANES) * LANES;
    const Real *from = plane + down.element * window->x.length + across.element;
    V(clear_roughly)(to, down.first * region.width);
    for (int64_t y = down.first; y < down.end; y++, from += step) {
        Real *row = to + y * region.width;
        V(clear_roughly)(row, across.first);
        for (int64_t i = 0; i < whole; i += LANES)
            V(store)(row + across.first + i, V(load_strided)(from + i * stride, LANES, stride));
        if (whole < count)
            V(store)(row + across.first + whole, V(load_strided)(from + whole * stride, count - whole, stride));
        V(clear_roughly)(row + written, region.width - written);
    }
    V(clear_roughly)(to + down.end * region.width, (region.height - down.end) * region.width);
}

ALWAYS_INLINE void V(fold_tap)(Real *plane, const Real *patches, const Window *window, Region region, Span down,
                               Span across, int64_t stride) {
    const int64_t count = across.end - across.first, step = window->y.stride * window->x.length;
    for (int64_t i = 0; i < count; i += LANES) {
        const int64_t lanes = ts_min(LANES, count - i);
        Real *to = plane + down.element * window->x.length + across.element + i * stride;
        for (int64_t y = down.first; y < down.end; y++, to += step)
            V(add_strided)(to, V(load_first)(patches + y * region.width + across.first + i, lanes), lanes, stride);
    }
}

static void V(unfold)(void *patches, int64_t row_stride, const void *x, int64_t planes, const Window *window,
                      const Region *region) {
    const Window w = *window;
    for (int64_t tap = 0; tap < w.y.taps * w.x.taps; tap++) {
        Span down = span_of(&w.y, tap / w.x.taps, region->top, region->height);
        Span across = span_of(&w.x, tap % w.x.taps, region->left, region->width);
        for (int64_t plane = 0; plane < planes; plane++) {
            Real *to = (Real *)patches + (plane * w.y.taps * w.x.taps + tap) * row_stride;
            const Real *from = (const Real *)x + plane * w.y.length * w.x.length;
            if (w.x.stride == 1)
                V(unfold_tap)(to, from, &w, *region, down, across, 1);
            else
                V(unfold_tap)(to, from, &w, *region, down, across, w.x.stride);
        }
    }
}

static void V(fold)(void *x, const void *patches, int64_t row_stride, int64_t planes, const Window *window,
                    const Region *region) {
    const Window w = *window;
    for (int64_t tap = 0; tap < w.y.taps * w.x.taps; tap++) {
        Span down = span_of(&w.y, tap / w.x.taps, region->top, region->height);
        Span across = span_of(&w.x, tap % w.x.taps, region->left, region->width);
        for (int64_t plane = 0; plane < planes; plane++) {
            Real *to = (Real *)x + plane * w.y.length * w.x.length;
            const Real *from = (const Real *)patches + (plane * w.y.taps * w.x.taps + tap) * row_stride;
            if (w.x.stride == 1)
                V(fold_tap)(to, from, &w, *region, down, across, 1);
            else
                V(fold_tap)(to, from, &w, *region, down, across, w.x.stride);
        }
    }
}

// Up to LANES neighbouring windows.
typedef struct {
    int64_t count, height, width, stride, image_width;
} V(Windows);

// What a pooling kernel does with them. `image` is the offset of their first element, and `pooled` that of their
// results.
typedef void (*V(PoolStep))(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled, V(Windows) w);

// Goes down one column of vectors at a time, so that the masks of a partial vector are made only once.
ALWAYS_INLINE void V(pool)(V(PoolStep) step, Real *out, const Real *x, const Real *values, int64_t planes,
                           const Window *window, bool halving) {
    const Sweep down = window->y, across = window->x;
    V(Windows) w = {0, halving ? 2 : down.taps, halving ? 2 : across.taps, halving ? 2 : across.stride, across.length};
    for (int64_t plane = 0; plane < planes; plane++) {
        for (int64_t i = 0; i < across.positions; i += LANES) {
            w.count = ts_min(LANES, across.positions - i);
            for (int64_t y = 0; y < down.positions; y++)
                step(out, x, values, (plane * down.length + y * down.stride) * across.length + i * w.stride,
                     (plane * down.positions + y) * across.positions + i, w);
        }
    }
}

ALWAYS_INLINE Mask V(beats)(Vec x, Vec best) {
    return (Mask)((x > best) | (x != x));
}

ALWAYS_INLINE void V(pick_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                V(Windows) w) {
    Vec best = V(load_strided)(x + image, w.count, w.stride),
        picked = V(load_strided)(values + image, w.count, w.stride);
    for (int64_t row = 0; row < w.height; row++) {
        for (int64_t column = row == 0; column < w.width; column++) {
            int64_t at = image + row * w.image_width + column;
            Vec next = V(load_strided)(x + at, w.count, w.stride);
            Mask wins = V(beats)(next, best);
            best = V(select)(wins, next, best);
            picked = V(select)(wins, V(load_strided)(values + at, w.count, w.stride), picked);
        }
    }
    V(put)(out + pooled, picked, w.count, false);
}

static void V(pick_winners)(void *out, const void *x, const void *values, int64_t planes, const Window *window) {
    if (values == x && halves_image(window))
        V(pool)(V(pick_step), out, x, x, planes, window, true);
    else
        V(pool)(V(pick_step), out, x, values, planes, window, false);
}

// The number of the winning tap of each window.
ALWAYS_INLINE Mask V(winners)(const Real *x, V(Windows) w) {
    Vec best = V(load_strided)(x, w.count, w.stride);
    Mask winner = {0}, tap = {0};
    for (int64_t row = 0; row < w.height; row++) {
        for (int64_t column = row == 0; column < w.width; column++) {
            Vec next = V(load_strided)(x + row * w.image_width + column, w.count, w.stride);
            Mask wins = V(beats)(next, best);
            tap += 1;
            best = V(select)(wins, next, best);
            winner = (Mask)V(select)(wins, (Vec)tap, (Vec)winner);
        }
    }
    return winner;
}

ALWAYS_INLINE void V(reward_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                  V(Windows) w) {
    Mask winner = V(winners)(x + image, w), reward = (Mask)V(load_first)(values + pooled, w.count), tap = {0};
    for (int64_t row = 0; row < w.height; row++)
        for (int64_t column = 0; column < w.width; column++, tap += 1)
            V(add_strided)
            (out + image + row * w.image_width + column, (Vec)(reward & (winner == tap)), w.count, w.stride);
}

// Windows of two by two that do not overlap write each of their elements just once.
ALWAYS_INLINE void V(reward_halving_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                          V(Windows) w) {
    Mask winner = V(winners)(x + image, w), reward = (Mask)V(load_first)(values + pooled, w.count);
    for (int row = 0; row < 2; row++) {
        Vec left = (Vec)(reward & (winner == 2 * row)), right = (Vec)(reward & (winner == 2 * row + 1));
        V(put_interleaved)(out + image + row * w.image_width, left, right, 2 * w.count, false);
    }
}

static void V(reward_winners)(void *out, const void *x, const void *values, int64_t planes, const Window *window) {
    if (!halves_image(window) || window->y.length % 2 || window->x.length % 2)
        memset(out, 0, (size_t)(planes * window->y.length * window->x.length) * sizeof(Real));
    if (halves_image(window))
        V(pool)(V(reward_halving_step), out, x, values, planes, window, true);
    else
        V(pool)(V(reward_step), out, x, values, planes, window, false);
}

ALWAYS_INLINE void V(average_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
                                   V(Windows) w) {
    (void)values;
    Vec total = {0};
    for (int64_t row = 0; row < w.height; row++) {
        Vec sum = {0};
        for (int64_t column = 0; column < w.width; column++)
            sum += V(load_strided)(x + image + row * w.image_width + column, w.count, w.stride);
        total += sum;
    }
    V(put)(out + pooled, total / (Real)(w.height * w.width), w.count, false);
}

static void V(average)(void *out, const void *x, int64_t planes, const Window *window) {
    if (halves_image(window))
        V(pool)(V(average_step), out, x, NULL, planes, window, true);
    else
        V(pool)(V(average_step), out, x, NULL, planes, window, false);
}

ALWAYS_INLINE void V(share_step)(Real *out, const Real *x, const Real *values, int64_t image, int64_t pooled,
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

static void V(share)(void *out, const void *values, int64_t planes, const Window *window) {
    memset(out, 0, (size_t)(planes * window->y.length * window->x.length) * sizeof(Real));
    V(pool)(V(share_step), out, NULL, values, planes, window, false);
}
