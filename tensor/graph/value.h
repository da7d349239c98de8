// Getting at the value of a tensor, whatever state it is in. On a symbolic one, these fail with TS_NO_VALUE.
//
// Computing a value and reading it on the host are separate steps. Operations need only the first.
#ifndef TENSOR_GRAPH_VALUE_H
#define TENSOR_GRAPH_VALUE_H

#include "tensor/core/tensor.h"

bool ts_compute_slowly(Tensor *tensor);
bool ts_force_slowly(Tensor *tensor);

// Makes sure that the current backend can use the tensor.
static inline bool ts_compute(Tensor *tensor) {
    return tensor && (ts_is_on_host(tensor) || ts_compute_slowly(tensor));
}

// Makes sure that `tensor->data` is there.
static inline bool ts_force(Tensor *tensor) {
    return tensor && (ts_is_on_host(tensor) || ts_force_slowly(tensor));
}

// The value alone, with no history, wherever it lies.
Tensor *ts_computed(Tensor *tensor);

// The elements of a computed tensor in a contiguous buffer of their own, which the current backend makes and fills.
Tensor *ts_contiguous_copy(Tensor *tensor);

// The value alone, on the host. ts_values also makes it contiguous, and ts_values_as also casts it.
Tensor *ts_detach(Tensor *tensor);
Tensor *ts_values(Tensor *tensor);
Tensor *ts_values_as(Tensor *tensor, DType dtype);

// The elements of a tensor on the host in a host buffer of their own, with no history.
Tensor *ts_duplicate(const Tensor *tensor);

// As ts_append, for a tail in any state.
Tensor *ts_append_on_host(const Tensor *head, Tensor *tail);

// Coded text (core/text/coded_text.h), from the dictionary of a coding and an i32 vector in any state.
Tensor *ts_text_by_codes(Tensor *dictionary, Tensor *codes);

// The only element of a real tensor, for an operation whose shape or course depends on it.
bool ts_read_float(Tensor *tensor, double *value);
bool ts_read_int(Tensor *tensor, int64_t *value);

// Likewise, but only if it is on the host already. Otherwise these give false, with no error.
bool ts_peek_float(const Tensor *tensor, double *value);
bool ts_peek_int(const Tensor *tensor, int64_t *value);

// Overwrites one element of a unique tensor, `offset` elements after its first, with a single value on the host. It
// gives false, with no error, if that would take more than a plain conversion.
bool ts_poke(Tensor *tensor, int64_t offset, const Tensor *value);

#endif
