// The VM's table of the library's names. Bytecode refers to a name by its id, which is its position in the table.
#ifndef INTERPRETER_LIBRARY_TABLE_H
#define INTERPRETER_LIBRARY_TABLE_H

#include "interpreter/library/library.h"

// The rows of all topics have the first ids, and the namespaces follow.
typedef struct {
    const LibraryTopic *const *topics;
    LibraryTable table;
    Value ids; // a record whose keys are the names, in the order of their ids
    const LibraryRow **rows;
    int row_count;
    Builtin **builtins; // each is NULL until it is needed
} Library;

// `topics` ends with NULL. Close the library also if this fails.
bool library_open(Vm *vm, const LibraryTopic *const *topics);
void library_close(Library *library);

// The function, constant or namespace with this id.
Value library_value(Vm *vm, int id);

// As builtin_invoke.
Value library_invoke(Vm *vm, int id, Value *given, size_t count, bool running);

#endif
