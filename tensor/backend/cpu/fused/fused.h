// The block interpreter, which is how the CPU runs a kernel of the IR.
//
// A kernel is lowered to a list of calls of the element-wise loops. The list is run on one block of elements at a time,
// so that what lies between its inputs and its results never leaves the first-level cache.
#ifndef TENSOR_BACKEND_CPU_FUSED_FUSED_H
#define TENSOR_BACKEND_CPU_FUSED_FUSED_H

#include <stdalign.h>

#include "tensor/backend/backend.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/layout.h"
#include "tensor/backend/cpu/native/hot_kernels.h"

enum { FUSED_BLOCK_BYTES = 2048, FUSED_MAX_STREAMS = 8, FUSED_MAX_BANDS = 2, FUSED_BAND_BYTES = 128 << 10 };

// Rows of this many elements repay blocks of their own.
enum { FUSED_MIN_ROW = 192 };

typedef enum {
    FUSED_CONTIGUOUS, // an input that is read in place
    FUSED_STRIDED,    // an input that is read through a layout
    FUSED_UNIFORM,    // an input that has one value everywhere
    FUSED_PERIODIC,   // an input that repeats within a block, as a short bias does
    FUSED_COLUMN,     // an input that has one number for each long row, which its only user takes as its second operand
    FUSED_STEP,
    FUSED_MERGED, // a step that has become a part of the one that uses it
} FusedKind;

enum { NOT_IN_MEMORY = -1 };

typedef struct {
    Loop loop;
    int16_t address; // its position among a run's addresses, or NOT_IN_MEMORY for a step that is not stored
    int16_t period;  // of a periodic input
    uint8_t opcode;  // IR_NONE once it does several steps
    uint8_t kind, dtype, bytes;
    uint8_t slot; // its block of scratch memory
    uint8_t layout;
    bool is_scattered;           // it is stored through its layout
    uint8_t in[IR_MAX_OPERANDS]; // a step repeats its first operand in the places that it does not use
} FusedValue;

// The elements of a reduction's input, seen as three axes of which the middle one is reduced.
typedef struct {
    int64_t outer, length, inner;
} FoldExtent;

struct Executable {
    int64_t size, block; // elements in all, and in a block
    int count, layout_count, slot_count;
    bool may_bypass; // its results are too large to stay in the caches
    FoldId fold;
    double divisor;
    FoldExtent extent;
    FusedValue *values;
    RunLayout *layouts;
};

// Room for any lowered kernel.
typedef struct {
    Executable executable;
    FusedValue values[IR_MAX_VALUES];
    RunLayout layouts[IR_MAX_VALUES];
} FusedStorage;

// The loop for an opcode, given the dtypes of its last operand and of its result.
Loop ts_loop_of(IrOpcode opcode, DType operand, DType result);

const Executable *ts_fused_lower(const IrKernel *kernel, FusedStorage *storage);

// The same for the kernel that only loads a contiguous tensor, into `load`, and reduces it.
Executable ts_fused_lower_fold(FoldId fold, FoldAxes axes, const Tensor *x, FusedValue *load);

// A copy that outlives its storage, as one block for ts_free.
Executable *ts_fused_copy(const Executable *code);

// A lowered kernel with its memory: the first elements of its inputs, and then of its stored outputs.
typedef struct {
    const Executable *code;
    char *const *addresses;
    const NativeKernel *native; // what computes its values in place of the interpreter, or NULL
} FusedRun;

// Whether a run writes its results past the caches, by non-temporal stores. That saves reading the lines that it fills.
bool ts_fused_bypasses(FusedRun run);

// These three run a kernel that ends in no reduction, in any, and in ARGMAX or ARGMIN.
bool ts_fused_map(FusedRun run, bool interruptible);
bool ts_fused_reduce(FusedRun run, Tensor *out);
bool ts_fused_extremes(FusedRun run, Tensor *out);

// One pass of a fold over a kernel's last value, in the arithmetic of its dtype.
typedef struct {
    FoldId fold;
    double divisor;
    double scale;            // a power of two, by which each element is multiplied first
    const char *centres;     // for a fold that centres, one for each result; they may lie where the results go
    _Atomic unsigned faults; // gains the TOTAL_ flags of kernels/reduce.h
} FoldPass;

bool ts_fused_fold_pass(FusedRun run, FoldPass *pass, Tensor *out);

// Runs a fold that has an accumulator, by as many passes as it takes to keep its totals in range.
typedef bool (*PassMaker)(void *context, FoldPass *pass, Tensor *out);
bool ts_fused_fold_by(const Executable *code, PassMaker make_pass, void *context, Tensor *out);

// The elements of the last value if the kernel only reads them, and they are contiguous. Otherwise NULL.
static inline const char *ts_fused_direct(FusedRun run) {
    const FusedValue *last = &run.code->values[run.code->count - 1];
    if (last->kind != FUSED_CONTIGUOUS)
        return NULL;
    return run.addresses[last->address];
}

// Many rows of a transposed input, copied into row-major order all at once. If it were read a block at a time, only one
// element of each cache line would be used.
typedef struct {
    const FusedValue *value;
    int64_t start, end;
    alignas(TS_ALIGNMENT) char elements[FUSED_BAND_BYTES];
} FusedBand;

// One thread's place in a run.
typedef struct {
    FusedRun run;
    const void *at[IR_MAX_VALUES]; // each value's elements in the current block
    // The values to prefetch, and how many elements of each to ask for before every step.
    const FusedValue *streams[FUSED_MAX_STREAMS];
    int stream_count, share, band_count;
    bool bypasses;
    int64_t end;
    FusedBand *bands;
    char (*slots)[FUSED_BLOCK_BYTES];
} FusedFrame;

typedef void (*FusedTask)(const void *context, int64_t task, FusedFrame *frame);

// Runs a task in a frame on the stack. `end` is where its blocks stop if they follow one another, and otherwise 0.
void ts_fused_enter(FusedRun run, int64_t end, FusedTask work, const void *context, int64_t task);

// Computes at most a block of elements, and gives those of the last value.
const void *ts_fused_block(FusedFrame *frame, int64_t start, int64_t count);

#endif
