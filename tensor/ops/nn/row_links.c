#include "tensor/ops/nn/row_links.h"

#include "tensor/backend/primitives/nn.h"

enum { ROW_NUMBERS = 1 << ROWS_FROM | 1 << ROWS_TO };

static bool spread_infer(const Call *call, TensorType *out) {
    out->shape.dim[0] = *(const int64_t *)call->attrs;
    return true;
}

static Tensor *spread_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *const *in = ts_call(y)->in;
    if (i == 0)
        return ts_spread_rows(dy, in[1], in[ROWS_TO], in[ROWS_FROM], ts_dim(in[0], 0));
    return ts_dot_rows(in[0], dy, in[ROWS_FROM], in[ROWS_TO]);
}

TS_OP(spread_op) = {.name = "spread_rows",
                    .attrs_size = sizeof(int64_t),
                    .promotion = PROMOTE_KERNEL,
                    .unpromoted = ROW_NUMBERS,
                    .infer = spread_infer,
                    .primitive = PRIM_SPREAD_ROWS,
                    .keeps = KEEP_INPUTS,
                    .reverse = spread_reverse};

Tensor *ts_spread_rows(Tensor *x, Tensor *weights, Tensor *from, Tensor *to, int64_t height) {
    return TS_APPLY(&spread_op, &height, x, weights, from, to);
}

static bool dot_infer(const Call *call, TensorType *out) {
    out->shape = *TS_SHAPE(call->in[ROWS_FROM]->size);
    return true;
}

static Tensor *dot_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *const *in = ts_call(y)->in;
    if (i == 0)
        return ts_spread_rows(in[1], dy, in[ROWS_TO], in[ROWS_FROM], ts_dim(in[0], 0));
    return ts_spread_rows(in[0], dy, in[ROWS_FROM], in[ROWS_TO], ts_dim(in[1], 0));
}

TS_OP(dot_op) = {.name = "dot_rows",
                 .promotion = PROMOTE_KERNEL,
                 .unpromoted = ROW_NUMBERS,
                 .infer = dot_infer,
                 .primitive = PRIM_DOT_ROWS,
                 .keeps = KEEP_INPUTS,
                 .reverse = dot_reverse};

Tensor *ts_dot_rows(Tensor *a, Tensor *b, Tensor *from, Tensor *to) {
    return TS_APPLY(&dot_op, NULL, a, b, from, to);
}
