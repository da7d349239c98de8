#include "tensor/backend/cpu/drivers/reduce/chunks.h"

#include "tensor/core/pool.h"

typedef struct {
    int64_t count, length;
    ChunkVisitor visit;
    void *context;
} ChunkedPass;

static void chunk_task(void *context, int64_t index, int worker) {
    (void)worker;
    const ChunkedPass *pass = context;
    int64_t first = index * pass->length;
    pass->visit(pass->context, first, ts_min(first + pass->length, pass->count));
}

bool ts_each_chunk(int64_t count, int64_t length, ChunkVisitor visit, void *context) {
    if (count > length)
        return ts_parallel(ts_pieces(count, length), chunk_task, &(ChunkedPass){count, length, visit, context});
    if (count > 0)
        visit(context, 0, count);
    return ts_keep_going();
}
