// Linear algebra on small matrices in native loops, done in registers.
//
// A matrix that is singular, or whose numbers come near the ends of their range, goes back to the backend.
#include <float.h>
#include <math.h>

#include "tensor/backend/primitives/linalg.h"
#include "tensor/compile/native/steps.h"

enum { MAX_ORDER = 6, MAX_SIDES = 6 };

// The matrix, with the right-hand sides as further columns.
typedef struct {
    LoopWriter *writer;
    int order, columns;
    NativeValue sign; // -1 if the rows have been swapped an odd number of times, and otherwise 1
    NativeValue at[MAX_ORDER][MAX_ORDER + MAX_SIDES];
} System;

static NativeValue magnitude(const System *system, NativeValue x) {
    return ts_write_unary(system->writer, IR_ABS, x);
}

// x - a * b
static NativeValue less_product(const System *system, NativeValue x, NativeValue a, NativeValue b) {
    return ts_write_binary(system->writer, IR_SUB, x, ts_write_binary(system->writer, IR_MUL, a, b));
}

static NativeValue number(const System *system, double x) {
    return ts_write_number(system->writer, system->at[0][0].dtype, system->at[0][0].lanes, x);
}

// Leaves the largest element of a column's lower part on the diagonal.
static void choose_pivot(System *system, int column) {
    NativeValue *top = system->at[column];
    for (int row = column + 1; row < system->order; row++) {
        NativeValue *other = system->at[row];
        NativeValue pivot = magnitude(system, top[column]);
        NativeValue swaps = ts_write_binary(system->writer, IR_LESS, pivot, magnitude(system, other[column]));
        NativeValue negated = ts_write_unary(system->writer, IR_NEG, system->sign);
        system->sign = ts_write_where(system->writer, swaps, negated, system->sign);
        for (int j = column; j < system->columns; j++) {
            NativeValue upper = ts_write_where(system->writer, swaps, other[j], top[j]);
            other[j] = ts_write_where(system->writer, swaps, top[j], other[j]);
            top[j] = upper;
        }
    }
}

static void eliminate(System *system) {
    system->sign = number(system, 1);
    for (int column = 0; column < system->order; column++) {
        choose_pivot(system, column);
        const NativeValue *top = system->at[column];
        for (int row = column + 1; row < system->order; row++) {
            NativeValue *other = system->at[row];
            NativeValue factor = ts_write_binary(system->writer, IR_DIV, other[column], top[column]);
            for (int j = column + 1; j < system->columns; j++)
                other[j] = less_product(system, other[j], factor, top[j]);
        }
    }
}

// Replaces the sides with the solutions. It reads only one triangle of the matrix.
static void substitute(System *system, bool is_lower) {
    int last = system->order - 1;
    for (int done = 0; done <= last; done++) {
        int row = is_lower ? done : last - done;
        for (int side = system->order; side < system->columns; side++) {
            NativeValue x = system->at[row][side];
            for (int earlier = 0; earlier < done; earlier++) {
                int j = is_lower ? earlier : last - earlier;
                x = less_product(system, x, system->at[row][j], system->at[j][side]);
            }
            system->at[row][side] = ts_write_binary(system->writer, IR_DIV, x, system->at[row][row]);
        }
    }
}

// Whether x is so far inside the range that its product and its quotient with another such number are normal.
static NativeValue is_moderate(const System *system, NativeValue x) {
    double least = sqrt(x.dtype == TS_F32 ? FLT_MIN : DBL_MIN);
    NativeValue above = ts_write_binary(system->writer, IR_LESS, number(system, least), x);
    NativeValue below = ts_write_binary(system->writer, IR_LESS, x, number(system, 1 / least));
    return ts_write_binary(system->writer, IR_AND, above, below);
}

// Unless this holds, and the diagonal is moderate, the backend does the step again.
static void write_fallback_unless(const System *system, NativeValue holds) {
    LoopWriter *writer = system->writer;
    for (int row = 0; row < system->order; row++)
        holds = ts_write_binary(writer, IR_AND, holds, is_moderate(system, magnitude(system, system->at[row][row])));
    ts_write_fallback(writer, ts_write_any(writer, ts_write_unary(writer, IR_NOT, holds)));
}

static NativeValue solutions_hold(const System *system) {
    LoopWriter *writer = system->writer;
    NativeValue total = number(system, 0);
    for (int row = 0; row < system->order; row++)
        for (int side = system->order; side < system->columns; side++)
            total = ts_write_binary(writer, IR_ADD, total, magnitude(system, system->at[row][side]));
    NativeValue is_zero = ts_write_binary(writer, IR_EQUAL, total, number(system, 0));
    return ts_write_binary(writer, IR_OR, is_zero, is_moderate(system, total));
}

static NativeIndex index_in(const NativeView *view, int rank, int row, int column) {
    return ts_known_index(view->start.known + row * view->strides[rank - 2] + column * view->strides[rank - 1]);
}

static void read_columns(System *system, const Tensor *matrix, int first) {
    NativeView view = ts_view_of(system->writer, matrix);
    for (int row = 0; row < system->order; row++)
        for (int j = 0; j < ts_dim(matrix, -1); j++)
            system->at[row][first + j] = ts_write_load(system->writer, &view, index_in(&view, ts_rank(matrix), row, j),
                                                       0, system->writer->lanes);
}

static void store_columns(const System *system, const Tensor *matrix, int first) {
    NativeView view = ts_view_of(system->writer, matrix);
    for (int row = 0; row < system->order; row++)
        for (int j = 0; j < ts_dim(matrix, -1); j++)
            ts_write_store(system->writer, &view, index_in(&view, ts_rank(matrix), row, j), 0,
                           system->at[row][first + j]);
}

// Reads the first input, if it is one small matrix.
static bool read_system(System *system, LoopWriter *writer, const Step *step, int64_t sides) {
    const Tensor *matrix = step->tensors[0];
    int64_t order = ts_dim(matrix, -1);
    if (order > MAX_ORDER || sides > MAX_SIDES || matrix->size != order * order || ts_is_half(matrix->dtype))
        return false;
    *system = (System){.writer = writer, .order = (int)order, .columns = (int)(order + sides)};
    read_columns(system, matrix, 0);
    return true;
}

// An inverse has no second input, and solves for the identity.
bool ts_inline_solve(LoopWriter *writer, const Step *step) {
    const Tensor *out = step->out;
    int64_t order = ts_dim(out, -2);
    int64_t sides = ts_dim(out, -1);
    System system;
    if (out->size != order * sides || !read_system(&system, writer, step, sides))
        return false;
    if (step->input_count == 2)
        read_columns(&system, step->tensors[1], system.order);
    for (int row = 0; step->input_count == 1 && row < order; row++)
        for (int j = 0; j < order; j++)
            system.at[row][order + j] = number(&system, row == j);

    MatrixForm form = ((const SystemAttrs *)step->call.attrs)->form;
    if (form == FORM_FULL)
        eliminate(&system);
    substitute(&system, form == FORM_LOWER);
    store_columns(&system, out, system.order);
    write_fallback_unless(&system, solutions_hold(&system));
    return true;
}

static void store_scalar(LoopWriter *writer, const Tensor *slot, NativeValue value) {
    NativeView view = ts_view_of(writer, slot);
    ts_write_store(writer, &view, view.start, 0, value);
}

// With two results, they are the sign and the logarithm of the magnitude.
bool ts_inline_determinant(LoopWriter *writer, const Step *step) {
    System system;
    if (!read_system(&system, writer, step, 0))
        return false;
    eliminate(&system);
    NativeValue product = system.sign;
    NativeValue holds = ts_write_number(writer, TS_BOOL, product.lanes, true);
    for (int row = 0; row < system.order; row++) {
        product = ts_write_binary(writer, IR_MUL, product, system.at[row][row]);
        holds = ts_write_binary(writer, IR_AND, holds, is_moderate(&system, magnitude(&system, product)));
    }
    Tensor *const *results = ts_step_outputs(step);
    store_scalar(writer, results[0], step->output_count == 1 ? product : ts_write_unary(writer, IR_SIGN, product));
    if (step->output_count == 2)
        store_scalar(writer, results[1], ts_write_unary(writer, IR_LOG, magnitude(&system, product)));
    write_fallback_unless(&system, holds);
    return true;
}

// A matrix that is not positive definite leaves 0 or NaN on the diagonal.
bool ts_inline_cholesky(LoopWriter *writer, const Step *step) {
    System system;
    if (!read_system(&system, writer, step, 0))
        return false;
    for (int row = 0; row < system.order; row++) {
        NativeValue *own = system.at[row];
        for (int j = 0; j <= row; j++) {
            for (int k = 0; k < j; k++)
                own[j] = less_product(&system, own[j], own[k], system.at[j][k]);
            own[j] = j == row ? ts_write_unary(writer, IR_SQRT, own[j])
                              : ts_write_binary(writer, IR_DIV, own[j], system.at[j][j]);
        }
        for (int j = row + 1; j < system.order; j++)
            own[j] = number(&system, 0);
    }
    store_columns(&system, step->out, 0);
    write_fallback_unless(&system, ts_write_number(writer, TS_BOOL, writer->lanes, true));
    return true;
}
