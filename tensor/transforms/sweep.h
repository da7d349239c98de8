// What the two sweeps of gradient.h share.
//
// Both keep a sum for each position on the tape: the derivative so far, or NULL for zeros. The sum for a tuple is a
// tuple of such sums.
#ifndef TENSOR_TRANSFORMS_SWEEP_H
#define TENSOR_TRANSFORMS_SWEEP_H

#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/transforms/gradient.h"

enum { FEW_INPUTS = 8 };

// For each input of a node: whether it takes part, and a reference to its derivative. It must not be copied.
typedef struct {
    bool *wanted;
    Tensor **derivatives;
    size_t count;
    bool few_wanted[FEW_INPUTS];
    Tensor *few_derivatives[FEW_INPUTS];
} PerInput;

static inline bool ts_per_input_init(PerInput *inputs, const Tensor *y) {
    size_t count = (size_t)ts_call(y)->count;
    *inputs = (PerInput){.wanted = inputs->few_wanted, .derivatives = inputs->few_derivatives, .count = count};
    if (count <= FEW_INPUTS)
        return true;
    inputs->derivatives = ts_alloc_zeroed(count, sizeof(Tensor *) + sizeof(bool));
    if (!inputs->derivatives)
        return false;
    inputs->wanted = (bool *)(inputs->derivatives + count);
    return true;
}

static inline void ts_per_input_free(PerInput *inputs) {
    ts_release_all(inputs->derivatives, inputs->count);
    if (inputs->derivatives != inputs->few_derivatives)
        ts_free(inputs->derivatives);
}

// Sets the gradients of the inputs that are wanted, in their shapes and dtypes.
bool ts_reverse_node(Tensor *y, Tensor *dy, PerInput *inputs);

// ---- Sums. These three take their first argument over, and it may be NULL after a failure.

static inline Tensor *ts_in_type(Tensor *d, ElementType type) {
    if (!d || (d->dtype == type.dtype && d->weak == type.weak))
        return d;
    Tensor *converted;
    if (ts_is_sparse(d))
        converted = ts_sparse_with_values(d, ts_convert(ts_sparse_values(d), type));
    else
        converted = ts_convert(d, type);
    ts_release(d);
    return converted;
}

// A rule may leave its result in a broadcast shape or another dtype.
static inline Tensor *ts_conform(Tensor *d, const Tensor *like, Tensor *(*reshape)(Tensor *, const Shape *)) {
    if (d && !ts_shape_equal(&d->shape, &like->shape)) {
        Tensor *reshaped = reshape(d, &like->shape);
        ts_release(d);
        d = reshaped;
    }
    return d && d->dtype != like->dtype ? ts_in_type(d, ts_type(like)) : d;
}

static inline bool ts_accumulate(Tensor *term, Tensor **sum) {
    if (!term)
        return false;
    if (!*sum) {
        *sum = term;
        return true;
    }
    Tensor *next = ts_add(*sum, term);
    ts_release(*sum);
    ts_release(term);
    *sum = next;
    return next != NULL;
}

// ---- Sweeps

// What a sweep starts from, and where its results lie.
typedef struct {
    Tensor *const *seeds;
    Tensor *const *totals; // to which the results are added; it and its entries may be NULL
    const int32_t *positions;
    size_t count;
} Ends;

bool ts_add_seeds(const Tape *tape, const int32_t *positions, Tensor *const *seeds, size_t count, Tensor **sums);

// Runs a sweep, and hands out its sums at some positions.
bool ts_run_sweep(const Tape *tape, bool (*sweep)(const Tape *, Tensor *const *, Tensor **), const Ends *ends,
                  Tensor **results);

#endif
