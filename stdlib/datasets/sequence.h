// For the functions that take a tuple, a tensor or a dataset alike.
#ifndef STDLIB_DATASETS_SEQUENCE_H
#define STDLIB_DATASETS_SEQUENCE_H

#include "stdlib/datasets/dataset.h"

// The length of an argument that is a tuple or a tensor, once it is known not to be a dataset.
bool arg_sequence_length(const Invocation *call, int i, int64_t *length);

// As sequence_item, for a loop over a whole sequence: it fails if there has been an interrupt.
Value sequence_item_or_interrupt(Value sequence, int64_t position);

// Says which element of a tuple or tensor the current error is about, and gives FAILED.
Value sequence_fail_at(Invocation *call, int64_t element);

#endif
