// Programs whose loops and branches are either nodes or C's own, under any transforms. Every tensor is a temporary.
#ifndef TESTS_UNIT_TENSOR_CONTROL_BOTH_FORMS_H
#define TESTS_UNIT_TENSOR_CONTROL_BOTH_FORMS_H

#include "tensor/compile/plan_parts.h"
#include "tensor/control/control.h"

// It replaces the carried values, of which the first says whether to go on.
typedef void (*Round)(Tensor **carried, Tensor *x);
typedef Tensor *(*Side)(Tensor *a, Tensor *x);
typedef Tensor *(*Program)(Tensor *x);

extern bool forms_as_nodes;
extern Program forms_program;

void forms_loop(Round round, Tensor **carried, size_t count, Tensor *x);
Tensor *forms_branch(Tensor *condition, Side if_true, Side if_false, Tensor *a, Tensor *x);

typedef struct {
    Trace trace;
    Tensor *input, *output;
    Graph graph;
} Traced;

// Each transform is a letter, and a string of them is applied to the program from its end: r is reverse mode, f forward
// mode, v vmap, j a plan, and t a graph that is traced and then replayed.
Tensor *forms_run(const char *transforms, Tensor *x);
void forms_trace_program(Traced *traced, const char *transforms, Tensor *x);
Plan *forms_plan_of(const char *transforms, Tensor *x);

// Asserts that the two forms agree.
void forms_compare(const char *transforms, Tensor *x, double tolerance);

Tensor *forms_direction(const Tensor *like);
Tensor *forms_random_vector(DType dtype, int64_t length);

#endif
