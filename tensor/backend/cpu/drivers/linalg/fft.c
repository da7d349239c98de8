// Runs FFTW, which is loaded on first need, over consecutive rows.
#include <fftw3.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/primitives/linalg.h"
#include "tensor/core/pool.h"
#include "tensor/core/shared_object.h"

enum {
    TASK_ELEMENTS = 1 << 14,
    // FFTW aborts if it cannot allocate. For a prime length it needs up to about this many times a row's bytes.
    FFTW_SCRATCH_ROWS = 12,
    FFTW_SCRATCH_BYTES = 1 << 20,
};

// The two precisions are separate libraries, whose functions differ only in what their pointers point to.
typedef void *FftwPlanComplex(int n, void *in, void *out, int sign, unsigned flags);
typedef void *FftwPlanReal(int n, void *in, void *out, unsigned flags);
typedef void FftwExecute(void *plan, void *in, void *out);
typedef void FftwDestroy(void *plan);

typedef struct {
    int64_t n;
    void *handle;
    FftwExecute *execute;
} FftwPlan;

typedef struct {
    SharedObject library;
    const char *prefix;
    FftwPlan latest[FFT_KINDS];
} Precision;

static Precision single_precision = {.library = TS_SHARED_OBJECT(FFTWF), .prefix = "fftwf"};
static Precision double_precision = {.library = TS_SHARED_OBJECT(FFTW), .prefix = "fftw"};

static SharedFunction look_up(Precision *precision, const char *before, const char *kind, const char *after) {
    char name[32];
    snprintf(name, sizeof name, "%s_%s%s%s", precision->prefix, before, kind, after);
    return ts_shared_function(&precision->library, name);
}

// Plans are estimated, because measured ones differ from run to run, and so would the rounding.
static void *make_plan(SharedFunction make, FftKind kind, int n, void *in, void *out) {
    unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    switch (kind) {
    case FFT_FORWARD: return ((FftwPlanComplex *)make)(n, in, out, FFTW_FORWARD, flags);
    case FFT_BACKWARD: return ((FftwPlanComplex *)make)(n, in, out, FFTW_BACKWARD, flags);
    default: return ((FftwPlanReal *)make)(n, in, out, flags);
    }
}

// The latest plan of each kind is kept, since a program tends to repeat a length.
static const FftwPlan *plan_for(Precision *precision, FftKind kind, int64_t n, void *in, void *out) {
    FftwPlan *plan = &precision->latest[kind];
    if (plan->handle && plan->n == n)
        return plan;
    static const char *const names[FFT_KINDS] = {
        [FFT_FORWARD] = "dft", [FFT_BACKWARD] = "dft", [FFT_FROM_REAL] = "dft_r2c", [FFT_TO_REAL] = "dft_c2r"};
    const char *name = names[kind];
    SharedFunction make = look_up(precision, "plan_", name, "_1d");
    FftwExecute *execute = (FftwExecute *)look_up(precision, "execute_", name, "");
    FftwDestroy *destroy = (FftwDestroy *)look_up(precision, "destroy_plan", "", "");
    if (!make || !execute || !destroy)
        return NULL;
    if (plan->handle)
        destroy(plan->handle);
    *plan = (FftwPlan){n, make_plan(make, kind, (int)n, in, out), execute};
    if (!plan->handle)
        return ts_fail_null("FFTW has no plan for a length of %" PRId64, n);
    return plan;
}

// A plan holds only for arrays aligned as those it was made for, so each row passes through a pair of buffers.
typedef struct {
    FftKind kind;
    const FftwPlan *plan;
    const char *in;
    char *out, *buffers;
    size_t in_bytes, out_bytes, buffer_bytes, real_bytes;
    int64_t rows, per_task, tasks;
} FftJob;

static void transform_task(void *context, int64_t task, int worker) {
    const FftJob *job = context;
    char *in = job->buffers + 2 * ts_scratch_area(job->tasks, task, worker) * job->buffer_bytes;
    char *out = in + job->buffer_bytes;
    for (int64_t row = task * job->per_task; row < ts_min((task + 1) * job->per_task, job->rows); row++) {
        memcpy(in, job->in + (size_t)row * job->in_bytes, job->in_bytes);
        // The first frequency of a real signal has no imaginary part, nor has the last if the length is even.
        if (job->kind == FFT_TO_REAL)
            memset(in + job->real_bytes, 0, job->real_bytes);
        if (job->kind == FFT_TO_REAL && job->plan->n % 2 == 0)
            memset(in + job->in_bytes - job->real_bytes, 0, job->real_bytes);
        job->plan->execute(job->plan->handle, in, out);
        memcpy(job->out + (size_t)row * job->out_bytes, out, job->out_bytes);
    }
}

static bool check_room(const FftJob *job, int threads) {
    size_t bytes = (size_t)threads * FFTW_SCRATCH_ROWS * job->buffer_bytes;
    if (bytes < FFTW_SCRATCH_BYTES || ts_can_map(bytes + FFTW_SCRATCH_BYTES))
        return true;
    return ts_fail_as(TS_NO_MEMORY, "out of memory: FFTW may need %zu MB", bytes >> 20);
}

static bool plan_and_transform(FftJob *job, DType real, int64_t n) {
    assert(real == TS_F32 || real == TS_F64);
    if (!check_room(job, ts_scratch_areas(job->tasks)))
        return false;
    Precision *precision = real == TS_F32 ? &single_precision : &double_precision;
    job->plan = plan_for(precision, job->kind, n, job->buffers, job->buffers + job->buffer_bytes);
    if (!job->plan)
        return false;
    return ts_parallel(job->tasks, transform_task, job);
}

bool ts_cpu_fft(const Call *call, Tensor *out) {
    const FftAttrs *attrs = call->attrs;
    const Tensor *in = call->in[0];
    FftKind kind = (FftKind)attrs->kind;
    int64_t n = attrs->n;
    if (n > INT_MAX)
        return ts_fail("a length of %" PRId64 " is too large for FFTW", n);
    DType real = ts_real_dtype(in->dtype);
    FftJob job = {.kind = kind, .in = in->data, .out = out->data, .rows = out->size / ts_dim(out, -1)};
    job.in_bytes = ts_bytes(in) / (size_t)job.rows;
    job.out_bytes = ts_bytes(out) / (size_t)job.rows;
    job.real_bytes = (size_t)ts_dtype_size(real);
    job.buffer_bytes = (size_t)ts_whole_lines(2 * n * ts_dtype_size(real));
    assert(in->contiguous && job.in_bytes <= job.buffer_bytes && job.out_bytes <= job.buffer_bytes);
    job.per_task = ts_pieces(TASK_ELEMENTS, n);
    job.tasks = ts_pieces(job.rows, job.per_task);
    char *block = ts_alloc_array(2 * (size_t)ts_scratch_areas(job.tasks), job.buffer_bytes + TS_ALIGNMENT);
    if (!block)
        return false;
    job.buffers = ts_align(block);
    bool ok = plan_and_transform(&job, real, n);
    ts_free(block);
    return ok;
}
