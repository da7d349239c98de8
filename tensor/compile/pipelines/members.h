// The tensors that share a pipeline.
//
// waiting.c decides which calls are deferred for one, views.c does away with some views, and members.c decides which of
// the rest run together. stages.c and pieces.c
// turn them into stages, and tiles.c cuts the rows into tiles and runs them.
#ifndef TENSOR_COMPILE_PIPELINES_MEMBERS_H
#define TENSOR_COMPILE_PIPELINES_MEMBERS_H

#include "tensor/compile/ir/pipeline.h"
#include "tensor/compile/schedule_parts.h"

// The leaves, and the deferred calls by what they do. A concatenation and an update of a box are made of *pieces*.
typedef enum { ROLE_LEAF, ROLE_STEP, ROLE_VIEW, ROLE_FOLD, ROLE_PRODUCT, ROLE_PIECES } Role;

Role ts_role_of(const Op *op);

// A fold that runs at once is a member besides all that a history can have.
enum { MAX_MEMBERS = IR_MAX_VALUES + 1, MAX_PIECES = 8 };

typedef struct {
    Tensor *tensor;
    const Call *call; // NULL for a leaf
    Role role;
    uint8_t inputs[MAX_PIECES];
    Reach reach; // empty for a view that only other views use
    // The member in whose memory it lies, and its first row and element there. That is itself, but for a view, and for
    // a step that is computed straight into the tensor of which it is a piece.
    int base;
    int64_t shift, offset;
    uint32_t uses;       // references to it that the other members have
    uint32_t freed_refs; // references to it that will be gone after the run
    Demand demand;       // that reaches it through a view, or from the gradient of a product
    bool is_root, is_viewed, reads_pieces;
    bool is_stored;  // as an output
    bool ends_stage; // whether a stage is made for it; other steps are computed by the stages that need them
} TiledMember;

// The deferred tensors that share a pipeline and the computed ones that they read. Inputs come first, and a root last.
typedef struct {
    int axis;
    int64_t rows;
    const Tensor *widest; // of those that a stage goes through
    int count;
    TiledMember members[MAX_MEMBERS];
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

// Whether a stage that folds a tensor of this shape, from the axis `first` on, gains by swapping its last two axes.
bool ts_has_short_last_axis(const Shape *shape, int axis, int first);

// A chain that a view is moved through has at most this many leaves, which may each become one more.
enum { MAX_MOVED_LEAVES = 4 };

// Does so for the views below a call whose chains nothing else uses. `walk` is a new one.
bool ts_move_views_to_leaves(const Call *call, uint64_t walk);

// Builds the pipeline, and runs it unless its tiles would be too large. The stored members are then computed.
TilesOutcome ts_run_stages(const TiledGraph *graph);

#endif
