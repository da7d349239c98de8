// Products of integers, booleans and complex numbers, in plain loops.
#include <complex.h>

#include "tensor/backend/cpu/isa/products/blocks.h"

// The block of b that is packed.
enum { PLAIN_DEPTH = 32, PLAIN_ROW_BYTES = 512 };

// Signed integers wrap just as unsigned ones do, so they share these. The factor 1U keeps narrow ones from becoming
// int.
#define MULTIPLY_ADD(sum, x, y) ((sum) + 1U * (x) * (y))
#define NAME ISA_FAMILY(multiply_u8)
#define Element uint8_t
#include "tensor/backend/cpu/isa/products/plain.inc"
#define NAME ISA_FAMILY(multiply_u16)
#define Element uint16_t
#include "tensor/backend/cpu/isa/products/plain.inc"
#define NAME ISA_FAMILY(multiply_u32)
#define Element uint32_t
#include "tensor/backend/cpu/isa/products/plain.inc"
#define NAME ISA_FAMILY(multiply_u64)
#define Element uint64_t
#include "tensor/backend/cpu/isa/products/plain.inc"
#undef MULTIPLY_ADD

#define MULTIPLY_ADD(sum, x, y) ((sum) + (x) * (y))
#define NAME ISA_FAMILY(multiply_c64)
#define Element float complex
#include "tensor/backend/cpu/isa/products/plain.inc"
#define NAME ISA_FAMILY(multiply_c128)
#define Element double complex
#include "tensor/backend/cpu/isa/products/plain.inc"
#undef MULTIPLY_ADD

#define MULTIPLY_ADD(sum, x, y) ((sum) | ((x) & (y)))
#define NAME ISA_FAMILY(multiply_bool)
#define Element uint8_t
#include "tensor/backend/cpu/isa/products/plain.inc"
#undef MULTIPLY_ADD
