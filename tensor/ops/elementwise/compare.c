// Element-wise comparisons, which are exact whatever the dtypes, and tests of floats.
#include <math.h>

#include "tensor/graph/times.h"
#include "tensor/ops/elementwise/coded.h"
#include "tensor/ops/elementwise/formula.h"

// Text and datetimes have no precision to keep, so what is found of them is as weak as what is found of weak numbers.
static bool gives_weak_bool(const Tensor *x) {
    return x->weak || !ts_is_number(x->dtype);
}

bool ts_infer_bool(const Call *call, TensorType *out) {
    out->type = ts_weak(TS_BOOL);
    for (int i = 0; i < call->count; i++)
        out->type.weak &= gives_weak_bool(call->in[i]);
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

static bool is_known_below(const Tensor *x, double limit) {
    double number;
    return x->size == 1 && ts_peek_float(x, &number) && !(fabs(number) >= limit && isfinite(number));
}

// An integer is rounded to the nearest double, which keeps its order with every double but that one. So only a tie
// needs a second look, and the float is then a whole number, which fits the integer's dtype unless it is just past its
// end.
static Tensor *compare_integer_with_float(const Op *op, Tensor *a, Tensor *b) {
    bool integer_first = ts_is_integer(a->dtype);
    Tensor *integer = integer_first ? a : b;
    Tensor *real = integer_first ? b : a;
    ElementType wide = {TS_F64, a->weak && b->weak};
    Tensor *wide_a = tmp_convert(a, wide);
    Tensor *wide_b = tmp_convert(b, wide);
    Tensor *rounded = ts_tmp(TS_APPLY(op, NULL, wide_a, wide_b));
    if (ts_converts_exactly(integer, TS_F64) || real->dtype == TS_F16 || is_known_below(real, 0x1p53))
        return ts_retain(rounded);
    Tensor *whole = tmp_convert(real, ts_type(integer));
    Tensor *exact = ts_tmp(integer_first ? TS_APPLY(op, NULL, a, whole) : TS_APPLY(op, NULL, whole, b));
    bool if_past_end = op == &not_equal_op || (op != &equal_op && integer_first);
    Tensor *end = tmp_float(integer->dtype == TS_U64 ? 0x1p64 : 0x1p63);
    Tensor *on_tie = tmp_where(tmp_less(real, end), exact, ts_tmp(ts_bool(if_past_end)));
    return ts_where(tmp_equal(wide_a, wide_b), on_tie, rounded);
}

// A plain number is rounded as the 16-bit floats that it is compared with were, so that `cast(0.1, f16) == 0.1`. But it
// does not become zero or infinite.
static Tensor *tmp_comparable(Tensor *x, DType half) {
    if (x->dtype == half)
        return tmp_cast(x, TS_F32);
    Tensor *rounded = tmp_cast(ts_tmp(ts_coerce(x, ts_strong(half))), TS_F32);
    Tensor *lost = ts_tmp(ts_or(tmp_equal(rounded, tmp_int(0)), ts_tmp(ts_is_inf(rounded))));
    return tmp_where(lost, tmp_cast(x, TS_F32), rounded);
}

// Whether promotion keeps what a comparison with a float depends on, and the strength of the result.
static bool promotes_safely(const Tensor *real, const Tensor *other) {
    if (!ts_is_float(real->dtype))
        return false;
    if (ts_is_float(other->dtype) && !ts_is_half(real->dtype) && !ts_is_half(other->dtype))
        return true;
    return !real->weak && ts_converts_exactly(other, real->dtype);
}

static Tensor *compare_with_float(const Op *op, Tensor *a, Tensor *b) {
    ElementType type;
    if (!ts_promote_types(ts_type(a), ts_type(b), &type))
        return NULL;
    bool has_integer = ts_is_integer(a->dtype) || ts_is_integer(b->dtype);
    bool is_exact = ts_converts_exactly(a, type.dtype) && ts_converts_exactly(b, type.dtype);
    if (!is_exact && has_integer)
        return compare_integer_with_float(op, a, b);
    if (!is_exact && ts_is_half(type.dtype))
        return TS_APPLY(op, NULL, tmp_comparable(a, type.dtype), tmp_comparable(b, type.dtype));
    return TS_APPLY(op, NULL, a, b);
}

// `[]` and the columns of a text file without rows are numbers only for want of anything to judge by.
static bool may_stand_for_text(const Tensor *x) {
    return x->size == 0 && ts_is_number(x->dtype);
}

static Tensor *compare_empty_with_text(const Tensor *a, const Tensor *b) {
    Shape shape;
    if (!ts_shape_broadcast(&a->shape, &b->shape, &shape))
        return NULL;
    return ts_new(ts_weak(TS_BOOL), &shape);
}

static Tensor *compare(const Op *op, Tensor *a, Tensor *b) {
    if (!a || !b)
        return NULL;
    if ((a->dtype == TS_STR && may_stand_for_text(b)) || (b->dtype == TS_STR && may_stand_for_text(a)))
        return compare_empty_with_text(a, b);
    if (a->dtype == TS_STR)
        return ts_apply_to_codes(&(Call){op, (Tensor *[]){a, b}, 2, NULL});
    if (a->dtype == b->dtype || !ts_is_real(a->dtype) || !ts_is_real(b->dtype))
        return TS_APPLY(op, NULL, a, b);
    if (promotes_safely(a, b) || promotes_safely(b, a))
        return TS_APPLY(op, NULL, a, b);
    TmpMark mark = ts_tmp_mark();
    Tensor *result;
    if (ts_is_float(a->dtype) || ts_is_float(b->dtype))
        result = compare_with_float(op, a, b);
    else if (ts_is_integer(a->dtype) && ts_is_integer(b->dtype))
        result = compare_mixed_integers(op, a, b);
    else
        result = TS_APPLY(op, NULL, a, b);
    // Promotion makes a strong i64 weak where it meets a weak float, but that is no comparison of weak numbers.
    return ts_tmp_end(mark, ts_convert(ts_tmp(result), (ElementType){TS_BOOL, a->weak && b->weak}));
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

#define FLOAT_TEST .promotion = PROMOTE_INEXACT, .infer = ts_infer_bool
TS_OP(is_nan_op) = {.name = "is_nan", FLOAT_TEST, .opcode = IR_IS_NAN};
TS_OP(is_inf_op) = {.name = "is_inf", FLOAT_TEST, .opcode = IR_IS_INF};
TS_OP(is_finite_op) = {.name = "is_finite", FLOAT_TEST, .opcode = IR_IS_FINITE};

TS_OP(is_missing_time_op) = {.name = "is_missing_time", .infer = ts_infer_bool, .opcode = IR_IS_NAN};

Tensor *ts_is_nan(Tensor *x) {
    if (ts_is_time(x))
        return TS_APPLY(&is_missing_time_op, NULL, x);
    return TS_APPLY(&is_nan_op, NULL, x);
}

Tensor *ts_is_inf(Tensor *x) {
    return TS_APPLY(&is_inf_op, NULL, x);
}

Tensor *ts_is_finite(Tensor *x) {
    return TS_APPLY(&is_finite_op, NULL, x);
}
