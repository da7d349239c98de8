// The optimisers for one float type.

// An average that decays for ever would end up subnormal, which some processors take a hundred times as long over.
ALWAYS_INLINE Vec V(flushed)(Vec x) {
    return V(select)(V(abs)(x) < V(splat)(BY_WIDTH(FLT_MIN, DBL_MIN)), V(splat)(0), x);
}

// Without decay the parameters are left out, since 0 times an infinite one would be NaN.
ALWAYS_INLINE Vec V(with_decay)(Vec gradient, Vec parameters, Real decay) {
    return decay != 0 ? gradient + decay * parameters : gradient;
}

static void V(sgd)(void *const *state, const void *gradient, int64_t n, const OptimFactors *factors) {
    Real *parameters = state[0];
    Real lr = (Real)factors->lr;
    Real decay = (Real)factors->decay;
    EACH_VECTOR(n, {
        Vec p = LOAD(parameters);
        Vec g = LOAD((const Real *)gradient);
        STORE(parameters, p - lr * V(with_decay)(g, p, decay));
    });
}

static void V(momentum)(void *const *state, const void *gradient, int64_t n, const OptimFactors *factors) {
    Real *parameters = state[0];
    Real *velocity = state[1];
    Real lr = (Real)factors->lr;
    Real decay = (Real)factors->decay;
    Real momentum = (Real)factors->b1;
    EACH_VECTOR(n, {
        Vec p = LOAD(parameters);
        Vec g = LOAD((const Real *)gradient);
        Vec v = V(flushed)(momentum * LOAD(velocity) + V(with_decay)(g, p, decay));
        STORE(velocity, v);
        STORE(parameters, p - lr * v);
    });
}

static void V(adagrad)(void *const *state, const void *gradient, int64_t n, const OptimFactors *factors) {
    Real *parameters = state[0];
    Real *squares = state[1];
    Real lr = (Real)factors->lr;
    Real eps = (Real)factors->eps;
    EACH_VECTOR(n, {
        Vec g = LOAD((const Real *)gradient);
        Vec total = LOAD(squares) + g * g;
        STORE(squares, total);
        STORE(parameters, LOAD(parameters) - lr * g / (V(sqrt)(total) + eps));
    });
}

// The bias corrections are folded into the rate and eps, so that they cost nothing for each element.
static void V(adam)(void *const *state, const void *gradient, int64_t n, const OptimFactors *factors) {
    Real *parameters = state[0];
    Real *means = state[1];
    Real *squares = state[2];
    Real b1 = (Real)factors->b1;
    Real rest1 = (Real)(1 - factors->b1);
    Real b2 = (Real)factors->b2;
    Real rest2 = (Real)(1 - factors->b2);
    Real kept = (Real)(1 - factors->lr * factors->decay);
    Real eps = (Real)(factors->eps * factors->second_correction);
    Real rate = (Real)(factors->lr * factors->second_correction / factors->first_correction);
    EACH_VECTOR(n, {
        Vec g = LOAD((const Real *)gradient);
        Vec m = V(flushed)(b1 * LOAD(means) + rest1 * g);
        Vec v = V(flushed)(b2 * LOAD(squares) + rest2 * g * g);
        STORE(means, m);
        STORE(squares, v);
        STORE(parameters, kept * LOAD(parameters) - rate * m / (V(sqrt)(v) + eps));
    });
}
