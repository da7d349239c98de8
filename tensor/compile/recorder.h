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

// Adds a region to the arena, in use at one step so far, and gives its number.
bool ts_recorder_add_region(Recorder *recorder, size_t bytes, size_t step, size_t *region);

// A tensor that fills a region and owns it. Whatever lay there before must be gone.
Tensor *ts_recorder_claim(Recorder *recorder, size_t region, const Tensor *like);

// A slot that fills a region, for a step that has been added.
Tensor *ts_recorder_slot_in(Recorder *recorder, size_t region, const Tensor *like, size_t step);

// Adds a step that reads the inputs of a call, and writes `out` unless that is NULL. The call may have no operation.
bool ts_recorder_add(Recorder *recorder, StepKind kind, const Call *call, const Tensor *out);

#endif
