// The stages for concatenations, and for updates of a box, which include padding.
#include <string.h>

#include "tensor/compile/pipelines/stages.h"

// Enough for a stencil in three dimensions.
enum { MAX_CELLS = 27 };

static Box box_of_piece(const Call *call, int k) {
    Box box = {.shape = call->in[k]->shape};
    for (int axis = 0; axis < box.shape.rank; axis++)
        box.start[axis] = ts_piece_start(call, k, axis);
    return box;
}

// Input k of a member, as a stage over a box of that member sees it.
static StageOperand piece_in(const StageBuilder *builder, const TiledMember *member, int k, const Box *box) {
    StageOperand operand = ts_operand_in(builder, member->inputs[k], box);
    for (int axis = 0; axis < box->shape.rank; axis++)
        operand.start[axis] -= ts_piece_start(member->call, k, axis);
    return operand;
}

// ---- Putting the pieces together

// Fills a box of a member from its input k.
static bool add_copy(StageBuilder *builder, int position, int k, const Box *box) {
    const TiledMember *member = &builder->graph->members[position];
    if (ts_shape_product(&box->shape, 0, box->shape.rank) == 0)
        return true;
    ts_begin_stage(builder, box);
    StageOperand sides[] = {piece_in(builder, member, k, box), ts_operand_in(builder, position, box)};
    for (int side = 0; side < 2; side++) {
        ts_ir_add_input(&builder->ir.kernel, member->tensor->dtype, sides[side].strides + builder->graph->axis);
        ts_add_place(builder, &sides[side]);
    }
    return ts_end_stage(builder, STAGE_COPY, member, box);
}

// What an update leaves of the whole is two slabs for each axis, one on either side of the part.
static bool add_margins(StageBuilder *builder, int position) {
    const Call *call = builder->graph->members[position].call;
    Box part = box_of_piece(call, 1);
    Box rest = box_of_piece(call, 0);
    for (int axis = 0; axis < rest.shape.rank; axis++) {
        Box before = rest;
        Box after = rest;
        before.shape.dim[axis] = part.start[axis];
        after.start[axis] = part.start[axis] + part.shape.dim[axis];
        after.shape.dim[axis] -= after.start[axis];
        if (!add_copy(builder, position, 0, &before) || !add_copy(builder, position, 0, &after))
            return false;
        rest.start[axis] = part.start[axis];
        rest.shape.dim[axis] = part.shape.dim[axis];
    }
    return true;
}

static bool is_in_pieces(const StageBuilder *builder, int position) {
    return builder->graph->members[position].role == ROLE_PIECES && !builder->homes[position].is_ready;
}

// Whether input k was computed in its place already.
static bool is_in_place(const TiledGraph *graph, int position, int k) {
    return graph->members[graph->members[position].inputs[k]].base == position;
}

// The member whose pieces have to be dealt with before this one is read.
static int viewed_member(const TiledGraph *graph, int position) {
    return graph->members[position].role == ROLE_VIEW ? graph->members[position].base : position;
}

bool ts_assemble(StageBuilder *builder, int member) {
    int position = viewed_member(builder->graph, member);
    if (!is_in_pieces(builder, position))
        return true;
    const Call *call = builder->graph->members[position].call;
    for (int k = 0; k < call->count; k++)
        if (!ts_assemble(builder, builder->graph->members[position].inputs[k]))
            return false;
    for (int k = call->op->updates; k < call->count; k++) {
        Box box = box_of_piece(call, k);
        if (!is_in_place(builder->graph, position, k) && !add_copy(builder, position, k, &box))
            return false;
    }
    builder->homes[position].is_ready = true;
    return !call->op->updates || add_margins(builder, position);
}

// ---- Cells

Cuts ts_no_cuts(const Shape *shape) {
    Cuts cuts = {.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++) {
        cuts.counts[axis] = 2;
        cuts.at[axis][1] = shape->dim[axis];
    }
    return cuts;
}

int ts_cell_count(const Cuts *cuts) {
    int count = 1;
    for (int axis = 0; axis < cuts->rank; axis++)
        count *= cuts->counts[axis] - 1;
    return count;
}

Box ts_cell(const Cuts *cuts, int number) {
    Box cell = {.shape.rank = cuts->rank};
    for (int axis = cuts->rank - 1; axis >= 0; axis--) {
        const int64_t *at = cuts->at[axis] + number % (cuts->counts[axis] - 1);
        number /= cuts->counts[axis] - 1;
        cell.start[axis] = at[0];
        cell.shape.dim[axis] = at[1] - at[0];
    }
    return cell;
}

// Gives false if that would be too many.
static bool add_cut(Cuts *cuts, int axis, int64_t position) {
    int64_t *at = cuts->at[axis];
    int count = cuts->counts[axis];
    int later = 0;
    while (later < count && at[later] < position)
        later++;
    if (later == 0 || later == count || at[later] == position)
        return true;
    if (count == MAX_CUTS)
        return false;
    memmove(at + later + 1, at + later, (size_t)(count - later) * sizeof *at);
    at[later] = position;
    cuts->counts[axis]++;
    return ts_cell_count(cuts) <= MAX_CELLS;
}

// Finds where a member starts in the tensor that it views. Gives false unless it is a box of that.
static bool find_start(const TiledGraph *graph, int position, int64_t *start) {
    const TiledMember *member = &graph->members[position];
    const Tensor *view = member->tensor;
    const Tensor *whole = graph->members[member->base].tensor;
    if (ts_rank(view) != ts_rank(whole))
        return false;
    int64_t offset = member->shift * whole->strides[graph->axis] + member->offset;
    for (int axis = 0; axis < ts_rank(view); axis++) {
        start[axis] = offset / whole->strides[axis];
        offset %= whole->strides[axis];
        if (view->strides[axis] != whole->strides[axis] || start[axis] + ts_dim(view, axis) > ts_dim(whole, axis))
            return false;
    }
    return true;
}

// Cuts at the edges of the pieces of a member that starts at `origin` in the kernel's space, and at theirs in turn. If
// a piece lies in its place already, what is left to copy is likely to be little, and so this gives up.
static bool try_cuts(const StageBuilder *builder, int member, const int64_t *origin, Cuts *cuts) {
    const TiledGraph *graph = builder->graph;
    int position = viewed_member(graph, member);
    if (!is_in_pieces(builder, position))
        return true;
    const TiledMember *whole = &graph->members[position];
    int64_t start[TS_MAX_RANK];
    if (!find_start(graph, member, start))
        return false;
    for (int k = 0; k < whole->call->count; k++) {
        Box piece = box_of_piece(whole->call, k);
        for (int axis = 0; axis < cuts->rank; axis++) {
            int64_t first = piece.start[axis] += origin[axis] - start[axis];
            if (!add_cut(cuts, axis, first) || !add_cut(cuts, axis, first + piece.shape.dim[axis]))
                return false;
        }
        if (is_in_place(graph, position, k) || !try_cuts(builder, whole->inputs[k], piece.start, cuts))
            return false;
    }
    return true;
}

static bool fills_space(const Tensor *tensor, const Cuts *cuts) {
    for (int axis = 0; axis < cuts->rank; axis++)
        if (ts_rank(tensor) != cuts->rank || ts_dim(tensor, axis) != cuts->at[axis][cuts->counts[axis] - 1])
            return false;
    return true;
}

bool ts_cut_for(StageBuilder *builder, int member, Cuts *cuts) {
    Cuts finer = *cuts;
    const int64_t origin[TS_MAX_RANK] = {0};
    if (!fills_space(builder->graph->members[member].tensor, cuts) || !try_cuts(builder, member, origin, &finer))
        return ts_assemble(builder, member);
    *cuts = finer;
    return true;
}

static bool starts_within(const Box *cell, const Box *piece) {
    for (int axis = 0; axis < cell->shape.rank; axis++)
        if (cell->start[axis] < piece->start[axis] || cell->start[axis] >= piece->start[axis] + piece->shape.dim[axis])
            return false;
    return true;
}

StageOperand ts_operand_in_cell(const StageBuilder *builder, int member, const Box *cell) {
    const TiledGraph *graph = builder->graph;
    int position = viewed_member(graph, member);
    if (!is_in_pieces(builder, position))
        return ts_operand_in(builder, member, cell);
    int64_t start[TS_MAX_RANK] = {0};
    find_start(graph, member, start);
    Box in_whole = *cell;
    for (int axis = 0; axis < cell->shape.rank; axis++)
        in_whole.start[axis] += start[axis];

    // The part of an update comes after the whole, and hides it.
    const TiledMember *whole = &graph->members[position];
    int k = whole->call->count;
    Box piece;
    do
        piece = box_of_piece(whole->call, --k);
    while (!starts_within(&in_whole, &piece));
    Box in_piece = in_whole;
    for (int axis = 0; axis < cell->shape.rank; axis++)
        in_piece.start[axis] -= piece.start[axis];
    StageOperand operand = ts_operand_in_cell(builder, whole->inputs[k], &in_piece);
    operand.start[graph->axis] += in_piece.start[graph->axis] - cell->start[graph->axis];
    return operand;
}
