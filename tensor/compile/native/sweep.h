// Writing code for every point of an index space.
//
// A small space is *unrolled*: each element gets instructions of its own, and so can stay in a register. A larger one
// becomes loops, with vectors along its last axis.
#ifndef TENSOR_COMPILE_NATIVE_SWEEP_H
#define TENSOR_COMPILE_NATIVE_SWEEP_H

#include "tensor/compile/native/complex_numbers.h"
#include "tensor/compile/native/views.h"

enum {
    MAX_UNROLLED = 16,
    MAX_SWEPT = 2048, // a step on more elements is left to the backend, whose own overhead is then small
    SWEEP_LANES = 8,  // on every machine, so that sums have the same order
    NO_AXIS = -1,
};

typedef struct {
    LoopWriter *writer;
    Shape space;
    Axes rolled;     // the axes that become loops
    int vector_axis; // or NO_AXIS
    // The present point.
    NativeIndex at[TS_MAX_RANK];
    int lanes;
} NativeSweep;

// Whether a space is small enough to unroll, and has no rows that would fill a vector.
bool ts_is_for_unrolling(const Shape *space);

NativeSweep ts_unrolled_sweep(LoopWriter *writer, const Shape *space);

// Turns the axes of a sweep into loops. Neighbours become one if they do for all the views, unless `apart` has just
// one of them.
void ts_roll_up(NativeSweep *sweep, const NativeView *views, int count, Axes apart);

// Has `visit` write the code for the points that differ along some axes.
typedef void (*Visit)(NativeSweep *sweep, void *context);
void ts_sweep(NativeSweep *sweep, Axes axes, Visit visit, void *context);

// These are for the present point.
NativeIndex ts_index_at(const NativeSweep *sweep, const NativeView *view);
NativeValue ts_load_at(const NativeSweep *sweep, const NativeView *view);
void ts_store_at(const NativeSweep *sweep, const NativeView *view, NativeValue value);

// Likewise for a view that may be complex.
NativeNumber ts_load_number_at(const NativeSweep *sweep, const NativeView *view);
void ts_store_number_at(const NativeSweep *sweep, const NativeView *view, NativeNumber number);

// Copies the elements of one view to another, converting them to its dtype.
void ts_write_copy(LoopWriter *writer, const Shape *space, const NativeView *to, const NativeView *from);

#endif
