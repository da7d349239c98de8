// The scheduler: it decides which element-wise calls and reductions share a kernel, and which values are stored.
//
// An element-wise call is deferred: its result gets a node and no buffer. Deferred calls form chains, and a chain runs
// as one kernel when something needs a value. A plan is made by this same scheduler, on a backend that records.
//
// On large tensors some other calls *wait* in the same way: reductions of rows, products, views, and calls that make a
// tensor of pieces. What has one in its deferred history is *staged*, and runs as a pipeline (ir/pipeline.h).
#ifndef TENSOR_COMPILE_SCHEDULE_H
#define TENSOR_COMPILE_SCHEDULE_H

#include "tensor/graph/node.h"

// Smaller results are computed at once: they stay in the cache, so fusing would not repay its bookkeeping.
enum { DEFER_MIN_SIZE = 8192 };

static inline bool ts_is_deferred(const Tensor *tensor) {
    if (ts_is_computed(tensor) || tensor->symbolic || !tensor->origin)
        return false;
    const Node *node = ts_node(tensor);
    return node->whole && !node->call.op->lazy && !tensor->is_tuple;
}

static inline bool ts_is_staged(const Tensor *tensor) {
    return ts_is_deferred(tensor) && ts_node(tensor)->staged;
}

static inline bool ts_has_staged_input(const Call *call) {
    for (int i = 0; i < call->count; i++)
        if (ts_is_staged(call->in[i]))
            return true;
    return false;
}

// For an element-wise call. Strings are counted, so they never lie in a kernel's scratch memory.
static inline bool ts_should_defer(const Call *call, const Tensor *out) {
    bool repays = out->size >= DEFER_MIN_SIZE || ts_backend->records || ts_has_staged_input(call);
    return repays && call->in[call->count - 1]->dtype != TS_STR;
}

// Tensors of fewer bytes stay in the cache from one kernel to the next. Only tests change it.
extern size_t ts_min_tiled_bytes;

// A quick test that most calls which are not element-wise fail.
static inline bool ts_might_wait(const Call *call, const Tensor *out) {
    if (call->count == 0)
        return false;
    const Tensor *x = call->in[0];
    return (size_t)ts_max(x->size, out->size) * sizeof(double) >= ts_min_tiled_bytes || ts_is_staged(x);
}

// Decides whether such a call waits, and prepares for that.
bool ts_schedule_wait(const Call *call, Tensor *out, bool *waits);

// Whether a call that `updates` is one that waits if its part is deferred, and is then not made in place.
bool ts_update_may_wait(const Call *call);

// Computes the waiting tensors that alone keep a large one alive. It comes before a large result is allocated.
bool ts_schedule_make_room(void);

// Has the tensors that are waiting now computed only when they are needed, as they must be once the body of a loop or a
// branch is being recorded.
void ts_schedule_let_wait(void);

// A deferred tensor has got its node, or a node that is `listed` is being settled or freed.
void ts_schedule_note(Tensor *tensor);
void ts_schedule_forget(const Node *node);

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
