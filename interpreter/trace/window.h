// Windows: slices such as `x[i:i + 3]` or `x[i * n:(i + 1) * n]`, whose start is symbolic but whose length is not.
#ifndef INTERPRETER_TRACE_WINDOW_H
#define INTERPRETER_TRACE_WINDOW_H

#include "interpreter/trace/tracer.h"

// Sets `span` to `stop - start` if both are symbolic and that is a positive constant, and otherwise to 0. It fails if
// that depends on an input that can be pinned. `tracer` may be NULL.
bool window_span(const Tracer *tracer, Value start, Value stop, int64_t *span);

// Marks those among the subscripts of the instruction that is about to run, in its registers.
bool windows_mark(Vm *vm);

#endif
