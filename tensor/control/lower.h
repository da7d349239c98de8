// Rewriting the nodes of a body, and of those inside it.
#ifndef TENSOR_CONTROL_LOWER_H
#define TENSOR_CONTROL_LOWER_H

#include "tensor/control/body.h"

// These two lend their results, which may be the body itself.

// The body in the form that the planner knows, which has no pullbacks. It has no derivatives either.
Body *ts_lowered_body(Body *body);

// The body without its calls of the host and its unused checks, for a derivative that repeats its work.
Body *ts_silent_body(Body *body);

// A new lowered body, with equal nodes merged. An input is `lasting` if a backward pass can read it at no cost.
Body *ts_lower_anew(const Body *body, const bool *lasting);

// Lends a plan for the body, which keeps it.
Plan *ts_plan_of_body(Body *body);

#endif
