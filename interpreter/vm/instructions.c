// The instructions that make values and take them apart.
#include "interpreter/vm/instructions.h"

#include <assert.h>
#include <inttypes.h>

#include "interpreter/display/show.h"
#include "interpreter/library/table.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/container.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/operators.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/subscript.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/call.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/loops.h"
#include "interpreter/vm/parts.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/unit.h"
#include "tensor/graph/unshare.h"

static bool spread(Value *tuple, Value sequence) {
    assert(tuple->kind == VALUE_TUPLE);
    Value items = sequence_to_tuple(sequence);
    if (value_failed(items))
        return false;
    // `(...t, x)` starts as t itself. If that was its last use, it is then unique and grows in place.
    if (tuple->as.tuple->count == 0) {
        value_replace(tuple, items);
        return true;
    }
    bool ok = container_append(tuple, items.as.tuple->items, items.as.tuple->count);
    value_release(items);
    return ok;
}

// Every record that one instruction makes shares the layout of its constant.
static Value make_record(Value keys, Value *values) {
    assert(keys.kind == VALUE_RECORD);
    Value record = record_with_layout(keys.as.record->layout);
    if (value_failed(record))
        return FAILED;
    for (size_t i = 0; i < record.as.record->count; i++)
        record.as.record->values[i] = value_take(&values[i]);
    return record;
}

// A sink that nothing was written to has no data.
static const char *sink_bytes(const Sink *text) {
    return text->data ? text->data : "";
}

static Value sink_to_value(Sink *text) {
    if (!ts_sink_ok(text))
        return FAILED;
    return value_text(sink_bytes(text), text->length);
}

static Value format(Value value, const ConstantString *spec) {
    if (spec->length == 0 && value_is_string(value))
        return value_retain(value);
    Sink text = {0};
    Value result = FAILED;
    if (show_formatted(&text, value, spec->bytes, spec->length))
        result = sink_to_value(&text);
    ts_sink_free(&text);
    return result;
}

static bool write_parts(Sink *text, const Value *parts, int count) {
    for (int i = 0; i < count; i++)
        if (!show_text(text, parts[i], SHOW_WHOLE))
            return false;
    return ts_sink_ok(text);
}

// The parts are consumed, so a first one that nothing else holds grows in place.
static Value join_text(const Value *parts, int count) {
    String **first = count > 1 ? value_unique_string(parts[0]) : NULL;
    Sink text = {0};
    Value result = FAILED;
    if (first) {
        if (write_parts(&text, parts + 1, count - 1) && ts_string_append(first, sink_bytes(&text), text.length))
            result = value_retain(parts[0]);
    } else if (write_parts(&text, parts, count)) {
        result = sink_to_value(&text);
    }
    ts_sink_free(&text);
    return result;
}

static bool unpack_items(Value sequence, Value *places, int count) {
    int64_t length;
    if (!sequence_length(sequence, &length) || length != count)
        return ts_fail("the pattern has %d item%s, but the value is %s%s", count, plural(count),
                       VALUE_DESCRIBE(sequence), value_hint(sequence));
    for (int i = 0; i < count; i++) {
        Value item = sequence_item(sequence, i);
        if (value_failed(item))
            return false;
        value_replace(&places[i], item);
    }
    return true;
}

static bool unpack(Value *R, const VmInstruction *ip) {
    // The sequence is held here, since its own register may be among those that are written.
    Value sequence = value_retain(R[ip->b]);
    registers_release_moved(R, ip);
    bool ok = unpack_items(sequence, &R[ip->a], ip->c);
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

static Value run_statement(Vm *vm, Value value) {
    if (!value_is_action(value)) {
        fail_dropped(value);
        return FAILED;
    }
    return vm_run(vm, value);
}

static Value load_global(Vm *vm, const Key *key) {
    const Record *globals = vm->globals.as.record;
    int64_t position = layout_find_key(globals->layout, key);
    if (position < 0)
        return value_fail("`%s` has no value", ts_string_bytes(key->name));
    return value_retain(globals->values[position]);
}

// These families are converted into each other by adding an offset.
static_assert(OP_MOD_INT - OP_ADD_INT == OP_MOD - OP_ADD, "ADD_INT to MOD_INT follow the order of ADD to MOD");
static_assert(OP_BRANCH_GE - OP_BRANCH_EQ == OP_GE - OP_EQ, "the branches follow the order of EQ to GE");
static_assert(OP_BRANCH_GE_INT - OP_BRANCH_EQ_INT == OP_GE - OP_EQ, "the branches follow the order of EQ to GE");

static Value branch_condition(const Value *R, const VmInstruction *ip) {
    assert(ip->opcode >= OP_BRANCH && ip->opcode <= OP_BRANCH_GE_INT);
    if (ip->opcode == OP_BRANCH)
        return value_retain(R[ip->a]);
    if (ip->opcode < OP_BRANCH_EQ_INT)
        return operator_binary(OP_EQ + ip->opcode - OP_BRANCH_EQ, R[ip->a], R[ip->b]);
    return operator_binary(OP_EQ + ip->opcode - OP_BRANCH_EQ_INT, R[ip->a], value_int(ip->b));
}

Value instruction_condition(Vm *vm) {
    const VmInstruction *ip = vm->frame->ip;
    Value *R = vm->frame->base;
    Value condition = branch_condition(R, ip);
    assert(R == vm->frame->base);
    registers_release_moved(R, ip);
    return condition;
}

bool instruction_test(Vm *vm, bool *truth) {
    Value condition = instruction_condition(vm);
    if (value_failed(condition))
        return false;
    *truth = condition.as.integer;
    bool ok = condition.kind == VALUE_BOOL || operator_condition(condition, truth);
    value_release(condition);
    return ok;
}

// The value of an instruction that consumes a run of registers.
static Value evaluate_run(Vm *vm, Value *run, const VmInstruction *ip, const Unit *unit) {
    const Constant *constants = unit->program->constants;
    switch (ip->opcode) {
    case OP_TENSOR: return ip->c == 1 ? sequence_wrap(run) : sequence_stack(run, (size_t)ip->c);
    case OP_CONCAT: return sequence_concat(run, (size_t)ip->c);
    case OP_JOIN_TEXT: return join_text(run, ip->c);
    case OP_CLOSURE: return closure_new(unit->routines, ip->c, run);
    default:
        assert(ip->opcode == OP_SUBSCRIPT);
        return operator_subscript_moved(vm, *run, constants[ip->c].string.bytes, run + 1);
    }
}

static Value with_integer(Value left, const VmInstruction *ip) {
    VmOpcode opcode = OP_ADD + ip->opcode - OP_ADD_INT;
    Value result = operator_binary(opcode, left, value_int(ip->c));
    if (value_failed(result) && ip->flags & ASSIGNS)
        operator_restate_error(opcode, left);
    return result;
}

// The value that an instruction puts in R[a].
static inline Value evaluate(Vm *vm, Value *R, const VmInstruction *ip, const Unit *unit) {
    switch (ip->opcode) {
    case OP_LOAD_LIBRARY: return library_value(vm, ip->b);
    case OP_LOAD_GLOBAL: return load_global(vm, &unit->keys[ip->b]);
    case OP_IMPORT: assert((size_t)ip->b < vm->unit_count); return unit_import(vm, vm->units[ip->b]);
    case OP_ADD_INT ... OP_MOD_INT: return with_integer(R[ip->b], ip);
    case OP_NEGATE ... OP_NOT: return operator_unary(ip->opcode, R[ip->b]);
    case OP_TUPLE: return tuple_take(&R[ip->b], (size_t)ip->c);
    case OP_RECORD: return make_record(unit->constants[ip->c], &R[ip->b]);
    case OP_FORMAT: return format(R[ip->b], &unit->program->constants[ip->c].string);
    case OP_SIBLING:
        assert(R[ip->b].kind == VALUE_CLOSURE);
        return value_retain((Value){VALUE_CLOSURE, {ip->c}, R[ip->b].as});
    case OP_FIELD:
    case OP_INDEX:
    case OP_PART: return part_read(vm, R, ip, unit);
    case OP_RUN: return vm_run(vm, R[ip->a]);
    case OP_RUN_STATEMENT: return run_statement(vm, R[ip->a]);
    default: {
        Value result = evaluate_run(vm, &R[ip->b], ip, unit);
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
    case OP_ZIP:
    case OP_ENUMERATE: return loop_zip(vm, ip);
    case OP_UNPACK: return unpack(R, ip);
    case OP_APPEND:
    case OP_MERGE:
    case OP_WITH:
    case OP_WITH_ITEM: return part_update(vm, R, ip, unit);
    case OP_DISCARD:
        if (R[ip->a].kind != VALUE_NONE)
            return fail_dropped(R[ip->a]);
        return true;
    case OP_STORE_GLOBAL: ok = record_set_key(&vm->globals, &unit->keys[ip->b], value_retain(R[ip->a])); break;
    case OP_SPREAD: ok = spread(&R[ip->a], R[ip->b]); break;
    default: {
        Value result = evaluate(vm, R, ip, unit);
        R = vm->frame->base; // An import, an action or a native value's field may have run tsl code.
        if (ip->flags & COPIES_PART && result.kind == VALUE_TENSOR)
            result = value_tensor(ts_unshare_if_small(result.as.tensor));
        registers_release_moved(R, ip);
        value_replace(&R[ip->a], result);
        return !value_failed(result);
    }
    }
    registers_release_moved(R, ip);
    return ok;
}
