// What `input` and `rows` read: the files that the session's host names, or else its standard input.
#ifndef STDLIB_FILES_INPUT_H
#define STDLIB_FILES_INPUT_H

#include "interpreter/vm/vm.h"
#include "stdlib/files/read.h"

// How many inputs there are, which is at least 1, and the path of each. That of standard input is "-".
size_t input_file_count(Vm *vm);
const char *input_file_path(Vm *vm, size_t index);

// Opens such a path for `reader`, which is the name of a library function. Standard input can be opened only once.
Input *input_open(Vm *vm, const char *path, const char *reader);

// All the inputs as one value.
Value input_read(Vm *vm);

#endif
