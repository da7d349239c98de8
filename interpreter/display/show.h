// Values as text: literals, and Python's format specs.
#ifndef INTERPRETER_DISPLAY_SHOW_H
#define INTERPRETER_DISPLAY_SHOW_H

#include "interpreter/display/console.h"
#include "interpreter/display/terminal.h"
#include "interpreter/values/value.h"

typedef enum { SHOW_WHOLE, SHOW_ELIDED } ShowLength;

// Long values are elided only on a terminal.
static inline ShowLength show_length_for(const Outlet *outlet) {
    return outlet_is_terminal(outlet) ? SHOW_ELIDED : SHOW_WHOLE;
}

// Writes a value on one line as it would be written in a program: `[1, 2]`, `{a: 1.5, b: ("x", none)}`. What has no
// literal is described in angle brackets. SHOW_ELIDED leaves out the middle of whatever is long.
bool show_literal(Sink *out, Value value, ShowLength length);

// As show_literal, but a single string is written as it is. This is what `print` and `to_text` do.
bool show_text(Sink *out, Value value, ShowLength length);

// Writes the hole of an f-string, with its spec, which may be empty. The spec applies to each element of a tensor or
// tree.
bool show_formatted(Sink *out, Value value, const char *spec, size_t spec_length);

// As show_literal with SHOW_ELIDED, in the terminal's colours.
bool show_inked(Sink *out, Value value, const Terminal *terminal);

// Whether a key can be written without quotes.
bool show_is_name(const char *text, size_t length);

// A record's key, in quotes unless it is a name.
void show_key(Sink *out, const String *key);

// What ends the literal of a record or a tuple. A tuple of one item needs its comma.
const char *show_closing_bracket(Value node);

// A dtype and a shape, as `f32[2, 3]`, or `f32` for rank 0.
void show_tensor_type(Sink *out, DType dtype, const Shape *shape);

Ink show_ink_of(DType dtype, const void *element);

// A short literal for a message. It never fails, and SHOW(value) lasts to the end of the expression.
typedef struct {
    char text[128];
} BriefText;
BriefText show_brief(Value value);
#define SHOW(value) (show_brief(value).text)

#endif
