// Loops in a walk: `for`, `while`, and a function that calls itself last.
//
// Between two rounds the walk is at the loop's *rest*, where it is known that there is another round, or else at one of
// its exits. So the test comes at the end of a round, and the body is not inside a branch.
#include "interpreter/trace/walk_parts.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/operators.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/subscript.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/execute.h"
#include "interpreter/vm/loops.h"
#include "interpreter/vm/state.h"
#include "tensor/compile/control.h"
#include "tensor/ops/elementwise/elementwise.h"

typedef enum { LOOP_FOR, LOOP_WHILE, LOOP_TAIL_CALLS } LoopKind;

typedef struct {
    Walk *walk;
    LoopKind kind;
    const LoopSite *site; // NULL for tail calls
    int rest;
    Places places; // the rest, and then the exits
    Value *budget; // or NULL
} Loop;

// ---- `for`

static const VmInstruction *latch_of(const Loop *loop) {
    return &loop->walk->routine->code[loop->site->latch];
}

static Value *counters_of(const Loop *loop) {
    return &loop->walk->vm->frame->base[latch_of(loop)->a];
}

// Items are weak, whatever the arguments of `range` are.
static Value weak_integer(Value value) {
    int64_t known;
    if (!value_is_symbolic(value))
        return value_to_int(value, &known) ? value_int(known) : FAILED;
    return value_tensor(ts_convert(value.as.tensor, ts_weak(TS_I64)));
}

// Takes over its operands.
static Value calculate(VmOpcode opcode, Value a, Value b) {
    Value result = value_failed(a) || value_failed(b) ? FAILED : operator_binary(opcode, a, b);
    value_release(a);
    value_release(b);
    return result;
}

// The quotient rounded up, which is negative for some empty ranges.
static Value range_length(Value start, Value limit, Value step) {
    if (value_failed(step))
        return FAILED;
    if (step.kind == VALUE_INT && step.as.integer == 1)
        return calculate(OP_SUB, value_retain(limit), value_retain(start));
    Value backwards = calculate(OP_SUB, value_retain(start), value_retain(limit));
    return calculate(OP_SUB, value_int(0), calculate(OP_FLOOR_DIV, backwards, value_retain(step)));
}

bool walk_start_range(Walk *walk, const VmInstruction *ip) {
    Value *counters = &walk->vm->frame->base[ip->a];
    for (int i = 0; i < ip->b; i++)
        if (!value_is_integer(counters[i]))
            return vm_step(walk->vm);
    // The library has its own words for a step of 0.
    ts_trace_note_inexact_error();
    Value start = ip->b == 1 ? value_int(0) : weak_integer(counters[0]);
    Value limit = weak_integer(counters[ip->b == 1 ? 0 : 1]);
    Value step = ip->b == LOOP_REGISTERS ? weak_integer(counters[RANGE_STEP]) : value_int(1);
    value_replace(&counters[RANGE_REMAINING], ip->b == 1 ? value_retain(limit) : range_length(start, limit, step));
    value_replace(&counters[RANGE_STEP], step);
    value_replace(counters, start);
    value_release(limit);
    return !value_any_failed(counters, LOOP_REGISTERS);
}

static bool is_over_range(const Value *counters) {
    return counters->kind == VALUE_INT || (counters->kind == VALUE_TENSOR && ts_rank(counters->as.tensor) == 0);
}

static int64_t rounds_left(const Loop *loop) {
    if (loop->kind != LOOP_FOR)
        return UNKNOWN_ROUNDS;
    const Value *counters = counters_of(loop);
    if (is_over_range(counters))
        return counters[RANGE_REMAINING].kind == VALUE_INT ? counters[RANGE_REMAINING].as.integer : UNKNOWN_ROUNDS;
    if (counters[SEQUENCE_POSITION].kind != VALUE_INT || counters[SEQUENCE_LENGTH].kind != VALUE_INT)
        return UNKNOWN_ROUNDS;
    return counters[SEQUENCE_LENGTH].as.integer - counters[SEQUENCE_POSITION].as.integer;
}

// Takes over its operands.
static Value less_than(Value a, Value b) {
    Value less = calculate(OP_LT, a, b);
    value_replace(&less, flag_of(less));
    return less;
}

static bool test_for(const Loop *loop) {
    if (targets_first(&loop->walk->targets) != loop->rest)
        return true;
    const Value *counters = counters_of(loop);
    Value more = is_over_range(counters)
                     ? less_than(value_int(0), value_retain(counters[RANGE_REMAINING]))
                     : less_than(value_retain(counters[SEQUENCE_POSITION]), value_retain(counters[SEQUENCE_LENGTH]));
    bool ok = targets_divert(&loop->walk->targets, more, loop->site->latch + 1);
    value_release(more);
    return ok;
}

static bool take_item(const Loop *loop) {
    Value *counters = counters_of(loop);
    Value item;
    if (is_over_range(counters)) {
        item = value_retain(*counters);
        value_replace(counters, counter_add(item, counters[RANGE_STEP]));
        value_replace(&counters[RANGE_REMAINING], counter_add(counters[RANGE_REMAINING], value_int(-1)));
    } else {
        item = trace_item(*counters, counters[SEQUENCE_POSITION]);
        value_replace(&counters[SEQUENCE_POSITION], counter_add(counters[SEQUENCE_POSITION], value_int(1)));
    }
    value_replace(&loop->walk->vm->frame->base[latch_of(loop)->b], item);
    return !value_failed(item) && !value_any_failed(counters, LOOP_REGISTERS);
}

// ---- `while`

// Where the condition ends: after its last branch out of the loop, if nothing jumps past that.
static int body_of_while(const Routine *routine, const LoopSite *site) {
    int body = site->start;
    for (int pc = site->start; pc < site->latch; pc++) {
        const VmInstruction *ip = &routine->code[pc];
        if (ip->opcode >= OP_BRANCH && ip->opcode <= OP_BRANCH_GE_INT && pc + ip->c > site->latch)
            body = pc + 1;
    }
    for (int pc = site->start; pc < body; pc++) {
        const VmInstruction *ip = &routine->code[pc];
        int target = pc + ip->c;
        if (instruction_is_jump(ip) && (target == site->start || (target > body && target <= site->latch)))
            return site->start;
    }
    return body;
}

static bool test_while(const Loop *loop) {
    Places *places = &loop->walk->targets.places;
    if (places->at[0] == loop->site->latch)
        places->at[0] = loop->site->start;
    return walk_follow(loop->walk, loop->rest);
}

// ---- Any loop

static bool test(const Loop *loop) {
    if (loop->kind == LOOP_TAIL_CALLS)
        return true;
    return loop->kind == LOOP_FOR ? test_for(loop) : test_while(loop);
}

static bool make_round(Walk *walk, const void *context) {
    const Loop *loop = context;
    CallFrame *frame = walk->vm->frame;
    if (!ts_keep_going())
        return false;
    if (loop->kind == LOOP_TAIL_CALLS) {
        frame->closure = walk->callee.as.closure;
        value_replace(&frame->base[-1], value_retain(walk->callee));
        targets_init(&walk->targets, 0);
        return walk_follow(walk, place_again(walk));
    }
    frame->ip = latch_of(loop);
    if (loop->kind == LOOP_FOR && !take_item(loop))
        return false;
    targets_init(&walk->targets, loop->kind == LOOP_FOR ? loop->site->start : loop->rest);
    return walk_follow(walk, loop->site->latch) && test(loop);
}

static bool list_places(Loop *loop) {
    const Walk *walk = loop->walk;
    Places *places = &loop->places;
    bool ok = places_add(places, loop->rest);
    if (!walk->is_hot)
        ok = ok && places_add(places, place_again(walk)) && places_add(places, place_returned(walk));
    if (loop->kind == LOOP_TAIL_CALLS)
        return ok;
    ok = ok && places_add(places, loop->site->latch + 1);
    for (int pc = loop->site->start; ok && pc < loop->site->latch; pc++) {
        const VmInstruction *ip = &walk->routine->code[pc];
        if (instruction_is_jump(ip) && pc + ip->c > loop->site->latch)
            ok = places_add(places, pc + ip->c);
        else if (walk->is_hot && (instruction_is_return(ip) || instruction_is_tail_call(ip)))
            ok = places_add(places, place_left(walk, pc));
    }
    return ok;
}

// The state as the node carries it. Without a budget the loop cannot end at its rest, so that flag is not kept.
static Value save_state(const Loop *loop, Value budget) {
    Value state = walk_save(loop->walk, &loop->walk->targets);
    Value flags = targets_flags(&loop->walk->targets, &loop->places);
    if (value_failed(state) || value_failed(flags)) {
        value_release(flags);
        return value_abandon(state);
    }
    Value *slots = state.as.tuple->items;
    Value *at_rest = &flags.as.tuple->items[0];
    slots[SLOT_FLAGS] = flags;
    slots[SLOT_BUDGET] = value_retain(budget);
    if (loop->budget) {
        Value has_budget = less_than(value_int(0), value_retain(budget));
        slots[SLOT_GO] = flag_and(*at_rest, has_budget);
        value_release(has_budget);
    } else {
        slots[SLOT_GO] = *at_rest;
        *at_rest = flag_known(false);
    }
    return value_failed(slots[SLOT_GO]) ? value_abandon(state) : state;
}

static Value trace_round(void *context, Value state) {
    const Loop *loop = context;
    Walk *walk = loop->walk;
    walk_load(walk, state);
    targets_free(&walk->targets);
    targets_init(&walk->targets, loop->rest);
    if (!make_round(walk, loop))
        return FAILED;
    Value budget = loop->budget ? counter_add(state.as.tuple->items[SLOT_BUDGET], value_int(-1)) : DEAD;
    Value next = value_failed(budget) ? FAILED : save_state(loop, budget);
    value_release(budget);
    return next;
}

// The registers that the loop's own instructions write. For tail calls nothing is guessed.
static bool *likely_changes(const Loop *loop) {
    const Routine *routine = loop->walk->routine;
    bool *changes = ts_alloc_zeroed(SLOT_REGISTERS + (size_t)routine->register_count, sizeof(bool));
    if (!changes || loop->kind == LOOP_TAIL_CALLS)
        return changes;
    changes[SLOT_BUDGET] = true;
    bool *registers = changes + SLOT_REGISTERS;
    for (int pc = loop->site->start; pc < loop->site->latch; pc++) {
        RegisterRun written = bytecode_registers_written(&routine->code[pc]);
        for (int i = 0; i < written.count; i++)
            registers[written.first + i] = true;
    }
    if (loop->kind == LOOP_FOR) {
        registers[latch_of(loop)->a] = is_over_range(counters_of(loop));
        registers[latch_of(loop)->a + RANGE_REMAINING] = true;
    }
    return changes;
}

static bool load_state(const Loop *loop, Value state) {
    const Value *slots = state.as.tuple->items;
    walk_load(loop->walk, state);
    if (loop->budget)
        value_replace(loop->budget, value_retain(slots[SLOT_BUDGET]));
    return targets_from_flags(&loop->walk->targets, &loop->places, slots[SLOT_FLAGS].as.tuple->items);
}

// After a failure the walk is as it was.
static bool make_node(Loop *loop) {
    Walk *walk = loop->walk;
    Targets before = walk->targets;
    for (int i = 0; i < before.places.count; i++)
        value_retain(before.flags[i]);
    bool *changes = likely_changes(loop);
    Value first = changes ? save_state(loop, loop->budget ? *loop->budget : DEAD) : FAILED;
    TracedLoop traced = {trace_round, loop, rounds_left(loop), changes};
    Value last = trace_loop(walk->vm, &traced, first);
    bool ok = !value_failed(last) && load_state(loop, last);
    if (!ok && !value_failed(first))
        walk_load(walk, first);
    targets_free(ok ? &before : &walk->targets);
    if (!ok)
        walk->targets = before;
    value_release(last);
    value_release(first);
    ts_free(changes);
    return ok;
}

static bool is_always_unrolled(const Loop *loop) {
    if (loop->kind != LOOP_FOR)
        return false;
    int64_t rounds = rounds_left(loop);
    return counters_of(loop)->kind == VALUE_TUPLE || (rounds != UNKNOWN_ROUNDS && rounds <= MAX_UNROLLED_ROUNDS);
}

static bool can_unroll(const Loop *loop) {
    return targets_are_certain(&loop->walk->targets) || rounds_left(loop) != UNKNOWN_ROUNDS;
}

// The loop cannot be a node. It could be unrolled if its count joined the key; otherwise the node's error stands.
static bool need_count(const Loop *loop) {
    Tensor *goes_on = loop->walk->targets.flags[0].as.tensor;
    if (tracer_can_pin(vm_tracer(loop->walk->vm), goes_on))
        ts_fail_no_value(goes_on);
    return false;
}

static bool run_loop(Loop *loop) {
    Walk *walk = loop->walk;
    for (int64_t round = 0; targets_first(&walk->targets) == loop->rest; round++) {
        if (!is_always_unrolled(loop) && (round < NODE_ATTEMPTS || !can_unroll(loop))) {
            if (make_node(loop))
                return true;
            if (!trace_loop_may_unroll(walk->vm))
                return false;
            // A round that is sure to fail may never be made. As the side of a branch, its error can wait.
            bool may_wait = ts_error_status() == TS_INVALID && round < NODE_ATTEMPTS;
            if (!can_unroll(loop) && !may_wait)
                return need_count(loop);
            trace_loop_unroll(walk->vm);
        }
        if (!walk_if_first(walk, make_round, loop))
            return false;
    }
    return true;
}

bool walk_loop_within(Walk *walk, const LoopSite *site, Value *budget) {
    bool is_for = walk->routine->code[site->latch].opcode == OP_NEXT;
    Loop loop = {.walk = walk, .kind = is_for ? LOOP_FOR : LOOP_WHILE, .site = site, .budget = budget};
    loop.rest = is_for ? site->latch : body_of_while(walk->routine, site);
    const LoopSite *outer = walk->site;
    walk->site = site;
    bool ok = list_places(&loop) && test(&loop);
    if (ok && targets_first(&walk->targets) == loop.rest)
        ok = budget ? make_node(&loop) : run_loop(&loop);
    walk->site = outer;
    return ok;
}

bool walk_loop(Walk *walk, const LoopSite *site) {
    return walk_loop_within(walk, site, NULL);
}

bool walk_tail_calls(Walk *walk) {
    Loop loop = {.walk = walk, .kind = LOOP_TAIL_CALLS, .rest = place_again(walk)};
    return list_places(&loop) && run_loop(&loop);
}
