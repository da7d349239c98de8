// Computes attention and its gradients on all threads, a block of queries at a time, so that the weights are never
// held whole. The operands are f32 or f64, and are read where they lie.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_NN_ATTENTION_H
#define TENSOR_BACKEND_CPU_DRIVERS_NN_ATTENTION_H

#include "tensor/core/tensor.h"

typedef struct {
    Tensor *q, *k, *v; // the queries are scaled already
    Tensor *dy;        // for the gradients only
    Tensor *mask;      // NULL, or [..., queries, keys]
    bool causal;
} Attention;

// With `dy`, each row of `out` [..., 1, length] gets the gradients of q, k and v, one after the other.
bool ts_attend(const Attention *attention, Tensor *out);

#endif
