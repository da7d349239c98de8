// Frames, in which a forward pass leaves values for a backward one: see CONTROL_PUSH in compile/control.h.
#ifndef TENSOR_CONTROL_FRAME_H
#define TENSOR_CONTROL_FRAME_H

#include "tensor/control/scratch.h"

// Gives the handle of a frame with these values, one of which must be symbolic.
Tensor *ts_tmp_push(Tensor *const *values, size_t count);

// Gives the values in a frame, which have the types and shapes of `like`.
Tensor **ts_tmp_pop(Tensor *handle, Tensor *const *like, size_t count);

// A handle that no frame has.
Tensor *ts_tmp_no_frame(void);

// The same value, but symbolic as `anchor` is. A call that pushes frames must not run before the plan that pops them.
Tensor *ts_tmp_anchored(Tensor *value, Tensor *anchor);

#endif
