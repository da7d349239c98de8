// Rewriting the nodes of a body, and of those inside it. The results are lent, and may be the body itself.
#ifndef TENSOR_CONTROL_LOWER_H
#define TENSOR_CONTROL_LOWER_H

#include "tensor/control/body.h"

// The body in the form that the planner knows, which has no pullbacks. It has no derivatives either.
Body *ts_lowered_body(Body *body);

// The body without its calls of the host, for a derivative that repeats its work.
Body *ts_silent_body(Body *body);

// A new body with the graph's operations, lowered, and with equal ones merged.
Body *ts_lower_graph(const Graph *graph);

#endif
