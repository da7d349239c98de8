// What a plan is made of. plan_record.c lists the steps, plan_memory.c lays out the arena, and plan.c runs them.
#ifndef TENSOR_COMPILE_PLAN_PARTS_H
#define TENSOR_COMPILE_PLAN_PARTS_H

#include "tensor/compile/plan.h"

typedef enum { IN_ARENA, IN_INPUT, IN_RESULT, IN_CONSTANT } Home;

// The memory that one buffer of a run takes.
typedef struct {
    Home home;
    size_t place; // an offset into the arena, or which input or result
    size_t bytes;
    size_t first_step, last_step; // between which it is in use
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

// Equal kernels, as the rounds of a loop have, are compiled once.
typedef struct CompiledKernel {
    IrKernel *kernel;
    Executable *executable;
    uint64_t hash;
    struct CompiledKernel *next, *next_in_bucket;
} CompiledKernel;

typedef enum { STEP_LAUNCH, STEP_RUN, STEP_CHECK } StepKind;

typedef struct {
    StepKind kind;
    Tensor **tensors; // one block, with the slots that the step uses and then any attributes
    Launch launch;    // for STEP_LAUNCH
    Call call;        // for the others
    Tensor *out;      // for STEP_RUN: a reference to a slot, or to a tuple of them
} Step;

typedef struct {
    TensorType type;
    int32_t input; // the input that is handed back as it is, or -1
} PlanResult;

struct Plan {
    Backend *backend;
    size_t node_count; // of the graph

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
};

// Fills in an empty plan.
bool ts_plan_record(Plan *plan, Tape *tape, const Graph *graph);

// Gives the regions that are in the arena their places, and the slots their homes.
bool ts_plan_place(Plan *plan, Region *regions, size_t region_count);

// An arena for the plan, in its backend's memory.
Tensor *ts_plan_arena(const Plan *plan);

// Points a slot into the tensor that its region lies in.
void ts_slot_bind(Slot *slot, const Tensor *home);

#endif
