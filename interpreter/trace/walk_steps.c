// One instruction of a walk. Jumps, calls and returns change its targets, and the VM carries out nearly all others.
#include "interpreter/trace/live.h"
#include "interpreter/trace/output.h"
#include "interpreter/trace/strings.h"
#include "interpreter/trace/walk_parts.h"
#include "interpreter/trace/window.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/operators.h"
#include "interpreter/vm/execute.h"
#include "interpreter/vm/instructions.h"
#include "interpreter/vm/state.h"
#include "tensor/ops/elementwise/elementwise.h"

// The walk is slower than the VM, which can unroll a long loop too. Nobody has asked for a hot loop to be traced at
// all.
enum { MAX_INSTRUCTIONS = 1 << 21, MAX_HOT_INSTRUCTIONS = 1 << 17 };

static bool go_to(Walk *walk, int place) {
    assert(targets_are_certain(&walk->targets));
    walk->targets.places.at[0] = place;
    return true;
}

static int pc_of(const Walk *walk, const VmInstruction *ip) {
    return (int)(ip - walk->routine->code);
}

static bool go_past(Walk *walk, const VmInstruction *ip) {
    return go_to(walk, pc_of(walk, ip) + 1);
}

static Value *register_a(const Walk *walk, const VmInstruction *ip) {
    return &walk->vm->frame->base[ip->a];
}

static bool is_symbolic_condition(Value value) {
    return value_is_symbolic(value) && value_is_boolean(value);
}

static Value condition_flag(const Walk *walk, Value condition) {
    bool truth;
    if (value_failed(condition))
        return FAILED;
    if (!is_symbolic_condition(condition))
        return operator_condition(condition, &truth) ? flag_known(truth) : FAILED;
    // An argument such as `training` has only two values, and code that is compiled for one of them fuses better.
    if (tracer_is_pinnable_input(vm_tracer(walk->vm), condition.as.tensor) && !ts_fail_no_value(condition.as.tensor))
        return FAILED;
    return flag_of(condition);
}

static Value condition_of(const Walk *walk, const VmInstruction *ip) {
    const Value *R = walk->vm->frame->base;
    Value condition = ABSENT;
    if (ip->opcode == OP_BRANCH_EQ || ip->opcode == OP_BRANCH_NE)
        condition = strings_compare(ip->opcode == OP_BRANCH_EQ ? OP_EQ : OP_NE, R[ip->a], R[ip->b]);
    if (condition.kind == VALUE_ABSENT)
        return instruction_condition(walk->vm);
    registers_release_moved(walk->vm->frame->base, ip);
    return condition;
}

static bool branch(Walk *walk, const VmInstruction *ip) {
    Value condition = condition_of(walk, ip);
    Value stays = condition_flag(walk, condition);
    value_release(condition);
    if (ip->flags & BRANCH_IF_TRUE)
        value_replace(&stays, flag_not(stays));
    go_past(walk, ip);
    bool ok = !value_failed(stays) && (ip->c == 1 || targets_divert(&walk->targets, stays, pc_of(walk, ip) + ip->c));
    value_release(stays);
    return ok;
}

// ---- Returns

static bool finish(Walk *walk, Value result) {
    value_replace(&walk->result, result);
    go_to(walk, place_returned(walk));
    return !value_failed(result);
}

// Takes the action over.
static Value run_action(Vm *vm, Value action, bool is_dropped) {
    if (action.kind == VALUE_BLOCK)
        vm_tracer(vm)->ending = (Ending){.is_dropped = is_dropped};
    Value result = vm_run(vm, action);
    vm_tracer(vm)->ending = (Ending){0};
    value_release(action);
    if (is_dropped && !value_failed(result))
        value_replace(&result, NONE);
    return result;
}

static bool is_block_of(Value value, const Routine *routine) {
    return value.kind == VALUE_BLOCK && closure_routine(value) == routine;
}

// Takes over what a function gives, and does with it what its caller would do next.
static Value apply_ending(Vm *vm, Value value, const Ending *ending) {
    if (value_failed(value) || ending->kind == ENDING_PLAIN || is_block_of(value, ending->caller))
        return value;
    if (ending->kind == ENDING_RUN)
        return run_action(vm, value, false);
    if (!value_is_action(value))
        return value;
    if (ending->kind == ENDING_RESOLVE)
        return run_action(vm, value, ending->is_dropped);
    assert(ending->kind == ENDING_UNRUN);
    Value *first = &vm_tracer(vm)->unrun_action;
    if (first->kind == VALUE_NONE)
        *first = value_retain(value);
    value_release(value);
    return value_retain(*first);
}

// Takes the callee over.
static bool go_again(Walk *walk, Value callee) {
    value_replace(&walk->callee, callee);
    return go_to(walk, place_again(walk));
}

// Takes over the value of a block's last statement, which has been run unless it is that block again.
static bool finish_block(Walk *walk, Value value) {
    if (is_block_of(value, walk->routine))
        return go_again(walk, value);
    if (walk->ending.is_dropped && !value_failed(value))
        value_replace(&value, NONE);
    return finish(walk, value);
}

static Ending ending_of_block(const Walk *walk) {
    return (Ending){ENDING_RESOLVE, walk->ending.is_dropped, walk->routine};
}

static bool leave(Walk *walk, const VmInstruction *ip) {
    Value value = value_take(register_a(walk, ip));
    if (ip->opcode == OP_RETURN)
        return finish(walk, apply_ending(walk->vm, value, &walk->ending));
    Ending ending = ending_of_block(walk);
    return finish_block(walk, apply_ending(walk->vm, value, &ending));
}

// ---- Calls

static bool call_own_routine_last(Walk *walk, const VmInstruction *ip) {
    const Routine *routine = walk->routine;
    bool is_bound = ip->opcode != OP_TAIL_CALL_SPREAD && routine->plain_arity == ip->b;
    if (!is_bound && !call_bind_instruction(walk->vm, routine))
        return false;
    Value *R = walk->vm->frame->base;
    Value callee = value_take(&R[ip->a]);
    for (int i = 0; i < routine->parameter_count; i++)
        value_replace(&R[i], value_take(&R[ip->a + 1 + i]));
    registers_clear(R + routine->parameter_count, (size_t)(routine->register_count - routine->parameter_count));
    return go_again(walk, callee);
}

// What the instruction after a call does with its result, if the callee can do that instead.
static Ending ending_of_call(Walk *walk, const VmInstruction *ip) {
    const VmInstruction *next = ip + 1;
    if (next->a != ip->a || register_a(walk, ip)->kind != VALUE_CLOSURE)
        return (Ending){0};
    switch (next->opcode) {
    case OP_RETURN: return walk->is_hot ? (Ending){0} : walk->ending;
    case OP_RETURN_RUN: return walk->is_hot ? (Ending){0} : ending_of_block(walk);
    case OP_RUN: return (Ending){.kind = ENDING_RUN};
    case OP_RUN_STATEMENT:
        if (register_is_live(walk->routine, pc_of(walk, next) + 1, ip->a))
            return (Ending){0};
        return (Ending){ENDING_RESOLVE, .is_dropped = true};
    default: return (Ending){0};
    }
}

static bool call(Walk *walk, const VmInstruction *ip) {
    Vm *vm = walk->vm;
    Value *function = register_a(walk, ip);
    if (ip->opcode == OP_CALL_SIBLING || ip->opcode == OP_TAIL_CALL_SIBLING)
        value_replace(function, value_retain((Value){VALUE_CLOSURE, {ip->c}, {.closure = vm->frame->closure}}));
    if (instruction_is_tail_call(ip) && function->kind == VALUE_CLOSURE && closure_routine(*function) == walk->routine)
        return call_own_routine_last(walk, ip);
    if (!live_prepare(walk->routine))
        return false;

    Ending ending = ending_of_call(walk, ip);
    vm_tracer(vm)->ending = ending;
    bool ok = call_other_instruction(vm);
    vm_tracer(vm)->ending = (Ending){0};
    // The VM would have left this frame out of the call stack.
    if (!ok && instruction_is_tail_call(ip))
        ts_trace_note_inexact_error();
    if (!ok || ending.kind == ENDING_PLAIN)
        return ok && go_past(walk, ip);
    switch (ip[1].opcode) {
    case OP_RETURN: return finish(walk, value_take(register_a(walk, ip)));
    case OP_RETURN_RUN: return finish_block(walk, value_take(register_a(walk, ip)));
    case OP_RUN: return go_past(walk, ip + 1);
    default: return go_past(walk, ip); // A statement still has to refuse what is no action.
    }
}

static bool run(Walk *walk, const VmInstruction *ip) {
    if (!live_prepare(walk->routine))
        return false;
    bool is_dropped = !register_is_live(walk->routine, pc_of(walk, ip) + 1, ip->a);
    Value result = run_action(walk->vm, value_take(register_a(walk, ip)), is_dropped);
    value_replace(register_a(walk, ip), result);
    return !value_failed(result);
}

// ---- Instructions that the VM carries out, unless it would need a value that is symbolic

static bool any_is_symbolic(const Value *values, int count) {
    for (int i = 0; i < count; i++)
        if (value_is_symbolic(values[i]))
            return true;
    return false;
}

// Gives ABSENT for an instruction that needs nothing special.
static Value symbolic_result(const Walk *walk, const VmInstruction *ip) {
    const Value *R = walk->vm->frame->base;
    if (ip->opcode == OP_NOT && is_symbolic_condition(R[ip->b])) {
        TmpMark mark = ts_tmp_mark();
        Tensor *opposite = ts_tmp(ts_not(tmp_tensor_of(flag_of(R[ip->b]))));
        return value_tensor(ts_tmp_end(mark, ts_convert(opposite, ts_weak(TS_BOOL))));
    }
    if (ip->opcode == OP_EQ || ip->opcode == OP_NE)
        return strings_compare(ip->opcode, R[ip->b], R[ip->c]);
    if (ip->opcode == OP_FORMAT)
        return output_format(R[ip->b], walk->routine->unit->constants[ip->c]);
    if (ip->opcode == OP_JOIN_TEXT && any_is_symbolic(&R[ip->b], ip->c))
        return output_join(&R[ip->b], (size_t)ip->c);
    return ABSENT;
}

static bool carry_out(Walk *walk, const VmInstruction *ip) {
    Value *R = walk->vm->frame->base;
    if (ip->opcode == OP_ITERATE && value_is_dataset(R[ip->a]))
        return ts_decline("it goes over a dataset");
    if (ip->opcode == OP_ITERATE_RANGE && any_is_symbolic(&R[ip->a], ip->b))
        return walk_start_range(walk, ip);
    if ((ip->opcode == OP_RUN || ip->opcode == OP_RUN_STATEMENT) && R[ip->a].kind == VALUE_BLOCK)
        return run(walk, ip);
    Value result = symbolic_result(walk, ip);
    if (result.kind == VALUE_ABSENT)
        return windows_mark(walk->vm) && vm_step(walk->vm);
    if (ip->opcode == OP_JOIN_TEXT)
        registers_clear(&R[ip->b], (size_t)ip->c);
    registers_release_moved(R, ip);
    value_replace(&R[ip->a], result);
    return !value_failed(result);
}

static bool count_instruction(Tracer *tracer) {
    tracer->instructions++;
    int limit = tracer->mode == TRACE_HOT ? MAX_HOT_INSTRUCTIONS : MAX_INSTRUCTIONS;
    if (tracer->instructions < (uint64_t)limit)
        return true;
    tracer->exhausted = true;
    return ts_decline("tracing takes more than %d instructions", limit);
}

bool walk_step(Walk *walk) {
    int pc = targets_first(&walk->targets);
    const VmInstruction *ip = &walk->routine->code[pc];
    walk->vm->frame->ip = ip;
    if (walk->vm->profile)
        profile_step(walk->vm);
    if (!count_instruction(vm_tracer(walk->vm)))
        return false;
    if (walk->is_hot && (instruction_is_return(ip) || instruction_is_tail_call(ip)))
        return go_to(walk, place_left(walk, pc));
    assert(ip->opcode != OP_NEXT);
    switch (ip->opcode) {
    case OP_JUMP: return go_to(walk, instruction_goes_back(ip) ? site_of(walk->routine, ip)->latch : pc + ip->c);
    case OP_JUMP_IF_GIVEN: return go_to(walk, register_a(walk, ip)->kind == VALUE_ABSENT ? pc + 1 : pc + ip->c);
    case OP_BRANCH ... OP_BRANCH_GE_INT: return branch(walk, ip);
    case OP_CALL ... OP_TAIL_CALL_SPREAD: return call(walk, ip);
    case OP_RETURN:
    case OP_RETURN_RUN: return leave(walk, ip);
    default: return carry_out(walk, ip) && go_past(walk, ip);
    }
}
