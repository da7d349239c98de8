// Work on memory of the host that the caller supplies, whichever backend is current.
#ifndef TENSOR_BACKEND_HOST_H
#define TENSOR_BACKEND_HOST_H

#include "tensor/compile/ir/opcodes.h"
#include "tensor/core/tensor.h"

// Copies the elements of a tensor on the host, in row-major order. Strings are not retained.
void ts_copy_out(void *destination, const Tensor *tensor);
bool ts_copy_unless_interrupted(void *destination, const Tensor *tensor);

// One element of an opcode of one or two operands, or of a cast, with the bits that it would have in a tensor.
void ts_compute_element(void *out, IrOpcode opcode, DType dtype, const void *a, const void *b);
void ts_cast_element(void *out, DType to, const void *x, DType from);

// The plain forms of the softmax family neither check, allocate nor fail. The arrays are contiguous and of
// one shape, the dtype is f32 or f64, and the axis counts from 0. `out` may be the same array as an input.
void ts_softmax_plain(void *out, const void *x, DType dtype, const Shape *shape, int axis);
void ts_log_softmax_plain(void *out, const void *x, DType dtype, const Shape *shape, int axis);
void ts_softmax_grad_plain(void *out, const void *y, const void *dy, DType dtype, const Shape *shape, int axis);
void ts_log_softmax_grad_plain(void *out, const void *y, const void *dy, DType dtype, const Shape *shape, int axis);

#endif
