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
    int64_t length = call->in[0]->shape.dim[axis], low = selection->from_start ? 0 : -length;
    for (int64_t i = 0; i < count;) {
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
    int64_t stride = key->strides[axis], length = stride == 0 ? 1 : key->shape.dim[axis];
    if (axis == rank - 1)
        return check_positions(call, k, data, length, stride);
    for (int64_t i = 0; i < length; i++)
        if (!check_strided(call, k, key, data + i * stride, axis + 1, rank))
            return false;
    return ts_keep_going();
}

bool ts_cpu_check_keys(const Call *call) {
    const Selection *selection = call->attrs;
    bool packed = selection->packed;
    for (int k = 0; k < selection->key_count; k++) {
        const Tensor *key = ts_keys_of(call)[packed ? 0 : k];
        if (key->size == 0)
            continue;
        const int64_t *data = ts_key_data(selection, key, k);
        int rank = ts_rank(key) - packed;
        if (!(key->contiguous ? check_positions(call, k, data, ts_shape_product(&key->shape, 0, rank),
                                                packed ? selection->key_count : 1)
                              : check_strided(call, k, key, data, 0, rank)))
            return false;
    }
    return true;
}

// The rows of the last two axes must rise strictly.
bool ts_cpu_check_rising(const Call *call) {
    const Tensor *indices = call->in[0];
    if (indices->size == 0)
        return ts_dim(indices, 0) <= 1 || ts_fail("a tensor of shape [] has only one place to fill");
    Shape previous = {0}, current = {.rank = (int)ts_dim(indices, 1)};
    for (int64_t row = 0; row < ts_dim(indices, 0); row++) {
        int order = row == 0;
        for (int i = 0; i < current.rank; i++) {
            current.dim[i] = ((const int64_t *)indices->data)[row * indices->strides[0] + i * indices->strides[1]];
            if (order == 0)
                order = (current.dim[i] > previous.dim[i]) - (current.dim[i] < previous.dim[i]);
        }
        if (order == 0)
            return ts_fail("the index %s is repeated", TS_SHOW(&current));
        if (order < 0)
            return ts_fail("the indices must be sorted, but %s comes after %s", TS_SHOW(&current), TS_SHOW(&previous));
        ts_shape_copy(&previous, &current);
    }
    return true;
}
