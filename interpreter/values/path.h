// Reading and replacing a part at any depth, such as `s.cache[i, :t]`.
#ifndef INTERPRETER_VALUES_PATH_H
#define INTERPRETER_VALUES_PATH_H

#include "interpreter/values/record.h"
#include "lang/emit/bytecode.h"

// The steps that are still to be taken.
typedef struct {
    const ConstantStep *step, *end;
    const Key *keys;    // of the program's constants
    const Value *items; // of the subscripts
    bool is_target;     // of an assignment, which its errors then speak of
} Path;

Value path_read(Vm *vm, Value whole, Path path);

// The part, if the path leads to it through tuples and records alone. Otherwise ABSENT. It is not retained.
Value path_peek(Value whole, Path path);

// As path_read, but if only the holder of `*whole` can reach the part, none is left in its place.
Value path_take(Vm *vm, Value *whole, Path path);

// The caller owns `*whole` and `*part`, and must release both, also after a failure.
bool path_replace(Vm *vm, Value *whole, Path path, Value *part);

#endif
