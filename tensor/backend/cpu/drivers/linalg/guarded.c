// The workspace for long doubles is several times the usual one, so a first pass only finds out whether any matrix
// needs it. The second gives the others the same results again.
#include "tensor/backend/cpu/drivers/linalg/guarded.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "tensor/backend/primitives/linalg.h"

// It stands in for the call's attributes.
typedef struct {
    const GuardedMethod *method;
    const void *attrs;
    bool may_widen;
    atomic_bool *needs_widening;
} Guard;

static bool is_single(const LapackProblem *p) {
    return ts_real_dtype(p->dtype) == TS_F32;
}

static int64_t parts_in(const LapackProblem *p, int64_t count) {
    return ts_is_complex(p->dtype) ? 2 * count : count;
}

double ts_least_normal(const LapackProblem *problem) {
    return is_single(problem) ? FLT_MIN : DBL_MIN;
}

// Without their signs, the bits of floats are in the order of their magnitudes, and those of a NaN come last.
double ts_largest_part(const LapackProblem *problem, const char *data, int64_t count) {
    count = parts_in(problem, count);
    double largest;
    if (is_single(problem)) {
        int32_t most = 0;
        for (int64_t i = 0; i < count; i++) {
            int32_t bits;
            memcpy(&bits, data + i * (int64_t)sizeof bits, sizeof bits);
            bits &= INT32_MAX;
            most = bits > most ? bits : most;
        }
        float single;
        memcpy(&single, &most, sizeof single);
        largest = single;
    } else {
        int64_t most = 0;
        for (int64_t i = 0; i < count; i++) {
            int64_t bits;
            memcpy(&bits, data + i * (int64_t)sizeof bits, sizeof bits);
            most = ts_max(most, bits & INT64_MAX);
        }
        memcpy(&largest, &most, sizeof largest);
    }
    return isnan(largest) ? INFINITY : largest;
}

double ts_least_pivot(const LapackProblem *problem, const char *a) {
    double least = INFINITY;
    for (int64_t i = 0; i < problem->n; i++) {
        double pivot = ts_largest_part(problem, a + (size_t)(i * problem->n + i) * problem->bytes, 1);
        if (pivot < least)
            least = pivot;
    }
    return least;
}

// Whether the product and the quotient of any two elements that are not 0 are normal.
static bool is_moderate(const LapackProblem *p, const char *matrix) {
    double least = sqrt(ts_least_normal(p));
    for (int64_t i = 0; i < (int64_t)p->n * p->n; i++) {
        double x = ts_largest_part(p, matrix + (size_t)i * p->bytes, 1);
        if (x != 0 && (x < least || x > 1 / least))
            return false;
    }
    return true;
}

// The pivots' reciprocals must be normal. A multiplier that underflows is off by a rounding of the least normal number,
// and that times any element must be within a rounding of each pivot. A pivot of 0 must not have come from underflow.
static bool factors_hold(const LapackProblem *p, const char *factors, const char *original) {
    double least_pivot = ts_least_pivot(p, factors);
    if (least_pivot == 0)
        return is_moderate(p, original) && is_moderate(p, factors);
    double largest = ts_largest_part(p, factors, (int64_t)p->n * p->n);
    double least = ts_least_normal(p);
    return largest * least <= 1 && least_pivot >= least && least_pivot >= least * largest;
}

static bool diagonal_holds(const LapackProblem *p, const char *a) {
    double least = ts_least_normal(p);
    for (int64_t i = 0; i < p->n; i++) {
        double pivot = ts_largest_part(p, a + (size_t)(i * p->n + i) * p->bytes, 1);
        if (pivot < least || pivot * least > 1)
            return false;
    }
    return true;
}

static bool is_finite_where_read(const GuardedMethod *method, const LapackProblem *p, const char *a) {
    if (!method->is_triangular)
        return isfinite(ts_largest_part(p, a, (int64_t)p->n * p->n));
    bool lower = ((const SystemAttrs *)p->attrs)->form == FORM_LOWER;
    for (int64_t j = 0; j < p->n; j++) {
        int64_t first = lower ? j : 0;
        int64_t count = lower ? p->n - j : j + 1;
        if (!isfinite(ts_largest_part(p, a + (size_t)(j * p->n + first) * p->bytes, count)))
            return false;
    }
    return true;
}

// `v` has the copy of the matrix, if the method needs one, and then the long doubles.
static int64_t copy_length(const Guard *guard, const LapackProblem *p) {
    return guard->method->is_triangular ? 0 : (int64_t)p->n * p->n;
}

static void size_guarded(LapackProblem *p) {
    const Guard *guard = p->attrs;
    if (guard->method->lapack.size_workspace)
        guard->method->lapack.size_workspace(p);
    p->v_length = copy_length(guard, p);
    if (guard->may_widen) {
        int64_t wide_bytes = (int64_t)p->n * (p->n + 1) * (int64_t)sizeof(Wide) + TS_ALIGNMENT;
        p->v_length += wide_bytes / (int64_t)p->bytes;
    }
}

static WideMatrix widened(const LapackProblem *p, const char *original, char *room, int *pivots) {
    int64_t count = (int64_t)p->n * p->n;
    Wide *a = (Wide *)ts_align(room);
    for (int64_t i = 0; i < count; i++)
        a[i] = ts_lapack_get(p, original, i);
    return (WideMatrix){p->n, ts_is_complex(p->dtype), a, a + count, pivots};
}

static LapackOutcome solve_guarded(const LapackProblem *guarded, const LapackWorkspace *space, Matrix b,
                                   char *const *results) {
    const Guard *guard = guarded->attrs;
    const GuardedMethod *method = guard->method;
    LapackProblem p = *guarded;
    p.attrs = guard->attrs;
    size_t copy_bytes = (size_t)copy_length(guard, &p) * p.bytes;
    const char *original = method->is_triangular ? space->a : memcpy(space->v, space->a, copy_bytes);

    LapackOutcome outcome = method->lapack.solve(&p, space, b, results);
    bool holds = method->is_triangular ? diagonal_holds(&p, space->a) : factors_hold(&p, space->a, original);
    if (holds && outcome == SOLVED && method->results_hold)
        holds = method->results_hold(&p, space, b, results);
    if (holds || !is_finite_where_read(method, &p, original))
        return outcome;
    if (!guard->may_widen) {
        atomic_store(guard->needs_widening, true);
        return SOLVED;
    }
    WideMatrix wide = widened(&p, original, space->v + copy_bytes, space->ints);
    return method->solve_wide(&p, &wide, b, results);
}

bool ts_guarded_run(const GuardedMethod *method, const Call *call, Tensor *out, int result_rank) {
    atomic_bool needs_widening = false;
    Guard guard = {.method = method, .attrs = call->attrs, .needs_widening = &needs_widening};
    Call guarded_call = *call;
    guarded_call.attrs = &guard;
    LapackMethod guarded = method->lapack;
    guarded.size_workspace = size_guarded;
    guarded.solve = solve_guarded;
    if (!ts_lapack_run(&guarded, &guarded_call, out, result_rank))
        return false;
    guard.may_widen = atomic_load(&needs_widening);
    return !guard.may_widen || ts_lapack_run(&guarded, &guarded_call, out, result_rank);
}
