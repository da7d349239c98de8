// Giving a view its own elements, so that it does not keep the whole from being updated in place.
#ifndef TENSOR_GRAPH_UNSHARE_H
#define TENSOR_GRAPH_UNSHARE_H

#include "tensor/core/tensor.h"

// Whether no other tensor and no history can see its elements, however many hold the tensor itself.
static inline bool ts_is_unshared(const Tensor *x) {
    return !x->origin && x->contiguous && ts_is_on_host(x) && x->buffer->refs == 1;
}

// A copy on the host of a tensor in any state, which may be NULL.
Tensor *ts_unshared_copy(Tensor *tensor);

// The view must be on the host, and the caller its only holder. It keeps its history.
bool ts_unshare(Tensor *view);

// Takes over a part that has just been read, which may be NULL. If it is a small share of a buffer that only one other
// tensor views, it gives it back unshared.
Tensor *ts_unshare_if_small(Tensor *part);

#endif
