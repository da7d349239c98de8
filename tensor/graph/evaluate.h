// Giving the result of a call its value: now, by the backend, or later, by leaving it to its node.
#ifndef TENSOR_GRAPH_EVALUATE_H
#define TENSOR_GRAPH_EVALUATE_H

#include "tensor/graph/node.h"

// How a call may treat its tensors.
typedef struct {
    bool moved;   // the caller has given up the first input's value
    bool tracked; // the result is going to keep its history
} CallMode;

// `out` is a header, and no input is symbolic. If `out` is still not computed afterwards, it needs a node.
bool ts_evaluate(const Call *call, Tensor *out, CallMode mode);

// Computes the result of a lazy operation that was put off, or by itself that of a call that has waited.
bool ts_evaluate_lazy(Tensor *tensor);

// Checks and runs a primitive on computed inputs. Results that have no buffer get a new one.
bool ts_run_primitive(const Call *call, Tensor *out);

#endif
