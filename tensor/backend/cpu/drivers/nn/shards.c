// Looking rows up in a table that is split into shards.
#include <inttypes.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"

bool ts_cpu_check_shard_ids(const Call *call) {
    const int64_t *ids = ts_i64_elements(call->in[0]);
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

bool ts_cpu_embedding_lookup(const Call *call, Tensor *out) {
    const int64_t *ids = ts_i64_elements(call->in[0]);
    int64_t count = call->in[0]->size;
    int64_t shards = call->count - 1;
    int64_t bytes = (int64_t)ts_bytes(out) / count;
    for (int64_t k = 0; k < count; k++) {
        const Tensor *shard = call->in[1 + ids[k] % shards];
        int64_t row = ids[k] / shards;
        memcpy(out->data + k * bytes, shard->data + row * bytes, (size_t)bytes);
    }
    ts_cpu_count_strings(out);
    return true;
}
