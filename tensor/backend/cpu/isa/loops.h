// The shapes of loops. The macros that end in _LOOP define a Loop from an expression in the elements x and y.
#ifndef TENSOR_BACKEND_CPU_ISA_LOOPS_H
#define TENSOR_BACKEND_CPU_ISA_LOOPS_H

#include "tensor/backend/cpu/isa/vector.h"

#define MAYBE_UNUSED __attribute__((unused))

#define LOOP_FUNCTION(name) \
    static void name(void *out, const void *a, MAYBE_UNUSED const void *b, MAYBE_UNUSED const void *c, int64_t n)

// These go element by element, and the compiler vectorises what it can. A conditional expression becomes a select.
#define UNARY_LOOP(name, In, Out, expression)       \
    LOOP_FUNCTION(name) {                           \
        INDEPENDENT                                 \
        for (int64_t i = 0; i < n; i++) {           \
            MAYBE_UNUSED In x = ((const In *)a)[i]; \
            ((Out *)out)[i] = (Out)(expression);    \
        }                                           \
    }

#define BINARY_LOOP(name, In, Out, expression)   \
    LOOP_FUNCTION(name) {                        \
        INDEPENDENT                              \
        for (int64_t i = 0; i < n; i++) {        \
            In x = ((const In *)a)[i];           \
            In y = ((const In *)b)[i];           \
            ((Out *)out)[i] = (Out)(expression); \
        }                                        \
    }

// Runs the statement on each vector of a run of `length` Reals. It sees `i`, the position, and `count`, the number of
// lanes in use, which is a constant but for the last vector.
#define EACH_VECTOR(length, ...)                    \
    do {                                            \
        int64_t i = 0;                              \
        for (; i + LANES <= (length); i += LANES) { \
            const int64_t count = LANES;            \
            __VA_ARGS__;                            \
        }                                           \
        if (i < (length)) {                         \
            const int64_t count = (length)-i;       \
            __VA_ARGS__;                            \
        }                                           \
    } while (0)

// The current vector of a row, inside EACH_VECTOR and SUM_VECTORS.
#define LOAD(row) V(load_first)((row) + i, count)
#define STORE(row, value) V(store_first)((row) + i, value, count)

// Sets the double `total` to the sum of the lanes in use of an expression in `i` and `count`, over a run of `length`
// Reals. A lane adds up only a short stretch before its sum is widened, which keeps long sums of floats accurate.
enum { SUM_STRETCH = 16 };
#define SUM_VECTORS(total, length, ...)                                                          \
    do {                                                                                         \
        VecF64 wide = {0};                                                                       \
        Vec narrow = {0};                                                                        \
        int64_t i = 0;                                                                           \
        for (; i + LANES <= (length); i += LANES) {                                              \
            const int64_t count = LANES;                                                         \
            narrow += (__VA_ARGS__);                                                             \
            if ((i + LANES) % (SUM_STRETCH * LANES) == 0) {                                      \
                wide += V(partial)(narrow);                                                      \
                narrow = V(splat)(0);                                                            \
            }                                                                                    \
        }                                                                                        \
        if (i < (length)) {                                                                      \
            const int64_t count = (length)-i;                                                    \
            narrow += V(select)(V(first)(count), (__VA_ARGS__), V(splat)(0));                    \
        }                                                                                        \
        (total) = i < SUM_STRETCH * LANES ? V(sum)(narrow) : f64_sum(wide + V(partial)(narrow)); \
    } while (0)

// In these, x and y are vectors of Reals.
#define UNARY_VECTOR_LOOP(name, expression) \
    LOOP_FUNCTION(name) {                   \
        EACH_VECTOR(n, {                    \
            Vec x = LOAD((const Real *)a);  \
            STORE((Real *)out, expression); \
        });                                 \
    }

#define BINARY_VECTOR_LOOP(name, expression) \
    LOOP_FUNCTION(name) {                    \
        EACH_VECTOR(n, {                     \
            Vec x = LOAD((const Real *)a);   \
            Vec y = LOAD((const Real *)b);   \
            STORE((Real *)out, expression);  \
        });                                  \
    }

#endif
