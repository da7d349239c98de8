// Cutting a graph that computes both values and gradients into a forward half and a backward half.
//
// What the backward half reads of the forward one, the residuals, it gets from a frame, or computes again where that is
// cheap and makes the frame smaller.
#ifndef TENSOR_CONTROL_SPLIT_H
#define TENSOR_CONTROL_SPLIT_H

#include "tensor/control/body.h"

// The first inputs and outputs of `joint` are those of a function. The other inputs are the seeds of the gradients,
// which are the other outputs.
typedef struct {
    const Body *joint;
    size_t input_count, output_count; // of the function
    // The first inputs are those that a loop carries. The backward half can have them only from a frame.
    size_t carried;
    // For each later one, what it costs to pass it to the backward half, as a share of what it would to keep it.
    const double *passing_costs;
} Joint;

// Its arrays are temporaries, with an entry for each position.
typedef struct {
    Joint graph;
    Listing listing;
    bool *adjoint; // it depends on a seed
    uint8_t *supply;
    bool *undone; // an update in place that the backward half takes back
} Split;

bool ts_tmp_split(Split *split, const Joint *joint);

// Whether the backward half must be passed input i of the function.
bool ts_split_passes(const Split *split, size_t i);

// Whether it restores the carried value i, from what the round made of it to what it was.
bool ts_split_restores(const Split *split, size_t i);

// Applies the forward half, with all that can fail in it, and gives the function's outputs. It sets the handle of the
// frame, which also holds `link` unless that is NULL. There is no frame if there would be nothing in it.
Tensor **ts_tmp_forward_half(const Split *split, Tensor *const *inputs, Tensor *link, Tensor **handle);

// Applies the backward half, and gives the gradients. `inputs` has those that it is passed, and in the place of those
// that it restores the function's outputs, which it replaces. `link` is NULL just if that of the forward half was.
Tensor **ts_tmp_backward_half(const Split *split, Tensor **inputs, Tensor *const *seeds, Tensor *handle, Tensor **link);

#endif
