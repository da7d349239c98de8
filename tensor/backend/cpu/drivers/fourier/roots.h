// Roots of unity, and the arithmetic on pairs of doubles that goes with them.
//
// C's own complex product would test each result for NaN.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_FOURIER_ROOTS_H
#define TENSOR_BACKEND_CPU_DRIVERS_FOURIER_ROOTS_H

#include <stdbool.h>
#include <stdint.h>

// The real part, and then the imaginary one.
typedef double Phasor __attribute__((vector_size(16), aligned(8), may_alias));

static inline Phasor ts_phasor_conj(Phasor z) {
    return z * (Phasor){1, -1};
}

static inline Phasor ts_phasor_times_i(Phasor z) {
    return (Phasor){z[1], z[0]} * (Phasor){-1, 1};
}

static inline Phasor ts_phasor_product(Phasor a, Phasor b) {
    return a * b[0] + ts_phasor_times_i(a) * b[1];
}

// The powers of one root, from two tables of about √n. The fine one holds each root less 1, which is small, so that a
// power is nearly as exact as the coarse one.
typedef struct {
    int fine_bits;
    Phasor *coarse, *fine;
} UnitRoots;

// For exp(2πi / n), or its conjugate if the direction is -1.
bool ts_roots_init(UnitRoots *roots, int64_t n, int direction);
void ts_roots_free(UnitRoots *roots);

// The power is from 0 to n - 1.
static inline Phasor ts_root(const UnitRoots *roots, int64_t power) {
    Phasor coarse = roots->coarse[power >> roots->fine_bits];
    return coarse + ts_phasor_product(coarse, roots->fine[power & ((INT64_C(1) << roots->fine_bits) - 1)]);
}

#endif
