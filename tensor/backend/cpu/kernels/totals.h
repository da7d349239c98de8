// Running totals that are more precise than their terms, for sums whose terms come in no useful order.
//
// Totals are doubles. For terms that are doubles themselves, each total also keeps what its additions rounded away.
#ifndef TENSOR_BACKEND_CPU_KERNELS_TOTALS_H
#define TENSOR_BACKEND_CPU_KERNELS_TOTALS_H

#include <stdint.h>

#include "tensor/core/dtype.h"

// Positions and lengths count elements, of which a complex one takes two doubles.
typedef struct {
    double *sums;
    double *errors; // NULL for terms of single precision or less
    int reals;      // in an element
} Totals;

// Makes room for `count` totals that will be stored in a float or complex dtype. They are not cleared.
bool ts_totals_open(Totals *totals, DType dtype, int64_t count);
void ts_totals_close(Totals *totals);

// These two work on the first `count` totals.
void ts_totals_clear(const Totals *totals, int64_t count);
void ts_totals_merge(const Totals *totals, const Totals *others, int64_t count);

// Elements of a float or complex dtype, `step` elements apart.
typedef struct {
    DType dtype;
    char *first;
    int64_t length, step;
} Run;

// Each of these works on as many adjacent totals as the run has elements, from position `at`.
void ts_totals_load(const Totals *totals, int64_t at, Run run);
void ts_totals_add(const Totals *totals, int64_t at, Run run);
// This uses the totals up.
void ts_totals_store(const Totals *totals, int64_t at, Run run, double divisor);

// Adds one real term. Knuth's two-sum finds the rounding error exactly, whichever operand is the greater.
static inline void ts_totals_add_real(const Totals *totals, int64_t at, double term) {
    double before = totals->sums[at];
    double sum = before + term;
    totals->sums[at] = sum;
    if (!totals->errors)
        return;
    double taken = sum - before;
    totals->errors[at] += (before - (sum - taken)) + (term - taken);
}

#endif
