// Element-wise comparison, logic and choice.
#include "tensor/ops/elementwise/formula.h"

bool ts_infer_bool(const Call *call, TensorType *out) {
    (void)call;
    out->type = ts_strong(TS_BOOL);
    return true;
}

#define COMPARISON .promotion = PROMOTE_COMMON, .infer = ts_infer_bool
TS_OP(equal_op) = {.name = "equal", COMPARISON, .opcode = IR_EQUAL};
TS_OP(not_equal_op) = {.name = "not_equal", COMPARISON, .opcode = IR_NOT_EQUAL};
TS_OP(less_op) = {.name = "less", COMPARISON, .opcode = IR_LESS};
TS_OP(less_equal_op) = {.name = "less_equal", COMPARISON, .opcode = IR_LESS_EQUAL};

// No dtype holds both a u64 and a signed integer, but a negative one settles the comparison by itself.
static Tensor *compare_with_u64(const Op *op, Tensor *a, Tensor *b) {
    bool a_has_sign = a->dtype != TS_U64;
    bool is_ordering = op == &less_op || op == &less_equal_op;
    bool if_negative = op == &not_equal_op || (is_ordering && a_has_sign);
    Tensor *negative = tmp_less(a_has_sign ? a : b, tmp_int(0));
    Tensor *otherwise = ts_tmp(TS_APPLY(op, NULL, tmp_cast(a, TS_U64), tmp_cast(b, TS_U64)));
    return ts_where(negative, ts_tmp(ts_bool(if_negative)), otherwise);
}

// Whether x is weak, and is not known to be a single integer that the dtype can hold.
static bool may_not_fit(const Tensor *x, DType dtype) {
    if (!x->weak)
        return false;
    int64_t value;
    bool known = x->size == 1 && ts_peek_int(x, &value);
    return !known || !ts_integer_fits(dtype, value);
}

static bool is_signed(const Tensor *x) {
    return ts_dtypes[x->dtype].kind == TS_KIND_SIGNED;
}

// Promotion could round these integers to f64, or refuse a weak one that is out of range. A comparison is exact.
static Tensor *compare_mixed_integers(const Op *op, Tensor *a, Tensor *b) {
    if ((a->dtype == TS_U64 && is_signed(b)) || (b->dtype == TS_U64 && is_signed(a)))
        return compare_with_u64(op, a, b);
    if (may_not_fit(a, b->dtype) || may_not_fit(b, a->dtype))
        return TS_APPLY(op, NULL, tmp_cast(a, TS_I64), tmp_cast(b, TS_I64));
    return TS_APPLY(op, NULL, a, b);
}

static Tensor *compare(const Op *op, Tensor *a, Tensor *b) {
    if (!a || !b)
        return NULL;
    bool mixed_integers = a->dtype != b->dtype && ts_is_integer(a->dtype) && ts_is_integer(b->dtype);
    if (!mixed_integers)
        return TS_APPLY(op, NULL, a, b);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, compare_mixed_integers(op, a, b));
}

Tensor *ts_equal(Tensor *a, Tensor *b) {
    return compare(&equal_op, a, b);
}

Tensor *ts_not_equal(Tensor *a, Tensor *b) {
    return compare(&not_equal_op, a, b);
}

Tensor *ts_less(Tensor *a, Tensor *b) {
    return compare(&less_op, a, b);
}

Tensor *ts_less_equal(Tensor *a, Tensor *b) {
    return compare(&less_equal_op, a, b);
}

// The operands change places, so a mismatch is looked for first, to show their shapes in the order that was written.
static Tensor *compare_reversed(const Op *op, Tensor *a, Tensor *b) {
    Shape shape;
    if (!a || !b || !ts_shape_broadcast(&a->shape, &b->shape, &shape))
        return NULL;
    return compare(op, b, a);
}

Tensor *ts_greater(Tensor *a, Tensor *b) {
    return compare_reversed(&less_op, a, b);
}

Tensor *ts_greater_equal(Tensor *a, Tensor *b) {
    return compare_reversed(&less_equal_op, a, b);
}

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

#define FLOAT_TEST .promotion = PROMOTE_INEXACT, .infer = ts_infer_bool
TS_OP(is_nan_op) = {.name = "is_nan", FLOAT_TEST, .opcode = IR_IS_NAN};
TS_OP(is_inf_op) = {.name = "is_inf", FLOAT_TEST, .opcode = IR_IS_INF};
TS_OP(is_finite_op) = {.name = "is_finite", FLOAT_TEST, .opcode = IR_IS_FINITE};

Tensor *ts_is_nan(Tensor *x) {
    return TS_APPLY(&is_nan_op, NULL, x);
}

Tensor *ts_is_inf(Tensor *x) {
    return TS_APPLY(&is_inf_op, NULL, x);
}

Tensor *ts_is_finite(Tensor *x) {
    return TS_APPLY(&is_finite_op, NULL, x);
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
