// Pooling and its gradients, for one float type.

// ---- The order of the windows

typedef struct {
    Real *out;
    const Real *x, *values;
} V(PoolArrays);

// What a kernel does with a vector of windows. `image` is the offset of their first element, and `pooled` that of their
// first result.
typedef void (*V(PoolStep))(V(PoolArrays) arrays, int64_t image, int64_t pooled, PoolLanes w);

// The lanes are neighbouring windows of a row. Its last vector overlaps the one before, which is quicker than masks.
ALWAYS_INLINE void V(pool_along_rows)(V(PoolStep) step, V(PoolArrays) arrays, int64_t planes, Window window,
                                      PoolLanes w) {
    const int64_t positions = window.x.positions;
    for (int64_t plane = 0; plane < planes; plane++) {
        for (int64_t y = 0; y < window.y.positions; y++) {
            int64_t image = (plane * window.y.length + y * window.y.stride) * window.x.length;
            int64_t pooled = (plane * window.y.positions + y) * positions;
            for (int64_t next = 0; next < positions && !ts_interrupt_requested(); next += LANES) {
                int64_t start = ts_min(next, positions - w.count);
                w.repeated = next - start;
                step(arrays, image + start * w.stride, pooled + start, w);
            }
        }
    }
}

// The lanes are the same window of neighbouring planes.
ALWAYS_INLINE void V(pool_across_planes)(V(PoolStep) step, V(PoolArrays) arrays, int64_t planes, Window window,
                                         PoolLanes w) {
    w.stride = window.y.length * window.x.length;
    w.pooled_stride = window.y.positions * window.x.positions;
    for (int64_t next = 0; next < planes; next += LANES) {
        int64_t plane = ts_min(next, planes - w.count);
        w.repeated = next - plane;
        for (int64_t y = 0; y < window.y.positions && !ts_interrupt_requested(); y++) {
            int64_t image = plane * w.stride + y * window.y.stride * window.x.length;
            int64_t pooled = plane * w.pooled_stride + y * window.x.positions;
            for (int64_t i = 0; i < window.x.positions; i++)
                step(arrays, image + i * window.x.stride, pooled + i, w);
        }
    }
}

ALWAYS_INLINE PoolLanes V(lanes_of)(const Window *window, int64_t count, int64_t stride) {
    return (PoolLanes){count, 0, window->y.taps, window->x.taps, window->x.length, stride, 1};
}

// For steps that are seldom needed.
ALWAYS_INLINE void V(pool_plainly)(V(PoolStep) step, V(PoolArrays) arrays, int64_t planes, const Window *window) {
    PoolLanes w = V(lanes_of)(window, ts_min(LANES, window->x.positions), window->x.stride);
    V(pool_along_rows)(step, arrays, planes, *window, w);
}

// Each call compiles the step for the constants that it is given.
ALWAYS_INLINE void V(pool)(V(PoolStep) step, V(PoolArrays) arrays, int64_t planes, const Window *window) {
    const int64_t stride = window->x.stride;
    if (planes >= LANES && ts_pools_across_planes(window, planes, LANES))
        V(pool_across_planes)(step, arrays, planes, *window, V(lanes_of)(window, LANES, 0));
    else if (window->x.positions < LANES)
        V(pool_plainly)(step, arrays, planes, window);
    else if (stride == 2)
        V(pool_along_rows)(step, arrays, planes, *window, V(lanes_of)(window, LANES, 2));
    else
        V(pool_along_rows)(step, arrays, planes, *window, V(lanes_of)(window, LANES, stride));
}

ALWAYS_INLINE void V(pool_halving)(V(PoolStep) step, V(PoolArrays) arrays, int64_t planes, const Window *window) {
    const int64_t width = window->x.length;
    if (window->x.positions >= LANES)
        V(pool_along_rows)(step, arrays, planes, *window, (PoolLanes){LANES, 0, 2, 2, width, 2, 1});
    else
        V(pool_along_rows)(step, arrays, planes, *window, (PoolLanes){window->x.positions, 0, 2, 2, width, 2, 1});
}

// Clears a gradient, unless the steps for halving store all of it.
static void V(clear_images)(Real *out, int64_t planes, const Window *window) {
    if (!halves_image(window) || window->y.length % 2 || window->x.length % 2)
        ts_clear_until_interrupt(out, planes * window->y.length * window->x.length * (int64_t)sizeof(Real));
}

// ---- Maxima

ALWAYS_INLINE Mask V(is_new_maximum)(Vec x, Vec best) {
    return (Mask)(x > best) | V(nans)(x);
}

ALWAYS_INLINE void V(maximum_step)(V(PoolArrays) arrays, int64_t image, int64_t pooled, PoolLanes w) {
    const Real *x = arrays.x + image;
    Vec best = V(load_strided)(x, w.count, w.stride);
    for (int64_t row = 0; has_row(w, row); row++) {
        for (int64_t column = row == 0; has_column(w, column); column++) {
            Vec next = V(load_strided)(x + row * w.image_width + column, w.count, w.stride);
            best = V(select)(V(nans)(next), next, V(max)(next, best));
        }
    }
    V(store_strided)(arrays.out + pooled, best, w.count, w.pooled_stride);
}

// The argmax of each window, as the number of a tap, and the row of that.
typedef struct {
    Mask tap, row;
} V(Argmax);

ALWAYS_INLINE V(Argmax) V(find_argmax)(const Real *x, PoolLanes w) {
    Vec best = V(load_strided)(x, w.count, w.stride);
    V(Argmax) argmax = {{0}, {0}};
    V(Argmax) place = argmax;
    for (int64_t row = 0; has_row(w, row); row++, place.row += 1) {
        const Mask last_above = place.tap;
        for (int64_t column = row == 0; has_column(w, column); column++) {
            Vec next = V(load_strided)(x + row * w.image_width + column, w.count, w.stride);
            Mask greater = V(is_new_maximum)(next, best);
            place.tap += 1;
            best = V(select)(greater, next, best);
            argmax.tap = (Mask)V(select)(greater, (Vec)place.tap, (Vec)argmax.tap);
        }
        argmax.row = (Mask)V(select)(argmax.tap > last_above, (Vec)place.row, (Vec)argmax.row);
    }
    return argmax;
}

// From the first element of the first window.
ALWAYS_INLINE int64_t V(argmax_offset)(const V(Argmax) * argmax, int64_t lane, PoolLanes w) {
    return lane * w.stride + argmax->tap[lane] + argmax->row[lane] * (w.image_width - w.width);
}

ALWAYS_INLINE void V(pick_step)(V(PoolArrays) arrays, int64_t image, int64_t pooled, PoolLanes w) {
    V(Argmax) argmax = V(find_argmax)(arrays.x + image, w);
    for (int64_t lane = w.repeated; lane < w.count; lane++)
        arrays.out[pooled + lane * w.pooled_stride] = arrays.values[image + V(argmax_offset)(&argmax, lane, w)];
}

static void V(max_pool)(void *out, const void *x, const void *values, int64_t planes, const Window *window) {
    V(PoolArrays) arrays = {out, x, values};
    if (values != x)
        V(pool_plainly)(V(pick_step), arrays, planes, window);
    else if (halves_image(window))
        V(pool_halving)(V(maximum_step), arrays, planes, window);
    else
        V(pool)(V(maximum_step), arrays, planes, window);
}

// One addition for each window is quicker than a vector for each tap, which would overlap that of the tap before.
ALWAYS_INLINE void V(unpool_step)(V(PoolArrays) arrays, int64_t image, int64_t pooled, PoolLanes w) {
    V(Argmax) argmax = V(find_argmax)(arrays.x + image, w);
    for (int64_t lane = w.repeated; lane < w.count; lane++)
        arrays.out[image + V(argmax_offset)(&argmax, lane, w)] += arrays.values[pooled + lane * w.pooled_stride];
}

// Windows of two by two that do not overlap write each of their elements just once.
ALWAYS_INLINE void V(unpool_halving_step)(V(PoolArrays) arrays, int64_t image, int64_t pooled, PoolLanes w) {
    Mask argmax = V(find_argmax)(arrays.x + image, w).tap;
    Mask value = (Mask)V(load_first)(arrays.values + pooled, w.count);
    for (int row = 0; row < 2; row++) {
        Vec left = (Vec)(value & (argmax == 2 * row));
        Vec right = (Vec)(value & (argmax == 2 * row + 1));
        V(put_interleaved)(arrays.out + image + row * w.image_width, left, right, 2 * w.count, false);
    }
}

static void V(max_unpool)(void *out, const void *x, const void *values, int64_t planes, const Window *window) {
    V(PoolArrays) arrays = {out, x, values};
    V(clear_images)(out, planes, window);
    if (halves_image(window))
        V(pool_halving)(V(unpool_halving_step), arrays, planes, window);
    else
        V(pool)(V(unpool_step), arrays, planes, window);
}

// ---- Means

// Each element is multiplied by a factor first.
ALWAYS_INLINE Vec V(window_means)(const Real *x, PoolLanes w, Real factor) {
    Vec total = {0};
    for (int64_t row = 0; has_row(w, row); row++) {
        Vec sum = {0};
        for (int64_t column = 0; has_column(w, column); column++)
            sum += V(load_strided)(x + row * w.image_width + column, w.count, w.stride) * factor;
        total += sum;
    }
    return total / (Real)(w.height * w.width);
}

ALWAYS_INLINE void V(mean_step)(V(PoolArrays) arrays, int64_t image, int64_t pooled, PoolLanes w) {
    V(store_strided)(arrays.out + pooled, V(window_means)(arrays.x + image, w, 1), w.count, w.pooled_stride);
}

// Replaces the means whose sums overflowed. The factor leaves room for a window of any size.
ALWAYS_INLINE void V(mend_step)(V(PoolArrays) arrays, int64_t image, int64_t pooled, PoolLanes w) {
    const Real factor = 0x1p-64F;
    Vec plain = V(load_strided)(arrays.out + pooled, w.count, w.pooled_stride);
    Vec mended = V(window_means)(arrays.x + image, w, factor) / factor;
    V(store_strided)(arrays.out + pooled, V(select)(V(nans)(plain * 0), mended, plain), w.count, w.pooled_stride);
}

static void V(avg_pool)(void *out, const void *x, int64_t planes, const Window *window) {
    V(PoolArrays) arrays = {out, x, NULL};
    if (halves_image(window))
        V(pool_halving)(V(mean_step), arrays, planes, window);
    else
        V(pool)(V(mean_step), arrays, planes, window);
    if (!ts_interrupt_requested() && !V(all_finite)(out, planes * window->y.positions * window->x.positions))
        V(pool_plainly)(V(mend_step), arrays, planes, window);
}

ALWAYS_INLINE Vec V(shares)(const Real *values, PoolLanes w) {
    return V(load_strided)(values, w.count, w.pooled_stride) / (Real)(w.height * w.width);
}

ALWAYS_INLINE void V(add_to_window)(Real *window, Real share, PoolLanes w) {
    for (int64_t row = 0; has_row(w, row); row++)
        for (int64_t column = 0; column < w.width; column++)
            window[row * w.image_width + column] += share;
}

ALWAYS_INLINE void V(share_step)(V(PoolArrays) arrays, int64_t image, int64_t pooled, PoolLanes w) {
    Vec shares = V(without_first)(V(shares)(arrays.values + pooled, w), w.repeated);
    if (w.stride > 2 && w.width >= LANES) {
        for (int64_t lane = w.repeated; lane < w.count; lane++)
            V(add_to_window)(arrays.out + image + lane * w.stride, shares[lane], w);
        return;
    }
    // This goes down the columns, since a vector that overlaps the one just stored has to wait for it.
    for (int64_t column = 0; has_column(w, column);) {
        const bool is_pair = w.stride == 2 && column + 2 <= w.width;
        for (int64_t row = 0; has_row(w, row); row++) {
            Real *to = arrays.out + image + row * w.image_width + column;
            if (is_pair)
                V(put_interleaved)(to, shares, shares, 2 * w.count, true);
            else
                V(add_strided)(to, shares, w.count, w.stride);
        }
        column += 1 + is_pair;
    }
}

ALWAYS_INLINE void V(share_halving_step)(V(PoolArrays) arrays, int64_t image, int64_t pooled, PoolLanes w) {
    Vec shares = V(shares)(arrays.values + pooled, w) + 0; // as a sum would have it: without -0
    for (int row = 0; row < 2; row++)
        V(put_interleaved)(arrays.out + image + row * w.image_width, shares, shares, 2 * w.count, false);
}

static void V(avg_pool_grad)(void *out, const void *values, int64_t planes, const Window *window) {
    V(PoolArrays) arrays = {out, NULL, values};
    V(clear_images)(out, planes, window);
    if (halves_image(window))
        V(pool_halving)(V(share_halving_step), arrays, planes, window);
    else
        V(pool)(V(share_step), arrays, planes, window);
}
