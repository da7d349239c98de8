#include "tensor/backend/cpu/drivers/linalg/wide.h"

#include <math.h>

void ts_size_for_wide(DenseProblem *problem) {
    problem->a_length = (int64_t)problem->n * (problem->n + 1) * (int64_t)(sizeof(Wide) / problem->bytes);
    problem->ints_length = problem->n;
}

WideMatrix ts_widened(const DenseProblem *problem, const DenseWorkspace *space) {
    int64_t n = problem->n;
    Wide *a = (Wide *)(void *)space->a;
    WideMatrix m = {n, ts_is_complex(problem->dtype), a, a + n * n, space->ints};
    for (int64_t j = 0; j < n && !ts_interrupt_requested(); j++)
        for (int64_t i = 0; i < n; i++)
            *ts_wide_at(&m, i, j) = ts_dense_at(problem, space->given, i, j);
    return m;
}

static long double magnitude(Wide x) {
    return fabsl(creall(x)) + fabsl(cimagl(x));
}

// y -= factor * x, for the elements from `first` to before `end`.
static void subtract_multiple(const WideMatrix *m, Wide *y, Wide factor, const Wide *x, int64_t first, int64_t end) {
    if (factor == 0 || ts_interrupt_requested())
        return;
    if (m->is_complex) {
        for (int64_t i = first; i < end; i++)
            y[i] -= factor * x[i];
        return;
    }
    for (int64_t i = first; i < end; i++)
        y[i] -= creall(factor) * creall(x[i]);
}

static void exchange(Wide *a, Wide *b) {
    Wide kept = *a;
    *a = *b;
    *b = kept;
}

static int64_t choose_pivot(const WideMatrix *m, int64_t j) {
    int64_t best = j;
    for (int64_t i = j + 1; i < m->n; i++)
        if (magnitude(*ts_wide_at(m, i, j)) > magnitude(*ts_wide_at(m, best, j)))
            best = i;
    return best;
}

int ts_wide_factor(WideMatrix *m) {
    int sign = 1;
    for (int64_t j = 0; j < m->n; j++) {
        m->pivots[j] = (int)j;
        if (ts_interrupt_requested())
            continue;
        m->pivots[j] = (int)choose_pivot(m, j);
        if (m->pivots[j] != j)
            sign = -sign;
        for (int64_t k = 0; k < m->n; k++)
            exchange(ts_wide_at(m, j, k), ts_wide_at(m, m->pivots[j], k));
        Wide *multipliers = ts_wide_at(m, 0, j);
        if (multipliers[j] == 0)
            continue;
        for (int64_t i = j + 1; i < m->n; i++)
            multipliers[i] /= multipliers[j];
        for (int64_t k = j + 1; k < m->n; k++)
            subtract_multiple(m, ts_wide_at(m, 0, k), *ts_wide_at(m, j, k), multipliers, j + 1, m->n);
    }
    return sign;
}

bool ts_wide_has_zero_pivot(const WideMatrix *m) {
    for (int64_t j = 0; j < m->n; j++)
        if (*ts_wide_at(m, j, j) == 0)
            return true;
    return false;
}

void ts_wide_solve_triangle(WideMatrix *m, bool lower) {
    for (int64_t step = 0; step < m->n; step++) {
        int64_t j = lower ? step : m->n - 1 - step;
        m->column[j] /= *ts_wide_at(m, j, j);
        if (lower)
            subtract_multiple(m, m->column, m->column[j], ts_wide_at(m, 0, j), j + 1, m->n);
        else
            subtract_multiple(m, m->column, m->column[j], ts_wide_at(m, 0, j), 0, j);
    }
}

// Applies l⁻¹ pᵀ.
static void eliminate(WideMatrix *m) {
    for (int64_t j = 0; j < m->n; j++)
        exchange(&m->column[j], &m->column[m->pivots[j]]);
    for (int64_t j = 0; j < m->n; j++)
        subtract_multiple(m, m->column, m->column[j], ts_wide_at(m, 0, j), j + 1, m->n);
}

void ts_wide_solve_factored(WideMatrix *m) {
    eliminate(m);
    ts_wide_solve_triangle(m, false);
}

// Back substitution without dividing, so that a pivot may be 0. Each step multiplies the equations that remain by its
// pivot. Element j is then short of det(u) times the solution by the pivots before it.
void ts_wide_times_adjugate(WideMatrix *m) {
    eliminate(m);
    for (int64_t j = m->n - 1; j > 0 && !ts_interrupt_requested(); j--) {
        for (int64_t i = 0; i < j; i++)
            m->column[i] *= *ts_wide_at(m, j, j);
        subtract_multiple(m, m->column, m->column[j], ts_wide_at(m, 0, j), 0, j);
    }
    Wide earlier = 1;
    for (int64_t j = 0; j < m->n; j++) {
        m->column[j] *= earlier;
        earlier *= *ts_wide_at(m, j, j);
    }
}
