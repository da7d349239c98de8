// A kernel's steps as a function in LLVM's IR, with every value in a register.
//
// The function stands in for the block interpreter, and gives the same bits. A fold's own loops take the last value
// from it a block at a time, so the order of a sum is the same with and without native code. Only a short sum, whose
// order is that of its *terms*, is unrolled into it.
//
// The last axes are *columns* if they are short: they are unrolled, and vectors run on from one row into the next. The
// axis before them is the one that is looped over, a *tile* of a few rows at a time.
#ifndef TENSOR_BACKEND_CPU_NATIVE_KERNEL_TEXT_H
#define TENSOR_BACKEND_CPU_NATIVE_KERNEL_TEXT_H

#include "tensor/backend/cpu/native/text.h"
#include "tensor/compile/ir/kernel.h"

enum { NATIVE_MAX_COLUMNS = 32 };

// Computes the elements from `start` up to `end`, both multiples of the columns. `addresses` are those of the inputs
// and then of the stored outputs. If the kernel has a fold, its last value is also written to `block`. If it adds
// terms, the elements are those of the result, and `block` gets their totals as doubles.
typedef void (*KernelEntry)(char *const *addresses, int64_t start, int64_t end, void *block);

typedef struct {
    int axis;        // the one that is looped over
    int columns;     // elements in the axes after it
    int lanes;       // of a vector
    int rows;        // of a tile
    int interleaved; // vectors that a long run computes at once, step by step
    int terms; // that each element adds up, or 0; they lie along the kernel's last axis, which is no part of the tiles
    // These two are only for a single axis.
    bool prefetches; // its inputs
    bool bypasses;   // whole vectors are stored past the caches
} Tiling;

// These take a kernel whose axes are merged, and do not read the length of its first axis.
Tiling ts_choose_tiling(const IrKernel *kernel, bool adds);
void ts_write_kernel(NativeText *text, const IrKernel *kernel, Tiling tiling);

// The vectors that a tile is computed in.
static inline int ts_tile_vectors(Tiling tiling) {
    return (int)ts_pieces((int64_t)tiling.rows * tiling.columns, tiling.lanes);
}

#endif
