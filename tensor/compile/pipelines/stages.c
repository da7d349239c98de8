#include "tensor/compile/pipelines/stages.h"

#include <string.h>

#include "tensor/backend/primitives/products.h"

enum {
    MAX_SHORT_AXIS = 16,
    // A leaf is copied with its axes swapped only if each of its elements is read this often.
    MIN_REUSE = 8,
    // This many additions or multiplications take less time than storing a value and loading it again.
    MAX_REPEATED_STEPS = 2,
};

// ---- Places

static void swap_last_two(int64_t *items, int count) {
    int64_t last = items[count - 1];
    items[count - 1] = items[count - 2];
    items[count - 2] = last;
}

StageOperand ts_operand_in(const StageBuilder *builder, int member, const Box *box) {
    const TiledGraph *graph = builder->graph;
    const TiledMember *own = &graph->members[member];
    const Tensor *tensor = own->tensor;
    const int64_t *strides = own->role == ROLE_STEP ? graph->members[own->base].tensor->strides : tensor->strides;
    StageOperand operand = {.member = member};
    int rank = box->shape.rank;
    int missing = rank - ts_rank(tensor);
    for (int axis = missing; axis < rank; axis++) {
        // A place in scratch memory needs the stride of its rows, even if there is only one.
        bool may_repeat = own->role == ROLE_LEAF || axis > graph->axis;
        if (!may_repeat || ts_dim(tensor, axis - missing) != 1)
            operand.strides[axis] = strides[axis - missing];
        if (axis > graph->axis)
            operand.start[axis] = box->start[axis];
    }
    if (builder->homes[member].is_swapped) {
        operand.strides[rank - 2] = 1;
        operand.strides[rank - 1] = ts_dim(tensor, -2);
    }
    return operand;
}

static StageOperand operand_in_whole(const StageBuilder *builder, int member, const Shape *shape) {
    return ts_operand_in(builder, member, &(Box){.shape = *shape});
}

Place *ts_add_place(StageBuilder *builder, const StageOperand *operand) {
    const TiledGraph *graph = builder->graph;
    const TiledMember *member = &graph->members[operand->member];
    const TiledMember *base = &graph->members[member->base];
    int bytes = ts_dtype_size(member->tensor->dtype);
    Place *place = &builder->places[builder->place_count++];
    *place = (Place){.kind = base->role == ROLE_LEAF ? PLACE_INPUT : PLACE_OUTPUT,
                     .index = builder->homes[member->base].index,
                     .row_stride = operand->strides[graph->axis] * bytes};
    place->offset = member->shift * place->row_stride + member->offset * bytes;
    for (int axis = graph->axis; axis < TS_MAX_RANK; axis++)
        place->offset += operand->start[axis] * operand->strides[axis] * bytes;
    if (base->role == ROLE_LEAF || base->is_stored) {
        for (int axis = 0; axis < graph->axis; axis++)
            place->outer_strides[axis] = operand->strides[axis] * bytes;
        return place;
    }
    place->kind = PLACE_SCRATCH;
    place->index = member->base;
    place->offset -= base->reach.before * place->row_stride;
    builder->homes[member->base].last_stage = builder->pipeline->stage_count;
    return place;
}

// For a fold or a product.
static void add_result(StageBuilder *builder, int position) {
    StageOperand result = operand_in_whole(builder, position, &builder->graph->members[position].tensor->shape);
    ts_add_place(builder, &result);
}

// The space of a stage leaves out the outer axes. The length of its first is cut down once the tiles have theirs.
void ts_begin_stage(StageBuilder *builder, const Box *box) {
    int axis = builder->graph->axis;
    Shape space = {.rank = box->shape.rank - axis};
    memcpy(space.dim, box->shape.dim + axis, (size_t)space.rank * sizeof *space.dim);
    ts_ir_begin(&builder->ir, &space);
    builder->place_count = 0;
}

bool ts_end_stage(StageBuilder *builder, StageKind kind, const TiledMember *member, const Box *box) {
    int axis = builder->graph->axis;
    return ts_pipeline_add(builder->pipeline, (Stage){.kind = kind,
                                                      .reach = member->reach,
                                                      .first_row = box->start[axis],
                                                      .end_row = box->start[axis] + box->shape.dim[axis],
                                                      .kernel = &builder->ir.kernel,
                                                      .place_count = builder->place_count,
                                                      .places = builder->places});
}

// ---- Kernels

// The members that one kernel computes or loads.
typedef struct {
    const Shape *shape;
    int last;                   // the member that is its last value
    uint32_t uses[MAX_MEMBERS]; // by the kernel, for each member
    bool is_swapped;
} Formula;

static bool is_loaded(const StageBuilder *builder, int position) {
    return builder->graph->members[position].role != ROLE_STEP || builder->homes[position].is_ready;
}

static void find_formula(const StageBuilder *builder, int last, Formula *formula) {
    formula->shape = &builder->graph->members[last].tensor->shape;
    formula->last = last;
    formula->is_swapped = false;
    memset(formula->uses, 0, sizeof formula->uses);
    formula->uses[last] = 1;
    for (int i = last; i >= 0; i--) {
        const TiledMember *member = &builder->graph->members[i];
        for (int k = 0; formula->uses[i] > 0 && !is_loaded(builder, i) && k < ts_member_inputs(member); k++)
            formula->uses[member->inputs[k]]++;
    }
}

// A step that is so cheap is computed by each stage that needs it. No step is ever rounded in two ways, so they agree.
static int count_repeated_steps(const StageBuilder *builder, const TiledMember *member) {
    IrOpcode opcode = member->call->op->opcode;
    if (opcode != IR_ADD && opcode != IR_SUB && opcode != IR_MUL && opcode != IR_NEG)
        return MAX_REPEATED_STEPS + 1;
    int steps = ts_call_cost(member->call);
    for (int k = 0; k < ts_member_inputs(member); k++) {
        const TiledMember *input = &builder->graph->members[member->inputs[k]];
        if (input->role == ROLE_STEP && !input->ends_stage)
            steps += builder->homes[member->inputs[k]].repeated_steps;
    }
    return (int)ts_min(steps, MAX_REPEATED_STEPS + 1);
}

static bool is_written(const StageBuilder *builder, const Formula *formula, int position) {
    const TiledMember *member = &builder->graph->members[position];
    if (member->is_stored || member->ends_stage)
        return true;
    return formula->uses[position] < member->uses && builder->homes[position].repeated_steps > MAX_REPEATED_STEPS;
}

bool ts_has_short_last_axis(const Shape *shape, int axis, int first) {
    int rank = shape->rank;
    if (rank < axis + 3 || first < rank - 2)
        return false;
    int64_t last = shape->dim[rank - 1];
    return last > 1 && last <= MAX_SHORT_AXIS && shape->dim[rank - 2] >= MAX_SHORT_AXIS;
}

static bool varies_along_both(const int64_t *strides, int rank) {
    return strides[rank - 1] != 0 && strides[rank - 2] != 0 && strides[rank - 2] != 1;
}

// Vectors lie along a kernel's last axis. If that is short, as that of the coordinates in pairwise distances is, the
// kernel swaps it with the one before, provided that this makes none of its loads or stores strided.
static bool should_swap(const StageBuilder *builder, const Formula *formula, const TiledMember *fold) {
    const FoldAxes *axes = fold->call->attrs;
    int rank = formula->shape->rank;
    if (!ts_has_short_last_axis(formula->shape, builder->graph->axis, axes->first))
        return false;
    if (ts_fold_finds_position(fold->call->op->fold))
        return false;
    int64_t size = ts_shape_product(formula->shape, 0, rank);
    for (int i = 0; i <= formula->last; i++) {
        const TiledMember *member = &builder->graph->members[i];
        if (formula->uses[i] == 0)
            continue;
        if (!is_loaded(builder, i)) {
            if (member->is_stored)
                return false;
            continue;
        }
        StageOperand operand = operand_in_whole(builder, i, formula->shape);
        bool may_copy = member->role == ROLE_LEAF && member->tensor->size <= size / MIN_REUSE;
        if (varies_along_both(operand.strides, rank) && !may_copy)
            return false;
    }
    return true;
}

// The copy is a temporary.
static bool copy_swapped(StageBuilder *builder, int position) {
    Tensor *leaf = ts_tmp(ts_alias(builder->graph->members[position].tensor));
    if (!leaf)
        return false;
    swap_last_two(leaf->shape.dim, ts_rank(leaf));
    swap_last_two(leaf->strides, ts_rank(leaf));
    leaf->contiguous = ts_has_contiguous_strides(leaf);
    Tensor *copy = ts_tmp(ts_contiguous_copy(leaf));
    builder->homes[position].swapped_input = builder->input_count;
    builder->inputs[builder->input_count++] = copy;
    return copy != NULL;
}

// Gives the number of the value, or NO_INDEX if it fails.
static int load(StageBuilder *builder, const Formula *formula, int position, const Box *cell) {
    int rank = formula->shape->rank;
    StageOperand operand = ts_operand_in_cell(builder, position, cell);
    if (formula->is_swapped && varies_along_both(operand.strides, rank)) {
        const Residence *home = &builder->homes[position];
        if (home->swapped_input == NO_INDEX && !copy_swapped(builder, position))
            return NO_INDEX;
        ts_broadcast_strides(builder->inputs[home->swapped_input], rank, operand.strides);
        ts_add_place(builder, &operand)->index = home->swapped_input;
    } else {
        ts_add_place(builder, &operand);
        if (formula->is_swapped)
            swap_last_two(operand.strides, rank);
    }
    DType dtype = builder->graph->members[position].tensor->dtype;
    return ts_ir_add_input(&builder->ir.kernel, dtype, operand.strides + builder->graph->axis);
}

static bool is_output(const StageBuilder *builder, const Formula *formula, int position) {
    return formula->uses[position] > 0 && !is_loaded(builder, position) && is_written(builder, formula, position);
}

static bool add_values(StageBuilder *builder, const Formula *formula, const Box *cell) {
    int values[MAX_MEMBERS];
    for (int i = 0; i <= formula->last; i++) {
        const TiledMember *member = &builder->graph->members[i];
        if (formula->uses[i] == 0)
            continue;
        if (is_loaded(builder, i)) {
            values[i] = load(builder, formula, i, cell);
            if (values[i] == NO_INDEX)
                return false;
            continue;
        }
        int operands[IR_MAX_OPERANDS];
        for (int k = 0; k < ts_member_inputs(member); k++)
            operands[k] = values[member->inputs[k]];
        values[i] = ts_ir_step(&builder->ir, member->call->op->opcode, member->tensor->dtype, operands);
    }
    for (int i = 0; i <= formula->last; i++) {
        if (!is_output(builder, formula, i))
            continue;
        StageOperand output = ts_operand_in(builder, i, cell);
        ts_add_place(builder, &output);
        if (formula->is_swapped)
            ts_ir_add_store(&builder->ir.kernel, values[i]);
        else
            ts_ir_add_strided_store(&builder->ir.kernel, values[i], output.strides + builder->graph->axis);
    }
    return true;
}

static void mark_outputs(StageBuilder *builder, const Formula *formula) {
    for (int i = 0; i <= formula->last; i++) {
        if (is_output(builder, formula, i)) {
            builder->homes[i].is_ready = true;
            builder->homes[i].is_swapped = formula->is_swapped;
        }
    }
}

static bool add_map(StageBuilder *builder, int position) {
    Formula formula;
    find_formula(builder, position, &formula);
    Cuts cuts = ts_no_cuts(formula.shape);
    for (int i = 0; i < position; i++)
        if (formula.uses[i] > 0 && !ts_cut_for(builder, i, &cuts))
            return false;
    for (int number = 0; number < ts_cell_count(&cuts); number++) {
        Box cell = ts_cell(&cuts, number);
        ts_begin_stage(builder, &cell);
        if (!add_values(builder, &formula, &cell))
            return false;
        if (!ts_end_stage(builder, STAGE_KERNEL, &builder->graph->members[position], &cell))
            return false;
    }
    mark_outputs(builder, &formula);
    return true;
}

// The axes of a fold in the space of its stage.
static FoldAxes axes_in_stage(const StageBuilder *builder, const Formula *formula, FoldAxes axes) {
    int rank = formula->shape->rank;
    if (formula->is_swapped && axes.end - axes.first == 1) {
        axes.first = (int16_t)(axes.first == rank - 1 ? rank - 2 : rank - 1);
        axes.end = (int16_t)(axes.first + 1);
    }
    axes.first = (int16_t)ts_max(axes.first - builder->graph->axis, 0);
    axes.end = (int16_t)(axes.end - builder->graph->axis);
    return axes;
}

static bool add_fold(StageBuilder *builder, int position) {
    const TiledMember *member = &builder->graph->members[position];
    Formula formula;
    find_formula(builder, member->inputs[0], &formula);
    for (int i = 0; i < position; i++)
        if (formula.uses[i] > 0 && !ts_assemble(builder, i))
            return false;
    formula.is_swapped = should_swap(builder, &formula, member);
    Box box = {.shape = *formula.shape};
    if (formula.is_swapped)
        swap_last_two(box.shape.dim, box.shape.rank);
    ts_begin_stage(builder, &box);
    if (!add_values(builder, &formula, &box))
        return false;
    mark_outputs(builder, &formula);
    FoldAxes axes = axes_in_stage(builder, &formula, *(const FoldAxes *)member->call->attrs);
    builder->ir.kernel.reduction = (IrReduction){member->call->op->fold, axes, member->tensor->dtype};
    add_result(builder, position);
    return ts_end_stage(builder, STAGE_KERNEL, member, &box);
}

static bool add_product(StageBuilder *builder, int position) {
    const TiledMember *member = &builder->graph->members[position];
    const Tensor *product = member->tensor;
    if (!ts_assemble(builder, member->inputs[0]))
        return false;
    int rank = ts_rank(product);
    Box box = {.shape = product->shape};
    ts_shape_insert(&box.shape, rank - 1, ts_dim(member->call->in[0], -1));
    ts_begin_stage(builder, &box);

    StageOperand a = operand_in_whole(builder, member->inputs[0], &product->shape);
    StageOperand b = operand_in_whole(builder, member->inputs[1], &product->shape);
    if (((const Transposes *)member->call->attrs)->b)
        swap_last_two(b.strides, rank);
    IrKernel *kernel = &builder->ir.kernel;
    Tensor *const *in = member->call->in;
    int factors[2];
    factors[0] = ts_ir_add_factor(kernel, in[0]->dtype, (int64_t[]){a.strides[rank - 2], a.strides[rank - 1], 0});
    factors[1] = ts_ir_add_factor(kernel, in[1]->dtype, (int64_t[]){0, b.strides[rank - 2], b.strides[rank - 1]});
    ts_ir_step(&builder->ir, IR_MUL, product->dtype, factors);
    kernel->reduction = (IrReduction){FOLD_SUM, ts_fold_axes(1, 2), product->dtype};
    ts_add_place(builder, &a);
    ts_add_place(builder, &b)->row_stride = 0;
    add_result(builder, position);
    return ts_end_stage(builder, STAGE_PRODUCT, member, &box);
}

static void settle_in(StageBuilder *builder, int position) {
    const TiledMember *member = &builder->graph->members[position];
    Residence *home = &builder->homes[position];
    *home = (Residence){.index = NO_INDEX, .swapped_input = NO_INDEX};
    if (member->role == ROLE_LEAF) {
        home->index = builder->input_count;
        builder->inputs[builder->input_count++] = member->tensor;
    } else if (member->is_stored) {
        home->index = builder->output_count;
        builder->outputs[builder->output_count++] = member->tensor;
    }
    if (member->role == ROLE_STEP)
        home->repeated_steps = count_repeated_steps(builder, member);
}

static bool add_member(StageBuilder *builder, int position) {
    const TiledMember *member = &builder->graph->members[position];
    switch (member->role) {
    case ROLE_STEP: return !member->ends_stage || add_map(builder, position);
    case ROLE_FOLD: return add_fold(builder, position);
    case ROLE_PRODUCT: return add_product(builder, position);
    case ROLE_PIECES: return !member->is_stored || ts_assemble(builder, position);
    default: return true;
    }
}

bool ts_add_stages(StageBuilder *builder) {
    for (int i = 0; i < builder->graph->count; i++)
        settle_in(builder, i);
    for (int i = 0; i < builder->graph->count; i++)
        if (!add_member(builder, i))
            return false;
    return true;
}
