// What a builtin may ask of the VM: calls (call.h), its host, random numbers, and the state of the current error.
#ifndef INTERPRETER_VM_VM_H
#define INTERPRETER_VM_VM_H

#include <stdio.h>

#include "interpreter/values/closure.h"
#include "interpreter/vm/call.h"
#include "interpreter/vm/host.h"
#include "tensor/ops/random/stream.h"

// What the library keeps for each session. Apart from `host` it starts zeroed, and a reset leaves it alone.
typedef struct {
    const SessionHost *host;
    const char *input_reader;              // the name that has had the host's input: "input", "rows" or NULL
    int running_stages;                    // how many stages of datasets are running inside one another
    struct ProgressMeter *innermost_meter; // the `progress` that has the status line, or NULL
    struct Interceptor *interceptor;       // see library.h; usually NULL
} LibraryState;

// The state is the first member of a Vm, so that a loop over a dataset reaches it without a call.
static inline LibraryState *vm_library_state(Vm *vm) {
    return (LibraryState *)vm;
}

static inline const SessionHost *vm_host(Vm *vm) {
    return vm_library_state(vm)->host;
}

static inline Console *vm_console(Vm *vm) {
    return vm_host(vm)->console;
}

// The sink of the console's output.
static inline Sink *vm_output(Vm *vm) {
    return vm_console(vm)->output.sink;
}

// As `value.name` does.
Value vm_field(Vm *vm, Value value, const char *name);

// The session's random numbers, and where its draws are taken from.
RandomStream *vm_random_stream(Vm *vm);
Random *vm_random(Vm *vm);

// Forgets the current error and its call stack, before going on in another way.
void vm_clear_error(Vm *vm);

// A file and a line, as "train.tsl:12".
typedef struct {
    char text[256];
} VmPlace;

// The place of the current error, or else of the running code.
VmPlace vm_place(const Vm *vm);

// Shows the current error as a warning, as the reason for `what`, unless the last warning had the same place.
void vm_warn(Vm *vm, const char *what);

// Where to list the plans that are compiled, or NULL.
FILE *vm_plan_listing(Vm *vm);

// Where the compiled forms of a function belong: with its code, or that of the function which it was made from. The
// library's functions share one cache.
CodeCache *vm_code_cache(Vm *vm, Value function);

// For `--profile`: notes the current error and its place as the reason for `what`, such as "jit ran plainly".
void vm_profile_note(Vm *vm, const char *what);

// Notes made since a count was taken can be withdrawn, when the work that they describe is thrown away.
int vm_profile_note_count(const Vm *vm);
void vm_profile_withdraw_notes(Vm *vm, int count);

// Whether the current error came from a script's own code, and so has a place and a call stack.
bool vm_error_has_place(const Vm *vm);

// Whether the running code is one of the library's own scripts, whose workings a message must not show.
bool vm_is_in_library(const Vm *vm);

// Fails in a way that nothing catches (with TS_INTERRUPTED), and ends the program with the status.
Value vm_exit(Vm *vm, int status);

// Marks the current error as a fault of the command line, and not of the program.
void vm_blame_usage(Vm *vm);

// Whether any program that has been compiled reads a name that the host bound, such as `args`.
bool vm_reads_global(const Vm *vm, const char *name);

// How many of the host's input paths are the input. That is all of them, unless the program uses `args` or `options`:
// then the words after the first are its own.
size_t vm_input_count(Vm *vm);

// Whether a program can go on after an error here, as in the REPL or under `attempt`. If it cannot, a variable need not
// keep its old value while the new one is made. vm_catch counts such regions in (true) and out (false).
bool vm_can_recover(const Vm *vm);
void vm_catch(Vm *vm, bool entering);

#endif
