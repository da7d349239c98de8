// Writing the function of a loop in LLVM's IR: its labels, values and variables.
//
// The rounds of a parallel loop may be written as a *group*: every value is then a vector with a lane for each round.
// Where the rounds part, each path is taken in turn, under a mask. A group calls nothing back. If a check fails in
// it, it is given up, and its rounds are made again one by one.
#ifndef TENSOR_COMPILE_NATIVE_WRITER_H
#define TENSOR_COMPILE_NATIVE_WRITER_H

#include "tensor/backend/cpu/native/elements.h"
#include "tensor/compile/native/storage.h"

enum { NO_NAME = -1 };

// Without the width, LLVM would cut the widest vectors in two.
#define FUNCTION_ATTRIBUTES "nounwind \"min-legal-vector-width\"=\"512\""

// A value that can change. `address` has the type of the value, and the name of where it lies.
typedef struct {
    NativeValue address;
} NativeVariable;

// Random numbers that are made ahead, for the steps that draw as this one does.
enum { MAX_DRAW_BATCHES = 8 };
typedef struct {
    const Step *step;
    int address;
} DrawBatch;

// The innermost body that is being written.
typedef struct {
    size_t opening, closing;
    // Which rounds have come here, if the body runs whether or not they have. That is so in a group, and for the sides
    // of a short branch.
    bool has_mask;
    NativeValue mask;
} WrittenBody;

typedef struct {
    const LoopStorage *storage;
    NativeText text;     // it gives out all the names
    NativeText prologue; // the first basic block, where LLVM wants every `alloca`
    int *locals;         // for each local region, the name of its address
    size_t step;         // the one that is being written
    WrittenBody body;
    NativeVariable rounds; // of all the loops so far
    DrawBatch batches[MAX_DRAW_BATCHES];

    int lanes;          // the rounds in a group, or 1
    int give_up;        // the label for that
    bool refuses_group; // something has been met that a group cannot do, or only slowly, so the text is of no use
} LoopWriter;

static inline const Step *ts_step_at(const LoopWriter *writer, size_t step) {
    return &writer->storage->plan->steps[step];
}

static inline bool ts_in_group(const LoopWriter *writer) {
    return writer->lanes > 1;
}

// ---- Control. A label is a name from ts_text_name.

typedef enum { EITHER_WAY, MOSTLY_TRUE, MOSTLY_FALSE } BranchOdds;

void ts_write_label(LoopWriter *writer, int label);
void ts_write_jump(LoopWriter *writer, int label);
void ts_write_branch(LoopWriter *writer, NativeValue condition, BranchOdds odds, int if_true, int if_false);

// What is written between these two runs only if the condition holds, which it seldom does.
int ts_begin_rare(LoopWriter *writer, NativeValue condition);
void ts_end_rare(LoopWriter *writer, int label);

// ---- Values

NativeValue ts_write_number(LoopWriter *writer, DType dtype, int lanes, double number);
NativeValue ts_write_integer(LoopWriter *writer, int lanes, int64_t integer);
NativeValue ts_write_cast(LoopWriter *writer, NativeValue x, DType dtype);
NativeValue ts_write_unary(LoopWriter *writer, IrOpcode opcode, NativeValue x);
NativeValue ts_write_binary(LoopWriter *writer, IrOpcode opcode, NativeValue a, NativeValue b);
NativeValue ts_write_where(LoopWriter *writer, NativeValue condition, NativeValue a, NativeValue b);
NativeValue ts_write_lane(LoopWriter *writer, NativeValue vector, int lane);
NativeValue ts_write_with_lane(LoopWriter *writer, NativeValue vector, int lane, NativeValue element);

// A vector of consecutive integers.
NativeValue ts_write_count_up(LoopWriter *writer, NativeValue first, int lanes);

// Whether any lane of a boolean is true. Only those under the mask count, if there is one.
NativeValue ts_write_any(LoopWriter *writer, NativeValue flags);

// Gives a name to zeros in the function's frame: so many bytes for each round of a group.
void ts_write_allocation(LoopWriter *writer, int name, size_t bytes);

NativeVariable ts_write_variable(LoopWriter *writer, NativeValue initial);
NativeValue ts_write_get(LoopWriter *writer, NativeVariable variable);
void ts_write_set(LoopWriter *writer, NativeVariable variable, NativeValue value);

// Combines a variable with a value, as `+=` does.
void ts_write_update(LoopWriter *writer, NativeVariable variable, IrOpcode opcode, NativeValue value);

// ---- Metadata

// Accesses to different areas never meet. The blocks are the areas from FIRST_BLOCK_AREA on.
enum { LOCAL_AREA, FRAME_AREA, FRAME_TOP_AREA, FIRST_BLOCK_AREA };

// Where an access ends with it, this says which area it is to.
typedef struct {
    char text[48];
} AreaTag;

AreaTag ts_area_tag(int area, bool is_invariant);

// Ends a module with what its tags and branches refer to.
void ts_write_metadata(LoopWriter *writer);

#endif
