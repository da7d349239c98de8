// Deciding which loops of a plan get native code, and running them.
//
// A loop is interpreted until the work that native code would have saved, with a part of what lies ahead, is what
// compiling it costs. Then it goes on natively from its next round. Work is counted, and never timed.
#ifndef TENSOR_COMPILE_NATIVE_HOT_LOOPS_H
#define TENSOR_COMPILE_NATIVE_HOT_LOOPS_H

#include "tensor/compile/plan_parts.h"

// One execution of a loop, from its first round to its last.
typedef struct LoopVisit {
    size_t start;
    const struct LoopVisit *outer;
    bool defers; // the loop around it is hardly larger, and had better be compiled whole
    int64_t rounds;
    uint64_t heat;                         // the work that native code would have saved in them
    uint64_t overhead_before, work_before; // the run's, when the last round began
} LoopVisit;

LoopVisit ts_begin_visit(const PlanRun *run, size_t start);

// Counts a round that has been interpreted.
void ts_count_round(const PlanRun *run, LoopVisit *visit);

// Whether the loop has native code, which it is given if it has become hot.
bool ts_loop_is_native(const PlanRun *run, const LoopVisit *visit);

// Makes the remaining rounds of such a loop.
bool ts_run_native_loop(PlanRun *run, size_t start);

void ts_native_loop_free(NativeLoop *native);

// How often the calling thread has entered native loops.
typedef struct {
    uint64_t all, parallel, grouped;
} NativeLoopCounts;

extern _Thread_local NativeLoopCounts ts_native_loops;

#endif
