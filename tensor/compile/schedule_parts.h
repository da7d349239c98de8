// What the two halves of the scheduler share: schedule.c, which fuses chains of element-wise calls, and pipelines/.
#ifndef TENSOR_COMPILE_SCHEDULE_PARTS_H
#define TENSOR_COMPILE_SCHEDULE_PARTS_H

#include "tensor/compile/schedule.h"

enum {
    // A chain may keep this many large tensors alive that nothing else wants. Without a bound, `total = total + x` in a
    // loop would hold every x.
    MAX_ORPHANS = 2,
    // From this many elements a value does not stay in the cache, so storing it costs about as much as recomputing it.
    UNCACHED_SIZE = 4 << 20,
};

static inline bool ts_program_holds(const Tensor *tensor) {
    return tensor->refs > tensor->inner_refs;
}

// The bytes of a large value that only nodes keep alive, and otherwise 0.
static inline size_t ts_orphan_bytes(const Tensor *tensor) {
    const Buffer *buffer = tensor->buffer;
    bool is_large = buffer && buffer->bytes >= DEFER_MIN_SIZE * sizeof(float);
    return is_large && buffer->refs == 1 && !ts_program_holds(tensor) ? buffer->bytes : 0;
}

// Adds up orphans, so as to compare them with the largest of them or the result, if that is larger.
typedef struct {
    size_t total, largest;
} Orphans;

static inline void ts_add_orphan(Orphans *orphans, const Tensor *tensor) {
    size_t bytes = ts_orphan_bytes(tensor);
    orphans->total += bytes;
    if (bytes > orphans->largest)
        orphans->largest = bytes;
}

// The half is for the statistics of rows and the like.
static inline bool ts_are_few(Orphans orphans, size_t most) {
    return orphans.total <= most * orphans.largest + orphans.largest / 2;
}

// A view, or an identity, which is a view of everything.
static inline bool ts_is_view(const Op *op) {
    return op->view || op->identity;
}

// The most values that a call adds to a kernel.
int ts_call_cost(const Call *call);

// Whether a value will be wanted after the kernel.
typedef enum { DEMAND_NONE, DEMAND_POSSIBLE, DEMAND_CERTAIN } Demand;

// `own_refs` are the references that the kernel's own members have to it.
Demand ts_demand_for(const Tensor *tensor, uint32_t own_refs);

// Whether a kernel should store a deferred value that it computes anyway. `reducing` says that its result is smaller.
bool ts_is_worth_storing(const Tensor *tensor, Demand demand, bool reducing);

// Notes that a kernel computes a deferred value.
void ts_count_pass(Node *node);

// Prepares for an element-wise call on a staged input to be deferred, as ts_schedule_defer does.
bool ts_defer_staged(const Call *call, const Tensor *out);

typedef enum { TILES_RAN, TILES_DECLINED, TILES_FAILED } TilesOutcome;

// What a pipeline is to compute: the result of a call, and those of some other tensors that fit in with it.
typedef struct {
    const Call *call;
    Tensor *out;
    bool moved;                // as for ts_schedule_fold
    Tensor *const *companions; // some may be NULL
    size_t companion_count;
} TiledJob;

// Computes the result, and settles it if it has a node, unless a pipeline is of no use to it. Either way, some of what
// is deferred below it may be computed.
TilesOutcome ts_run_tiled(TiledJob job);

#endif
