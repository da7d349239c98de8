// Finding values: by hashing for index_of, and by bisection for searchsorted.
#include "tensor/backend/cpu/kernels/search.h"
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"
#include "tensor/backend/cpu/drivers/reduce/element_set.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/sort.h"
#include "tensor/backend/primitives/reduce.h"

enum {
    TASK_LOOKUPS = 1 << 11,
    KEYS_PER_LOOKUP = 32, // that can be made in the time that they save it
};

typedef struct {
    ElementSet set; // without slots, for a bisection
    int64_t length;
    int64_t *keys; // of the set's elements
    const char *x;
    int64_t *out, count, missing;
} SearchJob;

static void look_up_hashes(void *context, int64_t first, int64_t end) {
    const SearchJob *job = context;
    for (int64_t i = first; i < end; i++) {
        int64_t place = ts_set_find(&job->set, ts_element_hash(job->set.dtype, job->x, i), job->x, i)->place;
        job->out[i] = place ? place - 1 : job->missing;
    }
}

static void bisect_elements(void *context, int64_t first, int64_t end) {
    const SearchJob *job = context;
    for (int64_t i = first; i < end; i++) {
        int64_t low = 0;
        for (int64_t span = job->length; span > 0; span /= 2)
            if (ts_order_compare(job->set.dtype, job->set.elements, low + span / 2, job->x, i) < 0)
                low += span - span / 2;
        job->out[i] = low;
    }
}

static void encode(int64_t *keys, DType dtype, const char *x, int64_t first, int64_t end) {
    ts_kernels->sort->wide.encode(keys + first, dtype, x + first * ts_dtype_size(dtype), end - first, false);
}

static void make_keys(void *context, int64_t first, int64_t end) {
    const SearchJob *job = context;
    encode(job->keys, job->set.dtype, job->set.elements, first, end);
}

static void bisect_keys(void *context, int64_t first, int64_t end) {
    const SearchJob *job = context;
    encode(job->out, job->set.dtype, job->x, first, end);
    ts_kernels->search->bisect(job->out + first, job->out + first, end - first, job->keys, job->length);
}

static bool search_by_hashes(SearchJob *job) {
    bool ok = ts_set_fill(&job->set, job->length, SIZE_MAX, NULL) &&
              ts_each_chunk(job->count, TASK_LOOKUPS, look_up_hashes, job);
    ts_free(job->set.slots);
    return ok;
}

static bool search_by_bisection(SearchJob *job) {
    if (!ts_key_is_whole(job->set.dtype) || job->length == 0 || job->length / KEYS_PER_LOOKUP > job->count)
        return ts_each_chunk(job->count, TASK_LOOKUPS, bisect_elements, job);
    job->keys = ts_alloc_array((size_t)job->length, sizeof *job->keys);
    bool ok = job->keys && ts_each_chunk(job->length, TS_CHUNK, make_keys, job) &&
              ts_each_chunk(job->count, TASK_LOOKUPS, bisect_keys, job);
    ts_free(job->keys);
    return ok;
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
        ok = attrs->hashed ? search_by_hashes(&job) : search_by_bisection(&job);
    }
    return ok;
}
