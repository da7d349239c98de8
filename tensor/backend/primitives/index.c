#include "tensor/backend/primitives/index.h"

#include <inttypes.h>

bool ts_fail_position(int64_t position, int axis, const Shape *shape) {
    return ts_fail("index %" PRId64 " is out of range for axis %d of the shape %s", position, axis, TS_SHOW(shape));
}
