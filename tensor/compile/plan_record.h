// Recording the steps of a plan. The bodies of loops and branches are replayed in line, on the same recorder.
//
// A value is updated in place just if its tensor owns its buffer, as in a plain run. So a body is handed the only
// reference to what it may overwrite, and its caller goes on holding whatever it must not.
#ifndef TENSOR_COMPILE_PLAN_RECORD_H
#define TENSOR_COMPILE_PLAN_RECORD_H

#include "tensor/compile/control.h"
#include "tensor/compile/recorder.h"

// Replays a graph's tape, and computes its outputs. The feeds are only lent. Nothing is left in `results` on failure.
bool ts_record_tape(Recorder *recorder, Tape *tape, const Graph *graph, Tensor *const *feeds, Tensor **results);

// Likewise for a body. It takes over the feeds, also if it fails, and sets them to NULL.
bool ts_record_body(Recorder *recorder, const Body *body, Tensor **feeds, Tensor **results);

// Records a node that directs the run, whose inputs are computed. It may take them over, and set them to NULL.
Tensor *ts_record_control(Recorder *recorder, const Tensor *y, Tensor **in);

// The steps and the regions that a body has added start at these.
typedef struct {
    size_t first_step, first_region;
    size_t closing_step; // its inputs are the body's outputs, until it is given its moves
} BodyExtent;

// Whether a slot is all of a region of the arena, in order.
bool ts_slot_fills_region(const Plan *plan, const Tensor *slot);

// Has each output of a body end up in its target, a region of the same size, as if all were moved at once.
bool ts_record_moves(Recorder *recorder, BodyExtent body, const size_t *targets);

#endif
