// Arithmetic progressions.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/primitives/shape.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 1 << 16 };

typedef struct {
    const RangeAttrs *range;
    Tensor *out;
} RangeJob;

// The positions are counted in doubles, which is exact, and several at once, which the compiler makes vectors of.
static void fill_floats(double *floats, RangeAttrs range, double first, int count) {
    enum { WIDTH = 4 };
    double positions[WIDTH] = {first, first + 1, first + 2, first + 3};
    int i = 0;
    for (; i + WIDTH <= count; i += WIDTH) {
#pragma GCC unroll 4
        for (int k = 0; k < WIDTH; k++) {
            floats[i + k] = range.float_start + positions[k] * range.float_delta;
            positions[k] += WIDTH;
        }
    }
    for (; i < count; i++)
        floats[i] = range.float_start + (first + i) * range.float_delta;
}

static void range_task(void *context, int64_t index, int worker) {
    (void)worker;
    const RangeJob *job = context;
    RangeAttrs range = *job->range;
    int64_t first = index * TASK_ELEMENTS;
    int64_t end = ts_min(first + TASK_ELEMENTS, job->out->size);
    if (job->out->dtype == TS_I64) {
        uint64_t *integers = (void *)job->out->data;
        for (int64_t i = first; i < end; i++)
            integers[i] = range.start + (uint64_t)i * range.delta;
    } else if (isinf((double)end * range.float_delta)) {
        double *floats = ts_f64_elements(job->out);
        for (int64_t i = first; i < end; i++)
            floats[i] = ts_range_element(range.float_start, range.float_delta, i);
    } else {
        fill_floats(ts_f64_elements(job->out) + first, range, (double)first, (int)(end - first));
    }
}

bool ts_cpu_range(const Call *call, Tensor *out) {
    RangeJob job = {call->attrs, out};
    return ts_parallel(ts_pieces(out->size, TASK_ELEMENTS), range_task, &job);
}
