// Looking rows up in tables.
#ifndef TENSOR_OPS_NN_EMBEDDING_H
#define TENSOR_OPS_NN_EMBEDDING_H

#include "tensor/backend/primitives/nn.h"
#include "tensor/graph/op.h"

// Id i is row i / count of shard i % count. The result has the shape of `ids` and then that of a row.
Tensor *ts_embedding_lookup(Tensor *const *shards, int count, Tensor *ids);

// The options of PyTorch's embedding_bag.
typedef struct {
    Tensor *offsets, *per_sample_weights; // either may be NULL
    BagMode mode;
    NormLimit limit;
    bool scale_grad_by_freq, sparse, include_last_offset, has_padding;
    int64_t padding;
} BagOptions;

// Reduces each bag of rows without gathering them first.
Tensor *ts_embedding_bag(Tensor *ids, Tensor *table, const BagOptions *options);

// The table with the limit applied to the rows of these ids, outside the gradient. With `moved`, see ts_apply_moved.
Tensor *ts_embedding_renorm(Tensor *table, Tensor *ids, NormLimit limit, bool moved);

// Any integers as i64. `what` names them in the error for anything else.
Tensor *ts_tmp_ids_as_i64(Tensor *ids, const char *what);

#endif
