// The `pretty` format: values laid out for a person at a terminal.
#ifndef INTERPRETER_DISPLAY_PRETTY_H
#define INTERPRETER_DISPLAY_PRETTY_H

#include "interpreter/display/terminal.h"
#include "interpreter/values/value.h"

// Writes whole lines that fit the terminal. Text in the value cannot send it control sequences.
bool pretty_write(Sink *out, Value value, const Terminal *terminal);

// Writes one line, as for an element of a dataset.
bool pretty_write_line(Sink *out, Value value, const Terminal *terminal);

// Writes a value's kind, with its dtypes and shapes: `f32[2, 3]`, `{w: f32[3], step: i64}`. No data is read.
void pretty_write_type(Sink *out, Value value);

#endif
