// Writing the function of a loop in LLVM's IR: its labels and variables, and reading and writing the plan's slots.
#ifndef TENSOR_COMPILE_NATIVE_WRITER_H
#define TENSOR_COMPILE_NATIVE_WRITER_H

#include "tensor/backend/cpu/native/elements.h"
#include "tensor/compile/native/storage.h"

enum { NO_NAME = -1 };

typedef struct {
    const LoopStorage *storage;
    NativeText text;     // it gives out all the names
    NativeText prologue; // the first basic block, where LLVM wants every `alloca`
    int *locals;         // for each local region, the name of its address
    size_t step;         // the one that is being written
} LoopWriter;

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

// Whether any lane of a boolean is true.
NativeValue ts_write_any(LoopWriter *writer, NativeValue flags);

// A value that can change. `address` has the type of the value, and the name of where it lies.
typedef struct {
    NativeValue address;
} NativeVariable;

NativeVariable ts_write_variable(LoopWriter *writer, NativeValue initial);
NativeValue ts_write_get(LoopWriter *writer, NativeVariable variable);
void ts_write_set(LoopWriter *writer, NativeVariable variable, NativeValue value);

// Combines a variable with a value, as `+=` does.
void ts_write_update(LoopWriter *writer, NativeVariable variable, IrOpcode opcode, NativeValue value);

// ---- Memory

// A number that is known, plus perhaps an i64 that is not.
typedef struct {
    int64_t known;
    int name;
} NativeIndex;

static inline NativeIndex ts_known_index(int64_t known) {
    return (NativeIndex){known, NO_NAME};
}

// index + more * factor
NativeIndex ts_index_plus(LoopWriter *writer, NativeIndex index, NativeIndex more, int64_t factor);
NativeValue ts_index_value(LoopWriter *writer, NativeIndex index);

// Accesses to different areas never meet. The blocks are the areas from FIRST_BLOCK_AREA on.
enum { LOCAL_AREA, FRAME_AREA, FRAME_TOP_AREA, FIRST_BLOCK_AREA };

// Elements in memory, over some index space.
typedef struct {
    DType dtype;
    int address;          // NO_NAME for a literal
    const char *constant; // the elements, if they are known
    int area;
    bool is_invariant;
    NativeIndex start;
    int64_t strides[TS_MAX_RANK];
} NativeView;

// A slot, over its own shape.
NativeView ts_view_of(LoopWriter *writer, const Tensor *slot);

// A slot that is broadcast, with its first `rank` axes lined up to stop before axis `end` of the space.
NativeView ts_broadcast_view(LoopWriter *writer, const Tensor *slot, int rank, int end);

// Gives a view the strides of a contiguous tensor that has those axes of a space.
void ts_lay_out(NativeView *view, const Shape *space, Axes axes);

// The lanes lie `stride` elements apart, from element `at` of the view's address.
NativeValue ts_write_load(LoopWriter *writer, const NativeView *view, NativeIndex at, int64_t stride, int lanes);
void ts_write_store(LoopWriter *writer, const NativeView *view, NativeIndex at, int64_t stride, NativeValue value);

// The first element of a slot.
NativeValue ts_write_scalar(LoopWriter *writer, const Tensor *slot);

// Copies adjacent elements.
void ts_write_memcpy(LoopWriter *writer, const NativeView *to, const NativeView *from, size_t bytes);

// These copy a local region to its block, and back. They do nothing for any other.
void ts_write_spill(LoopWriter *writer, const Tensor *slot);
void ts_write_reload(LoopWriter *writer, const Tensor *slot);

// Where an access ends with it, this says which area it is to.
typedef struct {
    char text[48];
} AreaTag;

AreaTag ts_area_tag(int area, bool is_invariant);

// Ends a module with what its tags and branches refer to.
void ts_write_metadata(LoopWriter *writer);

#endif
