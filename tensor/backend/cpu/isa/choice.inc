// Weighted choices, for weights of the type Real. The version for double is included first, since both use its search.

static inline double TYPED(total)(const Real *weights, int64_t n) {
    double total = 0;
    for (int64_t i = 0; i < n; i++)
        total += weights[i];
    return total;
}

// The sum of a whole group, by halves, which the compiler turns into a few vector additions. It is in double, as the
// search is: what f32 would round off or add would be taken from the group's last class, or given to it, however rare.
static inline double TYPED(group_total)(const Real *weights) {
    enum { QUARTER = CHOICE_GROUP / 4 };
    double part[QUARTER];
#pragma GCC unroll 1
    for (int i = 0; i < QUARTER; i++)
        part[i] =
            ((double)weights[i] + weights[i + QUARTER]) + ((double)weights[i + 2 * QUARTER] + weights[i + 3 * QUARTER]);
    return ((part[0] + part[4]) + (part[1] + part[5])) + ((part[2] + part[6]) + (part[3] + part[7]));
}

// The first position at which the running sum exceeds the target. It counts rather than stops, since where to stop is
// random and would be mispredicted. If rounding leaves the target out of reach, it gives the last possible position.
static inline int64_t TYPED(search)(const Real *weights, int64_t n, double target) {
    double sum = 0;
    int64_t position = 0;
    for (int64_t i = 0; i < n; i++) {
        sum += weights[i];
        position += sum <= target;
    }
    if (position < n)
        return position;
    while (--position > 0 && weights[position] == 0)
        continue;
    return position;
}

static inline int64_t TYPED(choose_by_groups)(const Real *weights, int64_t classes, double uniform, double *sums) {
    int64_t whole = classes / CHOICE_GROUP;
    int64_t groups = ts_pieces(classes, CHOICE_GROUP);
    for (int64_t g = 0; g < whole; g++)
        sums[g] = TYPED(group_total)(weights + g * CHOICE_GROUP);
    if (groups > whole)
        sums[whole] = TYPED(total)(weights + whole * CHOICE_GROUP, classes % CHOICE_GROUP);
    double target = uniform * total_f64(sums, groups);
    int64_t group = search_f64(sums, groups, target);
    int64_t first = group * CHOICE_GROUP;
    return first +
           TYPED(search)(weights + first, ts_min(CHOICE_GROUP, classes - first), target - total_f64(sums, group));
}

static void TYPED(choose)(int64_t *out, const void *weights, const double *uniforms, int64_t rows, int64_t classes,
                          double *sums) {
    const Real *row = weights;
    for (int64_t r = 0; r < rows; r++, row += classes) {
        if (classes <= CHOICE_GROUP)
            out[r] = TYPED(search)(row, classes, uniforms[r] * TYPED(total)(row, classes));
        else
            out[r] = TYPED(choose_by_groups)(row, classes, uniforms[r], sums);
    }
}

#undef Real
#undef TYPED
