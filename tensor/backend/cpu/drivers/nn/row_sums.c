#include "tensor/backend/cpu/drivers/nn/row_sums.h"

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"

bool ts_row_sums_open(RowSums *sums, DType dtype, int64_t width) {
    *sums = (RowSums){.dtype = dtype, .width = width};
    return ts_totals_open(&sums->totals, dtype, width * ts_threads());
}

void ts_row_sums_close(RowSums *sums) {
    ts_totals_close(&sums->totals);
}

void ts_sum_rows(const RowSums *sums, int worker, void *out, const Lookups *lookups, int64_t start, int64_t end,
                 double divisor) {
    const BagLoops *loops = &ts_kernels->bag->of[ts_precision_index(sums->dtype)];
    if (end - start <= TS_MAX_SUMMED_ROWS) {
        loops->sum_rows(out, lookups, start, end, divisor);
        return;
    }
    int64_t at = worker * sums->width;
    Run stretch = {sums->dtype, out, sums->width, 1};
    for (int64_t first = start; first < end && !ts_interrupt_requested(); first += TS_MAX_SUMMED_ROWS) {
        loops->sum_rows(out, lookups, first, ts_min(end, first + TS_MAX_SUMMED_ROWS), 1);
        if (first == start)
            ts_totals_load(&sums->totals, at, stretch);
        else
            ts_totals_add(&sums->totals, at, stretch);
    }
    if (!ts_interrupt_requested())
        ts_totals_store(&sums->totals, at, stretch, divisor);
}
