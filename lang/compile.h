// Turns source text into bytecode, or says why not. Everything that is checked before a program runs is checked here.
#ifndef LANG_COMPILE_H
#define LANG_COMPILE_H

#include "lang/allocator.h"
#include "lang/diagnostic.h"

typedef struct Unit Unit; // see bytecode.h

typedef enum {
    SOURCE_PROGRAM,        // may run actions, and gives the value of its last statement
    SOURCE_ENTRY,          // as a program, but the names that its top level binds are globals, which outlive it
    SOURCE_MODULE,         // only binds, and gives its public names
    SOURCE_LIBRARY_MODULE, // as a module, but part of the library, so it also sees library names that start with `_`
} SourceKind;

// What the checks need to know of a library name.
typedef struct {
    // "pi", or "optim.step(opt, grads, lr=none)". A parameter is `name`, `name=default` or `...name`, those after a `*`
    // can only be passed by name, and a final `!` marks a function that always gives an action. Several ways to call
    // one function are separated by newlines.
    const char *signature;
} LibraryEntry;

typedef struct {
    size_t count;
    LibraryEntry (*entry)(size_t index);
    // The index of a name such as "sum", "optim" or "optim.step", or -1.
    int (*find)(const char *name, size_t length);
} LibraryView;

typedef enum {
    COMPILE_OK,
    COMPILE_REJECTED,   // the errors have been reported
    COMPILE_UNFINISHED, // only for an entry: more lines could make it right, and nothing has been reported
    COMPILE_NO_MEMORY,  // nothing has been reported about that
} CompileStatus;

// The answer to an `import`.
typedef struct {
    CompileStatus status;
    const Unit *unit;    // if it is COMPILE_OK: the module, which must outlive the unit that imports it
    const char *problem; // if it is COMPILE_REJECTED: a cause to report at the `import`, or NULL if all has been said
} Import;

typedef struct {
    SourceKind kind;
    const Allocator *allocator;
    const LibraryView *library;

    // Names that are bound before the source starts: `args`, those of --set, those of earlier entries.
    const char *const *globals;
    size_t global_count;

    void *context; // for the two functions below
    void (*report)(void *context, const Diagnostic *diagnostic);
    // Finds and compiles a module, once however often it is imported. One that is still being compiled is a cycle.
    Import (*import)(void *context, const Source *importer, const char *path);
} CompileOptions;

// The unit borrows the source.
CompileStatus compile_source(const Source *source, const CompileOptions *options, Unit **unit);

// Whether more lines could make the source right. Only its syntax is looked at.
bool compile_is_unfinished(const Source *source, const Allocator *allocator);

// Lists the syntax tree. Only the source's syntax is checked.
CompileStatus compile_dump_ast(const Source *source, const CompileOptions *options, FILE *stream);

#endif
