// What the parts of the scheduler share.
//
// schedule.c fuses chains of element-wise calls. The other three handle the *staged* tensors, which have a row
// reduction, a product, a view or a tensor made of pieces somewhere in their deferred history: schedule_waiting.c
// decides which such calls are deferred, schedule_tiles.c what shares a pipeline, and schedule_stages.c builds that.
#ifndef TENSOR_COMPILE_SCHEDULE_PARTS_H
#define TENSOR_COMPILE_SCHEDULE_PARTS_H

#include "tensor/compile/ir/pipeline.h"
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

// A large value that only nodes keep alive.
static inline bool ts_is_orphan(const Tensor *tensor) {
    const Buffer *buffer = tensor->buffer;
    return buffer && buffer->bytes >= DEFER_MIN_SIZE * sizeof(float) && buffer->refs == 1 && !ts_program_holds(tensor);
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

// ---- Pipelines

// The leaves, and the deferred calls by what they do.
typedef enum { ROLE_LEAF, ROLE_STEP, ROLE_VIEW, ROLE_FOLD, ROLE_PRODUCT, ROLE_PIECES } Role;

Role ts_role_of(const Op *op);

// The most parts that a deferred concatenation has.
enum { MAX_PIECES = 8 };

typedef struct {
    Tensor *tensor;
    const Call *call; // NULL for a leaf
    Role role;
    uint8_t inputs[MAX_PIECES];
    Reach reach; // empty for a view that only other views use
    // The member whose memory it lies in, which is itself but for a view, and its first row and element there.
    int base;
    int64_t shift, offset;
    uint32_t uses;       // references to it that the other members have
    uint32_t freed_refs; // references to it that will be gone after the run
    Demand demand;       // that reaches it through a view, or from the gradient of a product
    bool is_viewed;
    bool is_stored;   // as an output
    bool ends_stage;  // whether a stage is made for it; other steps are computed by the stages that need them
} TiledMember;

// The deferred tensors that share a pipeline and the computed ones that they read. Inputs come first, and the root last.
typedef struct {
    int axis;
    int64_t rows;
    const Tensor *widest; // of the deferred members
    int count;
    TiledMember members[IR_MAX_VALUES + 1];
} TiledGraph;

static inline int ts_member_inputs(const TiledMember *member) {
    return member->call ? member->call->count : 0;
}

// The elements in one row of a tensor.
static inline int64_t ts_row_size(const Tensor *tensor, int axis) {
    return ts_shape_product(&tensor->shape, axis + 1, ts_rank(tensor));
}

// Where input i starts along an axis of a tensor that is made of pieces.
int64_t ts_piece_start(const Call *call, int i, int axis);

// Whether a stage that reduces a tensor of this shape from the axis `first` on would gain by swapping its last two axes.
bool ts_has_short_last_axis(const Shape *shape, int axis, int first);

typedef enum { TILES_RAN, TILES_DECLINED, TILES_FAILED } TilesOutcome;

// Builds the pipeline, and runs it unless its tiles would be too large. The stored members are then computed.
TilesOutcome ts_run_stages(const TiledGraph *graph);

// Computes the result of a call, and settles it if it has a node, unless a pipeline is of no use to it. Either way,
// some of what is deferred below it may be computed. `moved` is as for ts_schedule_fold.
TilesOutcome ts_run_tiled(const Call *call, Tensor *out, bool moved);

#endif
