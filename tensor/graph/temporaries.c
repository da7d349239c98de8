#include "tensor/graph/temporaries.h"

enum { FIXED_COUNT = 128 };

// Nearly every formula fits in the fixed part. The rest exists only while it is in use.
static _Thread_local struct {
    size_t count, spill_capacity;
    size_t depth; // of the marks that have not ended
    uint32_t formulas;
    Tensor **spill;
    Tensor *fixed[FIXED_COUNT];
} stack;

static Tensor **entry(size_t index) {
    return index < FIXED_COUNT ? &stack.fixed[index] : &stack.spill[index - FIXED_COUNT];
}

uint32_t ts_formula_number(void) {
    stack.formulas += stack.depth == 0;
    return stack.formulas;
}

TmpMark ts_tmp_mark(void) {
    stack.formulas += stack.depth == 0;
    return (TmpMark){stack.count, stack.depth++};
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

bool ts_tmp_is_idle(void) {
    return stack.depth == 0;
}

size_t ts_tmp_count(void) {
    return stack.count;
}

void ts_tmp_release_to(size_t count) {
    while (stack.count > count) {
        Tensor *tensor = *entry(--stack.count);
        tensor->inner_refs--;
        ts_release(tensor);
    }
    if (stack.spill && stack.count <= FIXED_COUNT) {
        ts_free(stack.spill);
        stack.spill = NULL;
        stack.spill_capacity = 0;
    }
}

Tensor *ts_tmp_end(TmpMark mark, Tensor *result) {
    assert(stack.depth == mark.depth + 1 && stack.count >= mark.count);
    stack.depth = mark.depth;
    ts_tmp_release_to(mark.count);
    return result;
}
