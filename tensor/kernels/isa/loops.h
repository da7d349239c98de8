// The shapes of element-wise loops. Each macro defines a Loop from an expression in the elements x and y.
#ifndef TENSOR_KERNELS_ISA_LOOPS_H
#define TENSOR_KERNELS_ISA_LOOPS_H

#include "tensor/kernels/isa/vector.h"

#define MAYBE_UNUSED __attribute__((unused))

#define LOOP_FUNCTION(name) \
    static void name(void *out, const void *a, MAYBE_UNUSED const void *b, MAYBE_UNUSED const void *c, int64_t n)

// These go element by element, and the compiler vectorises what it can.
#define UNARY_LOOP(name, In, Out, expression)       \
    LOOP_FUNCTION(name) {                           \
        INDEPENDENT                                 \
        for (int64_t i = 0; i < n; i++) {           \
            MAYBE_UNUSED In x = ((const In *)a)[i]; \
            ((Out *)out)[i] = (Out)(expression);    \
        }                                           \
    }

#define BINARY_LOOP(name, In, Out, expression)                 \
    LOOP_FUNCTION(name) {                                      \
        INDEPENDENT                                            \
        for (int64_t i = 0; i < n; i++) {                      \
            In x = ((const In *)a)[i], y = ((const In *)b)[i]; \
            ((Out *)out)[i] = (Out)(expression);               \
        }                                                      \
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

// In these, x and y are vectors of Reals.
#define UNARY_VECTOR_LOOP(name, expression)                     \
    LOOP_FUNCTION(name) {                                       \
        EACH_VECTOR(n, {                                        \
            Vec x = V(load_first)((const Real *)a + i, count);  \
            V(store_first)((Real *)out + i, expression, count); \
        });                                                     \
    }

#define BINARY_VECTOR_LOOP(name, expression)                    \
    LOOP_FUNCTION(name) {                                       \
        EACH_VECTOR(n, {                                        \
            Vec x = V(load_first)((const Real *)a + i, count);  \
            Vec y = V(load_first)((const Real *)b + i, count);  \
            V(store_first)((Real *)out + i, expression, count); \
        });                                                     \
    }

#endif
