#include "tensor/core/tuple.h"

Tensor *ts_tuple_new(int count) {
    assert(count > 0);
    Tensor *tuple = ts_alloc_zeroed(1, sizeof *tuple + (size_t)count * sizeof(Tensor *));
    if (!tuple)
        return NULL;
    tuple->refs = 1;
    tuple->is_tuple = true;
    tuple->size = count;
    return tuple;
}

Tensor *ts_tuple(Tensor *const *parts, int count) {
    for (int i = 0; i < count; i++)
        if (!parts[i])
            return NULL;
    Tensor *tuple = ts_tuple_new(count);
    for (int i = 0; tuple && i < count; i++)
        ts_parts(tuple)[i] = ts_retain(parts[i]);
    return tuple;
}
