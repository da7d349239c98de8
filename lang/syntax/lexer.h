// Splits source text into tokens. It settles which line breaks end a statement, and takes f-strings apart.
#ifndef LANG_SYNTAX_LEXER_H
#define LANG_SYNTAX_LEXER_H

#include "lang/syntax/ast.h"
#include "lang/syntax/grammar.h"

// The grammar defines the other kinds.
enum { TOKEN_END = 0 };

typedef struct {
    uint8_t kind;
    bool starts_line;
    SourceSpan span;
    uint32_t enclosing; // the index of the innermost bracket that is open before it, or 0
    AstNode *node;      // of a name or a literal, and the format spec of a HOLE_END
} Token;

// The first token is a TERMINATOR and the last an END or an ERROR, so every other one has two neighbours.
typedef struct {
    Token *items;
    size_t count, capacity;
    // What is wrong at an ERROR. It is not reported yet, because the parser may find a fault before it.
    Diagnostic problem;
} Tokens;

// Fails only for lack of memory. Either way, the caller frees `items`.
bool lex(CompileJob *job, Tokens *tokens);

bool token_is_keyword(const Token *token);

// Whether an expression can end with the token.
bool token_ends_operand(const Token *token);

#endif
