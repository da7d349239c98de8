#include "interpreter/vm/parts.h"

#include <assert.h>

#include "interpreter/values/container.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/loan.h"
#include "interpreter/values/path.h"
#include "interpreter/values/scalar.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/state.h"
#include "tensor/graph/trace.h"

static const char one_index[] = {SUBSCRIPT_VALUE, '\0'};

// The path of an instruction that reads or replaces a part. `step` is room for the only step of a short one.
static Path path_of(const Value *R, const VmInstruction *ip, const Unit *unit, ConstantStep *step) {
    bool is_target = ip->flags & ASSIGNS;
    if (ip->opcode == OP_PART || ip->opcode == OP_WITH) {
        const ConstantPath *path = &unit->program->constants[ip->c].path;
        return (Path){path->steps, path->steps + path->count, unit->keys, &R[ip->opcode == OP_PART ? ip->a : ip->b],
                      is_target};
    }
    if (ip->opcode == OP_FIELD) {
        *step = (ConstantStep){.key = ip->c};
        return (Path){step, step + 1, unit->keys, R, is_target};
    }
    *step = (ConstantStep){.form = one_index, .registers = 1};
    return (Path){step, step + 1, unit->keys, &R[ip->opcode == OP_INDEX ? ip->c : ip->b], is_target};
}

Value part_read(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit) {
    ConstantStep step;
    Path path = path_of(R, ip, unit, &step);
    Value part = ip->flags & TAKES_PART ? path_take(vm, &R[ip->b], path) : path_read(vm, R[ip->b], path);
    if (ip->opcode == OP_PART)
        registers_clear(&vm->frame->base[ip->a], (size_t)bytecode_run_length(unit->program, ip));
    return part;
}

Value part_read_element(Value *R, const VmInstruction *ip) {
    const Tensor *x = R[ip->b].as.tensor;
    int rank = ts_rank(x);
    Value indices[TS_MAX_RANK];
    indices[0] = R[ip->c];
    for (int axis = 1; axis < rank; axis++) {
        const VmInstruction *next = &ip[axis];
        if (next->opcode != OP_INDEX || next->b != next[-1].a || !(next->flags & MOVE_B))
            return ABSENT;
        indices[axis] = R[next->c];
    }
    Value element = scalar_element(x, indices, rank);
    if (element.kind != VALUE_ABSENT)
        for (int axis = 0; axis < rank - 1; axis++)
            registers_release_moved(R, &ip[axis]);
    return element;
}

// The register of the new part of a WITH or a WITH_ITEM.
static int new_part_register(const VmInstruction *ip, const Unit *unit) {
    return ip->opcode == OP_WITH ? ip->b + bytecode_run_length(unit->program, ip) - 1 : ip->c;
}

static bool replace_part(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit) {
    ConstantStep step;
    Path path = path_of(R, ip, unit, &step);
    size_t run = ip->opcode == OP_WITH ? (size_t)bytecode_run_length(unit->program, ip) : 0;
    Value *given = &R[new_part_register(ip, unit)];
    // The index of WITH_ITEM may be the same register, and is still needed.
    bool is_moved = run || (ip->flags & MOVE_C && ip->b != ip->c);
    Value part = is_moved ? value_take(given) : value_retain(*given);
    Value whole = value_take(&R[ip->a]);
    bool ok = path_replace(vm, &whole, path, &part);
    value_release(part);
    R = vm->frame->base;
    registers_clear(&R[ip->b], run);
    registers_release_moved(R, ip);
    R[ip->a] = whole;
    return ok;
}

static bool append(Value *tuple, Value *items, int count) {
    bool ok = container_append(tuple, items, (size_t)count);
    registers_clear(items, (size_t)count);
    return ok;
}

static bool merge(Value *record, Value other) {
    assert(record->kind == VALUE_RECORD);
    if (other.kind != VALUE_RECORD)
        return ts_fail("`...` in a record takes a record, got %s%s", VALUE_KIND(other), value_hint(other));
    // As for SPREAD, this lets `{...r, key: x}` update r in place.
    if (record->as.record->count == 0) {
        value_replace(record, value_retain(other));
        return true;
    }
    const Record *from = other.as.record;
    for (size_t i = 0; i < from->count; i++)
        if (!container_set_key(record, &from->layout->keys[i], value_retain(from->values[i])))
            return false;
    return true;
}

static bool update(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit) {
    switch (ip->opcode) {
    case OP_APPEND: return append(&R[ip->a], &R[ip->b], ip->c);
    case OP_MERGE: {
        bool ok = merge(&R[ip->a], R[ip->b]);
        registers_release_moved(R, ip);
        return ok;
    }
    default: return replace_part(vm, R, ip, unit);
    }
}

// Whether R[a] is the value of a global, and the next instruction binds that global to what R[a] becomes. That cannot
// fail, and nothing comes between.
static bool updates_global(const Vm *vm, const Value *R, const VmInstruction *ip, const Unit *unit) {
    const VmInstruction *next = ip + 1;
    if (next->opcode != OP_STORE_GLOBAL || next->a != ip->a || !value_is_unique(vm->globals) || ts_in_trace())
        return false;
    const Record *globals = vm->globals.as.record;
    int64_t position = layout_find_key(globals->layout, &unit->keys[next->b]);
    return position >= 0 && value_is_counted(R[ip->a]) && value_is_identical(globals->values[position], R[ip->a]);
}

// A global keeps its value until it is rebound, so that no error loses it. Meanwhile it lends it.
static bool update_global(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit) {
    Loan loan;
    loan_begin(&loan, R[ip->a]);
    bool ok = update(vm, R, ip, unit);
    if (!ok)
        value_replace(&vm->frame->base[ip->a], NONE);
    loan_end(&loan, !ok);
    return ok;
}

// Whether R[a] is a part of a global, and the next instruction puts what it becomes in the same place, as in
// `s.log = (...s.log, x)`.
static bool updates_part_of_global(const Vm *vm, const Value *R, const VmInstruction *ip, const Unit *unit) {
    const VmInstruction *next = ip + 1;
    if (next->opcode != OP_WITH && next->opcode != OP_WITH_ITEM)
        return false;
    if (new_part_register(next, unit) != ip->a || !value_is_counted(R[ip->a]) || !updates_global(vm, R, next, unit))
        return false;
    ConstantStep step;
    return value_is_identical(path_peek(R[next->a], path_of(R, next, unit, &step)), R[ip->a]);
}

// The part leaves the lent global while it is changed. It is back before the loan ends, so that the next instruction
// only puts it where it is.
static bool update_part_of_global(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit) {
    const VmInstruction *next = ip + 1;
    ConstantStep step;
    Loan loan;
    loan_begin(&loan, R[next->a]);
    Value old = path_take(vm, &R[next->a], path_of(R, next, unit, &step));
    value_release(old);
    bool ok = !value_failed(old) && update(vm, R, ip, unit);
    R = vm->frame->base;
    ok = ok && path_replace(vm, &R[next->a], path_of(R, next, unit, &step), &R[ip->a]);
    if (!ok) {
        value_replace(&R[ip->a], NONE);
        value_replace(&R[next->a], NONE);
    }
    loan_end(&loan, !ok);
    return ok;
}

bool part_update(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit) {
    if (updates_global(vm, R, ip, unit))
        return update_global(vm, R, ip, unit);
    if (updates_part_of_global(vm, R, ip, unit))
        return update_part_of_global(vm, R, ip, unit);
    return update(vm, R, ip, unit);
}
