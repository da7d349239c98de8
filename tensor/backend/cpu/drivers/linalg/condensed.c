// Each step needs the product of all that remains with one vector, which only reads. The rest is products of blocks.
#include "tensor/backend/cpu/drivers/linalg/condensed.h"

#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"

enum {
    TASK_ELEMENTS = 1 << 16, // of the matrix, that are worth a task in a product with a vector
    UPDATED_ROWS = 48,       // by one task
    MIN_SEGMENT = 256,       // of each row, that a task reads
    SQUARE = 16,             // A symmetric matrix has both triangles of the squares of this side on its diagonal.
    MAX_SHARES = 16,
};

// While a matrix fits the cache, correcting for the changes that were put off costs more than making them.
static int64_t most_deferred(RowBlock columns) {
    return columns.rows * columns.columns <= 1 << 15 ? 8 : 24;
}

static int64_t share_count(int64_t order) {
    return ts_clamp(order * order / 2 / TASK_ELEMENTS, 1, MAX_SHARES);
}

static Condensed reserve_common(RowsLayout *layout, RowBlock columns) {
    Condensed c = {.columns = columns};
    c.diagonal = ts_reserve_rows(layout, 1, columns.rows).data;
    c.beside = ts_reserve_rows(layout, 1, columns.rows).data;
    c.terms = ts_reserve_rows(layout, most_deferred(columns), columns.columns);
    c.factors = ts_reserve_rows(layout, most_deferred(columns), columns.rows);
    c.overlaps = ts_reserve_rows(layout, 1, most_deferred(columns));
    return c;
}

Condensed ts_reserve_bidiagonal(RowsLayout *layout, RowBlock columns) {
    int64_t k = columns.rows;
    assert(k <= columns.columns);
    Condensed c = reserve_common(layout, columns);
    c.left = ts_reserve_reflections(layout, columns, k, 0);
    RowBlock rows = ts_reserve_rows(layout, k - 1, k);
    c.right = ts_reserve_reflections(layout, rows, k - 1, 1);
    return c;
}

Condensed ts_reserve_tridiagonal(RowsLayout *layout, RowBlock columns) {
    int64_t n = columns.rows;
    assert(n == columns.columns);
    Condensed c = reserve_common(layout, columns);
    c.left = ts_reserve_reflections(layout, columns, n - 1, 1);
    c.shares = ts_reserve_rows(layout, share_count(n), n);
    return c;
}

typedef struct {
    const DenseProblem *problem;
    const Condensed *c;
    int64_t next;     // the first row and column that are still to be condensed
    int64_t deferred; // how many terms there are
    RowBlock vector, product;
    int64_t per_task, tasks;
} Condensing;

// A column of a block, as weights for rows.
static Matrix weights_in(const DenseProblem *p, RowBlock x, int64_t column) {
    return (Matrix){ts_block_element(p, x, 0, column), x.pitch, 0};
}

static Matrix weights_from(const DenseProblem *p, RowBlock vector, int64_t first) {
    return (Matrix){ts_block_element(p, vector, 0, first), 1, 0};
}

static RowBlock elements_of(const DenseProblem *p, RowBlock vector, int64_t first, int64_t count) {
    return (RowBlock){ts_block_element(p, vector, 0, first), 0, 1, count};
}

// ---- The changes that are put off

// Subtracts from a vector the weighted terms or factors, from a position on.
static void subtract_deferred(const Condensing *s, RowBlock vector, Matrix weights, RowBlock rows, int64_t position) {
    const DenseProblem *p = s->problem;
    RowBlock tails = ts_row_tails(p, ts_some_rows(p, rows, 0, s->deferred), position);
    p->loops->add_combination(ts_row_tails(p, vector, position).data, -1, weights, tails);
}

static void update_column(const Condensing *s, int64_t j) {
    const Condensed *c = s->c;
    subtract_deferred(s, ts_one_row(s->problem, c->columns, j), weights_in(s->problem, c->factors, j), c->terms, j);
}

// Makes the product one with the matrix as it should be, and divides it. The vector is 0 before `position`, and as long
// as the rows of `met`, which is either the terms or the factors.
static void correct_product(const Condensing *s, RowBlock met, RowBlock others, int64_t position, double divisor) {
    const DenseProblem *p = s->problem;
    RowBlock overlaps = elements_of(p, s->c->overlaps, 0, s->deferred);
    ts_clear_rows(p, s->c->overlaps);
    RowBlock tails = ts_row_tails(p, ts_some_rows(p, met, 0, s->deferred), position);
    ts_add_row_dots(p, overlaps, ts_row_tails(p, s->vector, position), tails);
    subtract_deferred(s, s->product, weights_from(p, overlaps, 0), others, s->next);
    memset(s->product.data, 0, (size_t)s->next * p->bytes);
    ts_divide_row(p, ts_row_tails(p, s->product, s->next), divisor);
}

static void start_product(Condensing *s, RowBlock vector, RowBlock list) {
    s->vector = vector;
    s->product = ts_one_row(s->problem, list, s->deferred);
    ts_clear_rows(s->problem, s->product);
}

static void copy_into(const Condensing *s, RowBlock list, int64_t i, RowBlock vector) {
    assert(list.pitch == vector.pitch);
    memcpy(ts_block_element(s->problem, list, i, 0), vector.data, (size_t)list.pitch * s->problem->bytes);
}

static void update_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Condensing *s = context;
    const DenseProblem *p = s->problem;
    const Condensed *c = s->c;
    int64_t first = s->next + task * UPDATED_ROWS;
    bool is_symmetric = c->shares.rows > 0;
    int64_t position = is_symmetric ? first / SQUARE * SQUARE : s->next;
    RowBlock rows = ts_row_tails(p, ts_some_rows(p, c->columns, first, first + UPDATED_ROWS), position);
    Matrix factors = {ts_block_element(p, c->factors, 0, first), 1, c->factors.pitch};
    ts_subtract_from_rows(p, rows, factors, ts_row_tails(p, c->terms, position));
}

static void update_if_full(Condensing *s) {
    if (s->deferred < s->c->terms.rows)
        return;
    RowBlock columns = s->c->columns;
    int64_t remaining = columns.rows - s->next;
    int threads = remaining * columns.columns >= TASK_ELEMENTS / 2 ? TS_MAX_THREADS : 1;
    ts_parallel_among(threads, ts_pieces(remaining, UPDATED_ROWS), update_task, s);
    s->deferred = 0;
}

// ---- Two diagonals

static void dots_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Condensing *s = context;
    const DenseProblem *p = s->problem;
    int64_t first = s->next + task * s->per_task;
    RowBlock rows = ts_row_tails(p, ts_some_rows(p, s->c->columns, first, first + s->per_task), s->next - 1);
    ts_add_row_dots(p, elements_of(p, s->product, first, rows.rows), ts_row_tails(p, s->vector, s->next - 1), rows);
}

static void reflect_from_left(Condensing *s, int64_t j) {
    const DenseProblem *p = s->problem;
    const Condensed *c = s->c;
    start_product(s, ts_one_row(p, c->left.vectors, j), c->factors);
    s->per_task = 4 * ts_pieces(TASK_ELEMENTS / 4, c->columns.columns - j);
    ts_parallel(ts_pieces(c->columns.rows - s->next, s->per_task), dots_task, s);
    correct_product(s, c->terms, c->factors, j, ts_reflection_divisor(p, &c->left, j));
    copy_into(s, c->terms, s->deferred++, s->vector);
}

// Puts row j of the matrix where its reflection will be.
static void gather_row(const Condensing *s, int64_t j) {
    const DenseProblem *p = s->problem;
    const Condensed *c = s->c;
    RowBlock row = ts_one_row(p, c->right.vectors, j);
    ts_clear_rows(p, row);
    Matrix across = {ts_block_element(p, c->columns, s->next, j), 0, c->columns.pitch};
    p->loops->copy(elements_of(p, row, s->next, row.columns - s->next), across);
    subtract_deferred(s, row, weights_in(p, c->terms, j), c->factors, s->next);
}

static void combination_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Condensing *s = context;
    const DenseProblem *p = s->problem;
    int64_t position = s->next + task * s->per_task;
    RowBlock segment = ts_row_tails(p, ts_some_rows(p, s->c->columns, s->next, s->c->columns.rows), position);
    if (task < s->tasks - 1)
        segment.columns = s->per_task;
    void *sums = ts_row_tails(p, s->product, position).data;
    p->loops->add_combination(sums, 1, weights_from(p, s->vector, s->next), segment);
}

static void reflect_from_right(Condensing *s, int64_t j) {
    const DenseProblem *p = s->problem;
    const Condensed *c = s->c;
    start_product(s, ts_one_row(p, c->right.vectors, j), c->terms);
    s->per_task = MIN_SEGMENT * ts_pieces(TASK_ELEMENTS / MIN_SEGMENT, c->columns.rows - s->next);
    s->tasks = ts_pieces(c->columns.columns - s->next, s->per_task);
    ts_parallel(s->tasks, combination_task, s);
    correct_product(s, c->factors, c->terms, s->next, ts_reflection_divisor(p, &c->right, j));
    copy_into(s, c->factors, s->deferred++, s->vector);
}

void ts_bidiagonalise(const DenseProblem *problem, const Condensed *c) {
    Condensing s = {.problem = problem, .c = c};
    for (int64_t j = 0; !ts_interrupt_requested(); j++) {
        update_column(&s, j);
        ts_dense_set(problem, c->diagonal, j, ts_append_reflection(problem, &c->left, j));
        s.next = j + 1;
        if (s.next == c->columns.rows)
            return;
        reflect_from_left(&s, j);
        gather_row(&s, j);
        ts_dense_set(problem, c->beside, j, ts_append_reflection(problem, &c->right, j));
        reflect_from_right(&s, j);
        update_if_full(&s);
    }
}

// ---- Three diagonals

void ts_load_symmetric(const DenseProblem *problem, const Condensed *c, Matrix a) {
    RowBlock x = c->columns;
    ts_load_rows(problem, x, ts_matrix_transposed(a));
    for (int64_t i = 0; i < x.rows && !ts_interrupt_requested(); i++) {
        int64_t corner = i / SQUARE * SQUARE;
        RowBlock row = ts_one_row(problem, x, i);
        memset(row.data, 0, (size_t)corner * problem->bytes);
        Matrix mirrored = {ts_block_element(problem, x, corner, i), 0, x.pitch};
        problem->loops->copy(elements_of(problem, row, corner, i - corner), mirrored);
    }
}

// A strip of rows stands for the columns below it too. The tasks take the strips in turn, which evens out their work.
static void symmetric_product_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Condensing *s = context;
    const DenseProblem *p = s->problem;
    RowBlock x = s->c->columns;
    RowBlock share = ts_one_row(p, s->c->shares, task);
    ts_clear_rows(p, share);
    int64_t top = (s->next / SQUARE + task) * SQUARE;
    for (; top < x.rows && !ts_interrupt_requested(); top += s->tasks * SQUARE) {
        int64_t first = ts_max(top, s->next);
        int64_t below = top + SQUARE;
        RowBlock strip = ts_some_rows(p, x, first, below);
        RowBlock dots = elements_of(p, share, first, strip.rows);
        ts_add_row_dots(p, dots, ts_row_tails(p, s->vector, first), ts_row_tails(p, strip, first));
        if (below < x.rows)
            p->loops->add_combination(ts_block_element(p, share, 0, below), 1, weights_from(p, s->vector, first),
                                      ts_row_tails(p, strip, below));
    }
}

// Adds to the product some rows, each times the same number.
static void add_to_product(const Condensing *s, double weight, RowBlock rows) {
    const DenseProblem *p = s->problem;
    ts_dense_set(p, s->c->overlaps.data, 0, weight);
    void *sums = ts_row_tails(p, s->product, s->next).data;
    p->loops->add_combination(sums, 1, (Matrix){s->c->overlaps.data, 0, 0}, ts_row_tails(p, rows, s->next));
}

// With y = a v / d and w = y - (y·v / 2 d) v, the matrix loses v wᵀ + w vᵀ.
static void reflect_from_both_sides(Condensing *s, int64_t j) {
    const DenseProblem *p = s->problem;
    const Condensed *c = s->c;
    double divisor = ts_reflection_divisor(p, &c->left, j);
    start_product(s, ts_one_row(p, c->left.vectors, j), c->factors);
    s->tasks = share_count(c->columns.rows - s->next);
    ts_parallel(s->tasks, symmetric_product_task, s);
    add_to_product(s, 1, ts_some_rows(p, c->shares, 0, s->tasks));
    correct_product(s, c->terms, c->factors, s->next, divisor);
    RowBlock overlap = elements_of(p, c->overlaps, 0, 1);
    ts_clear_rows(p, c->overlaps);
    ts_add_row_dots(p, overlap, ts_row_tails(p, s->product, s->next), ts_row_tails(p, s->vector, s->next));
    add_to_product(s, -creal(ts_dense_get(p, overlap.data, 0)) / (2 * divisor), s->vector);
    copy_into(s, c->terms, s->deferred, s->vector);
    copy_into(s, c->terms, s->deferred + 1, s->product);
    copy_into(s, c->factors, s->deferred + 1, s->vector);
    s->deferred += 2;
}

void ts_tridiagonalise(const DenseProblem *problem, const Condensed *c) {
    Condensing s = {.problem = problem, .c = c};
    for (int64_t j = 0; !ts_interrupt_requested(); j++) {
        update_column(&s, j);
        ts_dense_set(problem, c->diagonal, j, ts_dense_at(problem, ts_block_matrix(c->columns), j, j));
        s.next = j + 1;
        if (s.next == c->columns.rows)
            return;
        ts_dense_set(problem, c->beside, j, ts_append_reflection(problem, &c->left, j));
        reflect_from_both_sides(&s, j);
        update_if_full(&s);
    }
}
