// Tensors of independent random numbers, permutations and dropout.
#include "tensor/ops/random/random.h"

#include <inttypes.h>

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/create.h"

#define DRAW_OP .attrs_size = sizeof(DrawAttrs), .infer = ts_infer_from_attrs
TS_OP(uniform_op) = {.name = "rand", DRAW_OP, .primitive = PRIM_UNIFORM};
TS_OP(normal_op) = {.name = "randn", DRAW_OP, .primitive = PRIM_NORMAL};
TS_OP(truncated_op) = {.name = "truncated_normal", DRAW_OP, .primitive = PRIM_TRUNCATED_NORMAL};
TS_OP(integers_op) = {.name = "randint", DRAW_OP, .primitive = PRIM_RANDOM_INTEGERS};
TS_OP(permutation_op) = {.name = "permutation", DRAW_OP, .primitive = PRIM_PERMUTATION};
TS_OP(mask_op) = {.name = "random_mask", DRAW_OP, .primitive = PRIM_RANDOM_MASK};

static Tensor *draw(const Op *op, RandomStream *stream, DType dtype, const Shape *shape, DrawAttrs attrs) {
    attrs.result.type = ts_strong(dtype);
    ts_shape_copy(&attrs.result.shape, shape);
    return ts_stream_apply(stream, op, NULL, &attrs, &attrs.draw);
}

static Tensor *draw_floats(const Op *op, RandomStream *stream, DType dtype, const Shape *shape) {
    if (!ts_is_inexact(dtype))
        return ts_fail_null("the dtype must be a float, not %s", ts_dtype_name(dtype));
    return draw(op, stream, dtype, shape, (DrawAttrs){0});
}

Tensor *ts_random_uniform(RandomStream *stream, DType dtype, const Shape *shape) {
    return draw_floats(&uniform_op, stream, dtype, shape);
}

Tensor *ts_random_fine_uniform(RandomStream *stream, DType dtype, const Shape *shape) {
    assert(dtype == TS_F32 || dtype == TS_F64);
    return draw(&uniform_op, stream, dtype, shape, (DrawAttrs){.fine = 1});
}

Tensor *ts_random_normal(RandomStream *stream, DType dtype, const Shape *shape) {
    return draw_floats(&normal_op, stream, dtype, shape);
}

Tensor *ts_random_truncated_normal(RandomStream *stream, DType dtype, const Shape *shape) {
    if (ts_is_complex(dtype))
        return ts_fail_null("the dtype must be a real float, not %s", ts_dtype_name(dtype));
    return draw_floats(&truncated_op, stream, dtype, shape);
}

Tensor *ts_random_integers(RandomStream *stream, int64_t low, int64_t high, const Shape *shape) {
    if (low >= high)
        return ts_fail_null("low must be less than high, but they are %" PRId64 " and %" PRId64, low, high);
    DrawAttrs bounds = {.low = (uint64_t)low, .span = (uint64_t)high - (uint64_t)low};
    return draw(&integers_op, stream, TS_I64, shape, bounds);
}

Tensor *ts_random_integers_traced(RandomStream *stream, Tensor *low, Tensor *high, const Shape *shape) {
    assert(stream->traced);
    TmpMark mark = ts_tmp_mark();
    Tensor *lowest = tmp_cast(low, TS_I64);
    Tensor *end = tmp_cast(high, TS_I64);
    Tensor *is_empty = ts_tmp(ts_not(tmp_less(lowest, end)));
    Tensor *safe_span = ts_tmp(ts_where(is_empty, tmp_int(1), tmp_sub(end, lowest)));
    Tensor *span = ts_tmp(ts_unless(safe_span, is_empty, "low must be less than high"));
    DrawAttrs attrs = {.result.type = ts_strong(TS_I64)};
    ts_shape_copy(&attrs.result.shape, shape);
    Tensor *above = span ? ts_tmp(ts_stream_apply(stream, &integers_op, span, &attrs, &attrs.draw)) : NULL;
    return ts_tmp_end(mark, ts_add(above, lowest));
}

Tensor *ts_random_permutation(RandomStream *stream, int64_t n) {
    if (n < 0)
        return ts_fail_null("the length must not be negative, but it is %" PRId64, n);
    return draw(&permutation_op, stream, TS_I64, TS_SHAPE(n), (DrawAttrs){0});
}

// Booleans that are false with probability `rate`.
static Tensor *random_mask(RandomStream *stream, const Shape *shape, double rate) {
    if (rate == 1)
        return ts_bool(false);
    return draw(&mask_op, stream, TS_BOOL, shape, (DrawAttrs){.rate = rate});
}

Tensor *ts_dropout(RandomStream *stream, Tensor *x, double rate) {
    if (!x)
        return NULL;
    if (!(rate >= 0 && rate <= 1))
        return ts_fail_null("the rate must be between 0 and 1, but it is %g", rate);
    if (!ts_is_number(x->dtype))
        return ts_fail_null("it needs numbers, not %s", ts_dtype_name(x->dtype));
    if (rate == 0 && ts_is_inexact(x->dtype))
        return ts_retain(x);
    TmpMark mark = ts_tmp_mark();
    Tensor *kept = ts_tmp(random_mask(stream, &x->shape, rate));
    double factor = rate == 1 ? 0 : 1 / (1 - rate);
    Tensor *scaled = tmp_times(factor, x);
    return ts_tmp_end(mark, ts_where(kept, scaled, tmp_float(0)));
}
