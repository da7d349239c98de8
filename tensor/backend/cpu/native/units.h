// The cache of native code, which the whole process shares. A *unit* is a module of LLVM's IR, found by its text.
//
// A text holds no address, so equal work gives an equal text, and its heat adds up over all the places that do it. The
// cache is bounded, but never drops a unit that somebody holds. It holds no values, so `--max-memory` does not count
// it.
#ifndef TENSOR_BACKEND_CPU_NATIVE_UNITS_H
#define TENSOR_BACKEND_CPU_NATIVE_UNITS_H

#include <stdint.h>

#include "tensor/backend/cpu/native/llvm.h"

typedef struct NativeUnit NativeUnit;

// Finds or makes the unit, for the instruction set in use, and holds it. It loads nothing. Gives NULL, and records no
// error, if `text` is NULL, native code is not enabled, or there is no room.
NativeUnit *ts_native_unit(const char *text, size_t length);

// Holds a unit once more.
NativeUnit *ts_native_retain(NativeUnit *unit);

// Lets go of a unit, and so of its code. It may be NULL.
void ts_native_release(NativeUnit *unit);

// Adds to the work that has been done without the unit's code, in its users' own measure, and gives the total.
uint64_t ts_native_heat(NativeUnit *unit, uint64_t work);

// The unit's function `@entry`. The first call compiles it, with passes such as "default<O2>", or with none for NULL.
// Gives NULL if that fails.
SharedFunction ts_native_entry(NativeUnit *unit, const char *pipeline);

// The same for a unit that may take long. It also gives NULL as soon as an interrupt is asked for. `pipeline` is
// static.
SharedFunction ts_native_entry_unless_interrupted(NativeUnit *unit, const char *pipeline);

// Waits for what such an interrupt has left LLVM to finish. That must come before `exit`, which destroys LLVM's
// objects. A handler from `atexit` would be too late for those that LLVM makes after it has been registered.
void ts_native_finish(void);

// The same if it has been compiled already, and otherwise NULL.
SharedFunction ts_native_ready(const NativeUnit *unit);

// How many units the process has compiled.
uint64_t ts_native_compiled_count(void);

#endif
