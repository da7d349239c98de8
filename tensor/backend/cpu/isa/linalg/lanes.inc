// Small matrices of one float type, one to each lane of a vector. linalg.c includes this once for each.
//
// Every lane takes the same steps, so rows are exchanged by selections. The arithmetic is that of
// compile/native/solve_steps.c: true divisions and no fused products, with which equal rows cancel exactly.

// The matrices of one vector, and their right-hand sides. Both are stored by rows, without gaps.
typedef struct {
    int n, sides;
    int64_t first, count; // which of the matrices these are
    Vec *a, *b;
    Vec sign; // -1 where the rows have been exchanged an odd number of times, and otherwise 1
} V(Group);

// The lanes past the last matrix get the identity, or as much of it as fits.
static void V(load_lanes)(const V(Group) * g, Vec *to, Matrix from, int64_t step, int columns) {
    int size = g->n * columns;
    const Real *data = (const Real *)from.data + g->first * step;
    if (g->count == LANES && size >= LANES && from.row == columns && (from.column == 1 || columns == 1)) {
        V(copy)((RowBlock){to, LANES, size, LANES}, (Matrix){data, 1, step});
        return;
    }
    for (int i = 0; i < g->n; i++) {
        for (int j = 0; j < columns; j++, to++) {
            *to = V(splat)(i == j);
            for (int64_t lane = 0; lane < g->count; lane++)
                (*to)[lane] = data[lane * step + i * from.row + j * from.column];
        }
    }
}

static void V(store_lanes)(const V(Group) * g, void *results, const Vec *from, int size) {
    V(copy)((RowBlock){(Real *)results + g->first * size, size, g->count, size}, (Matrix){from, 1, LANES});
}

ALWAYS_INLINE void V(exchange_lanes)(Mask where, Vec *x, Vec *y, int count) {
    for (int j = 0; j < count; j++) {
        Vec upper = V(select)(where, y[j], x[j]);
        y[j] = V(select)(where, x[j], y[j]);
        x[j] = upper;
    }
}

// y -= factor * x
ALWAYS_INLINE void V(subtract_lanes)(Vec *y, Vec factor, const Vec *x, int count) {
    for (int j = 0; j < count; j++)
        y[j] -= factor * x[j];
}

// Leaves the upper factor in `a`, with multipliers below it. Those of a pivot of 0 are 0.
static void V(eliminate_lanes)(V(Group) * g) {
    int n = g->n;
    int sides = g->sides;
    for (int k = 0; k < n - 1; k++) {
        Vec *top = g->a + k * n + k;
        for (int i = k + 1; i < n; i++) {
            Vec *row = g->a + i * n + k;
            Mask is_larger = (Mask)(V(abs)(*top) < V(abs)(*row));
            g->sign = V(select)(is_larger, -g->sign, g->sign);
            V(exchange_lanes)(is_larger, top, row, n - k);
            V(exchange_lanes)(is_larger, g->b + k * sides, g->b + i * sides, sides);
        }
        Vec pivot = V(select)(*top == 0, V(splat)(1), *top);
        for (int i = k + 1; i < n; i++) {
            Vec *row = g->a + i * n + k;
            *row /= pivot;
            V(subtract_lanes)(row + 1, *row, top + 1, n - k - 1);
            V(subtract_lanes)(g->b + i * sides, *row, g->b + k * sides, sides);
        }
    }
}

// Replaces the sides with the solutions. It reads only one triangle of the matrix.
static void V(substitute_lanes)(const V(Group) * g, bool is_lower) {
    int n = g->n;
    int sides = g->sides;
    int start = is_lower ? 0 : n - 1;
    int step = is_lower ? 1 : -1;
    for (int i = start; i >= 0 && i < n; i += step) {
        const Vec *row = g->a + i * n;
        for (int side = 0; side < sides; side++) {
            Vec x = g->b[i * sides + side];
            for (int j = start; j != i; j += step)
                x -= row[j] * g->b[j * sides + side];
            g->b[i * sides + side] = x / row[i];
        }
    }
}

// Whether x is so far inside the range that its product and its quotient with another such number are normal.
ALWAYS_INLINE Mask V(is_moderate)(Vec x) {
    const Real least = BY_WIDTH(0x1p-63F, 0x1p-511);
    return (Mask)(V(abs)(x) > least) & (Mask)(V(abs)(x) < 1 / least);
}

static Mask V(are_moderate_or_zero)(const Vec *x, int count) {
    Mask all = ~(Mask){0};
    for (int i = 0; i < count; i++)
        all &= V(is_moderate)(x[i]) | (Mask)(x[i] == 0);
    return all;
}

static Vec V(total_magnitude)(const Vec *x, int count) {
    Vec total = {0};
    for (int i = 0; i < count; i++)
        total += V(abs)(x[i]);
    return total;
}

static Mask V(diagonal_is_moderate)(const V(Group) * g) {
    Mask all = ~(Mask){0};
    for (int i = 0; i < g->n; i++)
        all &= V(is_moderate)(g->a[i * g->n + i]);
    return all;
}

// Where a pivot is 0, and underflow cannot have made it so. It spoils the factors.
static Mask V(find_singular)(const V(Group) * g, const SmallMatrices *m) {
    Mask singular = {0};
    for (int i = 0; i < g->n; i++)
        singular |= (Mask)(g->a[i * g->n + i] == 0);
    singular &= V(are_moderate_or_zero)(g->a, g->n * g->n);
    V(load_lanes)(g, g->a, m->a, m->a_step, g->n);
    return singular & V(are_moderate_or_zero)(g->a, g->n * g->n);
}

// The product of the pivots is taken in doubles. It is NaN if it comes near the end of their range on the way.
static void V(multiply_pivots)(const V(Group) * g, double *products) {
    for (int lane = 0; lane < LANES; lane++)
        products[lane] = g->sign[lane];
    for (int i = 0; i < g->n; i++) {
        for (int lane = 0; lane < LANES; lane += F64_LANES) {
            Vec pivot = g->a[i * g->n + i];
            VecF64 product = f64_load(products + lane) * BY_WIDTH(f32_widen(pivot, lane > 0), pivot);
            VecI64 is_fit = (VecI64)(f64_abs(product) > 0x1p-511) & (VecI64)(f64_abs(product) < 0x1p511);
            f64_store(products + lane, f64_select(is_fit, product, f64_splat(NAN)));
        }
    }
}

static void V(note_outcome)(const V(Group) * g, const SmallMatrices *m, Mask where, DenseOutcome outcome) {
    for (int lane = 0; lane < g->count; lane++)
        if (where[lane])
            m->outcomes[g->first + lane] = (uint8_t)outcome;
}

// Gives the lanes whose factors can be trusted.
static Mask V(factor_lanes)(V(Group) * g) {
    V(eliminate_lanes)(g);
    return V(diagonal_is_moderate)(g) & V(is_moderate)(V(total_magnitude)(g->a, g->n * g->n));
}

static void V(determinant_lanes)(V(Group) * g, const SmallMatrices *m) {
    Mask holds = V(factor_lanes)(g);
    double products[LANES];
    V(multiply_pivots)(g, products);
    Mask singular = {0};
    if (V(any)(~holds))
        singular = V(find_singular)(g, m);
    for (int lane = 0; lane < g->count; lane++) {
        int64_t at = g->first + lane;
        double det = singular[lane] ? 0 : products[lane];
        if (!(holds[lane] | singular[lane]) || isnan(det))
            continue;
        m->outcomes[at] = SOLVED;
        if (m->work == LANES_DET) {
            ((Real *)m->results[0])[at] = (Real)det;
        } else {
            ((Real *)m->results[0])[at] = (Real)((det > 0) - (det < 0));
            ((Real *)m->results[1])[at] = (Real)log(fabs(det));
        }
    }
}

// Leaves the solutions in `b`, and gives the lanes where they can be trusted.
static Mask V(solve_lanes)(V(Group) * g, const SmallMatrices *m) {
    if (m->work == LANES_SOLVE) {
        V(load_lanes)(g, g->b, m->b, m->b_step, g->sides);
    } else {
        for (int i = 0; i < g->n; i++)
            for (int j = 0; j < g->n; j++)
                g->b[i * g->n + j] = V(splat)(i == j);
    }
    Mask holds = m->system.form == FORM_FULL ? V(factor_lanes)(g) : V(diagonal_is_moderate)(g);
    V(substitute_lanes)(g, m->system.form == FORM_LOWER);
    Vec total = V(total_magnitude)(g->b, g->n * g->sides);
    return holds & V(are_moderate_or_zero)(&total, 1);
}

static void V(system_lanes)(V(Group) * g, const SmallMatrices *m) {
    Mask holds = V(solve_lanes)(g, m);
    V(note_outcome)(g, m, holds, SOLVED);
    if (V(any)(~holds) && m->system.form == FORM_FULL) {
        Mask singular = V(find_singular)(g, m);
        V(note_outcome)(g, m, singular, m->system.strict ? SINGULAR : SOLVED);
        for (int i = 0; i < g->n * g->sides; i++)
            g->b[i] = V(select)(singular, V(splat)(NAN), g->b[i]);
    }
    V(store_lanes)(g, m->results[0], g->b, g->n * g->sides);
}

// The determinant times the transposed inverse. That is accurate even beside a singular matrix, since the error of a
// small pivot cancels.
static void V(cofactor_lanes)(V(Group) * g, const SmallMatrices *m) {
    Mask holds = V(solve_lanes)(g, m);
    double products[LANES];
    V(multiply_pivots)(g, products);
    Vec det = V(load_doubles)(products);
    for (int i = 0; i < g->n; i++)
        for (int j = 0; j < g->n; j++)
            g->a[i * g->n + j] = det * g->b[j * g->n + i];
    V(note_outcome)(g, m, holds & V(is_moderate)(det), SOLVED);
    V(store_lanes)(g, m->results[0], g->a, g->n * g->n);
}

static void V(cholesky_lanes)(const V(Group) * g, const SmallMatrices *m) {
    int n = g->n;
    Mask fails = {0};
    for (int j = 0; j < n; j++) {
        Vec *top = g->a + j * n;
        for (int i = j; i < n; i++) {
            Vec *row = g->a + i * n;
            Vec x = row[j];
            for (int k = 0; k < j; k++)
                x -= row[k] * top[k];
            if (i == j) {
                fails |= (Mask)(x <= 0);
                top[j] = V(sqrt)(x);
            } else {
                row[j] = x / top[j];
                top[i] = (Vec){0};
            }
        }
    }
    V(note_outcome)(g, m, ~fails, SOLVED);
    V(note_outcome)(g, m, fails, NOT_POSITIVE_DEFINITE);
    V(store_lanes)(g, m->results[0], g->a, n * n);
}

static void V(solve_small)(const SmallMatrices *m) {
    Vec a[TS_MAX_LANE_ORDER * TS_MAX_LANE_ORDER];
    Vec b[TS_MAX_LANE_ORDER * TS_MAX_LANE_SIDES];
    V(Group) g = {.n = m->n, .sides = m->sides, .a = a, .b = b};
    if (m->work == LANES_INVERSE || m->work == LANES_COFACTORS)
        g.sides = m->n;
    assert(g.n <= TS_MAX_LANE_ORDER && g.sides <= TS_MAX_LANE_SIDES);
    for (; g.first < m->count; g.first += LANES) {
        g.count = ts_min(LANES, m->count - g.first);
        g.sign = V(splat)(1);
        V(load_lanes)(&g, a, m->a, m->a_step, g.n);
        switch (m->work) {
        case LANES_DET:
        case LANES_SLOGDET: V(determinant_lanes)(&g, m); break;
        case LANES_COFACTORS: V(cofactor_lanes)(&g, m); break;
        case LANES_CHOLESKY: V(cholesky_lanes)(&g, m); break;
        default: V(system_lanes)(&g, m); break;
        }
    }
}
