// Arrays that last as temporaries do, until the enclosing mark ends. They start zeroed.
#ifndef TENSOR_CONTROL_SCRATCH_H
#define TENSOR_CONTROL_SCRATCH_H

#include "tensor/graph/op.h"

static inline void *tmp_array(size_t count, size_t item_bytes) {
    int64_t words = (int64_t)(count * item_bytes / sizeof(int64_t)) + 1;
    Tensor *block = ts_tmp(ts_new_zeroed(ts_strong(TS_I64), TS_SHAPE(words)));
    return block ? block->data : NULL;
}

static inline bool *tmp_flags(size_t count) {
    return tmp_array(count, sizeof(bool));
}

// For tensors that are borrowed, or are temporaries themselves.
static inline Tensor **tmp_tensors(size_t count) {
    return tmp_array(count, sizeof(Tensor *));
}

// For references, which are released with the array.
static inline Tensor **tmp_references(size_t count) {
    Tensor *tuple = ts_tmp(ts_tuple_new((int)count + 1));
    return tuple ? ts_parts(tuple) : NULL;
}

static inline size_t ts_count_flags(const bool *flags, size_t count) {
    size_t set = 0;
    for (size_t i = 0; i < count; i++)
        set += flags[i];
    return set;
}

#endif
