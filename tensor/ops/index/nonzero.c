// The positions of the elements that are not zero. They are counted first, since that decides the shape of the result.
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/create.h"

#define NONZERO_OP .attrs_size = sizeof(TensorType), .infer = ts_infer_from_attrs
TS_OP(count_nonzero_op) = {.name = "count_nonzero", NONZERO_OP, .primitive = PRIM_COUNT_TRUE};
TS_OP(nonzero_op) = {.name = "nonzero", NONZERO_OP, .primitive = PRIM_LIST_TRUE};

Tensor *ts_nonzero(Tensor *x) {
    TmpMark mark = ts_tmp_mark();
    Tensor *mask = tmp_cast(ts_tmp(ts_computed(x)), TS_BOOL);
    TensorType one_integer = {.type = ts_strong(TS_I64)};
    Tensor *total = ts_tmp(TS_APPLY(&count_nonzero_op, &one_integer, mask));
    int64_t count;
    if (!ts_read_int(total, &count))
        return ts_tmp_end(mark, NULL);
    TensorType places = {{TS_I64, x->weak}, *TS_SHAPE(count, ts_rank(x))};
    return ts_tmp_end(mark, TS_APPLY(&nonzero_op, &places, mask));
}
