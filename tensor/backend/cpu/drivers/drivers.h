// The CPU's drivers: one function for each primitive and each check, which cuts the work into tasks for the kernels.
//
// The tensors are on the host. The inputs are contiguous, unless the operation says that it is `strided`.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_DRIVERS_H
#define TENSOR_BACKEND_CPU_DRIVERS_DRIVERS_H

#include "tensor/backend/backend.h"

#define PRIMITIVE(id, name) bool ts_cpu_##name(const Call *call, Tensor *out);
#define CHECK(id, name) bool ts_cpu_check_##name(const Call *call);
#include "tensor/backend/primitives/primitives.inc"
#undef PRIMITIVE
#undef CHECK

// For a primitive that updates its first input: puts that into `out`, unless it is the same memory already.
static inline void ts_cpu_start_update(const Call *call, Tensor *out) {
    if (out->data != call->in[0]->data)
        ts_copy_out(out->data, call->in[0]);
}

// For a primitive that moves elements of any dtype. Strings are moved as plain pointers, and counted at the end, also
// after a failure.
static inline void ts_cpu_count_strings(const Tensor *out) {
    if (out->dtype == TS_STR)
        ts_retain_strings(out);
}

#endif
