// The optimisers for one float type.

// An average that decays for ever would end up subnormal, which some processors take a hundred times as long over.
ALWAYS_INLINE Vec V(flushed)(Vec x) {
    return V(select)(V(abs)(x) < V(splat)(BY_WIDTH(FLT_MIN, DBL_MIN)), V(splat)(0), x);
}

static void V(sgd)(void *const *state, const void *gradient, int64_t n, const OptimFactors *factors) {
    Real *parameters = state[0], lr = (Real)factors->lr, decay = (Real)factors->decay;
    EACH_VECTOR(n, {
        Vec p = LOAD(parameters), g = LOAD((const Real *)gradient);
        STORE(parameters, p - lr * (decay != 0 ? g + decay * p : g));
    });
}

static void V(momentum)(void *const *state, const void *gradient, int64_t n, const OptimFactors *factors) {
    Real *parameters = state[0], *velocity = state[1];
    Real lr = (Real)factors->lr, decay = (Real)factors->decay, momentum = (Real)factors->b1;
    EACH_VECTOR(n, {
        Vec p = LOAD(parameters), g = LOAD((const Real *)gradient);
        Vec v = V(flushed)(momentum * LOAD(velocity) + (decay != 0 ? g + decay * p : g));
        STORE(velocity, v);
        STORE(parameters, p - lr * v);
    });
}

static void V(adagrad)(void *const *state, const void *gradient, int64_t n, const OptimFactors *factors) {
    Real *parameters = state[0], *squares = state[1], lr = (Real)factors->lr, eps = (Real)factors->eps;
    EACH_VECTOR(n, {
        Vec g = LOAD((const Real *)gradient), total = LOAD(squares) + g * g;
        STORE(squares, total);
        STORE(parameters, LOAD(parameters) - lr * g / (V(sqrt)(total) + eps));
    });
}

static void V(adam)(void *const *state, const void *gradient, int64_t n, const OptimFactors *factors) {
    Real *parameters = state[0], *means = state[1], *squares = state[2];
    Real b1 = (Real)factors->b1, rest1 = (Real)(1 - factors->b1), b2 = (Real)factors->b2,
         rest2 = (Real)(1 - factors->b2);
    Real kept = (Real)(1 - factors->lr * factors->decay), eps = (Real)(factors->eps * factors->second_correction);
    Real rate = (Real)(factors->lr * factors->second_correction / factors->first_correction);
    EACH_VECTOR(n, {
        Vec g = LOAD((const Real *)gradient);
        Vec m = V(flushed)(b1 * LOAD(means) + rest1 * g), v = V(flushed)(b2 * LOAD(squares) + rest2 * g * g);
        STORE(means, m);
        STORE(squares, v);
        STORE(parameters, kept * LOAD(parameters) - rate * m / (V(sqrt)(v) + eps));
    });
}
