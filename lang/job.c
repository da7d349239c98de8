// What every stage shares while one source is compiled.
#include "lang/job.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

enum { FIRST_BUCKETS = 64, MAX_EXCERPT_BYTES = 40, MAX_MESSAGES = 10 };

// FNV-1a.
static uint32_t hash_of(const char *text, size_t length) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619U;
    return hash;
}

static void insert(Symbol **buckets, size_t count, Symbol *symbol) {
    symbol->next_in_bucket = buckets[symbol->hash & (count - 1)];
    buckets[symbol->hash & (count - 1)] = symbol;
}

static bool add_buckets(CompileJob *job) {
    size_t count = job->bucket_count ? 4 * job->bucket_count : FIRST_BUCKETS;
    Symbol **buckets = arena_alloc(&job->arena, count, sizeof(Symbol *));
    if (!buckets)
        return false;
    for (size_t i = 0; i < job->bucket_count; i++) {
        Symbol *symbol = job->buckets[i];
        while (symbol) {
            Symbol *next = symbol->next_in_bucket;
            insert(buckets, count, symbol);
            symbol = next;
        }
    }
    job->buckets = buckets;
    job->bucket_count = count;
    return true;
}

Symbol *job_symbol(CompileJob *job, const char *text, size_t length) {
    if (job->symbol_count == job->bucket_count && !add_buckets(job))
        return NULL;
    uint32_t hash = hash_of(text, length);
    Symbol *symbol = job->buckets[hash & (job->bucket_count - 1)];
    for (; symbol; symbol = symbol->next_in_bucket)
        if (symbol->hash == hash && symbol->length == length && memcmp(symbol->text, text, length) == 0)
            return symbol;
    symbol = JOB_NEW(job, Symbol);
    const char *copy = arena_string(&job->arena, text, length);
    if (!symbol || !copy)
        return NULL;
    *symbol = (Symbol){.text = copy, .length = (uint32_t)length, .hash = hash};
    insert(job->buckets, job->bucket_count, symbol);
    job->symbol_count++;
    return symbol;
}

const char *job_format(CompileJob *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        return "";
    char *text = arena_alloc(&job->arena, (size_t)length + 1, 1);
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

const char *job_excerpt(CompileJob *job, SourceSpan span) {
    assert((size_t)span.offset + span.length <= job->source->length);
    const char *text = job->source->text + span.offset;
    uint32_t length = 0;
    for (; length < span.length; length++) {
        if (text[length] == '\n' || text[length] == '\r')
            break;
        if (length >= MAX_EXCERPT_BYTES && !source_is_continuation(text[length]))
            break;
    }
    return job_format(job, "%.*s%s", (int)length, text, length < span.length ? "…" : "");
}

bool job_report(CompileJob *job, Diagnostic diagnostic) {
    unsigned *count = diagnostic.severity == SEVERITY_ERROR ? &job->errors : &job->warnings;
    diagnostic.source = job->source;
    ++*count;
    if (*count <= MAX_MESSAGES && !job->arena.failed && job->options->report)
        job->options->report(job->options->context, &diagnostic);
    return false;
}

bool job_error(CompileJob *job, SourceSpan span, const char *cause, const char *hint) {
    return job_report(job, (Diagnostic){.severity = SEVERITY_ERROR, .span = span, .cause = cause, .hint = hint});
}

bool job_wants_errors(const CompileJob *job) {
    return job->errors < MAX_MESSAGES && !job->arena.failed;
}
