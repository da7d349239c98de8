// Drawing from categorical distributions.
#include "tensor/ops/random/random.h"

#include "tensor/ops/elementwise/formula.h"

static bool categorical_infer(const Call *call, TensorType *out) {
    const Shape *weights = &call->in[0]->shape;
    const Shape *uniforms = &call->in[1]->shape;
    if (weights->rank == 0 || weights->dim[weights->rank - 1] == 0)
        return ts_fail("there must be at least one class, but the weights have shape %s", TS_SHOW(weights));
    int extra = uniforms->rank - (weights->rank - 1);
    bool matches = extra >= 0;
    for (int i = 0; matches && i < weights->rank - 1; i++)
        matches = weights->dim[i] == uniforms->dim[extra + i];
    if (!matches)
        return ts_fail("draws of shape %s do not suit weights of shape %s", TS_SHOW(uniforms), TS_SHOW(weights));
    out->type = ts_strong(TS_I64);
    ts_shape_copy(&out->shape, uniforms);
    return true;
}

TS_OP(categorical_op) = {
    .name = "categorical",
    .attrs_size = sizeof(bool),
    .infer = categorical_infer,
    .primitive = PRIM_CATEGORICAL,
};

Tensor *ts_categorical(Tensor *weights, bool logarithms, Tensor *uniforms) {
    if (!weights || !uniforms)
        return NULL;
    if (!ts_is_real(weights->dtype))
        return ts_fail_null("the weights must be real numbers, not %s", ts_dtype_name(weights->dtype));
    TmpMark mark = ts_tmp_mark();
    DType working = TS_F64;
    if (ts_is_half(weights->dtype) || weights->dtype == TS_F32)
        working = TS_F32;
    Tensor *real = tmp_cast(weights, working);
    return ts_tmp_end(mark, TS_APPLY(&categorical_op, &logarithms, real, tmp_cast(uniforms, TS_F64)));
}
