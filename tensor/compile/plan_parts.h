// What a plan is made of. plan_schedule.c lists the steps, plan_memory.c places their values, and plan.c runs them.
#ifndef TENSOR_COMPILE_PLAN_PARTS_H
#define TENSOR_COMPILE_PLAN_PARTS_H

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/compile/plan.h"

typedef enum { IN_ARENA, IN_INPUT, IN_RESULT, IN_CONSTANT } Home;

// A value that is in memory at some point of a run. Views have one too, which refers to that of the memory's owner.
typedef struct {
    Tensor *tensor; // a header that the plan points at the memory, or a constant
    int32_t owner;
    int64_t offset; // in bytes from the owner's first element
    // The rest is about an owner.
    Home home;
    size_t place;                 // an offset into the arena, or which input or result
    size_t first_step, last_step; // between which its memory is in use
} Slot;

typedef enum { STEP_PASS, STEP_FOLD, STEP_KERNEL, STEP_CHECK, STEP_COPY } StepKind;

typedef struct {
    StepKind kind;
    Call call; // one block holds its inputs and then its attributes
    Tensor *out;
    Fused *pass;
    Shape *shape; // of a reduction's input
} Step;

typedef struct {
    TensorType type;
    int32_t input; // the input that is handed back as it is, or -1
} Result;

struct Plan {
    Slot *slots;
    Step *steps;
    Result *results;
    size_t slot_count, step_count, result_count, slot_capacity, step_capacity;
    int32_t *movable; // the slots whose addresses differ from run to run
    size_t movable_count;
    void *arena; // NULL if it is large: each run then takes its own, so that idle plans hold little memory
    size_t arena_bytes;
    size_t node_count;
};

bool ts_plan_schedule(Plan *plan, Tape *tape, const Graph *graph);
bool ts_plan_place(Plan *plan);

#endif
