// The tracer: while one is open, the VM runs code symbolically, and turns its branches and loops into nodes.
//
// Effects are values to it. The *world* is a tuple of the random stream's state, the REPL's names and what each
// variable holds. It is swapped for each side of a branch, and carried by each loop, just as the registers are.
#ifndef INTERPRETER_TRACE_TRACER_H
#define INTERPRETER_TRACE_TRACER_H

#include "interpreter/trace/parts.h"
#include "interpreter/vm/vm.h"
#include "tensor/graph/trace.h"

typedef enum {
    TRACE_CONTROL,  // branches on data, and loops of more than a few rounds, become nodes
    TRACE_STRAIGHT, // every loop is unrolled, and a branch needs the value of its condition
    TRACE_HOT,      // as CONTROL, but a side of a branch that cannot be compiled fails if it is taken
} TraceMode;

// What the caller of a function does next with its result. The function's walk does it instead, at each of its returns,
// since the sides of a branch may give different actions, and only their results can be joined.
typedef struct {
    enum {
        ENDING_PLAIN,
        ENDING_RUN,     // as `!` does
        ENDING_RESOLVE, // runs it if it is an action
        ENDING_UNRUN,   // only asks whether it is an action
    } kind;
    bool is_dropped;       // nothing reads what the action gives; of a block, what that gives
    const Routine *caller; // a block of this routine is not run, since the caller makes a loop of that
} Ending;

typedef struct Tracer {
    TraceMode mode;
    uint64_t start_serial; // the placeholders of the inputs are no younger than this
    bool has_globals;      // the code may rebind names of the REPL
    Value variables;       // a tuple of those that the code may use: the inputs', and those that it has made

    int depth;             // how many branches and loops are open
    size_t forks, loops;   // how many have been begun
    uint64_t instructions; // that have been run
    bool exhausted;        // it has met one of its limits, so that no other way is worth trying
    bool blurred;          // a branch has given a weak number another dtype, which printing would show
    size_t narrowings;     // how often a branch has given fewer digits to one that was computed
    bool makes_plan;       // and so its inputs may join a key; that of `vmap` does not
    bool avoids_windows;   // see window.h
    bool has_windows;
    Ending ending;      // of the function or block that is about to be entered
    Value unrun_action; // the first that ENDING_UNRUN has met, which stands for all
    char unrolled[400]; // where and why a loop was last unrolled, or nothing
} Tracer;

// No other may be open. `variables` is borrowed, and is none if the code runs no actions.
void tracer_open(Vm *vm, Tracer *tracer, TraceMode mode, Value variables);
void tracer_close(Vm *vm);

// The open one, or NULL.
Tracer *vm_tracer(const Vm *vm);

static inline Ending tracer_take_ending(Tracer *tracer) {
    Ending ending = tracer->ending;
    tracer->ending = (Ending){0};
    return ending;
}

// After a failure: whether TRACE_STRAIGHT would do anything differently.
static inline bool tracer_had_control(const Tracer *tracer) {
    return tracer->forks + tracer->loops > 0 || tracer->has_windows || tracer->exhausted;
}

// Counts a branch or a loop in, unless there are too many. The caller lowers `depth` again.
bool tracer_descend(Tracer *tracer);

// Lets the code use a variable that it has made, and says whether it may use one.
bool tracer_adopt(Tracer *tracer, Value variable);
bool tracer_admits(const Tracer *tracer, const Ref *ref);

size_t tracer_variable_count(const Tracer *tracer);

// Forgets the variables after the first `count`. Gives whether nothing else holds one of those.
bool tracer_forget_variables(Tracer *tracer, size_t count);

// The world, with the first `count` variables. world_install borrows one, and leaves alone what is DEAD in it.
enum { WORLD_RANDOM, WORLD_GLOBALS, WORLD_VARIABLES };
Value world_capture(Vm *vm, size_t count);
void world_install(Vm *vm, Value world);

// A flag, a weak number or a shape, whose value may join the key of a compiled call. Anything else is data.
bool tensor_can_be_pinned(const Tensor *input);

// Whether a symbolic value is such an input of the trace, and whether it depends only on those.
bool tracer_is_pinnable_input(const Tracer *tracer, const Tensor *x);
bool tracer_can_pin(const Tracer *tracer, Tensor *needed);

// Hands on what an inner trace has learnt about its failure, to the trace that is now the innermost.
void trace_pass_outwards(const Trace *inner);

#endif
