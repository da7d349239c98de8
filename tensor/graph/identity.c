// The operation that leaves its input as it is, and the rules that others like it share.
#include "tensor/graph/node.h"

static bool identity_infer(const Call *call, TensorType *out) {
    out->type.weak = *(const bool *)call->attrs;
    return true;
}

Tensor *ts_rule_unchanged(Tensor *y, Tensor *d, int i) {
    (void)y, (void)i;
    return ts_retain(d);
}

Tensor *ts_batch_unchanged(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    return ts_apply(call->op, call->in, call->count, call->attrs);
}

const Op ts_op_identity = {.name = "identity",
                           .attrs_size = sizeof(bool),
                           .infer = identity_infer,
                           .identity = true,
                           .reverse = ts_rule_unchanged,
                           .forward = ts_rule_unchanged,
                           .batch = ts_batch_unchanged};
TS_REGISTER_OP(ts_op_identity);
