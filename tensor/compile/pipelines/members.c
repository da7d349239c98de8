// Which deferred tensors share a pipeline, which of their rows a tile needs, and which of them are stored.
//
// Whatever cannot take part is an *obstacle*. It is computed first, and is then a leaf.
#include "tensor/compile/pipelines/members.h"

#include "tensor/backend/primitives/index.h"
#include "tensor/backend/primitives/shape.h"

enum {
    // The rows that neighbouring tiles both compute may have this many bytes.
    MAX_OVERLAP_BYTES = 16 << 10,
    MAX_OVERLAP_OF_PIECES = 8, // rows
    // A value with this many times fewer elements than the widest costs next to nothing to store.
    SMALL_RATIO = 16,
};

typedef struct {
    TiledGraph graph;
    TiledJob job;
    uint64_t walk;
    int cost;         // as that of a chain
    Tensor *obstacle; // after a search has failed; NULL if there were too many members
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
        return !axes->earlier && call->in[0]->size > 0 &&
               (axes->first > axis || (is_root && folds_by_parts(call, axis)));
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

static int append(Search *search, TiledMember member) {
    TiledGraph *graph = &search->graph;
    search->cost += member.call ? ts_call_cost(member.call) : 1;
    if (search->cost > MAX_MEMBERS)
        return blame(search, NULL);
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
    int position = append(search, member);
    if (position == NO_MEMBER)
        return NO_MEMBER;
    if (member.role == ROLE_VIEW && !locate_view(graph, &graph->members[position]))
        return blame(search, out);
    const Tensor *space = member.role == ROLE_FOLD ? call->in[0] : out;
    if (!graph->widest || space->size > graph->widest->size)
        graph->widest = space;
    return position;
}

// Adds a tensor and what it needs, and gives its position, or NO_MEMBER if the search fails.
static int join(Search *search, Tensor *tensor) {
    TiledGraph *graph = &search->graph;
    if (ts_is_computed(tensor)) {
        for (int i = 0; i < graph->count; i++)
            if (graph->members[i].tensor == tensor)
                return i;
        return append(search, (TiledMember){.tensor = tensor, .role = ROLE_LEAF});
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

// Pieces are not computed, but mostly read where they lie, so the length of their rows matters little.
static bool overlaps_too_much(const TiledGraph *graph, const TiledMember *member) {
    if (member->role == ROLE_LEAF || member->role == ROLE_VIEW)
        return false;
    int64_t rows = member->reach.after - member->reach.before;
    int64_t row_bytes = ts_row_size(member->tensor, graph->axis) * ts_dtype_size(member->tensor->dtype);
    return rows > MAX_OVERLAP_BYTES / row_bytes && (member->role != ROLE_PIECES || rows > MAX_OVERLAP_OF_PIECES);
}

static bool find_reaches(Search *search) {
    TiledGraph *graph = &search->graph;
    for (int i = graph->count - 1; i >= 0; i--) {
        TiledMember *member = &graph->members[i];
        if (member->is_root)
            extend(&member->reach, (Reach){0, 0}, 0);
        if (overlaps_too_much(graph, member)) {
            search->obstacle = member->tensor;
            return false;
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

// A node outside the pipeline that holds a value for no gradient's sake is deferred, and is going to need it.
static Demand demand_for(const TiledMember *member) {
    Demand demand = (Demand)ts_max(member->demand, ts_demand_for(member->tensor, member->uses));
    bool is_awaited = member->tensor->refs > member->uses && !ts_node(member->tensor)->scope;
    return demand == DEMAND_NONE && is_awaited ? DEMAND_POSSIBLE : demand;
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
            member->is_stored = member->is_root || (ts_bytes(tensor) <= room && should_store(graph, member));
        }
        if (member->is_stored && !can_store(graph, member)) {
            search->obstacle = tensor;
            return false;
        }
        if (member->is_stored)
            room -= ts_bytes(tensor) < room ? ts_bytes(tensor) : room;
        if (member->is_stored || !survives)
            let_go_of_inputs(graph, member);
    }
    return true;
}

// ---- Stages

// A step that is nothing but a piece is computed in its place.
static void place_piece(TiledGraph *graph, int position, int k) {
    const TiledMember *whole = &graph->members[position];
    TiledMember *piece = &graph->members[whole->inputs[k]];
    if (piece->role != ROLE_STEP || piece->uses > 1 || piece->is_stored || (whole->call->op->updates && k == 0))
        return;
    piece->base = position;
    piece->shift = ts_piece_start(whole->call, k, graph->axis);
    for (int axis = graph->axis + 1; axis < ts_rank(whole->tensor); axis++)
        piece->offset += ts_piece_start(whole->call, k, axis) * whole->tensor->strides[axis];
}

// A step can be computed inside the stage that uses it only if the two go through the same elements. A fold cannot be
// cut into cells, so it takes no step that reads pieces.
static bool can_share_stage(const TiledMember *step, const TiledMember *user) {
    if (step->reach.before != user->reach.before || step->reach.after != user->reach.after)
        return false;
    if (user->role == ROLE_FOLD)
        return !step->reads_pieces;
    return user->role == ROLE_STEP && ts_shape_equal(&user->tensor->shape, &step->tensor->shape);
}

static void choose_stages(TiledGraph *graph) {
    for (int i = 0; i < graph->count; i++) {
        TiledMember *member = &graph->members[i];
        member->reads_pieces = member->role == ROLE_PIECES && !member->is_stored;
        for (int k = 0; k < ts_member_inputs(member); k++) {
            TiledMember *input = &graph->members[member->inputs[k]];
            if (input->role == ROLE_STEP && !can_share_stage(input, member))
                input->ends_stage = true;
            if (member->role == ROLE_PIECES)
                place_piece(graph, i, k);
            else if (member->role <= ROLE_VIEW && !(input->role == ROLE_STEP && input->ends_stage))
                member->reads_pieces |= input->reads_pieces;
        }
        member->ends_stage = member->role > ROLE_VIEW || member->is_root || (member->is_stored && member->reads_pieces);
    }
}

// ---- Running

// An older tensor cannot need the result, which can therefore come last.
static bool is_companion(const Tensor *tensor, const Tensor *out) {
    if (!tensor || !ts_is_deferred(tensor) || ts_is_view(ts_call(tensor)->op))
        return false;
    return ts_shape_equal(&tensor->shape, &out->shape) && ts_node(tensor)->serial < ts_node(out)->serial;
}

static bool mark_root(TiledGraph *graph, int position) {
    if (position != NO_MEMBER)
        graph->members[position].is_root = true;
    return position != NO_MEMBER;
}

static bool join_roots(Search *search) {
    const TiledJob *job = &search->job;
    for (size_t i = 0; i < job->companion_count; i++)
        if (is_companion(job->companions[i], job->out) && !mark_root(&search->graph, join(search, job->companions[i])))
            return false;
    return mark_root(&search->graph, join_call(search, job->call, job->out));
}

static bool find_members(Search *search, int axis) {
    const TiledJob *job = &search->job;
    TiledGraph *graph = &search->graph;
    graph->axis = axis;
    graph->rows = ts_dim(job->call->op->fold ? job->call->in[0] : job->out, axis);
    graph->widest = NULL;
    graph->count = search->cost = 0;
    search->walk = ts_new_walk();
    if (!join_roots(search))
        return false;
    // A fold that runs at once has no node to hold its input.
    if (!job->out->origin) {
        TiledMember *input = &graph->members[graph->members[graph->count - 1].inputs[0]];
        input->uses -= !job->moved;
        input->freed_refs = job->moved;
    }
    return find_reaches(search) && choose_stored(search);
}

// Otherwise there is only a chain, or a primitive on computed inputs.
static bool needs_pipeline(const TiledGraph *graph) {
    const TiledMember *root = &graph->members[graph->count - 1];
    for (const TiledMember *member = graph->members; member < root; member++)
        if (member->role > ROLE_STEP || (member->ends_stage && !member->is_root))
            return true;
    if (root->role == ROLE_PIECES)
        return true;
    if (root->role != ROLE_FOLD)
        return false;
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

static TilesOutcome run_along(Search *search, int axis) {
    while (!find_members(search, axis)) {
        // No history is let grow too long for a pipeline of its own.
        if (!search->obstacle) {
            assert(search->job.companion_count > 0);
            search->job.companion_count = 0;
            continue;
        }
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
TilesOutcome ts_run_tiled(TiledJob job) {
    if (!ts_move_views_to_leaves(job.call, ts_new_walk()))
        return TILES_FAILED;
    int axis = product_axis(job.call, job.out, ts_new_walk());
    if (ts_is_view(job.call->op) || !can_tile(job.call, job.out, axis, true))
        return TILES_DECLINED;
    Search *search = ts_alloc(sizeof *search);
    if (!search)
        return TILES_FAILED;
    search->job = job;
    if (job.call->op->fold)
        search->job.companion_count = 0;
    TilesOutcome outcome = TILES_DECLINED;
    for (; outcome == TILES_DECLINED && axis <= PIPELINE_MAX_AXIS && can_tile(job.call, job.out, axis, true); axis++)
        outcome = run_along(search, axis);
    ts_free(search);
    return outcome;
}
