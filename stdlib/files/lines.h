// A text as a vector of its lines.
#ifndef STDLIB_FILES_LINES_H
#define STDLIB_FILES_LINES_H

#include "tensor/core/tensor.h"
#include "tensor/formats/io/input.h"

// The lines that are left, in UTF-8 and without their ends. The input is ready, as after read_prepare.
Tensor *read_as_lines(Input *input);

#endif
