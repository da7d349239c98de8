// Which deferred tensors share a pipeline, which of their rows a tile needs, and which of them are stored.
//
// Whatever cannot take part is an *obstacle*. It is computed first, and is then a leaf.
#include "tensor/backend/primitives/index.h"
#include "tensor/backend/primitives/shape.h"
#include "tensor/compile/schedule_parts.h"

enum {
    // The rows that neighbouring tiles both compute may have this many bytes.
    MAX_OVERLAP_BYTES = 16 << 10,
    // A value with this many times fewer elements than the widest costs next to nothing to store.
    SMALL_RATIO = 16,
};

typedef struct {
    TiledGraph graph;
    uint64_t walk;
    Tensor *obstacle;
} Search;

enum { NO_MEMBER = -1 };

int64_t ts_piece_start(const Call *call, int i, int axis) {
    if (call->op->primitive == PRIM_PUT)
        return i == 0 ? 0 : ((const Selection *)call->attrs)->start[axis];
    int64_t start = 0;
    for (int k = 0; k < i && axis == ((const ConcatAttrs *)call->attrs)->axis; k++)
        start += ts_dim(call->in[k], axis);
    return start;
}

// ---- Members

static bool agree_before(const Tensor *a, const Tensor *b, int end) {
    if (ts_rank(a) < end || ts_rank(b) < end)
        return false;
    for (int axis = 0; axis < end; axis++)
        if (ts_dim(a, axis) != ts_dim(b, axis))
            return false;
    return true;
}

// Whether the results of tiles can be folded once more.
static bool folds_by_parts(const Call *call, int axis) {
    const FoldAxes *axes = call->attrs;
    FoldId fold = call->op->fold;
    return (fold == FOLD_SUM || fold == FOLD_MAX || fold == FOLD_MIN) && axes->first <= axis && axis < axes->end;
}

// Whether a call can be computed a few rows at a time. Only the root may fold the rows themselves.
static bool can_tile(const Call *call, const Tensor *out, int axis, bool is_root) {
    Role role = ts_role_of(call->op);
    if (role == ROLE_FOLD) {
        const FoldAxes *axes = call->attrs;
        return !axes->earlier && call->in[0]->size > 0 && (axes->first > axis || (is_root && folds_by_parts(call, axis)));
    }
    if (ts_rank(out) <= axis || out->size == 0)
        return false;
    if (role == ROLE_PRODUCT)
        return axis == ts_rank(out) - 2;
    for (int i = 0; role == ROLE_PIECES && i < call->count; i++)
        if (!agree_before(call->in[i], out, axis))
            return false;
    return true;
}

// Whether the rows of a result come from the same rows of a deferred input, or from ones at a fixed distance.
static bool shares_rows(const Call *call, const Tensor *out, const Tensor *input, int axis) {
    Role role = ts_role_of(call->op);
    if (role == ROLE_STEP || role == ROLE_PRODUCT)
        return ts_rank(input) == ts_rank(out) && agree_before(input, out, axis + 1);
    return true;
}

// Finds where a view lies in its base. Gives false unless each of its rows lies within one row there, in order.
static bool locate_view(TiledGraph *graph, TiledMember *member) {
    const TiledMember *source = &graph->members[member->inputs[0]];
    const Tensor *view = member->tensor;
    const Tensor *base = graph->members[source->base].tensor;
    int axis = graph->axis;
    if (source->role == ROLE_LEAF || !agree_before(view, base, axis))
        return false;
    for (int i = 0; i <= axis; i++)
        if (view->strides[i] != base->strides[i] && (i == axis || ts_dim(view, i) > 1))
            return false;

    int64_t offset = 0;
    Tensor header = *view;
    if (member->call->op->view)
        member->call->op->view(member->call, &header, &offset);
    int64_t row_size = base->strides[axis];
    offset += source->shift * row_size + source->offset;
    member->base = source->base;
    member->shift = offset / row_size;
    member->offset = offset % row_size;
    int64_t least = member->offset;
    int64_t greatest = member->offset;
    for (int i = axis + 1; i < ts_rank(view); i++) {
        int64_t span = (ts_dim(view, i) - 1) * view->strides[i];
        least += ts_min(span, 0);
        greatest += ts_max(span, 0);
    }
    return least >= 0 && greatest < row_size && member->shift + ts_dim(view, axis) <= ts_dim(base, axis);
}

static int blame(Search *search, Tensor *obstacle) {
    search->obstacle = obstacle;
    return NO_MEMBER;
}

static int append(TiledGraph *graph, TiledMember member) {
    assert(graph->count <= IR_MAX_VALUES);
    member.base = graph->count;
    member.reach = (Reach){INT64_MAX, INT64_MIN};
    graph->members[graph->count] = member;
    return graph->count++;
}

static int join(Search *search, Tensor *tensor);

static int join_call(Search *search, const Call *call, Tensor *out) {
    TiledGraph *graph = &search->graph;
    TiledMember member = {.tensor = out, .call = call, .role = ts_role_of(call->op)};
    for (int i = 0; i < call->count; i++) {
        if (!ts_is_computed(call->in[i]) && !shares_rows(call, out, call->in[i], graph->axis))
            return blame(search, call->in[i]);
        int input = join(search, call->in[i]);
        if (input == NO_MEMBER)
            return NO_MEMBER;
        member.inputs[i] = (uint8_t)input;
        graph->members[input].uses++;
    }
    int position = append(graph, member);
    if (member.role == ROLE_VIEW && !locate_view(graph, &graph->members[position]))
        return blame(search, out);
    const Tensor *space = member.role == ROLE_FOLD ? call->in[0] : out;
    if (!graph->widest || space->size > graph->widest->size)
        graph->widest = space;
    return position;
}

// Adds a tensor and what it needs, and gives its position, or NO_MEMBER on meeting an obstacle. No history is let grow
// too long for a pipeline.
static int join(Search *search, Tensor *tensor) {
    TiledGraph *graph = &search->graph;
    if (ts_is_computed(tensor)) {
        for (int i = 0; i < graph->count; i++)
            if (graph->members[i].tensor == tensor)
                return i;
        return append(graph, (TiledMember){.tensor = tensor, .role = ROLE_LEAF});
    }
    assert(ts_is_deferred(tensor));
    Node *node = ts_node(tensor);
    if (node->walk == search->walk)
        return node->index;
    if (!can_tile(&node->call, tensor, graph->axis, false))
        return blame(search, tensor);
    node->index = join_call(search, &node->call, tensor);
    node->walk = search->walk;
    return node->index;
}

// ---- Rows

static void extend(Reach *reach, Reach needed, int64_t shift) {
    reach->before = ts_min(reach->before, needed.before + shift);
    reach->after = ts_max(reach->after, needed.after + shift);
}

static void reach_inputs(TiledGraph *graph, const TiledMember *member) {
    if (member->role == ROLE_VIEW) {
        if (member->reach.before <= member->reach.after)
            extend(&graph->members[member->base].reach, member->reach, member->shift);
        return;
    }
    for (int k = 0; k < ts_member_inputs(member); k++) {
        int64_t start = member->role == ROLE_PIECES ? ts_piece_start(member->call, k, graph->axis) : 0;
        extend(&graph->members[member->inputs[k]].reach, member->reach, -start);
    }
}

static bool find_reaches(Search *search) {
    TiledGraph *graph = &search->graph;
    graph->members[graph->count - 1].reach = (Reach){0, 0};
    for (int i = graph->count - 1; i >= 0; i--) {
        TiledMember *member = &graph->members[i];
        if (member->role != ROLE_LEAF && member->role != ROLE_VIEW) {
            int64_t row_bytes = ts_row_size(member->tensor, graph->axis) * ts_dtype_size(member->tensor->dtype);
            if (member->reach.after - member->reach.before > MAX_OVERLAP_BYTES / row_bytes) {
                search->obstacle = member->tensor;
                return false;
            }
        }
        reach_inputs(graph, member);
    }
    return true;
}

// ---- What is stored

// Whether the tiles compute each of its rows exactly once.
static bool can_store(const TiledGraph *graph, const TiledMember *member) {
    Reach reach = member->reach;
    return reach.before == reach.after && reach.before <= 0 &&
           graph->rows + reach.after >= ts_dim(member->tensor, graph->axis);
}

static Demand demand_for(const TiledMember *member) {
    return (Demand)ts_max(member->demand, ts_demand_for(member->tensor, member->uses));
}

// For a member that outlives the run. A step can be computed again by any chain, and so is stored as it is by one. For
// anything else that takes another pipeline, so it is stored unless it is too large to be sure that this pays.
static bool should_store(const TiledGraph *graph, const TiledMember *member) {
    const Tensor *tensor = member->tensor;
    if (tensor->size <= graph->widest->size / SMALL_RATIO && tensor->size < UNCACHED_SIZE)
        return true;
    Demand demand = demand_for(member);
    bool reducing = graph->members[graph->count - 1].tensor->size <= tensor->size / 2;
    if (member->role == ROLE_STEP && !member->is_viewed)
        return member->demand == DEMAND_CERTAIN || ts_is_worth_storing(tensor, demand, reducing);
    if (member->role == ROLE_PIECES && reducing)
        return ts_is_worth_storing(tensor, demand, reducing);
    return tensor->size < UNCACHED_SIZE || ts_node(tensor)->scope || demand == DEMAND_CERTAIN ||
           ts_is_worth_storing(tensor, DEMAND_POSSIBLE, reducing);
}

// A member that is stored or dies lets go of the inputs that its gradient does not need.
static void let_go_of_inputs(TiledGraph *graph, const TiledMember *member) {
    const Node *node = ts_node(member->tensor);
    for (int k = 0; k < ts_member_inputs(member); k++) {
        TiledMember *input = &graph->members[member->inputs[k]];
        if (!ts_node_keeps_input(node, k))
            input->freed_refs++;
        else if (member->role == ROLE_PRODUCT)
            input->demand = DEMAND_CERTAIN;
    }
}

// What is not stored can be computed again, so the outputs take at most half of the memory that is left.
static bool choose_stored(Search *search) {
    TiledGraph *graph = &search->graph;
    size_t room = ts_backend->spare_bytes(ts_backend) / 2;
    TiledMember *root = &graph->members[graph->count - 1];
    root->is_stored = true;
    if (root->tensor->origin)
        let_go_of_inputs(graph, root);
    for (TiledMember *member = root - 1; member >= graph->members; member--) {
        Tensor *tensor = member->tensor;
        if (member->role == ROLE_LEAF)
            continue;
        bool survives = member->freed_refs < tensor->refs || ts_node_keeps_output(ts_node(tensor));
        if (survives && member->role == ROLE_VIEW) {
            TiledMember *source = &graph->members[member->inputs[0]];
            source->demand = (Demand)ts_max(source->demand, ts_min(demand_for(member), DEMAND_POSSIBLE));
            source->is_viewed = true;
        } else if (survives) {
            member->is_stored = ts_bytes(tensor) <= room && should_store(graph, member);
        }
        if (member->is_stored && !can_store(graph, member)) {
            search->obstacle = tensor;
            return false;
        }
        if (member->is_stored)
            room -= ts_bytes(tensor);
        if (member->is_stored || !survives)
            let_go_of_inputs(graph, member);
    }
    return true;
}

// A step is computed inside the stages that use it only if they go through the same elements.
static void choose_stages(TiledGraph *graph) {
    for (int i = 0; i < graph->count; i++) {
        TiledMember *member = &graph->members[i];
        member->ends_stage = member->role > ROLE_VIEW || i == graph->count - 1;
        for (int k = 0; k < ts_member_inputs(member); k++) {
            TiledMember *input = &graph->members[member->inputs[k]];
            bool same_shape = member->role == ROLE_FOLD ||
                              (member->role == ROLE_STEP && ts_shape_equal(&member->tensor->shape, &input->tensor->shape));
            bool same_rows = member->reach.before == input->reach.before && member->reach.after == input->reach.after;
            if (input->role == ROLE_STEP && !(same_shape && same_rows))
                input->ends_stage = true;
        }
    }
}

// ---- Running

static bool find_members(Search *search, const Call *call, Tensor *out, int axis, bool moved) {
    TiledGraph *graph = &search->graph;
    graph->axis = axis;
    graph->rows = ts_dim(call->op->fold ? call->in[0] : out, axis);
    graph->widest = NULL;
    graph->count = 0;
    search->walk = ts_new_walk();
    int root = join_call(search, call, out);
    if (root == NO_MEMBER)
        return false;
    // A fold that runs at once has no node to hold its input.
    if (!out->origin) {
        TiledMember *input = &graph->members[graph->members[root].inputs[0]];
        input->uses -= !moved;
        input->freed_refs = moved;
    }
    return find_reaches(search) && choose_stored(search);
}

// Otherwise there is only a chain, or a primitive on computed inputs.
static bool needs_pipeline(const TiledGraph *graph) {
    const TiledMember *root = &graph->members[graph->count - 1];
    for (const TiledMember *member = graph->members; member < root; member++)
        if (member->ends_stage || (member->role == ROLE_STEP && root->role > ROLE_FOLD))
            return true;
    if (root->role != ROLE_FOLD)
        return root->role == ROLE_PIECES && root->call->op->updates;
    const FoldAxes *axes = root->call->attrs;
    bool is_chain = graph->members[root->inputs[0]].role == ROLE_STEP;
    return is_chain && ts_has_short_last_axis(&graph->widest->shape, graph->axis, axes->first);
}

static void conclude(const TiledGraph *graph) {
    for (int i = 0; i < graph->count; i++) {
        const TiledMember *member = &graph->members[i];
        if (member->role != ROLE_LEAF && member->tensor->origin)
            ts_count_pass(ts_node(member->tensor));
    }
    // Inputs come first, so settling a member can free only those that have been dealt with.
    for (int i = 0; i < graph->count; i++)
        if (graph->members[i].is_stored && graph->members[i].tensor->origin)
            ts_node_settle(graph->members[i].tensor);
}

static TilesOutcome run_along(Search *search, const Call *call, Tensor *out, int axis, bool moved) {
    while (!find_members(search, call, out, axis, moved)) {
        Tensor *obstacle = ts_retain(search->obstacle);
        bool ok = ts_compute(obstacle);
        ts_release(obstacle);
        if (!ok)
            return TILES_FAILED;
    }
    choose_stages(&search->graph);
    if (!needs_pipeline(&search->graph))
        return TILES_DECLINED;
    TilesOutcome outcome = ts_run_stages(&search->graph);
    if (outcome == TILES_RAN)
        conclude(&search->graph);
    return outcome;
}

// A product is cut between the rows of its matrices. This gives that axis for one below the call, or else 0.
static int product_axis(const Call *call, const Tensor *out, uint64_t walk) {
    if (call->op->primitive == PRIM_MATMUL)
        return ts_rank(out) - 2;
    int axis = 0;
    for (int i = 0; i < call->count && axis == 0; i++) {
        const Tensor *input = call->in[i];
        if (!ts_is_staged(input) || ts_node(input)->walk == walk)
            continue;
        ts_node(input)->walk = walk;
        axis = product_axis(ts_call(input), input, walk);
    }
    return axis;
}

// The search is on the heap, since pipelines can wait for each other as deeply as a history is long.
TilesOutcome ts_run_tiled(const Call *call, Tensor *out, bool moved) {
    if (ts_is_view(call->op))
        return TILES_DECLINED;
    Search *search = ts_alloc(sizeof *search);
    if (!search)
        return TILES_FAILED;
    int axis = product_axis(call, out, ts_new_walk());
    if (!can_tile(call, out, axis, true))
        axis = 0;
    TilesOutcome outcome = TILES_DECLINED;
    for (; outcome == TILES_DECLINED && axis <= PIPELINE_MAX_AXIS && can_tile(call, out, axis, true); axis++)
        outcome = run_along(search, call, out, axis, moved);
    ts_free(search);
    return outcome;
}
