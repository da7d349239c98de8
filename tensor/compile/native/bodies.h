// Writing the bodies of a plan's loops, with the steps, branches and loops inside them.
#ifndef TENSOR_COMPILE_NATIVE_BODIES_H
#define TENSOR_COMPILE_NATIVE_BODIES_H

#include "tensor/compile/native/writer.h"

// One round of the loop that starts at a step, and all that are left of them.
void ts_write_round(LoopWriter *writer, size_t start);
void ts_write_rounds(LoopWriter *writer, size_t start);

#endif
