#include "tensor/backend/cpu/drivers/fourier/plans.h"

#include <assert.h>
#include <fftw3.h>
#include <stdio.h>
#include <string.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/linalg.h"
#include "tensor/core/error.h"
#include "tensor/core/system/shared_object.h"

enum {
    KEPT_PLANS = 16,
    // For a prime length FFTW needs up to about this many times a complex row's bytes.
    SCRATCH_ROWS = 12,
    SCRATCH_BYTES = 1 << 20,
};

// The two precisions are separate libraries, whose functions differ only in what their pointers point to.
#define LAYOUT                                                                                                  \
    int rank, const int *n, int rows, void *in, const int *in_embed, int in_stride, int in_distance, void *out, \
        const int *out_embed, int out_stride, int out_distance
typedef void *FftwPlanComplex(LAYOUT, int sign, unsigned flags);
typedef void *FftwPlanReal(LAYOUT, unsigned flags);
typedef void FftwDestroy(void *handle);

static SharedObject single_precision = TS_SHARED_OBJECT(FFTWF);
static SharedObject double_precision = TS_SHARED_OBJECT(FFTW);

// A program tends to repeat its lengths. The plan that has been unused for the longest makes way.
typedef struct {
    FftwPlan plan;
    FftwDestroy *destroy;
    uint64_t last_use;
} KeptPlan;

static KeptPlan kept[KEPT_PLANS];
static uint64_t uses;

static SharedFunction look_up(DType real, const char *verb, const char *suffix) {
    char name[32];
    snprintf(name, sizeof name, "%s_%s%s", real == TS_F32 ? "fftwf" : "fftw", verb, suffix);
    return ts_shared_function(real == TS_F32 ? &single_precision : &double_precision, name);
}

// Plans are estimated, because measured ones differ from run to run, and so would the rounding.
static void *make_handle(SharedFunction make, FftShape shape, void *in, void *out) {
    int n = shape.n;
    int half = n / 2 + 1;
    if (shape.kind == FFT_FROM_REAL)
        return ((FftwPlanReal *)make)(1, &n, shape.rows, in, NULL, 1, n, out, NULL, 1, half, FFTW_ESTIMATE);
    if (shape.kind == FFT_TO_REAL)
        return ((FftwPlanReal *)make)(1, &n, shape.rows, in, NULL, 1, half, out, NULL, 1, n, FFTW_ESTIMATE);
    int sign = shape.kind == FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;
    return ((FftwPlanComplex *)make)(1, &n, shape.rows, in, NULL, 1, n, out, NULL, 1, n, sign, FFTW_ESTIMATE);
}

static bool replace_plan(KeptPlan *slot, FftShape shape, void *in, void *out) {
    static const char suffixes[FFT_KINDS][8] = {[FFT_FROM_REAL] = "_r2c", [FFT_TO_REAL] = "_c2r"};
    SharedFunction make = look_up(shape.real, "plan_many_dft", suffixes[shape.kind]);
    SharedFunction execute = look_up(shape.real, "execute_dft", suffixes[shape.kind]);
    SharedFunction misalignment = look_up(shape.real, "alignment_of", "");
    SharedFunction destroy = look_up(shape.real, "destroy_plan", "");
    if (!make || !execute || !misalignment || !destroy)
        return false;
    void *handle = make_handle(make, shape, in, out);
    if (!handle)
        return ts_fail("FFTW has no plan for a length of %d", shape.n);
    if (slot->plan.handle)
        slot->destroy(slot->plan.handle);
    slot->plan =
        (FftwPlan){shape, handle, (void (*)(void *, const void *, void *))execute, (int (*)(const void *))misalignment};
    slot->destroy = (FftwDestroy *)destroy;
    return true;
}

static bool is_for(const FftwPlan *plan, FftShape shape) {
    const FftShape *own = &plan->shape;
    return plan->handle && own->real == shape.real && own->kind == shape.kind && own->n == shape.n &&
           own->rows == shape.rows;
}

const FftwPlan *ts_fftw_plan(FftShape shape, void *in, void *out) {
    assert(shape.real == TS_F32 || shape.real == TS_F64);
    KeptPlan *slot = kept;
    for (int i = 1; i < KEPT_PLANS && !is_for(&slot->plan, shape); i++)
        if (is_for(&kept[i].plan, shape) || kept[i].last_use < slot->last_use)
            slot = &kept[i];
    if (!is_for(&slot->plan, shape) && !replace_plan(slot, shape, in, out))
        return NULL;
    slot->last_use = ++uses;
    return &slot->plan;
}

void ts_fftw_execute(const FftwPlan *plan, const void *in, void *out, int64_t divisor) {
    const FftShape *shape = &plan->shape;
    plan->execute(plan->handle, in, out);
    if (divisor == 1)
        return;
    int64_t reals = 2 * (int64_t)shape->n;
    if (shape->kind == FFT_FROM_REAL)
        reals = 2 * (int64_t)(shape->n / 2 + 1);
    if (shape->kind == FFT_TO_REAL)
        reals = shape->n;
    ts_kernels->linalg->of[shape->real == TS_F64].divide(out, shape->rows * reals, (double)divisor);
}

bool ts_fftw_has_room(FftShape shape, int threads) {
    size_t bytes = (size_t)threads * SCRATCH_ROWS * 2 * (size_t)shape.n * (size_t)ts_dtype_size(shape.real);
    if (bytes < SCRATCH_BYTES || ts_can_map(bytes + SCRATCH_BYTES))
        return true;
    return ts_fail_as(TS_NO_MEMORY, "out of memory: FFTW may need %zu MB", bytes >> 20);
}
