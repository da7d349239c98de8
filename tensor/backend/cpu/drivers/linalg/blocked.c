#include "tensor/backend/cpu/drivers/linalg/blocked.h"

#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/rows.h"

enum {
    SLICE_ROWS = 768,      // of a product, between two looks at the request to stop
    SUBSTITUTED_ROWS = 96, // that are solved for together
    MAX_SIDE_BYTES = 512,  // of a row of the right-hand sides that are solved for together
    TASK_WORK = 1 << 18,   // multiplications that are worth a task
    MIN_SHARED_ORDER = 96, // below which threads would mostly wait for each other
    MIN_ONE_SIDE_ORDER = 64,
    STRIP_ROWS = 16, // of a triangle with one right-hand side: whole vectors of any width
};

typedef struct {
    const LinalgLoops *loops;
    int64_t n, bytes;
    Matrix given;
    char *a;
    int64_t width, blocks; // of columns
    int64_t step;          // the block whose factors are being applied to those on its right
    int *pivots;
    bool failed;
    char *out;
} Factoring;

// Narrow blocks keep the serial work short, and wide ones pass over a large matrix less often. The width is whole cache
// lines, and the last block is padded to it.
static int64_t block_width(const DenseProblem *p) {
    if (p->n < MIN_SHARED_ORDER)
        return ts_whole_lines(p->n * (int64_t)p->bytes) / (int64_t)p->bytes;
    if (p->n < 640)
        return 256 / (int64_t)p->bytes;
    if (p->n < 1536)
        return 64;
    return 128;
}

int64_t ts_blocked_length(const DenseProblem *problem) {
    int64_t width = block_width(problem);
    return ts_pieces(problem->n, width) * width * problem->n;
}

int64_t ts_blocked_position(const DenseProblem *problem, int64_t i, int64_t j) {
    int64_t width = block_width(problem);
    int64_t left = j < width ? 0 : j / width * width;
    return left * problem->n + i * width + j - left;
}

static Factoring factoring_in(const DenseProblem *p, const DenseWorkspace *space) {
    int64_t width = block_width(p);
    return (Factoring){.loops = p->loops,
                       .n = p->n,
                       .bytes = (int64_t)p->bytes,
                       .given = space->given,
                       .a = space->a,
                       .width = width,
                       .blocks = ts_pieces(p->n, width),
                       .pivots = space->ints};
}

// The rows from `top` to before `bottom` of a block of columns.
static RowBlock part_of(const Factoring *f, int64_t block, int64_t top, int64_t bottom) {
    char *data = f->a + (block * f->n + top) * f->width * f->bytes;
    return (RowBlock){data, f->width, ts_min(bottom, f->n) - top, ts_min(f->width, f->n - block * f->width)};
}

static RowBlock square_at(const Factoring *f, int64_t row_block, int64_t block) {
    return part_of(f, block, row_block * f->width, (row_block + 1) * f->width);
}

// c -= a b, in slices of the rows and of the terms.
static void subtract_product(const LinalgLoops *loops, int64_t bytes, RowBlock c, Matrix a, RowBlock b) {
    for (int64_t i = 0; i < c.rows; i += SLICE_ROWS) {
        RowBlock rows = ts_block_part(c, i, 0, ts_min(SLICE_ROWS, c.rows - i), c.columns, bytes);
        for (int64_t k = 0; k < b.rows && !ts_interrupt_requested(); k += SLICE_ROWS) {
            RowBlock terms = ts_block_part(b, k, 0, ts_min(SLICE_ROWS, b.rows - k), b.columns, bytes);
            loops->subtract_product(rows, ts_matrix_from(a, i, k, bytes), terms);
        }
    }
}

// Each step applies one factored block to all those on its right. Its first task also factors the next block, so that
// this serial work goes on beside the other tasks.
static void run_steps(Factoring *f, Task load, Task update) {
    bool ok = ts_parallel(f->blocks, load, f);
    for (f->step = 0; ok && !f->failed && f->step < f->blocks - 1; f->step++)
        ok = ts_parallel(f->blocks - 1 - f->step, update, f);
}

// ---- LU

static void factor_panel(const Factoring *f, int64_t block) {
    int64_t top = block * f->width;
    RowBlock panel = part_of(f, block, top, f->n);
    f->loops->factor_lu(panel, f->pivots + top);
    for (int64_t i = top; i < top + panel.columns; i++)
        f->pivots[i] += (int)top;
}

static void load_for_lu(void *context, int64_t block, int worker) {
    (void)worker;
    const Factoring *f = context;
    f->loops->copy_padded(part_of(f, block, 0, f->n), ts_matrix_from(f->given, 0, block * f->width, f->bytes));
    if (block == 0)
        factor_panel(f, 0);
}

static void update_for_lu(void *context, int64_t task, int worker) {
    (void)worker;
    const Factoring *f = context;
    int64_t block = f->step + 1 + task;
    int64_t top = f->step * f->width;
    int64_t below = top + f->width;
    f->loops->exchange_rows(part_of(f, block, 0, f->n), f->pivots, top, below);
    RowBlock u = square_at(f, f->step, block);
    f->loops->substitute(ts_block_matrix(square_at(f, f->step, f->step)), true, u);
    Matrix l = ts_block_matrix(part_of(f, f->step, below, f->n));
    subtract_product(f->loops, f->bytes, part_of(f, block, below, f->n), l, u);
    if (task == 0)
        factor_panel(f, block);
}

// The multipliers of a block stay in the order that its own exchanges left, so a solver takes the two in turn.
void ts_blocked_lu(const DenseProblem *problem, const DenseWorkspace *space) {
    Factoring f = factoring_in(problem, space);
    run_steps(&f, load_for_lu, update_for_lu);
}

double ts_blocked_largest(const DenseProblem *problem, const DenseWorkspace *space) {
    Factoring f = factoring_in(problem, space);
    double largest = 0;
    for (int64_t block = 0; block < f.blocks && !ts_interrupt_requested(); block++)
        largest = fmax(largest, f.loops->largest(part_of(&f, block, 0, (block + 1) * f.width)));
    return largest;
}

// ---- Cholesky. The workspace has the transpose, whose rows are what the kernels want.

static void load_for_cholesky(void *context, int64_t block, int worker) {
    (void)worker;
    Factoring *f = context;
    Matrix rows = ts_matrix_from(f->given, block * f->width, 0, f->bytes);
    f->loops->copy_padded(part_of(f, block, 0, (block + 1) * f->width), ts_matrix_transposed(rows));
    if (block == 0)
        f->failed = !f->loops->factor_cholesky(square_at(f, 0, 0));
}

// Finishes one square of a block of columns, from all those above it.
static void update_for_cholesky(void *context, int64_t task, int worker) {
    (void)worker;
    Factoring *f = context;
    int64_t block = f->step + 1 + task;
    int64_t top = f->step * f->width;
    RowBlock u = square_at(f, f->step, block);
    subtract_product(f->loops, f->bytes, u, ts_block_transposed(part_of(f, f->step, 0, top)),
                     part_of(f, block, 0, top));
    f->loops->substitute(ts_block_transposed(square_at(f, f->step, f->step)), false, u);
    RowBlock diagonal = square_at(f, block, block);
    f->loops->subtract_product(diagonal, ts_block_transposed(u), u);
    if (task == 0)
        f->failed = !f->loops->factor_cholesky(diagonal);
}

static void store_cholesky(void *context, int64_t block, int worker) {
    (void)worker;
    const Factoring *f = context;
    int64_t n = f->n;
    int64_t top = block * f->width;
    RowBlock u = part_of(f, block, 0, top + f->width);
    f->loops->copy((RowBlock){f->out + top * n * f->bytes, n, u.columns, u.rows}, ts_block_transposed(u));
    for (int64_t i = top; i < u.rows; i++)
        memset(f->out + (i * n + i + 1) * f->bytes, 0, (size_t)((n - i - 1) * f->bytes));
}

bool ts_blocked_cholesky(const DenseProblem *problem, const DenseWorkspace *space, char *out) {
    Factoring f = factoring_in(problem, space);
    f.out = out;
    run_steps(&f, load_for_cholesky, update_for_cholesky);
    if (f.failed)
        return false;
    ts_parallel(f.blocks, store_cholesky, &f);
    return true;
}

// ---- Substitution. Each task takes some right-hand sides all the way.

typedef struct {
    const DenseProblem *problem;
    const DenseWorkspace *space;
    int64_t bytes, sides;
    int64_t width, pitch; // of the sides that are solved for together
    int64_t per_task, tasks;
    MatrixForm form;
    Matrix b;
    char *out;
} Substitution;

static Substitution plan_substitution(const DenseProblem *p, int64_t sides) {
    Substitution s = {.problem = p, .bytes = (int64_t)p->bytes, .sides = sides};
    int64_t widest = MAX_SIDE_BYTES / s.bytes;
    if (sides <= 4 * widest)
        widest /= 2;
    s.width = ts_min(sides, widest);
    s.pitch = ts_whole_lines(s.width * s.bytes) / s.bytes;
    s.per_task = s.width * ts_pieces(TASK_WORK, s.width * p->n * p->n);
    s.tasks = ts_pieces(sides, s.per_task);
    return s;
}

int64_t ts_substitution_length(const DenseProblem *problem, int64_t sides) {
    Substitution s = plan_substitution(problem, sides);
    return ts_scratch_areas(s.tasks) * s.pitch * problem->n;
}

static RowBlock rows_of(const Substitution *s, RowBlock x, int64_t top, int64_t bottom) {
    return ts_block_part(x, top, 0, ts_min(bottom, x.rows) - top, x.columns, s->bytes);
}

static void solve_lower(const Substitution *s, Matrix l, RowBlock x) {
    const LinalgLoops *loops = s->problem->loops;
    for (int64_t top = 0; top < x.rows && !ts_interrupt_requested(); top += SUBSTITUTED_ROWS) {
        RowBlock rows = rows_of(s, x, top, top + SUBSTITUTED_ROWS);
        subtract_product(loops, s->bytes, rows, ts_matrix_from(l, top, 0, s->bytes), rows_of(s, x, 0, top));
        loops->substitute(ts_matrix_from(l, top, top, s->bytes), false, rows);
    }
}

// From its last element backwards, an upper triangle is a lower one.
static void solve_upper(const Substitution *s, Matrix u, RowBlock x) {
    Matrix corner = ts_matrix_from(u, x.rows - 1, x.rows - 1, s->bytes);
    RowBlock backwards = ts_block_part(x, x.rows - 1, 0, x.rows, x.columns, s->bytes);
    backwards.pitch = -x.pitch;
    solve_lower(s, (Matrix){corner.data, -u.row, -u.column}, backwards);
}

// Repeats on x what the factorisation did to the rows of the matrix, and then substitutes backwards. While the rows to
// subtract are 0 there is nothing to do, which spares a quarter of the work for the identity.
static void solve_factored(const Substitution *s, RowBlock x, bool skips_zeros) {
    Factoring f = factoring_in(s->problem, s->space);
    for (int64_t block = 0; block < f.blocks && !ts_interrupt_requested(); block++) {
        int64_t top = block * f.width;
        RowBlock rows = rows_of(s, x, top, top + f.width);
        int64_t below = top + rows.rows;
        f.loops->exchange_rows(x, f.pivots, top, below);
        skips_zeros = skips_zeros && f.loops->largest(rows) == 0;
        if (skips_zeros)
            continue;
        f.loops->substitute(ts_block_matrix(square_at(&f, block, block)), true, rows);
        Matrix l = ts_block_matrix(part_of(&f, block, below, f.n));
        subtract_product(f.loops, f.bytes, rows_of(s, x, below, f.n), l, rows);
    }
    for (int64_t block = f.blocks - 1; block >= 0; block--) {
        int64_t top = block * f.width;
        RowBlock rows = rows_of(s, x, top, top + f.width);
        solve_upper(s, ts_block_matrix(square_at(&f, block, block)), rows);
        subtract_product(f.loops, f.bytes, rows_of(s, x, 0, top), ts_block_matrix(part_of(&f, block, 0, top)), rows);
    }
}

static RowBlock scratch_for(const Substitution *s, int64_t task, int worker, int64_t left) {
    int64_t n = s->problem->n;
    char *data = s->space->b + (int64_t)ts_scratch_area(s->tasks, task, worker) * s->pitch * n * s->bytes;
    return (RowBlock){data, s->pitch, n, ts_min(s->width, s->sides - left)};
}

static void solve_task(void *context, int64_t task, int worker) {
    const Substitution *s = context;
    const DenseProblem *p = s->problem;
    for (int64_t left = task * s->per_task; left < ts_min((task + 1) * s->per_task, s->sides); left += s->width) {
        RowBlock x = scratch_for(s, task, worker, left);
        p->loops->copy_padded(x, ts_matrix_from(s->b, 0, left, s->bytes));
        switch (s->form) {
        case FORM_LOWER: solve_lower(s, s->space->given, x); break;
        case FORM_UPPER: solve_upper(s, s->space->given, x); break;
        default: solve_factored(s, x, false); break;
        }
        p->loops->copy((RowBlock){s->out + left * s->bytes, s->sides, x.rows, x.columns}, ts_block_matrix(x));
    }
}

// ---- With one right-hand side, vectors lie along the triangle instead. The side is solved in the result itself.

static char *unknown_at(const Substitution *s, int64_t i) {
    return s->out + i * s->bytes;
}

// Subtracts from some elements the products of their rows of the triangle with the elements that are known.
static void subtract_known(const Substitution *s, int64_t top, int64_t height, int64_t first, int64_t count) {
    const DenseProblem *p = s->problem;
    Matrix a = ts_matrix_from(s->space->given, top, first, s->bytes);
    RowBlock dots = {s->space->b, 0, 1, height};
    memset(dots.data, 0, (size_t)(height * s->bytes));
    ts_add_row_dots(p, dots, (RowBlock){unknown_at(s, first), 0, 1, count},
                    (RowBlock){(void *)a.data, a.row, height, count});
    for (int64_t i = 0; i < height; i++)
        ts_dense_set(p, s->out, top + i, ts_dense_get(p, s->out, top + i) - ts_dense_get(p, dots.data, i));
}

// Subtracts from the elements that are not known some columns of the triangle, times their elements.
static void subtract_from_unknown(const Substitution *s, int64_t top, int64_t height, int64_t first, int64_t count) {
    Matrix a = ts_matrix_from(s->space->given, first, top, s->bytes);
    RowBlock columns = {(void *)a.data, a.column, height, count};
    s->problem->loops->add_combination(unknown_at(s, first), -1, (Matrix){unknown_at(s, top), 1, 0}, columns);
}

static void solve_on_diagonal(const Substitution *s, int64_t top, int64_t height) {
    const LinalgLoops *loops = s->problem->loops;
    Matrix triangle = ts_matrix_from(s->space->given, top, top, s->bytes);
    RowBlock elements = {unknown_at(s, top), 1, height, 1};
    RowBlock x = {s->space->b, s->pitch, height, 1};
    loops->copy_padded(x, ts_block_matrix(elements));
    if (s->form == FORM_LOWER)
        solve_lower(s, triangle, x);
    else
        solve_upper(s, triangle, x);
    loops->copy(elements, ts_block_matrix(x));
}

// The triangle has no padding, so the one short strip comes where no kernel runs along it: last or first.
static void solve_one_side(const Substitution *s) {
    ts_last_dense_way = BY_STRIPS;
    int64_t n = s->problem->n;
    bool is_lower = s->form == FORM_LOWER;
    bool along_rows = s->space->given.column == 1;
    ts_dense_copy(s->problem, s->out, ts_matrix_transposed(s->b), 1, n);
    for (int64_t known = 0, height; known < n && !ts_interrupt_requested(); known += height) {
        height = along_rows ? ts_min(STRIP_ROWS, n - known) : (n - known - 1) % STRIP_ROWS + 1;
        int64_t unknown = n - known - height;
        int64_t top = is_lower ? known : unknown;
        if (along_rows && known > 0)
            subtract_known(s, top, height, is_lower ? 0 : top + height, known);
        solve_on_diagonal(s, top, height);
        if (!along_rows && unknown > 0)
            subtract_from_unknown(s, top, height, is_lower ? top + height : 0, unknown);
    }
}

void ts_blocked_solve(const DenseProblem *problem, const DenseWorkspace *space, MatrixForm form, Matrix b, char *out) {
    Substitution s = plan_substitution(problem, problem->sides);
    s.space = space;
    s.form = form;
    s.b = b;
    s.out = out;
    bool has_adjacent_elements = space->given.column == 1 || space->given.row == 1;
    if (form != FORM_FULL && s.sides == 1 && has_adjacent_elements && problem->n >= MIN_ONE_SIDE_ORDER)
        solve_one_side(&s);
    else
        ts_parallel(s.tasks, solve_task, &s);
}

// ---- Inverses

// The columns of the identity are taken in the order in which their ones become the rows of pivots.
static void invert_task(void *context, int64_t task, int worker) {
    const Substitution *s = context;
    const DenseProblem *p = s->problem;
    const int *order = s->space->ints + p->n;
    for (int64_t left = task * s->per_task; left < ts_min((task + 1) * s->per_task, s->sides); left += s->width) {
        RowBlock x = scratch_for(s, task, worker, left);
        memset(x.data, 0, (size_t)(x.rows * x.pitch * s->bytes));
        for (int64_t j = 0; j < x.columns; j++)
            ts_dense_set(p, x.data, order[left + j] * x.pitch + j, 1);
        solve_factored(s, x, true);
        p->loops->copy((RowBlock){s->out + left * s->bytes, s->sides, x.rows, x.columns}, ts_block_matrix(x));
    }
}

static inline void place_elements(char *to, const char *from, const int *places, int64_t count, int64_t bytes) {
    for (int64_t j = 0; j < count; j++)
        memcpy(to + places[j] * bytes, from + j * bytes, (size_t)bytes);
}

// Puts the columns of some rows back in order.
static void reorder_task(void *context, int64_t task, int worker) {
    const Substitution *s = context;
    int64_t n = s->problem->n;
    const int *order = s->space->ints + n;
    char *copy = scratch_for(s, task, worker, 0).data;
    for (int64_t i = task * s->per_task; i < ts_min((task + 1) * s->per_task, n); i++) {
        char *row = s->out + i * n * s->bytes;
        memcpy(copy, row, (size_t)(n * s->bytes));
        if (s->bytes == sizeof(float))
            place_elements(row, copy, order, n, sizeof(float));
        else
            place_elements(row, copy, order, n, sizeof(double));
    }
}

void ts_blocked_inverse(const DenseProblem *problem, const DenseWorkspace *space, char *out) {
    int *order = space->ints + problem->n;
    for (int i = 0; i < problem->n; i++)
        order[i] = i;
    for (int i = 0; i < problem->n; i++) {
        int kept = order[i];
        order[i] = order[space->ints[i]];
        order[space->ints[i]] = kept;
    }
    Substitution s = plan_substitution(problem, problem->n);
    s.space = space;
    s.out = out;
    if (ts_parallel(s.tasks, invert_task, &s))
        ts_parallel(s.tasks, reorder_task, &s);
}
