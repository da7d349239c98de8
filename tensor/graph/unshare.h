// Giving a view its own elements, so that it does not keep the whole from being updated in place.
#ifndef TENSOR_GRAPH_UNSHARE_H
#define TENSOR_GRAPH_UNSHARE_H

#include "tensor/core/tensor.h"

// The view must be on the host, and the caller its only holder. It keeps its history.
bool ts_unshare(Tensor *view);

// Takes over a part that has just been read, which may be NULL. If it is a small share of a buffer that only one other
// tensor views, it gives it back unshared.
Tensor *ts_unshare_if_small(Tensor *part);

#endif
