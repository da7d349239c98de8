// Fused passes. A pass computes a list of element-wise values over one shape, a block at a time, so that what lies
// between its inputs and its results never leaves the first-level cache.
//
// A pass refers to tensors without holding them, and looks up their data each time that it runs.
#ifndef TENSOR_BACKEND_CPU_FUSED_FUSED_H
#define TENSOR_BACKEND_CPU_FUSED_FUSED_H

#include <stdalign.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/layout.h"
#include "tensor/graph/node.h"

enum { FUSED_MAX_VALUES = 160, FUSED_BLOCK_BYTES = 2048, FUSED_MAX_OPERANDS = 3, FUSED_MAX_STREAMS = 8 };
enum { FUSED_MAX_BANDS = 2, FUSED_BAND_BYTES = 128 << 10 };

typedef enum {
    FUSED_CONTIGUOUS, // an input that is read in place
    FUSED_STRIDED,    // an input that is read through a layout
    FUSED_UNIFORM,    // an input that has one value everywhere
    FUSED_STEP,
    FUSED_MERGED, // a step that has become a part of the one that uses it
} FusedKind;

typedef struct {
    Loop loop;
    const Tensor *tensor; // an input's source; where a step is stored, or NULL
    uint8_t kind, dtype, bytes;
    uint8_t slot; // its block of scratch memory
    uint8_t layout;
    uint8_t in[FUSED_MAX_OPERANDS];
} FusedValue;

typedef struct Fused {
    int64_t size, block; // elements in all, and in a block
    int count, layout_count, slot_count;
    FusedValue *values;
    RunLayout *layouts;
} Fused;

typedef struct {
    Fused pass;
    const Shape *shape;
    FusedValue values[FUSED_MAX_VALUES];
    RunLayout layouts[FUSED_MAX_VALUES];
} FusedBuilder;

// The kernel for an element-wise call with a result of this dtype, or NULL if there is none.
Loop ts_loop_of(const Call *call, DType result);

// The most values that ts_fused_step adds for a call.
int ts_fused_cost(const Call *call);

// Building cannot fail, but the caller must keep within FUSED_MAX_VALUES. Values are told by their numbers.
void ts_fused_begin(FusedBuilder *builder, const Tensor *like);
int ts_fused_input(FusedBuilder *builder, const Tensor *tensor);
int ts_fused_step(FusedBuilder *builder, const Call *call, DType result, const int *operands);
// Has a step written to a contiguous tensor. That of the last step may share its memory with a contiguous input.
void ts_fused_store(FusedBuilder *builder, int value, const Tensor *target);
const Fused *ts_fused_finish(FusedBuilder *builder);

// A copy that outlives its builder, as one block for ts_free.
Fused *ts_fused_copy(const Fused *pass);

// Fails only if it is interrupted.
bool ts_fused_run(const Fused *pass, bool interruptible);

// Runs a pass, and reduces its last value over some axes of its shape.
bool ts_fused_fold(const Fused *pass, const Shape *shape, FoldId fold, FoldAxes axes, Tensor *out);

// Likewise, as a call with `fold` or `run_on_pass` does.
bool ts_fused_reduce(const Fused *pass, const Shape *shape, const Call *call, Tensor *out);

// Runs a pass whose last value is cut into one row for each element of `out`, and finds the position of each row's
// first greatest or least element, or of its first NaN.
bool ts_fused_extremes(const Fused *pass, bool greatest, Tensor *out);

// Many rows of a transposed input, turned all at once. Read a block at a time, it would use one element of each cache
// line.
typedef struct {
    const FusedValue *value;
    int64_t start, end;
    alignas(TS_ALIGNMENT) char elements[FUSED_BAND_BYTES];
} FusedBand;

// One thread's place in a pass.
typedef struct {
    const void *at[FUSED_MAX_VALUES];
    // The tensors to fetch ahead, and how many elements of each to ask for before every step.
    const FusedValue *streams[FUSED_MAX_STREAMS];
    int stream_count, share, band_count;
    int64_t end;
    FusedBand *bands;
    char (*slots)[FUSED_BLOCK_BYTES];
} FusedFrame;

typedef void (*FusedTask)(const void *context, int64_t task, FusedFrame *frame);

// Runs a task in a frame on the stack. `end` is where its blocks stop if they follow one another, and otherwise 0.
void ts_fused_enter(const Fused *pass, int64_t end, FusedTask run, const void *context, int64_t task);

// Computes at most a block of elements, and gives those of the last value.
const void *ts_fused_block(const Fused *pass, FusedFrame *frame, int64_t start, int64_t count);

#endif
