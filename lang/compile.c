// Takes a source through every stage.
#include "lang/compile.h"

#include <assert.h>
#include <string.h>

#include "lang/emit/emitter.h"
#include "lang/emit/verify.h"
#include "lang/syntax/parser.h"

static CompileJob job_begin(const Source *source, const CompileOptions *options) {
    return (CompileJob){.source = source, .options = options, .arena.allocator = options->allocator};
}

static CompileStatus job_end(CompileJob *job) {
    CompileStatus status = COMPILE_OK;
    if (job->arena.failed)
        status = COMPILE_NO_MEMORY;
    else if (job->errors)
        status = COMPILE_REJECTED;
    arena_free(&job->arena);
    return status;
}

typedef struct {
    AstNode **items;
    size_t count, capacity;
} ImportList;

static void gather_imports(CompileJob *job, AstNode *node, ImportList *imports) {
    if (node->kind == NODE_IMPORT &&
        arena_grow(&job->arena, &imports->items, &imports->capacity, imports->count, sizeof(AstNode *)))
        imports->items[imports->count++] = node;
    FOR_EACH_CHILD (child, node)
        gather_imports(job, child, imports);
}

static void load_import(CompileJob *job, AstNode *statement) {
    const AstNode *path = statement->last;
    Import *import = JOB_NEW(job, Import);
    if (!import)
        return;
    statement->import = import;
    if (strlen(path->symbol->text) < path->symbol->length)
        *import = (Import){.status = COMPILE_REJECTED, .problem = "a path cannot have a NUL in it"};
    else
        *import = job->options->import(job->options->context, job->source, path->symbol->text);
    if (import->status == COMPILE_OK)
        return;
    if (import->status == COMPILE_NO_MEMORY)
        job->arena.failed = true;
    else if (import->problem)
        job_error(job, path->span, import->problem, import->hint);
    else
        job->errors++; // The module's own errors have been reported.
}

// They are gathered first, so that the depth of one source's tree does not add to the depth of the next.
static bool load_imports(CompileJob *job, AstNode *tree) {
    ImportList imports = {0};
    gather_imports(job, tree, &imports);
    for (size_t i = 0; i < imports.count && !job_failed(job); i++)
        load_import(job, imports.items[i]);
    return !job_failed(job);
}

// The program takes the builder's arena over, and keeps it in a piece of itself.
static Program *assemble(ProgramBuilder *builder, const CompileJob *job) {
    Program *program = arena_alloc(&builder->arena, 1, sizeof *program);
    Arena *storage = arena_alloc(&builder->arena, 1, sizeof *storage);
    if (!program || !storage)
        return NULL;
    *storage = builder->arena;
    *program = (Program){.prototypes = builder->prototypes,
                         .prototype_count = (int)builder->prototype_count,
                         .constants = builder->constants,
                         .constant_count = (int)builder->constant_count,
                         .exports = builder->exports,
                         .exports_at = builder->exports_at,
                         .default_float = job->default_float,
                         .source = job->source,
                         .storage = storage};
    return program;
}

// Each stage runs only if those before it found nothing wrong. `unfinished` is as for `parse`.
static Program *run_stages(CompileJob *job, ProgramBuilder *builder, bool *unfinished) {
    AstNode *tree = parse(job, unfinished);
    if (!tree)
        return NULL;
    if (!load_imports(job, tree))
        return NULL;
    TopLevel top;
    if (!check(job, tree, &top))
        return NULL;
    if (!emit_top_level(job, builder, tree, &top))
        return NULL;
    return assemble(builder, job);
}

CompileStatus compile_source(const Source *source, const CompileOptions *options, Program **program) {
    CompileJob job = job_begin(source, options);
    ProgramBuilder builder = {.arena.allocator = options->allocator};
    bool unfinished = false;
    *program = run_stages(&job, &builder, options->kind == SOURCE_ENTRY ? &unfinished : NULL);
    job.arena.failed |= builder.arena.failed;
    if (*program)
        bytecode_verify(*program);
    else
        arena_free(&builder.arena);
    CompileStatus status = job_end(&job);
    if (unfinished)
        return COMPILE_UNFINISHED;
    assert((status == COMPILE_OK) == (*program != NULL));
    return status;
}

void compile_free(Program *program) {
    if (!program)
        return;
    Arena arena = *(Arena *)program->storage; // a copy, since the original lies in what is freed
    arena_free(&arena);
}

bool compile_is_unfinished(const Source *source, const Allocator *allocator) {
    CompileOptions options = {.allocator = allocator};
    CompileJob job = job_begin(source, &options);
    bool unfinished = false;
    parse(&job, &unfinished);
    job_end(&job);
    return unfinished;
}

CompileStatus compile_dump_ast(const Source *source, const CompileOptions *options, FILE *stream) {
    CompileJob job = job_begin(source, options);
    const AstNode *tree = parse(&job, NULL);
    if (tree)
        ast_dump(&job, tree, stream);
    return job_end(&job);
}
