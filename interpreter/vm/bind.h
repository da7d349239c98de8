// Binding a call's arguments to the parameters of a function that is written in tsl.
#ifndef INTERPRETER_VM_BIND_H
#define INTERPRETER_VM_BIND_H

#include "interpreter/values/native.h"
#include "lang/emit/bytecode.h"

// The number of parameters that have no default, not counting a rest parameter.
size_t bind_required_count(const Prototype *function);

// Moves the arguments to the parameters' registers, where they may lie already. A parameter that is left to its default
// is ABSENT. On failure it leaves no value in a register that did not hold one.
bool bind_arguments(const Prototype *function, Value *parameters, const Arguments *arguments);

#endif
