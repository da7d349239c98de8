// What the operations with a `fold` share: their rules, and the way from any set of axes to the runs that they take.
#ifndef TENSOR_OPS_REDUCE_FOLD_H
#define TENSOR_OPS_REDUCE_FOLD_H

#include "tensor/graph/op.h"

bool ts_infer_fold(const Call *call, TensorType *out);
Tensor *ts_batch_fold(const Call *call, const bool *batched, const Tensor *y);

// The attributes of the call that made y, and all the axes that it reduced.
static inline FoldAxes ts_axes_of_fold(const Tensor *y) {
    return *(const FoldAxes *)ts_attrs(y);
}

static inline Axes ts_folded_axes(FoldAxes axes) {
    return axes.earlier | (ts_all_axes(axes.end) & ~ts_all_axes(axes.first));
}

// Puts the axes that y reduced back into a tensor of y's shape, with length 1, so that it broadcasts against y's input.
Tensor *ts_tmp_unreduced(const Tensor *y, Tensor *reduced);

// How to reduce axes that are not all adjacent.
typedef enum {
    GAPS_RUN_BY_RUN, // by a call for each run, which reads memory in order; no axes at all leave x as it is
    GAPS_MOVED_LAST, // likewise, but on a view in which they are one run
    GAPS_AT_ONCE,    // by one call, for a fold that cannot be taken of its own results
} FoldGaps;

typedef struct {
    const Op *op;
    double divisor;
    FoldGaps gaps;
} Folding;

Tensor *ts_tmp_fold_axes(const Folding *folding, Tensor *x, Axes axes, bool keepdims);

// The least datetime along the axes, or a gap if there is none. Averages are taken of the seconds from there.
Tensor *ts_tmp_earliest(Tensor *times, Axes axes, bool keepdims);

#endif
