#include "tensor/backend/cpu/drivers/fourier/roots.h"

#include <math.h>

#include "tensor/core/memory.h"
#include "tensor/core/shape.h"

// Whole quarter turns are taken out exactly, so that the angle that is rounded is small.
static Phasor exact_root(int64_t power, int64_t n) {
    int64_t quarters = (8 * power + n) / (2 * n);
    double angle = (double)(4 * power - quarters * n) / (double)n * M_PI_2;
    Phasor root = {cos(angle), sin(angle)};
    for (int64_t i = 0; i < quarters; i++)
        root = ts_phasor_times_i(root);
    return root;
}

bool ts_roots_init(UnitRoots *roots, int64_t n, int direction) {
    roots->fine_bits = (int)(log2((double)n) / 2);
    int64_t fine_count = INT64_C(1) << roots->fine_bits;
    int64_t coarse_count = ts_pieces(n, fine_count);
    roots->coarse = ts_alloc_array((size_t)(coarse_count + fine_count), sizeof(Phasor));
    if (!roots->coarse)
        return false;
    roots->fine = roots->coarse + coarse_count;
    Phasor sense = {1, direction};
    for (int64_t i = 0; i < coarse_count; i++)
        roots->coarse[i] = exact_root(i * fine_count, n) * sense;
    for (int64_t i = 0; i < fine_count; i++) {
        double half_angle = (double)i / (double)n * M_PI;
        double sine = sin(half_angle);
        roots->fine[i] = (Phasor){-2 * sine * sine, 2 * sine * cos(half_angle)} * sense;
    }
    return true;
}

void ts_roots_free(UnitRoots *roots) {
    ts_free(roots->coarse);
}
