// Compiles text against a small stand-in for the library, for the tests of lang/.
#ifndef TESTS_UNIT_LANG_COMPILING_H
#define TESTS_UNIT_LANG_COMPILING_H

#include "lang/compile.h"

enum { COMPILED_TEXT_MAX = 4096 };

typedef struct {
    CompileStatus status;
    // A line for each message, as "1:5 cause [2:1 note] (hint)". A warning starts with "warning ".
    char messages[COMPILED_TEXT_MAX];
    // The first function's instructions, or the top level's if there is none, as "ADD 2 0' 1; RETURN 2'". A moved
    // operand has a prime.
    char code[COMPILED_TEXT_MAX];
    int instructions, registers; // of the same
} Compiled;

extern const Allocator test_allocator;

// The only global is `args`.
Compiled test_compile(SourceKind kind, const char *text);

typedef struct {
    const char *text, *messages;
} Expected;

// Asserts that each text gives exactly its messages, and is rejected if the first is an error.
void assert_messages(SourceKind kind, const Expected *cases, size_t count);
#define ASSERT_MESSAGES(kind, cases) assert_messages(kind, cases, sizeof(cases) / sizeof *(cases))

#endif
