// What a plan is made of. plan_record.c lists the steps, plan_memory.c lays out the arena, and plan_run.c runs
// them.
#ifndef TENSOR_COMPILE_PLAN_PARTS_H
#define TENSOR_COMPILE_PLAN_PARTS_H

#include "tensor/compile/frames.h"
#include "tensor/compile/plan.h"
#include "tensor/core/work.h"
#include "tensor/graph/profile.h"

typedef enum { IN_ARENA, IN_INPUT, IN_RESULT, IN_CONSTANT } Home;

// The memory that one buffer of a run takes.
typedef struct {
    Home home;
    size_t place; // an offset into the arena, or which input or result
    size_t bytes;
    size_t first_step, last_step; // between which it is in use
    size_t merged_into;           // the region whose memory it uses: its own number if it has not been merged
} Region;

// A tensor that steps read or write. Its buffer is borrowed from wherever its region is during a run. A constant has no
// region, and holds its own buffer.
typedef struct {
    Tensor tensor;
    size_t region;
    Home home;
    size_t place;   // as the region's
    int64_t offset; // in bytes from the start of the region
} Slot;

static inline Slot *ts_slot(const Tensor *tensor) {
    return (Slot *)tensor;
}

// Equal kernels, as the rounds of a loop have, are compiled once.
typedef struct CompiledKernel {
    IrKernel *kernel;
    Executable *executable;
    uint64_t hash;
    struct CompiledKernel *next, *next_in_bucket;
} CompiledKernel;

// A loop is LOOP, its body, REPEAT. A branch is IF, one side, ELSE, the other side, END.
typedef enum {
    STEP_LAUNCH,
    STEP_RUN,
    STEP_CHECK,
    STEP_HOST,
    STEP_PUSH,
    STEP_POP,
    STEP_LOOP, // its inputs are the carried values, of which the first says whether to make a round
    STEP_IF,
    // These three end a body with its moves: they copy each input to the same output, in order.
    STEP_REPEAT,
    STEP_ELSE,
    STEP_END,
} StepKind;

// The carried values of an independent loop are its condition, its counter, and those that collect a part a round.
enum { ROUND_COUNTER = 1, FIRST_COLLECTED = 2 };

enum { MAX_SWAPPED_MOVES = 32 };

typedef struct NativeLoop NativeLoop;
typedef struct ScalarSection ScalarSection;

typedef struct {
    int64_t rounds; // as in LoopAttrs
    bool independent;
    bool drops_frames;      // those that a round has pushed, when it ends
    uint32_t swapped_moves; // a bit for each of those that end a round: see plan_swaps.h

    // For native/hot_loops.c, which looks at the loop again when its heat has reached the threshold.
    bool was_visited;
    uint64_t heat, threshold;
    NativeLoop *native;
} PlanLoop;

typedef struct {
    StepKind kind;
    int input_count, output_count;
    Tensor **tensors;  // one block, with the slots that the step reads, those that it writes, and then any attributes
    uint64_t work;     // see core/work.h
    uint64_t overhead; // the work that native code would save
    ProfilePlace place;
    size_t partner;         // for LOOP its REPEAT and the reverse, for IF its ELSE, and for ELSE its END
    Launch launch;          // for LAUNCH
    Call call;              // for RUN, CHECK, HOST, PUSH and POP
    Tensor *out;            // for RUN: a reference to a slot, or to a tuple of them
    PlanLoop *loop;         // for LOOP
    ScalarSection *section; // that starts here, or NULL
} Step;

static inline Tensor **ts_step_outputs(const Step *step) {
    return step->tensors + step->input_count;
}

typedef struct {
    TensorType type;
    int32_t input; // the input that is handed back as it is, or -1
} PlanResult;

struct Plan {
    Backend *backend;
    size_t node_count; // of the graph
    bool has_loops, mostly_copies;
    bool is_required; // see ts_plan_required

    Step *steps;
    size_t step_count, step_capacity;
    CompiledKernel *kernels;
    PlanResult *results;
    size_t result_count;

    // The first `moving_count` slots lie somewhere else in every run.
    Slot **slots;
    size_t slot_count, slot_capacity, moving_count;
    Tensor *arena; // NULL if it is large: each run then takes its own, so that idle plans hold little memory
    size_t arena_bytes;

    Region *regions;
    size_t region_count, region_capacity;
};

// The region that has a region's memory.
static inline size_t ts_region_root(const Plan *plan, size_t region) {
    while (plan->regions[region].merged_into != region)
        region = plan->regions[region].merged_into;
    return region;
}

static inline bool ts_lies_in(const Plan *plan, const Tensor *slot, size_t region) {
    return ts_slot(slot)->home != IN_CONSTANT && ts_region_root(plan, ts_slot(slot)->region) == region;
}

// Fills in an empty plan.
bool ts_plan_record(Plan *plan, Tape *tape, const Graph *graph);

// Gives the regions that are in the arena their places, and the slots their homes.
bool ts_plan_place(Plan *plan);

// An arena for the plan, in its backend's memory.
Tensor *ts_plan_arena(const Plan *plan);

// Points a slot into the tensor that its region lies in.
void ts_slot_bind(Slot *slot, const Tensor *home);

// Sets the work and the overhead of a step that is about to be added.
void ts_estimate_step(Step *step);

// Whether the rounds of an innermost loop go mostly into copying whole tensors, which a plain run may well avoid.
bool ts_some_loop_mostly_copies(const Plan *plan);

// One run of a plan, whose slots are bound.
typedef struct {
    Plan *plan;
    FrameStack frames;
    uint64_t work;
    uint64_t overhead;             // of the steps that have been interpreted
    const struct LoopVisit *visit; // of the innermost loop that is being interpreted
} PlanRun;

// Runs a step, and if it opens a loop or a branch, all of that.
bool ts_run_step(PlanRun *run, const Step *step);

#endif
