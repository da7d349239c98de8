// The rows of sparse tensors.
#include <inttypes.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/index/keys.h"
#include "tensor/backend/cpu/drivers/index/scatter.h"
#include "tensor/backend/cpu/kernels/clear.h"
#include "tensor/backend/primitives/index.h"

bool ts_cpu_add_rows(const Call *call, Tensor *out) {
    const int64_t *ids = ts_i64_elements(call->in[0]);
    const Tensor *rows = call->in[1];
    int64_t width = out->size / ts_dim(out, 0);
    assert(ts_is_array_of(rows, out->dtype) && rows->size == call->in[0]->size * width);
    ts_clear_until_interrupt(out->data, (int64_t)ts_bytes(out));
    ScatterShape shape = {.whole = {out->dtype, out->data, width, 1},
                          .part = {out->dtype, rows->data, width, 1},
                          .runs = call->in[0]->size,
                          .size = out->size};
    Scatter scatter;
    bool ok = ts_scatter_open(&scatter, &shape);
    for (int64_t first = 0; ok && first < shape.runs; first += RUNS_PER_BLOCK) {
        int64_t whole[RUNS_PER_BLOCK], part[RUNS_PER_BLOCK];
        int64_t count = 0;
        for (int64_t k = first; k < ts_min(shape.runs, first + RUNS_PER_BLOCK); k++) {
            whole[count] = ids[k] * width;
            part[count] = k * width;
            count += ids[k] != NO_ROW;
        }
        ts_scatter_add_runs(&scatter, whole, part, count);
        ok = ts_keep_going();
    }
    if (ok)
        ok = ts_scatter_finish(&scatter);
    ts_scatter_close(&scatter);
    return ok;
}

// A graph can run a gradient before the lookup that would have refused its ids, or without that lookup.
bool ts_cpu_check_row_ids(const Call *call) {
    const int64_t *ids = ts_i64_elements(call->in[0]);
    int64_t height = *(const int64_t *)call->attrs;
    if (ts_all_within(ids, TS_I64, call->in[0]->size, NO_ROW, height))
        return true;
    if (!ts_keep_going())
        return false;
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
    for (int64_t k = 0; k < count && !ts_interrupt_requested(); k++) {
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
    return ts_keep_going();
}
