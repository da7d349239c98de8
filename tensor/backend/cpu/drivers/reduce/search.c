// Finding values: by hashing for index_of, and by bisection for searchsorted.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/element_set.h"
#include "tensor/backend/primitives/reduce.h"
#include "tensor/core/pool.h"

enum { IN_STEP = 16, TASK_LOOKUPS = 1 << 12 };

typedef struct {
    ElementSet set; // without slots, for a bisection
    int64_t length;
    const void *x;
    int64_t *out, count, missing;
} SearchJob;

// Several searches go in step, so that each one's loads wait while the others work.
static inline __attribute__((always_inline)) void bisect(DType dtype, const SearchJob *job, int64_t first, int count) {
    bool keyed = ts_key_is_whole(dtype);
    uint64_t keys[IN_STEP];
    int64_t low[IN_STEP] = {0};
    for (int k = 0; keyed && k < count; k++)
        keys[k] = ts_order_key(dtype, job->x, first + k);
    for (int64_t span = job->length; span > 0; span /= 2) {
        for (int k = 0; k < count; k++) {
            int64_t middle = low[k] + span / 2;
            bool before;
            if (keyed)
                before = ts_order_key(dtype, job->set.elements, middle) < keys[k];
            else
                before = ts_order_compare(dtype, job->set.elements, middle, job->x, first + k) < 0;
            // A mask takes the place of a branch, which would be mispredicted half the time.
            low[k] += (span - span / 2) & -(int64_t)before;
        }
    }
    memcpy(job->out + first, low, (size_t)count * sizeof low[0]);
}

static void look_up(const SearchJob *job, int64_t first, int count) {
    DType dtype = job->set.dtype;
    if (job->set.slots) {
        for (int64_t i = first; i < first + count; i++) {
            int64_t place = ts_set_find(&job->set, ts_element_hash(dtype, job->x, i), job->x, i)->place;
            job->out[i] = place ? place - 1 : job->missing;
        }
        return;
    }
    switch (dtype) {
    case TS_F32: bisect(TS_F32, job, first, count); break;
    case TS_F64: bisect(TS_F64, job, first, count); break;
    case TS_I64: bisect(TS_I64, job, first, count); break;
    default: bisect(dtype, job, first, count); break;
    }
}

static void lookup_task(void *context, int64_t index, int worker) {
    (void)worker;
    const SearchJob *job = context;
    int64_t end = ts_min((index + 1) * TASK_LOOKUPS, job->count);
    for (int64_t i = index * TASK_LOOKUPS; i < end; i += IN_STEP)
        look_up(job, i, (int)ts_min(IN_STEP, end - i));
}

bool ts_cpu_search(const Call *call, Tensor *out) {
    const SearchAttrs *attrs = call->attrs;
    const Tensor *values = call->in[0];
    const Tensor *x = call->in[1];
    int64_t vectors = ts_shape_product(&values->shape, 0, ts_rank(values) - 1);
    int64_t bytes = ts_dtype_size(x->dtype);
    int64_t length = ts_dim(values, -1);
    int64_t count = x->size / vectors;
    assert(ts_is_array_of(values, x->dtype) && x->contiguous && x->size % vectors == 0);
    bool ok = true;
    for (int64_t v = 0; ok && v < vectors; v++) {
        SearchJob job = {.set = {.dtype = x->dtype, .elements = values->data + v * length * bytes},
                         .length = length,
                         .x = x->data + v * count * bytes,
                         .out = ts_i64_elements(out) + v * count,
                         .count = count,
                         .missing = attrs->missing};
        if (attrs->hashed)
            ok = ts_set_fill(&job.set, length, SIZE_MAX, NULL);
        if (ok)
            ok = ts_parallel(ts_pieces(count, TASK_LOOKUPS), lookup_task, &job);
        ts_free(job.set.slots);
    }
    return ok;
}
