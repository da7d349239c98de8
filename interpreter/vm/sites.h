// The loops of a routine, as its bytecode shows them.
#ifndef INTERPRETER_VM_SITES_H
#define INTERPRETER_VM_SITES_H

#include "interpreter/values/closure.h"

// A loop's code runs from `start` to its *latch*, the last instruction that goes back there: the NEXT of a `for`, or a
// JUMP. The VM is between two rounds when it is about to run the latch.
typedef struct LoopSite {
    int start, latch;
    CodeCache cache; // what is known of it once it has run: see trace/hot.h
} LoopSite;

// Lists them, and gives the routine its countdowns if it has any.
bool sites_prepare(Routine *routine);

// The `while` loop that starts at an instruction, or NULL.
LoopSite *site_starting_at(const Routine *routine, int pc);

static inline bool instruction_goes_back(const VmInstruction *ip) {
    return ip->opcode == OP_NEXT || (ip->opcode == OP_JUMP && ip->c <= 0);
}

// The loop of such an instruction.
LoopSite *site_of(const Routine *routine, const VmInstruction *ip);

#endif
