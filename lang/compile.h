// Turns source text into bytecode, or says why not. Everything that is checked before a program runs is checked here.
#ifndef LANG_COMPILE_H
#define LANG_COMPILE_H

#include "lang/allocator.h"
#include "lang/diagnostic.h"
#include "lang/emit/bytecode.h"
#include "lang/signature.h"

typedef enum {
    SOURCE_PROGRAM,        // may run actions, and gives the value of its last statement
    SOURCE_ENTRY,          // as a program, but the names that its top level binds are globals, which outlive it
    SOURCE_MODULE,         // only binds, and gives its public names
    SOURCE_LIBRARY_MODULE, // as a module, but part of the library, so it also sees library names that start with `_`
} SourceKind;

typedef enum {
    COMPILE_OK,
    COMPILE_REJECTED,   // the errors have been reported
    COMPILE_UNFINISHED, // only for an entry: more lines could make it right, and nothing has been reported
    COMPILE_NO_MEMORY,  // nothing has been reported about that
} CompileStatus;

// The answer to an `import`.
typedef struct {
    CompileStatus status;
    int module;             // if it is COMPILE_OK: the number that the IMPORT instruction is to hold
    const Program *program; // likewise: the module
    const char *problem; // if it is COMPILE_REJECTED: a cause to report at the `import`, or NULL if all has been said
    const char *hint;    // for the problem, or NULL
} Import;

typedef struct {
    SourceKind kind;
    const Allocator *allocator;
    const LibraryTable *library;

    void *context; // for the functions below
    // Whether a name is bound before the source starts: `args`, those of --set, those of earlier entries. If none is,
    // this and the next may be NULL.
    bool (*is_global)(void *context, const char *name, size_t length);
    // The names for which that holds, from 0 up to a NULL, for suggestions.
    const char *(*global_name)(void *context, size_t index);
    // If a global is a function that captured another, which has since been rebound: that one's name. It may be NULL.
    const char *(*stale_capture)(void *context, const char *name, size_t length);
    void (*report)(void *context, const Diagnostic *diagnostic);
    // Finds and compiles a module, once however often it is imported. One that is still being compiled is a cycle.
    Import (*import)(void *context, const Source *importer, const char *path);
} CompileOptions;

// The program borrows the source.
CompileStatus compile_source(const Source *source, const CompileOptions *options, Program **program);
void compile_free(Program *program);

// Whether more lines could make the source right. Only its syntax is looked at.
bool compile_is_unfinished(const Source *source, const Allocator *allocator);

// Lists the syntax tree. Only the source's syntax is checked.
CompileStatus compile_dump_ast(const Source *source, const CompileOptions *options, FILE *stream);

#endif
