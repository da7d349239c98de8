// Compiling sources into units, with the modules that they import.
#ifndef INTERPRETER_VM_LOADER_H
#define INTERPRETER_VM_LOADER_H

#include "interpreter/vm/session.h"
#include "interpreter/vm/unit.h"

// Compiles a program or an entry, with what it imports, and keeps it in the VM. It gives NULL with `*rejected` set if
// the messages have said what is wrong, and otherwise with an error recorded.
Unit *loader_compile(Vm *vm, const SessionInput *input, bool *rejected);

// The unit of one of the library's scripts, which is compiled the first time.
Unit *loader_script(Vm *vm, const LibraryScript *script);

#endif
