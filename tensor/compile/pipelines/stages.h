// Turning the members of a pipeline into stages.
#ifndef TENSOR_COMPILE_PIPELINES_STAGES_H
#define TENSOR_COMPILE_PIPELINES_STAGES_H

#include "tensor/compile/ir/builder.h"
#include "tensor/compile/pipelines/members.h"

enum { NO_INDEX = -1 };

// Where a member lies.
typedef struct {
    bool is_ready;      // whether stages have written it
    bool is_swapped;    // its last two axes are, in scratch memory
    int index;          // among the inputs, the outputs or the slots of scratch memory
    int swapped_input;  // for a leaf, its copy with the last two axes swapped
    int repeated_steps; // that it takes to compute it from what is ready, if that is few
    size_t last_stage;  // that uses its scratch memory
} Residence;

typedef struct {
    const TiledGraph *graph;
    Pipeline *pipeline;
    Residence homes[MAX_MEMBERS];
    int input_count, output_count;
    Tensor *inputs[2 * MAX_MEMBERS], *outputs[MAX_MEMBERS];

    // The stage that is being built. Until the slots are chosen, the index of a place in scratch is that of its member.
    IrBuilder ir;
    int place_count;
    Place places[MAX_MEMBERS];
} StageBuilder;

// A part of a tensor.
typedef struct {
    int64_t start[TS_MAX_RANK];
    Shape shape;
} Box;

// What a stage reads or writes. The stage's element 0 is at `start` in the member, if its rows are counted from row 0
// of the whole tensor that the stage is a box of.
typedef struct {
    int member;
    int64_t start[TS_MAX_RANK], strides[TS_MAX_RANK];
} StageOperand;

// Makes the inputs, the outputs and the stages. Any copies among the inputs are temporaries.
bool ts_add_stages(StageBuilder *builder);

// ---- For pieces.c

// A member as a stage over that box sees it.
StageOperand ts_operand_in(const StageBuilder *builder, int member, const Box *box);

void ts_begin_stage(StageBuilder *builder, const Box *box);
Place *ts_add_place(StageBuilder *builder, const StageOperand *operand);
bool ts_end_stage(StageBuilder *builder, StageKind kind, const TiledMember *member, const Box *box);

// ---- From pieces.c
//
// A kernel that reads a tensor of pieces is cut into *cells*, in each of which it reads one piece, where that lies.

// Has the tensor that a member lies in put together, if it is made of pieces and that has not been done.
bool ts_assemble(StageBuilder *builder, int member);

enum { MAX_CUTS = 6 };

// Where the cells begin along each axis, in order, and where the last ends.
typedef struct {
    int rank, counts[TS_MAX_RANK];
    int64_t at[TS_MAX_RANK][MAX_CUTS];
} Cuts;

Cuts ts_no_cuts(const Shape *shape);

// Prepares for a kernel to read a member: by more cuts if that pays, and otherwise by ts_assemble.
bool ts_cut_for(StageBuilder *builder, int member, Cuts *cuts);

int ts_cell_count(const Cuts *cuts);
Box ts_cell(const Cuts *cuts, int number);

// As ts_operand_in, for a member that the cuts were made for.
StageOperand ts_operand_in_cell(const StageBuilder *builder, int member, const Box *cell);

#endif
