// Running sums and products.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/primitives/reduce.h"
#include "tensor/core/pool.h"

enum { MAX_LANES = 512, TASK_ELEMENTS = 1 << 15 };

// The tensor as [outer, length, inner]. A bundle is up to MAX_LANES neighbouring lanes that advance together.
typedef struct Lanes {
    void *out;
    const void *factors, *terms;
    int64_t length, inner, step;
    int64_t bundles, bundles_per_task;
    void (*loop)(const struct Lanes *lanes, int64_t start, int64_t width);
} Lanes;

#define SCAN_LOOP scan_integers
#define Element uint64_t
#define Wide uint64_t
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_f32
#define Element float
#define Wide double
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_f64
#define Element double
#define Wide double
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_c64
#define Element float _Complex
#define Wide double _Complex
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

#define SCAN_LOOP scan_c128
#define Element double _Complex
#define Wide double _Complex
#include "tensor/backend/cpu/drivers/reduce/scan_loop.inc"

static void (*const scan_loops[TS_DTYPE_COUNT])(const Lanes *, int64_t, int64_t) = {
    [TS_I64] = scan_integers, [TS_F32] = scan_f32, [TS_F64] = scan_f64, [TS_C64] = scan_c64, [TS_C128] = scan_c128,
};

static void scan_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Lanes *lanes = context;
    int64_t across = ts_pieces(lanes->inner, MAX_LANES), first = index * lanes->bundles_per_task;
    int64_t first_row = lanes->step < 0 ? lanes->length - 1 : 0;
    for (int64_t bundle = first; bundle < ts_min(first + lanes->bundles_per_task, lanes->bundles); bundle++) {
        int64_t outer = bundle / across, lane = bundle % across * MAX_LANES;
        lanes->loop(lanes, (outer * lanes->length + first_row) * lanes->inner + lane,
                    ts_min(MAX_LANES, lanes->inner - lane));
    }
}

// Repeats each step of a forward sum or product of weak integers, to see whether it wrapped.
static bool check_overflow(const Lanes *lanes, int64_t size) {
    const int64_t *x = lanes->terms ? lanes->terms : lanes->factors, *y = lanes->out;
    int64_t block = lanes->length * lanes->inner, result;
    for (int64_t start = 0; start < size; start += block)
        for (int64_t i = start + lanes->inner; i < start + block; i++)
            if (lanes->terms ? __builtin_add_overflow(y[i - lanes->inner], x[i], &result)
                             : __builtin_mul_overflow(y[i - lanes->inner], x[i], &result))
                return ts_fail("integer overflow: the running %s does not fit i64; use floats",
                               lanes->terms ? "sum" : "product");
    return true;
}

bool ts_cpu_scan(const Call *call, Tensor *out) {
    const ScanAttrs *scan = call->attrs;
    int64_t length = ts_dim(out, scan->axis), inner = ts_shape_product(&out->shape, scan->axis + 1, ts_rank(out));
    Lanes lanes = {.out = out->data,
                   .factors = scan->has_factors ? call->in[0]->data : NULL,
                   .terms = scan->has_terms ? call->in[call->count - 1]->data : NULL,
                   .length = length,
                   .inner = inner,
                   .step = scan->backwards ? -inner : inner,
                   .bundles = ts_shape_product(&out->shape, 0, scan->axis) * ts_pieces(inner, MAX_LANES),
                   .bundles_per_task = ts_pieces(TASK_ELEMENTS, length * ts_min(inner, MAX_LANES)),
                   .loop = scan_loops[out->dtype]};
    return ts_parallel(ts_pieces(lanes.bundles, lanes.bundles_per_task), scan_task, &lanes) &&
           (out->dtype != TS_I64 || !out->weak || check_overflow(&lanes, out->size));
}
