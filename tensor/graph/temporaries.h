// A stack of intermediate results, so that formulas can nest without leaking:
//
//     TmpMark mark = ts_tmp_mark();
//     return ts_tmp_end(mark, ts_div(x, ts_tmp(ts_sqrt(ts_tmp(ts_add_number(variance, eps))))));
#ifndef TENSOR_GRAPH_TEMPORARIES_H
#define TENSOR_GRAPH_TEMPORARIES_H

#include "tensor/core/tensor.h"

typedef size_t TmpMark;

TmpMark ts_tmp_mark(void);

// Takes over a reference, which may be NULL, and lends it back until the enclosing mark ends.
Tensor *ts_tmp(Tensor *tensor);

// Releases the temporaries made since the mark. `result` is an owned tensor or NULL, and is passed through.
Tensor *ts_tmp_end(TmpMark mark, Tensor *result);

#endif
