// Making units ready to run, running them and freeing them.
#include "interpreter/vm/unit.h"

#include <assert.h>
#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/vm/call.h"
#include "interpreter/vm/profile.h"
#include "interpreter/vm/sites.h"
#include "interpreter/vm/state.h"

Unit *unit_new(Vm *vm, const char *name, size_t length) {
    if (!ts_reserve(&vm->units, &vm->unit_capacity, vm->unit_count + 1, sizeof *vm->units))
        return NULL;
    size_t name_bytes = strlen(name) + 1;
    Unit *unit = ts_alloc_zeroed(1, sizeof *unit + name_bytes + length + 1);
    if (!unit)
        return NULL;
    strcpy(unit->storage, name);
    unit->source = (Source){unit->storage, unit->storage + name_bytes, length};
    unit->status = COMPILE_UNFINISHED;
    unit->module = ABSENT;
    vm->units[vm->unit_count++] = unit;
    return unit;
}

char *unit_text(Unit *unit) {
    return unit->storage + (unit->source.text - unit->storage);
}

static void clear_cache(CodeCache *cache) {
    if (cache->contents)
        cache->free(cache->contents);
    cache->contents = NULL;
}

static void free_caches(Unit *unit) {
    for (int p = 0; unit->routines && p < unit->program->prototype_count; p++) {
        Routine *routine = &unit->routines[p];
        clear_cache(&routine->cache);
        for (int i = 0; i < routine->site_count; i++)
            clear_cache(&routine->sites[i].cache);
    }
}

static void unit_free(Unit *unit) {
    value_release(unit->module);
    free_caches(unit);
    for (int p = 0; unit->routines && p < unit->program->prototype_count; p++) {
        Routine *routine = &unit->routines[p];
        ts_free(routine->costs);
        ts_free(routine->sites);
        ts_free(routine->countdowns);
        ts_free(routine->live);
    }
    if (unit->constants)
        value_release_all(unit->constants, (size_t)unit->program->constant_count);
    if (unit->program)
        compile_free(unit->program);
    ts_free(unit->routines);
    ts_free(unit->constants);
    ts_free(unit->keys);
    ts_free(unit->lines);
    ts_free(unit);
}

// The library's units import nothing, so they can change their numbers.
void unit_unload_from(Vm *vm, size_t first, bool library_too) {
    size_t kept = first;
    for (size_t i = first; i < vm->unit_count; i++) {
        if (vm->units[i]->script && !library_too)
            vm->units[kept++] = vm->units[i];
        else
            unit_free(vm->units[i]);
    }
    vm->unit_count = kept;
}

// Closures are not counted, so code that can make one stays. Whether `args` is read is asked of all the code so far.
static bool is_spent(const Unit *unit) {
    return unit->is_entry && unit->program->prototype_count == 1 && !unit->lines && !unit_reads_global(unit, "args");
}

// An entry's modules come after it, and must keep their numbers. So one that has any is not the last, and stays.
void unit_unload_spent(Vm *vm) {
    assert(vm->frame == vm->frames && !vm_error_has_place(vm));
    size_t end = vm->unit_count;
    while (end > 0 && vm->units[end - 1]->script)
        end--;
    if (end > 0 && is_spent(vm->units[end - 1]))
        unit_unload_from(vm, end - 1, false);
}

void unit_clear_caches(Vm *vm) {
    clear_cache(&vm->native_cache);
    clear_cache(&vm->f64_cache);
    for (int id = 0; id < vm->library.table.count; id++)
        if (vm->library.builtins[id])
            clear_cache(&vm->library.builtins[id]->cache);
    for (size_t i = 0; i < vm->unit_count; i++)
        free_caches(vm->units[i]);
}

static Value keys_value(const Constant *constant) {
    Value record = record_new();
    if (value_failed(record))
        return FAILED;
    for (size_t i = 0; i < constant->keys.count; i++) {
        const ConstantString *name = &constant->keys.names[i];
        if (!record_set_bytes(&record, name->bytes, name->length, NONE))
            return value_abandon(record);
    }
    // RECORD takes one register for each key, so a repeated key would put the rest out of step.
    assert(record.as.record->count == constant->keys.count);
    return record;
}

static Value array_value(const Constant *constant, DType dtype) {
    Shape shape = {.rank = constant->array.rank};
    memcpy(shape.dim, constant->array.shape, (size_t)shape.rank * sizeof *shape.dim);
    return value_tensor(ts_from_data((ElementType){dtype, true}, &shape, constant->array.elements));
}

static Value constant_value(const Constant *constant) {
    switch (constant->kind) {
    case CONSTANT_INT: return value_int(constant->integer);
    case CONSTANT_FLOAT: return value_float(constant->number);
    case CONSTANT_IMAGINARY:
        return value_tensor(
            ts_from_data((ElementType){TS_C128, true}, &ts_scalar_shape, (double[]){0, constant->number}));
    case CONSTANT_STRING: return value_text(constant->string.bytes, constant->string.length);
    case CONSTANT_KEYS: return keys_value(constant);
    case CONSTANT_PATH: return NONE;
    case CONSTANT_INT_ARRAY: return array_value(constant, TS_I64);
    default: assert(constant->kind == CONSTANT_FLOAT_ARRAY); return array_value(constant, TS_F64);
    }
}

static bool make_routines(Unit *unit) {
    const Program *program = unit->program;
    unit->routines = ts_alloc_zeroed((size_t)program->prototype_count, sizeof *unit->routines);
    if (!unit->routines)
        return false;
    for (int p = 0; p < program->prototype_count; p++) {
        const Prototype *prototype = &program->prototypes[p];
        unit->routines[p] = (Routine){.code = prototype->code,
                                      .register_count = prototype->register_count,
                                      .parameter_count = prototype->parameter_count,
                                      .plain_arity = prototype->has_rest ? -1 : prototype->parameter_count,
                                      .unit = unit,
                                      .prototype = prototype};
        if (!sites_prepare(&unit->routines[p]))
            return false;
    }
    return true;
}

// Each string is also hashed now, in case an instruction uses it as a key.
static bool make_constants(Unit *unit) {
    const Program *program = unit->program;
    unit->constants = ts_alloc_zeroed((size_t)program->constant_count, sizeof *unit->constants);
    if (!unit->constants)
        return false;
    unit->keys = ts_alloc_array((size_t)program->constant_count, sizeof *unit->keys);
    if (!unit->keys)
        return false;
    for (int k = 0; k < program->constant_count; k++) {
        unit->constants[k] = constant_value(&program->constants[k]);
        if (value_failed(unit->constants[k]))
            return false;
        String *name;
        if (program->constants[k].kind == CONSTANT_STRING && value_to_string(unit->constants[k], &name))
            unit->keys[k] = key_of(name);
    }
    return true;
}

bool unit_prepare(Vm *vm, Unit *unit) {
    unit->default_f64 = precision_defaults_to_f64(vm, unit->program);
    if (!make_routines(unit) || !make_constants(unit))
        return false;
    if (!vm->profile || unit->script)
        return true;
    size_t position = 0;
    while (position < vm->unit_count && vm->units[position] != unit)
        position++;
    return profile_add_unit(unit, position);
}

Value unit_run(Vm *vm, Unit *unit) {
    assert(unit->status == COMPILE_OK);
    Value top = closure_new(unit->routines, 0, NULL);
    // A module that a trace is the first to need is no part of that trace.
    struct Tracer *tracer = vm->tracer;
    vm->tracer = NULL;
    Value result = vm_run(vm, top);
    vm->tracer = tracer;
    value_release(top);
    return result;
}

Value unit_import(Vm *vm, Unit *unit) {
    if (unit->module.kind == VALUE_ABSENT) {
        Value names = unit_run(vm, unit);
        if (value_failed(names))
            return FAILED;
        assert(names.kind == VALUE_RECORD);
        value_replace(&unit->module, (Value){.kind = VALUE_MODULE, .as = names.as});
    }
    return value_retain(unit->module);
}

bool unit_reads_global(const Unit *unit, const char *name) {
    const Program *program = unit->program;
    if (!program)
        return false;
    for (int p = 0; p < program->prototype_count; p++) {
        const Prototype *prototype = &program->prototypes[p];
        for (const VmInstruction *ip = prototype->code; ip < prototype->code + prototype->length; ip++)
            if (ip->opcode == OP_LOAD_GLOBAL && strcmp(program->constants[ip->b].string.bytes, name) == 0)
                return true;
    }
    return false;
}
