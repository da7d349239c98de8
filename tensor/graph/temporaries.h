// A stack of intermediate results, so that formulas can nest without leaking:
//
//     TmpMark mark = ts_tmp_mark();
//     return ts_tmp_end(mark, ts_div(x, ts_tmp(ts_sqrt(ts_tmp(ts_add_number(variance, eps))))));
#ifndef TENSOR_GRAPH_TEMPORARIES_H
#define TENSOR_GRAPH_TEMPORARIES_H

#include "tensor/core/tensor.h"

typedef struct {
    size_t count, depth;
} TmpMark;

// Each mark is ended once, the innermost first.
TmpMark ts_tmp_mark(void);

// Takes over a reference, which may be NULL, and lends it back until the enclosing mark ends.
Tensor *ts_tmp(Tensor *tensor);

// Releases the temporaries made since the mark. `result` is an owned tensor or NULL, and is passed through.
Tensor *ts_tmp_end(TmpMark mark, Tensor *result);

// Whether every mark has been ended.
bool ts_tmp_is_idle(void);

// For the C library, whose users need not end their marks in order, or at all.
size_t ts_tmp_count(void);
void ts_tmp_release_to(size_t count);

// A formula is all that happens between an outermost mark and its end, such as the two reductions of logsumexp. This
// numbers the formulas. Outside any, each call gives a new number.
uint32_t ts_formula_number(void);

#endif
