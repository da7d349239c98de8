#include "tensor/core/precision.h"

PrecisionHost *ts_precision_host;

DType ts_default_float(void) {
    if (!ts_precision_host)
        return TS_F32;
    return ts_precision_host->default_float(ts_precision_host);
}

DType ts_strengthened_dtype(ElementType type) {
    if (type.weak && type.dtype == TS_F64)
        return ts_default_float();
    if (type.weak && type.dtype == TS_C128)
        return ts_complex_dtype(ts_default_float());
    return type.dtype;
}
