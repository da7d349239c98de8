#include "tensor/backend/cpu/kernels/search.h"

#include <assert.h>

#include "tensor/backend/cpu/isa/vector.h"

enum { IN_STEP = 8 };

// Several searches go in step, so that each one's loads wait while the others work.
ALWAYS_INLINE void bisect_in_step(int64_t *places, const int64_t *keys, int count, const int64_t *sorted,
                                  int64_t length) {
    const int64_t *low[IN_STEP];
#pragma GCC unroll 8
    for (int k = 0; k < count; k++)
        low[k] = sorted;
    for (int64_t span = length; span > 1; span -= span / 2) {
#pragma GCC unroll 8
        for (int k = 0; k < count; k++) {
            const int64_t *middle = low[k] + span / 2;
            low[k] = *middle < keys[k] ? middle : low[k];
        }
    }
#pragma GCC unroll 8
    for (int k = 0; k < count; k++)
        places[k] = low[k] - sorted + (*low[k] < keys[k]);
}

static void bisect(int64_t *places, const int64_t *keys, int64_t count, const int64_t *sorted, int64_t length) {
    assert(length > 0);
    int64_t i = 0;
    for (; i + IN_STEP <= count; i += IN_STEP)
        bisect_in_step(places + i, keys + i, IN_STEP, sorted, length);
    for (; i < count; i++)
        bisect_in_step(places + i, keys + i, 1, sorted, length);
}

ALWAYS_INLINE void find_nearest_points(int64_t *points, const double *x, int64_t count, EvenGrid grid) {
    VecF64 coordinate = (f64_load_first(x, count) - grid.origin) * grid.scale;
    coordinate = f64_max(coordinate, f64_splat(0));
    coordinate = f64_min(coordinate, f64_splat((double)(grid.count - 1)));
    // Adding 2^52 rounds to an integer, which is then in the low bits.
    VecI64 nearest = (VecI64)(coordinate + 0x1p52) - (VecI64)f64_splat(0x1p52);
    for (int64_t lane = 0; lane < count; lane++)
        points[lane] = nearest[lane];
}

// A number lies between the neighbours of its nearest point, so one comparison settles its place.
static void place_on_grid(int64_t *restrict places, const double *x, int64_t count, const EvenGrid *grid) {
    int64_t first = 0;
    for (; first + F64_LANES <= count; first += F64_LANES)
        find_nearest_points(places + first, x + first, F64_LANES, *grid);
    find_nearest_points(places + first, x + first, count - first, *grid);
    const double *points = grid->points;
    for (int64_t i = 0; i < count; i++)
        places[i] += x[i] >= points[places[i]];
}

const SearchKernels ISA_FAMILY(search) = {bisect, place_on_grid};
