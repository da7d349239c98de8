// What the files of the walk share.
//
// Bytecode has jumps, and a graph has nested nodes. Since all jumps but those of loops go forwards, the walk can always
// go on from the earliest place that it may be at. It forks on that place's flag, advances whichever side is behind,
// and joins the sides where they meet. So no code is traced twice, however the branches overlap.
#ifndef INTERPRETER_TRACE_WALK_PARTS_H
#define INTERPRETER_TRACE_WALK_PARTS_H

#include "interpreter/trace/loop.h"
#include "interpreter/trace/targets.h"
#include "interpreter/trace/walk.h"

typedef struct {
    Vm *vm;
    Routine *routine;
    Ending ending;
    bool is_hot;          // its frame stands for one of the VM's, which is to carry out any return or tail call
    const LoopSite *site; // the innermost loop that it is in

    // With the frame's registers, these are the state of the side that is being walked.
    Targets targets;
    Value result; // if it may have returned
    Value callee; // if it may have called its own routine last; the arguments are in the first registers
} Walk;

// Places after the end of the code. A hot loop leaves the instruction at `pc` to the VM by going to place_left(pc).
static inline int place_again(const Walk *walk) {
    return walk->routine->prototype->length;
}

static inline int place_returned(const Walk *walk) {
    return place_again(walk) + 1;
}

static inline int place_left(const Walk *walk, int pc) {
    return place_returned(walk) + 1 + pc;
}

static inline bool instruction_is_tail_call(const VmInstruction *ip) {
    return ip->opcode >= OP_TAIL_CALL && ip->opcode <= OP_TAIL_CALL_SPREAD;
}

// A saved state is a tuple of these, and then the registers. Only loops and joins use the first three.
enum { SLOT_GO = LOOP_GO, SLOT_FLAGS, SLOT_BUDGET, SLOT_RESULT, SLOT_CALLEE, SLOT_REGISTERS };

// ---- walk.c

// Copies the state, with DEAD for what will not be read from any of the targets.
Value walk_save(const Walk *walk, const Targets *targets);
void walk_load(Walk *walk, Value saved);

// Goes on until no target is before `limit`.
bool walk_follow(Walk *walk, int limit);

// Runs `step`, which starts at the first target, only if that is gone to.
typedef bool (*WalkStep)(Walk *walk, const void *context);
bool walk_if_first(Walk *walk, WalkStep step, const void *context);

// ---- walk_steps.c

// Runs the instruction at the only target, which is not a NEXT.
bool walk_step(Walk *walk);

// ---- walk_loops.c

// These start at the latch of a `for`, at the start of a `while`, or at place_again, and go on to the loop's end.
bool walk_loop(Walk *walk, const LoopSite *site);
bool walk_tail_calls(Walk *walk);

// As walk_loop, but always as one node, which also ends when it has counted `*budget` down to 0.
bool walk_loop_within(Walk *walk, const LoopSite *site, Value *budget);

// For an ITERATE_RANGE with an argument that is symbolic.
bool walk_start_range(Walk *walk, const VmInstruction *ip);

#endif
