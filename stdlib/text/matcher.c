#include "stdlib/text/matcher.h"

#include "tensor/core/text/utf8.h"

enum {
    MIN_JIT_BYTES = 2048, // compiling to machine code pays only for at least this much text
    MIN_JIT_STACK = 32 << 10,
    MAX_JIT_STACK = 256 << 20,
    MAX_MESSAGE_BYTES = 256,
};

static void *allocate(size_t bytes, void *context) {
    (void)context;
    return ts_alloc(bytes);
}

static void release(void *block, void *context) {
    (void)context;
    ts_free(block);
}

// If the memory ran out, the allocator has said so already.
static void fail_with(int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return;
    PCRE2_UCHAR message[MAX_MESSAGE_BYTES];
    pcre2_get_error_message(code, message, sizeof message);
    ts_error_set(TS_INVALID, "%s", (const char *)message);
}

// PCRE2's table of names is sorted. Each entry is a group's number in two bytes, the higher first, and then its name.
static bool name_groups(Pattern *pattern) {
    uint32_t count, entry_bytes;
    PCRE2_SPTR entry;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &pattern->group_count);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_bytes);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMETABLE, &entry);
    pattern->groups = ts_alloc_zeroed((size_t)pattern->group_count + 1, sizeof *pattern->groups);
    if (!pattern->groups)
        return false;
    const char *previous_name = "";
    uint32_t previous = 0;
    for (uint32_t i = 0; i < count; i++, entry += entry_bytes) {
        uint32_t number = (uint32_t)entry[0] << 8 | entry[1];
        const char *name = (const char *)entry + 2;
        if (strcmp(name, previous_name) == 0)
            pattern->groups[previous].namesake = number;
        else
            pattern->groups[number].name = name;
        previous_name = name;
        previous = number;
    }
    return true;
}

bool pattern_compile(Pattern *pattern, const String *source) {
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
    return name_groups(pattern);
}

void pattern_free(Pattern *pattern) {
    ts_free(pattern->groups);
    pcre2_code_free(pattern->code);
    pcre2_general_context_free(pattern->memory);
}

// Without machine code, which the system may refuse, matching is only slower.
void pattern_expect_bytes(Pattern *pattern, size_t bytes) {
    if (pattern->tried_machine_code || bytes < MIN_JIT_BYTES)
        return;
    pattern->tried_machine_code = true;
    pattern->has_machine_code = pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE) == 0;
}

uint32_t pattern_find_group(const Pattern *pattern, TextSpan name) {
    for (uint32_t number = 1; number <= pattern->group_count; number++) {
        const char *known = pattern->groups[number].name;
        if (known && strlen(known) == name.length && memcmp(known, name.bytes, name.length) == 0)
            return number;
    }
    return 0;
}

bool matcher_open(Matcher *matcher, const Pattern *pattern) {
    *matcher = (Matcher){.pattern = pattern,
                         .match = pcre2_match_data_create_from_pattern(pattern->code, pattern->memory),
                         .context = pcre2_match_context_create(pattern->memory)};
    if (!matcher->match || !matcher->context)
        return false;
    matcher->offsets = pcre2_get_ovector_pointer(matcher->match);
    return true;
}

void matcher_close(Matcher *matcher) {
    pcre2_jit_stack_free(matcher->stack);
    pcre2_match_context_free(matcher->context);
    pcre2_match_data_free(matcher->match);
    *matcher = (Matcher){0};
}

static const char *end_of(TextSpan text) {
    return text.bytes + text.length;
}

static void start_run(Matcher *matcher, const char *start) {
    matcher->run = (TextSpan){start, ts_utf8_valid_prefix(start, (size_t)(end_of(matcher->subject) - start))};
    matcher->at = 0;
    matcher->after_empty = false;
}

void matcher_start(Matcher *matcher, TextSpan subject) {
    // Machine code needs address space for its stack. If the system refuses that, the pattern is interpreted.
    if (matcher->pattern->has_machine_code && !matcher->tried_stack) {
        matcher->tried_stack = true;
        matcher->stack = pcre2_jit_stack_create(MIN_JIT_STACK, MAX_JIT_STACK, matcher->pattern->memory);
        pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
    }
    matcher->subject = subject;
    matcher->last_end = subject.bytes;
    start_run(matcher, subject.bytes);
}

static MatchResult search_run(const Matcher *matcher) {
    TextSpan run = matcher->run;
    uint32_t options = PCRE2_NO_UTF_CHECK;
    // `^` and `$` must not match where the subject goes on.
    if (run.bytes > matcher->subject.bytes)
        options |= PCRE2_NOTBOL;
    if (end_of(run) < end_of(matcher->subject))
        options |= PCRE2_NOTEOL;
    if (matcher->after_empty)
        options |= PCRE2_NOTEMPTY_ATSTART;
    if (!matcher->stack)
        options |= PCRE2_NO_JIT;
    int code = pcre2_match(matcher->pattern->code, (PCRE2_SPTR)run.bytes, run.length, matcher->at, options,
                           matcher->match, matcher->context);
    if (code < 0 && code != PCRE2_ERROR_NOMATCH) {
        fail_with(code);
        ts_error_prefix("gave up matching %s: ", TS_QUOTE(run.bytes, run.length));
        return MATCH_FAILED;
    }
    if (!ts_keep_going())
        return MATCH_FAILED;
    return code >= 0 ? MATCH_FOUND : MATCH_NONE;
}

static void skip_to(Matcher *matcher, const char *place) {
    matcher->skipped = (TextSpan){matcher->last_end, (size_t)ts_max(place - matcher->last_end, 0)};
}

MatchResult matcher_next(Matcher *matcher) {
    MatchResult result = search_run(matcher);
    while (result == MATCH_NONE && end_of(matcher->run) < end_of(matcher->subject)) {
        start_run(matcher, end_of(matcher->run) + 1);
        result = search_run(matcher);
    }
    if (result != MATCH_FOUND) {
        skip_to(matcher, end_of(matcher->subject));
        return result;
    }
    TextSpan match = matcher_group(matcher, 0);
    skip_to(matcher, match.bytes);
    matcher->at = matcher->offsets[1];
    matcher->last_end = matcher->run.bytes + matcher->at;
    matcher->after_empty = match.length == 0;
    return MATCH_FOUND;
}

static bool took_part(const Matcher *matcher, uint32_t number) {
    assert(number <= matcher->pattern->group_count);
    return matcher->offsets[2 * (size_t)number] != PCRE2_UNSET;
}

TextSpan matcher_group(const Matcher *matcher, uint32_t number) {
    if (!took_part(matcher, number))
        return (TextSpan){matcher->subject.bytes, 0};
    const size_t *ends = &matcher->offsets[2 * (size_t)number];
    // With `\K` in a lookahead, a match can end before it starts.
    return (TextSpan){matcher->run.bytes + ends[0], ends[1] > ends[0] ? ends[1] - ends[0] : 0};
}

TextSpan matcher_named_group(const Matcher *matcher, uint32_t number) {
    const PatternGroup *groups = matcher->pattern->groups;
    while (!took_part(matcher, number) && groups[number].namesake)
        number = groups[number].namesake;
    return matcher_group(matcher, number);
}
