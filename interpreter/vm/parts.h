// The instructions that read and replace the parts of values. R is the registers of the running frame.
#ifndef INTERPRETER_VM_PARTS_H
#define INTERPRETER_VM_PARTS_H

#include "interpreter/vm/unit.h"

// The value of a FIELD, an INDEX or a PART.
Value part_read(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit);

// For an INDEX of a tensor that is followed by one for each other axis, as in `x[i][j]`: the value of the last, with no
// view on the way. It releases what the others move. Otherwise it gives ABSENT, and does nothing.
Value part_read_element(Value *R, const VmInstruction *ip);

// Carries out an APPEND, a MERGE, a WITH or a WITH_ITEM.
bool part_update(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit);

#endif
