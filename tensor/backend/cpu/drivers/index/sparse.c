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
    const int64_t *ids = ts_i64_elements(call->in[0]);
    const Tensor *rows = call->in[1];
    int64_t width = out->size / ts_dim(out, 0);
    int64_t row_bytes = width * ts_dtype_size(out->dtype);
    assert(ts_is_array_of(rows, out->dtype) && rows->size == call->in[0]->size * width);
    memset(out->data, 0, ts_bytes(out));
    for (int64_t k = 0; k < call->in[0]->size; k++)
        if (ids[k] != NO_ROW)
            add_row(out->dtype, out->data + ids[k] * row_bytes, rows->data + k * row_bytes, width);
    return true;
}

// A graph can run a gradient before the lookup that would have refused its ids, or without that lookup.
bool ts_cpu_check_row_ids(const Call *call) {
    const int64_t *ids = ts_i64_elements(call->in[0]);
    int64_t height = *(const int64_t *)call->attrs;
    for (int64_t k = 0; k < call->in[0]->size; k++)
        if (ids[k] < NO_ROW || ids[k] >= height)
            return ts_fail("row %" PRId64 " is out of range for a table of %" PRId64 " rows", ids[k], height);
    return true;
}

// NO_ROW fills the end of the distinct ids, and is its own position.
bool ts_cpu_group_ids(const Call *call, Tensor *out) {
    int64_t count = call->in[0]->size;
    int64_t found = 0;
    const int64_t *ids = ts_i64_elements(call->in[0]);
    const int64_t *order = ts_i64_elements(call->in[1]);
    int64_t *distinct = ts_i64_elements(ts_part(out, 0));
    int64_t *positions = ts_i64_elements(ts_part(out, 1));
    for (int64_t k = 0; k < count; k++) {
        int64_t id = ids[order[k]];
        if (id == NO_ROW) {
            positions[order[k]] = NO_ROW;
            continue;
        }
        if (found == 0 || distinct[found - 1] != id)
            distinct[found++] = id;
        positions[order[k]] = found - 1;
    }
    while (found < count)
        distinct[found++] = NO_ROW;
    return true;
}
