// Unreadable tensors: they have a type and a shape, but any use of their elements is an error.
//
// One stands for a column of a file that tsl cannot hold. Taking or joining its rows is not yet a use, and gives
// another such tensor, so that the rest of its table can be indexed, batched and joined.
#ifndef TENSOR_CORE_UNREADABLE_H
#define TENSOR_CORE_UNREADABLE_H

#include "tensor/core/tensor.h"

Tensor *ts_unreadable(ElementType type, const Shape *shape, const char *why);

// The message of its error, or NULL if it is not unreadable.
String *ts_why_unreadable(const Tensor *tensor);

// Makes a header unreadable, in place of giving it elements.
bool ts_make_unreadable(Tensor *header, String *message);

#endif
