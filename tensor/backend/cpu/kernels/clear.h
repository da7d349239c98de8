// Clearing memory that may be large. The first touch of a gigabyte takes longer than an interrupt should wait.
#ifndef TENSOR_BACKEND_CPU_KERNELS_CLEAR_H
#define TENSOR_BACKEND_CPU_KERNELS_CLEAR_H

#include <string.h>

#include "tensor/core/error.h"
#include "tensor/core/shape.h"

static inline void ts_clear_until_interrupt(void *to, int64_t bytes) {
    const int64_t bytes_per_poll = 1 << 20;
    for (int64_t at = 0; at < bytes && !ts_interrupt_requested(); at += bytes_per_poll)
        memset((char *)to + at, 0, (size_t)ts_min(bytes_per_poll, bytes - at));
}

#endif
