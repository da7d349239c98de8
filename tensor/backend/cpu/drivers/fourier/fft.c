// Fourier transforms of consecutive rows. FFTW takes the short ones, a few rows at a time.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/fourier/long_fft.h"
#include "tensor/backend/cpu/drivers/fourier/plans.h"

enum {
    TASK_ELEMENTS = 1 << 14,
    GROUP_ELEMENTS = 256, // Rows shorter than this go together, which saves calls and fills FFTW's vectors.
    GROUP_UNIT = 4,       // rows, which keeps each group aligned
};

typedef struct {
    const FftwPlan *plan;
    const char *in;
    char *out, *buffers;
    size_t in_bytes, out_bytes; // of a row
    size_t buffer_bytes;
    int64_t divisor;
    int64_t rows, per_task, tasks;
} FftJob;

// The first frequency of a real signal has no imaginary part, nor has the last if the length is even.
static void make_ends_real(const FftJob *job, char *rows) {
    const FftShape *shape = &job->plan->shape;
    size_t real_bytes = (size_t)ts_dtype_size(shape->real);
    for (int i = 0; i < shape->rows; i++, rows += job->in_bytes) {
        memset(rows + real_bytes, 0, real_bytes);
        if (shape->n % 2 == 0)
            memset(rows + job->in_bytes - real_bytes, 0, real_bytes);
    }
}

// The rows pass through buffers only if they are too few or not aligned, or if the plan would spoil them.
static void transform_group(const FftJob *job, int64_t first, char *buffers) {
    const FftwPlan *plan = job->plan;
    size_t rows = (size_t)ts_min(plan->shape.rows, job->rows - first);
    size_t missing = (size_t)plan->shape.rows - rows;
    const char *in = job->in + (size_t)first * job->in_bytes;
    char *out = job->out + (size_t)first * job->out_bytes;
    if (missing || plan->shape.kind == FFT_TO_REAL || plan->misalignment(in)) {
        in = memcpy(buffers, in, rows * job->in_bytes);
        memset(buffers + rows * job->in_bytes, 0, missing * job->in_bytes);
    }
    if (plan->shape.kind == FFT_TO_REAL)
        make_ends_real(job, buffers);
    if (missing || plan->misalignment(out)) {
        ts_fftw_execute(plan, in, buffers + job->buffer_bytes, job->divisor);
        memcpy(out, buffers + job->buffer_bytes, rows * job->out_bytes);
    } else {
        ts_fftw_execute(plan, in, out, job->divisor);
    }
}

static void transform_task(void *context, int64_t task, int worker) {
    const FftJob *job = context;
    char *buffers = job->buffers + 2 * ts_scratch_area(job->tasks, task, worker) * job->buffer_bytes;
    int64_t end = ts_min((task + 1) * job->per_task, job->rows);
    for (int64_t row = task * job->per_task; row < end; row += job->plan->shape.rows)
        transform_group(job, row, buffers);
}

// The length alone decides how rows are grouped, so a row has the same result in any batch.
static bool transform_short_rows(FftJob *job, FftShape shape) {
    shape.rows = 1;
    if (shape.n < GROUP_ELEMENTS / 2)
        shape.rows = (int)ts_pieces(GROUP_ELEMENTS / shape.n, GROUP_UNIT) * GROUP_UNIT;
    int64_t group_elements = (int64_t)shape.rows * shape.n;
    job->buffer_bytes = (size_t)ts_whole_lines(2 * group_elements * ts_dtype_size(shape.real));
    job->per_task = ts_pieces(TASK_ELEMENTS, group_elements) * shape.rows;
    job->tasks = ts_pieces(job->rows, job->per_task);
    int areas = ts_scratch_areas(job->tasks);
    char *block = ts_alloc_array(2 * (size_t)areas, job->buffer_bytes + TS_ALIGNMENT);
    if (!block)
        return false;
    job->buffers = ts_align(block);
    if (ts_fftw_has_room(shape, areas))
        job->plan = ts_fftw_plan(shape, job->buffers, job->buffers + job->buffer_bytes);
    bool ok = job->plan && ts_parallel(job->tasks, transform_task, job);
    ts_free(block);
    return ok;
}

bool ts_cpu_fft(const Call *call, Tensor *out) {
    const FftAttrs *attrs = call->attrs;
    const Tensor *in = call->in[0];
    assert(in->contiguous && in->data != out->data);
    DType real = ts_real_dtype(in->dtype);
    FftJob job = {.in = in->data, .out = out->data, .divisor = attrs->divisor, .rows = out->size / ts_dim(out, -1)};
    job.in_bytes = ts_bytes(in) / (size_t)job.rows;
    job.out_bytes = ts_bytes(out) / (size_t)job.rows;
    if (attrs->n < TS_LONG_FFT)
        return transform_short_rows(&job, (FftShape){.real = real, .kind = (FftKind)attrs->kind, .n = (int)attrs->n});
    for (size_t row = 0; row < (size_t)job.rows; row++)
        if (!ts_long_fft(real, attrs, job.in + row * job.in_bytes, job.out + row * job.out_bytes))
            return false;
    return true;
}
