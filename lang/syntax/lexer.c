// Names, symbols, brackets and line breaks.
#include "lang/syntax/lexer.h"

#include <string.h>

#include "lang/hints/habits.h"
#include "lang/syntax/lexer_state.h"

enum { FIRST_TOKENS = 64, FIRST_LETTER_BEYOND_ASCII = 0xc0 };

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct {
    const char *text;
    int kind;
} Spelling;

static const Spelling keywords[] = {
    {"and", TOKEN_AND},   {"as", TOKEN_AS},     {"break", TOKEN_BREAK},   {"continue", TOKEN_CONTINUE},
    {"do", TOKEN_DO},     {"else", TOKEN_ELSE}, {"false", TOKEN_FALSE},   {"for", TOKEN_FOR},
    {"if", TOKEN_IF},     {"in", TOKEN_IN},     {"import", TOKEN_IMPORT}, {"none", TOKEN_NONE},
    {"not", TOKEN_NOT},   {"or", TOKEN_OR},     {"true", TOKEN_TRUE},     {"while", TOKEN_WHILE},
    {"with", TOKEN_WITH},
};

// A symbol comes before any that it starts with, so the first match is the longest.
static const Spelling symbols[] = {
    {",", TOKEN_COMMA},        {"(", TOKEN_LPAREN},       {")", TOKEN_RPAREN},        {"[", TOKEN_LBRACKET},
    {"]", TOKEN_RBRACKET},     {"{", TOKEN_LBRACE},       {"}", TOKEN_RBRACE},        {"-=", TOKEN_MINUS_ASSIGN},
    {"-", TOKEN_MINUS},        {"==", TOKEN_EQUAL},       {"=>", TOKEN_ARROW},        {"=", TOKEN_ASSIGN},
    {"+=", TOKEN_PLUS_ASSIGN}, {"+", TOKEN_PLUS},         {"**", TOKEN_POWER},        {"*=", TOKEN_STAR_ASSIGN},
    {"*", TOKEN_STAR},         {"//", TOKEN_SLASH_SLASH}, {"/=", TOKEN_SLASH_ASSIGN}, {"/", TOKEN_SLASH},
    {"...", TOKEN_ELLIPSIS},   {".", TOKEN_DOT},          {":", TOKEN_COLON},         {";", TOKEN_TERMINATOR},
    {"<-", TOKEN_LEFT_ARROW},  {"<=", TOKEN_LESS_EQUAL},  {"<", TOKEN_LESS},          {">=", TOKEN_GREATER_EQUAL},
    {">", TOKEN_GREATER},      {"!=", TOKEN_NOT_EQUAL},   {"!", TOKEN_BANG},          {"|>", TOKEN_PIPE},
    {"|", TOKEN_BAR},          {"&", TOKEN_AMPERSAND},    {"%", TOKEN_PERCENT},       {"@", TOKEN_AT},
    {"~", TOKEN_TILDE},
};

// Characters that come with text pasted from a document, and look like ones that mean something.
typedef struct {
    const char *name, *hint;
    struct {
        uint32_t first, last;
    } ranges[10];
} Lookalike;

static const Lookalike lookalikes[] = {
    {"no-break space", "replace it with a plain space", {{0xa0, 0xa0}, {0x2007, 0x2007}, {0x202f, 0x202f}}},
    {"space",
     "replace it with a plain space",
     {{0x1680, 0x1680}, {0x2000, 0x200b}, {0x2028, 0x2029}, {0x205f, 0x205f}, {0x3000, 0x3000}, {0xfeff, 0xfeff}}},
    {"dash",
     "the minus sign is `-`",
     {{0x58a, 0x58a},
      {0x2010, 0x2015},
      {0x2212, 0x2212},
      {0x2e3a, 0x2e3b},
      {0x301c, 0x301c},
      {0xfe31, 0xfe32},
      {0xfe58, 0xfe58},
      {0xfe63, 0xfe63},
      {0xff0d, 0xff0d}}},
    {"quotation mark",
     "put a string between straight ones: `\"text\"` or `'text'`",
     {{0xab, 0xab},
      {0xbb, 0xbb},
      {0x2018, 0x201f},
      {0x2039, 0x203a},
      {0x2e42, 0x2e42},
      {0x300c, 0x300f},
      {0x301d, 0x301f},
      {0xfe41, 0xfe44},
      {0xff02, 0xff02},
      {0xff07, 0xff07}}},
};

static const Lookalike *lookalike_of(uint32_t c) {
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        for (size_t j = 0; j < COUNT_OF(lookalikes[i].ranges) && lookalikes[i].ranges[j].first; j++)
            if (c >= lookalikes[i].ranges[j].first && c <= lookalikes[i].ranges[j].last)
                return &lookalikes[i];
    return NULL;
}

bool token_is_keyword(const Token *token) {
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (keywords[i].kind == token->kind)
            return true;
    return false;
}

bool token_ends_operand(const Token *token) {
    switch (token->kind) {
    case TOKEN_NAME:
    case TOKEN_NUMBER:
    case TOKEN_STRING:
    case TOKEN_FORMAT_END:
    case TOKEN_TRUE:
    case TOKEN_FALSE:
    case TOKEN_NONE:
    case TOKEN_RPAREN:
    case TOKEN_RBRACKET:
    case TOKEN_RBRACE:
    case TOKEN_BANG: return true;
    default: return false;
    }
}

static const Token *previous_token(const Lexer *lexer) {
    return &lexer->tokens->items[lexer->tokens->count - 1];
}

// The kind of the innermost open bracket, or END if there is none.
static int open_kind(const Lexer *lexer) {
    if (!lexer->open)
        return TOKEN_END;
    return lexer->tokens->items[lexer->open].kind;
}

static bool push(Lexer *lexer, int kind, SourceSpan span, AstNode *node) {
    Tokens *tokens = lexer->tokens;
    if (tokens->count == tokens->capacity) {
        size_t capacity = tokens->capacity ? 2 * tokens->capacity : FIRST_TOKENS;
        Token *items = lexer->job->arena.allocator->resize(tokens->items, capacity * sizeof *items);
        if (!items) {
            lexer->job->arena.failed = true;
            return false;
        }
        tokens->items = items;
        tokens->capacity = capacity;
    }
    tokens->items[tokens->count++] = (Token){(uint8_t)kind, lexer->after_break, span, lexer->open, node};
    return !lexer->job->arena.failed;
}

// Whether the line break between the last token and one of this kind ends a statement.
static bool break_ends_statement(const Lexer *lexer, int kind) {
    if (kind == TOKEN_PIPE || kind == TOKEN_ELSE || kind == TOKEN_RBRACE)
        return false;
    // At the end of the source, an open bracket is the fault to report.
    if (lexer->open && (open_kind(lexer) != TOKEN_LBRACE || kind == TOKEN_END))
        return false;
    const Token *previous = previous_token(lexer);
    switch (previous->kind) {
    case TOKEN_AND:
    case TOKEN_OR:
    case TOKEN_NOT:
    case TOKEN_WITH: return false;
    default: return token_ends_operand(previous) || token_is_keyword(previous);
    }
}

bool lexer_emit(Lexer *lexer, int kind, uint32_t start, AstNode *node) {
    bool ends_statement = lexer->after_break && break_ends_statement(lexer, kind);
    if (ends_statement && !push(lexer, TOKEN_TERMINATOR, (SourceSpan){lexer->line_break, 0}, NULL))
        return false;
    if (!push(lexer, kind, lexer_span(lexer, start), node))
        return false;
    lexer->after_break = false;
    switch (kind) {
    case TOKEN_LPAREN:
    case TOKEN_LBRACKET:
    case TOKEN_LBRACE:
    case TOKEN_FORMAT_START:
    case TOKEN_HOLE_START: lexer->open = (uint32_t)lexer->tokens->count - 1; break;
    case TOKEN_RPAREN:
    case TOKEN_RBRACKET:
    case TOKEN_RBRACE:
    case TOKEN_FORMAT_END:
    case TOKEN_HOLE_END: lexer->open = lexer->tokens->items[lexer->open].enclosing; break;
    default: break;
    }
    return true;
}

bool lexer_emit_symbol(Lexer *lexer, int kind, uint32_t start, const char *text, size_t length) {
    AstNode *node = ast_leaf(lexer->job, kind == TOKEN_NAME ? NODE_NAME : NODE_STRING, lexer_span(lexer, start));
    if (!node)
        return false;
    node->symbol = job_symbol(lexer->job, length ? text : "", length);
    if (!node->symbol)
        return false;
    return lexer_emit(lexer, kind, start, node);
}

bool lexer_fail(Lexer *lexer, SourceSpan span, const char *cause, const char *hint) {
    lexer->tokens->problem = (Diagnostic){.span = span, .cause = cause, .hint = hint};
    push(lexer, TOKEN_ERROR, span, NULL);
    return false;
}

static uint32_t decode(const Lexer *lexer, uint32_t *character) {
    return (uint32_t)source_decode(lexer->text + lexer->at, lexer->end - lexer->at, character);
}

bool lexer_advance(Lexer *lexer) {
    uint32_t character;
    uint32_t size = decode(lexer, &character);
    if (size == 0) {
        const char *cause = job_format(lexer->job, "the byte 0x%02x is not valid UTF-8", lexer_peek(lexer, 0));
        return lexer_fail(lexer, (SourceSpan){lexer->at, 1}, cause, "save the file as UTF-8");
    }
    lexer->at += size;
    return true;
}

// The length in bytes of the next character if it can be part of a name, and otherwise 0.
static uint32_t name_character_size(const Lexer *lexer) {
    int c = lexer_peek(lexer, 0);
    if (c < 0x80)
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
    uint32_t character;
    uint32_t size = decode(lexer, &character);
    if (size == 0 || character < FIRST_LETTER_BEYOND_ASCII || lookalike_of(character))
        return 0;
    return size;
}

void lexer_skip_name(Lexer *lexer) {
    for (uint32_t size = name_character_size(lexer); size > 0; size = name_character_size(lexer))
        lexer->at += size;
}

static bool is_blank(int c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\f';
}

// After `.`, and as a record's key, a keyword is a name.
static bool is_place_for_any_name(const Lexer *lexer) {
    int previous = previous_token(lexer)->kind;
    if (previous == TOKEN_DOT)
        return true;
    if (open_kind(lexer) != TOKEN_LBRACE || (previous != TOKEN_LBRACE && previous != TOKEN_COMMA))
        return false;
    uint32_t ahead = 0;
    while (is_blank(lexer_peek(lexer, ahead)))
        ahead++;
    return lexer_peek(lexer, ahead) == ':';
}

// The word has been stepped over.
static bool finish_word(Lexer *lexer, uint32_t start) {
    const char *word = lexer->text + start;
    size_t length = lexer->at - start;
    int next = lexer_peek(lexer, 0);
    if (length == 1 && (next == '"' || next == '\'')) {
        if (*word == 'r')
            return scan_string(lexer, start);
        if (*word == 'f') {
            lexer->at++;
            return lexer_emit(lexer, TOKEN_FORMAT_START, start, NULL);
        }
    }
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        const char *keyword = keywords[i].text;
        if (*keyword == *word && strncmp(keyword, word, length) == 0 && !keyword[length] &&
            !is_place_for_any_name(lexer))
            return lexer_emit(lexer, keywords[i].kind, start, NULL);
    }
    return lexer_emit_symbol(lexer, TOKEN_NAME, start, word, length);
}

// For a character that starts no token, and has been stepped over.
static const char *stray_hint(const Lexer *lexer, uint32_t c) {
    bool is_last_on_line = ends_line(lexer_peek(lexer, 0));
    switch (c) {
    case '^': return "a power is written `x ** 2`, and exclusive or `a != b`";
    case '?':
        if (is_last_on_line)
            return habit_of_keyword("help");
        return "choose with `if c { a } else { b }`, or element by element with `where(c, a, b)`";
    case '$': return "a name needs no `$`; call a function as `f(x)` or `x |> f`";
    case '`': return "put a string between `\"` or `'`; call a function as `f(a, b)`";
    case '\\':
        if (is_last_on_line)
            return "a statement goes on after an operator, or inside `( )` or `[ ]`";
        return "a function is written `x => x + 1`";
    case 0xb2: return "a power is written `x ** 2`";      // a superscript 2
    case 0xb5: return "use the Greek letter `μ`, U+03BC"; // the micro sign
    case 0: return "save the file as UTF-8";              // It is likely UTF-16.
    default: return NULL;
    }
}

static bool fail_at_stray(Lexer *lexer) {
    CompileJob *job = lexer->job;
    uint32_t start = lexer->at;
    uint32_t c;
    decode(lexer, &c);
    if (!lexer_advance(lexer))
        return false;
    SourceSpan span = lexer_span(lexer, start);
    const Lookalike *lookalike = lookalike_of(c);
    if (lookalike)
        return lexer_fail(lexer, span,
                          job_format(job, "the %s U+%04X can only be in a string or a comment", lookalike->name, c),
                          lookalike->hint);
    const char *cause;
    if (c > ' ' && c < 0x7f && c != '`')
        cause = job_format(job, "unexpected character `%c`", (int)c);
    else
        cause = job_format(job, "unexpected character U+%04X", c);
    return lexer_fail(lexer, span, cause, stray_hint(lexer, c));
}

static bool scan_symbol(Lexer *lexer) {
    const char *text = lexer->text + lexer->at;
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        if (*symbols[i].text != *text)
            continue;
        uint32_t length = (uint32_t)strlen(symbols[i].text);
        if (length > lexer->end - lexer->at || memcmp(symbols[i].text, text, length) != 0)
            continue;
        lexer->at += length;
        return lexer_emit(lexer, symbols[i].kind, lexer->at - length, NULL);
    }
    return fail_at_stray(lexer);
}

static void note_line_break(Lexer *lexer) {
    const Token *previous = previous_token(lexer);
    lexer->line_break = previous->span.offset + previous->span.length;
    lexer->after_break = true;
}

static bool fail_in_hole(Lexer *lexer) {
    const Token *hole = &lexer->tokens->items[lexer->open];
    while (hole->kind != TOKEN_HOLE_START && hole->enclosing)
        hole = &lexer->tokens->items[hole->enclosing];
    return lexer_fail(lexer, hole->span, "this `{` in an f-string is not closed on its line",
                      "end the hole with `}`, or write `{{` for a brace");
}

// Stops at the start of a token, or at the end.
static bool skip_space(Lexer *lexer) {
    bool in_comment = false;
    for (;;) {
        int c = lexer_peek(lexer, 0);
        if (c == '\n' || c < 0) {
            if (lexer->holes)
                return fail_in_hole(lexer);
            note_line_break(lexer);
            if (c < 0)
                return true;
            in_comment = false;
        } else if (c == '\r' && lexer_peek(lexer, 1) != '\n' && lexer_peek(lexer, 1) >= 0) {
            return lexer_fail(lexer, (SourceSpan){lexer->at, 1}, "a carriage return is not followed by a line feed",
                              "save the file with LF or CRLF line endings");
        } else if (c == '#') {
            in_comment = true;
        } else if (!in_comment && !is_blank(c)) {
            return true;
        }
        if (!lexer_advance(lexer))
            return false;
    }
}

static bool scan_token(Lexer *lexer) {
    if (open_kind(lexer) == TOKEN_FORMAT_START)
        return scan_format_text(lexer);
    if (!skip_space(lexer))
        return false;
    uint32_t start = lexer->at;
    int c = lexer_peek(lexer, 0);
    if (c < 0) {
        // The end is placed after the last token, so that a message about it does not show a blank line.
        lexer->at = lexer->line_break;
        lexer_emit(lexer, TOKEN_END, lexer->at, NULL);
        return false;
    }
    if (open_kind(lexer) == TOKEN_HOLE_START && (c == ':' || c == '}'))
        return scan_hole_end(lexer);
    if (is_digit(c) || (c == '.' && is_digit(lexer_peek(lexer, 1))))
        return scan_number(lexer);
    if (c == '"' || c == '\'')
        return scan_string(lexer, start);
    lexer_skip_name(lexer);
    if (lexer->at > start)
        return finish_word(lexer, start);
    return scan_symbol(lexer);
}

bool lex(CompileJob *job, Tokens *tokens) {
    const Source *source = job->source;
    Lexer lexer = {.job = job,
                   .tokens = tokens,
                   .text = source->text,
                   .at = (uint32_t)source_start(source),
                   .end = (uint32_t)source->length};
    *tokens = (Tokens){0};
    bool more = push(&lexer, TOKEN_TERMINATOR, (SourceSpan){lexer.at, 0}, NULL);
    while (more)
        more = scan_token(&lexer);
    return !job->arena.failed;
}
