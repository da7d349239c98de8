// The stack of registers, and the frames of the calls that are running.
#ifndef INTERPRETER_VM_FRAMES_H
#define INTERPRETER_VM_FRAMES_H

#include "interpreter/vm/unit.h"

// A function's registers start right above the caller's register that held it, which gets the result.
// Every slot of the stack holds a value, and those that are in no frame hold nothing counted.
typedef struct {
    const VmInstruction *ip; // the instruction being run; it is stored before anything that can fail or call
    Value *base;
    const Routine *routine;
    Closure *closure;
    bool from_c; // returning from it leaves vm_execute
} CallFrame;

// Whether users see the frame in a call stack. They never see those of the library's own scripts.
static inline bool frame_is_visible(const CallFrame *frame) {
    return frame->routine && !frame->routine->unit->script;
}

// Releases each value, and leaves none in its place.
static inline void registers_clear(Value *first, size_t count) {
    for (size_t i = 0; i < count; i++)
        value_replace(&first[i], NONE);
}

// Makes room for one more frame, whose registers end before that slot of the stack. It also notices an interrupt.
bool frames_reserve(Vm *vm, size_t end);

// Pops the frames that vm_execute was running, after noting them for the error.
void frames_unwind(Vm *vm);

#endif
