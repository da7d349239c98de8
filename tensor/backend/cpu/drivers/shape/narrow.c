// Narrowing weak integers to a dtype that must hold them.
#include <inttypes.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/shape.h"

bool ts_cpu_check_fits(const Call *call) {
    const CastAttrs *attrs = call->attrs;
    DType dtype = attrs->dtype;
    const int64_t *values = ts_i64_elements(call->in[0]);
    for (int64_t i = 0; i < call->in[0]->size; i++)
        if (!ts_integer_fits(dtype, values[i]))
            return ts_fail("%" PRId64 " does not fit in %s; cast to a wider dtype first", values[i],
                           ts_dtype_name(dtype));
    return true;
}

bool ts_cpu_narrow(const Call *call, Tensor *out) {
    ts_kernels->cast->cast[TS_I64][out->dtype](out->data, ts_i64_elements(call->in[0]), NULL, NULL, out->size);
    return true;
}
