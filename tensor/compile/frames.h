// The memory of the frames that a plan pushes. It is handed out in order, and taken back from the end.
#ifndef TENSOR_COMPILE_FRAMES_H
#define TENSOR_COMPILE_FRAMES_H

#include "tensor/core/tensor.h"

typedef struct FrameBlock FrameBlock;

// An empty stack is all zeros. A copy of `top` marks a place to go back to.
typedef struct {
    char *next, *end; // the room that is left in the block
    FrameBlock *block;
} FrameMark;

typedef struct {
    FrameMark top;
    FrameBlock *first;
} FrameStack;

enum { FRAME_ALIGNMENT = 8 };

// Where a value lies in a frame if those before it end at `*end`, which it advances.
static inline size_t ts_frame_place(size_t *end, const Tensor *value) {
    size_t alignment = (size_t)ts_min(ts_dtype_size(value->dtype), FRAME_ALIGNMENT);
    size_t place = (*end + alignment - 1) & ~(alignment - 1);
    *end = place + ts_bytes(value);
    return place;
}

size_t ts_frame_bytes(Tensor *const *values, int count);

// `bytes` is from ts_frame_bytes.
char *ts_frame_new(FrameStack *stack, size_t bytes);

void ts_frames_free(FrameStack *stack);

#endif
