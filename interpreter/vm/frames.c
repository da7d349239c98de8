// Growing and unwinding the stack.
#include "interpreter/vm/frames.h"

#include <string.h>

#include "interpreter/vm/backtrace.h"
#include "interpreter/vm/call.h"
#include "interpreter/vm/state.h"

static bool grow_frames(Vm *vm) {
    size_t depth = (size_t)(vm->frame - vm->frames), capacity = (size_t)(vm->frames_end - vm->frames);
    if (depth >= VM_MAX_CALL_DEPTH)
        return ts_fail("stack overflow: calls are nested more than %d deep" HINT
                       "check that the recursion ends; a loop or a tail call takes no stack",
                       VM_MAX_CALL_DEPTH);
    capacity = (size_t)ts_min(2 * (int64_t)capacity, VM_MAX_CALL_DEPTH + 1);
    CallFrame *frames = ts_realloc(vm->frames, capacity * sizeof *frames);
    if (!frames)
        return false;
    vm->frames = frames;
    vm->frame = frames + depth;
    vm->frames_end = frames + capacity;
    return true;
}

static bool grow_stack(Vm *vm, size_t needed) {
    size_t old = (size_t)(vm->stack_end - vm->stack), capacity = needed > 2 * old ? needed : 2 * old;
    Value *stack = ts_alloc_zeroed(capacity, sizeof *stack);
    if (!stack)
        return false;
    memcpy(stack, vm->stack, old * sizeof *stack);
    for (CallFrame *frame = vm->frames; frame <= vm->frame; frame++)
        frame->base = stack + (frame->base - vm->stack);
    ts_free(vm->stack);
    vm->stack = stack;
    vm->stack_end = stack + capacity;
    return true;
}

bool frames_reserve(Vm *vm, size_t end) {
    return ts_keep_going() && (vm->frame + 1 < vm->frames_end || grow_frames(vm)) &&
           (end < (size_t)(vm->stack_end - vm->stack) || grow_stack(vm, end + 1));
}

void frames_unwind(Vm *vm) {
    backtrace_record(vm);
    for (bool last = false; !last; vm->frame--) {
        last = vm->frame->from_c;
        registers_clear(vm->frame->base - 1, (size_t)vm->frame->routine->register_count + 1);
    }
}
