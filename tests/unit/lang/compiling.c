// Compiles text against a small stand-in for the library.
#include "tests/unit/lang/compiling.h"

#include <string.h>

#include "tensor/core/memory.h"
#include "tests/unit/test.h"

const Allocator test_allocator = {ts_realloc, ts_free};

static const LibraryName names[] = {
    {.kind = LIBRARY_CONSTANT, .name = "pi"},
    {.kind = LIBRARY_CONSTANT, .name = "_secret"},
    {.kind = LIBRARY_NAMESPACE, .name = "linalg"},
    {LIBRARY_FUNCTION, "linalg.solve", "linalg.solve(a, b)", EFFECT_PURE, {2, 2, 2, false, {"a", "b"}}},
    {LIBRARY_FUNCTION, "matmul", "matmul(a, b)", EFFECT_PURE, {2, 2, 2, false, {"a", "b"}}},
    {LIBRARY_FUNCTION, "argmax", "argmax(x)", EFFECT_PURE, {1, 1, 1, false, {"x"}}},
    {LIBRARY_FUNCTION, "expand_dims", "expand_dims(x, axis)", EFFECT_PURE, {2, 2, 2, false, {"x", "axis"}}},
    {LIBRARY_FUNCTION, "debug", "debug(x)", EFFECT_PURE, {1, 1, 1, false, {"x"}}},
    {LIBRARY_FUNCTION, "range", "range(limit)", EFFECT_PURE, {1, 1, 1, false, {"limit"}}},
    {LIBRARY_FUNCTION, "max", "max(x, *, axis=none)", EFFECT_PURE, {2, 1, 1, false, {"x", "axis"}}},
    {LIBRARY_FUNCTION,
     "sum",
     "sum(x, axis=none, keepdims=false)",
     EFFECT_PURE,
     {3, 1, 2, false, {"x", "axis", "keepdims"}}},
    {LIBRARY_FUNCTION, "randn", "randn(shape, dtype=f32)", EFFECT_ACTION, {2, 1, 2, false, {"shape", "dtype"}}},
    {LIBRARY_FUNCTION, "print", "print(...values, end=\"\\n\")", EFFECT_ACTION, {2, 0, 0, true, {"values", "end"}}},
};
enum { NAME_COUNT = sizeof names / sizeof *names };

static bool is_text(const char *known, const char *text, size_t length) {
    return strlen(known) == length && memcmp(known, text, length) == 0;
}

static int find(void *context, const char *name, size_t length) {
    (void)context;
    for (int id = 0; id < NAME_COUNT; id++)
        if (is_text(names[id].name, name, length))
            return id;
    return -1;
}

static const LibraryName *describe(void *context, int id) {
    (void)context;
    return &names[id];
}

static const char *name_of(void *context, int id) {
    return describe(context, id)->name;
}

static const char *global_name(void *context, size_t index) {
    (void)context;
    return index == 0 ? "args" : NULL;
}

static bool is_global(void *context, const char *name, size_t length) {
    return is_text(global_name(context, 0), name, length);
}

static Import import(void *context, const Source *importer, const char *path) {
    (void)context, (void)importer, (void)path;
    return (Import){.status = COMPILE_REJECTED, .problem = "there are no files here"};
}

static void report(void *context, const Diagnostic *diagnostic) {
    FILE *out = context;
    Location place = source_locate(diagnostic->source, diagnostic->span.offset);
    fprintf(out, "%s%s%u:%u %s", ftell(out) ? "\n" : "", diagnostic->severity == SEVERITY_WARNING ? "warning " : "",
            place.line, place.column, diagnostic->cause);
    if (diagnostic->note) {
        place = source_locate(diagnostic->source, diagnostic->note_span.offset);
        fprintf(out, " [%u:%u %s]", place.line, place.column, diagnostic->note);
    }
    if (diagnostic->hint)
        fprintf(out, " (%s)", diagnostic->hint);
}

static void list_instruction(const VmInstruction *instruction, FILE *out) {
    const OpcodeInfo *info = &opcode_info[instruction->opcode];
    fputs(info->name, out);
    for (int i = 0; i < INSTRUCTION_OPERANDS; i++) {
        int operand = instruction_operand(instruction, i);
        if (info->operands[i] == OPERAND_LIBRARY)
            fprintf(out, " %s", names[operand].name);
        else if (info->operands[i] != OPERAND_UNUSED)
            fprintf(out, " %d%s", operand, instruction->flags & MOVE_A << i ? "'" : "");
    }
}

static void list_code(const Program *program, Compiled *compiled) {
    const Prototype *prototype = &program->prototypes[program->prototype_count > 1];
    compiled->instructions = prototype->length;
    compiled->registers = prototype->register_count;
    FILE *out = fmemopen(compiled->code, sizeof compiled->code, "w");
    for (int i = 0; i < prototype->length && i < COMPILED_TEXT_MAX; i++) {
        fputs(i ? "; " : "", out);
        list_instruction(&prototype->code[i], out);
    }
    fclose(out);
}

Compiled test_compile(SourceKind kind, const char *text) {
    static const LibraryTable library = {NULL, NAME_COUNT, find, name_of, describe};
    Compiled compiled = {0};
    FILE *messages = fmemopen(compiled.messages, sizeof compiled.messages, "w");
    CompileOptions options = {kind, &test_allocator, &library, messages, is_global, global_name, NULL, report, import};
    if (kind == SOURCE_MODULE)
        options.is_global = NULL;
    Source source = {"test.tsl", text, strlen(text)};
    Program *program;
    compiled.status = compile_source(&source, &options, &program);
    fclose(messages);
    if (program)
        list_code(program, &compiled);
    compile_free(program);
    return compiled;
}

void assert_messages(SourceKind kind, const Expected *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Compiled compiled = test_compile(kind, cases[i].text);
        ck_assert_msg(strcmp(compiled.messages, cases[i].messages) == 0, "%s\n    gives: %s\n  and not: %s",
                      cases[i].text, compiled.messages, cases[i].messages);
        bool is_error = cases[i].messages[0] && strncmp(cases[i].messages, "warning ", strlen("warning ")) != 0;
        ck_assert_int_eq(compiled.status, is_error ? COMPILE_REJECTED : COMPILE_OK);
    }
}
