// Regular expressions, on PCRE2. Any bytes can be searched: no match crosses one that is not UTF-8.
#ifndef STDLIB_TEXT_MATCHER_H
#define STDLIB_TEXT_MATCHER_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "stdlib/text/text.h"

// With `(?J)`, several groups can have one name. One of them then holds it, and starts a chain of the others.
typedef struct {
    const char *name;
    uint32_t namesake; // the number of the next in the chain, or 0
} PatternGroup;

// Threads can share a pattern, each with a matcher of its own.
typedef struct {
    pcre2_general_context *memory;
    pcre2_code *code;
    uint32_t group_count;
    PatternGroup *groups; // by number; 0 is the whole match
    bool tried_machine_code, has_machine_code;
} Pattern;

// The pattern must be freed even if this fails. A zeroed one may be freed too.
bool pattern_compile(Pattern *pattern, const String *source);
void pattern_free(Pattern *pattern);

// Compiles the pattern to machine code, if so much text repays that. No other thread may be using it.
void pattern_expect_bytes(Pattern *pattern, size_t bytes);

// The number of the group that holds a name, or 0.
uint32_t pattern_find_group(const Pattern *pattern, TextSpan name);

typedef struct {
    const Pattern *pattern;
    pcre2_match_data *match;
    const size_t *offsets; // of the last match: the start and the end of each group, within `run`
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    bool tried_stack;

    TextSpan subject;
    TextSpan run;     // the longest stretch of valid UTF-8 around the place of the search
    size_t at;        // that place, within the run
    bool after_empty; // the last match was empty, and must not be found again
    // The text between the last match and the one before, or the subject's start. After MATCH_NONE, the rest.
    TextSpan skipped;
    const char *last_end;
} Matcher;

// The matcher must be closed even if this fails. A zeroed one may be closed too.
bool matcher_open(Matcher *matcher, const Pattern *pattern);
void matcher_close(Matcher *matcher);

typedef enum { MATCH_FAILED, MATCH_FOUND, MATCH_NONE } MatchResult;

// The matches of a subject, which is borrowed, come from left to right and without overlap.
void matcher_start(Matcher *matcher, TextSpan subject);
MatchResult matcher_next(Matcher *matcher);

// What a group of the last match took, as a part of the subject. It is empty if the group took no part.
TextSpan matcher_group(const Matcher *matcher, uint32_t number);

// Likewise for a group that holds a name: the first in its chain that took part.
TextSpan matcher_named_group(const Matcher *matcher, uint32_t number);

#endif
