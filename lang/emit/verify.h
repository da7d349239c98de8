// Asserts what bytecode.h says that compiled code guarantees to the VM.
#ifndef LANG_EMIT_VERIFY_H
#define LANG_EMIT_VERIFY_H

#include "lang/emit/bytecode.h"

// It does nothing where assertions are off.
void bytecode_verify(const Program *program);

#endif
