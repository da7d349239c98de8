// For operations that draw one variate for each element of a tensor of parameters. The draw is their attribute, so they
// are functions like any other, and can be part of a graph.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_RANDOM_VARIATES_H
#define TENSOR_BACKEND_CPU_DRIVERS_RANDOM_VARIATES_H

#include "tensor/backend/cpu/drivers/random/reader.h"
#include "tensor/graph/op.h"
#include "tensor/ops/random/stream.h"

typedef double (*Variate)(RandomReader *reader, double parameter);

// The kernel of such an operation.
bool ts_sample_each(const Call *call, Tensor *out, Variate variate);

// Applies it to real parameters, converted to f64, with the stream's next draw.
Tensor *ts_apply_sampler(const Op *op, Random *random, Tensor *parameters);

#endif
