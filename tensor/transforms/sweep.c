#include "tensor/transforms/sweep.h"

#include <string.h>

#include "tensor/compile/schedule.h"
#include "tensor/ops/shape/view.h"

bool ts_add_seeds(const Tape *tape, const int32_t *positions, Tensor *const *seeds, size_t count, Tensor **sums) {
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == OFF_TAPE || !seeds[i])
            continue;
        Tensor *seed = ts_conform(ts_retain(seeds[i]), tape->entries[positions[i]].tensor, ts_broadcast_to);
        if (!ts_accumulate(seed, &sums[positions[i]]))
            return false;
    }
    return true;
}

static Tensor *total_of(const Ends *ends, size_t i) {
    return ends->totals ? ends->totals[i] : NULL;
}

static bool take_results(const Tape *tape, const Ends *ends, Tensor *const *sums, Tensor **results) {
    for (size_t i = 0; i < ends->count; i++) {
        int32_t position = ends->positions[i];
        Tensor *total = total_of(ends, i);
        Tensor *sum = position == OFF_TAPE ? total : sums[position];
        if (!sum)
            continue;
        results[i] = ts_in_type(ts_retain(sum), ts_type(total ? total : tape->entries[position].tensor));
        if (!results[i])
            return false;
    }
    return true;
}

// A deferred result would hold the forward pass, and with it the parameters that an optimiser is about to overwrite.
static bool compute_results(Tensor *const *results, size_t count) {
    if (!ts_schedule_compute(results, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (ts_is_sparse(results[i]) && !ts_schedule_compute(ts_call(results[i])->in, 2))
            return false;
    return true;
}

bool ts_run_sweep(const Tape *tape, bool (*sweep)(const Tape *, Tensor *const *, Tensor **), const Ends *ends,
                  Tensor **results) {
    size_t count = ends->count;
    for (size_t i = 0; i < count; i++)
        results[i] = NULL;
    Tensor **sums = ts_alloc_zeroed(tape->count, sizeof(Tensor *));
    if (!sums)
        return false;
    for (size_t i = 0; i < count; i++)
        if (ends->positions[i] != OFF_TAPE && total_of(ends, i))
            sums[ends->positions[i]] = ts_retain(total_of(ends, i));
    bool ok = sweep(tape, ends->seeds, sums) && take_results(tape, ends, sums, results);
    ts_release_all(sums, tape->count);
    ts_free(sums);
    if (ok && compute_results(results, count))
        return true;
    ts_release_all(results, count);
    memset(results, 0, count * sizeof(Tensor *));
    return false;
}
