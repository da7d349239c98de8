// Counting and listing the true elements of a mask.
#include "tensor/backend/cpu/drivers/drivers.h"

bool ts_cpu_count_true(const Call *call, Tensor *out) {
    const uint8_t *flags = (const uint8_t *)call->in[0]->data;
    int64_t size = call->in[0]->size;
    int64_t count = 0;
    for (int64_t i = 0; i < size; i++)
        count += flags[i];
    *(int64_t *)(void *)out->data = count;
    return true;
}

// Lists the places of the true elements. Each place is written whether or not it stays, which spares a branch that
// cannot be predicted.
static void list_places(const Tensor *mask, int64_t *places, int64_t count) {
    const uint8_t *flags = (const uint8_t *)mask->data;
    int last = ts_rank(mask) - 1;
    int64_t place[TS_MAX_RANK] = {0}, width = ts_dim(mask, last);
    for (const int64_t *end = places + count * (last + 1); places < end; flags += width) {
        for (int64_t j = 0; j < width && places < end; j++) {
            for (int i = 0; i < last; i++)
                places[i] = place[i];
            places[last] = j;
            places += flags[j] * (last + 1);
        }
        for (int i = last - 1; i >= 0 && ++place[i] == ts_dim(mask, i); i--)
            place[i] = 0;
    }
}

bool ts_cpu_list_true(const Call *call, Tensor *out) {
    list_places(call->in[0], (void *)out->data, ts_dim(out, 0));
    return true;
}
