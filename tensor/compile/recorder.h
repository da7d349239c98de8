// A backend that adds the work which it is given to a plan, in place of doing it.
//
// Its buffers have no memory. Each stands for a region, which gets its place once all the steps are known.
#ifndef TENSOR_COMPILE_RECORDER_H
#define TENSOR_COMPILE_RECORDER_H

#include "tensor/compile/plan_parts.h"

enum { KERNEL_BUCKETS = 1024 };

// It must outlive the tensors that it has given buffers to.
typedef struct {
    Backend backend;
    Plan *plan;
    Region *regions; // in the order of their first steps
    size_t region_count, region_capacity;
    size_t live_bytes;   // of the regions in the arena whose buffers still exist
    size_t copied_bytes; // of inputs, in order to update a part of them
    CompiledKernel *buckets[KERNEL_BUCKETS];
} Recorder;

Recorder *ts_recorder_new(Plan *plan);
void ts_recorder_free(Recorder *recorder);

// A tensor that stands for one of the plan's inputs.
Tensor *ts_recorder_input(Recorder *recorder, const Tensor *like, size_t index);

// The region that a computed tensor lies in, until the next is made, or NULL for a constant.
Region *ts_recorder_region(const Recorder *recorder, const Tensor *tensor);

#endif
