// Hints for syntax errors, most of which come from habits in other languages.
#include <string.h>

#include "lang/hints/fault.h"
#include "lang/hints/habits.h"

static bool is_comparison(int kind) {
    return kind == TOKEN_EQUAL || kind == TOKEN_NOT_EQUAL || kind == TOKEN_LESS || kind == TOKEN_LESS_EQUAL ||
           kind == TOKEN_GREATER || kind == TOKEN_GREATER_EQUAL;
}

static bool is_arithmetic(int kind) {
    return kind == TOKEN_PLUS || kind == TOKEN_MINUS || kind == TOKEN_STAR || kind == TOKEN_SLASH ||
           kind == TOKEN_SLASH_SLASH || kind == TOKEN_PERCENT || kind == TOKEN_AT || kind == TOKEN_POWER ||
           kind == TOKEN_AMPERSAND || kind == TOKEN_BAR;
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

static const char *keyword_habit(const Token *token) {
    if (token->kind != TOKEN_NAME || token[-1].kind == TOKEN_DOT)
        return NULL;
    return habit_of_keyword(token->node->symbol->text);
}

// The rest of the statement or list item from a token on, as it would be written after an operator.
static const char *rest_as_operand(const SyntaxFault *fault, const Token *first) {
    const Token *end = first;
    bool has_operator = false;
    for (; end->kind != TOKEN_END && end->kind != TOKEN_ERROR; end++) {
        if (end->enclosing != first->enclosing)
            continue;
        if (end->kind == TOKEN_TERMINATOR || end->kind == TOKEN_COMMA || is_closing_bracket(end->kind))
            break;
        has_operator |= end > first && (is_binary_operator(end->kind) || end->kind == TOKEN_PIPE);
    }
    if (end == first)
        return "…";
    const char *text = job_excerpt(fault->job, span_join(first->span, end[-1].span));
    if (has_operator)
        return job_format(fault->job, "(%s)", text);
    return text;
}

// For an augmented assignment that tsl lacks, such as `x %= 2` or `x[i] //= 2`.
static const char *augmented_hint(const SyntaxFault *fault) {
    const Token *sign = fault->previous;
    const char *target = "x";
    if (fault->start->kind == TOKEN_NAME && sign > fault->start)
        target = job_excerpt(fault->job, span_join(fault->start->span, sign[-1].span));
    return job_format(fault->job, "write `%s = %s %s %s`", target, target, fault_text(fault, sign),
                      rest_as_operand(fault, fault->next));
}

// For two symbols that are one operator elsewhere.
static const char *joined_symbols_hint(const SyntaxFault *fault) {
    static const struct {
        int first, second;
        const char *hint;
    } pairs[] = {
        {TOKEN_AMPERSAND, TOKEN_AMPERSAND, "write `and`, or `&` to go element by element"},
        {TOKEN_BAR, TOKEN_BAR, "write `or`, or `|` to go element by element"},
        {TOKEN_PLUS, TOKEN_PLUS, "write `x += 1`, or join with `+` or `concat`"},
        {TOKEN_MINUS, TOKEN_GREATER, "a function is written `x => x + 1`, and has no type annotation"},
        {TOKEN_EQUAL, TOKEN_ASSIGN, "compare with `==`"},
        {TOKEN_NOT_EQUAL, TOKEN_ASSIGN, "`!=` means \"not equal\"; to run an action and compare, write `a! == b`"},
        {TOKEN_LESS, TOKEN_GREATER, "\"not equal\" is written `!=`"},
        {TOKEN_ASSIGN, TOKEN_LESS, "\"at most\" is written `<=`"},
        {TOKEN_LESS, TOKEN_LESS, "to shift left, multiply by `2 ** n`"},
        {TOKEN_GREATER, TOKEN_GREATER, "to shift right, divide with `// 2 ** n`"},
        {TOKEN_GREATER, TOKEN_GREATER_EQUAL, "chain actions in a block: `do { x <- a; f(x) }`"},
    };
    if (!touches_previous(fault->token))
        return NULL;
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (pairs[i].first == fault->previous->kind && pairs[i].second == fault->token->kind)
            return pairs[i].hint;
    if (fault->token->kind == TOKEN_ASSIGN && is_arithmetic(fault->previous->kind))
        return augmented_hint(fault);
    return NULL;
}

// For a token that cannot start a statement.
static const char *statement_start_hint(const SyntaxFault *fault) {
    const Token *token = fault->token;
    if (token->kind == TOKEN_SLASH_SLASH || token->kind == TOKEN_SLASH)
        return "a comment starts with `#`";
    if (token->kind == TOKEN_AT && touches_previous(fault->next))
        return "there are no decorators; write `fast = jit(f)`";
    if (token->kind == TOKEN_PERCENT && fault->next->kind == TOKEN_NAME && touches_previous(fault->next))
        return "the REPL's commands start with `:`, as in `:time EXPR`; a comment starts with `#`";
    if (token->kind == TOKEN_WITH)
        return "`with` replaces part of a value, as in `x with [0] = 1`; read a file with `load` or `read_text`";
    if (token->kind == TOKEN_ELSE)
        return "an `else` goes after the `}` of an `if`; in the REPL, on the same line";
    if (token->kind == TOKEN_DOT)
        return "there are no methods; chain calls with `|>`, which may start a line";
    if (token->starts_line && is_binary_operator(token->kind))
        return job_format(fault->job, "to continue the line above, put the `%s` at its end", fault_text(fault, token));
    return NULL;
}

// For what follows `import` or `from`, where that is not a string.
static const char *import_hint(const SyntaxFault *fault, const Token *module) {
    if (module->kind != TOKEN_NAME || habit_is_package(module->node->symbol->text))
        return habit_of_keyword("from");
    const char *path = fault_text(fault, module);
    for (; module[1].kind == TOKEN_DOT && module[2].kind == TOKEN_NAME; module += 2)
        path = job_format(fault->job, "%s/%s", path, fault_text(fault, module + 2));
    const Token *name = module[1].kind == TOKEN_AS && module[2].kind == TOKEN_NAME ? module + 2 : module;
    return job_format(fault->job, "a module is imported with `import \"%s\" as %s`; the library needs no import", path,
                      fault_text(fault, name));
}

// For a fault where an operand or a statement should start.
static const char *operand_hint(const SyntaxFault *fault) {
    const Token *token = fault->token;
    const Token *previous = fault->previous;
    if (previous->kind == TOKEN_IMPORT)
        return import_hint(fault, token);
    if (token_is_keyword(previous) && token->kind == TOKEN_ASSIGN)
        return job_format(fault->job, "`%s` is a keyword, so it cannot be a name", fault_text(fault, previous));
    if (token_is_keyword(token) && fault->next->kind == TOKEN_ASSIGN)
        return job_format(fault->job, "`%s` is a keyword, so it cannot be a name", fault_text(fault, token));
    if (previous->kind == TOKEN_ELSE || previous->kind == TOKEN_DO)
        return job_format(fault->job, "a block goes in braces, with the `{` on the line of the `%s`",
                          fault_text(fault, previous));
    if (token == fault->start && fault_is_in_statements(fault)) {
        const char *hint = statement_start_hint(fault);
        if (hint)
            return hint;
    }
    switch (token->kind) {
    case TOKEN_BANG: return "negate with `not x`, or with `~x` element by element; `!` goes after an action, to run it";
    case TOKEN_STAR:
    case TOKEN_POWER: return token == fault->start ? "spread a tuple with `...`, as in `f(...xs)`" : NULL;
    case TOKEN_NOT: return "put `not …` in parentheses";
    case TOKEN_PLUS: return "there is no unary `+`";
    default: return NULL;
    }
}

static const char *colon_hint(const SyntaxFault *fault) {
    const Token *header = fault_open_header(fault);
    if (header && header->kind == TOKEN_FOR)
        return "a block goes in braces, not after a colon: `for x in xs { … }`";
    if (header)
        return job_format(fault->job, "a block goes in braces, not after a colon: `%s c { … }`",
                          fault_text(fault, header));
    if (fault->next->kind == TOKEN_ASSIGN)
        return "a name is bound with `=`";
    bool in_braces = fault_is_inside(fault, TOKEN_LBRACE);
    bool follows_number = fault->previous->kind == TOKEN_NUMBER;
    if (fault_is_inside(fault, TOKEN_LBRACKET) || (follows_number && !in_braces))
        return "a slice is `x[start:stop:step]`; a range is `range(start, stop)`";
    if (in_braces && fault->previous - 1 == fault->opener) {
        if (follows_number)
            return "a record's keys are names or strings";
        return "these braces are a block, so a record needs its own: `{ {key: value} }`";
    }
    if (fault->previous->kind == TOKEN_RPAREN && fault_opener(fault, fault->previous) == fault->start + 1 &&
        fault_is_in_statements(fault))
        return "a function is defined with `=`, as in `f(x) = x + 1`, and there are no type annotations";
    if (fault_is_inside(fault, TOKEN_LPAREN))
        return "an argument is named with `=`, as in `axis=0`, and there are no type annotations";
    return "there are no type annotations";
}

static const char *comma_hint(const SyntaxFault *fault) {
    if (fault->start->kind == TOKEN_FOR)
        return "put the names in parentheses: `for (a, b) in pairs { … }`";
    if (fault_is_inside(fault, TOKEN_LBRACE) && fault->start - 1 == fault->opener &&
        fault_find_back(fault, TOKEN_ASSIGN))
        return "a record is written `{a: 1, b: 2}`, and statements are separated by `;`";
    if (fault_is_in_statements(fault))
        return "a tuple needs its parentheses, as in `(a, b) = (1, 2)`";
    return NULL;
}

static const char *operator_hint(const SyntaxFault *fault) {
    if (fault_find_back(fault, TOKEN_PIPE))
        return job_format(fault->job, "`|>` takes only a function or a call on its right; write `(x |> f) %s …`",
                          fault_text(fault, fault->token));
    if (is_comparison(fault->token->kind))
        return "comparisons do not chain; write `a < b and b < c`, or `a < b & b < c` for tensors";
    return NULL;
}

// For two operands with nothing between them.
static const char *juxtaposition_hint(const SyntaxFault *fault) {
    const Token *token = fault->token;
    const Token *previous = fault->previous;
    if (token->kind == TOKEN_NUMBER && *fault_text(fault, token) == '.' && touches_previous(token))
        return "a tuple's item is written `t[0]`";
    if (previous->kind == TOKEN_BANG && fault_is_inside(fault, TOKEN_HOLE_START))
        return "there are no conversions such as `!r`; write `{x}`";
    if (previous->kind == TOKEN_NAME && token->kind == TOKEN_STRING && touches_previous(token))
        return "a string's prefix is `f` or `r`, and only one of them";
    if (fault_open_header(fault) || previous[-1].kind == TOKEN_IMPORT)
        return NULL;
    if (fault_is_in_record(fault) && previous == fault->start)
        return "a field is written `key: value`";
    if (fault->opener && !fault_is_in_statements(fault) && fault->opener->kind != TOKEN_HOLE_START)
        return "separate the items with `,`";
    if (previous->kind == TOKEN_NAME)
        return job_format(fault->job, "a call needs parentheses: `%s(…)`", fault_text(fault, previous));
    return "is an operator missing, or a `;`?";
}

// For a `;` or a line break.
static const char *terminator_hint(const SyntaxFault *fault) {
    if (fault_is_in_record(fault))
        return "separate a record's fields with `,`";
    if (fault_is_inside(fault, TOKEN_LBRACKET))
        return "a matrix is written row by row, as in `[[1, 2], [3, 4]]`";
    if (fault_is_inside(fault, TOKEN_LPAREN) && fault->opener[-1].kind == TOKEN_FOR)
        return "count with `for i in range(n) { … }`";
    if (fault->next->kind == TOKEN_LBRACE)
        return "put the `{` at the end of this line";
    return NULL;
}

static const char *assign_hint(const SyntaxFault *fault) {
    if (fault_is_in_record(fault))
        return "a field is written `key: value`";
    if (fault_is_inside(fault, TOKEN_HOLE_START))
        return "write the name out, as in `f\"x={x}\"`";
    if (fault_open_header(fault) || !fault_is_in_statements(fault))
        return "compare with `==`";
    return "bind one name in each statement; compare with `==`";
}

// For a fault after a whole operand.
static const char *continuation_hint(const SyntaxFault *fault) {
    const Token *token = fault->token;
    switch (token->kind) {
    case TOKEN_COLON: return colon_hint(fault);
    case TOKEN_COMMA: return comma_hint(fault);
    case TOKEN_TERMINATOR: return terminator_hint(fault);
    case TOKEN_ASSIGN: return assign_hint(fault);
    case TOKEN_PLUS_ASSIGN:
    case TOKEN_MINUS_ASSIGN:
    case TOKEN_STAR_ASSIGN: return "this rebinds a name, so it must be a statement of its own";
    case TOKEN_SLASH_ASSIGN: return "this divides and rebinds a name, in a statement of its own; \"not equal\" is `!=`";
    case TOKEN_NOT: return "test with `~is_in(x, xs)`, or with `not has(r, key)` for a record";
    case TOKEN_IN: return "test with `is_in(x, xs)`, or with `has(r, key)` for a record";
    case TOKEN_LEFT_ARROW:
        return "`<-` runs an action, in a statement of its own; to compare with a negative number, write `x < -1`";
    case TOKEN_ARROW:
        return "put the function in parentheses, as in `(x => …)`, and its parameters too if there are several";
    default: break;
    }
    if (token->kind == TOKEN_IF && !token->starts_line)
        return "write `if c { a } else { b }`, or `where(c, a, b)` element by element";
    if (token->kind == TOKEN_FOR && !token->starts_line)
        return "there are no comprehensions; write `map(xs, x => …)`";
    if ((token->kind == TOKEN_LPAREN || token->kind == TOKEN_LBRACKET) && token->starts_line)
        return "separate the items with `,`; the bracket of a call or an index cannot start a line";
    if (token->kind == TOKEN_LBRACE && fault->previous->kind == TOKEN_RPAREN)
        return "a function is defined with `=`, as in `f(x) = { … }`";
    if (is_atom(token->kind))
        return juxtaposition_hint(fault);
    if (is_binary_operator(token->kind))
        return operator_hint(fault);
    return NULL;
}

bool fault_explain_foreign(const SyntaxFault *fault, Diagnostic *diagnostic) {
    CompileJob *job = fault->job;
    const char *hint = joined_symbols_hint(fault);
    if (hint) {
        SourceSpan span = span_join(fault->previous->span, fault->token->span);
        *diagnostic = (Diagnostic){
            .span = span, .cause = job_format(job, "there is no operator `%s`", job_excerpt(job, span)), .hint = hint};
        return true;
    }
    // A name that ends an item is only a name, whatever it is elsewhere.
    int kind = fault->token->kind;
    if (!token_ends_operand(fault->previous) || is_closing_bracket(kind) || kind == TOKEN_TERMINATOR ||
        kind == TOKEN_COMMA)
        return false;
    for (const Token *word = fault->previous; word <= fault->token; word++) {
        hint = keyword_habit(word);
        if (!hint)
            continue;
        const char *text = fault_text(fault, word);
        if (strcmp(text, "from") == 0 && word[1].kind == TOKEN_NAME && word[2].kind == TOKEN_IMPORT)
            hint = import_hint(fault, word + 1);
        const char *where = strcmp(text, "return") == 0 ? "here" : "in tsl";
        *diagnostic = (Diagnostic){
            .span = word->span, .cause = job_format(job, "`%s` is not a keyword %s", text, where), .hint = hint};
        return true;
    }
    return false;
}

const char *fault_hint(const SyntaxFault *fault) {
    if (token_ends_operand(fault->previous))
        return continuation_hint(fault);
    return operand_hint(fault);
}
