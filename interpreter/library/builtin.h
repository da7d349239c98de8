// Calling the library's functions. Both ways take the arguments out of their places.
#ifndef INTERPRETER_LIBRARY_BUILTIN_H
#define INTERPRETER_LIBRARY_BUILTIN_H

#include "interpreter/library/library.h"
#include "interpreter/values/native.h"

// For arguments that have been checked against the signature, and are in the order of the parameters. One that is left
// out is ABSENT, or past `count`. With `running`, an action is run at once, and no action value is made.
Value builtin_invoke(Vm *vm, const Builtin *builtin, Value *given, size_t count, bool running);

// For arguments as a script wrote them.
Value builtin_call(Vm *vm, const Builtin *builtin, Arguments *arguments);

// Puts a library function's name before the current error, unless that came from a script or is not for the user.
void builtin_name_error(const Vm *vm, const char *name);

#endif
