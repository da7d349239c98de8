#include "tensor/core/dtype.h"

#include <math.h>

#include "tensor/core/error.h"
#include "tensor/core/half.h"
#include "tensor/core/precision.h"
#include "tensor/core/shape.h"

#define X(id, name, kind, bytes) {name, TS_KIND_##kind, bytes},
const DTypeInfo ts_dtypes[TS_DTYPE_COUNT] = {TS_DTYPES(X)};
#undef X

// Orders bool, integer, float and complex.
static int category(DType dtype) {
    if (ts_is_complex(dtype))
        return 3;
    if (ts_is_float(dtype))
        return 2;
    if (ts_is_integer(dtype))
        return 1;
    return 0;
}

// `low` precedes `high` in TS_DTYPES, where the signed integers come first, and within a kind the narrower ones.
static DType promote_integers(DType low, DType high) {
    assert(low < high);
    if (ts_dtypes[low].kind == ts_dtypes[high].kind)
        return high;
    if (ts_dtype_size(low) > ts_dtype_size(high))
        return low;
    switch (high) {
    case TS_U8: return TS_I16;
    case TS_U16: return TS_I32;
    case TS_U32: return TS_I64;
    default: return TS_F64;
    }
}

static DType promote_inexact(DType a, DType b) {
    DType real = TS_F32;
    if (ts_real_dtype(a) == ts_real_dtype(b))
        real = ts_real_dtype(a);
    else if (ts_real_dtype(a) == TS_F64 || ts_real_dtype(b) == TS_F64)
        real = TS_F64;
    if (ts_is_complex(a) || ts_is_complex(b))
        return ts_complex_dtype(real);
    return real;
}

// PyTorch's table. For the unsigned integers that it lacks, NumPy's: there the float must be able to hold them.
static DType promote_strong(DType a, DType b) {
    if (a > b)
        return promote_strong(b, a);
    if (a == TS_BOOL)
        return b;
    if (ts_is_integer(b))
        return promote_integers(a, b);
    if (ts_is_inexact(a))
        return promote_inexact(a, b);
    if (a == TS_U16)
        return promote_inexact(TS_F32, b);
    if (a == TS_U32 || a == TS_U64)
        return promote_inexact(TS_F64, b);
    return b;
}

// A weak operand adopts the strong one's dtype, unless it is of a higher category.
static ElementType promote_with_weak(DType strong, DType weak) {
    if (category(weak) <= category(strong))
        return ts_strong(strong);
    if (weak == TS_I64)
        return ts_weak(TS_I64);
    ElementType type = ts_inexact_type(ts_strong(strong));
    if (weak == TS_C128)
        type.dtype = ts_complex_dtype(type.dtype);
    return type;
}

bool ts_promote_types(ElementType a, ElementType b, ElementType *result) {
    if (a.dtype == b.dtype)
        *result = (ElementType){a.dtype, a.weak && b.weak};
    else if (!ts_is_number(a.dtype) || !ts_is_number(b.dtype))
        return ts_fail("cannot combine %s with %s", ts_dtype_name(a.dtype), ts_dtype_name(b.dtype));
    else if (a.weak && b.weak)
        *result = ts_weak((DType)ts_max(a.dtype, b.dtype));
    else if (a.weak)
        *result = promote_with_weak(b.dtype, a.dtype);
    else if (b.weak)
        *result = promote_with_weak(a.dtype, b.dtype);
    else
        *result = ts_strong(promote_strong(a.dtype, b.dtype));
    return true;
}

ElementType ts_inexact_type(ElementType type) {
    if (!ts_is_exact(type.dtype))
        return type;
    if (!type.weak && ts_dtype_size(type.dtype) <= 2)
        return ts_strong(ts_default_float());
    return ts_weak(TS_F64);
}

bool ts_integer_fits(DType dtype, int64_t value) {
    int bits = 8 * ts_dtype_size(dtype);
    if (ts_dtypes[dtype].kind == TS_KIND_UNSIGNED)
        return value >= 0 && (bits == 64 || value < (int64_t)1 << bits);
    if (bits == 64)
        return true;
    int64_t limit = (int64_t)1 << (bits - 1);
    return value >= -limit && value < limit;
}

// Truncates, saturates, and gives 0 for NaN. A u64 comes back as its bits.
static int64_t saturate(DType dtype, double value) {
    assert(ts_is_integer(dtype));
    bool has_sign = ts_dtypes[dtype].kind == TS_KIND_SIGNED;
    int bits = 8 * ts_dtype_size(dtype) - has_sign;
    uint64_t most = UINT64_MAX >> (64 - bits);
    if (value >= ldexp(1, bits))
        return (int64_t)most;
    if (value >= 0)
        return (int64_t)(uint64_t)value;
    if (isnan(value) || !has_sign)
        return 0;
    if (value <= -ldexp(1, bits))
        return -(int64_t)most - 1;
    return (int64_t)value;
}

double ts_load_f64(DType dtype, const void *element) {
    switch (dtype) {
    case TS_F16: return ts_f16_to_f32(*(const uint16_t *)element);
    case TS_BF16: return ts_bf16_to_f32(*(const uint16_t *)element);
    case TS_F32:
    case TS_C64: return *(const float *)element;
    case TS_F64:
    case TS_C128: return *(const double *)element;
    case TS_U64: return (double)*(const uint64_t *)element;
    case TS_DATETIME: return *(const int64_t *)element == TS_MISSING_TIME ? NAN : (double)*(const int64_t *)element;
    default: return (double)ts_load_i64(dtype, element);
    }
}

int64_t ts_load_i64(DType dtype, const void *element) {
    switch (dtype) {
    case TS_BOOL:
    case TS_U8: return *(const uint8_t *)element;
    case TS_I8: return *(const int8_t *)element;
    case TS_I16: return *(const int16_t *)element;
    case TS_U16: return *(const uint16_t *)element;
    case TS_I32: return *(const int32_t *)element;
    case TS_U32: return *(const uint32_t *)element;
    case TS_I64:
    case TS_U64:
    case TS_DATETIME: return *(const int64_t *)element;
    case TS_STR: return 0;
    default: return saturate(TS_I64, ts_load_f64(dtype, element));
    }
}

void ts_store_f64(DType dtype, void *element, double value) {
    switch (dtype) {
    case TS_BOOL: *(uint8_t *)element = value != 0; break;
    case TS_F16: *(uint16_t *)element = ts_f32_to_f16(ts_f64_to_f32_odd(value)); break;
    case TS_BF16: *(uint16_t *)element = ts_f32_to_bf16(ts_f64_to_f32_odd(value)); break;
    case TS_F32: *(float *)element = (float)value; break;
    case TS_F64: *(double *)element = value; break;
    case TS_C64: memcpy(element, (float[]){(float)value, 0}, 2 * sizeof(float)); break;
    case TS_C128: memcpy(element, (double[]){value, 0}, 2 * sizeof(double)); break;
    case TS_STR: break;
    case TS_DATETIME: *(int64_t *)element = isnan(value) ? TS_MISSING_TIME : saturate(TS_I64, value); break;
    default: ts_store_i64(dtype, element, saturate(dtype, value));
    }
}

void ts_store_i64(DType dtype, void *element, int64_t value) {
    switch (dtype) {
    case TS_I8:
    case TS_U8: *(uint8_t *)element = (uint8_t)value; break;
    case TS_I16:
    case TS_U16: *(uint16_t *)element = (uint16_t)value; break;
    case TS_I32:
    case TS_U32: *(uint32_t *)element = (uint32_t)value; break;
    case TS_I64:
    case TS_U64:
    case TS_DATETIME: *(int64_t *)element = value; break;
    case TS_F32: *(float *)element = (float)value; break;
    default: ts_store_f64(dtype, element, (double)value);
    }
}
