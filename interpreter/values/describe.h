// Words for values, and hints about them, for error messages.
#ifndef INTERPRETER_VALUES_DESCRIBE_H
#define INTERPRETER_VALUES_DESCRIBE_H

#include "interpreter/values/value.h"

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

// The name that `type` gives.
const char *value_type(Value value);

// A phrase for messages, such as "an f32 tensor of shape [2, 3]", "the number 3" or "a tuple of 2 items".
// VALUE_DESCRIBE(value) lasts to the end of the expression.
typedef struct {
    char text[sizeof(ShapeText) + 64];
} ValuePhrase;
ValuePhrase value_describe(Value value);
#define VALUE_DESCRIBE(value) (value_describe(value).text)

// Likewise, for where another kind was wanted: a single value is also called a tensor, as `type` calls it.
ValuePhrase value_describe_kind(Value value);
#define VALUE_KIND(value) (value_describe_kind(value).text)

// For an action or a Ref, a HINT that says how to get at its value; otherwise "".
const char *value_hint(Value value);

// The length of an error's message without its hint.
size_t message_cause_length(const char *message);

// Gives the current error this hint, in place of any that it has.
void value_replace_hint(const char *hint);

#endif
