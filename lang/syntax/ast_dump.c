// Lists a syntax tree: one node a line, indented under its parent, with its line and column.
#include <inttypes.h>

#include "lang/syntax/ast.h"

static const char *const kind_names[] = {
#define NODE(name, text) text,
#include "lang/syntax/nodes.inc"
#undef NODE
};

// Nodes come nearly in the order of the text, so each place is found from the last.
typedef struct {
    const Source *source;
    uint32_t offset;
    Location location;
    FILE *stream;
} AstDump;

static bool starts_character(char byte) {
    return !source_is_continuation(byte);
}

static Location locate(AstDump *dump, uint32_t offset) {
    const char *text = dump->source->text;
    bool left_line = false;
    while (dump->offset > offset) {
        char byte = text[--dump->offset];
        left_line |= byte == '\n';
        dump->location.line -= byte == '\n';
        dump->location.column -= starts_character(byte);
    }
    if (left_line) {
        dump->offset = source_line(dump->source, offset).offset;
        dump->location.column = 1;
    }
    for (; dump->offset < offset; dump->offset++) {
        if (text[dump->offset] == '\n')
            dump->location = (Location){dump->location.line + 1, 1};
        else
            dump->location.column += starts_character(text[dump->offset]);
    }
    return dump->location;
}

static void print_symbol(const Symbol *symbol, const char *quote, FILE *stream) {
    fprintf(stream, " %s", quote);
    diagnostic_print_text(symbol->text, symbol->length, stream);
    fputs(quote, stream);
}

static void print_value(const AstDump *dump, const AstNode *node) {
    switch (node->kind) {
    case NODE_INTEGER: fprintf(dump->stream, " %" PRId64, node->integer); break;
    case NODE_BOOLEAN:
    case NODE_FLOAT:
    case NODE_IMAGINARY:
    case NODE_OPERATION:
        fputc(' ', dump->stream);
        diagnostic_print_text(dump->source->text + node->span.offset, node->span.length, dump->stream);
        break;
    case NODE_NAME:
    case NODE_MEMBER: print_symbol(node->symbol, "", dump->stream); break;
    case NODE_STRING:
    case NODE_HOLE:
    case NODE_FIELD: print_symbol(node->symbol, "\"", dump->stream); break;
    default: break;
    }
}

static void dump_node(AstDump *dump, const AstNode *node, int depth) {
    fprintf(dump->stream, "%*s%s", 2 * depth, "", kind_names[node->kind]);
    print_value(dump, node);
    if (node->extent.length) {
        Location location = locate(dump, node->extent.offset);
        fprintf(dump->stream, " @%u:%u", location.line, location.column);
    }
    fputc('\n', dump->stream);
    FOR_EACH_CHILD (child, node)
        dump_node(dump, child, depth + 1);
}

void ast_dump(const CompileJob *job, const AstNode *node, FILE *stream) {
    AstDump dump = {job->source, (uint32_t)source_start(job->source), {1, 1}, stream};
    FOR_EACH_CHILD (statement, node)
        dump_node(&dump, statement, 0);
}
