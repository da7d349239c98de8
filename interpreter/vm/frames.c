// Growing and unwinding the stack.
#include "interpreter/vm/frames.h"

#include <assert.h>
#include <string.h>

#include "interpreter/vm/backtrace.h"
#include "interpreter/vm/call.h"
#include "interpreter/vm/state.h"

static bool grow_frames(Vm *vm) {
    size_t depth = (size_t)(vm->frame - vm->frames);
    if (depth >= VM_MAX_CALL_DEPTH)
        return ts_fail("stack overflow: calls are nested more than %d deep" HINT
                       "check that the recursion ends; a loop or a tail call takes no stack",
                       VM_MAX_CALL_DEPTH);
    size_t capacity = (size_t)ts_min(2 * (vm->frames_end - vm->frames), VM_MAX_CALL_DEPTH + 1);
    CallFrame *frames = ts_realloc(vm->frames, capacity * sizeof *frames);
    if (!frames)
        return false;
    vm->frames = frames;
    vm->frame = frames + depth;
    vm->frames_end = frames + capacity;
    return true;
}

// The new slots are zeroed, which makes them none.
static bool grow_stack(Vm *vm, size_t needed) {
    size_t old = (size_t)(vm->stack_end - vm->stack);
    size_t capacity = (size_t)ts_max((int64_t)needed, 2 * (int64_t)old);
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
    assert(vm->frame >= vm->frames && vm->frame < vm->frames_end);
    assert(vm->frame->base >= vm->stack && vm->frame->base < vm->stack_end);
    if (!ts_keep_going())
        return false;
    if (vm->frame + 1 == vm->frames_end && !grow_frames(vm))
        return false;
    if (end >= (size_t)(vm->stack_end - vm->stack))
        return grow_stack(vm, end + 1);
    return true;
}

Value *frames_next_base(Vm *vm, const Routine *callee) {
    const Routine *caller = vm->frame->routine;
    size_t first = vm_base_index(vm) + 1;
    if (caller)
        first += (size_t)caller->register_count;
    if (!frames_reserve(vm, first + (size_t)callee->register_count))
        return NULL;
    Value *base = vm->stack + first;
    assert(registers_are_clear(base - 1, (size_t)callee->register_count + 1));
    return base;
}

void frames_push(Vm *vm, Value *base, Value function) {
    const Routine *callee = closure_routine(function);
    value_replace(&base[-1], function);
    vm->frame++;
    *vm->frame = (CallFrame){
        .ip = callee->code, .base = base, .routine = callee, .closure = function.as.closure, .from_c = true};
}

void frames_unwind(Vm *vm) {
    backtrace_record(vm);
    bool from_c;
    do {
        assert(vm->frame > vm->frames); // Only C starts the VM, so some frame is from C.
        from_c = vm->frame->from_c;
        registers_clear(vm->frame->base - 1, (size_t)vm->frame->routine->register_count + 1);
        vm->frame--;
    } while (!from_c);
}
