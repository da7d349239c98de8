// Windows: slices such as `x[i:i + 3]` or `x[i * n:(i + 1) * n]`, whose start is symbolic but whose length is not.
#ifndef INTERPRETER_TRACE_WINDOW_H
#define INTERPRETER_TRACE_WINDOW_H

#include "interpreter/trace/tracer.h"

// Marks those among the subscripts of the instruction that is about to run, in its registers. It fails if a length
// depends on an input that can be pinned.
bool windows_mark(Vm *vm);

#endif
