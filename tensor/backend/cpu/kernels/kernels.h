// The table of kernels for the instruction set in use.
//
// Kernels are loops over raw memory that run on the calling thread, and neither allocate nor fail. They come in
// families. The family `name` declares its structure in kernels/name.h, and a name.c under isa/, which is compiled once
// per instruction set, defines it as ISA_FAMILY(name).
#ifndef TENSOR_BACKEND_CPU_KERNELS_KERNELS_H
#define TENSOR_BACKEND_CPU_KERNELS_KERNELS_H

#include <stdbool.h>

typedef struct {
    const char *isa;
#define FAMILY(name, Type) const struct Type *name;
#include "tensor/backend/cpu/kernels/families.inc"
#undef FAMILY
} Kernels;

// The best set that the processor has, unless ts_select_isa chose another.
extern const Kernels *ts_kernels;

// Chooses "baseline", "avx2" or "avx512". Fails if the name is unknown or the processor lacks the set.
bool ts_select_isa(const char *name);

// The sets that this processor can run, from the baseline up; NULL past the last.
const Kernels *ts_supported_kernels(int index);

#endif
