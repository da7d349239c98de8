// The `gather` of CastKernels, which has a file of its own.
#ifndef TENSOR_BACKEND_CPU_ISA_GATHER_H
#define TENSOR_BACKEND_CPU_ISA_GATHER_H

#include <stdint.h>

#include "tensor/backend/cpu/isa/isa.h"

void ISA_FAMILY(gather)(void *out, const void *from, int bytes, int64_t rows, int64_t row_stride, int64_t length,
                        int64_t stride);

#endif
