// The inside of the VM, which the files of interpreter/ share and nothing else sees.
#ifndef INTERPRETER_VM_STATE_H
#define INTERPRETER_VM_STATE_H

#include <sys/types.h>

#include "interpreter/library/library.h"
#include "interpreter/values/closure.h"
#include "interpreter/vm/session.h"
#include "interpreter/vm/vm.h"
#include "lang/compile.h"
#include "tensor/graph/profile.h"

enum { PROFILE_NOTES = 16 };

typedef struct {
    double started;
    // What is being counted, and the readings when that began.
    struct LineCost *line;
    double time;
    uint64_t bytes;

    OpProfile operations;
    char notes[PROFILE_NOTES][512];
    int note_count;
} Profile;

// A source file or entry, and the program that it compiled to.
struct Unit {
    Source source;
    const LibraryScript *script; // NULL unless it is part of the library, whose frames users never see
    dev_t device;                // with `inode`, the file of an imported module
    ino_t inode;
    CompileStatus status; // COMPILE_UNFINISHED while it is being compiled

    Program *program;
    Routine *routines;
    Value *constants;       // a list of keys is a record of nones
    Key *keys;              // for each constant that is a string, the key that it makes
    Value module;           // a module's value, or ABSENT until its top level has run
    struct LineCost *lines; // while profiling, one for each line
    size_t line_count;
    char storage[]; // the source's name and text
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
    Value ids; // a record whose keys are the names, in the order of their ids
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
    Unit **units; // a module's number is its position here
    size_t unit_count, unit_capacity;
    Value globals;
    Value no_globals; // an empty record, so that a reset cannot fail
    Ref *refs;
    Profile *profile;
    RandomStream random;

    const Routine *keeping; // a top level whose last action is its result, and does not run
    int catchers;
    bool interactive;
    bool misused; // the error is in the script's command line
    bool exiting;
    int exit_status;
    Trace trace;
};

// execute.c: runs the frame that was just pushed until it returns, and pops it also if it fails.
Value vm_execute(Vm *vm);

// instructions.c. These run the instruction at vm->frame->ip.
bool instruction_run(Vm *vm);               // one that goes on to the next
bool instruction_test(Vm *vm, bool *truth); // a branch's condition
Value instruction_next(Vm *vm);             // the next item of a loop that is not over a range, or ABSENT

// The first register of a loop holds the next integer of a range, a sequence, or the pass over a dataset.
enum { RANGE_REMAINING = 1, RANGE_STEP = 2, SEQUENCE_POSITION = 1, SEQUENCE_LENGTH = 2 };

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
Value library_value(Vm *vm, int id);
Value library_invoke(Vm *vm, int id, Value *given, size_t count, bool running); // as builtin_invoke

// unit.c

// Compiles a program or an entry, with what it imports, and keeps it in the VM. It gives NULL with `*rejected` set if
// the messages have said what is wrong, and otherwise with an error recorded.
Unit *unit_compile(Vm *vm, const SessionInput *input, bool *rejected);
Unit *unit_of_script(Vm *vm, const LibraryScript *script);

// Runs the top level. A module's runs only the first time.
Value unit_run(Vm *vm, Unit *unit);
Value unit_import(Vm *vm, Unit *unit);

// Frees the units of the user's programs, and perhaps the library's too.
void unit_unload_all(Vm *vm, bool library_too);

// ref.c: empties every variable, which breaks any cycle.
void ref_clear_all(Vm *vm);

// A file and a line, as "train.tsl:12".
typedef struct {
    char text[256];
} VmPlace;

// trace.c
void trace_record(Vm *vm);
VmPlace trace_place(const Vm *vm); // that of the error, or else of the running code

static inline bool frame_is_visible(const Frame *frame) {
    return frame->routine && !frame->routine->unit->script;
}

static inline const Source *routine_source(const Routine *routine) {
    return &routine->unit->source;
}

static inline Span routine_span(const Routine *routine, const Instruction *ip) {
    return routine->prototype->spans[ip - routine->code];
}

// profile.c: from now on, time and memory go to the line that vm->frame is at.
void profile_step(Vm *vm);
bool profile_add_unit(Unit *unit);

#endif
