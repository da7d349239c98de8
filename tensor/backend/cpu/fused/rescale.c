// Running a fold so that nothing overflows or underflows on the way to a result that fits.
//
// The plain pass notices a total that has left the safe range. The fold is then run again on elements that are scaled
// by a power of two, which changes none of their digits. So ordinary values pay for one test of each total, and a
// result does not depend on whether its neighbours needed the second run.
#include <math.h>

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/reduce.h"

typedef struct {
    const Executable *code;
    PassMaker make_pass;
    void *context;
} Folder;

// One factor is enough for each direction. Dividing by it brings any elements whose squares or sum overflow to where
// the squares are safe, and multiplying does so for those whose squares underflow, down to the least subnormal number.
static double rescaling_factor(DType real) {
    return real == TS_F32 ? 0x1p90 : 0x1p600;
}

// Runs the passes of the kernel's fold, and gives the faults of its totals. The centres are the means, as well as the
// dtype can hold them.
static inline bool fold_scaled(Folder folder, double scale, Tensor *out, unsigned *faults) {
    const Executable *code = folder.code;
    FoldPass pass = {.fold = code->fold, .divisor = code->divisor, .scale = scale};
    if (ts_fold_centres(code->fold)) {
        FoldPass means = {.fold = FOLD_SUM, .divisor = (double)code->extent.length, .scale = scale};
        if (!folder.make_pass(folder.context, &means, out))
            return false;
        pass.centres = out->data;
    }
    bool ok = folder.make_pass(folder.context, &pass, out);
    *faults = pass.faults;
    return ok;
}

// Whether a result of the run that scaled up shows that the plain one had squares that were too small.
static bool had_underflow(const Executable *code, DType real, double result, double scale) {
    if (ts_fold_takes_root(code->fold))
        result *= result;
    double mean_square = result * (code->divisor / (double)code->extent.length);
    return mean_square < ts_least_safe_square(real) * scale * scale;
}

// Replaces the results that went wrong in the direction that the scale mends.
static void mend(const Executable *code, Tensor *out, const Tensor *scaled, double scale) {
    DType real = ts_real_dtype(out->dtype);
    size_t bytes = (size_t)ts_dtype_size(real);
    bool is_quadratic = ts_fold_squares(code->fold) && !ts_fold_takes_root(code->fold);
    for (size_t at = 0; at < ts_bytes(out); at += bytes) {
        if (scale < 1 && isfinite(ts_load_f64(real, out->data + at)))
            continue;
        double result = ts_load_f64(real, scaled->data + at);
        if (scale > 1 && !had_underflow(code, real, result, scale))
            continue;
        result /= scale;
        if (is_quadratic)
            result /= scale;
        ts_store_f64(real, out->data + at, result);
    }
}

static bool fold_again(Folder folder, double scale, Tensor *out) {
    Tensor *scaled = ts_new(ts_type(out), &out->shape);
    unsigned faults;
    bool ok = scaled && fold_scaled(folder, scale, scaled, &faults);
    if (ok)
        mend(folder.code, out, scaled, scale);
    ts_release(scaled);
    return ok;
}

bool ts_fused_fold_by(const Executable *code, PassMaker make_pass, void *context, Tensor *out) {
    Folder folder = {code, make_pass, context};
    assert(ts_real_dtype(out->dtype) == ts_real_dtype(code->values[code->count - 1].dtype));
    unsigned faults;
    if (!fold_scaled(folder, 1, out, &faults))
        return false;
    if (!faults)
        return true;
    double factor = rescaling_factor(ts_real_dtype(out->dtype));
    if (faults & TOTAL_NOT_FINITE && !fold_again(folder, 1 / factor, out))
        return false;
    return !(faults & TOTAL_TOO_SMALL) || fold_again(folder, factor, out);
}

static bool pass_over_kernel(void *run, FoldPass *pass, Tensor *out) {
    return ts_fused_fold_pass(*(const FusedRun *)run, pass, out);
}

bool ts_fused_reduce(FusedRun run, Tensor *out) {
    if (out->size == 0)
        return true;
    if (ts_fold_finds_position(run.code->fold))
        return ts_fused_extremes(run, out);
    return ts_fused_fold_by(run.code, pass_over_kernel, &run, out);
}
