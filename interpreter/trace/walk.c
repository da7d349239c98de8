// Walking a frame: following its code, forking and joining.
#include "interpreter/trace/fork.h"
#include "interpreter/trace/live.h"
#include "interpreter/trace/walk_parts.h"
#include "interpreter/values/operators.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/state.h"
#include "tensor/ops/elementwise/elementwise.h"

static bool is_live_at(const Walk *walk, int place, int r) {
    if (place == place_again(walk))
        return r < walk->routine->parameter_count;
    if (place == place_returned(walk))
        return false;
    int pc = place < place_again(walk) ? place : place - place_left(walk, 0);
    return register_is_live(walk->routine, pc, r);
}

static bool is_live(const Walk *walk, const Targets *targets, int r) {
    for (int i = 0; i < targets->places.count; i++)
        if (is_live_at(walk, targets->places.at[i], r))
            return true;
    return false;
}

static Value kept_if(bool wanted, Value value) {
    return wanted ? value_retain(value) : DEAD;
}

Value walk_save(const Walk *walk, const Targets *targets) {
    int count = walk->routine->register_count;
    Value saved = live_prepare(walk->routine) ? tuple_new(SLOT_REGISTERS + (size_t)count) : FAILED;
    if (value_failed(saved))
        return FAILED;
    Value *slots = saved.as.tuple->items;
    slots[SLOT_GO] = slots[SLOT_FLAGS] = slots[SLOT_BUDGET] = DEAD;
    slots[SLOT_RESULT] = kept_if(targets_include(targets, place_returned(walk)), walk->result);
    slots[SLOT_CALLEE] = kept_if(targets_include(targets, place_again(walk)), walk->callee);
    for (int r = 0; r < count; r++)
        slots[SLOT_REGISTERS + r] = kept_if(is_live(walk, targets, r), walk->vm->frame->base[r]);
    return saved;
}

void walk_load(Walk *walk, Value saved) {
    const Value *slots = saved.as.tuple->items;
    value_replace(&walk->result, value_retain(slots[SLOT_RESULT]));
    value_replace(&walk->callee, value_retain(slots[SLOT_CALLEE]));
    for (int r = 0; r < walk->routine->register_count; r++)
        value_replace(&walk->vm->frame->base[r], value_retain(slots[SLOT_REGISTERS + r]));
}

typedef struct {
    Targets targets; // none, if the side fails
    Value saved;
} Side;

typedef struct {
    Walk *walk;
    Fork fork;
    Side sides[SIDE_COUNT];
} ForkedWalk;

static bool run_side(ForkedWalk *forked, int which, WalkStep step, const void *context) {
    Walk *walk = forked->walk;
    Side *side = &forked->sides[which];
    walk_load(walk, side->saved);
    value_replace(&side->saved, DEAD);
    targets_free(&walk->targets);
    walk->targets = side->targets;
    side->targets.places.count = 0;

    fork_enter(&forked->fork, which);
    bool ok = step(walk, context);
    if (ok) {
        side->saved = walk_save(walk, &walk->targets);
        ok = !value_failed(side->saved);
    }
    if (ok) {
        side->targets = walk->targets;
        walk->targets.places.count = 0;
    } else {
        backtrace_record(walk->vm);
    }
    return fork_leave(&forked->fork, which, ok);
}

static bool follow_to(Walk *walk, const void *limit) {
    return walk_follow(walk, *(const int *)limit);
}

// The sides may have different actions there, which could not be joined.
static bool runs_action(const Walk *walk, int pc) {
    return pc < place_again(walk) && walk->routine->code[pc].opcode == OP_RUN;
}

static bool bring_sides_together(ForkedWalk *forked, int limit) {
    while (!fork_side_fails(&forked->fork, SIDE_TRUE) && !fork_side_fails(&forked->fork, SIDE_FALSE)) {
        int places[] = {targets_first(&forked->sides[0].targets), targets_first(&forked->sides[1].targets)};
        int behind = places[1] < places[0];
        int stop =
            (int)ts_min(limit, places[!behind] + (places[0] == places[1] && runs_action(forked->walk, places[0])));
        if (places[behind] >= stop)
            break;
        if (!run_side(forked, behind, follow_to, &stop))
            return false;
    }
    return true;
}

// It lends the side's state, and moves its result out of that.
static bool prepare_join(const Side *side, const Places *places, ForkValues *values) {
    Value *slots = side->saved.as.tuple->items;
    *values = (ForkValues){side->saved, slots[SLOT_RESULT]};
    slots[SLOT_RESULT] = DEAD;
    slots[SLOT_FLAGS] = targets_flags(&side->targets, places);
    return !value_failed(slots[SLOT_FLAGS]);
}

static bool join_sides(ForkedWalk *forked) {
    Places places = forked->sides[0].targets.places;
    const Places *others = &forked->sides[1].targets.places;
    for (int i = 0; i < others->count; i++)
        if (!places_add(&places, others->at[i]))
            return false;
    ForkValues values[SIDE_COUNT] = {{DEAD, DEAD}, {DEAD, DEAD}};
    bool ok = true;
    for (int which = 0; which < SIDE_COUNT; which++)
        if (ok && !fork_side_fails(&forked->fork, which))
            ok = prepare_join(&forked->sides[which], &places, &values[which]);
    ForkValues joined;
    ok = ok && fork_join(&forked->fork, values, &joined);
    for (int which = 0; which < SIDE_COUNT; which++)
        value_release(values[which].result);
    if (!ok)
        return false;
    walk_load(forked->walk, joined.state);
    value_replace(&forked->walk->result, joined.result);
    ok = targets_from_flags(&forked->walk->targets, &places, joined.state.as.tuple->items[SLOT_FLAGS].as.tuple->items);
    value_release(joined.state);
    return ok;
}

// Sides that cannot be joined need not both be compiled, if the condition can join the key.
static void need_condition(const ForkedWalk *forked) {
    Tensor *condition = forked->fork.condition;
    if (ts_error_status() == TS_DECLINED && tracer_can_pin(vm_tracer(forked->walk->vm), condition))
        ts_fail_no_value(condition);
}

static bool walk_sides(ForkedWalk *forked, int limit, WalkStep step, const void *context) {
    CallFrame *frame = forked->walk->vm->frame;
    const VmInstruction *branch = frame->ip;
    for (int which = 0; which < SIDE_COUNT; which++) {
        Side *side = &forked->sides[which];
        side->saved = walk_save(forked->walk, &side->targets);
        if (value_failed(side->saved))
            return false;
    }
    if (step && !run_side(forked, SIDE_TRUE, step, context))
        return false;
    if (!bring_sides_together(forked, limit))
        return false;
    forked->walk->vm->frame->ip = branch; // An error of the join is shown there.
    return join_sides(forked);
}

// One side goes to the first target, and starts with `step` if there is one. The other goes to the rest.
static bool fork_on_first(Walk *walk, int limit, WalkStep step, const void *context) {
    ForkedWalk *forked = ts_alloc_zeroed(1, sizeof *forked);
    if (!forked)
        return false;
    forked->walk = walk;
    Value flag = targets_split(&walk->targets, &forked->sides[SIDE_FALSE].targets);
    targets_init(&forked->sides[SIDE_TRUE].targets, targets_first(&walk->targets));
    bool ok = fork_begin(&forked->fork, walk->vm, flag.as.tensor);
    if (ok) {
        ok = walk_sides(forked, limit, step, context);
        if (!ok)
            need_condition(forked);
        fork_free(&forked->fork);
    }
    for (int which = 0; which < SIDE_COUNT; which++) {
        targets_free(&forked->sides[which].targets);
        value_release(forked->sides[which].saved);
    }
    value_release(flag);
    ts_free(forked);
    return ok;
}

bool walk_if_first(Walk *walk, WalkStep step, const void *context) {
    if (targets_are_certain(&walk->targets))
        return step(walk, context);
    return fork_on_first(walk, 0, step, context);
}

// The loop that the walk enters at its only target, or NULL.
static const LoopSite *entered_loop(const Walk *walk) {
    int pc = targets_first(&walk->targets);
    const VmInstruction *ip = &walk->routine->code[pc];
    const LoopSite *site = ip->opcode == OP_NEXT ? site_of(walk->routine, ip) : site_starting_at(walk->routine, pc);
    return site == walk->site ? NULL : site;
}

static bool advance(Walk *walk, int limit) {
    if (!targets_are_certain(&walk->targets))
        return fork_on_first(walk, limit, NULL, NULL);
    const LoopSite *site = entered_loop(walk);
    return site ? walk_loop(walk, site) : walk_step(walk);
}

bool walk_follow(Walk *walk, int limit) {
    assert(limit <= place_again(walk));
    while (targets_first(&walk->targets) < limit)
        if (!advance(walk, limit))
            return false;
    return true;
}

static void walk_begin(Walk *walk, Vm *vm, int pc) {
    // The walk adds to what is known of a routine.
    *walk = (Walk){.vm = vm, .routine = (Routine *)vm->frame->routine, .result = DEAD, .callee = DEAD};
    targets_init(&walk->targets, pc);
}

// Pops the frame, and passes the result on.
static Value walk_end(Walk *walk, Value result) {
    Vm *vm = walk->vm;
    targets_free(&walk->targets);
    value_release(walk->result);
    value_release(walk->callee);
    if (value_failed(result))
        backtrace_record(vm);
    registers_clear(vm->frame->base - 1, (size_t)walk->routine->register_count + 1);
    vm->frame--;
    return result;
}

Value walk_frame(Vm *vm) {
    Walk walk;
    walk_begin(&walk, vm, 0);
    walk.ending = tracer_take_ending(vm_tracer(vm));
    bool ok = walk_follow(&walk, place_again(&walk));
    if (ok && targets_first(&walk.targets) == place_again(&walk))
        ok = walk_tail_calls(&walk);
    return walk_end(&walk, ok ? value_take(&walk.result) : FAILED);
}

// The instruction that the VM goes on from, as a number that may be symbolic.
static Value next_pc(const Walk *walk) {
    const Targets *targets = &walk->targets;
    TmpMark mark = ts_tmp_mark();
    Tensor *chosen = NULL;
    for (int i = targets->places.count - 1; i >= 0; i--) {
        int place = targets->places.at[i];
        Tensor *pc =
            ts_tmp(ts_scalar(ts_weak(TS_I64), place < place_again(walk) ? place : place - place_left(walk, 0)));
        chosen = i == targets->places.count - 1 ? pc : ts_tmp(ts_where(targets->flags[i].as.tensor, pc, chosen));
    }
    return value_tensor(ts_tmp_end(mark, chosen ? ts_retain(chosen) : NULL));
}

static Value hot_result(const Walk *walk, Value budget) {
    size_t count = (size_t)walk->routine->register_count;
    Value saved = walk_save(walk, &walk->targets);
    if (value_failed(saved))
        return FAILED;
    Value result = tuple_copy(saved.as.tuple->items + SLOT_REGISTERS - HOT_REGISTERS, HOT_REGISTERS + count);
    value_release(saved);
    if (value_failed(result))
        return FAILED;
    Value *items = result.as.tuple->items;
    value_replace(&items[HOT_BUDGET_LEFT], value_retain(budget));
    value_replace(&items[HOT_NEXT_PC], next_pc(walk));
    return value_failed(items[HOT_NEXT_PC]) ? value_abandon(result) : result;
}

Value walk_hot_loop(Vm *vm, Value function, const LoopSite *site, Value registers, Value budget) {
    const Routine *routine = closure_routine(function);
    Value *base = frames_next_base(vm, routine);
    if (!base)
        return FAILED;
    for (int r = 0; r < routine->register_count; r++)
        value_replace(&base[r], value_retain(registers.as.tuple->items[r]));
    frames_push(vm, base, value_retain(function));
    vm->frame->ip = &routine->code[site->latch];

    Walk walk;
    walk_begin(&walk, vm, vm->frame->ip->opcode == OP_NEXT ? site->latch : site->start);
    walk.is_hot = true;
    Value left = value_retain(budget);
    Value result = walk_loop_within(&walk, site, &left) ? hot_result(&walk, left) : FAILED;
    value_release(left);
    return walk_end(&walk, result);
}
