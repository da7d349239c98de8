// Finding the positions in the keys of a selection.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_INDEX_KEYS_H
#define TENSOR_BACKEND_CPU_DRIVERS_INDEX_KEYS_H

#include "tensor/backend/primitives/index.h"

// The tensor that holds key k.
static inline const Tensor *ts_key_tensor(const Call *call, int k) {
    const Selection *selection = call->attrs;
    assert(k < selection->key_count);
    if (selection->packed)
        return ts_keys_of(call)[0];
    return ts_keys_of(call)[k];
}

// The first position of key k, in the tensor that holds it.
static inline const char *ts_key_data(const Call *call, int k) {
    const Selection *selection = call->attrs;
    const Tensor *key = ts_key_tensor(call, k);
    assert(key->dtype == TS_I64 || key->dtype == TS_I32);
    if (selection->packed)
        return key->data + k * key->strides[ts_rank(key) - 1] * ts_dtype_size(key->dtype);
    return key->data;
}

// Whether contiguous positions are all from `low`, which is at most 0, up to but not including `end`. After an
// interrupt it says no.
bool ts_all_within(const void *positions, DType dtype, int64_t count, int64_t low, int64_t end);

#endif
