// The dispatch loop: calls, returns, jumps and arithmetic on unboxed numbers. The other instructions, and the rare
// cases of these, are in instructions.c, parts.c, loops.c and call.c.
//
// Each handler ends with its own jump to the next (threaded dispatch), which the processor predicts better than one
// shared switch. A handler that meets only unboxed operands ignores the MOVE flags, since there is nothing to release.
// frames.h has the rules for the stack, and lang/emit/bytecode.h says what the loop may assume about the code.
#include "interpreter/vm/execute.h"

#include <assert.h>

#include "interpreter/library/table.h"
#include "interpreter/trace/hot.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/operators.h"
#include "interpreter/values/record.h"
#include "interpreter/values/scalar.h"
#include "interpreter/vm/call.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/instructions.h"
#include "interpreter/vm/loops.h"
#include "interpreter/vm/parts.h"
#include "interpreter/vm/profile.h"
#include "interpreter/vm/registers.h"
#include "interpreter/vm/state.h"

// Where a branch goes, given its condition.
static inline const VmInstruction *branch(const VmInstruction *ip, bool truth) {
    if (truth == ((ip->flags & BRANCH_IF_TRUE) != 0)) {
        // This keeps the choice a branch that can be predicted, and not a load that every later instruction waits for.
        __asm__ volatile("");
        return ip + ip->c;
    }
    return ip + 1;
}

// Whether it is time to look at the loop of an instruction that goes back.
static inline bool count_down(const Routine *routine, const VmInstruction *ip) {
    return --routine->countdowns[ip - routine->code] == 0;
}

#define DISPATCH() goto *handlers[ip->opcode]
#define NEXT() goto *handlers[(++ip)->opcode]

// SAVE comes before anything that can fail or call, and RESTORE after anything that may have moved the stack.
#define SAVE() (frame->ip = ip, vm->frame = frame)
#define RESTORE() (frame = vm->frame, R = frame->base)

// clang-format off
#define ARITHMETIC(name, sign, overflows)                                                                              \
op_##name:                                                                                                             \
    if (both(VALUE_INT, &R[ip->b], &R[ip->c]) && !overflows(R[ip->b].as.integer, R[ip->c].as.integer, &integer))       \
        store(&R[ip->a], value_int(integer));                                                                          \
    else if (are_floats(&R[ip->b], &R[ip->c]))                                                                         \
        store(&R[ip->a], value_float(as_float(&R[ip->b]) sign as_float(&R[ip->c])));                                   \
    else                                                                                                               \
        goto binary;                                                                                                   \
    NEXT();                                                                                                            \
op_##name##_INT:                                                                                                       \
    if (LIKELY(R[ip->b].kind == VALUE_INT && !overflows(R[ip->b].as.integer, (int64_t)ip->c, &integer)))               \
        store(&R[ip->a], value_int(integer));                                                                          \
    else if (R[ip->b].kind == VALUE_FLOAT)                                                                             \
        store(&R[ip->a], value_float(R[ip->b].as.number sign ip->c));                                                  \
    else                                                                                                               \
        goto general;                                                                                                  \
    NEXT()

#define COMPARISON(name, sign)                                                                                         \
op_BRANCH_##name:                                                                                                      \
    if (both(VALUE_INT, &R[ip->a], &R[ip->b]))                                                                         \
        ip = branch(ip, R[ip->a].as.integer sign R[ip->b].as.integer);                                                 \
    else if (both(VALUE_FLOAT, &R[ip->a], &R[ip->b]))                                                                  \
        ip = branch(ip, R[ip->a].as.number sign R[ip->b].as.number);                                                   \
    else                                                                                                               \
        goto general_branch;                                                                                           \
    DISPATCH();                                                                                                        \
op_BRANCH_##name##_INT:                                                                                                \
    if (UNLIKELY(R[ip->a].kind != VALUE_INT))                                                                          \
        goto general_branch;                                                                                           \
    ip = branch(ip, R[ip->a].as.integer sign ip->b);                                                                   \
    DISPATCH()
// clang-format on

// NOLINTNEXTLINE(readability-function-size): threaded dispatch needs all its labels in one function.
static Value dispatch(Vm *vm, bool one_step) {
    static const void *const direct[OPCODE_COUNT] = {
#define OPCODE(name, a, b, c) &&op_##name,
#include "lang/emit/opcodes.inc"
#undef OPCODE
    };
    static const void *const profiled[OPCODE_COUNT] = {[0 ... OPCODE_COUNT - 1] = &&profile};
    static const void *const stopping[OPCODE_COUNT] = {[0 ... OPCODE_COUNT - 1] = &&stop};

    // Under the profiler every opcode leads to `profile` first, so the ordinary path pays nothing for it.
    const void *const *handlers = vm->profile ? profiled : direct;
    CallFrame *frame = vm->frame;
    assert(frame->from_c);
    Value *R = frame->base;
    Value result;
    const VmInstruction *ip = frame->ip;
    Closure *closure; // with `callee`, what is about to be entered
    const Routine *callee;
    const void *element;
    int64_t integer;
    bool truth;
    if (!one_step)
        DISPATCH();
    handlers = stopping;
    goto *direct[ip->opcode];
stop:
    return NONE;

profile:
    SAVE();
    profile_step(vm);
    goto *direct[ip->opcode];

op_MOVE:
    if (ip->flags & MOVE_B && value_is_counted(R[ip->b]))
        store(&R[ip->a], take(&R[ip->b]));
    else
        store(&R[ip->a], value_retain(load(&R[ip->b])));
    NEXT();
op_LOAD_NONE:
    store(&R[ip->a], NONE);
    NEXT();
op_LOAD_ABSENT:
    store(&R[ip->a], ABSENT);
    NEXT();
op_LOAD_BOOL:
    store(&R[ip->a], value_bool(ip->b));
    NEXT();
op_LOAD_INT:
    store(&R[ip->a], value_int(ip->b));
    NEXT();
op_LOAD_CONSTANT:
    store(&R[ip->a], value_retain(load(&frame->routine->unit->constants[ip->b])));
    NEXT();
op_TAKE_CAPTURE:
    // If only this frame holds the block, nothing can run it again, and its captures need not stay.
    assert(R[-1].kind == VALUE_BLOCK && R[-1].as.closure == frame->closure);
    if (frame->closure->object.refs == 1) {
        store(&R[ip->a], take(&frame->closure->captures[ip->b]));
        NEXT();
    }
    // Otherwise it is an ordinary load.
op_LOAD_CAPTURE:
    assert((size_t)ip->b < frame->closure->count);
    store(&R[ip->a], value_retain(load(&frame->closure->captures[ip->b])));
    NEXT();
op_LOAD_SIBLING:
    store(&R[ip->a], value_retain((Value){VALUE_CLOSURE, {ip->b}, {.closure = frame->closure}}));
    NEXT();
op_FIELD:
    if (R[ip->b].kind != VALUE_RECORD)
        goto general;
    integer = layout_find_key(R[ip->b].as.record->layout, &frame->routine->unit->keys[ip->c]);
    if (integer < 0 || (ip->flags & TAKES_PART && value_is_counted(R[ip->b].as.record->values[integer])))
        goto general;
    result = value_retain(load(&R[ip->b].as.record->values[integer]));
    if (ip->flags & MOVE_B)
        store(&R[ip->b], NONE);
    store(&R[ip->a], result);
    NEXT();
op_INDEX:
    if (R[ip->b].kind != VALUE_TENSOR)
        goto general;
    element = R[ip->c].kind == VALUE_INT ? scalar_plain_element(R[ip->b].as.tensor, R[ip->c].as.integer) : NULL;
    if (element && !(ip->flags & MOVE_B)) {
        store(&R[ip->a], value_from_element(R[ip->b].as.tensor, element));
        NEXT();
    }
    SAVE();
    integer = ts_rank(R[ip->b].as.tensor);
    if (integer > 1 && ip[1].opcode == OP_INDEX && !one_step)
        result = part_read_element(R, ip);
    else
        result = scalar_element(R[ip->b].as.tensor, &R[ip->c], 1);
    if (result.kind == VALUE_ABSENT)
        goto general;
    ip += integer - 1;
    goto computed;
op_WITH_ITEM:
    if (R[ip->a].kind != VALUE_TENSOR || !scalar_store(R[ip->a].as.tensor, &R[ip->b], 1, load(&R[ip->c])))
        goto general;
    if (ip->flags & MOVE_B)
        store(&R[ip->b], NONE);
    if (ip->flags & MOVE_C)
        store(&R[ip->c], NONE);
    NEXT();
op_CLEAR:
    clear(&R[ip->a], &R[ip->a + ip->b]);
    NEXT();

    ARITHMETIC(ADD, +, __builtin_add_overflow);
    ARITHMETIC(SUB, -, __builtin_sub_overflow);
    ARITHMETIC(MUL, *, __builtin_mul_overflow);
op_DIV:
    if (!is_number(&R[ip->b]) || !is_number(&R[ip->c]))
        goto binary;
    store(&R[ip->a], value_float(as_float(&R[ip->b]) / as_float(&R[ip->c])));
    NEXT();
op_DIV_INT:
    if (!is_number(&R[ip->b]))
        goto general;
    store(&R[ip->a], value_float(as_float(&R[ip->b]) / ip->c));
    NEXT();
op_FLOOR_DIV_INT:
    if (R[ip->b].kind != VALUE_INT || ip->c <= 0)
        goto general;
    store(&R[ip->a], value_int(floor_quotient(R[ip->b].as.integer, ip->c)));
    NEXT();
op_MOD_INT:
    if (R[ip->b].kind != VALUE_INT || ip->c <= 0)
        goto general;
    store(&R[ip->a], value_int(floor_remainder(R[ip->b].as.integer, ip->c)));
    NEXT();

op_FLOOR_DIV:
op_MOD:
op_POW:
op_MATMUL:
op_AND:
op_OR:
op_EQ:
op_NE:
op_LT:
op_LE:
op_GT:
op_GE:
binary:
    SAVE();
    if (ip->opcode == OP_ADD && ip->flags & MOVE_B)
        result = operator_add_moved(load(&R[ip->b]), load(&R[ip->c]));
    else
        result = operator_binary(ip->opcode, load(&R[ip->b]), load(&R[ip->c]));
    assert(R == vm->frame->base); // An operator runs no tsl code.
    if (UNLIKELY(value_failed(result)) && ip->flags & ASSIGNS)
        operator_restate_error(ip->opcode, R[ip->b]);
computed:
    if (value_failed(result))
        goto failed;
    if (ip->flags & MOVE_B)
        store(&R[ip->b], NONE);
    if (ip->flags & MOVE_C)
        store(&R[ip->c], NONE);
    store(&R[ip->a], result);
    NEXT();

    COMPARISON(EQ, ==);
    COMPARISON(NE, !=);
    COMPARISON(LT, <);
    COMPARISON(LE, <=);
    COMPARISON(GT, >);
    COMPARISON(GE, >=);
op_BRANCH:
    if (R[ip->a].kind != VALUE_BOOL)
        goto general_branch;
    ip = branch(ip, R[ip->a].as.integer);
    DISPATCH();
general_branch:
    SAVE();
    if (!instruction_test(vm, &truth))
        goto failed;
    ip = branch(ip, truth);
    DISPATCH();

op_JUMP_IF_GIVEN:
    if (R[ip->a].kind == VALUE_ABSENT)
        NEXT();
    ip += ip->c;
    DISPATCH();
op_JUMP:
    if (UNLIKELY(ts_interrupt_requested()))
        goto interrupted;
    if (ip->c <= 0 && UNLIKELY(count_down(frame->routine, ip)))
        goto look_at_loop;
    ip += ip->c;
    DISPATCH();
look_at_loop:
    SAVE();
    if (!hot_loop_look(vm))
        goto failed;
    RESTORE();
    ip = frame->ip;
    DISPATCH();

op_NEXT:
    if (UNLIKELY(ts_interrupt_requested()))
        goto interrupted;
    if (UNLIKELY(count_down(frame->routine, ip)))
        goto look_at_loop;
    if (R[ip->a].kind == VALUE_INT) {
        Value *loop = &R[ip->a];
        assert(both(VALUE_INT, &loop[RANGE_REMAINING], &loop[RANGE_STEP]));
        if (loop[RANGE_REMAINING].as.integer == 0)
            NEXT();
        integer = loop->as.integer;
        loop[RANGE_REMAINING].as.integer--;
        // After the last item the sum may overflow, and is not used.
        loop->as.integer = (int64_t)((uint64_t)integer + (uint64_t)loop[RANGE_STEP].as.integer);
        store(&R[ip->b], value_int(integer));
    } else {
        SAVE();
        result = loop_next(vm);
        if (value_failed(result))
            goto failed;
        RESTORE();
        if (result.kind == VALUE_ABSENT)
            NEXT();
        store(&R[ip->b], result);
    }
    ip += ip->c;
    DISPATCH();

op_CALL_SIBLING:
    closure = frame->closure;
    callee = &closure->routines[ip->c];
    if (LIKELY(callee->plain_arity == ip->b))
        goto enter;
    goto bind;
op_CALL:
    if (R[ip->a].kind != VALUE_CLOSURE)
        goto call_other;
    closure = R[ip->a].as.closure;
    callee = closure_routine(R[ip->a]);
    if (UNLIKELY(callee->plain_arity != ip->b))
        goto bind;
enter:
    // Pushes a frame for `callee`, whose arguments are in R[a+1] and up.
    frame->ip = ip;
    if (UNLIKELY(frame + 1 >= vm->frames_end || ip->a + callee->register_count >= vm->stack_end - R ||
                 ts_interrupt_requested())) {
        SAVE();
        if (!frames_reserve(vm, vm_base_index(vm) + (size_t)ip->a + 1 + (size_t)callee->register_count))
            goto no_room;
        RESTORE();
    }
    R += ip->a + 1;
    frame++;
    assert(frame < vm->frames_end && R + callee->register_count <= vm->stack_end);
    assert(
        registers_are_clear(R + callee->parameter_count, (size_t)(callee->register_count - callee->parameter_count)));
    frame->base = R;
    frame->routine = callee;
    frame->closure = closure;
    frame->from_c = false;
    ip = callee->code;
    DISPATCH();

op_TAIL_CALL_SIBLING:
    closure = frame->closure;
    callee = &closure->routines[ip->c];
    if (LIKELY(callee->plain_arity == ip->b))
        goto enter_in_place;
    goto bind;
op_TAIL_CALL:
op_CALL_SPREAD:
op_TAIL_CALL_SPREAD:
    if (R[ip->a].kind != VALUE_CLOSURE)
        goto call_other;
    closure = R[ip->a].as.closure;
    callee = closure_routine(R[ip->a]);
    if (ip->opcode == OP_TAIL_CALL && callee->plain_arity == ip->b)
        goto enter_in_place;
bind:
    // The arguments are not yet one for each parameter: some are named, spread, left out or for a rest parameter.
    SAVE();
    if (!call_bind_instruction(vm, callee))
        goto failed;
    RESTORE();
    if (ip->opcode == OP_CALL || ip->opcode == OP_CALL_SIBLING || ip->opcode == OP_CALL_SPREAD)
        goto enter;
enter_in_place:
    // A tail call: `callee` takes this frame over. Its closure and arguments move down, and the rest is cleared.
    if (UNLIKELY(callee->register_count >= vm->stack_end - R || ts_interrupt_requested())) {
        SAVE();
        if (!frames_reserve(vm, vm_base_index(vm) + (size_t)callee->register_count))
            goto no_room;
        RESTORE();
    }
    assert(R + callee->register_count <= vm->stack_end);
    if (ip->opcode != OP_TAIL_CALL_SIBLING)
        store(&R[-1], take(&R[ip->a]));
    for (int i = 0; i < callee->parameter_count; i++)
        store(&R[i], take(&R[ip->a + 1 + i]));
    clear(R + callee->parameter_count, R + frame->routine->register_count);
    frame->routine = callee;
    frame->closure = closure;
    ip = callee->code;
    DISPATCH();

call_other:
    SAVE();
    if (!call_other_instruction(vm))
        goto failed;
    RESTORE();
    NEXT();

op_CALL_LIBRARY:
op_RUN_LIBRARY:
    SAVE();
    result = library_invoke(vm, ip->c, &R[ip->a], (size_t)ip->b, ip->opcode == OP_RUN_LIBRARY);
    if (value_failed(result))
        goto failed;
    RESTORE();
    store(&R[ip->a], result);
    NEXT();

op_RUN_STATEMENT:
    if (R[ip->a].kind == VALUE_NONE || (ip->b && !value_is_action(R[ip->a])))
        NEXT();
    // Otherwise it is run as by `!`.
op_RUN:
    if (R[ip->a].kind != VALUE_BLOCK)
        goto general;
    closure = R[ip->a].as.closure;
    callee = closure_routine(R[ip->a]);
    goto enter;

op_RETURN_RUN:
    if (vm->returns_action == frame->routine)
        goto op_RETURN;
    if (R[ip->a].kind == VALUE_BLOCK) {
        closure = R[ip->a].as.closure;
        callee = closure_routine(R[ip->a]);
        goto enter_in_place;
    }
    SAVE();
    result = vm_resolve(vm, take(&R[ip->a]));
    if (value_failed(result))
        goto failed;
    RESTORE();
    goto leave;
op_RETURN:
    result = take(&R[ip->a]);
leave:
    assert(result.kind != VALUE_ABSENT && result.kind != VALUE_FAILED);
    clear(R, R + frame->routine->register_count);
    if (frame->from_c) {
        store(&R[-1], NONE);
        vm->frame = frame - 1;
        return result;
    }
    store(&R[-1], result);
    frame--;
    assert(R - 1 == frame->base + frame->ip->a); // The result is in the register that the call instruction names.
    R = frame->base;
    ip = frame->ip;
    NEXT();

op_LOAD_LIBRARY:
op_LOAD_GLOBAL:
op_IMPORT:
op_STORE_GLOBAL:
op_NEGATE:
op_INVERT:
op_NOT:
op_ITERATE:
op_ITERATE_RANGE:
op_ZIP:
op_ENUMERATE:
op_TUPLE:
op_APPEND:
op_SPREAD:
op_RECORD:
op_MERGE:
op_TENSOR:
op_CONCAT:
op_FORMAT:
op_JOIN_TEXT:
op_CLOSURE:
op_SIBLING:
op_SUBSCRIPT:
op_PART:
op_WITH:
op_UNPACK:
op_DISCARD:
general:
    SAVE();
    if (!instruction_run(vm))
        goto failed;
    RESTORE();
    NEXT();

no_room:
    // Binding may have put arguments beyond the frame, where unwinding would not find them.
    R = vm->frame->base;
    clear(&R[ip->a + 1], &R[ip->a + 1 + callee->parameter_count]);
    goto failed;
interrupted:
    SAVE();
    ts_error_set(TS_INTERRUPTED, "interrupted");
failed:
    if (handlers != stopping)
        frames_unwind(vm);
    return FAILED;
}

Value vm_execute(Vm *vm) {
    return dispatch(vm, false);
}

bool vm_step(Vm *vm) {
    assert(!instruction_is_jump(vm->frame->ip) && !instruction_is_return(vm->frame->ip));
    return !value_failed(dispatch(vm, true));
}
