// A quick way through the steps of a loop that work on single numbers, for before it has native code or if it gets
// none.
//
// Consecutive such steps form a *section*, which is translated to a list of instructions. Going through the backend
// takes ten times as long as one of those.
#ifndef TENSOR_COMPILE_SCALAR_CODE_H
#define TENSOR_COMPILE_SCALAR_CODE_H

#include "tensor/compile/plan_parts.h"

typedef struct ScalarInstruction ScalarInstruction;

// One block for ts_free, with its instructions.
struct ScalarSection {
    size_t end; // the step after its last
    uint64_t work;
    ScalarInstruction *instructions;
};

// Gives the first step of each section its translation. The plan is for the CPU, and has been placed.
bool ts_translate_sections(Plan *plan);

// Gives the step at which to go on: the end, or a check that is going to fail.
size_t ts_run_section(const ScalarSection *section);

#endif
