// Calls that the dispatch loop does not make itself, and calls into the VM from C.

#include "interpreter/vm/call.h"

#include "interpreter/library/builtin.h"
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

// Takes the two registers of a spread call. `*tuple` then holds the positional arguments; release it and the named
// ones.
static bool take_spread(Value *registers, Value *tuple, Arguments *arguments) {
    if (!tuple_own(&registers[0]))
        return false;
    *tuple = value_take(&registers[0]);
    *arguments = (Arguments){tuple->as.tuple->items, tuple->as.tuple->count, value_take(&registers[1])};
    return true;
}

bool call_bind_instruction(Vm *vm, const Routine *callee) {
    const VmInstruction *ip = vm->frame->ip;
    size_t first = (size_t)(vm->frame->base - vm->stack) + (size_t)ip->a + 1;
    if (!frames_reserve(vm, first + (size_t)callee->register_count))
        return false;
    Value *parameters = vm->stack + first, tuple = NONE;
    Arguments arguments = {parameters, (size_t)ip->b, NONE};
    bool ok = (!is_spread(ip) || take_spread(parameters, &tuple, &arguments)) &&
              bind_arguments(callee->prototype, parameters, &arguments);
    value_release(tuple);
    value_release(arguments.named);
    return ok;
}

// Counts a call from C. The C stack is measured too, since its limit and the frames of builtins vary.
static bool enter_native(Vm *vm) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (vm->native_depth == 0)
        vm->c_stack_start = here;
    else if (vm->native_depth >= VM_MAX_NATIVE_DEPTH || vm->c_stack_start - here > vm->c_stack_budget)
        return ts_fail("stack overflow: calls through library functions are nested more than %d deep",
                       vm->native_depth);
    vm->native_depth++;
    vm->backtrace.count = 0;
    return true;
}

static Value leave_native(Vm *vm, Value result) {
    vm->native_depth--;
    if (vm->profile)
        profile_step(vm);
    return result;
}

// Takes the function over.
static Value call_closure(Vm *vm, Value function, const Arguments *arguments) {
    const Routine *callee = closure_routine(function), *caller = vm->frame->routine;
    size_t first = (size_t)(vm->frame->base - vm->stack) + (caller ? (size_t)caller->register_count : 0) + 1;
    bool ok = frames_reserve(vm, first + (size_t)callee->register_count);
    Value *base = vm->stack + first;
    if (ok && arguments->count == (size_t)callee->plain_arity && arguments->named.kind == VALUE_NONE) {
        for (size_t i = 0; i < arguments->count; i++)
            value_replace(&base[i], value_take(&arguments->values[i]));
    } else if (!ok || !bind_arguments(callee->prototype, base, arguments)) {
        value_release(function);
        return FAILED;
    }
    value_replace(&base[-1], function);
    *++vm->frame = (CallFrame){callee->code, base, callee, function.as.closure, true};
    return vm_execute(vm);
}

static Value named_result(Vm *vm, const Native *native, Value result) {
    if (value_failed(result) && native->class->names_errors)
        builtin_name_error(vm, native->class->name);
    return result;
}

__attribute__((cold, noinline)) static Value fail_not_callable(Value value) {
    if (value.kind == VALUE_DTYPE && value.as.dtype != TS_STR)
        return value_fail("%s cannot be called" HINT "convert with `cast(x, %s)`", VALUE_DESCRIBE(value),
                          ts_dtype_name(value.as.dtype));
    if (value.kind == VALUE_MODULE && value.as.record->count > 0)
        return value_fail("a module cannot be called" HINT "call one of its functions, such as `.%s(…)`",
                          ts_string_bytes(record_key(value.as.record, 0)));
    return value_fail("%s cannot be called%s", VALUE_KIND(value),
                      value.kind == VALUE_DTYPE ? HINT "make a string with `to_text(x)` or `f\"{x}\"`"
                      : value_is_real(value)    ? HINT
                          "multiply with `*`; or is this a name of yours that hides a function?"
                      : value_is_tensor(value) ? HINT "index with square brackets, and multiply with `*`"
                                               : value_hint(value));
}

// The arguments lie outside the stack, and the callee may take them.
static Value call(Vm *vm, Value function, Arguments *arguments) {
    if (!value_is_function(function))
        return fail_not_callable(function);
    if (!enter_native(vm))
        return FAILED;
    if (function.kind == VALUE_CLOSURE)
        return leave_native(vm, call_closure(vm, value_retain(function), arguments));
    if (function.kind == VALUE_BUILTIN)
        return leave_native(vm, builtin_call(vm, function.as.builtin, arguments));
    Native *native = function.as.native;
    return leave_native(vm, named_result(vm, native, native->class->call(vm, native, arguments)));
}

// Takes the arguments over if `moved`.
static Value call_copy(Vm *vm, Value function, const Value *args, size_t count, Value named, bool moved) {
    Value few[FEW_ARGUMENTS], *values = count <= FEW_ARGUMENTS ? few : ts_alloc_array(count, sizeof *values);
    if (!values) {
        value_release_all(args, moved ? count : 0);
        return FAILED;
    }
    bool complete = !value_failed(function) && !value_failed(named);
    for (size_t i = 0; i < count; i++) {
        values[i] = moved ? args[i] : value_retain(args[i]);
        complete &= !value_failed(args[i]);
    }
    Value result = complete ? call(vm, function, &(Arguments){values, count, named}) : FAILED;
    value_release_all(values, count);
    if (values != few)
        ts_free(values);
    return result;
}

Value vm_call(Vm *vm, Value function, const Value *args, size_t count) {
    return call_copy(vm, function, args, count, NONE, false);
}

Value vm_call_moved(Vm *vm, Value function, const Value *args, size_t count) {
    return call_copy(vm, function, args, count, NONE, true);
}

Value vm_call_named(Vm *vm, Value function, const Value *args, size_t count, Value named) {
    return call_copy(vm, function, args, count, named, false);
}

bool call_other_instruction(Vm *vm) {
    const VmInstruction *ip = vm->frame->ip;
    Value *slot = &vm->frame->base[ip->a], tuple = NONE, few[FEW_ARGUMENTS];
    Arguments arguments = {few, (size_t)ip->b, NONE};
    bool ok = true;
    if (is_spread(ip)) {
        ok = take_spread(slot + 1, &tuple, &arguments);
    } else if (ip->b > FEW_ARGUMENTS) {
        ok = !value_failed(tuple = tuple_take(slot + 1, arguments.count));
        arguments.values = ok ? tuple.as.tuple->items : NULL;
    } else {
        for (int i = 0; i < ip->b; i++)
            few[i] = value_take(&slot[1 + i]);
    }
    if (!ok)
        return false;
    Value result = call(vm, *slot, &arguments);
    registers_clear(arguments.values, arguments.count);
    value_release(tuple);
    value_release(arguments.named);
    value_replace(&vm->frame->base[ip->a], result);
    return !value_failed(result);
}

Value vm_run(Vm *vm, Value action) {
    if (action.kind == VALUE_REF)
        return ref_read(action.as.ref);
    if (value_failed(action))
        return FAILED;
    if (!value_is_action(action))
        return value_fail("`!` and `<-` take a Build action or a Ref, got %s" HINT "%s", VALUE_KIND(action),
                          value_is_function(action) ? "call the function first, as in `f()!`"
                          : value_is_real(action)
                              ? "bind a plain value with `=`; to compare with a negative number, write `x < -1`"
                              : "there is nothing to run: bind a plain value with `=`");
    if (!enter_native(vm))
        return FAILED;
    if (action.kind == VALUE_BLOCK)
        return leave_native(vm, call_closure(vm, value_retain(action), &(Arguments){.named = NONE}));
    Native *native = action.as.native;
    return leave_native(vm, named_result(vm, native, native->class->run(vm, native)));
}

Value vm_resolve(Vm *vm, Value value) {
    if (!value_is_action(value))
        return value;
    // A block that is handed over can move its captures.
    bool is_block = value.kind == VALUE_BLOCK;
    if (is_block && enter_native(vm))
        return leave_native(vm, call_closure(vm, value, &(Arguments){.named = NONE}));
    Value result = is_block ? FAILED : vm_run(vm, value);
    value_release(value);
    return result;
}

int vm_required_parameters(Value function) {
    while (function.kind == VALUE_NATIVE && function.as.native->count > 0)
        function = function.as.native->held[0];
    if (function.kind == VALUE_CLOSURE)
        return (int)bind_required_count(closure_routine(function)->prototype);
    return function.kind == VALUE_BUILTIN ? function.as.builtin->info.signature.required : -1;
}
