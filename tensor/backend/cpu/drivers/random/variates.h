// For the primitives that draw one variate for each element of a tensor of parameters.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_RANDOM_VARIATES_H
#define TENSOR_BACKEND_CPU_DRIVERS_RANDOM_VARIATES_H

#include "tensor/backend/cpu/drivers/random/reader.h"
#include "tensor/backend/primitives/primitives.h"

typedef double (*Variate)(RandomReader *reader, double parameter);

bool ts_sample_each(const Call *call, Tensor *out, Variate variate);

#endif
