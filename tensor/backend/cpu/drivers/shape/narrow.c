// Narrowing weak integers, and the check that turns a condition into an error.
#include <inttypes.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/shape.h"

bool ts_cpu_check_fits(const Call *call) {
    DType dtype = ((const CastAttrs *)call->attrs)->dtype;
    const int64_t *values = (const void *)call->in[0]->data;
    for (int64_t i = 0; i < call->in[0]->size; i++)
        if (!ts_integer_fits(dtype, values[i]))
            return ts_fail("%" PRId64 " does not fit in %s; cast to a wider dtype first", values[i],
                           ts_dtype_name(dtype));
    return true;
}

bool ts_cpu_narrow(const Call *call, Tensor *out) {
    ts_kernels->cast->cast[TS_I64][out->dtype](out->data, call->in[0]->data, NULL, NULL, out->size);
    return true;
}

bool ts_cpu_check_guard(const Call *call) {
    bool wrong = call->in[1]->data[0];
    if (wrong)
        return ts_fail("%s", ((const GuardAttrs *)call->attrs)->message);
    return true;
}
