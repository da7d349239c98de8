// Functions of complex numbers, on vectors of their parts in f64. The C library takes the elements that have an
// infinite, huge or tiny part.

typedef struct {
    VecF64 real, imaginary;
} Parts;

// A function of one or two complex numbers. The first form serves if no part is above its limit.
typedef struct {
    Parts (*of_vectors)(Parts z, Parts w);
    double _Complex (*of_one)(double _Complex z, double _Complex w);
    int operands;
    double real_limit, imaginary_limit;
} ComplexFunction;

// Up to the first, squares and quotients of parts are normal numbers. So are squares of exponentials up to the second.
#define PART_LIMIT 0x1p200
#define EXPONENT_LIMIT 300.0

enum { COMPLEX_BLOCK = 128 };

typedef struct {
    _Alignas(VECTOR_BYTES) double real[COMPLEX_BLOCK];
    double imaginary[COMPLEX_BLOCK];
} PartBlock;

ALWAYS_INLINE Mask part_fits(Vec part, double limit) {
    Vec a = f64_abs(part);
    return (Mask)(a < limit) & ((Mask)(a > 1 / PART_LIMIT) | (Mask)(a == 0));
}

ALWAYS_INLINE Mask parts_fit(const ComplexFunction *f, Parts z) {
    return part_fits(z.real, f->real_limit) & part_fits(z.imaginary, f->imaginary_limit);
}

// Replaces the first n elements of `z` by their results. Both blocks are filled up to a whole vector.
typedef void BlockFunction(PartBlock *z, const PartBlock *w, int64_t n);

RARE void store_with_rare(double _Complex (*of_one)(double _Complex, double _Complex), PartBlock *z, const PartBlock *w,
                          int64_t first, Vec real, Vec imaginary, Mask ordinary) {
    for (int64_t lane = 0, i = first; lane < LANES; lane++, i++) {
        double _Complex one = __builtin_complex(real[lane], imaginary[lane]);
        if (!ordinary[lane])
            one =
                of_one(__builtin_complex(z->real[i], z->imaginary[i]), __builtin_complex(w->real[i], w->imaginary[i]));
        z->real[i] = creal(one);
        z->imaginary[i] = cimag(one);
    }
}

// A formula that divides 0 by 0 leaves that element to the C library too. This must be inlined with the formula, since
// a call would copy its Parts in pieces that the processor cannot forward to the loads.
ALWAYS_INLINE void apply_to_parts(ComplexFunction f, PartBlock *z, const PartBlock *w, int64_t n) {
    for (int64_t i = 0; i < n; i += LANES) {
        Parts x = {f64_load(z->real + i), f64_load(z->imaginary + i)};
        Parts y = {f64_load(w->real + i), f64_load(w->imaginary + i)};
        Parts result = f.of_vectors(x, y);
        Mask ordinary = parts_fit(&f, x) & ~f64_nans(result.real + result.imaginary);
        if (f.operands == 2)
            ordinary &= parts_fit(&f, y);
        if (f64_all(ordinary)) {
            f64_store(z->real + i, result.real);
            f64_store(z->imaginary + i, result.imaginary);
        } else {
            store_with_rare(f.of_one, z, w, i, result.real, result.imaginary, ordinary);
        }
    }
}

// Calling a real function's loop saves another copy of its code.
ALWAYS_INLINE Vec by_loop(Loop loop, Vec x, Vec y) {
    loop(&x, &x, &y, NULL, LANES);
    return x;
}

#define REAL_FUNCTION(name, x) by_loop(f64_##name##_loop, x, x)

// |z|²
ALWAYS_INLINE Twofold squared_length(Parts z) {
    return f64_tidy(f64_twofold_sum(f64_exact_product(z.real, z.real), f64_exact_product(z.imaginary, z.imaginary)));
}

// A step of Newton's method takes in the low part.
ALWAYS_INLINE Vec length_of(Parts z) {
    Twofold square = squared_length(z);
    Vec root = f64_sqrt(square.high);
    Twofold back = f64_exact_product(root, root);
    return root + (square.high - back.high + (square.low - back.low)) / (root + root + DBL_MIN);
}

static inline Parts abs_of_parts(Parts z, MAYBE_UNUSED Parts w) {
    return (Parts){length_of(z), f64_splat(0)};
}

static inline Parts sign_of_parts(Parts z, MAYBE_UNUSED Parts w) {
    Vec length = length_of(z);
    return (Parts){z.real / length, z.imaginary / length};
}

// Smith's method: both are first divided by the larger part of w, so that a real w only divides each part.
static inline Parts div_of_parts(Parts z, Parts w) {
    Mask steep = (Mask)(f64_abs(w.real) < f64_abs(w.imaginary));
    Vec larger = f64_select(steep, w.imaginary, w.real);
    Vec ratio = f64_select(steep, w.real, w.imaginary) / larger;
    Vec across = f64_select(steep, ratio, f64_splat(1));
    Vec up = f64_select(steep, f64_splat(1), ratio);
    Vec divisor = w.real * across + w.imaginary * up;
    return (Parts){(z.real * across + z.imaginary * up) / divisor, (z.imaginary * across - z.real * up) / divisor};
}

static inline Parts unscale_of_parts(Parts z, Parts w) {
    Parts quotient = div_of_parts(z, w);
    Mask counts = (Mask)(z.real != 0) | (Mask)(z.imaginary != 0);
    return (Parts){f64_keep(counts, quotient.real), f64_keep(counts, quotient.imaginary)};
}

// The larger part of the root is found without cancellation, and the other from it.
static inline Parts sqrt_of_parts(Parts z, MAYBE_UNUSED Parts w) {
    Vec larger = f64_sqrt((length_of(z) + f64_abs(z.real)) * 0.5);
    Vec smaller = f64_select(z.real == 0, larger, f64_abs(z.imaginary) / (larger + larger));
    Mask left = (Mask)(z.real < 0);
    return (Parts){f64_select(left, smaller, larger), f64_copy_sign(f64_select(left, larger, smaller), z.imaginary)};
}

static inline Parts exp_of_parts(Parts z, MAYBE_UNUSED Parts w) {
    Vec length = REAL_FUNCTION(exp, z.real);
    return (Parts){length * REAL_FUNCTION(cos, z.imaginary), length * REAL_FUNCTION(sin, z.imaginary)};
}

// Near the unit circle the logarithm lies in the low part of the squared length.
static inline Parts log_of_parts(Parts z, MAYBE_UNUSED Parts w) {
    Twofold square = squared_length(z);
    Vec twice = REAL_FUNCTION(log, square.high) + square.low / square.high;
    return (Parts){twice * 0.5, by_loop(f64_atan2_loop, z.imaginary, z.real)};
}

// What the hyperbolic functions of x + iy are made of. The trigonometric ones are those of y + ix, mirrored.
typedef struct {
    VecF64 sinh, cosh, sin, cos;
} Waves;

static Waves waves_of(Vec x, Vec y) {
    return (Waves){REAL_FUNCTION(sinh, x), REAL_FUNCTION(cosh, x), REAL_FUNCTION(sin, y), REAL_FUNCTION(cos, y)};
}

static inline Parts sinh_of_parts(Parts z, MAYBE_UNUSED Parts w) {
    Waves of = waves_of(z.real, z.imaginary);
    return (Parts){of.sinh * of.cos, of.cosh * of.sin};
}

static inline Parts cosh_of_parts(Parts z, MAYBE_UNUSED Parts w) {
    Waves of = waves_of(z.real, z.imaginary);
    return (Parts){of.cosh * of.cos, of.sinh * of.sin};
}

static inline Parts tanh_of_parts(Parts z, MAYBE_UNUSED Parts w) {
    Waves of = waves_of(z.real, z.imaginary);
    Vec divisor = of.sinh * of.sinh + of.cos * of.cos;
    Vec real = f64_select(f64_abs(z.real) > 20, f64_copy_sign(f64_splat(1), z.real), of.sinh * of.cosh / divisor);
    return (Parts){real, of.sin * of.cos / divisor};
}

ALWAYS_INLINE Parts mirrored(Parts z) {
    return (Parts){z.imaginary, z.real};
}

static inline Parts sin_of_parts(Parts z, Parts w) {
    return mirrored(sinh_of_parts(mirrored(z), w));
}

static inline Parts cos_of_parts(Parts z, Parts w) {
    return cosh_of_parts((Parts){-z.imaginary, z.real}, w);
}

static inline Parts tan_of_parts(Parts z, Parts w) {
    return mirrored(tanh_of_parts(mirrored(z), w));
}

// `scalar` is an expression in z and w.
#define COMPLEX_FUNCTION(name, operands, scalar, real_limit, imaginary_limit)                        \
    static double _Complex name##_of_one(double _Complex z, MAYBE_UNUSED double _Complex w) {        \
        return scalar;                                                                               \
    }                                                                                                \
    static void name##_of_block(PartBlock *z, const PartBlock *w, int64_t n) {                       \
        ComplexFunction f = {name##_of_parts, name##_of_one, operands, real_limit, imaginary_limit}; \
        apply_to_parts(f, z, w, n);                                                                  \
    }

COMPLEX_FUNCTION(abs, 1, cabs(z), PART_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(sign, 1, ts_scalar_csign(z), PART_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(div, 2, z / w, PART_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(unscale, 2, z == 0 ? 0 : z / w, PART_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(sqrt, 1, csqrt(z), PART_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(log, 1, clog(z), PART_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(exp, 1, cexp(z), EXPONENT_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(sinh, 1, csinh(z), EXPONENT_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(cosh, 1, ccosh(z), EXPONENT_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(tanh, 1, ctanh(z), EXPONENT_LIMIT, PART_LIMIT)
COMPLEX_FUNCTION(sin, 1, csin(z), PART_LIMIT, EXPONENT_LIMIT)
COMPLEX_FUNCTION(cos, 1, ccos(z), PART_LIMIT, EXPONENT_LIMIT)
COMPLEX_FUNCTION(tan, 1, ctan(z), PART_LIMIT, EXPONENT_LIMIT)

#undef COMPLEX_FUNCTION
#undef REAL_FUNCTION
