// The rows of sparse tensors.
#include <inttypes.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/index.h"

static void add_row(DType dtype, char *total, const char *row, int64_t width) {
    if (!ts_is_half(dtype)) {
        ts_kernels->elementwise->loop[dtype][IR_ADD](total, total, row, NULL, width);
        return;
    }
    for (int64_t at = 0; at < width * ts_dtype_size(dtype); at += ts_dtype_size(dtype))
        ts_store_f64(dtype, total + at, ts_load_f64(dtype, total + at) + ts_load_f64(dtype, row + at));
}

bool ts_cpu_add_rows(const Call *call, Tensor *out) {
    const int64_t *ids = (const void *)call->in[0]->data;
    int64_t width = out->size / ts_dim(out, 0), row_bytes = width * ts_dtype_size(out->dtype);
    memset(out->data, 0, ts_bytes(out));
    for (int64_t k = 0; k < call->in[0]->size; k++)
        if (ids[k] != NO_ROW)
            add_row(out->dtype, out->data + ids[k] * row_bytes, call->in[1]->data + k * row_bytes, width);
    return true;
}

// A graph can run a gradient before the lookup that would have refused its ids, or without that lookup.
bool ts_cpu_check_row_ids(const Call *call) {
    const int64_t *ids = (const void *)call->in[0]->data;
    int64_t height = *(const int64_t *)call->attrs;
    for (int64_t k = 0; k < call->in[0]->size; k++)
        if (ids[k] < NO_ROW || ids[k] >= height)
            return ts_fail("row %" PRId64 " is out of range for a table of %" PRId64 " rows", ids[k], height);
    return true;
}

// NO_ROW fills the end of the distinct ids, and is its own position.
bool ts_cpu_group_ids(const Call *call, Tensor *out) {
    int64_t count = call->in[0]->size, found = 0;
    const int64_t *ids = (const void *)call->in[0]->data, *order = (const void *)call->in[1]->data;
    int64_t *distinct = (void *)ts_part(out, 0)->data;
    int64_t *positions = (void *)ts_part(out, 1)->data;
    for (int64_t k = 0; k < count; k++) {
        int64_t id = ids[order[k]];
        if (id != NO_ROW && (found == 0 || distinct[found - 1] != id))
            distinct[found++] = id;
        positions[order[k]] = id == NO_ROW ? NO_ROW : found - 1;
    }
    while (found < count)
        distinct[found++] = NO_ROW;
    return true;
}
