// The operation that leaves its input as it is, and the rules that others like it share.
#include "tensor/graph/node.h"

bool ts_run_unchanged(const Call *call, Tensor *out) {
    ts_copy_out(out->data, call->in[0]);
    return true;
}

bool ts_view_unchanged(const Call *call, Tensor *out, int64_t *offset) {
    for (int i = 0; i < ts_rank(out); i++)
        out->strides[i] = call->in[0]->strides[i];
    *offset = 0;
    return true;
}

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
                           .view = ts_view_unchanged,
                           .reverse = ts_rule_unchanged,
                           .forward = ts_rule_unchanged,
                           .batch = ts_batch_unchanged};
TS_REGISTER_OP(ts_op_identity);
