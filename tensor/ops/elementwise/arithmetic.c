// Element-wise arithmetic.
//
// No element-wise operation can fail, or it could not be deferred. Overflow and division by zero are therefore looked
// for by separate operations, which ts_unless turns into errors.
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/elementwise/times.h"
#include "tensor/ops/index/sparse.h"

Tensor *ts_number_like(const Tensor *like, double number) {
    if (!like)
        return NULL;
    if (ts_is_inexact(like->dtype))
        return ts_scalar(ts_type(like), number);
    return ts_float(number);
}

bool ts_is_constant(const Tensor *x, double *value) {
    if (!x || ts_rank(x) > 0 || !ts_is_real(x->dtype) || ts_is_traced(x))
        return false;
    return ts_peek_float(x, value);
}

// The `unless` functions take over `result`, and give it back or fail. This one takes over `wrong` too.
static Tensor *unless(Tensor *result, Tensor *wrong, const char *message) {
    Tensor *checked = ts_unless(result, wrong, message);
    ts_release(result);
    ts_release(wrong);
    return checked;
}

static inline Tensor *unless_overflow(Tensor *result, const Op *overflows, Tensor *a, Tensor *b) {
    if (!ts_is_weak_integer(result))
        return result;
    return unless(result, TS_APPLY(overflows, NULL, a, b), TS_OVERFLOW_MESSAGE);
}

#define OVERFLOW_TEST .label = "overflows", .promotion = PROMOTE_COMMON, .infer = ts_infer_bool
TS_OP(add_overflows) = {.name = "add_overflows", OVERFLOW_TEST, .opcode = IR_ADD_OVERFLOWS};
TS_OP(sub_overflows) = {.name = "sub_overflows", OVERFLOW_TEST, .opcode = IR_SUB_OVERFLOWS};
TS_OP(mul_overflows) = {.name = "mul_overflows", OVERFLOW_TEST, .opcode = IR_MUL_OVERFLOWS};

static Tensor *tmp_equals_int(Tensor *x, int64_t value) {
    return tmp_equal(x, tmp_int(value));
}

// The most negative integer has no opposite.
static Tensor *unless_most_negative(Tensor *result, Tensor *x) {
    if (!ts_is_weak_integer(result))
        return result;
    TmpMark mark = ts_tmp_mark();
    Tensor *overflows = ts_retain(tmp_equals_int(x, INT64_MIN));
    return ts_tmp_end(mark, unless(result, overflows, TS_OVERFLOW_MESSAGE));
}

static bool join_infer(const Call *call, TensorType *out) {
    return ts_shape_broadcast(&call->in[0]->shape, &call->in[1]->shape, &out->shape);
}

TS_OP(join_op) = {.name = "join", .infer = join_infer, .primitive = PRIM_JOIN_STRINGS, .strided = true};

TS_OP(add_op) = {.name = "add", .promotion = PROMOTE_COMMON, .opcode = IR_ADD, .chain = ts_rule_unchanged};

Tensor *ts_add(Tensor *a, Tensor *b) {
    if (ts_is_time(a) || ts_is_time(b))
        return ts_time_add(a, b);
    if (a && b && a->dtype == TS_STR && b->dtype == TS_STR)
        return TS_APPLY(&join_op, NULL, a, b);
    if (ts_is_sparse(a) && ts_is_sparse(b) && ts_shape_equal(&a->shape, &b->shape))
        return ts_sparse_add(a, b);
    return unless_overflow(TS_APPLY(&add_op, NULL, a, b), &add_overflows, a, b);
}

static Tensor *sub_chain(Tensor *y, Tensor *d, int i) {
    (void)y;
    if (i == 0)
        return ts_retain(d);
    return ts_neg(d);
}

TS_OP(sub_op) = {.name = "sub", .promotion = PROMOTE_COMMON, .opcode = IR_SUB, .chain = sub_chain};

Tensor *ts_sub(Tensor *a, Tensor *b) {
    if (ts_is_time(a) || ts_is_time(b))
        return ts_time_sub(a, b);
    return unless_overflow(TS_APPLY(&sub_op, NULL, a, b), &sub_overflows, a, b);
}

static Tensor *neg_chain(Tensor *y, Tensor *d, int i) {
    (void)y, (void)i;
    return ts_neg(d);
}

TS_OP(neg_op) = {.name = "neg", .opcode = IR_NEG, .chain = neg_chain};

Tensor *ts_neg(Tensor *x) {
    if (ts_is_sparse(x))
        return ts_sparse_with_values(x, ts_neg(ts_sparse_values(x)));
    return unless_most_negative(TS_APPLY(&neg_op, NULL, x), x);
}

// Wherever the weight is 0 the result is constant, so that is what both derivatives test for first.
static Tensor *scale_chain(Tensor *y, Tensor *d, int i) {
    if (i == 0)
        return ts_scale(d, ts_input(y, 1));
    return ts_scale(ts_input(y, 0), d);
}

TS_OP(scale_op) = {
    .name = "scale", .promotion = PROMOTE_INEXACT, .opcode = IR_SCALE, .keeps = KEEP_INPUTS, .chain = scale_chain};

static bool scales_sparse(const Tensor *x, const Tensor *factor) {
    return ts_is_sparse(x) && factor && ts_rank(factor) == 0;
}

Tensor *ts_scale(Tensor *weight, Tensor *x) {
    if (scales_sparse(weight, x))
        return ts_sparse_with_values(weight, ts_scale(ts_sparse_values(weight), x));
    return TS_APPLY(&scale_op, NULL, weight, x);
}

static Tensor *unscale_chain(Tensor *y, Tensor *d, int i) {
    Tensor *divisor = ts_input(y, 1);
    Tensor *share = tmp_unscale(d, divisor);
    if (i == 0)
        return ts_retain(share);
    return ts_neg(tmp_unscale(tmp_scale(ts_input(y, 0), share), divisor));
}

TS_OP(unscale_op) = {.name = "unscale",
                     .promotion = PROMOTE_INEXACT,
                     .opcode = IR_UNSCALE,
                     .keeps = KEEP_INPUTS,
                     .chain = unscale_chain};

Tensor *ts_unscale(Tensor *weight, Tensor *x) {
    if (scales_sparse(weight, x))
        return ts_sparse_with_values(weight, ts_unscale(ts_sparse_values(weight), x));
    return TS_APPLY(&unscale_op, NULL, weight, x);
}

static Tensor *mul_chain(Tensor *y, Tensor *d, int i) {
    return ts_scale(d, ts_input(y, 1 - i));
}

TS_OP(mul_op) = {
    .name = "mul", .promotion = PROMOTE_COMMON, .opcode = IR_MUL, .keeps = KEEP_INPUTS, .chain = mul_chain};

Tensor *ts_mul(Tensor *a, Tensor *b) {
    if (scales_sparse(a, b))
        return ts_sparse_with_values(a, ts_mul(ts_sparse_values(a), b));
    if (scales_sparse(b, a))
        return ts_mul(b, a);
    return unless_overflow(TS_APPLY(&mul_op, NULL, a, b), &mul_overflows, a, b);
}

// The derivatives of a / b are 1 / b and -y / b. Either may be out of range where its product with d is not, as in
// log(a / b), so the division comes last. In 16 bits so may d y.
static Tensor *div_chain(Tensor *y, Tensor *d, int i) {
    Tensor *divisor = ts_input(y, 1);
    if (i == 0)
        return ts_unscale(d, divisor);
    return ts_unscale(tmp_scale(d, tmp_half_to_f32(y)), tmp_neg(divisor));
}

TS_OP(div_op) = {.name = "div",
                 .promotion = PROMOTE_INEXACT,
                 .opcode = IR_DIV,
                 .keeps = KEEP_INPUT(1) | KEEP_OUTPUT,
                 .chain = div_chain};

Tensor *ts_div(Tensor *a, Tensor *b) {
    if (scales_sparse(a, b))
        return ts_sparse_with_values(a, ts_div(ts_sparse_values(a), b));
    return TS_APPLY(&div_op, NULL, a, b);
}

static Tensor *unless_zero_divisor(Tensor *result, Tensor *divisor) {
    if (!result || !ts_is_integer(result->dtype))
        return result;
    double constant;
    if (ts_is_constant(divisor, &constant) && constant != 0)
        return result;
    TmpMark mark = ts_tmp_mark();
    Tensor *is_zero = ts_retain(tmp_equals_int(divisor, 0));
    return ts_tmp_end(mark, unless(result, is_zero, "integer division by zero"));
}

TS_OP(floor_div_op) = {.name = "floor_div", .promotion = PROMOTE_COMMON, .opcode = IR_FLOOR_DIV};

Tensor *ts_floor_div(Tensor *a, Tensor *b) {
    Tensor *quotient = unless_zero_divisor(TS_APPLY(&floor_div_op, NULL, a, b), b);
    if (!ts_is_weak_integer(quotient))
        return quotient;
    // Only the most negative integer over -1 overflows.
    double constant;
    if (ts_is_constant(b, &constant) && constant != -1)
        return quotient;
    TmpMark mark = ts_tmp_mark();
    Tensor *overflows = ts_and(tmp_equals_int(a, INT64_MIN), tmp_equals_int(b, -1));
    return ts_tmp_end(mark, unless(quotient, overflows, TS_OVERFLOW_MESSAGE));
}

static Tensor *mod_chain(Tensor *y, Tensor *d, int i) {
    if (i == 0)
        return ts_retain(d);
    Tensor *quotient = ts_tmp(ts_floor_div(ts_input(y, 0), ts_input(y, 1)));
    return ts_scale(d, tmp_neg(quotient));
}

TS_OP(mod_op) = {
    .name = "mod", .promotion = PROMOTE_COMMON, .opcode = IR_MOD, .keeps = KEEP_INPUTS, .chain = mod_chain};

Tensor *ts_mod(Tensor *a, Tensor *b) {
    return unless_zero_divisor(TS_APPLY(&mod_op, NULL, a, b), b);
}

static Tensor *square_chain(Tensor *y, Tensor *d, int i) {
    Tensor *x = ts_input(y, i);
    return ts_scale(d, tmp_add(x, x));
}

TS_OP(square_op) = {.name = "square", .opcode = IR_SQUARE, .keeps = KEEP_INPUTS, .chain = square_chain};

Tensor *ts_square(Tensor *x) {
    if (x && x->dtype == TS_BOOL)
        return ts_retain(x);
    return unless_overflow(TS_APPLY(&square_op, NULL, x), &mul_overflows, x, x);
}

// The sign of a complex number turns with it: only the part of a change that is at right angles to it counts.
static Tensor *sign_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *length = tmp_abs(ts_input(y, i));
    Tensor *projection = tmp_real(tmp_mul(dy, tmp_conj(y)));
    Tensor *across = tmp_sub(dy, tmp_mul(y, projection));
    return ts_retain(tmp_if_zero(length, 0, tmp_div(across, length)));
}

TS_OP(sign_op) = {.name = "sign", .opcode = IR_SIGN};
TS_OP(complex_sign_op) = {.name = "complex_sign",
                          .label = "sign",
                          .opcode = IR_SIGN,
                          .keeps = KEEP_INPUTS | KEEP_OUTPUT,
                          .reverse = sign_reverse};

Tensor *ts_sign(Tensor *x) {
    if (x && x->dtype == TS_BOOL)
        return ts_retain(x);
    if (x && ts_is_complex(x->dtype))
        return TS_APPLY(&complex_sign_op, NULL, x);
    return TS_APPLY(&sign_op, NULL, x);
}

static Tensor *abs_reverse(Tensor *y, Tensor *dy, int i) {
    return ts_scale(dy, ts_tmp(ts_sign(ts_input(y, i))));
}

static Tensor *abs_forward(Tensor *y, Tensor *d, int i) {
    Tensor *sign = ts_tmp(ts_sign(ts_input(y, i)));
    return ts_real(tmp_scale(d, tmp_conj(sign)));
}

TS_OP(abs_op) = {.name = "abs",
                 .infer = ts_infer_real,
                 .opcode = IR_ABS,
                 .keeps = KEEP_INPUTS,
                 .reverse = abs_reverse,
                 .forward = abs_forward};

Tensor *ts_abs(Tensor *x) {
    if (x && x->dtype == TS_BOOL)
        return ts_retain(x);
    return unless_most_negative(TS_APPLY(&abs_op, NULL, x), x);
}

static Tensor *round_by(const Op *op, Tensor *x) {
    if (x && ts_is_exact(x->dtype))
        return ts_retain(x);
    return TS_APPLY(op, NULL, x);
}

TS_OP(floor_op) = {.name = "floor", .opcode = IR_FLOOR};

Tensor *ts_floor(Tensor *x) {
    return round_by(&floor_op, x);
}

TS_OP(ceil_op) = {.name = "ceil", .opcode = IR_CEIL};

Tensor *ts_ceil(Tensor *x) {
    return round_by(&ceil_op, x);
}

TS_OP(round_op) = {.name = "round", .opcode = IR_ROUND};

Tensor *ts_round(Tensor *x) {
    if (!x || !ts_is_complex(x->dtype))
        return round_by(&round_op, x);
    TmpMark mark = ts_tmp_mark();
    Tensor *real = ts_tmp(ts_round(tmp_real(x)));
    Tensor *imaginary = ts_tmp(ts_round(tmp_imag(x)));
    return ts_tmp_end(mark, ts_complex(real, imaginary));
}

static Tensor *with_number(Tensor *(*operation)(Tensor *, Tensor *), Tensor *x, double number) {
    // Promotion does not round a weak number to 16 bits.
    Tensor *scalar = x && ts_is_half(x->dtype) ? ts_float(number) : ts_number_like(x, number);
    Tensor *result = operation(x, scalar);
    ts_release(scalar);
    return result;
}

Tensor *ts_add_number(Tensor *x, double number) {
    return with_number(ts_add, x, number);
}

Tensor *ts_mul_number(Tensor *x, double number) {
    return with_number(ts_mul, x, number);
}

Tensor *ts_div_number(Tensor *x, double number) {
    return with_number(ts_div, x, number);
}
