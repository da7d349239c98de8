#include "interpreter/trace/hot.h"

#include <stdlib.h>

#include "interpreter/trace/cache.h"
#include "interpreter/trace/hot_frame.h"
#include "interpreter/values/zipped.h"
#include "interpreter/vm/loops.h"
#include "interpreter/vm/state.h"
#include "tensor/backend/cpu/native/llvm.h"
#include "tensor/core/compiling.h"
#include "tensor/core/work.h"

enum {
    // Instructions repay only native code, which takes tens of milliseconds to make. A plan alone speeds operations up.
    HOT_HEAT = 40000000,
    HEAT_OF_OPERATION_WORK = 8,
    // Tracing a round takes about as long as running so many.
    MIN_ROUNDS = 48,

    MAX_PERIOD = 1024, // between two looks at a loop that is not hot
    // After a run, the loop is looked at again once it has had rounds enough to settle the types that it carries.
    FIRST_PATIENCE = 3,
    WORK_OF_ENTRY = 2500,

    // A loop runs in stretches, and after a failure goes back to the start of one.
    FIRST_STRETCH_WORK = 4000000,
    LONG_STRETCH_WORK = 40000000,
    STRETCH_GROWTH = 4,
    ENTRIES_PER_FAILURE = 32,

    MAX_SETBACKS = 3,
};

typedef struct {
    JitCache cache;
    uint64_t code_work; // of each of its instructions once
    VmWork mark, each;  // the reading at the last look, and what a round takes
    int32_t period;     // the rounds since that look, or 0 if they are not known
    uint64_t heat, rounds;

    int32_t patience;
    int64_t budget;   // the rounds of the next stretch
    bool closing_in;  // on a round that fails
    int64_t unbroken; // the rounds since the last that did
    size_t copied;    // the bytes that the last run made
    int setbacks;
} HotLoop;

// TSL_HOT_AFTER is for tests, where 0 compiles every loop that is looked at.
static uint64_t hot_heat(void) {
    static int64_t heat = -1;
    if (heat < 0) {
        const char *given = getenv("TSL_HOT_AFTER");
        heat = given ? ts_max(strtoll(given, NULL, 10), 0) : HOT_HEAT;
    }
    return (uint64_t)heat;
}

VmWork hot_work_so_far(const Vm *vm) {
    return (VmWork){vm->loop_work, ts_work.operations * WORK_OF_OPERATION};
}

// Arithmetic and jumps on unboxed numbers are quick. An element may be boxed, and then so is what is computed from it.
static uint64_t work_of_instruction(const VmInstruction *ip) {
    enum { WORK_OF_CALL = 12 * WORK_OF_INSTRUCTION, WORK_OF_PART = 8 * WORK_OF_INSTRUCTION };
    if (ip->opcode >= OP_CALL && ip->opcode <= OP_RUN_STATEMENT)
        return WORK_OF_CALL;
    return ip->opcode >= OP_TUPLE && ip->opcode < OP_CALL ? WORK_OF_PART : WORK_OF_INSTRUCTION;
}

uint64_t hot_work_of_code(const VmInstruction *code, int length) {
    uint64_t work = 0;
    for (int pc = 0; pc < length; pc++)
        work += work_of_instruction(&code[pc]);
    return work;
}

static uint64_t product_or_most(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) || product > INT64_MAX / 4 ? INT64_MAX / 4 : product;
}

static uint64_t heat_of(VmWork each, uint64_t rounds) {
    return product_or_most(each.instructions + HEAT_OF_OPERATION_WORK * each.operations, rounds);
}

// A step of a plan costs more than an instruction.
static bool would_gain(VmWork each) {
    return each.operations >= 2 * each.instructions || ts_native_enabled();
}

static bool is_hot(uint64_t heat, uint64_t rounds, VmWork each) {
    return hot_heat() == 0 || (heat >= hot_heat() && rounds >= MIN_ROUNDS && would_gain(each));
}

static bool stops_program(void) {
    return ts_error_status() == TS_INTERRUPTED || ts_error_status() == TS_IO;
}

static Compiled *compile(JitCache *cache, const Inputs *inputs) {
    Vm *vm = inputs->subject->vm;
    Setback setback;
    Compiled *failed;
    Compiled *compiled = jit_cache_compile(cache, inputs, &setback, &failed);
    if (compiled) {
        compiled_list(compiled, vm, "the hot loop");
    } else if (stops_program()) {
        compiled_free(failed);
    } else {
        vm_profile_note(vm, "a hot loop ran plainly");
        if (failed)
            jit_cache_add(cache, failed);
    }
    return compiled;
}

// Gives ABSENT if the subject cannot be compiled, or not with gain.
static Value run_inputs(JitCache *cache, const Inputs *inputs) {
    if (inputs->symbolic || inputs->sparse)
        return ABSENT;
    Compiled *compiled = jit_cache_find(cache, inputs);
    if (!compiled && jit_cache_admits(cache)) {
        compiled = compile(cache, inputs);
        if (!compiled && stops_program())
            return FAILED;
    }
    bool can_run = compiled && (compiled->form == COMPILED_PLAN || compiled->form == COMPILED_GRAPH);
    return can_run && compiled_repays(compiled, inputs) ? compiled_run(compiled, inputs) : ABSENT;
}

static Value run_subject(JitCache *cache, const Subject *subject) {
    Inputs inputs;
    Value result = inputs_gather(&inputs, subject) ? run_inputs(cache, &inputs) : ABSENT;
    inputs_free(&inputs);
    if (result.kind == VALUE_ABSENT)
        vm_clear_error(subject->vm);
    return result;
}

Value hot_sweep(const Subject *subject, VmWork each, int64_t items) {
    if (!ts_compiling_enabled() || ts_in_trace() || (hot_heat() > 0 && items < MIN_ROUNDS))
        return ABSENT;
    JitCache *cache = jit_cache_of(subject->vm, subject->function);
    Value result = FAILED;
    if (cache) {
        cache->heat = product_or_most(cache->heat + heat_of(each, (uint64_t)items), 1);
        result = is_hot(cache->heat, (uint64_t)items, each) ? run_subject(cache, subject) : ABSENT;
    }
    if (!value_failed(result) || stops_program())
        return result;
    vm_clear_error(subject->vm);
    return ABSENT;
}

// ---- Loops of the VM

static void hot_loop_free(void *loop) {
    jit_cache_clear(&((HotLoop *)loop)->cache);
    ts_free(loop);
}

static HotLoop *hot_loop_of(LoopSite *site) {
    if (!site->cache.contents)
        site->cache = (CodeCache){ts_alloc_zeroed(1, sizeof(HotLoop)), hot_loop_free};
    return site->cache.contents;
}

// Work that comes between two runs of the loop is counted too. That costs little: what it makes seem hot is entered no
// more often than such work is done.
static void measure(Vm *vm, HotLoop *loop, const LoopSite *site) {
    uint64_t rounds = (uint64_t)loop->period;
    if (loop->code_work == 0)
        loop->code_work = hot_work_of_code(&vm->frame->routine->code[site->start], site->latch - site->start + 1);
    vm->loop_work += rounds * loop->code_work;
    VmWork now = hot_work_so_far(vm);
    if (rounds > 0) {
        loop->each.instructions = (now.instructions - loop->mark.instructions) / rounds;
        loop->each.operations = (now.operations - loop->mark.operations) / rounds;
        loop->heat = product_or_most(loop->heat + heat_of(loop->each, rounds), 1);
        loop->rounds += rounds;
    }
    loop->mark = now;
}

enum { NOT_COUNTED = -1, NOT_OVER_TENSOR = -2 };

static int64_t rounds_left(const CallFrame *frame) {
    if (frame->ip->opcode != OP_NEXT)
        return NOT_COUNTED;
    const Value *counters = &frame->base[frame->ip->a];
    if (counters->kind == VALUE_INT)
        return counters[RANGE_REMAINING].as.integer;
    if (counters->kind != VALUE_TENSOR && !value_is_zipped(*counters))
        return NOT_OVER_TENSOR;
    return counters[SEQUENCE_LENGTH].as.integer - counters[SEQUENCE_POSITION].as.integer;
}

static uint64_t work_of_rounds(const HotLoop *loop, int64_t rounds) {
    return product_or_most(loop->each.instructions + loop->each.operations, (uint64_t)rounds);
}

static bool repays_entry(const HotLoop *loop, int64_t rounds) {
    return hot_heat() == 0 || work_of_rounds(loop, rounds) > WORK_OF_ENTRY + loop->copied / BYTES_PER_WORK;
}

static bool is_worth_running(const HotLoop *loop, int64_t left) {
    if (left == NOT_OVER_TENSOR || left == 0 || loop->setbacks >= MAX_SETBACKS)
        return false;
    uint64_t ahead = (uint64_t)ts_max(left, 0);
    if (!is_hot(loop->heat + heat_of(loop->each, ahead), loop->rounds + ahead, loop->each))
        return false;
    return left == NOT_COUNTED || repays_entry(loop, left);
}

// These give the next countdown.

static int32_t wait_longer(HotLoop *loop) {
    enum { FIRST_PERIOD = 8 };
    loop->period = (int32_t)ts_min(ts_max(2 * (int64_t)loop->period, FIRST_PERIOD), MAX_PERIOD);
    return loop->period;
}

// What could not be compiled may yet be, once its types have changed.
static int32_t give_way(HotLoop *loop) {
    loop->setbacks++;
    loop->closing_in = false;
    loop->budget = 0;
    loop->period = MAX_PERIOD << 2 * loop->setbacks;
    return loop->period;
}

// The stretch is cut down until the round that fails is the next, and the VM makes that one. If the VM then goes on,
// the round did something that is not compiled, such as saving. That pays if it is rare, and is likely to be regular.
static int32_t close_in(HotLoop *loop) {
    loop->closing_in = loop->budget > 1;
    if (loop->closing_in) {
        loop->budget = ts_max(loop->budget / STRETCH_GROWTH, 1);
        return 1;
    }
    int64_t rounds = loop->unbroken;
    loop->unbroken = 0;
    if (!repays_entry(loop, rounds / ENTRIES_PER_FAILURE))
        return give_way(loop);
    loop->budget = ts_max(rounds, 1);
    return 2;
}

static int32_t after_stretch(HotLoop *loop, const HotStretch *stretch, uint64_t work) {
    loop->copied = stretch->copied;
    loop->unbroken += stretch->rounds;
    if (stretch->rounds < loop->budget) {
        loop->closing_in = false;
        loop->patience = (int32_t)ts_max(loop->patience, FIRST_PATIENCE);
        if (!repays_entry(loop, stretch->rounds))
            loop->patience = (int32_t)ts_min(2 * (int64_t)loop->patience, INT32_MAX / 2);
        return loop->patience;
    }
    bool is_short = work < LONG_STRETCH_WORK + 16 * (stretch->copied / BYTES_PER_WORK);
    if (is_short && !loop->closing_in && loop->budget < INT64_MAX / STRETCH_GROWTH)
        loop->budget *= STRETCH_GROWTH;
    return 1;
}

// Gives the next countdown, or 0 if the program is to stop.
static int32_t run_stretch(Vm *vm, HotLoop *loop, const LoopSite *site) {
    if (loop->budget == 0)
        loop->budget = hot_heat() == 0 ? 2 : (int64_t)(FIRST_STRETCH_WORK / (work_of_rounds(loop, 1) + 1)) + MIN_ROUNDS;
    uint64_t planned = ts_work.planned;
    HotStretch stretch = {.site = site, .budget = loop->budget};
    ts_work.rounds_ahead = ts_max(rounds_left(vm->frame), 0);
    HotOutcome outcome = hot_frame_run(vm, &stretch, run_subject, &loop->cache);
    ts_work.rounds_ahead = 0;
    if (outcome == HOT_FAILED && stops_program())
        return 0;
    loop->period = 0;
    if (outcome == HOT_RAN) {
        vm->loop_work += WORK_OF_ENTRY + (ts_work.planned - planned);
        return after_stretch(loop, &stretch, ts_work.planned - planned);
    }
    vm_clear_error(vm);
    return outcome == HOT_FAILED ? close_in(loop) : give_way(loop);
}

bool hot_loop_look(Vm *vm) {
    const Routine *routine = vm->frame->routine;
    int32_t *countdown = &routine->countdowns[vm->frame->ip - routine->code];
    *countdown = MAX_PERIOD;
    if (!ts_compiling_enabled() || ts_in_trace())
        return true;
    LoopSite *site = site_of(routine, vm->frame->ip);
    HotLoop *loop = hot_loop_of(site);
    if (!loop) {
        vm_clear_error(vm);
        return true;
    }
    measure(vm, loop, site);
    int32_t next = is_worth_running(loop, rounds_left(vm->frame)) ? run_stretch(vm, loop, site) : wait_longer(loop);
    *countdown = (int32_t)ts_max(next, 1);
    return next > 0;
}
