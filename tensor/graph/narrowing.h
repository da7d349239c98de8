// Noticing when promotion costs numbers that were read from text some of their digits.
#ifndef TENSOR_GRAPH_NARROWING_H
#define TENSOR_GRAPH_NARROWING_H

#include "tensor/core/tensor.h"

// The text_digits of a quotient, a root and the like. With more, its own endless digits would pass for those of the
// text.
enum { MAX_QUOTIENT_DIGITS = 10 };

// Call it when x, which has text_digits, is about to take a dtype that the program did not ask for. It may warn through
// the PrecisionHost, and never fails.
void ts_note_narrowing(Tensor *x, DType dtype);

#endif
