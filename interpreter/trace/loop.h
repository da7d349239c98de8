// A loop as a node: its round is traced until it is known which values it changes, and their types have settled.
#ifndef INTERPRETER_TRACE_LOOP_H
#define INTERPRETER_TRACE_LOOP_H

#include "interpreter/trace/tracer.h"

// A loop of so many rounds, or fewer, is unrolled instead.
enum { MAX_UNROLLED_ROUNDS = 4 };

// A loop is tried as a node before each of its first rounds, since those may give what it carries another form.
enum { NODE_ATTEMPTS = 3 };

// The state of a loop is a tuple, whose first item says whether to make a round.
enum { LOOP_GO };

typedef struct {
    // Gives the next state, and borrows this one. An item that is DEAD at the start may be given a value.
    Value (*round)(void *context, Value state);
    void *context;
    int64_t rounds;      // the most that there can be, or UNKNOWN_ROUNDS
    const bool *changes; // for each item, whether it is likely to; it only saves tracing, and may be NULL
} TracedLoop;

// Gives the last state, and leaves the world as the loop does. After a failure the world is as it was. The status is
// then TS_NO_VALUE only if unrolling the loop would need that value too.
Value trace_loop(Vm *vm, const TracedLoop *loop, Value state);

// After it has failed: whether running the loop round by round might do better.
bool trace_loop_may_unroll(const Vm *vm);

// Clears that error, and keeps it as the reason for a trace that becomes too long.
void trace_loop_unroll(Vm *vm);

// An item of a tuple, a tensor or zipped tensors. But for a tuple, the position may be symbolic.
Value trace_item(Value sequence, Value position);

// a + b for weak integers that are known not to overflow, so that a graph has no check of it.
Value counter_add(Value a, Value b);

#endif
