// Rows of a table that is split into shards. The first input is the ids, and the rest are the shards.
#include <string.h>

#include "tensor/ops/index/sparse.h"
#include "tensor/ops/nn/embedding.h"
#include "tensor/ops/shape/formula.h"

Tensor *ts_tmp_ids_as_i64(Tensor *ids, const char *what) {
    if (ids && !ts_is_integer(ids->dtype))
        return ts_fail_null("%s must be integers, but the dtype is %s", what, ts_dtype_name(ids->dtype));
    return tmp_as_i64(ids);
}

static bool append_row_axes(Shape *shape, const Tensor *shard) {
    for (int axis = 1; axis < ts_rank(shard); axis++)
        if (!ts_shape_append(shape, ts_dim(shard, axis)))
            return false;
    return true;
}

static bool lookup_infer(const Call *call, TensorType *out) {
    const Tensor *first = call->in[1];
    for (int i = 1; i < call->count; i++) {
        const Tensor *shard = call->in[i];
        if (ts_rank(shard) == 0)
            return ts_fail("shard %d has the shape [], and so no rows", i - 1);
        Shape like_first = shard->shape;
        like_first.dim[0] = ts_dim(first, 0);
        if (!ts_shape_equal(&like_first, &first->shape))
            return ts_fail("the shards' rows must have one shape, but shard 0 is %s and shard %d is %s",
                           TS_SHOW(&first->shape), i - 1, TS_SHOW(&shard->shape));
    }
    bool weak = true;
    for (int i = 1; i < call->count; i++)
        weak &= call->in[i]->weak;
    out->type = (ElementType){first->dtype, weak};
    return append_row_axes(&out->shape, first);
}

static Tensor *lookup_reverse(Tensor *y, Tensor *dy, int i) {
    const Tensor *shard = ts_input(y, i);
    Shape rows = shard->shape;
    rows.dim[0] = ts_input(y, 0)->size;
    Tensor *ids = tmp_reshape(ts_input(y, 0), TS_SHAPE(rows.dim[0]));
    Tensor *shard_count = tmp_int(ts_call(y)->count - 1);
    Tensor *shard_of_id = ts_tmp(ts_mod(ids, shard_count));
    Tensor *row_of_id = ts_tmp(ts_floor_div(ids, shard_count));
    Tensor *in_this_shard = tmp_equal(shard_of_id, tmp_int(i - 1));
    Tensor *own_rows = tmp_where(in_this_shard, row_of_id, tmp_int(NO_ROW));
    Tensor *gradient = ts_tmp(ts_sparse(own_rows, tmp_reshape(dy, &rows), ts_dim(shard, 0)));
    return ts_to_dense(gradient);
}

TS_OP(lookup_op) = {.name = "embedding_lookup",
                    .promotion = PROMOTE_COMMON,
                    .unpromoted = 1,
                    .infer = lookup_infer,
                    .check = CHECK_SHARD_IDS,
                    .primitive = PRIM_EMBEDDING_LOOKUP,
                    .keeps = KEEP_INPUT(0),
                    .reverse = lookup_reverse,
                    .linear = true};

Tensor *ts_embedding_lookup(Tensor *const *shards, int count, Tensor *ids) {
    if (count == 0)
        return ts_fail_null("there must be at least one shard");
    Tensor **in = ts_alloc_array((size_t)count + 1, sizeof(Tensor *));
    if (!in)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    in[0] = ts_tmp_ids_as_i64(ids, "the ids");
    memcpy(in + 1, shards, (size_t)count * sizeof(Tensor *));
    Tensor *rows = ts_tmp_end(mark, ts_apply(&lookup_op, in, count + 1, NULL));
    ts_free(in);
    return rows;
}
