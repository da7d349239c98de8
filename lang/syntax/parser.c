// Feeds the lexer's tokens to the grammar.
#include "lang/syntax/parser.h"

#include <string.h>

#include "lang/syntax/soft_keywords.h"

Operator parser_operator(const Token *token) {
    static const Operator operators[] = {
        [TOKEN_PLUS] = OPERATOR_ADD,
        [TOKEN_MINUS] = OPERATOR_SUBTRACT,
        [TOKEN_STAR] = OPERATOR_MULTIPLY,
        [TOKEN_SLASH] = OPERATOR_DIVIDE,
        [TOKEN_SLASH_SLASH] = OPERATOR_FLOOR_DIVIDE,
        [TOKEN_PERCENT] = OPERATOR_MODULO,
        [TOKEN_POWER] = OPERATOR_POWER,
        [TOKEN_AT] = OPERATOR_MATMUL,
        [TOKEN_AMPERSAND] = OPERATOR_BOTH,
        [TOKEN_BAR] = OPERATOR_EITHER,
        [TOKEN_EQUAL] = OPERATOR_EQUAL,
        [TOKEN_NOT_EQUAL] = OPERATOR_NOT_EQUAL,
        [TOKEN_LESS] = OPERATOR_LESS,
        [TOKEN_LESS_EQUAL] = OPERATOR_LESS_EQUAL,
        [TOKEN_GREATER] = OPERATOR_GREATER,
        [TOKEN_GREATER_EQUAL] = OPERATOR_GREATER_EQUAL,
        [TOKEN_PLUS_ASSIGN] = OPERATOR_ADD,
        [TOKEN_MINUS_ASSIGN] = OPERATOR_SUBTRACT,
        [TOKEN_STAR_ASSIGN] = OPERATOR_MULTIPLY,
        [TOKEN_SLASH_ASSIGN] = OPERATOR_DIVIDE,
    };
    return operators[token->kind];
}

AstNode *parser_binary(SourceParser *parser, AstNode *left, const Token *token, AstNode *right) {
    return ast_binary(parser->job, left, parser_operator(token), token->span, right);
}

// Inside `( )` and `[ ]` the grammar sees no line breaks, and would take a row that lacks its comma for an index.
static bool is_detached_bracket(const Token *token) {
    return (token->kind == TOKEN_LPAREN || token->kind == TOKEN_LBRACKET) && token->starts_line &&
           token_ends_operand(token - 1);
}

static bool is_name(const Token *token, const char *name) {
    return token->kind == TOKEN_NAME && strcmp(token->node->symbol->text, name) == 0;
}

static bool ends_statement(const Token *token) {
    return token->kind == TOKEN_TERMINATOR || token->kind == TOKEN_END;
}

// `default` is an ordinary name, except before another. So the grammar need not know of `default f64`.
static bool starts_default(const Token *token) {
    return is_name(token, "default") && token[1].kind == TOKEN_NAME;
}

// Notes a first statement that is `default f64`, and gives the token after it. Without one it gives the first token.
static const Token *read_default(CompileJob *job, const Token *token) {
    while (token->kind == TOKEN_TERMINATOR)
        token++;
    if (!starts_default(token) || !ends_statement(token + 2))
        return token;
    const Token *dtype = token + 1;
    if (is_name(dtype, "f64"))
        job->default_float = DEFAULT_F64;
    else if (is_name(dtype, "f32"))
        job->default_float = DEFAULT_F32;
    else
        job_error(job, dtype->span, "the default float can only be `f32` or `f64`", NULL);
    return dtype + 1;
}

static void report_stuck(CompileJob *job, const Tokens *tokens, const Token *last) {
    if (last > tokens->items && starts_default(last - 1))
        job_error(job, last[-1].span, "`default` must be a statement of its own, and the first of its file",
                  "it holds for the whole file; for one tensor, give the dtype, as in `zeros([3], f64)`");
    else
        syntax_error_report(job, tokens, last);
}

// Gives the token at which parsing ended.
static const Token *feed(SourceParser *parser, void *grammar, const Token *token) {
    GrammarInit(grammar, parser);
    for (;; token++) {
        if (is_detached_bracket(token))
            parser->stuck = true;
        else
            Grammar(grammar, token->kind, token);
        if (parser->stuck || parser->overflowed || job_failed(parser->job) || token->kind == TOKEN_END)
            return token;
    }
}

// Gives false if memory ran out for the grammar's stack.
static bool parse_tokens(SourceParser *parser, Tokens *tokens, bool *unfinished) {
    CompileJob *job = parser->job;
    soft_keywords_mark(job, tokens);
    void *grammar = job->arena.allocator->resize(NULL, grammar_size());
    if (!grammar)
        return false;
    const Token *last = feed(parser, grammar, read_default(job, tokens->items));
    if (parser->overflowed)
        ast_too_deep(job, last->span);
    else if (parser->stuck && last->kind == TOKEN_END && unfinished)
        *unfinished = true;
    else if (parser->stuck && !job_failed(job))
        report_stuck(job, tokens, last);
    job->arena.allocator->release(grammar);
    return true;
}

AstNode *parse(CompileJob *job, bool *unfinished) {
    if (job->source->length > SOURCE_MAX_LENGTH) {
        job_error(job, (SourceSpan){0, 0},
                  job_format(job, "a source file can have at most %d bytes", SOURCE_MAX_LENGTH),
                  "keep data in a file of its own, and `load` it");
        return NULL;
    }
    SourceParser parser = {.job = job};
    Tokens tokens;
    if (!lex(job, &tokens) || !parse_tokens(&parser, &tokens, unfinished))
        job->arena.failed = true;
    job->arena.allocator->release(tokens.items);
    if (parser.stuck || job_failed(job))
        return NULL;
    return parser.program;
}
