// A call with some of its inputs replaced, as by converted or contiguous ones.
#ifndef TENSOR_GRAPH_SUBSTITUTE_H
#define TENSOR_GRAPH_SUBSTITUTE_H

#include "tensor/graph/op.h"

enum { FEW_SUBSTITUTES = 8 };

// It must not be copied.
typedef struct {
    Call call;
    Tensor **in; // for the caller to fill in, with borrowed tensors or temporaries
    TmpMark mark;
    Tensor *few[FEW_SUBSTITUTES];
} Substitution;

// Once this has succeeded, the substitution must be ended.
static inline bool ts_substitution_begin(Substitution *substitution, const Call *call) {
    substitution->in = substitution->few;
    if (call->count > FEW_SUBSTITUTES)
        substitution->in = ts_alloc_array((size_t)call->count, sizeof(Tensor *));
    if (!substitution->in)
        return false;
    substitution->call = (Call){call->op, substitution->in, call->count, call->attrs};
    substitution->mark = ts_tmp_mark();
    return true;
}

static inline void ts_substitution_end(Substitution *substitution) {
    if (substitution->in != substitution->few)
        ts_free(substitution->in);
    ts_tmp_end(substitution->mark, NULL);
}

#endif
