// Programs with loops and branches, written as C functions, which run either plainly or as a plan.
#ifndef TESTS_UNIT_TENSOR_COMPILE_TRACING_H
#define TESTS_UNIT_TENSOR_COMPILE_TRACING_H

#include "tensor/compile/native/hot_loops.h"
#include "tensor/control/control.h"
#include "tensor/ops/shape/formula.h"

enum { MAX_VARIABLES = 16 };

// They are temporaries. A block that fails leaves NULL in one of them.
typedef struct {
    Tensor *at[MAX_VARIABLES];
    int count;
} Variables;

// `round` counts the rounds of the nearest loop. `seed` is for the block's own use.
typedef void (*Block)(Variables *variables, Tensor *round, uint64_t seed);

void test_for(Variables *variables, int64_t rounds, Block body, uint64_t seed);
void test_if(Variables *variables, Tensor *condition, Tensor *round, Block if_true, Block if_false, uint64_t seed);

// Gives a vector or a stack of what `body` leaves in variable 0, from an independent loop.
Tensor *tmp_test_map(const Variables *variables, const Tensor *like, int64_t rounds, Block body);

typedef enum { PLAINLY, INTERPRETED, NATIVELY, SWITCHING, TIER_COUNT } Tier;

// Replaces the variables. It asserts that the tier was used, if there is LLVM.
bool test_run(Tier tier, Variables *variables, Block program, uint64_t seed);

// Asserts that the values are equal, but for that relative error in floats.
void test_same(Tensor *actual, Tensor *expected, double tolerance);

// x[i], and x with [i] = value
Tensor *tmp_at(Tensor *x, Tensor *i);
Tensor *tmp_with(Tensor *x, Tensor *i, Tensor *value);

#endif
