// Looks at the tokens around a syntax error.
#include "lang/hints/fault.h"

#include <assert.h>

const char *fault_text(const SyntaxFault *fault, const Token *token) {
    return job_excerpt(fault->job, token->span);
}

static bool is_opener(int kind) {
    return kind == TOKEN_LPAREN || kind == TOKEN_LBRACKET || kind == TOKEN_LBRACE || kind == TOKEN_HOLE_START;
}

const Token *fault_opener(const SyntaxFault *fault, const Token *token) {
    if (!token->enclosing)
        return NULL;
    return &fault->tokens->items[token->enclosing];
}

// The token before, stepping over what is in brackets.
static const Token *step_back(const SyntaxFault *fault, const Token *token) {
    const Token *previous = token - 1;
    if (is_closing_bracket(previous->kind) || previous->kind == TOKEN_FORMAT_END)
        return &fault->tokens->items[previous->enclosing];
    return previous;
}

static const Token *find_start(const SyntaxFault *fault) {
    const Token *start = fault->token;
    while (start[-1].kind != TOKEN_TERMINATOR && start[-1].kind != TOKEN_COMMA && !is_opener(start[-1].kind))
        start = step_back(fault, start);
    return start;
}

const Token *fault_find_back(const SyntaxFault *fault, int kind) {
    const Token *token = fault->token;
    while (token > fault->start) {
        token = step_back(fault, token);
        if (token->kind == kind)
            return token;
    }
    return NULL;
}

const Token *fault_open_header(const SyntaxFault *fault) {
    int blocks = 0; // those passed on the way back that have not been matched with their headers
    const Token *token = fault->token;
    while (token > fault->start) {
        token = step_back(fault, token);
        if (token->kind == TOKEN_LBRACE && token_ends_operand(token - 1)) {
            blocks++;
        } else if (token->kind == TOKEN_IF || token->kind == TOKEN_FOR || token->kind == TOKEN_WHILE) {
            if (blocks == 0)
                return token;
            blocks--;
        }
    }
    return NULL;
}

bool fault_is_in_record(const SyntaxFault *fault) {
    const Token *opener = fault->opener;
    if (!fault_is_inside(fault, TOKEN_LBRACE) || opener + 1 == fault->token)
        return false;
    // After a condition, `else` or `do`, braces are always a block.
    if (token_ends_operand(opener - 1) || opener[-1].kind == TOKEN_ELSE || opener[-1].kind == TOKEN_DO)
        return false;
    if (opener[1].kind == TOKEN_ELLIPSIS)
        return true;
    bool has_key = opener[1].kind == TOKEN_NAME || opener[1].kind == TOKEN_STRING;
    return has_key && opener + 2 < fault->token && (opener[2].kind == TOKEN_COLON || opener[2].kind == TOKEN_COMMA);
}

bool fault_is_in_statements(const SyntaxFault *fault) {
    return !fault->opener || (fault->opener->kind == TOKEN_LBRACE && !fault_is_in_record(fault));
}

SyntaxFault fault_at(CompileJob *job, const Tokens *tokens, const Token *token) {
    assert(token > tokens->items && token->kind != TOKEN_ERROR);
    SyntaxFault fault = {.job = job, .tokens = tokens, .token = token, .previous = token - 1};
    fault.next = token->kind == TOKEN_END ? token : token + 1;
    fault.opener = fault_opener(&fault, token);
    fault.start = find_start(&fault);
    return fault;
}
