// Finding the positions in the keys of a selection.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_INDEX_KEYS_H
#define TENSOR_BACKEND_CPU_DRIVERS_INDEX_KEYS_H

#include "tensor/backend/primitives/index.h"

// The first position of key k, in the tensor that holds it.
static inline const int64_t *ts_key_data(const Selection *selection, const Tensor *key, int k) {
    return (const int64_t *)key->data + (selection->packed ? k * key->strides[ts_rank(key) - 1] : 0);
}

#endif
