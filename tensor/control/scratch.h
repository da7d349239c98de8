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

// These four give NULL if an array is NULL, but for the flags of the last.
bool *ts_tmp_copy_of_flags(const bool *flags, size_t count);

// Flags the tensors that are not NULL.
bool *ts_tmp_presence(Tensor *const *tensors, size_t count);

// The same array, with NULL for the tensors that are not flagged.
Tensor **ts_tmp_where_flagged(Tensor *const *tensors, const bool *flags, size_t count);

// An array of `count` entries, with the tensors in its flagged places, in order. With no flags, all places are.
Tensor **ts_tmp_spread(Tensor *const *tensors, const bool *flags, size_t count);

// Borrowed tensors, as for the inputs of a call. NULL may be added, and then makes the call fail.
typedef struct {
    Tensor **items;
    size_t count, capacity;
} TmpTensorList;

bool ts_tmp_list(TmpTensorList *list, size_t capacity);
void ts_list_add(TmpTensorList *list, Tensor *tensor);
void ts_list_add_all(TmpTensorList *list, Tensor *const *tensors, size_t count);
void ts_list_add_flagged(TmpTensorList *list, Tensor *const *tensors, const bool *flags, size_t count);

#endif
