#include "tensor/graph/temporaries.h"

enum { FIXED_COUNT = 128 };

// Nearly every formula fits in the fixed part. The rest exists only while it is in use.
static _Thread_local struct {
    size_t count, spill_capacity;
    Tensor **spill;
    Tensor *fixed[FIXED_COUNT];
} stack;

static Tensor **entry(size_t index) {
    return index < FIXED_COUNT ? &stack.fixed[index] : &stack.spill[index - FIXED_COUNT];
}

TmpMark ts_tmp_mark(void) {
    return stack.count;
}

Tensor *ts_tmp(Tensor *tensor) {
    if (!tensor)
        return NULL;
    if (stack.count >= FIXED_COUNT &&
        !ts_reserve(&stack.spill, &stack.spill_capacity, stack.count + 1 - FIXED_COUNT, sizeof(Tensor *))) {
        ts_release(tensor);
        return NULL;
    }
    tensor->inner_refs++;
    return *entry(stack.count++) = tensor;
}

Tensor *ts_tmp_end(TmpMark mark, Tensor *result) {
    while (stack.count > mark) {
        Tensor *tensor = *entry(--stack.count);
        tensor->inner_refs--;
        ts_release(tensor);
    }
    if (stack.spill && stack.count <= FIXED_COUNT) {
        ts_free(stack.spill);
        stack.spill = NULL;
        stack.spill_capacity = 0;
    }
    return result;
}
