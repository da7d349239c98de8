// Derivatives of functions in one direction: `grad`, `vjp` and `jvp`.
#ifndef STDLIB_TRANSFORMS_GRAD_H
#define STDLIB_TRANSFORMS_GRAD_H

#include "interpreter/values/value.h"

// As `grad(function)`, for use inside another transform: its errors get only the name of that one.
Value grad_unnamed(Value function);

#endif
