// Sums and maxima of sliding windows, by the method of van Herk, Gil and Werman.
//
// A row is cut into blocks as long as a window, so each window is a tail of one block and a head of the next. One pass
// backwards leaves the result for each tail where that window ends, and one forwards adds the head. Nothing is ever
// taken out of a total, so no rounding, infinity or NaN outlasts its window.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"
#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/backend/primitives/reduce.h"

typedef struct {
    const Tensor *x;
    Tensor *out;
    int64_t length, width, blocks; // of a row
    bool reversed;
} SlidingJob;

// Positions in a row, and where the row starts in the tensor.
typedef struct {
    int64_t row_start, first, end;
} SlidingBlock;

static SlidingBlock block_at(const SlidingJob *job, int64_t index) {
    int64_t first = index % job->blocks * job->width;
    return (SlidingBlock){index / job->blocks * job->length, first, ts_min(first + job->width, job->length)};
}

static SlidingBlock next_block(const SlidingJob *job, SlidingBlock block) {
    if (block.end == job->length)
        return (SlidingBlock){block.row_start + job->length, 0, job->width};
    return (SlidingBlock){block.row_start, block.end, ts_min(block.end + job->width, job->length)};
}

static bool is_stopped_at(int64_t position) {
    return (position & (TS_CHUNK - 1)) == 0 && ts_interrupt_requested();
}

static void sum_block(const SlidingJob *job, SlidingBlock block) {
    int64_t step = job->reversed ? -1 : 1;
    int64_t origin = block.row_start + (job->reversed ? job->length - 1 : 0);
    const double *x = ts_f64_elements(job->x) + origin;
    double *sums = ts_f64_elements(job->out) + origin;
    // The windows that end before this have a tail.
    int64_t with_tail = block.first > 0 ? block.first + job->width - 1 : 0;
    double tail = 0;
    for (int64_t end = with_tail - 1; end >= block.first; end--) {
        if (is_stopped_at(end))
            return;
        tail += x[(end - job->width + 1) * step];
        if (end < block.end)
            sums[end * step] = tail;
    }
    double head = 0;
    for (int64_t end = block.first; end < block.end && !is_stopped_at(end); end++) {
        head += x[end * step];
        sums[end * step] = end < with_tail ? sums[end * step] + head : head;
    }
}

static void sum_blocks(void *context, int64_t first, int64_t end) {
    SlidingBlock block = block_at(context, first);
    for (int64_t i = first; i < end; i++) {
        sum_block(context, block);
        block = next_block(context, block);
    }
}

// Inlined, so that a constant dtype chooses the key once.
static inline __attribute__((always_inline)) void search_block(const SlidingJob *job, SlidingBlock block, DType dtype) {
    const void *x = job->x->data + block.row_start * ts_dtype_size(dtype);
    int64_t *positions = ts_i64_elements(job->out) + block.row_start;
    const uint64_t flip = job->reversed ? UINT64_MAX : 0;
    const int64_t width = job->width;
    int64_t with_tail = block.first > 0 ? block.first + width - 1 : 0;
    uint64_t greatest = 0;
    int64_t best = block.first - 1;
    for (int64_t end = with_tail - 1; end >= block.first; end--) {
        if (is_stopped_at(end))
            return;
        int64_t start = end - width + 1;
        uint64_t key = ts_order_key(dtype, x, start) ^ flip;
        best = key > greatest ? start : best;
        greatest = key > greatest ? key : greatest;
        if (end < block.end)
            positions[end] = best;
    }
    greatest = 0;
    for (int64_t end = block.first; end < block.end && !is_stopped_at(end); end++) {
        uint64_t key = ts_order_key(dtype, x, end) ^ flip;
        best = key >= greatest ? end : best;
        greatest = key >= greatest ? key : greatest;
        int64_t rival = end < with_tail ? positions[end] : best;
        uint64_t rival_key = ts_order_key(dtype, x, rival) ^ flip;
        positions[end] = rival_key > greatest ? rival : best;
    }
}

static void search_blocks(void *context, int64_t first, int64_t end) {
    const SlidingJob *job = context;
    SlidingBlock block = block_at(job, first);
    for (int64_t i = first; i < end; i++) {
        switch (job->x->dtype) {
        case TS_BOOL: search_block(job, block, TS_BOOL); break;
        case TS_F64: search_block(job, block, TS_F64); break;
        default: search_block(job, block, job->x->dtype); break;
        }
        block = next_block(job, block);
    }
}

static bool slide(const Call *call, Tensor *out, ChunkVisitor visit) {
    const SlidingAttrs *attrs = call->attrs;
    assert(call->in[0]->contiguous && attrs->width > 0);
    if (out->size == 0)
        return true;
    SlidingJob job = {.x = call->in[0], .out = out, .length = ts_dim(out, -1), .reversed = attrs->reversed};
    job.width = ts_min(attrs->width, job.length);
    job.blocks = ts_pieces(job.length, job.width);
    int64_t rows = out->size / job.length;
    return ts_each_chunk(rows * job.blocks, ts_pieces(TS_CHUNK, job.width), visit, &job) && ts_keep_going();
}

bool ts_cpu_sliding_sum(const Call *call, Tensor *out) {
    return slide(call, out, sum_blocks);
}

bool ts_cpu_sliding_argmax(const Call *call, Tensor *out) {
    return slide(call, out, search_blocks);
}
