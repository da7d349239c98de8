#include "tensor/backend/cpu/layout.h"

#include <string.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"

void ts_layout_from_strides(RunLayout *layout, const Shape *shape, const int64_t *strides, int bytes) {
    int rank = 0;
    for (int axis = shape->rank; axis-- > 0;) {
        int64_t length = shape->dim[axis];
        if (length == 1)
            continue;
        bool continues = rank > 0 && strides[axis] == layout->stride[rank - 1] * layout->dim[rank - 1];
        if (continues) {
            layout->dim[rank - 1] *= length;
        } else {
            layout->dim[rank] = length;
            layout->stride[rank++] = strides[axis];
        }
    }
    for (; rank < 2; rank++) {
        layout->dim[rank] = 1;
        layout->stride[rank] = 0;
    }
    layout->rank = rank;
    layout->bytes = bytes;
}

void ts_layout_init(RunLayout *layout, const Tensor *tensor, const Shape *shape) {
    int64_t strides[TS_MAX_RANK];
    int missing = shape->rank - ts_rank(tensor);
    assert(ts_shape_broadcasts_to(&tensor->shape, shape));
    for (int axis = 0; axis < shape->rank; axis++) {
        bool repeats = axis < missing || tensor->shape.dim[axis - missing] == 1;
        strides[axis] = repeats ? 0 : tensor->strides[axis - missing];
    }
    ts_layout_from_strides(layout, shape, strides, ts_dtype_size(tensor->dtype));
}

// Sets the index along each axis for a position, and gives the offset of that element.
static int64_t locate(const RunLayout *layout, int64_t position, int64_t *index) {
    int64_t offset = 0;
    for (int axis = 0; axis < layout->rank; axis++) {
        int64_t length = layout->dim[axis];
        int64_t above = 0;
        if (position >= length) // Otherwise the division, which is slow, can be left out.
            above = position / length;
        index[axis] = position - above * length;
        offset += index[axis] * layout->stride[axis];
        position = above;
    }
    return offset;
}

int64_t ts_layout_offset(const RunLayout *layout, int64_t position) {
    int64_t index[TS_MAX_RANK];
    return locate(layout, position, index);
}

const void *ts_layout_read(const RunLayout *layout, const char *data, int64_t start, int64_t count, void *scratch) {
    assert(layout->rank >= 2);
    int64_t width = layout->dim[0];
    int64_t index[TS_MAX_RANK];
    index[0] = 0;
    index[1] = 0;
    char *out = scratch;
    while (count > 0) {
        const char *from = data + locate(layout, start, index) * layout->bytes;
        int64_t length = ts_min(count, width - index[0]);
        if (out == scratch && length == count && layout->stride[0] == 1)
            return from;
        // Whole rows are copied together, as far as the second axis goes.
        int64_t rows = 1;
        if (length == width)
            rows = ts_min(count / width, layout->dim[1] - index[1]);
        ts_kernels->cast->gather(out, from, layout->bytes, rows, layout->stride[1], length, layout->stride[0]);
        out += rows * length * layout->bytes;
        start += rows * length;
        count -= rows * length;
    }
    return scratch;
}

void ts_layout_write(const RunLayout *layout, char *data, int64_t start, int64_t count, const char *elements) {
    int64_t index[TS_MAX_RANK] = {0};
    int64_t bytes = layout->bytes;
    while (count > 0) {
        char *to = data + locate(layout, start, index) * bytes;
        int64_t length = ts_min(count, layout->dim[0] - index[0]);
        int64_t run = layout->stride[0] == 1 ? length : 1;
        for (int64_t i = 0; i < length; i += run)
            memcpy(to + i * layout->stride[0] * bytes, elements + i * bytes, (size_t)(run * bytes));
        elements += length * bytes;
        start += length;
        count -= length;
    }
}
