// Units: the programs that a VM has loaded, made ready to run.
#ifndef INTERPRETER_VM_UNIT_H
#define INTERPRETER_VM_UNIT_H

#include <sys/types.h>

#include "interpreter/library/library.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/record.h"
#include "lang/compile.h"

// A source file or entry, and the program that it compiled to.
struct Unit {
    Source source;
    const LibraryScript *script; // NULL unless it is part of the library, whose frames users never see
    dev_t device;                // with `inode`, the file of an imported module
    ino_t inode;
    CompileStatus status; // COMPILE_UNFINISHED while it is being compiled
    bool is_entry;        // it was handed to session_run, and not imported

    Program *program;
    bool default_f64;
    Routine *routines;
    Value *constants;       // a list of keys is a record of nones
    Key *keys;              // for each constant that is a string, the key that it makes
    Value module;           // a module's value, or ABSENT until its top level has run
    struct LineCost *lines; // while profiling, one for each line
    size_t line_count;
    char storage[]; // the source's name and text
};

static inline const Source *routine_source(const Routine *routine) {
    return &routine->unit->source;
}

static inline SourceSpan routine_span(const Routine *routine, const VmInstruction *ip) {
    return routine->prototype->spans[ip - routine->code];
}

// Adds a unit to the VM, with room for `length` bytes of text, which the caller writes to unit_text.
Unit *unit_new(Vm *vm, const char *name, size_t length);
char *unit_text(Unit *unit);

// Makes the routines and the constants for the unit's program.
bool unit_prepare(Vm *vm, Unit *unit);

// Runs the top level.
Value unit_run(Vm *vm, Unit *unit);

// A module's value. Its top level runs only the first time.
Value unit_import(Vm *vm, Unit *unit);

// Whether the program reads a name that the host bound.
bool unit_reads_global(const Unit *unit, const char *name);

// Frees the units of the user's programs, and perhaps the library's too: those from number `first` on, none of which
// has run, or all of them.
void unit_unload_from(Vm *vm, size_t first, bool library_too);

// Frees the latest entry if nothing can refer to its code any more, so that a long REPL does not grow with each line.
// Its error must have been reported or cleared.
void unit_unload_spent(Vm *vm);

// Forgets what `jit` has compiled. A cache may hold functions of any unit, so this comes before any that has run goes.
void unit_clear_caches(Vm *vm);

#endif
