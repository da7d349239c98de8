// Pipelines: several kernels that run one after another on a tile of rows, before any of them goes on to the next tile.
//
// All the values of a pipeline agree in their first `axis` lengths, the *outer* axes. The next axis counts their
// *rows*. A *tile* is some rows at one position on the outer axes. What passes from one stage to another lies in
// scratch memory that holds only a tile of it, and so stays in the cache. Like a kernel, a pipeline names its tensors
// by position.
#ifndef TENSOR_COMPILE_IR_PIPELINE_H
#define TENSOR_COMPILE_IR_PIPELINE_H

#include "tensor/compile/ir/kernel.h"

enum { PIPELINE_MAX_AXIS = 3 };

typedef enum { PLACE_INPUT, PLACE_OUTPUT, PLACE_SCRATCH } PlaceKind;

// Where an operand has the rows of a stage, in bytes. In scratch memory, rows are counted from the tile's first.
typedef struct {
    PlaceKind kind;
    int index; // of the input or the output
    int64_t offset, row_stride, outer_strides[PIPELINE_MAX_AXIS];
} Place;

// The rows that are needed for a tile: from its first plus `before`, up to its end plus `after`.
typedef struct {
    int64_t before, after;
} Reach;

typedef enum {
    // Its places are those of the kernel's inputs and outputs. If the last stage folds its rows, the results of all the
    // tiles are folded once more, into the last output.
    STAGE_KERNEL,
    STAGE_PRODUCT, // likewise, for the kernel of a matrix product: over [rows, depth, columns], it sums a * b
    STAGE_COPY,    // its kernel only has two inputs, of which the second is written with the first
} StageKind;

typedef struct {
    StageKind kind;
    Reach reach;
    int64_t first_row, end_row; // it has no rows but these
    IrKernel *kernel;           // whose first axis is as long as the most rows that a tile needs
    int place_count;
    Place *places;
} Stage;

typedef struct {
    size_t refs;
    int axis;
    int64_t outer[PIPELINE_MAX_AXIS], rows, tile_rows;
    size_t scratch_bytes;
    size_t stage_count, stage_capacity;
    Stage *stages;
} Pipeline;

// The attributes of PRIM_PIPELINE, which gives a tuple.
typedef struct {
    Pipeline *pipeline;
} PipelineAttrs;

Pipeline *ts_pipeline_new(void);
void ts_pipeline_release(Pipeline *pipeline);

// Adds a stage, with copies of its kernel and its places.
bool ts_pipeline_add(Pipeline *pipeline, Stage stage);

// The positions on the outer axes.
int64_t ts_pipeline_outer_size(const Pipeline *pipeline);

static inline bool ts_stage_folds_rows(const Stage *stage) {
    return stage->kernel->reduction.fold != FOLD_NONE && stage->kernel->reduction.axes.first == 0;
}

// Lists the stages after `indent`, and their kernels after `deeper`.
void ts_pipeline_print(const Pipeline *pipeline, const char *indent, const char *deeper, FILE *out);

#endif
