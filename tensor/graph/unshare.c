#include <string.h>

#include "tensor/graph/unshare.h"
#include "tensor/graph/value.h"

// A whole with fewer parts than this can be copied for each of them, at no more than that many times its size.
enum { MIN_PARTS = 16, MIN_WHOLE_BYTES = 512 };

Tensor *ts_unshared_copy(Tensor *tensor) {
    return ts_force(tensor) ? ts_duplicate(tensor) : NULL;
}

bool ts_unshare(Tensor *view) {
    assert(view->refs == 1 && ts_is_on_host(view));
    Tensor *copy = ts_duplicate(view);
    if (!copy)
        return false;
    ts_drop_data(view);
    memcpy(view->strides, copy->strides, (size_t)ts_rank(view) * sizeof *view->strides);
    ts_share(view, copy, 0);
    ts_release(copy);
    return true;
}

Tensor *ts_unshare_if_small(Tensor *part) {
    if (!part || part->refs > 1 || !ts_is_on_host(part) || !part->buffer || part->buffer->refs != 2)
        return part;
    size_t whole_bytes = part->buffer->bytes;
    if (whole_bytes < MIN_WHOLE_BYTES || ts_bytes(part) > whole_bytes / MIN_PARTS || ts_unshare(part))
        return part;
    ts_release(part);
    return NULL;
}
