// The grammar of tsl, for the Lemon parser generator.
//
// It has one nonterminal for each level of precedence, and so no precedence declarations and no conflicts. Patterns,
// parameters and the heads of definitions are read as expressions, and checked later. The lexer has already dropped the
// line breaks that do not end a statement, parser.c has taken a first statement that is `default f64`, and
// soft_keywords.c has settled where `return` is a keyword.

%name Grammar
%token_prefix TOKEN_
%token_type { const Token * }
%default_type { AstNode * }
%extra_context { SourceParser *parser }

// No rule takes it, so the parser stops where the lexer did.
%token ERROR.

%include {
#include "lang/syntax/parser.h"

#define NDEBUG 1
#define YYNOERRORRECOVERY 1
#define Grammar_ENGINEALWAYSONSTACK 1

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"

#define JOB (parser->job)

static AstNode *boolean(CompileJob *job, const Token *token) {
    AstNode *node = ast_leaf(job, NODE_BOOLEAN, token->span);
    if (node)
        node->integer = token->kind == TOKEN_TRUE;
    return node;
}

static AstNode *omitted(CompileJob *job) {
    return ast_leaf(job, NODE_NONE, (SourceSpan){0, 0});
}

static AstNode *slice(CompileJob *job, AstNode *start, const Token *colon, AstNode *stop, AstNode *step) {
    return ast_add(job, ast_node2(job, NODE_SLICE, colon->span, start, stop), step);
}

static AstNode *list_of(CompileJob *job, AstNode *item) {
    return ast_add(job, ast_list(job), item);
}

static AstNode *enclosed(AstNode *list, AstKind kind, const Token *opening, const Token *closing) {
    return ast_close(list, kind, opening->span, closing->span);
}
}

%code {
size_t grammar_size(void) {
    return sizeof(yyParser);
}
}

// A level of nesting holds a few symbols on the stack.
%stack_size 6000
%stack_overflow { parser->overflowed = true; }
%syntax_error { parser->stuck = true; }

program ::= statements(S). { parser->program = S; }

// Statements

statements(A) ::= terminated(A).
statements(A) ::= terminated(L) statement(S).            { A = ast_add(JOB, L, S); }
terminated(A) ::= .                                      { A = ast_leaf(JOB, NODE_BLOCK, (SourceSpan){0, 0}); }
terminated(A) ::= terminated(A) TERMINATOR.
terminated(A) ::= terminated(L) statement(S) TERMINATOR. { A = ast_add(JOB, L, S); }

statement(A) ::= expression(A).
statement(A) ::= expression(P) ASSIGN(T) expression(E). { A = ast_assignment(JOB, P, T->span, E); }
statement(A) ::= expression(P) PLUS_ASSIGN|MINUS_ASSIGN|STAR_ASSIGN|SLASH_ASSIGN(T) expression(E).
    { A = ast_compound_assignment(JOB, P, parser_operator(T), T->span, E); }
statement(A) ::= expression(P) LEFT_ARROW(T) expression(E).
    { A = ast_node2(JOB, NODE_PERFORM, T->span, P, E); }
statement(A) ::= IMPORT(T) STRING(S) AS NAME(N).        { A = ast_node2(JOB, NODE_IMPORT, T->span, N->node, S->node); }
statement(A) ::= for_head(H) body(B).                   { A = ast_add(JOB, H, B); }
statement(A) ::= WHILE(T) expression(C) body(B).        { A = ast_node2(JOB, NODE_WHILE, T->span, C, B); }
statement(A) ::= BREAK(T).                              { A = ast_leaf(JOB, NODE_BREAK, T->span); }
statement(A) ::= CONTINUE(T).                           { A = ast_leaf(JOB, NODE_CONTINUE, T->span); }
statement(A) ::= RETURN(T) expression(E).               { A = ast_node1(JOB, NODE_RETURN, T->span, E); }
statement(A) ::= RETURN(T).
    { A = ast_node1(JOB, NODE_RETURN, T->span, ast_leaf(JOB, NODE_NONE, T->span)); }

for_head(A) ::= FOR(T) primary(P) IN expression(E). { A = ast_node2(JOB, NODE_FOR, T->span, P, E); }

// After `if`, `else`, `for`, `while` and `do`, braces are always a block.
body(A) ::= LBRACE(L) statements(S) RBRACE(R). { A = enclosed(S, NODE_BLOCK, L, R); }

// Expressions, from the loosest to the tightest

expression(A) ::= lambda(A).
expression(A) ::= update(A).
expression(A) ::= update_head(H) lambda(V). { A = ast_add(JOB, H, V); }

lambda(A) ::= primary(P) ARROW(T) expression(B). { A = ast_lambda(JOB, P, T->span, B); }

update(A) ::= pipeline(A).
update(A) ::= update_head(H) pipeline(V). { A = ast_add(JOB, H, V); }
update_head(A) ::= update(X) WITH path(P) ASSIGN. { A = ast_update(JOB, X, P); }

path(A) ::= path_start(X) LBRACKET(L) indices(I) comma RBRACKET(R).
    { A = ast_prepend(JOB, X, enclosed(I, NODE_INDEX, L, R)); }
path(A) ::= path_start(X) DOT NAME(N). { A = ast_keyed(JOB, NODE_MEMBER, N->node, X); }
path_start(A) ::= .                    { A = ast_leaf(JOB, NODE_WHOLE, (SourceSpan){0, 0}); }
path_start(A) ::= path(A).

pipeline(A) ::= disjunction(A).
pipeline(A) ::= pipeline(X) PIPE postfix(F). { A = ast_pipe(JOB, X, F); }

disjunction(A) ::= conjunction(A).
disjunction(A) ::= disjunction(L) OR(T) conjunction(R). { A = ast_logical(JOB, NODE_OR, L, T->span, R); }

conjunction(A) ::= negation(A).
conjunction(A) ::= conjunction(L) AND(T) negation(R). { A = ast_logical(JOB, NODE_AND, L, T->span, R); }

negation(A) ::= either(A).
negation(A) ::= NOT(T) negation(X). { A = ast_node1(JOB, NODE_NOT, T->span, X); }

either(A) ::= both(A).
either(A) ::= either(L) BAR(T) both(R). { A = parser_binary(parser, L, T, R); }

both(A) ::= comparison(A).
both(A) ::= both(L) AMPERSAND(T) comparison(R). { A = parser_binary(parser, L, T, R); }

comparison(A) ::= sum(A).
comparison(A) ::= sum(L) EQUAL|NOT_EQUAL|LESS|LESS_EQUAL|GREATER|GREATER_EQUAL(T) sum(R).
    { A = parser_binary(parser, L, T, R); }

sum(A) ::= product(A).
sum(A) ::= sum(L) PLUS|MINUS(T) product(R). { A = parser_binary(parser, L, T, R); }

product(A) ::= unary(A).
product(A) ::= product(L) STAR|SLASH|SLASH_SLASH|PERCENT|AT(T) unary(R). { A = parser_binary(parser, L, T, R); }

unary(A) ::= power(A).
unary(A) ::= MINUS(T) unary(X). { A = ast_negate(JOB, T->span, X); }
unary(A) ::= TILDE(T) unary(X). { A = ast_node1(JOB, NODE_INVERT, T->span, X); }

power(A) ::= postfix(A).
power(A) ::= postfix(L) POWER(T) unary(R). { A = parser_binary(parser, L, T, R); }

postfix(A) ::= primary(A).
postfix(A) ::= postfix(F) LPAREN(L) items(I) RPAREN(R). { A = ast_prepend(JOB, F, enclosed(I, NODE_CALL, L, R)); }
postfix(A) ::= postfix(X) LBRACKET(L) indices(I) comma RBRACKET(R).
    { A = ast_prepend(JOB, X, enclosed(I, NODE_INDEX, L, R)); }
postfix(A) ::= postfix(X) DOT NAME(N).                  { A = ast_keyed(JOB, NODE_MEMBER, N->node, X); }
postfix(A) ::= postfix(X) BANG(T).                      { A = ast_node1(JOB, NODE_RUN, T->span, X); }

primary(A) ::= NAME(T).                                 { A = T->node; }
primary(A) ::= NUMBER(T).                               { A = T->node; }
primary(A) ::= STRING(T).                               { A = T->node; }
primary(A) ::= TRUE|FALSE(T).                           { A = boolean(JOB, T); }
primary(A) ::= NONE(T).                                 { A = ast_leaf(JOB, NODE_NONE, T->span); }
primary(A) ::= FORMAT_START(L) pieces(P) FORMAT_END(R). { A = enclosed(P, NODE_FORMAT, L, R); }
primary(A) ::= LBRACKET(L) items(I) RBRACKET(R).        { A = enclosed(I, NODE_TENSOR, L, R); }
primary(A) ::= LPAREN(L) item(I) RPAREN(R).             { A = ast_group(JOB, I, L->span, R->span); }
primary(A) ::= LPAREN(L) tuple_items(I) RPAREN(R).      { A = enclosed(I, NODE_TUPLE, L, R); }
primary(A) ::= LBRACE(L) fields(F) RBRACE(R).           { A = enclosed(F, NODE_RECORD, L, R); }
primary(A) ::= LBRACE(L) block_statements(S) RBRACE(R). { A = enclosed(S, NODE_BLOCK, L, R); }
primary(A) ::= DO(T) body(B).                           { A = ast_node1(JOB, NODE_DO, T->span, B); }
primary(A) ::= branches(A).
primary(A) ::= branches(I) ELSE body(B).                { A = ast_add(JOB, I, B); }

branches(A) ::= IF(T) expression(C) body(B).               { A = ast_node2(JOB, NODE_IF, T->span, C, B); }
branches(A) ::= branches(I) ELSE IF expression(C) body(B). { A = ast_add(JOB, ast_add(JOB, I, C), B); }

// A block that stands as an operand is never empty, since `{}` is a record.
block_statements(A) ::= statement(S).                          { A = list_of(JOB, S); }
block_statements(A) ::= statement(S) TERMINATOR statements(L). { A = ast_prepend(JOB, S, L); }
block_statements(A) ::= TERMINATOR statements(L).              { A = L; }

// Lists

comma ::= .
comma ::= COMMA.

item(A) ::= expression(A).
item(A) ::= ELLIPSIS(T) expression(E).             { A = ast_node1(JOB, NODE_SPREAD, T->span, E); }
item(A) ::= expression(N) ASSIGN(T) expression(E). { A = ast_node2(JOB, NODE_NAMED, T->span, N, E); }

items(A) ::= tuple_items(A).
items(A) ::= item(I). { A = list_of(JOB, I); }

// Any list but that of one item with no comma.
tuple_items(A) ::= .                                       { A = ast_list(JOB); }
tuple_items(A) ::= items_and_commas(A).
tuple_items(A) ::= items_and_commas(L) item(I).            { A = ast_add(JOB, L, I); }
items_and_commas(A) ::= item(I) COMMA.                     { A = list_of(JOB, I); }
items_and_commas(A) ::= items_and_commas(L) item(I) COMMA. { A = ast_add(JOB, L, I); }

// Any list of fields but a lone name, since `{x}` is a block.
fields(A) ::= .                                               { A = ast_list(JOB); }
fields(A) ::= full_field(F).                                  { A = list_of(JOB, F); }
fields(A) ::= fields_and_commas(A).
fields(A) ::= fields_and_commas(L) field(F).                  { A = ast_add(JOB, L, F); }
fields_and_commas(A) ::= field(F) COMMA.                      { A = list_of(JOB, F); }
fields_and_commas(A) ::= fields_and_commas(L) field(F) COMMA. { A = ast_add(JOB, L, F); }

field(A) ::= full_field(A).
field(A) ::= NAME(N).                            { A = ast_keyed(JOB, NODE_FIELD, N->node, N->node); }
full_field(A) ::= NAME(K) COLON expression(E).   { A = ast_keyed(JOB, NODE_FIELD, K->node, E); }
full_field(A) ::= STRING(K) COLON expression(E). { A = ast_keyed(JOB, NODE_FIELD, K->node, E); }
full_field(A) ::= ELLIPSIS(T) expression(E).     { A = ast_node1(JOB, NODE_SPREAD, T->span, E); }

indices(A) ::= index(I).                  { A = list_of(JOB, I); }
indices(A) ::= indices(L) COMMA index(I). { A = ast_add(JOB, L, I); }

index(A) ::= expression(A).
index(A) ::= ELLIPSIS(T).                               { A = ast_leaf(JOB, NODE_ELLIPSIS, T->span); }
index(A) ::= bound(S) COLON(T) bound(E).                { A = slice(JOB, S, T, E, omitted(JOB)); }
index(A) ::= bound(S) COLON(T) bound(E) COLON bound(K). { A = slice(JOB, S, T, E, K); }

bound(A) ::= . { A = omitted(JOB); }
bound(A) ::= expression(A).

pieces(A) ::= .                         { A = ast_list(JOB); }
pieces(A) ::= pieces(L) FORMAT_TEXT(T). { A = ast_add(JOB, L, T->node); }
pieces(A) ::= pieces(L) HOLE_START expression(E) HOLE_END(S).
    { A = ast_add(JOB, L, ast_keyed(JOB, NODE_HOLE, S->node, E)); }
