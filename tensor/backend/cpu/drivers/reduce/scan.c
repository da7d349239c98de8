// Running sums and products.
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/primitives/reduce.h"
#include "tensor/core/pool.h"

enum { MAX_LANES = 512, TASK_ELEMENTS = 1 << 15 };

// The tensor is seen as [outer, length, inner], and a lane runs along the middle axis. A bundle is up to MAX_LANES
// neighbouring lanes that advance together.
typedef struct ScanJob {
    void *out;
    const void *factors, *terms;
    int64_t length, inner;
    int64_t step; // from one element of a lane to the next, which is negative going backwards
    int64_t bundles, bundles_per_task;
    void (*loop)(const struct ScanJob *job, int64_t start, int64_t width);
} ScanJob;

#define SCAN_LOOP scan_integers
#define Element uint64_t
#define Accumulator uint64_t
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_f32
#define Element float
#define Accumulator double
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_f64
#define Element double
#define Accumulator double
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_c64
#define Element float _Complex
#define Accumulator double _Complex
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_c128
#define Element double _Complex
#define Accumulator double _Complex
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

// Doubles have nothing wider to accumulate in. So their running sum is kept in two parts: the terms go into a small
// one, which after each stretch is carried into the other, but for what that would round away.
enum { STRETCH = 64 };

typedef struct {
    double carried, recent;
} SplitSum;

static inline SplitSum carry(SplitSum sum) {
    double total = sum.carried + sum.recent;
    // Near the top of the range, the recent terms alone could overflow where the whole does not.
    if (!(fabs(total) < 0x1p960))
        return (SplitSum){-0.0, total};
    double recent_share = total - sum.carried;
    double carried_share = total - recent_share;
    return (SplitSum){total, (sum.carried - carried_share) + (sum.recent - recent_share)};
}

static void sum_one_lane(const ScanJob *job, int64_t at) {
    double *out = job->out;
    const double *terms = job->terms;
    const int64_t step = job->step;
    SplitSum sum = {-0.0, -0.0};
    for (int64_t left = job->length; left > 0; left -= STRETCH) {
        for (int64_t i = ts_min(left, STRETCH); i > 0; i--, at += step) {
            sum.recent += terms[at];
            out[at] = sum.carried + sum.recent;
        }
        if (left > STRETCH)
            sum = carry(sum);
    }
}

static void sum_doubles(const ScanJob *job, int64_t start, int64_t width) {
    if (width == 1) {
        sum_one_lane(job, start);
        return;
    }
    double *out = job->out;
    const double *terms = job->terms;
    SplitSum sums[MAX_LANES];
    for (int64_t j = 0; j < width; j++)
        sums[j] = (SplitSum){-0.0, -0.0};
    for (int64_t i = 1, at = start; i <= job->length; i++, at += job->step) {
        for (int64_t j = 0; j < width; j++) {
            sums[j].recent += terms[at + j];
            out[at + j] = sums[j].carried + sums[j].recent;
        }
        for (int64_t j = 0; i % STRETCH == 0 && j < width; j++)
            sums[j] = carry(sums[j]);
    }
}

static void (*const scan_loops[TS_DTYPE_COUNT])(const ScanJob *, int64_t, int64_t) = {
    [TS_I64] = scan_integers, [TS_F32] = scan_f32, [TS_F64] = scan_f64, [TS_C64] = scan_c64, [TS_C128] = scan_c128,
};

static void scan_task(void *context, int64_t index, int worker) {
    (void)worker;
    const ScanJob *job = context;
    int64_t across = ts_pieces(job->inner, MAX_LANES);
    int64_t first = index * job->bundles_per_task;
    int64_t first_row = job->step < 0 ? job->length - 1 : 0;
    for (int64_t bundle = first; bundle < ts_min(first + job->bundles_per_task, job->bundles); bundle++) {
        int64_t outer = bundle / across;
        int64_t lane = bundle % across * MAX_LANES;
        job->loop(job, (outer * job->length + first_row) * job->inner + lane, ts_min(MAX_LANES, job->inner - lane));
    }
}

// Repeats each step of a forward sum or product of weak integers, to see whether it wrapped.
static bool check_overflow(const ScanJob *job, int64_t size) {
    assert(job->step > 0 && !(job->terms && job->factors));
    const int64_t *terms = job->terms;
    const int64_t *factors = job->factors;
    const int64_t *y = job->out;
    int64_t block = job->length * job->inner;
    for (int64_t start = 0; start < size; start += block) {
        for (int64_t i = start + job->inner; i < start + block; i++) {
            int64_t result;
            if (terms && __builtin_add_overflow(y[i - job->inner], terms[i], &result))
                return ts_fail("integer overflow: the running sum does not fit i64; use floats");
            if (!terms && __builtin_mul_overflow(y[i - job->inner], factors[i], &result))
                return ts_fail("integer overflow: the running product does not fit i64; use floats");
        }
    }
    return true;
}

bool ts_cpu_scan(const Call *call, Tensor *out) {
    const ScanAttrs *scan = call->attrs;
    int64_t length = ts_dim(out, scan->axis);
    int64_t inner = ts_shape_product(&out->shape, scan->axis + 1, ts_rank(out));
    // The parts of complex numbers add up as two lanes.
    bool sums_doubles = !scan->has_factors && ts_real_dtype(out->dtype) == TS_F64;
    if (sums_doubles && ts_is_complex(out->dtype))
        inner *= 2;
    ScanJob job = {.out = out->data,
                   .length = length,
                   .inner = inner,
                   .step = scan->backwards ? -inner : inner,
                   .bundles = ts_shape_product(&out->shape, 0, scan->axis) * ts_pieces(inner, MAX_LANES),
                   .bundles_per_task = ts_pieces(TASK_ELEMENTS, length * ts_min(inner, MAX_LANES)),
                   .loop = sums_doubles ? sum_doubles : scan_loops[out->dtype]};
    assert(job.loop && call->count == scan->has_factors + scan->has_terms);
    if (scan->has_factors)
        job.factors = call->in[0]->data;
    if (scan->has_terms)
        job.terms = call->in[call->count - 1]->data;
    if (!ts_parallel(ts_pieces(job.bundles, job.bundles_per_task), scan_task, &job))
        return false;
    if (ts_is_weak_integer(out))
        return check_overflow(&job, out->size);
    return true;
}
