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
    OWN_ROWS = 12,
    OWN_BYTES = 1 << 20,
};

// The two precisions are separate libraries, whose functions differ only in what their pointers point to.
typedef void *PlanComplex(int n, void *in, void *out, int sign, unsigned flags);
typedef void *PlanReal(int n, void *in, void *out, unsigned flags);
typedef void Execute(void *plan, void *in, void *out);
typedef void Destroy(void *plan);

typedef struct {
    int64_t n;
    void *handle;
    Execute *execute;
} Plan;

typedef struct {
    SharedObject library;
    const char *prefix;
    Plan latest[FFT_KINDS];
} Precision;

static Precision single_precision = {.library = TS_SHARED_OBJECT(FFTWF), .prefix = "fftwf"};
static Precision double_precision = {.library = TS_SHARED_OBJECT(FFTW), .prefix = "fftw"};

static SharedFunction look_up(Precision *precision, const char *before, const char *kind, const char *after) {
    char name[32];
    snprintf(name, sizeof name, "%s_%s%s%s", precision->prefix, before, kind, after);
    return ts_shared_function(&precision->library, name);
}

// Plans are estimated, because measured ones differ from run to run, and so would the rounding.
static const Plan *plan_for(Precision *precision, FftKind kind, int64_t n, void *in, void *out) {
    Plan *plan = &precision->latest[kind];
    if (plan->handle && plan->n == n)
        return plan;
    const char *name = kind == FFT_FROM_REAL ? "dft_r2c" : kind == FFT_TO_REAL ? "dft_c2r" : "dft";
    SharedFunction make = look_up(precision, "plan_", name, "_1d");
    Execute *execute = (Execute *)look_up(precision, "execute_", name, "");
    Destroy *destroy = (Destroy *)look_up(precision, "destroy_plan", "", "");
    if (!make || !execute || !destroy)
        return NULL;
    if (plan->handle)
        destroy(plan->handle);
    unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    int sign = kind == FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;
    *plan = (Plan){n,
                   kind <= FFT_BACKWARD ? ((PlanComplex *)make)((int)n, in, out, sign, flags)
                                        : ((PlanReal *)make)((int)n, in, out, flags),
                   execute};
    return plan->handle ? plan : ts_fail_null("FFTW has no plan for a length of %" PRId64, n);
}

// A plan holds only for arrays aligned as those it was made for, so each row passes through a pair of buffers.
typedef struct {
    FftKind kind;
    const Plan *plan;
    const char *in;
    char *out, *buffers;
    size_t in_bytes, out_bytes, buffer_bytes, real_bytes;
    int64_t rows, per_task;
    bool buffers_per_task; // rather than per thread, because there are fewer of those
} Job;

static void transform_some(void *context, int64_t task, int worker) {
    const Job *job = context;
    char *in = job->buffers + 2 * (size_t)(job->buffers_per_task ? task : worker) * job->buffer_bytes;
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

static bool has_room(const Job *job, int threads) {
    size_t bytes = (size_t)threads * OWN_ROWS * job->buffer_bytes;
    return bytes < OWN_BYTES || ts_can_map(bytes + OWN_BYTES) ||
           ts_fail_as(TS_NO_MEMORY, "out of memory: FFTW may need %zu MB", bytes >> 20);
}

bool ts_cpu_fft(const Call *call, Tensor *out) {
    const FftAttrs *attrs = call->attrs;
    const Tensor *in = call->in[0];
    FftKind kind = (FftKind)attrs->kind;
    int64_t n = attrs->n;
    if (n > INT_MAX)
        return ts_fail("a length of %" PRId64 " is too large for FFTW", n);
    DType real = ts_real_dtype(in->dtype);
    Job job = {.kind = kind, .in = in->data, .out = out->data, .rows = out->size / ts_dim(out, -1)};
    job.in_bytes = ts_bytes(in) / (size_t)job.rows;
    job.out_bytes = ts_bytes(out) / (size_t)job.rows;
    job.real_bytes = (size_t)ts_dtype_size(real);
    job.buffer_bytes = (size_t)ts_pieces(2 * n * ts_dtype_size(real), TS_ALIGNMENT) * TS_ALIGNMENT;
    job.per_task = ts_pieces(TASK_ELEMENTS, n);
    int64_t tasks = ts_pieces(job.rows, job.per_task);
    int threads = (int)ts_min(tasks, ts_threads());
    job.buffers_per_task = tasks == threads;
    char *block = ts_alloc_array(2 * (size_t)threads, job.buffer_bytes + TS_ALIGNMENT);
    if (!block)
        return false;
    job.buffers = ts_align(block);
    Precision *precision = real == TS_F32 ? &single_precision : &double_precision;
    bool ok = has_room(&job, threads) &&
              (job.plan = plan_for(precision, kind, n, job.buffers, job.buffers + job.buffer_bytes)) &&
              ts_parallel(tasks, transform_some, &job);
    ts_free(block);
    return ok;
}
