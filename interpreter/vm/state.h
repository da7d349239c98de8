// The inside of the VM, which the files of interpreter/ share and nothing else sees.
#ifndef INTERPRETER_VM_STATE_H
#define INTERPRETER_VM_STATE_H

#include <assert.h>
#include <stddef.h>

#include "interpreter/library/table.h"
#include "interpreter/vm/backtrace.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/precision.h"
#include "interpreter/vm/profile.h"
#include "interpreter/vm/vm.h"

struct Vm {
    LibraryState library_state;

    // frames.h has the rules for these.
    CallFrame *frame; // the running one, or frames[0], which has no routine
    CallFrame *frames, *frames_end;
    Value *stack, *stack_end;
    int native_depth;        // how many calls from C are running
    uintptr_t c_stack_start; // where the outermost call from C was made
    size_t c_stack_budget;

    Library library;
    Unit **units; // a module's number is its position here
    size_t unit_count, unit_capacity;
    Value globals;
    Value no_globals; // an empty record, so that a reset cannot fail
    Ref *refs;
    LineProfile *profile;
    RandomStream random;
    CodeCache native_cache; // for the functions that have neither a routine nor a row
    CodeCache f64_cache;    // for all that have no routine, when they are called under `default f64`
    Precision precision;

    struct Tracer *tracer; // NULL unless code is being traced
    uint64_t loop_work;    // about what the instructions of loops have taken: see trace/hot.h
    // How many prints the program has made, and how many have been shown. The first falls behind when the VM runs
    // again what compiled code has failed to finish.
    uint64_t prints_made, prints_shown;

    // From the latest SessionInput.
    bool quiet, dump_plans;
    const VmInstruction *last_warning; // its place

    const Routine *returns_action; // a top level whose last action is its result, and does not run
    int catchers;                  // how many calls of `attempt` are running
    bool interactive;
    bool misused; // the error is in the script's command line
    bool exiting;
    int exit_status;
    Backtrace backtrace;
};

static_assert(offsetof(Vm, library_state) == 0, "vm_library_state casts a Vm to its first member");

// The position in the stack of the running frame's R[0]. Unlike a pointer, it stays valid when the stack grows.
static inline size_t vm_base_index(const Vm *vm) {
    return (size_t)(vm->frame->base - vm->stack);
}

// For assertions: whether values lie on the stack, where they would move if it grew.
static inline bool vm_is_on_stack(const Vm *vm, const Value *values) {
    return (uintptr_t)values >= (uintptr_t)vm->stack && (uintptr_t)values < (uintptr_t)vm->stack_end;
}

#endif
