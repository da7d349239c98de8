// The sums of squares of one float type. Where `centred` is false, the centre is 0 and the distances are not added up.

// What a sum of squares is raised to if it underflows.
#define LEAST_SQUARE BY_WIDTH(FLT_MIN, DBL_MIN)

typedef struct {
    Vec squares, distances;
} V(Tally);

ALWAYS_INLINE V(Tally) V(tallied)(V(Tally) tally, Vec distance) {
    return (V(Tally)){V(fma)(distance, distance, tally.squares), tally.distances + distance};
}

ALWAYS_INLINE V(Tally) V(joined)(V(Tally) a, V(Tally) b) {
    return (V(Tally)){a.squares + b.squares, a.distances + b.distances};
}

ALWAYS_INLINE Real V(centre_at)(CentredSums sums, int64_t i, bool centred) {
    return centred ? ((const Real *)sums.centres)[i] : 0;
}

static bool V(differs_anywhere)(const Real *x, int64_t length, Real centre) {
    Mask differs = {0};
    EACH_VECTOR(length, differs |= (Mask)(V(load_padded)(x + i, count, centre) != centre));
    return V(any)(differs);
}

ALWAYS_INLINE void V(square_row)(CentredSums sums, int64_t r, const Real *x, int64_t length, bool centred) {
    Real centre = V(centre_at)(sums, r, centred);
    VecF64 squares = {0};
    VecF64 distances = {0};
    int64_t i = 0;
    while (i + 4 * LANES <= length) {
        // Four chains hide the latency of an addition.
        V(Tally) t0 = {0};
        V(Tally) t1 = {0};
        V(Tally) t2 = {0};
        V(Tally) t3 = {0};
        for (int step = 0; step < STRETCH && i + 4 * LANES <= length; step++, i += 4 * LANES) {
            t0 = V(tallied)(t0, V(load)(x + i) - centre);
            t1 = V(tallied)(t1, V(load)(x + i + LANES) - centre);
            t2 = V(tallied)(t2, V(load)(x + i + 2 * LANES) - centre);
            t3 = V(tallied)(t3, V(load)(x + i + 3 * LANES) - centre);
        }
        V(Tally) stretch = V(joined)(V(joined)(t0, t1), V(joined)(t2, t3));
        squares += V(partial)(stretch.squares);
        distances += V(partial)(stretch.distances);
    }
    V(Tally) rest = {0};
    for (; i + LANES <= length; i += LANES)
        rest = V(tallied)(rest, V(load)(x + i) - centre);
    if (i < length) {
        fetch_past(x + i);
        Vec last = centred ? V(load_padded)(x + i, length - i, centre) : V(load_first)(x + i, length - i);
        rest = V(tallied)(rest, last - centre);
    }
    double total = f64_sum(squares + V(partial)(rest.squares));
    if (total == 0 && V(differs_anywhere)(x, length, centre))
        total = LEAST_SQUARE;
    sums.squares[r] += total;
    if (centred)
        sums.distances[r] += f64_sum(distances + V(partial)(rest.distances));
}

// These are squared as doubles, where a float cannot underflow.
ALWAYS_INLINE void V(square_short_rows)(CentredSums sums, const Real *x, int64_t rows, int64_t length, bool centred) {
    INDEPENDENT
    for (int64_t r = 0; r < rows; r++) {
        double centre = V(centre_at)(sums, r, centred);
        double squares = sums.squares[r];
        double distances = 0;
        double reach = 0;
#pragma GCC unroll 4
        for (int64_t i = 0; i < length; i++) {
            double distance = x[r * length + i] - centre;
            squares += distance * distance;
            distances += distance;
            reach += fabs(distance);
        }
        if (REAL_BITS == 64)
            squares = squares == 0 && reach > 0 ? LEAST_SQUARE : squares;
        sums.squares[r] = squares;
        if (centred)
            sums.distances[r] += distances;
    }
}

ALWAYS_INLINE void V(square_rows)(CentredSums sums, const Real *x, int64_t rows, int64_t length, bool centred) {
    switch (length) {
    case 2: V(square_short_rows)(sums, x, rows, 2, centred); return;
    case 3: V(square_short_rows)(sums, x, rows, 3, centred); return;
    case 4: V(square_short_rows)(sums, x, rows, 4, centred); return;
    default: break;
    }
    for (int64_t r = 0; r < rows; r++)
        V(square_row)(sums, r, x + r * length, length, centred);
}

// The `count` columns from the i-th on, of a band of at most STRETCH rows.
ALWAYS_INLINE void V(square_band)(CentredSums sums, const Real *band, int64_t height, int64_t stride, int64_t i,
                                  int64_t count, bool centred) {
    Vec centre = centred ? LOAD((const Real *)sums.centres) : V(splat)(0);
    Vec first = LOAD(band) - centre;
    V(Tally) tally = {first * first, first};
    Mask bits = (Mask)first;
    for (int64_t r = 1; r < height; r++) {
        Vec distance = LOAD(band + r * stride) - centre;
        tally = V(tallied)(tally, distance);
        bits |= (Mask)distance;
    }
    Vec least = (Vec)((Mask)((Vec)bits != 0) & (Mask)V(splat)(LEAST_SQUARE));
    V(accumulate)(sums.squares + i, V(max)(least, tally.squares), count);
    if (centred)
        V(accumulate)(sums.distances + i, tally.distances, count);
}

ALWAYS_INLINE void V(square_bands)(CentredSums sums, const Real *x, int64_t rows, int64_t length, int64_t stride,
                                   bool centred) {
    for (int64_t top = 0; top < rows; top += STRETCH) {
        int64_t height = ts_min(STRETCH, rows - top);
        EACH_VECTOR(length, V(square_band)(sums, x + top * stride, height, stride, i, count, centred));
    }
}

// Treats LANES narrow rows as one, as V(wide_rows) says.
ALWAYS_INLINE void V(square_wide_rows)(CentredSums sums, const Real *x, int64_t rows, int64_t length, bool centred) {
    double squares[LANES * LANES] = {0};
    double distances[LANES * LANES] = {0};
    Real centres[LANES * LANES] = {0};
    for (int64_t r = 0; r < LANES; r++)
        for (int64_t i = 0; i < length; i++)
            centres[r * length + i] = V(centre_at)(sums, i, centred);
    V(square_bands)((CentredSums){squares, distances, centres}, x, rows, length * LANES, length * LANES, centred);
    for (int64_t r = 0; r < LANES; r++) {
        for (int64_t i = 0; i < length; i++) {
            sums.squares[i] += squares[r * length + i];
            if (centred)
                sums.distances[i] += distances[r * length + i];
        }
    }
}

// A wide block that is computed comes a row at a time. Floats are then widened once, and cannot underflow when squared.
ALWAYS_INLINE void V(square_as_doubles)(CentredSums sums, const Real *x, int64_t length, bool centred) {
    INDEPENDENT
    for (int64_t i = 0; i < length; i++) {
        double distance = x[i] - V(centre_at)(sums, i, centred);
        sums.squares[i] += distance * distance;
        if (centred)
            sums.distances[i] += distance;
    }
}

ALWAYS_INLINE void V(square_columns)(CentredSums sums, const Real *x, int64_t rows, int64_t length, int64_t stride,
                                     bool centred) {
    if (REAL_BITS == 32 && rows == 1) {
        V(square_as_doubles)(sums, x, length, centred);
        return;
    }
    int64_t wide_rows = V(wide_rows)(rows, length, stride);
    if (wide_rows)
        V(square_wide_rows)(sums, x, wide_rows, length, centred);
    V(square_bands)(sums, x + wide_rows * LANES * stride, rows - wide_rows * LANES, length, stride, centred);
}

static void V(squares_rows)(void *accumulators, const void *x, int64_t rows, int64_t length) {
    V(square_rows)((CentredSums){.squares = accumulators}, x, rows, length, false);
}

static void V(squares_columns)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride) {
    V(square_columns)((CentredSums){.squares = accumulators}, x, rows, length, stride, false);
}

// A complex number is a pair of Reals, whose squares go into one sum.
static void V(pairs_rows)(void *accumulators, const void *x, int64_t rows, int64_t length) {
    V(squares_rows)(accumulators, x, rows, 2 * length);
}

static void V(pairs_columns)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride) {
    enum { WIDTH = 128 };
    for (int64_t first = 0; first < length; first += WIDTH) {
        int64_t width = ts_min(WIDTH, length - first);
        double parts[2 * WIDTH];
        memset(parts, 0, 2 * (size_t)width * sizeof *parts);
        V(squares_columns)(parts, (const Real *)x + 2 * first, rows, 2 * width, 2 * stride);
        for (int64_t i = 0; i < width; i++)
            ((double *)accumulators)[first + i] += parts[2 * i] + parts[2 * i + 1];
    }
}

static void V(centred_rows)(void *accumulators, const void *x, int64_t rows, int64_t length) {
    V(square_rows)(*(const CentredSums *)accumulators, x, rows, length, true);
}

static void V(centred_columns)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride) {
    V(square_columns)(*(const CentredSums *)accumulators, x, rows, length, stride, true);
}

#undef LEAST_SQUARE
