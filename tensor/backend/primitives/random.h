// What the primitives that draw random numbers are given.
//
// The numbers come from Philox4x32-10. The seed is its key. Each draw has a sequence of its own, the high half of the
// counter, and each part of a draw has its own range of blocks within that. So parts can be made in any order and on
// any thread, and can use as many bits as they need without moving one another.
#ifndef TENSOR_BACKEND_PRIMITIVES_RANDOM_H
#define TENSOR_BACKEND_PRIMITIVES_RANDOM_H

#include "tensor/core/tensor.h"

typedef struct {
    uint64_t key, sequence;
} Random;

// In compiled code, the draw is not among the attributes: it is one more input, the last, as a contiguous i64[2].
static inline Random ts_draw_of_state(const Tensor *state) {
    assert(state->data && state->contiguous && state->size == 2);
    const uint64_t *words = (const uint64_t *)(const void *)state->data;
    return (Random){words[0], words[1]};
}

// A tensor of independent numbers.
typedef struct {
    TensorType result;
    Random draw;
    uint64_t low, span; // for integers: from `low` up to but not including `low + span`, or an input before the state
    double rate;        // for a mask: how likely false is
    uint64_t fine;      // for uniform floats: 1 for those of ts_random_fine_uniform
} DrawAttrs;

#endif
