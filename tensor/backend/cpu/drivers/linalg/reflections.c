#include "tensor/backend/cpu/drivers/linalg/reflections.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"

enum {
    PANEL = 24,          // reflections that are applied together, and rows that they are applied to together
    WEIGHTS_BYTES = 192, // whole lines for a weight for each of those rows
    TASK_WORK = 1 << 18, // multiplications that are worth a task
    MIN_ELEMENTS = 512,
};

typedef enum { FIRST_TO_LAST, LAST_TO_FIRST } ReflectionOrder;

bool ts_gains_by_reflections(const DenseProblem *problem) {
    return !ts_is_complex(problem->dtype) && (int64_t)problem->m * problem->n >= MIN_ELEMENTS;
}

Reflections ts_reserve_reflections(RowsLayout *layout, RowBlock rows, int64_t count, int64_t offset) {
    rows.rows = count;
    return (Reflections){rows, ts_reserve_rows(layout, count, ts_min(count, PANEL)), offset};
}

static char *product_at(const DenseProblem *p, const Reflections *q, int64_t i, int64_t j) {
    assert(i / PANEL == j / PANEL);
    return ts_block_element(p, q->products, i, j % PANEL);
}

double ts_reflection_divisor(const DenseProblem *problem, const Reflections *q, int64_t j) {
    return creal(ts_dense_get(problem, product_at(problem, q, j, j), 0));
}

// Where the squares are too small to trust, the row is scaled first. That changes only the element that is left.
static double make_reflection(const DenseProblem *p, const Reflections *q, int64_t j) {
    RowBlock v = ts_one_row(p, q->vectors, j);
    int64_t position = j + q->offset;
    double head = creal(ts_dense_get(p, v.data, position));
    memset(v.data, 0, (size_t)(position + 1) * p->bytes);
    ts_clear_rows(p, ts_one_row(p, q->products, j));
    double squares = ts_squares_in_rows(p, v);
    double scale = 1;
    if (squares < ts_least_moderate(p) * ts_least_moderate(p)) {
        double largest = ts_largest_part(p, v.data, v.columns);
        if (largest == 0) {
            ts_dense_set(p, product_at(p, q, j, j), 0, 1);
            return head;
        }
        scale = exp2(logb(fmax(largest, fabs(head))));
        head /= scale;
        ts_divide_row(p, v, scale);
        squares = ts_squares_in_rows(p, v);
    }
    double image = -copysign(sqrt(head * head + squares), head);
    ts_divide_row(p, ts_row_tails(p, v, position), head - image);
    ts_dense_set(p, v.data, position, 1);
    ts_dense_set(p, product_at(p, q, j, j), 0, image / (image - head));
    return image * scale;
}

// Notes the products of the vectors from `middle` to before `end` with those from `first` to before `middle`.
static void note_products(const DenseProblem *p, const Reflections *q, int64_t first, int64_t middle, int64_t end) {
    RowBlock tails = ts_row_tails(p, q->vectors, middle + q->offset);
    RowBlock out = {product_at(p, q, middle, first), q->products.pitch, end - middle, middle - first};
    ts_add_row_dots(p, out, ts_some_rows(p, tails, middle, end), ts_some_rows(p, tails, first, middle));
}

double ts_append_reflection(const DenseProblem *problem, const Reflections *q, int64_t j) {
    double image = make_reflection(problem, q, j);
    note_products(problem, q, j / PANEL * PANEL, j, j + 1);
    return image;
}

// Applies some reflections of one panel. How much of each vector a row loses depends on the reflections that come
// before, so those weights solve a triangular system in the vectors' products.
static void reflect(const DenseProblem *p, const Reflections *q, int64_t first, int64_t end, RowBlock x,
                    ReflectionOrder order) {
    assert(x.rows <= PANEL && x.columns >= q->vectors.columns);
    x.columns = q->vectors.columns;
    x = ts_row_tails(p, x, first + q->offset);
    RowBlock v = ts_row_tails(p, ts_some_rows(p, q->vectors, first, end), first + q->offset);
    alignas(TS_ALIGNMENT) char scratch[PANEL * WEIGHTS_BYTES];
    RowBlock weights = {scratch, WEIGHTS_BYTES / (int)p->bytes, v.rows, x.rows};
    memset(scratch, 0, (size_t)v.rows * WEIGHTS_BYTES);
    ts_add_row_dots(p, weights, v, x);
    if (order == FIRST_TO_LAST) {
        p->loops->substitute((Matrix){product_at(p, q, first, first), q->products.pitch, 1}, false, weights);
    } else {
        int64_t last = first + v.rows - 1;
        RowBlock backwards = {ts_block_element(p, weights, v.rows - 1, 0), -weights.pitch, v.rows, x.rows};
        p->loops->substitute((Matrix){product_at(p, q, last, last), -1, -q->products.pitch}, false, backwards);
    }
    ts_subtract_from_rows(p, x, ts_block_transposed(weights), v);
}

// Threads share out the rows that are reflected.
typedef struct {
    const DenseProblem *problem;
    const Reflections *q;
    RowBlock x;
    int64_t per_task;
    ReflectionOrder order;
    bool is_identity; // whether x starts as one, whose rows the reflections after their own leave alone
    int64_t panel;    // in a factorisation: the first reflection of the panel that is being applied
    RowBlock triangle;
} Reflecting;

static bool share_rows(Reflecting *r, int64_t reflections, Task task) {
    r->per_task = PANEL * ts_pieces(TASK_WORK, 2 * PANEL * reflections * r->q->vectors.columns);
    return ts_parallel(ts_pieces(r->x.rows, r->per_task), task, r);
}

static RowBlock rows_of_task(const Reflecting *r, int64_t task) {
    return ts_some_rows(r->problem, r->x, task * r->per_task, (task + 1) * r->per_task);
}

// ---- Factoring

// Factors the first half of some columns, reflects the second half, and factors that.
static void factor_columns(const Reflecting *r, int64_t first, int64_t end) {
    const DenseProblem *p = r->problem;
    if (end - first == 1) {
        char *column = ts_block_element(p, r->triangle, first, 0);
        ts_clear_rows(p, ts_one_row(p, r->triangle, first));
        memcpy(column, ts_block_element(p, r->q->vectors, first, 0), (size_t)first * p->bytes);
        ts_dense_set(p, column, first, make_reflection(p, r->q, first));
        return;
    }
    int64_t middle = (first + end) / 2;
    factor_columns(r, first, middle);
    reflect(p, r->q, first, middle, ts_some_rows(p, r->q->vectors, middle, end), FIRST_TO_LAST);
    factor_columns(r, middle, end);
    note_products(p, r->q, first, middle, end);
}

static void factor_panel(const Reflecting *r, int64_t first) {
    if (first < r->q->vectors.rows)
        factor_columns(r, first, ts_min(first + PANEL, r->q->vectors.rows));
}

// The first task also factors the next panel, so that this serial work goes on beside the other tasks.
static void update_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Reflecting *r = context;
    RowBlock rows = rows_of_task(r, task);
    for (int64_t top = 0; top < rows.rows; top += PANEL) {
        RowBlock group = ts_some_rows(r->problem, rows, top, top + PANEL);
        reflect(r->problem, r->q, r->panel, r->panel + PANEL, group, FIRST_TO_LAST);
    }
    if (task == 0)
        factor_panel(r, r->panel + PANEL);
}

void ts_factor_qr(const DenseProblem *problem, const Reflections *q, RowBlock columns, RowBlock triangle) {
    assert(q->offset == 0 && q->vectors.data == columns.data);
    Reflecting r = {.problem = problem, .q = q, .triangle = triangle};
    factor_panel(&r, 0);
    for (; r.panel < q->vectors.rows; r.panel += PANEL) {
        int64_t end = ts_min(r.panel + PANEL, q->vectors.rows);
        r.x = ts_some_rows(problem, columns, end, columns.rows);
        if (r.x.rows == 0 || !share_rows(&r, end - r.panel, update_task))
            return;
    }
}

// ---- Multiplying. Each group of rows goes through all the panels while it is in the cache.

static void multiply_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Reflecting *r = context;
    const DenseProblem *p = r->problem;
    RowBlock rows = rows_of_task(r, task);
    for (int64_t top = 0; top < rows.rows; top += PANEL) {
        RowBlock group = ts_some_rows(p, rows, top, top + PANEL);
        int64_t panels = ts_pieces(r->q->vectors.rows, PANEL);
        if (r->is_identity) {
            int64_t own = task * r->per_task + top;
            ts_clear_rows(p, group);
            for (int64_t i = 0; i < group.rows; i++)
                ts_dense_set(p, ts_block_element(p, group, i, own + i), 0, 1);
            panels = own / PANEL + 1;
        }
        for (int64_t i = 0; i < panels; i++) {
            int64_t first = PANEL * (r->order == FIRST_TO_LAST ? i : panels - 1 - i);
            reflect(p, r->q, first, first + PANEL, group, r->order);
        }
    }
}

static void multiply(Reflecting r) {
    if (r.q->vectors.rows > 0)
        share_rows(&r, r.q->vectors.rows, multiply_task);
}

void ts_multiply_by_q(const DenseProblem *problem, const Reflections *q, RowBlock x) {
    multiply((Reflecting){.problem = problem, .q = q, .x = x, .order = LAST_TO_FIRST});
}

void ts_multiply_by_q_transposed(const DenseProblem *problem, const Reflections *q, RowBlock x) {
    multiply((Reflecting){.problem = problem, .q = q, .x = x, .order = FIRST_TO_LAST});
}

void ts_form_q(const DenseProblem *problem, const Reflections *q, RowBlock columns) {
    assert(q->offset == 0 && columns.rows == q->vectors.rows);
    multiply((Reflecting){.problem = problem, .q = q, .x = columns, .order = LAST_TO_FIRST, .is_identity = true});
}
