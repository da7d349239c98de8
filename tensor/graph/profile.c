#include "tensor/graph/profile.h"

#include <stdlib.h>

#include "tensor/core/machine.h"

enum { MOST_ROWS = 512 }; // well above twice the number of operations

bool ts_profiling;

static OpProfile rows[MOST_ROWS];
static size_t row_count;
static ProfileMark attributed;

// These clocks stand still for whatever has been attributed, so an outer measurement leaves out the inner ones.
ProfileMark ts_profile_now(void) {
    return (ProfileMark){ts_now() - attributed.seconds, ts_allocations().bytes - attributed.bytes};
}

void ts_profile_add(ProfileMark start, const Op *op, bool fused) {
    ProfileMark end = ts_profile_now();
    size_t i = 0;
    while (i < row_count && (rows[i].op != op || rows[i].fused != fused))
        i++;
    if (i == MOST_ROWS)
        return;
    if (i == row_count)
        rows[row_count++] = (OpProfile){.op = op, .fused = fused};
    rows[i].calls++;
    rows[i].seconds += end.seconds - start.seconds;
    rows[i].bytes += end.bytes - start.bytes;
    attributed.seconds += end.seconds - start.seconds;
    attributed.bytes += end.bytes - start.bytes;
}

static int slower_first(const void *a, const void *b) {
    double first = ((const OpProfile *)a)->seconds, second = ((const OpProfile *)b)->seconds;
    return (first < second) - (first > second);
}

const OpProfile *ts_profile(size_t *count) {
    qsort(rows, row_count, sizeof *rows, slower_first);
    *count = row_count;
    return rows;
}
