// A branch on a symbolic condition: both sides are traced, and what they leave is joined by a node.
//
//     fork_begin; then fork_enter, some code and fork_leave, for either side and as often as needed; fork_join;
//     fork_free
#ifndef INTERPRETER_TRACE_FORK_H
#define INTERPRETER_TRACE_FORK_H

#include "interpreter/trace/tracer.h"

enum { SIDE_TRUE, SIDE_FALSE, SIDE_COUNT };

typedef struct {
    Trace trace;
    Value world; // DEAD if the side fails
} ForkSide;

typedef struct {
    Vm *vm;
    Tensor *condition;
    size_t variable_count;
    Value world; // as it was
    ForkSide sides[SIDE_COUNT];
} Fork;

// The condition is a symbolic boolean of rank 0. There is nothing to free if this fails.
bool fork_begin(Fork *fork, Vm *vm, Tensor *condition);
void fork_free(Fork *fork);

void fork_enter(Fork *fork, int side);

// `ok` says how the side's code went. An error in it is no error unless the side is taken, so it becomes a check that
// then fails, and the side is done. Gives false if the error stands.
bool fork_leave(Fork *fork, int side, bool ok);

static inline bool fork_side_fails(const Fork *fork, int side) {
    return value_is_dead(fork->sides[side].world);
}

// What a side leaves. An array in its result may leave the node in the place of one that only the other side's state
// has. So after `if done { return x }; x[i] = v` there is still one array, which can be updated in place.
typedef struct {
    Value state, result;
} ForkValues;

// Gives what the side that is taken leaves, and joins the world too. The sides may differ only in their numbers, and
// where one is DEAD.
bool fork_join(Fork *fork, const ForkValues *values, ForkValues *joined);

#endif
