// Reading and writing the slots of a plan in native code.
#ifndef TENSOR_COMPILE_NATIVE_VIEWS_H
#define TENSOR_COMPILE_NATIVE_VIEWS_H

#include "tensor/compile/native/writer.h"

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

// Elements in memory, over some index space.
typedef struct {
    DType dtype;
    int address;          // NO_NAME for a literal
    const char *constant; // the elements, if they are known
    int area;
    bool is_invariant;
    bool is_masked;   // a store must leave the lanes that are not active as they are
    int lane_offsets; // in a group, the name of a vector of elements to add for each round, or 0
    NativeIndex start;
    int64_t strides[TS_MAX_RANK];
} NativeView;

// A slot, over its own shape.
NativeView ts_view_of(LoopWriter *writer, const Tensor *slot);

// A slot that is broadcast, with its first `rank` axes lined up to stop before axis `end` of the space.
NativeView ts_broadcast_view(LoopWriter *writer, const Tensor *slot, int rank, int end);

// Gives a view the strides of a contiguous tensor that has those axes of a space.
void ts_lay_out(NativeView *view, const Shape *space, Axes axes);

// The lanes lie `stride` elements apart, from element `at` of the view's address. In a group they are its rounds.
NativeValue ts_write_load(LoopWriter *writer, const NativeView *view, NativeIndex at, int64_t stride, int lanes);
void ts_write_store(LoopWriter *writer, const NativeView *view, NativeIndex at, int64_t stride, NativeValue value);

// The first element of a slot.
NativeValue ts_write_scalar(LoopWriter *writer, const Tensor *slot);

// Copies adjacent elements.
void ts_write_memcpy(LoopWriter *writer, const NativeView *to, const NativeView *from, size_t bytes);

// These copy a local region to its block, and back. They do nothing for any other.
void ts_write_spill(LoopWriter *writer, const Tensor *slot);
void ts_write_reload(LoopWriter *writer, const Tensor *slot);

#endif
