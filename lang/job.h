// What every stage shares while one source is compiled: its memory, its names and its messages.
#ifndef LANG_JOB_H
#define LANG_JOB_H

#include "lang/arena.h"
#include "lang/compile.h"

// A name, a key or a string. Equal texts are one symbol, so later stages compare pointers and keep notes in it.
typedef struct Symbol {
    const char *text; // followed by a NUL
    uint32_t length, hash;
    struct Symbol *next_in_bucket;

    struct Variable *variable;       // what the name means at the point that the checker has reached
    struct LibraryUse *library_use;  // the last use of it as a library name
    const struct AstNode *expired;   // the last binding of it that has ended with its block
    const struct AstNode *last_list; // the last pattern, record or call that has it, to find repeats
    uint32_t constant;               // one more than its index among the program's constants, or 0
    bool reported;                   // whether it has been reported as unknown
} Symbol;

typedef struct {
    const Source *source;
    const CompileOptions *options;
    Arena arena;
    Symbol **buckets;
    size_t bucket_count, symbol_count;
    unsigned errors, warnings;
    DefaultFloat default_float;
} CompileJob;

static inline bool job_failed(const CompileJob *job) {
    return job->errors || job->arena.failed;
}

#define JOB_NEW(job, type) ((type *)arena_alloc(&(job)->arena, 1, sizeof(type)))

Symbol *job_symbol(CompileJob *job, const char *text, size_t length);

// Text for messages. Without memory these give "", and the job has failed.
__attribute__((format(printf, 2, 3))) const char *job_format(CompileJob *job, const char *format, ...);
// The source text of a span, shortened to fit in a sentence.
const char *job_excerpt(CompileJob *job, SourceSpan span);

// These yield false, as in `return job_error(…)`. A hint may be NULL. Only the first few of each severity are shown.
bool job_report(CompileJob *job, Diagnostic diagnostic);
bool job_error(CompileJob *job, SourceSpan span, const char *cause, const char *hint);

// Whether another error would be shown, and so is worth the search for a hint.
bool job_wants_errors(const CompileJob *job);

#endif
