// Deferred element-wise calls. They form chains, and a chain runs as one fused pass when a value is needed.
#ifndef TENSOR_COMPILE_DEFER_H
#define TENSOR_COMPILE_DEFER_H

#include "tensor/graph/node.h"

// Smaller results are computed at once: they stay in the cache, so fusing would not repay its bookkeeping.
enum { DEFER_MIN_SIZE = 8192 };

static inline bool ts_is_deferred(const Tensor *tensor) {
    return !tensor->data && !tensor->symbolic && tensor->origin && ts_node(tensor)->whole &&
           ts_node(tensor)->call.op->opcode;
}

// Whether values that could be computed again may be stored: they would take at most half of the memory that is left.
bool ts_defer_has_room(size_t bytes);

// Computes those inputs of an element-wise call that cannot join the chain of its result `out`, or that would make the
// chain too long or have it hold too much memory.
bool ts_defer_prepare(const Call *call, const Tensor *out);

// Computes a deferred tensor.
bool ts_defer_compute(Tensor *tensor);

// Computes those of the tensors that are deferred, in shared passes where they fit. Some may be NULL.
bool ts_defer_compute_all(Tensor *const *tensors, size_t count);

// Runs a reduction, together with the chain of its input if that is deferred.
bool ts_defer_fold(const Call *call, Tensor *out);

// For a formula that reads a tensor twice: called between the two passes, it makes them count as one, so that the
// second does not take the tensor for a value that is worth storing.
void ts_defer_discount_pass(Tensor *tensor);

#endif
