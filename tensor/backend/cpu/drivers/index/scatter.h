// Adding runs of floats into a tensor where many may meet, with one rounding for each element of it.
//
// Open a scatter, give it every run, and finish it. Only finishing writes to the tensor.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_INDEX_SCATTER_H
#define TENSOR_BACKEND_CPU_DRIVERS_INDEX_SCATTER_H

#include "tensor/backend/cpu/kernels/totals.h"
#include "tensor/backend/cpu/kernels/walk.h"

// Two runs of the whole either are the same or do not overlap.
typedef struct {
    Run whole, part; // of offset 0; their lengths are equal
    int64_t runs;    // at most
    int64_t size;    // of the whole, which is contiguous from `whole.first`
    bool in_place;   // so no interrupt may leave the whole half done
} ScatterShape;

typedef struct {
    int64_t whole, part; // offsets, in elements
    int64_t next;        // the next run with that offset in the whole, or NO_RUN
    bool is_first;       // of those
} ScatterRun;

// There is either a total for each element of the whole, or a list of the runs, which are then summed by destination.
typedef struct {
    ScatterShape shape;
    Totals totals;
    ScatterRun *runs;
    int64_t count;
    int64_t *latest; // a hash table by offset in the whole, of one more than the number of the last run there
    uint64_t mask;
} Scatter;

// It must be closed even if this fails.
bool ts_scatter_open(Scatter *scatter, const ScatterShape *shape);
void ts_scatter_close(Scatter *scatter);

// A BlockVisitor, whose context is the scatter.
void ts_scatter_add_runs(void *context, const int64_t *whole, const int64_t *part, int64_t count);

// Gives it all the runs of a walk. Many terms for few elements are shared out, by their number alone, among several
// sets of totals, which threads can fill at once.
bool ts_scatter_add_walk(Scatter *scatter, const IndexWalk *walk);

// Only an interrupt makes this fail, and none does in place.
bool ts_scatter_finish(Scatter *scatter);

// A quicker way for a walk that keeps to one stretch of the whole for each index on its first axis. It does all of the
// above.
bool ts_scatter_has_slabs(const ScatterShape *shape, const IndexWalk *walk);
bool ts_scatter_slabs(const ScatterShape *shape, const IndexWalk *walk);

#endif
