// The exchanges, on lists of tensors. The ranks have agreed on the call, and on the tensors' shapes and types.
//
// Each replaces the list's tensors by its results, which have no history. After a failure the list is fit only to be
// released. With one rank nothing is sent.
#ifndef STDLIB_MPI_EXCHANGE_H
#define STDLIB_MPI_EXCHANGE_H

#include "tensor/core/tensor.h"

typedef enum { REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX, REDUCE_MIN } ExchangeReduction;

bool exchange_reduce(Tensor **tensors, size_t count, ExchangeReduction reduction);
bool exchange_broadcast(Tensor **tensors, size_t count, int root);

// Stacks the ranks' tensors along a new first axis.
bool exchange_gather(Tensor **tensors, size_t count);

#endif
