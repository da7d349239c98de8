// Looks at the tokens around a syntax error.
#include "lang/hints/fault.h"

const char *fault_text(const SyntaxFault *fault, const Token *token) {
    return job_excerpt(fault->job, token->span);
}

static bool is_opener(int kind) {
    return kind == TOKEN_LPAREN || kind == TOKEN_LBRACKET || kind == TOKEN_LBRACE || kind == TOKEN_HOLE_START;
}

const Token *fault_opener(const SyntaxFault *fault, const Token *token) {
    return token->enclosing ? &fault->tokens->items[token->enclosing] : NULL;
}

// The token before, stepping over what is in brackets.
static const Token *step_back(const SyntaxFault *fault, const Token *token) {
    token--;
    bool closes = is_closing_bracket(token->kind) || token->kind == TOKEN_FORMAT_END;
    return closes ? &fault->tokens->items[token->enclosing] : token;
}

static const Token *find_start(const SyntaxFault *fault) {
    const Token *start = fault->token;
    while (start[-1].kind != TOKEN_TERMINATOR && start[-1].kind != TOKEN_COMMA && !is_opener(start[-1].kind))
        start = step_back(fault, start);
    return start;
}

const Token *fault_find_back(const SyntaxFault *fault, int kind) {
    for (const Token *token = fault->token; token > fault->start;)
        if ((token = step_back(fault, token))->kind == kind)
            return token;
    return NULL;
}

const Token *fault_open_header(const SyntaxFault *fault) {
    int blocks = 0;
    for (const Token *token = fault->token; token > fault->start;) {
        token = step_back(fault, token);
        if (token->kind == TOKEN_LBRACE && token_ends_operand(token - 1))
            blocks++;
        else if ((token->kind == TOKEN_IF || token->kind == TOKEN_FOR || token->kind == TOKEN_WHILE) && blocks-- == 0)
            return token;
    }
    return NULL;
}

bool fault_is_in_record(const SyntaxFault *fault) {
    const Token *opener = fault->opener;
    if (!opener || opener->kind != TOKEN_LBRACE || opener + 1 == fault->token || token_ends_operand(opener - 1) ||
        opener[-1].kind == TOKEN_ELSE || opener[-1].kind == TOKEN_DO)
        return false;
    bool has_key = opener[1].kind == TOKEN_NAME || opener[1].kind == TOKEN_STRING;
    return opener[1].kind == TOKEN_ELLIPSIS ||
           (has_key && opener + 2 < fault->token && (opener[2].kind == TOKEN_COLON || opener[2].kind == TOKEN_COMMA));
}

bool fault_is_in_statements(const SyntaxFault *fault) {
    return !fault->opener || (fault->opener->kind == TOKEN_LBRACE && !fault_is_in_record(fault));
}

SyntaxFault fault_at(CompileJob *job, const Tokens *tokens, const Token *token) {
    SyntaxFault fault = {job, tokens, token, token - 1, token->kind == TOKEN_END ? token : token + 1, NULL, NULL};
    fault.opener = fault_opener(&fault, token);
    fault.start = find_start(&fault);
    return fault;
}
