// Single elements, by the kernels that compute runs of them.
#include <assert.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/host.h"

void ts_compute_element(void *out, IrOpcode opcode, DType dtype, const void *a, const void *b) {
    Loop loop = ts_kernels->elementwise->loop[dtype][opcode];
    assert(loop);
    loop(out, a, b, NULL, 1);
}

void ts_cast_element(void *out, DType to, const void *x, DType from) {
    Loop loop = ts_kernels->cast->cast[from][to];
    assert(loop);
    loop(out, x, NULL, NULL, 1);
}
