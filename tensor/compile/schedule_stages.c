// Building a pipeline: its stages, the length of its tiles, and its scratch memory.
#include <string.h>

#include "tensor/backend/primitives/products.h"
#include "tensor/compile/ir/builder.h"
#include "tensor/compile/schedule_parts.h"
#include "tensor/graph/evaluate.h"
#include "tensor/graph/profile.h"

enum {
    // A tile's scratch memory should stay in the second-level cache, together with what streams through that.
    GOOD_SCRATCH_BYTES = 160 << 10,
    MAX_SCRATCH_BYTES = 2 << 20,
    // A tile is a task, so there must be many unless each is short.
    TILE_ELEMENTS = 128 << 10,
    TILES_WANTED = 16,
    ROWS_PER_OVERLAPPING_ROW = 8,
    // Each tile of a product packs the right factor anew. Its kernels work on strips of rows.
    PRODUCT_TILE_ROWS = 96,
    PRODUCT_ROW_UNIT = 12,
    // The results of tiles that are folded again must be this many times smaller than the tiles.
    MIN_FOLDED_ROWS = 32,

    MAX_SHORT_AXIS = 16,
    // A leaf is copied with its axes swapped only if each of its elements is read this often.
    MIN_REUSE = 8,
    // This many additions or multiplications take less time than storing a value and loading it again.
    MAX_REPEATED_STEPS = 2,
};

static void hold_pipeline(const void *attrs, bool gained) {
    Pipeline *pipeline = ((const PipelineAttrs *)attrs)->pipeline;
    if (gained)
        pipeline->refs++;
    else
        ts_pipeline_release(pipeline);
}

TS_OP(pipeline_op) = {.name = "pipeline",
                      .attrs_size = sizeof(PipelineAttrs),
                      .hold = hold_pipeline,
                      .primitive = PRIM_PIPELINE,
                      .strided = true};

enum { NONE = -1 };

// Where a member lies, once a stage has written it or from the start.
typedef struct {
    bool is_ready;
    bool is_swapped;    // its last two axes are, in scratch memory
    int index;          // among the inputs, the outputs or the slots
    int swapped_input;  // for a leaf, its copy with the last two axes swapped, or NONE
    int repeated_steps; // that it takes to compute it from what is ready, if that is few
    size_t last_stage;
} Residence;

// Scratch memory that members use one after another.
typedef struct {
    int64_t row_bytes, overlap, offset;
    size_t last_stage;
} ScratchSlot;

typedef struct {
    const TiledGraph *graph;
    Pipeline *pipeline;
    Residence homes[IR_MAX_VALUES + 1];
    int input_count, output_count, slot_count;
    Tensor *inputs[2 * IR_MAX_VALUES], *outputs[IR_MAX_VALUES + 1];
    ScratchSlot slots[IR_MAX_VALUES];

    // The stage that is being built. Until the slots are chosen, the index of a place in scratch is that of its member.
    IrBuilder ir;
    int place_count;
    Place places[IR_MAX_VALUES + 1];
} StageBuilder;

// ---- Places

static void swap_last_two(int64_t *items, int count) {
    int64_t last = items[count - 1];
    items[count - 1] = items[count - 2];
    items[count - 2] = last;
}

// The strides with which a stage over a space of that rank reads a member.
static void find_strides(const StageBuilder *builder, int position, int rank, int64_t *strides) {
    const TiledMember *member = &builder->graph->members[position];
    const Tensor *tensor = member->tensor;
    int missing = rank - ts_rank(tensor);
    for (int axis = 0; axis < rank; axis++) {
        bool may_repeat = member->role == ROLE_LEAF || axis > builder->graph->axis;
        bool repeats = axis < missing || (may_repeat && ts_dim(tensor, axis - missing) == 1);
        strides[axis] = repeats ? 0 : tensor->strides[axis - missing];
    }
    if (builder->homes[position].is_swapped) {
        strides[rank - 2] = 1;
        strides[rank - 1] = ts_dim(tensor, -2);
    }
}

// Adds the place of a member to the stage.
static Place *add_place(StageBuilder *builder, int position, const int64_t *strides) {
    const TiledGraph *graph = builder->graph;
    const TiledMember *member = &graph->members[position];
    const TiledMember *base = &graph->members[member->base];
    int bytes = ts_dtype_size(member->tensor->dtype);
    Place *place = &builder->places[builder->place_count++];
    *place = (Place){.kind = base->role == ROLE_LEAF ? PLACE_INPUT : PLACE_OUTPUT,
                     .index = builder->homes[member->base].index,
                     .row_stride = strides[graph->axis] * bytes};
    place->offset = member->shift * place->row_stride + member->offset * bytes;
    if (base->role == ROLE_LEAF || base->is_stored) {
        for (int axis = 0; axis < graph->axis; axis++)
            place->outer_strides[axis] = strides[axis] * bytes;
        return place;
    }
    place->kind = PLACE_SCRATCH;
    place->index = member->base;
    place->offset -= base->reach.before * place->row_stride;
    builder->homes[member->base].last_stage = builder->pipeline->stage_count;
    return place;
}

static void add_result(StageBuilder *builder, int position) {
    const Tensor *tensor = builder->graph->members[position].tensor;
    int64_t strides[TS_MAX_RANK] = {0};
    memcpy(strides, tensor->strides, (size_t)ts_rank(tensor) * sizeof *strides);
    add_place(builder, position, strides);
    builder->homes[position].is_ready = true;
}

// The space of a stage is a shape from the rows on. The length of that axis is set once the tiles have theirs.
static void begin_stage(StageBuilder *builder, const Shape *shape) {
    int axis = builder->graph->axis;
    Shape space = {.rank = shape->rank - axis};
    memcpy(space.dim, shape->dim + axis, (size_t)space.rank * sizeof *space.dim);
    ts_ir_begin(&builder->ir, &space);
    builder->place_count = 0;
}

static bool end_stage(StageBuilder *builder, StageKind kind, const TiledMember *member, int64_t first_row) {
    IrKernel *kernel = &builder->ir.kernel;
    Stage stage = {kind,   member->reach,        first_row,      first_row + kernel->space.dim[0],
                   kernel, builder->place_count, builder->places};
    return ts_pipeline_add(builder->pipeline, stage);
}

// ---- Kernels

// The members that one kernel computes or loads.
typedef struct {
    const Shape *shape;
    int last;                         // the member that is its last value
    uint32_t uses[IR_MAX_VALUES + 1]; // by the kernel, for each member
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
        int64_t strides[TS_MAX_RANK];
        find_strides(builder, i, rank, strides);
        bool may_copy = member->role == ROLE_LEAF && member->tensor->size <= size / MIN_REUSE;
        if (varies_along_both(strides, rank) && !may_copy)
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

// Gives the number of the value, or NONE if it fails.
static int load(StageBuilder *builder, const Formula *formula, int position) {
    int rank = formula->shape->rank;
    int64_t strides[TS_MAX_RANK];
    find_strides(builder, position, rank, strides);
    if (formula->is_swapped && varies_along_both(strides, rank)) {
        const Residence *home = &builder->homes[position];
        if (home->swapped_input == NONE && !copy_swapped(builder, position))
            return NONE;
        ts_broadcast_strides(builder->inputs[home->swapped_input], rank, strides);
        add_place(builder, position, strides)->index = home->swapped_input;
    } else {
        add_place(builder, position, strides);
        if (formula->is_swapped)
            swap_last_two(strides, rank);
    }
    DType dtype = builder->graph->members[position].tensor->dtype;
    return ts_ir_add_input(&builder->ir.kernel, dtype, strides + builder->graph->axis);
}

static bool add_values(StageBuilder *builder, const Formula *formula) {
    int values[IR_MAX_VALUES + 1];
    for (int i = 0; i <= formula->last; i++) {
        const TiledMember *member = &builder->graph->members[i];
        if (formula->uses[i] == 0)
            continue;
        if (is_loaded(builder, i)) {
            values[i] = load(builder, formula, i);
            if (values[i] == NONE)
                return false;
            continue;
        }
        int operands[IR_MAX_OPERANDS];
        for (int k = 0; k < ts_member_inputs(member); k++)
            operands[k] = values[member->inputs[k]];
        values[i] = ts_ir_step(&builder->ir, member->call->op->opcode, member->tensor->dtype, operands);
    }
    for (int i = 0; i <= formula->last; i++) {
        if (formula->uses[i] == 0 || is_loaded(builder, i) || !is_written(builder, formula, i))
            continue;
        ts_ir_add_store(&builder->ir.kernel, values[i]);
        add_result(builder, i);
        builder->homes[i].is_swapped = formula->is_swapped;
    }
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

static bool add_kernel(StageBuilder *builder, int position) {
    const TiledMember *member = &builder->graph->members[position];
    bool folds = member->role == ROLE_FOLD;
    Formula formula;
    find_formula(builder, folds ? member->inputs[0] : position, &formula);
    formula.is_swapped = folds && should_swap(builder, &formula, member);
    Shape shape = *formula.shape;
    if (formula.is_swapped)
        swap_last_two(shape.dim, shape.rank);
    begin_stage(builder, &shape);
    if (!add_values(builder, &formula))
        return false;
    if (folds) {
        FoldAxes axes = *(const FoldAxes *)member->call->attrs;
        builder->ir.kernel.reduction =
            (IrReduction){member->call->op->fold, axes_in_stage(builder, &formula, axes), member->tensor->dtype};
        add_result(builder, position);
    }
    return end_stage(builder, STAGE_KERNEL, member, 0);
}

// ---- Products and copies

static bool add_product(StageBuilder *builder, int position) {
    const TiledMember *member = &builder->graph->members[position];
    const Transposes *transposes = member->call->attrs;
    const Tensor *product = member->tensor;
    IrKernel *kernel = &builder->ir.kernel;
    int rank = ts_rank(product);
    Shape shape = product->shape;
    ts_shape_insert(&shape, rank - 1, ts_dim(member->call->in[0], -1));
    begin_stage(builder, &shape);

    int64_t a[TS_MAX_RANK], b[TS_MAX_RANK];
    find_strides(builder, member->inputs[0], rank, a);
    find_strides(builder, member->inputs[1], rank, b);
    if (transposes->b)
        swap_last_two(b, rank);
    int factors[] = {ts_ir_add_input(kernel, product->dtype, (int64_t[]){a[rank - 2], a[rank - 1], 0}),
                     ts_ir_add_input(kernel, product->dtype, (int64_t[]){0, b[rank - 2], b[rank - 1]})};
    ts_ir_step(&builder->ir, IR_MUL, product->dtype, factors);
    kernel->reduction = (IrReduction){FOLD_SUM, ts_fold_axes(1, 2), product->dtype};
    add_place(builder, member->inputs[0], a);
    add_place(builder, member->inputs[1], b)->row_stride = 0;
    add_result(builder, position);
    return end_stage(builder, STAGE_PRODUCT, member, 0);
}

// A part of a tensor that is made of pieces.
typedef struct {
    int64_t start[TS_MAX_RANK];
    Shape shape;
} Box;

// Fills a box of a member from its input k.
static bool add_copy(StageBuilder *builder, int position, int k, const Box *box) {
    const TiledMember *member = &builder->graph->members[position];
    int axis = builder->graph->axis;
    int rank = box->shape.rank;
    if (ts_shape_product(&box->shape, 0, rank) == 0)
        return true;
    begin_stage(builder, &box->shape);
    int sides[] = {member->inputs[k], position};
    for (int side = 0; side < 2; side++) {
        int64_t strides[TS_MAX_RANK];
        find_strides(builder, sides[side], rank, strides);
        ts_ir_add_input(&builder->ir.kernel, member->tensor->dtype, strides + axis);
        Place *place = add_place(builder, sides[side], strides);
        for (int i = axis; i < rank; i++) {
            int64_t start = i > axis ? box->start[i] : 0;
            if (side == 0)
                start -= ts_piece_start(member->call, k, i);
            place->offset += start * strides[i] * ts_dtype_size(member->tensor->dtype);
        }
    }
    return end_stage(builder, STAGE_COPY, member, box->start[axis]);
}

static Box box_of_piece(const Call *call, int k) {
    Box box = {.shape = call->in[k]->shape};
    for (int axis = 0; axis < box.shape.rank; axis++)
        box.start[axis] = ts_piece_start(call, k, axis);
    return box;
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

static bool add_pieces(StageBuilder *builder, int position) {
    const Call *call = builder->graph->members[position].call;
    for (int k = call->op->updates; k < call->count; k++) {
        Box box = box_of_piece(call, k);
        if (!add_copy(builder, position, k, &box))
            return false;
    }
    builder->homes[position].is_ready = true;
    return !call->op->updates || add_margins(builder, position);
}

static bool add_stages(StageBuilder *builder) {
    const TiledGraph *graph = builder->graph;
    for (int i = 0; i < graph->count; i++) {
        const TiledMember *member = &graph->members[i];
        Residence *home = &builder->homes[i];
        *home = (Residence){.index = NONE, .swapped_input = NONE};
        if (member->role == ROLE_LEAF) {
            home->index = builder->input_count;
            builder->inputs[builder->input_count++] = member->tensor;
        } else if (member->is_stored) {
            home->index = builder->output_count;
            builder->outputs[builder->output_count++] = member->tensor;
        }
        if (member->role == ROLE_STEP)
            home->repeated_steps = count_repeated_steps(builder, member);

        bool ok = true;
        if (member->role == ROLE_PRODUCT)
            ok = add_product(builder, i);
        else if (member->role == ROLE_PIECES)
            ok = add_pieces(builder, i);
        else if (member->ends_stage)
            ok = add_kernel(builder, i);
        if (!ok)
            return false;
    }
    return true;
}

// ---- Tiles

static int take_slot(StageBuilder *builder, int position, size_t stage) {
    const TiledMember *member = &builder->graph->members[position];
    int64_t row_bytes = ts_row_size(member->tensor, builder->graph->axis) * ts_dtype_size(member->tensor->dtype);
    int index = 0;
    for (const ScratchSlot *slot = builder->slots; index < builder->slot_count; slot++, index++)
        if (slot->last_stage < stage && slot->row_bytes <= 2 * row_bytes && row_bytes <= 2 * slot->row_bytes)
            break;
    if (index == builder->slot_count)
        builder->slots[builder->slot_count++] = (ScratchSlot){0};
    ScratchSlot *slot = &builder->slots[index];
    slot->row_bytes = ts_max(slot->row_bytes, row_bytes);
    slot->overlap = ts_max(slot->overlap, member->reach.after - member->reach.before);
    slot->last_stage = builder->homes[position].last_stage;
    return index;
}

static void choose_slots(StageBuilder *builder) {
    const Pipeline *pipeline = builder->pipeline;
    for (size_t i = 0; i < pipeline->stage_count; i++) {
        const Stage *stage = &pipeline->stages[i];
        for (Place *place = stage->places; place < stage->places + stage->place_count; place++) {
            if (place->kind != PLACE_SCRATCH)
                continue;
            Residence *home = &builder->homes[place->index];
            if (home->index == NONE)
                home->index = take_slot(builder, place->index, i);
            place->index = home->index;
        }
    }
}

// The fewest rows with which the stages work well.
static int64_t least_tile_rows(const Pipeline *pipeline) {
    int64_t rows = 1;
    for (const Stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->stage_count; stage++) {
        const IrKernel *kernel = stage->kernel;
        rows = ts_max(rows, ROWS_PER_OVERLAPPING_ROW * (stage->reach.after - stage->reach.before));
        if (stage->kind == STAGE_PRODUCT)
            rows = ts_max(rows, PRODUCT_TILE_ROWS);
        if (ts_stage_folds_rows(stage))
            rows = ts_max(rows, MIN_FOLDED_ROWS / ts_shape_product(&kernel->space, 1, kernel->reduction.axes.end));
    }
    return rows;
}

// Gives false if a tile would be too large.
static bool choose_tile_rows(StageBuilder *builder) {
    Pipeline *pipeline = builder->pipeline;
    int64_t row_bytes = 1;
    for (int i = 0; i < builder->slot_count; i++)
        row_bytes += builder->slots[i].row_bytes;
    int64_t row_size = ts_row_size(builder->graph->widest, pipeline->axis);
    int64_t outer = ts_pipeline_outer_size(pipeline);
    int64_t rows = ts_min(GOOD_SCRATCH_BYTES / row_bytes, TILE_ELEMENTS / row_size);
    rows = ts_min(rows, ts_pieces(pipeline->rows, ts_pieces(TILES_WANTED, outer)));
    rows = ts_max(rows, least_tile_rows(pipeline));
    // The tiles are made even, and even in number, so that the threads finish together.
    int64_t tiles = ts_pieces(pipeline->rows, rows);
    rows = ts_pieces(pipeline->rows, tiles > 1 ? tiles + tiles % 2 : 1);
    if (rows >= PRODUCT_TILE_ROWS / 2)
        rows = ts_min(pipeline->rows, ts_pieces(rows, PRODUCT_ROW_UNIT) * PRODUCT_ROW_UNIT);
    pipeline->tile_rows = rows;
    bool shares_out = outer * tiles >= TILES_WANTED || rows * row_size <= (int64_t)2 * TILE_ELEMENTS;
    return shares_out && rows <= MAX_SCRATCH_BYTES / row_bytes;
}

static void lay_out_scratch(StageBuilder *builder) {
    Pipeline *pipeline = builder->pipeline;
    for (ScratchSlot *slot = builder->slots; slot < builder->slots + builder->slot_count; slot++) {
        slot->offset = (int64_t)pipeline->scratch_bytes;
        int64_t bytes = (pipeline->tile_rows + slot->overlap) * slot->row_bytes;
        pipeline->scratch_bytes += (size_t)ts_pieces(bytes, TS_ALIGNMENT) * TS_ALIGNMENT;
    }
    for (Stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->stage_count; stage++) {
        int64_t *rows = &stage->kernel->space.dim[0];
        *rows = ts_min(*rows, pipeline->tile_rows + stage->reach.after - stage->reach.before);
        for (Place *place = stage->places; place < stage->places + stage->place_count; place++)
            if (place->kind == PLACE_SCRATCH)
                place->offset += builder->slots[place->index].offset;
    }
}

// ---- Running

static bool launch(const StageBuilder *builder) {
    ProfileMark mark = ts_profile_begin();
    Tensor *outputs = ts_tuple(builder->outputs, builder->output_count);
    Call call = {&pipeline_op, builder->inputs, builder->input_count, &(PipelineAttrs){builder->pipeline}};
    bool ok = outputs && ts_run_primitive(&call, outputs);
    ts_release(outputs);
    for (int i = 0; !ok && i < builder->output_count; i++)
        ts_drop_data(builder->outputs[i]);
    ts_profile_end(mark, builder->graph->members[builder->graph->count - 1].call->op, true);
    return ok;
}

static TilesOutcome build_and_run(StageBuilder *builder) {
    const TiledGraph *graph = builder->graph;
    Pipeline *pipeline = builder->pipeline;
    pipeline->axis = graph->axis;
    pipeline->rows = graph->rows;
    memcpy(pipeline->outer, graph->widest->shape.dim, (size_t)graph->axis * sizeof *pipeline->outer);
    if (!add_stages(builder))
        return TILES_FAILED;
    choose_slots(builder);
    if (!choose_tile_rows(builder))
        return TILES_DECLINED;
    lay_out_scratch(builder);
    return launch(builder) ? TILES_RAN : TILES_FAILED;
}

TilesOutcome ts_run_stages(const TiledGraph *graph) {
    StageBuilder *builder = ts_alloc(sizeof *builder);
    if (!builder)
        return TILES_FAILED;
    builder->graph = graph;
    builder->input_count = builder->output_count = builder->slot_count = 0;
    builder->pipeline = ts_pipeline_new();
    TmpMark mark = ts_tmp_mark();
    TilesOutcome outcome = builder->pipeline ? build_and_run(builder) : TILES_FAILED;
    ts_tmp_end(mark, NULL);
    ts_pipeline_release(builder->pipeline);
    ts_free(builder);
    return outcome;
}
