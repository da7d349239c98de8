// LLVM, which turns its textual IR into machine code. It is loaded on first need, and tsl runs without it.
//
// Nothing here records an error, since a failure only means that the caller goes on interpreting. units.h has the cache
// through which code is compiled.
#ifndef TENSOR_BACKEND_CPU_NATIVE_LLVM_H
#define TENSOR_BACKEND_CPU_NATIVE_LLVM_H

#include <stdbool.h>
#include <stddef.h>

#include "tensor/core/system/shared_object.h"

// False if compiling is turned off, or once loading has failed. It loads nothing.
bool ts_native_enabled(void);

// Loads LLVM if it is enabled and not yet loaded.
bool ts_native_load(void);

// The major version of the LLVM that is loaded, or 0.
int ts_native_version(void);

// The bytes of a vector register of the instruction set in use.
int ts_native_vector_bytes(void);

// Machine code, which stays valid until `engine` is discarded.
typedef struct {
    SharedFunction entry;
    void *engine;
} MachineCode;

// Compiles a module for the instruction set in use, and gives its function `@entry`. `text` ends in a NUL. `pipeline`
// names passes as `opt -passes` does, and may be NULL. The module may declare intrinsics, functions of the C library,
// and the loops of elements.h. One thread at a time may call these two.
bool ts_llvm_compile(const char *text, const char *pipeline, MachineCode *code);
void ts_llvm_discard(MachineCode *code);

#endif
