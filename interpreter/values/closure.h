// Functions and `do` blocks that are written in tsl.
//
// Adjacent definitions share one Closure, and a Value says which of them it is. So they call each other without a
// cycle.
#ifndef INTERPRETER_VALUES_CLOSURE_H
#define INTERPRETER_VALUES_CLOSURE_H

#include <assert.h>

#include "interpreter/values/value.h"
#include "lang/emit/bytecode.h"

typedef struct Unit Unit;

// What `jit` has compiled. The VM calls `free` when it is reset.
typedef struct {
    void *contents;
    void (*free)(void *contents);
} CodeCache;

// A prototype of a loaded program. If a closure can name it, it lasts until the VM is reset, and its address identifies
// the code. The top level of an entry without functions goes when the next entry starts.
typedef struct {
    const VmInstruction *code;
    int register_count, parameter_count;
    int plain_arity; // the number of parameters, or -1 if there is a rest parameter
    Unit *unit;
    const Prototype *prototype;
    struct LineCost **costs; // while profiling, where each instruction is counted
    bool warned_stale;       // that a name which it captured has been rebound in the REPL

    struct LoopSite *sites; // see vm/sites.h
    int site_count;
    int32_t *countdowns; // for each instruction that goes back: how often it runs before its loop is looked at
    uint64_t *live;      // see trace/live.h

    CodeCache cache;
} Routine;

struct Closure {
    Object object;
    Routine *routines; // those of its program
    size_t count;
    Value captures[];
};

static inline Routine *closure_routine(Value function) {
    assert(function.kind == VALUE_CLOSURE || function.kind == VALUE_BLOCK);
    return &function.as.closure->routines[function.prototype];
}

// A function or a block for one of a program's routines. It retains the captures.
Value closure_new(Routine *routines, int prototype, const Value *captures);

// The same code with other captures, which it retains.
Value closure_clone(Value function, const Value *captures);

#endif
