// The elements at which a mask is true, and their places. They are counted first, since that decides the shape of the
// result.
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/create.h"

#define MASK_OP .attrs_size = sizeof(TensorType), .infer = ts_infer_from_attrs
TS_OP(count_nonzero_op) = {.name = "count_nonzero", MASK_OP, .primitive = PRIM_COUNT_TRUE};
TS_OP(nonzero_op) = {.name = "nonzero", MASK_OP, .primitive = PRIM_LIST_TRUE};
TS_OP(compress_op) = {.name = "compress", MASK_OP, .primitive = PRIM_COMPRESS};

static bool count_true(Tensor *mask, int64_t *count) {
    TensorType one_integer = {.type = ts_strong(TS_I64)};
    return ts_read_int(ts_tmp(TS_APPLY(&count_nonzero_op, &one_integer, mask)), count);
}

Tensor *ts_nonzero(Tensor *x) {
    TmpMark mark = ts_tmp_mark();
    Tensor *mask = tmp_cast(ts_tmp(ts_computed(x)), TS_BOOL);
    int64_t count;
    if (!count_true(mask, &count))
        return ts_tmp_end(mark, NULL);
    TensorType places = {{TS_I64, x->weak}, *TS_SHAPE(count, ts_rank(x))};
    return ts_tmp_end(mark, TS_APPLY(&nonzero_op, &places, mask));
}

bool ts_can_compress(const Tensor *x, const Tensor *mask) {
    bool is_plain = x->contiguous && x->dtype != TS_STR && !ts_is_traced(x);
    return is_plain && mask->dtype == TS_BOOL && ts_shape_equal(&x->shape, &mask->shape);
}

Tensor *ts_compress(Tensor *x, Tensor *mask) {
    assert(ts_can_compress(x, mask));
    TmpMark mark = ts_tmp_mark();
    mask = ts_tmp(ts_computed(mask));
    int64_t count;
    if (!count_true(mask, &count))
        return ts_tmp_end(mark, NULL);
    TensorType picked = {ts_type(x), *TS_SHAPE(count)};
    return ts_tmp_end(mark, TS_APPLY(&compress_op, &picked, x, mask));
}
