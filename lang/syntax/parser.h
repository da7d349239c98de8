// Parses source text: drives the lexer and the grammar, and explains a syntax error.
#ifndef LANG_SYNTAX_PARSER_H
#define LANG_SYNTAX_PARSER_H

#include "lang/syntax/lexer.h"

// Gives the program as a BLOCK, or NULL. If `unfinished` is not NULL and the source only ends too soon, that is set
// instead of an error being reported.
AstNode *parse(CompileJob *job, bool *unfinished);

// The rest is for grammar.y and syntax_errors.c.

typedef struct {
    CompileJob *job;
    AstNode *program;
    bool stuck, overflowed;
} SourceParser;

Operator parser_operator(const Token *token);
AstNode *parser_binary(SourceParser *parser, AstNode *left, const Token *token, AstNode *right);

size_t grammar_size(void);
void GrammarInit(void *grammar, SourceParser *parser);
void Grammar(void *grammar, int kind, const Token *token);

// Reports why the token cannot be where it is.
void syntax_error_report(CompileJob *job, const Tokens *tokens, const Token *token);

#endif
