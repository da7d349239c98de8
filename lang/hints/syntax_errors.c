// Explains a syntax error: what was expected, what was found, and which bracket is still open.
#include "lang/hints/fault.h"
#include "lang/syntax/parser.h"

static int closer_of(int opener) {
    switch (opener) {
    case TOKEN_LPAREN: return TOKEN_RPAREN;
    case TOKEN_LBRACKET: return TOKEN_RBRACKET;
    case TOKEN_LBRACE: return TOKEN_RBRACE;
    default: return TOKEN_HOLE_END;
    }
}

static const char *closer_text(int opener) {
    switch (opener) {
    case TOKEN_LPAREN: return ")";
    case TOKEN_LBRACKET: return "]";
    default: return "}";
    }
}

// Whether the fault comes right after `with` and a path.
static bool follows_with(const SyntaxFault *fault) {
    const Token *token = fault->previous;
    while (token->kind == TOKEN_RBRACKET || (token->kind == TOKEN_NAME && token[-1].kind == TOKEN_DOT)) {
        if (token->kind == TOKEN_RBRACKET)
            token = fault_opener(fault, token) - 1;
        else
            token -= 2;
    }
    return token->kind == TOKEN_WITH;
}

static const char *expected_after_operand(const SyntaxFault *fault) {
    const Token *header = fault_open_header(fault);
    if (follows_with(fault))
        return "`=` and the new part";
    if (fault->previous[-1].kind == TOKEN_IMPORT)
        return "`as` and a name for the module";
    if (header && header->kind == TOKEN_FOR && !fault_find_back(fault, TOKEN_IN))
        return "`in`";
    if (header)
        return job_format(fault->job, "`{` to start the block of this `%s`", fault_text(fault, header));
    if (!fault->opener)
        return "the end of the statement";
    if (fault_is_in_statements(fault))
        return "the end of the statement or `}`";
    if (fault_is_in_record(fault))
        return fault->previous == fault->start ? "`:` after the key" : "`,` or `}`";
    if (fault_is_inside(fault, TOKEN_LPAREN))
        return "`,` or `)`";
    if (fault_is_inside(fault, TOKEN_LBRACKET))
        return "`,` or `]`";
    return "`}` to end the hole";
}

static const char *expected(const SyntaxFault *fault) {
    const Token *previous = fault->previous;
    switch (previous->kind) {
    case TOKEN_DOT: return "a name after `.`";
    case TOKEN_IMPORT: return "a path in quotation marks after `import`";
    case TOKEN_AS: return "a name after `as`";
    case TOKEN_WITH: return "`[` or `.` after `with`";
    case TOKEN_DO: return "`{` after `do`";
    case TOKEN_ELSE: return "`{` or `if` after `else`";
    case TOKEN_FOR: return "a name or a pattern after `for`";
    case TOKEN_PIPE: return "a function after `|>`";
    case TOKEN_BREAK:
    case TOKEN_CONTINUE: return "the end of the statement";
    case TOKEN_TERMINATOR: return "a statement";
    case TOKEN_HOLE_START: return "an expression in the hole";
    default: break;
    }
    if (token_ends_operand(previous))
        return expected_after_operand(fault);
    if (previous->kind == TOKEN_COMMA && fault_is_in_record(fault))
        return "a key or `}`";
    return job_format(fault->job, "an expression after `%s`", fault_text(fault, previous));
}

static const char *found(const SyntaxFault *fault) {
    const Token *token = fault->token;
    if (token->kind == TOKEN_END)
        return "the end of the program";
    if (token->span.length == 0)
        return "the end of the line";
    if (token->kind == TOKEN_FORMAT_START)
        return "an f-string";
    if (token_is_keyword(token))
        return job_format(fault->job, "the keyword `%s`", fault_text(fault, token));
    return job_format(fault->job, "`%s`", fault_text(fault, token));
}

// Whether the bracket that is open at the fault has no closing one later, or one of the wrong kind.
static bool is_never_closed(const SyntaxFault *fault) {
    const Token *last = &fault->tokens->items[fault->tokens->count - 1];
    for (const Token *token = fault->token; token < last; token++)
        if (fault_opener(fault, token) == fault->opener &&
            (is_closing_bracket(token->kind) || token->kind == TOKEN_HOLE_END))
            return token->kind != closer_of(fault->opener->kind);
    return last->kind == TOKEN_END;
}

static Diagnostic explain(const SyntaxFault *fault) {
    CompileJob *job = fault->job;
    const Token *token = fault->token;
    const Token *opener = fault->opener;
    if (token->kind == TOKEN_END && opener) {
        const char *closer = closer_text(opener->kind);
        return (Diagnostic){.span = opener->span,
                            .cause = job_format(job, "this `%s` is never closed", fault_text(fault, opener)),
                            .note = job_format(job, "expected `%s`, but the program ends here", closer),
                            .note_span = token->span};
    }
    if (is_closing_bracket(token->kind) && !opener && (token_ends_operand(fault->previous) || token == fault->start))
        return (Diagnostic){.span = token->span,
                            .cause = job_format(job, "this `%s` has no opening bracket", fault_text(fault, token))};
    Diagnostic diagnostic = {.span = token->span,
                             .cause = job_format(job, "expected %s, but found %s", expected(fault), found(fault))};
    bool is_unclosed = opener && is_never_closed(fault);
    if (is_unclosed) {
        diagnostic.note = job_format(job, "this `%s` is not closed", fault_text(fault, opener));
        diagnostic.note_span = opener->span;
    }
    // A line that was meant to be a new statement has no fault of its own.
    if (is_unclosed && token->starts_line)
        return diagnostic;
    if (!fault_explain_foreign(fault, &diagnostic))
        diagnostic.hint = fault_hint(fault);
    return diagnostic;
}

void syntax_error_report(CompileJob *job, const Tokens *tokens, const Token *token) {
    if (token->kind == TOKEN_ERROR) {
        job_report(job, tokens->problem);
        return;
    }
    SyntaxFault fault = fault_at(job, tokens, token);
    job_report(job, explain(&fault));
}
