// Non-temporal stores, which write whole lines of memory without reading them into the caches first. Only x86 is given
// them.
#ifndef TENSOR_BACKEND_CPU_FUSED_BYPASS_H
#define TENSOR_BACKEND_CPU_FUSED_BYPASS_H

#include <string.h>

#include "tensor/core/memory.h"
#include "tensor/core/shape.h"

#ifdef __SSE2__
#include <emmintrin.h>
#define CAN_BYPASS true
#else
#define CAN_BYPASS false
#endif

// The parts of lines at the two ends are stored plainly.
static inline void bypass_copy(char *to, const char *from, int64_t bytes) {
    int64_t done = ts_min(bytes, (int64_t)(-(uintptr_t)to % TS_ALIGNMENT));
    if (done > 0)
        memcpy(to, from, (size_t)done);
#ifdef __SSE2__
    for (; done + TS_ALIGNMENT <= bytes; done += TS_ALIGNMENT) {
#pragma GCC unroll 4
        for (int at = 0; at < TS_ALIGNMENT; at += sizeof(__m128i))
            _mm_stream_si128((void *)(to + done + at), _mm_loadu_si128((const void *)(from + done + at)));
    }
#endif
    if (done < bytes)
        memcpy(to + done, from + done, (size_t)(bytes - done));
}

// Such stores are not ordered with others, so a thread calls this before it tells another that they are done.
static inline void bypass_fence(void) {
#ifdef __SSE2__
    _mm_sfence();
#endif
}

#endif
