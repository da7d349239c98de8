// Loss functions. Classes lie along the last axis.
#ifndef TENSOR_OPS_NN_LOSS_H
#define TENSOR_OPS_NN_LOSS_H

#include "tensor/backend/primitives/nn.h"
#include "tensor/graph/op.h"

// The labels are probabilities in the shape of the logits, or integer ids in that shape without its last axis.
Tensor *ts_cross_entropy(Tensor *logits, Tensor *labels, LossReduction reduction);

// Gives the loss of each row, and softmax(logits) - labels.
bool ts_softmax_cross_entropy(Tensor *logits, Tensor *labels, Tensor **losses, Tensor **backprop);

Tensor *ts_binary_cross_entropy(Tensor *logits, Tensor *labels, LossReduction reduction);

// One operand may be broadcast to the shape of the other.
Tensor *ts_mse(Tensor *a, Tensor *b, LossReduction reduction);

#endif
