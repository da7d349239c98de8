// The dispatch loop: calls, returns, jumps and arithmetic on unboxed numbers. The other instructions, and the rare
// cases of these, are in instructions.c and call.c.
#include "interpreter/vm/execute.h"

#include "interpreter/library/table.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/operators.h"
#include "interpreter/values/record.h"
#include "interpreter/vm/call.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/instructions.h"
#include "interpreter/vm/loops.h"
#include "interpreter/vm/profile.h"
#include "interpreter/vm/state.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

// A value's two words are written separately, and reading them as one vector just afterwards would stall.
static inline Value load(const Value *place) {
    int64_t payload = place->as.integer;
    __asm__("" : "+r"(payload));
    return (Value){place->kind, place->prototype, {.integer = payload}};
}

static inline void store(Value *place, Value value) {
    if (!LIKELY(!value_is_counted(*place)))
        value_release(*place);
    *place = value;
}

static inline Value take(Value *place) {
    Value value = load(place);
    place->kind = VALUE_NONE;
    place->prototype = 0;
    return value;
}

static inline void clear(Value *first, const Value *end) {
    for (Value *place = first; place < end; place++)
        if (value_is_counted(*place))
            value_release(take(place));
}

static inline bool both(ValueKind kind, const Value *a, const Value *b) {
    return a->kind == kind && b->kind == kind;
}

static inline bool is_number(const Value *value) {
    return value->kind == VALUE_INT || value->kind == VALUE_FLOAT;
}

// Whether two unboxed numbers are computed as floats.
static inline bool are_floats(const Value *a, const Value *b) {
    return a->kind == VALUE_FLOAT ? is_number(b) : a->kind == VALUE_INT && b->kind == VALUE_FLOAT;
}

static inline double as_float(const Value *number) {
    return number->kind == VALUE_FLOAT ? number->as.number : (double)number->as.integer;
}

// Where a branch goes, given its condition.
static inline const VmInstruction *branch(const VmInstruction *ip, bool truth) {
    if (truth == ((ip->flags & BRANCH_IF_TRUE) != 0)) {
        // This keeps the choice a branch that can be predicted, and not a load that every later instruction waits for.
        __asm__ volatile("");
        return ip + ip->c;
    }
    return ip + 1;
}

#define DISPATCH() goto *handlers[ip->opcode]
#define NEXT() goto *handlers[(++ip)->opcode]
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
    if (!LIKELY(R[ip->a].kind == VALUE_INT))                                                                           \
        goto general_branch;                                                                                           \
    ip = branch(ip, R[ip->a].as.integer sign ip->b);                                                                   \
    DISPATCH()
// clang-format on

// NOLINTNEXTLINE(readability-function-size): threaded dispatch needs all its labels in one function.
Value vm_execute(Vm *vm) {
    static const void *const direct[OPCODE_COUNT] = {
#define OPCODE(name, a, b, c) &&op_##name,
#include "lang/emit/opcodes.inc"
#undef OPCODE
    };
    static const void *const profiled[OPCODE_COUNT] = {[0 ... OPCODE_COUNT - 1] = &&profile};

    const void *const *handlers = vm->profile ? profiled : direct;
    CallFrame *frame = vm->frame;
    Value *R = frame->base, result;
    const VmInstruction *ip = frame->ip;
    Closure *closure; // with `callee`, what is about to be entered
    const Routine *callee;
    int64_t integer;
    bool truth;
    DISPATCH();

profile:
    SAVE();
    profile_step(vm);
    goto *direct[ip->opcode];

op_MOVE:
    store(&R[ip->a],
          ip->flags & MOVE_B && value_is_counted(R[ip->b]) ? take(&R[ip->b]) : value_retain(load(&R[ip->b])));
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
    if (frame->closure->object.refs == 1) {
        store(&R[ip->a], take(&frame->closure->captures[ip->b]));
        NEXT();
    }
op_LOAD_CAPTURE:
    store(&R[ip->a], value_retain(load(&frame->closure->captures[ip->b])));
    NEXT();
op_LOAD_SIBLING:
    store(&R[ip->a], value_retain((Value){VALUE_CLOSURE, ip->b, {.closure = frame->closure}}));
    NEXT();
op_FIELD:
    if (R[ip->b].kind != VALUE_RECORD ||
        (integer = layout_find_key(R[ip->b].as.record->layout, &frame->routine->unit->keys[ip->c])) < 0)
        goto general;
    result = value_retain(load(&R[ip->b].as.record->values[integer]));
    if (ip->flags & MOVE_B)
        store(&R[ip->b], NONE);
    store(&R[ip->a], result);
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
    result = ip->opcode == OP_ADD && ip->flags & MOVE_B ? operator_add_moved(load(&R[ip->b]), load(&R[ip->c]))
                                                        : operator_binary(ip->opcode, load(&R[ip->b]), load(&R[ip->c]));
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
    ip += R[ip->a].kind == VALUE_ABSENT ? 1 : ip->c;
    DISPATCH();
op_JUMP:
    if (!LIKELY(!ts_interrupt_requested()))
        goto interrupted;
    ip += ip->c;
    DISPATCH();

op_NEXT:
    if (!LIKELY(!ts_interrupt_requested()))
        goto interrupted;
    if (R[ip->a].kind == VALUE_INT) {
        Value *loop = &R[ip->a];
        if (loop[RANGE_REMAINING].as.integer == 0)
            NEXT();
        integer = loop->as.integer;
        loop[RANGE_REMAINING].as.integer--;
        loop->as.integer = (int64_t)((uint64_t)integer + (uint64_t)loop[RANGE_STEP].as.integer);
        store(&R[ip->b], value_int(integer));
    } else {
        SAVE();
        if (value_failed(result = loop_next(vm)))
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
    if (!LIKELY(callee->plain_arity == ip->b))
        goto bind;
enter:
    frame->ip = ip;
    if (!LIKELY(frame + 1 < vm->frames_end && ip->a + callee->register_count < vm->stack_end - R &&
                !ts_interrupt_requested())) {
        SAVE();
        if (!frames_reserve(vm, (size_t)(R - vm->stack) + (size_t)ip->a + 1 + (size_t)callee->register_count))
            goto no_room;
        RESTORE();
    }
    R += ip->a + 1;
    frame++;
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
    SAVE();
    if (!call_bind_instruction(vm, callee))
        goto failed;
    RESTORE();
    if (ip->opcode == OP_CALL || ip->opcode == OP_CALL_SIBLING || ip->opcode == OP_CALL_SPREAD)
        goto enter;
enter_in_place:
    if (!LIKELY(callee->register_count < vm->stack_end - R && !ts_interrupt_requested())) {
        SAVE();
        if (!frames_reserve(vm, (size_t)(R - vm->stack) + (size_t)callee->register_count))
            goto no_room;
        RESTORE();
    }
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
    if (value_failed(result = library_invoke(vm, ip->c, &R[ip->a], (size_t)ip->b, ip->opcode == OP_RUN_LIBRARY)))
        goto failed;
    RESTORE();
    store(&R[ip->a], result);
    NEXT();

op_RUN_STATEMENT:
    if (R[ip->a].kind == VALUE_NONE || (ip->b && !value_is_action(R[ip->a])))
        NEXT();
op_RUN:
    if (R[ip->a].kind != VALUE_BLOCK)
        goto general;
    closure = R[ip->a].as.closure;
    callee = closure_routine(R[ip->a]);
    goto enter;

op_RETURN_RUN:
    if (vm->keeping == frame->routine)
        goto op_RETURN;
    if (R[ip->a].kind == VALUE_BLOCK) {
        closure = R[ip->a].as.closure;
        callee = closure_routine(R[ip->a]);
        goto enter_in_place;
    }
    SAVE();
    if (value_failed(result = vm_resolve(vm, take(&R[ip->a]))))
        goto failed;
    RESTORE();
    goto leave;
op_RETURN:
    result = take(&R[ip->a]);
leave:
    clear(R, R + frame->routine->register_count);
    if (frame->from_c) {
        store(&R[-1], NONE);
        vm->frame = frame - 1;
        return result;
    }
    store(&R[-1], result);
    frame--;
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
op_INDEX:
op_SUBSCRIPT:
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
    frames_unwind(vm);
    return FAILED;
}
