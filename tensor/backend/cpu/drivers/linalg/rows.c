#include "tensor/backend/cpu/drivers/linalg/rows.h"

#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/clear.h"

enum {
    SLICE_LENGTH = 512,      // of the rows in a product, so that a tile's stay in the first cache
    PASS_LENGTH = 1 << 18,   // of a plain pass, between two looks at the request to stop
    MAX_UNSPACED_BYTES = 512 // Longer rows lie an odd number of lines apart, to use all of a cache.
};

RowBlock ts_reserve_rows(RowsLayout *layout, int64_t rows, int64_t columns) {
    int64_t bytes = (int64_t)layout->problem->bytes;
    int64_t row_bytes = ts_whole_lines(columns * bytes);
    if (row_bytes > MAX_UNSPACED_BYTES)
        row_bytes |= TS_ALIGNMENT;
    RowBlock block = {NULL, row_bytes / bytes, rows, columns};
    if (layout->start)
        block.data = layout->start + layout->length * bytes;
    layout->length += rows * block.pitch;
    return block;
}

// All the rows and their padding, as one row.
static RowBlock joined(RowBlock x) {
    return (RowBlock){x.data, 0, 1, x.rows * x.pitch};
}

static RowBlock slice_of(const DenseProblem *p, RowBlock x, int64_t left, int64_t length) {
    return (RowBlock){ts_block_element(p, x, 0, left), x.pitch, x.rows, ts_min(length, x.columns - left)};
}

void ts_clear_rows(const DenseProblem *problem, RowBlock x) {
    ts_clear_until_interrupt(x.data, joined(x).columns * (int64_t)problem->bytes);
}

void ts_load_rows(const DenseProblem *problem, RowBlock x, Matrix from) {
    for (int64_t i = 0; i < x.rows && !ts_interrupt_requested(); i++)
        memset(ts_block_element(problem, x, i, x.columns), 0, (size_t)(x.pitch - x.columns) * problem->bytes);
    ts_copy_tiles(problem, x, from);
}

double ts_squares_in_rows(const DenseProblem *problem, RowBlock x) {
    RowBlock all = joined(x);
    double total = 0;
    for (int64_t left = 0; left < all.columns && !ts_interrupt_requested(); left += SLICE_LENGTH) {
        RowBlock slice = slice_of(problem, all, left, SLICE_LENGTH);
        union {
            float narrow;
            double wide;
        } sum = {.wide = 0};
        problem->loops->add_dots((RowBlock){&sum, 1, 1, 1}, slice, slice);
        total += problem->dtype == TS_F32 ? sum.narrow : sum.wide;
    }
    return total;
}

// The square root of the least normal number, over the precision.
double ts_least_moderate(const DenseProblem *problem) {
    return problem->dtype == TS_F32 ? 0x1p-40 : 0x1p-459;
}

bool ts_rows_are_moderate(const DenseProblem *problem, RowBlock x) {
    double largest = ts_largest_part(problem, x.data, joined(x).columns);
    double least = ts_least_moderate(problem);
    return (largest == 0 || (largest >= least && largest * least <= 1)) && !ts_interrupt_requested();
}

void ts_divide_row(const DenseProblem *problem, RowBlock x, double divisor) {
    assert(x.rows == 1);
    for (int64_t left = 0; left < x.columns && !ts_interrupt_requested(); left += PASS_LENGTH) {
        RowBlock slice = slice_of(problem, x, left, PASS_LENGTH);
        problem->loops->divide(slice.data, slice.columns, divisor);
    }
}

void ts_add_row_dots(const DenseProblem *problem, RowBlock out, RowBlock a, RowBlock b) {
    for (int64_t left = 0; left < a.columns && !ts_interrupt_requested(); left += SLICE_LENGTH) {
        RowBlock a_slice = slice_of(problem, a, left, SLICE_LENGTH);
        problem->loops->add_dots(out, a_slice, slice_of(problem, b, left, SLICE_LENGTH));
    }
}

void ts_subtract_from_rows(const DenseProblem *problem, RowBlock c, Matrix a, RowBlock b) {
    for (int64_t left = 0; left < c.columns && !ts_interrupt_requested(); left += SLICE_LENGTH) {
        RowBlock c_slice = slice_of(problem, c, left, SLICE_LENGTH);
        problem->loops->subtract_product(c_slice, a, slice_of(problem, b, left, SLICE_LENGTH));
    }
}
