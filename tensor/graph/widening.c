#include "tensor/graph/widening.h"

#include "tensor/backend/primitives/nn.h"
#include "tensor/compile/schedule.h"

static bool is_pending(const Tensor *x) {
    return x->symbolic || ts_is_deferred(x);
}

bool ts_is_widening(const Tensor *x) {
    if (x->dtype != TS_F32)
        return false;
    while (is_pending(x) && ts_call(x)->op->view)
        x = ts_input(x, 0);
    return is_pending(x) && ts_call(x)->op->opcode == IR_CAST && ts_is_half(ts_input(x, 0)->dtype);
}

// A deferred history is short, which bounds the recursion.
Tensor *ts_tmp_unwidened(Tensor *x) {
    assert(ts_is_widening(x) && !x->symbolic);
    const Call *call = ts_call(x);
    if (!call->op->view)
        return ts_tmp(ts_computed(call->in[0]));
    Tensor *viewed = ts_tmp_unwidened(call->in[0]);
    return ts_tmp(TS_APPLY(call->op, call->attrs, viewed));
}

bool ts_skips_widening(const Call *call, int i) {
    switch (call->op->primitive) {
    case PRIM_MATMUL: return ts_is_widening(call->in[i]);
    case PRIM_ATTENTION:
    case PRIM_ATTENTION_GRAD: return (i == ATTENTION_K || i == ATTENTION_V) && ts_is_widening(call->in[i]);
    default: return false;
    }
}
