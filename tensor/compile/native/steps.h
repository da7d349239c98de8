// The steps that native code does by itself.
//
// Each function is given a step whose tensors have elements. Only kernels, selections and copies get complex ones. It
// gives false, having written nothing, for one that is better left to the backend.
#ifndef TENSOR_COMPILE_NATIVE_STEPS_H
#define TENSOR_COMPILE_NATIVE_STEPS_H

#include "tensor/compile/native/calls.h"
#include "tensor/compile/native/sweep.h"

bool ts_inline_kernel(LoopWriter *writer, const Step *step);
bool ts_inline_product(LoopWriter *writer, const Step *step);

bool ts_inline_copy(LoopWriter *writer, const Step *step);
bool ts_inline_concat(LoopWriter *writer, const Step *step);
bool ts_inline_moves(LoopWriter *writer, const Step *step);
bool ts_inline_push(LoopWriter *writer, const Step *step);
bool ts_inline_pop(LoopWriter *writer, const Step *step);

bool ts_inline_selection(LoopWriter *writer, const Step *step);
bool ts_inline_check(LoopWriter *writer, const Step *step);

bool ts_inline_solve(LoopWriter *writer, const Step *step);
bool ts_inline_determinant(LoopWriter *writer, const Step *step);
bool ts_inline_cholesky(LoopWriter *writer, const Step *step);
bool ts_inline_draw(LoopWriter *writer, const Step *step);

#endif
