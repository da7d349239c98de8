// The public functions for the library as a whole, and for making, releasing and reading tensors.
#include <inttypes.h>

#include "config.h"
#include "tensor/api/convert.h"
#include "tensor/core/pool.h"
#include "tensor/ops/shape/view.h"

const char *tsl_version(void) {
    return PACKAGE_VERSION;
}

void tsl_set_threads(int count) {
    ts_set_threads(count);
}

void tsl_rest(void) {
    ts_pool_stop();
    ts_memory_trim();
}

tsl_error tsl_error_kind(void) {
    switch (ts_error_status()) {
    case TS_OK: return TSL_OK;
    case TS_INVALID: return TSL_INVALID;
    case TS_NO_MEMORY: return TSL_NO_MEMORY;
    default: return TSL_SYSTEM;
    }
}

const char *tsl_error_message(void) {
    return ts_error_message();
}

// A program has no call to make first, so the thread that first makes a tensor gets the allocator's cache.
static tsl_tensor *hand_out_new(Tensor *x) {
    ts_memory_use_cache();
    return outer(x);
}

tsl_tensor *tsl_from_data(tsl_dtype dtype, int rank, const int64_t *shape, const void *data) {
    DType type;
    Shape lengths;
    int64_t size;
    if (!ts_api_dtype(dtype, &type) || !ts_api_shape(rank, shape, &lengths))
        return NULL;
    if (!ts_shape_size(&lengths, &size) || !ts_api_array(data, size, "data"))
        return NULL;
    return hand_out_new(ts_from_data(ts_strong(type), &lengths, data));
}

tsl_tensor *tsl_full(tsl_dtype dtype, int rank, const int64_t *shape, double value) {
    DType type;
    Shape lengths;
    if (!ts_api_dtype(dtype, &type) || !ts_api_shape(rank, shape, &lengths))
        return NULL;
    return hand_out_new(ts_full(ts_strong(type), &lengths, value));
}

tsl_tensor *tsl_number(double value) {
    return hand_out_new(ts_float(value));
}

tsl_tensor *tsl_retain(tsl_tensor *x) {
    return outer(ts_retain(inner(x)));
}

void tsl_release(tsl_tensor *x) {
    ts_release(inner(x));
}

size_t tsl_tmp_mark(void) {
    return ts_tmp_count();
}

tsl_tensor *tsl_tmp(tsl_tensor *x) {
    return outer(ts_tmp(inner(x)));
}

tsl_tensor *tsl_tmp_end(size_t mark, tsl_tensor *result) {
    ts_tmp_release_to(mark);
    return result;
}

tsl_dtype tsl_dtype_of(const tsl_tensor *x) {
    return (tsl_dtype)inner(x)->dtype;
}

int tsl_rank(const tsl_tensor *x) {
    return ts_rank(inner(x));
}

const int64_t *tsl_shape(const tsl_tensor *x) {
    return inner(x)->shape.dim;
}

int64_t tsl_size(const tsl_tensor *x) {
    return inner(x)->size;
}

bool tsl_read(tsl_tensor *x, tsl_dtype dtype, void *out, int64_t count) {
    Tensor *tensor = inner(x);
    DType type;
    if (!tensor || !ts_api_dtype(dtype, &type) || !ts_api_array(out, count, "out"))
        return false;
    if (count != tensor->size)
        return ts_fail("the shape %s has %" PRId64 " elements, not %" PRId64, TS_SHOW(&tensor->shape), tensor->size,
                       count);
    Tensor *values;
    if (tensor->dtype == type)
        values = ts_detach(tensor); // A view need not be made contiguous to be copied out.
    else
        values = ts_values_as(tensor, type);
    if (!values)
        return false;
    ts_copy_out(out, values);
    ts_release(values);
    return true;
}
