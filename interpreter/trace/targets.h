// Where traced code goes on from. After a `break` or a `return` on data, that is one of several places.
#ifndef INTERPRETER_TRACE_TARGETS_H
#define INTERPRETER_TRACE_TARGETS_H

#include "interpreter/trace/parts.h"

enum { MAX_TARGETS = 24 };

// Positions in code, in order.
typedef struct {
    int count;
    int at[MAX_TARGETS];
} Places;

// Declines if there is no room.
bool places_add(Places *places, int pc);

// A *flag* is a strong boolean of rank 0, known or symbolic. The code goes on from the first place whose flag holds.
// Every flag but the last is symbolic, and the last is true.
typedef struct {
    Places places;
    Value flags[MAX_TARGETS];
} Targets;

static inline Value flag_known(bool truth) {
    return (Value){VALUE_BOOL, .strong = true, .as.integer = truth};
}

// These borrow their operands, and pass FAILED on.
Value flag_of(Value boolean);
Value flag_not(Value flag);
Value flag_and(Value a, Value b);

void targets_init(Targets *targets, int pc);
void targets_free(Targets *targets);

static inline int targets_first(const Targets *targets) {
    return targets->places.at[0];
}

static inline bool targets_are_certain(const Targets *targets) {
    return targets->places.count == 1;
}

bool targets_include(const Targets *targets, int pc);

// Moves all but the first to `rest`, and the first one's flag to the result.
Value targets_split(Targets *targets, Targets *rest);

// The first place is gone to only if the flag holds as well, and otherwise `instead`, which is not after any other.
bool targets_divert(Targets *targets, Value flag, int instead);

// A tuple with a flag for each of some places, which include those of the targets. It is DEAD where it cannot matter.
Value targets_flags(const Targets *targets, const Places *places);

// The reverse. It declines if no flag can hold.
bool targets_from_flags(Targets *targets, const Places *places, const Value *flags);

#endif
