#include "tensor/compile/native/hot_loops.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tensor/compile/control.h"
#include "tensor/compile/native/native_loop.h"
#include "tensor/core/compiling.h"
#include "tensor/core/work.h"

// Work is in the units of core/work.h.
enum {
    WORK_OF_WRITING_A_STEP = 10000,
    WORK_OF_COMPILING = 4000000,
    WORK_OF_COMPILING_A_NAME = 10000,
};

// A loop may end before its last round, so it is trusted to go on only this many times as long as it has.
enum { TRUSTED_AHEAD = 7 };

// LLVM's time grows faster than the size of a function.
enum { MAX_STEPS = 4000, MAX_NAMES = 60000 };

// An outer loop with at most this many times the steps is hardly larger.
enum { HARDLY_LARGER = 4 };

static const uint64_t NEVER = UINT64_MAX;

// A larger function gets only the passes whose time is about linear, which leave out LLVM's vectorisers.
enum { MAX_NAMES_FOR_ALL_PASSES = 6000 };
static const char ALL_PASSES[] = "default<O2>";
static const char QUICK_PASSES[] =
    "function(sroa,early-cse,simplifycfg,instcombine,jump-threading,correlated-propagation,"
    "loop-mssa(loop-rotate,licm),loop(indvars),gvn,instcombine,adce,simplifycfg)";

// The heat of the loops that have repaid their compiling, and wait to repay the loading of LLVM.
static _Atomic uint64_t waiting_heat;

static bool has_fixed_threshold(void) {
    return ts_native_after() != NATIVE_WHEN_REPAID;
}

static size_t length_of(const Plan *plan, size_t start) {
    return plan->steps[start].partner - start;
}

static uint64_t first_threshold(const Plan *plan, size_t start) {
    if (length_of(plan, start) > MAX_STEPS || plan->steps[start].loop->swapped_moves)
        return NEVER;
    return has_fixed_threshold() ? (uint64_t)ts_native_after() : length_of(plan, start) * WORK_OF_WRITING_A_STEP;
}

LoopVisit ts_begin_visit(const PlanRun *run, size_t start) {
    const Plan *plan = run->plan;
    PlanLoop *loop = plan->steps[start].loop;
    if (!loop->was_visited)
        loop->threshold = first_threshold(plan, start);
    loop->was_visited = true;
    LoopVisit visit = {.start = start, .outer = run->visit, .overhead_before = run->overhead, .work_before = run->work};
    if (visit.outer && !loop->independent) {
        size_t outer = visit.outer->start;
        visit.defers = plan->steps[outer].loop->threshold != NEVER &&
                       length_of(plan, outer) <= HARDLY_LARGER * length_of(plan, start);
    }
    return visit;
}

// The threads of an independent loop save a part of any work, and not only the interpreter's.
void ts_count_round(const PlanRun *run, LoopVisit *visit) {
    PlanLoop *loop = run->plan->steps[visit->start].loop;
    uint64_t saved = run->overhead - visit->overhead_before;
    if (loop->independent)
        saved = (saved + run->work - visit->work_before) / 2;
    visit->overhead_before = run->overhead;
    visit->work_before = run->work;
    visit->rounds++;
    visit->heat += saved;
    loop->heat += saved;
}

static uint64_t heat_ahead(const PlanLoop *loop, const LoopVisit *visit) {
    int64_t rounds = loop->rounds == UNKNOWN_ROUNDS && !visit->outer ? ts_work.rounds_ahead : loop->rounds;
    if (visit->rounds == 0 || rounds <= visit->rounds || has_fixed_threshold())
        return 0;
    double ahead = (double)(rounds - visit->rounds) / (double)visit->rounds * (double)visit->heat;
    double trusted = TRUSTED_AHEAD * (double)(visit->defers ? visit->heat : loop->heat);
    if (!loop->independent && ahead > trusted)
        ahead = trusted;
    return ahead < 0x1p62 ? (uint64_t)ahead : (uint64_t)1 << 62;
}

void ts_native_loop_free(NativeLoop *native) {
    if (!native)
        return;
    ts_native_release(native->unit);
    ts_storage_free(&native->storage);
    free(native->blocks);
    free(native);
}

static bool write_unit(NativeLoop *native) {
    NativeText text = {0};
    native->group_size = ts_write_loop(&text, &native->storage);
    size_t length;
    const char *module = ts_text_finish(&text, &length);
    if (text.names <= MAX_NAMES)
        native->unit = ts_native_unit(module, length);
    native->passes = text.names <= MAX_NAMES_FOR_ALL_PASSES ? ALL_PASSES : QUICK_PASSES;
    native->cost = WORK_OF_COMPILING + (uint64_t)text.names * WORK_OF_COMPILING_A_NAME;
    ts_text_free(&text);
    return native->unit != NULL;
}

// Native code is optional, so this neither counts against the limit on memory nor records an error.
static NativeLoop *new_native_loop(const Plan *plan, size_t start) {
    NativeLoop *native = calloc(1, sizeof *native);
    if (native && ts_survey_loop(&native->storage, plan, start))
        native->blocks = calloc((size_t)native->storage.block_count, sizeof(char *));
    if (native && native->blocks && write_unit(native))
        return native;
    ts_native_loop_free(native);
    return NULL;
}

// How much more heat the loop needs. Equal loops in other plans add theirs, through the unit.
static uint64_t missing_heat(PlanLoop *loop, const LoopVisit *visit, uint64_t ahead) {
    NativeLoop *native = loop->native;
    if (has_fixed_threshold() || ts_native_ready(native->unit))
        return 0;
    uint64_t fresh = loop->heat - native->counted_heat;
    native->counted_heat = loop->heat;
    uint64_t heat = visit->defers ? visit->heat : ts_native_heat(native->unit, fresh);
    uint64_t cost = native->cost;
    if (ts_native_version() == 0) {
        if (heat >= cost && !visit->defers)
            waiting_heat += fresh;
        cost += WORK_OF_LOADING - (uint64_t)ts_min((int64_t)waiting_heat, WORK_OF_LOADING);
    }
    return heat + ahead >= cost ? 0 : cost - heat - ahead;
}

static void list(const NativeLoop *native, const LoopVisit *visit) {
    const LoopStorage *storage = &native->storage;
    fprintf(ts_native_listing, "native code for a loop of %zu steps, from round %" PRId64 "%s%s\n",
            storage->end - storage->start, visit->rounds, storage->is_parallel ? ", on all threads" : "",
            native->group_size > 1 ? " and in vectors" : "");
}

static bool compile(PlanLoop *loop, const LoopVisit *visit) {
    NativeLoop *native = loop->native;
    ts_profile_enter(native->storage.plan->steps[visit->start].place);
    native->entry = (LoopEntry)ts_native_entry_unless_interrupted(native->unit, native->passes);
    if (native->entry || !ts_interrupt_requested())
        loop->threshold = NEVER;
    if (native->entry && ts_native_listing)
        list(native, visit);
    return native->entry != NULL;
}

bool ts_loop_is_native(const PlanRun *run, const LoopVisit *visit) {
    PlanLoop *loop = run->plan->steps[visit->start].loop;
    if (loop->threshold == NEVER)
        return loop->native && loop->native->entry && ts_native_enabled();
    uint64_t ahead = heat_ahead(loop, visit);
    uint64_t heat = (visit->defers ? visit->heat : loop->heat) + ahead;
    if (heat < loop->threshold || !ts_native_enabled())
        return false;
    if (!loop->native)
        loop->native = new_native_loop(run->plan, visit->start);
    if (!loop->native) {
        loop->threshold = NEVER;
        return false;
    }
    uint64_t missing = missing_heat(loop, visit, ahead);
    if (missing == 0)
        return compile(loop, visit);
    loop->threshold = heat + (uint64_t)ts_min((int64_t)missing, (int64_t)heat / 2);
    return false;
}
