// Element-wise functions of text: the one loop that broadcasts their operands, and that works on repeated text once.
#ifndef STDLIB_TEXT_MAPPING_H
#define STDLIB_TEXT_MAPPING_H

#include "stdlib/text/text.h"

enum { TEXT_MAX_OPERANDS = 3 };

// One element of each operand.
typedef struct {
    TextSpan text[TEXT_MAX_OPERANDS];
    int64_t integer[TEXT_MAX_OPERANDS];
    Tensor *result; // the whole of it
    void *state;    // what text_map was given
} TextOperands;

typedef struct {
    const char *kinds; // a letter for each of the first arguments: `s` for strings and `i` for integers
    ElementType result;
    // Equal operands must give equal results, since it may be called once for all of them.
    bool (*apply)(const TextOperands *in, void *out);
} TextMapping;

Value text_map(Invocation *call, const TextMapping *mapping, void *state);

// For rows that need no state: {.signature = "text.trim(s)", TEXT_MAPPING("s", TS_STR, false, map_trim), …}
Value builtin_text_map(Invocation *call);
#define TEXT_MAPPING(kinds, dtype, weak, apply) \
    .function = builtin_text_map, .data = (&(const TextMapping){kinds, {dtype, weak}, apply})

// Takes over a new string, which may be NULL, as the result of `apply`.
static inline bool text_store(void *out, String *string) {
    *(String **)out = string;
    return string != NULL;
}

#endif
