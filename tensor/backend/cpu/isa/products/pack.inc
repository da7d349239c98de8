// Copying a factor into panels of reals. It is included as tiles.inc is.

static void K(pack_rows)(Panels to, Factor x, int64_t rows, int64_t columns) {
    enum { PANEL = TILE_VECTORS * LANES };
    const int64_t ahead = ROWS_AHEAD * x.row;
    for (int64_t i = 0; i < rows; i++) {
        const char *from = x.data + i * x.row;
        char *panel = to.data + i * to.row;
        int64_t left = columns;
        for (; left >= PANEL; left -= PANEL, panel += to.panel) {
            UNROLLED
            for (int v = 0; v < TILE_VECTORS; v++, from += LANES * STORED_BYTES) {
                if (v * LANES * STORED_BYTES % CACHE_LINE == 0)
                    fetch_early(from, ahead);
                V(store)((void *)(panel + v * VECTOR_BYTES), K(load)(from, LANES));
            }
        }
        for (; left > 0; left -= LANES, panel += VECTOR_BYTES, from += LANES * STORED_BYTES) {
            fetch_early(from, ahead);
            V(store)((void *)panel, K(load)(from, ts_min(LANES, left)));
        }
    }
}

// Up to LANES rows of up to LANES contiguous columns. A missing column repeats the last.
ALWAYS_INLINE void K(pack_square)(char *to, int64_t to_row, Factor x, int64_t rows, int64_t columns) {
    Vec v[LANES];
    const char *from = x.data;
    const int64_t ahead = LANES * x.column;
    UNROLLED
    for (int j = 0; j < LANES; j++) {
        v[j] = K(load)(from, rows);
        fetch_early(from, ahead);
        if (j + 1 < columns)
            from += x.column;
        __asm__("" : "+r"(from)); // An address for each column would not fit in the registers.
    }
    V(transpose_square)(v);
    UNROLLED
    for (int i = 0; i < LANES; i++, to += to_row)
        if (i < rows)
            V(store)((void *)to, v[i]);
}

NEVER_INLINE void K(pack_columns)(Panels to, Factor x, int64_t rows, int64_t columns) {
    for (int64_t j = 0; j < columns; j += LANES) {
        char *packed = packed_column(to, j * (int64_t)sizeof(Real));
        Factor square = {x.data + j * x.column, x.row, x.column};
        for (int64_t i = 0; i < rows; i += LANES, packed += LANES * to.row, square.data += LANES * STORED_BYTES) {
            if (i + LANES <= rows && j + LANES <= columns)
                K(pack_square)(packed, to.row, square, LANES, LANES);
            else
                K(pack_square)(packed, to.row, square, ts_min(LANES, rows - i), columns - j);
        }
    }
}

static void K(pack_elements)(Panels to, Factor x, int64_t rows, int64_t columns) {
    for (int64_t j = 0; j < columns; j += LANES) {
        const int64_t count = ts_min(LANES, columns - j);
        for (int64_t i = 0; i < rows; i++) {
            const char *from = x.data + i * x.row + j * x.column;
            Real *packed = (void *)(packed_column(to, j * (int64_t)sizeof(Real)) + i * to.row);
            for (int64_t lane = 0; lane < count; lane++)
                packed[lane] = K(element)(from + lane * x.column);
        }
    }
}

static void K(pack)(Panels to, Factor x, int64_t rows, int64_t columns) {
    if (x.column == STORED_BYTES)
        K(pack_rows)(to, x, rows, columns);
    else if (x.row == STORED_BYTES)
        K(pack_columns)(to, x, rows, columns);
    else
        K(pack_elements)(to, x, rows, columns);
}
