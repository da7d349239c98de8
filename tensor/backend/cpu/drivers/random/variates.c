// Drawing one variate for each element of a tensor of parameters.
#include "tensor/backend/cpu/drivers/random/variates.h"

#include "tensor/backend/cpu/drivers/drivers.h"

typedef struct {
    Variate variate;
    const double *parameters;
    double *out;
} VariateJob;

static void sample_variates(const void *context, RandomReader *reader, int64_t first, int64_t end) {
    const VariateJob *job = context;
    for (int64_t i = first; i < end; i++)
        job->out[i] = job->variate(reader, job->parameters[i]);
}

bool ts_sample_each(const Call *call, Tensor *out, Variate variate) {
    VariateJob job = {variate, ts_f64_elements(call->in[0]), ts_f64_elements(out)};
    Random draw = call->count > 1 ? ts_draw_of_state(call->in[1]) : *(const Random *)call->attrs;
    return ts_sample_parts(draw, out->size, sample_variates, &job);
}
