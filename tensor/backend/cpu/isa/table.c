#include "tensor/backend/cpu/isa/isa.h"
#include "tensor/backend/cpu/kernels/kernels.h"

#define QUOTE_(word) #word
#define QUOTE(word) QUOTE_(word)

#define FAMILY(name, Type) extern const struct Type ISA_FAMILY(name);
#include "tensor/backend/cpu/kernels/families.inc"
#undef FAMILY

const Kernels ISA_FAMILY(table) = {
    .isa = QUOTE(ISA),
#define FAMILY(name, Type) .name = &ISA_FAMILY(name),
#include "tensor/backend/cpu/kernels/families.inc"
#undef FAMILY
};
