// Output from traced code. Text that shows a symbolic value is made, and printed, when the graph runs.
#ifndef INTERPRETER_TRACE_OUTPUT_H
#define INTERPRETER_TRACE_OUTPUT_H

#include "interpreter/library/library.h"

// A symbolic string for a hole of an f-string, or ABSENT if the value has nothing symbolic in it.
Value output_format(Value value, Value spec);

// A symbolic string of these parts.
Value output_join(const Value *parts, size_t count);

// A symbolic string for the element of a known vector at a symbolic position, which is in range; and its parts again.
typedef struct {
    Tensor *vector, *position;
} Pick;

Value output_pick(Value vector, Value position);
bool output_is_pick(Value value, Pick *pick);

// Runs a library function whose row has TRACING_OUTPUT, or under a tracer has the graph run it.
Value output_run(Invocation *call);

#endif
