// Changing a part of a tuple or a record at the cost of that part.
//
// The caller owns `*container`. It is changed in place if it is unique or lent (loan.h), and otherwise replaced by a
// copy.
#ifndef INTERPRETER_VALUES_CONTAINER_H
#define INTERPRETER_VALUES_CONTAINER_H

#include "interpreter/values/record.h"

// Whether the holder of this reference could change it in place.
bool container_is_writable(Value container);

// The place of an item, for the caller to take from or to fill with container_fill. NULL on failure.
Value *container_place(Value *container, size_t position);
// Takes the item over, and releases what was in that place.
void container_fill(Value container, size_t position, Value item);

// Sets a record's key, or adds it. It takes the value over.
bool container_set_key(Value *record, const Key *key, Value value);
// Adds items to a tuple. It retains them.
bool container_append(Value *tuple, const Value *items, size_t count);

// These two give false, with no error, where the caller does better to make a new one.

// Leaves only `count` items of a tuple, from `first` on.
bool container_trim(Value tuple, size_t first, size_t count);
bool container_remove_key(Value record, size_t position);

#endif
