// All the loops for one type of factor. factors.c includes this once for each.
#include "tensor/backend/cpu/isa/products/pack.inc"
#include "tensor/backend/cpu/isa/products/tiles.inc"

// These use the packing.
#include "tensor/backend/cpu/isa/products/dots.inc"

#undef K
#undef STORED_BYTES
