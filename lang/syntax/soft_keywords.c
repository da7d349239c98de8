// `return -1` and `return (a, b)` parse in two ways, so this is settled on the tokens, before scopes are known. The
// word is a name throughout a top-level statement that has it where only a name can be, and throughout a source whose
// top level binds it.
#include "lang/syntax/soft_keywords.h"

#include <string.h>

static const char word[] = "return";

// After `.`, and as a record's key, it is neither a keyword nor a variable.
static bool is_word(const Token *token) {
    return token->kind == TOKEN_NAME && strcmp(token->node->symbol->text, word) == 0 && token[-1].kind != TOKEN_DOT &&
           token[1].kind != TOKEN_COLON;
}

static bool is_last(const Token *token) {
    return token->kind == TOKEN_END || token->kind == TOKEN_ERROR;
}

// The token after the bracket that closes this one.
static const Token *after_brackets(const Token *opener) {
    const Token *token = opener + 1;
    while (!is_last(token) && token->enclosing != opener->enclosing)
        token++;
    return token;
}

// Whether braces are a block for certain, and not the pattern `{return}`.
static bool opens_block(const Token *brace) {
    int before = brace[-1].kind;
    return token_ends_operand(brace - 1) || before == TOKEN_ELSE || before == TOKEN_DO || before == TOKEN_ASSIGN ||
           before == TOKEN_ARROW;
}

static bool can_be_keyword(const Token *token) {
    const Token *previous = token - 1;
    const Token *next = token + 1;
    if (previous->kind != TOKEN_TERMINATOR && previous->kind != TOKEN_LBRACE)
        return false;
    switch (next->kind) {
    case TOKEN_RBRACE: return previous->kind == TOKEN_TERMINATOR || opens_block(previous);
    case TOKEN_LPAREN: return after_brackets(next)->kind != TOKEN_ASSIGN; // That is a definition.
    case TOKEN_ASSIGN:
    case TOKEN_LEFT_ARROW:
    case TOKEN_ARROW:
    case TOKEN_COMMA: return false;
    default: return true;
    }
}

static Token *statement_end(Token *token) {
    while (!is_last(token) && (token->kind != TOKEN_TERMINATOR || token->enclosing))
        token++;
    return token;
}

static bool has_name(const Token *first, const Token *end) {
    for (const Token *token = first; token < end; token++)
        if (is_word(token) && !can_be_keyword(token))
            return true;
    return false;
}

// The end of the part of a statement in which it could bind a name for those that follow.
static const Token *pattern_end(const Token *first, const Token *end) {
    if (first->kind == TOKEN_IMPORT)
        return end;
    if (first->kind == TOKEN_LPAREN || first->kind == TOKEN_LBRACE)
        return after_brackets(first);
    return first + 1;
}

static bool is_bound_at_top_level(const CompileJob *job, const Tokens *tokens) {
    const CompileOptions *options = job->options;
    if (options->is_global && options->is_global(options->context, word, strlen(word)))
        return true;
    for (Token *before = tokens->items; !is_last(before);) {
        Token *end = statement_end(before + 1);
        if (has_name(before + 1, pattern_end(before + 1, end)))
            return true;
        before = end;
    }
    return false;
}

void soft_keywords_mark(const CompileJob *job, Tokens *tokens) {
    if (is_bound_at_top_level(job, tokens))
        return;
    for (Token *before = tokens->items; !is_last(before);) {
        Token *end = statement_end(before + 1);
        if (!has_name(before + 1, end))
            for (Token *token = before + 1; token < end; token++)
                if (is_word(token))
                    token->kind = TOKEN_RETURN;
        before = end;
    }
}
