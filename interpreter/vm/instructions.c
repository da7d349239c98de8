// The instructions that make values and take them apart.
#include "interpreter/vm/instructions.h"

#include <inttypes.h>

#include "interpreter/display/show.h"
#include "interpreter/library/table.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/field.h"
#include "interpreter/values/operators.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/subscript.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/call.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/loops.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/unit.h"

static inline void release_moved(Value *R, const VmInstruction *ip) {
    if (ip->flags & MOVE_A)
        value_replace(&R[ip->a], NONE);
    if (ip->flags & MOVE_B)
        value_replace(&R[ip->b], NONE);
    if (ip->flags & MOVE_C)
        value_replace(&R[ip->c], NONE);
}

static bool append(Value *tuple, Value *items, int count) {
    if (!tuple_reserve(tuple, (size_t)count))
        return false;
    for (int i = 0; i < count; i++)
        tuple->as.tuple->items[tuple->as.tuple->count++] = value_take(&items[i]);
    return true;
}

static bool spread(Value *tuple, Value sequence) {
    Value items = sequence_to_tuple(sequence);
    if (!value_failed(items) && tuple->as.tuple->count == 0) {
        value_replace(tuple, items);
        return true;
    }
    bool ok = !value_failed(items) && tuple_reserve(tuple, items.as.tuple->count);
    for (size_t i = 0; ok && i < items.as.tuple->count; i++)
        tuple->as.tuple->items[tuple->as.tuple->count++] = value_retain(items.as.tuple->items[i]);
    value_release(items);
    return ok;
}

static Value make_record(const Record *keys, Value *values) {
    Value record = record_with_layout(keys->layout);
    for (size_t i = 0; !value_failed(record) && i < keys->count; i++)
        record.as.record->values[i] = value_take(&values[i]);
    return record;
}

static bool merge(Value *record, Value other) {
    if (other.kind != VALUE_RECORD)
        return ts_fail("`...` in a record takes a record, got %s%s", VALUE_KIND(other), value_hint(other));
    if (record->as.record->count == 0) {
        value_replace(record, value_retain(other));
        return true;
    }
    const Record *from = other.as.record;
    for (size_t i = 0; i < from->count; i++)
        if (!record_set_key(record, &from->layout->keys[i], value_retain(from->values[i])))
            return false;
    return true;
}

static Value finish_text(Sink *text, bool ok) {
    Value result = ok && ts_sink_ok(text) ? value_text(text->data ? text->data : "", text->length) : FAILED;
    ts_sink_free(text);
    return result;
}

static Value format(Value value, const ConstantString *spec) {
    if (spec->length == 0 && value_is_string(value))
        return value_retain(value);
    Sink text = {0};
    return finish_text(&text, show_formatted(&text, value, spec->bytes, spec->length));
}

// The parts are consumed, so a first one that nothing else holds grows in place.
static Value join_text(const Value *parts, int count) {
    String **start = count > 1 && parts->kind == VALUE_TENSOR ? ts_unique_string(parts->as.tensor) : NULL;
    Sink text = {0};
    bool ok = true;
    for (int i = start != NULL; ok && i < count; i++)
        ok = show_text(&text, parts[i], SHOW_WHOLE);
    if (!start)
        return finish_text(&text, ok);
    ok = ok && ts_sink_ok(&text) && ts_string_append(start, text.data ? text.data : "", text.length);
    ts_sink_free(&text);
    return ok ? value_retain(*parts) : FAILED;
}

static bool unpack(Value *R, const VmInstruction *ip) {
    Value sequence = value_retain(R[ip->b]);
    release_moved(R, ip);
    int64_t length;
    bool ok = (sequence_length(sequence, &length) && length == ip->c) ||
              ts_fail("the pattern has %d item%s, but the value is %s%s", ip->c, plural(ip->c),
                      VALUE_DESCRIBE(sequence), value_hint(sequence));
    for (int i = 0; ok && i < ip->c; i++) {
        value_replace(&R[ip->a + i], sequence_item(sequence, i));
        ok = !value_failed(R[ip->a + i]);
    }
    value_release(sequence);
    return ok;
}

static bool fail_dropped(Value value) {
    if (value_is_action(value))
        return ts_fail("this Build action is dropped, so it never runs" HINT
                       "actions run only at the top level or in a `do` block: make the function's body `do { … }`");
    return ts_fail("the value of this statement, %s, is dropped" HINT
                   "bind it to a name, or drop it on purpose with `_ = …`",
                   VALUE_DESCRIBE(value));
}

static Value load_global(Vm *vm, const Key *key) {
    const Record *globals = vm->globals.as.record;
    int64_t position = layout_find_key(globals->layout, key);
    return position >= 0 ? value_retain(globals->values[position])
                         : value_fail("`%s` has no value", ts_string_bytes(key->name));
}

bool instruction_test(Vm *vm, bool *truth) {
    const VmInstruction *ip = vm->frame->ip;
    Value *R = vm->frame->base, condition;
    if (ip->opcode == OP_BRANCH)
        condition = value_retain(R[ip->a]);
    else if (ip->opcode < OP_BRANCH_EQ_INT)
        condition = operator_binary(OP_EQ + ip->opcode - OP_BRANCH_EQ, R[ip->a], R[ip->b]);
    else
        condition = operator_binary(OP_EQ + ip->opcode - OP_BRANCH_EQ_INT, R[ip->a], value_int(ip->b));
    bool ok = !value_failed(condition) && operator_condition(condition, truth);
    value_release(condition);
    release_moved(R, ip);
    return ok;
}

// The value of an instruction that consumes a run of registers.
static Value from_run(Vm *vm, Value *run, const VmInstruction *ip, const Unit *unit) {
    const Constant *constants = unit->program->constants;
    switch (ip->opcode) {
    case OP_TENSOR: return sequence_stack(run, (size_t)ip->c);
    case OP_CONCAT: return sequence_concat(run, (size_t)ip->c);
    case OP_JOIN_TEXT: return join_text(run, ip->c);
    case OP_CLOSURE: return closure_new(unit->routines, ip->c, run);
    case OP_SUBSCRIPT: return operator_subscript(vm, *run, constants[ip->c].string.bytes, run + 1);
    default:
        return operator_with(run, constants[ip->c].string.bytes, run + 1,
                             &run[bytecode_run_length(unit->program, ip) - 1]);
    }
}

// The value that an instruction puts in R[a].
static inline Value evaluate(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit) {
    static const char one_index[] = {SUBSCRIPT_VALUE, '\0'};
    switch (ip->opcode) {
    case OP_LOAD_LIBRARY: return library_value(vm, ip->b);
    case OP_LOAD_GLOBAL: return load_global(vm, &unit->keys[ip->b]);
    case OP_IMPORT: return unit_import(vm, vm->units[ip->b]);
    case OP_ADD_INT ... OP_MOD_INT:
        return operator_binary(OP_ADD + ip->opcode - OP_ADD_INT, R[ip->b], value_int(ip->c));
    case OP_NEGATE ... OP_NOT: return operator_unary(ip->opcode, R[ip->b]);
    case OP_TUPLE: return tuple_take(&R[ip->b], (size_t)ip->c);
    case OP_RECORD: return make_record(unit->constants[ip->c].as.record, &R[ip->b]);
    case OP_FORMAT: return format(R[ip->b], &unit->program->constants[ip->c].string);
    case OP_SIBLING: return value_retain((Value){VALUE_CLOSURE, ip->c, R[ip->b].as});
    case OP_FIELD: return operator_field(vm, R[ip->b], &unit->keys[ip->c]);
    case OP_INDEX: return operator_subscript(vm, R[ip->b], one_index, &R[ip->c]);
    case OP_RUN: return vm_run(vm, R[ip->a]);
    case OP_RUN_STATEMENT: return value_is_action(R[ip->a]) || fail_dropped(R[ip->a]) ? vm_run(vm, R[ip->a]) : FAILED;
    default: {
        Value result = from_run(vm, &R[ip->b], ip, unit);
        registers_clear(&vm->frame->base[ip->b], (size_t)bytecode_run_length(unit->program, ip));
        return result;
    }
    }
}

bool instruction_run(Vm *vm) {
    const VmInstruction *ip = vm->frame->ip;
    const Unit *unit = vm->frame->routine->unit;
    Value *R = vm->frame->base;
    bool ok;
    switch (ip->opcode) {
    case OP_ITERATE: return loop_start(vm, ip->a, ip->b);
    case OP_ITERATE_RANGE: return loop_start_range(vm, ip);
    case OP_UNPACK: return unpack(R, ip);
    case OP_APPEND: return append(&R[ip->a], &R[ip->b], ip->c);
    case OP_DISCARD: return R[ip->a].kind == VALUE_NONE || fail_dropped(R[ip->a]);
    case OP_STORE_GLOBAL: ok = record_set_key(&vm->globals, &unit->keys[ip->b], value_retain(R[ip->a])); break;
    case OP_SPREAD: ok = spread(&R[ip->a], R[ip->b]); break;
    case OP_MERGE: ok = merge(&R[ip->a], R[ip->b]); break;
    default: {
        Value result = evaluate(vm, R, ip, unit);
        R = vm->frame->base;
        release_moved(R, ip);
        value_replace(&R[ip->a], result);
        return !value_failed(result);
    }
    }
    release_moved(R, ip);
    return ok;
}
