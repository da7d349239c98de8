// Finding the library's values by name, from C.
#include "interpreter/library/library.h"

#include <string.h>

#include "interpreter/library/table.h"
#include "interpreter/values/record.h"
#include "interpreter/vm/call.h"
#include "interpreter/vm/loader.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/unit.h"

const LibraryTable *library_table(Vm *vm) {
    return &vm->library.table;
}

Value library_get(Vm *vm, const char *name) {
    int id = vm->library.table.find(vm, name, strlen(name));
    if (id < 0)
        return value_fail("the library has no `%s`", name);
    return library_value(vm, id);
}

bool library_was_used(Vm *vm, const char *name) {
    int id = vm->library.table.find(vm, name, strlen(name));
    return id >= 0 && vm->library.builtins[id];
}

Value library_script_get(Vm *vm, const LibraryScript *script, const char *name) {
    Unit *unit = loader_script(vm, script);
    if (!unit)
        return FAILED;
    Value module = unit_import(vm, unit);
    if (value_failed(module))
        return FAILED;
    const Value *found = record_find(module.as.record, name);
    Value result = found ? value_retain(*found) : value_fail("%s does not define `%s`", script->path, name);
    value_release(module);
    return result;
}

Value library_script_call(Vm *vm, const LibraryScript *script, const char *name, const Value *args, size_t count) {
    Value function = library_script_get(vm, script, name);
    if (value_failed(function))
        return FAILED;
    Value result = vm_call(vm, function, args, count);
    value_release(function);
    return result;
}

Value builtin_scripted(Invocation *call) {
    const LibraryName *info = &call->builtin->info;
    const char *name = info->name + (*info->name == '_');
    return library_script_call(call->vm, call->data, name, call->args, (size_t)info->signature.count);
}

size_t library_name_length(const LibraryRow *row) {
    return strcspn(row->signature, "(");
}
