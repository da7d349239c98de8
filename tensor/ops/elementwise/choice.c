// Element-wise logic and choice.
#include "tensor/ops/elementwise/formula.h"

TS_OP(and_op) = {.name = "and", .label = "&", .promotion = PROMOTE_COMMON, .opcode = IR_AND};

Tensor *ts_and(Tensor *a, Tensor *b) {
    return TS_APPLY(&and_op, NULL, a, b);
}

TS_OP(or_op) = {.name = "or", .label = "|", .promotion = PROMOTE_COMMON, .opcode = IR_OR};

Tensor *ts_or(Tensor *a, Tensor *b) {
    return TS_APPLY(&or_op, NULL, a, b);
}

TS_OP(not_op) = {.name = "not", .label = "~", .opcode = IR_NOT};

Tensor *ts_not(Tensor *x) {
    return TS_APPLY(&not_op, NULL, x);
}

static bool where_infer(const Call *call, TensorType *out) {
    DType condition = call->in[0]->dtype;
    if (condition != TS_BOOL)
        return ts_fail("the condition must be bool, but is %s; compare it, as in x != 0", ts_dtype_name(condition));
    out->type = (ElementType){call->in[1]->dtype, call->in[1]->weak && call->in[2]->weak};
    return true;
}

static Tensor *where_chain(Tensor *y, Tensor *d, int i) {
    Tensor *zero = tmp_number(d, 0);
    if (i == 1)
        return ts_where(ts_input(y, 0), d, zero);
    return ts_where(ts_input(y, 0), zero, d);
}

TS_OP(where_op) = {.name = "where",
                   .promotion = PROMOTE_COMMON,
                   .unpromoted = 1,
                   .infer = where_infer,
                   .opcode = IR_WHERE,
                   .keeps = KEEP_INPUT(0),
                   .chain = where_chain};

Tensor *ts_where(Tensor *condition, Tensor *a, Tensor *b) {
    return TS_APPLY(&where_op, NULL, condition, a, b);
}

// Where y, a maximum or a minimum, takes `other` and not `own`. On a tie it takes both.
static Tensor *tmp_loses(const Tensor *y, Tensor *own, Tensor *other) {
    if (ts_call(y)->op->opcode == IR_MAXIMUM)
        return tmp_less(own, other);
    return tmp_less(other, own);
}

// Nothing where this input lost, and half on a tie.
static Tensor *extreme_chain(Tensor *y, Tensor *d, int i) {
    Tensor *own = ts_input(y, i);
    Tensor *other = ts_input(y, 1 - i);
    Tensor *lost = tmp_loses(y, own, other);
    Tensor *half = tmp_times(0.5, d);
    Tensor *share = tmp_where(tmp_equal(own, other), half, d);
    return ts_where(lost, tmp_number(d, 0), share);
}

TS_OP(maximum_op) = {
    .name = "maximum", .promotion = PROMOTE_COMMON, .opcode = IR_MAXIMUM, .keeps = KEEP_INPUTS, .chain = extreme_chain};

Tensor *ts_maximum(Tensor *a, Tensor *b) {
    return TS_APPLY(&maximum_op, NULL, a, b);
}

TS_OP(minimum_op) = {
    .name = "minimum", .promotion = PROMOTE_COMMON, .opcode = IR_MINIMUM, .keeps = KEEP_INPUTS, .chain = extreme_chain};

Tensor *ts_minimum(Tensor *a, Tensor *b) {
    return TS_APPLY(&minimum_op, NULL, a, b);
}

// Unlike in maximum and minimum, a value that lies on its bound keeps the whole gradient.
static Tensor *clip_chain(Tensor *y, Tensor *d, int i) {
    Tensor *zero = tmp_number(d, 0);
    Tensor *clipped = tmp_loses(y, ts_input(y, 0), ts_input(y, 1));
    if (i == 0)
        return ts_where(clipped, zero, d);
    return ts_where(clipped, d, zero);
}

TS_OP(clip_below_op) = {.name = "clip_below",
                        .label = "clip",
                        .promotion = PROMOTE_COMMON,
                        .opcode = IR_MAXIMUM,
                        .keeps = KEEP_INPUTS,
                        .chain = clip_chain};
TS_OP(clip_above_op) = {.name = "clip_above",
                        .label = "clip",
                        .promotion = PROMOTE_COMMON,
                        .opcode = IR_MINIMUM,
                        .keeps = KEEP_INPUTS,
                        .chain = clip_chain};

// The bound may be absent.
static Tensor *apply_bound(const Op *op, Tensor *x, Tensor *bound) {
    if (!bound)
        return ts_retain(x);
    return TS_APPLY(op, NULL, x, bound);
}

Tensor *ts_clip(Tensor *x, Tensor *low, Tensor *high) {
    Tensor *raised = apply_bound(&clip_below_op, x, low);
    Tensor *clipped = apply_bound(&clip_above_op, raised, high);
    ts_release(raised);
    return clipped;
}
