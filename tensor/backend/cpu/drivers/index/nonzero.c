// Counting and listing the true elements of a mask.
#include "tensor/backend/cpu/drivers/drivers.h"

bool ts_cpu_count_true(const Call *call, Tensor *out) {
    assert(ts_is_array_of(call->in[0], TS_BOOL));
    const uint8_t *flags = (const uint8_t *)call->in[0]->data;
    int64_t size = call->in[0]->size;
    int64_t count = 0;
    for (int64_t i = 0; i < size; i++)
        count += flags[i];
    *ts_i64_elements(out) = count;
    return true;
}

// Goes on to the next row, as an odometer does. `place` has a position for each axis but the last.
static void next_row(const Tensor *mask, int64_t *place) {
    for (int axis = ts_rank(mask) - 2; axis >= 0; axis--) {
        place[axis]++;
        if (place[axis] < ts_dim(mask, axis))
            return;
        place[axis] = 0;
    }
}

// Lists the places of the true elements. Each place is written whether or not it stays, which spares a branch that
// cannot be predicted.
static void list_places(const Tensor *mask, int64_t *places, int64_t count) {
    const uint8_t *flags = (const uint8_t *)mask->data;
    int last = ts_rank(mask) - 1;
    int64_t place[TS_MAX_RANK] = {0};
    int64_t width = ts_dim(mask, last);
    for (const int64_t *end = places + count * (last + 1); places < end; flags += width) {
        for (int64_t j = 0; j < width && places < end; j++) {
            for (int i = 0; i < last; i++)
                places[i] = place[i];
            places[last] = j;
            places += flags[j] * (last + 1);
        }
        next_row(mask, place);
    }
}

bool ts_cpu_list_true(const Call *call, Tensor *out) {
    assert(ts_is_array_of(call->in[0], TS_BOOL) && ts_dim(out, 1) == ts_rank(call->in[0]));
    list_places(call->in[0], ts_i64_elements(out), ts_dim(out, 0));
    return true;
}
