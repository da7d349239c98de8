// The functions of the `text` namespace that take a regular expression, but for `extract`.
#include <stdlib.h>

#include "stdlib/text/mapping.h"
#include "stdlib/text/matcher.h"
#include "tensor/core/text/utf8.h"

// A pattern with the one matcher that uses it.
typedef struct {
    Pattern pattern;
    Matcher matcher;
    size_t bytes; // of the subjects so far
} PatternSearch;

// Takes the pattern from the second argument. The search must be closed even if this fails.
static bool open_search(PatternSearch *search, const Invocation *call) {
    *search = (PatternSearch){0};
    String *source;
    if (!arg_string(call, 1, &source) || !pattern_compile(&search->pattern, source))
        return false;
    return matcher_open(&search->matcher, &search->pattern);
}

static void close_search(PatternSearch *search) {
    matcher_close(&search->matcher);
    pattern_free(&search->pattern);
}

static Matcher *start_search(PatternSearch *search, TextSpan subject) {
    search->bytes += subject.length;
    pattern_expect_bytes(&search->pattern, search->bytes);
    matcher_start(&search->matcher, subject);
    return &search->matcher;
}

static bool map_matches(const TextOperands *in, void *out) {
    MatchResult result = matcher_next(start_search(in->state, in->text[0]));
    *(bool *)out = result == MATCH_FOUND;
    return result != MATCH_FAILED;
}

static Value builtin_matches(Invocation *call) {
    PatternSearch search;
    Value result = FAILED;
    if (open_search(&search, call))
        result = text_map(call, &(TextMapping){"s", ts_weak(TS_BOOL), map_matches}, &search);
    close_search(&search);
    return result;
}

static bool list_matches(Matcher *matcher, TextList *matches) {
    for (;;) {
        MatchResult result = matcher_next(matcher);
        if (result != MATCH_FOUND)
            return result == MATCH_NONE;
        TextSpan match = matcher_group(matcher, 0);
        if (!text_list_add(matches, match.bytes, match.length))
            return false;
    }
}

static bool list_parts_between(Matcher *matcher, TextList *parts) {
    for (;;) {
        MatchResult result = matcher_next(matcher);
        if (result == MATCH_FAILED || !text_list_add(parts, matcher->skipped.bytes, matcher->skipped.length))
            return false;
        if (result == MATCH_NONE)
            return true;
    }
}

static Value list_with(Invocation *call, bool (*list)(Matcher *matcher, TextList *items)) {
    String *subject;
    if (!arg_string(call, 0, &subject))
        return FAILED;
    PatternSearch search;
    TextList items = {0};
    bool ok = open_search(&search, call);
    if (ok)
        ok = list(start_search(&search, text_of(subject)), &items);
    close_search(&search);
    return text_list_finish(&items, ok);
}

static Value builtin_find_all(Invocation *call) {
    return list_with(call, list_matches);
}

static Value builtin_split_at(Invocation *call) {
    return list_with(call, list_parts_between);
}

// A replacement is a list of these: text as it stands, and then perhaps a group of the match.
typedef struct {
    TextSpan literal;
    enum { NO_GROUP, GROUP_BY_NUMBER, GROUP_BY_NAME } kind;
    uint32_t group;
} ReplacementPart;

typedef struct {
    PatternSearch search;
    ReplacementPart *parts;
    size_t count, capacity;
    Sink text; // for one result after another
} Substitution;

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

// `written` is the whole of the reference, for the messages.
static bool find_group(const Pattern *pattern, TextSpan name, TextSpan written, ReplacementPart *part) {
    if (name.length > 0 && strspn(name.bytes, DIGITS) >= name.length) {
        unsigned long number = strtoul(name.bytes, NULL, 10);
        if (number > pattern->group_count)
            return ts_fail("the replacement has %s, but the pattern's groups end at %u; `${1}0` puts a digit after a "
                           "group, and `$$` is a dollar sign",
                           TS_QUOTE(written.bytes, written.length), pattern->group_count);
        part->kind = GROUP_BY_NUMBER;
        part->group = (uint32_t)number;
        return true;
    }
    part->kind = GROUP_BY_NAME;
    part->group = pattern_find_group(pattern, name);
    if (part->group == 0)
        return ts_fail("the replacement has %s, but the pattern has no group of that name; `$$` is a dollar sign",
                       TS_QUOTE(written.bytes, written.length));
    return true;
}

// Reads what a `$` starts, and gives its end, or NULL. A NUL follows the text, as it does every string.
static const char *read_reference(const Pattern *pattern, const char *dollar, ReplacementPart *part) {
    TextSpan name = {dollar + 1, 0};
    const char *end;
    if (*name.bytes == '{') {
        name.bytes++;
        name.length = strcspn(name.bytes, "}");
        end = name.bytes + name.length + 1;
        if (end[-1] != '}')
            return ts_fail_null("the replacement has a `${` that no `}` closes; `$$` is a dollar sign");
    } else if (ts_is_one_of(*name.bytes, NAME_CHARACTERS)) {
        name.length = strspn(name.bytes, ts_is_one_of(*name.bytes, DIGITS) ? DIGITS : NAME_CHARACTERS);
        end = name.bytes + name.length;
    } else {
        // Before anything else, or doubled, it stands for itself.
        part->literal.length++;
        return *name.bytes == '$' ? dollar + 2 : dollar + 1;
    }
    if (!find_group(pattern, name, (TextSpan){dollar, (size_t)(end - dollar)}, part))
        return NULL;
    return end;
}

static bool read_replacement(Substitution *substitution, const String *replacement) {
    const char *at = ts_string_bytes(replacement);
    const char *end = at + ts_string_length(replacement);
    while (at < end) {
        if (!ts_reserve(&substitution->parts, &substitution->capacity, substitution->count + 1,
                        sizeof *substitution->parts))
            return false;
        ReplacementPart *part = &substitution->parts[substitution->count++];
        const char *dollar = memchr(at, '$', (size_t)(end - at));
        *part = (ReplacementPart){.literal = {at, (size_t)((dollar ? dollar : end) - at)}};
        if (!dollar)
            return true;
        at = read_reference(&substitution->search.pattern, dollar, part);
        if (!at)
            return false;
    }
    return true;
}

static void write_span(Sink *sink, TextSpan text) {
    ts_sink_write(sink, text.bytes, text.length);
}

static void write_replacement(Substitution *substitution, const Matcher *matcher) {
    for (size_t i = 0; i < substitution->count; i++) {
        const ReplacementPart *part = &substitution->parts[i];
        write_span(&substitution->text, part->literal);
        if (part->kind == GROUP_BY_NUMBER)
            write_span(&substitution->text, matcher_group(matcher, part->group));
        else if (part->kind == GROUP_BY_NAME)
            write_span(&substitution->text, matcher_named_group(matcher, part->group));
    }
}

static bool map_substitute(const TextOperands *in, void *out) {
    Substitution *substitution = in->state;
    Sink *text = &substitution->text;
    text->length = 0;
    Matcher *matcher = start_search(&substitution->search, in->text[0]);
    for (;;) {
        MatchResult result = matcher_next(matcher);
        if (result == MATCH_FAILED)
            return false;
        write_span(text, matcher->skipped);
        if (!ts_sink_ok(text))
            return false;
        if (result == MATCH_NONE)
            return text_store(out, ts_string_new(text->data, text->length));
        write_replacement(substitution, matcher);
    }
}

static Value builtin_substitute(Invocation *call) {
    String *replacement;
    if (!arg_string(call, 2, &replacement))
        return FAILED;
    Substitution substitution = {0};
    Value result = FAILED;
    if (open_search(&substitution.search, call) && read_replacement(&substitution, replacement))
        result = text_map(call, &(TextMapping){"s", ts_strong(TS_STR), map_substitute}, &substitution);
    close_search(&substitution.search);
    ts_free(substitution.parts);
    ts_sink_free(&substitution.text);
    return result;
}

static const LibraryRow rows[] = {
    {.signature = "text.matches(s, pattern)",
     .each_element = true,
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
    {.signature = "text.substitute(s, pattern, replacement)",
     .each_element = true,
     .function = builtin_substitute,
     .doc = "Each string with every match of a regular expression replaced. In `replacement`, `$1` or `${1}` is a "
            "group, `$0` the whole match, `${name}` a named group and `$$` a dollar sign; a backslash is an ordinary "
            "character. A group that took no part is empty.",
     .example = "text.substitute([\"Lovelace, Ada\"], r\"(\\w+), (\\w+)\", \"$2 $1\")",
     .result = "[\"Ada Lovelace\"]"},
    {.signature = "text.split_at(s, pattern)",
     .function = builtin_split_at,
     .doc = "The parts of one string between the matches of a regular expression, as a `str` vector. There is one more "
            "part than there are matches, so a match at either end gives an empty part.",
     .example = "text.split_at(\"a, b;c\", r\"[,;]\\s*\")",
     .result = "[\"a\", \"b\", \"c\"]"},
};
const LibraryTopic patterns_topic = LIBRARY_TOPIC("Text", rows);
