// Steps of the optimisers, as PyTorch defines them.
#ifndef TENSOR_OPS_NN_OPTIM_H
#define TENSOR_OPS_NN_OPTIM_H

#include "tensor/backend/primitives/nn.h"
#include "tensor/graph/op.h"

// The settings are real tensors of rank 0. Momentum is `b1`, and `step` counts the parameter's own from 1.
typedef struct {
    OptimMethod method;
    Tensor *lr, *decay, *b1, *b2, *eps, *step;
} Optimiser;

// The number of tensors of state for each parameter tensor, itself included.
static inline int ts_optim_state_count(OptimMethod method) {
    switch (method) {
    case OPTIM_SGD: return 1;
    case OPTIM_ADAM: return 3;
    default: return 2;
    }
}

// Replaces the caller's references to a parameter tensor and its averages by those to the next ones. Any that is unique
// is overwritten, after the last step that can fail. Only the rows of a sparse gradient are touched.
bool ts_optim_step(const Optimiser *optimiser, Tensor **state, Tensor *gradient);

// Replaces the caller's references to gradients, some of which may be NULL, by ones whose joint norm is at most
// `limit`.
bool ts_clip_by_norm(Tensor **gradients, size_t count, Tensor *limit);

#endif
