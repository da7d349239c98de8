// Strings at a symbolic position, as in `kinds[i] == "a"`. No graph holds text, so such a string can only be compared
// for equality, which is done on numbers that stand for it, or be printed.
#ifndef INTERPRETER_TRACE_STRINGS_H
#define INTERPRETER_TRACE_STRINGS_H

#include "interpreter/values/value.h"
#include "lang/emit/bytecode.h"

// These give ABSENT for any other operands.
Value strings_pick(Value vector, Value position);
Value strings_compare(VmOpcode opcode, Value a, Value b);

#endif
