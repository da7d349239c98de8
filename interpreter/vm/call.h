// Calling functions and running actions from C. All of these may be used from inside a builtin.
#ifndef INTERPRETER_VM_CALL_H
#define INTERPRETER_VM_CALL_H

#include "interpreter/values/closure.h"
#include "interpreter/values/native.h"

// How deep calls may nest in tsl, and how deep calls from C may nest among them.
enum { VM_MAX_CALL_DEPTH = 500000, VM_MAX_NATIVE_DEPTH = 2000 };

Value vm_call(Vm *vm, Value function, const Value *args, size_t count);

// Takes the arguments over, also if it fails, so that the function can update them in place. They are no registers.
Value vm_call_moved(Vm *vm, Value function, Value *args, size_t count);

// With named arguments as well: a record, or none.
Value vm_call_named(Vm *vm, Value function, const Value *args, size_t count, Value named);

// As `!` does: runs an action or reads a Ref.
Value vm_run(Vm *vm, Value action);

// Takes a value over, which may be FAILED, and runs it if it is an action: vm_resolve(vm, vm_call(…)).
Value vm_resolve(Vm *vm, Value value);

// The number of parameters without a default, or -1 if the function does not say. A native function says what its first
// held value does, if that is a function.
int vm_required_parameters(Value function);

// The rest is for the dispatch loop, and works on the call instruction at vm->frame->ip.

// For a function that is written in tsl: puts the arguments in the order of its parameters.
bool call_bind_instruction(Vm *vm, const Routine *callee);

// For any other value: makes the call.
bool call_other_instruction(Vm *vm);

#endif
