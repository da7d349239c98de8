// Rows of a table that is split into shards. The first input is the ids, and the rest are the shards.
#include <inttypes.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/nn/bags.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/shape/view.h"

static bool with_row_axes(Shape *shape, const Tensor *shard) {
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
    return with_row_axes(&out->shape, first);
}

static bool lookup_check(const Call *call) {
    const int64_t *ids = (const void *)call->in[0]->data;
    int64_t shards = call->count - 1;
    for (int64_t k = 0; k < call->in[0]->size; k++) {
        if (ids[k] < 0)
            return ts_fail("id %" PRId64 " is negative", ids[k]);
        const Tensor *shard = call->in[1 + ids[k] % shards];
        if (ids[k] / shards >= ts_dim(shard, 0))
            return ts_fail("id %" PRId64 " is out of range: it is row %" PRId64 " of shard %" PRId64
                           ", which has the shape %s",
                           ids[k], ids[k] / shards, ids[k] % shards, TS_SHOW(&shard->shape));
    }
    return true;
}

static bool lookup_run(const Call *call, Tensor *out) {
    const int64_t *ids = (const void *)call->in[0]->data;
    int64_t count = call->in[0]->size, shards = call->count - 1, bytes = (int64_t)ts_bytes(out) / count;
    for (int64_t k = 0; k < count; k++)
        memcpy(out->data + k * bytes, call->in[1 + ids[k] % shards]->data + ids[k] / shards * bytes, (size_t)bytes);
    return true;
}

static Tensor *lookup_reverse(Tensor *y, Tensor *dy, int i) {
    const Tensor *shard = ts_input(y, i);
    Shape rows = shard->shape;
    rows.dim[0] = ts_input(y, 0)->size;
    Tensor *ids = ts_tmp(ts_reshape(ts_input(y, 0), TS_SHAPE(rows.dim[0]))),
           *shards = ts_tmp(ts_int(ts_call(y)->count - 1));
    Tensor *here = ts_tmp(ts_equal(ts_tmp(ts_mod(ids, shards)), ts_tmp(ts_int(i - 1))));
    Tensor *own = ts_tmp(ts_where(here, ts_tmp(ts_floor_div(ids, shards)), ts_tmp(ts_int(BAG_NO_ROW))));
    return ts_to_dense(ts_tmp(ts_sparse(own, ts_tmp(ts_reshape(dy, &rows)), ts_dim(shard, 0))));
}

TS_OP(lookup_op) = {.name = "embedding_lookup",
                    .promotion = PROMOTE_COMMON,
                    .unpromoted = 1,
                    .infer = lookup_infer,
                    .check = lookup_check,
                    .run = lookup_run,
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
    in[0] = ts_ids_as_i64(ids, "the ids");
    memcpy(in + 1, shards, (size_t)count * sizeof(Tensor *));
    Tensor *rows = ts_tmp_end(mark, ts_apply(&lookup_op, in, count + 1, NULL));
    ts_free(in);
    return rows;
}
