// For the functions that take a tuple, a tensor or a dataset alike.
#ifndef STDLIB_DATASETS_SEQUENCE_H
#define STDLIB_DATASETS_SEQUENCE_H

#include "stdlib/datasets/dataset.h"

// The length of an argument that is a tuple or a tensor, once it is known not to be a dataset.
bool arg_sequence_length(const Invocation *call, int i, int64_t *length);

// Says which element of a tuple or tensor the current error is about, and gives FAILED.
Value sequence_blame(Invocation *call, int64_t element);

#endif
