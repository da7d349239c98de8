// Checking positions.
#include <inttypes.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/index/keys.h"

enum { CHECKS_PER_POLL = 1 << 16 };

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

// Checks a run of positions that all belong to key k.
static bool check_positions(const Call *call, int k, const int64_t *positions, int64_t count, int64_t stride) {
    const Selection *selection = call->attrs;
    int axis = selection->key_axis[k];
    int64_t length = call->in[0]->shape.dim[axis];
    int64_t low = selection->from_start ? 0 : -length;
    for (int64_t i = 0; i < count;) {
        // In unsigned arithmetic, one comparison tests both ends of the range.
        for (int64_t end = ts_min(i + CHECKS_PER_POLL, count); i < end; i++)
            if ((uint64_t)positions[i * stride] - (uint64_t)low >= (uint64_t)(length - low))
                return fail_key(call, axis, positions[i * stride]);
        if (i < count && !ts_keep_going())
            return false;
    }
    return true;
}

// Checks what lies below `data` on the first `rank` axes of a strided key, visiting a repeated element once.
static bool check_strided(const Call *call, int k, const Tensor *key, const int64_t *data, int axis, int rank) {
    if (axis == rank)
        return check_positions(call, k, data, 1, 0);
    int64_t stride = key->strides[axis];
    int64_t length = stride == 0 ? 1 : key->shape.dim[axis];
    if (axis == rank - 1)
        return check_positions(call, k, data, length, stride);
    for (int64_t i = 0; i < length; i++)
        if (!check_strided(call, k, key, data + i * stride, axis + 1, rank))
            return false;
    return ts_keep_going();
}

static bool check_key(const Call *call, int k) {
    const Selection *selection = call->attrs;
    const Tensor *key = ts_key_tensor(call, k);
    if (key->size == 0)
        return true;
    const int64_t *data = ts_key_data(call, k);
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
