// What a pullback is lowered to: its loop or branch again, augmented to push frames, and another that pops them.
#ifndef TENSOR_CONTROL_REVERSAL_H
#define TENSOR_CONTROL_REVERSAL_H

#include "tensor/control/pullback.h"

typedef struct {
    const Derivation *derivation;
    bool is_loop;
    int64_t rounds;
    Tensor **results; // of the augmented call: those of the plain one, and then the handle of the last frame
} Reversal;

// `call` is that of the pullback's function, or one that differs only in its checks and effects. Of the tensors, only
// the types are read. An input is `lasting` if it costs nothing to have it still when the backward pass runs.
bool ts_reversal(Reversal *reversal, const Call *call, const Pullback *pullback, const bool *lasting);

// Applies the augmented call, and sets the results.
bool ts_apply_augmented(Reversal *reversal, Tensor *const *inputs);

// Then applies the backward call. It gives a gradient for each input that is wanted, in that input's place.
Tensor **ts_tmp_apply_backward(const Reversal *reversal, const Pullback *pullback);

#endif
