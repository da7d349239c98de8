// Finding the places of numbers in a sorted vector.
#ifndef TENSOR_BACKEND_CPU_KERNELS_SEARCH_H
#define TENSOR_BACKEND_CPU_KERNELS_SEARCH_H

#include <stdint.h>

// Points that are evenly spaced, or nearly: point i is within a quarter of i on the scale of ts_grid_coordinate.
typedef struct {
    const double *points;
    int64_t count;
    double origin, scale;
} EvenGrid;

// It never falls as x rises, whatever the rounding.
static inline double ts_grid_coordinate(const EvenGrid *grid, double x) {
    return (x - grid->origin) * grid->scale;
}

typedef struct SearchKernels {
    // For each key, how many of the sorted ones are less. `places` may be the same as `keys`.
    void (*bisect)(int64_t *places, const int64_t *keys, int64_t count, const int64_t *sorted, int64_t length);

    // For each number, how many points are at most that. It is 0 for a NaN.
    void (*place_on_grid)(int64_t *places, const double *x, int64_t count, const EvenGrid *grid);
} SearchKernels;

#endif
