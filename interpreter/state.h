// The inside of the VM, which the files of interpreter/ share and nothing else sees.
#ifndef INTERPRETER_STATE_H
#define INTERPRETER_STATE_H

#include "interpreter/closure.h"
#include "interpreter/library.h"
#include "interpreter/session.h"
#include "interpreter/vm.h"

typedef struct Profile Profile;

// A loaded program.
struct Unit {
    Unit *next;
    Program *program;
    const LibraryScript *script; // NULL unless it is part of the library, whose frames users never see
    Value *constants;            // a list of keys is a record of nones
    Key *keys;                   // for each constant that is a string, the key that it makes
    Routine routines[];
};

// A function's registers start right above the caller's register that held it, which gets the result.
// Every slot of the stack holds a value, and those that are in no frame hold nothing counted.
typedef struct {
    const Instruction *ip; // the instruction being run; it is stored before anything that can fail or call
    Value *base;
    const Routine *routine;
    Closure *closure;
    bool from_c; // returning from it leaves vm_execute
} Frame;

// The call stack at an error. It has a fixed size, so that running out of memory can be reported too.
enum { TRACE_INNERMOST = 12, TRACE_OUTERMOST = 6 };
typedef struct {
    const Routine *routine;
    const Instruction *ip;
    size_t times; // in a row
} TraceEntry;

typedef struct {
    TraceEntry entries[TRACE_INNERMOST + TRACE_OUTERMOST];
    int count;      // 0 while the error has no place
    size_t skipped; // the calls between the innermost and the outermost
} Trace;

// The rows of all topics have the first ids, and the namespaces follow.
typedef struct {
    LibraryTable table;
    Value ids; // a record from each name to its id, in the order of the ids
    const LibraryRow **rows;
    int row_count;
    Builtin **builtins; // NULL until one is needed
} Library;

// The stack and the frames move when they grow, so pointers into them do not survive a call.
struct Vm {
    Frame *frame; // the running one, or frames[0], which has no routine
    Frame *frames, *frames_end;
    Value *stack, *stack_end;
    int native_depth;
    uintptr_t c_stack_start; // where the outermost call from C was made
    size_t c_stack_budget;

    Library library;
    Unit *units;
    Value globals;
    Ref *refs;
    Profile *profile;

    int catchers;
    bool interactive;
    bool exiting;
    int exit_status;
    Trace trace;
};

// execute.c: runs the frame that was just pushed until it returns, and pops it also if it fails.
Value vm_execute(Vm *vm);

// instructions.c: runs the instruction at vm->frame->ip if it is one that goes on to the next.
bool instruction_run(Vm *vm);

// call.c

// Makes room for one more frame, whose registers end before that slot of the stack. It is also a safe point.
bool vm_reserve(Vm *vm, size_t end);

// For a call instruction of a function written in tsl: puts the arguments in the order of its parameters.
bool call_bind_instruction(Vm *vm, const Routine *callee);

// For a call instruction of any other value: makes the call.
bool call_other_instruction(Vm *vm);

// Pops the frames that vm_execute was running, after noting them for the error.
void vm_unwind(Vm *vm);

// builtin.c. These take the arguments out of their places.

// With the arguments in the order of the parameters; `running` runs an action's row at once.
Value builtin_invoke(Vm *vm, const Builtin *builtin, Value *given, size_t count, bool running);
Value builtin_call(Vm *vm, const Builtin *builtin, Arguments *arguments);

// Puts a library function's name before the current error, unless that came from a script or is not for the user.
void builtin_name_error(const Vm *vm, const char *name);

// signature.c: parses a row's signature. With no row, `name` is a namespace.
Builtin *builtin_new(const LibraryRow *row, const char *name);
void builtin_free(Builtin *builtin);

// library.c
bool library_open(Vm *vm, const LibraryTopic *const *topics);
void library_close(Library *library);
const Builtin *library_builtin(Vm *vm, int id);
Value library_value(Vm *vm, int id);
Value library_script_definition(Vm *vm, const Builtin *builtin);

// unit.c

// Takes the program over, also if it fails. The VM keeps the unit.
Unit *unit_load(Vm *vm, Program *program, const LibraryScript *script);
void unit_clear(Unit *unit); // releases the values of its modules and its caches
void unit_free(Unit *unit);

// The value of a module, whose top level runs the first time.
Value unit_import(Vm *vm, Unit *unit, int prototype);

// session.c
Unit *session_load_script(Vm *vm, const LibraryScript *script);

// ref.c: empties every variable, which breaks any cycle.
void ref_clear_all(Vm *vm);

// trace.c
void trace_record(Vm *vm);

static inline bool frame_is_visible(const Frame *frame) {
    return frame->routine && !frame->routine->unit->script;
}

static inline const Source *routine_source(const Routine *routine) {
    return &routine->unit->program->sources[routine->prototype->source];
}

static inline Span routine_span(const Routine *routine, const Instruction *ip) {
    return routine->prototype->spans[ip - routine->code];
}

// profile.c: from now on, time and memory go to the line that vm->frame is at.
void profile_step(Vm *vm);
bool profile_add_unit(Profile *profile, Unit *unit);
void profile_free(Profile *profile);

#endif
