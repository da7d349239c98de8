// Moving images to their patches and back, for one float type.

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
    const int64_t lanes = ts_min(LANES, count);
    for (int64_t next = 0; next < count; next += LANES) {
        const int64_t i = ts_min(next, count - lanes);
        Real *to = plane + down.element * window->x.length + across.element + i * stride;
        for (int64_t y = down.first; y < down.end; y++, to += step) {
            Vec terms = V(load_first)(patches + y * region.width + across.first + i, lanes);
            V(add_strided)(to, V(without_first)(terms, next - i), lanes, stride);
        }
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
            else if (w.x.stride == 2)
                V(move_rows)(tap, &w, region, 2, to_image);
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
