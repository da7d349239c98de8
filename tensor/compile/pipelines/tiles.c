// Choosing the length of a pipeline's tiles, laying out its scratch memory, and running it.
#include <string.h>

#include "tensor/compile/pipelines/stages.h"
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

// Scratch memory that members use one after another.
typedef struct {
    int64_t row_bytes, overlap, offset;
    size_t last_stage;
} ScratchSlot;

typedef struct {
    int count;
    ScratchSlot slots[MAX_MEMBERS];
} Scratch;

// ---- Tiles

static int take_slot(const StageBuilder *builder, Scratch *scratch, int position, size_t stage) {
    const TiledMember *member = &builder->graph->members[position];
    int64_t row_bytes = ts_row_size(member->tensor, builder->graph->axis) * ts_dtype_size(member->tensor->dtype);
    int index = 0;
    for (const ScratchSlot *slot = scratch->slots; index < scratch->count; slot++, index++)
        if (slot->last_stage < stage && slot->row_bytes <= 2 * row_bytes && row_bytes <= 2 * slot->row_bytes)
            break;
    if (index == scratch->count)
        scratch->slots[scratch->count++] = (ScratchSlot){0};
    ScratchSlot *slot = &scratch->slots[index];
    slot->row_bytes = ts_max(slot->row_bytes, row_bytes);
    slot->overlap = ts_max(slot->overlap, member->reach.after - member->reach.before);
    slot->last_stage = builder->homes[position].last_stage;
    return index;
}

static void choose_slots(StageBuilder *builder, Scratch *scratch) {
    const Pipeline *pipeline = builder->pipeline;
    for (size_t i = 0; i < pipeline->stage_count; i++) {
        const Stage *stage = &pipeline->stages[i];
        for (Place *place = stage->places; place < stage->places + stage->place_count; place++) {
            if (place->kind != PLACE_SCRATCH)
                continue;
            Residence *home = &builder->homes[place->index];
            if (home->index == NO_INDEX)
                home->index = take_slot(builder, scratch, place->index, i);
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
static bool choose_tile_rows(StageBuilder *builder, Scratch *scratch) {
    Pipeline *pipeline = builder->pipeline;
    int64_t row_bytes = 1;
    for (int i = 0; i < scratch->count; i++)
        row_bytes += scratch->slots[i].row_bytes;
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

static void lay_out_scratch(StageBuilder *builder, Scratch *scratch) {
    Pipeline *pipeline = builder->pipeline;
    for (ScratchSlot *slot = scratch->slots; slot < scratch->slots + scratch->count; slot++) {
        slot->offset = (int64_t)pipeline->scratch_bytes;
        int64_t bytes = (pipeline->tile_rows + slot->overlap) * slot->row_bytes;
        pipeline->scratch_bytes += (size_t)ts_pieces(bytes, TS_ALIGNMENT) * TS_ALIGNMENT;
    }
    for (Stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->stage_count; stage++) {
        int64_t *rows = &stage->kernel->space.dim[0];
        *rows = ts_min(*rows, pipeline->tile_rows + stage->reach.after - stage->reach.before);
        for (Place *place = stage->places; place < stage->places + stage->place_count; place++)
            if (place->kind == PLACE_SCRATCH)
                place->offset += scratch->slots[place->index].offset;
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
    if (!ts_add_stages(builder))
        return TILES_FAILED;
    Scratch scratch = {0};
    choose_slots(builder, &scratch);
    if (!choose_tile_rows(builder, &scratch))
        return TILES_DECLINED;
    lay_out_scratch(builder, &scratch);
    return launch(builder) ? TILES_RAN : TILES_FAILED;
}

TilesOutcome ts_run_stages(const TiledGraph *graph) {
    StageBuilder *builder = ts_alloc(sizeof *builder);
    if (!builder)
        return TILES_FAILED;
    builder->graph = graph;
    builder->input_count = builder->output_count = 0;
    builder->pipeline = ts_pipeline_new();
    TmpMark mark = ts_tmp_mark();
    TilesOutcome outcome = builder->pipeline ? build_and_run(builder) : TILES_FAILED;
    ts_tmp_end(mark, NULL);
    ts_pipeline_release(builder->pipeline);
    ts_free(builder);
    return outcome;
}
