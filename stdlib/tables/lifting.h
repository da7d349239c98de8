// Lifting: calling a function once on stand-ins for a row or a group, and applying its graph to the whole table.
//
// A symbolic value is of one of two kinds. One that is *per example* stands for a value of each row, in `filter`, or of
// each group, and is batched as by `vmap`. One that is *per row of a group* is a vector of the made-up length
// `column_length`, and stands for a whole column. Only element-wise calls may take that kind, so the length never
// shows.
//
// A call that has no symbolic form, such as a reduction of each group or a function of text, is made at once on what
// its argument stands for, and the function gets a new stand-in for the result.
#ifndef STDLIB_TABLES_LIFTING_H
#define STDLIB_TABLES_LIFTING_H

#include "interpreter/library/library.h"
#include "tensor/graph/scope.h"
#include "tensor/graph/trace.h"
#include "tensor/tables/groups.h"

typedef struct {
    Interceptor interceptor; // set by the caller, as are the next five
    Vm *vm;
    int64_t examples;
    const Groups *groups; // NULL if the examples are rows
    int64_t column_length;
    bool (*decides)(void *lifting, Tensor *condition, bool *truth); // see Trace; it may be NULL

    Trace trace;
    const GradientScope *scope; // the innermost one outside the function
    Tensor **stand_ins, **feeds;
    size_t count, stand_in_capacity, feed_capacity;
    bool declined; // even if the function has caught the error
} Lifting;

typedef enum { PER_EXAMPLE, PER_ROW_OF_GROUP } Level;

// Calls the function on stand-ins for the table's columns. Each tensor in the result that is not per row of a group has
// a first axis for the examples. `levels`, if not NULL, gets a tree of booleans that tells which are per row.
Value lifting_run(Lifting *lifting, Value function, Value table, Value *levels);

// The rest is for the interceptor.

bool lifting_is_per_row(const Lifting *lifting, const Tensor *x);

// What a symbolic tensor stands for.
Tensor *lifting_realise(Lifting *lifting, Tensor *symbolic);

// Takes a tree of tensors over, which may be FAILED, and gives a tree of stand-ins for them.
Value lifting_stand_ins(Lifting *lifting, Value real, Level level);

// Makes a call in the usual way, unless it is of an element-wise function that needs its argument's values.
Value lifting_call(Lifting *lifting, Invocation *call);

// Makes a call with another first argument, which is taken over.
Value call_with_first(Invocation *call, Value first);

bool has_symbolic_options(const Invocation *call);

// Whether the builtin has one of the names, which end with NULL.
bool is_call_of(const Invocation *call, const char *const *names);

Value lifting_decline(Lifting *lifting, const char *what);

#endif
