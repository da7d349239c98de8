// The place where the parser got stuck, and what can be told about it from the tokens around it.
#ifndef LANG_HINTS_FAULT_H
#define LANG_HINTS_FAULT_H

#include "lang/syntax/lexer.h"

typedef struct {
    CompileJob *job;
    const Tokens *tokens;
    const Token *token, *previous, *next;
    const Token *opener; // the innermost open bracket, or NULL
    const Token *start;  // the first token of the statement or list item
} SyntaxFault;

SyntaxFault fault_at(CompileJob *job, const Tokens *tokens, const Token *token);

static inline bool is_closing_bracket(int kind) {
    return kind == TOKEN_RPAREN || kind == TOKEN_RBRACKET || kind == TOKEN_RBRACE;
}

const char *fault_text(const SyntaxFault *fault, const Token *token);

// The innermost bracket that is open before a token, or NULL.
const Token *fault_opener(const SyntaxFault *fault, const Token *token);

// Whether the innermost bracket that is open at the fault is of this kind.
static inline bool fault_is_inside(const SyntaxFault *fault, int kind) {
    return fault->opener && fault->opener->kind == kind;
}

// The nearest token of a kind, outside brackets, between the start of the statement and the fault.
const Token *fault_find_back(const SyntaxFault *fault, int kind);

// The `if`, `for` or `while` that still waits for its block, or NULL.
const Token *fault_open_header(const SyntaxFault *fault);

bool fault_is_in_record(const SyntaxFault *fault);
bool fault_is_in_statements(const SyntaxFault *fault);

// syntax_hints.c

// Explains a keyword or an operator of another language, if the fault is one.
bool fault_explain_foreign(const SyntaxFault *fault, Diagnostic *diagnostic);

// The likely fix, or NULL.
const char *fault_hint(const SyntaxFault *fault);

#endif
