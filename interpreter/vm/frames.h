// The stack of registers, and the frames of the calls that are running.
//
// Slots. Every slot of the stack holds a valid value and owns it, so writing a slot always releases what was there.
// Slots that are in no frame hold nothing counted, so a new frame starts without being cleared; in return, a frame is
// cleared when it is left, by a return, a tail call or an error.
//
// Frames overlap. For a call instruction, the callee's registers start right above the caller's register that held the
// function, so the arguments are already in place:
//
//     caller:  R[0] … R[a]   R[a+1] R[a+2] …
//     callee:         R[-1]  R[0]   R[1]   …
//
// The callee's R[-1] keeps its closure alive while it runs, and then gets the result. A call of a sibling leaves it
// empty, since the caller's own closure is the same one. The bytecode has nothing live above a call's operands. For a
// call from C, which may come in the middle of any instruction, the callee starts above all the caller's registers.
//
// Growing moves things. The stack and the array of frames are reallocated when they fill, so a pointer into either is
// stale after frames_reserve, and so after anything that can run tsl code. Such code keeps an index, or reads
// vm->frame->base again. For the same reason, the arguments of a builtin or a native function are first moved off the
// stack.
//
// The dispatch loop keeps the running frame and instruction in locals. It stores them in vm->frame and frame->ip before
// anything that can fail or call, and everything outside the loop relies on those.
#ifndef INTERPRETER_VM_FRAMES_H
#define INTERPRETER_VM_FRAMES_H

#include "interpreter/vm/unit.h"

typedef struct {
    const VmInstruction *ip; // the instruction being run
    Value *base;             // R[0]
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

// For assertions: whether no slot of a run holds anything counted.
static inline bool registers_are_clear(const Value *first, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (value_is_counted(first[i]))
            return false;
    return true;
}

// Makes room for one more frame, whose registers end before that slot of the stack. It also notices an interrupt.
bool frames_reserve(Vm *vm, size_t end);

// For a call from C: makes room for a frame above all the registers of the running one, and gives its R[0], or NULL.
Value *frames_next_base(Vm *vm, const Routine *callee);

// Starts that frame, once it has its arguments. It takes the function or block over.
void frames_push(Vm *vm, Value *base, Value function);

// Pops the frames that vm_execute was running, after noting them for the error.
void frames_unwind(Vm *vm);

// Releases the operands that the instruction is the last to use.
static inline void registers_release_moved(Value *R, const VmInstruction *ip) {
    if (ip->flags & MOVE_A)
        value_replace(&R[ip->a], NONE);
    if (ip->flags & MOVE_B)
        value_replace(&R[ip->b], NONE);
    if (ip->flags & MOVE_C)
        value_replace(&R[ip->c], NONE);
}

#endif
