// Regular expressions, on PCRE2.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "stdlib/text/text.h"
#include "tensor/core/utf8.h"

// Compiling to machine code pays only for at least this much text.
enum { JIT_FROM_BYTES = 2048, JIT_STACK_START = 32 << 10, JIT_STACK_MAX = 256 << 20, MESSAGE_MAX = 256 };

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
    PCRE2_UCHAR message[MESSAGE_MAX];
    pcre2_get_error_message(code, message, sizeof message);
    return ts_fail("%s", (const char *)message);
}

// Without machine code or the address space for its stack, which the system may refuse, matching is only slower.
static void speed_up(Pattern *pattern) {
    pattern->stack = pcre2_jit_stack_create(JIT_STACK_START, JIT_STACK_MAX, pattern->memory);
    if (pattern->stack && pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE) == 0)
        pcre2_jit_stack_assign(pattern->context, NULL, pattern->stack);
}

// The pattern must be freed even if this fails.
static bool pattern_compile(Pattern *pattern, const String *source) {
    *pattern = (Pattern){.memory = pcre2_general_context_create(allocate, release, NULL)};
    pcre2_compile_context *context = pattern->memory ? pcre2_compile_context_create(pattern->memory) : NULL;
    if (!context)
        return false;
    int code;
    size_t offset, length = ts_string_length(source);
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

// Searches valid UTF-8. `*found` is then the match's start and end, or NULL.
static bool search(const Pattern *pattern, const char *text, size_t length, size_t at, uint32_t options,
                   const size_t **found) {
    int code = pcre2_match(pattern->code, (PCRE2_SPTR)text, length, at, options | PCRE2_NO_UTF_CHECK, pattern->match,
                           pattern->context);
    *found = code >= 0 ? pcre2_get_ovector_pointer(pattern->match) : NULL;
    if (code >= 0 || code == PCRE2_ERROR_NOMATCH)
        return ts_keep_going();
    fail_with(code);
    ts_error_prefix("gave up matching %s: ", TS_QUOTE(text, length));
    return false;
}

// No match can cross a byte that is not UTF-8, so each valid stretch is searched by itself. This adds every match to
// `all`, or without that stops at the first.
static bool scan(const Pattern *pattern, const String *subject, TextList *all, bool *any) {
    const char *text = ts_string_bytes(subject);
    size_t total = ts_string_length(subject);
    *any = false;
    for (size_t start = 0, length; start <= total; start += length + 1) {
        length = ts_utf8_valid_prefix(text + start, total - start);
        uint32_t edges = (start > 0 ? PCRE2_NOTBOL : 0) | (start + length < total ? PCRE2_NOTEOL : 0), again = 0;
        const size_t *found;
        for (size_t at = 0;; at = found[1]) {
            if (!search(pattern, text + start, length, at, edges | again, &found))
                return false;
            if (!found)
                break;
            *any = true;
            if (!all)
                return true;
            if (!text_list_add(all, text + start + found[0], found[1] > found[0] ? found[1] - found[0] : 0))
                return false;
            again = found[1] <= found[0] ? PCRE2_NOTEMPTY_ATSTART : 0;
        }
    }
    return true;
}

static Value builtin_matches(Invocation *call) {
    String *source;
    const Tensor *subjects = text_argument(call, 0);
    Tensor *out =
        subjects && arg_string(call, 1, &source) ? ts_tmp(ts_new(ts_strong(TS_BOOL), &subjects->shape)) : NULL;
    if (!out)
        return FAILED;
    Pattern pattern;
    bool ok = pattern_compile(&pattern, source);
    size_t seen = 0;
    for (int64_t i = 0; ok && i < out->size; i++) {
        const String *subject = ((String **)subjects->data)[i];
        if (seen < JIT_FROM_BYTES && (seen += ts_string_length(subject)) >= JIT_FROM_BYTES)
            speed_up(&pattern);
        ok = scan(&pattern, subject, NULL, (bool *)out->data + i);
    }
    pattern_free(&pattern);
    return ok ? value_tensor(ts_retain(out)) : FAILED;
}

static Value builtin_find_all(Invocation *call) {
    String *subject, *source;
    if (!arg_string(call, 0, &subject) || !arg_string(call, 1, &source))
        return FAILED;
    Pattern pattern;
    TextList all = {0};
    bool ok = pattern_compile(&pattern, source), any;
    if (ok && ts_string_length(subject) >= JIT_FROM_BYTES)
        speed_up(&pattern);
    ok = ok && scan(&pattern, subject, &all, &any);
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
