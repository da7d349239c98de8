// The nodes that direct a run, as the planner sees them. tensor/control/ has their operations and rules.
#ifndef TENSOR_COMPILE_CONTROL_H
#define TENSOR_COMPILE_CONTROL_H

#include "tensor/compile/plan.h"

// A closed graph that a node owns: whatever its nodes read is one of its inputs, or a constant that is computed and has
// no history. An output may also be an input, a constant or another output. It never changes once it is made.
typedef struct Body {
    size_t refs;
    Tensor **inputs, **outputs;
    size_t input_count, output_count;
    Trace trace; // only for its calls that can fail, which run even if they are unused

    // These count the bodies inside it too.
    size_t nodes;
    bool calls_host;
    bool pushes; // it has a PUSH

    // Frames that it pushes are still wanted when it ends, since an output leads to them.
    bool leaves_frames;

    // Bodies of one family give the same outputs, and differ at most in their checks and effects.
    uint64_t family;
    struct Derived *derived; // what has been made from it, such as its lowered form and its plan
} Body;

static inline Graph ts_body_graph(const Body *body) {
    return (Graph){body->inputs, body->outputs, body->input_count, body->output_count, &body->trace};
}

enum { UNKNOWN_ROUNDS = -1 };

// CONTROL_LOOP: `while (carried[0]) carried = body(carried..., invariants...)`, where carried[0] is one boolean. The
// call's inputs are those of the body, and its results are the carried values, as many as the body has outputs.
typedef struct {
    Body *body;
    int64_t rounds; // the most that it makes, or UNKNOWN_ROUNDS
    // It makes just `rounds` rounds, and they may run in any order: carried[1] counts them from 0, and of each later
    // carried value, a round only replaces the part at that position of the first axis.
    int64_t independent;
} LoopAttrs;

// CONTROL_BRANCH: `if (in[0]) sides[0](in[1]...) else sides[1](in[1]...)`. The sides have the same signature.
typedef struct {
    Body *sides[2];
} BranchAttrs;

// CONTROL_PUSH copies its inputs into a new frame, and gives its handle, a strong i64 of rank 0. CONTROL_POP takes a
// handle, and gives a tuple of those values. Frames never change, and one may hold the handles of others. They exist
// only in lowered graphs, and last until the plan's run ends, or the round of the nearest loop that does not leave
// them.
//
// CONTROL_PULLBACK never reaches the planner: it is lowered to those.

// CONTROL_HOST calls back, with inputs that are computed and may be strided. They are lent only for the call, so the
// host copies what it keeps. The node's result is a boolean that nothing reads. No two such nodes are merged.
typedef struct HostCall {
    Attachment attachment;
    bool (*run)(struct HostCall *self, Tensor *const *inputs, int count);
} HostCall;

typedef struct {
    HostCall *host;
} HostAttrs;

static inline bool ts_calls_host(const Call *call) {
    if (call->op->control == CONTROL_LOOP)
        return ((const LoopAttrs *)call->attrs)->body->calls_host;
    if (call->op->control != CONTROL_BRANCH)
        return call->op->control == CONTROL_HOST;
    const BranchAttrs *branch = call->attrs;
    return branch->sides[0]->calls_host || branch->sides[1]->calls_host;
}

#endif
