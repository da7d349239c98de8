// The state of a `for` loop, which takes LOOP_REGISTERS registers. The first tells what the loop is over:
//
//     an integer          a range, of which this is the next item; then RANGE_REMAINING and RANGE_STEP
//     a tuple or tensor   a sequence; then SEQUENCE_POSITION and SEQUENCE_LENGTH
//     zipped tensors      likewise
//     another native      the pass over a dataset
#ifndef INTERPRETER_VM_LOOPS_H
#define INTERPRETER_VM_LOOPS_H

#include "interpreter/values/value.h"
#include "lang/emit/bytecode.h"

enum { RANGE_REMAINING = 1, RANGE_STEP = 2, SEQUENCE_POSITION = 1, SEQUENCE_LENGTH = 2 };

// Starts on the value in register `first` of the running frame. A dataset is allowed only if actions `may_run`.
bool loop_start(Vm *vm, int first, bool may_run);

// Starts on the arguments of `range`, for an ITERATE_RANGE.
bool loop_start_range(Vm *vm, const VmInstruction *ip);

// For a ZIP or an ENUMERATE.
bool loop_zip(Vm *vm, const VmInstruction *ip);

// For the NEXT at vm->frame->ip: the next item, or ABSENT. The dispatch loop steps a range itself.
Value loop_next(Vm *vm);

#endif
