// The sliding windows of one float type. window.c includes this once for each.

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
ALWAYS_INLINE void V(clear_roughly)(Real *to, int64_t count) {
    for (int64_t i = 0; i < count; i += LANES) {
        V(store)(to + i, (Vec){0});
        __asm__(""); // A call of memset, which the compiler would make of this loop, costs more than the few stores.
    }
}

// One row of the patches, from left to right, so that what one store writes too much the next ones put right.
ALWAYS_INLINE void V(unfold_tap)(Real *to, const Real *plane, const Window *window, WindowRegion region, Span down,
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

ALWAYS_INLINE void V(fold_tap)(Real *plane, const Real *patches, const Window *window, WindowRegion region, Span down,
                               Span across, int64_t stride) {
    const int64_t count = across.end - across.first, step = window->y.stride * window->x.length;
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
    Span down, across;
} V(Tap);

// Where positions and elements keep in step from row to row, a plane moves as one long row, with the lanes cleared that
// wrap around an edge. This fills the vectors however narrow the image is.
ALWAYS_INLINE void V(move_planes)(V(Tap) tap, WindowRegion region, Mask column, bool folding) {
    typedef BY_WIDTH(int32_t, int64_t) Lane;
    const Lane width = (Lane)region.width, seen = (Lane)(tap.across.end - tap.across.first), advance = LANES % width;
    const int64_t first = tap.down.first * width + tap.across.first;
    const int64_t count =
        seen > 0 && tap.down.first < tap.down.end ? (tap.down.end - tap.down.first - 1) * width + seen : 0;
    for (int64_t plane = 0; plane < tap.planes && !folding; plane++) {
        Real *row = tap.patches + plane * tap.patches_stride;
        V(clear_roughly)(row, count > 0 ? first : 0);
        int64_t end = count > 0 ? first + count : 0;
        V(clear_roughly)(row + end, region.height * width - end);
    }
    for (int64_t i = 0; i < count; i += LANES) {
        const Mask kept = (Mask)(column < seen);
        const int64_t lanes = ts_min(LANES, count - i);
        Real *image = tap.image + tap.down.element * width + tap.across.element + i, *row = tap.patches + first + i;
        for (int64_t plane = 0; plane < tap.planes; plane++, image += tap.plane_size, row += tap.patches_stride) {
            const Real *from = folding ? row : image;
            Vec moved = (Vec)(kept & (Mask)(lanes == LANES ? V(load)(from) : V(load_first)(from, lanes)));
            V(put)(folding ? image : row, moved, folding ? lanes : LANES, folding);
        }
        column += advance;
        column -= (column >= width) & width;
    }
}

ALWAYS_INLINE void V(move_rows)(V(Tap) tap, const Window *window, WindowRegion region, int64_t stride, bool folding) {
    for (int64_t plane = 0; plane < tap.planes; plane++) {
        Real *image = tap.image + plane * tap.plane_size, *row = tap.patches + plane * tap.patches_stride;
        if (folding)
            V(fold_tap)(image, row, window, region, tap.down, tap.across, stride);
        else
            V(unfold_tap)(row, image, window, region, tap.down, tap.across, stride);
    }
}

ALWAYS_INLINE void V(move_taps)(Real *x, Real *patches, int64_t row_stride, int64_t planes, Window w,
                                WindowRegion region, bool folding) {
    const bool in_step = w.y.stride == 1 && w.x.stride == 1 && region.width == w.x.length &&
                         region.width < NARROW_WIDTH && planes >= MANY_PLANES;
    Mask columns = {0};
    for (int lane = 1; lane < LANES && in_step; lane++)
        columns[lane] = columns[lane - 1] + 1 == region.width ? 0 : columns[lane - 1] + 1;
    V(Tap) tap = {x, patches, planes, w.y.length * w.x.length, w.y.taps * w.x.taps * row_stride, {0}, {0}};
    for (int64_t tap_row = 0; tap_row < w.y.taps; tap_row++) {
        tap.down = span_of(&w.y, tap_row, region.top, region.height);
        for (int64_t tap_column = 0; tap_column < w.x.taps; tap_column++, tap.patches += row_stride) {
            tap.across = span_of(&w.x, tap_column, region.left, region.width);
            if (in_step)
                V(move_planes)(tap, region, columns, folding);
            else if (w.x.stride == 1)
                V(move_rows)(tap, &w, region, 1, folding);
            else
                V(move_rows)(tap, &w, region, w.x.stride, folding);
        }
    }
}

static void V(unfold)(void *patches, int64_t row_stride, const void *x, int64_t planes, const Window *window,
                      const WindowRegion *region) {
    V(move_taps)((Real *)x, patches, row_stride, planes, *window, *region, false);
}

static void V(fold)(void *x, const void *patches, int64_t row_stride, int64_t planes, const Window *window,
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
    const Sweep down = window->y, across = window->x;
    V(Windows)
    w = {count, halving ? 2 : down.taps, halving ? 2 : across.taps, halving ? 2 : across.stride, across.length};
    // A plane of large windows is too long to wait for.
    for (int64_t y = 0; y < down.positions && (halving || !ts_interrupt_requested()); y++)
        step(out, x, values, (plane * down.length + y * down.stride) * across.length + start * w.stride,
             (plane * down.positions + y) * across.positions + start, w);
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

ALWAYS_INLINE Mask V(beats)(Vec x, Vec best) {
    return (Mask)(x > best) | V(nans)(x);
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
