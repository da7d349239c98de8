// Drawing one variate for each element of a tensor of parameters.
#include "tensor/backend/cpu/drivers/random/variates.h"

typedef struct {
    Variate variate;
    const double *parameters;
    double *out;
} Variates;

static void sample_variates(const void *context, RandomReader *reader, int64_t first, int64_t end) {
    const Variates *job = context;
    for (int64_t i = first; i < end; i++)
        job->out[i] = job->variate(reader, job->parameters[i]);
}

bool ts_sample_each(const Call *call, Tensor *out, Variate variate) {
    Variates job = {variate, (const double *)call->in[0]->data, (double *)out->data};
    return ts_sample_parts(*(const Random *)call->attrs, out->size, sample_variates, &job);
}

Tensor *ts_apply_sampler(const Op *op, Random *random, Tensor *parameters) {
    if (!parameters)
        return NULL;
    if (ts_is_complex(parameters->dtype) || parameters->dtype == TS_STR)
        return ts_fail_null("the parameters must be real numbers, not %s", ts_dtype_name(parameters->dtype));
    Random draw = ts_next_draw(random);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, TS_APPLY(op, &draw, ts_tmp(ts_cast(parameters, TS_F64))));
}
