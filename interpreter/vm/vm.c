// What builtins may ask of the VM, apart from calls.
#include "interpreter/vm/vm.h"

#include <assert.h>
#include <string.h>

#include "interpreter/values/field.h"
#include "interpreter/values/record.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/unit.h"

Value vm_field(Vm *vm, Value value, const char *name) {
    String *string = ts_string_new(name, strlen(name));
    if (!string)
        return FAILED;
    Key key = key_of(string);
    Value field = operator_field(vm, value, &key);
    ts_string_release(string);
    return field;
}

RandomStream *vm_random_stream(Vm *vm) {
    return &vm->random;
}

Random *vm_random(Vm *vm) {
    return ts_stream_draws(&vm->random);
}

FILE *vm_plan_listing(Vm *vm) {
    return vm->dump_plans ? vm_console(vm)->message_stream : NULL;
}

CodeCache *vm_code_cache(Vm *vm, Value function) {
    while (function.kind == VALUE_NATIVE && function.as.native->count > 0)
        function = function.as.native->held[0];
    if (function.kind == VALUE_CLOSURE)
        return &closure_routine(function)->cache;
    if (ts_default_float() == TS_F64)
        return &vm->f64_cache;
    if (function.kind == VALUE_BUILTIN)
        return &function.as.builtin->cache;
    return &vm->native_cache;
}

void vm_clear_error(Vm *vm) {
    ts_error_clear();
    vm->backtrace.count = 0;
    vm->exiting = false;
    vm->misused = false;
}

bool vm_error_has_place(const Vm *vm) {
    return vm->backtrace.count > 0;
}

Value vm_exit(Vm *vm, int status) {
    vm->exiting = true;
    vm->exit_status = status;
    ts_error_set(TS_INTERRUPTED, "the program called `exit`");
    return FAILED;
}

void vm_blame_usage(Vm *vm) {
    vm->misused = true;
}

bool vm_reads_global(const Vm *vm, const char *name) {
    for (size_t i = 0; i < vm->unit_count; i++)
        if (unit_reads_global(vm->units[i], name))
            return true;
    return false;
}

size_t vm_input_count(Vm *vm) {
    size_t count = vm_host(vm)->input_count;
    if (count > 1 && (vm_reads_global(vm, "args") || library_was_used(vm, "options")))
        return 1;
    return count;
}

bool vm_can_recover(const Vm *vm) {
    return vm->interactive || vm->catchers > 0;
}

void vm_catch(Vm *vm, bool entering) {
    vm->catchers += entering ? 1 : -1;
    assert(vm->catchers >= 0);
    vm->prints_made = vm->prints_shown;
}
