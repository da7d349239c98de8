// Scaled dot-product attention.
#ifndef TENSOR_OPS_NN_ATTENTION_H
#define TENSOR_OPS_NN_ATTENTION_H

#include "tensor/graph/op.h"

// softmax(q kᵀ / √width) v for tensors [..., time, width], whose leading axes broadcast. `mask` is NULL, or a bool
// tensor that broadcasts to [..., queries, keys] and is true where a query attends. A causal mask aligns the last query
// with the last key. A query that may attend to nothing gives zeros.
Tensor *ts_attention(Tensor *q, Tensor *k, Tensor *v, bool causal, Tensor *mask);

#endif
