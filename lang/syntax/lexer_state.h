// The lexer's state, shared by its two halves: lexer.c, and literals.c, which reads numbers and strings.
#ifndef LANG_SYNTAX_LEXER_STATE_H
#define LANG_SYNTAX_LEXER_STATE_H

#include "lang/syntax/lexer.h"

typedef struct {
    CompileJob *job;
    Tokens *tokens;
    const char *text;
    uint32_t at, end;
    uint32_t open;       // the index of the innermost open bracket, f-string or hole, or 0
    unsigned holes;      // how many holes are open
    bool after_break;    // whether a line break was passed since the last token
    uint32_t line_break; // where the first such break is
    char *bytes;         // the value of the string or the digits of the number being read
    size_t byte_count, byte_capacity;
} Lexer;

// The byte so far ahead, or -1 past the end.
static inline int lexer_peek(const Lexer *lexer, uint32_t ahead) {
    if (lexer->at + ahead >= lexer->end)
        return -1;
    return (unsigned char)lexer->text[lexer->at + ahead];
}

static inline SourceSpan lexer_span(const Lexer *lexer, uint32_t start) {
    return (SourceSpan){start, lexer->at - start};
}

// For what lexer_peek gave.
static inline bool ends_line(int c) {
    return c < 0 || c == '\n' || c == '\r';
}

static inline bool is_digit(int c) {
    return c >= '0' && c <= '9';
}

// All of these give false when scanning must stop.

// Adds the token that runs from `start` to here.
bool lexer_emit(Lexer *lexer, int kind, uint32_t start, AstNode *node);
bool lexer_emit_symbol(Lexer *lexer, int kind, uint32_t start, const char *text, size_t length);
bool lexer_fail(Lexer *lexer, SourceSpan span, const char *cause, const char *hint);

// Steps over one character, unless it is malformed.
bool lexer_advance(Lexer *lexer);

// Steps over letters, digits and underscores.
void lexer_skip_name(Lexer *lexer);

bool scan_number(Lexer *lexer);
// At the opening quotation mark. The token starts at `start`, which is earlier for a raw string.
bool scan_string(Lexer *lexer, uint32_t start);
// In an f-string, up to and including the start of a hole or the closing quotation mark.
bool scan_format_text(Lexer *lexer);
// At the `:` or `}` that ends the expression in a hole.
bool scan_hole_end(Lexer *lexer);

#endif
