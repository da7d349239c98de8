// Sequences: a tuple, or a tensor's slices along its first axis.
#ifndef INTERPRETER_VALUES_SEQUENCE_H
#define INTERPRETER_VALUES_SEQUENCE_H

#include "interpreter/values/value.h"

// As value_tensor, for what indexing gave. A small view of a large buffer is copied, so that holding an element or a
// row neither keeps the whole alive nor stops it from being changed in place.
Value value_part(Tensor *part);

// As value_hint, for what is not a sequence.
const char *sequence_hint(Value value);

bool sequence_length(Value sequence, int64_t *length);

// The position must be in range.
Value sequence_item(Value sequence, int64_t position);

Value sequence_to_tuple(Value sequence);

// What `[…]` makes of these items.
Value sequence_stack(const Value *items, size_t count);

// Likewise for one item, which it may take.
Value sequence_wrap(Value *item);

// What `[...a, ...b]` makes of at least one sequence.
Value sequence_concat(const Value *parts, size_t count);

#endif
