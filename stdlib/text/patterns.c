// Regular expressions, on PCRE2.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "stdlib/text/text.h"
#include "tensor/core/utf8.h"

enum {
    MIN_JIT_BYTES = 2048, // compiling to machine code pays only for at least this much text
    MIN_JIT_STACK = 32 << 10,
    MAX_JIT_STACK = 256 << 20,
    MAX_MESSAGE_BYTES = 256,
};

typedef struct {
    pcre2_general_context *memory;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
} Pattern;

static void *allocate(size_t bytes, void *context) {
    (void)context;
    return ts_alloc(bytes);
}

static void release(void *block, void *context) {
    (void)context;
    ts_free(block);
}

static void pattern_free(Pattern *pattern) {
    pcre2_jit_stack_free(pattern->stack);
    pcre2_match_context_free(pattern->context);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    pcre2_general_context_free(pattern->memory);
}

// If the memory ran out, the allocator has said so already.
static bool fail_with(int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return false;
    PCRE2_UCHAR message[MAX_MESSAGE_BYTES];
    pcre2_get_error_message(code, message, sizeof message);
    return ts_fail("%s", (const char *)message);
}

// Without machine code or the address space for its stack, which the system may refuse, matching is only slower.
static void compile_to_machine_code(Pattern *pattern) {
    pattern->stack = pcre2_jit_stack_create(MIN_JIT_STACK, MAX_JIT_STACK, pattern->memory);
    if (pattern->stack && pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE) == 0)
        pcre2_jit_stack_assign(pattern->context, NULL, pattern->stack);
}

// The pattern must be freed even if this fails.
static bool pattern_compile(Pattern *pattern, const String *source) {
    *pattern = (Pattern){.memory = pcre2_general_context_create(allocate, release, NULL)};
    if (!pattern->memory)
        return false;
    pcre2_compile_context *context = pcre2_compile_context_create(pattern->memory);
    if (!context)
        return false;
    int code;
    size_t offset;
    size_t length = ts_string_length(source);
    pattern->code = pcre2_compile((PCRE2_SPTR)ts_string_bytes(source), length,
                                  PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &code, &offset, context);
    pcre2_compile_context_free(context);
    if (!pattern->code) {
        fail_with(code);
        ts_error_prefix("in the pattern %s, at byte %zu: ", TS_QUOTE(ts_string_bytes(source), length), offset);
        return false;
    }
    pattern->match = pcre2_match_data_create(1, pattern->memory);
    pattern->context = pcre2_match_context_create(pattern->memory);
    return pattern->match && pattern->context;
}

// A longest run of valid UTF-8 in a subject. No match can cross another byte, so each is searched by itself.
typedef struct {
    const char *text;
    size_t length;
    uint32_t options; // these keep `^` and `$` from matching where the subject goes on
} Utf8Run;

// `*found` is the start and the end of the first match from `at` on, or NULL.
static bool search(const Pattern *pattern, const Utf8Run *run, size_t at, uint32_t options, const size_t **found) {
    int code = pcre2_match(pattern->code, (PCRE2_SPTR)run->text, run->length, at,
                           run->options | options | PCRE2_NO_UTF_CHECK, pattern->match, pattern->context);
    *found = code >= 0 ? pcre2_get_ovector_pointer(pattern->match) : NULL;
    if (code >= 0 || code == PCRE2_ERROR_NOMATCH)
        return ts_keep_going();
    fail_with(code);
    ts_error_prefix("gave up matching %s: ", TS_QUOTE(run->text, run->length));
    return false;
}

// This adds every match to `all`, or without that stops at the first.
static bool search_run(const Pattern *pattern, const Utf8Run *run, TextList *all, bool *any) {
    size_t at = 0;
    uint32_t options = 0;
    for (;;) {
        const size_t *found;
        if (!search(pattern, run, at, options, &found))
            return false;
        if (!found)
            return true;
        *any = true;
        if (!all)
            return true;
        // With `\K` in a lookahead, a match can end before it starts.
        size_t length = found[1] > found[0] ? found[1] - found[0] : 0;
        if (!text_list_add(all, run->text + found[0], length))
            return false;
        at = found[1];
        // An empty match must not be found again in the same place.
        options = length == 0 ? PCRE2_NOTEMPTY_ATSTART : 0;
    }
}

static bool search_subject(const Pattern *pattern, const String *subject, TextList *all, bool *any) {
    const char *text = ts_string_bytes(subject);
    size_t total = ts_string_length(subject);
    *any = false;
    size_t start = 0;
    while (start <= total && (all || !*any)) {
        Utf8Run run = {text + start, ts_utf8_valid_prefix(text + start, total - start), 0};
        if (start > 0)
            run.options |= PCRE2_NOTBOL;
        if (start + run.length < total)
            run.options |= PCRE2_NOTEOL;
        if (!search_run(pattern, &run, all, any))
            return false;
        start += run.length + 1;
    }
    return true;
}

static bool match_each(Pattern *pattern, const Tensor *subjects, bool *matches) {
    size_t bytes = 0;
    for (int64_t i = 0; i < subjects->size; i++) {
        const String *subject = ((String **)subjects->data)[i];
        size_t before = bytes;
        bytes += ts_string_length(subject);
        if (before < MIN_JIT_BYTES && bytes >= MIN_JIT_BYTES)
            compile_to_machine_code(pattern);
        if (!search_subject(pattern, subject, NULL, &matches[i]))
            return false;
    }
    return true;
}

static Value builtin_matches(Invocation *call) {
    const Tensor *subjects = tmp_text_argument(call, 0);
    String *source;
    if (!subjects || !arg_string(call, 1, &source))
        return FAILED;
    Tensor *out = ts_tmp(ts_new(ts_weak(TS_BOOL), &subjects->shape));
    if (!out)
        return FAILED;
    Pattern pattern;
    bool ok = pattern_compile(&pattern, source);
    if (ok)
        ok = match_each(&pattern, subjects, (bool *)out->data);
    pattern_free(&pattern);
    return ok ? value_tensor(ts_retain(out)) : FAILED;
}

static Value builtin_find_all(Invocation *call) {
    String *subject, *source;
    if (!arg_string(call, 0, &subject) || !arg_string(call, 1, &source))
        return FAILED;
    Pattern pattern;
    TextList all = {0};
    bool ok = pattern_compile(&pattern, source);
    if (ok) {
        if (ts_string_length(subject) >= MIN_JIT_BYTES)
            compile_to_machine_code(&pattern);
        bool any;
        ok = search_subject(&pattern, subject, &all, &any);
    }
    pattern_free(&pattern);
    return text_list_finish(&all, ok);
}

static const LibraryRow rows[] = {
    {.signature = "text.matches(s, pattern)",
     .function = builtin_matches,
     .doc = "Whether a regular expression is found anywhere in each string; `^` and `$` tie it to the ends. The syntax "
            "is PCRE2's, with Unicode classes. A raw string, `r\"…\"`, saves doubling the backslashes.",
     .example = "text.matches([\"a1\", \"b\"], r\"\\d$\")",
     .result = "[true, false]"},
    {.signature = "text.find_all(s, pattern)",
     .function = builtin_find_all,
     .doc = "Every match of a regular expression in one string, from left to right and without overlap, as a `str` "
            "vector. Each is the whole match, whatever groups it has; `\\K` or a lookbehind leaves out its start. The "
            "syntax is PCRE2's, with Unicode classes.",
     .example = "text.find_all(\"lr=0.1 loss=2.5\", r\"=\\K[\\d.]+\")",
     .result = "[\"0.1\", \"2.5\"]"},
};
const LibraryTopic patterns_topic = LIBRARY_TOPIC("Text", rows);
