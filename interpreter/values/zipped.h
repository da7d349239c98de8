// Zipped tensors: what a `for` loop goes over in place of the tuple that `zip` or `enumerate` would make.
//
// Only the loop's own register holds one, so scripts never see it.
#ifndef INTERPRETER_VALUES_ZIPPED_H
#define INTERPRETER_VALUES_ZIPPED_H

#include "interpreter/values/value.h"

// These give ABSENT unless there are sources, and each is a tensor with an axis or is zipped itself.
Value zipped_new(const Value *sources, size_t count);
Value zipped_with_positions(Value source);

bool value_is_zipped(Value value);

// That of the shortest source.
int64_t zipped_length(Value zipped);

// A tuple of what `item_of` gives for each tensor. The position is an integer in range, and may be traced.
Value zipped_item(Value zipped, Value position, Value (*item_of)(Value tensor, Value position));

#endif
