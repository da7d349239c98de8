// Explains a syntax error from the tokens around it: what was expected, which bracket is open, and which habit from
// another language may be the cause.
#include "lang/habits.h"
#include "lang/parser.h"

typedef struct {
    Job *job;
    const Tokens *tokens;
    const Token *token, *previous, *next;
    const Token *opener; // the innermost open bracket, or NULL
    const Token *start;  // the first token of the statement or list item
} Fault;

static const char *text_of(const Fault *fault, const Token *token) {
    return job_excerpt(fault->job, token->span);
}

static bool is_opener(int kind) {
    return kind == TOKEN_LPAREN || kind == TOKEN_LBRACKET || kind == TOKEN_LBRACE || kind == TOKEN_HOLE_START;
}

static int closer_of(int kind) {
    return kind == TOKEN_LPAREN ? TOKEN_RPAREN : kind == TOKEN_LBRACKET ? TOKEN_RBRACKET : kind == TOKEN_LBRACE ? TOKEN_RBRACE : TOKEN_HOLE_END;
}

static bool is_closer(int kind) {
    return kind == TOKEN_RPAREN || kind == TOKEN_RBRACKET || kind == TOKEN_RBRACE;
}

static bool is_comparison(int kind) {
    return kind == TOKEN_EQUAL || kind == TOKEN_NOT_EQUAL || kind == TOKEN_LESS || kind == TOKEN_LESS_EQUAL ||
           kind == TOKEN_GREATER || kind == TOKEN_GREATER_EQUAL;
}

static bool is_arithmetic(int kind) {
    return kind == TOKEN_PLUS || kind == TOKEN_MINUS || kind == TOKEN_STAR || kind == TOKEN_SLASH || kind == TOKEN_SLASH_SLASH ||
           kind == TOKEN_PERCENT || kind == TOKEN_AT || kind == TOKEN_POWER || kind == TOKEN_AMPERSAND || kind == TOKEN_BAR;
}

static bool is_binary_operator(int kind) {
    return is_arithmetic(kind) || is_comparison(kind) || kind == TOKEN_AND || kind == TOKEN_OR;
}

static bool is_atom(int kind) {
    return kind == TOKEN_NAME || kind == TOKEN_NUMBER || kind == TOKEN_STRING || kind == TOKEN_FORMAT_START ||
           kind == TOKEN_TRUE || kind == TOKEN_FALSE || kind == TOKEN_NONE;
}

static bool touches_previous(const Token *token) {
    return token[-1].span.offset + token[-1].span.length == token->span.offset;
}

static const Token *opener_of(const Fault *fault, const Token *token) {
    return token->enclosing ? &fault->tokens->items[token->enclosing] : NULL;
}

// The token before, stepping over what is in brackets.
static const Token *step_back(const Fault *fault, const Token *token) {
    token--;
    return is_closer(token->kind) || token->kind == TOKEN_FORMAT_END ? opener_of(fault, token) : token;
}

static const Token *find_start(const Fault *fault) {
    const Token *start = fault->token;
    while (start[-1].kind != TOKEN_TERMINATOR && start[-1].kind != TOKEN_COMMA && !is_opener(start[-1].kind))
        start = step_back(fault, start);
    return start;
}

// The nearest token of a kind, outside brackets, between the start of the statement and the fault.
static const Token *find_back(const Fault *fault, int kind) {
    for (const Token *token = fault->token; token > fault->start;)
        if ((token = step_back(fault, token))->kind == kind)
            return token;
    return NULL;
}

// The `if`, `for` or `while` that still waits for its block, or NULL.
static const Token *open_header(const Fault *fault) {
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

static bool is_in_record(const Fault *fault) {
    const Token *opener = fault->opener;
    if (!opener || opener->kind != TOKEN_LBRACE || opener + 1 == fault->token || token_ends_operand(opener - 1) ||
        opener[-1].kind == TOKEN_ELSE || opener[-1].kind == TOKEN_DO)
        return false;
    bool has_key = opener[1].kind == TOKEN_NAME || opener[1].kind == TOKEN_STRING;
    return opener[1].kind == TOKEN_ELLIPSIS ||
           (has_key && opener + 2 < fault->token && (opener[2].kind == TOKEN_COLON || opener[2].kind == TOKEN_COMMA));
}

static bool is_in_statements(const Fault *fault) {
    return !fault->opener || (fault->opener->kind == TOKEN_LBRACE && !is_in_record(fault));
}

static bool follows_with(const Fault *fault) {
    return fault->previous->kind == TOKEN_RBRACKET && opener_of(fault, fault->previous)[-1].kind == TOKEN_WITH;
}

static const char *expected_after_operand(const Fault *fault) {
    const Token *header = open_header(fault);
    if (follows_with(fault))
        return "`=` and the new part";
    if (fault->previous[-1].kind == TOKEN_IMPORT)
        return "`as` and a name for the module";
    if (header && header->kind == TOKEN_FOR && !find_back(fault, TOKEN_IN))
        return "`in`";
    if (header)
        return job_format(fault->job, "`{` to start the block of this `%s`", text_of(fault, header));
    if (is_in_statements(fault))
        return fault->opener ? "the end of the statement or `}`" : "the end of the statement";
    if (is_in_record(fault))
        return fault->previous == fault->start ? "`:` after the key" : "`,` or `}`";
    return fault->opener->kind == TOKEN_LPAREN ? "`,` or `)`" : fault->opener->kind == TOKEN_LBRACKET ? "`,` or `]`" : "`}` to end the hole";
}

static const char *expected(const Fault *fault) {
    const Token *previous = fault->previous;
    switch (previous->kind) {
    case TOKEN_DOT: return "a name after `.`";
    case TOKEN_IMPORT: return "a path in quotation marks after `import`";
    case TOKEN_AS: return "a name after `as`";
    case TOKEN_WITH: return "`[` after `with`";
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
    if (previous->kind == TOKEN_COMMA && is_in_record(fault))
        return "a key or `}`";
    return job_format(fault->job, "an expression after `%s`", text_of(fault, previous));
}

static const char *found(const Fault *fault) {
    const Token *token = fault->token;
    if (token->kind == TOKEN_END)
        return "the end of the program";
    if (token->span.length == 0)
        return "the end of the line";
    if (token->kind == TOKEN_FORMAT_START)
        return "an f-string";
    return job_format(fault->job, "%s`%s`", token_is_keyword(token) ? "the keyword " : "", text_of(fault, token));
}

static const char *keyword_habit(const Token *token) {
    return token->kind == TOKEN_NAME && token[-1].kind != TOKEN_DOT ? habit_of_keyword(token->node->symbol->text) : NULL;
}

static const char *augmented_hint(const Fault *fault) {
    const Token *sign = fault->previous;
    const char *name = sign[-1].kind == TOKEN_NAME && sign - 1 == fault->start ? text_of(fault, sign - 1) : "x";
    const char *hint = job_format(fault->job, "there is no `%s=`; write `%s = %s %s …`", text_of(fault, sign), name, name, text_of(fault, sign));
    return sign->kind == TOKEN_SLASH ? job_format(fault->job, "%s, or `!=` for \"not equal\"", hint) : hint;
}

// For two symbols that are one operator elsewhere.
static const char *joined_symbols_hint(const Fault *fault) {
    static const struct {
        int first, second;
        const char *hint;
    } pairs[] = {
        {TOKEN_AMPERSAND, TOKEN_AMPERSAND, "write `and`, or `&` to go element by element"},
        {TOKEN_BAR, TOKEN_BAR, "write `or`, or `|` to go element by element"},
        {TOKEN_PLUS, TOKEN_PLUS, "there is no `++`; write `x = x + 1`, or join with `+` or `concat`"},
        {TOKEN_MINUS, TOKEN_GREATER, "a function is written `x => x + 1`, and has no type annotation"},
        {TOKEN_EQUAL, TOKEN_ASSIGN, "compare with `==`"},
        {TOKEN_NOT_EQUAL, TOKEN_ASSIGN, "`!=` means \"not equal\"; to run an action and compare, write `a! == b`"},
        {TOKEN_LESS, TOKEN_GREATER, "\"not equal\" is written `!=`"},
        {TOKEN_ASSIGN, TOKEN_LESS, "\"at most\" is written `<=`"},
        {TOKEN_LESS, TOKEN_LESS, "there are no shifts; multiply by `2 ** n`"},
        {TOKEN_GREATER, TOKEN_GREATER, "there are no shifts; divide with `// 2 ** n`"},
        {TOKEN_GREATER, TOKEN_GREATER_EQUAL, "chain actions in a block: `do { x <- a; f(x) }`"},
    };
    if (!touches_previous(fault->token))
        return NULL;
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (pairs[i].first == fault->previous->kind && pairs[i].second == fault->token->kind)
            return pairs[i].hint;
    return fault->token->kind == TOKEN_ASSIGN && is_arithmetic(fault->previous->kind) ? augmented_hint(fault) : NULL;
}

// For a fault where an operand or a statement should start.
static const char *operand_hint(const Fault *fault) {
    const Token *token = fault->token, *previous = fault->previous;
    bool starts_statement = token == fault->start && is_in_statements(fault);
    if (previous->kind == TOKEN_IMPORT)
        return habit_of_keyword("from");
    if (token_is_keyword(previous) && token->kind == TOKEN_ASSIGN)
        return job_format(fault->job, "`%s` is a keyword, so it cannot be a name", text_of(fault, previous));
    if (token_is_keyword(token) && fault->next->kind == TOKEN_ASSIGN)
        return job_format(fault->job, "`%s` is a keyword, so it cannot be a name", text_of(fault, token));
    if (previous->kind == TOKEN_ELSE || previous->kind == TOKEN_DO)
        return job_format(fault->job, "a block goes in braces, with the `{` on the line of the `%s`", text_of(fault, previous));
    if (starts_statement && (token->kind == TOKEN_SLASH_SLASH || token->kind == TOKEN_SLASH))
        return "a comment starts with `#`";
    if (starts_statement && token->kind == TOKEN_AT && touches_previous(fault->next))
        return "there are no decorators; write `fast = jit(f)`";
    if (starts_statement && token->kind == TOKEN_WITH)
        return "`with` replaces part of a value, as in `x with [0] = 1`; read a file with `load` or `read_text`";
    if (starts_statement && token->kind == TOKEN_DOT)
        return "there are no methods; chain calls with `|>`, which may start a line";
    if (starts_statement && token->starts_line && is_binary_operator(token->kind))
        return job_format(fault->job, "to continue the line above, put the `%s` at its end", text_of(fault, token));
    switch (token->kind) {
    case TOKEN_BANG: return "negate with `not x`, or with `~x` element by element; `!` goes after an action, to run it";
    case TOKEN_STAR:
    case TOKEN_POWER: return token == fault->start ? "spread a tuple with `...`, as in `f(...xs)`" : NULL;
    case TOKEN_NOT: return "put `not …` in parentheses";
    case TOKEN_PLUS: return "there is no unary `+`";
    default: return NULL;
    }
}

static const char *colon_hint(const Fault *fault) {
    const Token *header = open_header(fault);
    if (header && header->kind == TOKEN_FOR)
        return "a block goes in braces, not after a colon: `for x in xs { … }`";
    if (header)
        return job_format(fault->job, "a block goes in braces, not after a colon: `%s c { … }`", text_of(fault, header));
    if (fault->next->kind == TOKEN_ASSIGN)
        return "a name is bound with `=`";
    if (fault->opener && fault->opener->kind == TOKEN_LBRACKET)
        return "a slice is `x[start:stop:step]`; a range is `range(start, stop)`";
    if (fault->opener && fault->opener->kind == TOKEN_LBRACE && fault->previous - 1 == fault->opener)
        return fault->previous->kind == TOKEN_NUMBER ? "a record's keys are names or strings"
                                                     : "these braces are a block, so a record needs its own: `{ {key: value} }`";
    if (fault->opener && fault->opener->kind == TOKEN_LPAREN)
        return "an argument is named with `=`, as in `axis=0`, and there are no type annotations";
    return "there are no type annotations";
}

static const char *comma_hint(const Fault *fault) {
    if (fault->start->kind == TOKEN_FOR)
        return "put the names in parentheses: `for (a, b) in pairs { … }`";
    if (fault->opener && fault->opener->kind == TOKEN_LBRACE && fault->start - 1 == fault->opener && find_back(fault, TOKEN_ASSIGN))
        return "a record is written `{a: 1, b: 2}`, and statements are separated by `;`";
    return is_in_statements(fault) ? "a tuple needs its parentheses, as in `(a, b) = (1, 2)`" : NULL;
}

static const char *operator_hint(const Fault *fault) {
    if (find_back(fault, TOKEN_PIPE))
        return job_format(fault->job, "`|>` takes only a function or a call on its right; write `(x |> f) %s …`", text_of(fault, fault->token));
    if (is_comparison(fault->token->kind))
        return "comparisons do not chain; write `a < b and b < c`, or `a < b & b < c` for tensors";
    return NULL;
}

// For two operands with nothing between them.
static const char *juxtaposition_hint(const Fault *fault) {
    const Token *token = fault->token, *previous = fault->previous;
    if (token->kind == TOKEN_NUMBER && *text_of(fault, token) == '.' && touches_previous(token))
        return "a tuple's item is written `t[0]`";
    if (previous->kind == TOKEN_BANG && fault->opener && fault->opener->kind == TOKEN_HOLE_START)
        return "there are no conversions such as `!r`; write `{x}`";
    if (previous->kind == TOKEN_NAME && token->kind == TOKEN_STRING && touches_previous(token))
        return "a string's prefix is `f` or `r`, and only one of them";
    if (open_header(fault) || previous[-1].kind == TOKEN_IMPORT)
        return NULL;
    if (fault->opener && !is_in_statements(fault) && fault->opener->kind != TOKEN_HOLE_START)
        return "separate the items with `,`";
    if (previous->kind == TOKEN_NAME)
        return job_format(fault->job, "a call needs parentheses: `%s(…)`", text_of(fault, previous));
    return "is an operator missing, or a `;`?";
}

// For a fault after a whole operand.
static const char *continuation_hint(const Fault *fault) {
    const Token *token = fault->token;
    switch (token->kind) {
    case TOKEN_COLON: return colon_hint(fault);
    case TOKEN_COMMA: return comma_hint(fault);
    case TOKEN_IF: return token->starts_line ? NULL : "write `if c { a } else { b }`, or `where(c, a, b)` element by element";
    case TOKEN_FOR: return token->starts_line ? NULL : "there are no comprehensions; write `map(xs, x => …)`";
    case TOKEN_NOT:
    case TOKEN_IN: return "test with `any(xs == x)`, or with `has(r, key)` for a record";
    case TOKEN_LEFT_ARROW: return "`<-` runs an action, in a statement of its own; to compare with a negative number, write `x < -1`";
    case TOKEN_ARROW: return "put the function in parentheses, as in `(x => …)`, and its parameters too if there are several";
    case TOKEN_LPAREN:
    case TOKEN_LBRACKET: return token->starts_line ? "separate the items with `,`; the bracket of a call or an index cannot start a line" : NULL;
    case TOKEN_LBRACE: return fault->previous->kind == TOKEN_RPAREN ? "a function is defined with `=`, as in `f(x) = { … }`" : NULL;
    case TOKEN_TERMINATOR:
        if (is_in_record(fault))
            return "separate a record's fields with `,`";
        return fault->next->kind == TOKEN_LBRACE ? "put the `{` at the end of this line" : NULL;
    case TOKEN_ASSIGN:
        if (is_in_record(fault))
            return "a field is written `key: value`";
        if (fault->opener && fault->opener->kind == TOKEN_HOLE_START)
            return "write the name out, as in `f\"x={x}\"`";
        return open_header(fault) || !is_in_statements(fault) ? "compare with `==`" : "bind one name in each statement; compare with `==`";
    default: break;
    }
    return is_atom(token->kind) ? juxtaposition_hint(fault) : is_binary_operator(token->kind) ? operator_hint(fault) : NULL;
}

static const char *habit_hint(const Fault *fault) {
    const char *hint = joined_symbols_hint(fault);
    if (hint)
        return hint;
    if (!token_ends_operand(fault->previous))
        return operand_hint(fault);
    if (fault->token->kind == TOKEN_ASSIGN && token_is_keyword(fault->previous))
        return operand_hint(fault);
    const Token *suspects[] = {fault->previous, fault->token};
    for (size_t i = 0; i < sizeof suspects / sizeof *suspects; i++)
        if ((hint = keyword_habit(suspects[i])))
            return hint;
    return continuation_hint(fault);
}

static bool is_never_closed(const Fault *fault) {
    const Token *last = &fault->tokens->items[fault->tokens->count - 1];
    for (const Token *token = fault->token; token < last; token++)
        if (opener_of(fault, token) == fault->opener && (is_closer(token->kind) || token->kind == TOKEN_HOLE_END))
            return token->kind != closer_of(fault->opener->kind);
    return last->kind == TOKEN_END;
}

static Diagnostic explain(const Fault *fault) {
    Job *job = fault->job;
    const Token *token = fault->token, *opener = fault->opener;
    if (token->kind == TOKEN_END && opener) {
        const char *closer = opener->kind == TOKEN_LPAREN ? ")" : opener->kind == TOKEN_LBRACKET ? "]" : "}";
        return (Diagnostic){.span = opener->span,
                            .cause = job_format(job, "this `%s` is never closed", text_of(fault, opener)),
                            .note = job_format(job, "expected `%s`, but the program ends here", closer),
                            .note_span = token->span};
    }
    if (is_closer(token->kind) && !opener && token_ends_operand(fault->previous) && !open_header(fault))
        return (Diagnostic){.span = token->span, .cause = job_format(job, "this `%s` has no opening bracket", text_of(fault, token))};
    Diagnostic diagnostic = {.span = token->span, .cause = job_format(job, "expected %s, but found %s", expected(fault), found(fault))};
    bool is_unclosed = opener && is_never_closed(fault);
    if (is_unclosed) {
        diagnostic.note = job_format(job, "this `%s` is not closed", text_of(fault, opener));
        diagnostic.note_span = opener->span;
    }
    // A line that was meant to be a new statement has no fault of its own.
    if (!(is_unclosed && token->starts_line))
        diagnostic.hint = habit_hint(fault);
    return diagnostic;
}

void syntax_error_report(Job *job, const Tokens *tokens, const Token *token) {
    if (token->kind == TOKEN_ERROR) {
        job_report(job, tokens->problem);
        return;
    }
    Fault fault = {job, tokens, token, token - 1, token->kind == TOKEN_END ? token : token + 1, NULL, NULL};
    fault.opener = opener_of(&fault, token);
    fault.start = find_start(&fault);
    job_report(job, explain(&fault));
}
