// The scheduler: it decides which element-wise calls and reductions share a kernel, and which values are stored.
//
// An element-wise call is deferred: its result gets a node and no buffer. Deferred calls form chains, and a chain runs
// as one kernel when something needs a value. A plan is made by this same scheduler, on a backend that records.
#ifndef TENSOR_COMPILE_SCHEDULE_H
#define TENSOR_COMPILE_SCHEDULE_H

#include "tensor/graph/node.h"

// Smaller results are computed at once: they stay in the cache, so fusing would not repay its bookkeeping.
enum { DEFER_MIN_SIZE = 8192 };

static inline bool ts_is_deferred(const Tensor *tensor) {
    if (ts_is_computed(tensor) || tensor->symbolic || !tensor->origin)
        return false;
    const Node *node = ts_node(tensor);
    return node->whole && node->call.op->opcode;
}

// For an element-wise call. Strings are counted, so they never lie in a kernel's scratch memory.
static inline bool ts_should_defer(const Call *call, const Tensor *out) {
    bool repays = out->size >= DEFER_MIN_SIZE || ts_backend->records;
    return repays && call->in[call->count - 1]->dtype != TS_STR;
}

// Runs an element-wise call on computed inputs now.
bool ts_schedule_step(const Call *call, Tensor *out);

// Prepares for an element-wise call to be deferred. It computes the inputs that cannot join the chain of `out`, or that
// would make the chain too long or have it hold too much memory.
bool ts_schedule_defer(const Call *call, const Tensor *out);

// Computes those of the tensors that are deferred, in shared kernels where they fit. Some may be NULL.
bool ts_schedule_compute(Tensor *const *tensors, size_t count);

// Runs a reduction, together with the chain of its input. `moved` says that the caller has no further use for that.
bool ts_schedule_fold(const Call *call, Tensor *out, bool moved);

#endif
