// Calls that the dispatch loop does not make itself, and calls into the VM from C.

#include "interpreter/vm/call.h"

#include <assert.h>

#include "interpreter/library/builtin.h"
#include "interpreter/trace/walk.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/bind.h"
#include "interpreter/vm/execute.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/profile.h"
#include "interpreter/vm/state.h"

enum { FEW_ARGUMENTS = 8 };

static bool is_spread(const VmInstruction *ip) {
    return ip->opcode == OP_CALL_SPREAD || ip->opcode == OP_TAIL_CALL_SPREAD;
}

// Takes the two registers of a spread call. `*tuple` then holds the positional arguments, and is unique so that the
// callee may take them. The caller releases it and the named ones.
static bool take_spread(Value *registers, Value *tuple, Arguments *arguments) {
    assert(registers[1].kind == VALUE_NONE || registers[1].kind == VALUE_RECORD);
    if (!tuple_own(&registers[0]))
        return false;
    *tuple = value_take(&registers[0]);
    *arguments = (Arguments){tuple->as.tuple->items, tuple->as.tuple->count, value_take(&registers[1])};
    return true;
}

bool call_bind_instruction(Vm *vm, const Routine *callee) {
    const VmInstruction *ip = vm->frame->ip;
    size_t first = vm_base_index(vm) + (size_t)ip->a + 1;
    if (!frames_reserve(vm, first + (size_t)callee->register_count))
        return false;
    Value *parameters = vm->stack + first;
    Value tuple = NONE;
    Arguments arguments = {parameters, (size_t)ip->b, NONE};
    if (is_spread(ip) && !take_spread(parameters, &tuple, &arguments))
        return false;
    bool ok = bind_arguments(callee->prototype, parameters, &arguments);
    value_release(tuple);
    value_release(arguments.named);
    return ok;
}

static bool is_walking(const Vm *vm) {
    return vm->tracer && vm->tracer->mode != TRACE_STRAIGHT;
}

__attribute__((cold, noinline)) static bool fail_too_deep(Vm *vm) {
    if (!is_walking(vm))
        return ts_fail("stack overflow: calls through library functions are nested more than %d deep",
                       vm->native_depth);
    vm->tracer->exhausted = true;
    return ts_decline("calls are nested more than %d deep", vm->native_depth);
}

// Counts a call from C. The C stack is measured too, since its limit and the frames of builtins vary.
static bool enter_native(Vm *vm) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (vm->native_depth == 0)
        vm->c_stack_start = here;
    else if (vm->native_depth >= VM_MAX_NATIVE_DEPTH || vm->c_stack_start - here > vm->c_stack_budget)
        return fail_too_deep(vm);
    vm->native_depth++;
    // A new call means that any earlier error has been dealt with, and the next needs a backtrace of its own.
    vm->backtrace.count = 0;
    return true;
}

static void leave_native(Vm *vm) {
    assert(vm->native_depth > 0);
    vm->native_depth--;
    if (vm->profile)
        profile_step(vm);
}

// Moves the arguments of a call from C into the callee's registers.
static bool pass_arguments(const Routine *callee, Value *base, const Arguments *arguments) {
    if (arguments->count != (size_t)callee->plain_arity || arguments->named.kind != VALUE_NONE)
        return bind_arguments(callee->prototype, base, arguments);
    for (size_t i = 0; i < arguments->count; i++)
        value_replace(&base[i], value_take(&arguments->values[i]));
    return true;
}

// Takes a function or a block over, and runs it in a new frame above all the registers of the running one.
static Value call_closure(Vm *vm, Value function, const Arguments *arguments) {
    const Routine *callee = closure_routine(function);
    Value *base = frames_next_base(vm, callee);
    if (!base || !pass_arguments(callee, base, arguments))
        return value_abandon(function);
    frames_push(vm, base, function);
    return is_walking(vm) ? walk_frame(vm) : vm_execute(vm);
}

// Passes on what a native value's `call` or `run` gave.
static Value name_native_error(Vm *vm, const Native *native, Value result) {
    if (value_failed(result) && native->class->names_errors)
        builtin_name_error(vm, native->class->name);
    return result;
}

static const char *not_callable_hint(Value value) {
    if (value.kind == VALUE_DTYPE)
        return HINT "make a string with `to_text(x)` or `f\"{x}\"`";
    if (value_is_real(value))
        return HINT "multiply with `*`; or is this a name of yours that hides a function?";
    if (value_is_tensor(value))
        return HINT "index with square brackets, and multiply with `*`";
    return value_hint(value);
}

__attribute__((cold, noinline)) static Value fail_not_callable(Value value) {
    if (value.kind == VALUE_DTYPE && value.as.dtype != TS_STR)
        return value_fail("%s cannot be called" HINT "convert with `cast(x, %s)`", VALUE_DESCRIBE(value),
                          ts_dtype_name(value.as.dtype));
    if (value.kind == VALUE_MODULE && value.as.record->count > 0)
        return value_fail("a module cannot be called" HINT "call one of its functions, such as `.%s(…)`",
                          ts_string_bytes(record_key(value.as.record, 0)));
    return value_fail("%s cannot be called%s", VALUE_KIND(value), not_callable_hint(value));
}

// The callee may take the arguments out of their places.
static Value call_value(Vm *vm, Value function, Arguments *arguments) {
    assert(!vm_is_on_stack(vm, arguments->values));
    if (!value_is_function(function))
        return fail_not_callable(function);
    if (!enter_native(vm))
        return FAILED;
    Value result;
    if (function.kind == VALUE_CLOSURE) {
        result = call_closure(vm, value_retain(function), arguments);
    } else if (function.kind == VALUE_BUILTIN) {
        result = builtin_call(vm, function.as.builtin, arguments);
    } else {
        Native *native = function.as.native;
        result = name_native_error(vm, native, native->class->call(vm, native, arguments));
    }
    leave_native(vm);
    return result;
}

// Takes the arguments over.
static inline Value call_and_release(Vm *vm, Value function, Value *values, size_t count, Value named) {
    Value result = FAILED;
    if (!value_failed(function) && !value_failed(named) && !value_any_failed(values, count))
        result = call_value(vm, function, &(Arguments){values, count, named});
    for (size_t i = 0; i < count; i++)
        value_release(values[i]);
    return result;
}

Value vm_call_named(Vm *vm, Value function, const Value *args, size_t count, Value named) {
    Value few[FEW_ARGUMENTS];
    Value *copies = count > FEW_ARGUMENTS ? ts_alloc_array(count, sizeof *copies) : few;
    if (!copies)
        return FAILED;
    for (size_t i = 0; i < count; i++)
        copies[i] = value_retain(args[i]);
    Value result = call_and_release(vm, function, copies, count, named);
    if (copies != few)
        ts_free(copies);
    return result;
}

Value vm_call(Vm *vm, Value function, const Value *args, size_t count) {
    return vm_call_named(vm, function, args, count, NONE);
}

Value vm_call_moved(Vm *vm, Value function, Value *args, size_t count) {
    return call_and_release(vm, function, args, count, NONE);
}

bool call_other_instruction(Vm *vm) {
    const VmInstruction *ip = vm->frame->ip;
    Value *slot = &vm->frame->base[ip->a];

    // The arguments move off the stack: into `few`, or into a tuple.
    Value few[FEW_ARGUMENTS];
    Value tuple = NONE;
    Arguments arguments = {few, (size_t)ip->b, NONE};
    if (is_spread(ip)) {
        if (!take_spread(slot + 1, &tuple, &arguments))
            return false;
    } else if (ip->b > FEW_ARGUMENTS) {
        tuple = tuple_take(slot + 1, arguments.count);
        if (value_failed(tuple))
            return false;
        arguments.values = tuple.as.tuple->items;
    } else {
        for (int i = 0; i < ip->b; i++)
            few[i] = value_take(&slot[1 + i]);
    }

    Value result = call_value(vm, *slot, &arguments);
    registers_clear(arguments.values, arguments.count);
    value_release(tuple);
    value_release(arguments.named);
    value_replace(&vm->frame->base[ip->a], result); // not through `slot`, since the stack may have moved
    return !value_failed(result);
}

__attribute__((cold, noinline)) static Value fail_not_action(Value value) {
    const char *hint = "there is nothing to run: bind a plain value with `=`";
    if (value_is_function(value))
        hint = "call the function first, as in `f()!`";
    else if (value_is_real(value))
        hint = "bind a plain value with `=`; to compare with a negative number, write `x < -1`";
    return value_fail("`!` and `<-` take a Build action or a Ref, got %s" HINT "%s", VALUE_KIND(value), hint);
}

// Takes the block over. If nothing else holds it, it can then move its captures.
static Value run_block(Vm *vm, Value block) {
    if (!enter_native(vm))
        return value_abandon(block);
    Value result = call_closure(vm, block, &(Arguments){.named = NONE});
    leave_native(vm);
    return result;
}

Value vm_run(Vm *vm, Value action) {
    if (action.kind == VALUE_REF)
        return !vm->tracer || tracer_admits(vm->tracer, action.as.ref) ? ref_read(action.as.ref) : FAILED;
    if (action.kind == VALUE_BLOCK)
        return run_block(vm, value_retain(action));
    if (value_failed(action))
        return FAILED;
    if (!value_is_action(action))
        return fail_not_action(action);
    if (!enter_native(vm))
        return FAILED;
    Native *native = action.as.native;
    Value result = name_native_error(vm, native, native->class->run(vm, native));
    leave_native(vm);
    return result;
}

Value vm_resolve(Vm *vm, Value value) {
    if (!value_is_action(value))
        return value;
    if (value.kind == VALUE_BLOCK)
        return run_block(vm, value);
    Value result = vm_run(vm, value);
    value_release(value);
    return result;
}

int vm_required_parameters(Value function) {
    while (function.kind == VALUE_NATIVE && function.as.native->count > 0)
        function = function.as.native->held[0];
    if (function.kind == VALUE_CLOSURE)
        return (int)bind_required_count(closure_routine(function)->prototype);
    if (function.kind == VALUE_BUILTIN)
        return function.as.builtin->info.signature.required;
    return -1;
}
