// Checking positions.
#include <inttypes.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/index/keys.h"
#include "tensor/backend/cpu/kernels/bag.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/walk.h"
#include "tensor/core/pool.h"

enum { CHECKS_PER_POLL = 1 << 16, MIN_VECTOR_CHECKS = 32 };

static bool fail_key(const Call *call, int axis, int64_t position) {
    const Selection *selection = call->attrs;
    Shape shape = call->in[0]->shape;
    if (selection->from_start && position < 0)
        return ts_fail("index %" PRId64 " is out of range: it must be at least 0", position);
    if (selection->from_start)
        return ts_fail("index %" PRId64 " is out of range: it must be at least 0 and below %" PRId64, position,
                       shape.dim[axis]);
    for (int i = 0; i < selection->batch_rank; i++)
        ts_shape_remove(&shape, 0);
    return ts_fail_position(position, axis - selection->batch_rank, &shape);
}

// A run of positions, and the range that they must lie in.
typedef struct {
    const char *positions;
    DType dtype;
    int64_t count, low, end;
    atomic_bool any_outside;
} RangeTest;

static void test_range(void *context, int64_t task, int worker) {
    (void)worker;
    RangeTest *test = context;
    int64_t start = task * CHECKS_PER_POLL;
    const char *positions = test->positions + start * ts_dtype_size(test->dtype);
    int64_t count = ts_min(CHECKS_PER_POLL, test->count - start);
    if (!ts_kernels->bag->all_within(positions, test->dtype, count, test->low, test->end))
        test->any_outside = true;
}

bool ts_all_within(const void *positions, DType dtype, int64_t count, int64_t low, int64_t end) {
    if (count <= CHECKS_PER_POLL)
        return ts_kernels->bag->all_within(positions, dtype, count, low, end);
    RangeTest test = {positions, dtype, count, low, end, false};
    return ts_parallel(ts_pieces(count, CHECKS_PER_POLL), test_range, &test) && !test.any_outside;
}

// Checks a run of positions that all belong to key k. A long one is searched only if it has a wrong one.
static bool check_positions(const Call *call, int k, const char *positions, int64_t count, int64_t stride) {
    const Selection *selection = call->attrs;
    int axis = selection->key_axis[k];
    int64_t length = call->in[0]->shape.dim[axis];
    int64_t low = selection->from_start ? 0 : -length;
    DType dtype = ts_key_tensor(call, k)->dtype;
    if (stride == 1 && count >= MIN_VECTOR_CHECKS && ts_all_within(positions, dtype, count, low, length))
        return true;
    for (int64_t i = 0; i < count;) {
        for (int64_t end = ts_min(i + CHECKS_PER_POLL, count); i < end; i++) {
            int64_t position = ts_position_at(positions, dtype, i * stride);
            // In unsigned arithmetic, one comparison tests both ends of the range.
            if ((uint64_t)position - (uint64_t)low >= (uint64_t)(length - low))
                return fail_key(call, axis, position);
        }
        if (i < count && !ts_keep_going())
            return false;
    }
    return true;
}

// Checks what lies below `data` on the first `rank` axes of a strided key, visiting a repeated element once.
static bool check_strided(const Call *call, int k, const Tensor *key, const char *data, int axis, int rank) {
    if (axis == rank)
        return check_positions(call, k, data, 1, 0);
    int64_t stride = key->strides[axis];
    int64_t length = stride == 0 ? 1 : key->shape.dim[axis];
    if (axis == rank - 1)
        return check_positions(call, k, data, length, stride);
    for (int64_t i = 0; i < length; i++)
        if (!check_strided(call, k, key, data + i * stride * ts_dtype_size(key->dtype), axis + 1, rank))
            return false;
    return ts_keep_going();
}

static bool check_key(const Call *call, int k) {
    const Selection *selection = call->attrs;
    const Tensor *key = ts_key_tensor(call, k);
    if (key->size == 0)
        return true;
    const char *data = ts_key_data(call, k);
    int rank = ts_rank(key) - selection->packed;
    if (!key->contiguous)
        return check_strided(call, k, key, data, 0, rank);
    int64_t stride = selection->packed ? selection->key_count : 1;
    return check_positions(call, k, data, ts_shape_product(&key->shape, 0, rank), stride);
}

bool ts_cpu_check_keys(const Call *call) {
    const Selection *selection = call->attrs;
    for (int k = 0; k < selection->key_count; k++)
        if (!check_key(call, k))
            return false;
    return true;
}

// Negative, zero or positive as index a comes before b in row-major order, equals it or comes after it.
static int compare_indices(const Shape *a, const Shape *b) {
    for (int i = 0; i < a->rank; i++)
        if (a->dim[i] != b->dim[i])
            return (a->dim[i] > b->dim[i]) - (a->dim[i] < b->dim[i]);
    return 0;
}

static void read_index(const Tensor *indices, int64_t row, Shape *index) {
    const int64_t *positions = (const int64_t *)indices->data + row * indices->strides[0];
    index->rank = (int)ts_dim(indices, 1);
    for (int i = 0; i < index->rank; i++)
        index->dim[i] = positions[i * indices->strides[1]];
}

// The rows of a matrix of indices must rise strictly.
bool ts_cpu_check_rising(const Call *call) {
    const Tensor *indices = call->in[0];
    assert(indices->dtype == TS_I64 && ts_rank(indices) == 2 && ts_dim(indices, 1) <= TS_MAX_RANK);
    if (ts_dim(indices, 0) <= 1)
        return true;
    if (ts_dim(indices, 1) == 0)
        return ts_fail("a tensor of shape [] has only one place to fill");
    Shape previous = {0};
    Shape current = {0};
    read_index(indices, 0, &previous);
    for (int64_t row = 1; row < ts_dim(indices, 0); row++) {
        read_index(indices, row, &current);
        int order = compare_indices(&current, &previous);
        if (order == 0)
            return ts_fail("the index %s is repeated", TS_SHOW(&current));
        if (order < 0)
            return ts_fail("the indices must be sorted, but %s comes after %s", TS_SHOW(&current), TS_SHOW(&previous));
        ts_shape_copy(&previous, &current);
    }
    return true;
}
