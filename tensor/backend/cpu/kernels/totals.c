#include "tensor/backend/cpu/kernels/totals.h"

#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/kernels/bag.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/memory.h"
#include "tensor/core/shape.h"

enum { BLOCK = 256 };

bool ts_totals_open(Totals *totals, DType dtype, int64_t count) {
    assert(ts_is_inexact(dtype));
    bool compensated = ts_real_dtype(dtype) == TS_F64;
    *totals = (Totals){.reals = ts_is_complex(dtype) ? 2 : 1};
    size_t reals = (size_t)count * (size_t)totals->reals;
    totals->sums = ts_alloc_array(reals, (compensated ? 2 : 1) * sizeof(double));
    if (totals->sums && compensated)
        totals->errors = totals->sums + reals;
    return totals->sums != NULL;
}

void ts_totals_close(Totals *totals) {
    ts_free(totals->sums);
    *totals = (Totals){0};
}

// Adding -0 changes nothing, not even a zero.
void ts_totals_clear(const Totals *totals, int64_t count) {
    ts_kernels->cast->gather(totals->sums, &(double){-0.0}, sizeof(double), 1, 0, count * totals->reals, 0);
    if (totals->errors)
        memset(totals->errors, 0, (size_t)(count * totals->reals) * sizeof(double));
}

void ts_totals_merge(const Totals *totals, const Totals *others, int64_t count) {
    Loop add = ts_kernels->elementwise->loop[TS_F64][IR_ADD];
    count *= totals->reals;
    if (!totals->errors) {
        add(totals->sums, totals->sums, others->sums, NULL, count);
        return;
    }
    ts_kernels->bag->of[true].add_to_totals(totals, 0, others->sums, count);
    add(totals->errors, totals->errors, others->errors, NULL, count);
}

static DType wide_dtype(const Totals *totals) {
    return totals->reals == 2 ? TS_C128 : TS_F64;
}

// The elements of a run from `start` on, as many as fit in a block.
static Run block_of(Run run, int64_t start) {
    run.first += start * run.step * ts_dtype_size(run.dtype);
    run.length = ts_min(BLOCK, run.length - start);
    return run;
}

static void widen(const Totals *totals, double *wide, Run run) {
    Loop cast = ts_kernels->cast->cast[run.dtype][wide_dtype(totals)];
    if (run.step == 1) {
        cast(wide, run.first, NULL, NULL, run.length);
        return;
    }
    double packed[2 * BLOCK];
    for (int64_t start = 0; start < run.length; start += BLOCK) {
        Run block = block_of(run, start);
        ts_kernels->cast->gather(packed, block.first, ts_dtype_size(run.dtype), 1, 0, block.length, run.step);
        cast(wide + start * totals->reals, packed, NULL, NULL, block.length);
    }
}

static void narrow(const Totals *totals, const double *wide, Run run) {
    Loop cast = ts_kernels->cast->cast[wide_dtype(totals)][run.dtype];
    if (run.step == 1) {
        cast(run.first, wide, NULL, NULL, run.length);
        return;
    }
    for (int64_t i = 0; i < run.length; i++)
        cast(run.first + i * run.step * ts_dtype_size(run.dtype), wide + i * totals->reals, NULL, NULL, 1);
}

void ts_totals_load(const Totals *totals, int64_t at, Run run) {
    widen(totals, totals->sums + at * totals->reals, run);
    if (totals->errors)
        memset(totals->errors + at * totals->reals, 0, (size_t)(run.length * totals->reals) * sizeof(double));
}

void ts_totals_add(const Totals *totals, int64_t at, Run run) {
    const BagLoops *loops = &ts_kernels->bag->of[totals->errors != NULL];
    DType ready = totals->errors ? TS_F64 : TS_F32; // what the loop takes, if need be as pairs
    if (totals->reals == 2)
        ready = totals->errors ? TS_C128 : TS_C64;
    if (run.step == 1 && run.dtype == ready) {
        loops->add_to_totals(totals, at * totals->reals, run.first, run.length * totals->reals);
        return;
    }
    assert(ts_dtype_size(run.dtype) <= ts_dtype_size(ready));
    double packed[2 * BLOCK], widened[2 * BLOCK];
    for (int64_t start = 0; start < run.length; start += BLOCK) {
        Run block = block_of(run, start);
        const void *terms = block.first;
        if (run.step != 1) {
            ts_kernels->cast->gather(packed, terms, ts_dtype_size(run.dtype), 1, 0, block.length, run.step);
            terms = packed;
        }
        if (run.dtype != ready) {
            ts_kernels->cast->cast[run.dtype][ready](widened, terms, NULL, NULL, block.length);
            terms = widened;
        }
        loops->add_to_totals(totals, (at + start) * totals->reals, terms, block.length * totals->reals);
    }
}

// The error of a sum that is not finite is NaN, and adding an error of 0 would lose the sign of a zero.
static double corrected(double sum, double error) {
    if (error == 0 || !isfinite(sum))
        return sum;
    return sum + error;
}

void ts_totals_store(const Totals *totals, int64_t at, Run run, double divisor) {
    int64_t first = at * totals->reals;
    int64_t end = first + run.length * totals->reals;
    for (int64_t i = first; totals->errors && i < end; i++)
        totals->sums[i] = corrected(totals->sums[i], totals->errors[i]);
    for (int64_t i = first; divisor != 1 && i < end; i++)
        totals->sums[i] /= divisor;
    narrow(totals, totals->sums + first, run);
}
